//! A [`Relation`] whose columns are read from the database: a table or a view of the user's own, or
//! an entity's table that another version of the program has defined.

use supra_indexer_model::built_in::EVENT_KEY;
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{Backend, ColumnType};

use super::sql::Scope;
use super::{Relation, RelationKind};
use crate::db::column::{ClientColumn, Kind};
use crate::db::live_schema::LiveColumn;
use crate::db::live_table::LiveTable;

/// The hidden column that numbers the rows which a table without a key has several times.
const COPY_NUMBER: &str = "copy number";

/// Text of SQLite's, whatever collation its column declares.
const BY_BYTES: &str = "{} COLLATE BINARY";

/// A column as clients get it, and the SQL that makes it so. `{}` stands for the stored column.
type Conversion = (Kind, ColumnType, &'static str);

impl Relation {
    /// A column of `live` that has the name and the SQL type of one that is `known` is read as that one is.
    pub fn of_live(
        live: &LiveTable,
        kind: RelationKind,
        known: &[ClientColumn],
        backend: Backend,
    ) -> Self {
        let table = quoted(&live.name);
        let mut columns = Vec::new();
        let mut expressions = Vec::new();
        let mut converted = Vec::new();
        for stored in &live.columns {
            let (column, template) = describe(stored, known, backend);
            let value = template.replace("{}", &qualified_list(&live.name, [&stored.name]));
            expressions.push(format!("{value} AS {}", quoted(&stored.name)));
            let is_converted = !["{}", BY_BYTES].contains(&template);
            converted.extend(is_converted.then_some(&stored.name));
            // SQLite makes NULL of what it cannot read as a time.
            let may_be_unreadable =
                is_converted && column.kind == Kind::Time && backend == Backend::Sqlite;
            let is_in_key = live.key.contains(&stored.name);
            let mut key_and_indexes = [&live.key].into_iter().chain(&live.indexes);
            columns.push(ClientColumn {
                nullable: may_be_unreadable || !(stored.is_required || is_in_key),
                has_byte_order: stored.has_byte_order,
                indexed: key_and_indexes.any(|index| index.first() == Some(&stored.name)),
                ..column
            });
        }
        let mut this = Self {
            name: live.name.clone(),
            kind,
            table: None,
            source: format!("(SELECT {} FROM {table})", expressions.join(", ")),
            visible_count: columns.len(),
            columns,
            key: Vec::new(),
            indexes: Vec::new(),
            references: Vec::new(),
        };
        this.key = this.positions_of(&live.key);
        if this.key.is_empty() {
            this.make_up_key(backend);
        } else {
            // An index has the stored values, and so serves no query on converted ones.
            for index in [&live.key].into_iter().chain(&live.indexes) {
                if !index.iter().any(|name| converted.contains(&name)) {
                    this.add_index(index, None);
                }
            }
        }
        this
    }

    /// Takes all columns that have an order for the key, with a number for the rows that they leave equal.
    fn make_up_key(&mut self, backend: Backend) {
        let scope = Scope::new(self, backend);
        let (ordered, json): (Vec<_>, Vec<_>) =
            self.visible().partition(|&column| self.columns[column].kind != Kind::Json);
        let clause = |keywords: &str, terms: Vec<String>| match terms.is_empty() {
            true => String::new(),
            false => format!("{keywords} {}", terms.join(", ")),
        };
        let partition = clause("PARTITION BY", ordered.iter().map(|&at| scope.name(at)).collect());
        let order = clause("ORDER BY", json.iter().map(|&at| scope.name(at)).collect());
        self.source = format!(
            "(SELECT *, row_number() OVER ({partition} {order}) AS {} FROM {})",
            quoted(COPY_NUMBER),
            scope.source()
        );
        self.key = ordered;
        self.key.push(self.columns.len());
        let number = ClientColumn::new(COPY_NUMBER, Kind::Integer, ColumnType::BigInt);
        self.columns.push(ClientColumn { nullable: false, ..number });
    }
}

fn describe(
    stored: &LiveColumn,
    known: &[ClientColumn],
    backend: Backend,
) -> (ClientColumn, &'static str) {
    let is_same = |known: &&ClientColumn| {
        known.name == stored.name && known.stored_as.sql(backend) == stored.sql_type
    };
    let mut same = known.iter().filter(is_same);
    if let Some(first) = same.next()
        && same.all(|other| other.kind == first.kind)
    {
        return (first.clone(), "{}");
    }
    let (mut kind, stored_as, template) = match backend {
        Backend::Postgres => of_postgres(&stored.sql_type),
        Backend::Sqlite => of_sqlite(&stored.sql_type),
    };
    if kind == Kind::BigInteger && EVENT_KEY.contains(&&*stored.name) {
        kind = Kind::Integer;
    }
    (ClientColumn::new(&stored.name, kind, stored_as), template)
}

fn of_postgres(sql_type: &str) -> Conversion {
    let first_word = sql_type.split([' ', '(']).next().unwrap_or_default();
    match first_word {
        _ if sql_type.ends_with("[]") => (Kind::Json, ColumnType::Json, "to_jsonb({})"),
        "json" | "jsonb" => (Kind::Json, ColumnType::Json, "{}::jsonb"),
        "boolean" => (Kind::Boolean, ColumnType::Bool, "{}"),
        "smallint" => (Kind::Integer, ColumnType::SmallInt, "{}"),
        "integer" => (Kind::Integer, ColumnType::Integer, "{}"),
        "bigint" => (Kind::BigInteger, ColumnType::BigInt, "{}"),
        "numeric" => (Kind::Decimal, ColumnType::Text, "{}"),
        "double" => (Kind::Number, ColumnType::Float, "{}"),
        // By way of text, 0.1 stays 0.1.
        "real" => (Kind::Number, ColumnType::Float, "{}::text::float8"),
        "bytea" => (Kind::Bytes, ColumnType::Bytes, "{}"),
        "timestamp" if sql_type.ends_with("with time zone") => (Kind::Time, ColumnType::Time, "{}"),
        "timestamp" | "date" => (Kind::Time, ColumnType::Time, "{}::timestamp AT TIME ZONE 'UTC'"),
        "text" => (Kind::String, ColumnType::Text, "{}"),
        _ if sql_type.starts_with("character varying") => (Kind::String, ColumnType::Text, "{}"),
        _ => (Kind::String, ColumnType::Text, "{}::text"),
    }
}

/// SQLite takes any words for a type, and goes by the parts that they contain.
fn of_sqlite(sql_type: &str) -> Conversion {
    // SQLite's own functions keep only milliseconds.
    const TIME: &str = "iif(length({}) = 27 AND {} LIKE '%Z', {}, \
                        strftime('%Y-%m-%dT%H:%M:%f000Z', {}, 'auto'))";

    let has = |parts: &[&str]| parts.iter().any(|part| sql_type.contains(part));
    if has(&["bool"]) {
        (Kind::Boolean, ColumnType::Bool, "{}")
    } else if has(&["bigint", "int8"]) {
        (Kind::BigInteger, ColumnType::BigInt, "{}")
    } else if has(&["int"]) {
        (Kind::Integer, ColumnType::BigInt, "{}")
    } else if has(&["real", "floa", "doub"]) {
        (Kind::Number, ColumnType::Float, "{}")
    } else if has(&["timestamp", "date"]) {
        (Kind::Time, ColumnType::Time, TIME)
    } else if has(&["json"]) {
        (Kind::Json, ColumnType::Json, "json({})")
    } else if has(&["blob", "bytea"]) {
        (Kind::Bytes, ColumnType::Bytes, "{}")
    } else if has(&["num", "dec"]) || sql_type.is_empty() {
        (Kind::Decimal, ColumnType::Text, "__decimal({})")
    } else if has(&["text", "char", "clob"]) {
        (Kind::String, ColumnType::Text, BY_BYTES)
    } else {
        (Kind::String, ColumnType::Text, "CAST({} AS text) COLLATE BINARY")
    }
}
