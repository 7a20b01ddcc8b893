//! A test's database, and plain ways to look into it.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sql_types::Text;
use serde_json::Value;
use supra_indexer::{DbConnection, with_connection};
use supra_indexer_testkit::TestDatabase;

use super::{indexer, wait_until};

pub struct Db {
    pub url: String,
    owner: Option<TestDatabase>,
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
        Self { url, owner: None }
    }

    fn owning(database: TestDatabase) -> Self {
        Self { url: database.url().to_owned(), owner: Some(database) }
    }

    /// The same database, as users have it in their tests.
    pub fn kit(&self) -> &TestDatabase {
        self.owner.as_ref().expect("a database of the kit")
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

    /// How many sessions of this Postgres database wait for a lock.
    pub fn waiting_sessions(&self) -> usize {
        let waiting =
            "pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()";
        self.sorted("pid", waiting).len()
    }

    /// A number from Postgres's statistics, once no other session is left to add to it.
    pub fn statistic(&self, column: &str, rest: &str) -> u64 {
        const OTHERS: &str = "pg_stat_activity WHERE datname = current_database() \
            AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
        wait_until("the other sessions have ended", || self.value("count(*)", OTHERS) == "0");
        self.value(column, rest).parse().unwrap()
    }

    /// The collectors, projections and sinks in `status --json`.
    pub fn status_entries(&self) -> Vec<Value> {
        let status = indexer("", self, "status --json").finish().succeeded();
        let status: Value = serde_json::from_str(&status).unwrap();
        let entries_of = |kind| status[kind].as_array().unwrap().clone();
        ["collectors", "projections"].into_iter().flat_map(entries_of).collect()
    }

    /// The entry of `name` among them.
    pub fn status_of(&self, name: &str) -> Value {
        self.status_entries().into_iter().find(|entry| entry["name"] == name).unwrap_or_default()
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
