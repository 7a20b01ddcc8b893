//! What `new` tells its user to do next. Each indented line is a command that can be pasted.

use std::path::Path;

use anyhow::Result;
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::lock::Lock;
use supra_indexer_model::table::Backend;
use url::Url;

use crate::args::{Node, Source, given};

const PORT: u16 = 8080;

/// The steps for the project in `folder`, which has `lock`.
pub(super) fn describe(
    folder: &Path,
    lock: &Lock,
    source: &Source,
    database: Option<Backend>,
) -> Result<String> {
    let folder = folder.display().to_string();
    let enter = shlex::try_join(["cd", &folder])?;
    let mut command = RunCommand::default();
    command.add_node(&source.node)?;
    command.add_range(lock, source);
    if database == Some(Backend::Postgres) {
        command.words.push("--database-url DATABASE_URL".to_owned());
        command.blanks.push("For DATABASE_URL, write one such as postgres://localhost/indexer.");
    }
    let run = format!("cargo run -- {} --listen {PORT}", command.words.join(" "));
    let blanks = String::from_iter(command.blanks.iter().map(|blank| format!("{blank}\n")));

    let Some(table) = lock.tables.keys().next() else {
        return Ok(format!(
            "Created {folder}, which indexes nothing yet. Write your structs in src/main.rs, and then run:\n\n    \
             {enter}\n    supra-indexer migrate generate init\n    {run}\n\n\
             {blanks}Or have `supra-indexer add` write the structs from a contract's ABI."
        ));
    };
    Ok(format!(
        "\nCreated {folder}. To run it:\n\n    {enter}\n    {run}\n\n\
         {blanks}While it runs, the dashboard is at http://localhost:{PORT}, and this gives the newest rows:\n\n    \
         curl 'localhost:{PORT}/tables/{table}?order=desc&limit=3'\n\n\
         For totals, candles or balances, add a struct with #[derive(Rollup)] or #[derive(Entity)],\n\
         register it in src/main.rs, and run `supra-indexer migrate generate NAME`."
    ))
}

/// The flags with which the project runs.
#[derive(Default)]
struct RunCommand {
    words: Vec<String>,
    /// A sentence for each value that the user has to fill in.
    blanks: Vec<&'static str>,
}

impl RunCommand {
    fn add_node(&mut self, node: &Node) -> Result<()> {
        self.words.extend(node.network.map(|network| format!("--network {network}")));
        let urls = Vec::from_iter(given(&node.rpc_url).map(|url| url.trim()));
        if !node.is_given() || urls.iter().any(|url| may_hold_a_key(url)) {
            self.words.push("--rpc-url NODE_URL".to_owned());
            self.blanks.push("For NODE_URL, write the URL of your node.");
        } else {
            for url in urls {
                self.words.push(shlex::try_join(["--rpc-url", url])?);
            }
        }
        if given(&node.headers).next().is_some() {
            self.words.push("--header HEADER".to_owned());
            self.blanks.push("For HEADER, write what you gave this command.");
        }
        Ok(())
    }

    fn add_range(&mut self, lock: &Lock, source: &Source) {
        for (name, address) in &lock.addresses.0 {
            self.words.push(match &**name {
                AddressBook::UNNAMED => format!("--contract-address {address}"),
                _ => format!("--contract-address {name}={address}"),
            });
        }
        if !source.chain.unwrap_or_default().spec().has_quick_history {
            self.words.push("--first-block latest".to_owned());
        }
    }
}

/// Whether `url` is more than a host and a port. Such a URL is not repeated, since output is often shared.
fn may_hold_a_key(url: &str) -> bool {
    let is_bare = |url: Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
    !Url::parse(url).is_ok_and(is_bare)
}
