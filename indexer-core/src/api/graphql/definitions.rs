//! The text of the schema, with the names that Hasura gives to each table's types.

use serde_json::Value;
use supra_indexer_model::table::ColumnType;

use super::model::{Member, Model, Table};
use crate::api::tables::Source;
use crate::db::column::{ClientColumn, Kind};
use crate::query::Function;

/// Each with its description, unless GraphQL has it built in.
const SCALARS: [(&str, Option<&str>); 10] = [
    ("Boolean", None),
    ("Int", None),
    ("String", None),
    ("smallint", Some("An integer of up to 16 bits.")),
    (
        "bigint",
        Some(
            "An integer of up to 64 bits. It is a string, unless it is a height, an index, a period or a `u32`.",
        ),
    ),
    ("numeric", Some("A number of any size, as a string. A query may give it as a number too.")),
    ("float8", Some("A float of 64 bits.")),
    ("bytea", Some("Bytes, as `0x` and hex.")),
    (
        "timestamptz",
        Some(
            "A time in RFC 3339. A query may also give a date, `now`, or a time ago such as `-24h`.",
        ),
    ),
    ("jsonb", Some("Any JSON.")),
];

/// The types that no table brings, apart from the scalars and their comparisons.
const OTHER_TYPES: [&str; 6] =
    ["Float", "ID", "order_by", "cursor_ordering", "query_root", "subscription_root"];

const FIXED_DEFINITIONS: &str = r#"
    schema { query: query_root subscription: subscription_root }
    "`asc` has nulls last, and `desc` has them first."
    enum order_by { asc asc_nulls_first asc_nulls_last desc desc_nulls_first desc_nulls_last }
    enum cursor_ordering { ASC DESC }
"#;

/// What follows a table's name in the names of its types and of its fields at the root.
const ENDINGS: [&str; 13] = [
    "",
    "_by_pk",
    "_stream",
    "_bool_exp",
    "_order_by",
    "_select_column",
    "_stream_cursor_input",
    "_stream_cursor_value_input",
    "_aggregate",
    "_aggregate_fields",
    "_aggregate_order_by",
    "_aggregate_bool_exp",
    "_aggregate_bool_exp_count",
];

/// The names that a table cannot take.
pub(super) fn fixed_names() -> impl Iterator<Item = String> {
    let of_scalars = SCALARS.iter().flat_map(|(name, _)| [name.to_string(), comparison(name)]);
    of_scalars.chain(OTHER_TYPES.map(str::to_owned))
}

/// The names that a table may need.
pub(super) fn names_of_table(table: &str) -> Vec<String> {
    let of_functions = Function::ALL.into_iter().flat_map(|function| {
        ["fields", "order_by"].map(|end| format!("{table}_{}_{end}", function.name()))
    });
    ENDINGS.iter().map(|end| format!("{table}{end}")).chain(of_functions).collect()
}

/// The name that Hasura gives to the type of `column` on Postgres.
fn scalar(column: &ClientColumn) -> &'static str {
    match column.stored_as {
        _ if column.kind == Kind::Decimal => "numeric",
        ColumnType::Bool => "Boolean",
        ColumnType::SmallInt => "smallint",
        ColumnType::Integer => "Int",
        ColumnType::BigInt => "bigint",
        ColumnType::U64
        | ColumnType::U128
        | ColumnType::U256
        | ColumnType::I128
        | ColumnType::SortableI128 => "numeric",
        ColumnType::Float => "float8",
        ColumnType::Text => "String",
        ColumnType::Bytes => "bytea",
        ColumnType::Json => "jsonb",
        ColumnType::Time => "timestamptz",
    }
}

fn comparison(scalar: &str) -> String {
    format!("{scalar}_comparison_exp")
}

/// The library lays them out for people.
#[derive(Default)]
struct Definitions(String);

impl Definitions {
    /// Adds `heading { members }`, and returns true, unless there are none.
    fn add(&mut self, heading: &str, members: impl IntoIterator<Item = String>) -> bool {
        let members = Vec::from_iter(members);
        if !members.is_empty() {
            self.0 += &format!("{heading} {{ {} }}\n", members.join(" "));
        }
        !members.is_empty()
    }
}

pub(super) fn write(model: &Model) -> String {
    let mut all = Definitions(FIXED_DEFINITIONS.to_owned());
    let queries = || model.tables.iter().flat_map(root_fields);
    all.add("type query_root", queries());
    all.add("type subscription_root", queries().chain(model.tables.iter().map(stream_field)));
    for (position, table) in model.tables.iter().enumerate() {
        add_row_types(&mut all, model, table);
        add_aggregate_types(&mut all, table);
        add_stream_types(&mut all, table);
        let is_its_aggregate =
            |member: &Member| matches!(member, Member::Aggregate(it) if it.target == position);
        if model.tables.iter().flat_map(|other| other.members.values()).any(is_its_aggregate) {
            add_types_for_parents(&mut all, table);
        }
    }
    for (name, description) in SCALARS {
        add_scalar(&mut all, name, description);
    }
    all.0
}

fn list_arguments(table: &str) -> String {
    format!(
        "(where: {table}_bool_exp, order_by: [{table}_order_by!], \
         distinct_on: [{table}_select_column!], limit: Int, offset: Int)"
    )
}

fn root_fields(table: &Table) -> Vec<String> {
    let (name, arguments) = (table.name(), list_arguments(table.name()));
    let mut fields = vec![
        format!("{name}{arguments}: [{name}!]!"),
        format!("{name}_aggregate{arguments}: {name}_aggregate!"),
    ];
    if let Some(key) = table.key() {
        let key = key.iter().map(|column| format!("{}: {}!", column.name, scalar(column)));
        fields.push(format!("{name}_by_pk({}): {name}", Vec::from_iter(key).join(", ")));
    }
    fields
}

fn stream_field(table: &Table) -> String {
    let name = table.name();
    format!(
        "{name}_stream(batch_size: Int!, cursor: [{name}_stream_cursor_input]!, \
         where: {name}_bool_exp): [{name}!]!"
    )
}

fn add_row_types(all: &mut Definitions, model: &Model, table: &Table) {
    let name = table.name();
    let mut outputs = Vec::new();
    let mut filters =
        vec![format!("_and: [{name}_bool_exp!] _or: [{name}_bool_exp!] _not: {name}_bool_exp")];
    let mut orders = Vec::new();
    for (field, member) in &table.members {
        match member {
            Member::Column(position) => {
                let column = &table.relation.columns[*position];
                let is_required = if column.nullable { "" } else { "!" };
                outputs.push(format!("{field}: {}{is_required}", scalar(column)));
                filters.push(format!("{field}: {}", comparison(scalar(column))));
                orders.extend((column.kind != Kind::Json).then(|| format!("{field}: order_by")));
            }
            Member::One(relationship) => {
                let target = model.tables[relationship.target].name();
                outputs.push(format!("{field}: {target}"));
                filters.push(format!("{field}: {target}_bool_exp"));
                orders.push(format!("{field}: {target}_order_by"));
            }
            Member::Many(relationship) => {
                let target = model.tables[relationship.target].name();
                outputs.push(format!("{field}{}: [{target}!]!", list_arguments(target)));
                filters.push(format!("{field}: {target}_bool_exp"));
            }
            Member::Aggregate(relationship) => {
                let target = model.tables[relationship.target].name();
                outputs.push(format!("{field}{}: {target}_aggregate!", list_arguments(target)));
                filters.push(format!("{field}: {target}_aggregate_bool_exp"));
                orders.push(format!("{field}: {target}_aggregate_order_by"));
            }
        }
    }
    all.add(&format!("{} type {name}", description(table)), outputs);
    all.add(&format!("input {name}_bool_exp"), filters);
    all.add(&format!("input {name}_order_by"), orders);
    all.add(&format!("enum {name}_select_column"), table.columns().map(|it| it.name.clone()));
}

/// A string of JSON is one of GraphQL too.
fn description(table: &Table) -> Value {
    Value::from(match &table.served.source {
        Source::Event { event_type } => format!("One `{event_type}`."),
        Source::Entity { writer, .. } => format!("A row that `{writer}` keeps."),
        Source::Own { .. } | Source::Internal => format!("A row of `{}`.", table.name()),
    })
}

fn add_aggregate_types(all: &mut Definitions, table: &Table) {
    let name = table.name();
    let mut fields =
        vec![format!("count(columns: [{name}_select_column!], distinct: Boolean): Int!")];
    for function in Function::ALL {
        let result = |column: &ClientColumn| {
            Some(format!("{}: {}", column.name, scalar(&function.output(column)?)))
        };
        let results = format!("{name}_{}_fields", function.name());
        if all.add(&format!("type {results}"), table.columns().filter_map(result)) {
            fields.push(format!("{}: {results}", function.name()));
        }
    }
    all.add(&format!("type {name}_aggregate_fields"), fields);
    let parts = format!("aggregate: {name}_aggregate_fields nodes: [{name}!]!");
    all.add(&format!("type {name}_aggregate"), [parts]);
}

fn add_stream_types(all: &mut Definitions, table: &Table) {
    let name = table.name();
    let values = format!("{name}_stream_cursor_value_input");
    let ordered = table.columns().filter(|column| column.kind != Kind::Json);
    all.add(&format!("input {values}"), ordered.map(|it| format!("{}: {}", it.name, scalar(it))));
    let cursor = format!("initial_value: {values}! ordering: cursor_ordering");
    all.add(&format!("input {name}_stream_cursor_input"), [cursor]);
}

/// The types with which another table is filtered and sorted by measures of this one.
fn add_types_for_parents(all: &mut Definitions, table: &Table) {
    let name = table.name();
    let count = format!("{name}_aggregate_bool_exp_count");
    all.add(&format!("input {name}_aggregate_bool_exp"), [format!("count: {count}")]);
    let parts = format!(
        "predicate: Int_comparison_exp! filter: {name}_bool_exp \
         arguments: [{name}_select_column!] distinct: Boolean"
    );
    all.add(&format!("input {count}"), [parts]);

    let mut orders = vec!["count: order_by".to_owned()];
    for function in Function::ALL {
        let columns = table.columns().filter(|column| function.output(column).is_some());
        let order = format!("{name}_{}_order_by", function.name());
        if all.add(&format!("input {order}"), columns.map(|it| format!("{}: order_by", it.name))) {
            orders.push(format!("{}: {order}", function.name()));
        }
    }
    all.add(&format!("input {name}_aggregate_order_by"), orders);
}

fn add_scalar(all: &mut Definitions, name: &str, description: Option<&str>) {
    if let Some(description) = description {
        all.0 += &format!("{} scalar {name}\n", Value::from(description));
    }
    let of_any =
        format!("_eq: {name} _neq: {name} _in: [{name}!] _nin: [{name}!] _is_null: Boolean");
    let of_order = format!("_gt: {name} _gte: {name} _lt: {name} _lte: {name}");
    let others = match name {
        "String" => of_order + " _like: String _nlike: String _ilike: String _nilike: String",
        "jsonb" => "_contains: jsonb _contained_in: jsonb \
                    _has_key: String _has_keys_any: [String!] _has_keys_all: [String!]"
            .to_owned(),
        _ => of_order,
    };
    all.add(&format!("input {}", comparison(name)), [of_any, others]);
}
