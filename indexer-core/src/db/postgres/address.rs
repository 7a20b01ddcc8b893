//! Postgres URLs: what they ask for, what in them is secret, and connecting to them.

use std::collections::HashMap;
use std::env;
use std::ffi::{CStr, CString};
use std::net::IpAddr;
use std::time::Duration;

use diesel::connection::CacheSize;
use diesel::r2d2::{self, ConnectionManager};
use diesel::{Connection, PgConnection};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use supra_indexer_model::names::printable;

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
    url: String,
    caches_statements: bool,
    pub name: String,
    pub secrets: Secrets,
}

impl Address {
    pub fn parse(url: String, caches_statements: bool) -> Result<Self, Error> {
        // libpq takes a password with a `/` for a port and a database, and would print both.
        let path = url.split('?').next().and_then(|url| url.splitn(4, '/').nth(3));
        let is_sound = |options: &HashMap<String, String>| {
            let is_port = |ports: &String| ports.chars().all(|c| c.is_ascii_digit() || c == ',');
            options.get("port").is_none_or(is_port) && path.is_none_or(|path| !path.contains('@'))
        };
        let options = libpq_options(&url).filter(is_sound).ok_or_else(|| {
            Error::new(
                "the database URL is not one that Postgres understands",
                "write `postgres://USER:PASSWORD@HOST:PORT/DATABASE`, and percent-encode \
                 any `@`, `/`, `?` or `%` in the password",
            )
        })?;
        let option = |key: &str, variable: &str| {
            options.get(key).cloned().or_else(|| env::var(variable).ok()).unwrap_or_default()
        };
        let hosts = option("host", "PGHOST");
        // libpq ends the password at the first `@`, and would print the rest of it as the host.
        if hosts.contains('@') && !hosts.starts_with('@') {
            return Err(Error::new(
                "the database URL has two `@`",
                "write one in the password as `%40`",
            ));
        }
        let (addresses, service) =
            (option("hostaddr", "PGHOSTADDR"), option("service", "PGSERVICE"));
        let is_local =
            service.is_empty() && hosts.split(',').chain(addresses.split(',')).all(is_local);
        let has_system_roots = option("sslrootcert", "PGSSLROOTCERT") == "system";
        let mut mode = option("sslmode", "PGSSLMODE");
        if has_system_roots && mode.is_empty() {
            mode = "verify-full".to_owned();
        }
        check_tls(&mode, is_local)?;

        let mut secrets = Secrets::default();
        secrets.add(&option("password", "PGPASSWORD"));
        secrets.add(&option("sslpassword", "PGSSLPASSWORD"));
        let place = if hosts.is_empty() { "localhost" } else { &hosts };
        let name = printable(&format!("Postgres at {place}/{}", option("dbname", "PGDATABASE")));

        let is_unset = |key: &str| option(key, &format!("PG{}", key.to_uppercase())).is_empty();
        let mut added = Vec::from_iter(TIMEOUTS.into_iter().filter(|(key, _)| is_unset(key)));
        if cfg!(unix) && [&hosts, &addresses, &service].iter().all(|place| place.is_empty()) {
            added.push(("host", SOCKET_FOLDERS));
        }
        let roots = system_roots().filter(|_| has_system_roots && mode == "verify-full");
        if let Some(file) = &roots {
            added.extend([("sslrootcert", &**file), ("sslmode", &mode)]);
        }
        Ok(Self { url: with_options(&url, &added), caches_statements, name, secrets })
    }

    pub fn connect(&self) -> Result<Pool, Error> {
        // The pool would report any failure as a time-out, so the first try is a plain one.
        PgConnection::establish(&self.url).map_err(|error| {
            let reason = self.secrets.hide(&error.to_string());
            let reason = printable(&reason.split_whitespace().collect::<Vec<_>>().join(" "));
            Error::new(
                format!("cannot connect to {}: {reason}", self.name),
                "check `--database-url`, and that the server is running and the database exists",
            )
        })?;
        let pool = r2d2::Pool::builder()
            .max_size(MAX_CONNECTIONS)
            .min_idle(Some(1))
            .max_lifetime(None)
            .connection_timeout(CONNECT_TIMEOUT)
            .connection_customizer(Box::new(Statements { are_cached: self.caches_statements }))
            .error_handler(Box::new(r2d2::NopErrorHandler))
            .build_unchecked(ConnectionManager::<PgConnection>::new(&self.url));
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

/// Of two values for one option, libpq takes the later.
fn with_options(url: &str, options: &[(&str, &str)]) -> String {
    let url = url.trim_end_matches(['?', '&']);
    // A password may hold a `?`.
    let has_query = url.rsplit_once('@').map_or(url, |(_, rest)| rest).contains('?')
        || url.splitn(4, '/').nth(3).is_some_and(|path| path.contains('?'));
    let separators = [if has_query { '&' } else { '?' }].into_iter().chain(std::iter::repeat('&'));
    options.iter().zip(separators).fold(url.to_owned(), |url, ((key, value), separator)| {
        format!("{url}{separator}{key}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))
    })
}

/// The file of the system's root certificates. Our own build of OpenSSL would not find it.
fn system_roots() -> Option<String> {
    #[cfg(feature = "postgres-tls")]
    return openssl_probe::probe().cert_file?.into_os_string().into_string().ok();
    #[cfg(not(feature = "postgres-tls"))]
    None
}

fn is_local(host: &str) -> bool {
    host.is_empty()
        || host.starts_with(['/', '@'])
        || host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Without TLS, libpq would fall back to plain text in silence, and send the password that way.
fn check_tls(mode: &str, is_local: bool) -> Result<(), Error> {
    const FEATURE: &str = "turn on the `postgres-tls` feature of supra-indexer";
    match mode {
        _ if cfg!(feature = "postgres-tls") => Ok(()),
        "disable" => Ok(()),
        "require" | "verify-ca" | "verify-full" => Err(Error::new(
            format!("the database URL asks for TLS (`sslmode={mode}`), which this program lacks"),
            FEATURE,
        )),
        _ if is_local => Ok(()),
        _ => Err(Error::new(
            "the database is on another host, and this program cannot encrypt the connection",
            format!("{FEATURE}, or add `?sslmode=disable` to the URL to send plain text"),
        )),
    }
}

/// The options that `url` sets, as libpq itself reads them: its URLs are not standard ones.
#[allow(unsafe_code)]
fn libpq_options(url: &str) -> Option<HashMap<String, String>> {
    let url = CString::new(url).ok()?;
    let mut options = HashMap::new();
    // SAFETY: `url` is a C string, and a null `errmsg` is allowed. libpq returns null, or an array
    // that ends at a null `keyword` and whose strings are valid until it is freed, once, below.
    unsafe {
        let list = pq_sys::PQconninfoParse(url.as_ptr(), std::ptr::null_mut());
        if list.is_null() {
            return None;
        }
        let text = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
        let entries = (0..).map(|i| &*list.add(i)).take_while(|entry| !entry.keyword.is_null());
        for entry in entries.filter(|entry| !entry.val.is_null()) {
            options.insert(text(entry.keyword), text(entry.val));
        }
        pq_sys::PQconninfoFree(list);
    }
    Some(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(url: &str) -> Option<String> {
        Address::parse(url.to_owned(), false).err().map(|error| error.to_string())
    }

    #[test]
    fn plain_text_is_allowed_only_locally_or_on_request() {
        for url in [
            "postgres://u@127.0.0.1/d",
            "postgres:///d?host=/tmp",
            "postgres://db/d?sslmode=disable",
        ] {
            assert_eq!(refusal(url), None, "{url}");
        }
        for url in
            ["postgres://db/d", "postgres://localhost,db/d", "postgres://[::1]/d?sslmode=require"]
        {
            let names_feature = refusal(url).is_some_and(|text| text.contains("`postgres-tls`"));
            assert_eq!(names_feature, !cfg!(feature = "postgres-tls"), "{url}");
        }
    }

    #[test]
    fn defaults_are_added_to_any_url_and_replace_nothing() {
        for (url, timeout, host) in [
            ("postgres://u:a?b@localhost/d", "10", "localhost"),
            ("postgres://localhost/d?", "10", "localhost"),
            ("postgres://localhost?connect_timeout=3&", "3", "localhost"),
            ("postgres://localhost/d?user=me@work", "10", "localhost"),
            ("postgres:///d", "10", SOCKET_FOLDERS),
        ] {
            let options =
                libpq_options(&Address::parse(url.to_owned(), false).unwrap().url).unwrap();
            assert_eq!((&*options["connect_timeout"], &*options["host"]), (timeout, host), "{url}");
        }
    }

    #[test]
    fn a_malformed_password_is_not_repeated() {
        for password in ["hunter2%zz", "a@hunter2", "hunter2/a", "1/hunter2"] {
            let url = &format!("postgres://u:{password}@localhost/d?sslmode=disable");
            assert!(!refusal(url).unwrap().contains("hunter2"));
        }
    }
}
