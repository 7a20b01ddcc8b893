//! Writes through SQLite's C API. Binding values through Diesel costs a third of the time of a write.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int};
use std::ptr;

use diesel::SqliteConnection;
use libsqlite3_sys as ffi;

use crate::StoreError;
use crate::error::StoreErrorKind;
use crate::sql::sqlite::Value;

/// Prepares `sql`, which begins and ends no transaction, for `work` to run any number of times.
pub(super) fn with_prepared(
    db: &mut SqliteConnection,
    sql: &str,
    work: impl FnOnce(&mut Statement) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    // SAFETY: the connection is open, and the statement is dropped within this closure.
    let prepare_and_work = |db| work(&mut unsafe { Statement::prepare(db, sql) }?);
    // SAFETY: it neither keeps nor closes the connection, and begins and ends no transaction.
    unsafe { db.with_raw_connection(prepare_and_work) }
}

/// `(?,?,?)`, with `count` parameters.
pub(super) fn parameters(count: usize) -> String {
    format!("({})", vec!["?"; count].join(","))
}

pub(super) struct Statement {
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

    pub fn run(&mut self, values: &[Value<'_>]) -> Result<(), StoreError> {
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
