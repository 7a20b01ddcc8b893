//! The attributes that say how a rollup's rows follow from an event's.

use std::collections::BTreeSet;
use std::fmt;

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Ident, Member, Path, token};

use super::attributes::Options;
use super::{Errors, Field, Name, TableStruct};
use crate::period::{self, PeriodError};
use crate::shape::{Scalar, Shape};

/// How a rollup is computed.
pub struct Formula {
    /// The event that it reads, unless that is missing.
    pub source: Option<Path>,
    /// The option `every`.
    pub periods: Option<Periods>,
    /// The option `at`.
    pub time: Option<Value>,
    /// The option `filter`.
    pub filter: Option<Value>,
    /// The option `version`.
    pub version: u32,
    /// The option `skip_errors`.
    pub skips_errors: bool,
    /// What each field holds, in their order. One with a mistake is left out.
    pub aggregates: Vec<Aggregate>,
}

/// The periods of a rollup.
pub struct Periods {
    /// Their lengths.
    pub seconds: BTreeSet<u32>,
    /// The option that gives them.
    pub span: Span,
}

/// What one field of a rollup holds.
pub struct Aggregate {
    /// The field.
    pub member: Member,
    /// The name of its column.
    pub column: String,
    /// How the values of many rows become one.
    pub kind: AggregateKind,
    /// What it takes from each row. A count takes nothing.
    pub value: Option<Value>,
    /// The option that says so.
    pub span: Span,
}

/// The options of which each field of a rollup has one.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum AggregateKind {
    Key,
    First,
    Last,
    Min,
    Max,
    Sum,
    Count,
}

/// A field or a method of the source's row.
pub struct Value {
    /// Its name.
    pub ident: Ident,
    /// Whether it is called.
    pub is_method: bool,
}

impl Formula {
    pub(super) fn read(
        item: &TableStruct,
        options: Options,
        options_of_fields: Vec<Options>,
        errors: &mut Errors,
    ) -> Self {
        if options.from.is_none() && !options.incomplete {
            let message = "which event does this roll up?\nhelp: add `#[rollup(from = YourEvent)]`";
            errors.add(item.ident.span(), message);
        }
        if let (Some(time), None, false) = (&options.at, &options.every, options.incomplete) {
            let message = "`at` gives the time for periods, but there are none\n\
                           help: add `every = [\"1h\"]`, or remove `at`";
            errors.add(time.ident.span(), message);
        }
        let periods = options.every.map(|(span, written)| Periods::read(span, &written, errors));

        let mut aggregates = Vec::new();
        let latest = options.latest;
        for (field, mut options) in item.fields.iter().zip(options_of_fields) {
            if latest.is_some() && options.aggregates.is_empty() {
                options.aggregates.push((AggregateKind::Last, field.field.rust_name().span, None));
            }
            // A mistake in its options or its column has been reported.
            if let (Some(column), false) = (&field.column, options.incomplete) {
                aggregates.extend(errors.take(Aggregate::read(&field.field, column, options)));
            }
        }
        Self {
            source: options.from,
            periods,
            time: options.at,
            filter: options.filter,
            version: options.version.unwrap_or(1),
            skips_errors: options.skip_errors.is_some(),
            aggregates,
        }
    }

    /// All that decides its rows, apart from its source and the bodies of methods.
    ///
    /// Checkpoints store a hash of it, so another wording would rebuild every rollup.
    pub fn text(&self) -> String {
        let mut parts = BTreeSet::new();
        for seconds in self.periods.iter().flat_map(|periods| &periods.seconds) {
            parts.insert(format!("every {seconds}"));
        }
        parts.extend(self.time.iter().map(|time| format!("at {time}")));
        parts.extend(self.filter.iter().map(|filter| format!("filter {filter}")));
        parts.extend(self.skips_errors.then(|| "skip errors".to_owned()));
        for Aggregate { column, kind, value, .. } in &self.aggregates {
            let value = value.as_ref().map(Value::to_string).unwrap_or_default();
            parts.insert(format!("{column} = {}({value})", kind.name()));
        }
        Vec::from_iter(parts).join(", ")
    }
}

impl Periods {
    fn read(span: Span, written: &[Name], errors: &mut Errors) -> Self {
        let mut seconds = BTreeSet::new();
        for period in written {
            let Some(length) = errors.take(parse_period(period)) else { continue };
            if !seconds.insert(length) {
                errors.add(period.span, "this period is given twice\nhelp: remove one");
            }
        }
        Self { seconds, span }
    }
}

impl Aggregate {
    fn read(field: &Field, column: &Name, options: Options) -> syn::Result<Self> {
        let name = field.rust_name();
        let mut given = options.aggregates.into_iter();
        let Some((kind, span, value)) = given.next() else {
            let message = format!(
                "what does `{}` hold?\nhelp: add `#[rollup(...)]` with one of `{}`",
                name.text,
                AggregateKind::ALL.map(AggregateKind::name).join("`, `")
            );
            return Err(syn::Error::new(name.span, message));
        };
        if let Some((second, span, _)) = given.next() {
            let message = format!(
                "a field cannot be both `{}` and `{}`\nhelp: give each a field of its own",
                kind.name(),
                second.name()
            );
            return Err(syn::Error::new(span, message));
        }
        if let Some(types) = field.written_shape().and_then(|shape| kind.other_types_than(shape)) {
            let message = format!(
                "`{}` cannot be kept in the type of `{}`\nhelp: make the field {types}",
                kind.name(),
                name.text
            );
            return Err(syn::Error::new(span, message));
        }

        let value = match (value, &field.member) {
            (None, Member::Named(ident)) if kind != AggregateKind::Count => {
                let mut ident = ident.clone();
                ident.set_span(span);
                Some(Value { ident, is_method: false })
            }
            (value, _) => value,
        };
        Ok(Self { member: field.member.clone(), column: column.text.clone(), kind, value, span })
    }
}

impl AggregateKind {
    const ALL: [Self; 7] =
        [Self::Key, Self::First, Self::Last, Self::Min, Self::Max, Self::Sum, Self::Count];

    pub(super) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The name of its option.
    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::First => "first",
            Self::Last => "last",
            Self::Min => "min",
            Self::Max => "max",
            Self::Sum => "sum",
            Self::Count => "count",
        }
    }

    /// The types that its field can have, in words, if `shape` is none of them.
    fn other_types_than(self, shape: &Shape) -> Option<&'static str> {
        use Scalar::{Address, Bool, F32, F64, Pubkey, String, Timestamp};

        let is_float = matches!(shape, Shape::Scalar(F32 | F64));
        let is_number = match shape {
            Shape::Scalar(Bool | Address | Pubkey | String | Timestamp) => false,
            Shape::Scalar(_) => true,
            _ => false,
        };
        let has_order = matches!(shape.required(), Shape::Scalar(_));
        match self {
            Self::Count if !is_number || is_float => Some("an integer, such as `u64`"),
            Self::Sum if !is_number => Some("an integer, `U256` or `f64`"),
            Self::Min | Self::Max if !has_order => {
                Some("a number, a `Timestamp`, a `String` or an address, or an `Option` of one")
            }
            _ => None,
        }
    }
}

impl Value {
    /// `name` or `name()`.
    pub(super) fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let ident = input.parse()?;
        let is_method = input.peek(token::Paren);
        if is_method {
            let arguments;
            syn::parenthesized!(arguments in input);
            if !arguments.is_empty() {
                return Err(arguments.error("a method takes no arguments here"));
            }
        }
        Ok(Self { ident, is_method })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.ident.unraw(), if self.is_method { "()" } else { "" })
    }
}

pub(super) fn parse_period(period: &Name) -> syn::Result<u32> {
    period::parse(&period.text).map_err(|PeriodError { problem, help }| {
        syn::Error::new(period.span, format!("{problem}\nhelp: {help}"))
    })
}
