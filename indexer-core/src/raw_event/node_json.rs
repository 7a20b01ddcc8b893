//! JSON from a node. Postgres cannot hold NUL, so that becomes U+FFFD before any decoder sees it.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::SharedText;

#[derive(Clone, Debug)]
pub(crate) struct NodeJson {
    clean: SharedText,
    /// What the node sent, if that had a NUL in it.
    original: Option<Arc<SharedText>>,
}

impl NodeJson {
    pub fn new(sent: &RawValue) -> Self {
        Self::of_valid(sent.get().into())
    }

    /// `sent` must be the text of a [`RawValue`].
    pub fn of_valid(sent: SharedText) -> Self {
        match without_nul(&sent) {
            Some(clean) => Self { clean: clean.into(), original: Some(sent.into()) },
            None => Self { clean: sent, original: None },
        }
    }

    /// The JSON without NUL.
    pub fn clean(&self) -> &str {
        &self.clean
    }

    pub fn len(&self) -> usize {
        self.clean.len()
    }

    pub fn as_sent(&self) -> &str {
        self.original.as_deref().unwrap_or(&self.clean)
    }

    pub fn had_nul(&self) -> bool {
        self.original.is_some()
    }
}

fn without_nul(json: &str) -> Option<String> {
    const NUL: &str = r"\u0000";
    const BACKSLASH: &str = r"\\";
    if !json.contains(NUL) {
        return None;
    }
    let parts: Vec<_> = json.split(BACKSLASH).map(|part| part.replace(NUL, r"\ufffd")).collect();
    Some(parts.join(BACKSLASH)).filter(|clean| clean != json)
}
