//! One value that is computed from many rows: a count, a sum, a minimum, a maximum or an average.
//!
//! Sums are exact, those of floats too, so they depend neither on the database nor on the order of the rows.
//! A sum of floats that no float can hold is NULL.

use supra_indexer_model::table::{Backend, ColumnType};

use super::Relation;
use super::sql::Scope;
use crate::db::column::{ClientColumn, Kind};
use crate::value::Cell;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Measure {
    Count,
    /// The rows that have a value in this column.
    CountValues(usize),
    /// The different values of one column, or the different combinations of several. A combination may have nulls.
    CountDistinct(Vec<usize>),
    /// The function has to apply to the column.
    Of(Function, usize),
}

impl Measure {
    pub fn count_column() -> ClientColumn {
        ClientColumn {
            nullable: false,
            ..ClientColumn::new("count", Kind::Integer, ColumnType::BigInt)
        }
    }

    /// What it makes of the rows of `relation`.
    pub fn output(&self, relation: &Relation) -> ClientColumn {
        let of_function = match *self {
            Self::Of(function, column) => function.output(&relation.columns[column]),
            Self::Count | Self::CountValues(_) | Self::CountDistinct(_) => None,
        };
        of_function.unwrap_or_else(Self::count_column)
    }

    pub(super) fn of_no_rows(&self) -> Cell<'static> {
        match self {
            Self::Of(..) => Cell::Null,
            Self::Count | Self::CountValues(_) | Self::CountDistinct(_) => Cell::BigInt(0),
        }
    }

    pub(super) fn sql(&self, scope: Scope<'_>) -> String {
        match self {
            Self::Count => "count(*)".to_owned(),
            Self::CountValues(column) => format!("count({})", scope.name(*column)),
            Self::CountDistinct(columns) => format!("count(DISTINCT {})", as_one(scope, columns)),
            Self::Of(function, column) => function.sql(scope, *column),
        }
    }
}

/// One value that is equal where all of `columns` are. SQLite's aggregates take no row of values.
fn as_one(scope: Scope<'_>, columns: &[usize]) -> String {
    let names = Vec::from_iter(columns.iter().map(|&column| scope.name(column)));
    match scope.backend {
        Backend::Sqlite if names.len() > 1 => {
            format!("quote({})", names.join(") || ',' || quote("))
        }
        _ => format!("({})", names.join(", ")),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Sum,
    Min,
    Max,
    Avg,
}

impl Function {
    pub const ALL: [Self; 4] = [Self::Sum, Self::Min, Self::Max, Self::Avg];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|function| function.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Min => "min",
            Self::Max => "max",
            Self::Avg => "avg",
        }
    }

    /// What it makes of `column`, if it applies to that.
    pub fn output(self, column: &ClientColumn) -> Option<ClientColumn> {
        let (kind, stored_as) = match (self, column.kind) {
            (Self::Min | Self::Max, Kind::Boolean | Kind::Bytes | Kind::Json) => return None,
            (Self::Min | Self::Max, kind) => (kind, column.stored_as),
            (_, Kind::Number) => (Kind::Number, ColumnType::Float),
            (_, kind) if kind.is_number() => (Kind::Decimal, ColumnType::Text),
            _ => return None,
        };
        Some(ClientColumn::new(&format!("{}_{}", self.name(), column.name), kind, stored_as))
    }

    fn sql(self, scope: Scope<'_>, column: usize) -> String {
        let name = scope.name(column);
        let is_float = scope.relation.columns[column].kind == Kind::Number;
        let number = scope.number_on_sqlite(column);
        match (self, scope.backend, is_float) {
            (Self::Min | Self::Max, ..) => scope.extreme(self.name(), column),
            (Self::Avg, _, true) => format!("{} / count({name})", Self::Sum.sql(scope, column)),
            (Self::Sum, Backend::Postgres, true) => {
                // A direct cast would keep only 15 digits.
                let sum = format!("sum({name}::text::numeric)");
                format!("CASE WHEN abs({sum}) <= {:e} THEN {sum}::float8 END", f64::MAX)
            }
            (Self::Sum, Backend::Postgres, false) => format!("sum({name})::numeric"),
            (Self::Avg, Backend::Postgres, false) => {
                format!("div(sum({name})::numeric * 1e18, count({name})) * 1e-18")
            }
            (Self::Sum, Backend::Sqlite, true) => format!("__float(__sum({number}))"),
            (Self::Sum, Backend::Sqlite, false) => format!("__sum({number})"),
            (Self::Avg, Backend::Sqlite, false) => format!("__mean({number})"),
        }
    }
}
