//! The size of a document with each fragment in the place of each of its spreads.
//!
//! Validation takes time by that size, and covers all operations. So it is limited before that begins.

use std::collections::HashMap;

use apollo_compiler::Name;
use apollo_compiler::ast::{self, Definition, Selection};

use super::error::{GraphqlError, Path};
use super::limits::{self, Counted, Counts};

pub(super) fn check(syntax: &ast::Document) -> Result<(), GraphqlError> {
    let fragments = syntax.definitions.iter().filter_map(Definition::as_fragment_definition);
    let mut size = Size {
        fragments: fragments.map(|it| (&it.name, &it.selection_set[..])).collect(),
        counts: Counts::default(),
    };
    let mut operations = syntax.definitions.iter().filter_map(Definition::as_operation_definition);
    operations.try_for_each(|operation| size.add(&operation.selection_set, 1))
}

struct Size<'a> {
    /// It lacks those that are being added, so that a cycle ends, and validation can name it.
    fragments: HashMap<&'a Name, &'a [Selection]>,
    counts: Counts,
}

impl<'a> Size<'a> {
    fn add(&mut self, selections: &'a [Selection], depth: usize) -> Result<(), GraphqlError> {
        let what = "levels of fields and fragments";
        limits::at_most(limits::DEPTH_OF_SYNTAX, what, depth, &Path::root())?;
        for selection in selections {
            self.counts.add(Counted::Fields, 1, &Path::root())?;
            self.counts.add(Counted::BytesOfValues, bytes_of_values(selection), &Path::root())?;
            match selection {
                Selection::Field(field) => self.add(&field.selection_set, depth + 1)?,
                Selection::InlineFragment(fragment) => {
                    self.add(&fragment.selection_set, depth + 1)?
                }
                Selection::FragmentSpread(spread) => {
                    self.add_fragment(&spread.fragment_name, depth + 1)?
                }
            }
        }
        Ok(())
    }

    fn add_fragment(&mut self, name: &'a Name, depth: usize) -> Result<(), GraphqlError> {
        if let Some(selections) = self.fragments.remove(name) {
            self.add(selections, depth)?;
            self.fragments.insert(name, selections);
        }
        Ok(())
    }
}

/// The length of its own arguments and directives.
fn bytes_of_values(selection: &Selection) -> usize {
    let (arguments, directives) = match selection {
        Selection::Field(field) => (&field.arguments[..], &field.directives),
        Selection::InlineFragment(fragment) => (&[][..], &fragment.directives),
        Selection::FragmentSpread(spread) => (&[][..], &spread.directives),
    };
    let of_arguments = arguments.iter().filter_map(|argument| argument.location());
    let of_directives = directives.iter().filter_map(|directive| directive.location());
    of_arguments.chain(of_directives).map(|span| span.node_len()).sum()
}
