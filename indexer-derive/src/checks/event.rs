//! An event struct against what its migrations have made.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use supra_indexer_model::built_in::BlockOptions;
use supra_indexer_model::chain::Encoding;
use supra_indexer_model::lock::FILE_NAME;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::shape::{Against, Shape};
use supra_indexer_model::syntax::{EventStruct, Field, Name};
use supra_indexer_model::table::{EventOrigin, Table};
use syn::spanned::Spanned;

use super::chain::AbiMismatch;
use super::{Checks, known_shape};
use crate::shapes::field_value;
use crate::versions::Version;

impl Checks<'_, EventStruct> {
    /// Returns the versions of an event that has several, unless they have a mistake.
    pub fn check_event(&mut self) -> Vec<Version> {
        match self.derived.chain.spec().encoding {
            Encoding::Json => {}
            Encoding::Binary(_) => self.refuse_json(),
        }
        let Some((event, span)) = &self.derived.event else { return Vec::new() };
        let has_our_subject = |old: &EventOrigin| old.subject == self.derived.subject;
        let locked = self.locked.filter(|table| table.event().is_some_and(has_our_subject));
        let (mismatch, versions) = match self.derived.also.is_empty() {
            true => (self.against_chain(event, *span, locked), Vec::new()),
            false => self.against_each_version(locked),
        };
        if !self.is_valid {
            return Vec::new();
        }
        // What the chain contradicts must be corrected, not migrated to.
        match (locked, &mismatch) {
            (_, AbiMismatch::Event) if !self.derived.also.is_empty() => {}
            (Some(locked), _) => self.against_lock(locked, &mismatch, event, *span),
            (None, AbiMismatch::Fields(_)) => {
                let is_this_struct = |old: &EventOrigin| {
                    old.event_type == *event && self.item.ident == old.rust_struct
                };
                let mut tables = self.project.lock.tables.values();
                self.not_in_lock(tables.find(|old| old.event().is_some_and(is_this_struct)));
            }
            (None, AbiMismatch::Event) => {}
        }
        versions
    }

    fn refuse_json(&mut self) {
        for field in self.item.fields.iter().map(|field| &field.field) {
            let message = "`Json` cannot hold this chain's events, whose bytes say nothing of their types\n\
                           help: declare the type, with `#[derive(MoveStruct)]`";
            let shape = field_value(field, "SHAPE");
            let fail = quote_spanned!(field.ty.span()=> ::core::panic!(#message));
            self.items.extend(quote!(const _: () = if #shape.holds_json() { #fail };));
        }
    }

    fn against_lock(
        &mut self,
        locked: &Table,
        mismatch: &AbiMismatch,
        event: &StructType,
        span: Span,
    ) {
        let table = &locked.name;
        let Some(origin) = locked.event() else { return };
        if origin.chain != self.derived.chain {
            let problem = format!(
                "`{table}` is for {} here, but for {} in {FILE_NAME}",
                self.derived.chain, origin.chain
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
        self.versions_against_lock(table, &origin.also, span);
        self.block_options_against_lock(table, origin.block_options);
        let wrong_fields = match mismatch {
            AbiMismatch::Event => &[][..],
            AbiMismatch::Fields(names) => names,
        };
        for (field, column) in
            self.item.columns().filter(|(field, _)| !wrong_fields.contains(&field.on_chain.text))
        {
            self.column_against_lock(field, &column.text, column.span, locked);
        }
        for (old_field, old) in locked.fields() {
            let is_kept = |(field, column): (&Field, &Name)| {
                field.on_chain.text == old_field || column.text == old.name
            };
            // A misspelt field is not also a removed one.
            if !self.item.columns().any(is_kept) && wrong_fields.is_empty() {
                let problem = format!(
                    "{FILE_NAME} has the column `{table}.{}`, but no field here fills it",
                    old.name
                );
                let fix = format!(
                    "restore the field, or run `supra-indexer migrate generate drop_{} --allow-drop`",
                    old.name
                );
                self.errors.add(self.item.ident.span(), format!("{problem}\nhelp: {fix}"));
            }
        }
        self.indexes_against_lock(locked);
    }

    /// `span` is that of the first version.
    fn versions_against_lock(&mut self, table: &str, locked: &[StructType], span: Span) {
        let ours = &self.derived.also;
        let same =
            ours.iter().zip(locked).take_while(|((ours, _), locked)| ours == *locked).count();
        let (span, problem, flag) = match (ours.get(same), locked.get(same)) {
            (None, None) => return,
            (Some((new, span)), None) => {
                (*span, format!("`{table}` also holds `{new}` here, but not in {FILE_NAME}"), "")
            }
            (None, Some(old)) => (
                span,
                format!("`{table}` also holds `{old}` in {FILE_NAME}, but not here"),
                " --allow-drop",
            ),
            (Some((new, span)), Some(old)) => {
                let problem =
                    format!("`{table}` has `{new}` here, in the place of `{old}` in {FILE_NAME}");
                (*span, problem, if old.may_equal(new) { "" } else { " --allow-drop" })
            }
        };
        self.needs_migration(span, &problem, &format!("change_{table}{flag}"));
    }

    fn block_options_against_lock(&mut self, table: &str, locked: BlockOptions) {
        let ours = self.derived.block_options;
        let only_in = |has: BlockOptions, lacks: BlockOptions| {
            has.names().into_iter().find(|option| !lacks.names().contains(option))
        };
        let problem = match (only_in(ours, locked), only_in(locked, ours)) {
            (Some(option), _) => format!("`{table}` has `{option}` here, but not in {FILE_NAME}"),
            (None, Some(option)) => {
                format!("`{table}` lacks `{option}` here, but has it in {FILE_NAME}")
            }
            (None, None) => return,
        };
        let keeps_rows =
            ours.block_details == locked.block_details && ours.first_new_column(locked).is_none();
        let flag = if keeps_rows { "--allow-drop" } else { "--reindex" };
        let span = self.derived.block_options_span;
        self.needs_migration(span, &problem, &format!("change_{table} {flag}"));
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
            let field = self.item.columns().find(|(_, column)| column.text == *name);
            field
                .and_then(|(field, _)| locked.column_of(&field.on_chain.text))
                .map_or(name, |old| &old.name)
                .clone()
        };
        let ours: Vec<Vec<_>> = self
            .item
            .indexes
            .iter()
            .map(|index| index.columns.iter().map(locked_name).collect())
            .collect();
        let item = self.item;
        let survives = |name: &String| {
            locked.field_in(name).is_none_or(|old_field| {
                item.columns().any(|(field, _)| field.on_chain.text == old_field)
            })
        };
        self.compare_indexes(&ours, locked.indexes.iter().filter(|old| old.iter().all(survives)));
    }
}
