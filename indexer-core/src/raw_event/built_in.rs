//! The value of each built-in column, under that column's name.

use super::{InstructionDetails, RawEvent};
use crate::value::{Cell, FieldValue};

pub fn block_height(event: &RawEvent) -> Cell<'_> {
    Cell::BigInt(event.block_height.to_i64())
}

pub fn event_index(event: &RawEvent) -> Cell<'_> {
    position(Some(event.event_index))
}

pub fn tx_hash(event: &RawEvent) -> Cell<'_> {
    text(Some(event.tx_hash()))
}

pub fn block_time(event: &RawEvent) -> Cell<'_> {
    event.block_time().map_or(Cell::Null, Cell::Time)
}

pub fn tx_sender(event: &RawEvent) -> Cell<'_> {
    text(event.tx_sender())
}

pub fn tx_function(event: &RawEvent) -> Cell<'_> {
    text(event.tx_function())
}

pub fn type_args(event: &RawEvent) -> Cell<'_> {
    String::many_to_cell(event.type_args())
}

pub fn next_event_index(event: &RawEvent) -> Cell<'_> {
    position(event.details.as_ref().and_then(|details| details.next_event_index))
}

pub fn outer_index(event: &RawEvent) -> Cell<'_> {
    position(instruction(event).map(|instruction| instruction.outer_index))
}

pub fn inner_index(event: &RawEvent) -> Cell<'_> {
    position(instruction(event).and_then(|instruction| instruction.inner_index))
}

/// The columns that are the fields of one `part` of the details.
macro_rules! columns_of {
    ($part:ident: $($column:ident),*) => {$(
        pub fn $column(event: &RawEvent) -> Cell<'_> {
            let part = event.details.as_ref().and_then(|details| details.$part.as_ref());
            part.map_or(Cell::Null, |part| part.$column.to_cell())
        }
    )*};
}

columns_of!(call: success, vm_status, gas_used, tx_kind, multisig_address);
columns_of!(object: object_id, version, change, is_gone, owner_kind, owner, field_key);

pub(super) fn instruction(event: &RawEvent) -> Option<&InstructionDetails> {
    event.details.as_ref()?.instruction.as_deref()
}

fn position(position: Option<u64>) -> Cell<'static> {
    position.map_or(Cell::Null, |position| Cell::BigInt(position.cast_signed()))
}

fn text(text: Option<&str>) -> Cell<'_> {
    text.map_or(Cell::Null, |text| Cell::Text(text.into()))
}
