//! `/openapi.json`, made from the same columns that answer the queries.

mod fixed_routes;
mod parameters;
mod schemas;
mod table_routes;

use serde_json::{Map, Value, json};

use schemas::{object, plain};

use super::reply::JSON;
use super::{Api, activity};

pub(super) fn document(api: &Api) -> Value {
    let mut document = Document::default();
    document.add_fixed_routes();
    for route in &api.internal_routes {
        document.add_internal_route(route);
    }
    for (table, relation) in api.tables.documented() {
        document.add_table_routes(table, &relation);
    }
    document.add_activity_routes(&activity::relations(&api.tables));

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

    /// Returns a reference to it.
    fn define(&mut self, name: &str, schema: Value) -> Value {
        self.schemas.insert(name.to_owned(), schema);
        json!({ "$ref": format!("#/components/schemas/{name}") })
    }
}
