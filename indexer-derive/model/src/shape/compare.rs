//! Whether a Rust type agrees with the lock, the chain or rows already stored.

use super::{Member, Scalar, Shape, Text};

/// What a Rust type is compared with.
#[derive(Clone, Copy, Debug)]
pub enum Against {
    /// The lock, which it must equal.
    Lock,
    /// An on-chain type, whose values it must decode.
    Chain,
    /// Its own earlier form, whose stored JSON it must load.
    StoredRows,
}

/// A line for each way in which the field `name`, of shape `ours`, disagrees with `theirs`.
pub const fn compare(name: &str, ours: &Shape, theirs: &Shape, against: Against) -> Text {
    let mut comparison = Comparison { against, report: Text::EMPTY };
    let path = Path { parent: None, name };
    // `Unknown` matches any value, but the column around the value must stay what it is.
    let same_column = ours.column_type() as u8 == theirs.column_type() as u8
        && ours.is_optional() == theirs.is_optional();
    if matches!(against, Against::Lock) && !same_column {
        comparison.mismatch(&path, ours, theirs);
    } else {
        comparison.values(&path, ours, theirs);
    }
    comparison.report
}

struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    name: &'a str,
}

struct Comparison {
    against: Against,
    report: Text,
}

impl Comparison {
    const fn values(&mut self, path: &Path<'_>, ours: &Shape, theirs: &Shape) {
        if !self.outlines_agree(ours, theirs) {
            return self.mismatch(path, ours, theirs);
        }
        match (ours, theirs) {
            (Shape::Option(ours), _) => self.values(path, ours.get(), theirs.required()),
            (Shape::Vector(ours), Shape::Vector(theirs)) => {
                self.values(path, ours.get(), theirs.get());
            }
            (Shape::Struct(ours), Shape::Struct(theirs)) => {
                self.members(path, ours.get(), theirs.get(), false);
            }
            (Shape::Enum(ours), Shape::Enum(theirs)) => {
                self.members(path, ours.get(), theirs.get(), true);
            }
            _ => {}
        }
    }

    /// Whether the shapes agree down to, but not into, their structs and enums.
    const fn outlines_agree(&self, ours: &Shape, theirs: &Shape) -> bool {
        let exact = matches!(self.against, Against::Lock);
        match (ours, theirs) {
            (_, Shape::Unknown) | (Shape::Json, Shape::Json) => true,
            (Shape::Json | Shape::Unknown, _) => !exact,
            (Shape::Scalar(ours), Shape::Scalar(theirs)) => *ours as u8 == *theirs as u8,
            (Shape::Option(ours), Shape::Option(theirs))
            | (Shape::Vector(ours), Shape::Vector(theirs)) => {
                self.outlines_agree(ours.get(), theirs.get())
            }
            (Shape::Option(ours), _) => !exact && self.outlines_agree(ours.get(), theirs),
            (Shape::Struct(_), Shape::Struct(_)) | (Shape::Enum(_), Shape::Enum(_)) => true,
            (Shape::Scalar(Scalar::Address), _) => !exact && is_object(theirs),
            _ => false,
        }
    }

    const fn members(
        &mut self,
        path: &Path<'_>,
        ours: &[Member],
        theirs: &[Member],
        of_enum: bool,
    ) {
        let mut rest = ours;
        while let [member, tail @ ..] = rest {
            let path = Path { parent: Some(path), name: member.name() };
            let shape = member.shape.get();
            let may_be_new =
                matches!(self.against, Against::StoredRows) && (of_enum || shape.is_optional());
            match find(theirs, member.name()) {
                Some(other) => self.values(&path, shape, other),
                None if may_be_new => {}
                None => self.unknown_member(&path, theirs),
            }
            rest = tail;
        }

        // A struct may leave fields out, but an enum must know every variant that can arrive.
        let must_cover = of_enum || matches!(self.against, Against::Lock);
        let mut rest = theirs;
        while let [member, tail @ ..] = rest {
            if must_cover && find(ours, member.name()).is_none() {
                self.start_line(&Path { parent: Some(path), name: member.name() });
                self.report.push(&[" exists ", self.place(), ", but not here"]);
            }
            rest = tail;
        }
    }

    const fn mismatch(&mut self, path: &Path<'_>, ours: &Shape, theirs: &Shape) {
        self.start_line(path);
        self.report.push(&[" is `"]);
        self.outline(ours);
        self.report.push(&["` here, but `"]);
        self.outline(theirs);
        self.report.push(&["` ", self.place()]);
    }

    const fn unknown_member(&mut self, path: &Path<'_>, known: &[Member]) {
        self.start_line(path);
        self.report.push(&[" does not exist ", self.place()]);
        let (mut rest, mut separator) = (known, ", which has `");
        while let [member, tail @ ..] = rest {
            self.report.push(&[separator, member.name(), "`"]);
            (rest, separator) = (tail, ", `");
        }
    }

    const fn place(&self) -> &'static str {
        match self.against {
            Against::Lock => "in indexer.lock",
            Against::Chain => "on chain",
            Against::StoredRows => "in stored rows",
        }
    }

    const fn start_line(&mut self, path: &Path<'_>) {
        self.report.push(&[if self.report.is_empty() { "`" } else { "\n`" }]);
        self.path(path);
        self.report.push(&["`"]);
    }

    const fn path(&mut self, path: &Path<'_>) {
        if let Some(parent) = path.parent {
            self.path(parent);
            self.report.push(&["."]);
        }
        self.report.push(&[path.name]);
    }

    const fn outline(&mut self, shape: &Shape) {
        let (name, inner) = match shape {
            Shape::Scalar(scalar) => (scalar.rust_name(), None),
            Shape::Option(inner) => ("Option", Some(inner)),
            Shape::Vector(item) => ("Vec", Some(item)),
            Shape::Struct(_) if matches!(self.against, Against::Chain) && is_object(shape) => {
                ("Address", None)
            }
            Shape::Struct(_) => ("struct { .. }", None),
            Shape::Enum(_) => ("enum { .. }", None),
            Shape::Json | Shape::Unknown => ("Json", None),
        };
        self.report.push(&[name]);
        if let Some(inner) = inner {
            self.report.push(&["<"]);
            self.outline(inner.get());
            self.report.push(&[">"]);
        }
    }
}

/// `Object<T>` arrives as `{"inner": address}`, which an `Address` decodes.
const fn is_object(shape: &Shape) -> bool {
    let Shape::Struct(fields) = shape else { return false };
    fields.get().len() == 1
        && matches!(find(fields.get(), "inner"), Some(Shape::Scalar(Scalar::Address)))
}

const fn find<'a>(mut members: &'a [Member], name: &str) -> Option<&'a Shape> {
    while let [member, rest @ ..] = members {
        if same_bytes(member.name().as_bytes(), name.as_bytes()) {
            return Some(member.shape.get());
        }
        members = rest;
    }
    None
}

const fn same_bytes(mut a: &[u8], mut b: &[u8]) -> bool {
    while let ([x, rest_a @ ..], [y, rest_b @ ..]) = (a, b)
        && *x == *y
    {
        (a, b) = (rest_a, rest_b);
    }
    a.is_empty() && b.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(ours: &str, theirs: &str, against: Against) -> String {
        compare("f", &ours.parse().unwrap(), &theirs.parse().unwrap(), against).as_str().to_owned()
    }

    #[test]
    fn each_judge_has_its_own_strictness() {
        // Ours, theirs, and whether the lock, the chain and stored rows accept the pair.
        let cases = [
            ("u64", "u64", [true, true, true]),
            ("u128", "u64", [false, false, false]),
            ("Option<u64>", "u64", [false, true, true]),
            ("u64", "Option<u64>", [false, false, false]),
            ("Address", "{ inner: Address }", [false, true, true]),
            ("Json", "Vec<u64>", [false, true, true]),
            ("{ a: u8 }", "Json", [false, false, false]),
            ("{ a: u8 }", "_", [true, true, true]),
            ("u64", "_", [false, true, true]),
            ("{ a: u8 }", "{ a: u8, b: u8 }", [false, true, true]),
            ("{ a: u8, b: Option<u8> }", "{ a: u8 }", [false, false, true]),
            ("enum { A {}, B {} }", "enum { A {} }", [false, false, true]),
            ("enum { A {} }", "enum { A {}, B {} }", [false, false, false]),
        ];
        for (ours, theirs, expected) in cases {
            let verdicts = [Against::Lock, Against::Chain, Against::StoredRows]
                .map(|against| report(ours, theirs, against).is_empty());
            assert_eq!(verdicts, expected, "{ours} against {theirs}");
        }
    }

    #[test]
    fn every_difference_is_named_by_its_path() {
        assert_eq!(
            report("Vec<{ a: Vec<u8>, c: u8 }>", "Vec<{ a: Vec<u16>, b: u8 }>", Against::Chain),
            "`f.a` is `Vec<u8>` here, but `Vec<u16>` on chain\n\
             `f.c` does not exist on chain, which has `a`, `b`"
        );
    }
}
