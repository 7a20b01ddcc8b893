//! The fields that an operation asks for, once its fragments, directives and variables are applied.

use apollo_compiler::executable::{self, DirectiveList, Selection, SelectionSet};
use apollo_compiler::{Name, Node};
use indexmap::IndexMap;

use super::document::Document;
use super::error::{GraphqlError, Path};
use super::input::Input;
use super::limits::{self, Counted, Counts};

pub(super) struct Field {
    /// Its name in the reply.
    pub key: Name,
    pub name: Name,
    /// The type that has it.
    pub parent_type: Name,
    /// An object.
    pub arguments: Input,
    pub fields: Vec<Field>,
    pub path: Path,
}

impl Field {
    /// The argument `name` with its path, unless it is absent or null.
    pub fn argument(&self, name: &str) -> Option<(&Input, Path)> {
        Some((self.arguments.member(name)?, self.path.argument(name)))
    }

    pub fn is_introspection(&self) -> bool {
        matches!(self.name.as_str(), "__schema" | "__type")
    }
}

/// The fields at the root of the operation.
pub(super) fn select(document: &Document, counts: &mut Counts) -> Result<Vec<Field>, GraphqlError> {
    let level = Level { path: &Path::root(), depth: 1, lists_in_introspection: None };
    Selector { document, counts }.fields(&[&document.operation.selection_set], level)
}

struct Selector<'a> {
    document: &'a Document,
    counts: &'a mut Counts,
}

/// Where the fields of one object lie.
#[derive(Clone, Copy)]
struct Level<'a> {
    path: &'a Path,
    depth: usize,
    /// Within an introspection, how many lists of types or of fields are around them.
    lists_in_introspection: Option<usize>,
}

/// The fields of an object by their keys. Those with one key are one field, with all their selections.
type Groups<'a> = IndexMap<&'a Name, Vec<&'a Node<executable::Field>>>;

impl<'a> Selector<'a> {
    fn fields(
        &mut self,
        sets: &[&'a SelectionSet],
        level: Level<'_>,
    ) -> Result<Vec<Field>, GraphqlError> {
        let groups = self.group(sets, level.path)?;
        groups.values().map(|group| self.field(group, &sets[0].ty, level)).collect()
    }

    fn field(
        &mut self,
        group: &[&'a Node<executable::Field>],
        parent_type: &Name,
        level: Level<'_>,
    ) -> Result<Field, GraphqlError> {
        let first = group[0];
        let arguments = first.arguments.iter().map(|argument| {
            let value = Input::of_literal(&argument.value, &self.document.variables);
            (argument.name.to_string(), value)
        });
        let mut field = Field {
            key: first.response_key().clone(),
            name: first.name.clone(),
            parent_type: parent_type.clone(),
            arguments: Input::Object(arguments.collect()),
            fields: Vec::new(),
            path: level.path.field(first.response_key()),
        };
        limits::check_depth(level.depth, &field.path)?;
        let lists_in_introspection = self.count(&field, level)?;
        let inner = Level { path: &field.path, depth: level.depth + 1, lists_in_introspection };
        let sets = Vec::from_iter(group.iter().map(|field| &field.selection_set));
        field.fields = self.fields(&sets, inner)?;
        Ok(field)
    }

    /// Holds `field` to the limits, and returns `lists_in_introspection` for its own fields.
    fn count(&mut self, field: &Field, level: Level<'_>) -> Result<Option<usize>, GraphqlError> {
        let aliases = usize::from(field.key != field.name);
        self.counts.add(Counted::Aliases, aliases, &field.path)?;
        let lists = level.lists_in_introspection.or(field.is_introspection().then_some(0));
        let Some(lists) = lists else { return Ok(None) };

        self.counts.add(Counted::AliasesInIntrospection, aliases, &field.path)?;
        let is_list = matches!(field.name.as_str(), "types" | "fields" | "inputFields");
        let lists = lists + usize::from(is_list);
        let what = "lists of types or of fields within each other";
        limits::at_most(limits::LISTS_IN_INTROSPECTION, what, lists, &field.path)?;
        Ok(Some(lists))
    }

    /// The schema has no interface and no union, so each fragment that is valid applies.
    fn group(
        &mut self,
        sets: &[&'a SelectionSet],
        path: &Path,
    ) -> Result<Groups<'a>, GraphqlError> {
        let mut groups = Groups::new();
        // The next selection is the last of these.
        let mut waiting = Vec::from_iter(sets.iter().flat_map(|set| &set.selections).rev());
        while let Some(selection) = waiting.pop() {
            if !self.is_included(selection.directives(), path)? {
                continue;
            }
            let fragment = match selection {
                Selection::Field(field) => {
                    groups.entry(field.response_key()).or_default().push(field);
                    continue;
                }
                Selection::InlineFragment(fragment) => Some(&fragment.selection_set),
                Selection::FragmentSpread(spread) => {
                    spread.fragment_def(&self.document.definitions).map(|it| &it.selection_set)
                }
            };
            waiting.extend(fragment.into_iter().flat_map(|set| set.selections.iter().rev()));
        }
        Ok(groups)
    }

    fn is_included(&self, directives: &DirectiveList, path: &Path) -> Result<bool, GraphqlError> {
        let condition_of = |name: &str| {
            let condition = directives.get(name)?.specified_argument_by_name("if")?;
            Some(Input::of_literal(condition, &self.document.variables).flag(path))
        };
        let is_skipped = condition_of("skip").transpose()?.unwrap_or(false);
        let is_included = condition_of("include").transpose()?.unwrap_or(true);
        Ok(is_included && !is_skipped)
    }
}
