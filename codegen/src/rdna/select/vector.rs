//! Arithmetic on the vector unit, always in its three-operand form. Lowering shortens it.

use hotshade_isa::rdna::Opcode;

use super::scalar::sign_mask;
use super::{SCALAR, Selector, VECTOR, ZERO, is_literal, tables};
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
        let sources = std::array::from_fn(|index| given.get(index).copied().unwrap_or(ZERO));
        Self {
            opcode,
            sources,
            count: given.len(),
            modifiers: 0,
        }
    }

    /// Only an instruction without modifiers has a short form, or can be paired.
    fn shed_negations(&mut self) {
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
        let may_use_bus = self
            .sources
            .iter()
            .filter(|source| !source.is_in(VECTOR) && !source.is(ZERO));
        if may_use_bus.count() <= 1 {
            None
        } else {
            self.search_excess()
        }
    }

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
    #[inline(always)]
    pub(super) fn valu(&self, opcode: Opcode, values: &[Value]) -> Valu {
        let mut valu = Valu {
            opcode,
            sources: [ZERO; 3],
            count: values.len(),
            modifiers: 0,
        };
        for (index, &(mut value)) in values.iter().enumerate().take(3) {
            if matches!(self.func.op(value), Op::FNeg | Op::FAbs)
                && opcode.info().src[index].is_float()
            {
                for (op, bit) in [(Op::FNeg, modifier::NEG), (Op::FAbs, modifier::ABS)] {
                    let (inner, is_modified) = self.look_through(value, op);
                    value = inner;
                    valu.modifiers |= (u16::from(is_modified) * bit) << index;
                }
            }
            valu.sources[index] = self.operand(value);
        }
        valu
    }

    #[inline]
    pub(super) fn emit_valu(&mut self, mut valu: Valu) -> Operand {
        if valu.modifiers != 0 {
            valu.shed_negations();
        }
        while let Some(index) = valu.excess() {
            valu.sources[index] = self.in_vector(valu.sources[index]);
        }
        if (valu.opcode, valu.modifiers) == (Opcode::VFmaF32, 0) {
            valu.sources[2].flags |= Operand::SHARES;
        }
        let is_comparison = valu.opcode.info().format == hotshade_isa::rdna::Format::Vopc;
        let result = self
            .program
            .new_temp(if is_comparison { SCALAR } else { VECTOR });
        let def = if is_comparison {
            result.with(Operand::FAVOURED)
        } else {
            result
        };
        self.program.push_pure(
            valu.opcode as u16,
            valu.modifiers,
            def,
            valu.sources,
            valu.count,
        );
        result
    }

    pub(super) fn vector_operation(&mut self, inst: Inst) -> Operand {
        let valu = self
            .vector_pattern(inst)
            .unwrap_or_else(|| self.single_valu(inst));
        self.emit_valu(valu)
    }

    #[inline]
    pub(super) fn single_valu(&mut self, inst: Inst) -> Valu {
        let opcode = tables::arithmetic(inst.op).1;
        let args @ [a, b, c] = *inst.args();
        match inst.op {
            Op::Shl | Op::UShr | Op::IShr => self.valu(opcode, &[b, a]),
            Op::FAdd => match self.contraction(inst) {
                Some((sources, is_negated)) => {
                    let mut valu = self.valu(Opcode::VFmaF32, &sources);
                    valu.modifiers ^= u16::from(is_negated) * modifier::NEG;
                    valu
                }
                None => Valu {
                    count: 2,
                    ..self.valu(opcode, &args)
                },
            },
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
            op => Valu {
                count: op.arity(),
                ..self.valu(opcode, &args)
            },
        }
    }

    /// Whether a product can use the multiplier that runs at full rate.
    pub(super) fn fit_24_bits(&self, product: Inst) -> bool {
        (self.func.known(product.arg(0)).max | self.func.known(product.arg(1)).max) < 1 << 24
    }
}
