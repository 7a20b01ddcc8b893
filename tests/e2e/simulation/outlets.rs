//! Where the rows leave the indexer: a sink's file, a webhook's receiver, and Parquet files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::process::Command;
use std::time::Duration;

use fastrand::Rng;
use parquet::file::reader::SerializedFileReader;
use parquet::record::{Field, Row};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use crate::support::{Answer, Receiver};

pub struct Outlets {
    sink: NamedTempFile,
    receiver: Receiver,
    files: TempDir,
    tables: Vec<&'static str>,
}

impl Outlets {
    pub fn new(tables: &[(&'static str, &str)]) -> Self {
        Self {
            sink: NamedTempFile::new().unwrap(),
            receiver: Receiver::start(),
            files: tempfile::tempdir().unwrap(),
            tables: tables.iter().map(|(table, _)| *table).collect(),
        }
    }

    pub fn add_to(&self, command: &mut Command) {
        command.env("SINK", self.sink.path());
        command.args(["--webhook", &self.receiver.url, "--webhook-from", "earliest"]);
        command.args(["--webhook-filter", &self.tables.join(","), "--webhook-filter", "tally"]);
        command.arg("--parquet-url").arg(self.files.path());
        command.args(["--parquet-file-rows", "40", "--parquet-interval", "300ms"]);
    }

    /// Has the receiver fail or lag now and then, or all the time, or never.
    pub fn strike(&self, random: &mut Rng) {
        let (percent, mut random) = ([0, 0, 10, 100][random.usize(..4)], random.fork());
        self.receiver.answer(move |_| match random.u8(..100) < percent {
            true => Answer {
                status: [503, 429, 400, 302][random.usize(..4)],
                header: None,
                delay: Duration::from_millis(random.u64(..50)),
            },
            false => 204.into(),
        });
    }

    pub fn calm(&self) {
        self.receiver.answer(|_| 204);
    }

    /// The block and the value of `column` of each row of `table`, as it first came to the sink.
    pub fn in_sink(&self, table: &str, column: &str) -> Vec<String> {
        let text = fs::read_to_string(self.sink.path()).unwrap();
        let parse = |line: &str| {
            let (id, json) = line.split_once(' ')?;
            Some((id.to_owned(), serde_json::from_str(json).ok()?))
        };
        first_arrivals(text.lines().filter_map(parse), table, column)
    }

    /// The same, for the webhook's receiver.
    pub fn at_receiver(&self, table: &str, column: &str) -> Vec<String> {
        let taken = self.receiver.requests().into_iter().filter(|request| request.is_taken());
        first_arrivals(
            taken.map(|request| (request.id().to_owned(), request.json()["data"].take())),
            table,
            column,
        )
    }

    /// The receiver's copy of the tallies. A frozen replica's last request may come late, so no older
    /// block undoes a newer one.
    pub fn tallies_at_receiver(&self) -> Vec<String> {
        let mut copy = BTreeMap::<u64, (u64, Option<String>)>::new();
        let requests = self.receiver.requests();
        for request in requests.iter().filter(|it| it.is_taken() && it.id().starts_with("tally:")) {
            let row = request.json()["data"].take();
            let block: u64 = request.id().split(':').nth(1).unwrap().parse().unwrap();
            let digest = row["digest"].as_str().map(str::to_owned);
            let known =
                copy.entry(row["remainder"].as_str().unwrap().parse().unwrap()).or_default();
            if (block, digest.is_some()) >= (known.0, known.1.is_some()) {
                *known = (block, digest);
            }
        }
        let line = |(remainder, (block, digest)): (u64, (u64, Option<String>))| {
            Some(format!("{remainder} {} {block}", digest?))
        };
        copy.into_iter().filter_map(line).collect()
    }

    /// The same as [`Self::in_sink`], for all that is in the table's folder, with any repeats.
    pub fn in_files(&self, table: &str, column: &str) -> Vec<String> {
        let entries = fs::read_dir(self.files.path().join(table)).into_iter().flatten();
        let paths = BTreeSet::from_iter(entries.map(|entry| entry.unwrap().path()));
        let readers =
            paths.iter().map(|path| SerializedFileReader::new(File::open(path).unwrap()).unwrap());
        let line =
            |row: Row| format!("{} {}", number_in(&row, "block_height"), number_in(&row, column));
        readers.flatten().map(|row| line(row.unwrap())).collect()
    }
}

fn first_arrivals(
    rows: impl Iterator<Item = (String, Value)>,
    table: &str,
    column: &str,
) -> Vec<String> {
    let mut ids = BTreeSet::new();
    let new_rows =
        rows.filter(|(id, _)| id.starts_with(&format!("{table}:")) && ids.insert(id.clone()));
    new_rows
        .map(|(_, row)| format!("{} {}", row["block_height"], row[column].as_str().unwrap()))
        .collect()
}

fn number_in(row: &Row, column: &str) -> u64 {
    match row.get_column_iter().find(|(name, _)| *name == column).unwrap().1 {
        Field::Long(number) => number.cast_unsigned(),
        Field::Decimal(number) => u64::from_be_bytes(*number.data().last_chunk().unwrap()),
        other => panic!("{other}"),
    }
}
