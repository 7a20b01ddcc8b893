//! Shapes as the lock writes them: `Option<Vec<{ fee: u64, kind: enum { Flat {} } }>>`.

use std::fmt;
use std::str::FromStr;

use super::{Scalar, Shape};
use crate::names::excerpt;
use crate::scanner::{Scanner, SyntaxError};

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (keyword, members, separator) = match self {
            Self::Scalar(scalar) => return f.write_str(scalar.rust_name()),
            Self::Option(inner) => return write!(f, "Option<{}>", inner.get()),
            Self::Vector(item) | Self::Array(item, _) => return write!(f, "Vec<{}>", item.get()),
            Self::Json => return f.write_str("Json"),
            Self::Unknown => return f.write_str("_"),
            Self::Struct(fields) => ("", fields.get(), ": "),
            Self::Enum(variants) => ("enum ", variants.get(), " "),
        };
        write!(f, "{keyword}{{")?;
        for (position, member) in members.iter().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            write!(f, "{comma} {}{separator}{}", member.name, member.shape.get())?;
        }
        f.write_str(if members.is_empty() { "}" } else { " }" })
    }
}

impl FromStr for Shape {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Scanner::parse(text, scan)
    }
}

fn scan(scanner: &mut Scanner<'_>) -> Result<Shape, SyntaxError> {
    if scanner.eat("{") {
        let fields = scanner.list("}", |scanner| {
            let name = scanner.word()?.to_owned();
            scanner.expect(":")?;
            Ok((name, scan(scanner)?))
        })?;
        return Ok(Shape::Struct(fields.into_iter().collect()));
    }
    Ok(match scanner.word()? {
        "Option" => Shape::option(scanner.argument(scan)?),
        "Vec" => Shape::vector(scanner.argument(scan)?),
        "Json" => Shape::Json,
        "_" => Shape::Unknown,
        "Timestamp" => Shape::Scalar(Scalar::Timestamp),
        "enum" => {
            scanner.expect("{")?;
            let variant =
                |scanner: &mut Scanner<'_>| Ok((scanner.word()?.to_owned(), scan(scanner)?));
            Shape::Enum(scanner.list("}", variant)?.into_iter().collect())
        }
        name => Shape::Scalar(
            Scalar::from_rust_name(name)
                .ok_or_else(|| SyntaxError(format!("unknown type `{}`", excerpt(name))))?,
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notation_round_trips() {
        let text = "Option<Vec<{ a: U256, b: enum { A {}, B { 0: _, x: Json } } }>>";
        assert_eq!(text.parse::<Shape>().unwrap().to_string(), text);
    }
}
