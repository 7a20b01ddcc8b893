//! The ABIs of modules, from Supra's nodes.

use supra_indexer_model::abi::Module;
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::move_type::{Account, ModuleId};
use supra_indexer_model::names::suggest;

use super::client::Client;
use super::rpc::{ModuleReply, Rpc};
use crate::net::{Fault, Nodes};
use crate::source::abi::{Absence, Lookup, Modules, NOTHING_PUBLISHED, PackageAbis, Packages};

/// The most modules that a node puts in one page.
const MAX_MODULES_LISTED: usize = 100;
/// Ends a list that a node never does.
const MAX_PAGES: usize = 50;

impl Modules for Nodes<Client> {
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a> {
        Box::pin(fetch(self, id, is_required))
    }

    fn newest_version<'a>(&'a self, _: &'a Account) -> Lookup<'a, Option<Account>> {
        Box::pin(std::future::ready(Ok(None)))
    }
}

impl Packages for Nodes<Client> {
    fn package(&self, address: MoveAddress) -> Lookup<'_, PackageAbis> {
        Box::pin(async move {
            let account = Account::Literal(address);
            // A cursor is good only at the node that made it, so one node gives all the pages.
            let listing = self.ask_briefly(|node| list(node, &account)).await.flatten();
            let listing = listing.ok_or(Absence::NotServed)?;
            if listing.modules.is_empty() && listing.without_abi == 0 {
                return Err(Absence::NoSuchModule(NOTHING_PUBLISHED.to_owned()));
            }
            Ok(listing)
        })
    }
}

/// Every module of `account`, or `None` if the node's list may be incomplete.
async fn list(node: &Client, account: &Account) -> Result<Option<PackageAbis>, Fault> {
    let mut all = PackageAbis::default();
    let mut cursor: Option<String> = None;
    for _ in 0..MAX_PAGES {
        let page = node.module_page(account, MAX_MODULES_LISTED, cursor.as_deref()).await?;
        let Some((page, next)) = page else {
            // A missing account and a missing route look alike, until the node lists the framework.
            let framework = Account::Literal(MoveAddress::ONE);
            let has_route = !node.module_names(&framework, 1).await?.is_empty();
            return Ok((has_route && cursor.is_none()).then_some(all));
        };
        let count = page.modules.len() + page.without_abi;
        all.modules.extend(page.modules);
        all.without_abi += page.without_abi;
        // A full page without a cursor is the last, unless a proxy drops cursors. A shorter page tells.
        if count >= MAX_MODULES_LISTED && next.is_none() {
            let shorter = node.module_page(account, 1, cursor.as_deref()).await?;
            return Ok(matches!(shorter, Some((_, Some(_)))).then_some(all));
        }
        // Older nodes end with an empty page that repeats the cursor, and newer ones without a cursor.
        if count == 0 || next.is_none() {
            return Ok(Some(all));
        }
        cursor = next;
    }
    Ok(None)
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
    // Version 11 answers its own faults as it does a missing module, and one may have ended meanwhile.
    if let Some(ModuleReply::Abi(module)) = nodes.ask_briefly(|node| node.module(id)).await {
        return Ok(module);
    }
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
