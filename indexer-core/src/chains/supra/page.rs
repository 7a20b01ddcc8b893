//! The body and the cursor of an events reply. Nothing here does I/O.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::names::excerpt;

use super::rpc::{Page, Query};
use crate::RawEvent;
use crate::height::Height;
use crate::net::Malformed;
use crate::raw_event::{NodeJson, SharedText};

const MAX_HASH_BYTES: usize = 256;

#[derive(Deserialize)]
pub(super) struct Body<'a> {
    #[serde(borrow)]
    data: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    event: Event<'a>,
    block_height: u64,
    #[serde(borrow)]
    transaction_hash: Cow<'a, str>,
}

/// An event as pages and blocks hold it. Its `guid` and `sequence_number` identify nothing.
#[derive(Deserialize)]
pub(super) struct Event<'a> {
    #[serde(rename = "type", borrow)]
    pub ty: Cow<'a, str>,
    #[serde(default, borrow)]
    data: Option<&'a RawValue>,
}

impl Event<'_> {
    pub fn to_raw(
        &self,
        height: Height,
        index: u64,
        tx_hash: Arc<str>,
    ) -> Result<RawEvent, Malformed> {
        check_hash(&tx_hash)?;
        Ok(RawEvent::from_json(height, index, tx_hash, self.data()))
    }

    fn data(&self) -> &RawValue {
        self.data.unwrap_or(RawValue::NULL)
    }
}

fn check_hash(text: &str) -> Result<(), Malformed> {
    match may_be_hash(text) {
        true => Ok(()),
        false => Err(Malformed::new(format!("`{}` is no transaction hash", excerpt(text)))),
    }
}

/// It runs for every event. Without an early end, the compiler checks many bytes at once.
pub(super) fn may_be_hash(text: &str) -> bool {
    text.len() <= MAX_HASH_BYTES
        && text.bytes().fold(true, |all, byte| all & byte.is_ascii_graphic())
}

/// Checks that `body` answers `query` for `limit` events. `cursor` is the reply's `x-supra-cursor`, if it is not empty.
pub(super) fn read(
    body: Body<'_>,
    cursor: Option<&str>,
    event: &StructType,
    query: Query,
    limit: usize,
) -> Result<Page, Malformed> {
    let mut events = Vec::with_capacity(body.data.len());
    let mut lowest = query.heights.start;
    let mut checked_type = None;
    let hashes = SharedText::copies_of(body.data.iter().map(|entry| &*entry.transaction_hash));
    let contents = SharedText::copies_of(body.data.iter().map(|entry| entry.event.data().get()));
    for (entry, (hash, content)) in body.data.iter().zip(hashes.zip(contents)) {
        let Entry { event: ref item, block_height, .. } = *entry;
        let is_in_order = |height: &Height| (lowest..query.heights.end).contains(height);
        let Some(height) = Height::new(block_height).filter(is_in_order) else {
            return Err(Malformed::new(format!(
                "block {block_height} is out of order, or outside {:?}",
                query.heights
            )));
        };
        lowest = height;
        check_hash(&hash)?;
        // A page may begin within a block, so the plan numbers the events once their block is whole.
        events.push(RawEvent::from_node_json(height, 0, hash, NodeJson::of_valid(content)));
        if checked_type != Some(&item.ty) {
            if item.ty.parse().as_ref() != Ok(event) {
                return Err(Malformed::new(format!(
                    "it holds `{}`, not `{event}`",
                    excerpt(&item.ty)
                )));
            }
            checked_type = Some(&item.ty);
        }
    }

    // v11 ends a feed with an empty header and v12 with none; either may send "0" or our own back.
    let is_repeated = cursor.is_some() && cursor == query.cursor.as_deref();
    if is_repeated && !events.is_empty() {
        return Err(Malformed::new("its cursor did not move"));
    }
    let next_cursor = cursor.filter(|cursor| *cursor != "0" && !is_repeated).map(str::to_owned);
    Ok(Page { events, next_cursor, query, limit })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn page(
        items: &[(u64, &str)],
        sent: Option<&str>,
        received: Option<&str>,
    ) -> Result<Option<String>, Malformed> {
        let item = |(height, ty): &(u64, &str)| json!({"event": {"type": ty, "data": {}}, "block_height": height, "transaction_hash": "0x1"});
        let body = json!({"data": items.iter().map(item).collect::<Vec<_>>()}).to_string();
        let query = Query {
            heights: Height::from_i64(10)..Height::from_i64(20),
            cursor: sent.map(str::to_owned),
        };
        let event = "0xa::m::E<u8, u8>".parse().unwrap();
        read(serde_json::from_str(&body).unwrap(), received, &event, query, 100)
            .map(|page| page.next_cursor)
    }

    const TYPE: &str = "0x0a::m::E<u8,u8>";

    #[test]
    fn only_the_cursor_ends_a_range() {
        assert_eq!(page(&[(10, TYPE)], None, Some("a")), Ok(Some("a".into())));
        assert_eq!(page(&[], Some("a"), Some("b")), Ok(Some("b".into())));
        for end in [None, Some("0"), Some("a")] {
            assert_eq!(page(&[], Some("a"), end), Ok(None));
        }
    }

    #[test]
    fn a_page_that_answers_another_question_is_refused() {
        let wrong: [&[_]; 4] =
            [&[(9, TYPE)], &[(20, TYPE)], &[(12, TYPE), (11, TYPE)], &[(10, "0xa::m::F")]];
        for items in wrong {
            assert!(page(items, None, None).is_err(), "{items:?}");
        }
        assert!(page(&[(10, TYPE)], Some("a"), Some("a")).is_err());
    }
}
