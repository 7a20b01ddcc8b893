//! The library's own tables on Solana.

use std::sync::Arc;

use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::table::{Backend, Column, ColumnType, Origin, Table};

use crate::db::catalog::{InternalRoute, RouteRows};
use crate::db::internal_tables::InternalTables;

pub(super) const TABLES: InternalTables = InternalTables {
    versions: "__supra_indexer_solana_versions",
    marker_table: None,
    steps: &[create],
    newest_version: 1,
    routes,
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

fn routes() -> Vec<InternalRoute> {
    let programs = Arc::new(tracked_programs());
    vec![
        InternalRoute {
            table: Arc::clone(&programs),
            path: "/programs",
            operation_id: "list_programs",
            summary: "The programs whose transactions are stored",
            rows: RouteRows::All { is_newest_first: false },
        },
        InternalRoute {
            table: Arc::new(program_transactions()),
            path: "/programs/{id}/transactions",
            operation_id: "list_program_transactions",
            summary: "A program's transactions, newest first",
            rows: RouteRows::ChildrenOf { parent: programs },
        },
        InternalRoute {
            table: Arc::new(transactions()),
            path: "/transactions/{signature}",
            operation_id: "get_transaction",
            summary: "One transaction",
            rows: RouteRows::ByKey,
        },
    ]
}

fn tracked_programs() -> Table {
    let columns = vec![
        Column::built_in_scalar("program_id", Scalar::Pubkey),
        optional("last_seen_signature", Scalar::String),
        optional("last_seen_slot", Scalar::I64),
        Column::built_in_scalar("first_slot", Scalar::I64),
        Column::built_in_scalar("indexed_slot", Scalar::I64),
    ];
    Table::internal("tracked_programs", &["program_id"], columns)
}

/// Each transaction of a program, with its outcome. The key is unique within one program.
fn program_transactions() -> Table {
    const JOIN: &str =
        "SELECT * FROM program_transactions JOIN transactions USING (signature, slot)";
    let mut columns = vec![
        Column::built_in_scalar("slot", Scalar::I64),
        Column::built_in_scalar("position", Scalar::I64),
        Column::built_in_scalar("program_id", Scalar::Pubkey),
        Column::built_in_scalar("signature", Scalar::String),
    ];
    columns.extend(outcome_columns());
    Table {
        origin: Origin::Query(JOIN.to_owned()),
        indexes: vec![vec!["program_id".to_owned()]],
        ..Table::internal("program_transactions", &["slot", "position"], columns)
    }
}

fn transactions() -> Table {
    let mut columns = vec![
        Column::built_in_scalar("signature", Scalar::String),
        Column::built_in_scalar("slot", Scalar::I64),
    ];
    columns.extend(outcome_columns());
    columns.push(Column::built_in("raw", Shape::Json));
    Table::internal("transactions", &["signature"], columns)
}

fn outcome_columns() -> [Column; 3] {
    [
        optional("block_time", Scalar::Timestamp),
        Column::built_in_scalar("success", Scalar::Bool),
        Column::built_in_scalar("fee", Scalar::U64),
    ]
}

fn optional(name: &str, scalar: Scalar) -> Column {
    Column::built_in(name, Shape::option(Shape::Scalar(scalar)))
}
