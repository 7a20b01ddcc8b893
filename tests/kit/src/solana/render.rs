//! A made-up transaction as a node shows it in the `json` encoding.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::transaction::Step;
use super::{Invocation, Transaction, Version, made_up};

/// Under version 0 it comes ahead of the programs, so a client that skips writable loaded
/// addresses resolves the wrong program.
pub(super) const WRITABLE_ACCOUNT: &str = "TestVau1t1111111111111111111111111111111111";
const LOOKUP_TABLE: &str = "TestLookup111111111111111111111111111111111";
const BLOCKHASH: &str = "TestHash11111111111111111111111111111111111";
const ERROR_CODE: u32 = 6001;
/// A line that would bring a transaction's logs to this many bytes is dropped.
const LOG_LIMIT: usize = 10_000;
/// What is left of that where a test asks for a cut. A short line still fits, as it can on a real node.
const ROOM_AFTER_CUT: usize = 70;

impl Transaction {
    /// The payer, one writable account, and then the read-only ones.
    pub(super) fn accounts(&self) -> Vec<&str> {
        let mut accounts = vec![&*self.payer, WRITABLE_ACCOUNT];
        let mut add = |account| {
            if !accounts.contains(&account) {
                accounts.push(account);
            }
        };
        self.mentions.iter().for_each(|mention| add(mention));
        let mut pending: Vec<_> = self.instructions.iter().collect();
        while let Some(invocation) = pending.pop() {
            add(&invocation.program);
            invocation.accounts.iter().for_each(|account| add(account));
            for step in &invocation.steps {
                if let Step::Invoke(inner) = step {
                    pending.push(inner);
                }
            }
        }
        accounts
    }

    pub(super) fn err(&self) -> Value {
        if !self.has_failed {
            return Value::Null;
        }
        let last = self.instructions.len().saturating_sub(1);
        json!({ "InstructionError": [last, { "Custom": ERROR_CODE }] })
    }

    /// The `transaction` and `meta` of a `getTransaction` result.
    pub(super) fn render(&self, signature: &str) -> Value {
        let accounts = self.accounts();
        let mut trace = Trace { accounts: &accounts, ..Trace::default() };
        let (mut instructions, mut inner_instructions) = (Vec::new(), Vec::new());
        for (index, invocation) in self.instructions.iter().enumerate() {
            trace.run(invocation, 1, self.has_failed && index + 1 == self.instructions.len());
            let inner = trace.instructions.split_off(1);
            instructions.append(&mut trace.instructions);
            if !inner.is_empty() {
                inner_instructions.push(json!({ "index": index, "instructions": inner }));
            }
        }

        let own_count = if self.version == Version::V0 { 1 } else { accounts.len() };
        let (own, loaded) = accounts.split_at(own_count);
        let (writable, readonly) = loaded.split_at(loaded.len().min(1));
        let mut message = json!({
            "accountKeys": own,
            "header": {
                "numReadonlySignedAccounts": 0,
                "numReadonlyUnsignedAccounts": own.len().saturating_sub(2),
                "numRequiredSignatures": 1,
            },
            "instructions": instructions,
            "recentBlockhash": BLOCKHASH,
        });
        match self.version {
            Version::Legacy => {}
            Version::V0 => {
                message["addressTableLookups"] = json!([{
                    "accountKey": LOOKUP_TABLE,
                    "readonlyIndexes": Vec::from_iter(1..=readonly.len()),
                    "writableIndexes": [0],
                }]);
            }
            Version::V1 => {
                message["transactionConfig"] = json!({
                    "computeUnitLimit": 200_000,
                    "heapSize": null,
                    "loadedAccountsDataSizeLimit": null,
                    "priorityFee": null,
                });
            }
        }

        let mut result = json!({
            "meta": {
                "computeUnitsConsumed": 2000 * instructions.len(),
                "err": self.err(),
                "fee": made_up::FEE,
                "innerInstructions": inner_instructions,
                "loadedAddresses": { "readonly": readonly, "writable": writable },
                "logMessages": trace.logs,
                "postBalances": vec![0; accounts.len()],
                "preBalances": vec![0; accounts.len()],
                "status": if self.has_failed { json!({ "Err": self.err() }) } else { json!({ "Ok": null }) },
            },
            "transaction": { "signatures": [signature] },
        });
        result["transaction"]["message"] = message;
        result
    }
}

/// What running a transaction's instructions leaves behind.
#[derive(Default)]
struct Trace<'a> {
    accounts: &'a [&'a str],
    /// In the order in which they began.
    instructions: Vec<Value>,
    logs: Vec<String>,
    log_bytes: usize,
    is_truncated: bool,
}

impl Trace<'_> {
    fn run(&mut self, invocation: &Invocation, depth: usize, fails: bool) {
        let Invocation { program, data, accounts, steps } = invocation;
        let index_of = |key: &String| self.accounts.iter().position(|account| account == key);
        self.instructions.push(json!({
            "accounts": Vec::from_iter(accounts.iter().map(index_of)),
            "data": bs58::encode(data).into_string(),
            "programIdIndex": index_of(program),
            "stackHeight": depth,
        }));
        self.log(format!("Program {program} invoke [{depth}]"));
        for step in steps {
            match step {
                Step::Log(line) => self.log(line.clone()),
                Step::LogData(data) => {
                    self.log(format!("Program data: {}", BASE64_STANDARD.encode(data)));
                }
                Step::Invoke(inner) => self.run(inner, depth + 1, false),
                Step::TruncateLogs => {
                    self.log_bytes = self.log_bytes.max(LOG_LIMIT - ROOM_AFTER_CUT);
                    self.mark_truncation();
                }
            }
        }
        self.log(format!("Program {program} consumed 2000 of 200000 compute units"));
        self.log(if fails {
            format!("Program {program} failed: custom program error: {ERROR_CODE:#x}")
        } else {
            format!("Program {program} success")
        });
    }

    fn log(&mut self, line: String) {
        if self.log_bytes + line.len() >= LOG_LIMIT {
            return self.mark_truncation();
        }
        self.log_bytes += line.len();
        self.logs.push(line);
    }

    fn mark_truncation(&mut self) {
        if !std::mem::replace(&mut self.is_truncated, true) {
            self.logs.push("Log truncated".to_owned());
        }
    }
}
