//! What a release has written, this code builds, opens and resumes.

mod first;
#[cfg(feature = "history")]
mod going_back;
mod newer;
mod pins;
mod second;

use crate::support::Db;

/// The dumps were made when the chains were this long.
const DUMPED_BLOCKS: u64 = 3;
const BLOCKS: u64 = 5;

type NewDatabase = fn() -> Db;

const DATABASES: [(&str, NewDatabase); 2] = [("postgres", Db::postgres), ("sqlite", Db::sqlite)];
