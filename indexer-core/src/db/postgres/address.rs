//! Postgres URLs: what they ask for, what in them is secret, and connecting to them.

use std::collections::HashMap;
use std::env;
use std::ffi::{CStr, CString};
use std::net::IpAddr;
use std::time::Duration;

use diesel::r2d2::{self, ConnectionManager};
use diesel::{Connection, PgConnection};
use supra_indexer_model::names::printable;

use crate::secrets::Secrets;
use crate::{Error, Pool};

/// More writers than this only queue up inside the server.
const MAX_CONNECTIONS: u32 = 8;

/// How long to wait for a connection before backing off and trying again.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct Address {
    url: String,
    pub name: String,
    pub secrets: Secrets,
}

impl Address {
    pub fn parse(mut url: String) -> Result<Self, Error> {
        let options = libpq_options(&url).ok_or_else(|| {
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
        let is_local =
            hosts.split(',').chain(option("hostaddr", "PGHOSTADDR").split(',')).all(is_local);
        check_tls(&option("sslmode", "PGSSLMODE"), is_local)?;

        let mut secrets = Secrets::default();
        secrets.add(&option("password", "PGPASSWORD"));
        secrets.add(&option("sslpassword", "PGSSLPASSWORD"));
        let place = if hosts.is_empty() { "localhost" } else { &hosts };
        let name = printable(&format!("Postgres at {place}/{}", option("dbname", "PGDATABASE")));
        // Left alone, libpq waits for ever on a host that drops packets.
        if option("connect_timeout", "PGCONNECT_TIMEOUT").is_empty() {
            let separator = if url.contains('?') { '&' } else { '?' };
            url = format!("{}{separator}connect_timeout=10", url.trim_end_matches('&'));
        }
        Ok(Self { url: url.replace("?&", "?"), name, secrets })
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
            .connection_timeout(CONNECT_TIMEOUT)
            .error_handler(Box::new(r2d2::NopErrorHandler))
            .build_unchecked(ConnectionManager::<PgConnection>::new(&self.url));
        Ok(pool.into())
    }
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
        Address::parse(url.to_owned()).err().map(|error| error.to_string())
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
    fn a_malformed_password_is_not_repeated() {
        for url in ["postgres://u:hunter2%zz@localhost/d", "postgres://u:a@hunter2@localhost/d"] {
            assert!(!refusal(url).unwrap().contains("hunter2"));
        }
    }
}
