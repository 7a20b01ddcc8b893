//! The routes that are the same for every program.

use serde_json::{Value, json};

use super::Document;
use super::schemas::{array, object, or_null, plain, with_optional};
use crate::api::reply::JSON;

impl Document {
    pub(super) fn add_fixed_routes(&mut self) {
        let [text, integer, number, flag] =
            ["string", "integer", "number", "boolean"].map(|ty| move || plain(ty));
        let event =
            object([("table", text()), ("block_height", integer()), ("event_index", integer())]);
        let problem = object([("state", text()), ("reason", text()), ("event", or_null(event))]);
        let problem = self.define("Problem", with_optional(problem, "cause", text()));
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
            with_optional(object(common.into_iter().chain(specific)), "help", text())
        };
        let collector = self.define(
            "Collector",
            super::schemas::with_table_notes(entry(vec![
                ("event_type", or_null(text())),
                ("unresolved_errors", integer()),
                ("possible_losses", integer()),
            ])),
        );
        let consumer = entry(vec![
            ("version", or_null(integer())),
            ("inputs", array(&text())),
            ("lag_blocks", integer()),
        ]);
        let rebuild = object([("of", text()), ("share_done", number())]);
        let set_aside =
            object([("rows", integer()), ("block_height", integer()), ("reason", text())]);
        let projection =
            with_optional(with_optional(consumer, "rebuild", rebuild), "set_aside", set_aside);
        let projection = self.define("Projection", projection);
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
        let kinds =
            json!({ "type": "string", "examples": ["event", "entity", "rollup", "table", "view"] });
        let reference = object([("name", text()), ("table", text()), ("columns", array(&text()))]);
        let served = object([
            ("name", text()),
            ("kind", kinds),
            ("key", array(&text())),
            ("columns", array(&column)),
            ("references", array(&reference)),
        ]);
        let served =
            with_optional(with_optional(served, "event", text()), "periods", array(&integer()));
        let served = self.define("ServedTable", served);

        let routes = [
            ("/tables", "Every table, and its columns", (JSON, object([("data", array(&served))]))),
            ("/openapi.json", "This document", (JSON, plain("object"))),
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
            self.add(
                path,
                &path.replace('/', "get_").replace('.', "_"),
                summary,
                Vec::new(),
                reply,
            );
        }
        let responses = &mut self.paths["/ready"]["get"]["responses"];
        responses["503"] = responses["200"].clone();
    }
}
