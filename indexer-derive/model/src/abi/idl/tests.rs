use serde_json::{Value, json};

use super::*;
use crate::abi::{Abis, EventError, EventField, Layout, read_modules};
use crate::chain::Chain;

const PROGRAM: &str = "11111111111111111111111111111112";

fn module(idl: &Value) -> Module {
    let idl = Idl::parse(&idl.to_string()).unwrap();
    let module = idl.to_module(&PROGRAM.parse().unwrap()).unwrap();
    assert_eq!(read_modules(&module.to_json()).unwrap(), std::slice::from_ref(&module));
    module
}

/// Each field of `event`, with its shape or with the reason that it has none.
fn fields_of(idl: &Value, event: &str) -> Result<Vec<String>, EventError> {
    let mut abis = Abis::new(Chain::Solana);
    abis.insert(module(idl));
    let fields = abis.event_fields(&format!("{PROGRAM}::{event}").parse().unwrap()).unwrap()?;
    let describe = |EventField { name, layout, .. }: &EventField| match layout.first_unknown() {
        Some(Layout::Unsupported(reason)) => format!("{name}: {reason}"),
        _ => format!("{name}: {}", layout.shape()),
    };
    Ok(fields.iter().map(describe).collect())
}

fn fields(idl: &Value) -> Vec<String> {
    fields_of(idl, "E").unwrap()
}

/// An old Anchor IDL, whose event has the one field `a`.
fn with_field(ty: Value, types: Value) -> Value {
    json!({"events": [{"name": "E", "fields": [{"name": "a", "type": ty}]}], "types": types})
}

fn structure(name: &str, fields: Value) -> Value {
    json!({"name": name, "type": {"kind": "struct", "fields": fields}})
}

#[test]
fn both_anchor_formats_give_the_same_fields() {
    let side = |key| {
        let variants = json!([{"name": "Buy", "fields": [key]}, {"name": "Sell"}]);
        json!({"name": "Side", "type": {"kind": "enum", "variants": variants}})
    };
    let old = json!({
        "events": [{"name": "E", "fields": [
            {"name": "lastSides", "type": {"array": [{"defined": "Side"}, 2]}},
            {"name": "fee", "type": {"option": "i128"}},
        ]}],
        "types": [side("publicKey")],
    });
    let new = json!({
        "metadata": {"spec": "0.1.0"},
        "events": [{"name": "E", "discriminator": [1]}],
        "types": [
            side("pubkey"),
            {"name": "Fee", "type": {"kind": "type", "alias": "i128"}},
            structure("E", json!([
                {"name": "last_sides", "type": {"array": [{"defined": {"name": "Side"}}, 2]}},
                {"name": "fee", "type": {"option": {"defined": {"name": "Fee"}}}},
            ])),
        ],
    });
    let expected = ["last_sides: Vec<enum { Buy { 0: Pubkey }, Sell {} }>", "fee: Option<i128>"];
    assert_eq!([fields(&old), fields(&new)], [expected; 2]);
}

#[test]
fn containers_and_generics_are_spelled_out() {
    let of_u8 =
        |name| json!({"defined": {"name": name, "generics": [{"kind": "type", "type": "u8"}]}});
    let types = json!([
        {"name": "Table", "generics": [{"kind": "type", "name": "T"}],
         "type": {"fields": [{"hashMap": ["bool", {"generic": "T"}]}]}},
        {"name": "Twice", "generics": ["T"], "type": {"alias": {"tuple": [{"generic": "T"}, {"generic": "T"}]}}},
    ]);
    let cases = [
        (json!({"bTreeMap": ["string", "u64"]}), "Vec<{ key: String, value: u64 }>"),
        (json!({"hashSet": "publicKey"}), "Vec<Pubkey>"),
        (json!({"option": {"option": "u8"}}), "Option<Option<u8>>"),
        (
            json!({"defined": "BTreeMap<Pubkey,(u8,usize)>"}),
            "Vec<{ key: Pubkey, value: { 0: u8, 1: u64 } }>",
        ),
        (of_u8("Table"), "{ 0: Vec<{ key: bool, value: u8 }> }"),
        (of_u8("Twice"), "{ 0: u8, 1: u8 }"),
    ];
    for (ty, expected) in cases {
        assert_eq!(fields(&with_field(ty, types.clone())), [format!("a: {expected}")]);
    }
}

#[test]
fn a_flaw_is_named_and_costs_only_the_fields_that_need_it() {
    let mut custom = structure("Custom", json!([]));
    custom["serialization"] = json!({"custom": "mine"});
    let types = json!([
        structure("Twin", json!(["u8"])), structure("Twin", json!(["u16"])),
        structure("Copy", json!(["u8"])), structure("Copy", json!(["u8"])),
        structure("Wide", json!([{"name": "n", "type": "i256"}])),
        structure("Tree", json!([{"vec": {"defined": "Tree"}}])),
        {"name": "Loop", "type": {"alias": {"vec": {"defined": "Loop"}}}},
        {"name": "Never", "type": {"kind": "enum", "variants": []}},
        custom, 7, {"type": 7},
    ]);
    let cases = [
        (json!({"defined": "Copy"}), "{ 0: u8 }"),
        (json!({"defined": "Twin"}), "`Twin` cannot be read: the IDL defines it more than once"),
        (json!({"defined": "Wide"}), "in `Wide.n`, the type `i256` is not supported"),
        (json!({"defined": "Tree"}), "in `Tree.0`, the type holds itself"),
        (json!({"defined": "Loop"}), "the alias `Loop` leads to itself"),
        (json!({"defined": "Never"}), "`Never` cannot be read: it is an enum without variants"),
        (json!({"defined": "Custom"}), "`Custom` cannot be read: it is serialized as"),
        (json!({"defined": "Gone\n"}), "the IDL does not define `Gone`"),
        (json!({"coption": "u8"}), "a `COption` is not Borsh"),
        (json!({"array": [{"array": ["u8", 999]}, 999]}), "an array has more than 65536 items"),
        (json!("u8>\n"), r"the type `u8>\n` is not supported"),
    ];
    for (ty, expected) in cases {
        let found = fields(&with_field(ty, types.clone())).concat();
        assert!(found.starts_with(&format!("a: {expected}")), "{found}");
    }
}

#[test]
fn aliases_that_double_at_each_step_end() {
    let alias = |n: usize| {
        let next = json!({"defined": format!("A{}", n + 1)});
        json!({"name": format!("A{n}"), "type": {"alias": {"tuple": vec![next; 20]}}})
    };
    let idl = with_field(json!({"defined": "A0"}), (0..100).map(alias).collect());
    assert!(module(&idl).structs.len() < 100);
}

#[test]
fn events_that_share_a_large_definition_are_refused_past_a_limit() {
    let event = |n: u16| json!({"name": "E", "discriminator": n.to_le_bytes()});
    let events = Value::from_iter((0..2_000).map(event));
    let idl = json!({"events": events, "types": [structure("E", vec!["u8"; 2_000].into())]});
    let refusal = Idl::parse(&idl.to_string()).unwrap().to_module(&PROGRAM.parse().unwrap());
    assert!(refusal.unwrap_err().to_string().to_string().contains("more than 100000 fields"));
}

#[test]
fn names_that_clash_or_are_no_words_are_mended() {
    let names = ["pad", "pad", "pad_2", "_gap", "gap", "max fee", "数量", ""];
    let listed = Value::from_iter(names.map(|name| json!({"name": name, "type": "u8"})));
    let idl = json!({"events": [{"name": "1st-fill", "fields": listed}]});
    let expected = ["pad", "pad_3", "pad_2", "_gap", "gap", "max_fee", "field", "field_2"];
    assert_eq!(
        fields_of(&idl, "Event1st_fill").unwrap(),
        expected.map(|name| format!("{name}: u8"))
    );
    let discriminator = crate::solana::default_discriminator("1st-fill");
    assert_eq!(module(&idl).structs[0].discriminator, Some(discriminator));

    let variants = json!([{"name": "A"}, {"name": "A"}, {"name": "2x"}]);
    let types = json!([{"name": "a::Kind", "type": {"kind": "enum", "variants": variants}}]);
    let idl = with_field(json!({"defined": "a::Kind"}), types);
    assert_eq!(fields(&idl), ["a: enum { A {}, A_2 {}, Variant2x {} }"]);
}

#[test]
fn a_type_keeps_its_own_fields_beside_an_event_of_its_name() {
    let idl = with_field(json!({"defined": "E"}), json!([structure("E", json!(["u16"]))]));
    assert_eq!(fields(&idl), ["a: { 0: u16 }"]);
}

#[test]
fn zero_copy_is_borsh_except_in_an_event_that_may_have_padding() {
    let mut idl = json!({"metadata": {"spec": "0.1.0"}, "events": [{"name": "E"}], "types": [
        structure("E", json!([{"name": "a", "type": {"defined": {"name": "Fixed"}}}])),
        structure("Fixed", json!(["u8"])),
    ]});
    for (of_event, of_field, is_borsh) in [
        ("bytemuck", "bytemuck", true),
        ("borsh", "bytemuckunsafe", true),
        ("bytemuck", "bytemuckunsafe", false),
        ("bytemuckunsafe", "bytemuck", false),
    ] {
        idl["types"][0]["serialization"] = of_event.into();
        idl["types"][1]["serialization"] = of_field.into();
        match is_borsh {
            true => assert_eq!(fields(&idl), ["a: { 0: u8 }"]),
            false => {
                assert!(fields_of(&idl, "E").unwrap_err().to_string().contains("not as Borsh"))
            }
        }
    }
}

#[test]
fn a_type_is_meant_before_an_account_of_its_name() {
    let mut idl =
        with_field(json!({"defined": "Fees"}), json!([structure("Fees", json!(["u64"]))]));
    idl["accounts"] = json!([structure("Fees", json!(["publicKey"]))]);
    assert_eq!(fields(&idl), ["a: { 0: u64 }"]);
}

#[test]
fn a_tuple_keeps_its_name_when_another_event_has_a_field_of_that_name() {
    let event =
        |name| json!({"name": name, "fields": [{"name": "legs", "type": {"tuple": ["u8"]}}]});
    let structs = module(&json!({"events": [event("Add"), event("Swap")]})).structs;
    let names = Vec::from_iter(structs.iter().map(|declared| &*declared.name));
    assert_eq!(names, ["Add", "Swap", "AddLegs", "SwapLegs"]);
}

fn number(format: &str) -> Value {
    json!({"kind": "numberTypeNode", "format": format, "endian": "le"})
}

fn bytes(hex: &str) -> Value {
    let value = json!({"kind": "bytesValueNode", "data": hex, "encoding": "base16"});
    json!({"kind": "constantValueNode", "type": {"kind": "bytesTypeNode"}, "value": value})
}

fn at(offset: usize, constant: Value) -> Value {
    json!({"kind": "constantDiscriminatorNode", "offset": offset, "constant": constant})
}

fn codama_struct(ty: Value) -> Value {
    json!({"kind": "structTypeNode", "fields": [{"name": "theValue", "type": ty}]})
}

fn codama(data: Value, discriminators: Value) -> Value {
    let variants = json!([
        {"kind": "enumEmptyVariantTypeNode", "name": "buyAll"},
        {"kind": "enumTupleVariantTypeNode", "name": "sell", "tuple": {"kind": "tupleTypeNode", "items": [number("u8")]}},
    ]);
    json!({"kind": "rootNode", "program": {
        "events": [{"name": "e", "data": data, "discriminators": discriminators}],
        "definedTypes": [{"name": "side", "type": {"kind": "enumTypeNode", "variants": variants}}],
    }})
}

#[test]
fn codama_types_are_read_where_they_equal_borsh() {
    let count = |format| json!({"kind": "prefixedCountNode", "prefix": number(format)});
    let text = json!({"kind": "stringTypeNode", "encoding": "utf8"});
    let byte = number("u8");
    let skips = json!([{"kind": "enumEmptyVariantTypeNode", "name": "b", "discriminator": 5}]);
    let cases = [
        (json!({"kind": "sizePrefixTypeNode", "type": text, "prefix": number("u32")}), "String"),
        (json!({"kind": "fixedSizeTypeNode", "type": text, "size": 4}), "Vec<u8>"),
        (json!({"kind": "dateTimeTypeNode", "number": number("i64")}), "i64"),
        (json!({"kind": "setTypeNode", "item": byte, "count": count("u32")}), "Vec<u8>"),
        (
            json!({"kind": "mapTypeNode", "key": byte, "value": {"kind": "booleanTypeNode"}, "count": count("u32")}),
            "Vec<{ key: u8, value: bool }>",
        ),
        (
            json!({"kind": "definedTypeLinkNode", "name": "side"}),
            "enum { BuyAll {}, Sell { 0: u8 } }",
        ),
        (codama_struct(number("f32")), "{ the_value: f32 }"),
        (
            json!({"kind": "arrayTypeNode", "item": byte, "count": count("u16")}),
            "its length is a `u16`, where Borsh has a `u32`",
        ),
        (
            json!({"kind": "optionTypeNode", "item": byte, "fixed": true}),
            "its option has a fixed size, which Borsh's has not",
        ),
        (
            json!({"kind": "numberTypeNode", "format": "u16", "endian": "be"}),
            "a big-endian number is not Borsh",
        ),
        (
            json!({"kind": "enumTypeNode", "variants": skips}),
            "`ETheValue` cannot be read: the tag of `B` is not its position, as it is in Borsh",
        ),
        (text.clone(), "its `stringTypeNode` is not a layout of Borsh"),
    ];
    for (ty, expected) in cases {
        let idl = codama(codama_struct(ty), json!([at(0, bytes("01"))]));
        assert_eq!(fields(&idl), [format!("the_value: {expected}")]);
    }
}

#[test]
fn a_codama_discriminator_is_passed_over_once_however_it_is_stated() {
    let bare = codama_struct(number("u8"));
    let hidden = json!({"kind": "hiddenPrefixTypeNode", "type": bare, "prefix": [bytes("0102")]});
    let default = json!({"kind": "numberValueNode", "number": 0x0201});
    let tag = json!({"name": "tag", "type": number("u16"), "defaultValue": default});
    let with_tag = json!({"kind": "structTypeNode", "fields": [tag, bare["fields"][0]]});
    let mut omitted = with_tag.clone();
    omitted["fields"][0]["defaultValueStrategy"] = "omitted".into();
    let forms = [
        (&omitted, json!([at(0, bytes("0102"))])),
        (&bare, json!([at(0, bytes("102"))])),
        (&bare, json!([at(8, bytes("0102")), at(0, bytes("e445a52e51cb9a1d"))])),
        (&hidden, json!([at(0, bytes("0102"))])),
        (&hidden, Value::Null),
        (&with_tag, json!([{"kind": "fieldDiscriminatorNode", "name": "tag", "offset": 0}])),
    ];
    for (data, discriminators) in forms {
        let idl = codama(data.clone(), discriminators);
        assert_eq!(fields(&idl), ["the_value: u8"]);
        assert_eq!(module(&idl).structs[0].discriminator, Some(vec![1, 2]));
    }

    let refusal = |data: &Value, listed| {
        fields_of(&codama(data.clone(), listed), "E").unwrap_err().to_string()
    };
    assert!(refusal(&bare, Value::Null).contains("no discriminator"));
    assert!(refusal(&bare, json!([at(4, bytes("01"))])).contains("at its start"));
    assert!(refusal(&hidden, json!([at(0, bytes("09"))])).contains("differs"));
    let twice = json!({"kind": "hiddenPrefixTypeNode", "type": omitted, "prefix": [bytes("0102")]});
    assert!(refusal(&twice, json!([at(0, bytes("0102"))])).contains("once or twice"));

    let link = json!({"kind": "definedTypeLinkNode", "name": "body"});
    let mut linked = codama(link, json!([at(0, bytes("0102"))]));
    linked["program"]["definedTypes"] = json!([{"name": "body", "type": bare}]);
    assert_eq!(fields(&linked), ["the_value: u8"]);
    linked["program"]["definedTypes"][0]["type"] = omitted;
    assert!(
        fields_of(&linked, "E").unwrap_err().to_string().contains("within a type that it links to")
    );
}

#[test]
fn codama_events_that_their_first_bytes_do_not_tell_apart_are_refused() {
    let event = |name, hex| json!({"name": name, "data": codama_struct(number("u8")), "discriminators": [at(0, bytes(hex))]});
    let events = [
        event("a", "01"),
        event("b", "01"),
        event("c", "02"),
        event("d", "0203"),
        event("e", "03"),
    ];
    let idl = json!({"kind": "programNode", "events": events});
    for (name, other) in [("A", "B"), ("B", "A"), ("C", "D"), ("D", "C")] {
        assert!(
            fields_of(&idl, name).unwrap_err().to_string().contains(&format!("from `{other}`"))
        );
    }
    assert_eq!(fields(&idl), ["the_value: u8"]);
}
