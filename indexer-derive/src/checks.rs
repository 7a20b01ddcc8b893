//! An event struct against the lock and against a saved ABI.
//!
//! Where a field's type is plain from its text, the verdict is given here. The compiler is asked
//! too, through a constant, since only it can see through aliases and into nested types.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use supra_indexer_model::abi::{Abis, EventField, Misplaced, check_order};
use supra_indexer_model::lock::{FILE_NAME, abi_path};
use supra_indexer_model::move_type::{ModuleId, StructType};
use supra_indexer_model::names::suggest;
use supra_indexer_model::shape::{Against, Shape, compare};
use supra_indexer_model::syntax::{Errors, EventStruct, Field, Name};
use supra_indexer_model::table::Table;
use syn::spanned::Spanned;

use crate::project::Project;
use crate::shapes::{constant, field_value, local};

pub(crate) struct Checks<'a> {
    pub event: &'a EventStruct,
    pub project: &'a Project,
    pub errors: &'a mut Errors,
    /// Items for the compiler: files to watch, and constants that fail to evaluate on a mismatch.
    pub items: TokenStream,
}

/// The shape of `field` as far as its text tells, given what the lock has for it.
pub(crate) fn known_shape<'a>(field: &'a Field, locked: Option<&Shape>) -> Option<&'a Shape> {
    // The CLI resolves names, so where it saw a struct, a name such as `Address` may be the user's own.
    let is_nested = locked.is_some_and(Shape::is_nested);
    field.declared.as_ref().or(field.apparent.as_ref().filter(|_| !is_nested))
}

impl Checks<'_> {
    /// `is_sound` says that the struct has no mistake of its own, which could pose as a change.
    pub fn run(&mut self, locked: Option<&Table>, is_sound: bool) {
        self.items.extend(self.project.watch(FILE_NAME));
        self.refuse_json();
        let Some((event, span)) = &self.event.event else { return };
        let at_odds_with_chain = self.against_chain(event, *span, locked);
        if !is_sound {
            return;
        }
        // What the chain contradicts must be corrected, not migrated to.
        let is_event_right = at_odds_with_chain.is_some();
        match locked {
            Some(locked) => self.against_lock(locked, at_odds_with_chain.as_deref(), event, *span),
            None if is_event_right => self.not_in_lock(event),
            None => {}
        }
    }

    fn refuse_json(&mut self) {
        let fields = self.event.fields.iter().map(|field| &field.field);
        for field in fields.filter(|_| self.event.chain.is_binary()) {
            let message = "`Json` cannot hold this chain's events, whose bytes say nothing of their types\n\
                           help: declare the type, with `#[derive(MoveStruct)]`";
            let (shape, fail) = (
                field_value(field, "SHAPE"),
                quote_spanned!(field.ty.span()=> ::core::panic!(#message)),
            );
            self.items.extend(quote!(const _: () = if #shape.holds_json() { #fail };));
        }
    }

    fn not_in_lock(&mut self, event: &StructType) {
        let table = &self.event.table;
        let mut tables = self.project.lock.tables.values();
        let (problem, migration) = match tables
            .find(|old| old.event == *event && self.event.ident == old.rust_struct)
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
        self.stale(table.span, &problem, &format!("{migration}_{}", table.text));
    }

    fn against_lock(
        &mut self,
        locked: &Table,
        at_odds: Option<&[String]>,
        event: &StructType,
        span: Span,
    ) {
        let table = &locked.name;
        if locked.chain != self.event.chain {
            let problem = format!(
                "`{table}` is for {} here, but for {} in {FILE_NAME}",
                self.event.chain, locked.chain
            );
            return self.stale(span, &problem, &format!("change_{table} --reindex"));
        }
        if locked.event != *event && at_odds.is_some() {
            let problem =
                format!("`{table}` holds `{event}` here, but `{}` in {FILE_NAME}", locked.event);
            let flag = if locked.event.may_equal(event) { "" } else { " --reindex" };
            self.stale(span, &problem, &format!("change_{table}{flag}"));
        }
        if locked.block_details != self.event.block_details.is_some() {
            let (span, here, there) = match self.event.block_details {
                Some(span) => (span, "has", "not"),
                None => (self.event.ident.span(), "lacks", "has it"),
            };
            let problem =
                format!("`{table}` {here} `block_details` here, but {there} in {FILE_NAME}");
            self.stale(span, &problem, &format!("change_{table} --reindex"));
        }
        let at_odds = at_odds.unwrap_or_default();
        for (field, column) in
            self.event.columns().filter(|(field, _)| !at_odds.contains(&field.on_chain.text))
        {
            self.column_against_lock(field, &column.text, column.span, locked);
        }
        for old in &locked.columns {
            let is_kept = |(field, column): (&Field, &Name)| {
                field.on_chain.text == old.field || column.text == old.name
            };
            // A misspelt field is not also a removed one.
            if !self.event.columns().any(is_kept) && at_odds.is_empty() {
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
        let (table, source) = (&locked.name, &field.on_chain.text);
        let Some(old) = locked.column_of(source) else {
            let is_optional = known_shape(field, None).is_some_and(Shape::is_optional);
            let command = format!("supra-indexer migrate generate add_{name}");
            let message = match locked.column(name) {
                Some(old) => format!(
                    "`{name}` holds the on-chain `{source}` here, but `{}` in {FILE_NAME}\n\
                     help: run `supra-indexer migrate generate change_{name} --reindex`",
                    old.field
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
            self.stale(span, &problem, &format!("rename_{}", old.name));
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
            locked.column(name).is_none_or(|old| {
                self.event.columns().any(|(field, _)| field.on_chain.text == old.field)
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
            self.stale(index.span, &problem, &format!("index_{}", index.columns.join("_")));
        }
        for old in removed {
            let problem = format!(
                "{FILE_NAME} has an index on ({}), but this struct does not",
                old.join(", ")
            );
            self.stale(self.event.ident.span(), &problem, "drop_index");
        }
    }

    /// Returns the on-chain names of the fields that are wrong, or `None` if the event itself is.
    fn against_chain(
        &mut self,
        event: &StructType,
        span: Span,
        locked: Option<&Table>,
    ) -> Option<Vec<String>> {
        let on_chain = match self.saved_fields(event) {
            None => return Some(Vec::new()),
            Some(fields) => fields.map_err(|problem| self.errors.add(span, problem)).ok()?,
        };
        let (chain, fields) = (self.event.chain, &self.event.fields);
        let names: Vec<_> = fields.iter().map(|field| &*field.field.on_chain.text).collect();
        if let Err(Misplaced { position, problem }) = check_order(chain, &names, &on_chain) {
            let span =
                fields.get(position).map_or(self.event.ident.span(), |f| f.field.on_chain.span);
            let names: Vec<_> = on_chain.iter().map(|theirs| &*theirs.name).collect();
            self.errors
                .add(span, format!("{problem}\nhelp: the ABI declares {}", names.join(", ")));
            return Some(fields.iter().map(|field| field.field.on_chain.text.clone()).collect());
        }
        let mut wrong = Vec::new();
        for field in
            self.event.fields.iter().map(|field| &field.field).filter(|field| field.is_supported)
        {
            let name = &field.on_chain.text;
            let is_right =
                match on_chain.iter().find(|theirs| chain.is_same_name(&theirs.name, name)) {
                    Some(theirs) => {
                        let locked = locked
                            .and_then(|table| table.column_of(name))
                            .map(|column| &column.shape);
                        let help = format!(
                            "change the type to match; the ABI declares `{name}: {}`",
                            theirs.move_type
                        );
                        // The text of an array's type is read as that of a vector.
                        let known = known_shape(field, locked).filter(|shape| {
                            !chain.is_binary() || matches!(shape.required(), Shape::Scalar(_))
                        });
                        let shape = theirs.layout.shape();
                        let shape = if field.adds_option { Shape::option(shape) } else { shape };
                        self.compare(field, known, &shape, chain.judge(), &help)
                    }
                    // The IDL may be the older one.
                    None if field.is_trailing => true,
                    None => {
                        let help = suggest(name, on_chain.iter().map(|theirs| &*theirs.name));
                        let problem = format!("`{}` has no field `{name}` on chain", event.name);
                        self.errors.add(field.on_chain.span, format!("{problem}\nhelp: {help}"));
                        false
                    }
                };
            wrong.extend((!is_right).then(|| name.clone()));
        }
        Some(wrong)
    }

    /// The fields of `event` by the saved ABIs, or `None` if its module's is not saved.
    fn saved_fields(&mut self, event: &StructType) -> Option<Result<Vec<EventField>, String>> {
        let Project { root, lock } = self.project;
        // An address that only a type argument names has no bearing on the event's own module.
        let module = event.module.resolve(&lock.addresses).ok()?;
        let event = event
            .resolve(&lock.addresses)
            .unwrap_or_else(|_| StructType { module, ..event.clone() });
        let mut abis = Abis::new(self.event.chain);
        let is_saved = |module: &ModuleId| lock.abis.contains(module);
        while let Some(module) = abis.missing_modules(&event).into_iter().find(is_saved) {
            if let Err(error) = lock.load_abi(root, &module, &mut abis) {
                return Some(Err(error.to_string()));
            }
            self.items.extend(self.project.watch(abi_path(&module)));
        }
        if let Some(declared) = abis.declaration(&event) {
            self.discriminator_against(&event.name, declared.discriminator.as_deref());
        }
        Some(abis.event_fields(&event)?.map_err(|problem| problem.replacen("; ", "\nhelp: ", 1)))
    }

    /// `on_chain` is absent where it follows from the event's `name`.
    fn discriminator_against(&mut self, name: &str, on_chain: Option<&[u8]>) {
        #[cfg(feature = "solana")]
        let default = supra_indexer_model::solana::default_discriminator(name);
        #[cfg(not(feature = "solana"))]
        let default = Vec::new();
        let (ours, span) =
            self.event.discriminator.clone().unwrap_or((default.clone(), self.event.ident.span()));
        let theirs = on_chain.unwrap_or(&default);
        if ours != theirs {
            let help = format!("write `#[supra(discriminator = {theirs:?})]`");
            self.errors
                .add(span, format!("`{name}` begins with other bytes on chain\nhelp: {help}"));
        }
    }

    /// Returns false if the mismatch is plain already. Otherwise the compiler has the last word.
    fn compare(
        &mut self,
        field: &Field,
        known: Option<&Shape>,
        theirs: &Shape,
        against: Against,
        help: &str,
    ) -> bool {
        let (name, span) = (field.rust_name().text, field.ty.span());
        if let Some(report) =
            known.map(|ours| compare(&name, ours, theirs, against)).filter(|r| !r.is_empty())
        {
            self.errors.add(span, format!("{}\nhelp: {help}", report.as_str()));
            return false;
        }
        let help = match (&field.declared, against) {
            (Some(_), Against::Lock) => {
                "\nhelp: correct `stored_as`, which must say what the type is".to_owned()
            }
            _ => format!("\nhelp: {help}"),
        };
        let (ours, theirs) = (field_value(field, "SHAPE"), constant(theirs));
        let against = crate::shapes::variant(against);
        let report = local("report");
        let fail = quote_spanned!(span=> ::core::panic!("{}", #report.as_str()));
        self.items.extend(quote! {
            const _: () = {
                let mut #report = ::supra_indexer::__private::compare(
                    #name, #ours, const { #theirs }, ::supra_indexer::__private::Against::#against,
                );
                if !#report.is_empty() {
                    #report.push(&[#help]);
                    #fail
                }
            };
        });
        true
    }

    fn stale(&mut self, span: Span, problem: &str, arguments: &str) {
        self.errors.add(
            span,
            format!("{problem}\nhelp: run `supra-indexer migrate generate {arguments}`"),
        );
    }
}
