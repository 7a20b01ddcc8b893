//! The tables under `/tables`, each with the columns that it has in the database now.
//!
//! An entity's table has the columns of another version of the program while a rebuild is under way, or
//! once a newer replica has swapped its own in. It is then served as it is.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use supra_indexer_model::names::{excerpt, suggest};
use supra_indexer_model::table::{ColumnType, Table};

use super::reply::Refusal;
use crate::DbConnection;
use crate::db::catalog::{Catalog, CollectedTable, ColumnFormula};
use crate::db::column::{ClientColumn, Kind};
use crate::db::live_table::{self, LiveTable};
use crate::db::{Failure, live_schema};
use crate::query::{Reference, Relation, RelationKind};

pub(super) struct ServedTables(Vec<Arc<ServedTable>>);

pub(super) struct ServedTable {
    pub name: String,
    pub source: Source,
    /// As the program defines it. A table of the user's own has no definition.
    defined: Option<Arc<Relation>>,
    /// As the database last had it, with the [`live_table::identity`] of that table.
    live: Mutex<Option<(String, Arc<Relation>)>>,
}

pub(super) enum Source {
    Event {
        event_type: &'static str,
    },
    Entity {
        writer: String,
        is_lookup: bool,
        formulas: &'static [ColumnFormula],
        periods: &'static [u32],
    },
    /// It comes with the columns of the other tables, which a view may pass on.
    Own {
        known_columns: Arc<[ClientColumn]>,
    },
    Internal,
}

impl ServedTables {
    pub fn new(catalog: &Catalog, own_names: &[String]) -> Self {
        let events = catalog.collected.iter().map(|CollectedTable { table, event_type }| {
            ServedTable::defined(
                Relation::of_collected(table, catalog),
                Source::Event { event_type },
            )
        });
        let entities = catalog.entities.iter().map(|entity| {
            let source = Source::Entity {
                writer: entity.writer.clone(),
                is_lookup: entity.is_lookup,
                formulas: entity.formulas,
                periods: entity.periods,
            };
            ServedTable::defined(Relation::of_entity(entity, catalog), source)
        });
        let mut all: Vec<_> = events.chain(entities).collect();

        // A view may well call a sum by the name of what it adds up, which then has no such limits.
        let columns = all.iter().flat_map(|table| &table.defined).flat_map(|it| &it.columns);
        let known_columns: Arc<[_]> =
            columns.filter(|column| !is_wide_number(column)).map(without_limits).collect();
        for name in own_names {
            if all.iter().all(|known| !known.name.eq_ignore_ascii_case(name)) {
                all.push(Arc::new(ServedTable {
                    name: name.clone(),
                    source: Source::Own { known_columns: Arc::clone(&known_columns) },
                    defined: None,
                    live: Mutex::default(),
                }));
            }
        }
        Self(all)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<ServedTable>> + Clone {
        self.0.iter()
    }

    /// Those under `/events`.
    pub fn events(&self) -> impl Iterator<Item = &Arc<ServedTable>> + Clone {
        self.all().filter(|table| matches!(table.source, Source::Event { .. }))
    }

    /// The user's own tables whose columns have yet to be read.
    pub fn unread(&self) -> Vec<Arc<ServedTable>> {
        self.all().filter(|table| table.relation().is_none()).cloned().collect()
    }

    /// Each table as clients are written against it, which is by its struct if it has one.
    pub fn documented(&self) -> impl Iterator<Item = (&ServedTable, Arc<Relation>)> {
        self.all().filter_map(|table| {
            Some((&**table, table.defined.clone().or_else(|| table.relation())?))
        })
    }
}

fn is_wide_number(column: &ClientColumn) -> bool {
    column.kind == Kind::BigInteger && column.stored_as != ColumnType::SortableI128
}

/// `column` as a view may have it, which is outside of any key.
fn without_limits(column: &ClientColumn) -> ClientColumn {
    let plain = ClientColumn::new(&column.name, column.kind, column.stored_as);
    ClientColumn { is_built_in: column.is_built_in, ..plain }
}

/// The one of `tables` that a client calls `name`.
pub(super) fn find<'a>(
    tables: impl Iterator<Item = &'a Arc<ServedTable>> + Clone,
    name: &str,
) -> Result<&'a Arc<ServedTable>, Refusal> {
    tables.clone().find(|table| table.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let help = suggest(name, tables.map(|table| &*table.name));
        Refusal::not_found(format!("there is no table `{}`; {help}", excerpt(name)))
    })
}

impl ServedTable {
    pub fn internal(table: &Arc<Table>) -> Arc<Self> {
        Self::defined(Relation::of(table, RelationKind::Internal), Source::Internal)
    }

    fn defined(relation: Relation, source: Source) -> Arc<Self> {
        let name = relation.name.clone();
        Arc::new(Self { name, source, defined: Some(Arc::new(relation)), live: Mutex::default() })
    }

    /// As it was when it was last read. One of the user's own is unknown until it has been.
    pub fn relation(&self) -> Option<Arc<Relation>> {
        let live = self.live.lock().as_ref().map(|(_, relation)| Arc::clone(relation));
        live.or_else(|| self.defined.clone())
    }

    /// As the program defines it, unless it is one of the user's own.
    pub fn definition(&self) -> Option<&Relation> {
        self.defined.as_deref()
    }

    /// Whether `relation` is that of another version of the program.
    pub fn is_of_other_version(&self, relation: &Arc<Relation>) -> bool {
        self.defined.as_ref().is_some_and(|defined| !Arc::ptr_eq(defined, relation))
    }

    /// As it is now, and will be for the rest of this transaction.
    pub fn refresh(&self, connection: &mut DbConnection<'_>) -> Result<Arc<Relation>, Failure> {
        if let (Source::Event { .. } | Source::Internal, Some(defined)) =
            (&self.source, &self.defined)
        {
            return Ok(Arc::clone(defined));
        }
        let name = match self.relation() {
            Some(relation) => relation.name.clone(),
            None => self.describe(connection)?.name,
        };
        let identity = live_table::identity(connection, &name)?;
        if let Some((known, relation)) = &*self.live.lock()
            && *known == identity
        {
            return Ok(Arc::clone(relation));
        }
        let relation = self.read_relation(connection)?;
        *self.live.lock() = Some((identity, Arc::clone(&relation)));
        Ok(relation)
    }

    fn describe(&self, connection: &mut DbConnection<'_>) -> Result<LiveTable, Failure> {
        Ok(LiveTable::read(connection, &self.name)?
            .ok_or_else(|| live_table::missing(&self.name))?)
    }

    fn read_relation(&self, connection: &mut DbConnection<'_>) -> Result<Arc<Relation>, Failure> {
        if let Some(defined) = &self.defined
            && let Some(table) = &defined.table
            && live_schema::is_readable_as(connection, table)?
        {
            return Ok(Arc::clone(defined));
        }
        let live = self.describe(connection)?;
        let (kind, known) = match (&self.defined, &self.source) {
            (Some(defined), _) => (defined.kind, &defined.columns[..]),
            (None, Source::Own { known_columns }) if live.is_view => {
                (RelationKind::View, &known_columns[..])
            }
            (None, _) => (RelationKind::Table, &[][..]),
        };
        Ok(Arc::new(Relation::of_live(&live, kind, known, connection.backend())))
    }

    /// Its entry in `/tables`.
    pub fn to_json(&self, relation: &Relation) -> Value {
        let names =
            |columns: &[usize]| Value::from_iter(relation.columns_at(columns).map(|it| &*it.name));
        let has_key = relation.key.iter().all(|column| relation.visible().contains(column));
        let references = relation.references.iter().map(|Reference { name, link }| {
            let columns = names(&Vec::from_iter(link.own_columns()));
            json!({ "name": name, "table": link.target.name, "columns": columns })
        });
        let mut json = json!({
            "name": self.name,
            "kind": relation.kind,
            "key": names(if has_key { &relation.key } else { &[] }),
            "columns": relation.visible_columns(),
            "references": Value::from_iter(references),
        });
        match self.source {
            Source::Event { event_type } => json["event"] = event_type.into(),
            Source::Entity { periods, .. } if !periods.is_empty() => {
                json["periods"] = periods.into()
            }
            Source::Entity { .. } | Source::Own { .. } | Source::Internal => {}
        }
        json
    }
}
