//! Whether a Rust type agrees with the lock, the chain or rows already stored.

use super::{Member, Scalar, Shape, Text};

/// What a Rust type is compared with.
#[derive(Clone, Copy, Debug)]
pub enum Against {
    /// The lock, which it must equal.
    Lock,
    /// An on-chain type, whose JSON it must decode.
    Chain,
    /// An on-chain type, whose BCS it must read: the same members, in the same order.
    Bcs,
    /// The same for Borsh, in which an array is not a vector.
    Borsh,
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
            _ if self.stands_for_nested_option(ours, theirs) => {}
            (Shape::Option(ours), _) => self.values(path, ours.get(), theirs.required()),
            (Shape::Struct(ours), Shape::Struct(theirs))
            | (Shape::Enum(ours), Shape::Enum(theirs))
                if self.is_layout() =>
            {
                self.members_in_order(path, ours.get(), theirs.get());
            }
            (
                Shape::Vector(ours) | Shape::Array(ours, _),
                Shape::Vector(theirs) | Shape::Array(theirs, _),
            ) => {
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
        let exact = matches!(self.against, Against::Lock) || self.is_layout();
        match (ours, theirs) {
            _ if self.stands_for_nested_option(ours, theirs) => true,
            (Shape::Array(_, ours), Shape::Array(_, theirs)) if *ours != *theirs => false,
            (Shape::Array(..), Shape::Vector(_)) | (Shape::Vector(_), Shape::Array(..))
                if matches!(self.against, Against::Borsh) =>
            {
                false
            }
            // In bytes, a struct of one field is that field. `ID` and `TypeName` are such structs.
            (Shape::Struct(ours), Shape::Scalar(_)) if self.is_layout() => {
                matches!(ours.get(), [only] if self.outlines_agree(only.shape.get(), theirs))
            }
            // `Json` keeps the node's spelling, and a type of the user's is stored in ours.
            (Shape::Unknown, Shape::Json) if matches!(self.against, Against::StoredRows) => false,
            (_, Shape::Unknown) | (Shape::Json, Shape::Json) => true,
            (Shape::Json | Shape::Unknown, _) => !exact,
            // An option within an option is stored in a form of its own.
            (Shape::Option(inner), _)
                if matches!(self.against, Against::StoredRows)
                    && inner.get().is_optional()
                    && !theirs.required().is_optional() =>
            {
                false
            }
            (Shape::Scalar(ours), Shape::Scalar(theirs)) => *ours as u8 == *theirs as u8,
            (Shape::Option(ours), Shape::Option(theirs))
            | (
                Shape::Vector(ours) | Shape::Array(ours, _),
                Shape::Vector(theirs) | Shape::Array(theirs, _),
            ) => self.outlines_agree(ours.get(), theirs.get()),
            (Shape::Option(ours), _) => !exact && self.outlines_agree(ours.get(), theirs),
            (Shape::Struct(_), Shape::Struct(_)) | (Shape::Enum(_), Shape::Enum(_)) => true,
            (Shape::Scalar(Scalar::Address), _) => !exact && is_object(theirs),
            _ => false,
        }
    }

    /// Whether `ours` reads an option within an option as a struct, an enum or a vector.
    ///
    /// Programs may do so, because `Option<Option<T>>` was not always a type that a field could have.
    const fn stands_for_nested_option(&self, ours: &Shape, theirs: &Shape) -> bool {
        let is_on_chain = matches!(self.against, Against::Chain) || self.is_layout();
        let is_stand_in =
            matches!(ours.required(), Shape::Struct(_) | Shape::Enum(_) | Shape::Vector(_));
        is_on_chain && is_stand_in && ours.is_optional() && theirs.required().is_optional()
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

    const fn is_layout(&self) -> bool {
        matches!(self.against, Against::Bcs | Against::Borsh)
    }

    /// After one member that is out of place, the rest cannot be compared.
    const fn members_in_order(
        &mut self,
        path: &Path<'_>,
        mut ours: &[Member],
        mut theirs: &[Member],
    ) {
        while let ([member, our_rest @ ..], [other, other_rest @ ..]) = (ours, theirs)
            && (matches!(member.name().as_bytes(), [b'0'..=b'9', ..])
                || same_bytes(member.name().as_bytes(), other.name().as_bytes()))
        {
            self.values(
                &Path { parent: Some(path), name: member.name() },
                member.shape.get(),
                other.shape.get(),
            );
            (ours, theirs) = (our_rest, other_rest);
        }
        let (member, problem) = match (ours, theirs) {
            ([], []) => return,
            ([member, ..], [other, ..]) => {
                (member, [" stands where the chain has `", other.name(), "`"])
            }
            ([member, ..], []) => (member, [" does not exist on chain", "", ""]),
            ([], [other, ..]) => (other, [" exists on chain, but not here", "", ""]),
        };
        self.start_line(&Path { parent: Some(path), name: member.name() });
        self.report.push(&problem);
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
        let mut rest = known;
        let mut separator = ", which has `";
        while let [member, tail @ ..] = rest {
            self.report.push(&[separator, member.name(), "`"]);
            (rest, separator) = (tail, ", `");
        }
    }

    const fn place(&self) -> &'static str {
        match self.against {
            Against::Lock => "in indexer.lock",
            Against::Chain | Against::Bcs | Against::Borsh => "on chain",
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

    const fn number(&mut self, number: usize) {
        if number >= 10 {
            self.number(number / 10);
        }
        self.report.push(&[["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"][number % 10]]);
    }

    const fn outline(&mut self, shape: &Shape) {
        let (name, inner) = match shape {
            Shape::Scalar(scalar) => (scalar.rust_name(), None),
            Shape::Option(inner) => ("Option", Some(inner)),
            Shape::Array(item, length) if self.is_layout() => {
                self.report.push(&["["]);
                self.outline(item.get());
                self.report.push(&["; "]);
                self.number(*length);
                return self.report.push(&["]"]);
            }
            Shape::Vector(item) | Shape::Array(item, _) => ("Vec", Some(item)),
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
    use crate::shape::{Inner, Members};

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
            ("Option<Option<u8>>", "Option<Option<u8>>", [true, true, true]),
            ("Option<Option<u8>>", "Option<Option<u16>>", [false, false, false]),
            ("Option<u8>", "Option<Option<u8>>", [false, false, false]),
            ("Option<Json>", "Option<Option<u8>>", [false, true, true]),
            ("Option<{ vec: Vec<u8> }>", "Option<Option<u8>>", [false, true, false]),
            ("Vec<Option<Option<u8>>>", "Vec<Option<u8>>", [false, true, false]),
            ("{ a: u8 }", "Json", [false, false, false]),
            ("_", "Json", [false, true, false]),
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
    fn a_layout_must_be_whole_and_in_order() {
        let of = |names: &[&str]| {
            let members = names.iter().map(|name| ((*name).to_owned(), Shape::Scalar(Scalar::U8)));
            Shape::Struct(Members::in_order(members))
        };
        let report = |ours: &Shape, theirs: &Shape, against| {
            compare("f", ours, theirs, against).as_str().to_owned()
        };
        let theirs = of(&["b", "a"]);
        assert_eq!(report(&of(&["0", "1"]), &theirs, Against::Bcs), "");
        assert_eq!(
            report(&of(&["a", "b"]), &theirs, Against::Bcs),
            "`f.a` stands where the chain has `b`"
        );
        assert_eq!(
            report(&of(&["b"]), &theirs, Against::Bcs),
            "`f.a` exists on chain, but not here"
        );

        let byte = || Shape::Scalar(Scalar::U8);
        assert_eq!(report(&of(&["name"]), &byte(), Against::Bcs), "");
        assert_ne!(report(&Shape::option(byte()), &byte(), Against::Bcs), "");
        let array = Shape::Array(Inner::Owned(byte().into()), 32);
        let vector = Shape::vector(byte());
        assert_eq!(report(&array, &vector, Against::Bcs), "");
        assert_eq!(
            report(&array, &vector, Against::Borsh),
            "`f` is `[u8; 32]` here, but `Vec<u8>` on chain"
        );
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
