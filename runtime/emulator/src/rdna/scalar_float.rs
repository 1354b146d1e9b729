//! Float arithmetic on scalar registers, which gives what one lane of the vector unit would.

use hotshade_isa::rdna::{Format, Inst, Opcode, Traits};

use super::arithmetic::Alu;
use super::registers::RegisterFile;
use super::vector::source;
use super::{compare, halves};
use crate::fault::Checked;
use crate::float::saturate;
use crate::lanes::{LANES, Scalar};

/// The vector opcode that does the same, if this is a scalar one on floats.
pub fn vector_twin(opcode: Opcode) -> Option<Opcode> {
    match opcode {
        _ if !opcode.info().has(Traits::SCALAR_FLOAT) => None,
        Opcode::SCvtHiF32F16 => Some(Opcode::VCvtF32F16),
        _ => Opcode::from_mnemonic(&["v_", opcode.mnemonic().split_once("s_")?.1].concat()),
    }
}

#[inline(never)]
pub fn execute(inst: &Inst, twin: Opcode, file: &mut RegisterFile) -> Checked {
    let [mut a, b, c] = [0, 1, 2].map(|index| *source(inst, index, file, &mut None));
    if inst.opcode == Opcode::SCvtHiF32F16 {
        a.lanes[0] >>= 16;
    }
    let (info, poison) = (twin.info(), (a.poison | b.poison | c.poison) & 1);
    if info.format == Format::Vopc {
        let compare = if info.halves == 0 {
            compare::narrow
        } else {
            compare::halves
        };
        let bits = compare(twin, &a.lanes, &b.lanes) & 1;
        file.scc = Scalar { bits, poison };
        return Ok(());
    }
    let bits = if info.halves == 0 {
        let (mut result, mut vector) = ([0; LANES], *inst);
        vector.opcode = twin;
        Alu::new([&a, &b, &c], &mut result, 1).evaluate(&vector);
        if inst.clamp {
            saturate(f32::from_bits(result[0])).to_bits()
        } else {
            result[0]
        }
    } else {
        halves::evaluate(twin, inst.clamp, [&a, &b, &c]).lanes[0]
    };
    file.set_sgpr(inst.dst, Scalar::tainted(bits, poison))
}
