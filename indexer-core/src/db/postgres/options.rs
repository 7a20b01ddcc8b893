//! The options of a connection, as libpq itself reads them. Its URLs are not standard ones.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, CString};

use crate::Error;

pub(super) struct Options(BTreeMap<String, String>);

impl Options {
    /// No error repeats the URL, or lets through one whose password libpq would print.
    pub fn parse(url: &str) -> Result<Self, Error> {
        // libpq takes a password with a `/` for a port and a database.
        let path = url.split('?').next().and_then(|url| url.splitn(4, '/').nth(3));
        let is_sound = |Self(options): &Self| {
            let is_port = |ports: &String| ports.chars().all(|c| c.is_ascii_digit() || c == ',');
            options.get("port").is_none_or(is_port) && path.is_none_or(|path| !path.contains('@'))
        };
        let options = read(url).map(Self).filter(is_sound).ok_or_else(|| {
            Error::setup(
                "the database URL is not one that Postgres understands",
                "write `postgres://USER:PASSWORD@HOST:PORT/DATABASE`, and percent-encode \
                 any `@`, `/`, `?` or `%` in the password, as UTF-8",
            )
        })?;
        // It ends the password at the first `@`, and takes the rest of it for the host.
        match options.get("host").find('@') {
            Some(1..) => Err(Error::setup(
                "the database URL has two `@`",
                "write one in the password as `%40`",
            )),
            _ => Ok(options),
        }
    }

    /// The value in the URL, or else in its environment variable. It is empty if there is neither.
    pub fn get(&self, key: &str) -> String {
        let variable = format!("PG{}", if key == "dbname" { "database" } else { key });
        self.0
            .get(key)
            .cloned()
            .or_else(|| env::var(variable.to_uppercase()).ok())
            .unwrap_or_default()
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.0.insert(key.to_owned(), value.to_owned());
    }

    pub fn set_default(&mut self, key: &str, value: &str) {
        if self.get(key).is_empty() {
            self.set(key, value);
        }
    }

    /// The string to connect with.
    pub fn into_text(self) -> String {
        let escape = |value: String| value.replace('\\', r"\\").replace('\'', r"\'");
        self.0.into_iter().map(|(key, value)| format!("{key}='{}' ", escape(value))).collect()
    }
}

/// Whether libpq takes `parameter`, written as `name=value`, in the query of a URL.
pub(super) fn is_understood(parameter: &str) -> bool {
    read(&format!("postgres:///?{parameter}")).is_some()
}

#[allow(unsafe_code)]
fn read(url: &str) -> Option<BTreeMap<String, String>> {
    let url = CString::new(url).ok()?;
    // SAFETY: `url` is a C string, and a null `errmsg` is allowed. libpq returns null, or an array
    // that ends at a null `keyword` and whose strings are valid until it is freed, once, below.
    unsafe {
        let list = pq_sys::PQconninfoParse(url.as_ptr(), std::ptr::null_mut());
        if list.is_null() {
            return None;
        }
        let text = |text| CStr::from_ptr(text).to_str().ok().map(str::to_owned);
        let entries = (0..).map(|i| &*list.add(i)).take_while(|entry| !entry.keyword.is_null());
        let given = entries.filter(|entry| !entry.val.is_null());
        let options = given.map(|entry| text(entry.keyword).zip(text(entry.val))).collect();
        pq_sys::PQconninfoFree(list);
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_replace_nothing_and_any_password_survives() {
        for (url, timeout, password) in [
            ("postgres://u:a?b@localhost/d", "10", "a?b"),
            ("postgres://u:%27%5C%20host=x@localhost/d?", "10", r"'\ host=x"),
            ("postgres://u:p@localhost?connect_timeout=3&", "3", "p"),
            ("postgres://localhost/d?password=me@work", "10", "me@work"),
        ] {
            let mut options = Options::parse(url).unwrap();
            options.set_default("connect_timeout", "10");
            let sent = read(&options.into_text()).unwrap();
            let values = ["connect_timeout", "password", "host"].map(|key| &*sent[key]);
            assert_eq!(values, [timeout, password, "localhost"], "{url}");
        }
    }

    #[test]
    fn a_malformed_password_is_not_repeated() {
        for password in ["hunter2%zz", "hunter2%E9", "a@hunter2", "hunter2/a", "1/hunter2"] {
            let url = &format!("postgres://u:{password}@localhost/d?sslmode=disable");
            assert!(!Options::parse(url).err().unwrap().to_string().contains("hunter2"));
        }
    }
}
