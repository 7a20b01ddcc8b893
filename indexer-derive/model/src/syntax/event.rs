//! Structs that derive one of the events.

use heck::ToSnakeCase;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Ident};

use super::attributes::{Options, Place};
use super::{Errors, Field, Name};
use crate::built_in::BuiltIns;
use crate::chain::{Chain, Contracts};
use crate::move_type::{ModuleId, StructType};
use crate::names::{MAX_SQL_NAME_BYTES, excerpt, is_identifier, suggest};
use crate::solana::{self, Via};
use crate::table::{EventOrigin, is_reserved_column, is_reserved_table};

/// An event struct. After a mistake it holds what could still be understood.
pub struct EventStruct {
    /// Its Rust name.
    pub ident: Ident,
    /// The chain of its derive.
    pub chain: Chain,
    /// The on-chain type, and where it is written.
    pub event: Option<(StructType, Span)>,
    /// On Solana, the bytes that begin it if they are given, and where.
    pub discriminator: Option<(Vec<u8>, Span)>,
    /// On Solana, where it is looked for.
    pub via: Via,
    /// The name of its table.
    pub table: Name,
    /// Whether `table` can be used.
    pub has_valid_table: bool,
    /// Whether the item is a plain struct with named fields, as it must be.
    pub is_struct: bool,
    /// The option `block_details`, if it is given where it matters.
    pub block_details: Option<Span>,
    /// Its fields.
    pub fields: Vec<EventField>,
    /// Its indexes.
    pub indexes: Vec<Index>,
}

/// A field, and the column that holds it.
pub struct EventField {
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

impl EventStruct {
    /// Reads the item under the derive of `chain`.
    pub fn read(input: &DeriveInput, chain: Chain, errors: &mut Errors) -> Self {
        let options = Options::read(&input.attrs, Place::Event, errors);
        let name = Name::from(&input.ident);
        if !is_identifier(&name.text) {
            errors.add(name.span, "the name of an event struct must be ASCII");
        }
        let event = read_event_type(&options, &name, chain, errors);
        let table = options.table.unwrap_or(Name { text: name.text.to_snake_case(), ..name });
        let fields = errors.take(named_fields(input));
        let mut this = Self {
            ident: input.ident.clone(),
            chain,
            event,
            discriminator: options.discriminator,
            via: options.via.and_then(|via| errors.take(parse_via(&via))).unwrap_or_default(),
            has_valid_table: errors.take(check_table(&table, chain)).is_some(),
            table,
            is_struct: fields.is_some(),
            block_details: options
                .block_details
                .filter(|_| chain.spec().block_details.are_optional),
            fields: Vec::new(),
            indexes: Vec::new(),
        };

        let fields = fields.unwrap_or(&Fields::Unit);
        for (field, options) in Field::read_all(fields, Place::EventField, errors) {
            let column = options.column.unwrap_or_else(|| field.rust_name());
            let column = errors.take(this.check_column(&column)).map(|()| column);
            if let (Some(span), Some(column)) = (options.index, &column) {
                this.add_index(vec![column.text.clone()], span, errors);
            }
            errors.take(this.check_trailing(&field));
            this.fields.push(EventField { field, column });
        }
        for (span, names) in options.indexes {
            let columns: Vec<_> = names.iter().map(|name| this.find_column(name, errors)).collect();
            if let Some(columns) = columns.into_iter().collect() {
                this.add_index(columns, span, errors);
            }
        }
        this
    }

    /// Which built-in columns its table has.
    pub fn built_ins(&self) -> BuiltIns {
        let event = self.event.as_ref().map(|(event, _)| event);
        BuiltIns::of(self.chain, event, self.block_details.is_some())
    }

    /// The origin of its table, unless its event could not be understood.
    pub fn origin(&self) -> Option<EventOrigin> {
        let (event_type, _) = self.event.as_ref()?;
        Some(EventOrigin {
            rust_struct: Name::from(&self.ident).text,
            chain: self.chain,
            event_type: event_type.clone(),
            asks_for_details: self.block_details.is_some(),
        })
    }

    /// The fields that have a column, each with that column's name.
    pub fn columns(&self) -> impl Iterator<Item = (&Field, &Name)> {
        self.fields.iter().filter_map(|field| Some((&field.field, field.column.as_ref()?)))
    }

    fn check_trailing(&self, field: &Field) -> syn::Result<()> {
        let follows_trailing = self.fields.last().is_some_and(|last| last.field.is_trailing);
        let message = match field.is_trailing {
            true if field.apparent.as_ref().is_some_and(|shape| !shape.is_optional()) => {
                "a `trailing` field is absent in older events\nhelp: make its type an `Option`"
            }
            false if follows_trailing => {
                "this field follows one that older events lack, so they lack it too\n\
                 help: make it an `Option`, and add `#[supra(trailing)]`"
            }
            _ => return Ok(()),
        };
        Err(syn::Error::new(field.ty.span(), message))
    }

    fn check_column(&self, column: &Name) -> syn::Result<()> {
        check_sql_name(column, "column")?;
        let name = &column.text;
        // SQLite ignores case in names.
        let problem = if is_reserved_column(name) {
            "is the name of a built-in column"
        } else if self.columns().any(|(_, other)| other.text.eq_ignore_ascii_case(name)) {
            "is the column of another field"
        } else {
            return Ok(());
        };
        let help = format!("store it under another, as in `#[supra(column = \"event_{name}\")]`");
        Err(syn::Error::new(column.span, format!("`{name}` {problem}\nhelp: {help}")))
    }

    /// The column meant by `name`, which is a field's name or a column's.
    fn find_column(&self, name: &Name, errors: &mut Errors) -> Option<String> {
        if let Some(field) = self.fields.iter().find(|f| f.field.rust_name().text == name.text) {
            return field.column.as_ref().map(|column| column.text.clone());
        }
        let built_in = self.built_ins().columns().map(|column| column.name);
        let columns: Vec<_> = self.columns().map(|(_, c)| &*c.text).chain(built_in).collect();
        if columns.contains(&&*name.text) {
            return Some(name.text.clone());
        }
        let with_details = BuiltIns { block_details: true, ..self.built_ins() };
        let help = match with_details.column(&name.text) {
            Some(_) => "add `block_details`, which gives the table that column".to_owned(),
            None => suggest(&name.text, columns),
        };
        errors.add(name.span, format!("there is no field `{}` to index\nhelp: {help}", name.text));
        None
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

/// The on-chain type that the `options` of the struct `name` give, and where they give it.
fn read_event_type(
    options: &Options,
    name: &Name,
    chain: Chain,
    errors: &mut Errors,
) -> Option<(StructType, Span)> {
    let example = match chain.spec().contracts {
        Contracts::MoveModules => match &options.event {
            Some(event) => return errors.take(parse_event(event)),
            None => format!("event = \"0x1::module::{}\"", name.text),
        },
        Contracts::Programs => match &options.program {
            Some(program) => {
                let event = options.event.as_ref().unwrap_or(name);
                return errors.take(parse_anchor_event(program, event));
            }
            None => "program = \"BASE58\"".to_owned(),
        },
    };
    // The option may be there but misspelt, which has been reported.
    if !options.incomplete {
        errors.add(name.span, format!("which event is this?\nhelp: add `#[supra({example})]`"));
    }
    None
}

fn named_fields(input: &DeriveInput) -> syn::Result<&Fields> {
    if let Some(parameter) = input.generics.params.first() {
        let message = "an event struct cannot be generic\n\
                       help: put the type arguments in the event's name, \
                       as in `event = \"0x1::m::Swap<0x1::supra_coin::SupraCoin>\"`";
        return Err(syn::Error::new(parameter.span(), message));
    }
    match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => Ok(&data.fields),
        _ => Err(syn::Error::new(
            input.ident.span(),
            "an event must be a struct with named fields, which become its columns",
        )),
    }
}

fn parse_event(event: &Name) -> syn::Result<(StructType, Span)> {
    let help = "write `ADDRESS::module::Name`, where `ADDRESS` is hex, a name, or left out";
    let fail =
        |error| syn::Error::new(event.span, format!("bad event type: {error}\nhelp: {help}"));
    Ok((event.text.parse().map_err(fail)?, event.span))
}

fn parse_anchor_event(program: &Name, event: &Name) -> syn::Result<(StructType, Span)> {
    let key = solana::parse_key(program.text.trim()).ok_or_else(|| {
        let problem = format!("`{}` is not a program's address", excerpt(&program.text));
        syn::Error::new(program.span, format!("{problem}\nhelp: write its 32 bytes in base58"))
    })?;
    if !is_identifier(&event.text) {
        let message = "this is not the name of an event\nhelp: write only its name in the program, as in `TradeEvent`";
        return Err(syn::Error::new(event.span, message));
    }
    let module = ModuleId::program(key);
    Ok((StructType { module, name: event.text.clone(), arguments: Vec::new() }, event.span))
}

fn parse_via(via: &Name) -> syn::Result<Via> {
    let mut choices = [Via::Log, Via::Cpi, Via::LegacyLog].into_iter();
    choices.find(|choice| choice.name().eq_ignore_ascii_case(&via.text)).ok_or_else(|| {
        syn::Error::new(
            via.span,
            "expected `log`, `cpi` or `legacy_log`\nhelp: or leave `via` out, for all three",
        )
    })
}

fn check_table(table: &Name, chain: Chain) -> syn::Result<()> {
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
