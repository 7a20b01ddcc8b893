//! What SQLite lacks to compare and add up numbers of any size, as Postgres does with `numeric`.
//!
//! | Name | Is |
//! |---|---|
//! | `__decimal(x)` | A number in any of our stored forms, as decimal text. Other text stays as it is. |
//! | `__decimal_of_sortable(x)` | The same for the form of an entity's `i128`. |
//! | `__sum(x)`, `__mean(x)` | The exact sum, and the mean cut off at 18 places, as decimal text. |
//! | `__float(x)` | The float nearest to decimal text, or NULL past the largest. SQLite's own cast may miss it. |
//! | `__sort_key(x)` | Text that sorts as the number does. Its decimal text follows the first space. |

use bigdecimal::{BigDecimal, RoundingMode};
use diesel::deserialize::{self, FromSql};
use diesel::sql_types::{Nullable, Text};
use diesel::sqlite::{Sqlite, SqliteAggregateFunction, SqliteType, SqliteValue};
use diesel::{QueryResult, SqliteConnection};

use crate::sql::sortable_int;
use crate::value::decimal;

const PLACES_OF_MEAN: i64 = 18;

// Diesel offers a function to SQLite only if it knows the names of its types.
mod any {
    pub type Numeric = crate::sql::Int;
}

#[diesel::declare_sql_function]
extern "SQL" {
    #[sql_name = "__decimal"]
    fn to_decimal(value: Nullable<any::Numeric>) -> Nullable<Text>;
    #[sql_name = "__decimal_of_sortable"]
    fn decimal_of_sortable(value: Nullable<Text>) -> Nullable<Text>;
    #[sql_name = "__sort_key"]
    fn sort_key(value: Nullable<any::Numeric>) -> Nullable<Text>;
    #[sql_name = "__float"]
    fn nearest_float(value: Nullable<Text>) -> Nullable<Double>;
    #[aggregate]
    #[sql_name = "__sum"]
    fn decimal_sum(value: Nullable<any::Numeric>) -> Nullable<Text>;
    #[aggregate]
    #[sql_name = "__mean"]
    fn decimal_mean(value: Nullable<any::Numeric>) -> Nullable<Text>;
}

/// It is cheap enough for each transaction, which it takes, since the pool may be the program's own.
pub(super) fn register(db: &mut SqliteConnection) -> QueryResult<()> {
    to_decimal_utils::register_impl(db, |value: Option<Stored>| value.map(Stored::into_text))?;
    decimal_of_sortable_utils::register_impl(db, |text: Option<String>| {
        sortable_int::from_text(&text?).ok().map(|number| number.to_string())
    })?;
    sort_key_utils::register_impl(db, |value: Option<Stored>| {
        Some(decimal::sort_key(&value?.into_text()))
    })?;
    nearest_float_utils::register_impl(db, |text: Option<String>| {
        text?.parse::<f64>().ok().filter(|float| float.is_finite())
    })?;
    decimal_sum_utils::register_impl::<Sum, _>(db)?;
    decimal_mean_utils::register_impl::<Mean, _>(db)
}

/// A value of any storage class.
#[derive(diesel::FromSqlRow)]
enum Stored {
    Integer(i64),
    Decimal(String),
    Other(String),
}

impl FromSql<any::Numeric, Sqlite> for Stored {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        let text = match value.value_type() {
            Some(SqliteType::Long) => return Ok(Self::Integer(value.read_long())),
            Some(SqliteType::Double) => value.read_double().to_string(),
            Some(SqliteType::Binary) => format!("0x{}", hex::encode(value.read_blob())),
            _ => value.read_text().to_owned(),
        };
        Ok(decimal::shortest(&text).map_or(Self::Other(text), Self::Decimal))
    }
}

impl Stored {
    fn into_text(self) -> String {
        match self {
            Self::Integer(number) => number.to_string(),
            Self::Decimal(text) | Self::Other(text) => text,
        }
    }
}

#[derive(Default)]
struct Sum {
    /// Most values fit 64 bits, and no table has enough of those to overflow this.
    of_integers: i128,
    of_others: BigDecimal,
    count: u64,
}

#[derive(Default)]
struct Mean(Sum);

impl Sum {
    fn total(self) -> Option<BigDecimal> {
        (self.count > 0).then(|| self.of_others + BigDecimal::from(self.of_integers))
    }
}

impl SqliteAggregateFunction<Option<Stored>> for Sum {
    type Output = Option<String>;

    fn step(&mut self, value: Option<Stored>) {
        match value {
            Some(Stored::Integer(number)) => self.of_integers += i128::from(number),
            Some(Stored::Decimal(text)) => {
                self.of_others += text.parse::<BigDecimal>().unwrap_or_default();
            }
            Some(Stored::Other(_)) | None => return,
        }
        self.count += 1;
    }

    fn finalize(sum: Option<Self>) -> Option<String> {
        Some(sum?.total()?.to_plain_string())
    }
}

impl SqliteAggregateFunction<Option<Stored>> for Mean {
    type Output = Option<String>;

    fn step(&mut self, value: Option<Stored>) {
        self.0.step(value);
    }

    fn finalize(mean: Option<Self>) -> Option<String> {
        let Self(sum) = mean?;
        let count = sum.count;
        let total = sum.total()?.with_scale_round(PLACES_OF_MEAN, RoundingMode::Down);
        let (digits, places) = total.into_bigint_and_exponent();
        Some(BigDecimal::new(digits / count, places).to_plain_string())
    }
}
