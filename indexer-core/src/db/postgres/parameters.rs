//! The parameters that other tools add to a Postgres URL, and that libpq refuses.

use percent_encoding::percent_decode_str;
use supra_indexer_model::names::{excerpt, is_word};

use super::options::is_understood;
use crate::Error;

/// These only tune another client's pool or its cache of statements, so leaving them out is safe.
const IGNORED: [&str; 14] = [
    // Prisma.
    "connection_limit",
    "max_connection_lifetime",
    "max_idle_connection_lifetime",
    "pgbouncer",
    "pool_timeout",
    "socket_timeout",
    "statement_cache_size",
    // pgx.
    "pool_max_conns",
    "pool_min_conns",
    "statement_cache_capacity",
    // SQLx, JDBC, Rails and Supabase.
    "statement-cache-capacity",
    "prepareThreshold",
    "pool",
    "supa",
];

/// Returns `url` without the parameters of other tools, and the schema that it asks for.
///
/// Any other parameter that libpq does not take is refused, since it may ask for safety.
pub(super) fn take_foreign(url: &str) -> Result<(String, Option<String>), Error> {
    let Some((base, query)) = split_query(url) else { return Ok((url.to_owned(), None)) };
    let parameters = Vec::from_iter(query.split('&'));
    let (mut kept, mut ignored, mut schema) = (Vec::new(), Vec::new(), None);
    for (position, parameter) in parameters.iter().enumerate() {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        if name == "schema" {
            schema = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        } else if IGNORED.contains(&name) {
            ignored.push(name);
        } else if is_understood(parameter) || may_be_secret(&parameters, position) {
            kept.push(*parameter);
        } else {
            return Err(refusal(name));
        }
    }
    if !ignored.is_empty() {
        let names = ignored.join("`, `");
        tracing::warn!("ignoring `{names}` in the database URL, which only other tools use");
    }
    Ok((format!("{base}?{}", kept.join("&")), schema.filter(|name| !name.is_empty())))
}

/// Splits `url` where libpq does: at the first `?` after the user and the password.
fn split_query(url: &str) -> Option<(&str, &str)> {
    let authority = url.find("//")? + "//".len();
    let user_end = url[authority..].find(['@', '/']).map(|at| authority + at);
    let host = user_end.filter(|at| url[*at..].starts_with('@')).unwrap_or(authority);
    let mark = host + url[host..].find('?')?;
    Some((&url[..mark], &url[mark + 1..]))
}

/// Whether what looks like a parameter's name may be part of a password that was not
/// percent-encoded. Such a URL is left to libpq, and is refused without a name.
fn may_be_secret(parameters: &[&str], position: usize) -> bool {
    let (earlier, rest) = parameters.split_at(position);
    let name = parameters[position].split_once('=').map(|(name, _)| name);
    let looks_like_name = name.is_some_and(|name| is_word(&name.replace(['-', '.'], "_")));
    let follows_password = earlier.iter().any(|parameter| parameter.contains("password="));
    let precedes_host = rest.iter().any(|parameter| parameter.contains('@'));
    !looks_like_name || follows_password || precedes_host
}

fn refusal(name: &str) -> Error {
    let help = match name {
        "currentSchema" | "search_path" => "remove it, and pass `--schema NAME`",
        _ if is_understood(&format!("{name}=1")) => "percent-encode its value, as UTF-8",
        _ if name.starts_with("ssl") => "remove it, and ask for TLS with `sslmode`",
        _ => "remove it, or correct its name to one of libpq's",
    };
    let name = excerpt(name);
    Error::setup(format!("Postgres does not take the parameter `{name}` of the database URL"), help)
}

#[cfg(test)]
mod tests {
    use super::super::Address;
    use super::*;

    fn refusal_of(url: &str) -> String {
        Address::parse(url, false).err().unwrap().to_string()
    }

    #[test]
    fn only_the_parameters_of_other_tools_are_taken_out() {
        let url = "postgres://u:a?pool=1@localhost/d?pgbouncer=true&sslmode=disable&schema=a%20b";
        let (url, schema) = take_foreign(url).unwrap();
        assert_eq!(url, "postgres://u:a?pool=1@localhost/d?sslmode=disable");
        assert_eq!(schema.as_deref(), Some("a b"));
    }

    #[test]
    fn a_refused_parameter_is_named_without_its_value() {
        for (name, help) in [
            ("sslaccept", "`sslmode`"),
            ("currentSchema", "`--schema"),
            ("password", "percent-encode"),
            ("conect_timeout", "correct its name"),
        ] {
            let refusal = refusal_of(&format!("postgres://u@localhost/d?{name}=hunter2%zz"));
            assert!(refusal.contains(&format!("`{name}`")) && refusal.contains(help), "{refusal}");
            assert!(!refusal.contains("hunter2"), "{refusal}");
        }
    }

    #[test]
    fn a_piece_of_a_password_is_not_taken_for_a_name() {
        for url in [
            "postgres://u:a/b?hunter2=c@localhost/d",
            "postgres://u:a@b?hunter2=c&d@localhost/d",
            "postgres://localhost/d?password=a&hunter2=c",
            "postgres://localhost/d?hunter2",
        ] {
            assert!(!refusal_of(url).contains("hunter2"), "{url}");
        }
    }
}
