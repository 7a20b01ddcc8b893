//! The two forms in which a source delivers items: a batch for one collector, and a block for all.

use super::shared::Shared;
use crate::height::Height;
use crate::item::Item;
use crate::net::BlockRef;

/// The items of one collector in some blocks, which as a rule begin where its last batch ended.
pub(crate) struct Batch {
    /// In chain order.
    pub items: Vec<Item>,
    /// A node has answered for every block up to this one, and each is here whole.
    pub through: Height,
    /// The last of these blocks whose hash is known.
    pub reference_block: Option<BlockRef>,
    /// Set if the batch begins at this earlier block, because what was delivered from there on was wrong.
    pub replaces_from: Option<Height>,
}

impl Batch {
    pub fn new(items: Vec<Item>, through: Height) -> Self {
        Self { items, through, reference_block: None, replaces_from: None }
    }
}

/// A whole block, reduced to the items that some collector subscribes to.
pub(crate) struct Block {
    pub height: Height,
    /// Absent if the source takes no [`BlockRef`] from its blocks.
    pub hash: Option<String>,
    /// In chain order, each with the position of its collector.
    pub items: Vec<(usize, Item)>,
}

impl Block {
    pub fn reference_block(&self) -> Option<BlockRef> {
        Some(BlockRef { height: self.height, hash: self.hash.clone()? })
    }

    pub fn items_of(&self, collector: usize) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |(owner, _)| *owner == collector).map(|(_, item)| item)
    }
}

impl Shared for Block {
    fn concerns(&self, collector: usize) -> bool {
        self.items_of(collector).next().is_some()
    }

    fn size(&self) -> usize {
        self.items.iter().map(|(_, item)| item.size()).sum()
    }
}

impl AsRef<Self> for Block {
    fn as_ref(&self) -> &Self {
        self
    }
}
