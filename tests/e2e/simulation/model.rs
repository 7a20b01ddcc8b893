//! What should be stored, and the comparison.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::Value;

use super::SECRET;
use super::worlds::{Event, World};
use crate::support::Db;

const END: i64 = i64::MAX;

pub struct Model<'a> {
    world: &'a dyn World,
    /// Each with its block.
    events: Vec<(i64, Event)>,
    tip: i64,
}

impl<'a> Model<'a> {
    pub fn new(world: &'a dyn World) -> Self {
        Self { world, events: Vec::new(), tip: 0 }
    }

    /// Adds blocks: empty, small and of several pages, with undecodable events and identical twins.
    pub fn grow(&mut self, random: &mut Rng, blocks: usize) {
        for _ in 0..blocks {
            let count = match random.u8(..100) {
                0 => random.usize(100..130),
                1..35 => 0,
                _ => random.usize(1..5),
            };
            let mut events = Vec::new();
            for n in self.events.len()..self.events.len() + count {
                events.push(match (random.u8(..16), events.last()) {
                    (0, _) => Event::Undecodable,
                    (1..3, Some(twin)) => *twin,
                    _ => Event::Number(n as u64),
                });
            }
            self.push_block(events);
        }
    }

    pub fn push_block(&mut self, events: Vec<Event>) {
        self.tip = self.world.push_block(&events).cast_signed();
        self.events.extend(events.into_iter().map(|event| (self.tip, event)));
    }

    /// At any moment, each table, the projection and the reducer hold exactly what their checkpoints say.
    pub fn check_so_far(&self, db: &Db) {
        if self.has_tables(db) {
            self.check_tables(db);
        }
    }

    /// The migrations may be yet to run.
    fn has_tables(&self, db: &Db) -> bool {
        let (found, own) = (db.tables(), self.world.tables().iter().map(|(table, _)| *table));
        let mut needed = own.chain(["block_heights", "ingestion_errors", "journal", "tally"]);
        needed.all(|table| found.iter().any(|name| name == table))
    }

    fn check_tables(&self, db: &Db) {
        for (table, column) in self.world.tables() {
            let rows = format!(
                r#"SELECT block_height AS a, event_index AS b, block_height || ' ' || "{column}" AS line FROM {table}
                   UNION ALL SELECT block_height, event_index, block_height || ' error' FROM ingestion_errors
                   WHERE collector = '{table}' AND NOT resolved"#
            );
            compare(db, table, &rows, |through| self.lines(through, true));
        }
        let rows =
            "SELECT position AS a, 0 AS b, entry AS line FROM journal WHERE projection = 'numbers'";
        compare(db, "numbers", rows, |through| self.lines(through, false));
        let rows = "SELECT remainder AS a, 0 AS b, remainder || ' ' || digest || ' ' || block_height AS line FROM tally";
        compare(db, "tallies", rows, |through| self.tallies(through));
    }

    fn tallies(&self, through: i64) -> Vec<String> {
        let mut digests = BTreeMap::<u64, (u64, i64)>::new();
        for (height, event) in self.events.iter().take_while(|(height, _)| *height <= through) {
            let Event::Number(number) = event else { continue };
            let (earlier, _) = digests.remove(&(number % 17)).unwrap_or_default();
            if number % 11 != 0 {
                digests.insert(number % 17, ((earlier * 31 + number) % 1_000_003, *height));
            }
        }
        let line = |(remainder, (digest, height))| format!("{remainder} {digest} {height}");
        digests.into_iter().map(line).collect()
    }

    fn lines(&self, through: i64, has_errors: bool) -> Vec<String> {
        let line = |(height, event): &(i64, Event)| match event {
            Event::Number(number) => Some(format!("{height} {number}")),
            Event::Undecodable => has_errors.then(|| format!("{height} error")),
        };
        self.events.iter().take_while(|(height, _)| *height <= through).filter_map(line).collect()
    }

    /// Whether all but the projection that always fails are at the tip.
    pub fn is_reached(&self, db: &Db) -> bool {
        let lowest = db.try_lines("min(block_height)", "block_heights WHERE name <> 'doomed'");
        lowest.is_ok_and(|lowest| lowest == [self.tip.to_string()])
    }

    pub fn check_end(&self, db: &Db, sink: &str) {
        assert!(self.is_reached(db));
        self.check_tables(db);
        self.world.check_extras(db);
        assert_eq!(db.value("count(*)", "journal WHERE projection = 'doomed'"), "0");
        let texts = [db.value("problem", "block_heights"), db.value("reason", "ingestion_errors")];
        assert!(!texts.concat().contains(SECRET));

        for (table, column) in self.world.tables() {
            assert_eq!(db.rows(table, "1").len(), self.lines(END, false).len());
            let mut ids = BTreeSet::new();
            let first_arrival = |line| {
                let (id, json) = str::split_once(line, ' ')?;
                let row: Value = serde_json::from_str(json).ok()?;
                let is_new = id.starts_with(&format!("{table}:")) && ids.insert(id);
                is_new.then(|| format!("{} {}", row["block_height"], row[column].as_str().unwrap()))
            };
            same(
                "the sink",
                &Vec::from_iter(sink.lines().filter_map(first_arrival)),
                &self.lines(END, false),
            );
        }
    }
}

/// Compares `rows` with those `expected` at the checkpoint `name`. Both are read in one statement,
/// and so at one moment.
fn compare(db: &Db, name: &str, rows: &str, expected: impl Fn(i64) -> Vec<String>) {
    let checkpoint = format!(
        "SELECT {END}, 0, CAST(block_height AS text) FROM block_heights WHERE name = '{name}'"
    );
    let query = format!("({rows} UNION ALL {checkpoint}) x ORDER BY a, b");
    let mut stored = db.try_lines("line", &query).unwrap();
    let through = stored.pop().map_or(-1, |height| height.parse().unwrap());
    same(name, &stored, &expected(through));
}

#[track_caller]
fn same(name: &str, found: &[String], expected: &[String]) {
    let difference = found.iter().zip(expected).find(|(found, expected)| found != expected);
    assert_eq!((found.len(), difference), (expected.len(), None), "in {name}");
}
