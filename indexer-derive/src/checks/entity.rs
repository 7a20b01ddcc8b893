//! An entity or a rollup against what its migrations have made.

use proc_macro2::Span;
use supra_indexer_model::lock::FILE_NAME;
use supra_indexer_model::shape::Against;
use supra_indexer_model::syntax::EntityStruct;
use supra_indexer_model::table::Table;

use super::{Checks, known_shape};

impl Checks<'_, EntityStruct> {
    pub fn check_entity(&mut self) {
        // What the chain contradicts must be corrected, not migrated to.
        if !self.is_valid || self.derived.view.as_ref().is_some_and(|view| !self.check_view(view)) {
            return;
        }
        let Some(locked) = self.locked.filter(|table| table.entity().is_some()) else {
            let is_this_struct = |old: &&Table| {
                old.entity().is_some_and(|entity| self.item.ident == entity.rust_struct)
            };
            return self.not_in_lock(self.project.lock.tables.values().find(is_this_struct));
        };
        // One migration settles all differences, so the first is enough to report.
        let migration = format!("change_{}", locked.name);
        if let Some((span, problem)) = self.other_column(locked).or_else(|| self.other_key(locked))
        {
            return self.needs_migration(span, &problem, &migration);
        }
        let help = format!("run `supra-indexer migrate generate {migration}`");
        for (field, column) in self.item.columns() {
            let Some(old) = locked.column(&column.text) else { continue };
            let known = known_shape(field, Some(&old.shape));
            self.compare(field, known, &old.shape, Against::Lock, &help);
        }
        let indexes = self.item.indexes.iter().map(|index| index.columns.clone());
        self.compare_indexes(&Vec::from_iter(indexes), locked.indexes.iter());
    }

    /// A column that only the struct or only the lock has.
    fn other_column(&self, locked: &Table) -> Option<(Span, String)> {
        let table = &locked.name;
        let ours = || self.item.columns().map(|(_, column)| column);
        if let Some(new) = ours().find(|column| locked.field_in(&column.text).is_none()) {
            return Some((
                new.span,
                format!("`{table}` has no column `{}` in {FILE_NAME}", new.text),
            ));
        }
        let (old, _) = locked.fields().find(|(old, _)| ours().all(|column| column.text != *old))?;
        let problem =
            format!("{FILE_NAME} has the column `{table}.{old}`, but no field here fills it");
        Some((self.item.ident.span(), problem))
    }

    fn other_key(&self, locked: &Table) -> Option<(Span, String)> {
        let ours = self.derived.key_columns();
        (ours != locked.key).then(|| {
            let problem = format!(
                "the key of `{}` is ({}) here, but ({}) in {FILE_NAME}",
                locked.name,
                ours.join(", "),
                locked.key.join(", ")
            );
            (self.item.ident.span(), problem)
        })
    }
}
