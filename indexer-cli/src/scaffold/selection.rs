//! From the types on the command line to the events to scaffold.

use anyhow::{Result, ensure};
use supra_indexer_model::abi::{EventField, Layout};
use supra_indexer_model::built_in::{BlockOption, BuiltIns};
use supra_indexer_model::chain::{BinaryFormat, Chain, Contracts, Encoding};
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::names::printable;
use supra_indexer_model::table::WIDE_MAX_COLUMNS;

use super::successors;
use super::wanted::{self, Wanted};
use crate::abi::Library;
use crate::scan::Found;

pub(super) struct Selected {
    pub chain: Chain,
    /// As the user gave it, with any named address.
    pub written: StructType,
    pub resolved: StructType,
    /// What its module or program is called.
    pub module_title: String,
    pub discriminator: Option<Vec<u8>>,
    pub block_option: BlockOption,
    pub fields: Vec<EventField>,
    /// The field that the struct ends before, and why that field cannot be read.
    pub early_end: Option<(String, String)>,
}

impl Selected {
    fn new(
        library: &Library,
        written: StructType,
        resolved: StructType,
        block_option: BlockOption,
    ) -> Result<Self> {
        let abis = &library.abis;
        let fields = abis.event_fields(&resolved).unwrap_or(Ok(Vec::new()));
        Ok(Self {
            chain: abis.chain,
            module_title: abis
                .get(&resolved.module)
                .map(|module| module.title.clone())
                .unwrap_or_default(),
            discriminator: abis
                .declaration(&resolved)
                .and_then(|declared| declared.discriminator.clone()),
            block_option,
            fields: fields?,
            early_end: None,
            written,
            resolved,
        })
    }

    pub fn built_ins(&self) -> BuiltIns {
        BuiltIns::of(self.chain, Some(&self.written), self.block_option)
    }

    /// Keeps what a struct can read of it, and says what is lost. Returns whether anything is left.
    fn keep_readable(&mut self) -> bool {
        match self.chain.spec().encoding {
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
        if !may_end_early && self.built_ins().count() + self.fields.len() > WIDE_MAX_COLUMNS {
            say!("Skipped `{event}`: a table has at most {WIDE_MAX_COLUMNS} columns.");
            return false;
        }
        let Some((position, reason)) = self.first_unreadable() else { return true };
        let field = self.fields[position].name.clone();
        if !may_end_early || position == 0 {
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
            Layout::Missing(ty) => Some(match self.chain.spec().contracts {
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

/// The events that `texts` name, but for those that the project has already.
pub(super) fn select(
    library: &mut Library,
    texts: &[String],
    block_option: BlockOption,
    existing: &[Found],
) -> Result<Vec<Selected>> {
    let mut written = Vec::new();
    let mut resolved = Vec::new();
    let Wanted { events, named } = wanted::events(library, texts)?;
    for event in events {
        let on_chain = library.resolve(&event)?;
        let is_it = |version| library.resolve(version).is_ok_and(|other| other == on_chain);
        if let Some(found) = existing.iter().find(|found| found.event.versions().any(is_it)) {
            say!("Skipped `{event}`: {} has it already.", found.file.display());
        } else if let Some(earlier) = successors::predecessor(library, &on_chain, existing)
            && !named.contains(&event)
        {
            say!("Skipped `{event}`; name it in full to give it a table of its own.");
            successors::offer_also(library, &event, &on_chain, earlier);
        } else if !resolved.contains(&on_chain) {
            if let Some(earlier) = successors::predecessor(library, &on_chain, existing) {
                successors::offer_also(library, &event, &on_chain, earlier);
            }
            written.push(event);
            resolved.push(on_chain);
        }
    }
    library.complete(&resolved);
    let select = |(written, resolved)| Selected::new(library, written, resolved, block_option);
    let mut selected: Vec<_> =
        written.into_iter().zip(resolved).map(select).collect::<Result<_>>()?;
    let count = selected.len();
    selected.retain_mut(Selected::keep_readable);
    ensure!(
        count == 0 || !selected.is_empty(),
        "none of these events can be read\nhelp: see why above"
    );
    Ok(selected)
}
