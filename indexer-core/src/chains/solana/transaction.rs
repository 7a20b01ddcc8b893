//! The JSON of a transaction, reduced to what is stored of it. Nothing here does I/O.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::emitted::{self, Emitted, Instruction};
use super::instructions::{self, Executed, Listed, Outer};
use crate::Timestamp;
use crate::net::Malformed;

/// What holds for any transaction, whether it succeeded or not.
pub(super) struct Outcome {
    pub block_time: Option<Timestamp>,
    pub success: bool,
    pub fee: u64,
    /// Whether the node has sent all that any could: the time, the inner instructions and all logs.
    pub is_whole: bool,
}

pub(super) struct Transaction {
    pub outcome: Outcome,
    pub fee_payer: Option<String>,
    /// Those of the subscribed programs that it mentions.
    pub programs: Vec<String>,
    /// What those programs emitted. A transaction that failed shows events too, but they did not happen.
    pub emitted: Vec<Emitted>,
    /// The instructions of the programs whose instructions are subscribed to, if it succeeded.
    pub instructions: Vec<Executed>,
    /// Those of the subscribed programs that ran, or may have, in a transaction that succeeded.
    pub invoked: Vec<String>,
    /// Whether its logs are cut short or absent.
    pub lacks_logs: bool,
    /// Whether it has, or may have, inner instructions that the node left out.
    pub lacks_inner: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a, Meta> {
    block_time: Option<i64>,
    meta: Option<Meta>,
    #[serde(borrow)]
    transaction: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    err: Option<IgnoredAny>,
    fee: u64,
    #[serde(borrow)]
    log_messages: Option<&'a RawValue>,
    inner_instructions: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Traces<'a> {
    #[serde(borrow)]
    log_messages: Option<Vec<Cow<'a, str>>>,
    #[serde(borrow)]
    inner_instructions: Option<Vec<InnerGroup<'a>>>,
    #[serde(borrow)]
    loaded_addresses: Option<Loaded<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Loaded<'a> {
    #[serde(borrow)]
    writable: Vec<&'a str>,
    #[serde(borrow)]
    readonly: Vec<&'a str>,
}

#[derive(Deserialize)]
struct InnerGroup<'a> {
    /// The position of its outer instruction.
    index: Option<usize>,
    #[serde(borrow)]
    instructions: Vec<Call<'a>>,
}

/// The encoding `json` has the index, and `jsonParsed` the id.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call<'a> {
    program_id_index: Option<usize>,
    program_id: Option<&'a str>,
    data: Option<&'a str>,
    /// It is read only for a program whose instructions are wanted.
    #[serde(borrow)]
    accounts: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum AccountRef<'a> {
    Index(usize),
    Key(&'a str),
}

/// The programs that the collectors subscribe to.
#[derive(Default)]
pub(super) struct Programs<'a> {
    pub all: Vec<&'a str>,
    /// Those of them whose instructions are wanted.
    pub of_instructions: Vec<&'a str>,
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    signatures: Vec<&'a str>,
    #[serde(borrow)]
    message: Message<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    #[serde(borrow)]
    account_keys: Vec<Key<'a>>,
    #[serde(borrow, default)]
    instructions: Vec<Call<'a>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Key<'a> {
    Plain(&'a str),
    Parsed { pubkey: &'a str },
}

fn reply<'a, Meta: Deserialize<'a>>(
    json: &'a str,
) -> Result<(Meta, Option<i64>, &'a RawValue), Malformed> {
    let Reply { block_time, meta, transaction } = serde_json::from_str(json).map_err(malformed)?;
    Ok((meta.ok_or_else(|| Malformed::new("it came without its `meta`"))?, block_time, transaction))
}

pub(super) fn malformed(error: serde_json::Error) -> Malformed {
    Malformed::new(format!("it is malformed: {error}"))
}

pub(super) fn outcome(json: &str) -> Result<Outcome, Malformed> {
    let (Status { err, fee, log_messages, inner_instructions }, seconds, _) = reply(json)?;
    let block_time =
        seconds.and_then(|seconds| Timestamp::from_unix_micros(seconds.checked_mul(1_000_000)?));
    let has_logs = log_messages.is_some_and(|logs| !logs.get().contains(r#""Log truncated""#));
    let is_whole = has_logs && block_time.is_some() && inner_instructions.is_some();
    Ok(Outcome { block_time, success: err.is_none(), fee, is_whole })
}

/// Reads the result of `getTransaction` for `signature`, and what `programs` did in it.
pub(super) fn parse(
    json: &RawValue,
    signature: &str,
    Programs { all: programs, of_instructions }: &Programs<'_>,
) -> Result<Transaction, Malformed> {
    let outcome = outcome(json.get())?;
    let (traces, _, body) = reply::<Traces<'_>>(json.get())?;
    let body: Body<'_> = serde_json::from_str(body.get()).map_err(malformed)?;
    if !body.signatures.contains(&signature) {
        return Err(Malformed::new("the node sent another transaction"));
    }

    let Loaded { writable, readonly } = traces.loaded_addresses.unwrap_or_default();
    let static_keys = body
        .message
        .account_keys
        .iter()
        .map(|(Key::Plain(pubkey) | Key::Parsed { pubkey })| *pubkey);
    let keys: Vec<_> = static_keys.chain(writable).chain(readonly).collect();
    let programs_where = |condition: &dyn Fn(&str) -> bool| {
        programs
            .iter()
            .filter(|program| condition(program))
            .map(|program| (*program).to_owned())
            .collect()
    };
    let mut transaction = Transaction {
        outcome,
        fee_payer: keys.first().map(|key| (*key).to_owned()),
        programs: programs_where(&|program| keys.contains(&program)),
        emitted: Vec::new(),
        instructions: Vec::new(),
        invoked: Vec::new(),
        lacks_logs: false,
        lacks_inner: false,
    };
    if !transaction.outcome.success {
        return Ok(transaction);
    }

    let outer = resolve(&body.message.instructions, &keys)?;
    let inner = resolve(
        traces.inner_instructions.iter().flatten().flat_map(|group| &group.instructions),
        &keys,
    )?;
    let logs = traces.log_messages.as_deref();
    let emissions = emitted::find(logs, &inner, programs)?;
    if !of_instructions.is_empty() {
        let groups = traces.inner_instructions.as_deref().unwrap_or_default();
        let all = nest(&body.message.instructions, groups, &keys, of_instructions)?;
        transaction.instructions =
            instructions::find(&all, &emissions.outer_starts, of_instructions)?;
    }
    transaction.emitted = emissions.events;
    transaction.lacks_logs = emissions.lacks_logs;
    let has_calls = || logs.unwrap_or_default().iter().any(|line| line.ends_with(" invoke [2]"));
    transaction.lacks_inner =
        traces.inner_instructions.is_none() && (transaction.lacks_logs || has_calls());
    let is_unknown = transaction.lacks_inner || outer.is_empty();
    transaction.invoked = programs_where(&|program| {
        is_unknown || outer.iter().chain(&inner).any(|call| call.program == program)
    });
    Ok(transaction)
}

fn resolve<'a>(
    calls: impl IntoIterator<Item = &'a Call<'a>>,
    keys: &[&'a str],
) -> Result<Vec<Instruction<'a>>, Malformed> {
    calls.into_iter().map(|call| call.resolve(keys)).collect()
}

/// Each `outer` instruction with its inner ones. Only those of `programs` get their accounts.
fn nest<'a>(
    outer: &[Call<'a>],
    groups: &[InnerGroup<'a>],
    keys: &[&'a str],
    programs: &[&str],
) -> Result<Vec<Outer<'a>>, Malformed> {
    let list = |call: &Call<'a>| {
        let instruction = call.resolve(keys)?;
        let is_wanted = programs.contains(&instruction.program);
        let accounts = if is_wanted { call.accounts(keys)? } else { Vec::new() };
        Ok::<_, Malformed>(Listed { instruction, accounts })
    };
    let mut all = Vec::new();
    for call in outer {
        all.push(Outer { itself: list(call)?, inner: Vec::new() });
    }
    for InnerGroup { index, instructions } in groups {
        let owner = index.and_then(|index| all.get_mut(index));
        let owner =
            owner.ok_or_else(|| Malformed::new("some inner instructions have no outer one"))?;
        for call in instructions {
            owner.inner.push(list(call)?);
        }
    }
    Ok(all)
}

impl<'a> Call<'a> {
    fn resolve(&self, keys: &[&'a str]) -> Result<Instruction<'a>, Malformed> {
        let program = self.program_id.or_else(|| keys.get(self.program_id_index?).copied());
        Ok(Instruction {
            program: program.ok_or_else(|| Malformed::new("an instruction has no program"))?,
            data: self.data,
        })
    }

    fn accounts(&self, keys: &[&'a str]) -> Result<Vec<Option<&'a str>>, Malformed> {
        let listed = self.accounts.map_or("[]", RawValue::get);
        let listed: Vec<AccountRef<'a>> = serde_json::from_str(listed).map_err(malformed)?;
        let key = |account| match account {
            AccountRef::Index(index) => keys.get(index).copied(),
            AccountRef::Key(key) => Some(key),
        };
        Ok(listed.into_iter().map(key).collect())
    }
}
