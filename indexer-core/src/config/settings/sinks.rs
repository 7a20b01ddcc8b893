//! The settings of the sinks that flags add.

use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use super::{given, not_blank, within};
use crate::Error;
use crate::config::SinkOptions;
use crate::config::flags::Flags;
use crate::config::sink_flags::{NatsFlags, ParquetFlags, WebhookFlags};
use crate::config::values::parse_url;

const DEFAULT_NATS_PREFIX: &str = "indexer";
const DEFAULT_FILE_ROWS: usize = 1_000_000;
/// More would pass the 32,767 row groups that some readers take.
const MAX_FILE_ROWS: usize = 100_000_000;
const DEFAULT_FILE_INTERVAL: Duration = Duration::from_secs(3_600);

/// A sink has a section here if its URL is given.
#[derive(Clone)]
pub(crate) struct SinkSettings {
    pub webhook: Option<WebhookSettings>,
    pub nats: Option<NatsSettings>,
    pub parquet: Option<ParquetSettings>,
}

/// The webhook checks these itself, as it does those that a program gives it.
#[derive(Clone)]
pub(crate) struct WebhookSettings {
    pub url: String,
    pub secrets: Vec<String>,
    pub options: SinkOptions,
}

#[derive(Clone)]
pub(crate) struct NatsSettings {
    pub urls: Vec<Url>,
    /// What every subject begins with, without a dot at its end.
    pub prefix: String,
    pub credentials_file: Option<PathBuf>,
    pub options: SinkOptions,
}

#[derive(Clone)]
pub(crate) struct ParquetSettings {
    pub place: ParquetPlace,
    pub file_rows: usize,
    pub interval: Duration,
    pub options: SinkOptions,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ParquetPlace {
    Folder(PathBuf),
    S3 { bucket: String, path: String },
}

impl SinkSettings {
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        Ok(Self {
            webhook: WebhookSettings::new(&flags.webhook)?,
            nats: NatsSettings::new(&flags.nats)?,
            parquet: ParquetSettings::new(&flags.parquet)?,
        })
    }
}

impl WebhookSettings {
    fn new(flags: &WebhookFlags) -> Result<Option<Self>, Error> {
        let secrets = given(&flags.webhook_secrets);
        let options = SinkOptions {
            tables: given(&flags.webhook_filters),
            start: flags.webhook_from,
            timeout: flags.webhook_timeout,
            on_refusal: flags.webhook_on_refusal,
            ..SinkOptions::new()
        };
        let Some(url) = given(&flags.webhook).pop() else {
            warn_if_unused("--webhook", !secrets.is_empty() || chooses_rows(&options));
            return Ok(None);
        };
        if secrets.is_empty() {
            not_blank("--webhook-secret", flags.webhook_secrets.first().map(String::as_str))?;
        }
        Ok(Some(Self { url, secrets, options }))
    }
}

impl NatsSettings {
    fn new(flags: &NatsFlags) -> Result<Option<Self>, Error> {
        let prefix = given(&flags.nats_prefix).pop();
        let prefix =
            prefix.as_deref().unwrap_or(DEFAULT_NATS_PREFIX).trim_end_matches('.').to_owned();
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if !prefix.split('.').all(is_word) {
            let help = "use letters, digits, `-` and `_`, with dots between words";
            return Err(Error::usage("`--nats-prefix` cannot begin a subject", help));
        }
        // NATS's own tools take a host and port alone.
        let parse = |url: &String| {
            let scheme = if url.contains("://") { "" } else { "nats://" };
            parse_url(&format!("{scheme}{url}"), "--nats-url", &["nats", "tls"])
        };
        let urls: Vec<_> = given(&flags.nats_urls).iter().map(parse).collect::<Result<_, _>>()?;
        let credentials_file = given(&flags.nats_credentials).pop().map(PathBuf::from);
        let options = SinkOptions {
            tables: given(&flags.nats_filters),
            start: flags.nats_from,
            batch_rows: flags.nats_batch_rows,
            timeout: flags.nats_timeout,
            on_refusal: flags.nats_on_refusal,
            ..SinkOptions::new()
        };
        if urls.is_empty() {
            warn_if_unused("--nats-url", credentials_file.is_some() || chooses_rows(&options));
            return Ok(None);
        }
        Ok(Some(Self { urls, prefix, credentials_file, options }))
    }
}

impl ParquetSettings {
    fn new(flags: &ParquetFlags) -> Result<Option<Self>, Error> {
        let file_rows = within("--parquet-file-rows", flags.parquet_file_rows, 1..=MAX_FILE_ROWS)?;
        let tables = given(&flags.parquet_tables);
        let options = SinkOptions { tables, start: flags.parquet_from, ..SinkOptions::new() };
        let Some(url) = given(&flags.parquet_url).pop() else {
            warn_if_unused("--parquet-url", chooses_rows(&options));
            return Ok(None);
        };
        Ok(Some(Self {
            place: ParquetPlace::parse(&url)?,
            file_rows: file_rows.unwrap_or(DEFAULT_FILE_ROWS),
            interval: flags.parquet_interval.unwrap_or(DEFAULT_FILE_INTERVAL),
            options,
        }))
    }
}

impl ParquetPlace {
    /// No error repeats `text`, in case it holds a key.
    fn parse(text: &str) -> Result<Self, Error> {
        let refuse = |problem, help| {
            Error::setup(
                format!("the URL given for `--parquet-url` cannot be used: {problem}"),
                help,
            )
        };
        if text.starts_with('~') {
            return Err(refuse(
                "only a shell knows what `~` stands for",
                "write the folder in full",
            ));
        }
        // One letter before a colon is a drive of Windows.
        let has_scheme = Url::parse(text).is_ok_and(|url| url.scheme().len() > 1);
        match (has_scheme, text.contains("://")) {
            (false, false) => return Ok(Self::Folder(text.into())),
            (true, false) => {
                return Err(refuse(
                    "it lacks `//`",
                    "write `s3://BUCKET/PATH`, or begin a folder with `./`",
                ));
            }
            (_, true) => {}
        }
        // Spark's users know the second of these.
        let url = parse_url(text, "--parquet-url", &["s3", "s3a", "file"])?;
        if url.scheme() == "file" {
            let not_absolute =
                |()| refuse("it has no absolute path", "give the folder without `file://`");
            return url.to_file_path().map(Self::Folder).map_err(not_absolute);
        }
        if !url.username().is_empty() || url.port().is_some() || url.query().is_some() {
            return Err(refuse(
                "it has more than a bucket and a path",
                "give the rest in `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, `AWS_REGION` and `AWS_ENDPOINT`",
            ));
        }
        let bucket = url
            .host_str()
            .ok_or_else(|| refuse("it has no bucket", "write it as `s3://BUCKET/PATH`"))?;
        Ok(Self::S3 { bucket: bucket.to_owned(), path: url.path().trim_matches('/').to_owned() })
    }
}

fn chooses_rows(options: &SinkOptions) -> bool {
    !options.tables.is_empty() || options.start.is_some()
}

/// A blank URL is how a deployment turns a sink off, so this is no error.
fn warn_if_unused(url_flag: &str, has_other_settings: bool) {
    if has_other_settings {
        tracing::warn!(
            "`{url_flag}` is not given, so the other settings of that sink have no effect"
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_a_folder_or_a_path_in_a_bucket() {
        let in_bucket = |path: &str| ParquetPlace::S3 { bucket: "lake".into(), path: path.into() };
        for (text, place) in [
            ("out/a b", ParquetPlace::Folder("out/a b".into())),
            ("file:///out/a%20b", ParquetPlace::Folder("/out/a b".into())),
            ("S3://lake/dex/main/", in_bucket("dex/main")),
            ("s3a://lake", in_bucket("")),
        ] {
            assert_eq!(ParquetPlace::parse(text).unwrap(), place);
        }
        for text in [
            "s3://id:hunter2@lake",
            "s3:///hunter2",
            "gs://hunter2",
            "file://hunter2/a",
            "s3:/hunter2",
            "~/hunter2",
        ] {
            assert!(!ParquetPlace::parse(text).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
