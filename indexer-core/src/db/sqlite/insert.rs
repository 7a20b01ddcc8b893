//! Rows through SQLite's C API. Binding them through Diesel costs a third of the time of a write.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int};
use std::ptr;

use diesel::SqliteConnection;
use libsqlite3_sys as ffi;
use supra_indexer_model::names::{quoted, quoted_list};
use supra_indexer_model::table::Table;

use crate::StoreError;
use crate::db::table::Row;
use crate::error::StoreErrorKind;
use crate::sql::sqlite::Value;

/// Spreads the cost of running a statement, and keeps that of preparing it low.
const ROWS_PER_INSERT: usize = 16;

pub(in crate::db) fn insert_rows(
    db: &mut SqliteConnection,
    table: &Table,
    rows: &[&dyn Row],
) -> Result<(), StoreError> {
    let columns = quoted_list(table.column_names());
    let head = format!("INSERT INTO {} ({columns}) VALUES", quoted(&table.name));
    let placeholders = format!("({})", vec!["?"; table.columns.len()].join(","));
    let mut cells = Vec::new();
    let mut values = Vec::new();
    let (grouped, rest) = rows.split_at(rows.len() - rows.len() % ROWS_PER_INSERT);
    let insert_all = |db| {
        for (rows, rows_per_insert) in [(grouped, ROWS_PER_INSERT), (rest, 1)] {
            if rows.is_empty() {
                continue;
            }
            let sql = format!("{head} {}", vec![&*placeholders; rows_per_insert].join(","));
            // SAFETY: the connection is open, and the statement is dropped within this closure.
            let mut insert = unsafe { Statement::prepare(db, &sql) }?;
            for group in rows.chunks(rows_per_insert) {
                for row in group {
                    row.push_cells(&mut cells);
                }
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
        let sql = CString::new(sql)?;
        let mut this = Self { raw: ptr::null_mut(), db };
        // SAFETY: `sql` is a C string, and the tail may be null.
        let code = unsafe {
            ffi::sqlite3_prepare_v2(db, sql.as_ptr(), -1, &raw mut this.raw, ptr::null_mut())
        };
        this.check(code)?;
        Ok(this)
    }

    fn run(&mut self, values: &[Value<'_>]) -> Result<(), StoreError> {
        let raw = self.raw;
        let borrowed = ffi::SQLITE_STATIC();
        // SAFETY: `raw` is a prepared statement. It reads borrowed text and blobs only in the step
        // below, while `values` is alive: the count makes sure that each run binds every parameter anew.
        unsafe {
            assert_eq!(Ok(values.len()), ffi::sqlite3_bind_parameter_count(raw).try_into());
            for (parameter, value) in (1..).zip(values) {
                self.check(match value {
                    Value::Null => ffi::sqlite3_bind_null(raw, parameter),
                    Value::Integer(value) => ffi::sqlite3_bind_int64(raw, parameter, *value),
                    Value::Real(value) => ffi::sqlite3_bind_double(raw, parameter, *value),
                    Value::Text(text) => ffi::sqlite3_bind_text(
                        raw,
                        parameter,
                        text.as_ptr().cast(),
                        text.len().try_into()?,
                        borrowed,
                    ),
                    Value::Blob(bytes) => ffi::sqlite3_bind_blob(
                        raw,
                        parameter,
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
