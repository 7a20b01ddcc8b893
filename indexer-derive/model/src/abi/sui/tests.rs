use serde_json::{Value, json};

use super::*;

fn read(json: &Value) -> SuiPackage {
    let [package] = SuiPackage::read_all(json).unwrap().try_into().unwrap();
    package
}

fn only_struct(json: &Value) -> StructAbi {
    read(json).modules[0].structs[0].clone()
}

#[test]
fn every_wrapping_and_spelling_gives_the_same_modules() {
    let id = json!({"Struct": {"address": "0x02", "module": "object", "name": "ID", "typeArguments": []}});
    let fields =
        json!([{"name": "z", "type": {"Vector": id}}, {"name": "a", "type": {"TypeParameter": 0}}]);
    let normalized = json!({"address": "0xa", "name": "m", "structs": {"E": {
        "abilities": {"abilities": ["Copy", "Drop"]}, "typeParameters": [{}], "fields": fields,
    }}});
    let with_numbers = json!({"name": "m", "datatypes": [{
        "name": "E", "kind": 1, "abilities": ["1", 2.0], "typeParameters": [{}], "fields": [
            {"name": "a", "position": 1, "type": {"type": 11, "typeParameter": 0}},
            {"name": "z", "position": 0, "type": {"type": 9, "typeParameterInstantiation": [
                {"type": 10, "typeName": "0x2::object::ID"},
            ]}},
        ],
    }]});
    let with_names = json!({"name": "m", "datatypes": [{
        "name": "E", "kind": "STRUCT", "abilities": ["COPY", "DROP"], "type_parameters": [{}], "fields": [
            {"name": "z", "type": {"type": "VECTOR", "type_parameter_instantiation": [
                {"type": "DATATYPE", "type_name": "0x2::object::ID"},
            ]}},
            {"name": "a", "position": 1, "type": {"type": "PARAMETER"}},
        ],
    }]});
    let expected = read(&normalized);
    let types = expected.modules[0].structs[0].fields.iter().map(|field| &*field.ty);
    assert_eq!(Vec::from_iter(types), ["vector<0x2::object::ID>", "T0"]);
    let forms = [
        json!([normalized]),
        json!({"m": normalized}),
        json!({"jsonrpc": "2.0", "result": {"m": normalized}}),
        json!([{"address": format!("0x{:0>64}", "a"), "module": with_numbers}]),
        json!({"package": {"storageId": "0xa", "modules": [with_names]}}),
    ];
    for form in forms {
        assert_eq!(read(&form), expected, "{form}");
    }
}

#[test]
fn an_enum_is_read_only_in_its_declared_order() {
    let mut json =
        json!({"address": "0xa", "name": "m", "enums": {"Side": {"variants": {"A": [], "B": []}}}});
    assert!(only_struct(&json).obstacle().unwrap().contains("the order of its variants"));
    json["enums"]["Side"]["variantDeclarationOrder"] = json!(["B", "B"]);
    assert!(only_struct(&json).obstacle().is_some());
    json["enums"]["Side"]["variantDeclarationOrder"] = json!(["B", "A"]);
    assert_eq!(only_struct(&json).variants[0].name, "B");

    let variants = json!([{"name": "A", "position": 1}, {"name": "B", "position": 0}]);
    let datatypes = json!([{"name": "Side", "kind": 2, "variants": variants}]);
    let mut json = json!({"address": "0xa", "module": {"name": "m", "datatypes": datatypes}});
    assert!(only_struct(&json).obstacle().is_some());
    json["module"]["datatypes"][0]["definingId"] = "0xa".into();
    assert_eq!(only_struct(&json).variants[0].name, "B");
}

#[test]
fn a_type_has_the_address_of_the_version_that_defined_it() {
    let field = |name, ty| json!({"name": name, "type": {"type": 10, "typeName": ty}});
    // The package is at 0xa, 0xb and 0xc in turn. Its dependency at 0xd has a namesake of its type.
    let fields = [field("own", "0xa::m::Added"), field("other", "0xd::m::Added")];
    let datatypes = json!([
        {"name": "Later", "typeName": "0xc::m::Later", "definingId": "0xb", "fields": fields},
        {"name": "Added", "typeName": "0xc::m::Added", "definingId": "0xb"},
        {"name": "First", "typeName": "0xc::m::First", "definingId": "0xa"},
    ]);
    let package =
        read(&json!([{"address": "0xc", "module": {"name": "m", "datatypes": datatypes}}]));
    let types = package.modules[0].structs[0].fields.iter().map(|field| &*field.ty);
    assert_eq!(Vec::from_iter(types), ["0xb::m::Added", "0xd::m::Added"]);

    let address = |text: &str| text.parse::<MoveAddress>().unwrap();
    assert_eq!(["0xa", "0xc", "0xd"].map(|id| package.is_at(address(id))), [true, true, false]);
    let module = package.module_at(address("0xb"), "m").unwrap();
    let definers = module.structs.iter().map(|declared| declared.defined_by.as_deref());
    assert_eq!(Vec::from_iter(definers), [None, None, Some("0xa")]);
}

#[test]
fn a_namesake_in_a_dependency_is_not_taken_for_the_own_type() {
    let field = json!({"name": "fee", "type": {"type": 10, "typeName": "0xd::m::Fee"}});
    let datatypes = json!([
        {"name": "Paid", "definingId": "0xa", "fields": [field]},
        {"name": "Fee", "definingId": "0xa"},
    ]);
    let json = json!({"address": "0xa", "module": {"name": "m", "datatypes": datatypes}});
    assert_eq!(only_struct(&json).fields[0].ty, "0xd::m::Fee");
}
