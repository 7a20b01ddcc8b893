//! Whether a command has printed what the manual shows. Only numbers and made-up values may differ.

use serde_json::Value;

use super::markdown::Block;

pub fn matches(shown: &Block, printed: &str) -> bool {
    if shown.language == "json" {
        let shown = serde_json::from_str(&shown.text).expect("the manual shows JSON");
        return serde_json::from_str(printed).is_ok_and(|printed| has_same_shape(&shown, &printed));
    }
    let printed = without_numbers(printed);
    let mut parts = shown.text.split(['\n', '…']).map(without_numbers);
    parts.all(|part| printed.contains(&part))
}

/// `text` with one space between its words, and a 0 for each number.
fn without_numbers(text: &str) -> String {
    let mut plain: Vec<char> = Vec::from_iter(text.split_whitespace()).join(" ").chars().collect();
    plain.iter_mut().filter(|c| c.is_ascii_digit()).for_each(|digit| *digit = '0');
    plain.dedup_by(|a, b| (*a, *b) == ('0', '0'));
    String::from_iter(plain)
}

/// Whether both have the same keys and types. Of two lists, the first items are compared.
fn has_same_shape(shown: &Value, printed: &Value) -> bool {
    match (shown, printed) {
        (Value::Object(shown), Value::Object(printed)) => {
            let has = |(key, value)| printed.get(key).is_some_and(|it| has_same_shape(value, it));
            shown.len() == printed.len() && shown.iter().all(has)
        }
        (Value::Array(shown), Value::Array(printed)) => match (shown.first(), printed.first()) {
            (Some(shown), Some(printed)) => has_same_shape(shown, printed),
            (shown, printed) => shown == printed,
        },
        _ => std::mem::discriminant(shown) == std::mem::discriminant(printed),
    }
}

#[test]
fn only_numbers_and_values_may_differ() {
    let shown = |info, text: &str| Block::new(info, text.to_owned());
    let status = shown("text", "swap   ok  1500 … done");
    assert!(
        matches(&status, "swap ok 7 and so on, done") && !matches(&status, "swap failing 7 done")
    );
    let page = shown("json", r#"{"data": [{"amount": "1"}]}"#);
    assert!(matches(&page, r#"{"data": [{"amount": "25"}]}"#));
    for other in [r#"{"data": []}"#, r#"{"data": [{"amount": 1}]}"#, r#"{"data": [{"sum": "1"}]}"#]
    {
        assert!(!matches(&page, other), "{other}");
    }
}
