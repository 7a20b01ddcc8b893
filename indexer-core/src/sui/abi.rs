//! A module of a Sui package, in the form in which ABIs are saved and compared.

use serde_json::{Value, json};
use supra_indexer_model::abi::{Module, read_modules};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::move_type::{Account, ModuleId};
use supra_indexer_model::names::suggest;

use super::endpoint::Endpoint;
use super::grpc::Grpc;
use super::proto::open_signature_body::Type;
use super::proto::{DatatypeDescriptor, FieldDescriptor, OpenSignatureBody, Package};
use crate::abi::{Absence, Lookup, Modules, NOTHING_PUBLISHED};
use crate::net::{Fault, Nodes};

type Reply = Option<Option<Package>>;

impl Modules for Nodes<Endpoint> {
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a> {
        Box::pin(async move {
            let reply = self.ask_briefly(|endpoint| async move {
                match endpoint {
                    Endpoint::Node(node) => ask(node, id).await,
                    _ => Ok(None),
                }
            });
            module(reply.await.flatten(), id, is_required)
        })
    }
}

/// The node of the stream, where the polling source has no packages. It gets one try.
impl Modules for Grpc {
    fn module<'a>(&'a self, id: &'a ModuleId, is_required: bool) -> Lookup<'a> {
        Box::pin(async move { module(ask(self, id).await.ok().flatten(), id, is_required) })
    }
}

async fn ask(node: &Grpc, id: &ModuleId) -> Result<Reply, Fault> {
    match id.account {
        Account::Literal(MoveAddress(address)) => node.package(address).await,
        Account::Named(_) => Ok(None),
    }
}

fn module(reply: Reply, id: &ModuleId, is_required: bool) -> Result<Module, Absence> {
    let missing = |help| if is_required { Absence::NoSuchModule(help) } else { Absence::NotServed };
    let package =
        reply.ok_or(Absence::NotServed)?.ok_or_else(|| missing(NOTHING_PUBLISHED.to_owned()))?;
    let module = package.modules.iter().find(|module| module.name() == id.name);
    let module = module.ok_or_else(|| {
        missing(suggest(&id.name, package.modules.iter().map(|module| module.name())))
    })?;
    let structs: Vec<_> =
        module.datatypes.iter().map(|own| datatype(&package, own, &id.account)).collect();
    // The reader of saved ABIs is what checks every name.
    let abi = json!({ "address": id.account.to_string(), "name": id.name, "structs": structs });
    read_modules(&abi.to_string())
        .ok()
        .and_then(|mut modules| modules.pop())
        .ok_or(Absence::NotServed)
}

fn datatype(package: &Package, datatype: &DatatypeDescriptor, asked: &Account) -> Value {
    let fields = |fields: &[FieldDescriptor]| -> Vec<_> {
        let mut fields: Vec<_> = fields.iter().collect();
        fields.sort_by_key(|field| field.position);
        let field = |field: &FieldDescriptor| json!({ "name": field.name(), "type": type_name(package, field.r#type()) });
        fields.into_iter().map(field).collect()
    };
    let mut variants: Vec<_> = datatype.variants.iter().collect();
    variants.sort_by_key(|variant| variant.position);
    let definer = datatype.defining_id().parse().ok().map(Account::Literal);
    json!({
        "name": datatype.name(),
        "defined_by": definer.filter(|definer| definer != asked).map(|definer| definer.to_string()),
        "abilities": Value::from_iter(datatype.abilities().map(|ability| ability.as_str_name().to_lowercase())),
        "generic_type_params": vec![json!({}); datatype.type_parameters.len()],
        "fields": fields(&datatype.fields),
        "variants": Value::from_iter(variants.iter().map(|v| json!({ "name": v.name(), "fields": fields(&v.fields) }))),
    })
}

/// The decoder of the reply has already bounded how deep a type nests.
fn type_name(package: &Package, body: &OpenSignatureBody) -> String {
    let name = match body.r#type() {
        Type::Datatype => at_defining_address(package, body.type_name()),
        Type::Parameter => format!("T{}", body.type_parameter()),
        plain => plain.as_str_name().to_lowercase(),
    };
    let arguments = body.type_parameter_instantiation.iter().map(|inner| type_name(package, inner));
    match arguments.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => name,
        arguments => format!("{name}<{arguments}>"),
    }
}

/// Bytecode names a package's own types by its first version, which lacks those added since.
fn at_defining_address(package: &Package, name: &str) -> String {
    let Some((address, path)) = name.split_once("::") else { return name.to_owned() };
    let address = address.parse::<MoveAddress>().ok();
    let mut own = package.modules.iter().flat_map(|module| {
        module
            .datatypes
            .iter()
            .filter(move |own| path.split_once("::") == Some((module.name(), own.name())))
    });
    let own = own.next().filter(|_| address == package.original_id().parse().ok());
    let defining = own.and_then(|own| own.defining_id().parse().ok()).or(address);
    defining.map_or_else(|| name.to_owned(), |address| format!("{address}::{path}"))
}
