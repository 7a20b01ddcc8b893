//! Text that many events share, so that a page of them takes one allocation.

use std::ops::{Deref, Range};
use std::sync::Arc;

/// A part of some text. All of that is kept for as long as any part is.
#[derive(Clone, Debug, Default)]
pub(crate) struct SharedText {
    whole: Arc<str>,
    part: Range<usize>,
}

impl SharedText {
    /// A copy of each of `texts`, all in one allocation.
    pub fn copies_of<'a>(
        texts: impl Iterator<Item = &'a str> + Clone,
    ) -> impl Iterator<Item = Self> {
        let mut whole = String::with_capacity(texts.clone().map(str::len).sum());
        whole.extend(texts.clone());
        let whole = Arc::<str>::from(whole);
        let mut end = 0;
        texts.map(move |text| {
            let start = end;
            end += text.len();
            Self { whole: Arc::clone(&whole), part: start..end }
        })
    }

    pub fn len(&self) -> usize {
        self.part.len()
    }
}

impl Deref for SharedText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.whole[self.part.clone()]
    }
}

impl<T: Into<Arc<str>>> From<T> for SharedText {
    fn from(text: T) -> Self {
        let whole = text.into();
        Self { part: 0..whole.len(), whole }
    }
}
