//! The lookup that is built in.

use std::sync::{Arc, LazyLock};
use std::vec::IntoIter;

use diesel::deserialize::{self, FromSql};
use diesel::sql_types::{Nullable, SmallInt};
use supra_indexer_model::migration::ddl::{create_index, create_table};
use supra_indexer_model::table::{Backend, Column, EntityOrigin, Table};

use super::{FromResults, LookupTable, Method};
use crate::db::internal_tables::InternalTables;
use crate::db::table::{Cells, Row};
use crate::entity::KeyedEntity;
use crate::value::{Cell, FieldValue, Input};
use crate::{DecodeError, Entity};

/// The name, symbol and decimals of a coin, in the table `coin_info`. It needs no migration.
///
/// ```no_run
/// # use supra_indexer::prelude::*;
/// # #[derive(SupraEvent)]
/// # #[supra(event = "0x1::coin::CoinDeposit")]
/// # struct CoinDeposit { coin_type: String, #[supra(index)] account: Address, amount: u64 }
/// let indexer = Indexer::new(IndexerConfig::from_args())
///     .lookup::<CoinInfo, CoinDeposit>(|deposit| vec![deposit.coin_type]);
/// ```
///
/// Whatever the chain does not know is `None`. Anyone can issue a coin, and give it any name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CoinInfo {
    /// The key, as the event spells it: a coin's type, a fungible asset's address on Supra, or a mint on Solana.
    pub coin: String,
    /// Its name, such as `Supra Coin`.
    pub name: Option<String>,
    /// Its symbol, such as `SUPRA`.
    pub symbol: Option<String>,
    /// How many of an amount's last digits come after the decimal point.
    pub decimals: Option<u8>,
}

/// A row of the table `coin_info`. Load it with `select(CoinInfoRow::as_select())`.
#[derive(Clone, Debug, PartialEq, Eq, diesel::Queryable, diesel::Selectable)]
#[diesel(table_name = coin_info)]
#[non_exhaustive]
pub struct CoinInfoRow {
    /// As in [`CoinInfo::coin`].
    pub coin: String,
    /// As in [`CoinInfo::name`].
    pub name: Option<String>,
    /// As in [`CoinInfo::symbol`].
    pub symbol: Option<String>,
    /// As in [`CoinInfo::decimals`].
    #[diesel(deserialize_as = StoredDecimals)]
    pub decimals: Option<u8>,
    /// The first block that has named it.
    pub block_height: i64,
}

/// The column `decimals` as Diesel loads it, which has no type for a `u8`.
#[derive(diesel::FromSqlRow)]
pub struct StoredDecimals(Option<u8>);

impl<DB: diesel::backend::Backend> FromSql<Nullable<SmallInt>, DB> for StoredDecimals
where
    i16: FromSql<SmallInt, DB>,
{
    fn from_sql(value: DB::RawValue<'_>) -> deserialize::Result<Self> {
        Ok(Self(Some(i16::from_sql(value)?.try_into()?)))
    }

    fn from_nullable_sql(value: Option<DB::RawValue<'_>>) -> deserialize::Result<Self> {
        value.map_or(Ok(Self(None)), Self::from_sql)
    }
}

impl From<StoredDecimals> for Option<u8> {
    fn from(decimals: StoredDecimals) -> Self {
        decimals.0
    }
}

diesel::table! {
    /// The Diesel table of [`CoinInfo`](crate::CoinInfo). It may gain columns, so select yours by name.
    coin_info (coin) {
        /// Its key.
        coin -> Text,
        /// Its name.
        name -> Nullable<Text>,
        /// Its symbol.
        symbol -> Nullable<Text>,
        /// Its decimals.
        decimals -> Nullable<SmallInt>,
        /// The first block that has named it.
        block_height -> BigInt,
    }
}

pub(super) const TABLES: InternalTables = InternalTables {
    versions: "__supra_indexer_coin_versions",
    marker_table: None,
    steps: &[create],
    newest_version: 1,
    routes: Vec::new,
};

fn create(backend: Backend) -> String {
    let table = CoinInfo::table_definition();
    let indexes =
        table.all_indexes().into_iter().map(|index| create_index(&table, &index, backend));
    create_table(&table, backend) + &String::from_iter(indexes)
}

fn define_table() -> Arc<Table> {
    let origin = EntityOrigin { rust_struct: "CoinInfo".to_owned(), has_periods: false };
    let key = vec![Column::of_entity("coin", String::SHAPE.clone())];
    let values = vec![
        Column::of_entity("name", Option::<String>::SHAPE.clone()),
        Column::of_entity("symbol", Option::<String>::SHAPE.clone()),
        Column::of_entity("decimals", Option::<u8>::SHAPE.clone()),
    ];
    Arc::new(Table::of_entity(CoinInfo::TABLE_NAME.to_owned(), origin, key, values, Vec::new()))
}

/// The derive cannot write this, since it checks a struct against the project's lock.
impl Entity for CoinInfo {
    type Key = String;
    type Row = CoinInfoRow;

    const TABLE_NAME: &'static str = "coin_info";

    fn table_definition() -> Arc<Table> {
        static TABLE: LazyLock<Arc<Table>> = LazyLock::new(define_table);
        Arc::clone(&TABLE)
    }

    fn push_values<'a>(&'a self, cells: &mut Vec<Cell<'a>>) {
        cells.extend([self.name.to_cell(), self.symbol.to_cell(), self.decimals.to_cell()]);
    }

    fn from_values(coin: String, cells: &mut IntoIter<Cell<'_>>) -> Result<Self, DecodeError> {
        let mut next = || cells.next().unwrap_or(Cell::Null);
        Ok(Self {
            coin,
            name: FieldValue::from_cell(next())?,
            symbol: FieldValue::from_cell(next())?,
            decimals: FieldValue::from_cell(next())?,
        })
    }

    fn has_key(&self, key: &String) -> bool {
        self.coin == *key
    }

    fn normalize(&mut self) -> Result<usize, DecodeError> {
        Ok(self.coin.normalize()? + self.name.normalize()? + self.symbol.normalize()?)
    }
}

impl Row for CoinInfoRow {
    fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>) {
        let Self { coin, name, symbol, decimals, block_height } = self;
        cells.extend([coin.to_cell(), name.to_cell(), symbol.to_cell(), decimals.to_cell()]);
        cells.push(block_height.to_cell());
    }

    fn from_cells(mut cells: Cells) -> Result<Self, DecodeError> {
        let key = String::from_cell(cells.next().unwrap_or(Cell::Null))?;
        let CoinInfo { coin, name, symbol, decimals } = CoinInfo::from_values(key, &mut cells)?;
        let block_height = i64::from_cell(cells.next().unwrap_or(Cell::Null))?;
        Ok(Self { coin, name, symbol, decimals, block_height })
    }
}

impl KeyedEntity for CoinInfo {
    fn to_key(&self) -> String {
        self.coin.clone()
    }
}

impl FromResults for CoinInfo {
    fn from_results(coin: String, results: Input<'_>) -> Result<Self, DecodeError> {
        let [name, symbol, decimals] = results.in_order(["name", "symbol", "decimals"])?;
        Ok(Self {
            coin,
            name: name.decode(FieldValue::decode)?,
            symbol: symbol.decode(FieldValue::decode)?,
            decimals: decimals.decode(FieldValue::decode)?,
        })
    }
}

impl LookupTable for CoinInfo {
    fn method() -> Method {
        Method::of_coin::<Self>()
    }
}
