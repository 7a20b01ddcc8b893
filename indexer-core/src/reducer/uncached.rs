//! What a cache knows of the rows that its table has and it does not.

use std::hash::Hash;

use fastbloom::BloomFilter;
use foldhash::quality::RandomState;

/// The filter takes this share of what the cache held when it first had to drop a row.
const FILTER_SHARE: usize = 8;
/// With the default budget, one lookup in fifty is then wasted at four million rows.
const HASHES_PER_KEY: u32 = 4;

pub(super) enum Uncached {
    /// The table was empty, and the cache has kept every row since.
    Nothing,
    /// The table was empty, and these keys have been evicted since. A new key then needs no read.
    Evicted(BloomFilter<RandomState>),
    Unknown,
}

impl Uncached {
    pub fn may_include(&self, key: &impl Hash) -> bool {
        match self {
            Self::Nothing => false,
            Self::Evicted(keys) => keys.contains(key),
            Self::Unknown => true,
        }
    }

    /// Notes that a cache of `cache_bytes` has dropped the row of `key`.
    pub fn add(&mut self, key: &impl Hash, cache_bytes: usize) {
        if let Self::Nothing = self {
            let bits = (cache_bytes / FILTER_SHARE).max(1) * 8;
            let filter = BloomFilter::with_num_bits(bits).hasher(RandomState::default());
            *self = Self::Evicted(filter.hashes(HASHES_PER_KEY));
        }
        if let Self::Evicted(keys) = self {
            keys.insert(key);
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Evicted(keys) => keys.num_bits() / 8,
            Self::Nothing | Self::Unknown => 0,
        }
    }
}
