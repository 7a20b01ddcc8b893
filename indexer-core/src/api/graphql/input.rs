//! The value of an argument, from the query or from its variables. A number keeps all of its digits.

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use apollo_compiler::{Name, ast};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use supra_indexer_model::names::excerpt;

use super::error::{GraphqlError, Path};

/// Clones are cheap, since a query may use a large variable many times.
#[derive(Clone)]
pub(super) enum Input {
    Null,
    /// A variable without a value. It counts as null, as in Hasura, so it never drops a condition in silence.
    Unset(Name),
    Bool(bool),
    Number(Rc<str>),
    /// A string, or a value of an enum.
    Text(Rc<str>),
    List(Rc<[Input]>),
    /// Its members are in the order in which they were written.
    Object(Rc<[(String, Input)]>),
}

pub(super) type Variables = HashMap<String, Input>;

impl Input {
    pub fn of_literal(value: &ast::Value, variables: &Variables) -> Self {
        match value {
            ast::Value::Null => Self::Null,
            ast::Value::Variable(name) => {
                variables.get(name.as_str()).cloned().unwrap_or_else(|| Self::Unset(name.clone()))
            }
            ast::Value::Boolean(flag) => Self::Bool(*flag),
            ast::Value::Int(number) => Self::Number(number.as_str().into()),
            ast::Value::Float(number) => Self::Number(number.as_str().into()),
            ast::Value::String(text) => Self::Text(text.as_str().into()),
            ast::Value::Enum(name) => Self::Text(name.as_str().into()),
            ast::Value::List(items) => {
                Self::List(items.iter().map(|item| Self::of_literal(item, variables)).collect())
            }
            ast::Value::Object(members) => {
                let members = (members.iter())
                    .map(|(name, value)| (name.to_string(), Self::of_literal(value, variables)));
                Self::Object(members.collect())
            }
        }
    }

    /// The caller has to bound how deeply `json` is nested.
    pub fn of_json(json: &RawValue) -> serde_json::Result<Self> {
        let json = json.get();
        Ok(match json.chars().next() {
            Some('{') => Self::Object(Self::members_of_json(json)?.into()),
            Some('[') => {
                let items: Vec<&RawValue> = serde_json::from_str(json)?;
                Self::List(items.into_iter().map(Self::of_json).collect::<Result<_, _>>()?)
            }
            Some('"') => Self::Text(serde_json::from_str::<String>(json)?.into()),
            Some('t' | 'f') => Self::Bool(json == "true"),
            Some('n') => Self::Null,
            _ => Self::Number(json.into()),
        })
    }

    pub fn members_of_json(object: &str) -> serde_json::Result<Vec<(String, Self)>> {
        let members: IndexMap<String, &RawValue> = serde_json::from_str(object)?;
        members.into_iter().map(|(name, value)| Ok((name, Self::of_json(value)?))).collect()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null | Self::Unset(_))
    }

    /// The first variable without a value, at any depth.
    pub fn find_unset(&self) -> Option<&Name> {
        match self {
            Self::Unset(name) => Some(name),
            Self::List(items) => items.iter().find_map(Self::find_unset),
            Self::Object(members) => members.iter().find_map(|(_, value)| value.find_unset()),
            Self::Null | Self::Bool(_) | Self::Number(_) | Self::Text(_) => None,
        }
    }

    pub fn members(&self, path: &Path) -> Result<&[(String, Self)], GraphqlError> {
        match self {
            Self::Object(members) => Ok(members),
            _ => Err(self.unexpected("an object", path)),
        }
    }

    /// The member `name` of an object, unless it is null.
    pub fn member(&self, name: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        let (_, value) = members.iter().find(|(own, _)| own == name)?;
        Some(value).filter(|value| !value.is_null())
    }

    /// Each item with its path. In GraphQL, one value stands for a list of it.
    pub fn items<'a>(
        &'a self,
        path: &'a Path,
    ) -> Result<impl ExactSizeIterator<Item = (&'a Self, Path)>, GraphqlError> {
        let items = match self {
            Self::Null | Self::Unset(_) => return Err(self.unexpected("a list", path)),
            Self::List(items) => &items[..],
            one => std::slice::from_ref(one),
        };
        Ok(items.iter().enumerate().map(|(position, item)| (item, path.item(position))))
    }

    pub fn text(&self, path: &Path) -> Result<&str, GraphqlError> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err(self.unexpected("a string", path)),
        }
    }

    pub fn flag(&self, path: &Path) -> Result<bool, GraphqlError> {
        match self {
            Self::Bool(flag) => Ok(*flag),
            _ => Err(self.unexpected("`true` or `false`", path)),
        }
    }

    pub fn count(&self, path: &Path) -> Result<usize, GraphqlError> {
        match self {
            Self::Number(digits) if let Ok(count) = digits.parse::<u32>() => Ok(count as usize),
            _ => Err(self.unexpected("a whole number that is not negative", path)),
        }
    }

    pub fn unexpected(&self, expected: &str, path: &Path) -> GraphqlError {
        let found = match self {
            Self::Null => "null",
            Self::Unset(name) => &format!("`${}`, which has no value", excerpt(name)),
            Self::Bool(_) => "a boolean",
            Self::Number(digits) => &excerpt(digits),
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        };
        path.invalid(format!("expected {expected}, but found {found}"))
    }

    /// About the length of its JSON. It stops counting once it has passed `enough`.
    pub fn size(&self, enough: usize) -> usize {
        let add = |size: usize, value: &Self| match enough.checked_sub(size) {
            Some(left) => size + value.size(left),
            None => size,
        };
        match self {
            Self::Null | Self::Unset(_) | Self::Bool(_) => 1,
            Self::Number(text) | Self::Text(text) => 1 + text.len(),
            Self::List(items) => items.iter().fold(1, add),
            Self::Object(members) => {
                members.iter().fold(1, |size, (name, value)| add(size + name.len(), value))
            }
        }
    }
}

/// Its JSON.
impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let string = |text: &str| serde_json::Value::from(text);
        match self {
            Self::Null | Self::Unset(_) => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Number(digits) => f.write_str(digits),
            Self::Text(text) => write!(f, "{}", string(text)),
            Self::List(items) => {
                write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(","))
            }
            Self::Object(members) => {
                let members =
                    members.iter().map(|(name, value)| format!("{}:{value}", string(name)));
                write!(f, "{{{}}}", Vec::from_iter(members).join(","))
            }
        }
    }
}
