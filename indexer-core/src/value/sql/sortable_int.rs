//! An `i128` in a form that sorts by value on both databases.

use diesel::query_builder::QueryId;
use diesel::sql_types::{SqlOrd, SqlType};

/// The SQL type of an entity's `i128` columns. It loads into an `i128`, and compares with an [`I128`].
///
/// On Postgres it is `numeric`. SQLite sorts all text after all numbers, so no wide negative number
/// could come before a narrow one unless both are text. So there each value is text of 39 digits,
/// padded with zeros. A negative one has a `-`, and each digit taken from 9: -12 is `-99…987`.
#[derive(Clone, Copy, Debug, Default, QueryId, SqlType)]
#[diesel(postgres_type(oid = 1700, array_oid = 1231), sqlite_type(name = "Text"))]
pub struct SortableInt;

impl SqlOrd for SortableInt {}

/// An `i128` as a value in a query, as in `balance::amount.lt(I128(0))`. Diesel takes no bare one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, diesel::AsExpression)]
#[diesel(sql_type = SortableInt)]
pub struct I128(pub i128);

pub(super) fn to_text(value: i128) -> String {
    let digits = format!("{:039}", value.unsigned_abs());
    if value < 0 { format!("-{}", complement(&digits)) } else { digits }
}

pub(crate) fn from_text(text: &str) -> Result<i128, std::num::ParseIntError> {
    match text.strip_prefix('-') {
        Some(digits) => format!("-{}", complement(digits)).parse(),
        None => text.parse(),
    }
}

/// Takes each digit from 9, which reverses the order of numbers of one length.
pub(crate) fn complement(digits: &str) -> String {
    let opposite = |digit: char| char::from_digit(9 - digit.to_digit(10)?, 10);
    digits.chars().map(|digit| opposite(digit).unwrap_or(digit)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_reads_back_and_sorts_as_the_numbers_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut numbers = vec![i128::MIN, -1, 0, 1, i128::MAX];
        numbers.extend((0..500).map(|_| random.i128(..) >> random.u32(..128)));
        let mut texts: Vec<_> = numbers.iter().copied().map(to_text).collect();
        numbers.sort_unstable();
        texts.sort();
        assert_eq!(Vec::from_iter(texts.iter().map(|text| from_text(text).unwrap())), numbers);
        assert_eq!(to_text(-12), format!("-{}87", "9".repeat(37)));
    }
}
