//! Rows through SQLite's C API. Binding them through Diesel costs a third of the time of a write.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int};
use std::ptr;

use diesel::SqliteConnection;
use libsqlite3_sys as ffi;
use supra_indexer_model::names::{quoted, quoted_list};

use crate::StoreError;
use crate::db::table::{Row, TableSpec};
use crate::error::StoreErrorKind;
use crate::sql::sqlite::Value;

/// Spreads the cost of running a statement, and keeps that of preparing it low.
const ROWS_PER_INSERT: usize = 16;

pub(in crate::db) fn insert_rows(
    db: &mut SqliteConnection,
    table: &TableSpec,
    rows: &[&dyn Row],
) -> Result<(), StoreError> {
    let columns: Vec<_> = table.column_names().collect();
    let head = format!("INSERT INTO {} ({}) VALUES", quoted(table.name), quoted_list(&columns));
    let marks = format!("({})", vec!["?"; columns.len()].join(","));
    let (mut cells, mut values) = (Vec::new(), Vec::new());
    let (most, rest) = rows.split_at(rows.len() - rows.len() % ROWS_PER_INSERT);
    let insert_all = |db| {
        let runs = [(most, ROWS_PER_INSERT), (rest, 1)];
        for (rows, count) in runs.into_iter().filter(|(rows, _)| !rows.is_empty()) {
            let sql = format!("{head} {}", vec![&*marks; count].join(","));
            // SAFETY: the connection is open, and the statement is dropped within this closure.
            let mut insert = unsafe { Statement::prepare(db, &sql) }?;
            for rows in rows.chunks(count) {
                rows.iter().for_each(|row| row.push_cells(&mut cells));
                values.extend(cells.drain(..).map(Value::from));
                insert.run(&values)?;
                values.clear();
            }
        }
        Ok(())
    };
    // SAFETY: it neither keeps nor closes the connection, and begins and ends no transaction.
    unsafe { db.with_raw_connection(insert_all) }
}

struct Statement {
    raw: *mut ffi::sqlite3_stmt,
    db: *mut ffi::sqlite3,
}

impl Statement {
    /// `db` must stay open for as long as the result lives.
    unsafe fn prepare(db: *mut ffi::sqlite3, sql: &str) -> Result<Self, StoreError> {
        let (sql, mut this) = (CString::new(sql)?, Self { raw: ptr::null_mut(), db });
        // SAFETY: `sql` is a C string, and the tail may be null.
        let code = unsafe {
            ffi::sqlite3_prepare_v2(db, sql.as_ptr(), -1, &raw mut this.raw, ptr::null_mut())
        };
        this.check(code).map(|()| this)
    }

    fn run(&mut self, values: &[Value<'_>]) -> Result<(), StoreError> {
        let (raw, borrowed) = (self.raw, ffi::SQLITE_STATIC());
        // SAFETY: `raw` is a prepared statement. It reads borrowed text and blobs only in the step
        // below, while `values` is alive: the count makes sure that each run binds every place anew.
        unsafe {
            assert_eq!(Ok(values.len()), ffi::sqlite3_bind_parameter_count(raw).try_into());
            for (place, value) in (1..).zip(values) {
                self.check(match value {
                    Value::Null => ffi::sqlite3_bind_null(raw, place),
                    Value::Integer(value) => ffi::sqlite3_bind_int64(raw, place, *value),
                    Value::Real(value) => ffi::sqlite3_bind_double(raw, place, *value),
                    Value::Text(text) => ffi::sqlite3_bind_text(
                        raw,
                        place,
                        text.as_ptr().cast(),
                        text.len().try_into()?,
                        borrowed,
                    ),
                    Value::Blob(bytes) => ffi::sqlite3_bind_blob(
                        raw,
                        place,
                        bytes.as_ptr().cast(),
                        bytes.len().try_into()?,
                        borrowed,
                    ),
                })?;
            }
            ffi::sqlite3_step(raw);
            // It repeats any error of the step.
            self.check(ffi::sqlite3_reset(raw))
        }
    }

    fn check(&self, code: c_int) -> Result<(), StoreError> {
        if code == ffi::SQLITE_OK {
            return Ok(());
        }
        // SAFETY: the message is a C string, which is valid until the next call on the connection.
        let (code, message) = unsafe {
            (ffi::sqlite3_extended_errcode(self.db), CStr::from_ptr(ffi::sqlite3_errmsg(self.db)))
        };
        let message = message.to_string_lossy();
        Err(match code {
            ffi::SQLITE_CONSTRAINT_CHECK
            | ffi::SQLITE_CONSTRAINT_NOTNULL
            | ffi::SQLITE_CONSTRAINT_PRIMARYKEY
            | ffi::SQLITE_CONSTRAINT_UNIQUE => StoreError::rejection(message),
            _ => StoreError::of_kind(StoreErrorKind::of_message(&message), message),
        })
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: `raw` is null or a statement, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.raw) };
    }
}
