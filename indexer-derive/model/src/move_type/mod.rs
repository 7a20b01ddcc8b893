//! Move type names, such as `0x1::coin::Deposit<0x1::supra_coin::SupraCoin>`.
//!
//! Nodes and people spell one type in many ways, so types are compared parsed, never as text.
//!
//! An Anchor program is taken as a module without a name, so its types are `PROGRAM::Name`.

mod text;
mod versions;

use std::fmt;

use crate::address::{AddressBook, MoveAddress};
use crate::solana;

/// Any Move type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MoveType {
    /// `bool`, `address` or an integer.
    Primitive(&'static str),
    /// `vector<T>`.
    Vector(Box<MoveType>),
    /// `array<T, N>`, which only Anchor has.
    Array(Box<MoveType>, usize),
    /// A struct or an enum.
    Struct(StructType),
    /// `T0`, `T1` and so on, which only the fields in an ABI hold.
    Parameter(usize),
    /// `_`, which stands for any type.
    Any,
}

/// A struct or enum type; every event has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StructType {
    /// Where it is declared.
    pub module: ModuleId,
    /// Its name within the module.
    pub name: String,
    /// Its type arguments.
    pub arguments: Vec<MoveType>,
}

/// `ADDRESS::module`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModuleId {
    /// The account that published the module.
    pub account: Account,
    /// The module's name.
    pub name: String,
}

/// The `ADDRESS` of a type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Account {
    /// Written in hex.
    Literal(MoveAddress),
    /// To be looked up in an [`AddressBook`]; one that is left out has the unnamed key.
    Named(String),
}

/// A named address that `--contract-address` does not give.
#[derive(Debug, PartialEq, Eq)]
pub struct UnknownAddress(String);

impl fmt::Display for UnknownAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_str() {
            AddressBook::UNNAMED => write!(f, "has no address; pass `--contract-address 0x…`"),
            name => {
                write!(f, "needs the address of `{name}`; pass `--contract-address {name}=0x…`")
            }
        }
    }
}

impl ModuleId {
    /// The Solana program with this key.
    pub fn program(key: MoveAddress) -> Self {
        Self { account: Account::Literal(key), name: String::new() }
    }

    /// `0x1::name`, a module of the standard library.
    pub fn standard(name: &str) -> Self {
        Self { account: Account::Literal(MoveAddress::ONE), name: name.to_owned() }
    }

    /// The key in base58, if this is a Solana program.
    pub fn as_program(&self) -> Option<String> {
        match self.account {
            Account::Literal(key) if self.name.is_empty() => Some(solana::key_text(key)),
            _ => None,
        }
    }

    /// This module with its address spelled out.
    pub fn resolve(&self, book: &AddressBook) -> Result<Self, UnknownAddress> {
        let address = match &self.account {
            Account::Literal(address) => address,
            Account::Named(name) => book.0.get(name).ok_or_else(|| UnknownAddress(name.clone()))?,
        };
        Ok(Self { account: Account::Literal(*address), name: self.name.clone() })
    }
}

impl StructType {
    /// This type with every named address spelled out, in its arguments too.
    pub fn resolve(&self, book: &AddressBook) -> Result<Self, UnknownAddress> {
        let arguments = self.arguments.iter().map(|argument| argument.resolve(book));
        Ok(Self {
            module: self.module.resolve(book)?,
            name: self.name.clone(),
            arguments: arguments.collect::<Result<_, _>>()?,
        })
    }

    /// Whether this is `0x1::module::name`.
    pub fn is_standard(&self, module: &str, name: &str) -> bool {
        self.module.account == Account::Literal(MoveAddress::ONE)
            && self.module.name == module
            && self.name == name
    }

    /// Whether `_` stands anywhere in its arguments.
    pub fn has_wildcard(&self) -> bool {
        self.arguments.iter().any(MoveType::has_wildcard)
    }

    /// Whether `found` is this type, with any type in the place of each `_`.
    pub fn matches(&self, found: &Self) -> bool {
        (&self.module, &self.name) == (&found.module, &found.name)
            && self.arguments.len() == found.arguments.len()
            && self
                .arguments
                .iter()
                .zip(&found.arguments)
                .all(|(pattern, found)| pattern.matches(found))
    }

    /// Whether some choice of named addresses makes the two types equal.
    pub fn may_equal(&self, other: &Self) -> bool {
        let accounts_may_equal = match (&self.module.account, &other.module.account) {
            (Account::Literal(a), Account::Literal(b)) => a == b,
            _ => true,
        };
        accounts_may_equal
            && (&self.module.name, &self.name) == (&other.module.name, &other.name)
            && self.arguments.len() == other.arguments.len()
            && self.arguments.iter().zip(&other.arguments).all(|(a, b)| a.may_equal(b))
    }
}

impl MoveType {
    /// This type with `T0`, `T1` and so on replaced by `arguments`.
    pub fn instantiate(&self, arguments: &[Self]) -> Self {
        match self {
            Self::Parameter(index) => arguments.get(*index).unwrap_or(self).clone(),
            Self::Vector(item) => Self::Vector(Box::new(item.instantiate(arguments))),
            Self::Array(item, length) => {
                Self::Array(Box::new(item.instantiate(arguments)), *length)
            }
            Self::Struct(ty) => Self::Struct(StructType {
                module: ty.module.clone(),
                name: ty.name.clone(),
                arguments: ty.arguments.iter().map(|ty| ty.instantiate(arguments)).collect(),
            }),
            Self::Primitive(_) | Self::Any => self.clone(),
        }
    }

    /// How many types this one is made of, itself included.
    pub(crate) fn size(&self) -> usize {
        1 + match self {
            Self::Vector(item) | Self::Array(item, _) => item.size(),
            Self::Struct(ty) => ty.arguments.iter().map(Self::size).sum(),
            Self::Primitive(_) | Self::Parameter(_) | Self::Any => 0,
        }
    }

    /// This type with every named address spelled out.
    pub fn resolve(&self, book: &AddressBook) -> Result<Self, UnknownAddress> {
        Ok(match self {
            Self::Vector(item) => Self::Vector(Box::new(item.resolve(book)?)),
            Self::Struct(ty) => Self::Struct(ty.resolve(book)?),
            Self::Primitive(_) | Self::Array(..) | Self::Parameter(_) | Self::Any => self.clone(),
        })
    }

    /// Whether `_` stands anywhere in it.
    pub fn has_wildcard(&self) -> bool {
        match self {
            Self::Vector(item) => item.has_wildcard(),
            Self::Struct(ty) => ty.has_wildcard(),
            _ => *self == Self::Any,
        }
    }

    fn matches(&self, found: &Self) -> bool {
        match (self, found) {
            (Self::Any, _) => true,
            (Self::Vector(pattern), Self::Vector(found)) => pattern.matches(found),
            (Self::Struct(pattern), Self::Struct(found)) => pattern.matches(found),
            _ => self == found,
        }
    }

    fn may_equal(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Vector(a), Self::Vector(b)) => a.may_equal(b),
            (Self::Struct(a), Self::Struct(b)) => a.may_equal(b),
            _ => self == other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> StructType {
        text.parse().unwrap()
    }

    #[test]
    fn spelling_does_not_matter() {
        let typed = format!(" 0X0A::m::E< 0x{:0>64}::c::C,vector <u8> > ", 1);
        assert_eq!(parse(&typed).to_string(), "0xa::m::E<0x1::c::C, vector<u8>>");
    }

    #[test]
    fn names_resolve_inside_arguments_too() {
        let book = AddressBook::parse(&["0x7".into(), "dex=0x8".into()]).unwrap();
        let resolved = parse("m::E<vector<dex::c::C>>").resolve(&book).unwrap();
        assert_eq!(resolved.to_string(), "0x7::m::E<vector<0x8::c::C>>");
        assert_eq!(parse("m::E<lp::c::C>").resolve(&book), Err(UnknownAddress("lp".into())));
    }

    #[test]
    fn a_wildcard_stands_for_one_whole_type() {
        let pattern = parse("0x1::m::E<_, 0x2::c::Lp<vector<_>>>");
        assert!(pattern.has_wildcard() && !parse("0x1::m::E<u8>").has_wildcard());
        assert!(pattern.matches(&parse("0x01::m::E<0x3::c::C<u8>, 0x2::c::Lp<vector<u8>>>")));
        for other in ["0x1::m::E<u8>", "0x1::m::E<u8, 0x2::c::Lp<u8>>", "0x1::m::E"] {
            assert!(!pattern.matches(&parse(other)), "{other}");
        }
    }

    #[test]
    fn malformed_types_are_refused() {
        let deep = format!("0x1::m::E<{}u8{}>", "vector<".repeat(99), ">".repeat(99));
        for text in ["", "E", "0x1::m", "0x1:m:E", "0xz::m::E", "a::b::c::D", "m::E<T0>", &deep] {
            assert!(text.parse::<StructType>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_may_stand_for_any_address() {
        assert!(parse("dex::m::E<0x1::c::C>").may_equal(&parse("0x5::m::E<c::C>")));
        assert!(!parse("0x4::m::E").may_equal(&parse("0x5::m::E")));
        assert!(!parse("dex::m::E").may_equal(&parse("dex::m::F")));
    }
}
