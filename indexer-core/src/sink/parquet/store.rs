//! Where the files are: their names, and their way into a folder or a bucket.

use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use supra_indexer_model::names::{excerpt, printable};
use tokio::io::AsyncWriteExt;

use crate::config::{ParquetPlace, variable};
use crate::height::Height;
use crate::net::http::install_tls_provider;
use crate::{Error, StoreError};

/// The blocks of one file.
pub(super) type Blocks = RangeInclusive<Height>;

/// Engines pass over the names that begin with `_`.
const CHAIN_FILE: &str = "_chain_id";
const UNFINISHED_FOLDER: &str = "_unfinished";

/// The least that S3 takes. One part is sent while the next is filled.
const PART_BYTES: usize = 5 << 20;
const PARTS_IN_FLIGHT: usize = 1;

pub(super) struct FileStore {
    /// Its absolute folder or its URL, to print.
    pub name: String,
    store: Arc<dyn ObjectStore>,
    root: Path,
    /// Set for a folder, where a file shows while it is being written. It is written here, and then moved.
    unfinished: Option<PathBuf>,
}

/// A file that readers do not see yet.
pub(super) struct Upload<'a> {
    store: &'a FileStore,
    writer: BufWriter,
    written_at: Path,
    path: Path,
}

impl FileStore {
    /// It touches neither the folder nor the bucket.
    pub fn new(place: &ParquetPlace) -> Result<Self, Error> {
        let opened = match place {
            ParquetPlace::Folder(folder) => Self::in_folder(folder),
            ParquetPlace::S3 { bucket, path } => Self::in_bucket(bucket, path),
        };
        opened.map_err(|error| {
            let problem =
                format!("`--parquet-url` cannot be used: {}", excerpt(&error.to_string()));
            Error::setup(problem, "correct it, or the variables that begin with `AWS_`")
        })
    }

    fn in_folder(folder: &std::path::Path) -> Result<Self, StoreError> {
        // The store takes no `..`, which only the part of the path that exists can resolve.
        let folder = std::path::absolute(folder)?;
        let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&folder);
        let folder = existing.canonicalize()?.join(folder.strip_prefix(existing)?);
        Ok(Self {
            name: printable(folder.to_string_lossy().trim_end_matches('/')),
            // The rows are pruned once they are in a file, so it must outlast a loss of power.
            store: Arc::new(LocalFileSystem::new().with_fsync(true)),
            root: Path::from_absolute_path(&folder)?,
            unfinished: Some(folder.join(UNFINISHED_FOLDER)),
        })
    }

    fn in_bucket(bucket: &str, path: &str) -> Result<Self, StoreError> {
        install_tls_provider();
        // An endpoint is plain HTTP only if the user has written it so.
        let mut builder = AmazonS3Builder::new().with_allow_http(true);
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in names.filter(|name| name.starts_with("AWS_")) {
            if let (Ok(key), Some(value)) = (name.to_ascii_lowercase().parse(), variable(&name)) {
                builder = builder.with_config(key, value);
            }
        }
        // The sink tries again by itself, and names the failure while it does.
        let retries = RetryConfig { max_retries: 2, ..RetryConfig::default() };
        let store = builder.with_bucket_name(bucket).with_retry(retries).build()?;
        let name = printable(format!("s3://{bucket}/{path}").trim_end_matches('/'));
        Ok(Self {
            name,
            store: Arc::new(store),
            root: Path::from_url_path(path)?,
            unfinished: None,
        })
    }

    /// The files that `table` has, in order. Only the process that is to write its next file may call this.
    pub async fn take_over(&self, table: &str, chain_id: &str) -> Result<Vec<Blocks>, StoreError> {
        self.claim_for_chain(chain_id).await?;
        if let Some(unfinished) = &self.unfinished
            && let Err(error) = tokio::fs::remove_dir_all(unfinished.join(table)).await
            && error.kind() != ErrorKind::NotFound
        {
            return Err(error.into());
        }
        let listing = self.store.list_with_delimiter(Some(&self.root.clone().join(table))).await?;
        let names = listing.objects.iter().filter_map(|object| object.location.filename());
        let mut files = Vec::from_iter(names.filter_map(parse_file_name));
        files.sort_by_key(|blocks| *blocks.start());
        Ok(files)
    }

    /// Files are replaced by their names, so those of another chain would be lost.
    async fn claim_for_chain(&self, chain_id: &str) -> Result<(), StoreError> {
        let path = self.root.clone().join(CHAIN_FILE);
        let Some(stored) = self.read_path(&path).await? else {
            return Ok(self.store.put(&path, chain_id.to_owned().into()).await.map(drop)?);
        };
        let stored = String::from_utf8_lossy(&stored);
        if stored.trim() == chain_id {
            return Ok(());
        }
        Err(StoreError::new(format_args!(
            "the files there are of chain {}, and not of chain {chain_id}; give each database a `--parquet-url` of its own",
            excerpt(stored.trim())
        )))
    }

    /// Absent if there is no such file.
    pub async fn read(&self, table: &str, blocks: &Blocks) -> Result<Option<Bytes>, StoreError> {
        self.read_path(&self.root.clone().join(table).join(file_name(blocks))).await
    }

    async fn read_path(&self, path: &Path) -> Result<Option<Bytes>, StoreError> {
        match self.store.get(path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?)),
        }
    }

    pub fn begin_upload(&self, table: &str, blocks: &Blocks) -> Upload<'_> {
        let path = self.root.clone().join(table).join(file_name(blocks));
        let written_at = match self.unfinished {
            Some(_) => {
                let folder = self.root.clone().join(UNFINISHED_FOLDER).join(table);
                folder.join(format!("{:016x}", fastrand::u64(..)))
            }
            None => path.clone(),
        };
        let writer =
            BufWriter::with_capacity(Arc::clone(&self.store), written_at.clone(), PART_BYTES);
        Upload {
            store: self,
            writer: writer.with_max_concurrency(PARTS_IN_FLIGHT),
            written_at,
            path,
        }
    }
}

impl Upload<'_> {
    pub async fn append(&mut self, bytes: Vec<u8>) -> Result<(), StoreError> {
        Ok(self.writer.put(bytes.into()).await?)
    }

    /// Shows the file to readers, in place of any of its name.
    pub async fn publish(mut self) -> Result<(), StoreError> {
        self.writer.shutdown().await?;
        if self.written_at != self.path {
            self.store.store.rename(&self.written_at, &self.path).await?;
        }
        Ok(())
    }

    /// Frees the parts that S3 has got. If that fails, no reader sees them either.
    pub async fn abort(mut self) {
        let _ = self.writer.abort().await;
    }
}

/// With their zeros, the names sort as the blocks do.
pub(super) fn file_name(blocks: &Blocks) -> String {
    format!("{:012}-{:012}.parquet", blocks.start().to_i64(), blocks.end().to_i64())
}

fn parse_file_name(name: &str) -> Option<Blocks> {
    let (first, last) = name.strip_suffix(".parquet")?.split_once('-')?;
    let blocks = Height::new(first.parse().ok()?)?..=Height::new(last.parse().ok()?)?;
    (!blocks.is_empty() && file_name(&blocks) == name).then_some(blocks)
}
