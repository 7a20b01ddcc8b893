//! A table that is defined at run time, and not keyed by event, on both databases.

use std::ops::RangeInclusive;
use std::sync::Arc;

use diesel::connection::SimpleConnection;
use supra_indexer::__private::{Cell, Cells, Row, load_blocks, replace_blocks};
use supra_indexer::{DbConnection, DecodeError, with_connection};
use supra_indexer_model::migration::ddl;
use supra_indexer_model::table::{Backend, Column, Table};
use supra_indexer_testkit::TestDatabase;

/// Enough for several pages.
const ACCOUNTS: i64 = 300;

#[derive(Clone, Debug, PartialEq)]
struct Balance(Vec<Cell<'static>>);

impl Row for Balance {
    fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>) {
        cells.extend(self.0.iter().cloned());
    }

    fn from_cells(cells: Cells) -> Result<Self, DecodeError> {
        Ok(Self(cells.collect()))
    }
}

/// Its key is not at its start, and not in the order of its columns.
fn balances(name: &str) -> Arc<Table> {
    let field = |name, shape: &str| Column::of_field(name, name, shape.parse().unwrap());
    let columns = vec![
        field("amount", "Option<U256>"),
        field("pool", "i32"),
        Column::built_in("block_height", "i64".parse().unwrap()),
        field("account", "String"),
    ];
    let mut table = Table::internal(name, &["account", "pool"], columns);
    table.indexes.push(vec!["amount".to_owned()]);
    Arc::new(table)
}

/// Later accounts have earlier blocks, so that key order is not chain order.
fn block_of(account: i64) -> i64 {
    ACCOUNTS - account
}

/// The rows of `blocks`, in key order. A page may end between the three rows of an account.
fn rows_of(blocks: RangeInclusive<i64>) -> Vec<Balance> {
    let accounts = (0..ACCOUNTS).filter(|account| blocks.contains(&block_of(*account)));
    let row = |account: i64, pool: i32| {
        let amount = if pool == 0 { Cell::Null } else { Cell::Uint(u128::MAX.into()) };
        let name = Cell::Text(format!("it's {account:03}").into());
        Balance(vec![amount, Cell::Integer(pool), Cell::BigInt(block_of(account)), name])
    };
    accounts.flat_map(|account| (0..3).map(move |pool| row(account, pool))).collect()
}

fn create(connection: &mut DbConnection<'_>, table: &Table, backend: Backend) {
    let sql =
        ddl::create_table(table, backend) + &ddl::create_index(table, &table.indexes[0], backend);
    with_connection!(connection, |db| db.batch_execute(&sql)).unwrap();
}

fn read(
    connection: &mut DbConnection<'_>,
    table: &Arc<Table>,
    blocks: RangeInclusive<i64>,
) -> Vec<Balance> {
    let rows = load_blocks(connection, table, blocks).unwrap();
    rows.into_iter().map(|row| Balance::from_cells(row.into_cells()).unwrap()).collect()
}

fn writes_and_reads_back(connection: &mut DbConnection<'_>, backend: Backend) {
    let first = balances("first");
    let second = balances("The \"second\"");
    create(connection, &first, backend);
    create(connection, &second, backend);

    let mut reversed = rows_of(1..=ACCOUNTS);
    reversed.reverse();
    replace_blocks(connection, &first, 1..=ACCOUNTS, &reversed).unwrap();
    replace_blocks(connection, &second, 7..=7, &rows_of(7..=7)).unwrap();
    assert_eq!(read(connection, &first, 1..=ACCOUNTS), rows_of(1..=ACCOUNTS));
    assert_eq!(read(connection, &first, 20..=250), rows_of(20..=250));
    assert_eq!(read(connection, &second, 1..=ACCOUNTS), rows_of(7..=7));

    replace_blocks(connection, &first, 10..=ACCOUNTS, &rows_of(10..=12)).unwrap();
    assert_eq!(read(connection, &first, 1..=ACCOUNTS), rows_of(1..=12));

    let mut same_key = rows_of(1..=1).remove(0);
    same_key.0[2] = Cell::BigInt(500);
    let error = replace_blocks(connection, &first, 500..=500, &[same_key]).unwrap_err();
    assert!(error.to_string().to_lowercase().contains("unique constraint"), "{error}");
}

#[test]
fn postgres_copies_into_a_table_defined_at_run_time() {
    TestDatabase::postgres().with(|db| writes_and_reads_back(db, Backend::Postgres));
}

#[test]
fn sqlite_inserts_into_a_table_defined_at_run_time() {
    TestDatabase::sqlite().with(|db| writes_and_reads_back(db, Backend::Sqlite));
}
