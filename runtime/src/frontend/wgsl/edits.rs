//! Changes to a text, and the way back from the changed text to the user's.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

pub struct Edits<'a> {
    text: &'a str,
    /// The bytes that each replaces. They do not overlap.
    replacements: Vec<(Range<usize>, String)>,
    /// New declarations, each with the bytes that an error in it is about.
    appended: Vec<(Range<usize>, String)>,
    prefix: OnceCell<String>,
}

impl<'a> Edits<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            replacements: Vec::new(),
            appended: Vec::new(),
            prefix: OnceCell::new(),
        }
    }

    pub fn replace(&mut self, bytes: Range<usize>, with: String) {
        self.replacements.push((bytes, with));
    }

    /// Insertions at one offset keep their order.
    pub fn insert(&mut self, offset: usize, text: String) {
        self.replace(offset..offset, text);
    }

    /// Appends the declaration that `write` makes of a new name, and returns that name.
    pub fn declare(&mut self, about: Range<usize>, write: impl FnOnce(&str) -> String) -> String {
        // A text cannot contain its own hash, so the name is free.
        let hash = || {
            format!(
                "hotshade_{:.16}",
                blake3::hash(self.text.as_bytes()).to_hex()
            )
        };
        let name = format!("{}_{}", self.prefix.get_or_init(hash), self.appended.len());
        self.appended.push((about, format!("\n{}", write(&name))));
        name
    }

    /// Some bytes with the replacements inside them, which must have been made in the text's order.
    pub fn copy(&self, bytes: Range<usize>) -> String {
        let first = self
            .replacements
            .partition_point(|(old, _)| old.start < bytes.start);
        let inside = self.replacements[first..].iter();
        let (mut copy, mut at) = (String::new(), bytes.start);
        for (old, new) in inside.take_while(|(old, _)| old.end <= bytes.end) {
            copy.extend([&self.text[at..old.start], new]);
            at = old.end;
        }
        copy + &self.text[at..bytes.end]
    }

    /// Fills `runs` with where each run of the result starts, and the bytes that it stands for.
    pub fn apply(mut self, runs: &mut Vec<(u32, Range<u32>)>) -> Cow<'a, str> {
        if self.replacements.is_empty() && self.appended.is_empty() {
            return Cow::Borrowed(self.text);
        }
        self.replacements
            .sort_by_key(|(old, _)| (old.start, old.end));
        let (mut edited, mut at) = (String::with_capacity(self.text.len() + 1024), 0);
        let mut push = |old: Range<usize>, new: &str| {
            runs.push((edited.len() as u32, old.start as u32..old.end as u32));
            edited.push_str(new);
        };
        for (old, new) in self.replacements {
            // Only brackets that do not match can make two edits overlap.
            if old.start >= at {
                push(at..old.start, &self.text[at..old.start]);
                at = old.end;
                push(old, &new);
            }
        }
        push(at..self.text.len(), &self.text[at..]);
        for (about, declaration) in self.appended {
            push(about, &declaration);
        }
        Cow::Owned(edited)
    }
}
