//! Scalar arithmetic.

use hotshade_isa::rdna::Opcode::{self, *};
use hotshade_isa::rdna::{Format, Inst, Operand, Traits};

use super::arithmetic::{bit_field, leading_sign_bits, or_minus_one, signed_bit_field};
use super::registers::RegisterFile;
use crate::fault::Checked;
use crate::lanes::{Scalar, whole_quads};

/// Runs a scalar instruction. `next_address` is what `s_getpc_b64` gives.
#[inline]
pub fn execute(inst: &Inst, file: &mut RegisterFile, next_address: u64) -> Checked {
    let info = inst.opcode.info();
    if info.dst[0].dwords == 2 || info.src[0].dwords == 2 {
        return execute_wide(inst, file, next_address);
    }
    let a = file.scalar(inst, 0);
    let b = match info.format {
        Format::Sopk => Scalar::known(inst.imm as u32),
        _ if info.has(Traits::SETS_EXEC) => Scalar::known(file.exec()),
        _ => file.scalar(inst, 1),
    };
    let (result, scc) = match bitwise(inst.opcode, a, b, file.scc) {
        Some(result) => (result, result.any()),
        None => {
            let carry = if info.has(Traits::READS_SCC) {
                file.scc
            } else {
                Scalar::known(0)
            };
            let (bits, scc) = arithmetic(inst.opcode, a.bits, b.bits, carry.bits != 0);
            let result = Scalar::tainted(bits, a.poison | b.poison | carry.poison);
            (result, truth(scc, result.poison))
        }
    };
    if info.has(Traits::SETS_SCC) {
        file.scc = match inst.opcode {
            // Masks are tested like this, and one lane that is surely set decides the test.
            SCmpLgU32 | SCmpLgI32 => xor(a, b).any(),
            SCmpEqU32 | SCmpEqI32 => xor(xor(a, b).any(), Scalar::known(1)),
            _ => scc,
        };
    }
    if info.has(Traits::SETS_EXEC) {
        file.set_sgpr(Operand::EXEC_LO, result)?;
        return file.set_sgpr(
            inst.dst,
            if inst.opcode == SAndNot1WrexecB32 {
                result
            } else {
                b
            },
        );
    }
    file.set_sgpr(inst.dst, result)
}

fn truth(value: bool, poison: u32) -> Scalar {
    Scalar {
        bits: value.into(),
        poison: (poison != 0).into(),
    }
}

fn not(a: Scalar) -> Scalar {
    Scalar { bits: !a.bits, ..a }
}

/// A bit that is surely zero on one side hides the other side's poison.
fn and(a: Scalar, b: Scalar) -> Scalar {
    let poison = (a.poison | b.poison) & (a.bits | a.poison) & (b.bits | b.poison);
    Scalar {
        bits: a.bits & b.bits,
        poison,
    }
}

fn or(a: Scalar, b: Scalar) -> Scalar {
    not(and(not(a), not(b)))
}

fn xor(a: Scalar, b: Scalar) -> Scalar {
    Scalar {
        bits: a.bits ^ b.bits,
        poison: a.poison | b.poison,
    }
}

fn pack(low: Scalar, low_shift: u32, high: Scalar, high_shift: u32) -> Scalar {
    let join = |low: u32, high: u32| low >> low_shift & 0xffff | high >> high_shift << 16;
    Scalar {
        bits: join(low.bits, high.bits),
        poison: join(low.poison, high.poison),
    }
}

/// The opcodes that only move and combine bits, and so keep track of poison bit by bit.
#[inline]
fn bitwise(opcode: Opcode, a: Scalar, b: Scalar, scc: Scalar) -> Option<Scalar> {
    Some(match opcode {
        SMovB32 | SMovB64 => a,
        SMovkI32 => b,
        SCmovkI32 => bitwise(SCselectB32, b, a, scc)?,
        SNotB32 | SNotB64 => not(a),
        SWqmB32 => {
            // One lane that is surely set decides its quad.
            let poison = whole_quads(a.poison) & !whole_quads(a.bits & !a.poison);
            Scalar {
                bits: whole_quads(a.bits),
                poison,
            }
        }
        SPackLlB32B16 => pack(a, 0, b, 0),
        SPackLhB32B16 => pack(a, 0, b, 16),
        SPackHlB32B16 => pack(a, 16, b, 0),
        SPackHhB32B16 => pack(a, 16, b, 16),
        SAndB32 | SAndB64 | SAndSaveexecB32 => and(a, b),
        SOrB32 | SOrB64 | SOrSaveexecB32 => or(a, b),
        SXorB32 | SXorB64 | SXorSaveexecB32 => xor(a, b),
        SNandB32 => not(and(a, b)),
        SNorB32 => not(or(a, b)),
        SXnorB32 => not(xor(a, b)),
        SAndNot0SaveexecB32 => and(not(a), b),
        SAndNot1B32 | SAndNot1B64 | SAndNot1SaveexecB32 | SAndNot1WrexecB32 => and(a, not(b)),
        SOrNot1B32 | SOrNot1B64 => or(a, not(b)),
        SCselectB32 | SCselectB64 => {
            let chosen = if scc.bits != 0 { a } else { b };
            let differ = xor(a, b);
            let unsure = (differ.bits | differ.poison) & scc.poison.wrapping_neg();
            Scalar {
                poison: chosen.poison | unsure,
                ..chosen
            }
        }
        _ => return None,
    })
}

/// The result and the SCC of the other 32-bit opcodes.
#[inline]
fn arithmetic(opcode: Opcode, a: u32, b: u32, carry: bool) -> (u32, bool) {
    let (x, y) = (a.cast_signed(), b.cast_signed());
    let nonzero = |value: u32| (value, value != 0);
    let carried = |sum: u64| (sum as u32, sum >> 32 != 0);
    let signed = |(value, overflow): (i32, bool)| (value.cast_unsigned(), overflow);
    let pick = |first: bool| (if first { a } else { b }, first);
    let (wide_a, wide_b) = (u64::from(a), u64::from(b));
    match opcode {
        SBrevB32 => nonzero(a.reverse_bits()),
        SCtzI32B32 => nonzero(or_minus_one(a.trailing_zeros())),
        SClzI32U32 => nonzero(or_minus_one(a.leading_zeros())),
        SClsI32 => nonzero(leading_sign_bits(x)),
        SSextI32I8 => nonzero(a as i8 as u32),
        SSextI32I16 => nonzero(a as i16 as u32),
        SAbsI32 => nonzero(x.unsigned_abs()),
        SAbsdiffI32 => nonzero(x.wrapping_sub(y).unsigned_abs()),
        SBcnt1I32B32 => nonzero(a.count_ones()),
        SBitset0B32 => nonzero(b & !(1 << (a & 31))),
        SBitset1B32 => nonzero(b | 1 << (a & 31)),
        SAddU32 | SAddcU32 => carried(wide_a + wide_b + u64::from(carry)),
        SSubU32 | SSubbU32 => carried(wide_a.wrapping_sub(wide_b + u64::from(carry))),
        SAddI32 | SAddkI32 => signed(x.overflowing_add(y)),
        SSubI32 => signed(x.overflowing_sub(y)),
        SMulI32 | SMulkI32 => nonzero(a.wrapping_mul(b)),
        SMulHiU32 => nonzero(((wide_a * wide_b) >> 32) as u32),
        SMulHiI32 => nonzero(((i64::from(x) * i64::from(y)) >> 32) as u32),
        SLshlB32 => nonzero(a.wrapping_shl(b)),
        SLshrB32 => nonzero(a.wrapping_shr(b)),
        SAshrI32 => nonzero(x.wrapping_shr(b).cast_unsigned()),
        SLshl1AddU32 => carried((wide_a << 1) + wide_b),
        SLshl2AddU32 => carried((wide_a << 2) + wide_b),
        SLshl3AddU32 => carried((wide_a << 3) + wide_b),
        SLshl4AddU32 => carried((wide_a << 4) + wide_b),
        SMinI32 => pick(x < y),
        SMinU32 => pick(a < b),
        SMaxI32 => pick(x >= y),
        SMaxU32 => pick(a >= b),
        SBfeU32 => nonzero(bit_field(a, b, b >> 16 & 0x7f)),
        SBfeI32 => nonzero(signed_bit_field(x, b, b >> 16 & 0x7f).cast_unsigned()),
        SBfmB32 => nonzero(bit_field(!0, 0, a & 31).wrapping_shl(b)),
        SCmpEqI32 | SCmpEqU32 | SCmpkEqI32 | SCmpkEqU32 => pick(a == b),
        SCmpLgI32 | SCmpLgU32 | SCmpkLgI32 | SCmpkLgU32 => pick(a != b),
        SCmpGtI32 | SCmpkGtI32 => pick(x > y),
        SCmpGeI32 | SCmpkGeI32 => pick(x >= y),
        SCmpLtI32 | SCmpkLtI32 => pick(x < y),
        SCmpLeI32 | SCmpkLeI32 => pick(x <= y),
        SCmpGtU32 | SCmpkGtU32 => pick(a > b),
        SCmpGeU32 | SCmpkGeU32 => pick(a >= b),
        SCmpLtU32 | SCmpkLtU32 => pick(a < b),
        SCmpLeU32 | SCmpkLeU32 => pick(a <= b),
        SBitcmp0B32 => pick(a.wrapping_shr(b) & 1 == 0),
        SBitcmp1B32 => pick(a.wrapping_shr(b) & 1 == 1),
        _ => unreachable!("{opcode} is not 32-bit scalar arithmetic"),
    }
}

fn execute_wide(inst: &Inst, file: &mut RegisterFile, next_address: u64) -> Checked {
    let [a, b] = [0, 1].map(|index| [file.scalar(inst, index), file.scalar_high(inst, index)]);
    let halves = [0, 1].map(|half| bitwise(inst.opcode, a[half], b[half], file.scc));
    let result = if let [Some(low), Some(high)] = halves {
        [low, high]
    } else {
        let poison = a
            .iter()
            .chain(&b)
            .fold(0, |poison, half| poison | half.poison);
        let [a, b] = [a, b].map(|[low, high]| u64::from(high.bits) << 32 | u64::from(low.bits));
        let unused = |field: u64| 64u32.saturating_sub((field >> 16) as u32 & 0x7f);
        let value = match inst.opcode {
            SGetpcB64 => next_address,
            SAddNcU64 => a.wrapping_add(b),
            SSubNcU64 => a.wrapping_sub(b),
            SMulU64 => a.wrapping_mul(b),
            SLshlB64 => a.wrapping_shl(b as u32),
            SLshrB64 => a.wrapping_shr(b as u32),
            SAshrI64 => a.cast_signed().wrapping_shr(b as u32).cast_unsigned(),
            SBitreplicateB64B32 => (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum(),
            SBrevB64 => a.reverse_bits(),
            SCtzI32B64 if a != 0 => a.trailing_zeros().into(),
            SClzI32U64 if a != 0 => a.leading_zeros().into(),
            SCtzI32B64 | SClzI32U64 => u32::MAX.into(),
            SBcnt1I32B64 => a.count_ones().into(),
            SBfeU64 => a
                .wrapping_shr(b as u32)
                .unbounded_shl(unused(b))
                .unbounded_shr(unused(b)),
            SBfeI64 => a
                .cast_signed()
                .wrapping_shr(b as u32)
                .unbounded_shl(unused(b))
                .unbounded_shr(unused(b))
                .cast_unsigned(),
            SBfmB64 => ((1u64 << (a & 63)) - 1).wrapping_shl(b as u32),
            SCmpEqU64 => (a == b).into(),
            SCmpLgU64 => (a != b).into(),
            opcode => unreachable!("{opcode} is not 64-bit scalar arithmetic"),
        };
        [value as u32, (value >> 32) as u32].map(|half| Scalar::tainted(half, poison))
    };
    if inst.opcode.info().has(Traits::SETS_SCC) {
        file.scc = or(result[0], result[1]).any();
    }
    file.set_sgprs(inst.dst, &result[..inst.opcode.info().dst[0].dwords.into()])
}
