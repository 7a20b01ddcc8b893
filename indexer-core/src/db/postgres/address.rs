//! A Postgres server, and connecting to it.

use std::time::Duration;

use diesel::connection::CacheSize;
use diesel::r2d2::{self, ConnectionManager};
use diesel::{Connection, PgConnection};
use supra_indexer_model::names::printable;

use super::options::Options;
use super::{parameters, tls};
use crate::secrets::Secrets;
use crate::{Error, Pool};

/// More writers than this only queue up inside the server.
const MAX_CONNECTIONS: u32 = 8;

/// How long to wait for a connection before backing off and trying again.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Left alone, libpq waits for ever to connect to a host that drops packets, and for hours on a
/// connection to one.
const TIMEOUTS: [(&str, &str); 5] = [
    ("connect_timeout", "10"),
    ("keepalives_idle", "10"),
    ("keepalives_interval", "5"),
    ("keepalives_count", "4"),
    ("tcp_user_timeout", "30000"),
];

/// Where distributions put the server's socket, and where our own build of libpq would look.
const SOCKET_FOLDERS: &str = "/var/run/postgresql,/tmp";

#[derive(Clone)]
pub(crate) struct Address {
    options: String,
    caches_statements: bool,
    pub name: String,
    pub secrets: Secrets,
    /// The schema that the URL asks for.
    pub schema: Option<String>,
}

impl Address {
    pub fn parse(url: &str, caches_statements: bool) -> Result<Self, Error> {
        let (url, schema) = parameters::take_foreign(url)?;
        let mut options = Options::parse(&url)?;
        tls::arrange(&mut options)?;
        let mut secrets = Secrets::default();
        for key in ["password", "sslpassword"] {
            secrets.add(&options.get(key));
        }
        let name = printable(&match ["service", "host", "dbname"].map(|key| options.get(key)) {
            [service, ..] if !service.is_empty() => format!("the Postgres service {service}"),
            [_, hosts, database] if hosts.is_empty() => format!("Postgres at localhost/{database}"),
            [_, hosts, database] => format!("Postgres at {hosts}/{database}"),
        });

        for (key, limit) in TIMEOUTS {
            options.set_default(key, limit);
        }
        if cfg!(unix) && ["hostaddr", "service"].iter().all(|key| options.get(key).is_empty()) {
            options.set_default("host", SOCKET_FOLDERS);
        }
        Ok(Self { options: options.into_text(), caches_statements, name, secrets, schema })
    }

    pub fn connect(&self) -> Result<Pool, Error> {
        // The pool would report any failure as a time-out, so the first try is a plain one.
        PgConnection::establish(&self.options).map_err(|error| {
            let reason = self.secrets.hide(&error.to_string());
            let reason = printable(&reason.split_whitespace().collect::<Vec<_>>().join(" "));
            Error::database(
                format!("cannot connect to {}: {reason}", self.name),
                "check `--database-url`, and that the server is running and the database exists",
            )
        })?;
        let pool = r2d2::Pool::builder()
            .max_size(MAX_CONNECTIONS)
            .min_idle(Some(1))
            .max_lifetime(None)
            .test_on_check_out(false)
            .connection_timeout(CONNECT_TIMEOUT)
            .connection_customizer(Box::new(Statements { are_cached: self.caches_statements }))
            .error_handler(Box::new(r2d2::NopErrorHandler))
            .build_unchecked(ConnectionManager::<PgConnection>::new(&self.options));
        Ok(pool.into())
    }
}

/// A pooler in transaction mode may lose a prepared statement between two transactions.
#[derive(Debug)]
struct Statements {
    are_cached: bool,
}

impl r2d2::CustomizeConnection<PgConnection, r2d2::Error> for Statements {
    fn on_acquire(&self, db: &mut PgConnection) -> Result<(), r2d2::Error> {
        if !self.are_cached {
            db.set_prepared_statement_cache_size(CacheSize::Disabled);
        }
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_url_without_a_host_gets_the_socket_folders() {
        for (url, host) in
            [("postgres:///d", SOCKET_FOLDERS), ("postgres://localhost/d", "localhost")]
        {
            let options = Address::parse(url, false).unwrap().options;
            for option in [&*format!("host='{host}'"), "connect_timeout='10'"] {
                assert!(options.contains(option), "{options}");
            }
        }
    }
}
