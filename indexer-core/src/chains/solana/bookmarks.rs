//! `signature_bookmarks`: places in a program's list of signatures, from which a walk can go on.
//!
//! They say nothing of what has been indexed, so deleting them costs only time.

use std::collections::BTreeMap;

use diesel::prelude::*;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};

use crate::db::{Access, Failure, with_connection};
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
type BySlot = BTreeMap<Height, String>;

/// The bookmarks of one program. Where the database may only be read, a copy in memory takes the changes.
pub(super) struct Bookmarks {
    program: String,
    /// It is loaded when it is first needed.
    copy: Mutex<Option<BySlot>>,
}

impl Bookmarks {
    pub fn new(program: String) -> Self {
        Self { program, copy: Mutex::new(None) }
    }

    pub async fn lowest_above(
        &self,
        storage: &Storage,
        floor: Height,
    ) -> Result<Option<Bookmark>, Error> {
        if let Some(copy) = self.copy(storage).await? {
            let lowest = copy.range(floor.next()..).next();
            return Ok(lowest.map(|(at, text)| Bookmark { slot: *at, signature: text.clone() }));
        }
        self.transaction(storage, move |connection, program| {
            let above = table.filter(program_id.eq(program).and(slot.gt(floor)));
            let query = above.order(slot).select((slot, signature));
            with_connection!(connection, |db| query.first(db).optional())
        })
        .await
    }

    pub async fn save(&self, storage: &Storage, bookmark: Bookmark) -> Result<(), Error> {
        if let Some(mut copy) = self.copy(storage).await? {
            copy.entry(bookmark.slot).or_insert(bookmark.signature);
            return Ok(());
        }
        self.transaction(storage, move |connection, program| {
            let row =
                (program_id.eq(program), slot.eq(bookmark.slot), signature.eq(&bookmark.signature));
            let insert = diesel::insert_into(table).values(row).on_conflict_do_nothing();
            with_connection!(connection, |db| insert.execute(db).map(drop))
        })
        .await
    }

    pub async fn forget(&self, storage: &Storage, at: Height) -> Result<(), Error> {
        if let Some(mut copy) = self.copy(storage).await? {
            copy.remove(&at);
            return Ok(());
        }
        self.transaction(storage, move |connection, program| {
            let delete = diesel::delete(table.find((program, at)));
            with_connection!(connection, |db| delete.execute(db).map(drop))
        })
        .await
    }

    /// The copy in memory, unless the database may be changed.
    async fn copy(&self, storage: &Storage) -> Result<Option<MappedMutexGuard<'_, BySlot>>, Error> {
        if storage.access == Access::Write {
            return Ok(None);
        }
        let mut copy = self.copy.lock().await;
        if copy.is_none() {
            let query = table.filter(program_id.eq(self.program.clone())).select((slot, signature));
            let load = move |connection: &mut DbConnection<'_>| {
                let rows: QueryResult<Vec<(Height, String)>> =
                    with_connection!(connection, |db| query.load(db));
                Ok(rows?)
            };
            *copy = Some(storage.database.read(load).await?.into_iter().collect());
        }
        Ok(Some(MutexGuard::map(copy, Option::get_or_insert_default)))
    }

    async fn transaction<T: Send + 'static>(
        &self,
        storage: &Storage,
        work: impl Fn(&mut DbConnection<'_>, &str) -> QueryResult<T> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let program = self.program.clone();
        storage
            .database
            .write_with_retry(&*self.program, move |db| work(db, &program).map_err(Failure::from))
            .await
    }
}
