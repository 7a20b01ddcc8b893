//! A random query as a request.

use serde_json::{Map, Value, json};

use super::Field;

/// With `uses_variables`, each filter and order is a variable.
pub fn request(root: &Field, uses_variables: bool) -> Value {
    let mut writer = Writer { uses_variables, parameters: Vec::new(), variables: Map::new() };
    let field = writer.field(root);
    let query = format!("query {} {{ {field} }}", in_brackets('(', &writer.parameters, ')'));
    json!({ "query": query, "variables": writer.variables })
}

struct Writer {
    uses_variables: bool,
    parameters: Vec<String>,
    variables: Map<String, Value>,
}

impl Writer {
    fn field(&mut self, Field { name, arguments, table, fields }: &Field) -> String {
        let arguments = arguments.as_object().into_iter().flatten();
        let arguments = Vec::from_iter(
            arguments.map(|(name, value)| format!("{name}: {}", self.argument(table, name, value))),
        );
        let fields = Vec::from_iter(fields.iter().map(|field| self.field(field)));
        format!("{name}{}{}", in_brackets('(', &arguments, ')'), in_brackets('{', &fields, '}'))
    }

    fn argument(&mut self, table: &str, name: &str, value: &Value) -> String {
        let ty = match name {
            "where" if self.uses_variables => format!("{table}_bool_exp"),
            "order_by" if self.uses_variables => format!("[{table}_order_by!]"),
            _ => return literal(value, has_enums(name)),
        };
        let variable = format!("v{}", self.variables.len());
        self.parameters.push(format!("${variable}: {ty}"));
        self.variables.insert(variable.clone(), value.clone());
        format!("${variable}")
    }
}

fn has_enums(name: &str) -> bool {
    ["order_by", "distinct_on", "columns", "arguments"].contains(&name)
}

fn literal(value: &Value, is_enum: bool) -> String {
    match value {
        Value::String(name) if is_enum => name.clone(),
        Value::Array(items) => {
            format!(
                "[{}]",
                Vec::from_iter(items.iter().map(|item| literal(item, is_enum))).join(" ")
            )
        }
        Value::Object(members) => {
            let member = |(name, value): (&String, _)| {
                format!("{name}: {}", literal(value, is_enum || has_enums(name)))
            };
            format!("{{{}}}", Vec::from_iter(members.iter().map(member)).join(" "))
        }
        _ => value.to_string(),
    }
}

fn in_brackets(open: char, items: &[String], close: char) -> String {
    if items.is_empty() { String::new() } else { format!("{open}{}{close}", items.join(" ")) }
}
