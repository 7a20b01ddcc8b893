//! Where a collector begins, from the settings, its checkpoint and the nodes' range. Nothing here does I/O.
//!
//! Progress that is stored is never given up, and no start leaves a gap in a table.

use super::asked_blocks::{AskedBlocks, Start};
use crate::Error;
use crate::db::checkpoints::Checkpoint;
use crate::height::Height;

/// The blocks that the nodes have at the start.
#[derive(Clone, Copy)]
pub(super) struct ChainRange {
    pub oldest: Height,
    pub tip: Height,
    /// Whether every node has answered, so that none can turn out to keep older blocks.
    pub is_oldest_certain: bool,
}

#[derive(Clone, Copy)]
pub(super) struct StartRules {
    pub chain: ChainRange,
    /// What `--first-block` says, or `--first-block-of`.
    pub asked: Option<Start>,
    /// Whether that is `--first-block-of`.
    pub is_own_start: bool,
    pub last_block: Height,
    /// Whether a first run may leave out `--first-block`.
    pub has_default_start: bool,
    /// What to do about blocks that the nodes have pruned.
    pub archive_help: &'static str,
}

impl StartRules {
    /// The rules for `table`.
    pub fn of_table(self, table: &str, asked: &AskedBlocks) -> Self {
        Self { asked: asked.start_of(table), is_own_start: asked.has_own_start(table), ..self }
    }

    fn flag(&self) -> &'static str {
        if self.is_own_start { "--first-block-of" } else { "--first-block" }
    }

    /// Whether the table of `stored` is itself asked to begin past the blocks that it has read.
    pub fn skips_ahead_of(&self, stored: &Checkpoint) -> bool {
        self.is_own_start
            && matches!(self.asked, Some(Start::At(height)) if height > stored.next_block())
    }

    /// The first block of the table `name`, whose checkpoint so far is `stored`.
    pub fn first_block(&self, name: &str, stored: Option<&Checkpoint>) -> Result<Height, Error> {
        match (stored, self.asked) {
            (Some(stored), _) if stored.has_progress() => {
                self.check_asked_is_indexed(stored)?;
                Ok(stored.first_block)
            }
            (_, Some(Start::At(height))) => Ok(height),
            // Its table was emptied, or nothing has been committed yet. It starts where it did.
            (Some(stored), _) => Ok(stored.first_block),
            (None, Some(Start::Latest)) => Ok(self.chain.tip),
            (None, Some(Start::Earliest)) => self.earliest(name),
            (None, None) if self.has_default_start => self.earliest(name),
            (None, None) => Err(Error::usage(
                format!(
                    "`{name}` has no checkpoint yet, and this chain is too long to read from its start unasked"
                ),
                format!(
                    "pass `--first-block` with a number, a date, `latest` (now {}) or `earliest`",
                    self.chain.tip
                ),
            )),
        }
    }

    fn earliest(&self, name: &str) -> Result<Height, Error> {
        let ChainRange { oldest, is_oldest_certain, .. } = self.chain;
        if oldest > Height::GENESIS && !is_oldest_certain {
            return Err(Error::node(
                format!(
                    "where `{name}` begins is in doubt: a node that has not answered may keep blocks before {oldest}"
                ),
                "start again once every `--rpc-url` answers, or give `--first-block`",
            ));
        }
        Ok(oldest)
    }

    /// A first block within what is already indexed asks for nothing new. Any other cannot be obeyed.
    fn check_asked_is_indexed(&self, stored: &Checkpoint) -> Result<(), Error> {
        let Checkpoint { name, first_block, block_height, .. } = stored;
        let asked = match self.asked {
            Some(Start::At(height)) => height,
            Some(Start::Earliest) => self.chain.oldest.min(*first_block),
            Some(Start::Latest) | None => return Ok(()),
        };
        let refuse = |consequence: &str, way_out: &str| {
            Err(Error::setup(
                format!(
                    "`{name}` has blocks {first_block} to {block_height}, so a start at block {asked} {consequence}"
                ),
                format!("leave out `{}` to resume; or {way_out}", self.flag()),
            ))
        };
        if asked < *first_block {
            let command = format!("refetch {name} --from {asked} --to {}", first_block.previous());
            return refuse(
                "would need earlier blocks",
                &format!("add them with the subcommand `{command}`"),
            );
        }
        if asked > stored.next_block() {
            let way_out = match self.is_own_start {
                true => "to begin there all the same, delete the table's rows",
                false => "to start only a new event there, add `--events` with its name",
            };
            return refuse("would leave a gap", way_out);
        }
        Ok(())
    }

    /// Fails if `start` needs a block that every node has pruned.
    pub fn check_not_pruned(&self, start: &Checkpoint) -> Result<(), Error> {
        let ChainRange { oldest, is_oldest_certain, .. } = self.chain;
        let next = start.next_block();
        if next >= oldest || next > self.last_block || !is_oldest_certain {
            return Ok(());
        }
        let mut help = self.archive_help.to_owned();
        if !start.has_progress() {
            let table = if self.is_own_start { format!("{}=", start.name) } else { String::new() };
            help += &format!(", or start later with `{} {table}{oldest}`", self.flag());
        }
        let problem = format!(
            "`{}` needs block {next}, but the oldest that the node keeps is {oldest}",
            start.name
        );
        Err(Error::pruned(problem, help))
    }

    /// What the user should know of the change from `stored` to `start`.
    pub fn notes(&self, stored: &Checkpoint, start: &Checkpoint) -> Vec<String> {
        let Checkpoint { name, first_block, block_height, .. } = start;
        let flag = self.flag();
        let mut notes = Vec::new();
        let has_changed = stored.fingerprint_of_fields() != start.fingerprint_of_fields();
        // The fields that come with a version are none of the stored rows'.
        let has_new_version = start.version_count() > stored.version_count();
        if has_changed && !has_new_version && start.has_progress() {
            notes.push(format!(
                "its definition has changed, but its rows up to block {block_height} have not; \
                 the subcommand `refetch {name}` brings them up to date"
            ));
        }
        if stored.first_block != *first_block {
            notes.push(format!(
                "it is empty, so `{flag}` moves its start from block {} to {first_block}",
                stored.first_block
            ));
        }
        let is_obeyed = match self.asked {
            None => true,
            Some(Start::At(height)) => height == *first_block,
            Some(Start::Earliest) => *first_block <= self.chain.oldest,
            Some(Start::Latest) => false,
        };
        if !is_obeyed {
            notes.push(format!(
                "it began at block {first_block} and goes on from there; `{flag}` only applies \
                 to a table without a checkpoint"
            ));
        }
        notes
    }

    /// How the log tells of `start`, as in "resumes at block 5".
    pub fn describe(&self, start: &Checkpoint) -> String {
        let next = start.next_block();
        let wants_earliest = self.asked.is_none_or(|asked| asked == Start::Earliest);
        if start.has_progress() {
            format!("resumes at block {next}")
        } else if wants_earliest && next == self.chain.oldest {
            format!("starts at block {next}, the oldest that the node keeps")
        } else if next > self.chain.tip {
            format!("starts at block {next}, which the chain has yet to reach")
        } else {
            format!("starts at block {next}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use Start::{Earliest, Latest};

    fn at(number: u64) -> Start {
        Start::At(Height::saturating(number))
    }

    /// The nodes have the blocks 10 to 900.
    fn rules(asked: Option<Start>) -> StartRules {
        let chain = ChainRange {
            oldest: Height::saturating(10),
            tip: Height::saturating(900),
            is_oldest_certain: true,
        };
        StartRules {
            chain,
            asked,
            is_own_start: false,
            last_block: Height::MAX,
            has_default_start: true,
            archive_help: "add an archive",
        }
    }

    fn first_block(rules: StartRules, stored: Option<&Checkpoint>) -> Result<u64, ErrorKind> {
        rules.first_block("swap", stored).map(Height::to_u64).map_err(|error| error.kind())
    }

    #[test]
    fn a_new_table_begins_where_it_is_asked_to() {
        for (asked, expected) in
            [(None, 10), (Some(Earliest), 10), (Some(Latest), 900), (Some(at(55)), 55)]
        {
            assert_eq!(first_block(rules(asked), None), Ok(expected), "{asked:?}");
        }
    }

    #[test]
    fn the_earliest_block_must_be_certain_and_on_a_long_chain_asked_for() {
        let long_chain = |asked| StartRules { has_default_start: false, ..rules(asked) };
        assert_eq!(first_block(long_chain(None), None), Err(ErrorKind::Usage));
        assert_eq!(first_block(long_chain(Some(Earliest)), None), Ok(10));

        let mut in_doubt = rules(None);
        in_doubt.chain.is_oldest_certain = false;
        assert_eq!(first_block(in_doubt, None), Err(ErrorKind::Node));
        in_doubt.chain.oldest = Height::GENESIS;
        assert_eq!(first_block(in_doubt, None), Ok(0));
    }

    #[test]
    fn a_table_with_rows_keeps_its_first_block_and_refuses_a_gap() {
        let stored = Checkpoint::of_collector("swap", 50, 80);
        for asked in [None, Some(Latest), Some(at(50)), Some(at(81))] {
            assert_eq!(first_block(rules(asked), Some(&stored)), Ok(50), "{asked:?}");
        }
        for asked in [Earliest, at(49), at(82)] {
            assert_eq!(
                first_block(rules(Some(asked)), Some(&stored)),
                Err(ErrorKind::Setup),
                "{asked:?}"
            );
        }
    }

    #[test]
    fn only_a_number_moves_the_start_of_an_empty_table() {
        let empty = Checkpoint::of_collector("swap", 50, 49);
        for (asked, expected) in
            [(None, 50), (Some(Earliest), 50), (Some(Latest), 50), (Some(at(20)), 20)]
        {
            assert_eq!(first_block(rules(asked), Some(&empty)), Ok(expected), "{asked:?}");
        }
    }

    #[test]
    fn a_pruned_block_is_an_error_only_if_it_is_needed() {
        let needs_block_9 = Checkpoint::of_collector("swap", 0, 8);
        let error = rules(None).check_not_pruned(&needs_block_9).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Pruned);
        assert!(rules(None).check_not_pruned(&Checkpoint::of_collector("swap", 0, 9)).is_ok());
        let ends_before = StartRules { last_block: Height::saturating(8), ..rules(None) };
        assert!(ends_before.check_not_pruned(&needs_block_9).is_ok());
    }
}
