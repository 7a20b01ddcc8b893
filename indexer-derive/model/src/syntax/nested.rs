//! Types that derive `MoveStruct`, and the fields that they have in common with tables.

use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Fields, Ident, Member, Type};

use super::attributes::{Options, Place};
use super::types::{TypeError, apparent_shape, declared_shape};
use super::{Errors, Name, copies};
use crate::names::{excerpt, is_word};
use crate::shape::Shape;
use crate::subject::Subject;

/// A struct or an enum inside an event.
pub enum NestedType {
    /// A struct's fields.
    Struct(Vec<Field>),
    /// An enum's variants.
    Enum(Vec<Variant>),
}

/// A variant of an enum.
pub struct Variant {
    /// Its Rust name.
    pub ident: Ident,
    /// Its on-chain name.
    pub on_chain: Name,
    /// Its fields.
    pub fields: Vec<Field>,
}

/// A field of an event, an entity or a nested type.
pub struct Field {
    /// Its Rust name or position.
    pub member: Member,
    /// Its Rust type.
    pub ty: Type,
    /// Its doc comments.
    pub docs: Vec<Attribute>,
    /// Its on-chain name. In an entity it is the Rust name, and for what pairs by position, that position.
    pub on_chain: Name,
    /// Set if it holds an account of an instruction, and not an argument.
    pub account: Option<Account>,
    /// Set if it is not read from the chain, but repeats the nested field at this path. Its on-chain name is
    /// then that path, with dots.
    pub copy_of: Option<Vec<Member>>,
    /// The shape that `stored_as` declares.
    pub declared: Option<Shape>,
    /// The shape that the text of its type suggests, if it names only built-in types.
    pub apparent: Option<Shape>,
    /// Whether older events end before it. Its type is then an `Option` of the on-chain one.
    pub is_trailing: bool,
    /// Whether its `Option` only stands for its absence in older events, and is not on chain.
    pub adds_option: bool,
    /// False if its type was refused, so that no code should rely on it.
    pub is_supported: bool,
}

/// An account of an instruction.
pub struct Account {
    /// Its position among the accounts.
    pub position: usize,
    /// Its name in the IDL.
    pub name: String,
}

impl NestedType {
    /// Reads the item under `#[derive(MoveStruct)]`.
    pub fn read(input: &DeriveInput, errors: &mut Errors) -> Self {
        Options::read(&input.attrs, Place::Nested, errors);
        let read_fields = |fields: &Fields, errors: &mut Errors| {
            Field::read_all(fields, Place::NestedField, errors)
                .into_iter()
                .map(|(f, _)| f)
                .collect()
        };
        match &input.data {
            Data::Struct(data) => Self::Struct(read_fields(&data.fields, errors)),
            Data::Enum(data) => {
                let variant = |variant: &syn::Variant| {
                    refuse_cfg(&variant.attrs, errors);
                    let rename = Options::read(&variant.attrs, Place::Variant, errors).rename;
                    Variant {
                        ident: variant.ident.clone(),
                        on_chain: rename.unwrap_or_else(|| Name::from(&variant.ident)),
                        fields: read_fields(&variant.fields, errors),
                    }
                };
                let variants: Vec<_> = data.variants.iter().map(variant).collect();
                check_on_chain_names(variants.iter().map(|variant| &variant.on_chain), errors);
                Self::Enum(variants)
            }
            Data::Union(data) => {
                errors.add(
                    data.union_token.span,
                    "Move has no unions\nhelp: use a struct or an enum",
                );
                Self::Struct(Vec::new())
            }
        }
    }
}

impl Field {
    pub(super) fn read_all(
        fields: &Fields,
        place: Place,
        errors: &mut Errors,
    ) -> Vec<(Self, Options)> {
        let read = |(field, member)| Self::read(field, member, place, errors);
        let mut fields: Vec<_> = fields.iter().zip(fields.members()).map(read).collect();
        name_by_position(&mut fields, place);
        if place.is_on_chain() {
            let read = fields.iter().map(|(field, _)| field).filter(|field| !field.is_copy());
            check_on_chain_names(read.map(|field| &field.on_chain), errors);
        }
        copies::name_and_check(&mut fields, errors);
        fields
    }

    /// Whether it repeats a nested field.
    pub fn is_copy(&self) -> bool {
        self.copy_of.is_some()
    }

    /// Its shape, if `stored_as` or the text of its type tells.
    pub fn written_shape(&self) -> Option<&Shape> {
        self.declared.as_ref().or(self.apparent.as_ref())
    }

    /// Its Rust name, or its position in a tuple.
    pub fn rust_name(&self) -> Name {
        member_name(&self.member, &self.ty)
    }

    fn read(
        field: &syn::Field,
        member: Member,
        place: Place,
        errors: &mut Errors,
    ) -> (Self, Options) {
        let options = Options::read(&field.attrs, place, errors);
        refuse_cfg(&field.attrs, errors);
        let (apparent, is_supported) = match apparent_shape(&field.ty) {
            Ok(shape) => (Some(shape), true),
            Err(TypeError::Unresolved) => (None, true),
            Err(TypeError::Unsupported(error)) => {
                errors.0.push(error);
                (None, false)
            }
        };
        let field = Self {
            on_chain: options.rename.clone().unwrap_or_else(|| member_name(&member, &field.ty)),
            account: None,
            copy_of: options.copy.clone(),
            member,
            ty: field.ty.clone(),
            docs: field.attrs.iter().filter(|attr| attr.path().is_ident("doc")).cloned().collect(),
            declared: options.stored_as.as_ref().and_then(|ty| errors.take(declared_shape(ty))),
            apparent,
            is_trailing: options.trailing.or(options.trailing_option).is_some(),
            adds_option: options.trailing.is_some(),
            is_supported,
        };
        (field, options)
    }
}

/// The chain knows a call's arguments and an instruction's accounts only by their positions. With those as
/// their names, a migration sees a field that has moved as another field.
fn name_by_position(fields: &mut [(Field, Options)], place: Place) {
    let mut next_account = 0;
    for (position, (field, options)) in fields.iter_mut().enumerate() {
        if place == Place::EventField(Subject::Call) {
            field.on_chain.text = position.to_string();
        }
        if let Some(given) = options.account {
            let position = given.map_or(next_account, usize::from);
            next_account = position + 1;
            let name = std::mem::replace(&mut field.on_chain.text, format!("account_{position}"));
            field.account = Some(Account { position, name });
        }
    }
}

/// The CLI cannot know which features a build will have.
fn refuse_cfg(attributes: &[Attribute], errors: &mut Errors) {
    if let Some(cfg) = attributes.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        errors.add(
            cfg.path().span(),
            "what a table holds cannot depend on `cfg`\nhelp: remove the attribute",
        );
    }
}

pub(super) fn member_name(member: &Member, ty: &Type) -> Name {
    match member {
        Member::Named(ident) => Name::from(ident),
        Member::Unnamed(position) => Name { text: position.index.to_string(), span: ty.span() },
    }
}

fn check_on_chain_names<'a>(names: impl Iterator<Item = &'a Name>, errors: &mut Errors) {
    let mut seen = Vec::new();
    for Name { text, span } in names {
        if !is_word(text) {
            let help =
                "give one of ASCII letters, digits and `_` with `#[supra(rename = \"...\")]`";
            errors.add(*span, format!("`{}` is not a Move name\nhelp: {help}", excerpt(text)));
        } else if seen.contains(&text) {
            errors.add(*span, format!("the on-chain `{text}` is read twice\nhelp: remove one"));
        }
        seen.push(text);
    }
}
