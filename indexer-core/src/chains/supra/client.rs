//! A Supra node over HTTP.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::StatusCode;
use supra_indexer_model::abi::{Module, read_modules};
use supra_indexer_model::move_type::{Account, ModuleId, StructType};
use url::Url;

use super::block::{BlockFilter, FilteredBlock};
use super::page_size::PageSize;
use super::rpc::{ModuleReply, Page, Query, Rpc};
use super::{block, page};
use crate::height::Height;
use crate::net::http::{Http, Reply};
use crate::net::{
    ADD_ARCHIVE_NODE, Fault, Limiter, MAX_REPLY_BYTES, Malformed, Node, NodeRules, Outbound,
};
use crate::source::abi::PackageAbis;
use crate::{Error, RawEvent, Timestamp};

/// Any type serves to read the headers of the events route.
const PROBE_EVENT: &str = "0x1::coin::CoinDeposit";

pub(crate) struct Client {
    http: Http,
    /// What it last said when asked. Every other reply must agree.
    chain_id: Mutex<Option<u64>>,
    /// Whether it has ever sent `x-supra-oldest-block`.
    reports_oldest: AtomicBool,
    /// The kinds of request that it has answered with 200.
    accepted: Mutex<BTreeSet<String>>,
    /// For each type of event, by the size of the last ones.
    page_sizes: Mutex<BTreeMap<String, PageSize>>,
}

impl Client {
    pub fn new(mut base: Url, outbound: Outbound) -> Result<Self, Error> {
        // People paste the URL from the documentation of some route.
        let path = base.path().trim_end_matches('/');
        let routes = ["/rpc/v1", "/rpc/v2", "/rpc/v3", "/rpc/v4"];
        let prefix =
            routes.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(path).to_owned();
        base.set_path(&prefix);
        Ok(Self {
            http: Http::new(base, outbound.recording_headers("x-supra-"))?,
            chain_id: Mutex::new(None),
            reports_oldest: AtomicBool::new(false),
            accepted: Mutex::default(),
            page_sizes: Mutex::default(),
        })
    }

    pub fn http(&self) -> &Http {
        &self.http
    }

    pub fn reports_oldest(&self) -> bool {
        self.reports_oldest.load(Ordering::Relaxed)
    }

    pub(super) async fn get(&self, route: &[&str], query: &[(&str, &str)]) -> Result<Reply, Fault> {
        self.get_at_most(MAX_REPLY_BYTES, route, query).await
    }

    async fn get_at_most(
        &self,
        max_bytes: usize,
        route: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Reply, Fault> {
        let reply =
            self.http.get_at_most(max_bytes, &[&["rpc", "v3"], route].concat(), query).await?;
        self.of_known_chain(reply)
    }

    /// Posts `json` to a route, which begins with its version.
    pub(super) async fn post(&self, route: &[&str], json: String) -> Result<Reply, Fault> {
        self.of_known_chain(self.http.post(&[&["rpc"], route].concat(), json).await?)
    }

    fn of_known_chain(&self, reply: Reply) -> Result<Reply, Fault> {
        let expected = *self.chain_id.lock();
        match (number(&reply, "x-supra-chain-id"), expected) {
            (Some(found), Some(expected)) if found != expected => {
                Err(Fault::OtherChain(found.to_string()))
            }
            _ => Ok(reply),
        }
    }

    /// Fails if `reply` is a 400 to a `kind` of request that has worked before. Version 11 of the node
    /// answers its own storage faults so, and those are transient.
    fn check_for_storage_fault(&self, kind: &str, reply: &Reply) -> Result<(), Fault> {
        let mut accepted = self.accepted.lock();
        let has_worked = accepted.contains(kind);
        if reply.status == StatusCode::BAD_REQUEST && has_worked {
            return Err(Fault::Busy(self.http.status_fault(reply).to_string()));
        }
        if reply.status == StatusCode::OK && !has_worked {
            accepted.insert(kind.to_owned());
        }
        Ok(())
    }

    /// An events reply, and the oldest block that the server which sent it keeps.
    async fn get_events(
        &self,
        event: &str,
        query: &Query,
        limit: usize,
        max_bytes: usize,
    ) -> Result<(Reply, Height), Fault> {
        let start = query.heights.start.to_string();
        let end = query.heights.end.to_string();
        let limit = limit.to_string();
        let mut parameters =
            vec![("start_height", &*start), ("end_height", &*end), ("limit", &*limit)];
        parameters.extend(query.cursor.as_deref().map(|cursor| ("start", cursor)));
        let reply = self.get_at_most(max_bytes, &["events", event], &parameters).await?;
        // A 400 for a cursor may mean that it has expired, and then the range has to begin again.
        if query.cursor.is_none() {
            self.check_for_storage_fault(event, &reply)?;
        }

        let oldest = match oldest_block(&reply) {
            Some(oldest) => {
                self.reports_oldest.store(true, Ordering::Relaxed);
                oldest
            }
            // The header is missing where the archive is empty, and "no events" would be a lie.
            None if reply.status.is_success() && self.reports_oldest.load(Ordering::Relaxed) => {
                return Err(Fault::Busy("a server has no blocks yet".to_owned()));
            }
            None => Height::GENESIS,
        };
        match reply.status {
            StatusCode::GONE => Ok((reply, oldest.max(query.heights.start + 1))),
            StatusCode::OK => Ok((reply, oldest)),
            _ => Err(self.http.status_fault(&reply)),
        }
    }

    pub async fn page(
        &self,
        event: &StructType,
        query: Query,
        limit: usize,
    ) -> Result<Page, Fault> {
        self.page_within(MAX_REPLY_BYTES, event, query, limit).await
    }

    /// A page of as many events as fit in a reply of modest size.
    async fn fitting_page(&self, event: &StructType, mut query: Query) -> Result<Page, Fault> {
        let name = event.to_string();
        let mut size = self.page_sizes.lock().get(&name).copied().unwrap_or(PageSize::LARGEST);
        loop {
            let first = query.heights.start;
            match self.page_within(size.max_bytes(), event, query.clone(), size.events()).await {
                Ok(page) => {
                    let bytes = page.events.iter().map(RawEvent::size).sum();
                    self.page_sizes.lock().insert(name, size.after(page.events.len(), bytes));
                    return Ok(page);
                }
                Err(fault @ Fault::TooLarge { .. }) => {
                    let what = || format!("the smallest page of block {first}");
                    (size, query) = size.smaller(query).ok_or_else(|| fault.naming(what))?;
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    async fn page_within(
        &self,
        max_bytes: usize,
        event: &StructType,
        query: Query,
        limit: usize,
    ) -> Result<Page, Fault> {
        let (reply, oldest) = self.get_events(&event.to_string(), &query, limit, max_bytes).await?;
        // A range that is only partly pruned gives no error, just fewer events.
        if oldest > query.heights.start {
            return Err(Fault::Pruned { oldest });
        }
        page::read(self.http.json(&reply)?, reply.header("x-supra-cursor"), event, query, limit)
            .map_err(|error| self.malformed(&error))
    }

    /// The reply that holds the block `height`.
    async fn get_block(&self, height: Height, query: &[(&str, &str)]) -> Result<Reply, Fault> {
        let reply = self.get(&["block", "height", &height.to_string()], query).await;
        let reply = reply.map_err(|fault| fault.naming(|| format!("block {height}")))?;
        self.check_for_storage_fault("a block by height", &reply)?;
        if reply.status == StatusCode::GONE {
            let oldest = oldest_block(&reply).unwrap_or(Height::GENESIS);
            return Err(Fault::Pruned { oldest: oldest.max(height + 1) });
        }
        Ok(reply)
    }

    pub(super) async fn block_time(&self, height: Height) -> Result<Timestamp, Fault> {
        let reply = self.get_block(height, &[]).await?;
        self.read_block(height, &reply)?.header.time().map_err(|error| self.malformed(&error))
    }

    fn read_block<'a>(&self, height: Height, reply: &'a Reply) -> Result<block::Body<'a>, Fault> {
        let body: block::Body<'_> = self.http.json(reply)?;
        match body.header.height().map_err(|error| self.malformed(&error))? {
            found if found == height => Ok(body),
            other => {
                Err(self.malformed(&Malformed::new(format!("it is block {other}, not {height}"))))
            }
        }
    }

    /// The modules in a reply, or `None` where the node says that there is no such thing.
    fn modules(&self, reply: &Reply) -> Result<Option<Vec<Module>>, Fault> {
        if reply.status != StatusCode::OK {
            return match self.http.status_fault(reply) {
                _ if reply.status == StatusCode::NOT_IMPLEMENTED => Ok(None),
                Fault::Refused(_) | Fault::Unusable(_) => Ok(None),
                fault => Err(fault),
            };
        }
        let json: &serde_json::value::RawValue = self.http.json(reply)?;
        Ok(Some(read_modules(json.get()).unwrap_or_default()))
    }

    /// One page of the modules of `account`, and the cursor of the next. `None` if it has no such list.
    pub(super) async fn module_page(
        &self,
        account: &Account,
        count: usize,
        cursor: Option<&str>,
    ) -> Result<Option<(PackageAbis, Option<String>)>, Fault> {
        let count = count.to_string();
        let mut parameters = vec![("count", &*count)];
        parameters.extend(cursor.map(|cursor| ("start", cursor)));
        let reply = self.get(&["accounts", &padded(account), "modules"], &parameters).await?;
        let Some(modules) = self.modules(&reply)? else { return Ok(None) };
        let listed: Vec<serde::de::IgnoredAny> = self.http.json(&reply)?;
        let without_abi = listed.len().saturating_sub(modules.len());
        let next = reply.header("x-supra-cursor");
        Ok(Some((PackageAbis { modules, without_abi }, next.map(str::to_owned))))
    }

    pub(super) fn malformed(&self, error: &Malformed) -> Fault {
        Fault::Busy(format!("its reply is malformed: {}", self.http.quote(error.reason())))
    }
}

/// For a request that holds nothing of the user's, a 400 is the node's own fault or else a wrong URL.
fn refusal_as_garbled(fault: Fault) -> Fault {
    match fault {
        Fault::Refused(reason) => Fault::Garbled(reason),
        other => other,
    }
}

/// An account as the official SDK puts it in a path. Whether nodes take the short form there is not known.
pub(super) fn padded(account: &Account) -> String {
    match account {
        Account::Literal(address) => format!("0x{}", hex::encode(address.0)),
        Account::Named(_) => account.to_string(),
    }
}

/// The oldest block that the sender of `reply` keeps. A number that is too high means that it keeps none.
fn oldest_block(reply: &Reply) -> Option<Height> {
    let oldest = number(reply, "x-supra-oldest-block")?;
    Some(Height::new(oldest).unwrap_or(Height::MAX.next()))
}

fn number(reply: &Reply, header: &str) -> Option<u64> {
    reply.header(header)?.parse().ok()
}

const RULES: NodeRules = NodeRules {
    network_ids: [Some("8"), Some("6"), Some("50")],
    archive_help: ADD_ARCHIVE_NODE,
    refuses_blocks_past_tip: false,
    // An id is a small number, which a local or test network keeps when it is reset.
    needs_reference_block: |_| true,
};

#[async_trait]
impl Node for Client {
    fn rules(&self) -> &'static NodeRules {
        &RULES
    }

    async fn block_hash(&self, height: Height) -> Result<Option<String>, Fault> {
        let reply = self.get_block(height, &[]).await?;
        Ok(self.read_block(height, &reply)?.header.hash())
    }

    fn name(&self) -> &str {
        self.http.name()
    }

    fn limiter(&self) -> &Limiter {
        self.http.limiter()
    }

    async fn chain_id(&self) -> Result<String, Fault> {
        let reply = self.http.get(&["rpc", "v3", "transactions", "chain_id"], &[]).await?;
        let chain_id: u64 = self.http.json(&reply).map_err(refusal_as_garbled)?;
        *self.chain_id.lock() = Some(chain_id);
        Ok(chain_id.to_string())
    }

    async fn tip(&self) -> Result<Height, Fault> {
        // Unlike the older versions of this route, v3 names only blocks that are also executed.
        let reply = self.get(&["block"], &[]).await?;
        let block: block::Body<'_> = self.http.json(&reply).map_err(refusal_as_garbled)?;
        block.header.height().map_err(|error| self.malformed(&error))
    }

    async fn oldest(&self, probe: Height) -> Result<Height, Fault> {
        let query = Query { heights: probe..probe + 1, cursor: None };
        let probe = self.get_events(PROBE_EVENT, &query, 1, MAX_REPLY_BYTES);
        let (reply, oldest) = probe.await.map_err(refusal_as_garbled)?;
        // An error page that a proxy sent with status 200 has no such header either.
        if reply.status == StatusCode::OK {
            self.http.json::<page::Body<'_>>(&reply)?;
        }
        Ok(oldest.min(Height::MAX))
    }
}

impl Rpc for Client {
    async fn events(&self, event: &StructType, query: Query) -> Result<Page, Fault> {
        let page = self.fitting_page(event, query).await?;
        // One block that fills a page may go on, and only a cursor can tell. A shorter page must have one.
        let last = page.events.get(page.limit - 1);
        let fills_page = last.is_some_and(|last| last.block_height == page.query.heights.start);
        if !fills_page || page.next_cursor.is_some() {
            return Ok(page);
        }
        match self.page(event, page.query, page.limit - 1).await? {
            Page { next_cursor: None, .. } => Err(Fault::Refused(
                "the `x-supra-cursor` header is missing; a proxy may drop it".to_owned(),
            )),
            shorter => Ok(shorter),
        }
    }

    async fn block(&self, height: Height, filters: &[BlockFilter]) -> Result<FilteredBlock, Fault> {
        let reply = self.get_block(height, &[("with_finalized_transactions", "true")]).await?;
        self.read_block(height, &reply)?.read(filters).map_err(|error| self.malformed(&error))
    }

    async fn module(&self, id: &ModuleId) -> Result<ModuleReply, Fault> {
        let reply = self.get(&["accounts", &padded(&id.account), "modules", &id.name], &[]).await?;
        let Some(modules) = self.modules(&reply)? else { return Ok(ModuleReply::NotFound) };
        Ok(modules
            .into_iter()
            .find(|module| module.id == *id)
            .map_or(ModuleReply::NoAbi, ModuleReply::Abi))
    }

    async fn module_names(&self, account: &Account, count: usize) -> Result<Vec<String>, Fault> {
        let reply = self
            .get(&["accounts", &padded(account), "modules"], &[("count", &count.to_string())])
            .await?;
        Ok(self.modules(&reply)?.into_iter().flatten().map(|module| module.id.name).collect())
    }
}
