//! VOPD: two short vector instructions that issue together.

use super::decode::{bits, drop_absent_operands, set_short_operands, vgpr};
use super::encode::{byte, source};
use super::validate::scalar_values;
use super::{DecodeError, Decoded, Illegal, Inst, Opcode, Operand};

/// The top six bits of the first word.
pub(super) const PREFIX: u32 = 0b11_0010;

/// The opcodes that may be paired, and their numbers. Only the second half has those above 15.
const OPCODES: [(Opcode, u16); 14] = [
    (Opcode::VFmacF32, 0),
    (Opcode::VFmaakF32, 1),
    (Opcode::VFmamkF32, 2),
    (Opcode::VMulF32, 3),
    (Opcode::VAddF32, 4),
    (Opcode::VSubF32, 5),
    (Opcode::VSubrevF32, 6),
    (Opcode::VMovB32, 8),
    (Opcode::VCndmaskB32, 9),
    (Opcode::VMaxF32, 10),
    (Opcode::VMinF32, 11),
    (Opcode::VAddNcU32, 16),
    (Opcode::VLshlrevB32, 17),
    (Opcode::VAndB32, 18),
];

fn number(inst: &Inst) -> Option<u32> {
    let row = OPCODES
        .iter()
        .find(|row| row.0 == inst.opcode && !inst.vop3 && !inst.has_dpp());
    row.map(|row| row.1.into())
}

/// Appends `x` and `y` as one VOPD instruction, or says why they cannot be paired.
pub fn encode_dual(x: &Inst, y: &Inst, code: &mut Vec<u32>) -> Result<(), Illegal> {
    validate(x, y)?;
    let op = |inst| number(inst).expect("`validate` found the opcode");
    let sources =
        |inst: &Inst| byte(inst.src[inst.short_vector_source()]) << 9 | source(inst.src[0]);
    code.push(PREFIX << 26 | op(x) << 22 | op(y) << 17 | sources(x));
    code.push(byte(x.dst) << 24 | byte(y.dst) >> 1 << 17 | sources(y));
    code.extend(
        [x, y]
            .iter()
            .find(|half| half.has_literal())
            .map(|half| half.literal),
    );
    Ok(())
}

pub(super) fn decode(code: &[u32]) -> Result<Decoded, DecodeError> {
    let &[first, second, ..] = code else {
        return Err(DecodeError::Truncated);
    };
    let half = |number: u16, dst: Operand, sources: u32| {
        let row = OPCODES.iter().find(|row| row.1 == number);
        let mut inst = Inst::bare(row.ok_or(DecodeError::Unknown(first))?.0);
        set_short_operands(&mut inst, dst, sources);
        drop_absent_operands(&mut inst);
        if inst.has_literal() {
            inst.literal = *code.get(2).ok_or(DecodeError::Truncated)?;
        }
        Ok(inst)
    };
    let x = half(bits(first, 22, 4), vgpr(second, 24), first)?;
    // One destination is even and the other odd, so the second's low bit is not stored.
    let y_dst = Operand::vgpr(bits(second, 17, 7) << 1 | !x.dst.code() & 1);
    let y = half(bits(first, 17, 5), y_dst, second)?;
    Ok(Decoded {
        inst: x,
        dual: Some(y),
        words: 2 + usize::from(x.has_literal() || y.has_literal()),
    })
}

pub(super) fn validate(x: &Inst, y: &Inst) -> Result<(), Illegal> {
    x.validate()?;
    y.validate()?;
    let same_bank = |a: Operand, b: Operand, banks: usize| {
        a.is_vgpr() && b.is_vgpr() && a.index() % banks == b.index() % banks
    };
    if number(x).is_none_or(|number| number > 15) || number(y).is_none() {
        Err(Illegal::Pair("an opcode has no dual form"))
    } else if x.has_literal() && y.has_literal() && x.literal != y.literal {
        Err(Illegal::Pair("the halves have different literals"))
    } else if same_bank(x.dst, y.dst, 2) {
        Err(Illegal::Pair(
            "one destination must be even and the other odd",
        ))
    } else if (0..3).any(|i| same_bank(x.src[i], y.src[i], [4, 4, 2][i])) {
        Err(Illegal::Pair("two sources share a register bank"))
    } else if scalar_values(&[x.src, y.src].concat()) > 2 {
        Err(Illegal::ConstantBus(2))
    } else {
        Ok(())
    }
}
