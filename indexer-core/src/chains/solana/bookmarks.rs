//! `signature_bookmarks`: cursors in a program's list of signatures, from which a walk can go on.
//!
//! They say nothing of what has been indexed, so deleting them costs only time.

use std::collections::BTreeMap;

use diesel::prelude::*;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::db::{Access, Database, Failure, with_connection};
use crate::height::Height;
use crate::source::Storage;
use crate::{DbConnection, Error};

diesel::table! {
    signature_bookmarks (program_id, slot) {
        program_id -> Text,
        slot -> BigInt,
        signature -> Text,
    }
}

use signature_bookmarks::{program_id, signature, slot, table};

/// A signature that has an older one after it in the list.
#[derive(Clone, Queryable)]
pub(super) struct Bookmark {
    pub slot: Height,
    pub signature: String,
}

/// Signatures by slot.
pub(super) type BySlot = Mutex<BTreeMap<Height, String>>;

/// The bookmarks of one program.
pub(super) enum Bookmarks<'a> {
    Stored {
        database: &'a Database,
        program: &'a str,
    },
    /// A copy that takes the changes where the database may only be read.
    InMemory(&'a BySlot),
}

impl<'a> Bookmarks<'a> {
    /// `copy` is loaded if `storage` may only be read, and lasts from one walk to the next.
    pub async fn open(
        storage: &'a Storage,
        program: &'a str,
        copy: &'a OnceCell<BySlot>,
    ) -> Result<Self, Error> {
        let database = &storage.database;
        match storage.access {
            Access::Write => Ok(Self::Stored { database, program }),
            Access::Read => {
                Ok(Self::InMemory(copy.get_or_try_init(|| load(database, program)).await?))
            }
        }
    }

    pub async fn lowest_above(&self, height: Height) -> Result<Option<Bookmark>, Error> {
        match self {
            Self::InMemory(copy) => {
                let copy = copy.lock();
                let lowest = copy.range(height.next()..).next();
                Ok(lowest.map(|(at, text)| Bookmark { slot: *at, signature: text.clone() }))
            }
            Self::Stored { database, program } => {
                transaction(database, program, move |connection, program| {
                    let above = table.filter(program_id.eq(program).and(slot.gt(height)));
                    let query = above.order(slot).select((slot, signature));
                    with_connection!(connection, |db| query.first(db).optional())
                })
                .await
            }
        }
    }

    /// Saves `bookmark`, unless its slot has one.
    pub async fn save(&self, bookmark: Bookmark) -> Result<(), Error> {
        match self {
            Self::InMemory(copy) => {
                copy.lock().entry(bookmark.slot).or_insert(bookmark.signature);
            }
            Self::Stored { database, program } => {
                transaction(database, program, move |connection, program| {
                    let row = (
                        program_id.eq(program),
                        slot.eq(bookmark.slot),
                        signature.eq(&bookmark.signature),
                    );
                    let insert = diesel::insert_into(table).values(row).on_conflict_do_nothing();
                    with_connection!(connection, |db| insert.execute(db))
                })
                .await?;
            }
        }
        Ok(())
    }

    pub async fn forget(&self, at: Height) -> Result<(), Error> {
        match self {
            Self::InMemory(copy) => {
                copy.lock().remove(&at);
            }
            Self::Stored { database, program } => {
                transaction(database, program, move |connection, program| {
                    let delete = diesel::delete(table.find((program, at)));
                    with_connection!(connection, |db| delete.execute(db))
                })
                .await?;
            }
        }
        Ok(())
    }
}

async fn load(database: &Database, program: &str) -> Result<BySlot, Error> {
    let query = table.filter(program_id.eq(program.to_owned())).select((slot, signature));
    let read = move |connection: &mut DbConnection<'_>| {
        let rows: QueryResult<Vec<(Height, String)>> =
            with_connection!(connection, |db| query.load(db));
        Ok(rows?)
    };
    Ok(Mutex::new(database.read(read).await?.into_iter().collect()))
}

/// Runs `work`, which gets the program's address, until the database takes it.
async fn transaction<T: Send + 'static>(
    database: &Database,
    program: &str,
    work: impl Fn(&mut DbConnection<'_>, &str) -> QueryResult<T> + Clone + Send + 'static,
) -> Result<T, Error> {
    let address = program.to_owned();
    database
        .transaction_with_retry(program, move |db| work(db, &address).map_err(Failure::from))
        .await
}
