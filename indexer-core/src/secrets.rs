//! Keeps keys and passwords out of text that others wrote, such as a server's error message.

use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use supra_indexer_model::names::excerpt;
use url::Url;

/// Anything shorter is a word such as `rpc` or `v3`, and hiding it would garble every message.
const MIN_SECRET_BYTES: usize = 4;
/// A run of letters and digits that is this long is hidden by itself too. A server may repeat only
/// the `KEY` of `token=KEY`, or escape the punctuation within a key.
const MIN_RUN_BYTES: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        let decoded = percent_decode_str(secret).decode_utf8_lossy();
        let forms = [secret, &decoded].into_iter().filter(|form| form.len() >= MIN_SECRET_BYTES);
        let runs = decoded.split(|c: char| !c.is_ascii_alphanumeric());
        let long_runs = runs.filter(|run| run.len() >= MIN_RUN_BYTES);
        self.0.extend(forms.chain(long_runs).map(str::to_owned));
        // The longest first, or one secret inside another would leave the rest of that one showing.
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// Providers put keys in any part of a URL but the scheme, host and port.
    pub fn add_url(&mut self, url: &Url) {
        let query = url.query().unwrap_or_default().split('&');
        let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        let account = [url.username(), url.password().unwrap_or_default()];
        url.path().split('/').chain(values).chain(account).for_each(|part| self.add(part));
    }

    pub fn add_headers(&mut self, headers: &HeaderMap) {
        let values = headers.values().filter_map(|value| value.to_str().ok());
        values.flat_map(str::split_whitespace).for_each(|word| self.add(word));
    }

    /// Text from a node or the network, made fit to print.
    pub fn quote(&self, text: &str) -> String {
        excerpt(&self.hide(text))
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

/// `text` without its URLs, where it is not known which of them are secrets. Even a host can be one.
pub(crate) fn hide_urls(text: &str) -> String {
    let ends_url = |c: char| c.is_whitespace() || "\"<>`".contains(c);
    let text = hide_from(text, "://", |rest| {
        let word = &rest[..rest.find(ends_url).unwrap_or(rest.len())];
        word.trim_end_matches([')', ',', ':', ';', '.', '\'']).len()
    });
    // This is how `Debug` writes the type `Url`.
    hide_from(&text, "Url { ", |rest| rest.find(" }").unwrap_or(rest.len()))
}

/// Hides what follows each `mark`. `length` says how many bytes of the rest those are.
fn hide_from(text: &str, mark: &str, length: impl Fn(&str) -> usize) -> String {
    let mut hidden = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(mark) {
        hidden.extend([before, mark, "***"]);
        rest = &after[length(after)..];
    }
    hidden + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_a_url_is_hidden_in_either_encoding() {
        let mut secrets = Secrets::default();
        secrets.add_url(&"https://user:p%40ss@host/key-in-path?key=key-in-query".parse().unwrap());
        assert_eq!(
            secrets.hide("GET /key-in-path/rpc?key=key-in-query as user, p@ss or p%40ss at host"),
            "GET /***/rpc?key=*** as ***, *** or *** at host"
        );
    }

    #[test]
    fn any_url_is_hidden_as_clients_write_it() {
        let url: Url = "https://key.host/a(b),c?d=e#f".parse().unwrap();
        for (text, hidden) in [
            (format!("error for url ({url}): refused"), "error for url (https://***): refused"),
            (
                format!("{{ url: \"{url}\", then: {url} }}"),
                "{ url: \"https://***\", then: https://*** }",
            ),
            (format!("at {url:?}."), "at Url { *** }."),
            ("é: no address".to_owned(), "é: no address"),
        ] {
            assert_eq!(hide_urls(&text), hidden);
        }
    }

    #[test]
    fn a_key_is_hidden_when_it_is_escaped_or_repeated_without_its_name() {
        let mut secrets = Secrets::default();
        secrets.add("c2VjcmV0/S0VZMTIzNDU2Nw==");
        secrets.add("token=MADEUPKEY123");
        assert_eq!(
            secrets.hide(r"bad c2VjcmV0\/S0VZMTIzNDU2Nw\u003d and token MADEUPKEY123"),
            r"bad ***\/***\u003d and token ***"
        );
    }
}
