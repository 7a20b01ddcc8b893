//! One of the processes that share a Postgres database.
//!
//! Each heartbeat is one transaction. It reads all checkpoints, removes the replicas that are dead,
//! and takes the leases that [`assign`] gives this one. No replica ever hands a lease over. It stops
//! working on what it no longer holds, and could not commit if it did not.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use diesel::QueryResult;
use supra_indexer_model::table::Backend;
use tokio::sync::watch;
use tokio::time::sleep;

use super::assignment::assign;
use super::lease::LeaseState;
use super::{Checkpoints, HEARTBEAT_INTERVAL, Lease};
use crate::DbConnection;
use crate::db::checkpoints::{Checkpoint, Owner};
use crate::db::replicas::{self, HoldUps, Member};
use crate::db::{Database, Failure};
use crate::progress::RunProgress;
use crate::retry::Throttle;

/// A pool may close the connection of a replica that is alive, which then goes on with another.
const RECONNECT_GRACE: Duration = Duration::from_millis(1_500);

pub(crate) struct PostgresReplica {
    pub(super) id: i32,
    pub(super) database: Database,
    offers: Vec<Offer>,
}

/// A checkpoint, as this program defines it.
#[derive(Clone)]
struct Definition {
    name: String,
    owner: Owner,
}

/// A worker that this replica can run.
struct Offer {
    definition: Definition,
    lease: watch::Sender<LeaseState>,
}

impl PostgresReplica {
    /// Marks the transactions of `database` as this replica's, and takes one of its connections.
    pub(super) fn new(database: &mut Database) -> Self {
        let id = fastrand::i32(1..);
        database.become_replica(id);
        Self {
            id,
            database: database.reserve_connection().with_brief_lock_wait(),
            offers: Vec::new(),
        }
    }

    pub(super) fn offer(&mut self, name: &str, owner: &Owner) -> Lease {
        let definition = Definition { name: name.to_owned(), owner: owner.clone() };
        let (sender, lease) = Lease::for_holder(self.id);
        self.offers.push(Offer { definition, lease: sender });
        lease
    }

    pub(super) async fn evict_dead_regularly(&self) -> Infallible {
        loop {
            sleep(HEARTBEAT_INTERVAL).await;
            let evict = |db: &mut DbConnection<'_>| Ok(evict_dead(db, Duration::ZERO)?);
            // It fails for as long as the tables have yet to be made.
            let _ = self.database.transaction(evict).await;
        }
    }

    pub(super) async fn run_heartbeat(
        &self,
        run_progress: &RunProgress,
        checkpoints: watch::Sender<Checkpoints>,
    ) -> Infallible {
        // The first has no grace, so that a restart need not wait for the process that it replaces.
        let mut grace = Duration::ZERO;
        let mut warnings = Throttle::default();
        loop {
            match self.heartbeat(run_progress.hold_ups(), grace).await {
                Ok(all) => {
                    checkpoints.send_replace(all);
                }
                Err(Failure::Transient(reason)) if warnings.allows() => tracing::warn!(
                    "cannot renew the leases in {}: {reason}; trying again",
                    self.database.name()
                ),
                Err(_) => {}
            }
            grace = RECONNECT_GRACE;
            sleep(HEARTBEAT_INTERVAL).await;
        }
    }

    async fn heartbeat(&self, hold_ups: HoldUps, grace: Duration) -> Result<Checkpoints, Failure> {
        let running: Vec<_> = self.offers.iter().filter(|offer| !offer.lease.is_closed()).collect();
        let definitions: Vec<_> = running.iter().map(|offer| offer.definition.clone()).collect();
        let member = Member { id: self.id, hold_ups, ..Member::default() };
        let renew = move |connection: &mut DbConnection<'_>| {
            let all = Checkpoint::all(connection)?;
            let states = renew_leases(connection, member, &definitions, &all, grace)?;
            Ok((states, all))
        };
        let (states, all) = self.database.transaction(renew).await?;
        for (offer, state) in running.into_iter().zip(states) {
            offer.lease.send_replace(state);
        }
        Ok(all.into())
    }

    pub(super) async fn end_transactions(&self) {
        let id = self.id;
        // The caller asks again for as long as a transaction is left.
        let _ = self.database.transaction(move |db| Ok(replicas::evict(db, id)?)).await;
    }

    pub(super) async fn leave(self) {
        let id = self.id;
        let _ = self.database.transaction(move |db| Ok(replicas::remove(db, id)?)).await;
    }
}

/// Says that `member` is alive, and returns the state of its lease for each of `definitions`.
fn renew_leases(
    connection: &mut DbConnection<'_>,
    mut member: Member,
    definitions: &[Definition],
    all: &[Checkpoint],
    grace: Duration,
) -> QueryResult<Vec<LeaseState>> {
    let find = |Definition { name, owner }: &Definition| {
        all.iter().find(|stored| stored.name == *name && stored.owner.has_definition_of(owner))
    };
    let checkpoints: Vec<_> = definitions.iter().map(find).collect();
    member.jobs = checkpoints.iter().flatten().map(|stored| stored.name.clone()).collect();
    replicas::renew(connection, &member)?;
    evict_dead(connection, grace)?;

    let holders = BTreeMap::from_iter(all.iter().map(|stored| (&*stored.name, stored.holder)));
    let assigned = assign(&holders, &replicas::all(connection)?);
    let mut states = Vec::new();
    for checkpoint in checkpoints {
        let Some(&Checkpoint { ref name, holder, first_block, block_height, .. }) = checkpoint
        else {
            states.push(LeaseState::Absent);
            continue;
        };
        let is_ours = assigned.get(&**name) == Some(&member.id)
            && (holder == member.id || replicas::take_lease(connection, member.id, name)?);
        states.push(if is_ours {
            LeaseState::Ours
        } else {
            LeaseState::Theirs { first_block, block_height }
        });
    }
    Ok(states)
}

fn evict_dead(connection: &mut DbConnection<'_>, grace: Duration) -> QueryResult<()> {
    replicas::remove_dead(connection, grace)?;
    // Only the same role may end a session. For any other, the server's own time limit does it.
    let _ = connection.savepoint(replicas::evict_removed);
    Ok(())
}

/// Whether another process that is alive can run the worker of `stored`.
pub(crate) fn is_run_elsewhere(
    connection: &mut DbConnection<'_>,
    stored: &Checkpoint,
) -> QueryResult<bool> {
    if connection.backend() == Backend::Sqlite {
        return Ok(false);
    }
    Ok(replicas::jobs_of_living(connection)?.contains(&stored.name))
}
