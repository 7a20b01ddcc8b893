//! A real Solana node: Agave's own validator. `tests/agave/run` builds it, and runs this.

mod likeness;
mod program;
mod validator;

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use supra_indexer_testkit::solana::samples::{self, PROGRAM};

use self::program::Order;
use self::validator::Validator;
use crate::support::{Db, Process, cli, command, wait_until};

const IN_HISTORY: u64 = 600;
const ONE_BY_ONE: u64 = 8;
const IN_A_BURST: u64 = 600;

/// The instructions of a transaction, which take turns. Each has the number of its event within the
/// transaction, and whether that event should be stored for it.
const PLANS: [&[(Order, u64, bool)]; 10] = {
    use Order::*;
    [
        &[(LogData, 0, true)],
        &[(Log, 0, true)],
        &[(CallItself, 0, true)],
        &[(LogDataInTwoWords, 0, true)],
        // Copies of one event, and then two equal events.
        &[
            (Log, 0, false),
            (LogData, 0, false),
            (CallItself, 0, true),
            (Log, 1, true),
            (Log, 1, true),
        ],
        &[(CallItself, 0, true), (Log, 1, true), (LogData, 2, true)],
        &[(LogData, 0, false), (CallItself, 1, false), (Fail, 0, false)],
        &[(LogData, 0, true), (Flood, 0, false), (CallItself, 1, true)],
        &[(Nest, 0, true), (LogData, 1, true), (Nest, 2, true)],
        &[(Nest, 0, true), (Flood, 0, false), (Nest, 1, false), (CallItself, 2, true)],
    ]
};

/// The instructions and the events, in the order in which a reducer would get them.
const STEPS: &str = "(
    SELECT tx_hash, next_event_index AS place, 0 AS is_event, event_index,
           printf('%d.%s order %d of %s', outer_index, inner_index, kind, accounts) AS step FROM any_order
    UNION ALL SELECT tx_hash, event_index, 1, event_index, 'event ' || sequence FROM trade
) ORDER BY tx_hash, place, is_event, event_index";

/// What has been sent, and so what the database must hold.
#[derive(Default)]
struct Sent {
    signatures: Vec<String>,
    /// A signature, and an instruction or an event as [`STEPS`] gives it, in the order of execution.
    steps: Vec<(String, String)>,
    failed: Vec<String>,
    truncated: Vec<String>,
}

impl Sent {
    fn send(&mut self, validator: &Validator, count: u64, pause: Duration) {
        for _ in 0..count {
            let position = self.signatures.len();
            let plan = PLANS[position % PLANS.len()];
            let sequence = |number: u64| 10 * position as u64 + number;
            let instruction = |(order, number, _): &(Order, u64, bool)| {
                order.instruction(&samples::trade(sequence(*number)))
            };
            let signature = validator.send(&Vec::from_iter(plan.iter().map(instruction)));
            let succeeds = plan.iter().all(|(order, ..)| *order != Order::Fail);
            for (outer, (order, number, is_stored)) in plan.iter().enumerate() {
                let steps = [
                    succeeds
                        .then(|| format!(r#"{outer}. order {} of ["{PROGRAM}"]"#, *order as u8)),
                    (*order == Order::Nest)
                        .then(|| format!("{outer}.0 order {} of []", Order::LogData as u8)),
                    is_stored.then(|| format!("event {}", sequence(*number))),
                ];
                self.steps
                    .extend(steps.into_iter().flatten().map(|step| (signature.clone(), step)));
                self.failed.extend((*order == Order::Fail).then(|| signature.clone()));
                self.truncated.extend((*order == Order::Flood).then(|| signature.clone()));
            }
            self.signatures.push(signature);
            thread::sleep(pause);
        }
    }

    #[track_caller]
    fn check(&self, db: &Db) {
        wait_for_transactions(db, self.signatures.len());
        let last_slot = db.value("max(slot)", "transactions").parse().unwrap();
        db.wait_for("trade", last_slot);
        db.wait_for("any_order", last_slot);

        let sorted = |signatures: &[String]| {
            let mut signatures = signatures.to_vec();
            signatures.sort();
            signatures
        };
        assert!(db.sorted("signature", "program_transactions") == sorted(&self.signatures));
        assert!(db.sorted("signature", "transactions WHERE NOT success") == sorted(&self.failed));
        assert!(db.sorted("tx_hash", "ingestion_errors") == sorted(&self.truncated));
        assert_eq!(
            db.value("count(*)", "ingestion_errors WHERE reason NOT LIKE '%truncated%'"),
            "0"
        );

        // The validator chooses the order of transactions, but not that within one.
        let mut expected = self.steps.clone();
        expected.sort_by(|a, b| a.0.cmp(&b.0));
        let expected =
            Vec::from_iter(expected.iter().map(|(signature, step)| format!("{signature} {step}")));
        let stored = db.try_lines("tx_hash, step", STEPS).unwrap();
        let difference = stored.iter().zip(&expected).find(|(stored, expected)| stored != expected);
        assert_eq!((stored.len(), difference), (expected.len(), None));
    }
}

fn stored_transactions(db: &Db) -> usize {
    db.try_lines("signature", "program_transactions").map_or(0, |rows| rows.len())
}

#[track_caller]
fn wait_for_transactions(db: &Db, count: usize) {
    wait_until(&format!("{count} transactions are stored"), || stored_transactions(db) >= count);
}

/// Kills `indexer` as `kill -9` does, once it has stored more than `count` transactions and before `all`.
#[track_caller]
fn kill_between(indexer: Process, db: &Db, count: usize, all: usize) {
    wait_for_transactions(db, count + 1);
    indexer.signal("KILL");
    assert_eq!(indexer.finish().code, None);
    let stored = stored_transactions(db);
    assert!(stored < all, "it was done before it was killed");
    println!("killed the indexer at {stored} of {all} transactions");
}

#[test]
fn a_real_validator_gives_exactly_the_events_and_instructions_that_were_sent() {
    let (validator, db, mut sent) = (Validator::start(), Db::sqlite(), Sent::default());
    // It never polls of its own accord, so only the validator's WebSocket can tell it of a new slot.
    let flags = format!("--program {PROGRAM} --first-block earliest --poll-interval 1day");
    let start = |more: &str| {
        Process::start(&mut command("agave", &validator.url, &db, &format!("{flags} {more}")))
    };

    sent.send(&validator, IN_HISTORY, Duration::from_millis(20));
    validator.wait_until_final(&sent.signatures);
    kill_between(start("--max-rps 100"), &db, 100, sent.signatures.len());
    let indexer = start("");
    sent.check(&db);
    println!("history is whole");

    sent.send(&validator, ONE_BY_ONE, Duration::from_secs(2));
    sent.check(&db);
    assert!(!indexer.output().contains("WebSocket"), "{}", indexer.output());
    println!("the WebSocket on the next port has brought {ONE_BY_ONE} more");

    let (before, all) = (sent.signatures.len(), sent.signatures.len() + IN_A_BURST as usize);
    let _indexer = thread::scope(|scope| {
        scope.spawn(|| sent.send(&validator, IN_A_BURST, Duration::from_millis(30)));
        kill_between(indexer, &db, before + 50, all);
        start("")
    });
    sent.check(&db);
    println!(
        "{all} transactions, of which {} failed and {} have truncated logs, gave exactly their {} events and instructions",
        sent.failed.len(),
        sent.truncated.len(),
        sent.steps.len()
    );
    crate::support::program("agave", &validator.url, &db, "refetch trade --check")
        .finish()
        .succeeded();

    let recording = Path::new(env!("CARGO_TARGET_TMPDIR")).join("agave-recording");
    let _ = fs::remove_dir_all(&recording);
    let doctor = format!(
        "doctor --rpc-url {} --program {PROGRAM} --record {}",
        validator.url,
        recording.display()
    );
    println!("{}", cli(Path::new("."), &doctor).exited(0, &["on the next port"]));
    crate::doctor::check_replay(&recording);

    let differences = likeness::differences(&validator);
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}
