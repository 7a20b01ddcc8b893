//! `--listen`: the API beside a pipeline, or by itself.

use tokio::task::JoinSet;

use crate::Error;
use crate::config::ApiSettings;
use crate::pipeline::Pipeline;

/// Whether the database has to be there before the server listens.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DatabaseRule {
    /// The pipeline may be about to create it.
    MayBeMissing,
    /// Nothing here creates it, so its absence means a wrong URL.
    MustExist,
}

/// Serves the tables of `pipeline` until the result is dropped, if `settings` has an address.
#[cfg(feature = "http")]
pub(super) async fn listen(
    pipeline: &Pipeline,
    settings: ApiSettings,
    database: DatabaseRule,
) -> Result<JoinSet<()>, Error> {
    let Some(address) = settings.listen.clone() else { return Ok(JoinSet::new()) };
    let Pipeline { registry, location, run_progress, .. } = pipeline;
    let api = crate::api::Api::new(registry, &pipeline.settings, settings, location, run_progress)?;
    if database == DatabaseRule::MustExist {
        api.read_initial_status().await?;
    }
    api.listen(&address).await
}

#[cfg(not(feature = "http"))]
pub(super) async fn listen(
    _: &Pipeline,
    settings: ApiSettings,
    _: DatabaseRule,
) -> Result<JoinSet<()>, Error> {
    match settings.listen {
        Some(_) => Err(Error::not_built("the HTTP API", "http")),
        None => Ok(JoinSet::new()),
    }
}
