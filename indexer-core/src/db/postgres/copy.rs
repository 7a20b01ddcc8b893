//! Rows in the binary format of `COPY`.

use std::io::{self, Write};

use diesel::pg::CopyFormat;
use diesel::result::Error;
use diesel::{ExecuteCopyFromDsl, PgConnection, QueryResult};

use crate::db::table::{DieselTable, Row};
use crate::sql::postgres::write_cell;
use crate::value::Cell;

/// The signature, then no flags and no header extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: i16 = -1;
const NULL_LENGTH: i32 = -1;

/// Small enough that the server works on one chunk while we encode the next.
const CHUNK_BYTES: usize = 64 << 10;

pub(in crate::db) fn copy_rows<T: DieselTable>(
    db: &mut PgConnection,
    rows: &[&dyn Row],
) -> QueryResult<()> {
    let write = |out: &mut dyn Write| {
        write_rows(rows, out).map_err(|error| Error::SerializationError(error.into()))
    };
    let copy = diesel::copy_from(T::default()).from_raw_data(T::default(), write);
    copy.with_format(CopyFormat::Binary).execute(db).map(drop)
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
