//! Several processes on one database: which of them runs each collector, projection and sink.
//!
//! Twice a second, in one transaction, each replica reads all checkpoints, clears away the dead,
//! and takes what [`assign`] gives it. Every second time it also says that it is alive. None ever
//! hands anything over: it just stops working on what is no longer its own, and could not commit
//! if it did not.

mod assignment;
mod lease;
mod sole;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::table::Backend;
use tokio::sync::watch;
use tokio::time::sleep;

use assignment::assign;
pub(crate) use lease::Lease;
use lease::Standing;
use sole::Sole;

use crate::db::checkpoints::Checkpoint;
use crate::db::replicas::{self, HoldUps, Member};
use crate::db::{Database, Failure};
use crate::progress::RunProgress;
use crate::retry::Throttle;
use crate::{DbConnection, Error};

const BEAT_INTERVAL: Duration = Duration::from_millis(500);
/// A pool may close the connection of a replica that is alive, which then beats on another.
const RECONNECT_GRACE: Duration = Duration::from_millis(1_500);

/// All checkpoints, as they were last read. That is how the commits of other processes become known.
pub(crate) type Checkpoints = Arc<[Checkpoint]>;

pub(crate) enum Replica {
    Sole(Sole),
    Peer(Peer),
}

pub(crate) struct Peer {
    id: i32,
    database: Database,
    /// Each checkpoint as this program defines it.
    jobs: Vec<(Checkpoint, watch::Sender<Standing>)>,
}

impl Replica {
    /// On SQLite this waits until no other process is indexing.
    pub async fn new(database: &mut Database) -> Result<Self, Error> {
        if database.backend() == Backend::Sqlite {
            return Sole::wait_for_turn(database).await.map(Self::Sole);
        }
        let id = fastrand::i32(1..);
        database.become_replica(id);
        let database = database.reserve_connection().impatient();
        Ok(Self::Peer(Peer { id, database, jobs: Vec::new() }))
    }

    /// The `holder` of the checkpoints that it runs, where there may be other replicas.
    pub fn id(&self) -> Option<i32> {
        if let Self::Peer(peer) = self { Some(peer.id) } else { None }
    }

    /// The database for short work that no worker may keep waiting.
    pub fn database(&self) -> &Database {
        match self {
            Self::Sole(sole) => &sole.database,
            Self::Peer(peer) => &peer.database,
        }
    }

    /// Offers to run the job of `own`, until the result is dropped.
    pub fn lease(&mut self, own: &Checkpoint) -> Lease {
        let Self::Peer(peer) = self else { return Lease::unshared() };
        let (sender, lease) = Lease::of(peer.id);
        peer.jobs.push((own.clone(), sender));
        lease
    }

    /// Frees the locks of frozen replicas, for a start that may be waiting for them.
    pub async fn clear_the_way(&self) -> Infallible {
        let Self::Peer(peer) = self else { return std::future::pending().await };
        loop {
            sleep(BEAT_INTERVAL).await;
            let clear = |connection: &mut DbConnection<'_>| {
                Ok(clear_away_dead(connection, Duration::ZERO)?)
            };
            // The tables may be yet to be made.
            drop(peer.database.transaction(clear).await);
        }
    }

    /// Takes and keeps its share of the leases, tells `status` of the hold-ups on `run_progress`, and sends
    /// what it reads to `checkpoints`.
    pub async fn beat_regularly(
        &self,
        run_progress: &RunProgress,
        checkpoints: watch::Sender<Checkpoints>,
    ) -> Infallible {
        match self {
            Self::Sole(sole) => sole.beat_regularly(run_progress, checkpoints).await,
            Self::Peer(peer) => peer.beat_regularly(run_progress, checkpoints).await,
        }
    }

    /// Ends its transactions that wait for a lock or a slow statement. On SQLite those end by themselves.
    pub async fn end_transactions(&self) {
        let Self::Peer(Peer { id, database, .. }) = self else { return };
        let id = *id;
        drop(database.transaction(move |connection| Ok(replicas::evict(connection, id)?)).await);
    }

    /// Lets the others take over at once. If this fails, they do when the leases run out.
    pub async fn leave(self) {
        match self {
            Self::Sole(sole) => drop(sole.store_hold_ups(HoldUps::new()).await),
            Self::Peer(Peer { id, database, .. }) => {
                let remove =
                    move |connection: &mut DbConnection<'_>| Ok(replicas::remove(connection, id)?);
                drop(database.transaction(remove).await);
            }
        }
    }
}

impl Peer {
    async fn beat_regularly(
        &self,
        run_progress: &RunProgress,
        checkpoints: watch::Sender<Checkpoints>,
    ) -> Infallible {
        // A restart need not wait for the process that it replaces.
        let (mut grace, mut warnings) = (Duration::ZERO, Throttle::default());
        loop {
            match self.beat(run_progress.hold_ups(), grace).await {
                Ok(all) => drop(checkpoints.send_replace(all)),
                Err(Failure::Transient(reason)) if warnings.allows() => tracing::warn!(
                    "cannot renew the leases in {}: {reason}; trying again",
                    self.database.name()
                ),
                Err(_) => {}
            }
            grace = RECONNECT_GRACE;
            sleep(BEAT_INTERVAL).await;
        }
    }

    async fn beat(&self, hold_ups: HoldUps, grace: Duration) -> Result<Checkpoints, Failure> {
        let running: Vec<_> = self.jobs.iter().filter(|(_, sender)| !sender.is_closed()).collect();
        let jobs = Vec::from_iter(running.iter().map(|(own, _)| own.clone()));
        let member = Member { id: self.id, hold_ups, ..Member::default() };
        let work = move |connection: &mut DbConnection<'_>| {
            let all = Checkpoint::all(connection)?;
            Ok((beat(connection, member, &jobs, &all, grace)?, all))
        };
        let (standings, all) = self.database.transaction(work).await?;
        for ((_, sender), standing) in running.into_iter().zip(standings) {
            sender.send_replace(standing);
        }
        Ok(all.into())
    }
}

/// Returns how each of `jobs` stands.
fn beat(
    connection: &mut DbConnection<'_>,
    mut member: Member,
    jobs: &[Checkpoint],
    all: &[Checkpoint],
    grace: Duration,
) -> Result<Vec<Standing>, Failure> {
    let id = member.id;
    let stored = jobs.iter().map(|own| all.iter().find(|stored| stored.has_definition_of(own)));
    member.jobs = stored.clone().flatten().map(|stored| stored.name.clone()).collect();
    replicas::renew(connection, &member)?;
    clear_away_dead(connection, grace)?;

    let holders = BTreeMap::from_iter(all.iter().map(|stored| (&*stored.name, stored.holder)));
    let plan = assign(&holders, &replicas::all(connection)?);
    let standing = |stored: Option<&Checkpoint>| {
        // Another version has redefined it. Its task finds that out when it next runs, and says so.
        let Some(&Checkpoint { ref name, holder, first_block, block_height, .. }) = stored else {
            return Ok(Standing::Ours);
        };
        let is_ours = plan.get(&**name) == Some(&id)
            && (holder == id || replicas::take(connection, id, name)?);
        Ok(if is_ours { Standing::Ours } else { Standing::Theirs { first_block, block_height } })
    };
    stored.map(standing).collect()
}

fn clear_away_dead(connection: &mut DbConnection<'_>, grace: Duration) -> diesel::QueryResult<()> {
    replicas::remove_dead(connection, grace)?;
    // Only the same role may end a session. For any other, the server's own time limit does it.
    drop(connection.savepoint(replicas::evict_removed));
    Ok(())
}

/// Whether a process that is alive runs the job of `stored`.
pub(crate) fn is_run_elsewhere(
    connection: &mut DbConnection<'_>,
    stored: &Checkpoint,
) -> diesel::QueryResult<bool> {
    if connection.backend() == Backend::Sqlite {
        return Ok(false);
    }
    replicas::remove_dead(connection, Duration::ZERO)?;
    Ok(replicas::all(connection)?.iter().any(|member| member.jobs.contains(&stored.name)))
}
