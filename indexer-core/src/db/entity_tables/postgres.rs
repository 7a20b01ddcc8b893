//! Replacing a table of Postgres by its shadow.
//!
//! Views, grants and indexes belong to a table and not to its name, so they are read from the catalog
//! and made again. All that takes long is done before the lock for which readers have to wait.

use std::thread::sleep;
use std::time::Duration;

use diesel::prelude::*;
use diesel::sql_types::Text;
use supra_indexer_model::names::quoted;
use supra_indexer_model::table::{Backend, Table, derived_name, is_derived_index_name};

use super::{restore, shadow};
use crate::StoreError;
use crate::db::live_schema::texts;
use crate::db::{DbConnection, with_connection};
use crate::error::StoreErrorKind;

/// New readers queue behind a swap that waits for a lock, so it soon lets go, and tries again later.
const LOCK_WAIT: Duration = Duration::from_millis(30);
const LOCK_TRIES: u32 = 10;
const TIME_BETWEEN_TRIES: Duration = Duration::from_millis(150);

/// The indexes and the constraints of a table, apart from its key.
const INDEXES: &str = "
    SELECT relname::text AS name, CASE WHEN indisunique THEN 'UNIQUE INDEX' ELSE 'INDEX' END AS kind,
           substring(pg_get_indexdef(indexrelid) FROM ' USING .*') AS definition
    FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = to_regclass($1) AND indisvalid
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid)
  UNION ALL
    SELECT conname::text, 'CONSTRAINT', pg_get_constraintdef(oid) FROM pg_constraint
    WHERE conrelid = to_regclass($1) AND contype IN ('c', 'f', 'u', 'x')";

/// The newest come first, because a reader of one locks it before any older view that it reads.
const VIEWS: &str = "
    SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass,
                  'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid)) AS text
    FROM pg_class
    WHERE relkind = 'v' AND relpersistence <> 't' AND oid IN (
        SELECT ev_class FROM pg_rewrite JOIN pg_depend ON objid = oid AND classid = 'pg_rewrite'::regclass
        WHERE refobjid = to_regclass($1))
    ORDER BY oid DESC";

/// The statements for a table's owner, grants, row security, triggers and comments. Each that is about
/// one column comes with its name.
const SETTINGS: &str = "
    WITH live AS (SELECT *, oid::regclass AS name FROM pg_class WHERE oid = to_regclass($1)),
    parts AS (
        SELECT '' AS part, 0 AS number, relacl AS acl FROM live
      UNION ALL
        SELECT attname::text, attnum, attacl FROM pg_attribute, live
        WHERE attrelid = live.oid AND attnum > 0 AND NOT attisdropped
    )
    SELECT '' AS part, format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole) AS statement FROM live
  UNION ALL
    SELECT part, format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(nullif(part, '')) || ')',
                        name, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
                        CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM live, parts, aclexplode(acl) WHERE grantee <> relowner
  UNION ALL
    SELECT '', format('ALTER TABLE %s %s ROW LEVEL SECURITY', name, verb)
    FROM live, LATERAL (VALUES ('ENABLE', relrowsecurity), ('FORCE', relforcerowsecurity)) AS flags (verb, is_set)
    WHERE is_set
  UNION ALL
    SELECT '', format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s', policyname, name, permissive, cmd,
                      (SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) AS role),
                      'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')')
    FROM live, pg_policies WHERE tablename = relname AND quote_ident(schemaname)::regnamespace = relnamespace
  UNION ALL
    SELECT '', pg_get_triggerdef(pg_trigger.oid) FROM live, pg_trigger
    WHERE tgrelid = live.oid AND NOT tgisinternal
  UNION ALL
    SELECT part, format('COMMENT ON %s %s%s IS %L', CASE part WHEN '' THEN 'TABLE' ELSE 'COLUMN' END,
                        name, '.' || quote_ident(nullif(part, '')), description)
    FROM live, parts, pg_description
    WHERE classoid = 'pg_class'::regclass AND objoid = live.oid AND objsubid = number";

/// An index or a constraint.
#[derive(QueryableByName)]
struct Index {
    #[diesel(sql_type = Text)]
    name: String,
    #[diesel(sql_type = Text)]
    kind: String,
    #[diesel(sql_type = Text)]
    definition: String,
}

#[derive(QueryableByName)]
struct Setting {
    /// The column that it is about, or empty.
    #[diesel(sql_type = Text)]
    part: String,
    #[diesel(sql_type = Text)]
    statement: String,
}

/// What is left to do for one table, under its lock.
struct Replacement<'a> {
    table: &'a Table,
    views: Vec<String>,
    /// The statements that follow once the old table is gone.
    last_steps: Vec<String>,
}

/// Has `name` mean the table `other` until the view is dropped. Other sessions do not see it.
pub(super) fn hide_behind_view(
    connection: &mut DbConnection<'_>,
    name: &str,
    other: &str,
) -> QueryResult<()> {
    // A statement that was prepared before would go on using the table.
    connection.execute(&format!(
        "CREATE TEMPORARY VIEW {} AS SELECT * FROM {}; DISCARD PLANS",
        quoted(name),
        quoted(other)
    ))
}

/// A new table may get grants by default, and a shadow has none of the live table's row security.
pub(super) fn revoke_default_grants(
    connection: &mut DbConnection<'_>,
    shadow: &Table,
) -> QueryResult<()> {
    const REVOKES: &str = "
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass,
                               coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')) AS text
        FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($1) AND grantee <> relowner";
    let revokes = texts(connection, REVOKES, &quoted(&shadow.name))?;
    revokes.iter().try_for_each(|revoke| connection.execute(revoke))
}

/// Whether anything uses `table` that could not be moved to another, such as a publication or a foreign key.
pub(super) fn has_fixed_dependents(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> QueryResult<bool> {
    const DEPENDENTS: &str = "
        SELECT objid::text AS text FROM pg_class AS live, pg_depend
        WHERE live.oid = to_regclass($1) AND refobjid IN (live.oid, live.reltype) AND CASE classid
            WHEN 'pg_rewrite'::regclass THEN objid IN (
                SELECT pg_rewrite.oid FROM pg_rewrite JOIN pg_class ON pg_class.oid = ev_class
                WHERE relkind <> 'v' OR relpersistence = 't')
            WHEN 'pg_constraint'::regclass THEN objid IN (SELECT oid FROM pg_constraint WHERE confrelid = live.oid)
            WHEN 'pg_policy'::regclass THEN objid IN (SELECT oid FROM pg_policy WHERE polrelid <> live.oid)
            WHEN 'pg_class'::regclass THEN deptype = 'n'
            ELSE classid NOT IN ('pg_type'::regclass, 'pg_trigger'::regclass)
        END
      UNION ALL
        SELECT pubname::text FROM pg_publication_tables
        WHERE schemaname = current_schema() AND tablename = (SELECT relname FROM pg_class WHERE oid = to_regclass($1))";
    Ok(!texts(connection, DEPENDENTS, &quoted(&table.name))?.is_empty())
}

/// The other transactions of this database that have a snapshot now, each as `PROCESS TRANSACTION`.
///
/// One that began during a rebuild would see a shadow table as it was then, even under its new name.
pub(crate) fn open_snapshots(connection: &mut DbConnection<'_>) -> QueryResult<Vec<String>> {
    const OPEN: &str = "
        SELECT pid || ' ' || virtualxid AS text FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE locktype = $1 AND granted AND backend_xmin IS NOT NULL AND usesysid IS NOT NULL
          AND datname = current_database() AND pid <> pg_backend_pid()";
    match connection.backend() {
        Backend::Postgres => texts(connection, OPEN, "virtualxid"),
        // There a reader's snapshot includes the schema.
        Backend::Sqlite => Ok(Vec::new()),
    }
}

pub(super) fn replace(
    connection: &mut DbConnection<'_>,
    tables: &[&Table],
) -> Result<(), StoreError> {
    let prepare = |table| Replacement::prepare(connection, table);
    let replacements = tables.iter().copied().map(prepare).collect::<Result<Vec<_>, _>>()?;
    let finish_all = |connection: &mut DbConnection<'_>| -> Result<(), StoreError> {
        let usual_wait = texts(connection, "SELECT current_setting($1) AS text", "lock_timeout")?;
        crate::db::locks::limit_wait(connection, LOCK_WAIT)?;
        // A reader locks a view before its table. Making each view anew, unchanged, does the same.
        replacements.iter().try_for_each(|replacement| replacement.restore_views(connection))?;
        replacements.iter().try_for_each(|replacement| replacement.finish(connection))?;
        Ok(connection.execute(&format!("SET LOCAL lock_timeout = '{}'", usual_wait.concat()))?)
    };
    for _ in 0..LOCK_TRIES {
        match connection.savepoint(finish_all) {
            Err(error) if error.kind() == StoreErrorKind::Lock => sleep(TIME_BETWEEN_TRIES),
            outcome => return outcome,
        }
    }
    let names = Vec::from_iter(tables.iter().map(|table| &*table.name)).join("`, `");
    let reason = format!("the swap waits until no other transaction is using `{names}`");
    Err(StoreError::of_kind(StoreErrorKind::Lock, reason))
}

impl<'a> Replacement<'a> {
    /// Gives the shadow all indexes and constraints of the live table, under other names.
    fn prepare(connection: &mut DbConnection<'_>, table: &'a Table) -> Result<Self, StoreError> {
        let shadow = shadow::of(table);
        let live = quoted(&table.name);
        let rename_index =
            |from: &str, to: &str| format!("ALTER INDEX {} RENAME TO {}", quoted(from), quoted(to));
        shadow::add_indexes(connection, table)?;
        let mut last_steps = vec![rename_index(&shadow.key_name(), &table.key_name())];
        for index in &table.all_indexes() {
            last_steps.push(rename_index(&shadow.index_name(index), &table.index_name(index)));
        }

        let query = diesel::sql_query(INDEXES).bind::<Text, _>(&live);
        let indexes: Vec<Index> = with_connection!(connection, |db| query.load(db)?);
        for Index { name, kind, definition } in indexes {
            if is_derived_index_name(&name) {
                continue;
            }
            let interim = derived_name(&[&name, &shadow.name], "new");
            let (quoted_interim, quoted_shadow) = (quoted(&interim), quoted(&shadow.name));
            let (create, rename) = match &*kind {
                "CONSTRAINT" => (
                    format!(
                        "ALTER TABLE {quoted_shadow} ADD CONSTRAINT {quoted_interim} {definition}"
                    ),
                    format!(
                        "ALTER TABLE {live} RENAME CONSTRAINT {quoted_interim} TO {}",
                        quoted(&name)
                    ),
                ),
                _ => (
                    format!("CREATE {kind} {quoted_interim} ON {quoted_shadow}{definition}"),
                    rename_index(&interim, &name),
                ),
            };
            restore(connection, table, &create)?;
            last_steps.push(rename);
        }

        let query = diesel::sql_query(SETTINGS).bind::<Text, _>(&live);
        let mut settings: Vec<Setting> = with_connection!(connection, |db| query.load(db)?);
        settings.retain(|setting| setting.part.is_empty() || table.column(&setting.part).is_some());
        last_steps.extend(settings.into_iter().map(|setting| setting.statement));
        Ok(Self { table, views: texts(connection, VIEWS, &live)?, last_steps })
    }

    fn restore_views(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.views.iter().try_for_each(|view| restore(connection, self.table, view))
    }

    fn finish(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        let name = &self.table.name;
        let [live, shadow] = [name, &shadow::name_of(name)].map(|name| quoted(name));
        connection.execute(&format!(
            "ALTER TABLE {live} RENAME TO __replaced; ALTER TABLE {shadow} RENAME TO {live}"
        ))?;
        self.restore_views(connection)?;
        connection.execute("DROP TABLE __replaced").map_err(|error| {
            let error = StoreError::from(error);
            error.reworded(format_args!(
                "the old `{name}` cannot be dropped: {error}; drop any materialized view, function \
                 or foreign key that uses it, and make that again after the swap"
            ))
        })?;
        self.last_steps.iter().try_for_each(|step| restore(connection, self.table, step))
    }
}
