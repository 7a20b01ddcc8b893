//! The routes whose parameters and replies follow from tables.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Document;
use super::parameters::{self, cursor, filters, names, paging, query, related_filters, resuming};
use super::schemas::{self, array, object, or_null, partial, plain, with_optional};
use crate::api::reply::JSON;
use crate::api::tables::{ServedTable, Source};
use crate::db::catalog::{InternalRoute, RouteRows};
use crate::db::column::{ClientColumn, Kind};
use crate::query::parse::{AGGREGATE_PARAMETERS, Syntax};
use crate::query::{Function, MAX_GROUPS, Measure, Relation, RelationKind};

impl Document {
    pub(super) fn add_internal_route(&mut self, route: &InternalRoute) {
        let InternalRoute { table, path, operation_id, summary, rows } = route;
        let relation = Relation::of(table, RelationKind::Internal);
        match rows {
            RouteRows::All { .. } | RouteRows::ChildrenOf { .. } => {
                let syntax = Syntax::BothWays { is_newest_first: rows.is_newest_first() };
                self.add_list(path, operation_id, summary, &relation, syntax);
            }
            RouteRows::ByKey => {
                let row = self.row(&relation);
                self.add(path, operation_id, summary, Vec::new(), (JSON, row));
            }
        }
    }

    pub(super) fn add_table_routes(&mut self, table: &ServedTable, relation: &Relation) {
        let name = &table.name;
        self.add_table_page(name, relation);
        self.add_aggregate(name, relation);
        let summary = match table.source {
            Source::Event { event_type } => {
                let (path, id) = (format!("/events/{name}"), format!("events_{name}"));
                let summary = format!("Stored `{event_type}` events");
                self.add_list(&path, &format!("list_{id}"), &summary, relation, Syntax::Forward);
                let summary = format!(
                    "New `{event_type}` events as server-sent events, each a row with its cursor as the id"
                );
                self.add_stream(
                    &path,
                    &id,
                    &summary,
                    filters(relation, Syntax::Forward.parameters()),
                );
                summary
            }
            Source::Entity { .. } => format!(
                "The changed rows of `{name}` as server-sent events, and events named `removed` and `reload`"
            ),
            Source::Own { .. } | Source::Internal => return,
        };
        let mut parameters = filters(relation, Syntax::Full.parameters());
        parameters.extend(parameters::select(relation));
        self.add_stream(
            &format!("/tables/{name}"),
            &format!("tables_{name}"),
            &summary,
            parameters,
        );
    }

    pub(super) fn add_activity_routes(&mut self, relations: &[Arc<Relation>]) {
        let mut address = query("address", plain("string"));
        address["required"] = true.into();
        let tables = names("table", relations.iter().map(|relation| relation.name.clone()));
        let choice = Vec::from_iter([address].into_iter().chain(tables));
        let entries = relations.iter().map(|relation| {
            object([("table", json!({ "const": relation.name })), ("row", self.row(relation))])
        });
        let entry = match Vec::from_iter(entries) {
            entries if entries.is_empty() => plain("object"),
            entries => json!({ "oneOf": entries }),
        };
        let page = self.define("Activity", schemas::page(&entry));
        let summary = "The events that have an address in an indexed column, newest first";
        self.add(
            "/activity",
            "list_activity",
            summary,
            [paging(true), choice.clone()].concat(),
            (JSON, page),
        );
        self.add_stream("/activity", "activity", "The new ones, as server-sent events", choice);
    }

    fn add_list(
        &mut self,
        path: &str,
        id: &str,
        summary: &str,
        relation: &Relation,
        syntax: Syntax,
    ) {
        let mut parameters = paging(syntax.is_newest_first());
        let mut page = schemas::page(&self.row(relation));
        if syntax.can_go_back() {
            parameters.push(cursor("before", "first"));
            page = with_optional(page, "previous", or_null(plain("string")));
        }
        parameters.extend(filters(relation, syntax.parameters()));
        let page = self.define(&format!("{}_page", relation.name), page);
        self.add(path, id, summary, parameters, (JSON, page));
    }

    fn add_table_page(&mut self, name: &str, relation: &Relation) {
        let mut parameters = paging(false);
        // A client that sent the default of `order` could not send `sort`.
        parameters[0] = query("order", json!({ "type": "string", "enum": ["asc", "desc"] }));
        parameters.push(cursor("before", "first"));
        parameters.extend(parameters::sort(relation.visible_columns()));
        parameters.extend(parameters::select(relation));
        parameters.extend(filters(relation, Syntax::Full.parameters()));
        parameters.extend(related_filters(relation));
        // With `select`, a row may lack any column.
        let row = partial(schemas::row(relation.visible_columns()));
        let mut page = schemas::page(&self.define(&format!("tables.{name}.row"), row));
        page = with_optional(page, "previous", or_null(plain("string")));
        page["required"] = json!(["data", "next", "previous"]);
        let (path, id) = (format!("/tables/{name}"), format!("list_tables_{name}"));
        self.add(&path, &id, &format!("A page of `{name}`"), parameters, (JSON, page));
    }

    fn add_aggregate(&mut self, name: &str, relation: &Relation) {
        let columns = relation.visible_columns();
        let name_of = |column: &ClientColumn| column.name.clone();
        let mut outputs =
            Vec::from_iter(columns.iter().filter(|it| it.kind != Kind::Json).cloned());
        let limit = json!({ "type": "integer", "minimum": 1, "maximum": MAX_GROUPS });
        let mut parameters = vec![query("count", plain("boolean")), query("limit", limit)];
        parameters.extend(names("group", outputs.iter().map(name_of)));
        let mut measures = vec![Measure::count_column()];
        for function in Function::ALL {
            let inputs = columns.iter().filter(|column| function.output(column).is_some());
            parameters.extend(names(function.name(), inputs.map(name_of)));
            measures.extend(columns.iter().filter_map(|column| function.output(column)));
        }
        // A column such as `count` means the group or the measure, whichever the query has.
        let is_ambiguous = |a: &ClientColumn| measures.iter().any(|b| a.name == b.name);
        let ambiguous = Vec::from_iter(outputs.extract_if(.., |column| is_ambiguous(column)));
        outputs.extend(measures);
        parameters.extend(parameters::sort(&outputs));
        parameters.extend(filters(relation, AGGREGATE_PARAMETERS));
        parameters.extend(related_filters(relation));

        let any_value = |group, column: ClientColumn| with_optional(group, &column.name, json!({}));
        let group = ambiguous.into_iter().fold(partial(schemas::row(&outputs)), any_value);
        let reply = schemas::with_table_notes(object([("data", array(&group))]));
        let (path, id) = (format!("/tables/{name}/aggregate"), format!("aggregate_tables_{name}"));
        let summary = format!("Sums, counts, minima, maxima and averages of `{name}`");
        self.add(&path, &id, &summary, parameters, (JSON, reply));
    }

    fn add_stream(&mut self, path: &str, id: &str, summary: &str, parameters: Vec<Value>) {
        let (path, id) = (format!("{path}/stream"), format!("stream_{id}"));
        let parameters = [parameters, resuming()].concat();
        self.add(&path, &id, summary, parameters, ("text/event-stream", plain("string")));
    }

    fn row(&mut self, relation: &Relation) -> Value {
        self.define(&format!("{}_row", relation.name), schemas::row(relation.visible_columns()))
    }
}
