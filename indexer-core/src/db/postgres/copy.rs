//! Rows in the binary format of `COPY`.

use std::cell::RefCell;
use std::io::{self, Write};

use diesel::pg::{CopyFormat, CopyTarget, Pg};
use diesel::query_builder::AstPass;
use diesel::result::Error;
use diesel::{ExecuteCopyFromDsl, PgConnection, QueryResult};
use supra_indexer_model::names::{quoted, quoted_list};
use supra_indexer_model::table::Table;

use crate::db::table::Row;
use crate::sql::postgres::write_cell;
use crate::value::Cell;

/// The signature, then no flags and no header extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: i16 = -1;
const NULL_LENGTH: i32 = -1;

/// Small enough that the server works on one chunk while we encode the next.
const CHUNK_BYTES: usize = 64 << 10;

thread_local! {
    /// The table and columns of the `COPY` that this thread is running, as SQL.
    static TARGET_SQL: RefCell<String> = const { RefCell::new(String::new()) };
}

diesel::table! {
    /// Diesel's `COPY` needs a table's type. This one never reaches the SQL.
    placeholder (id) {
        id -> BigInt,
    }
}

/// Stands for whichever table is in [`TARGET_SQL`].
///
/// Diesel asks a type for the target's SQL, and not a value, so a name that is known only at run
/// time has no other way in. It asks during `execute`, on the calling thread.
struct Target;

impl CopyTarget for Target {
    type Table = placeholder::table;
    type SqlType = placeholder::SqlType;

    fn walk_target(mut pass: AstPass<'_, '_, Pg>) -> QueryResult<()> {
        TARGET_SQL.with_borrow(|sql| pass.push_sql(sql));
        Ok(())
    }
}

pub(in crate::db) fn copy_rows(
    db: &mut PgConnection,
    table: &Table,
    rows: &[&dyn Row],
) -> QueryResult<()> {
    TARGET_SQL.set(format!("{}({})", quoted(&table.name), quoted_list(table.column_names())));
    let write = |out: &mut dyn Write| {
        write_rows(rows, out).map_err(|error| Error::SerializationError(error.into()))
    };
    let copy = diesel::copy_from(placeholder::table).from_raw_data(Target, write);
    copy.with_format(CopyFormat::Binary).execute(db)?;
    Ok(())
}

fn write_rows(rows: &[&dyn Row], out: &mut dyn Write) -> io::Result<()> {
    let mut chunk = HEADER.to_vec();
    let mut cells = Vec::new();
    for row in rows {
        row.push_cells(&mut cells);
        chunk.extend(i16::try_from(cells.len()).map_err(io::Error::other)?.to_be_bytes());
        for cell in cells.drain(..) {
            chunk.extend(NULL_LENGTH.to_be_bytes());
            if !matches!(cell, Cell::Null) {
                let start = chunk.len();
                write_cell(&cell, &mut chunk)?;
                let length = i32::try_from(chunk.len() - start).map_err(io::Error::other)?;
                chunk[start - size_of::<i32>()..start].copy_from_slice(&length.to_be_bytes());
            }
        }
        if chunk.len() >= CHUNK_BYTES {
            out.write_all(&chunk)?;
            chunk.clear();
        }
    }
    chunk.extend(TRAILER.to_be_bytes());
    out.write_all(&chunk)
}
