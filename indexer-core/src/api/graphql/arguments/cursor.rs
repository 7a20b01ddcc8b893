//! The arguments of a field `t_stream`.
//!
//! The key follows the cursor's columns in the order, and a stream keeps its place in all of them.
//! So it misses no row where a batch ends among equal values.

use super::{Arguments, find_ordered_column};
use crate::api::graphql::error::{Code, GraphqlError, Path};
use crate::api::graphql::input::Input;
use crate::api::graphql::limits;
use crate::api::graphql::model::Table;
use crate::api::graphql::selection::Field;
use crate::db::column::read_values;
use crate::query::{Condition, RowSet, SortKey, SortValue, Test};
use crate::value::Cell;

/// One column of a cursor. Without an initial value, the stream begins at its first row.
struct CursorColumn {
    position: usize,
    is_descending: bool,
    initial_value: Option<Cell<'static>>,
}

impl Arguments<'_> {
    /// The rows after `place`, or else after the cursor's initial values.
    pub fn batch(
        &mut self,
        field: &Field,
        table: &Table,
        place: Option<&str>,
    ) -> Result<RowSet, GraphqlError> {
        let mut batch = RowSet {
            filters: self.filters_in(field.argument("where"), table, 0)?,
            limit: Some(batch_size(field)?),
            ..RowSet::of(&table.relation)
        };
        let cursor = field.arguments.member("cursor").unwrap_or(&Input::Null);
        let path = field.path.argument("cursor");
        let columns = self.cursor_columns(table, cursor, &path)?;
        for &CursorColumn { position, is_descending, .. } in &columns {
            batch.sort.push(SortKey::new(SortValue::Column(position), is_descending));
            // A null would be the end of the order, and no later row would come after it.
            if table.relation.columns[position].nullable {
                batch.filters.push(Condition::Column(position, Test::IsNull(false)));
            }
        }
        batch.after = match place {
            Some(place) => Some(read_place(&batch, place, &path)?),
            None => initial_place(columns, &path)?,
        };
        Ok(batch)
    }

    fn cursor_columns(
        &mut self,
        table: &Table,
        cursor: &Input,
        path: &Path,
    ) -> Result<Vec<CursorColumn>, GraphqlError> {
        let mut columns: Vec<CursorColumn> = Vec::new();
        for (part, path) in cursor.items(path)? {
            let is_descending =
                matches!(part.member("ordering"), Some(Input::Text(it)) if &**it == "DESC");
            let path = path.member("initial_value");
            for (name, value) in
                part.member("initial_value").unwrap_or(&Input::Null).members(&path)?
            {
                let path = path.member(name);
                let position = find_ordered_column(table, name, &path)?;
                if columns.iter().any(|earlier| earlier.position == position) {
                    return Err(path.invalid(format!("the cursor has `{name}` twice")));
                }
                let column = &table.relation.columns[position];
                let initial_value = (!value.is_null()).then(|| self.value(column, value, &path));
                let initial_value = initial_value.transpose()?;
                columns.push(CursorColumn { position, is_descending, initial_value });
            }
        }
        if columns.is_empty() {
            let help = "give one, as in `{initial_value: {block_height: 0}}`";
            return Err(path.invalid(format!("the cursor has no column; {help}")));
        }
        Ok(columns)
    }
}

fn batch_size(field: &Field) -> Result<usize, GraphqlError> {
    let path = field.path.argument("batch_size");
    match field.arguments.member("batch_size").unwrap_or(&Input::Null).count(&path)? {
        0 => Err(path.invalid("a batch needs room for at least one row")),
        size => Ok(size.min(limits::ROWS_OF_LIST)),
    }
}

fn initial_place(
    columns: Vec<CursorColumn>,
    path: &Path,
) -> Result<Option<Vec<Cell<'static>>>, GraphqlError> {
    let count = columns.len();
    let values = Vec::from_iter(columns.into_iter().filter_map(|column| column.initial_value));
    match values.len() {
        0 => Ok(None),
        given if given == count => Ok(Some(values)),
        _ => Err(path.invalid("give each column of the cursor an initial value, or make all null")),
    }
}

fn read_place(
    batch: &RowSet,
    place: &str,
    path: &Path,
) -> Result<Vec<Cell<'static>>, GraphqlError> {
    let columns = batch.place_columns();
    let read = |count| read_values(batch.relation.columns_at(&columns).take(count), place);
    // Until there is a row, the place has only the cursor's own columns.
    read(columns.len()).or_else(|| read(batch.sort.len())).ok_or_else(|| {
        path.error(Code::Unexpected, "the table has been rebuilt with another key; subscribe again")
    })
}
