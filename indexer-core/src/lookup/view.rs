//! A view function: the call for one key, and the check against the node's ABI.

use std::sync::Arc;

use supra_indexer_model::abi::{Abis, EventField, FunctionKind};
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::{MoveType, StructType};
use supra_indexer_model::names::excerpt;
use supra_indexer_model::shape::{Against, compare};
use supra_indexer_model::table::{Column, Table};

use crate::Error;
use crate::chain_state::ViewCall;
use crate::db::column::ClientColumn;
use crate::source::abi::{self, Absence, Modules};
use crate::value::Cell;

#[derive(Clone)]
pub(super) struct View {
    pub function: StructType,
    /// For each part of the key, whether it is a type argument or else an argument.
    pub is_type_argument: &'static [bool],
}

impl View {
    /// The call for `key`, or why no call can be made for it. `columns` begin with the key's.
    pub fn call(&self, columns: &[ClientColumn], key: &[Cell<'_>]) -> Result<ViewCall, String> {
        let mut function = self.function.clone();
        let mut wildcards = function.arguments.iter_mut().filter(|ty| **ty == MoveType::Any);
        let mut arguments = Vec::new();
        for ((column, cell), is_type) in columns.iter().zip(key).zip(self.is_type_argument) {
            // A node takes each type of a key in the form that the API gives.
            let json = column.to_json(cell.clone());
            if !is_type {
                arguments.push(json);
            } else if let Some(wildcard) = wildcards.next() {
                *wildcard = parse_type(json.as_str().unwrap_or_default())?;
            }
        }
        Ok(ViewCall { function, arguments })
    }

    /// Compares the columns of `table` with the chain. A wrong function would be stored as a refusal of each key.
    pub async fn check(
        &self,
        table: &Table,
        modules: &Arc<dyn Modules>,
        addresses: &AddressBook,
    ) -> Result<(), Error> {
        let unknown = |address| Error::usage(format!("`{}` {address}", self.function), "");
        let function = self.function.resolve(addresses).map_err(unknown)?;
        let mut abis = Abis::new(Chain::Supra);
        let mut absent = abi::complete(modules, &mut abis, std::slice::from_ref(&function)).await;
        if let Some(Absence::NoSuchModule(help)) = absent.remove(&function.module) {
            return Err(abi::no_such_module(&function.module, help));
        }
        let differences = match abis.signature(FunctionKind::View, &function) {
            None => {
                tracing::warn!(
                    "the node serves no ABI for {function}, so its types are not checked"
                );
                return Ok(());
            }
            Some(Err(error)) => vec![error.to_string()],
            Some(Ok(signature)) => {
                self.differences(table, &signature.arguments, &signature.results)
            }
        };
        if differences.is_empty() {
            return Ok(());
        }
        Err(Error::decode(
            format!(
                "`{}` does not match the chain:\n  - {}",
                table.name,
                differences.join("\n  - ")
            ),
            "correct its struct; after `supra-indexer abi pull` the compiler makes this check",
        ))
    }

    fn differences(
        &self,
        table: &Table,
        arguments: &[EventField],
        results: &[EventField],
    ) -> Vec<String> {
        let columns = Vec::from_iter(table.fields().map(|(_, column)| column));
        let (key, our_results) = columns.split_at(table.key.len());
        let parts = key.iter().zip(self.is_type_argument);
        let our_arguments: Vec<&Column> =
            parts.filter(|(_, is_type)| !**is_type).map(|(column, _)| *column).collect();
        let name = &self.function.name;
        if our_arguments.len() != arguments.len() {
            return vec![format!(
                "`{name}` takes {} arguments, and not {}",
                arguments.len(),
                our_arguments.len()
            )];
        }
        if our_results.len() > results.len() {
            return vec![format!(
                "`{name}` gives {} results, and not {}",
                results.len(),
                our_results.len()
            )];
        }
        let pairs = our_arguments.iter().zip(arguments).chain(our_results.iter().zip(results));
        let reports = pairs.map(|(ours, theirs)| {
            compare(&ours.name, &ours.shape, &theirs.layout.shape(), Against::Chain)
        });
        reports
            .filter(|report| !report.is_empty())
            .map(|report| report.as_str().to_owned())
            .collect()
    }
}

/// A key comes from an event, so it can name no address of the program's own.
fn parse_type(text: &str) -> Result<MoveType, String> {
    let ty = text.parse::<MoveType>().ok().and_then(|ty| ty.resolve(&AddressBook::default()).ok());
    ty.filter(|ty| !ty.has_wildcard()).ok_or_else(|| format!("`{}` is not a type", excerpt(text)))
}
