//! Types from text in any spelling, and to text in one.

use std::fmt;
use std::str::FromStr;

use super::{Account, ModuleId, MoveType, StructType};
use crate::address::AddressBook;
use crate::names::{excerpt, is_identifier};
use crate::scanner::{Scanner, SyntaxError};
use crate::solana;

const PRIMITIVES: [&str; 18] = [
    "bool", "address", "signer", "u8", "u16", "u32", "u64", "u128", "u256", "i8", "i16", "i32",
    "i64", "i128", "i256", "f32", "f64", "pubkey",
];

impl ModuleId {
    fn from_path(path: &[&str]) -> Result<Option<Self>, SyntaxError> {
        if let [only] = path
            && let Some(key) = solana::parse_key(only)
        {
            return Ok(Some(Self::program(key)));
        }
        let (account, name) = match *path {
            [name] => (Account::Named(AddressBook::UNNAMED.to_owned()), name),
            [account, name] => match account.parse() {
                Ok(address) => (Account::Literal(address), name),
                Err(_) if is_identifier(account) => (Account::Named(account.to_owned()), name),
                Err(error) => return Err(error),
            },
            _ => return Ok(None),
        };
        Ok(is_identifier(name).then(|| Self { account, name: name.to_owned() }))
    }
}

impl StructType {
    fn scan(scanner: &mut Scanner<'_>, path: &[&str], in_abi: bool) -> Result<Self, SyntaxError> {
        let invalid = || {
            let path = excerpt(&path.join("::"));
            SyntaxError(format!("expected `ADDRESS::module::Name`, found `{path}`"))
        };
        let (name, module) = path.split_last().ok_or_else(invalid)?;
        let module = ModuleId::from_path(module)?.filter(|_| is_identifier(name));
        let module = module.ok_or_else(invalid)?;
        let mut arguments = Vec::new();
        if scanner.eat("<") {
            arguments = scanner.list(">", |scanner| MoveType::scan(scanner, in_abi))?;
        }
        Ok(Self { module, name: (*name).to_owned(), arguments })
    }
}

impl MoveType {
    /// Reads the type of a field in an ABI, which may name type parameters.
    pub fn parse_field(text: &str) -> Result<Self, SyntaxError> {
        Scanner::parse(text, |scanner| Self::scan(scanner, true))
    }

    fn scan(scanner: &mut Scanner<'_>, in_abi: bool) -> Result<Self, SyntaxError> {
        let path = scan_path(scanner)?;
        let [word] = *path else {
            return StructType::scan(scanner, &path, in_abi).map(Self::Struct);
        };
        if word == "_" {
            return Ok(Self::Any);
        }
        if word == "vector" {
            let item = scanner.argument(|scanner| Self::scan(scanner, in_abi))?;
            return Ok(Self::Vector(Box::new(item)));
        }
        if word == "array" && in_abi {
            return scanner.argument(|scanner| {
                let item = Self::scan(scanner, in_abi)?;
                scanner.expect(",")?;
                let length =
                    scanner.word()?.parse().map_err(|_| SyntaxError("expected a length".into()))?;
                Ok(Self::Array(Box::new(item), length))
            });
        }
        let parameter = word.strip_prefix('T').filter(|_| in_abi).and_then(|n| n.parse().ok());
        let primitive = PRIMITIVES.into_iter().find(|primitive| *primitive == word);
        parameter.map(Self::Parameter).or(primitive.map(Self::Primitive)).ok_or_else(|| {
            SyntaxError(format!(
                "`{}` is not a type; give one in full, as in `0x1::supra_coin::SupraCoin`, or `_` for any",
                excerpt(word)
            ))
        })
    }
}

fn scan_path<'a>(scanner: &mut Scanner<'a>) -> Result<Vec<&'a str>, SyntaxError> {
    let mut path = vec![scanner.word()?];
    while scanner.eat("::") {
        path.push(scanner.word()?);
    }
    Ok(path)
}

impl FromStr for StructType {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Scanner::parse(text, |scanner| {
            let path = scan_path(scanner)?;
            Self::scan(scanner, &path, false)
        })
    }
}

impl FromStr for MoveType {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Scanner::parse(text, |scanner| Self::scan(scanner, false))
    }
}

impl FromStr for ModuleId {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Self::from_path(&Scanner::parse(text, scan_path)?)?.ok_or_else(|| {
            SyntaxError(format!("expected `ADDRESS::module`, found `{}`", excerpt(text)))
        })
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(address) => address.fmt(f),
            Self::Named(name) => name.fmt(f),
        }
    }
}

impl fmt::Display for ModuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(program) = self.as_program() {
            return program.fmt(f);
        }
        match &self.account {
            Account::Named(name) if name == AddressBook::UNNAMED => self.name.fmt(f),
            account => write!(f, "{account}::{}", self.name),
        }
    }
}

impl fmt::Display for StructType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.module, self.name)?;
        if self.arguments.is_empty() {
            return Ok(());
        }
        let arguments: Vec<_> = self.arguments.iter().map(ToString::to_string).collect();
        write!(f, "<{}>", arguments.join(", "))
    }
}

impl fmt::Display for MoveType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(name) => name.fmt(f),
            Self::Vector(item) => write!(f, "vector<{item}>"),
            Self::Array(item, length) => write!(f, "array<{item}, {length}>"),
            Self::Struct(ty) => ty.fmt(f),
            Self::Parameter(index) => write!(f, "T{index}"),
            Self::Any => f.write_str("_"),
        }
    }
}
