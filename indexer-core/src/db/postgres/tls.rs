//! Whether a connection can be as safe as its options ask.

use super::options::Options;
use crate::Error;

/// Leads `sslrootcert=system` to the system's roots, which our own build of OpenSSL would not find.
#[cfg(feature = "postgres-tls")]
pub(super) fn arrange(options: &mut Options) -> Result<(), Error> {
    if mode(options) == "verify-full"
        && options.get("sslrootcert") == "system"
        && let Some(file) = openssl_probe::probe().cert_file
    {
        options.set("sslrootcert", &file.to_string_lossy());
        options.set("sslmode", "verify-full");
    }
    Ok(())
}

/// Without TLS, libpq would fall back to plain text in silence, and send the password that way.
#[cfg(not(feature = "postgres-tls"))]
pub(super) fn arrange(options: &mut Options) -> Result<(), Error> {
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
        mode @ ("require" | "verify-ca" | "verify-full") => Err(Error::new(
            format!("the database URL asks for TLS (`sslmode={mode}`), which this program lacks"),
            FEATURE,
        )),
        _ if options.get("service").is_empty() && hosts.split(',').all(is_local) => Ok(()),
        _ => Err(Error::new(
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
        arrange(&mut Options::parse(url).unwrap()).err().map(|error| error.to_string())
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
}
