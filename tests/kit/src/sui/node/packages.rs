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
        let package = self.package(request.get_ref().package_id())?;
        Ok(Response::new(proto::GetPackageResponse::new(package)))
    }

    async fn get_datatype(
        &self,
        request: Request<proto::GetDatatypeRequest>,
    ) -> Result<Response<proto::GetDatatypeResponse>> {
        self.admit(Method::GetDatatype, None, request.metadata()).await?;
        let request = request.get_ref();
        let (module, name) = (request.module_name(), request.name());
        let datatype = self
            .package(request.package_id())?
            .modules
            .into_iter()
            .flat_map(|module| module.datatypes)
            .find(|datatype| datatype.module() == module && datatype.name() == name)
            .ok_or_else(|| Status::not_found(format!("Datatype {module}::{name} not found")))?;
        Ok(Response::new(proto::GetDatatypeResponse::new(datatype)))
    }
}

impl Service {
    fn package(&self, id: &str) -> Result<proto::Package> {
        let id = id.parse().map_err(|_| Status::invalid_argument("Invalid package_id"))?;
        self.chain.package(id).ok_or_else(|| Status::not_found(format!("Package {id} not found")))
    }
}
