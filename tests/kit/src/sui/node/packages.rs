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

    /// Each page has one version, so that a client has to follow the tokens.
    async fn list_package_versions(
        &self,
        request: Request<proto::ListPackageVersionsRequest>,
    ) -> Result<Response<proto::ListPackageVersionsResponse>> {
        self.admit(Method::ListPackageVersions, None, request.metadata()).await?;
        let request = request.get_ref();
        let id = request
            .package_id()
            .parse()
            .map_err(|_| Status::invalid_argument("Invalid package_id"))?;
        let versions = self.chain.package_versions(id);
        let position = request.page_token.as_ref().map_or(0, |token| token.len());
        let package = versions
            .get(position)
            .ok_or_else(|| Status::not_found(format!("Package {id} not found")))?;
        let version = proto::PackageVersion::default()
            .with_package_id(package.storage_id())
            .with_version(package.version());
        let mut page = proto::ListPackageVersionsResponse::default().with_versions(vec![version]);
        page.next_page_token =
            (position + 1 < versions.len()).then(|| vec![0; position + 1].into());
        Ok(Response::new(page))
    }
}
