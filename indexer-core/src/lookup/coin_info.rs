//! The lookup that is built in.

use std::sync::{Arc, LazyLock};
use std::vec::IntoIter;

use supra_indexer_model::migration::ddl::{create_index, create_table};
use supra_indexer_model::table::{Backend, Column, EntityOrigin, Table};

use super::{FromResults, LookupTable, Method};
use crate::db::internal_tables::InternalTables;
use crate::db::table::{Cells, Row};
use crate::entity::HasKey;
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

diesel::table! {
    /// The Diesel table of [`CoinInfo`](crate::CoinInfo).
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
    type Row = Self;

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

/// It leaves out `block_height`.
impl Row for CoinInfo {
    fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>) {
        cells.push(self.coin.to_cell());
        self.push_values(cells);
    }

    fn from_cells(cells: Cells) -> Result<Self, DecodeError> {
        Ok(crate::entity::from_cells(cells.collect())?.1)
    }
}

impl HasKey for CoinInfo {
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
