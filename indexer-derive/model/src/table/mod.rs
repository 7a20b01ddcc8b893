//! The one definition of a table.
//!
//! The derives, the lock and the library all build a [`Table`]. Migrations, stores, the check of the
//! live schema, the API and sinks all read it.

mod column_type;
mod index;
mod reserved;

use std::collections::BTreeSet;

pub use column_type::{Backend, ColumnType};
pub use index::{IndexKind, MAX_INDEXED_BYTES, derived_name, is_derived_index_name};
pub use reserved::{is_reserved_column, is_reserved_table, is_system_column};

use crate::built_in::{BlockOptions, BuiltIn, BuiltIns, CHANGED_AT, EVENT_KEY, PERIOD_KEY};
use crate::chain::{Chain, Encoding};
use crate::move_type::StructType;
use crate::names::stable_hash;
use crate::shape::{Against, Scalar, Shape, compare};
use crate::subject::Subject;

/// The most columns that Diesel takes by default.
pub const DEFAULT_MAX_COLUMNS: usize = 32;

/// The most columns that Diesel takes with [`WIDE_TABLES_FEATURE`].
pub const WIDE_MAX_COLUMNS: usize = 64;

/// The feature of `supra-indexer` that raises the column limit.
pub const WIDE_TABLES_FEATURE: &str = "64-column-tables";

/// A table: its columns, key and indexes, and where its rows come from.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// Its SQL name.
    pub name: String,
    /// Where its rows come from.
    pub origin: Origin,
    /// All its columns, in the order of a row's cells.
    pub columns: Vec<Column>,
    /// The names of the columns that identify a row. Rows are read in this order.
    pub key: Vec<String>,
    /// The names of the columns of each index.
    pub indexes: Vec<Vec<String>>,
    /// The entities that its rows name. They change nothing in the database, so no lock has them.
    pub references: Vec<Reference>,
}

/// Columns that hold the key of an entity.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// The entity's table.
    pub table: String,
    /// One column for each of that key, in its order.
    pub columns: Vec<String>,
}

/// Where the rows of a table come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// One row for each event, call, instruction or object of a type.
    Event(EventOrigin),
    /// State that a reducer or a rollup derives from other tables.
    Entity(EntityOrigin),
    /// The library writes it, and creates it with SQL of its own. The definition has the columns
    /// that clients see, and the order in which they page through it.
    Internal,
    /// The result of this `SELECT` over internal tables. Nothing is stored for it.
    Query(String),
}

/// The event that fills a table.
#[derive(Clone, Debug, PartialEq)]
pub struct EventOrigin {
    /// The name of the struct that defines the table.
    pub rust_struct: String,
    /// The chain that emits the event.
    pub chain: Chain,
    /// What each row stands for.
    pub subject: Subject,
    /// The event's type on chain, or the function that is called.
    pub event_type: StructType,
    /// Its later versions, in the order in which they were added.
    pub also: Vec<StructType>,
    /// What the struct asks to know of blocks.
    pub block_options: BlockOptions,
}

/// The struct that defines a table of state.
#[derive(Clone, Debug, PartialEq)]
pub struct EntityOrigin {
    /// Its name.
    pub rust_struct: String,
    /// Whether it is a rollup with `every`.
    pub has_periods: bool,
}

/// A column of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its SQL name.
    pub name: String,
    /// The shape of its values.
    pub shape: Shape,
    /// The on-chain name of the field that it holds, which identifies the column across renames.
    /// An entity's column has its own name here. A built-in one, which the library fills, has none.
    pub field: Option<String>,
    /// Whether it is stored so that SQL sorts it by value, and the same on both databases. The
    /// columns of events keep the first release's forms, which do not all sort so.
    pub is_sortable: bool,
}

impl EventOrigin {
    /// The event's type, and then each later version.
    pub fn versions(&self) -> impl Iterator<Item = &StructType> {
        [&self.event_type].into_iter().chain(&self.also)
    }

    /// Which built-in columns its table has.
    pub fn built_ins(&self) -> BuiltIns {
        BuiltIns::of(self.chain, self.subject, self.versions(), self.block_options)
    }
}

impl Table {
    /// The table of an event: the built-in columns of its chain, and then `fields`.
    pub fn of_event(
        name: String,
        event: EventOrigin,
        fields: Vec<Column>,
        indexes: Vec<Vec<String>>,
    ) -> Self {
        let built_ins = event.built_ins().columns().map(Column::from);
        Self {
            name,
            origin: Origin::Event(event),
            columns: built_ins.chain(fields).collect(),
            key: EVENT_KEY.map(str::to_owned).into(),
            indexes,
            references: Vec::new(),
        }
    }

    /// The table of an entity. Its columns are those of the key, then `values`, then `block_height`.
    pub fn of_entity(
        name: String,
        entity: EntityOrigin,
        key_fields: Vec<Column>,
        values: Vec<Column>,
        indexes: Vec<Vec<String>>,
    ) -> Self {
        let mut columns = key_fields;
        if entity.has_periods {
            columns.extend(PERIOD_KEY.map(Column::from));
        }
        let key = columns.iter().map(|column| column.name.clone()).collect();
        columns.extend(values);
        columns.push(CHANGED_AT.into());
        Self { name, origin: Origin::Entity(entity), columns, key, indexes, references: Vec::new() }
    }

    /// One of the library's tables, without indexes.
    pub fn internal(name: &str, key: &[&str], columns: Vec<Column>) -> Self {
        Self {
            name: name.to_owned(),
            origin: Origin::Internal,
            columns,
            key: key.iter().map(|&column| column.to_owned()).collect(),
            indexes: Vec::new(),
            references: Vec::new(),
        }
    }

    /// The event that fills it, if one does.
    pub fn event(&self) -> Option<&EventOrigin> {
        match &self.origin {
            Origin::Event(event) => Some(event),
            Origin::Entity(_) | Origin::Internal | Origin::Query(_) => None,
        }
    }

    /// The entity that it holds, if it holds one.
    pub fn entity(&self) -> Option<&EntityOrigin> {
        match &self.origin {
            Origin::Entity(entity) => Some(entity),
            Origin::Event(_) | Origin::Internal | Origin::Query(_) => None,
        }
    }

    /// The name of the struct that defines it, if one does.
    pub fn rust_struct(&self) -> Option<&str> {
        match &self.origin {
            Origin::Event(event) => Some(&event.rust_struct),
            Origin::Entity(entity) => Some(&entity.rust_struct),
            Origin::Internal | Origin::Query(_) => None,
        }
    }

    /// The column called `name`.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The position in a row of the column called `name`.
    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// The position in a row of each column of the key.
    pub fn key_positions(&self) -> Vec<usize> {
        self.key.iter().filter_map(|name| self.position_of(name)).collect()
    }

    /// The name of each column.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The SQL type of each column.
    pub fn column_types(&self) -> Vec<ColumnType> {
        self.columns.iter().map(Column::column_type).collect()
    }

    /// The columns that the library fills.
    pub fn built_ins(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.is_built_in())
    }

    /// The columns that hold fields, each after its field's on-chain name.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.columns.iter().filter_map(|column| Some((column.field.as_deref()?, column)))
    }

    /// The same without the copies of nested fields, whose names are paths.
    pub fn on_chain_fields(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.fields().filter(|(field, _)| !field.contains('.'))
    }

    /// The column that holds the on-chain `field`.
    pub fn column_of(&self, field: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.field.as_deref() == Some(field))
    }

    /// The on-chain name of the field in the column `name`, if there is one and it holds a field.
    pub fn field_in(&self, name: &str) -> Option<&str> {
        self.column(name)?.field.as_deref()
    }

    /// Changes when the table's fields do, but not when an event's columns are renamed. An entity's
    /// also changes with its key, and with an index that its stored rows may not fit.
    ///
    /// Checkpoints store it, so it can never be computed in another way.
    pub fn fingerprint(&self) -> String {
        let fields = self.fields().map(|(field, column)| format!("{field}: {}", column.shape));
        let mut fields: Vec<_> = fields.collect();
        match self.event().map(|event| event.chain.spec().encoding) {
            // Bytes are read in the order of the fields, so there the order matters.
            Some(Encoding::Binary(_)) => {}
            Some(Encoding::Json) | None => fields.sort(),
        }
        if self.entity().is_some() {
            fields.push(format!("key ({})", self.key.join(", ")));
            let indexes = self.indexes_that_limit_values().map(|index| index.join(", "));
            fields.extend(BTreeSet::from_iter(indexes));
        }
        format!("{:016x}", stable_hash(&fields.join(", ")))
    }
}

impl From<BuiltIn> for Column {
    fn from(column: BuiltIn) -> Self {
        Self::built_in(column.name, column.shape.clone())
    }
}

impl Column {
    /// A column that the library fills.
    pub fn built_in(name: &str, shape: Shape) -> Self {
        Self { name: name.to_owned(), shape, field: None, is_sortable: false }
    }

    /// Like [`Self::built_in`], for one value that is never NULL.
    pub fn built_in_scalar(name: &str, scalar: Scalar) -> Self {
        Self::built_in(name, Shape::Scalar(scalar))
    }

    /// A column that holds the on-chain `field`.
    pub fn of_field(name: &str, field: &str, shape: Shape) -> Self {
        Self { name: name.to_owned(), shape, field: Some(field.to_owned()), is_sortable: false }
    }

    /// A column that holds a field of an entity.
    pub fn of_entity(name: &str, shape: Shape) -> Self {
        Self { is_sortable: true, ..Self::of_field(name, name, shape) }
    }

    /// How its values are held.
    pub fn column_type(&self) -> ColumnType {
        match self.shape.column_type() {
            ColumnType::I128 if self.is_sortable => ColumnType::SortableI128,
            column_type => column_type,
        }
    }

    /// Whether the library fills it.
    pub fn is_built_in(&self) -> bool {
        self.field.is_none()
    }

    /// Whether the values stored in this column are still right for a field of the shape `new`.
    pub fn keeps_rows_as(&self, new: &Shape) -> bool {
        self.shape.column_type() == new.column_type()
            && (new.is_optional() || !self.shape.is_optional())
            && compare(&self.name, new, &self.shape, Against::StoredRows).is_empty()
    }
}
