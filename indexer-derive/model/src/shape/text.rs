//! A string that a `const fn` can build, for messages that the compiler prints.

const CAPACITY: usize = 2048;

/// Up to 2 KiB of text. What does not fit is dropped.
pub struct Text {
    bytes: [u8; CAPACITY],
    len: usize,
}

impl Text {
    pub(super) const EMPTY: Self = Self { bytes: [0; CAPACITY], len: 0 };

    /// Appends each part that fits whole.
    pub const fn push(&mut self, parts: &[&str]) {
        let mut rest = parts;
        while let [part, tail @ ..] = rest {
            let (_, free) = self.bytes.split_at_mut(self.len);
            if let Some((room, _)) = free.split_at_mut_checked(part.len()) {
                room.copy_from_slice(part.as_bytes());
                self.len += part.len();
            }
            rest = tail;
        }
    }

    /// Whether nothing was pushed.
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The text so far.
    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => panic!("only whole strings are pushed"),
        }
    }
}
