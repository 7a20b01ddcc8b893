//! The library's own tables on Solana.

use supra_indexer_model::table::{Backend, ColumnType};

use crate::db::internal_tables::InternalTables;

pub(crate) const TABLES: InternalTables = InternalTables {
    versions: "__supra_indexer_solana_versions",
    marker_table: None,
    steps: &[create],
};

fn create(backend: Backend) -> String {
    let [time, flag, fee, json] =
        [ColumnType::Time, ColumnType::Bool, ColumnType::U64, ColumnType::Json]
            .map(|ty| ty.sql(backend));
    let space = match backend {
        Backend::Postgres => "strpos(landmark, ' ')",
        Backend::Sqlite => "instr(landmark, ' ')",
    };
    // Progress is kept in `block_heights` alone, so `tracked_programs` is a view of that.
    format!(
        "CREATE TABLE transactions (
            signature text NOT NULL PRIMARY KEY,
            slot bigint NOT NULL,
            block_time {time},
            success {flag} NOT NULL,
            fee {fee} NOT NULL,
            raw {json} NOT NULL
        );
        CREATE TABLE program_transactions (
            program_id text NOT NULL,
            slot bigint NOT NULL,
            position bigint NOT NULL,
            signature text NOT NULL,
            PRIMARY KEY (program_id, slot, position)
        );
        CREATE INDEX program_transactions_signature ON program_transactions (signature);
        CREATE TABLE signature_bookmarks (
            program_id text NOT NULL,
            slot bigint NOT NULL,
            signature text NOT NULL,
            PRIMARY KEY (program_id, slot)
        );
        CREATE VIEW tracked_programs AS SELECT
            substr(name, length('program:') + 1) AS program_id,
            substr(landmark, {space} + 1) AS last_seen_signature,
            CAST(substr(landmark, 1, {space} - 1) AS bigint) AS last_seen_slot,
            first_block AS first_slot,
            block_height AS indexed_slot
        FROM block_heights WHERE name LIKE 'program:%';"
    )
}
