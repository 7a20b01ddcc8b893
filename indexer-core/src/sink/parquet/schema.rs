//! The Parquet type of each column.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};
use supra_indexer_model::table::{Column, ColumnType, Table};

/// A `u64` is a decimal of 20 digits, since Trino would read a large unsigned integer as a negative one.
const U64_DIGITS: i32 = 20;
pub(super) const U64_BYTES: usize = 9;

pub(super) fn of_table(table: &Table) -> Result<TypePtr> {
    let fields = table.columns.iter().map(of_column).collect::<Result<_>>()?;
    Type::group_type_builder(&table.name).with_fields(fields).build().map(Arc::new)
}

fn of_column(column: &Column) -> Result<TypePtr> {
    let (physical, logical) = types_of(column.column_type());
    let repetition =
        if column.shape.is_optional() { Repetition::OPTIONAL } else { Repetition::REQUIRED };
    let mut builder = Type::primitive_type_builder(&column.name, physical)
        .with_repetition(repetition)
        .with_logical_type(logical);
    if column.column_type() == ColumnType::U64 {
        builder = builder.with_length(U64_BYTES as i32).with_precision(U64_DIGITS).with_scale(0);
    }
    builder.build().map(Arc::new)
}

pub(super) fn types_of(column_type: ColumnType) -> (Physical, Option<LogicalType>) {
    match column_type {
        ColumnType::Bool => (Physical::BOOLEAN, None),
        ColumnType::SmallInt => (Physical::INT32, Some(LogicalType::integer(16, true))),
        ColumnType::Integer => (Physical::INT32, None),
        ColumnType::BigInt => (Physical::INT64, None),
        ColumnType::Float => (Physical::DOUBLE, None),
        ColumnType::Time => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
        ColumnType::Bytes => (Physical::BYTE_ARRAY, None),
        ColumnType::U64 => {
            (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(0, U64_DIGITS)))
        }
        // These have 39 digits or more. Most engines refuse or round a decimal of more than 38.
        ColumnType::U128 | ColumnType::U256 | ColumnType::I128 | ColumnType::SortableI128 => {
            (Physical::BYTE_ARRAY, Some(LogicalType::String))
        }
        // ClickHouse takes only objects for Parquet's own type of JSON, and ours are often lists.
        ColumnType::Text | ColumnType::Json => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    }
}
