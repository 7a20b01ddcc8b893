//! The widest Move integer.

use std::num::{ParseIntError, TryFromIntError};
use std::str::FromStr;
use std::{fmt, ops};

/// A Move `u256`, and the value to compare any `u64`, `u128` or `u256` column with.
///
/// As with the built-in integers, the operators panic on overflow; the `checked_` methods do not.
/// Serde writes it as a decimal string, or in a binary format such as BCS as 32 bytes, the least
/// significant first.
///
/// ```
/// use supra_indexer::U256;
///
/// let product = U256::from(u128::MAX) * U256::from(2_u64);
/// assert_eq!(product.to_string(), "680564733841876926926749214863536422910");
/// assert!(u128::try_from(product).is_err());
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, diesel::FromSqlRow)]
pub struct U256(pub(crate) ethnum::U256);

impl U256 {
    /// 0.
    pub const ZERO: Self = Self(ethnum::U256::ZERO);

    /// 2<sup>256</sup> − 1.
    pub const MAX: Self = Self(ethnum::U256::MAX);

    /// The number with these bytes, the most significant first.
    pub fn from_be_bytes(bytes: [u8; 32]) -> Self {
        Self(ethnum::U256::from_be_bytes(bytes))
    }

    /// The number with these bytes, the least significant first.
    pub fn from_le_bytes(bytes: [u8; 32]) -> Self {
        Self(ethnum::U256::from_le_bytes(bytes))
    }

    /// Its bytes, the most significant first.
    pub fn to_be_bytes(self) -> [u8; 32] {
        self.0.to_be_bytes()
    }

    /// Its bytes, the least significant first.
    pub fn to_le_bytes(self) -> [u8; 32] {
        self.0.to_le_bytes()
    }

    /// The nearest float, for prices and charts.
    pub fn to_f64(self) -> f64 {
        self.0.as_f64()
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident, $checked:ident $sign:literal;)*) => {$(
        impl U256 {
            #[doc = concat!("`self ", $sign, " other`, or `None` if that is out of range.")]
            pub fn $checked(self, other: Self) -> Option<Self> {
                self.0.$checked(other.0).map(Self)
            }
        }

        impl ops::$trait for U256 {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Self) -> Self {
                self.$checked(other).expect(concat!("the result of `", $sign, "` is not a U256"))
            }
        }

        impl ops::$assign_trait for U256 {
            #[track_caller]
            fn $assign(&mut self, other: Self) {
                *self = ops::$trait::$method(*self, other);
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign, checked_add "+";
    Sub sub, SubAssign sub_assign, checked_sub "-";
    Mul mul, MulAssign mul_assign, checked_mul "*";
    Div div, DivAssign div_assign, checked_div "/";
    Rem rem, RemAssign rem_assign, checked_rem "%";
}

macro_rules! conversions {
    ($($ty:ty),*) => {$(
        impl From<$ty> for U256 {
            fn from(value: $ty) -> Self {
                Self(value.into())
            }
        }

        impl TryFrom<U256> for $ty {
            type Error = TryFromIntError;

            fn try_from(value: U256) -> Result<Self, TryFromIntError> {
                value.0.try_into()
            }
        }
    )*};
}

conversions!(u8, u16, u32, u64, u128);

impl std::iter::Sum for U256 {
    fn sum<I: Iterator<Item = Self>>(values: I) -> Self {
        values.fold(Self::ZERO, ops::Add::add)
    }
}

impl FromStr for U256 {
    type Err = ParseIntError;

    fn from_str(decimal: &str) -> Result<Self, ParseIntError> {
        decimal.parse().map(Self)
    }
}

impl fmt::Display for U256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_forms!(U256, U256::to_le_bytes, U256::from_le_bytes);
