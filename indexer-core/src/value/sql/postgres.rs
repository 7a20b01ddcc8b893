//! Our values in Postgres's binary format.

use std::io::{self, Write};

use diesel::data_types::PgNumeric;
use diesel::deserialize::{self, FromSql};
use diesel::pg::{Pg, PgValue};
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::serialize::{self, IsNull, Output, ToSql};
use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, SmallInt, Text};

use super::{Average, I128, Int, JsonValue, SortableInt, Uint, UtcTime};
use crate::value::{Cell, FieldValue};
use crate::{Address, Json, Timestamp, U256};

/// A `numeric` is a list of digits in this base.
const BASE: u16 = 10_000;
const NEGATIVE: u16 = 0x4000;
const JSONB_VERSION: u8 = 1;
/// The year 2000, from which Postgres counts, in Unix microseconds.
const EPOCH: i64 = 946_684_800_000_000;

/// Writes the bytes of `cell`, of which NULL has none.
pub(crate) fn write_cell(cell: &Cell<'_>, out: &mut impl Write) -> io::Result<()> {
    match cell {
        Cell::Null => Ok(()),
        Cell::Bool(value) => out.write_all(&[u8::from(*value)]),
        Cell::SmallInt(value) => out.write_all(&value.to_be_bytes()),
        Cell::Integer(value) => out.write_all(&value.to_be_bytes()),
        Cell::BigInt(value) => out.write_all(&value.to_be_bytes()),
        Cell::Uint(value) => write_numeric(*value, false, out),
        Cell::Int(value) | Cell::SortableInt(value) => {
            write_numeric(value.unsigned_abs().into(), *value < 0, out)
        }
        Cell::Float(value) => out.write_all(&value.to_be_bytes()),
        Cell::Text(text) => out.write_all(text.as_bytes()),
        Cell::Bytes(bytes) => out.write_all(bytes),
        Cell::Time(time) => out.write_all(&(time.unix_micros() - EPOCH).to_be_bytes()),
        Cell::Json(json) => write_json(json, out),
    }
}

pub(crate) fn write_json(json: &str, out: &mut impl Write) -> io::Result<()> {
    out.write_all(&[JSONB_VERSION]).and(out.write_all(json.as_bytes()))
}

fn write_numeric(U256(mut wide): U256, is_negative: bool, out: &mut impl Write) -> io::Result<()> {
    let mut digits = [0_u16; 20];
    let mut first = digits.len();
    let mut prepend = |digit| {
        first -= 1;
        digits[first] = digit;
    };
    // Wide division is slow, and most values never need it.
    while wide > u128::from(u64::MAX) {
        let (rest, digit) = wide.div_rem(BASE.into());
        prepend(digit.as_u16());
        wide = rest;
    }
    let mut narrow = wide.as_u64();
    while narrow > 0 {
        prepend((narrow % u64::from(BASE)) as u16);
        narrow /= u64::from(BASE);
    }

    let digits = &digits[first..];
    let count = digits.len() as u16;
    let weight = count.saturating_sub(1);
    let sign = if is_negative { NEGATIVE } else { 0 };
    let scale = 0;
    let mut words = [count, weight, sign, scale].into_iter().chain(digits.iter().copied());
    words.try_for_each(|word| out.write_all(&word.to_be_bytes()))
}

fn positive_digits(value: PgValue<'_>) -> deserialize::Result<(Vec<i16>, i16)> {
    match PgNumeric::from_sql(value)? {
        PgNumeric::Positive { weight, digits, .. } => Ok((digits, weight)),
        _ => Err("expected a number that is not negative".into()),
    }
}

/// A whole `numeric`, and whether it is negative.
///
/// A rebuild reads millions, so there is no `PgNumeric`, and no wide product until it is needed.
fn read_numeric(value: PgValue<'_>) -> deserialize::Result<(U256, bool)> {
    let mut words = value.as_bytes().as_chunks().0.iter().map(|word| u16::from_be_bytes(*word));
    let [Some(count), Some(weight), Some(sign @ (0 | NEGATIVE)), Some(_scale)] =
        [(); 4].map(|()| words.next())
    else {
        return Err("expected a number".into());
    };
    let whole_digits = usize::try_from(i32::from(weight.cast_signed()) + 1).unwrap_or(0);
    if usize::from(count) > whole_digits {
        return Err("expected a whole number".into());
    }
    // Postgres leaves out trailing zeros.
    let mut digits = words.chain(std::iter::repeat(0)).take(whole_digits);
    let narrow = digits
        .by_ref()
        .take(8)
        .fold(0, |value, digit| value * u128::from(BASE) + u128::from(digit));
    let value = digits.try_fold(U256::from(narrow), |value, digit| {
        value.checked_mul(BASE.into())?.checked_add(digit.into())
    });
    Ok((value.ok_or("the number does not fit a U256")?, sign == NEGATIVE))
}

impl FromSql<Uint, Pg> for U256 {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        match read_numeric(value)? {
            (value, false) => Ok(value),
            _ => Err("expected a number that is not negative".into()),
        }
    }
}

impl FromSql<Int, Pg> for i128 {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        let (size, is_negative) = read_numeric(value)?;
        let step =
            if is_negative { Self::checked_sub_unsigned } else { Self::checked_add_unsigned };
        Ok(step(0, size.try_into()?).ok_or("the number does not fit an i128")?)
    }
}

impl FromSql<SortableInt, Pg> for i128 {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        FromSql::<Int, Pg>::from_sql(value)
    }
}

impl ToSql<SortableInt, Pg> for I128 {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        ToSql::<Int, Pg>::to_sql(&self.0, out)
    }
}

impl FromSql<Average, Pg> for f64 {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        let (digits, weight) = positive_digits(value)?;
        let digits: String = digits.iter().map(|digit| format!("{digit:04}")).collect();
        Ok(format!("0.{digits}0e{}", 4 * (i32::from(weight) + 1)).parse()?)
    }
}

impl FromSql<JsonValue, Pg> for String {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        let json = value.as_bytes().strip_prefix(&[JSONB_VERSION]).ok_or("expected jsonb")?;
        Ok(str::from_utf8(json)?.to_owned())
    }
}

impl FromSql<UtcTime, Pg> for Timestamp {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        let micros = i64::from_be_bytes(value.as_bytes().try_into()?).saturating_add(EPOCH);
        Ok(Self::from_unix_micros(micros).ok_or("the time is not in the years 1970 to 9999")?)
    }
}

impl QueryFragment<Pg> for Cell<'_> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, Pg>) -> diesel::QueryResult<()> {
        match self {
            Self::Null => pass.push_sql("NULL"),
            Self::Bool(value) => pass.push_bind_param::<Bool, _>(value)?,
            Self::SmallInt(value) => pass.push_bind_param::<SmallInt, _>(value)?,
            Self::Integer(value) => pass.push_bind_param::<Integer, _>(value)?,
            Self::BigInt(value) => pass.push_bind_param::<BigInt, _>(value)?,
            Self::Uint(value) => pass.push_bind_param::<Uint, _>(value)?,
            Self::Int(value) | Self::SortableInt(value) => pass.push_bind_param::<Int, _>(value)?,
            Self::Float(value) => pass.push_bind_param::<Double, _>(value)?,
            Self::Text(text) => pass.push_bind_param::<Text, str>(text)?,
            Self::Bytes(bytes) => pass.push_bind_param::<Binary, [u8]>(bytes)?,
            Self::Time(time) => pass.push_bind_param::<UtcTime, _>(time)?,
            Self::Json(json) => {
                pass.push_bind_param::<Text, _>(json)?;
                pass.push_sql("::jsonb");
            }
        }
        Ok(())
    }
}

macro_rules! to_sql {
    ($($ty:ty => $sql:ty),*) => {$(
        impl ToSql<$sql, Pg> for $ty {
            fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
                write_cell(&self.to_cell(), out)?;
                Ok(IsNull::No)
            }
        }
    )*};
}

to_sql!(U256 => Uint, i128 => Int, Address => Text, Json => JsonValue, Timestamp => UtcTime);
#[cfg(feature = "solana")]
to_sql!(crate::Pubkey => Text);
