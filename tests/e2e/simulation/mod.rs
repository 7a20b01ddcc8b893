//! The real binary under seeded faults, against a model.
//!
//! A seed fixes the chain, the database, the events and the faults, but not how they interleave.
//! `SEEDS=0..500 tests/run simulation` runs more of them, and `SEEDS=17` runs one.

mod fleet;
mod model;
mod outlets;
mod proxy;
mod storage;
mod watch;
mod worlds;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::support::{Db, Receiver, wait_until};
use fleet::Fleet;
use model::Model;
use storage::Storage;
use watch::Watch;
use worlds::{Event, World};

/// It is in every URL and header, and must come out nowhere.
const SECRET: &str = Receiver::KEY;

const QUICK_SEEDS: std::ops::Range<u64> = 0..12;
/// Each of these once showed a fault.
const KEPT_SEEDS: &[u64] = &[70, 125, 156, 221, 251, 286, 448];
const STEPS: usize = 16;

macro_rules! lanes {
    ($($lane:literal $name:ident: $world:ident, $is_postgres:literal;)*) => {$(
        #[test]
        fn $name() {
            run_lane($lane, $is_postgres, |random| Box::new(worlds::$world::new(random)));
        }
    )*};
}

lanes! {
    0 supra_postgres: Supra, true;
    1 supra_sqlite: Supra, false;
    2 sui_postgres: Sui, true;
    3 sui_sqlite: Sui, false;
    4 solana_postgres: Solana, true;
    5 solana_sqlite: Solana, false;
}

fn seeds() -> Vec<u64> {
    let Ok(asked) = std::env::var("SEEDS") else {
        return QUICK_SEEDS.chain(KEPT_SEEDS.iter().copied()).collect();
    };
    let number = |text: &str| text.trim().parse::<u64>().expect("SEEDS is like `0..500` or `3,17`");
    let range = |part: &str| match part.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(part)..number(part) + 1,
    };
    asked.split(',').flat_map(range).collect()
}

fn run_lane(lane: u64, is_postgres: bool, world: fn(&mut Rng) -> Box<dyn World>) {
    let fails = |seed: &u64| {
        let random = &mut Rng::with_seed(*seed);
        let storage = if is_postgres { Storage::postgres() } else { Storage::sqlite() };
        let outcome =
            catch_unwind(AssertUnwindSafe(|| simulate(&*world(random), &storage, random)));
        outcome.inspect_err(|_| eprintln!("That was seed {seed}.")).is_err()
    };
    let failed: Vec<_> =
        seeds().into_iter().filter(|seed| seed % 6 == lane).filter(fails).take(5).collect();
    assert!(failed.is_empty(), "these seeds failed, and SEEDS runs them again: {failed:?}");
}

fn simulate(world: &dyn World, storage: &Storage, random: &mut Rng) {
    // Rebuilds, pruning and the receiver draw from sequences of their own, so that each kept seed keeps its faults.
    let changes = &mut Rng::with_seed(!random.get_seed());
    let answers = &mut Rng::with_seed(random.get_seed().rotate_left(32));
    let kept_blocks = changes.bool().then(|| changes.u64(1..30));
    let (mut model, mut fleet) =
        (Model::new(world), Fleet::new(world, storage, random.usize(1..=3), kept_blocks));
    // Otherwise the migrations meet the faults too.
    let is_audited = random.u8(..4) > 0;
    if is_audited {
        storage.migrate_and_audit();
    }
    let history = random.usize(1..60);
    model.grow(random, history);
    for _ in 0..STEPS {
        fleet.supervise();
        match random.u8(..10) {
            0..3 => fleet.strike(random),
            3..6 => storage.strike(&mut fleet, world.tables()[0].0, random),
            6..9 => world.trouble(random),
            _ => world.calm(),
        }
        fleet.outlets().strike(answers);
        if storage.is_readable(&fleet) && storage.db.checkpoint("tallies").is_some() {
            fleet.start_or_kill_rebuild(changes);
        }
        for _ in 0..random.usize(1..4) {
            model.grow(random, 2);
            thread::sleep(Duration::from_millis(random.u64(10..120)));
        }
        if storage.is_readable(&fleet) {
            model.check_so_far(&storage.db);
        }
        model.check_files_so_far(fleet.outlets());
    }

    fleet.kill_rebuild();
    world.calm();
    storage.calm();
    fleet.outlets().calm();
    // On Postgres, one that is frozen stays so until the others have done its work.
    fleet.heal(usize::from(storage.db.is_postgres()));
    for _ in 0..2 {
        model.grow(random, 2);
        wait_for_tip(&mut fleet, &model, &storage.db);
        fleet.heal(0);
    }
    if let Some(kept_blocks) = kept_blocks {
        wait_until("the old rows are pruned", || {
            fleet.supervise();
            model.is_pruned(&storage.db, kept_blocks)
        });
    }
    if random.u8(..8) == 0 {
        hold_up_until_named(world, &mut model, &mut fleet, &storage.db, random);
        wait_for_tip(&mut fleet, &model, &storage.db);
    }
    if random.u8(..4) == 0 {
        world.reset(&mut fleet, &storage.db);
    }
    let outlets = fleet.stop();
    model.check_end(&storage.db, &outlets);
    if is_audited {
        storage.check_audit();
    }
}

fn wait_for_tip(fleet: &mut Fleet, model: &Model, db: &Db) {
    let mut watch = Watch::new(db);
    wait_until("all is indexed", || {
        fleet.supervise();
        watch.check();
        model.is_reached(db)
    });
}

/// Keeps new events from being stored, by a lock or by an outage, until `status` says so.
fn hold_up_until_named(
    world: &dyn World,
    model: &mut Model,
    fleet: &mut Fleet,
    db: &Db,
    random: &mut Rng,
) {
    let table = world.tables()[0].0;
    let is_lock = db.is_postgres() && random.bool();
    let mut wait_until_named = || {
        model.push_block(vec![Event::Number(u64::from(u32::MAX))]);
        let mut watch = Watch::new(db);
        wait_until("the hold-up is named", || {
            fleet.supervise();
            watch.check();
            thread::sleep(Duration::from_millis(200));
            db.status_of(table)["state"] == "blocked"
        });
    };
    if is_lock {
        db.holding(&format!("BEGIN; LOCK {table} IN SHARE MODE"), wait_until_named);
    } else {
        world.go_down();
        wait_until_named();
        world.calm();
    }
}

#[test]
#[should_panic(expected = "no such column: entry")]
fn the_last_check_fails_on_an_sql_error() {
    let random = &mut Rng::with_seed(0);
    let (world, storage) = (worlds::Supra::new(random), Storage::sqlite());
    let (mut model, mut fleet) = (Model::new(&world), Fleet::new(&world, &storage, 1, None));
    model.grow(random, 3);
    wait_for_tip(&mut fleet, &model, &storage.db);
    let outlets = fleet.stop();
    storage.db.execute("ALTER TABLE journal RENAME COLUMN entry TO other");
    model.check_end(&storage.db, &outlets);
}
