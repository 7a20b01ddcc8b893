//! Structs that derive `Entity`, `Rollup` or `SupraView`.

use syn::spanned::Spanned;
use syn::{Data, DeriveInput};

use super::attributes::{Options, Place};
use super::table_struct::TableKind;
use super::{AggregateKind, Errors, Field, Formula, Name, TableStruct, View};
use crate::built_in::{BuiltIn, CHANGED_AT, PERIOD_KEY};
use crate::shape::Shape;
use crate::table::{ColumnType, EntityOrigin, is_system_column};

/// A key is a tuple, and Rust compares and hashes none that is longer.
const MAX_KEY_COLUMNS: usize = 12;

/// The derives that define a table of state.
#[derive(Clone, Copy, PartialEq)]
pub enum EntityDerive {
    /// A reducer writes its rows.
    Entity,
    /// Its attributes say how its rows follow from an event's.
    Rollup,
    /// A view function on Supra gives its rows.
    View,
}

impl EntityDerive {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Entity, Self::Rollup, Self::View];

    /// The name of the derive.
    pub fn name(self) -> &'static str {
        match self {
            Self::Entity => "Entity",
            Self::Rollup => "Rollup",
            Self::View => "SupraView",
        }
    }

    /// The name of its attribute.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Entity => "entity",
            Self::Rollup => "rollup",
            Self::View => "supra",
        }
    }

    /// Whether `input` has the option that this derive cannot do without: a `key`, a `from` or a `view`.
    pub fn is_configured_in(self, input: &DeriveInput) -> bool {
        let read = |attributes, place| Options::read(attributes, place, &mut Errors::default());
        match (self, &input.data) {
            (Self::Entity, Data::Struct(data)) => {
                data.fields.iter().any(|field| is_key(&read(&field.attrs, Place::EntityField)))
            }
            (Self::Entity, _) => false,
            (Self::Rollup, _) => read(&input.attrs, Place::Rollup).from.is_some(),
            (Self::View, _) => read(&input.attrs, Place::View).event.is_some(),
        }
    }
}

/// An entity or a rollup. After a mistake it holds what could still be understood.
pub struct EntityStruct {
    /// Its name, table, fields and indexes.
    pub item: TableStruct,
    /// The position among its fields of each that is part of the key.
    key_positions: Vec<usize>,
    /// How a rollup's rows are computed.
    pub formula: Option<Formula>,
    /// The function that gives the rows of a `SupraView`.
    pub view: Option<View>,
}

impl EntityStruct {
    /// Reads the item under `derive`.
    pub fn read(input: &DeriveInput, derive: EntityDerive, errors: &mut Errors) -> Self {
        let (place, field_place) = match derive {
            EntityDerive::Entity => (Place::Entity, Place::EntityField),
            EntityDerive::Rollup => (Place::Rollup, Place::RollupField),
            EntityDerive::View => (Place::View, Place::ViewField),
        };
        let options = Options::read(&input.attrs, place, errors);
        let period_key = if options.every.is_some() { &PERIOD_KEY[..] } else { &[] };
        let kind = TableKind {
            noun: if derive == EntityDerive::View { "view" } else { "entity" },
            help_if_generic: "write a struct for each table",
            field_place,
            chain: None,
            built_ins: period_key.iter().chain([&CHANGED_AT]).map(|column| column.name).collect(),
            optional_built_ins: match derive {
                EntityDerive::Entity | EntityDerive::View => &[],
                EntityDerive::Rollup => &[("period", "every"), ("start", "every")],
            },
            is_reserved_column: is_system_column,
        };
        let (item, options_of_fields) = TableStruct::read(input, &options, &kind, errors);
        let key_positions = read_key(&item, &options_of_fields, period_key.len(), errors);

        // The key may be there but misspelt, which has been reported.
        let may_have_key = |options: &Options| options.incomplete || is_key(options);
        let lacks_key = period_key.is_empty()
            && !options.incomplete
            && !options_of_fields.iter().any(may_have_key);
        if item.is_struct && lacks_key {
            let help = match derive {
                EntityDerive::Entity | EntityDerive::Rollup => {
                    "add `#[supra(key)]` to each; a table of one row needs a key that never varies"
                }
                EntityDerive::View => {
                    "add `#[supra(arg)]` to each argument of the view, and `#[supra(type_arg)]` to a `String` for each type argument"
                }
            };
            errors.add(item.ident.span(), format!("which fields identify a row?\nhelp: {help}"));
        }
        let (mut formula, mut view) = (None, None);
        match derive {
            EntityDerive::Entity => {}
            EntityDerive::Rollup => {
                formula = Some(Formula::read(&item, options, options_of_fields, errors))
            }
            EntityDerive::View => {
                view = Some(View::read(&item, &options, &options_of_fields, errors))
            }
        }
        Self { item, key_positions, formula, view }
    }

    /// The fields of the key, each with its column's name.
    pub fn key_fields(&self) -> impl Iterator<Item = (&Field, &Name)> {
        self.fields_where(true)
    }

    /// The other fields, each with its column's name.
    pub fn value_fields(&self) -> impl Iterator<Item = (&Field, &Name)> {
        self.fields_where(false)
    }

    fn fields_where(&self, is_key: bool) -> impl Iterator<Item = (&Field, &Name)> {
        let fields = self.item.fields.iter().enumerate();
        let chosen = fields.filter(move |(at, _)| self.key_positions.contains(at) == is_key);
        chosen.filter_map(|(_, field)| Some((&field.field, field.column.as_ref()?)))
    }

    /// The built-in columns that end its key.
    pub fn period_key(&self) -> &'static [BuiltIn] {
        if self.origin().has_periods { &PERIOD_KEY } else { &[] }
    }

    /// The names of all columns of its key.
    pub fn key_columns(&self) -> Vec<&str> {
        let of_fields = self.key_fields().map(|(_, column)| column.text.as_str());
        of_fields.chain(self.period_key().iter().map(|column| column.name)).collect()
    }

    /// The origin of its table.
    pub fn origin(&self) -> EntityOrigin {
        EntityOrigin {
            rust_struct: Name::from(&self.item.ident).text,
            has_periods: self.formula.as_ref().is_some_and(|formula| formula.periods.is_some()),
        }
    }
}

fn is_key(options: &Options) -> bool {
    options.arg.or(options.type_arg).is_some()
        || options.aggregates.iter().any(|(kind, ..)| *kind == AggregateKind::Key)
}

/// The positions of the key's fields, without those that are refused.
fn read_key(
    item: &TableStruct,
    options_of_fields: &[Options],
    built_in_key_columns: usize,
    errors: &mut Errors,
) -> Vec<usize> {
    let mut positions = Vec::new();
    for (position, options) in options_of_fields.iter().enumerate() {
        let field = &item.fields[position].field;
        if !is_key(options) || !field.is_supported {
            continue;
        }
        if let Some(problem) = field.written_shape().and_then(key_problem) {
            errors.add(field.ty.span(), problem);
        } else if positions.len() + built_in_key_columns == MAX_KEY_COLUMNS {
            let message = format!(
                "a key has at most {MAX_KEY_COLUMNS} columns\nhelp: join some of them into one `String`"
            );
            errors.add(field.rust_name().span, message);
            break;
        } else {
            positions.push(position);
        }
    }
    positions
}

/// Why a field of this shape cannot be part of a key, with advice.
pub fn key_problem(shape: &Shape) -> Option<String> {
    if shape.is_optional() {
        return Some(format!(
            "a key cannot be an `Option`\nhelp: make it `{}`, and pass over the events that have none",
            shape.required()
        ));
    }
    matches!(shape.column_type(), ColumnType::Float | ColumnType::Json).then(|| {
        "this type cannot be part of a key\n\
         help: use an integer, `U256`, `bool`, `Address`, `Pubkey`, `String`, `Timestamp` or bytes"
            .to_owned()
    })
}
