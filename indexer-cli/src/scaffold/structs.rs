//! The Rust source of the structs of events, calls and objects, and their nested types.
//!
//! Every name in it was checked to be a plain word when its ABI was read, and every type was parsed.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::Result;
use heck::ToSnakeCase;
use supra_indexer_model::abi::Layout;
use supra_indexer_model::chain::{Chain, Encoding};
use supra_indexer_model::move_type::{ModuleId, StructType};
use supra_indexer_model::names::{MAX_SQL_NAME_BYTES, printable};
use supra_indexer_model::subject::{EventDerive, Subject};
use supra_indexer_model::syntax::{Name, rust_identifier};
use supra_indexer_model::table::{WIDE_MAX_COLUMNS, is_reserved_column};
use syn::{Attribute, Item};

use super::accounts::AccountField;
use super::naming::{Names, camel, shortened, snake};
use super::selection::Selected;
use super::wiring::imported_names;
use crate::scan::string_attribute;

pub(super) struct SourceFile {
    chain: Chain,
    /// What the file held before, which stays as it is.
    kept: String,
    text: String,
    types: Names,
    /// The nested types written so far, and their Rust names.
    nested: Vec<(StructType, String)>,
    /// Those that go after the event that is being written.
    pending: String,
}

impl SourceFile {
    pub fn new(chain: Chain, module: &ModuleId) -> Self {
        let text =
            format!("//! What is indexed of `{module}`.\n\nuse supra_indexer::prelude::*;\n");
        Self {
            chain,
            kept: String::new(),
            text,
            types: Names::of_types([].into_iter()),
            nested: Vec::new(),
            pending: String::new(),
        }
    }

    /// Goes on at the end of an existing file.
    pub fn extend(chain: Chain, text: String) -> Result<Self> {
        let items = syn::parse_file(&text)?.items;
        let declared = items.iter().filter_map(|item| match item {
            Item::Struct(item) => Some((Name::from(&item.ident).text, &item.attrs)),
            Item::Enum(item) => Some((Name::from(&item.ident).text, &item.attrs)),
            Item::Type(item) => Some((Name::from(&item.ident).text, &item.attrs)),
            _ => None,
        });
        let imported = items.iter().flat_map(imported_names);
        let types = Names::of_types(declared.clone().map(|(name, _)| name).chain(imported));
        let nested = declared
            .filter_map(|(name, attributes)| Some((documented_type(attributes)?, name)))
            .collect();
        let kept = if text.ends_with('\n') { text + "\n" } else { text + "\n\n" };
        Ok(Self { chain, kept, text: String::new(), types, nested, pending: String::new() })
    }

    pub fn finish(self) -> String {
        self.kept + rustfmt(&self.text).as_deref().unwrap_or(&self.text).trim_start()
    }

    /// Returns the name of the struct.
    pub fn add_event(&mut self, event: &Selected, tables: &mut Names) -> String {
        let EventDerive { name: derive, subject, .. } = event.derive;
        let on_chain = &event.written.name;
        let plain = camel(on_chain);
        let suffix = camel(subject.noun());
        let name = self.types.take_type(&[
            plain.clone(),
            if plain.ends_with(&suffix) { plain } else { plain + &suffix },
        ]);
        let table = tables.take_table(
            self.chain,
            &event.module_title,
            if subject.is_function() { on_chain } else { &name },
        );
        let default_name = if subject.is_function() { name.to_snake_case() } else { name.clone() };
        let option = subject.option();
        let mut options = match event.written.module.as_program() {
            None => vec![format!("{option} = \"{}\"", event.written)],
            Some(program) if default_name == *on_chain => vec![format!("program = \"{program}\"")],
            Some(program) => vec![format!("program = \"{program}\", {option} = \"{on_chain}\"")],
        };
        if let Some(bytes) = &event.discriminator {
            options.push(format!("discriminator = {bytes:?}"));
        }
        options.extend(event.block_options.names().into_iter().map(str::to_owned));
        if table != name.to_snake_case() {
            options.push(format!("table = \"{table}\""));
        }

        // The arguments of an entry function are named only by their positions.
        let prefix = if subject == Subject::Call { "arg_" } else { "" };
        let fields: Vec<_> = event
            .fields
            .iter()
            .map(|field| (format!("{prefix}{}", field.name), field.layout.clone()))
            .collect();
        let (fields, left_out) =
            fields.split_at(fields.len().min(WIDE_MAX_COLUMNS - event.built_ins().count()));
        let owner = Owner::Table(event);
        let mut names = Names::default();
        let mut body = self.fields(fields, "    ", owner, &mut names);
        for (field, _) in left_out {
            body += &format!(
                "    // `{field}` is left out: a table has at most {WIDE_MAX_COLUMNS} columns.\n"
            );
        }
        if let Some((field, reason)) = &event.early_end {
            body += &format!("    // `{field}` and any later fields are left out: {reason}.\n");
        }
        for AccountField { name, ty, is_trailing } in &event.accounts {
            let ident = names.take(&[snake(name), format!("{}_account", snake(name))]);
            let mut options = vec!["account".to_owned()];
            options.extend(is_trailing.then(|| "trailing".to_owned()));
            options.extend(naming_options(name, &ident, owner, &mut names));
            body += &format!(
                "{}    pub {}: {ty},\n",
                attribute(self.chain, &options, "    "),
                rust_identifier(&ident)
            );
        }
        let attribute = attribute(self.chain, &options, "");
        self.text += &format!(
            "\n#[derive(Debug, {derive})]\n{attribute}pub struct {name} {}\n",
            braces(&body, "")
        );
        self.text += &std::mem::take(&mut self.pending);
        name
    }

    fn fields(
        &mut self,
        fields: &[(String, Layout)],
        indent: &str,
        owner: Owner<'_>,
        names: &mut Names,
    ) -> String {
        // Move's compiler gives an empty struct this field. In bytes it has to be read.
        let is_empty_struct = matches!(fields, [(only, _)] if only == "dummy_field");
        let fields = match self.chain.spec().encoding {
            Encoding::Json if is_empty_struct => &[],
            Encoding::Json | Encoding::Binary(_) => fields,
        };
        let idents = names.take_fields(fields.iter().map(|(on_chain, _)| &**on_chain));

        let mut text = String::new();
        for ((on_chain, layout), ident) in fields.iter().zip(idents) {
            let options = naming_options(on_chain, &ident, owner, names);
            if let Some(reason) = why_json(layout) {
                text += &format!("{indent}// Kept as JSON: {reason}.\n");
            }
            let visibility = if matches!(owner, Owner::Variant) { "" } else { "pub " };
            let attribute = attribute(self.chain, &options, indent);
            let ident = rust_identifier(&ident);
            let ty = self.rust_type(layout);
            text += &format!("{attribute}{indent}{visibility}{ident}: {ty},\n");
        }
        text
    }

    fn rust_type(&mut self, layout: &Layout) -> String {
        if let Layout::Struct(ty, _) | Layout::Enum(ty, _) = layout
            && let Some((_, name)) = self.nested.iter().find(|(known, _)| known == ty)
        {
            return name.clone();
        }
        match layout {
            Layout::Scalar(scalar) => scalar.rust_name().to_owned(),
            Layout::Object => "Address".to_owned(),
            Layout::Option(inner) => format!("Option<{}>", self.rust_type(inner)),
            Layout::Vector(item) => format!("Vec<{}>", self.rust_type(item)),
            Layout::Array(item, length) => format!("[{}; {length}]", self.rust_type(item)),
            Layout::Missing(_) | Layout::Unsupported(_) => "Json".to_owned(),
            Layout::Struct(ty, fields) => {
                let body = self.fields(fields, "    ", Owner::Struct, &mut Names::default());
                self.add_nested(ty, "struct", &body)
            }
            Layout::Enum(ty, variants) => {
                let mut names = Names::default();
                let body: String = variants
                    .iter()
                    .map(|(name, fields)| self.variant(name, fields, &mut names))
                    .collect();
                self.add_nested(ty, "enum", &body)
            }
        }
    }

    fn variant(
        &mut self,
        on_chain: &str,
        fields: &[(String, Layout)],
        names: &mut Names,
    ) -> String {
        let name = names.take_type(&[camel(on_chain)]);
        let rename: Vec<_> =
            (name != on_chain).then(|| format!("rename = \"{on_chain}\"")).into_iter().collect();
        let body = self.fields(fields, "        ", Owner::Variant, &mut Names::default());
        let body = if body.is_empty() { body } else { format!(" {}", braces(&body, "    ")) };
        format!("{}    {name}{body},\n", attribute(self.chain, &rename, "    "))
    }

    fn add_nested(&mut self, ty: &StructType, keyword: &str, body: &str) -> String {
        let plain = camel(&ty.name);
        let name = self.types.take_type(&[plain.clone(), plain + "Value"]);
        let head = format!("/// `{ty}`\n#[derive(Clone, Debug, PartialEq, MoveStruct)]\n");
        self.pending += &format!("\n{head}pub {keyword} {name} {}\n", braces(body, ""));
        self.nested.push((ty.clone(), name.clone()));
        name
    }
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    Table(&'a Selected),
    Struct,
    Variant,
}

/// `rename` and `column`, where the field `ident` needs them. A new column's name is taken from `names`.
fn naming_options(on_chain: &str, ident: &str, owner: Owner<'_>, names: &mut Names) -> Vec<String> {
    let mut options =
        Vec::from_iter((ident != on_chain).then(|| format!("rename = \"{on_chain}\"")));
    let Owner::Table(table) = owner else { return options };
    let column = if is_reserved_column(ident) || table.built_ins().column(ident).is_some() {
        format!("{}_{ident}", table.derive.subject.noun())
    } else if ident.len() > MAX_SQL_NAME_BYTES {
        shortened(ident)
    } else {
        return options;
    };
    options.push(format!("column = \"{}\"", names.take(&[column])));
    options
}

/// The Move type that the first doc line of a nested type names.
fn documented_type(attributes: &[Attribute]) -> Option<StructType> {
    string_attribute(attributes, "doc")?.trim().strip_prefix('`')?.strip_suffix('`')?.parse().ok()
}

fn why_json(layout: &Layout) -> Option<String> {
    match layout {
        Layout::Option(inner) | Layout::Vector(inner) => why_json(inner),
        Layout::Missing(ty) => Some(format!(
            "the ABI of `{}`, which declares `{}`, was not at hand",
            ty.module, ty.name
        )),
        Layout::Unsupported(reason) => Some(printable(reason)),
        _ => None,
    }
}

fn attribute(chain: Chain, options: &[String], indent: &str) -> String {
    if options.is_empty() {
        String::new()
    } else {
        format!("{indent}#[{chain}({})]\n", options.join(", "))
    }
}

fn braces(body: &str, indent: &str) -> String {
    if body.is_empty() { "{}".to_owned() } else { format!("{{\n{body}{indent}}}") }
}

/// Without rustfmt the code is still tidy; only its longest lines stay unbroken.
fn rustfmt(source: &str) -> Option<String> {
    let mut command = Command::new("rustfmt");
    command
        .args(["--edition", "2024"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    child.stdin.take()?.write_all(source.as_bytes()).ok()?;
    let output = child.wait_with_output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}
