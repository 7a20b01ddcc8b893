//! How two types relate as versions of one event.

use super::StructType;

impl StructType {
    /// Whether one event could be of both types, as far as that is simple to rule out.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let has_wildcard = self.has_wildcard() || other.has_wildcard();
        (&self.module, &self.name) == (&other.module, &other.name)
            && (has_wildcard || self.arguments == other.arguments)
    }

    /// Whether it is named as a later version of `earlier`, as `SwapV2` and `SwapEvent3` are of `SwapEvent`.
    ///
    /// The addresses may differ, since on Sui each upgrade has its own.
    pub fn is_named_as_successor_of(&self, earlier: &Self) -> bool {
        let [(our_stem, ours), (their_stem, theirs)] =
            [self, earlier].map(|ty| split_version(&ty.name));
        self.module.name == earlier.module.name && our_stem == their_stem && ours > theirs
    }
}

/// What `name` has before its version and the word `Event`, and that version. Without one it is 1.
fn split_version(name: &str) -> (&str, u32) {
    let name = without_event(name);
    let before_digits = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let Ok(version) = name[before_digits.len()..].parse() else { return (name, 1) };
    let marks = ["_v", "_V", "V", "_"];
    let stem = marks.iter().find_map(|mark| before_digits.strip_suffix(mark));
    (without_event(stem.unwrap_or(before_digits)), version)
}

fn without_event(name: &str) -> &str {
    name.strip_suffix("Event").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn succeeds(later: &str, earlier: &str) -> bool {
        let [later, earlier]: [StructType; 2] = [later, earlier].map(|ty| ty.parse().unwrap());
        later.is_named_as_successor_of(&earlier)
    }

    #[test]
    fn a_successor_has_the_same_stem_and_a_higher_number() {
        for later in ["SwapV2", "SwapEventV2", "SwapV2Event", "Swap2", "Swap_v10"] {
            assert!(succeeds(&format!("0x2::pool::{later}"), "0x1::pool::SwapEvent"), "{later}");
        }
        for other in ["pool::Swap", "pool::SwapV1", "pool::SwapFeeV2", "router::SwapV2"] {
            assert!(!succeeds(other, "pool::SwapEvent"), "{other}");
        }
        assert!(!succeeds("pool::SwapV2", "pool::SwapV3"));
    }
}
