//! From one struct to its table.

use proc_macro2::Span;
use supra_indexer_model::shape::Shape;
use supra_indexer_model::syntax::{
    EntityStruct, Errors, EventStruct, Field, TableStruct, TypeError, builtin_shape,
    entity_builtin_shape, key_problem,
};
use supra_indexer_model::table::{Column, Table, WIDE_MAX_COLUMNS};
use syn::DeriveInput;
use syn::spanned::Spanned;

use super::modules::{ModuleId, Modules, TableDerive};
use super::resolve::BuiltinShape;

/// The table of `input` and the place that names it, unless the struct has a mistake.
pub(super) fn read(
    modules: &Modules,
    module: ModuleId,
    derive: TableDerive,
    input: &DeriveInput,
    errors: &mut Errors,
) -> Option<(Table, Span)> {
    let (table, item) = match derive {
        TableDerive::Event(derive) => {
            let event = EventStruct::read(input, derive, errors);
            let shapes = Shapes { modules, module, builtin_shape };
            (event_table(&event, &shapes, errors), event.item)
        }
        TableDerive::Entity(derive) => {
            let entity = EntityStruct::read(input, derive, errors);
            let shapes = Shapes { modules, module, builtin_shape: entity_builtin_shape };
            (Some(entity_table(&entity, &shapes, errors)), entity.item)
        }
    };
    if item.column_count() > WIDE_MAX_COLUMNS {
        let problem =
            format!("a table has at most {WIDE_MAX_COLUMNS} columns, the built-in ones included");
        errors.add(item.ident.span(), format!("{problem}\nhelp: leave fields out"));
    }
    Some((table.filter(|_| errors.0.is_empty())?, item.table.span))
}

impl TableDerive {
    /// The name of its attribute.
    pub(super) fn attribute(self) -> &'static str {
        match self {
            Self::Event(derive) => derive.chain.name(),
            Self::Entity(derive) => derive.attribute(),
        }
    }
}

fn event_table(event: &EventStruct, shapes: &Shapes<'_>, errors: &mut Errors) -> Option<Table> {
    let mut fields = Vec::new();
    for (field, column) in event.item.columns() {
        let Some(shape) = shapes.of(field, errors) else { continue };
        fields.push(Column::of_field(&column.text, &field.on_chain.text, shape));
    }
    let name = event.item.table.text.clone();
    Some(Table::of_event(name, event.origin()?, fields, sorted_indexes(&event.item)))
}

fn entity_table(entity: &EntityStruct, shapes: &Shapes<'_>, errors: &mut Errors) -> Table {
    let mut key_fields = Vec::new();
    for (field, column) in entity.key_fields() {
        let Some(shape) = shapes.of(field, errors) else { continue };
        // The text of its type has passed this check, but may be an alias.
        if let Some(problem) = key_problem(&shape) {
            errors.add(field.ty.span(), problem);
        }
        key_fields.push(Column::of_entity(&column.text, shape));
    }
    let mut values = Vec::new();
    for (field, column) in entity.value_fields() {
        let Some(shape) = shapes.of(field, errors) else { continue };
        values.push(Column::of_entity(&column.text, shape));
    }
    let name = entity.item.table.text.clone();
    Table::of_entity(name, entity.origin(), key_fields, values, sorted_indexes(&entity.item))
}

/// Sorted as in the lock, so that a migration does not depend on the order of attributes.
fn sorted_indexes(item: &TableStruct) -> Vec<Vec<String>> {
    let mut indexes: Vec<_> = item.indexes.iter().map(|index| index.columns.clone()).collect();
    indexes.sort();
    indexes
}

/// Finds the shapes of one struct's fields.
struct Shapes<'a> {
    modules: &'a Modules,
    module: ModuleId,
    builtin_shape: BuiltinShape,
}

impl Shapes<'_> {
    fn of(&self, field: &Field, errors: &mut Errors) -> Option<Shape> {
        if !field.is_supported {
            return None;
        }
        if let Some(declared) = &field.declared {
            return Some(declared.clone());
        }
        let looks_like_another = |shape: &Shape| {
            !shape.is_nested() && field.apparent.as_ref().is_some_and(|a| a != shape)
        };
        let problem = match self.modules.shape(self.module, &field.ty, self.builtin_shape) {
            // The derive would go by the name, and so never agree with the lock.
            Ok(shape) if looks_like_another(&shape) => format!(
                "this is an alias of `{shape}` with the name of another type\n\
                 help: rename the alias, or add `#[supra(stored_as = {shape})]`"
            ),
            Ok(shape) => return Some(shape),
            Err(TypeError::Unsupported(error)) => error.to_string(),
            Err(TypeError::Unresolved) => format!(
                "cannot tell how to store `{}`: its type is not an alias or a `MoveStruct` of this package\n\
                 help: add `#[derive(MoveStruct)]` to the type, or if it comes from another crate, say \
                 what it is, as in `#[supra(stored_as = u64)]`, or `stored_as = Json` for a struct",
                field.rust_name().text
            ),
        };
        errors.add(field.ty.span(), problem);
        None
    }
}
