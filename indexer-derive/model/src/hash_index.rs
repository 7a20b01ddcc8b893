//! The second index that an indexed `String` has on Postgres.
//!
//! The first, an SP-GiST index, holds values of any length but gives no order. This one is a B-tree
//! on the value's hash and the key, so it gives the rows of one value in key order. It is in no
//! lock or stamp, and a database may lack it.

use crate::names::{quoted, quoted_list};
use crate::table::{IndexKind, Table, derived_name};

/// The column of `index`, if that index has a second one on the column's hash.
pub fn hashed_column<'a>(table: &Table, index: &'a [String]) -> Option<&'a str> {
    match table.index_kind(index) {
        IndexKind::AnyString => index.first().map(String::as_str),
        IndexKind::Bounded | IndexKind::Limited => None,
    }
}

/// The SQL for the hash of the SQL expression `text`.
///
/// Postgres keeps this function's results the same, since its partitions depend on them.
pub fn hash_of(text: &str) -> String {
    format!("hashtextextended({text}, 0)")
}

/// The SQL name of the index.
pub fn name(table: &Table, column: &str) -> String {
    derived_name(&[&table.name, column], "hash")
}

/// What follows the index's name in `CREATE INDEX`.
pub fn definition(table: &Table, column: &str) -> String {
    let hash = hash_of(&quoted(column));
    format!("ON {} ({hash}, {})", quoted(&table.name), quoted_list(&table.key))
}
