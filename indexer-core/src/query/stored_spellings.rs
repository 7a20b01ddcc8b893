//! Which of a value's spellings a table has.
//!
//! An index gives rows in order only for one value of each of its first columns. A coin's type has
//! several spellings, of which a table nearly always has one. So one query finds that out first.

use diesel::QueryResult;
use supra_indexer_model::table::ColumnType;

use super::sql::Scope;
use super::{Condition, Test};
use crate::DbConnection;
use crate::db::select::Select;

/// Each combination of spellings costs one look into the index.
const MAX_COMBINATIONS: usize = 500;

/// Leaves the `filters` on the `fixed` columns, which begin an index, the spellings that some row has.
pub(super) fn keep(
    connection: &mut DbConnection<'_>,
    scope: Scope<'_>,
    filters: &mut [Condition],
    fixed: &[usize],
) -> QueryResult<()> {
    let mut choices = Vec::new();
    let mut certain = Vec::new();
    for filter in filters.iter_mut().filter(|it| it.column().is_some_and(|at| fixed.contains(&at)))
    {
        let is_choice = matches!(filter, Condition::Column(column, Test::Is(spellings))
            if spellings.len() > 1 && scope.relation.columns[*column].kind.is_text());
        match (is_choice, filter) {
            (true, Condition::Column(column, Test::Is(spellings))) => {
                choices.push((*column, spellings))
            }
            (_, other) => certain.push(&*other),
        }
    }
    let counts = choices.iter().map(|(_, spellings)| spellings.len());
    let needs_parent =
        certain.iter().any(|it| matches!(it, Condition::Column(_, Test::IsParents(_))));
    if choices.is_empty()
        || needs_parent
        || counts.fold(1, usize::saturating_mul) > MAX_COMBINATIONS
    {
        return Ok(());
    }

    let mut select = Select::new();
    select.sql("SELECT * FROM ").join(
        ", ",
        choices.iter().enumerate(),
        |select, (number, (_, spellings))| {
            select.sql("(VALUES ").join(", ", spellings.iter(), |select, spelling| {
                select.bind_in("(?)", spelling.clone());
            });
            select.sql(&format!(") AS __choice_{number}"));
        },
    );
    // With `EXISTS`, Postgres might join the whole table.
    select.sql(&format!(" WHERE (SELECT true FROM {} WHERE true", scope.source()));
    scope.require_all(&mut select, certain);
    for (number, (column, _)) in choices.iter().enumerate() {
        select.sql(&format!(" AND {} = __choice_{number}.column1", scope.name(*column)));
    }
    select.sql(" LIMIT 1)");

    let combinations = select.read_all(connection, &vec![ColumnType::Text; choices.len()])?;
    for (number, (_, spellings)) in choices.into_iter().enumerate() {
        spellings.retain(|spelling| combinations.iter().any(|stored| stored[number] == *spelling));
    }
    Ok(())
}
