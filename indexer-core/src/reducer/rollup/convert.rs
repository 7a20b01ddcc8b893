//! From a value of the source's row to a field of a rollup, without loss.

use crate::value::{Cell, FieldValue};
use crate::{StoreError, U256};

/// A type of field that can take a `Value`.
#[diagnostic::on_unimplemented(
    message = "a field of the type `{Self}` cannot take a `{Value}`",
    label = "this gives a `{Value}`",
    note = "give the field that type, a wider number or an `Option` of either; or convert the value in a method"
)]
pub trait Takes<Value>: Sized {
    /// `None` if the value is absent, and the field is no `Option`.
    fn take(value: Value) -> Option<Self>;
}

/// With an `Option` on neither side, or on one.
macro_rules! takes {
    ($value:ty => $field:ty $(, for any $generic:ident)?) => {
        #[diagnostic::do_not_recommend]
        impl$(<$generic>)? Takes<$value> for $field {
            fn take(value: $value) -> Option<Self> {
                Some(<$field>::from(value))
            }
        }

        #[diagnostic::do_not_recommend]
        impl$(<$generic>)? Takes<Option<$value>> for $field {
            fn take(value: Option<$value>) -> Option<Self> {
                value.map(<$field>::from)
            }
        }

        #[diagnostic::do_not_recommend]
        impl$(<$generic>)? Takes<$value> for Option<$field> {
            fn take(value: $value) -> Option<Self> {
                Some(Some(<$field>::from(value)))
            }
        }
    };
}

macro_rules! widenings {
    ($($value:ty => $($field:ty),+;)*) => {$($(
        takes!($value => $field);

        #[diagnostic::do_not_recommend]
        impl Takes<Option<$value>> for Option<$field> {
            fn take(value: Option<$value>) -> Option<Self> {
                Some(value.map(<$field>::from))
            }
        }
    )+)*};
}

takes!(T => T, for any T);

widenings! {
    bool => u8, u16, u32, u64, u128, i8, i16, i32, i64, i128;
    u8 => u16, u32, u64, u128, U256, i16, i32, i64, i128, f32, f64;
    u16 => u32, u64, u128, U256, i32, i64, i128, f32, f64;
    u32 => u64, u128, U256, i64, i128, f64;
    u64 => u128, U256, i128;
    u128 => U256;
    i8 => i16, i32, i64, i128, f32, f64;
    i16 => i32, i64, i128, f32, f64;
    i32 => i64, i128, f64;
    i64 => i128;
    f32 => f64;
    &str => String;
}

/// The `value` of one row as the field of `column`.
pub fn field<F: Takes<V> + FieldValue, V>(column: &str, value: V) -> Result<F, StoreError> {
    let Some(mut field) = F::take(value) else {
        return Err(refusal(column, "the row has no value for it"));
    };
    // A NaN must be found here, since `min` and `max` would pass over it.
    field.normalize().map_err(|error| refusal(column, error))?;
    Ok(field)
}

/// Like [`field`], but an absent value adds nothing, as in SQL.
pub fn summand<F: Takes<V> + FieldValue + Default, V>(
    column: &str,
    value: V,
) -> Result<F, StoreError> {
    field::<F, F>(column, F::take(value).unwrap_or_default())
}

fn refusal(column: &str, reason: impl std::fmt::Display) -> StoreError {
    StoreError::new(format_args!(
        "`{column}` cannot take this row: {reason}; pass over such rows with `filter`"
    ))
}

/// The value of a `filter`. A row is passed over if it is `false` or `None`.
#[diagnostic::on_unimplemented(
    message = "a filter must give a `bool` or an `Option`, and this gives a `{Self}`",
    note = "write a method of the row that returns a `bool`, and name it as in `filter = is_large()`"
)]
pub trait Condition {
    fn holds(self) -> bool;
}

#[diagnostic::do_not_recommend]
impl Condition for bool {
    fn holds(self) -> bool {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: FieldValue> Condition for Option<T> {
    fn holds(self) -> bool {
        self.is_some_and(|value| !matches!(value.to_cell(), Cell::Bool(false)))
    }
}

/// Whether a row with this value of its `filter` counts.
pub fn passes(filter: impl Condition) -> bool {
    filter.holds()
}
