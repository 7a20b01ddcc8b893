//! What can be told of a field's shape from the text of its type.

use syn::spanned::Spanned;
use syn::{GenericArgument, Path, PathArguments, Type};

use crate::shape::{Scalar, Shape};

const SUPPORTED: &str = "use `bool`, an integer, `U256`, `Address`, `String`, `Json`, a type that \
                         derives `MoveStruct`, or an `Option` or `Vec` of one";

/// Why a type has no shape.
pub enum TypeError {
    /// It can never be a field.
    Unsupported(syn::Error),
    /// Its text does not say. The compiler's traits can still tell.
    Unresolved,
}

/// Looks up a name in a type.
pub type Resolve<'a> = dyn FnMut(&Path) -> Result<Shape, TypeError> + 'a;

/// The shape of `ty`, with `resolve` to look up the names in it.
pub fn shape_of(ty: &Type, resolve: &mut Resolve<'_>) -> Result<Shape, TypeError> {
    match ty {
        Type::Group(group) => shape_of(&group.elem, resolve),
        Type::Paren(paren) => shape_of(&paren.elem, resolve),
        Type::Array(array) => shape_of(&array.elem, resolve).map(Shape::vector),
        Type::Path(path) if path.qself.is_none() => resolve(&path.path),
        Type::Path(_) | Type::Macro(_) => Err(TypeError::Unresolved),
        _ => Err(unsupported(ty, "this type is not supported in an event or an entity", SUPPORTED)),
    }
}

/// The type arguments of the last segment of `path`.
pub fn type_arguments(path: &Path) -> Vec<&Type> {
    let arguments = match path.segments.last().map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(brackets)) => brackets.args.iter(),
        _ => return Vec::new(),
    };
    let types = arguments.filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}

/// The shape of `path` if it is the standard or SDK type called `name`.
pub fn builtin_shape(
    name: &str,
    path: &Path,
    resolve: &mut Resolve<'_>,
) -> Result<Shape, TypeError> {
    match (name, &*type_arguments(path)) {
        ("Option", [inner]) => shape_of(inner, resolve).map(Shape::option),
        ("Vec" | "BTreeSet" | "HashSet", [item]) => shape_of(item, resolve).map(Shape::vector),
        ("BTreeMap" | "HashMap", [key, value]) => {
            let entry = [("key", shape_of(key, resolve)?), ("value", shape_of(value, resolve)?)];
            let entry = entry.into_iter().map(|(name, shape)| (name.to_owned(), shape));
            Ok(Shape::vector(Shape::Struct(entry.collect())))
        }
        ("Json", []) => Ok(Shape::Json),
        ("usize" | "isize" | "char" | "str", [])
        | ("HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" | "Box" | "Rc" | "Arc", [_, ..]) => {
            Err(unsupported(
                path,
                &format!("`{name}` is not supported in an event or an entity"),
                SUPPORTED,
            ))
        }
        (_, []) => Scalar::from_rust_name(name).map(Shape::Scalar).ok_or(TypeError::Unresolved),
        _ => Err(TypeError::Unresolved),
    }
}

/// Like [`builtin_shape`], with `Timestamp`. In an event that name has always been free for an alias.
pub fn entity_builtin_shape(
    name: &str,
    path: &Path,
    resolve: &mut Resolve<'_>,
) -> Result<Shape, TypeError> {
    match name {
        "Timestamp" => Ok(Shape::Scalar(Scalar::Timestamp)),
        _ => builtin_shape(name, path, resolve),
    }
}

fn last_name(path: &Path) -> Result<String, TypeError> {
    Ok(path.segments.last().ok_or(TypeError::Unresolved)?.ident.to_string())
}

/// The shape of `ty` if every name in it means what it usually does.
pub(super) fn apparent_shape(ty: &Type) -> Result<Shape, TypeError> {
    fn resolve(path: &Path) -> Result<Shape, TypeError> {
        builtin_shape(&last_name(path)?, path, &mut resolve)
    }
    shape_of(ty, &mut resolve)
}

/// The shape that `stored_as = ty` declares. There `Json` stands for any type stored as JSON.
pub(super) fn declared_shape(ty: &Type) -> syn::Result<Shape> {
    fn loosen(shape: &Shape) -> Shape {
        match shape {
            Shape::Json => Shape::Unknown,
            Shape::Option(inner) => Shape::option(loosen(inner.get())),
            Shape::Vector(item) => Shape::vector(loosen(item.get())),
            _ => shape.clone(),
        }
    }
    fn resolve(path: &Path) -> Result<Shape, TypeError> {
        entity_builtin_shape(&last_name(path)?, path, &mut resolve)
    }
    match shape_of(ty, &mut resolve) {
        Ok(shape) => Ok(loosen(&shape)),
        Err(TypeError::Unsupported(error)) => Err(error),
        Err(TypeError::Unresolved) => Err(syn::Error::new(
            ty.span(),
            "`stored_as` takes only built-in types\n\
             help: write one such as `u64` or `Option<Address>`, or `Json` for a struct",
        )),
    }
}

fn unsupported(at: impl Spanned, problem: &str, help: &str) -> TypeError {
    TypeError::Unsupported(syn::Error::new(at.span(), format!("{problem}\nhelp: {help}")))
}
