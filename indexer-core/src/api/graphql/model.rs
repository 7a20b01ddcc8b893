//! The tables as GraphQL has them, with their relationships, and the names of both.

use std::collections::HashSet;
use std::sync::Arc;

use apollo_compiler::Name;
use indexmap::IndexMap;
use supra_indexer_model::names::excerpt;

use super::definitions::{fixed_names, names_of_table};
use crate::api::tables::{ServedTable, ServedTables};
use crate::db::column::{ClientColumn, Kind};
use crate::query::{Link, Reference, Relation};

/// A column cannot have these names, since it is a value of an enum and a member of a filter.
const RESERVED_NAMES: [&str; 6] = ["true", "false", "null", "_and", "_or", "_not"];

pub(super) struct Model {
    pub tables: Vec<Table>,
    /// What it was made from, with the tables that are left out.
    sources: Vec<(Arc<ServedTable>, Arc<Relation>)>,
}

pub(super) struct Table {
    pub served: Arc<ServedTable>,
    pub relation: Arc<Relation>,
    /// The fields of its rows.
    pub members: IndexMap<String, Member>,
}

pub(super) enum Member {
    Column(usize),
    /// The entity that the row refers to.
    One(Relationship),
    /// The rows that refer to this one.
    Many(Relationship),
    /// Measures of those rows.
    Aggregate(Relationship),
}

#[derive(Clone)]
pub(super) struct Relationship {
    /// The position of the other table in the model.
    pub target: usize,
    pub link: Link,
}

/// A reference between two tables of the model.
struct Edge {
    origin: usize,
    forward: Relationship,
    /// The names of its columns in the origin, as `by_a_b`.
    by_columns: String,
}

impl Model {
    /// The log says what is left out because GraphQL cannot name it.
    pub fn new(tables: &ServedTables) -> Self {
        let sources = tables.all().filter_map(|table| Some((Arc::clone(table), table.relation()?)));
        let mut this = Self { tables: Vec::new(), sources: sources.collect() };
        let mut taken_names = HashSet::from_iter(fixed_names());
        for (served, relation) in &this.sources {
            match Table::new(served, relation, &mut taken_names) {
                Ok(table) => this.tables.push(table),
                Err(cause) => leave_out(&served.name, &cause),
            }
        }
        this.add_relationships();
        this
    }

    /// Whether each table has the same columns as when it was last seen.
    pub fn is_current(&self) -> bool {
        let is_same = |(table, known): &(Arc<ServedTable>, Arc<Relation>)| {
            table.relation().is_some_and(|relation| Arc::ptr_eq(&relation, known))
        };
        self.sources.iter().all(is_same)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.name() == name)
    }

    fn add_relationships(&mut self) {
        let edges = Vec::from_iter((0..self.tables.len()).flat_map(|origin| self.edges_of(origin)));
        for edge in &edges {
            let Edge { origin, forward, by_columns } = edge;
            let is_alike = |it: &&Edge| (it.origin, it.forward.target) == (*origin, forward.target);
            let is_only_one = edges.iter().filter(is_alike).count() == 1;
            let candidates = |plain: String| {
                let long = format!("{plain}_{by_columns}");
                is_only_one.then_some(plain).into_iter().chain([long])
            };
            let to_one = candidates(self.tables[forward.target].name().to_owned());
            self.tables[*origin].add(to_one, &[("", Member::One)], forward);

            let link = forward.link.reversed(&self.tables[*origin].relation);
            let backward = Relationship { target: *origin, link };
            let to_many = candidates(plural(self.tables[*origin].name()));
            let kinds: [Variant; 2] = [("", Member::Many), ("_aggregate", Member::Aggregate)];
            self.tables[forward.target].add(to_many, &kinds, &backward);
        }
    }

    /// Those references of a table's definition whose columns both live tables have.
    fn edges_of(&self, origin: usize) -> Vec<Edge> {
        let Table { served, relation, .. } = &self.tables[origin];
        let Some(definition) = served.definition() else { return Vec::new() };
        let resolve = |Reference { link, .. }: &Reference| {
            let target = self.find(&link.target.name)?;
            let live_target = &self.tables[target].relation;
            let ours = find_all(relation, link.own_columns().map(|at| &definition.columns[at]))?;
            let key = link.target.columns_at(&link.target.key);
            let theirs = find_all(live_target, key).filter(|key| *key == live_target.key)?;
            let names = Vec::from_iter(relation.columns_at(&ours).map(|column| &*column.name));
            let by_columns = format!("by_{}", names.join("_"));
            let columns = ours.into_iter().zip(theirs).collect();
            let link = Link { target: Arc::clone(live_target), columns };
            Some(Edge { origin, forward: Relationship { target, link }, by_columns })
        };
        definition.references.iter().filter_map(resolve).collect()
    }
}

/// The end of a member's name, and its kind.
type Variant = (&'static str, fn(Relationship) -> Member);

impl Table {
    /// The error says why GraphQL cannot have it.
    fn new(
        served: &Arc<ServedTable>,
        relation: &Arc<Relation>,
        taken_names: &mut HashSet<String>,
    ) -> Result<Self, String> {
        if !is_name(&served.name) {
            return Err(NO_NAME.to_owned());
        }
        let names = names_of_table(&served.name);
        if let Some(taken) = names.iter().find(|name| taken_names.contains(*name)) {
            return Err(format!("it needs the name `{taken}`, which is taken"));
        }
        let mut members = IndexMap::new();
        for (position, ClientColumn { name, .. }) in relation.visible_columns().iter().enumerate() {
            if is_name(name) && !RESERVED_NAMES.contains(&&**name) {
                members.insert(name.clone(), Member::Column(position));
            } else {
                leave_out(&format!("{}.{name}", served.name), NO_NAME);
            }
        }
        let this = Self { served: Arc::clone(served), relation: Arc::clone(relation), members };
        if this.columns().all(|column| column.kind == Kind::Json) {
            return Err("it has no column to sort by".to_owned());
        }
        taken_names.extend(names);
        Ok(this)
    }

    pub fn name(&self) -> &str {
        &self.served.name
    }

    pub fn columns(&self) -> impl Iterator<Item = &ClientColumn> {
        self.members.values().filter_map(|member| match member {
            Member::Column(position) => Some(&self.relation.columns[*position]),
            Member::One(_) | Member::Many(_) | Member::Aggregate(_) => None,
        })
    }

    pub fn find_column(&self, name: &str) -> Option<usize> {
        match self.members.get(name)? {
            Member::Column(position) => Some(*position),
            Member::One(_) | Member::Many(_) | Member::Aggregate(_) => None,
        }
    }

    /// The columns of its primary key, if it has one and clients can name them all.
    pub fn key(&self) -> Option<Vec<&ClientColumn>> {
        let key = Vec::from_iter(self.relation.columns_at(&self.relation.key));
        key.iter().all(|column| self.find_column(&column.name).is_some()).then_some(key)
    }

    /// Adds each of `variants` of a relationship, under the first of `names` that is free for all.
    fn add(
        &mut self,
        names: impl Iterator<Item = String>,
        variants: &[Variant],
        relationship: &Relationship,
    ) {
        let names = Vec::from_iter(names);
        let is_free = |name: &&String| {
            let mut full_names = variants.iter().map(|(end, _)| format!("{name}{end}"));
            full_names.all(|name| is_name(&name) && !self.members.contains_key(&name))
        };
        let Some(name) = names.iter().find(is_free) else {
            return leave_out(&format!("{}.{}", self.name(), names[0]), "its name is taken");
        };
        for (end, member) in variants {
            self.members.insert(format!("{name}{end}"), member(relationship.clone()));
        }
    }
}

const NO_NAME: &str = "a name there has only ASCII letters, digits and `_`, and is not reserved";

fn is_name(text: &str) -> bool {
    Name::is_valid_syntax(text) && !text.starts_with("__")
}

fn leave_out(what: &str, cause: &str) {
    tracing::warn!("GraphQL leaves out `{}`: {cause}; rename it to serve it", excerpt(what));
}

/// The positions in `relation` of the columns that have the names and the types of `wanted`.
fn find_all<'a>(
    relation: &Relation,
    wanted: impl Iterator<Item = &'a ClientColumn>,
) -> Option<Vec<usize>> {
    let find = |wanted: &ClientColumn| {
        let position = relation.position_of(&wanted.name)?;
        (relation.columns[position].stored_as == wanted.stored_as).then_some(position)
    };
    wanted.map(find).collect()
}

/// Clients' queries have these names, so the rule can never change.
fn plural(name: &str) -> String {
    let is_vowel = |letter| "aeiou".contains(letter);
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(is_vowel) => format!("{stem}ies"),
        _ if ["ss", "x", "ch", "sh"].iter().any(|end| name.ends_with(end)) => format!("{name}es"),
        _ if name.ends_with('s') => name.to_owned(),
        _ => format!("{name}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plural_follows_the_regular_rules() {
        let plurals = ["swap", "entry", "fee_day", "address", "batch", "samples"].map(plural);
        assert_eq!(plurals, ["swaps", "entries", "fee_days", "addresses", "batches", "samples"]);
    }
}
