//! The structure of a field's value: what Rust types, the lock and ABIs all describe.
//!
//! The compiler builds shapes from trait constants and our tools build them on the heap. One
//! `const fn`, [`compare`], compares both, so a build and a start-up cannot disagree.

mod compare;
mod notation;
mod text;

use std::borrow::Cow;

pub use compare::{Against, compare};
pub use text::Text;

use crate::table::ColumnType;

/// What a value is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A value without parts.
    Scalar(Scalar),
    /// `Option<T>`.
    Option(Inner),
    /// `Vec<T>`.
    Vector(Inner),
    /// `[T; N]`. It is stored as a vector is, so only a comparison of layouts tells the two apart.
    Array(Inner, usize),
    /// A struct's fields, by their on-chain names.
    Struct(Members),
    /// An enum's variants, each of them a [`Shape::Struct`].
    Enum(Members),
    /// `Json`, which holds any value.
    Json,
    /// A type whose definition is out of reach. Anything matches it.
    Unknown,
}

/// A value without parts. Each variant is the Rust type of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    U128,
    U256,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    Address,
    Pubkey,
    String,
    Timestamp,
}

/// The shape inside an option or a vector.
#[derive(Clone, Debug)]
pub enum Inner {
    /// Built by the compiler.
    Static(&'static Shape),
    /// Built at run time.
    Owned(Box<Shape>),
}

/// The fields of a struct or the variants of an enum.
#[derive(Clone, Debug)]
pub enum Members {
    /// Built by the compiler.
    Static(&'static [Member]),
    /// Built at run time.
    Owned(Vec<Member>),
}

/// A field or a variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// Its on-chain name.
    pub name: Cow<'static, str>,
    /// Its shape.
    pub shape: Inner,
}

impl Shape {
    /// `Option<inner>`.
    pub fn option(inner: Self) -> Self {
        Self::Option(Inner::Owned(Box::new(inner)))
    }

    /// `Vec<item>`.
    pub fn vector(item: Self) -> Self {
        Self::Vector(Inner::Owned(Box::new(item)))
    }

    /// Whether a column of this shape can hold NULL.
    pub const fn is_optional(&self) -> bool {
        matches!(self, Self::Option(_))
    }

    /// This shape without its outer `Option`.
    pub const fn required(&self) -> &Self {
        match self {
            Self::Option(inner) => inner.get(),
            _ => self,
        }
    }

    /// The kind of column that holds this shape.
    pub const fn column_type(&self) -> ColumnType {
        match self.required() {
            Self::Scalar(scalar) => scalar.column_type(),
            Self::Vector(item) | Self::Array(item, _)
                if matches!(item.get(), Self::Scalar(Scalar::U8)) =>
            {
                ColumnType::Bytes
            }
            _ => ColumnType::Json,
        }
    }

    /// Whether values of this shape can be of any length.
    pub fn is_unbounded(&self) -> bool {
        matches!(self.column_type(), ColumnType::Bytes | ColumnType::Json)
            || *self.required() == Self::Scalar(Scalar::String)
    }

    /// Whether `Json` is anywhere in it, which bytes cannot be read into.
    pub const fn holds_json(&self) -> bool {
        match self {
            Self::Option(inner) | Self::Vector(inner) | Self::Array(inner, _) => {
                inner.get().holds_json()
            }
            Self::Struct(members) | Self::Enum(members) => {
                let mut rest = members.get();
                while let [member, tail @ ..] = rest
                    && !member.shape.get().holds_json()
                {
                    rest = tail;
                }
                !rest.is_empty()
            }
            _ => matches!(self, Self::Json),
        }
    }

    /// Whether a struct or an enum lies under its options and vectors.
    pub fn is_nested(&self) -> bool {
        match self {
            Self::Option(inner) | Self::Vector(inner) | Self::Array(inner, _) => {
                inner.get().is_nested()
            }
            _ => matches!(self, Self::Struct(_) | Self::Enum(_)),
        }
    }
}

impl Scalar {
    /// Those that an event's field can have.
    const ALL: [Self; 17] = [
        Self::Bool,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::U128,
        Self::U256,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::I128,
        Self::F32,
        Self::F64,
        Self::Address,
        Self::Pubkey,
        Self::String,
    ];

    /// The scalar that Rust calls `name`.
    pub fn from_rust_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.rust_name() == name)
    }

    /// The scalar for a primitive Move type.
    pub fn from_move_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.rust_name().eq_ignore_ascii_case(name))
    }

    /// The name of its Rust type.
    pub const fn rust_name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::U128 => "u128",
            Self::U256 => "U256",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::I128 => "i128",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Address => "Address",
            Self::Pubkey => "Pubkey",
            Self::String => "String",
            Self::Timestamp => "Timestamp",
        }
    }

    const fn column_type(self) -> ColumnType {
        match self {
            Self::Bool => ColumnType::Bool,
            Self::U8 | Self::I8 | Self::I16 => ColumnType::SmallInt,
            Self::U16 | Self::I32 => ColumnType::Integer,
            Self::U32 | Self::I64 => ColumnType::BigInt,
            Self::I128 => ColumnType::I128,
            Self::F32 | Self::F64 => ColumnType::Float,
            Self::U64 => ColumnType::U64,
            Self::U128 => ColumnType::U128,
            Self::U256 => ColumnType::U256,
            Self::Address | Self::Pubkey | Self::String => ColumnType::Text,
            Self::Timestamp => ColumnType::Time,
        }
    }
}

impl Inner {
    /// The shape itself.
    pub const fn get(&self) -> &Shape {
        match self {
            Self::Static(shape) => shape,
            Self::Owned(shape) => shape,
        }
    }
}

impl Members {
    /// Keeps the order of declaration, which a layout has.
    pub fn in_order(members: impl IntoIterator<Item = (String, Shape)>) -> Self {
        let member = |(name, shape): (String, Shape)| Member {
            name: name.into(),
            shape: Inner::Owned(Box::new(shape)),
        };
        Self::Owned(members.into_iter().map(member).collect())
    }

    /// The members themselves.
    pub const fn get(&self) -> &[Member] {
        match self {
            Self::Static(members) => members,
            Self::Owned(members) => members.as_slice(),
        }
    }
}

impl Member {
    /// A member as generated code declares it.
    pub const fn new(name: &'static str, shape: &'static Shape) -> Self {
        Self { name: Cow::Borrowed(name), shape: Inner::Static(shape) }
    }

    const fn name(&self) -> &str {
        match &self.name {
            Cow::Borrowed(name) => name,
            Cow::Owned(name) => name.as_str(),
        }
    }
}

/// Sorts by name, because the order of declaration changes nothing that is stored.
impl FromIterator<(String, Shape)> for Members {
    fn from_iter<I: IntoIterator<Item = (String, Shape)>>(members: I) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_by(|a, b| a.0.cmp(&b.0));
        Self::in_order(members)
    }
}

impl PartialEq for Inner {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl PartialEq for Members {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}
