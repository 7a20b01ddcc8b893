//! The collector of a program's transactions themselves, which needs no struct.

use std::ops::RangeInclusive;

use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::serialize::{self, Output, ToSql};

use super::emitted::ORDINALS;
use super::transaction::{self, Outcome};
use crate::collector_spec::{CollectorSpec, PROGRAM_PREFIX, Subscription};
use crate::db::with_connection;
use crate::item::{Item, RawTransaction};
use crate::sql::JsonValue;
use crate::{
    Chain, DbConnection, DecodeError, Error, EventStore, Pubkey, StoreError, Timestamp, U256,
};

const ROWS_PER_INSERT: usize = 256;
const KNOWN_TIME: &str = "coalesce(excluded.block_time, transactions.block_time)";
const LONGER_RAW: &str = "CASE WHEN length(CAST(excluded.raw AS text)) > length(CAST(transactions.raw AS text)) \
                          THEN excluded.raw ELSE transactions.raw END";

diesel::table! {
    transactions (signature) {
        signature -> Text,
        slot -> BigInt,
        block_time -> Nullable<crate::sql::UtcTime>,
        success -> Bool,
        fee -> crate::sql::Uint,
        raw -> crate::sql::JsonValue,
    }
}

diesel::table! {
    program_transactions (program_id, slot, position) {
        program_id -> Text,
        slot -> BigInt,
        position -> BigInt,
        signature -> Text,
    }
}

/// The collector for the program at `address`.
pub(super) fn collector(address: &str) -> Result<CollectorSpec, Error> {
    let program: Pubkey =
        address.parse().map_err(|error| Error::usage(format!("bad `--program`: {error}"), ""))?;
    // The names of all other collectors are constants, and a run makes one of these for each flag.
    let name: &'static str = format!("{PROGRAM_PREFIX}{program}").leak();
    let subscription = Subscription::Transactions { program: &name[PROGRAM_PREFIX.len()..] };
    let store = Store(program.to_string());
    Ok(CollectorSpec::with_decoder(name, Chain::Solana, subscription, Activity::decode, store))
}

struct Activity {
    position: i64,
    is_whole: bool,
    row: Row,
}

#[derive(Insertable)]
#[diesel(table_name = transactions, treat_none_as_default_value = false)]
struct Row {
    signature: String,
    slot: i64,
    block_time: Option<Timestamp>,
    success: bool,
    fee: U256,
    raw: JsonText,
}

#[derive(Insertable)]
#[diesel(table_name = program_transactions, treat_none_as_default_value = false)]
struct Mention<'a> {
    program_id: &'a str,
    slot: i64,
    position: i64,
    signature: &'a str,
}

/// The node's own text, in which no number has been rounded.
#[derive(Debug, diesel::AsExpression)]
#[diesel(sql_type = JsonValue)]
struct JsonText(String);

#[cfg(feature = "postgres")]
impl ToSql<JsonValue, diesel::pg::Pg> for JsonText {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, diesel::pg::Pg>) -> serialize::Result {
        crate::sql::postgres::write_json(&self.0, out)?;
        Ok(serialize::IsNull::No)
    }
}

#[cfg(feature = "sqlite")]
impl ToSql<JsonValue, diesel::sqlite::Sqlite> for JsonText {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, diesel::sqlite::Sqlite>) -> serialize::Result {
        out.set_value(&*self.0);
        Ok(serialize::IsNull::No)
    }
}

impl Activity {
    fn decode(item: &Item) -> Result<Self, DecodeError> {
        let Item::Transaction(RawTransaction { height, index, hash, json }) = item else {
            return Err(DecodeError::new("it is not a transaction"));
        };
        let Outcome { block_time, success, fee, is_whole } =
            transaction::outcome(json.clean()).map_err(DecodeError::new)?;
        let row = Row {
            signature: hash.to_string(),
            slot: height.to_i64(),
            block_time,
            success,
            fee: fee.into(),
            raw: JsonText(json.clean().to_owned()),
        };
        Ok(Self { position: (index / ORDINALS).cast_signed(), is_whole, row })
    }
}

struct Store(String);

impl EventStore<Activity> for Store {
    const NAME: &str = PROGRAM_PREFIX;

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        slots: RangeInclusive<i64>,
        all: &[Activity],
    ) -> Result<(), StoreError> {
        use program_transactions::{program_id, slot};
        use transactions::{block_time, raw, signature};

        let old = program_transactions::table
            .filter(program_id.eq(&self.0).and(slot.between(slots.start(), slots.end())));
        with_connection!(connection, |db| {
            diesel::delete(old).execute(db)?;
            for some in all.chunks(ROWS_PER_INSERT) {
                // It may be stored already, for another program or from another node.
                for alike in some.chunk_by(|a, b| a.is_whole == b.is_whole) {
                    let rows: Vec<_> = alike.iter().map(|each| &each.row).collect();
                    let new_raw = if alike[0].is_whole { "excluded.raw" } else { LONGER_RAW };
                    diesel::insert_into(transactions::table)
                        .values(rows)
                        .on_conflict(signature)
                        .do_update()
                        .set((block_time.eq(sql(KNOWN_TIME)), raw.eq(sql(new_raw))))
                        .execute(db)?;
                }
                let mentions: Vec<_> = some.iter().map(|each| self.mention(each)).collect();
                diesel::insert_into(program_transactions::table).values(mentions).execute(db)?;
            }
            Ok(())
        })
    }
}

impl Store {
    fn mention<'a>(&'a self, Activity { position, row, .. }: &'a Activity) -> Mention<'a> {
        Mention {
            program_id: &self.0,
            slot: row.slot,
            position: *position,
            signature: &row.signature,
        }
    }
}
