//! Made-up transactions, described by what their programs do.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::made_up;
use super::render::WRITABLE_ACCOUNT;

/// A made-up transaction. It gets its signature when it is put on a [`Chain`](super::Chain).
///
/// ```
/// use supra_indexer_testkit::solana::{Carrier, Invocation, Transaction, samples};
///
/// let trade = Invocation::of(samples::PROGRAM).emit(Carrier::Cpi, samples::trade(1));
/// let router = Invocation::of("JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4").invoke(trade);
/// let transaction = Transaction::new().invoke(router);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Transaction {
    pub(super) payer: String,
    pub(super) version: Version,
    pub(super) has_failed: bool,
    pub(super) mentions: Vec<String>,
    pub(super) instructions: Vec<Invocation>,
}

impl Default for Transaction {
    fn default() -> Self {
        Self::new()
    }
}

impl Transaction {
    /// A transaction of a made-up payer that does nothing, and succeeds.
    pub fn new() -> Self {
        Self {
            payer: made_up::PAYER.to_owned(),
            version: Version::Legacy,
            has_failed: false,
            mentions: Vec::new(),
            instructions: Vec::new(),
        }
    }

    /// A transaction of one instruction, in which `program` emits `event`.
    pub fn emitting(program: &str, carrier: Carrier, event: Event) -> Self {
        Self::new().invoke(Invocation::of(program).emit(carrier, event))
    }

    /// Sets its fee payer.
    pub fn paid_by(self, payer: &str) -> Self {
        Self { payer: payer.to_owned(), ..self }
    }

    /// Makes its last instruction end in an error. Its events still show, as real ones do.
    pub fn failed(self) -> Self {
        Self { has_failed: true, ..self }
    }

    /// Adds an instruction.
    pub fn invoke(mut self, instruction: Invocation) -> Self {
        self.instructions.push(instruction);
        self
    }
}

#[cfg(feature = "internals")]
impl Transaction {
    /// Sets the format of its message.
    pub fn version(self, version: Version) -> Self {
        Self { version, ..self }
    }

    /// Adds `address` to its accounts without invoking it.
    pub fn mention(mut self, address: &str) -> Self {
        self.mentions.push(address.to_owned());
        self
    }
}

/// The format of a transaction's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Version {
    /// The one that every client is given.
    Legacy,
    /// Every account but the payer is in `loadedAddresses`, programs included.
    V0,
    /// It has a `transactionConfig`, and no lookup tables.
    V1,
}

/// One run of a program, and what it does, in order.
#[derive(Clone, Debug)]
#[must_use]
pub struct Invocation {
    pub(super) program: String,
    pub(super) data: Vec<u8>,
    pub(super) accounts: Vec<String>,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Log(String),
    LogData(Vec<u8>),
    Invoke(Invocation),
    TruncateLogs,
}

impl Invocation {
    /// A run of `program` that does nothing.
    pub fn of(program: &str) -> Self {
        let accounts = vec![WRITABLE_ACCOUNT.to_owned()];
        Self { program: program.to_owned(), data: Vec::new(), accounts, steps: Vec::new() }
    }

    /// A run of the Anchor instruction `name`, which is in snake case, with its arguments in Borsh.
    pub fn named(program: &str, name: &str, borsh: &[u8]) -> Self {
        Self::of(program).data([&discriminator("global", name), borsh].concat())
    }

    /// Sets its data: a discriminator, and then its arguments.
    pub fn data(self, data: impl Into<Vec<u8>>) -> Self {
        Self { data: data.into(), ..self }
    }

    /// Sets its accounts. The program's own address stands for an optional one that is absent.
    pub fn accounts(self, accounts: &[&str]) -> Self {
        Self { accounts: accounts.iter().map(|&account| account.to_owned()).collect(), ..self }
    }

    /// Emits an Anchor event.
    pub fn emit(self, carrier: Carrier, event: Event) -> Self {
        match carrier {
            Carrier::Log => self.then(Step::LogData(event.0)),
            Carrier::LegacyLog => {
                self.then(Step::Log(format!("Program log: {}", BASE64_STANDARD.encode(event.0))))
            }
            Carrier::Cpi => {
                let call_to_itself = Self::of(&self.program).data(cpi_data_of(&event));
                self.invoke(call_to_itself)
            }
            Carrier::Both => self.emit(Carrier::Log, event.clone()).emit(Carrier::Cpi, event),
        }
    }

    /// Invokes a program, as an inner instruction.
    pub fn invoke(self, inner: Self) -> Self {
        self.then(Step::Invoke(inner))
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}

#[cfg(feature = "internals")]
impl Invocation {
    /// Logs `line` exactly as it is given, with no `Program log: ` in front.
    pub fn log(self, line: impl Into<String>) -> Self {
        self.then(Step::Log(line.into()))
    }

    /// Logs `Log truncated`, and drops the transaction's later lines but for one that is short. Inner
    /// instructions stay.
    pub fn truncate_logs(self) -> Self {
        self.then(Step::TruncateLogs)
    }
}

/// How an event leaves its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Carrier {
    /// `emit!`: a `Program data:` line.
    Log,
    /// `emit_cpi!`: an inner instruction to the program itself.
    Cpi,
    /// The line, and then the same bytes as an inner instruction.
    Both,
    /// `msg!` of the event in base64: a `Program log:` line.
    LegacyLog,
}

/// An Anchor event: a discriminator, and then its fields in Borsh.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event(Vec<u8>);

impl Event {
    /// An event with a discriminator of the program's choice.
    pub fn new(discriminator: &[u8], borsh: &[u8]) -> Self {
        Self([discriminator, borsh].concat())
    }

    /// An event with the default discriminator of the struct `name`.
    pub fn named(name: &str, borsh: &[u8]) -> Self {
        Self::new(&discriminator("event", name), borsh)
    }

    /// Its discriminator and its fields.
    #[cfg(feature = "internals")]
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The data of the instruction that carries it under `emit_cpi!`.
    #[cfg(feature = "internals")]
    pub fn cpi_data(&self) -> Vec<u8> {
        cpi_data_of(self)
    }
}

fn cpi_data_of(event: &Event) -> Vec<u8> {
    const TAG: [u8; 8] = [0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d];
    [&TAG, &*event.0].concat()
}

/// The one that Anchor gives by default: to an `event`, or to an instruction, whose namespace is `global`.
pub(super) fn discriminator(namespace: &str, name: &str) -> [u8; 8] {
    *Sha256::digest(format!("{namespace}:{name}")).first_chunk().expect("a digest of 32 bytes")
}
