//! A module's ABI from Supra's nodes.

use supra_indexer_model::abi::Module;
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::move_type::{Account, ModuleId};
use supra_indexer_model::names::suggest;

use super::rpc::{ModuleReply, Rpc};
use crate::abi::{Absence, Lookup, Modules, NOTHING_PUBLISHED};
use crate::net::Nodes;

const MAX_MODULES_LISTED: usize = 100;

impl Modules for Nodes<super::Client> {
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a> {
        Box::pin(fetch(self, id, is_required))
    }
}

async fn fetch<R: Rpc>(
    nodes: &Nodes<R>,
    id: &ModuleId,
    is_required: bool,
) -> Result<Module, Absence> {
    match nodes.ask_briefly(|node| node.module(id)).await {
        Some(ModuleReply::Abi(module)) => return Ok(module),
        Some(ModuleReply::NotFound) if is_required => {}
        _ => return Err(Absence::NotServed),
    }
    // A missing module and a missing route look alike, until the node lists some other module.
    let names = |account, count| async move {
        nodes.ask_briefly(|node| node.module_names(account, count)).await.unwrap_or_default()
    };
    let framework = Account::Literal(MoveAddress::ONE);
    let (siblings, of_framework) =
        tokio::join!(names(&id.account, MAX_MODULES_LISTED), names(&framework, 1));
    let help = if siblings.contains(&id.name) {
        return Err(Absence::NotServed);
    } else if !siblings.is_empty() {
        suggest(&id.name, siblings.iter().map(String::as_str))
    } else if !of_framework.is_empty() {
        NOTHING_PUBLISHED.to_owned()
    } else {
        return Err(Absence::NotServed);
    };
    Err(Absence::NoSuchModule(help))
}
