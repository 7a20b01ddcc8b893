//! Whether a connection can be as safe as its options ask.

use super::options::Options;
use crate::Error;

/// Readies `options` for TLS, or, in a program without it, refuses those that need it.
pub(super) fn arrange(options: &mut Options) -> Result<(), Error> {
    if cfg!(feature = "postgres-tls") {
        find_system_roots(options);
        return Ok(());
    }
    check_plain_text(options)
}

/// Leads `sslrootcert=system` to the system's roots, which our own build of OpenSSL would not find.
fn find_system_roots(options: &mut Options) {
    if mode(options) == "verify-full"
        && options.get("sslrootcert") == "system"
        && let Some(file) = file_of_system_roots()
    {
        options.set("sslrootcert", &file.to_string_lossy());
        options.set("sslmode", "verify-full");
    }
}

#[cfg(feature = "postgres-tls")]
fn file_of_system_roots() -> Option<std::path::PathBuf> {
    openssl_probe::probe().cert_file
}

#[cfg(not(feature = "postgres-tls"))]
fn file_of_system_roots() -> Option<std::path::PathBuf> {
    None
}

/// Without TLS, libpq would fall back to plain text in silence, and send the password that way.
fn check_plain_text(options: &Options) -> Result<(), Error> {
    const FEATURE: &str = "turn on the `postgres-tls` feature of supra-indexer";
    let is_local = |host: &str| {
        host.is_empty()
            || host.starts_with(['/', '@'])
            || host.eq_ignore_ascii_case("localhost")
            || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
    };
    let hosts = [options.get("host"), options.get("hostaddr")].join(",");
    match &*mode(options) {
        "disable" => Ok(()),
        mode @ ("require" | "verify-ca" | "verify-full") => Err(Error::setup(
            format!("the database URL asks for TLS (`sslmode={mode}`), which this program lacks"),
            FEATURE,
        )),
        _ if options.get("service").is_empty() && hosts.split(',').all(is_local) => Ok(()),
        _ => Err(Error::setup(
            "the database may be on another host, and this program cannot encrypt the connection",
            format!("{FEATURE}, or add `?sslmode=disable` to the URL to send plain text"),
        )),
    }
}

fn mode(options: &Options) -> String {
    match options.get("sslmode") {
        unset if unset.is_empty() && options.get("sslrootcert") == "system" => "verify-full".into(),
        mode => mode,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(url: &str) -> Option<String> {
        check_plain_text(&Options::parse(url).unwrap()).err().map(|error| error.to_string())
    }

    #[test]
    fn plain_text_is_allowed_only_locally_or_on_request() {
        for url in [
            "postgres://u@127.0.0.1/d",
            "postgres:///d?host=/tmp",
            "postgres://db.invalid/d?sslmode=disable",
        ] {
            assert_eq!(refusal(url), None, "{url}");
        }
        for (url, cause) in [
            ("postgres://db.invalid/d", "another host"),
            ("postgres://db.invalid/d?sslmode=prefer", "another host"),
            ("postgres://localhost,db.invalid/d", "another host"),
            ("postgres://localhost/d?hostaddr=192.0.2.1", "another host"),
            ("postgres:///d?service=main", "another host"),
            ("postgres://[::1]/d?sslmode=require", "asks for TLS"),
            ("postgres://localhost/d?sslrootcert=system", "asks for TLS"),
        ] {
            let refusal = refusal(url).unwrap_or_default();
            assert!(refusal.contains(cause) && refusal.contains("`postgres-tls`"), "{url}");
        }
    }
}
