//! What only an event's block can tell. It is kept beside a failed event, for `replay`.

use serde::{Deserialize, Serialize};

use crate::{Address, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Details {
    pub block_time: Option<Timestamp>,
    pub tx_sender: Option<String>,
    pub type_args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tx_function: Option<String>,
    /// Set for all but an event, as is one of the next three.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_event_index: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<CallDetails>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<Box<InstructionDetails>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Box<ObjectDetails>>,
    /// Why the event, as the chain has it, cannot fit the struct. It counts as undecodable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<String>,
    /// The position of its version, unless that is the first. Migrations look for it at the end of the JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<usize>,
}

/// Each field is the built-in column of its name.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct CallDetails {
    pub success: bool,
    pub vm_status: String,
    pub gas_used: u64,
    pub tx_kind: String,
    pub multisig_address: Option<Address>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct InstructionDetails {
    pub outer_index: u64,
    pub inner_index: Option<u64>,
    pub program: String,
    pub accounts: Vec<String>,
}

/// Each field is the built-in column of its name.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct ObjectDetails {
    pub object_id: Address,
    pub version: u64,
    pub change: String,
    pub is_gone: bool,
    pub owner_kind: String,
    pub owner: Option<Address>,
    pub field_key: Option<String>,
}

impl Details {
    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        let accounts = self.instruction.iter().flat_map(|instruction| &instruction.accounts);
        let texts = (self.type_args.iter().chain(&self.tx_sender).chain(&self.tx_function))
            .chain(self.call.iter().map(|call| &call.vm_status))
            .chain(self.object.iter().flat_map(|object| &object.field_key))
            .chain(accounts);
        size_of::<Self>() + texts.map(|text| size_of::<String>() + text.len()).sum::<usize>()
    }
}
