//! A block with its transactions, as the stream and the block route send it. Nothing here does I/O.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use supra_indexer_model::built_in::BlockOption;
use supra_indexer_model::move_type::StructType;

use super::page::{Event, may_be_hash};
use crate::height::Height;
use crate::item::Item;
use crate::net::Malformed;
use crate::raw_event::Details;
use crate::source::Block;
use crate::source::shared::Shared;
use crate::{Address, Timestamp};

/// Such a transaction has not happened, or may run again in a later block.
pub(super) const UNFINISHED: [&str; 3] = ["Pending", "PendingAfterExecution", "Invalid"];

/// What a collector takes from a block.
pub(crate) struct EventFilter {
    pub ty: StructType,
    pub block_option: BlockOption,
}

/// A block, reduced to the events that pass the collectors' filters.
pub(crate) struct FilteredBlock {
    pub block: Block,
    /// How many more such events there are in unfinished transactions, which the events route may list.
    pub unfinished: usize,
}

impl Shared for FilteredBlock {
    fn concerns(&self, collector: usize) -> bool {
        self.block.concerns(collector)
    }

    fn size(&self) -> usize {
        self.block.size()
    }
}

impl AsRef<Block> for FilteredBlock {
    fn as_ref(&self) -> &Block {
        &self.block
    }
}

#[derive(Deserialize)]
pub(super) struct Body<'a> {
    pub header: Header,
    execution_statistics: Option<BTreeMap<String, serde_json::Value>>,
    #[serde(borrow)]
    transactions: Option<Vec<Transaction<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct Header {
    height: u64,
    #[serde(default)]
    hash: serde_json::Value,
    #[serde(default)]
    view: serde_json::Value,
    #[serde(default)]
    timestamp: serde_json::Value,
}

/// Of any kind: every kind can emit events, and new kinds appear.
#[derive(Deserialize)]
struct Transaction<'a> {
    #[serde(borrow)]
    hash: Option<Cow<'a, str>>,
    #[serde(default)]
    status: serde_json::Value,
    #[serde(borrow)]
    header: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Output<'a> {
    #[serde(rename = "Move", borrow)]
    of_move: Option<MoveOutput<'a>>,
}

#[derive(Deserialize)]
struct MoveOutput<'a> {
    #[serde(borrow)]
    events: Option<Vec<Event<'a>>>,
}

impl Header {
    pub fn height(&self) -> Result<Height, Malformed> {
        Height::new(self.height)
            .ok_or_else(|| Malformed::new(format!("{} is no block height", self.height)))
    }

    /// Its hash, spelled in one way.
    pub fn hash(&self) -> Option<String> {
        let hash = self.hash.as_str().filter(|hash| !hash.is_empty() && may_be_hash(hash))?;
        Some(format!("0x{}", hash.to_ascii_lowercase().trim_start_matches("0x")))
    }

    pub fn time(&self) -> Result<Timestamp, Malformed> {
        let micros = self.timestamp["microseconds_since_unix_epoch"].as_i64();
        micros
            .and_then(Timestamp::from_unix_micros)
            .ok_or_else(|| Malformed::new("a block has no valid time"))
    }

    pub fn chain_id(&self) -> Option<u64> {
        self.view.pointer("/epoch_id/chain_id")?.as_u64()
    }
}

impl Body<'_> {
    /// The events that pass `filters`, each with the position of its filter.
    pub fn read(&self, filters: &[EventFilter]) -> Result<FilteredBlock, Malformed> {
        let height = self.header.height()?;
        let mut items = Vec::new();
        let mut unfinished = 0;
        // An event's index counts all earlier events with block details, and else those of its filter.
        let mut count_of_all = 0;
        let mut count_by_filter = vec![0; filters.len()];
        for transaction in self.transactions()? {
            if !transaction.is_finished() {
                let events = transaction.events().unwrap_or_default();
                unfinished += events.iter().flat_map(|event| subscribers(event, filters)).count();
                continue;
            }
            // The events of a transaction share its hash and their details, to save memory.
            let hash = transaction.hash.as_deref().map(Arc::<str>::from);
            let mut last_details = None;
            for event in transaction.events()? {
                for (collector, ty) in subscribers(&event, filters) {
                    let filter = &filters[collector];
                    let index = if filter.block_option == BlockOption::Details {
                        count_of_all
                    } else {
                        count_by_filter[collector]
                    };
                    let hash =
                        hash.clone().ok_or_else(|| Malformed::new("a transaction has no hash"))?;
                    let raw = event.to_raw(height, index, hash)?;
                    let details = self.details(filter, transaction, &ty)?;
                    if details != last_details {
                        last_details = details;
                    }
                    items.push((collector, Item::Event(raw.with_details(last_details.clone()))));
                    count_by_filter[collector] += 1;
                }
                count_of_all += 1;
            }
        }
        // One reply's hash may be wrong, so the reference block is asked for apart from the blocks.
        Ok(FilteredBlock { block: Block { height, hash: None, items }, unfinished })
    }

    fn details(
        &self,
        filter: &EventFilter,
        transaction: &Transaction<'_>,
        ty: &StructType,
    ) -> Result<Option<Arc<Details>>, Malformed> {
        let mut details = Details::default();
        if filter.block_option != BlockOption::Nothing {
            details.block_time = Some(self.header.time()?);
        }
        if filter.block_option == BlockOption::Details {
            details.tx_sender = transaction.sender()?;
        }
        if filter.ty.has_wildcard() {
            details.type_args = ty.arguments.iter().map(ToString::to_string).collect();
        }
        Ok((details != Details::default()).then(|| details.into()))
    }

    /// A missing list means an empty block only where the statistics agree.
    fn transactions(&self) -> Result<&[Transaction<'_>], Malformed> {
        let counts_none = |statistics: &BTreeMap<String, serde_json::Value>| {
            statistics
                .iter()
                .all(|(key, count)| !key.ends_with("_count") || count.as_u64().unwrap_or(0) == 0)
        };
        match &self.transactions {
            Some(transactions) => Ok(transactions),
            None if self.execution_statistics.as_ref().is_some_and(counts_none) => Ok(&[]),
            None => Err(Malformed::new("a block came without its transactions")),
        }
    }
}

/// The collectors that want `event`, each with the event's type.
fn subscribers(event: &Event<'_>, filters: &[EventFilter]) -> Vec<(usize, StructType)> {
    // Parsing is the only true comparison, but the name rules out most types first.
    let may_match = filters.iter().any(|filter| event.ty.contains(&filter.ty.name));
    let Some(Ok(ty)) = may_match.then(|| event.ty.parse::<StructType>()) else {
        return Vec::new();
    };
    let matching = filters.iter().enumerate().filter(|(_, filter)| filter.ty.matches(&ty));
    matching.map(|(collector, _)| (collector, ty.clone())).collect()
}

impl Transaction<'_> {
    fn is_finished(&self) -> bool {
        self.status.as_str().is_none_or(|status| !UNFINISHED.contains(&status))
    }

    /// Only user and automated transactions have one.
    fn sender(&self) -> Result<Option<String>, Malformed> {
        let header = self.header.map(|header| serde_json::from_str(header.get()));
        let header: serde_json::Value = header.and_then(Result::ok).unwrap_or_default();
        let sender = header["sender"]["Move"].as_str().or(header["sender"].as_str());
        let sender = sender.map(str::parse::<Address>).transpose();
        let sender = sender.map_err(|error| {
            Malformed::new(format!("a transaction's sender is malformed: {error}"))
        })?;
        Ok(sender.as_ref().map(Address::to_string))
    }

    fn events(&self) -> Result<Vec<Event<'_>>, Malformed> {
        // The output may also be null, or the string "Empty".
        let output = self.output.map(RawValue::get).filter(|output| output.starts_with('{'));
        let Some(output) = output else { return Ok(Vec::new()) };
        let output: Output<'_> = serde_json::from_str(output).map_err(|error| {
            Malformed::new(format!("a transaction's output is malformed: {error}"))
        })?;
        Ok(output.of_move.and_then(|output| output.events).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(block: &Value) -> Result<Vec<(u64, String)>, Malformed> {
        let text = block.to_string();
        let filter =
            EventFilter { ty: "0xa::m::E".parse().unwrap(), block_option: BlockOption::Nothing };
        let found = serde_json::from_str::<Body<'_>>(&text).unwrap().read(&[filter])?;
        Ok(found
            .block
            .items
            .iter()
            .map(|(_, event)| (event.index(), event.tx_hash().to_owned()))
            .collect())
    }

    #[test]
    fn every_finished_move_output_counts_and_nothing_else() {
        let output = json!({"Move": {"events": [{"type": "0x0a::m::E", "data": {}}, {"type": "0xb::m::E"}]}});
        let transactions = json!([
            {"txn_type": "block_metadata", "hash": "a", "status": "Success", "output": output},
            {"txn_type": "user", "hash": "b", "status": "PendingAfterExecution", "output": output},
            {"txn_type": "user", "hash": "c", "status": "Fail", "output": output},
            {"txn_type": "new_kind", "hash": "d", "status": {"New": 1}, "output": output},
            {"hash": "e", "output": "Empty"},
            {"hash": "f", "output": {"Evm": {"events": 7}}},
            {"output": null},
        ]);
        let events = read(&json!({"header": {"height": 1}, "transactions": transactions})).unwrap();
        assert_eq!(events, [(0, "a".into()), (1, "c".into()), (2, "d".into())]);
    }

    #[test]
    fn missing_transactions_are_not_taken_for_none() {
        let block =
            |statistics| json!({"header": {"height": 1}, "execution_statistics": statistics});
        assert_eq!(read(&block(json!({"user_txn_count": 0}))), Ok(vec![]));
        assert!(read(&block(json!({"user_txn_count": 1}))).is_err());
        assert!(read(&block(Value::Null)).is_err());
    }
}
