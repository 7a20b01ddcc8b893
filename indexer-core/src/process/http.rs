//! The HTTP API beside a pipeline or by itself, and its client. Without the feature `http`, each is an error.

use tokio::task::JoinSet;

use crate::Error;
#[cfg(feature = "http")]
pub(crate) use crate::api::OwnRoutes;
use crate::config::{ApiSettings, ClientLanguage};
use crate::pipeline::Pipeline;

#[cfg(not(feature = "http"))]
pub(crate) enum OwnRoutes {}

/// What the API has beside its pipeline.
pub(super) struct Server {
    pub settings: ApiSettings,
    pub own_routes: Vec<OwnRoutes>,
}

/// Whether the database has to be there before the server listens.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DatabaseRule {
    /// The pipeline may be about to create it.
    MayBeMissing,
    /// Nothing here creates it, so its absence means a wrong URL.
    MustExist,
}

#[cfg(feature = "http")]
impl Server {
    /// Serves the tables of `pipeline` until the result is dropped, if it has an address.
    pub async fn listen(
        self,
        pipeline: &Pipeline,
        database: DatabaseRule,
    ) -> Result<JoinSet<()>, Error> {
        let Some(address) = &self.settings.listen else { return Ok(JoinSet::new()) };
        let api = self.api(pipeline)?;
        if database == DatabaseRule::MustExist {
            api.read_initial_status().await?;
        }
        api.listen(address, &self.own_routes).await
    }

    pub async fn client(
        self,
        pipeline: &Pipeline,
        language: ClientLanguage,
    ) -> Result<String, Error> {
        self.api(pipeline)?.client(language).await
    }

    fn api(&self, pipeline: &Pipeline) -> Result<crate::api::Api, Error> {
        let Pipeline { registry, settings, location, run_progress } = pipeline;
        crate::api::Api::new(registry, settings, self.settings.clone(), location, run_progress)
    }
}

#[cfg(not(feature = "http"))]
impl Server {
    pub async fn listen(self, _: &Pipeline, _: DatabaseRule) -> Result<JoinSet<()>, Error> {
        match self.settings.listen {
            Some(_) => Err(Error::not_built("the HTTP API", "http")),
            None => Ok(JoinSet::new()),
        }
    }

    pub async fn client(self, _: &Pipeline, _: ClientLanguage) -> Result<String, Error> {
        Err(Error::not_built("the HTTP API", "http"))
    }
}
