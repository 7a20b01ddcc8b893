//! New rows, several to a statement.

use diesel::SqliteConnection;
use supra_indexer_model::table::Table;

use super::statement::{parameters, with_prepared};
use crate::StoreError;
use crate::db::statements::insert_into;
use crate::db::table::Row;
use crate::sql::sqlite::Value;

/// Spreads the cost of running a statement, and keeps that of preparing it low.
const ROWS_PER_INSERT: usize = 16;

pub(in crate::db) fn insert_rows(
    db: &mut SqliteConnection,
    table: &Table,
    rows: &[&dyn Row],
) -> Result<(), StoreError> {
    let one_row = parameters(table.columns.len());
    let mut cells = Vec::new();
    let mut values = Vec::new();
    let (grouped, rest) = rows.split_at(rows.len() - rows.len() % ROWS_PER_INSERT);
    for (rows, rows_per_insert) in [(grouped, ROWS_PER_INSERT), (rest, 1)] {
        if rows.is_empty() {
            continue;
        }
        let all_rows = vec![&*one_row; rows_per_insert].join(",");
        with_prepared(db, &format!("{} VALUES {all_rows}", insert_into(table)), |insert| {
            for group in rows.chunks(rows_per_insert) {
                for row in group {
                    row.push_cells(&mut cells);
                }
                values.extend(cells.drain(..).map(Value::from));
                insert.run(&values)?;
                values.clear();
            }
            Ok(())
        })?;
    }
    Ok(())
}
