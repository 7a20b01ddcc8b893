//! `/openapi.json`, made from the same columns that answer the queries.

use serde_json::{Map, Value, json};

use super::query::{OPERATORS, PAGING_PARAMETERS};
use super::relation::Relation;
use super::reply::JSON;
use super::{Api, DEFAULT_PAGE_ROWS, EventTable, MAX_PAGE_ROWS};
use crate::db::catalog::{InternalRoute, RouteRows};
use crate::db::column::Kind;

pub(super) fn document(api: &Api) -> Value {
    let mut document = Document::default();
    document.add_fixed_routes();
    for route in &api.internal_routes {
        document.add_internal_route(route);
    }
    for table in &api.tables {
        document.add_event_routes(table);
    }

    let mut json = json!({
        "openapi": "3.1.0",
        "info": { "title": "Indexed events", "version": "1" },
        "servers": [{ "url": "." }],
        "paths": document.paths,
        "components": { "schemas": document.schemas },
    });
    if api.settings.token.is_some() {
        json["components"]["securitySchemes"] =
            json!({ "token": { "type": "http", "scheme": "bearer" } });
        json["security"] = json!([{ "token": [] }]);
        for path in PROBES {
            json["paths"][path]["get"]["security"] = json!([]);
        }
    }
    json
}

/// They need no token, and are never refused for overload.
const PROBES: [&str; 2] = ["/health", "/ready"];

#[derive(Default)]
struct Document {
    paths: Map<String, Value>,
    schemas: Map<String, Value>,
}

impl Document {
    fn add(
        &mut self,
        path: &str,
        id: &str,
        summary: &str,
        mut parameters: Vec<Value>,
        (media, schema): (&str, Value),
    ) {
        let segments =
            path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        parameters.extend(segments.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": plain("string") })));
        let error = self.define("Refusal", object([("error", plain("string"))]));
        let refusal = |description: &str| {
            let retry_after = json!({ "description": "Seconds to wait, if the API is overloaded", "schema": plain("integer") });
            json!({ "description": description, "headers": { "Retry-After": retry_after }, "content": { JSON: { "schema": error } } })
        };
        let mut responses = json!({
            "200": { "description": summary, "content": { media: { "schema": schema } } },
            "default": { "description": "Why not", "content": { JSON: { "schema": error } } },
        });
        if !PROBES.contains(&path) {
            responses["429"] = refusal("Too many requests of this kind are open");
            responses["503"] = refusal("The API is overloaded, or the database is not ready");
        }
        let operation = json!({ "operationId": id, "summary": summary, "parameters": parameters, "responses": responses });
        self.paths.insert(path.to_owned(), json!({ "get": operation }));
    }

    fn add_list(&mut self, path: &str, id: &str, summary: &str, relation: &Relation) {
        let order = json!({ "type": "string", "enum": ["asc", "desc"], "default": if relation.is_newest_first { "desc" } else { "asc" } });
        let limit = json!({ "type": "integer", "minimum": 1, "maximum": MAX_PAGE_ROWS, "default": DEFAULT_PAGE_ROWS, "description": "A page of large rows has fewer; only a null `next` means the end" });
        let parameters = [query("order", &order), query("limit", &limit), after()]
            .into_iter()
            .chain(filters(relation));
        let page =
            object([("data", array(&self.row(relation))), ("next", or_null(plain("string")))]);
        let page = with_optional(page, "pruned_through", plain("integer"));
        let page = self.define(&format!("{}_page", relation.name()), page);
        self.add(path, id, summary, parameters.collect(), (JSON, page));
    }

    fn add_internal_route(&mut self, route: &InternalRoute) {
        let InternalRoute { table, path, operation_id, summary, rows } = route;
        let relation = Relation::new(table, rows.is_newest_first());
        match rows {
            RouteRows::All { .. } | RouteRows::ChildrenOf { .. } => {
                self.add_list(path, operation_id, summary, &relation);
            }
            RouteRows::ByKey => {
                let row = self.row(&relation);
                self.add(path, operation_id, summary, Vec::new(), (JSON, row));
            }
        }
    }

    fn add_event_routes(&mut self, EventTable { relation, event_type }: &EventTable) {
        let name = relation.name();
        self.add_list(
            &format!("/events/{name}"),
            &format!("list_events_{name}"),
            &format!("Stored `{event_type}` events"),
            relation,
        );
        let resume =
            json!({ "name": "Last-Event-ID", "in": "header", "schema": { "type": "string" } });
        self.add(
            &format!("/events/{name}/stream"),
            &format!("stream_events_{name}"),
            &format!("New `{event_type}` events as server-sent events, each a row with its cursor as the id"),
            filters(relation).chain([after(), resume]).collect(),
            ("text/event-stream", json!({ "type": "string" })),
        );
    }

    fn add_fixed_routes(&mut self) {
        let [text, integer, number, flag] =
            ["string", "integer", "number", "boolean"].map(|ty| move || plain(ty));
        let event =
            object([("table", text()), ("block_height", integer()), ("event_index", integer())]);
        let problem = self.define(
            "Problem",
            object([("state", text()), ("reason", text()), ("event", or_null(event))]),
        );
        let live = self.define(
            "Live",
            object([
                ("activity", text()),
                ("reason", or_null(text())),
                ("lag_blocks", integer()),
                ("share_done", number()),
                ("events", integer()),
                ("events_per_second", number()),
                ("seconds_left", or_null(number())),
            ]),
        );
        let entry = |specific: Vec<(&'static str, Value)>| {
            let common = [
                ("name", text()),
                ("state", text()),
                ("first_block", integer()),
                ("block_height", or_null(integer())),
                ("problem", or_null(problem.clone())),
                ("live", or_null(live.clone())),
            ];
            object(common.into_iter().chain(specific))
        };
        let collector = self.define(
            "Collector",
            with_optional(
                entry(vec![
                    ("event_type", or_null(text())),
                    ("unresolved_errors", integer()),
                    ("possible_losses", integer()),
                ]),
                "pruned_through",
                integer(),
            ),
        );
        let projection = self.define(
            "Projection",
            with_optional(
                entry(vec![
                    ("version", or_null(integer())),
                    ("inputs", array(&text())),
                    ("lag_blocks", integer()),
                ]),
                "rebuild",
                object([("of", text()), ("share_done", number())]),
            ),
        );
        let verdict =
            || [("ready", flag()), ("reasons", array(&text())), ("warnings", array(&text()))];
        let status = [
            ("chain", text()),
            ("chain_id", or_null(text())),
            ("tip_height", or_null(integer())),
            ("node_stream", text()),
            ("collectors", array(&collector)),
            ("projections", array(&projection)),
        ];
        let status = object(status.into_iter().chain(verdict()));
        let notices = array(&object([("event_type", text()), ("message", text())]));
        let status = self.define("Status", with_optional(status, "notices", notices));
        let readiness = self.define("Readiness", object(verdict()));
        let column =
            object([("name", text()), ("type", text()), ("nullable", flag()), ("indexed", flag())]);
        let table = self.define(
            "Table",
            object([("name", text()), ("event", text()), ("columns", array(&column))]),
        );

        let routes = [
            ("/health", "Whether the process is alive", (JSON, object([("alive", flag())]))),
            ("/ready", "Whether it is up to date", (JSON, readiness)),
            ("/status", "How far each table and projection has come", (JSON, status)),
            ("/metrics", "Metrics for Prometheus", ("text/plain", text())),
            (
                "/events",
                "The tables of events, and their columns",
                (JSON, object([("data", array(&table))])),
            ),
        ];
        for (path, summary, reply) in routes {
            self.add(path, &path.replace('/', "get_"), summary, Vec::new(), reply);
        }
        let responses = &mut self.paths["/ready"]["get"]["responses"];
        responses["503"] = responses["200"].clone();
    }

    fn row(&mut self, relation: &Relation) -> Value {
        let properties = relation.columns.iter().map(|column| {
            let schema = schema_of(column.kind);
            // The schema of JSON allows null already.
            let needs_null = column.nullable && column.kind != Kind::Json;
            (column.name.as_str(), if needs_null { or_null(schema) } else { schema })
        });
        self.define(&format!("{}_row", relation.name()), object(properties))
    }

    /// Returns a reference to it.
    fn define(&mut self, name: &str, schema: Value) -> Value {
        self.schemas.insert(name.to_owned(), schema);
        json!({ "$ref": format!("#/components/schemas/{name}") })
    }
}

fn filters(relation: &Relation) -> impl Iterator<Item = Value> {
    relation.columns.iter().flat_map(|column| {
        // An address may be given in any spelling, and JSON is given as text.
        let is_loose = matches!(column.kind, Kind::Address | Kind::Bytes | Kind::Json);
        let schema = if is_loose { plain("string") } else { schema_of(column.kind) };
        let operators =
            OPERATORS.iter().take(if column.kind == Kind::Json { 1 } else { OPERATORS.len() });
        operators.map(move |(operator, _)| {
            match *operator == "eq" && !PAGING_PARAMETERS.contains(&column.name.as_str()) {
                true => query(&column.name, &schema),
                false => query(&format!("{}.{operator}", column.name), &schema),
            }
        })
    })
}

fn schema_of(kind: Kind) -> Value {
    let text = |pattern| json!({ "type": "string", "pattern": pattern });
    match kind {
        Kind::Boolean => plain("boolean"),
        Kind::Integer => json!({ "type": "integer", "format": "int64" }),
        Kind::Number => json!({ "type": "number", "format": "double" }),
        Kind::BigInteger => text("^-?[0-9]+$"),
        Kind::Address => text("^0x[0-9a-f]{64}$"),
        Kind::Pubkey => text("^[1-9A-HJ-NP-Za-km-z]{32,44}$"),
        Kind::String => plain("string"),
        Kind::Bytes => text("^0x([0-9a-f]{2})*$"),
        Kind::Time => json!({ "type": "string", "format": "date-time", "description": "In UTC" }),
        Kind::Json => json!({}),
    }
}

fn after() -> Value {
    query(
        "after",
        &json!({ "type": "string", "minLength": 1, "description": "The cursor of the last row that you have" }),
    )
}

fn query(name: &str, schema: &Value) -> Value {
    json!({ "name": name, "in": "query", "schema": schema })
}

fn plain(ty: &str) -> Value {
    json!({ "type": ty })
}

fn array(item: &Value) -> Value {
    json!({ "type": "array", "items": item })
}

fn or_null(schema: Value) -> Value {
    json!({ "anyOf": [schema, plain("null")] })
}

fn object<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties: Map<_, _> =
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({ "type": "object", "required": Value::from_iter(properties.keys().cloned()), "properties": properties })
}

/// Adds a property that `object` need not have.
fn with_optional(mut object: Value, name: &str, schema: Value) -> Value {
    object["properties"][name] = schema;
    object
}
