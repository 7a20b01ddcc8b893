//! A test's database, and plain ways to look into it.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sql_types::Text;
use supra_indexer::{DbConnection, with_connection};
use supra_indexer_testkit::TestDatabase;

use super::wait_until;

pub struct Db {
    pub url: String,
    _owner: Option<TestDatabase>,
}

#[derive(QueryableByName)]
struct Line {
    #[diesel(sql_type = Text)]
    line: String,
}

impl Db {
    pub fn postgres() -> Self {
        Self::owning(TestDatabase::postgres())
    }

    pub fn sqlite() -> Self {
        Self::owning(TestDatabase::sqlite())
    }

    pub fn at(url: String) -> Self {
        Self { url, _owner: None }
    }

    fn owning(database: TestDatabase) -> Self {
        Self { url: database.url().to_owned(), _owner: Some(database) }
    }

    pub fn is_postgres(&self) -> bool {
        self.url.starts_with("postgres")
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut DbConnection<'_>) -> T) -> T {
        if self.is_postgres() {
            return work(&mut (&mut PgConnection::establish(&self.url).unwrap()).into());
        }
        let db = &mut SqliteConnection::establish(&self.url).unwrap();
        db.batch_execute("PRAGMA busy_timeout = 30000").unwrap();
        supra_indexer::sql::register_exact_sum(db).unwrap();
        work(&mut db.into())
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        let outcome =
            self.with(|connection| with_connection!(connection, |db| db.batch_execute(sql)));
        outcome.unwrap_or_else(|error| panic!("{error} in:\n{sql}"));
    }

    /// Each row of `SELECT columns FROM rest` as one line, with a space between its values.
    pub fn try_lines(&self, columns: &str, rest: &str) -> QueryResult<Vec<String>> {
        let columns: Vec<_> =
            columns.split(", ").map(|c| format!("coalesce(CAST({c} AS text), 'NULL')")).collect();
        let query = diesel::sql_query(format!(
            "SELECT {} AS line FROM {rest}",
            columns.join(" || ' ' || ")
        ));
        let lines: Vec<Line> =
            self.with(|connection| with_connection!(connection, |db| query.load(db)))?;
        Ok(lines.into_iter().map(|row| row.line).collect())
    }

    /// The rows of `table`, in chain order.
    #[track_caller]
    pub fn rows(&self, table: &str, columns: &str) -> Vec<String> {
        self.try_lines(columns, &format!("\"{table}\" ORDER BY block_height, event_index")).unwrap()
    }

    /// The rows of `SELECT columns FROM rest`, sorted as text.
    #[track_caller]
    pub fn sorted(&self, columns: &str, rest: &str) -> Vec<String> {
        let mut lines = self.try_lines(columns, rest).unwrap();
        lines.sort();
        lines
    }

    /// The one value of `SELECT column FROM rest`.
    #[track_caller]
    pub fn value(&self, column: &str, rest: &str) -> String {
        self.sorted(column, rest).concat()
    }

    /// Runs `work` while another session is in a transaction that has run `sql`.
    pub fn holding<T>(&self, sql: &str, work: impl FnOnce() -> T) -> T {
        self.with(|connection| {
            with_connection!(connection, |db| db.batch_execute(sql)).unwrap();
            work()
        })
    }

    pub fn checkpoint(&self, name: &str) -> Option<i64> {
        let heights =
            self.try_lines("block_height", &format!("block_heights WHERE name = '{name}'"));
        heights.ok()?.first()?.parse().ok()
    }

    #[track_caller]
    pub fn wait_for(&self, name: &str, height: u64) {
        wait_until(&format!("`{name}` is at block {height}"), || {
            self.checkpoint(name) >= Some(height.cast_signed())
        });
    }

    pub fn tables(&self) -> Vec<String> {
        let (column, rest) = match self.is_postgres() {
            true => ("tablename", "pg_tables WHERE schemaname = 'public' ORDER BY 1"),
            false => ("name", "sqlite_master WHERE type = 'table' ORDER BY 1"),
        };
        self.try_lines(column, rest).unwrap()
    }
}
