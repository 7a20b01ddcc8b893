//! The product as users meet it: real processes, sockets, databases and builds.
//!
//! It is one test binary, because each one links the whole library.

/// Makes a module of two tests, one for each database, from a function that takes a `&Db`.
macro_rules! on_both_databases {
    ($($(#[$attribute:meta])* $name:ident),* $(,)?) => {$(
        mod $name {
            on_both_databases!(@each [$(#[$attribute])*] $name postgres);
            on_both_databases!(@each [$(#[$attribute])*] $name sqlite);
        }
    )*};
    (@each [$($attribute:tt)*] $name:ident $database:ident) => {
        #[test]
        $($attribute)*
        fn $database() {
            super::$name(&crate::support::Db::$database());
        }
    };
}

mod abis;
#[cfg(feature = "agave")]
mod agave;
mod api;
mod bad_events;
mod bulk_details;
mod calls;
mod changes;
mod deferred_indexes;
mod delivery;
mod details;
mod dex;
mod diagnostics;
mod doctor;
mod embedding;
mod examples;
mod failover;
mod generate;
mod hold_ups;
mod idle;
mod large_data;
mod layers;
mod lookups;
mod managed;
mod migration_sequences;
mod nested_fields;
mod node_faults;
mod parsers;
mod projections;
mod recorded;
mod recovery;
mod rejections;
mod releases;
mod repairs;
mod replicas;
mod resets;
mod scaffolding;
mod settings;
mod signals;
mod simulation;
mod solana;
mod startup;
mod state;
mod streaming;
mod sui;
mod support;
mod table_definitions;
mod terminal;
mod unread_log;
mod values;
mod wrong_replies;
