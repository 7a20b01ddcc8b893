//! How one field of a rollup takes in the value of a later row.

use crate::value::{Cell, FieldValue};
use crate::{DecodeError, U256};

/// A type in which a sum or a count can be kept.
#[diagnostic::on_unimplemented(
    message = "a sum or a count cannot be kept in `{Self}`",
    note = "make the field an integer, `U256` or `f64`"
)]
pub trait Summable: Copy + Default {
    /// What one row adds to a count.
    const ONE: Self;

    /// `None` if the type cannot hold the sum.
    fn checked_sum(self, other: Self) -> Option<Self>;
}

macro_rules! summable {
    ($one:expr, |$a:ident, $b:ident| $sum:expr; $($ty:ty),*) => {$(
        impl Summable for $ty {
            const ONE: Self = $one;

            fn checked_sum(self, $b: Self) -> Option<Self> {
                let $a = self;
                $sum
            }
        }
    )*};
}

summable!(1, |a, b| a.checked_add(b); u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);
summable!(U256(ethnum::U256::ONE), |a, b| a.checked_add(b); U256);
summable!(1.0, |a, b| Some(a + b).filter(|sum| sum.is_finite()); f32, f64);

/// It fails on overflow, in any build.
pub fn sum<T: Summable>(column: &str, total: &mut T, later: &T) -> Result<(), DecodeError> {
    *total = total.checked_sum(*later).ok_or_else(|| {
        DecodeError::new(format_args!("`{column}` overflows; give the field a wider type"))
    })?;
    Ok(())
}

/// It keeps the later value, even if that is NULL.
pub fn last<T: Clone>(kept: &mut T, later: &T) {
    kept.clone_from(later);
}

/// Like SQL's, it passes over NULL.
pub fn min<T: FieldValue + PartialOrd + Clone>(least: &mut T, later: &T) {
    if !is_null(later) && (is_null(least) || later < least) {
        least.clone_from(later);
    }
}

/// `None` is less than any value, so this passes over NULL too.
pub fn max<T: PartialOrd + Clone>(greatest: &mut T, later: &T) {
    if later > greatest {
        greatest.clone_from(later);
    }
}

fn is_null<T: FieldValue>(value: &T) -> bool {
    T::SHAPE.is_optional() && value.to_cell() == Cell::Null
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_and_the_greatest_pass_over_none() {
        let mut extremes = [None, None];
        for value in [None, Some(5_u8), None, Some(3), Some(9), None] {
            min(&mut extremes[0], &value);
            max(&mut extremes[1], &value);
        }
        assert_eq!(extremes, [Some(3), Some(9)]);
    }

    #[test]
    fn no_sum_wraps_or_becomes_infinite() {
        fn overflows<T: Summable>(mut total: T, later: T) -> bool {
            sum("volume", &mut total, &later).is_err()
        }
        assert!(overflows(u8::MAX, 1) && overflows(i128::MIN, -1));
        assert!(overflows(U256::MAX, U256::ONE) && overflows(f64::MAX, f64::MAX));
        assert!(!overflows(u8::MAX - 1, 1));
    }
}
