//! Scratch memory: each invocation's own, for what does not fit in registers.
//!
//! A variable keeps its memory until its function returns. A *temporary*, such as a copy of a large
//! struct or a call's result, gives it back after the last statement that uses it. Otherwise a
//! function would need room for every copy that it ever makes.

use std::ops::Range;

use naga::{Expression, Handle, Statement};

use super::places::{InMemory, Place};
use super::types::Shape;
use super::{Evaluated, Translator};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::MemoryId;

/// For each invocation. The chip's limit is twice this, which leaves room for spills.
const MAX_SCRATCH_BYTES: u32 = 128 * 1024;

/// When a piece of memory is given back, if that is before its function returns.
#[derive(Clone, Copy, PartialEq)]
enum Expiry {
    /// The statement that is being translated made it, and its users have not been looked for.
    Unknown,
    /// After the statement at this address.
    After(usize),
    Return,
}

struct Piece {
    bytes: Range<u32>,
    /// How many callers its function has.
    call_depth: usize,
    expiry: Expiry,
}

#[derive(Default)]
pub struct Scratch {
    /// In the order of their addresses.
    pieces: Vec<Piece>,
    /// How many of them may expire before their functions return.
    temporaries: usize,
}

impl Scratch {
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.temporaries = 0;
    }

    #[inline]
    pub fn has_temporaries(&self) -> bool {
        self.temporaries != 0
    }

    fn retain(&mut self, keeps: impl FnMut(&Piece) -> bool) {
        self.pieces.retain(keeps);
        let is_temporary = |piece: &&Piece| piece.expiry != Expiry::Return;
        self.temporaries = self.pieces.iter().filter(is_temporary).count();
    }

    /// Gives back the memory of the function that has this many callers.
    #[inline]
    pub fn leave_function(&mut self, call_depth: usize) {
        if !self.pieces.is_empty() {
            self.retain(|piece| piece.call_depth < call_depth);
        }
    }

    /// Makes variables of all that the function with this many callers has allocated so far.
    #[inline]
    pub fn keep_until_return(&mut self, call_depth: usize) {
        if self.has_temporaries() {
            let own = |piece: &&mut Piece| piece.call_depth == call_depth;
            (self.pieces.iter_mut().filter(own)).for_each(|piece| piece.expiry = Expiry::Return);
            self.retain(|_| true);
        }
    }
}

fn address(statement: &Statement) -> usize {
    std::ptr::from_ref(statement).addr()
}

/// A search for all uses of a bulky value, and of those of its parts that are bulky too.
struct Uses {
    values: Vec<Handle<Expression>>,
    /// naga has counted the uses, so the search can stop at the last.
    unseen: usize,
}

impl Uses {
    fn see(&mut self, operand: Handle<Expression>) -> bool {
        let is_use = self.values.contains(&operand);
        self.unseen -= usize::from(is_use);
        is_use
    }
}

impl Translator<'_> {
    /// The first gap that is large enough, as a temporary of the current statement.
    pub(super) fn allocate_scratch(&mut self, shape: Shape) -> Result<Place> {
        let bytes = 4 * u64::from(self.buffers.types.words(shape));
        let scratch = &mut self.buffers.scratch;
        let (mut index, mut offset) = (0, 0);
        while let Some(next) = scratch.pieces.get(index)
            && u64::from(next.bytes.start - offset) < bytes
        {
            (index, offset) = (index + 1, next.bytes.end);
        }
        let end = u64::from(offset) + bytes;
        if end > MAX_SCRATCH_BYTES.into() {
            let message = format!(
                "{end} bytes of private and function memory are beyond the limit of {MAX_SCRATCH_BYTES}"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let piece = Piece {
            bytes: offset..end as u32,
            call_depth: self.callers.len(),
            expiry: Expiry::Unknown,
        };
        scratch.pieces.insert(index, piece);
        scratch.temporaries += 1;
        self.b.func.scratch_bytes = self.b.func.scratch_bytes.max(end as u32);
        let class = Some(self.b.new_alias_class());
        Ok(Place::in_memory(MemoryId::SCRATCH, offset, class))
    }

    /// Call once `statements[0]` is translated, with all inside it. The others follow it in its block.
    #[cold]
    pub(super) fn expire_temporaries(&mut self, statements: &[Statement]) {
        for index in 0..self.buffers.scratch.pieces.len() {
            let piece = &self.buffers.scratch.pieces[index];
            if piece.expiry == Expiry::Unknown && piece.call_depth == self.callers.len() {
                let expiry = self.expiry(piece.bytes.clone(), statements);
                self.buffers.scratch.pieces[index].expiry = expiry;
            }
        }
        let now = Expiry::After(address(&statements[0]));
        self.buffers.scratch.retain(|piece| piece.expiry != now);
    }

    /// When the temporary in `bytes`, which `statements[0]` made, is last used.
    fn expiry(&mut self, bytes: Range<u32>, statements: &[Statement]) -> Expiry {
        let is_held = |value: &Handle<Expression>| match self.defined(*value) {
            Evaluated::Stored(place) => matches!(
                self.place(place),
                Place::Memory(InMemory { at, .. })
                    if at.memory == MemoryId::SCRATCH && bytes.contains(&at.offset)
            ),
            _ => false,
        };
        let holder = match statements[0] {
            Statement::Emit(ref range) => range.clone().find(is_held),
            Statement::Call { result, .. } => result.filter(is_held),
            Statement::WorkGroupUniformLoad { result, .. } => Some(result).filter(is_held),
            _ => return Expiry::Return,
        };
        let mut uses = Uses {
            values: Vec::from_iter(holder),
            unseen: holder.map_or(0, |value| self.frame.info[value].ref_count),
        };
        // A use that is not found, such as one in a loop's `continuing`, keeps the memory.
        let last = statements.iter().find(|statement| {
            self.see_uses(statement, &mut uses);
            uses.unseen == 0
        });
        last.map_or(Expiry::Return, |last| Expiry::After(address(last)))
    }

    fn see_uses(&mut self, statement: &Statement, uses: &mut Uses) {
        let mut blocks = vec![std::slice::from_ref(statement)];
        while let Some(block) = blocks.pop() {
            let Some((statement, rest)) = block.split_first() else {
                continue;
            };
            blocks.push(rest);
            match *statement {
                Statement::Emit(ref range) => range
                    .clone()
                    .for_each(|value| self.see_operands(value, uses)),
                Statement::Store { value, .. } | Statement::Return { value: Some(value) } => {
                    uses.see(value);
                }
                Statement::Call { ref arguments, .. } => arguments
                    .iter()
                    .for_each(|&argument| _ = uses.see(argument)),
                Statement::Block(ref inner) => blocks.push(inner),
                Statement::If {
                    ref accept,
                    ref reject,
                    ..
                } => blocks.extend([&reject[..], accept]),
                Statement::Loop {
                    ref body,
                    ref continuing,
                    ..
                } => blocks.extend([&continuing[..], body]),
                Statement::Switch { ref cases, .. } => {
                    blocks.extend(cases.iter().rev().map(|case| &case.body[..]))
                }
                _ => {}
            }
        }
    }

    fn see_operands(&mut self, value: Handle<Expression>, uses: &mut Uses) {
        match self.frame.function.expressions[value] {
            Expression::Compose { ref components, .. } => {
                components.iter().for_each(|&part| _ = uses.see(part))
            }
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                // A bulky part stays where it is, so its uses are uses of the same memory.
                let stays = uses.see(base)
                    && (self.shape_of(value)).is_ok_and(|shape| self.buffers.types.is_bulky(shape));
                if stays {
                    uses.values.push(value);
                    uses.unseen += self.frame.info[value].ref_count;
                }
            }
            _ => {}
        }
    }
}
