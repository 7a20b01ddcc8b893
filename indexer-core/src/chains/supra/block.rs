//! A block with its transactions, as the stream and the block route send it. Nothing here does I/O.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use supra_indexer_model::built_in::BlockOptions;
use supra_indexer_model::move_type::StructType;

use super::call::Call;
use super::page::{Event, may_be_hash};
use super::transaction::{Output, Transaction};
use crate::Timestamp;
use crate::height::Height;
use crate::item::Item;
use crate::net::Malformed;
use crate::raw_event::Details;
use crate::source::Block;
use crate::source::shared::Shared;

/// What a collector takes from a block.
pub(crate) enum BlockFilter {
    Events(StructType, BlockOptions),
    Calls(StructType),
}

impl BlockFilter {
    /// The type of its events, or its function.
    pub fn ty(&self) -> &StructType {
        let (Self::Events(ty, _) | Self::Calls(ty)) = self;
        ty
    }

    pub fn needs_payloads(&self) -> bool {
        match self {
            Self::Events(_, options) => options.tx_function,
            Self::Calls(_) => true,
        }
    }
}

/// A block, reduced to the events and calls that pass the collectors' filters.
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
    /// The events and calls that pass `filters`, each with the position of its filter.
    pub fn read(&self, filters: &[BlockFilter]) -> Result<FilteredBlock, Malformed> {
        let mut reading = Reading {
            header: &self.header,
            height: self.header.height()?,
            filters,
            items: Vec::new(),
            transaction_count: 0,
            event_count: 0,
            count_by_filter: vec![0; filters.len()],
        };
        let needs_payloads = filters.iter().any(BlockFilter::needs_payloads);
        let mut unfinished = 0;
        for transaction in self.transactions()? {
            if !transaction.is_finished() {
                let events = transaction.output().unwrap_or_default().events;
                unfinished += events.iter().flat_map(|event| subscribers(event, filters)).count();
                continue;
            }
            let output = transaction.output()?;
            let call = if needs_payloads { Call::of(transaction)? } else { None };
            if let Some(call) = &call {
                reading.add_call(transaction, &output, call)?;
            }
            reading.add_events(transaction, &output, call.as_ref())?;
            reading.transaction_count += 1;
        }
        // One reply's hash may be wrong, so the reference block is asked for apart from the blocks.
        let block = Block { height: reading.height, hash: None, items: reading.items };
        Ok(FilteredBlock { block, unfinished })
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

/// A block while its finished transactions are read.
struct Reading<'a> {
    header: &'a Header,
    height: Height,
    filters: &'a [BlockFilter],
    items: Vec<(usize, Item)>,
    /// So far. It is the index of a call.
    transaction_count: u64,
    /// So far. It is the index of an event with block details.
    event_count: u64,
    /// So far. Each is the index of an event without them.
    count_by_filter: Vec<u64>,
}

impl Reading<'_> {
    fn add_call(
        &mut self,
        transaction: &Transaction<'_>,
        output: &Output<'_>,
        call: &Call<'_>,
    ) -> Result<(), Malformed> {
        for (collector, filter) in self.filters.iter().enumerate() {
            if !matches!(filter, BlockFilter::Calls(function) if call.is_of(function)) {
                continue;
            }
            let details = Details {
                block_time: Some(self.header.time()?),
                tx_sender: transaction.sender()?,
                type_args: call.type_arguments(),
                next_event_index: Some(self.event_count),
                call: Some(call.details(transaction, output)?.into()),
                ..Details::default()
            };
            let raw = call.to_raw(self.height, self.transaction_count, transaction.hash()?);
            self.items.push((collector, Item::Event(raw.with_details(Some(details.into())))));
        }
        Ok(())
    }

    fn add_events(
        &mut self,
        transaction: &Transaction<'_>,
        output: &Output<'_>,
        call: Option<&Call<'_>>,
    ) -> Result<(), Malformed> {
        // The events of a transaction share its hash and their details, to save memory.
        let hash = transaction.hash();
        let mut last_details = None;
        for event in &output.events {
            for Subscriber { collector, options, type_args } in subscribers(event, self.filters) {
                let index = match options.block_details {
                    true => self.event_count,
                    false => self.count_by_filter[collector],
                };
                let details = Details {
                    block_time: options.has_time().then(|| self.header.time()).transpose()?,
                    tx_sender: if options.has_sender() { transaction.sender()? } else { None },
                    tx_function: call.filter(|_| options.tx_function).map(Call::function_name),
                    type_args,
                    ..Details::default()
                };
                let details = (details != Details::default()).then(|| Arc::new(details));
                if details != last_details {
                    last_details = details;
                }
                let raw = event.to_raw(self.height, index, hash.clone()?)?;
                self.items.push((collector, Item::Event(raw.with_details(last_details.clone()))));
                self.count_by_filter[collector] += 1;
            }
            self.event_count += 1;
        }
        Ok(())
    }
}

/// A collector that wants an event.
struct Subscriber {
    collector: usize,
    options: BlockOptions,
    /// Those to be stored with the event.
    type_args: Vec<String>,
}

fn subscribers(event: &Event<'_>, filters: &[BlockFilter]) -> Vec<Subscriber> {
    // Parsing is the only true comparison, but the name rules out most types first.
    let may_match = filters.iter().any(|filter| event.ty.contains(&filter.ty().name));
    let Some(Ok(found)) = may_match.then(|| event.ty.parse::<StructType>()) else {
        return Vec::new();
    };
    let subscriber = |(collector, filter): (usize, &BlockFilter)| match filter {
        BlockFilter::Events(ty, options) if ty.matches(&found) => {
            let stored = if ty.has_wildcard() { &found.arguments[..] } else { &[] };
            let type_args = stored.iter().map(ToString::to_string).collect();
            Some(Subscriber { collector, options: *options, type_args })
        }
        _ => None,
    };
    filters.iter().enumerate().filter_map(subscriber).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(block: &Value) -> Result<Vec<(u64, String)>, Malformed> {
        let text = block.to_string();
        let filter = BlockFilter::Events("0xa::m::E".parse().unwrap(), BlockOptions::NONE);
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
