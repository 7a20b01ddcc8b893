//! Which of two definitions of a projection is the later one.
//!
//! A version says so, but a changed attribute raises none. So a checkpoint lists the definitions that
//! it has replaced. A program that has one of those is an old one, unless it was built afterwards.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use supra_indexer_model::names::stable_hash;

use super::{Checkpoint, Owner};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub(crate) struct Lineage {
    /// When the checkpoint got its definition, in Unix milliseconds.
    since: u64,
    /// A hash of each earlier name and definition.
    replaced: BTreeSet<u64>,
}

/// When this program's file was written, in Unix milliseconds. One that is unknown counts as old.
static BUILT_AT: LazyLock<u64> = LazyLock::new(|| {
    let modified = std::env::current_exe().and_then(|path| path.metadata()?.modified());
    modified.map_or(0, unix_millis)
});

fn unix_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_millis().try_into().unwrap_or(u64::MAX))
}

fn hash(name: &str, owner: &Owner) -> u64 {
    stable_hash(&format!(
        "{name} {}",
        owner.definition().and_then(|text| text.0.as_deref()).unwrap_or_default()
    ))
}

impl Lineage {
    /// That of a definition which takes the place of `predecessors` now.
    pub(super) fn after<'a>(predecessors: impl Iterator<Item = &'a Checkpoint>) -> Self {
        let mut replaced = BTreeSet::new();
        for predecessor in predecessors {
            replaced.insert(hash(predecessor.live_name(), &predecessor.owner));
            replaced
                .extend(predecessor.lineage().into_iter().flat_map(|lineage| &lineage.replaced));
        }
        // A checkpoint that replaces nothing is stored as the first release stores it.
        let since = if replaced.is_empty() { 0 } else { unix_millis(SystemTime::now()) };
        Self { since, replaced }
    }
}

impl Checkpoint {
    pub(super) fn lineage(&self) -> Option<&Lineage> {
        match &self.owner {
            Owner::Projection { lineage, .. } => Some(lineage),
            _ => None,
        }
    }

    /// Tells one build of a reducer's tables from the next. It stays the same as the checkpoint moves.
    pub fn build_id(&self) -> u32 {
        let since = self.lineage().map_or(0, |lineage| lineage.since);
        stable_hash(&format!("{} {} {since}", hash(&self.name, &self.owner), self.generation))
            as u32
    }

    /// Whether it got its definition after this program was built.
    pub fn is_younger_than_program(&self) -> bool {
        self.lineage().is_some_and(|lineage| lineage.since > *BUILT_AT)
    }

    /// Whether it belongs to a later program than this one, which has `owner` under the name `name`.
    pub fn is_later_than(&self, name: &str, owner: &Owner) -> bool {
        if self.live_name() == name && self.owner.version() != owner.version() {
            return self.owner.version() > owner.version();
        }
        let has_replaced_it =
            self.lineage().is_some_and(|lineage| lineage.replaced.contains(&hash(name, owner)));
        has_replaced_it && self.is_younger_than_program()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `second` has replaced `first`, at the time `since`.
    fn has_precedence(since: u64) -> bool {
        let first = Checkpoint::of_projection("pools", 9, &[("swap", 0)]);
        let mut second = Checkpoint::of_projection("pools", 9, &[("mint", 0)]);
        if let Owner::Projection { lineage, .. } = &mut second.owner {
            *lineage = Lineage { since, ..Lineage::after([&first].into_iter()) };
        }
        assert!(!first.is_later_than("pools", &second.owner));
        second.is_later_than("pools", &first.owner)
    }

    #[test]
    fn a_replaced_definition_comes_back_only_with_a_new_build() {
        assert!(has_precedence(*BUILT_AT + 1));
        assert!(!has_precedence(*BUILT_AT - 1));
    }
}
