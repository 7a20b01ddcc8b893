//! What should be stored, and the comparison.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;

use super::SECRET;
use super::outlets::Outlets;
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

    /// At any moment, the files of each table are whole, and have no row twice.
    pub fn check_files_so_far(&self, outlets: &Outlets) {
        for (table, column) in self.world.tables() {
            // A listing may miss a file that comes while it is made, and yet have the next.
            let mut found = outlets.in_files(table, column);
            let mut all = self.lines(0..=END, false).into_iter();
            found.retain(|line| !all.any(|expected| expected == *line));
            assert_eq!(found, [""; 0], "in the files");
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
            let rows =
                format!("SELECT * FROM ({rows}) AS stored WHERE a > {}", pruned_through(table));
            compare(db, table, &rows, |blocks| self.lines(blocks, true));
        }
        let rows =
            "SELECT position AS a, 0 AS b, entry AS line FROM journal WHERE projection = 'numbers'";
        compare(db, "numbers", rows, |blocks| self.lines(blocks, false));
        let rows = "SELECT remainder AS a, 0 AS b, remainder || ' ' || digest || ' ' || block_height AS line FROM tally";
        compare(db, "tallies", rows, |blocks| self.tallies(*blocks.end()));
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

    fn lines(&self, blocks: RangeInclusive<i64>, has_errors: bool) -> Vec<String> {
        let line = |(height, event): &(i64, Event)| match event {
            Event::Number(number) => Some(format!("{height} {number}")),
            Event::Undecodable => has_errors.then(|| format!("{height} error")),
        };
        self.events.iter().filter(|(height, _)| blocks.contains(height)).filter_map(line).collect()
    }

    /// Whether all but the projection that always fails are at the tip, and no rebuild is under way.
    pub fn is_reached(&self, db: &Db) -> bool {
        let workers = "block_heights WHERE name <> 'doomed' AND name NOT LIKE '%/pruned'";
        let lowest = db.try_lines("min(block_height)", workers);
        lowest.is_ok_and(|lowest| lowest == [self.tip.to_string()])
            && db.checkpoint("tallies/rebuild").is_none()
    }

    /// Whether no table has rows from long before its last `kept_blocks`.
    pub fn is_pruned(&self, db: &Db, kept_blocks: u64) -> bool {
        let long_before = self.tip - kept_blocks.cast_signed() - 2;
        let old_rows =
            |table| db.value("count(*)", &format!("{table} WHERE block_height < {long_before}"));
        self.world.tables().iter().all(|(table, _)| old_rows(table) == "0")
    }

    pub fn check_end(&self, db: &Db, outlets: &Outlets) {
        assert!(self.is_reached(db));
        self.check_tables(db);
        self.world.check_extras(db);
        assert!(db.tables().iter().all(|table| !table.starts_with("__re")));
        assert_eq!(db.value("count(*)", "journal WHERE projection = 'doomed'"), "0");
        let texts = [db.value("problem", "block_heights"), db.value("reason", "ingestion_errors")];
        assert!(!texts.concat().contains(SECRET));

        for (table, column) in self.world.tables() {
            let first = db.checkpoint(&format!("{table}/pruned")).map_or(0, |pruned| pruned + 1);
            let rows = db.sorted("1", &format!("{table} WHERE block_height >= {first}"));
            assert_eq!(rows.len(), self.lines(first..=END, false).len());
            let all = self.lines(0..=END, false);
            same("the sink", &outlets.in_sink(table, column), &all);
            same("the receiver", &outlets.at_receiver(table, column), &all);
            same("the files", &outlets.in_files(table, column), &all);
        }
        same("the receiver's tallies", &outlets.tallies_at_receiver(), &self.tallies(END));
    }
}

/// SQL for the last block that is pruned of the table `name`, or -1.
fn pruned_through(name: &str) -> String {
    format!("coalesce((SELECT block_height FROM block_heights WHERE name = '{name}/pruned'), -1)")
}

/// Compares `rows` with those `expected` of the blocks that the checkpoint `name` covers. Both are read
/// in one statement, and so at one moment.
fn compare(db: &Db, name: &str, rows: &str, expected: impl Fn(RangeInclusive<i64>) -> Vec<String>) {
    let checkpoint = format!(
        "SELECT {END}, 0, {} || ' ' || block_height FROM block_heights WHERE name = '{name}'",
        pruned_through(name)
    );
    let query = format!("({rows} UNION ALL {checkpoint}) x ORDER BY a, b");
    let mut stored = db.try_lines("line", &query).unwrap();
    let line = stored.pop().unwrap_or("-1 -1".to_owned());
    let [pruned, last] = <[&str; 2]>::from(line.split_once(' ').unwrap())
        .map(|height| height.parse::<i64>().unwrap());
    same(name, &stored, &expected(pruned + 1..=last));
}

#[track_caller]
fn same(name: &str, found: &[String], expected: &[String]) {
    let difference = found.iter().zip(expected).find(|(found, expected)| found != expected);
    assert_eq!((found.len(), difference), (expected.len(), None), "in {name}");
}
