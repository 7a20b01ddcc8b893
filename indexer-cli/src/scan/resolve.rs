//! The shape of a field, through the package's imports, aliases and nested types.

use std::collections::HashMap;

use supra_indexer_model::shape::Shape;
use supra_indexer_model::syntax::{
    Errors, Field, Name, NestedType, Resolve, TypeError, shape_of, type_arguments,
};
use syn::spanned::Spanned;
use syn::{DeriveInput, Generics, Path, Type};

use super::modules::{Declaration, ModuleId, Modules};

/// Aliases and nested types may not go deeper, which ends those that hold themselves.
const MAX_DEPTH: usize = 24;

/// What a path leads to.
enum Target<'a> {
    Module(ModuleId),
    Declared(ModuleId, &'a Declaration),
    /// Something of this name in another crate.
    Foreign(String),
}

/// Where a type is written.
struct Scope<'a> {
    modules: &'a Modules,
    module: ModuleId,
    /// What its type parameters stand for.
    parameters: HashMap<String, Shape>,
    builtin_shape: BuiltinShape,
    depth: usize,
}

/// Gives the shapes of the types from other crates that a kind of struct can have.
pub(super) type BuiltinShape = fn(&str, &Path, &mut Resolve<'_>) -> Result<Shape, TypeError>;

impl Modules {
    pub(super) fn shape(
        &self,
        module: ModuleId,
        ty: &Type,
        builtin_shape: BuiltinShape,
    ) -> Result<Shape, TypeError> {
        Scope { modules: self, module, parameters: HashMap::new(), builtin_shape, depth: 0 }
            .shape(ty)
    }

    /// `in_progress` holds the unfinished look-ups, so that circular imports end.
    fn follow(
        &self,
        from: ModuleId,
        path: &[String],
        in_progress: &mut Vec<(ModuleId, String)>,
    ) -> Option<Target<'_>> {
        let (first, rest) = path.split_first()?;
        let mut target = match (self.member(from, first, in_progress), &self.library) {
            (Some(target), _) => target,
            (None, Some((name, library))) if name == first => Target::Module(*library),
            (None, _) => Target::Foreign(first.clone()),
        };
        for name in rest {
            target = match target {
                // What a module of ours lacks, it may re-export from another crate with `*`.
                Target::Module(module) => {
                    self.member(module, name, in_progress).unwrap_or(Target::Foreign(name.clone()))
                }
                Target::Foreign(_) => Target::Foreign(name.clone()),
                Target::Declared(..) => return None,
            };
        }
        Some(target)
    }

    fn member(
        &self,
        id: ModuleId,
        name: &str,
        in_progress: &mut Vec<(ModuleId, String)>,
    ) -> Option<Target<'_>> {
        let module = &self[id];
        let step = (id, name.to_owned());
        if in_progress.contains(&step) {
            return None;
        }
        in_progress.push(step);
        let target = match (name, module.names.get(name)) {
            ("crate", _) => Some(Target::Module(module.root)),
            ("self", _) => Some(Target::Module(id)),
            ("super", _) => module.parent.map(Target::Module),
            (_, Some(Declaration::Module(child))) => Some(Target::Module(*child)),
            (_, Some(Declaration::Import(path))) => self.follow(id, path, in_progress),
            (_, Some(declaration)) => Some(Target::Declared(id, declaration)),
            (_, None) => {
                module.globs.iter().find_map(|glob| match self.follow(id, glob, in_progress)? {
                    Target::Module(source) => self.member(source, name, in_progress),
                    _ => None,
                })
            }
        };
        // One that found nothing stays, so that no other `*` searches there again.
        if target.is_some() {
            in_progress.retain(|(module, other)| (*module, &**other) != (id, name));
        }
        target
    }
}

impl Scope<'_> {
    fn shape(&self, ty: &Type) -> Result<Shape, TypeError> {
        shape_of(ty, &mut |path| self.named(path))
    }

    fn named(&self, path: &Path) -> Result<Shape, TypeError> {
        let names: Vec<_> =
            path.segments.iter().map(|segment| Name::from(&segment.ident).text).collect();
        if let [name] = &*names
            && let Some(argument) = self.parameters.get(name)
        {
            return Ok(argument.clone());
        }
        match self.modules.follow(self.module, &names, &mut Vec::new()) {
            Some(Target::Foreign(name)) => {
                (self.builtin_shape)(&name, path, &mut |path| self.named(path))
            }
            Some(Target::Declared(module, Declaration::Alias(alias))) => {
                self.enter(module, &alias.generics, path)?.shape(&alias.ty)
            }
            Some(Target::Declared(module, Declaration::Nested(input))) => {
                self.enter(module, &input.generics, path)?.nested(input)
            }
            _ => Err(TypeError::Unresolved),
        }
    }

    /// The scope inside the declaration that `path` names.
    fn enter(&self, module: ModuleId, generics: &Generics, path: &Path) -> Result<Self, TypeError> {
        if self.depth == MAX_DEPTH {
            let message = format!(
                "this type holds itself, or nests over {MAX_DEPTH} levels deep\nhelp: use `Json` for it"
            );
            return Err(TypeError::Unsupported(syn::Error::new(path.span(), message)));
        }
        let mut parameters = HashMap::new();
        for (parameter, argument) in generics.type_params().zip(type_arguments(path)) {
            parameters.insert(Name::from(&parameter.ident).text, self.shape(argument)?);
        }
        Ok(Self { module, parameters, depth: self.depth + 1, ..*self })
    }

    fn nested(&self, input: &DeriveInput) -> Result<Shape, TypeError> {
        let mut errors = Errors::default();
        let nested = NestedType::read(input, &mut errors);
        if let Some(error) = errors.0.first() {
            return Err(TypeError::Unsupported(syn::Error::new(
                error.span(),
                format!("in `{}`: {error}", input.ident),
            )));
        }
        match nested {
            NestedType::Struct(fields) => self.of_fields(&fields),
            NestedType::Enum(variants) => {
                let variants = variants
                    .iter()
                    .map(|v| Ok((v.on_chain.text.clone(), self.of_fields(&v.fields)?)));
                variants.collect::<Result<_, _>>().map(Shape::Enum)
            }
        }
    }

    fn of_fields(&self, fields: &[Field]) -> Result<Shape, TypeError> {
        let member = |field: &Field| match field
            .declared
            .clone()
            .map_or_else(|| self.shape(&field.ty), Ok)
        {
            // Inside JSON it needs no column type, so not knowing it does no harm.
            Err(TypeError::Unresolved) => Ok((field.on_chain.text.clone(), Shape::Unknown)),
            shape => Ok((field.on_chain.text.clone(), shape?)),
        };
        fields.iter().map(member).collect::<Result<_, _>>().map(Shape::Struct)
    }
}
