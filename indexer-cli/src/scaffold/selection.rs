//! From the types on the command line to the events, calls and objects to scaffold.

use anyhow::{Result, ensure};
use supra_indexer_model::abi::{EventField, Layout};
use supra_indexer_model::built_in::{BlockOptions, BuiltIns};
use supra_indexer_model::chain::{BinaryFormat, Contracts, Encoding};
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::names::printable;
use supra_indexer_model::subject::{EventDerive, Subject};
use supra_indexer_model::table::WIDE_MAX_COLUMNS;

use super::accounts::{self, AccountField};
use super::successors;
use super::wanted::{self, Types, Wanted};
use crate::abi::Library;
use crate::scan::Found;

pub(super) struct Selected {
    pub derive: EventDerive,
    /// As the user gave it, with any named address.
    pub written: StructType,
    pub resolved: StructType,
    /// What its module or program is called.
    pub module_title: String,
    pub discriminator: Option<Vec<u8>>,
    pub block_options: BlockOptions,
    pub fields: Vec<EventField>,
    /// Those of an instruction.
    pub accounts: Vec<AccountField>,
    /// The field that the struct ends before, and why that field cannot be read.
    pub early_end: Option<(String, String)>,
}

impl Selected {
    fn new(
        library: &Library,
        derive: EventDerive,
        written: StructType,
        resolved: StructType,
        block_options: BlockOptions,
    ) -> Result<Self> {
        let abis = &library.abis;
        let fields = abis.fields_of(derive.subject, &resolved).unwrap_or(Ok(Vec::new()));
        let instruction =
            abis.function(&resolved).filter(|_| derive.subject == Subject::Instruction);
        let discriminator = match instruction {
            Some(instruction) => instruction.discriminator.clone(),
            None => abis.declaration(&resolved).and_then(|declared| declared.discriminator.clone()),
        };
        let mut this = Self {
            derive,
            module_title: abis
                .get(&resolved.module)
                .map(|module| module.title.clone())
                .unwrap_or_default(),
            discriminator,
            block_options: if derive.subject == Subject::Event {
                block_options
            } else {
                BlockOptions::NONE
            },
            fields: fields?,
            accounts: Vec::new(),
            early_end: None,
            written,
            resolved,
        };
        if let Some(instruction) = instruction {
            let free_columns = WIDE_MAX_COLUMNS.saturating_sub(this.column_count());
            this.accounts = accounts::fields(&instruction.accounts, free_columns);
        }
        Ok(this)
    }

    pub fn built_ins(&self) -> BuiltIns {
        BuiltIns::of(
            self.derive.chain,
            self.derive.subject,
            Some(&self.written),
            self.block_options,
        )
    }

    /// How many columns its table would have, with a column for each field.
    pub fn column_count(&self) -> usize {
        self.built_ins().count() + self.fields.len() + self.accounts.len()
    }

    /// Keeps what a struct can read of it, and says what is lost. Returns whether anything is left.
    fn keep_readable(&mut self) -> bool {
        match self.derive.chain.spec().encoding {
            Encoding::Json => {
                self.report_unread_json();
                true
            }
            Encoding::Binary(format) => self.keep_readable_bytes(format),
        }
    }

    fn keep_readable_bytes(&mut self, format: BinaryFormat) -> bool {
        let event = &self.written;
        let may_end_early = format.allows_unread_fields();
        if !may_end_early && self.column_count() > WIDE_MAX_COLUMNS {
            say!("Skipped `{event}`: a table has at most {WIDE_MAX_COLUMNS} columns.");
            return false;
        }
        let Some((position, reason)) = self.first_unreadable() else { return true };
        let field = self.fields[position].name.clone();
        if !may_end_early || (position == 0 && self.accounts.is_empty()) {
            say!("Skipped `{event}`, because of its field `{field}`: {reason}.");
            return false;
        }
        say!("Left `{field}` and any later fields out of `{event}`: {reason}.");
        self.fields.truncate(position);
        self.early_end = Some((field, reason));
        true
    }

    fn report_unread_json(&self) {
        for EventField { name, layout, .. } in &self.fields {
            if let Some(Layout::Unsupported(reason)) = layout.first_unknown() {
                let event = &self.written;
                let reason = printable(reason);
                say!("`{name}` of `{event}` holds JSON that is kept unread: {reason}.");
            }
        }
    }

    /// The position of a field whose bytes cannot be read, and so not passed over either, and the reason.
    fn first_unreadable(&self) -> Option<(usize, String)> {
        let reason = |field: &EventField| match field.layout.first_unknown()? {
            Layout::Unsupported(reason) => Some(reason.clone()),
            Layout::Missing(ty) => Some(match self.derive.chain.spec().contracts {
                Contracts::MoveModules => {
                    format!("`{}` needs the ABI of `{}`, from a file or a node", ty.name, ty.module)
                }
                Contracts::Programs => format!("the IDL does not define `{}`", ty.name),
            }),
            _ => None,
        };
        let mut fields = self.fields.iter().enumerate();
        fields.find_map(|(position, field)| Some((position, reason(field)?)))
    }
}

/// What `types` name, but for what the project has already.
pub(super) fn select(
    library: &mut Library,
    types: &Types,
    block_options: BlockOptions,
    existing: &[Found],
) -> Result<Vec<Selected>> {
    let mut selected = Vec::new();
    for wanted in wanted::find(library, types)? {
        selected.extend(select_of_one_kind(library, wanted, block_options, existing)?);
    }
    Ok(selected)
}

fn select_of_one_kind(
    library: &mut Library,
    Wanted { derive, events, named }: Wanted,
    block_options: BlockOptions,
    existing: &[Found],
) -> Result<Vec<Selected>> {
    let mut written = Vec::new();
    let mut resolved = Vec::new();
    let is_of_this_kind = |found: &&Found| found.event.subject == derive.subject;
    for event in events {
        let on_chain = library.resolve(&event)?;
        let is_it = |version| library.resolve(version).is_ok_and(|other| other == on_chain);
        // Only events have versions.
        let predecessor = successors::predecessor(library, &on_chain, existing)
            .filter(|earlier| derive.subject == Subject::Event && is_of_this_kind(earlier));
        if let Some(found) =
            existing.iter().filter(is_of_this_kind).find(|found| found.event.versions().any(is_it))
        {
            say!("Skipped `{event}`: {} has it already.", found.file.display());
        } else if let Some(earlier) = predecessor
            && !named.contains(&event)
        {
            say!("Skipped `{event}`; name it in full to give it a table of its own.");
            successors::offer_also(library, &event, &on_chain, earlier);
        } else if !resolved.contains(&on_chain) {
            if let Some(earlier) = predecessor {
                successors::offer_also(library, &event, &on_chain, earlier);
            }
            written.push(event);
            resolved.push(on_chain);
        }
    }
    library.complete(&resolved);
    let select =
        |(written, resolved)| Selected::new(library, derive, written, resolved, block_options);
    let mut selected: Vec<_> =
        written.into_iter().zip(resolved).map(select).collect::<Result<_>>()?;
    let count = selected.len();
    selected.retain_mut(Selected::keep_readable);
    ensure!(
        count == 0 || !selected.is_empty(),
        "none of these {}s can be read\nhelp: see why above",
        derive.subject.noun()
    );
    Ok(selected)
}
