//! A struct against what its migrations have made.

use proc_macro2::Span;
use supra_indexer_model::lock::FILE_NAME;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::shape::{Against, Shape};
use supra_indexer_model::syntax::{Field, Name};
use supra_indexer_model::table::{EventOrigin, Table};

use super::{AbiMismatch, Checks, known_shape};

impl Checks<'_> {
    pub(super) fn not_in_lock(&mut self, event: &StructType) {
        let table = &self.event.table;
        let is_this_struct =
            |old: &EventOrigin| old.event_type == *event && self.event.ident == old.rust_struct;
        let mut tables = self.project.lock.tables.values();
        let (problem, migration) = match tables.find(|old| old.event().is_some_and(is_this_struct))
        {
            Some(old) => (
                format!("the table is `{}` here, but `{}` in {FILE_NAME}", table.text, old.name),
                "rename",
            ),
            None => (
                format!(
                    "no migration creates the table `{}`: it is not in {FILE_NAME}",
                    table.text
                ),
                "create",
            ),
        };
        self.needs_migration(table.span, &problem, &format!("{migration}_{}", table.text));
    }

    pub(super) fn against_lock(
        &mut self,
        locked: &Table,
        mismatch: &AbiMismatch,
        event: &StructType,
        span: Span,
    ) {
        let table = &locked.name;
        let Some(origin) = locked.event() else { return };
        if origin.chain != self.event.chain {
            let problem = format!(
                "`{table}` is for {} here, but for {} in {FILE_NAME}",
                self.event.chain, origin.chain
            );
            return self.needs_migration(span, &problem, &format!("change_{table} --reindex"));
        }
        if origin.event_type != *event && matches!(mismatch, AbiMismatch::Fields(_)) {
            let problem = format!(
                "`{table}` holds `{event}` here, but `{}` in {FILE_NAME}",
                origin.event_type
            );
            let flag = if origin.event_type.may_equal(event) { "" } else { " --reindex" };
            self.needs_migration(span, &problem, &format!("change_{table}{flag}"));
        }
        if origin.asks_for_details != self.event.block_details.is_some() {
            let (span, here, there) = match self.event.block_details {
                Some(span) => (span, "has", "not"),
                None => (self.event.ident.span(), "lacks", "has it"),
            };
            let problem =
                format!("`{table}` {here} `block_details` here, but {there} in {FILE_NAME}");
            self.needs_migration(span, &problem, &format!("change_{table} --reindex"));
        }
        let wrong_fields = match mismatch {
            AbiMismatch::Event => &[][..],
            AbiMismatch::Fields(names) => names,
        };
        for (field, column) in
            self.event.columns().filter(|(field, _)| !wrong_fields.contains(&field.on_chain.text))
        {
            self.column_against_lock(field, &column.text, column.span, locked);
        }
        for (old_field, old) in locked.fields() {
            let is_kept = |(field, column): (&Field, &Name)| {
                field.on_chain.text == old_field || column.text == old.name
            };
            // A misspelt field is not also a removed one.
            if !self.event.columns().any(is_kept) && wrong_fields.is_empty() {
                let problem = format!(
                    "{FILE_NAME} has the column `{table}.{}`, but no field here fills it",
                    old.name
                );
                let fix = format!(
                    "restore the field, or run `supra-indexer migrate generate drop_{} --allow-drop`",
                    old.name
                );
                self.errors.add(self.event.ident.span(), format!("{problem}\nhelp: {fix}"));
            }
        }
        self.indexes_against_lock(locked);
    }

    fn column_against_lock(&mut self, field: &Field, name: &str, span: Span, locked: &Table) {
        let table = &locked.name;
        let source = &field.on_chain.text;
        let Some(old) = locked.column_of(source) else {
            let is_optional = known_shape(field, None).is_some_and(Shape::is_optional);
            let command = format!("supra-indexer migrate generate add_{name}");
            let message = match locked.field_in(name) {
                Some(old_field) => format!(
                    "`{name}` holds the on-chain `{source}` here, but `{old_field}` in {FILE_NAME}\n\
                     help: run `supra-indexer migrate generate change_{name} --reindex`"
                ),
                None if is_optional => format!(
                    "`{table}` has no column `{name}` in {FILE_NAME}\nhelp: run `{command}`"
                ),
                None => format!(
                    "`{table}` has no column `{name}` in {FILE_NAME}, and rows already stored have no value for it\n\
                     help: make it an `Option` and run `{command}`, or run that with `--reindex` to index the table again"
                ),
            };
            return self.errors.add(span, message);
        };
        if old.name != name {
            let problem = format!("the column is `{name}` here, but `{}` in {FILE_NAME}", old.name);
            self.needs_migration(span, &problem, &format!("rename_{}", old.name));
        }
        let known = known_shape(field, Some(&old.shape));
        let command = format!("supra-indexer migrate generate change_{name}");
        let help = match known.map(|shape| old.keeps_rows_as(shape)) {
            Some(true) => format!("run `{command}`"),
            Some(false) => format!("run `{command} --reindex`"),
            None => format!("run `{command}`, which says if it needs `--reindex`"),
        };
        self.compare(field, known, &old.shape, Against::Lock, &help);
    }

    fn indexes_against_lock(&mut self, locked: &Table) {
        // Under their names in the lock, so that a renamed column is reported once.
        let locked_name = |name: &String| {
            let field = self.event.columns().find(|(_, column)| column.text == *name);
            field
                .and_then(|(field, _)| locked.column_of(&field.on_chain.text))
                .map_or(name, |old| &old.name)
                .clone()
        };
        let ours: Vec<Vec<_>> = self
            .event
            .indexes
            .iter()
            .map(|index| index.columns.iter().map(locked_name).collect())
            .collect();
        let survives = |name: &String| {
            locked.field_in(name).is_none_or(|old_field| {
                self.event.columns().any(|(field, _)| field.on_chain.text == old_field)
            })
        };
        let removed: Vec<_> = locked
            .indexes
            .iter()
            .filter(|old| !ours.contains(old) && old.iter().all(survives))
            .collect();
        for (index, _) in
            self.event.indexes.iter().zip(&ours).filter(|(_, ours)| !locked.indexes.contains(*ours))
        {
            let problem =
                format!("the index on ({}) is not in {FILE_NAME}", index.columns.join(", "));
            self.needs_migration(
                index.span,
                &problem,
                &format!("index_{}", index.columns.join("_")),
            );
        }
        for old in removed {
            let problem = format!(
                "{FILE_NAME} has an index on ({}), but this struct does not",
                old.join(", ")
            );
            self.needs_migration(self.event.ident.span(), &problem, "drop_index");
        }
    }

    fn needs_migration(&mut self, span: Span, problem: &str, arguments: &str) {
        self.errors.add(
            span,
            format!("{problem}\nhelp: run `supra-indexer migrate generate {arguments}`"),
        );
    }
}
