//! Checkpoint files in a local folder, to which another program may be adding.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use supra_indexer_model::names::printable;

use super::checkpoint::Parts;
use super::file::Format;
use crate::height::Height;
use crate::net::{Caps, Fault, Limiter};

pub(crate) struct Folder {
    pub(super) parts: Parts,
    path: PathBuf,
    name: String,
    /// It bounds how many files are read at once.
    limiter: Box<Limiter>,
}

impl Folder {
    pub(super) fn new(path: PathBuf, caps: Caps, parts: Parts) -> Self {
        let name = printable(&format!("the folder {}", path.display()));
        Self { parts, path, name, limiter: Box::new(Limiter::new(caps)) }
    }

    pub(super) fn limiter(&self) -> &Limiter {
        &self.limiter
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn open(&self, height: Height) -> Result<Option<(Format, File)>, Fault> {
        for format in Format::ALL {
            let name = format.file_name(height);
            match File::open(self.path.join(&name)) {
                Ok(file) => return Ok(Some((format, file))),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    return Err(Fault::Lacking(format!("{name} cannot be opened: {error}")));
                }
            }
        }
        Ok(None)
    }

    /// From its lowest checkpoint to its highest.
    pub(super) async fn range(&self) -> Result<RangeInclusive<Height>, Fault> {
        let path = self.path.clone();
        let list = move || {
            let names = fs::read_dir(path)?.flatten().map(|entry| entry.file_name());
            let mut heights = names.filter_map(|name| Format::height_of(name.to_str()?));
            let Some(any) = heights.next() else {
                return Err(io::Error::other("it holds no file such as 123.binpb.zst or 123.chk"));
            };
            Ok(heights.fold(any..=any, |range, height| {
                height.min(*range.start())..=height.max(*range.end())
            }))
        };
        match tokio::task::spawn_blocking(list).await.map_err(io::Error::other).flatten() {
            Ok(range) => Ok(range),
            Err(error) => Err(Fault::Unusable(error.to_string())),
        }
    }
}
