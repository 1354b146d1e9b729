//! Arithmetic on the vector unit, always in its three-operand form. Lowering shortens it.

use hotshade_isa::rdna::{Features, Opcode};

use super::scalar::sign_mask;
use super::{SCALAR, Selector, VECTOR, is_literal, tables};
use crate::ir::{Inst, Op, Value};
use crate::machine::Operand;
use crate::rdna::modifier;

/// The scalar registers and literals that one instruction can read.
const CONSTANT_BUS: usize = 2;

/// A vector instruction before its operands are made legal.
#[derive(Clone, Copy)]
pub struct Valu {
    pub opcode: Opcode,
    sources: [Operand; 3],
    count: usize,
    pub modifiers: u16,
}

impl Valu {
    pub fn new(opcode: Opcode, given: &[Operand]) -> Self {
        let source = |index: usize| given.get(index).copied().unwrap_or(Operand::ABSENT);
        Self {
            opcode,
            sources: std::array::from_fn(source),
            count: given.len(),
            modifiers: 0,
        }
    }

    pub fn with_source(mut self, index: usize, source: Operand) -> Self {
        self.sources[index] = source;
        self
    }

    /// Gets rid of negation modifiers where another opcode can stand in, since only an instruction
    /// without modifiers has a short form or can be paired.
    fn fold_negations(&mut self) {
        const SECOND: u16 = modifier::NEG << 1;
        const BOTH: u16 = modifier::NEG | SECOND;
        match (self.opcode, self.modifiers) {
            (Opcode::VAddF32, modifier::NEG | SECOND) => {
                if self.modifiers == modifier::NEG {
                    self.sources.swap(0, 1);
                }
                (self.opcode, self.modifiers) = (Opcode::VSubF32, 0);
            }
            (Opcode::VMulF32 | Opcode::VFmaF32, BOTH) => self.modifiers = 0,
            (Opcode::VMulF32 | Opcode::VFmaF32, modifier::NEG | SECOND) => {
                if let Some(constant) = self.sources[..2]
                    .iter_mut()
                    .find(|source| source.bits().is_some_and(|bits| bits != 0))
                {
                    (constant.payload, self.modifiers) = (constant.payload ^ 1 << 31, 0);
                }
            }
            _ => {}
        }
    }

    /// The first source that does not fit on the constant bus. The last, a select's mask, always does.
    #[inline]
    pub fn excess(&self) -> Option<usize> {
        if self.may_have_excess() {
            self.search_excess()
        } else {
            None
        }
    }

    /// It takes two literals, or three sources that are not in vector registers.
    #[inline(always)]
    fn may_have_excess(&self) -> bool {
        let [a, b, c] = &self.sources;
        let has_no_vector = !(a.is_in(VECTOR) | b.is_in(VECTOR) | c.is_in(VECTOR));
        Operand::has_two_constants(&self.sources) | (has_no_vector & (self.count == 3))
    }

    #[inline(never)]
    fn search_excess(&self) -> Option<usize> {
        let (mut on_bus, mut has_literal) = (0, false);
        for index in (0..self.count).rev() {
            let source = self.sources[index];
            let is_literal = is_literal(source);
            if !(is_literal || source.is_in(SCALAR))
                || self.sources[index + 1..self.count]
                    .iter()
                    .any(|later| later.is(source))
            {
                continue;
            }
            if on_bus == CONSTANT_BUS || (is_literal && has_literal) {
                return Some(index);
            }
            on_bus += 1;
            has_literal |= is_literal;
        }
        None
    }
}

impl Selector<'_> {
    /// `opcode` on `values`, with their negations and absolute values as modifiers.
    #[inline]
    pub(super) fn valu(&self, opcode: Opcode, values: &[Value]) -> Valu {
        let value = |index: usize| values.get(index).copied().unwrap_or(Value::ZERO);
        self.valu_of(opcode, values.len(), value(0), value(1), value(2))
    }

    /// The values beyond `count` are zero.
    #[inline(never)]
    fn valu_of(&self, opcode: Opcode, count: usize, a: Value, b: Value, c: Value) -> Valu {
        let mut valu = Valu::new(opcode, &[]);
        valu.count = count;
        self.take_source(&mut valu, 0, a);
        if count > 1 {
            self.take_source(&mut valu, 1, b);
        }
        if count > 2 {
            self.take_source(&mut valu, 2, c);
        }
        valu
    }

    #[inline(always)]
    fn take_source(&self, valu: &mut Valu, index: usize, mut value: Value) {
        if matches!(self.func.op(value), Op::FNeg | Op::FAbs) {
            let modifiers;
            (value, modifiers) = self.take_sign(valu.opcode, index, value);
            valu.modifiers |= modifiers;
        }
        valu.sources[index] = self.operand(value);
    }

    /// Looks through the negation and the absolute value of a source, and gives them as modifiers.
    #[inline(never)]
    fn take_sign(&self, opcode: Opcode, index: usize, value: Value) -> (Value, u16) {
        if !opcode.info().src[index].is_float() {
            return (value, 0);
        }
        let (value, is_negated) = self.look_through(value, Op::FNeg);
        let (value, is_absolute) = self.look_through(value, Op::FAbs);
        let bits = u16::from(is_negated) * modifier::NEG + u16::from(is_absolute) * modifier::ABS;
        (value, bits << index)
    }

    #[inline(never)]
    pub(super) fn emit_valu(&mut self, mut valu: Valu) -> Operand {
        if valu.modifiers != 0 {
            valu.fold_negations();
        }
        if valu.may_have_excess() {
            self.unload_bus(&mut valu);
        }
        let is_comparison = valu.opcode.info().format == hotshade_isa::rdna::Format::Vopc;
        let result = self
            .program
            .new_temp(if is_comparison { SCALAR } else { VECTOR });
        let (opcode, modifiers) = (valu.opcode as u16, valu.modifiers);
        let [def, _, _, addend] =
            self.program
                .push_pure(opcode, modifiers, result, valu.sources, valu.count);
        def.flags = u8::from(is_comparison) * Operand::CONDITION;
        addend.flags |=
            u8::from((valu.opcode == Opcode::VFmaF32) & (modifiers == 0)) * Operand::SHARES;
        result
    }

    #[inline(never)]
    fn unload_bus(&mut self, valu: &mut Valu) {
        while let Some(index) = valu.excess() {
            let source = valu.sources[index];
            // Beside a vector register, the excess is a second literal. The scalar unit makes that
            // sooner, and in parallel, but an instruction with two scalar sources cannot be paired.
            let has_vector = valu.sources.iter().any(|it| it.is_in(VECTOR));
            valu.sources[index] = match has_vector && !self.has(Features::PAIRS) {
                true => self.in_shared_scalar(source),
                false => self.in_vector(source),
            };
        }
    }

    #[inline]
    pub(super) fn vector_operation(&mut self, inst: &Inst) -> Operand {
        if let Some(result) = self.plain_operation(inst) {
            return result;
        }
        let valu = match self.vector_pattern(inst) {
            Some(valu) => valu,
            None => self.single_valu(inst),
        };
        self.emit_valu(valu)
    }

    /// The fast path, for a product or a multiply-add that needs no modifier and no copy. Those are
    /// most of a typical shader.
    #[inline(always)]
    fn plain_operation(&mut self, inst: &Inst) -> Option<Operand> {
        let source = |index: usize| {
            let value = inst.arg(index);
            (!matches!(self.func.op(value), Op::FNeg | Op::FAbs)).then(|| self.operand(value))
        };
        let (opcode, addend, count) = match inst.op {
            Op::FMul => (Opcode::VMulF32, Operand::ABSENT, 2),
            Op::FMulAdd => (Opcode::VFmaF32, source(2)?.with(Operand::SHARES), 3),
            _ => return None,
        };
        let valu = Valu {
            opcode,
            sources: [source(0)?, source(1)?, addend],
            count,
            modifiers: 0,
        };
        if valu.may_have_excess() {
            return None;
        }
        let result = self.program.new_temp(VECTOR);
        (self.program).push_pure(opcode as u16, 0, result, valu.sources, count);
        Some(result)
    }

    #[inline]
    pub(super) fn single_valu(&mut self, inst: &Inst) -> Valu {
        let (opcode, [a, b, c]) = (tables::arithmetic(inst.op).1, *inst.args());
        if inst.op == Op::FAdd
            && let Some((sources, is_negated)) = self.contraction(*inst)
        {
            let mut valu = self.valu(Opcode::VFmaF32, &sources);
            valu.modifiers ^= u16::from(is_negated) * modifier::NEG;
            return valu;
        }
        if matches!(inst.op, Op::FAdd | Op::FMul | Op::FMulAdd) {
            return self.valu_of(opcode, inst.op.arity(), a, b, c);
        }
        self.other_valu(*inst, opcode)
    }

    #[inline(never)]
    fn other_valu(&mut self, inst: Inst, opcode: Opcode) -> Valu {
        let [a, b, c] = *inst.args();
        match inst.op {
            Op::Shl | Op::UShr | Op::IShr => self.valu(opcode, &[b, a]),
            Op::CountOnes => self.valu(opcode, &[a, Value::ZERO]),
            Op::IMul if self.fit_24_bits(inst) => self.valu(Opcode::VMulU32U24, &[a, b]),
            Op::FNeg | Op::FAbs => Valu::new(opcode, &[sign_mask(inst.op), self.operand(a)]),
            Op::FSaturate => {
                let mut valu = self.valu(opcode, &[a, a]);
                valu.modifiers |= modifier::CLAMP;
                valu
            }
            Op::HalfToF
            | Op::HNeg
            | Op::PackHalves
            | Op::HAdd
            | Op::HMul
            | Op::HMulAdd
            | Op::HMin
            | Op::HMax => self.half_valu(inst, opcode),
            Op::Select => {
                let mut valu = self.valu(opcode, &[c, b, a]);
                valu.sources[2] = self.in_scalar(valu.sources[2]);
                valu
            }
            op => self.valu_of(opcode, op.arity(), a, b, c),
        }
    }

    /// Whether a product can use the multiplier that runs at full rate.
    pub(super) fn fit_24_bits(&self, product: Inst) -> bool {
        (self.func.known(product.arg(0)).max | self.func.known(product.arg(1)).max) < 1 << 24
    }
}
