//! The writing of one file, a row group at a time, so that the memory does not grow with its size.

use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use supra_indexer_model::table::Table;
use tokio::task::spawn_blocking;

use super::old_file::OldRows;
use super::plan::FilePlan;
use super::row_group::RowGroup;
use super::schema;
use super::store::{FileStore, Upload, file_name};
use crate::db::row_pages::RowPages;
use crate::db::{Database, Failure};
use crate::progress::{Cause, WorkerProgress};
use crate::{DbConnection, StoreError};

const SLOW_STORE: &str = "its store has yet to take a part of a file";

/// It keeps only the bytes that have yet to be uploaded.
type Encoder = SerializedFileWriter<Vec<u8>>;

pub(super) struct FileWriter<'a> {
    pub plan: &'a FilePlan,
    pub table: &'a Arc<Table>,
    pub store: &'a FileStore,
    pub database: Database,
    pub progress: Arc<WorkerProgress>,
}

impl FileWriter<'_> {
    /// Returns how many rows the file has. There is none if its plan is no longer right.
    pub async fn write(self) -> Result<Option<usize>, StoreError> {
        let mut upload = self.store.begin_upload(&self.table.name, &self.plan.blocks);
        match self.fill(&mut upload).await {
            Ok(Some(rows)) => self.wait_for_store(upload.publish()).await.map(|()| Some(rows)),
            unfinished => {
                self.wait_for_store(upload.abort()).await;
                unfinished
            }
        }
    }

    async fn fill(&self, upload: &mut Upload<'_>) -> Result<Option<usize>, StoreError> {
        let properties =
            WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
        let mut encoder =
            Encoder::new(Vec::new(), schema::of_table(self.table)?, properties.build().into())?;
        let mut row_count = 0;

        if self.plan.first_stored > *self.plan.blocks.start() {
            let Some(mut old_rows) = self.old_rows().await? else { return Ok(None) };
            let mut has_more = true;
            while has_more {
                let read = on_thread(move || Ok((old_rows.next_group()?, old_rows))).await;
                let group;
                (group, old_rows) = read.map_err(|error| self.explain_old_file(&error))?;
                row_count += group.row_count();
                has_more = group.is_full();
                (encoder, _) = self.append(encoder, group, upload).await?;
            }
        }

        let pages = RowPages::new(self.table, self.plan.first_stored..=*self.plan.blocks.end());
        let (mut filled, mut pages) = self.read_into(RowGroup::new(self.table), pages).await?;
        let mut empty = RowGroup::new(self.table);
        while filled.row_count() > 0 {
            row_count += filled.row_count();
            ((encoder, empty), (filled, pages)) = tokio::try_join!(
                self.append(encoder, filled, upload),
                self.read_into(empty, pages)
            )?;
        }
        self.wait_for_store(upload.append(encoder.into_inner()?)).await?;

        let plan = self.plan.clone();
        let is_whole = self.read(move |db| Ok(plan.is_still_right(db)?)).await?;
        Ok(is_whole.then_some(row_count))
    }

    /// The rows that only the stored file still has, unless that is gone.
    async fn old_rows(&self) -> Result<Option<OldRows>, StoreError> {
        let FilePlan { blocks, first_stored, .. } = self.plan;
        let Some(file) = self.wait_for_store(self.store.read(&self.table.name, blocks)).await?
        else {
            return Ok(None);
        };
        OldRows::new(file, self.table, *first_stored)
            .map(Some)
            .map_err(|error| self.explain_old_file(&error))
    }

    fn explain_old_file(&self, error: &StoreError) -> StoreError {
        StoreError::new(format_args!(
            "the rows before block {} are only in `{}`, and cannot be kept: {error}; to go on without them, move that file away",
            self.plan.first_stored,
            file_name(&self.plan.blocks)
        ))
    }

    /// The group stays empty once all rows are read.
    async fn read_into(
        &self,
        mut group: RowGroup,
        mut pages: RowPages,
    ) -> Result<(RowGroup, RowPages), StoreError> {
        let read = move |db: &mut DbConnection<'_>| {
            while !group.is_full()
                && let Some(row) = pages.pop(db)?
            {
                group.push(row.cells())?;
            }
            Ok((group, pages))
        };
        self.read(read).await
    }

    /// Returns the encoder, and the group without its rows.
    async fn append(
        &self,
        mut encoder: Encoder,
        mut group: RowGroup,
        upload: &mut Upload<'_>,
    ) -> Result<(Encoder, RowGroup), StoreError> {
        if group.row_count() == 0 {
            return Ok((encoder, group));
        }
        let encode = move || {
            group.move_to(&mut encoder)?;
            encoder.flush()?;
            release_free_memory();
            Ok((encoder, group))
        };
        let (mut encoder, group) = on_thread(encode).await?;
        self.wait_for_store(upload.append(std::mem::take(encoder.inner_mut()))).await?;
        Ok((encoder, group))
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.database.try_read(work).await.map_err(|failure| match failure {
            Failure::Transient(reason) => reason,
            fatal => StoreError::new(fatal),
        })
    }

    async fn wait_for_store<T>(&self, work: impl Future<Output = T>) -> T {
        self.progress.time_waiting(Cause::SlowCode, SLOW_STORE.to_owned(), work).await
    }
}

async fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    spawn_blocking(work).await.map_err(StoreError::crash)?
}

/// Each group is handled by any of several threads, and glibc keeps what each has freed for that thread
/// alone. That would come to more than the memory which is in use.
#[allow(unsafe_code)]
fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}
