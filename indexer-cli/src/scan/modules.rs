//! The module trees of a package, with what each module declares and imports.

use std::collections::HashMap;
use std::ops::Index;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use supra_indexer_model::lock::find_root;
use supra_indexer_model::subject::EventDerive;
use supra_indexer_model::syntax::{EntityDerive, Name, named_derive};
use syn::visit::{self, Visit};
use syn::{Attribute, DeriveInput, Expr, Ident, Item, ItemMod, ItemType, Lit, UseTree};

use crate::files::Files;
use crate::project::Project;

/// Deeper than any real crate. It ends a `#[path]` that leads in a circle.
const MAX_DEPTH: usize = 64;

pub(super) type ModuleId = usize;

#[derive(Default)]
pub(super) struct Module {
    pub root: ModuleId,
    pub parent: Option<ModuleId>,
    /// From the package's root.
    pub file: PathBuf,
    pub names: HashMap<String, Declaration>,
    /// The paths whose contents it imports with `*`.
    pub globs: Vec<Vec<String>>,
}

pub(super) enum Declaration {
    Module(ModuleId),
    Import(Vec<String>),
    Alias(Box<ItemType>),
    Nested(Box<DeriveInput>),
    /// A type that cannot be a field.
    Other,
}

#[derive(Default)]
pub(super) struct Modules {
    all: Vec<Module>,
    /// The package's library, and the name by which its other targets import it.
    pub library: Option<(String, ModuleId)>,
    /// The structs that define a table.
    pub tables: Vec<(ModuleId, TableDerive, DeriveInput)>,
}

#[derive(Clone, Copy)]
pub(super) enum TableDerive {
    Event(EventDerive),
    Entity(EntityDerive),
}

impl Index<ModuleId> for Modules {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.all[id]
    }
}

impl Modules {
    pub fn load(project: &Project) -> Result<Self> {
        let mut modules = Self::default();
        for target in project.targets.iter().filter(|target| target.kind != ["custom-build"]) {
            // The macros, too, take the nearest lock.
            if find_root(&target.src_path).is_some_and(|root| root != project.files.root()) {
                continue;
            }
            let root = modules.all.len();
            modules.all.push(Module { root, ..Module::default() });
            if target.kind.iter().any(|kind| kind.ends_with("lib")) {
                modules.library = Some((target.name.replace('-', "_"), root));
            }
            let folder = parent(&target.src_path);
            modules.read_file(&project.files, root, &target.src_path, folder, 0)?;
        }
        Ok(modules)
    }

    /// `children` is the folder in which the file's `mod name;` items are looked for.
    fn read_file(
        &mut self,
        files: &Files,
        id: ModuleId,
        path: &Path,
        children: PathBuf,
        depth: usize,
    ) -> Result<()> {
        let name = files.relative(path).to_owned();
        let file = syn::parse_file(&files.read(path)?).map_err(|error| {
            let start = error.span().start();
            anyhow!(
                "{}:{}:{}: {error}\nhelp: correct the syntax first",
                name.display(),
                start.line,
                start.column + 1
            )
        })?;
        self.all[id].file = name;
        let reader = Reader {
            modules: self,
            files,
            id,
            children,
            base: parent(path),
            depth,
            is_in_body: false,
            outcome: Ok(()),
        };
        reader.read(&file.items)
    }
}

fn parent(path: &Path) -> PathBuf {
    path.parent().unwrap_or(path).to_owned()
}

/// Reads one module. Items inside its functions count as its own, where their names are free.
struct Reader<'a> {
    modules: &'a mut Modules,
    files: &'a Files,
    id: ModuleId,
    children: PathBuf,
    /// The folder that a `#[path]` starts from.
    base: PathBuf,
    depth: usize,
    is_in_body: bool,
    outcome: Result<()>,
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if self.outcome.is_ok() => self.outcome = self.read_module(module),
            Item::Use(import) => self.import(Vec::new(), &import.tree),
            Item::Type(alias) => {
                self.declare(&alias.ident, Declaration::Alias(alias.clone().into()))
            }
            Item::Struct(item) => self.read_type(item.clone().into()),
            Item::Enum(item) => self.read_type(item.clone().into()),
            _ if self.is_in_body => visit::visit_item(self, item),
            _ => {}
        }
    }
}

impl Reader<'_> {
    fn read(mut self, items: &[Item]) -> Result<()> {
        for item in items {
            self.visit_item(item);
        }
        self.is_in_body = true;
        let others = items.iter().filter(|item| !matches!(item, Item::Mod(_)));
        for item in others {
            visit::visit_item(&mut self, item);
        }
        self.outcome
    }

    fn declare(&mut self, name: &Ident, declaration: Declaration) {
        let names = &mut self.modules.all[self.id].names;
        let name = Name::from(name).text;
        if !(self.is_in_body && names.contains_key(&name)) {
            names.insert(name, declaration);
        }
    }

    fn read_type(&mut self, input: DeriveInput) {
        let derived =
            EventDerive::ALL.into_iter().find(|derive| self.derives(&input.attrs, derive.name));
        if let Some(derive) = derived.or_else(|| named_derive(&input.attrs)) {
            self.modules.tables.push((self.id, TableDerive::Event(derive), input.clone()));
        }
        if let Some(derive) = self.entity_derive(&input) {
            self.modules.tables.push((self.id, TableDerive::Entity(derive), input.clone()));
        }
        let is_nested = self.derives(&input.attrs, "MoveStruct");
        let name = input.ident.clone();
        self.declare(
            &name,
            if is_nested { Declaration::Nested(input.into()) } else { Declaration::Other },
        );
    }

    /// Other crates have derives of these names too. Ours are known by their options, or by their import.
    fn entity_derive(&self, input: &DeriveInput) -> Option<EntityDerive> {
        EntityDerive::ALL.into_iter().find(|derive| {
            let name = derive.name();
            let is_named_plainly =
                derive_paths(&input.attrs).iter().any(|path| path.is_ident(name));
            match derive.is_configured_in(input) {
                true => self.derives(&input.attrs, name),
                false => is_named_plainly && self.imports_from_library(name),
            }
        })
    }

    fn imports_from_library(&self, name: &str) -> bool {
        let module = &self.modules[self.id];
        let is_of_library = |path: &Vec<String>| path.first().is_some_and(|n| n == "supra_indexer");
        match module.names.get(name) {
            Some(Declaration::Import(path)) => is_of_library(path),
            _ => module.globs.iter().any(is_of_library),
        }
    }

    fn derives(&self, attributes: &[Attribute], derive: &str) -> bool {
        let is_it = |name: &Ident| {
            let import = self.modules[self.id].names.get(&name.to_string());
            name == derive
                || matches!(import, Some(Declaration::Import(path)) if path.last().is_some_and(|n| n == derive))
        };
        let paths = derive_paths(attributes);
        paths.iter().any(|path| path.segments.last().is_some_and(|last| is_it(&last.ident)))
    }

    fn import(&mut self, mut path: Vec<String>, tree: &UseTree) {
        let (source, name) = match tree {
            UseTree::Path(step) => {
                path.push(Name::from(&step.ident).text);
                return self.import(path, &step.tree);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(path.clone(), tree);
                }
                return;
            }
            UseTree::Glob(_) => return self.modules.all[self.id].globs.push(path),
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        if source != "self" {
            path.push(Name::from(source).text);
        }
        let name = if name == "self" {
            path.last().cloned().unwrap_or_default()
        } else {
            Name::from(name).text
        };
        // An import with the name of an item here can only be a function or a macro.
        self.modules.all[self.id].names.entry(name).or_insert(Declaration::Import(path));
    }

    fn read_module(&mut self, item: &ItemMod) -> Result<()> {
        let name = Name::from(&item.ident).text;
        let here = &self.modules[self.id];
        let place = format!("{}:{}", here.file.display(), item.ident.span().start().line);
        anyhow::ensure!(self.depth < MAX_DEPTH, "{place}: the module `{name}` includes itself");
        let id = self.modules.all.len();
        let depth = self.depth + 1;
        let module = Module {
            root: here.root,
            parent: Some(self.id),
            file: here.file.clone(),
            ..Module::default()
        };
        self.modules.all.push(module);
        self.declare(&item.ident, Declaration::Module(id));

        let explicit = string_attribute(&item.attrs, "path").map(|path| self.base.join(path));
        let folder = self.children.join(&name);
        if let Some((_, items)) = &item.content {
            let children = explicit.unwrap_or(folder);
            let modules = &mut *self.modules;
            let files = self.files;
            let base = children.clone();
            return Reader {
                modules,
                files,
                id,
                children,
                base,
                depth,
                is_in_body: false,
                outcome: Ok(()),
            }
            .read(items);
        }
        let candidates = match explicit {
            Some(file) => vec![(file.clone(), parent(&file))],
            None => {
                vec![(folder.with_extension("rs"), folder.clone()), (folder.join("mod.rs"), folder)]
            }
        };
        let is_conditional =
            item.attrs.iter().any(|a| a.path().is_ident("cfg") || a.path().is_ident("cfg_attr"));
        match candidates.iter().find(|(file, _)| self.files.exists(file)) {
            Some((file, children)) => {
                self.modules.read_file(self.files, id, file, children.clone(), depth)
            }
            None if is_conditional => Ok(()),
            // Going on would take its tables for dropped.
            None => Err(anyhow!(
                "{place}: the module `{name}` has no file\nhelp: create {}",
                self.files.relative(&candidates[0].0).display()
            )),
        }
    }
}

fn derive_paths(attributes: &[Attribute]) -> Vec<syn::Path> {
    let mut paths = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("derive")) {
        // A malformed list is for the compiler to report.
        let _ = attribute.parse_nested_meta(|meta| {
            paths.push(meta.path);
            Ok(())
        });
    }
    paths
}

/// The value of the first `#[name = "value"]`.
pub(crate) fn string_attribute(attributes: &[Attribute], name: &str) -> Option<String> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident(name))?;
    let Expr::Lit(literal) = &attribute.meta.require_name_value().ok()?.value else { return None };
    let Lit::Str(text) = &literal.lit else { return None };
    Some(text.value())
}
