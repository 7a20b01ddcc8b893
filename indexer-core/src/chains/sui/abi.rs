//! Sui packages from a node, in the form in which ABIs are saved and compared.

use serde_json::{Value, json};
use supra_indexer_model::abi::{Module, SuiPackage};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::move_type::{Account, ModuleId};
use supra_indexer_model::names::suggest;

use super::endpoint::Endpoint;
use super::grpc::{Grpc, PackageReply};
use super::proto::{DatatypeDescriptor, FieldDescriptor, OpenSignatureBody};
use crate::net::{Fault, Nodes};
use crate::source::abi::{Absence, Lookup, Modules, NOTHING_PUBLISHED, PackageAbis, Packages};

impl Modules for Nodes<Endpoint> {
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a> {
        Box::pin(async move { module(ask_any(self, &id.account).await, id, is_required) })
    }

    fn newest_version<'a>(&'a self, account: &'a Account) -> Lookup<'a, Option<Account>> {
        Box::pin(async move {
            let newest = self.ask_briefly(|endpoint| async move {
                match endpoint {
                    Endpoint::Node(node) => ask_for_newest(node, account).await,
                    _ => Ok(None),
                }
            });
            newest.await.flatten().map(Some).ok_or(Absence::NotServed)
        })
    }
}

/// The node of the stream, where the polling source has no packages. It gets one try.
impl Modules for Grpc {
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a> {
        Box::pin(async move {
            let reply = ask(self, &id.account).await.unwrap_or(PackageReply::NotServed);
            module(reply, id, is_required)
        })
    }

    fn newest_version<'a>(&'a self, account: &'a Account) -> Lookup<'a, Option<Account>> {
        Box::pin(async move {
            ask_for_newest(self, account).await.ok().flatten().map(Some).ok_or(Absence::NotServed)
        })
    }
}

impl Packages for Nodes<Endpoint> {
    fn package(&self, address: MoveAddress) -> Lookup<'_, PackageAbis> {
        Box::pin(async move {
            let account = Account::Literal(address);
            let modules = modules(ask_any(self, &account).await, &account)?;
            Ok(PackageAbis { modules, without_abi: 0 })
        })
    }
}

async fn ask_any(nodes: &Nodes<Endpoint>, account: &Account) -> PackageReply {
    let reply = nodes.ask_briefly(|endpoint| async move {
        match endpoint {
            Endpoint::Node(node) => ask(node, account).await,
            _ => Ok(PackageReply::NotServed),
        }
    });
    reply.await.unwrap_or(PackageReply::NotServed)
}

async fn ask(node: &Grpc, account: &Account) -> Result<PackageReply, Fault> {
    match account {
        Account::Literal(MoveAddress(address)) => node.package(*address).await,
        Account::Named(_) => Ok(PackageReply::NotServed),
    }
}

async fn ask_for_newest(node: &Grpc, account: &Account) -> Result<Option<Account>, Fault> {
    let Account::Literal(MoveAddress(address)) = account else { return Ok(None) };
    let newest = node.newest_package_version(*address).await?;
    Ok(newest.and_then(|id| id.parse().ok()).map(Account::Literal))
}

fn module(reply: PackageReply, id: &ModuleId, is_required: bool) -> Result<Module, Absence> {
    let found = modules(reply, &id.account).and_then(|mut modules| {
        match modules.iter().position(|module| module.id == *id) {
            Some(position) => Ok(modules.swap_remove(position)),
            None => {
                let names = modules.iter().map(|module| &*module.id.name);
                Err(Absence::NoSuchModule(suggest(&id.name, names)))
            }
        }
    });
    found.map_err(|absence| if is_required { absence } else { Absence::NotServed })
}

/// A node's reply goes through the reader of files, which checks every name and finds every address.
fn modules(reply: PackageReply, account: &Account) -> Result<Vec<Module>, Absence> {
    let package = match reply {
        PackageReply::Found(package) => package,
        PackageReply::NotFound => return Err(Absence::NoSuchModule(NOTHING_PUBLISHED.to_owned())),
        PackageReply::NotServed => return Err(Absence::NotServed),
    };
    let modules = package.modules.iter().map(|module| {
        let datatypes = Value::from_iter(module.datatypes.iter().map(datatype));
        json!({ "name": module.name(), "datatypes": datatypes })
    });
    let json = json!({
        "storageId": account.to_string(),
        "originalId": package.original_id,
        "modules": Value::from_iter(modules),
    });
    let packages = SuiPackage::read_all(&json).map_err(|_| Absence::NotServed)?;
    Ok(packages.into_iter().flat_map(|package| package.modules).collect())
}

// Protobuf's own JSON would fail as a whole on one type that is newer than this program.
fn datatype(datatype: &DatatypeDescriptor) -> Value {
    let variants = datatype.variants.iter().map(|variant| {
        json!({ "name": variant.name, "position": variant.position, "fields": fields(&variant.fields) })
    });
    json!({
        "name": datatype.name,
        "kind": datatype.kind,
        "definingId": datatype.defining_id,
        "abilities": datatype.abilities,
        "typeParameters": vec![json!({}); datatype.type_parameters.len()],
        "fields": fields(&datatype.fields),
        "variants": Value::from_iter(variants),
    })
}

fn fields(fields: &[FieldDescriptor]) -> Value {
    let field = |field: &FieldDescriptor| json!({ "name": field.name, "position": field.position, "type": signature(field.r#type()) });
    fields.iter().map(field).collect()
}

/// The decoder of the reply has already bounded how deep a type nests.
fn signature(body: &OpenSignatureBody) -> Value {
    let arguments = body.type_parameter_instantiation.iter().map(signature);
    json!({
        "type": body.r#type,
        "typeName": body.type_name,
        "typeParameter": body.type_parameter,
        "typeParameterInstantiation": Value::from_iter(arguments),
    })
}
