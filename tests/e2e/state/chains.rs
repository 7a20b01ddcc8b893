//! Rollups on Sui and Solana, whose rows always have their block's details.

use supra_indexer::FirstBlock;
use supra_indexer::prelude::*;
use supra_indexer_tests::state::{FillDay, TradeDay};

use super::indexer;
use crate::support::Db;

on_both_databases!(a_rollup_on_sui_sums_its_rows, a_rollup_on_solana_sums_its_rows);

fn from_the_start(config: IndexerConfig) -> Indexer {
    indexer(config.first_block(FirstBlock::Earliest))
}

/// The sum of `column` for each day and `key` in `table`, as SQL finds it.
fn sums_by_sql(db: &Db, table: &str, key: &str, column: &str) -> Vec<String> {
    let day = match db.is_postgres() {
        true => "CAST(block_time AT TIME ZONE 'UTC' AS date)",
        false => "date(block_time)",
    };
    let sums = format!(
        r#"SELECT {key} AS k, {day} AS d, sum("{column}") AS s FROM {table} GROUP BY 1, 2"#
    );
    let lines = db.sorted("k, d, s", &format!("({sums}) x"));
    assert!(!lines.is_empty());
    lines
}

fn a_rollup_on_sui_sums_its_rows(db: &Db) {
    let chain = crate::sui::chain_of(0, 40);
    db.kit().index(&chain, |config| from_the_start(config).rollup::<FillDay>()).unwrap();
    let rows = db.kit().entity_rows::<FillDay>();
    let lines =
        rows.iter().map(|row| format!("{} {:.10} {}", row.sender, row.start, row.timestamp));
    assert_eq!(Vec::from_iter(lines), sums_by_sql(db, "fill", "tx_sender", "timestamp"));
}

fn a_rollup_on_solana_sums_its_rows(db: &Db) {
    let chain = crate::solana::trades(40, 3);
    db.kit().index(&chain, |config| from_the_start(config).rollup::<TradeDay>()).unwrap();
    let rows = db.kit().entity_rows::<TradeDay>();
    let lines = rows.iter().map(|row| format!("{} {:.10} {}", row.mint, row.start, row.sequence));
    assert_eq!(Vec::from_iter(lines), sums_by_sql(db, "trade", "mint", "sequence"));
}
