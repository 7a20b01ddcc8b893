//! Finds the structs of a package that define tables, in its source, which need not compile.

mod modules;
mod resolve;
mod tables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use proc_macro2::Span;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::syntax::{EntityDerive, EntityStruct, Errors};
use supra_indexer_model::table::{EventOrigin, Table, is_reserved_table};

pub(crate) use modules::string_attribute;
use modules::{ModuleId, Modules, TableDerive};

use crate::project::Project;

/// An event struct, as a table.
pub(crate) struct Found {
    pub table: Table,
    /// The origin of `table`.
    pub event: EventOrigin,
    /// From the package's root.
    pub file: PathBuf,
}

/// A table, and where its struct is.
struct Definition {
    table: Table,
    file: PathBuf,
    line: usize,
    /// The root module of its library or binary.
    root: ModuleId,
}

/// The table of every event, entity and rollup, in order of name. It fails with every mistake that it finds.
pub(crate) fn tables(project: &Project) -> Result<Vec<Table>> {
    Ok(definitions(project)?.into_iter().map(|definition| definition.table).collect())
}

/// The events among the [`tables`].
pub(crate) fn events(project: &Project) -> Result<Vec<Found>> {
    let as_event = |Definition { table, file, .. }| {
        let event = table.event()?.clone();
        Some(Found { table, event, file })
    };
    Ok(definitions(project)?.into_iter().filter_map(as_event).collect())
}

/// The function of each `SupraView`.
pub(crate) fn views(project: &Project) -> Result<Vec<StructType>> {
    let function_of = |(_, derive, input): &(ModuleId, TableDerive, _)| {
        let TableDerive::Entity(derive @ EntityDerive::View) = *derive else { return None };
        Some(EntityStruct::read(input, derive, &mut Errors::default()).view?.function?.0)
    };
    Ok(Modules::load(project)?.tables.iter().filter_map(function_of).collect())
}

fn definitions(project: &Project) -> Result<Vec<Definition>> {
    let modules = Modules::load(project)?;
    // By lower-case name, since SQLite ignores case.
    let mut definitions = BTreeMap::<String, Definition>::new();
    let mut problems = Vec::new();
    for (module, derive, input) in &modules.tables {
        let file = &modules[*module].file;
        let mut errors = Errors::default();
        if let Some((table, span)) = tables::read(&modules, *module, *derive, input, &mut errors) {
            let line = input.ident.span().start().line;
            let new = Definition { table, file: file.clone(), line, root: modules[*module].root };
            match definitions.get(&new.table.name.to_ascii_lowercase()) {
                None => drop(definitions.insert(new.table.name.to_ascii_lowercase(), new)),
                Some(other) if other.is_shared_with(&new) => {}
                Some(other) => errors.add(span, other.clash()),
            }
        }
        errors.reword_for(derive.attribute());
        let place = |span: Span| {
            format!("{}:{}:{}", file.display(), span.start().line, span.start().column + 1)
        };
        problems.extend(errors.0.iter().map(|error| format!("{}: {error}", place(error.span()))));
    }
    let definitions: Vec<_> = definitions.into_values().collect();
    problems.extend(entities_with_reserved_names(&definitions));
    ensure!(problems.is_empty(), "{}", problems.join("\n\n"));
    Ok(definitions)
}

/// An entity does not say which chain it is for, so only the events beside it tell which names are taken.
fn entities_with_reserved_names(definitions: &[Definition]) -> impl Iterator<Item = String> {
    let chains = definitions.iter().filter_map(|other| Some(other.table.event()?.chain));
    let is_reserved = move |Definition { table, .. }: &&Definition| {
        table.entity().is_some()
            && chains.clone().any(|chain| is_reserved_table(&table.name, Some(chain)))
    };
    definitions.iter().filter(is_reserved).map(|Definition { table, file, line, .. }| {
        format!(
            "{}:{line}: the indexer has a table `{}` of its own on this chain\n\
             help: choose another name with `#[entity(table = \"...\")]`",
            file.display(),
            table.name
        )
    })
}

impl Definition {
    /// Several binaries may share one definition, or each have a copy of it.
    fn is_shared_with(&self, other: &Self) -> bool {
        let is_same_place = self.file == other.file && self.line == other.line;
        self.table == other.table && (self.root != other.root || is_same_place)
    }

    fn clash(&self) -> String {
        format!(
            "the table `{}` also belongs to `{}` at {}:{}\n\
             help: give one of them another with `#[supra(table = \"...\")]`",
            self.table.name,
            self.table.rust_struct().unwrap_or_default(),
            self.file.display(),
            self.line
        )
    }
}
