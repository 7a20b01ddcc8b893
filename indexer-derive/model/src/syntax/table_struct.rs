//! What every struct that defines a table has: a name, fields with columns, and indexes.

use heck::ToSnakeCase;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Ident, Path};

use super::attributes::{Options, Place};
use super::{Errors, Field, Name};
use crate::chain::Chain;
use crate::names::{MAX_SQL_NAME_BYTES, excerpt, is_identifier, suggest};
use crate::table::is_reserved_table;

/// A struct that defines a table. After a mistake it holds what could still be understood.
pub struct TableStruct {
    /// Its Rust name.
    pub ident: Ident,
    /// The name of its table.
    pub table: Name,
    /// Whether `table` can be used.
    pub has_valid_table: bool,
    /// Whether the item is a plain struct with named fields, as it must be.
    pub is_struct: bool,
    /// The names of its table's built-in columns.
    pub built_ins: Vec<&'static str>,
    /// Its fields.
    pub fields: Vec<TableField>,
    /// Its indexes.
    pub indexes: Vec<Index>,
    /// The entities that its rows name.
    pub references: Vec<Reference>,
}

/// A field, and the column that holds it.
pub struct TableField {
    /// The field.
    pub field: Field,
    /// The name of the column, unless it was refused.
    pub column: Option<Name>,
}

/// An index.
pub struct Index {
    /// The names of its columns.
    pub columns: Vec<String>,
    /// The option that asks for it.
    pub span: Span,
}

/// Columns that hold the key of an entity.
pub struct Reference {
    /// The entity's type.
    pub entity: Path,
    /// The names of the columns, in the order of that key.
    pub columns: Vec<String>,
}

/// What differs between the kinds of table.
pub(super) struct TableKind {
    /// How messages name it, as in `event`.
    pub noun: &'static str,
    /// What to do in place of making the struct generic.
    pub help_if_generic: &'static str,
    pub field_place: Place,
    pub chain: Option<Chain>,
    pub built_ins: Vec<&'static str>,
    /// The built-in columns that it can have, each with the option that adds it.
    pub optional_built_ins: &'static [(&'static str, &'static str)],
    /// Whether a name is kept from fields, even where the table has no such column.
    pub is_reserved_column: fn(&str) -> bool,
}

impl TableKind {
    fn with_article(&self) -> String {
        let article = if self.noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
        format!("{article} {}", self.noun)
    }
}

impl TableStruct {
    /// Returns the options of each field too. `options` are the struct's.
    pub(super) fn read(
        input: &DeriveInput,
        options: &Options,
        kind: &TableKind,
        errors: &mut Errors,
    ) -> (Self, Vec<Options>) {
        let name = Name::from(&input.ident);
        if !is_identifier(&name.text) {
            errors.add(
                name.span,
                format!("the name of {} struct must be ASCII", kind.with_article()),
            );
        }
        let default_table = Name { text: name.text.to_snake_case(), ..name };
        let table = options.table.clone().unwrap_or(default_table);
        let fields = errors.take(named_fields(input, kind));
        let mut this = Self {
            ident: input.ident.clone(),
            has_valid_table: errors.take(check_table(&table, kind.chain)).is_some(),
            table,
            is_struct: fields.is_some(),
            built_ins: kind.built_ins.clone(),
            fields: Vec::new(),
            indexes: Vec::new(),
            references: Vec::new(),
        };

        let fields = fields.unwrap_or(&Fields::Unit);
        let mut options_of_fields = Vec::new();
        for (field, options) in Field::read_all(fields, kind.field_place, errors) {
            this.add_field(field, &options, kind, errors);
            options_of_fields.push(options);
        }
        for (span, names) in &options.indexes {
            if let Some(columns) = this.find_columns(names, "index", kind, errors) {
                this.add_index(columns, *span, errors);
            }
        }
        for (entity, names) in &options.references {
            if let Some(columns) = this.find_columns(names, "hold that key", kind, errors) {
                this.references.push(Reference { entity: entity.clone(), columns });
            }
        }
        (this, options_of_fields)
    }

    /// The fields that have a column, each with that column's name.
    pub fn columns(&self) -> impl Iterator<Item = (&Field, &Name)> {
        self.fields.iter().filter_map(|field| Some((&field.field, field.column.as_ref()?)))
    }

    /// How many columns its table has, the built-in ones included.
    pub fn column_count(&self) -> usize {
        self.built_ins.len() + self.fields.len()
    }

    fn add_field(
        &mut self,
        field: Field,
        options: &Options,
        kind: &TableKind,
        errors: &mut Errors,
    ) {
        let column = options.column.clone().unwrap_or_else(|| field.rust_name());
        let column = errors.take(self.check_column(&column, kind)).map(|()| column);
        if let Some(column) = &column {
            let columns = vec![column.text.clone()];
            for (entity, _) in &options.references {
                self.references
                    .push(Reference { entity: entity.clone(), columns: columns.clone() });
            }
            if let Some(span) = options.index {
                self.add_index(columns, span, errors);
            }
        }
        self.fields.push(TableField { field, column });
    }

    fn check_column(&self, column: &Name, kind: &TableKind) -> syn::Result<()> {
        check_sql_name(column, "column")?;
        let name = &column.text;
        // SQLite ignores case in names.
        let is_built_in = self.built_ins.iter().any(|other| other.eq_ignore_ascii_case(name));
        let problem = if is_built_in || (kind.is_reserved_column)(name) {
            "is the name of a built-in column"
        } else if self.columns().any(|(_, other)| other.text.eq_ignore_ascii_case(name)) {
            "is the column of another field"
        } else {
            return Ok(());
        };
        let help =
            format!("store it under another, as in `#[supra(column = \"{}_{name}\")]`", kind.noun);
        Err(syn::Error::new(column.span, format!("`{name}` {problem}\nhelp: {help}")))
    }

    /// The columns meant by `names`, unless one is unknown. Each is a field's name or a column's.
    fn find_columns(
        &self,
        names: &[Name],
        purpose: &str,
        kind: &TableKind,
        errors: &mut Errors,
    ) -> Option<Vec<String>> {
        let of_fields = self.columns().map(|(_, column)| &*column.text);
        let known: Vec<_> = of_fields.chain(self.built_ins.iter().copied()).collect();
        let mut columns = Vec::new();
        for Name { text, span } in names {
            if let Some(field) = self.fields.iter().find(|f| f.field.rust_name().text == *text) {
                columns.extend(field.column.as_ref().map(|column| column.text.clone()));
            } else if known.contains(&text.as_str()) {
                columns.push(text.clone());
            } else {
                let help = match kind.optional_built_ins.iter().find(|(column, _)| column == text) {
                    Some((_, option)) => {
                        format!("add `{option}`, which gives the table that column")
                    }
                    None => suggest(text, known.iter().copied()),
                };
                errors.add(*span, format!("there is no field `{text}` to {purpose}\nhelp: {help}"));
            }
        }
        (columns.len() == names.len()).then_some(columns)
    }

    fn add_index(&mut self, columns: Vec<String>, span: Span, errors: &mut Errors) {
        if (1..columns.len()).any(|i| columns[..i].contains(&columns[i])) {
            errors.add(span, "this index names a column twice\nhelp: remove one");
        } else if self.indexes.iter().any(|index| index.columns == columns) {
            errors.add(span, "this index is given twice\nhelp: remove one");
        } else {
            self.indexes.push(Index { columns, span });
        }
    }
}

fn named_fields<'a>(input: &'a DeriveInput, kind: &TableKind) -> syn::Result<&'a Fields> {
    let (noun, help_if_generic) = (kind.with_article(), kind.help_if_generic);
    if let Some(parameter) = input.generics.params.first() {
        let message = format!("{noun} struct cannot be generic\nhelp: {help_if_generic}");
        return Err(syn::Error::new(parameter.span(), message));
    }
    match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => Ok(&data.fields),
        _ => Err(syn::Error::new(
            input.ident.span(),
            format!("{noun} must be a struct with named fields, which become its columns"),
        )),
    }
}

fn check_table(table: &Name, chain: Option<Chain>) -> syn::Result<()> {
    check_sql_name(table, "table")?;
    if is_reserved_table(&table.text, chain) {
        let message = format!(
            "the table name `{}` is reserved for the indexer or the database\n\
             help: choose another with `#[supra(table = \"...\")]`",
            table.text
        );
        return Err(syn::Error::new(table.span, message));
    }
    Ok(())
}

fn check_sql_name(name: &Name, option: &str) -> syn::Result<()> {
    let problem = if !is_identifier(&name.text) {
        format!("must be ASCII letters, digits and `_`, but is `{}`", excerpt(&name.text))
    } else if name.text.len() > MAX_SQL_NAME_BYTES {
        format!("has {} bytes, but Postgres keeps only {MAX_SQL_NAME_BYTES}", name.text.len())
    } else {
        return Ok(());
    };
    let help = format!("choose another with `#[supra({option} = \"...\")]`");
    Err(syn::Error::new(name.span, format!("the {option} name {problem}\nhelp: {help}")))
}
