//! Types that an old Anchor IDL gives as Rust source, such as `BTreeMap<Pubkey,u64>`.

use super::Type;
use crate::shape::Scalar;
use crate::syntax::type_arguments;

/// The parser recurses, so the length of its input bounds its use of the stack.
const MAX_BYTES: usize = 120;

/// `None` unless all of `source` is understood.
pub(super) fn parse(source: &str) -> Option<Type> {
    if source.len() > MAX_BYTES {
        return None;
    }
    convert(&syn::parse_str(source).ok()?)
}

fn convert(ty: &syn::Type) -> Option<Type> {
    match ty {
        syn::Type::Path(path) => named(&path.path),
        syn::Type::Tuple(tuple) => {
            let items: Vec<_> = tuple.elems.iter().map(convert).collect::<Option<_>>()?;
            Some(Type::tuple(items.into_iter()))
        }
        syn::Type::Array(array) => {
            let syn::Expr::Lit(length) = &array.len else { return None };
            let syn::Lit::Int(length) = &length.lit else { return None };
            Some(Type::Array(Box::new(convert(&array.elem)?), length.base10_parse().ok()?))
        }
        _ => None,
    }
}

fn named(path: &syn::Path) -> Option<Type> {
    let name = path.segments.last()?.ident.to_string();
    let arguments: Vec<_> = type_arguments(path).into_iter().map(convert).collect::<Option<_>>()?;
    Some(match (&*name, &*arguments) {
        ("String", []) => Type::String,
        ("Pubkey", []) => Type::Primitive("pubkey".to_owned()),
        // Borsh gives these eight bytes on every machine.
        ("usize", []) => Type::Primitive("u64".to_owned()),
        ("isize", []) => Type::Primitive("i64".to_owned()),
        ("Box", [inner]) => inner.clone(),
        ("Option", [inner]) => Type::Option(Box::new(inner.clone())),
        ("Vec" | "VecDeque" | "HashSet" | "BTreeSet", [item]) => {
            Type::Vector(Box::new(item.clone()))
        }
        ("HashMap" | "BTreeMap", [key, value]) => {
            Type::Vector(Box::new(Type::entry(key.clone(), value.clone())))
        }
        // A name in capitals, such as `U256`, is the program's own, and may have any layout.
        _ if name.starts_with(char::is_lowercase) && Scalar::from_rust_name(&name).is_some() => {
            Type::Primitive(name)
        }
        // The last part of a longer path may be the name of some other definition.
        _ if path.segments.len() > 1 => return None,
        _ => Type::Defined(name, arguments),
    })
}
