//! An empty database for one test.

use tempfile::TempDir;

/// An empty database, which is gone when it is dropped or the process ends.
#[derive(Debug)]
pub struct TestDatabase {
    url: String,
    _folder: Option<TempDir>,
}

impl TestDatabase {
    /// An SQLite file that does not exist yet.
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        Self {
            url: format!("sqlite://{}", folder.path().join("test.db").display()),
            _folder: Some(folder),
        }
    }

    /// A database in a [`Postgres`](crate::Postgres) cluster that the whole process shares.
    #[cfg(unix)]
    pub fn postgres() -> Self {
        static CLUSTER: std::sync::LazyLock<crate::Postgres> =
            std::sync::LazyLock::new(crate::Postgres::start);
        Self { url: CLUSTER.create_database(), _folder: None }
    }

    /// Its URL, for `--database-url` or for Diesel.
    pub fn url(&self) -> &str {
        &self.url
    }
}
