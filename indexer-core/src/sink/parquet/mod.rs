//! Parquet files: each collected table as `TABLE/FIRST-LAST.parquet`, in a folder or in S3.
//!
//! No two files have a block in common, because a range of blocks never changes once it is begun:
//!
//! - The checkpoint notes the range before the file is written, so whoever goes on writes the same.
//! - Blocks that a stored file has, as after a repair, are written as that very file again.
//! - A file appears or is replaced in one step.

mod archiver;
mod file;
mod old_file;
mod plan;
mod row_group;
mod schema;
mod store;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use archiver::Archiver;
use store::FileStore;

use super::SinkSpec;
use super::selection::Selection;
use super::spec::Destination;
use super::table_sink::TableSink;
use crate::Error;
use crate::config::ParquetSettings;
use crate::cursor::Consumer;
use crate::query::QueryError;

/// What the tables share.
struct Archive {
    store: FileStore,
    file_rows: usize,
    interval: Duration,
    /// One file is written at a time, so that the memory does not grow with the number of tables.
    writing: Mutex<()>,
}

pub(super) fn sink(settings: &ParquetSettings) -> Result<SinkSpec, Error> {
    let ParquetSettings { place, file_rows, interval, options } = settings.clone();
    let archive =
        Archive { store: FileStore::new(&place)?, file_rows, interval, writing: Mutex::default() };
    let mut spec = SinkSpec::new("parquet", options, Arc::new(archive));
    spec.repeats_only_changes = true;
    spec.is_archive = true;
    Ok(spec)
}

impl Destination for Archive {
    fn check(&self, selection: &Selection) -> Result<(), QueryError> {
        let problem = match selection.writer {
            Some(_) => "its rows change, and a Parquet file does not; name only collected tables",
            None if selection.has_filters() => {
                "a Parquet file has all rows of its blocks; leave out the filter"
            }
            None => return Ok(()),
        };
        Err(QueryError(problem.to_owned()))
    }

    fn consumer(self: Arc<Self>, sink: TableSink) -> Arc<dyn Consumer> {
        Arc::new(Archiver { sink, archive: self })
    }
}
