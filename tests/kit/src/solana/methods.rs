//! The JSON-RPC methods, and the faults that change their results.

use std::sync::Arc;

use serde_json::{Value, json};

use super::entry::{Content, Entry, block_time};
use super::ledger::{Ledger, Position};
use super::rpc::{Error, base58};
use super::{Behaviour, Chain, Fault, Release, Request, Transaction};

const MAX_LIMIT: u64 = 1000;
const MAX_ACCOUNTS: usize = 100;
/// The leader of every slot that is a multiple of this has missed it, unless it has transactions.
const SKIPPED_EVERY: u64 = 3;

/// The chain as one node sees it while it answers one request.
struct View<'a> {
    ledger: &'a Ledger,
    behaviour: &'a Behaviour,
    request: &'a Request,
    fault: Option<Fault>,
    tip: u64,
    oldest: u64,
}

/// The text of the result of `request`.
pub(super) fn answer(
    chain: &Chain,
    behaviour: &Behaviour,
    request: &Request,
    fault: Option<Fault>,
) -> Result<String, Error> {
    let mut tip = behaviour.tip_of(chain);
    let mut oldest = behaviour.first_available_slot.max(behaviour.archive_down_below.unwrap_or(0));
    match fault {
        Some(Fault::PrunedBelow(slot)) => oldest = oldest.max(slot),
        Some(Fault::NullResult) => return Ok(Value::Null.to_string()),
        Some(Fault::Error(code)) => return Err(Error::new(code, "Simulated error")),
        Some(Fault::TipAhead(slots)) if request.method == "getSlot" => tip += slots,
        Some(Fault::LagAt(slot)) => tip = tip.min(slot),
        _ => {}
    }
    let view = View { ledger: &chain.read(), behaviour, request, fault, tip, oldest };
    let result = match &*request.method {
        "getGenesisHash" => json!(behaviour.genesis_hash),
        "getFirstAvailableBlock" => json!(oldest),
        "getSlot" => view.check_min_context_slot().map(|()| json!(tip))?,
        "getSignaturesForAddress" => view.signatures()?,
        "getBlock" => return view.block(),
        "getBlocks" => view.blocks(),
        "getMultipleAccounts" => view.accounts()?,
        "getTransaction" => return view.transaction(),
        "" => return Err(Error::new(-32_600, "Invalid request")),
        _ => return Err(Error::method_not_found()),
    };
    Ok(result.to_string())
}

impl View<'_> {
    fn signatures(&self) -> Result<Value, Error> {
        let address = base58(&self.request.params[0], 32)?;
        let limit = self.request.number("limit")?.unwrap_or(MAX_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Error::invalid_params("limit must be from 1 to 1000"));
        }
        self.check_history()?;
        self.check_min_context_slot()?;

        let has_before = self.fault != Some(Fault::IgnoreBefore) && self.request.has("before");
        let is_archive_down = self.behaviour.archive_down_below.is_some();
        let archive_error =
            || Error::new(-32_019, "Failed to query long-term storage; please try again");
        let is_in_archive = |signature: &str| self.find(signature).is_none();
        if is_archive_down && self.request.option("before").as_str().is_some_and(is_in_archive) {
            return Err(archive_error());
        }
        let before = if has_before { self.bound("before")? } else { None };
        if (has_before && before.is_none()) || self.fault == Some(Fault::EmptyList) {
            return Ok(json!([]));
        }
        let until = self.bound("until")?;
        let oldest = until.map_or(self.oldest, |until| until.slot);
        let newest = before.map_or(self.tip, |before| before.slot);
        let [before, until] = [before, until].map(|bound| bound.map(|bound| self.rank(bound)));

        let newest_first = self.ledger.history(address, oldest..=newest).flat_map(|slot| {
            let mut ranks: Vec<_> = slot.into_iter().map(|position| self.rank(position)).collect();
            ranks.sort();
            ranks.into_iter().rev()
        });
        let limit = if self.fault == Some(Fault::ShortList) { 1 } else { limit };
        let page = newest_first
            .skip_while(|rank| before.as_ref().is_some_and(|before| rank >= before))
            .take_while(|rank| until.as_ref().is_none_or(|until| rank > until))
            .take(self.behaviour.page_size.min(limit as usize));
        let page: Vec<_> =
            page.map(|(.., position)| self.listing(&self.ledger.entry(position))).collect();
        // The archive is asked for what the node's own storage leaves of the limit.
        if is_archive_down && page.len() < self.behaviour.page_size.min(limit as usize) {
            return Err(archive_error());
        }
        Ok(page.into())
    }

    /// Sorts transactions as this node does, oldest first.
    fn rank(&self, position: Position) -> (u64, Option<String>, Position) {
        let sorts_by_signature = self.behaviour.release == Release::VeryOld;
        (position.slot, sorts_by_signature.then(|| self.ledger.signature(position)), position)
    }

    /// `None` if it is absent, or unknown to an old node.
    fn bound(&self, name: &str) -> Result<Option<Position>, Error> {
        if !self.request.has(name) {
            return Ok(None);
        }
        let signature = base58(self.request.option(name), 64)?;
        match self.find(signature) {
            None if self.is_new() => {
                Err(Error::new(-32_020, &format!("Transaction {signature} not found")))
            }
            position => Ok(position),
        }
    }

    fn listing(&self, entry: &Entry) -> Value {
        let mut listing = json!({
            "blockTime": entry.block_time(),
            "confirmationStatus": "finalized",
            "err": entry.err(),
            "memo": null,
            "signature": entry.signature,
            "slot": entry.slot,
        });
        if self.is_new() {
            listing["transactionIndex"] = entry.index.into();
        }
        listing
    }

    fn transaction(&self) -> Result<String, Error> {
        let signature = base58(&self.request.params[0], 64)?;
        let ceiling = self.request.number("maxSupportedTransactionVersion")?;
        let encoding = self.request.option("encoding").as_str().unwrap_or("json");
        self.check_history()?;

        let Some(position) = self.find(signature) else { return Ok(Value::Null.to_string()) };
        let mut entry = self.ledger.entry(position);
        check_version(&entry, ceiling)?;
        if self.fault == Some(Fault::OtherTransaction) {
            entry.signature = bs58::encode([7; 64]).into_string();
            entry.content = Arc::new(Content::MadeUp(Transaction::new()));
        }

        let text = match encoding {
            "json" => entry.result(ceiling.is_some(), self.is_new()),
            "base64" if entry.version().is_none() => entry.result_in_base64(ceiling.is_some()),
            _ => {
                return Err(Error::invalid_params(
                    "only json, and base64 of a legacy transaction, are simulated",
                ));
            }
        };
        Ok(match self.fault {
            Some(Fault::NullMeta) => with_field(&text, "/meta", Value::Null),
            Some(Fault::NullInnerInstructions) => {
                with_field(&text, "/meta/innerInstructions", Value::Null)
            }
            Some(Fault::MalformedTransaction) => with_field(&text, "/transaction", json!(7)),
            _ => text,
        })
    }

    fn accounts(&self) -> Result<Value, Error> {
        let addresses = self.request.params[0].as_array().filter(|all| all.len() <= MAX_ACCOUNTS);
        let addresses =
            addresses.ok_or_else(|| Error::invalid_params("Too many inputs provided; max 100"))?;
        if self.request.option("encoding") != "base64" {
            return Err(Error::invalid_params("only the base64 encoding is simulated"));
        }
        self.check_min_context_slot()?;
        let account = |address| Ok(self.ledger.accounts.get(base58(address, 32)?));
        let accounts = addresses.iter().map(account).collect::<Result<Vec<_>, Error>>()?;
        Ok(json!({ "context": { "slot": self.tip }, "value": accounts }))
    }

    fn has_block(&self, slot: u64) -> bool {
        let is_missed =
            slot.is_multiple_of(SKIPPED_EVERY) && ![0, self.oldest, self.tip].contains(&slot);
        !is_missed || !self.ledger.block(slot).is_empty()
    }

    fn block(&self) -> Result<String, Error> {
        let slot = self.request.params[0].as_u64().ok_or_else(|| Error::invalid_params("slot"))?;
        match slot {
            _ if slot < self.oldest => return Err(Error::new(-32_001, "Block cleaned up")),
            _ if slot > self.tip => return Err(Error::new(-32_004, "Block not available")),
            _ if !self.serves_block(slot) => return Err(Error::new(-32_007, "Slot was skipped")),
            _ => {}
        }
        let parent = (0..slot).rfind(|earlier| self.has_block(*earlier)).unwrap_or(0);
        let header = format!(r#""blockTime":{},"parentSlot":{parent}"#, block_time(slot));
        if !self.request.is_for_whole_block() {
            return Ok(format!("{{{header}}}"));
        }
        let ceiling = self.request.number("maxSupportedTransactionVersion")?;
        let transaction = |position| {
            let entry = self.ledger.entry(position);
            check_version(&entry, ceiling)?;
            Ok(entry.in_block(ceiling.is_some(), self.is_new()))
        };
        let transactions = self.ledger.block(slot).into_iter().map(transaction);
        let transactions = transactions.collect::<Result<Vec<_>, Error>>()?;
        Ok(format!(r#"{{{header},"transactions":[{}]}}"#, transactions.join(",")))
    }

    fn serves_block(&self, slot: u64) -> bool {
        self.has_block(slot) && self.behaviour.lacks_block != Some(slot)
    }

    fn blocks(&self) -> Value {
        let bound = |position: usize| self.request.params[position].as_u64().unwrap_or(self.tip);
        let slots = bound(0).max(self.oldest)..=bound(1).min(self.tip);
        slots.filter(|slot| self.serves_block(*slot)).collect()
    }

    fn check_history(&self) -> Result<(), Error> {
        if self.request.option("commitment") == "processed" {
            Err(Error::invalid_params("this method needs a commitment of at least confirmed"))
        } else if self.behaviour.keeps_history {
            Ok(())
        } else {
            Err(Error::new(-32_011, "Transaction history is not available from this node"))
        }
    }

    fn check_min_context_slot(&self) -> Result<(), Error> {
        let is_ignored = self.fault == Some(Fault::IgnoreMinContextSlot);
        if is_ignored || self.request.number("minContextSlot")? <= Some(self.tip) {
            return Ok(());
        }
        let error = Error::new(-32_016, "Minimum context slot has not been reached");
        Err(error.with_data(json!({ "contextSlot": self.tip })))
    }

    fn find(&self, signature: &str) -> Option<Position> {
        let kept = self.oldest..=self.tip;
        self.ledger.find(signature).filter(|position| kept.contains(&position.slot))
    }

    fn is_new(&self) -> bool {
        self.behaviour.release == Release::New
    }
}

fn check_version(entry: &Entry, ceiling: Option<u64>) -> Result<(), Error> {
    let Some(version) = entry.version().filter(|version| Some(*version) > ceiling) else {
        return Ok(());
    };
    let message =
        format!("Transaction version ({version}) is not supported by the requesting client");
    Err(Error::new(-32_015, &message))
}

fn with_field(object: &str, pointer: &str, value: Value) -> String {
    let mut object: Value = serde_json::from_str(object).expect("a result is JSON");
    *object.pointer_mut(pointer).expect("a field of every result") = value;
    object.to_string()
}
