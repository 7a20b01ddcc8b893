//! `StateService`: what a node knows of coins.

use tonic::{Request, Response, Result, Status};

use super::{Method, Service};
use crate::sui::proto;
use crate::sui::proto::state_service_server::StateService;

#[tonic::async_trait]
impl StateService for Service {
    async fn get_coin_info(
        &self,
        request: Request<proto::GetCoinInfoRequest>,
    ) -> Result<Response<proto::GetCoinInfoResponse>> {
        self.admit(Method::GetCoinInfo, None, request.metadata()).await?;
        let text = request.get_ref().coin_type();
        let coin_type = text.parse().map_err(|_| Status::invalid_argument("Invalid coin_type"))?;
        let metadata = self.chain.coin(&coin_type);
        let metadata =
            metadata.ok_or_else(|| Status::not_found(format!("Coin type {text} not found")))?;
        Ok(Response::new(
            proto::GetCoinInfoResponse::default().with_coin_type(text).with_metadata(metadata),
        ))
    }
}
