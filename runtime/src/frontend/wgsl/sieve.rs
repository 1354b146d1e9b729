//! One pass of vector instructions over a text, which finds the bytes that are worth a look.
//!
//! As in the first stage of simdjson (Langdale and Lemire, "Parsing gigabytes of JSON per second"), each
//! block of 64 bytes becomes a few words with a bit for each byte, and bytes are classified by looking
//! up their two halves. Three such look-ups find short patterns, as in Hyperscan's Teddy.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};

const BLOCK: usize = 64;

/// A block is read together with the bytes that may end its last pattern.
const WINDOW: usize = BLOCK + 2;

/// The bytes that each of three places may have. An empty set stands for all.
const CLUES: [[&str; 3]; 8] = [
    ["{}", "", ""],
    // The middle of `const`, the end of `vec3` and `vec4`, and the size of a matrix.
    ["o", "n", "s"],
    ["e", "c", "34"],
    ["234", "x", "234"],
    // Scalars of other than 32 bits, and the suffixes of their literals.
    ["fiu", "1", "6"],
    ["fiu", "6", "4"],
    ["0123456789", "l", "fiu"],
    [".abcdefABCDEF", "l", "fiu"],
];

/// Marks of punctuation. The first `ENDS` sets end a statement.
const MARKS: [&str; 6] = [";{", "}", "@", "!\"#$%&'()*+,-./", ":<=>?", "[\\]^|~"];
const ENDS: u32 = 2;

const CLUE_CLASSES: [Classes; 3] = [clues_at(0), clues_at(1), clues_at(2)];
const MARK_CLASSES: Classes = Classes::new(&MARKS);

/// Up to eight sets of bytes, as a bit in a table for each half of a byte. So a set also has every
/// other byte that can be made of its members' halves.
#[derive(Clone, Copy)]
struct Classes {
    low: [u8; 16],
    high: [u8; 16],
}

impl Classes {
    const fn new(sets: &[&str]) -> Self {
        let (mut low, mut high, mut at) = ([0; 16], [0; 16], 0);
        while at < sets.len() * 256 {
            let (bit, set, index) = (1 << (at / 256), sets[at / 256].as_bytes(), at % 256);
            let byte = if index < set.len() {
                set[index] as usize
            } else {
                index
            };
            if index < set.len() || set.is_empty() {
                low[byte % 16] |= bit;
                high[byte / 16] |= bit;
            }
            at += 1;
        }
        Self { low, high }
    }

    /// For each of the first 64 bytes, the bits of the sets that it is in.
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, bytes: &[u8]) -> u8x64<S> {
        let bytes = u8x64::from_slice(simd, &bytes[..BLOCK]);
        let low = u8x64::block_splat(u8x16::from_slice(simd, &self.low));
        let high = u8x64::block_splat(u8x16::from_slice(simd, &self.high));
        low.swizzle_dyn_within_blocks(bytes & 15) & high.swizzle_dyn_within_blocks(bytes >> 4)
    }
}

const fn clues_at(place: usize) -> Classes {
    let (mut sets, mut at) = ([""; CLUES.len()], 0);
    while at < sets.len() {
        sets[at] = CLUES[at][place];
        at += 1;
    }
    Classes::new(&sets)
}

/// What was found in one block.
#[derive(Clone, Copy)]
struct Row {
    marks: u64,
    clues: u64,
    marks_before: usize,
}

pub struct Sieve {
    /// They go on beyond the end of the text.
    rows: Vec<Row>,
    /// No text between semicolons and braces has more marks.
    pub most_marks: usize,
}

impl Sieve {
    pub fn new(code: &[u8]) -> Self {
        dispatch!(Level::new(), simd => Self::with(simd, code))
    }

    #[inline(always)]
    fn with<S: Simd>(simd: S, code: &[u8]) -> Self {
        let mut rows = Vec::with_capacity(code.len() / BLOCK + 2);
        let (mut marks_before, mut before_statement, mut most_marks) = (0, 0, 0);
        let whole_blocks = code.len().saturating_sub(WINDOW - BLOCK) / BLOCK;
        let (rest, mut padded) = (&code[whole_blocks * BLOCK..], [0; BLOCK + WINDOW]);
        padded[..rest.len()].copy_from_slice(rest);
        for mut part in [code, &padded] {
            while let Some(window) = part.first_chunk::<WINDOW>() {
                let [first, second, third] = CLUE_CLASSES;
                let clues = first.of(simd, window)
                    & second.of(simd, &window[1..])
                    & third.of(simd, &window[2..]);
                let marks = MARK_CLASSES.of(simd, window);
                let row = Row {
                    marks: !marks.simd_eq(0).to_bitmask(),
                    clues: !clues.simd_eq(0).to_bitmask(),
                    marks_before,
                };
                rows.push(row);
                // All the marks of a block count for each statement that has a part in it.
                marks_before += row.marks.count_ones() as usize;
                most_marks = most_marks.max(marks_before - before_statement);
                if (marks & ((1 << ENDS) - 1)).simd_eq(0).any_false() {
                    before_statement = row.marks_before;
                }
                part = &part[BLOCK..];
            }
        }
        Self { rows, most_marks }
    }

    /// Where each of the [`CLUES`] starts, and a few other patterns too.
    pub fn clues(&self) -> impl Iterator<Item = usize> {
        self.offsets(0, |row| row.clues)
    }

    /// The marks from `start` on. Each operation and each level of an expression has at least one.
    pub fn marks(&self, start: usize) -> impl Iterator<Item = usize> {
        self.offsets(start, |row| row.marks)
    }

    pub fn count_marks(&self, bytes: Range<usize>) -> usize {
        let before = |offset: usize| {
            let row = self.rows[offset / BLOCK];
            row.marks_before + (row.marks & below(offset)).count_ones() as usize
        };
        before(bytes.end) - before(bytes.start)
    }

    fn offsets(&self, start: usize, of: impl Fn(&Row) -> u64) -> impl Iterator<Item = usize> {
        let (mut base, mut rows) = (start / BLOCK * BLOCK, self.rows[start / BLOCK..].iter());
        let mut bits = rows.next().map_or(0, &of) & !below(start);
        std::iter::from_fn(move || {
            while bits == 0 {
                (base, bits) = (base + BLOCK, of(rows.next()?));
            }
            let offset = base + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(offset)
        })
    }
}

/// The bits of its block that come before `offset`.
fn below(offset: usize) -> u64 {
    (1 << (offset % BLOCK)) - 1
}
