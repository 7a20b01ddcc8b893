//! What `doctor` has found.

use std::fmt;

use crate::height::Height;
use crate::net::Fault;
use crate::source::StreamEnded;

/// What a check or a probe has seen, in words.
pub(crate) type Finding = Result<String, NotConfirmed>;

/// Why a check has not shown that the node is as the indexer assumes.
#[derive(Clone)]
pub(crate) enum NotConfirmed {
    /// The node is not as we assume.
    Broken(String),
    /// The chain gave no way to tell.
    Untried(String),
}

impl From<Fault> for NotConfirmed {
    fn from(fault: Fault) -> Self {
        Self::Broken(fault.to_string())
    }
}

impl From<StreamEnded> for NotConfirmed {
    fn from(ended: StreamEnded) -> Self {
        Self::Broken(ended.to_string())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Ok,
    Failed,
    Untried,
    /// A fact about the node, on which the indexer does not depend.
    Note,
}

struct Line {
    verdict: Verdict,
    subject: &'static str,
    text: String,
}

/// Its text holds no secret.
#[doc(hidden)]
pub struct Report {
    heading: String,
    lines: Vec<Line>,
    /// What to do, if the node gave too little to take samples from.
    help_without_sample: Option<&'static str>,
    pub(crate) request_count: usize,
}

impl Report {
    pub(crate) fn new(node: &str, chain_id: &str, tip: Height) -> Self {
        let version = env!("CARGO_PKG_VERSION");
        Self {
            heading: format!(
                "supra-indexer {version} examined {node}: chain {chain_id}, at block {tip}"
            ),
            lines: Vec::new(),
            help_without_sample: None,
            request_count: 0,
        }
    }

    /// Adds something that the indexer depends on.
    pub(crate) fn check(&mut self, subject: &'static str, finding: Finding) {
        let (verdict, text) = match finding {
            Ok(text) => (Verdict::Ok, text),
            Err(NotConfirmed::Broken(text)) => (Verdict::Failed, text),
            Err(NotConfirmed::Untried(text)) => (Verdict::Untried, text),
        };
        self.lines.push(Line { verdict, subject, text });
    }

    /// Adds something that the node may do in any way, and that therefore cannot fail.
    pub(crate) fn note(&mut self, subject: &'static str, finding: Finding) {
        let (verdict, text) = match finding {
            Ok(text) => (Verdict::Note, text),
            Err(NotConfirmed::Broken(text) | NotConfirmed::Untried(text)) => {
                (Verdict::Untried, text)
            }
        };
        self.lines.push(Line { verdict, subject, text });
    }

    pub(crate) fn lacks_sample(&mut self, help: &'static str) {
        self.help_without_sample = Some(help);
    }

    /// What to do, if it found nothing to take samples from. Most checks need them.
    pub fn help_without_sample(&self) -> Option<&'static str> {
        self.help_without_sample
    }

    pub fn broken_count(&self) -> usize {
        self.lines.iter().filter(|line| line.verdict == Verdict::Failed).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.heading)?;
        for Line { verdict, subject, text } in &self.lines {
            let verdict = match verdict {
                Verdict::Ok => "ok",
                Verdict::Failed => "FAILED",
                Verdict::Untried => "untried",
                Verdict::Note => "note",
            };
            writeln!(f, "{verdict:8}{subject}: {text}")?;
        }
        write!(f, "\n{} requests were sent.", self.request_count)
    }
}
