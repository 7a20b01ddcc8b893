//! On-chain names as Rust and SQL names that are legal, idiomatic and not yet taken.

use std::collections::HashSet;

use heck::{ToSnakeCase, ToUpperCamelCase};
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::{Account, ModuleId};
use supra_indexer_model::names::MAX_SQL_NAME_BYTES;
use supra_indexer_model::table::is_reserved_table;

/// Types that the generated code names, or that the derive would take for the standard ones.
const TAKEN_TYPES: [&str; 27] = [
    "Address",
    "Arc",
    "BTreeMap",
    "BTreeSet",
    "Box",
    "ByBlock",
    "DbConnection",
    "EventStore",
    "ExtractEventData",
    "Handler",
    "HasBlockHeight",
    "HashMap",
    "HashSet",
    "Indexer",
    "IndexerConfig",
    "Json",
    "Option",
    "Projection",
    "Pubkey",
    "Rc",
    "Result",
    "Self",
    "StoreError",
    "String",
    "Timestamp",
    "U256",
    "Vec",
];

/// The names in one namespace. Case does not tell them apart, as on SQLite.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn of_types(declared: impl Iterator<Item = String>) -> Self {
        let with_rows = declared.flat_map(|name| [format!("{name}Row"), name]);
        Self(
            with_rows
                .chain(TAKEN_TYPES.map(str::to_owned))
                .map(|name| name.to_ascii_lowercase())
                .collect(),
        )
    }

    pub fn of_tables<'a>(existing: impl Iterator<Item = &'a String>) -> Self {
        // A table is also a module, which must not hide a crate.
        let crates = ["supra_indexer", "diesel", "std", "core"];
        Self(existing.map(|name| &**name).chain(crates).map(str::to_ascii_lowercase).collect())
    }

    /// Takes the first of `choices` that is free, or else the last with a number.
    pub fn take(&mut self, choices: &[String]) -> String {
        self.take_where(choices, "_", |_, _| true)
    }

    /// Takes a Rust name for each field. Those that need no change have the first claim to theirs.
    pub fn take_fields<'a>(&mut self, on_chain: impl Iterator<Item = &'a str>) -> Vec<String> {
        let claim = |name: &'a str| (name, snake(name) == name && self.0.insert(name.to_owned()));
        let claims: Vec<_> = on_chain.map(claim).collect();
        let settle = |(name, is_kept): (&str, bool)| match is_kept {
            true => name.to_owned(),
            false => self.take(&[snake(name)]),
        };
        claims.into_iter().map(settle).collect()
    }

    /// Like [`Self::take`], and keeps the name of the type's row free too.
    pub fn take_type(&mut self, choices: &[String]) -> String {
        let row = |name: &str| format!("{name}row").to_ascii_lowercase();
        let name = self.take_where(choices, "", |names, name| !names.contains(&row(name)));
        self.0.insert(row(&name));
        name
    }

    pub fn take_table(&mut self, chain: Chain, module: &str, name: &str) -> String {
        let plain = name.to_snake_case();
        let prefixed = format!("{}_{}", snake(module), name.to_snake_case());
        let prefixed = if is_reserved_table(&prefixed, Some(chain)) {
            format!("event_{prefixed}")
        } else {
            prefixed
        };
        let choices = [plain, prefixed].map(|name| shortened(&name));
        self.take_where(&choices, "_", |_, name| !is_reserved_table(name, Some(chain)))
    }

    fn take_where(
        &mut self,
        choices: &[String],
        separator: &str,
        is_fit: impl Fn(&HashSet<String>, &str) -> bool,
    ) -> String {
        let last = choices.last().cloned().unwrap_or_default();
        let mut candidates =
            choices.iter().cloned().chain((2..).map(|n: u64| format!("{last}{separator}{n}")));
        let is_free =
            |name: &String| !self.0.contains(&name.to_ascii_lowercase()) && is_fit(&self.0, name);
        let name = candidates.find(is_free).unwrap_or_default();
        self.0.insert(name.to_ascii_lowercase());
        name
    }
}

/// Short enough for Postgres, even once a number is added.
pub(super) fn shortened(name: &str) -> String {
    if name.len() > MAX_SQL_NAME_BYTES - 4 {
        name[..MAX_SQL_NAME_BYTES - 4].trim_end_matches('_').to_owned()
    } else {
        name.to_owned()
    }
}

pub(super) fn snake(name: &str) -> String {
    let is_snake = !name.contains("__")
        && !name.starts_with('_')
        && !name.contains(|c: char| c.is_ascii_uppercase());
    let name = if is_snake { name.to_owned() } else { name.to_snake_case() };
    match &*name {
        "" | "self" | "super" | "crate" => {
            format!("{name}_field").trim_start_matches('_').to_owned()
        }
        _ if name.starts_with(|c: char| c.is_ascii_digit()) => format!("field_{name}"),
        _ => name,
    }
}

pub(super) fn camel(name: &str) -> String {
    let is_camel = name.starts_with(|c: char| c.is_ascii_uppercase()) && !name.contains('_');
    let name = if is_camel { name.to_owned() } else { name.to_upper_camel_case() };
    if name.starts_with(|c: char| c.is_ascii_uppercase()) && name != "Self" {
        name
    } else {
        format!("Move{name}")
    }
}

/// The name for a module's file. Namesakes at other addresses get the start of theirs.
pub(super) fn file_stem(module: &ModuleId, title: &str, exists: impl Fn(&str) -> bool) -> String {
    let plain = shortened(&snake(title));
    let account = match &module.account {
        Account::Literal(address) => address.to_string().chars().take(6).collect(),
        Account::Named(name) => snake(name),
    };
    let choices = [plain.clone(), format!("{plain}_{account}")];
    Names::default()
        .take_where(&choices, "_", |_, stem| !["mod", "events"].contains(&stem) && !exists(stem))
}
