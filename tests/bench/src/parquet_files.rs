//! Ten million stored swaps into Parquet files, against a bare writer of the same files.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use diesel::connection::SimpleConnection;
use diesel::pg::PgRowByRowLoadingMode;
use diesel::prelude::*;
use parquet::basic::{Compression, ZstdLevel};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{
    ByteArray, ByteArrayType, FixedLenByteArray, FixedLenByteArrayType, Int64Type,
};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;
use supra_indexer_testkit::Postgres;

use crate::contestant::command;
use crate::figures::{Figure, print_ratio, rounds};
use crate::node::{NodeProcess, Workload};
use crate::ours::{SwapRow, swaps};

const ROWS: u64 = 10_000_000;
const FILE_ROWS: usize = 1_000_000;
const GROUP_ROWS: usize = 62_500;

pub fn measure(postgres: &Postgres) -> Result<()> {
    println!("{ROWS} swaps from Postgres into Parquet files");
    let (database, workload) = (postgres.create_database(), Workload::even(ROWS, 0));
    let node = NodeProcess::start(workload)?;
    let flags = format!("--rpc-url {} --last-block {}", node.url, workload.blocks);
    run(&database, &flags)?;
    let db = &mut PgConnection::establish(&database)?;
    db.batch_execute("VACUUM ANALYZE swaps")?;
    db.batch_execute("CHECKPOINT")?;

    let (mut ours, mut bare, mut peaks) = (Vec::new(), Vec::new(), Vec::new());
    let mut bytes = 0;
    for _ in 0..rounds() {
        let folder = tempfile::tempdir()?;
        let began = Instant::now();
        peaks.push(run(&database, &format!("{flags} --parquet-url {}", folder.path().display()))?);
        ours.push(ROWS as f64 / began.elapsed().as_secs_f64());
        let schema;
        (schema, bytes) = check_files(&folder.path().join("swaps"))?;
        run(&database, "drop parquet")?;

        let folder = tempfile::tempdir()?;
        let began = Instant::now();
        write_bare(db, &schema, folder.path())?;
        bare.push(ROWS as f64 / began.elapsed().as_secs_f64());
        check_files(folder.path())?;
    }
    println!("  bare writer: {} rows/s", Figure::from_iter(bare.iter().copied()));
    println!(
        "  ours: {} rows/s, in files of {} MiB together",
        Figure::from_iter(ours.iter().copied()),
        bytes >> 20
    );
    println!("  peak memory: {} MiB; the target is 128", Figure::from_iter(peaks));
    print_ratio("ours to the bare writer", &ours, &bare, "0.7");
    Ok(())
}

/// Runs an indexer to its end, and returns the most memory that it has held.
fn run(database: &str, flags: &str) -> Result<f64> {
    let output = command("ours", database)?.args(flags.split_whitespace()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.lines().last().context("it prints its peak")?.parse()?)
}

/// Checks that the files have the swaps numbered `0..ROWS` in order, and returns their schema and size.
fn check_files(folder: &Path) -> Result<(TypePtr, u64)> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let (mut next, mut bytes, mut schema) = (0, 0, None);
    for path in paths {
        bytes += path.metadata()?.len();
        let file = SerializedFileReader::new(File::open(path)?)?;
        let columns = file.metadata().file_metadata().schema_descr();
        let position = columns.columns().iter().position(|column| column.name() == "timestamp");
        schema = Some(columns.root_schema_ptr());
        for group in 0..file.num_row_groups() {
            let group = file.get_row_group(group)?;
            let column = group.get_column_reader(position.context("a swap has its number")?)?;
            let mut numbers = Vec::new();
            get_typed_column_reader::<FixedLenByteArrayType>(column).read_records(
                FILE_ROWS,
                None,
                None,
                &mut numbers,
            )?;
            for number in numbers {
                ensure!(number == decimal(next), "the swap {next} is not in its place");
                next += 1;
            }
        }
    }
    ensure!(next == ROWS, "the files have {next} rows");
    Ok((schema.context("there is a file")?, bytes))
}

fn decimal(number: u64) -> FixedLenByteArray {
    u128::from(number).to_be_bytes()[7..].to_vec().into()
}

/// One query for all rows, no checkpoint, and each file written in place.
fn write_bare(db: &mut PgConnection, schema: &TypePtr, folder: &Path) -> Result<()> {
    let query = swaps::table.order((swaps::block_height, swaps::event_index));
    let mut rows = query.load_iter::<SwapRow, PgRowByRowLoadingMode>(db)?;
    let properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    let properties = Arc::new(properties.build());
    for number in 0..ROWS as usize / FILE_ROWS {
        let file = File::create(folder.join(format!("{number:04}.parquet")))?;
        let mut writer =
            SerializedFileWriter::new(file, Arc::clone(schema), Arc::clone(&properties))?;
        for _ in 0..FILE_ROWS / GROUP_ROWS {
            let group = rows.by_ref().take(GROUP_ROWS).collect::<QueryResult<_>>()?;
            write_group(&mut writer, group)?;
        }
        writer.into_inner()?.sync_all()?;
    }
    Ok(())
}

fn write_group(file: &mut SerializedFileWriter<File>, rows: Vec<SwapRow>) -> Result<()> {
    let mut positions: [Vec<i64>; 2] = Default::default();
    let mut texts: [Vec<ByteArray>; 4] = Default::default();
    let mut amounts: [Vec<FixedLenByteArray>; 7] = Default::default();
    for row in rows {
        for (column, value) in positions.iter_mut().zip([row.block_height, row.event_index]) {
            column.push(value);
        }
        let numbers =
            [row.reserve_x, row.reserve_y, row.timestamp, row.x_in, row.x_out, row.y_in, row.y_out];
        for (column, value) in amounts.iter_mut().zip(numbers) {
            column.push(decimal(value));
        }
        for (column, value) in
            texts.iter_mut().zip([row.tx_hash, row.curve, row.pair_x, row.pair_y])
        {
            column.push(value.into_bytes().into());
        }
    }
    let mut group = file.next_row_group()?;
    macro_rules! write_columns {
        ($columns:expr, $type:ty) => {
            for values in $columns {
                let mut column = group.next_column()?.context("the schema has each column")?;
                column.typed::<$type>().write_batch(&values, None, None)?;
                column.close()?;
            }
        };
    }
    write_columns!(positions, Int64Type);
    write_columns!(texts, ByteArrayType);
    write_columns!(amounts, FixedLenByteArrayType);
    Ok(group.close().map(drop)?)
}
