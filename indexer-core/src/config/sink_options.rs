//! What any sink can choose.

use std::str::FromStr;
use std::time::Duration;

use super::values::parse_height;
use crate::Error;

/// What a [`Sink`](crate::Sink) or a [`Webhook`](crate::Webhook) gets, from where, and what follows a failure.
///
/// ```
/// use supra_indexer::{OnRefusal, SinkOptions, SinkStart};
///
/// let options = SinkOptions::new()
///     .table("swap?x_in.gte=1000")
///     .table("pool")
///     .start(SinkStart::Tip)
///     .on_refusal(OnRefusal::SetAside);
/// ```
///
/// The values are checked when the indexer runs.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SinkOptions {
    pub(crate) name: Option<String>,
    pub(crate) tables: Vec<String>,
    pub(crate) start: Option<SinkStart>,
    pub(crate) batch_rows: Option<usize>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) on_refusal: Option<OnRefusal>,
}

/// Where a sink begins with a table that it has not had before. A `u64` converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SinkStart {
    /// After the block that is the chain's newest at that time.
    Tip,
    /// At the first row that is stored.
    Earliest,
    /// At the block of this height.
    Height(u64),
}

/// What becomes of a row that is refused for good, which a sink says with a
/// [rejection](crate::StoreError::rejection).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnRefusal {
    /// The sink stops at that row, and tries it again until it is taken. Its other tables go on.
    #[default]
    Stop,
    /// The row is set aside and the sink goes on. `status` shows it, and `replay` sends it again.
    SetAside,
}

impl SinkOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Its name, in place of [`Sink::NAME`](crate::Sink::NAME). Sinks of one type each need their own.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds a table, as in `swap`, or those of its rows that pass the HTTP API's filters, as in
    /// `swap?x_in.gte=1000`. Of an entity, a rollup or a lookup the sink gets the changes.
    ///
    /// Without any, it gets every collected table.
    pub fn table(mut self, table: impl Into<String>) -> Self {
        self.tables.push(table.into());
        self
    }

    /// Where it begins. The default is the tip for a webhook, and the earliest row for any other sink.
    pub fn start(mut self, start: impl Into<SinkStart>) -> Self {
        self.start = Some(start.into());
        self
    }

    /// The most rows in one call, which may then end within a block. By default a call has whole blocks,
    /// of about 2,000 rows. A webhook always sends one row at a time.
    pub fn batch_rows(mut self, rows: usize) -> Self {
        self.batch_rows = Some(rows);
        self
    }

    /// A call that takes longer is dropped, and counts as a failure. The default is 15 seconds for a
    /// webhook, and none for any other sink.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// What becomes of a row that is refused for good.
    pub fn on_refusal(mut self, policy: OnRefusal) -> Self {
        self.on_refusal = Some(policy);
        self
    }

    /// Adds the tables of `flags`, and takes each other option that they give.
    pub(crate) fn apply_flags(&mut self, flags: &Self) {
        self.tables.extend_from_slice(&flags.tables);
        self.start = flags.start.or(self.start);
        self.timeout = flags.timeout.or(self.timeout);
        self.on_refusal = flags.on_refusal.or(self.on_refusal);
    }
}

impl From<u64> for SinkStart {
    fn from(height: u64) -> Self {
        Self::Height(height)
    }
}

impl FromStr for SinkStart {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let unknown = |_| Error::usage("expected `tip`, `earliest` or a height in digits", "");
        match &*text.trim().to_ascii_lowercase() {
            // `--first-block` calls it `latest`.
            "tip" | "latest" => Ok(Self::Tip),
            "earliest" => Ok(Self::Earliest),
            _ => parse_height(text).map(Self::Height).map_err(unknown),
        }
    }
}

impl FromStr for OnRefusal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match &*text.trim().to_ascii_lowercase().replace(['-', '_', ' '], "") {
            "stop" => Ok(Self::Stop),
            "setaside" => Ok(Self::SetAside),
            _ => Err(Error::usage("expected `stop` or `set-aside`", "")),
        }
    }
}
