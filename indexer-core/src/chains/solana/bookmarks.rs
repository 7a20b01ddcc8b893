//! `signature_bookmarks`: places in a program's list of signatures, from which a walk can go on.
//!
//! They say nothing of what has been indexed, so deleting them costs only time.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use diesel::prelude::*;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};

use crate::db::{Access, Database, Failure, with_connection};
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
    pub slot: i64,
    pub signature: String,
}

/// The database, once the engine has it ready, and whether it may be changed.
pub(super) type Attached = Arc<OnceLock<(Database, Access)>>;

/// The bookmarks of one program. Where the database may only be read, a copy in memory takes the changes.
pub(super) struct Bookmarks {
    program: String,
    database: Attached,
    /// Signatures by slot. It is loaded when it is first needed.
    copy: Mutex<Option<BTreeMap<i64, String>>>,
}

impl Bookmarks {
    pub fn new(program: String, database: Attached) -> Self {
        Self { program, database, copy: Mutex::new(None) }
    }

    pub async fn lowest_above(&self, floor: i64) -> Result<Option<Bookmark>, Error> {
        if let Some(copy) = self.copy().await? {
            let lowest = copy.range(floor.saturating_add(1)..).next();
            return Ok(lowest.map(|(at, own)| Bookmark { slot: *at, signature: own.clone() }));
        }
        self.transaction(move |connection, program| {
            let above = table.filter(program_id.eq(program).and(slot.gt(floor)));
            let query = above.order(slot).select((slot, signature));
            with_connection!(connection, |db| query.first(db).optional())
        })
        .await
    }

    pub async fn save(&self, bookmark: Bookmark) -> Result<(), Error> {
        if let Some(mut copy) = self.copy().await? {
            copy.entry(bookmark.slot).or_insert(bookmark.signature);
            return Ok(());
        }
        self.transaction(move |connection, program| {
            let row =
                (program_id.eq(program), slot.eq(bookmark.slot), signature.eq(&bookmark.signature));
            let insert = diesel::insert_into(table).values(row).on_conflict_do_nothing();
            with_connection!(connection, |db| insert.execute(db).map(drop))
        })
        .await
    }

    pub async fn forget(&self, at: i64) -> Result<(), Error> {
        if let Some(mut copy) = self.copy().await? {
            copy.remove(&at);
            return Ok(());
        }
        self.transaction(move |connection, program| {
            let delete = diesel::delete(table.find((program, at)));
            with_connection!(connection, |db| delete.execute(db).map(drop))
        })
        .await
    }

    /// The copy in memory, unless the database may be changed.
    async fn copy(&self) -> Result<Option<MappedMutexGuard<'_, BTreeMap<i64, String>>>, Error> {
        let (database, Access::Read) = self.attached() else { return Ok(None) };
        let mut copy = self.copy.lock().await;
        if copy.is_none() {
            let query = table.filter(program_id.eq(self.program.clone())).select((slot, signature));
            let load = move |connection: &mut DbConnection<'_>| {
                let rows: QueryResult<Vec<(i64, String)>> =
                    with_connection!(connection, |db| query.load(db));
                Ok(rows?)
            };
            *copy = Some(database.read(load).await?.into_iter().collect());
        }
        Ok(Some(MutexGuard::map(copy, Option::get_or_insert_default)))
    }

    async fn transaction<T: Send + 'static>(
        &self,
        work: impl Fn(&mut DbConnection<'_>, &str) -> QueryResult<T> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let (database, _) = self.attached();
        let program = self.program.clone();
        database
            .write_with_retry(&*self.program, move |db| work(db, &program).map_err(Failure::from))
            .await
    }

    fn attached(&self) -> &(Database, Access) {
        self.database.get().expect("the engine attaches it before it reads")
    }
}
