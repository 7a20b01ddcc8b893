//! Move packages, down to the layouts of their types.

use std::collections::BTreeMap;

use super::proto::Ability;
use super::proto::datatype_descriptor::DatatypeKind;
use super::proto::open_signature_body::Type;
use super::{address, proto, sdk, struct_tag};

/// A version of a package, for [`Chain::publish`](super::Chain::publish).
///
/// ```
/// use supra_indexer_testkit::sui::{Chain, Datatype, Package};
///
/// let swap = Datatype::structure("0xde::pool::Swap", &[("path", "vector<0x2::object::ID>")]);
/// let burn = Datatype::structure("0xdf::pool::Burn", &[("what", "T0")]).type_parameter();
/// let original = Package::new("0xde").with(swap);
/// let chain = Chain::new();
/// chain.publish(&original);
/// chain.publish(&original.upgrade("0xdf").with(burn));
/// ```
#[derive(Clone, Debug)]
pub struct Package {
    pub(super) storage_id: sdk::Address,
    original_id: sdk::Address,
    version: u64,
    modules: BTreeMap<String, Vec<proto::DatatypeDescriptor>>,
}

impl Package {
    /// The first version of a package, without types.
    pub fn new(id: &str) -> Self {
        let id = address(id);
        Self { storage_id: id, original_id: id, version: 1, modules: BTreeMap::new() }
    }

    /// The next version, with the same original id and the same types.
    #[must_use]
    pub fn upgrade(&self, storage_id: &str) -> Self {
        Self { storage_id: address(storage_id), version: self.version + 1, ..self.clone() }
    }

    /// Adds a type to the module that its name gives.
    #[must_use]
    pub fn with(mut self, Datatype(datatype): Datatype) -> Self {
        self.modules.entry(datatype.module().to_owned()).or_default().push(datatype);
        self
    }

    /// The parts of the standard library and the framework that events commonly hold.
    pub(super) fn standard() -> [Self; 2] {
        let wrapper = |name, field, inner| Datatype::structure(name, &[(field, inner)]);
        let library = Self::new("0x1")
            .with(wrapper("0x1::ascii::String", "bytes", "vector<u8>"))
            .with(wrapper("0x1::option::Option", "vec", "vector<T0>").type_parameter())
            .with(wrapper("0x1::string::String", "bytes", "vector<u8>"))
            .with(wrapper("0x1::type_name::TypeName", "name", "0x1::ascii::String"));
        [library, Self::new("0x2").with(wrapper("0x2::object::ID", "bytes", "address"))]
    }

    pub(super) fn describe(&self) -> proto::Package {
        let modules = self.modules.iter().map(|(name, datatypes)| {
            proto::Module::default().with_name(name).with_datatypes(datatypes.clone())
        });
        proto::Package::default()
            .with_storage_id(self.storage_id)
            .with_original_id(self.original_id)
            .with_version(self.version)
            .with_modules(modules.collect())
    }
}

/// A struct or an enum. It has `copy`, `drop` and `store`.
///
/// Its name is `<defining id>::<module>::<name>`. A field is a name and a Move type, in which
/// `T0` is the first type parameter.
#[derive(Clone, Debug)]
pub struct Datatype(proto::DatatypeDescriptor);

impl Datatype {
    /// A struct, from its fields.
    pub fn structure(name: &str, fields: &[(&str, &str)]) -> Self {
        let Self(datatype) = Self::named(name, DatatypeKind::Struct);
        Self(datatype.with_fields(describe_fields(fields)))
    }

    /// An enum, from the name and the fields of each variant.
    pub fn enumeration(name: &str, variants: &[(&str, &[(&str, &str)])]) -> Self {
        let variants = variants.iter().zip(0..).map(|(&(name, fields), position)| {
            proto::VariantDescriptor::default()
                .with_name(name)
                .with_position(position)
                .with_fields(describe_fields(fields))
        });
        let Self(datatype) = Self::named(name, DatatypeKind::Enum);
        Self(datatype.with_variants(variants.collect()))
    }

    /// Adds a type parameter.
    #[must_use]
    pub fn type_parameter(self) -> Self {
        self.with_parameter(false)
    }

    /// Adds a `phantom` type parameter.
    #[must_use]
    pub fn phantom_type_parameter(self) -> Self {
        self.with_parameter(true)
    }

    fn with_parameter(mut self, is_phantom: bool) -> Self {
        self.0.type_parameters.push(proto::TypeParameter::default().with_is_phantom(is_phantom));
        self
    }

    fn named(name: &str, kind: DatatypeKind) -> Self {
        let tag = struct_tag(name);
        let mut datatype = proto::DatatypeDescriptor::default()
            .with_type_name(&tag)
            .with_defining_id(tag.address())
            .with_module(tag.module())
            .with_name(tag.name())
            .with_kind(kind);
        datatype.abilities = [Ability::Copy, Ability::Drop, Ability::Store].map(Into::into).into();
        Self(datatype)
    }
}

fn describe_fields(fields: &[(&str, &str)]) -> Vec<proto::FieldDescriptor> {
    let fields = fields.iter().zip(0..).map(|(&(name, move_type), position)| {
        proto::FieldDescriptor::default()
            .with_name(name)
            .with_position(position)
            .with_type(describe_type(move_type))
    });
    fields.collect()
}

fn describe_type(text: &str) -> proto::OpenSignatureBody {
    let text = text.trim();
    let (name, arguments) = match text.strip_suffix('>').and_then(|text| text.split_once('<')) {
        Some((name, list)) => (name, split_arguments(list).map(describe_type).collect()),
        None => (text, Vec::new()),
    };
    let body = proto::OpenSignatureBody::default().with_type_parameter_instantiation(arguments);
    if let Some(index) = name.strip_prefix('T').and_then(|index| index.parse().ok()) {
        body.with_type(Type::Parameter).with_type_parameter(index)
    } else if let Some(built_in) = Type::from_str_name(&name.to_uppercase()) {
        body.with_type(built_in)
    } else {
        body.with_type(Type::Datatype).with_type_name(struct_tag(name))
    }
}

/// Splits at the commas that are outside angle brackets.
fn split_arguments(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character == ',' && depth == 0
    })
}
