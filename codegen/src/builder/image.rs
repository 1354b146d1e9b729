//! Image instructions. Each target turns a request into them, in the operand order that it needs.

use arrayvec::ArrayVec;

use super::{Builder, UNSPECULATABLE};
use crate::ir::{ImageAccess, Inst, Known, Op, Type, Value};

/// A texture built-in, as the shader asks for it. What it does not use is zero.
#[derive(Clone, Copy)]
pub struct ImageRequest {
    pub access: ImageAccess,
    /// The [descriptors](crate::abi::Tables::descriptor). All active lanes agree on these.
    pub texture: Value,
    pub sampler: Value,
    /// Floats with a sampler, and integers without.
    pub coordinates: [Value; 3],
    /// An integer. With a sampler it is not negative, but may be too large.
    pub layer: Value,
    /// The level, the bias or the sample: a float with a sampler, and an integer without.
    pub level: Value,
    /// Along x, and along y.
    pub gradients: [[Value; 3]; 2],
    pub offset: [Value; 3],
    pub reference: Value,
    /// A texel to store, or an atomic's operand; two words of it for a 64-bit format.
    pub data: [Value; 4],
    /// Whether the texture may be written during the launch.
    pub may_change: bool,
    /// Whether the texture is in an array, whose entries may be null.
    pub may_be_unbound: bool,
    /// Whether a sampled texture's channels are integers.
    pub has_integers: bool,
}

impl Builder {
    /// The word `offset` bytes from an address in a table. It means nothing unless `guard` holds.
    pub fn load_through(&mut self, [low, high]: [Value; 2], offset: Value, guard: Value) -> Value {
        let guard = self.word_of_bool(guard);
        let operands = self.numbered_tuple(&[low, high, offset, guard]);
        self.cost += UNSPECULATABLE;
        self.intern(
            Inst::special(Op::LoadThrough, Type::Word, 0, [operands, Value::ZERO], 0),
            Known::NOTHING,
        )
    }

    /// An instruction for `request` that does what `access` says. Its `Tuple` has the two entries,
    /// and then `operands`.
    pub fn image(
        &mut self,
        request: &ImageRequest,
        access: ImageAccess,
        operands: &[Value],
    ) -> [Value; 4] {
        let mut all: ArrayVec<Value, 20> = [request.texture, request.sampler].into_iter().collect();
        all.extend(operands.iter().copied());
        let all = self.numbered_tuple(&all);
        if access.writes() {
            self.advance_version(Self::STORAGE_CLASS);
            self.effect(Op::ImageWrite, 0, all, access.pack());
            return [Value::ZERO; 4];
        }
        let version = if request.may_change {
            self.get(Self::STORAGE_CLASS)
        } else {
            Value::ZERO
        };
        let inst = Inst::special(Op::ImageRead, Type::Words, 0, [all, version], access.pack());
        let texel = self.table.get(&inst).unwrap_or_else(|| {
            self.cost += UNSPECULATABLE;
            self.append(inst, Known::NOTHING)
        });
        self.extract_words(texel)
    }
}
