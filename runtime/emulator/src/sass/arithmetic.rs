//! Everything that computes registers and predicates from others, on 32 lanes at once.

use hotshade_isa::sass::Opcode::*;
use hotshade_isa::sass::{Combine, Inst, Operand, Predicate, Rounding, Width};
use multiversion::multiversion;

use super::float::{half_bits, holds, result_bits, rounded, rounded_sum, transcendental, whole};
use super::registers::{Banks, RegisterFile};
use crate::fault::Checked;
use crate::float::{flush, max, min, saturate};
use crate::lanes::{LANES, Lanes, Scalar, Vector, lanes_of};

const SIGN: u32 = 1 << 31;

/// An instruction in progress.
struct Alu<'a> {
    inst: &'a Inst,
    file: &'a mut RegisterFile,
    src: [Vector; 3],
    exec: u32,
    /// The lanes whose guard is poison.
    unsure: u32,
}

#[multiversion(targets("x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt"))]
pub fn execute(
    inst: &Inst,
    file: &mut RegisterFile,
    banks: &Banks,
    exec: u32,
    unsure: u32,
) -> Checked {
    let [a, b, c] = file.scalars(inst, banks)?;
    let src = [
        file.vector(inst.src[0], 0, a),
        file.vector(inst.src[1], 0, b),
        file.vector(inst.src[2], 0, c),
    ];
    let mut alu = Alu {
        inst,
        file,
        src,
        exec,
        unsure,
    };
    match inst.opcode {
        Nop | Depbar => {}
        Mov | Hfma2Mov | Umov | Cs2r | Uldc => {
            alu.put(0, alu.src[0]);
            if inst.opcode == Cs2r || inst.width == Width::B64 {
                alu.put(1, alu.file.source(inst.src[0], 1, banks)?);
            }
        }
        ImadWide | ImadHi => alu.wide_product(alu.file.source(inst.src[2], 1, banks)?),
        Iadd3 | Iadd3X | Uiadd3 | Uiadd3X | Viadd | Imad | ImadX | Uimad | Lea | Ulea | LeaHi
        | LeaHiX | LeaHiSx32 | LeaHiXSx32 => alu.sum(),
        Isetp | IsetpEx | Uisetp | Fsetp | Fset => alu.compare(),
        Plop3 | P2r | R2p | VoteAll | VoteAny => alu.predicates(),
        Sel | Fsel | Vimnmx | Vimnmx3 | Viaddmnmx | Fmnmx => alu.select(),
        Lop3 | Ulop3 | ShfL | ShfR | UshfL | UshfR | Prmt | Sgxt | Iabs | Popc | Flo | FloSh
        | Brev => alu.bits(),
        Fadd | Fmul | Ffma => alu.float_arithmetic(),
        _ => alu.convert(),
    }
    Ok(())
}

/// A bit for each lane.
#[inline(always)]
pub fn mask_of(holds: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        mask |= u32::from(holds(lane)) << lane;
    }
    mask
}

#[inline(always)]
pub fn each(value: impl Fn(usize) -> u32) -> Lanes {
    let mut lanes = [0; LANES];
    for (lane, result) in lanes.iter_mut().enumerate() {
        *result = value(lane);
    }
    lanes
}

/// Applies a truth table to each bit.
#[inline(always)]
fn look_up(lut: u8, a: u32, b: u32, c: u32) -> u32 {
    let entry = |index: u8| u32::from(lut >> index & 1).wrapping_neg();
    let pick = |by: u32, set: u32, clear: u32| by & set | !by & clear;
    let half = |at: u8| {
        pick(
            b,
            pick(c, entry(at + 3), entry(at + 2)),
            pick(c, entry(at + 1), entry(at)),
        )
    };
    pick(a, half(4), half(0))
}

/// The same for predicates. A lane is poison only if its poisoned inputs could change it.
#[inline(always)]
fn look_up_predicates(lut: u8, inputs: [Scalar; 3]) -> Scalar {
    let [a, b, c] = inputs;
    let mut result = Scalar::known(look_up(lut, a.bits, b.bits, c.bits));
    if a.poison | b.poison | c.poison != 0 {
        for flips in 1..8 {
            let flipped =
                |index: usize| inputs[index].bits ^ (inputs[index].poison * (flips >> index & 1));
            result.poison |= result.bits ^ look_up(lut, flipped(0), flipped(1), flipped(2));
        }
    }
    result
}

/// The outcome of a comparison, joined with its predicate source.
#[inline(always)]
pub fn combined(inst: &Inst, file: &RegisterFile, outcome: Scalar) -> Scalar {
    if inst.combine == Combine::And && inst.predicate_src[0] == Predicate::TRUE {
        return outcome;
    }
    let lut = match inst.combine {
        Combine::Or => 0xfc,
        Combine::Xor => 0x3c,
        _ => 0xc0,
    };
    look_up_predicates(
        lut,
        [
            outcome,
            file.predicate(inst.predicate_src[0]),
            Scalar::known(0),
        ],
    )
}

impl Alu<'_> {
    #[inline(always)]
    fn poison(&self) -> u32 {
        self.src[0].poison | self.src[1].poison | self.src[2].poison
    }

    #[inline(always)]
    fn predicate(&self, index: usize) -> Scalar {
        self.file.predicate(self.inst.predicate_src[index])
    }

    #[inline(always)]
    fn put(&mut self, word: u8, mut value: Vector) {
        value.poison |= self.unsure;
        self.file.set(self.inst.dst, word, &value, self.exec);
    }

    #[inline(always)]
    fn put_predicate(&mut self, predicate: Predicate, bits: u32, poison: u32) {
        self.file.set_predicate(
            predicate,
            Scalar {
                bits,
                poison: poison | self.unsure,
            },
            self.exec,
        );
    }

    #[inline(always)]
    fn mapped(&self, function: impl Fn(u32, u32, u32) -> u32) -> Vector {
        let [a, b, c] = &self.src;
        Vector {
            lanes: each(
                #[inline(always)]
                |lane| function(a.lanes[lane], b.lanes[lane], c.lanes[lane]),
            ),
            poison: self.poison(),
        }
    }

    #[inline(always)]
    fn map(&mut self, function: impl Fn(u32, u32, u32) -> u32) {
        self.put(0, self.mapped(function));
    }

    #[inline(always)]
    fn map_floats(&mut self, function: impl Fn(f32, f32, f32) -> u32) {
        self.map(
            #[inline(always)]
            |a, b, c| function(f32::from_bits(a), f32::from_bits(b), f32::from_bits(c)),
        );
    }

    /// Inverts the negated sources. A true negation then owes the sum a one for each.
    #[inline(always)]
    fn invert(&mut self) {
        for index in lanes_of(self.inst.neg.into()) {
            self.src[index].lanes = self.src[index].lanes.map(|lane| !lane);
        }
    }

    #[inline(always)]
    fn apply_float_modifiers(&mut self) {
        let inst = self.inst;
        for index in lanes_of(if inst.flush_denormals {
            7
        } else {
            (inst.neg | inst.abs).into()
        }) {
            let sign_if = |bits: u8| u32::from(bits >> index & 1) * SIGN;
            for lane in &mut self.src[index].lanes {
                *lane = *lane & !sign_if(inst.abs) ^ sign_if(inst.neg);
                if inst.flush_denormals {
                    *lane = flush(f32::from_bits(*lane)).to_bits();
                }
            }
        }
    }

    /// Whatever ends in an addition of 32 bits.
    #[inline(always)]
    fn sum(&mut self) {
        let (inst, shift) = (self.inst, u32::from(self.inst.shift));
        let high_word = |low: u32, high: u32| high << shift | low >> 1 >> (31 - shift);
        let first = match inst.opcode {
            Imad | ImadX | Uimad => Some((self.mapped(|a, b, _| a.wrapping_mul(b)), 1)),
            Lea | Ulea => Some((self.mapped(|a, _, _| a << shift), 2)),
            LeaHi | LeaHiX => Some((self.mapped(|a, _, c| high_word(a, c)), 2)),
            LeaHiSx32 | LeaHiXSx32 => Some((
                self.mapped(|a, _, _| high_word(a, (a >> 31).wrapping_neg())),
                2,
            )),
            _ => None,
        };
        if let Some((term, spent)) = first {
            (self.src[0], self.src[spent]) = (term, Vector::ZERO);
        }
        self.invert();
        let (ones, [p, q]) = match inst.opcode {
            Iadd3X | Uiadd3X => (0, [self.predicate(0), self.predicate(1)]),
            ImadX | LeaHiX | LeaHiXSx32 => (0, [self.predicate(0), Scalar::known(0)]),
            _ => (inst.neg.count_ones(), [Scalar::known(0); 2]),
        };
        if p.bits | q.bits | p.poison | q.poison == 0 && inst.predicate_dst == [Predicate::TRUE; 2]
        {
            return self.map(|a, b, c| a.wrapping_add(b).wrapping_add(c).wrapping_add(ones));
        }
        let ([a, b, c], poison) = (&self.src, self.poison() | p.poison | q.poison);
        let mut totals = [0u64; LANES];
        for (lane, total) in totals.iter_mut().enumerate() {
            let carries = ones + (p.bits >> lane & 1) + (q.bits >> lane & 1);
            *total = u64::from(a.lanes[lane])
                + u64::from(b.lanes[lane])
                + u64::from(c.lanes[lane])
                + u64::from(carries);
        }
        self.put(
            0,
            Vector {
                lanes: each(|lane| totals[lane] as u32),
                poison,
            },
        );
        // Three terms can carry twice. The next addition takes both predicates as ones.
        self.put_predicate(
            inst.predicate_dst[0],
            mask_of(|lane| totals[lane] >> 32 >= 1),
            poison,
        );
        self.put_predicate(
            inst.predicate_dst[1],
            mask_of(|lane| totals[lane] >> 32 >= 2),
            poison,
        );
    }

    #[inline(always)]
    fn wide_product(&mut self, high: Vector) {
        let (inst, [a, b, low]) = (self.inst, &self.src);
        let extend = |value: u32| {
            if inst.signed {
                i64::from(value.cast_signed()).cast_unsigned()
            } else {
                value.into()
            }
        };
        let addend = |lane: usize| u64::from(high.lanes[lane]) << 32 | u64::from(low.lanes[lane]);
        let mut sums = [0u64; LANES];
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum = extend(a.lanes[lane])
                .wrapping_mul(extend(b.lanes[lane]))
                .wrapping_add(addend(lane));
        }
        let (low_poison, poison) = (self.poison(), self.poison() | high.poison);
        if inst.predicate_dst[0] != Predicate::TRUE {
            let carries = mask_of(|lane| sums[lane] < addend(lane));
            self.put_predicate(inst.predicate_dst[0], carries, poison);
        }
        self.put(
            u8::from(inst.opcode == ImadWide),
            Vector {
                lanes: each(|lane| (sums[lane] >> 32) as u32),
                poison,
            },
        );
        if inst.opcode == ImadWide {
            self.put(
                0,
                Vector {
                    lanes: each(|lane| sums[lane] as u32),
                    poison: low_poison,
                },
            );
        }
    }

    #[inline(always)]
    fn compare(&mut self) {
        self.apply_float_modifiers();
        let (inst, [a, b, _]) = (self.inst, &self.src);
        // Flipping the sign bit turns the signed order into the unsigned one.
        let sign = u32::from(inst.signed) * SIGN;
        let bits = match inst.opcode {
            Fsetp | Fset => mask_of(|lane| {
                holds(
                    inst.compare,
                    f32::from_bits(a.lanes[lane]),
                    f32::from_bits(b.lanes[lane]),
                )
            }),
            _ => mask_of(|lane| holds(inst.compare, a.lanes[lane] ^ sign, b.lanes[lane] ^ sign)),
        };
        let mut result = Scalar {
            bits,
            poison: self.poison(),
        };
        if inst.opcode == IsetpEx {
            // Where the high words are equal, the low ones decide.
            let equal = mask_of(|lane| a.lanes[lane] == b.lanes[lane]);
            let low = self.predicate(1);
            result = Scalar {
                bits: bits & !equal | low.bits & equal,
                poison: result.poison | low.poison,
            };
        }
        let inverse = Scalar {
            bits: !result.bits,
            ..result
        };
        let [first, second] = [
            combined(inst, self.file, result),
            combined(inst, self.file, inverse),
        ];
        if inst.opcode == Fset {
            self.put(
                0,
                Vector {
                    lanes: each(|lane| (first.bits >> lane & 1) * 1f32.to_bits()),
                    poison: first.poison,
                },
            );
        }
        self.put_predicate(inst.predicate_dst[0], first.bits, first.poison);
        self.put_predicate(inst.predicate_dst[1], second.bits, second.poison);
    }

    #[inline(always)]
    fn predicates(&mut self) {
        let (inst, exec, a) = (self.inst, self.exec, self.src[0]);
        let chosen = self.src[1].lanes[0] & ((1 << Predicate::COUNT) - 1);
        match inst.opcode {
            Plop3 => {
                let result = look_up_predicates(
                    inst.lut,
                    [self.predicate(0), self.predicate(1), self.predicate(2)],
                );
                self.put_predicate(inst.predicate_dst[0], result.bits, result.poison);
            }
            P2r => {
                let mut packed = a;
                for index in lanes_of(chosen) {
                    let Scalar { bits, poison } = self.file.predicate(Predicate::new(index as u8));
                    packed.lanes = each(|lane| {
                        packed.lanes[lane] & !(1 << index) | (bits >> lane & 1) << index
                    });
                    packed.poison |= poison;
                }
                self.put(0, packed);
            }
            R2p => {
                for index in lanes_of(chosen) {
                    self.put_predicate(
                        Predicate::new(index as u8),
                        mask_of(|lane| a.lanes[lane] >> index & 1 != 0),
                        a.poison,
                    );
                }
            }
            _ => {
                let votes = self.predicate(0);
                let ballot = Vector::splat(Scalar::tainted(
                    votes.bits & exec,
                    votes.poison & exec | self.unsure,
                ));
                let holds = if inst.opcode == VoteAll {
                    votes.bits & exec == exec
                } else {
                    votes.bits & exec != 0
                };
                self.put(0, ballot);
                self.put_predicate(
                    inst.predicate_dst[0],
                    u32::from(holds).wrapping_neg(),
                    ballot.poison,
                );
            }
        }
    }

    #[inline(always)]
    fn select(&mut self) {
        let inst = self.inst;
        if inst.opcode == Viaddmnmx {
            self.invert();
            let sum = self.mapped(|a, b, _| a.wrapping_add(b).wrapping_add(inst.neg.count_ones()));
            self.src = [sum, self.src[2], Vector::ZERO];
        } else {
            self.apply_float_modifiers();
        }
        let sign = u32::from(inst.signed) * SIGN;
        let (chosen, mut result) = match inst.opcode {
            Sel | Fsel => (self.src[0], self.src[1]),
            Fmnmx => (
                self.mapped(|a, b, _| result_bits(min(f32::from_bits(a), f32::from_bits(b)))),
                self.mapped(|a, b, _| result_bits(max(f32::from_bits(a), f32::from_bits(b)))),
            ),
            Vimnmx3 => (
                self.mapped(|a, b, c| (a ^ sign).min(b ^ sign).min(c ^ sign) ^ sign),
                self.mapped(|a, b, c| (a ^ sign).max(b ^ sign).max(c ^ sign) ^ sign),
            ),
            _ => (
                self.mapped(|a, b, _| (a ^ sign).min(b ^ sign) ^ sign),
                self.mapped(|a, b, _| (a ^ sign).max(b ^ sign) ^ sign),
            ),
        };
        let condition = self.predicate(0);
        result.merge(&chosen, condition.bits);
        result.poison |= condition.poison;
        self.put(0, result);
    }

    #[inline(always)]
    fn bits(&mut self) {
        self.invert();
        let inst = self.inst;
        let leading = |a: u32| {
            if inst.signed && a & SIGN != 0 {
                a.leading_ones()
            } else {
                a.leading_zeros()
            }
        };
        match inst.opcode {
            Lop3 | Ulop3 => {
                let result = self.mapped(|a, b, c| look_up(inst.lut, a, b, c));
                self.put(0, result);
                if inst.predicate_dst[0] != Predicate::TRUE {
                    self.put_predicate(
                        inst.predicate_dst[0],
                        mask_of(|lane| result.lanes[lane] != 0),
                        result.poison,
                    );
                }
            }
            Prmt => {
                // ptxas writes a 16-bit value so, into a register whose other half it may never have written.
                if inst.src[1..] == [Operand::Immediate(0x7610), inst.dst] {
                    self.src[2].poison = 0;
                }
                self.map(permute)
            }
            Sgxt => self.map(|a, width, _| match 32u32.saturating_sub(width) {
                32 => 0,
                spare if inst.signed => ((a << spare).cast_signed() >> spare).cast_unsigned(),
                spare => a << spare >> spare,
            }),
            Iabs => self.map(|a, _, _| a.cast_signed().unsigned_abs()),
            Popc => self.map(|a, _, _| a.count_ones()),
            Flo => self.map(|a, _, _| 31u32.wrapping_sub(leading(a))),
            FloSh => self.map(|a, _, _| if leading(a) == 32 { !0 } else { leading(a) }),
            Brev => self.map(|a, _, _| a.reverse_bits()),
            _ => self.shift(),
        }
    }

    #[inline(always)]
    fn shift(&mut self) {
        let inst = self.inst;
        let width = 32 * u32::from(inst.width.registers());
        let count = |count: u32| {
            if inst.wrap {
                count & (width - 1)
            } else {
                count.min(width)
            }
        };
        let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        let word = |pair: u64| (pair >> (32 * u32::from(inst.high))) as u32;
        if matches!(inst.opcode, ShfL | UshfL) {
            self.map(|low, by, high| word(pair(low, high).unbounded_shl(count(by))));
        } else {
            // A negative number is the inverse of a positive one, before the shift and after.
            let fill = |high: u32| u64::from(high >> 31 & u32::from(inst.signed)).wrapping_neg();
            self.map(|low, by, high| {
                word((pair(low, high) ^ fill(high)).unbounded_shr(count(by)) ^ fill(high))
            });
        }
    }

    #[inline(always)]
    fn float_arithmetic(&mut self) {
        self.apply_float_modifiers();
        let inst = self.inst;
        let wide = f64::from;
        match (inst.opcode, inst.rounding) {
            (Fadd, Rounding::NearestEven) => self.map_floats(|a, b, _| finish(inst, a + b)),
            (Fmul, Rounding::NearestEven) => self.map_floats(|a, b, _| finish(inst, a * b)),
            (_, Rounding::NearestEven) => self.map_floats(
                #[inline(always)]
                |a, b, c| finish(inst, a.mul_add(b, c)),
            ),
            (Fadd, rounding) => {
                self.map_floats(|a, b, _| finish(inst, rounded_sum(wide(a), wide(b), rounding)))
            }
            (Fmul, rounding) => {
                self.map_floats(|a, b, _| finish(inst, rounded(wide(a) * wide(b), rounding)))
            }
            (_, rounding) => self.map_floats(|a, b, c| {
                finish(inst, rounded_sum(wide(a) * wide(b), wide(c), rounding))
            }),
        }
    }

    #[inline(always)]
    fn convert(&mut self) {
        self.apply_float_modifiers();
        let (inst, rounding) = (self.inst, self.inst.rounding);
        let integer = |a: u32| {
            if inst.signed {
                f64::from(a.cast_signed())
            } else {
                f64::from(a)
            }
        };
        match inst.opcode {
            Frnd => self.map_floats(|a, _, _| result_bits(whole(a, rounding))),
            F2i if inst.signed => {
                self.map_floats(|a, _, _| (whole(a, rounding) as i32).cast_unsigned())
            }
            F2i => self.map_floats(|a, _, _| whole(a, rounding) as u32),
            I2f | I2fp if rounding == Rounding::NearestEven => {
                self.map(|a, _, _| (integer(a) as f32).to_bits())
            }
            I2f | I2fp => self.map(|a, _, _| rounded(integer(a), rounding).to_bits()),
            F2fp => self.map_floats(|high, low, _| half_bits(high) << 16 | half_bits(low)),
            Hadd2F32 => self.map(|a, _, _| {
                result_bits(
                    half::f16::from_bits((a >> (16 * u32::from(inst.high))) as u16).to_f32(),
                )
            }),
            MufuRcp => self.map_floats(
                #[inline(always)]
                |a, _, _| result_bits(transcendental(MufuRcp, a)),
            ),
            MufuRsq => self.map_floats(
                #[inline(always)]
                |a, _, _| result_bits(transcendental(MufuRsq, a)),
            ),
            MufuSqrt => self.map_floats(
                #[inline(always)]
                |a, _, _| result_bits(transcendental(MufuSqrt, a)),
            ),
            MufuCos | MufuSin | MufuEx2 | MufuLg2 => {
                // These are slow, so inactive lanes are left out.
                let mut result = self.src[0];
                for lane in lanes_of(self.exec) {
                    result.lanes[lane] = result_bits(transcendental(
                        inst.opcode,
                        f32::from_bits(result.lanes[lane]),
                    ));
                }
                self.put(0, result);
            }
            _ => unreachable!("`{inst}` is no arithmetic"),
        }
    }
}

#[inline(always)]
fn finish(inst: &Inst, value: f32) -> u32 {
    let value = if inst.flush_denormals {
        flush(value)
    } else {
        value
    };
    result_bits(if inst.saturate {
        saturate(value)
    } else {
        value
    })
}

/// Each nibble of `selectors` picks a byte, or with its top bit that byte's sign.
fn permute(low: u32, selectors: u32, high: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes([0, 4, 8, 12].map(|at| {
        let byte = bytes[(selectors >> at & 7) as usize];
        if selectors >> at & 8 == 0 {
            byte
        } else {
            (byte >> 7).wrapping_neg()
        }
    }))
}
