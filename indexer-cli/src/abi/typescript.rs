//! The constants of a TypeScript or JavaScript file, as JSON. The file is parsed, and never run.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};
use supra_indexer_model::names::excerpt;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

const EXTENSIONS: [&str; 6] = ["ts", "mts", "cts", "js", "mjs", "cjs"];
/// Source takes far more time and memory to parse than JSON does.
const MAX_BYTES: usize = 4 << 20;
/// The same limit as that of the JSON parser.
const MAX_DEPTH: usize = 128;
/// The longest string that a name may stand for. Each use of the name copies it.
const MAX_NAMED_STRING_BYTES: usize = 256;

/// A value that a statement at the top of the file declares, assigns or exports.
pub(super) struct Constant {
    /// With `null` in the place of any code.
    pub value: Value,
    /// The first expression in it that is not a literal, and its line.
    pub code: Option<String>,
}

pub(super) fn is_its_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub(super) fn constants(source: &str) -> Result<Vec<Constant>> {
    ensure!(
        source.len() <= MAX_BYTES,
        "it is larger than {} MiB\nhelp: save the ABI as JSON",
        MAX_BYTES >> 20
    );
    let tree = parse(source)?;
    let mut reader = Reader { source, strings: BTreeMap::new(), code: None };
    let mut constants = Vec::new();
    for (name, expression) in children(tree.root_node()).into_iter().flat_map(declared) {
        let value = reader.value(expression, 0)?;
        if let (Some(name), Value::String(text)) = (name, &value)
            && text.len() <= MAX_NAMED_STRING_BYTES
        {
            reader.strings.insert(reader.text(name), text.clone());
        }
        constants.push(Constant { value, code: reader.code.take() });
    }
    Ok(constants)
}

/// The tree of `source`, which must have no mistake.
fn parse(source: &str) -> Result<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into())?;
    // The parser would go on past each mistake, which takes very long in a file that is full of them.
    let mut reached = 0;
    let mut stop_at_mistake = |state: &ParseState| {
        reached = state.current_byte_offset();
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut stop_at_mistake);
    let mut rest = |offset, _| source.as_bytes().get(offset..).unwrap_or_default();
    let mistake_line = match parser.parse_with_options(&mut rest, None, Some(options)) {
        Some(tree) => match first_error(tree.root_node()) {
            Some(error) => line(error),
            None => return Ok(tree),
        },
        None => source.bytes().take(reached).filter(|byte| *byte == b'\n').count() + 1,
    };
    bail!(
        "it is not valid TypeScript, near line {mistake_line}\nhelp: check that the file is whole"
    )
}

/// The values that a statement declares or exports, each with its name if it is a `const`.
fn declared(statement: Node<'_>) -> Vec<(Option<Node<'_>>, Node<'_>)> {
    match statement.kind() {
        "lexical_declaration" | "variable_declaration" => {
            let keyword = statement.child_by_field_name("kind");
            let is_const = keyword.is_some_and(|keyword| keyword.kind() == "const");
            let variables = children(statement).into_iter().filter_map(name_and_value);
            variables.map(|(name, value)| (name.filter(|_| is_const), value)).collect()
        }
        // Such as `module.exports = …`.
        "expression_statement" => {
            let assignments = children(statement)
                .into_iter()
                .filter(|part| part.kind() == "assignment_expression");
            assignments
                .filter_map(|part| Some((None, part.child_by_field_name("right")?)))
                .collect()
        }
        "export_statement" => match statement.child_by_field_name("declaration") {
            Some(declaration) => declared(declaration),
            None => name_and_value(statement).into_iter().collect(),
        },
        _ => Vec::new(),
    }
}

fn name_and_value(node: Node<'_>) -> Option<(Option<Node<'_>>, Node<'_>)> {
    Some((node.child_by_field_name("name"), node.child_by_field_name("value")?))
}

struct Reader<'a> {
    source: &'a str,
    /// The constants so far that are strings. An ABI often takes its address from one.
    strings: BTreeMap<&'a str, String>,
    code: Option<String>,
}

impl<'a> Reader<'a> {
    fn value(&mut self, node: Node<'_>, depth: usize) -> Result<Value> {
        ensure!(depth < MAX_DEPTH, "line {} nests more than {MAX_DEPTH} levels deep", line(node));
        let parts = children(node);
        let text = self.text(node);
        let literal = match (node.kind(), &*parts) {
            ("as_expression" | "satisfies_expression", [inner, ..])
            | ("parenthesized_expression", [inner])
            | ("type_assertion", [_, inner]) => Some(self.value(*inner, depth + 1)?),
            ("object", members) => Some(self.object(members, depth + 1)?),
            ("array", items) => {
                let items = items.iter().map(|item| self.value(*item, depth + 1));
                Some(items.collect::<Result<_>>()?)
            }
            ("string" | "number" | "unary_expression" | "true" | "false" | "null", _) => {
                json5::from_str(text).ok()
            }
            ("template_string", [only]) if only.kind() == "string_fragment" => {
                Some(self.text(*only).into())
            }
            ("identifier" | "shorthand_property_identifier", _) => {
                self.strings.get(text).cloned().map(Value::String)
            }
            ("undefined", _) => Some(Value::Null),
            _ => None,
        };
        if literal.is_none() {
            self.note_code(node);
        }
        Ok(literal.unwrap_or_default())
    }

    fn object(&mut self, members: &[Node<'_>], depth: usize) -> Result<Value> {
        let mut object = Map::new();
        for member in members {
            // `{ address }` is short for `{ address: address }`. Any other member without a key is code.
            let key = member.child_by_field_name("key").unwrap_or(*member);
            let value = member.child_by_field_name("value").unwrap_or(*member);
            let name = match key.kind() {
                "property_identifier" | "shorthand_property_identifier" | "number" => {
                    self.text(key).into()
                }
                _ => self.value(key, depth)?,
            };
            if let Value::String(name) = name {
                object.insert(name, self.value(value, depth)?);
            }
        }
        Ok(object.into())
    }

    fn note_code(&mut self, node: Node<'_>) {
        if self.code.is_none() {
            self.code = Some(format!("`{}` on line {}", excerpt(self.text(node)), line(node)));
        }
    }

    fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }
}

/// The parts of `node`, without punctuation and comments.
fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// The innermost part that holds the first mistake.
fn first_error(root: Node<'_>) -> Option<Node<'_>> {
    let mut node = root.has_error().then_some(root)?;
    while let Some(inner) = node.children(&mut node.walk()).find(Node::has_error) {
        node = inner;
    }
    Some(node)
}

fn line(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn last(source: &str) -> Constant {
        constants(source).unwrap().pop().unwrap()
    }

    #[test]
    fn every_way_to_keep_a_literal_gives_its_value() {
        let literal = r#"{ address: '0x1', /* } */ "return": ['it\'s', -1, true, null,], }"#;
        let sources = [
            format!("export const ABI = {literal} as const;"),
            format!("import {{ A }} from 'a'\r\n// const B = {{\r\nconst ABI: A = {literal}\r\n"),
            format!("export default ({literal} as const) satisfies Root<{{ a: 1 }}>;"),
            format!("export const ABI = <const>{literal};"),
            format!("const AT = `0x1`;\nexport var ABI = {};", literal.replace("'0x1'", "AT")),
            format!("module.exports = {literal};"),
            format!("const address = '0x1', ABI = {};", literal.replace(": '0x1'", "")),
        ];
        for source in sources {
            let Constant { value, code } = last(&source);
            let expected = json!({"address": "0x1", "return": ["it's", -1, true, null]});
            assert_eq!((value, code), (expected, None), "{source}");
        }
    }

    #[test]
    fn code_is_named_with_its_line() {
        for code in ["process.exit(1)", "IMPORTED", "`${a}`", "'a' + 'b'"] {
            let constant = last(&format!("const ABI = {{\n  address: {code},\n}};"));
            assert_eq!(constant.code, Some(format!("`{code}` on line 2")));
        }
        assert_eq!(last("let at = '0x1'; const A = { at };").code.unwrap(), "`at` on line 1");
        assert_eq!(last("const A = { ...B };").code.unwrap(), "`...B` on line 1");
    }

    #[test]
    fn a_broken_deep_or_large_file_is_refused() {
        let refusal = |source: &str| constants(source).err().unwrap().to_string();
        assert!(refusal("const A = 1;\nconst B = { a: [").contains("TypeScript, near line 2"));
        assert!(refusal(&"const , => : {( as ".repeat(2_000)).contains("TypeScript, near line 1"));
        let deep = format!("const A = {}{};", "[".repeat(50_000), "]".repeat(50_000));
        assert!(refusal(&deep).contains("more than 128 levels"));
        assert!(refusal(&" ".repeat(MAX_BYTES + 1)).contains("larger than 4 MiB"));
    }
}
