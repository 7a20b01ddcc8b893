//! `MovePackageService`: the layouts of published types.

use tonic::{Request, Response, Result, Status};

use super::{Method, Service};
use crate::sui::proto;
use crate::sui::proto::move_package_service_server::MovePackageService;

#[tonic::async_trait]
impl MovePackageService for Service {
    async fn get_package(
        &self,
        request: Request<proto::GetPackageRequest>,
    ) -> Result<Response<proto::GetPackageResponse>> {
        self.admit(Method::GetPackage, None, request.metadata()).await?;
        // A test of structs should not have to describe their packages too.
        if !self.chain.has_packages() {
            return Err(Status::unimplemented("No package has been published"));
        }
        let id = request.get_ref().package_id();
        let id = id.parse().map_err(|_| Status::invalid_argument("Invalid package_id"))?;
        let package = self
            .chain
            .package(id)
            .ok_or_else(|| Status::not_found(format!("Package {id} not found")))?;
        Ok(Response::new(proto::GetPackageResponse::new(package)))
    }
}
