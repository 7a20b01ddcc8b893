//! The second index that an indexed `String` has on Postgres.
//!
//! The first, an SP-GiST index, holds values of any length but gives no order. This one is a B-tree
//! on the value's hash and the key, so it gives the rows of one value in chain order. It is in no
//! lock or stamp, and a database may lack it.

use crate::built_in::KEY_COLUMNS;
use crate::names::{quoted, quoted_list};
use crate::table::derived_name;

/// The SQL for the hash of the SQL expression `text`.
///
/// Postgres keeps this function's results the same, since its partitions depend on them.
pub fn hash_of(text: &str) -> String {
    format!("hashtextextended({text}, 0)")
}

/// The SQL name of the index.
pub fn name(table: &str, column: &str) -> String {
    derived_name(&[table, column], "hash")
}

/// What follows the index's name in `CREATE INDEX`.
pub fn definition(table: &str, column: &str) -> String {
    let hash = hash_of(&quoted(column));
    format!("ON {} ({hash}, {})", quoted(table), quoted_list(KEY_COLUMNS))
}
