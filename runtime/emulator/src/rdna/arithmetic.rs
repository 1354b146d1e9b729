//! The vector opcodes that make one 32-bit result from up to three sources, lane by lane.
//!
//! All of this is inlined into its caller, which is compiled for the host's widest vectors.

use std::f64::consts::TAU;

use hotshade_isa::rdna::Inst;
use hotshade_isa::rdna::Opcode::*;

use super::division;
use crate::float::{flush, half_toward_zero, max, min, saturate};
use crate::lanes::{LANES, Lanes, Vector, lanes_of};
use crate::texture::cube;

/// A type that a lane's bits are read as.
pub trait Lane: Copy {
    fn from_lane(bits: u32) -> Self;
    fn to_lane(self) -> u32;
}

macro_rules! lane_types {
    ($($ty:ty: $from:expr, $to:expr;)*) => {$(
        impl Lane for $ty {
            #[inline(always)]
            fn from_lane(bits: u32) -> Self {
                $from(bits)
            }
            #[inline(always)]
            fn to_lane(self) -> u32 {
                $to(self)
            }
        }
    )*};
}

lane_types! {
    u32: u32::from, u32::from;
    i32: u32::cast_signed, i32::cast_unsigned;
    u16: |bits| bits as u16, u32::from;
    i16: |bits| bits as i16, |value: i16| u32::from(value as u16);
    f32: f32::from_bits, f32::to_bits;
}

/// One instruction's sources and result. Inactive lanes may get any result.
pub struct Alu<'a> {
    sources: [&'a Lanes; 3],
    result: &'a mut Lanes,
    exec: u32,
}

impl<'a> Alu<'a> {
    #[inline(always)]
    pub fn new([a, b, c]: [&'a Vector; 3], result: &'a mut Lanes, exec: u32) -> Self {
        let sources = [&a.lanes, &b.lanes, &c.lanes];
        Self {
            sources,
            result,
            exec,
        }
    }

    #[inline(always)]
    pub fn three<T: Lane, R: Lane>(&mut self, operation: impl Fn(T, T, T) -> R) {
        let [a, b, c] = self.sources;
        for lane in 0..LANES {
            let a = T::from_lane(a[lane]);
            let b = T::from_lane(b[lane]);
            let c = T::from_lane(c[lane]);
            self.result[lane] = operation(a, b, c).to_lane();
        }
    }

    #[inline(always)]
    pub fn two<T: Lane, R: Lane>(&mut self, operation: impl Fn(T, T) -> R) {
        self.three(|a, b, _| operation(a, b));
    }

    #[inline(always)]
    pub fn one<T: Lane, R: Lane>(&mut self, operation: impl Fn(T) -> R) {
        self.three(|a, _, _| operation(a));
    }

    /// Converts two sources to the halves of one result.
    #[inline(always)]
    fn packed<T: Lane>(&mut self, convert: impl Fn(T) -> u16) {
        self.two(|a, b| u32::from(convert(a)) | u32::from(convert(b)) << 16);
    }

    /// The transcendental unit flushes denormals, whatever the float mode.
    #[inline(always)]
    fn flushing(&mut self, operation: impl Fn(f32) -> f32) {
        self.one(|a| flush(operation(flush(a))));
    }

    /// For operations too slow to run in inactive lanes as well.
    fn active(&mut self, operation: fn(f32) -> f32) {
        for lane in lanes_of(self.exec) {
            self.result[lane] = operation(f32::from_bits(self.sources[0][lane])).to_bits();
        }
    }

    /// The table of opcodes.
    #[inline(always)]
    pub fn evaluate(&mut self, inst: &Inst) {
        match inst.opcode {
            VMovB32 => self.one(|a: u32| a),
            VNotB32 => self.one(|a: u32| !a),
            VBfrevB32 => self.one(u32::reverse_bits),
            VClzI32U32 => self.one(|a: u32| or_minus_one(a.leading_zeros())),
            VCtzI32B32 => self.one(|a: u32| or_minus_one(a.trailing_zeros())),
            VClsI32 => self.one(leading_sign_bits),
            VBcntU32B32 => self.two(|a: u32, b| a.count_ones().wrapping_add(b)),
            VMbcntLoU32B32 => {
                let [mask, base, _] = self.sources;
                for lane in 0..LANES {
                    self.result[lane] = (mask[lane] & ((1 << lane) - 1))
                        .count_ones()
                        .wrapping_add(base[lane]);
                }
            }
            VMbcntHiU32B32 => self.two(|_, b: u32| b),

            VAddNcU32 if inst.clamp => self.two(u32::saturating_add),
            VSubNcU32 if inst.clamp => self.two(u32::saturating_sub),
            VSubrevNcU32 if inst.clamp => self.two(|a, b: u32| b.saturating_sub(a)),
            VAddNcU32 => self.two(u32::wrapping_add),
            VSubNcU32 => self.two(u32::wrapping_sub),
            VSubrevNcU32 => self.two(|a, b: u32| b.wrapping_sub(a)),
            VAddNcI32 if inst.clamp => self.two(i32::saturating_add),
            VSubNcI32 if inst.clamp => self.two(i32::saturating_sub),
            VAddNcI32 => self.two(i32::wrapping_add),
            VSubNcI32 => self.two(i32::wrapping_sub),
            VAdd3U32 => self.three(|a: u32, b, c| a.wrapping_add(b).wrapping_add(c)),
            VXadU32 => self.three(|a: u32, b, c| (a ^ b).wrapping_add(c)),
            VLshlAddU32 => self.three(|a: u32, b, c| a.wrapping_shl(b).wrapping_add(c)),
            VAddLshlU32 => self.three(|a: u32, b, c| a.wrapping_add(b).wrapping_shl(c)),
            VMulLoU32 => self.two(u32::wrapping_mul),
            VMulHiU32 => self.two(|a: u32, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
            VMulHiI32 => self.two(|a: i32, b| ((i64::from(a) * i64::from(b)) >> 32) as u32),
            VMulU32U24 | VMadU32U24 => {
                self.three(|a, b, c| (product_u24(a, b) as u32).wrapping_add(c))
            }
            VMulI32I24 | VMadI32I24 => {
                self.three(|a, b, c| (product_i24(a, b) as i32).wrapping_add(c))
            }
            VMulHiU32U24 => self.two(|a, b| (product_u24(a, b) >> 32) as u32),
            VMulHiI32I24 => self.two(|a, b| (product_i24(a, b) >> 32) as u32),

            VMinI32 => self.two(i32::min),
            VMaxI32 => self.two(i32::max),
            VMinU32 => self.two(u32::min),
            VMaxU32 => self.two(u32::max),
            VMin3I32 => self.three(|a: i32, b, c| a.min(b).min(c)),
            VMax3I32 => self.three(|a: i32, b, c| a.max(b).max(c)),
            VMed3I32 => self.three(|a: i32, b, c| a.min(b).max(a.max(b).min(c))),
            VMinmaxI32 => self.three(|a: i32, b, c| a.min(b).max(c)),
            VMaxminI32 => self.three(|a: i32, b, c| a.max(b).min(c)),
            VMin3U32 => self.three(|a: u32, b, c| a.min(b).min(c)),
            VMax3U32 => self.three(|a: u32, b, c| a.max(b).max(c)),
            VMed3U32 => self.three(|a: u32, b, c| a.min(b).max(a.max(b).min(c))),
            VMinmaxU32 => self.three(|a: u32, b, c| a.min(b).max(c)),
            VMaxminU32 => self.three(|a: u32, b, c| a.max(b).min(c)),

            VAndB32 => self.two(|a: u32, b| a & b),
            VOrB32 | VOr3B32 => self.three(|a: u32, b, c| a | b | c),
            VXorB32 | VXor3B32 => self.three(|a: u32, b, c| a ^ b ^ c),
            VXnorB32 => self.two(|a: u32, b| !(a ^ b)),
            VAndOrB32 => self.three(|a: u32, b, c| a & b | c),
            VLshlOrB32 => self.three(|a: u32, b, c| a.wrapping_shl(b) | c),
            VLshlrevB32 => self.two(|a, b: u32| b.wrapping_shl(a)),
            VLshrrevB32 => self.two(|a, b: u32| b.wrapping_shr(a)),
            VAshrrevI32 => self.two(|a: i32, b| b.wrapping_shr(a as u32)),
            VAlignbitB32 => self.three(|a, b, c| (join(b, a) >> (c & 31)) as u32),
            VAlignbyteB32 => self.three(|a, b, c| (join(b, a) >> (8 * (c & 3))) as u32),
            VBfeU32 => self.three(|a, b, c| bit_field(a, b, c & 31)),
            VBfeI32 => self.three(|a, b, c| signed_bit_field(a, b as u32, c as u32 & 31)),
            VBfiB32 => self.three(|a: u32, b, c| a & b | !a & c),
            VBfmB32 => self.two(|a: u32, b| bit_field(!0, 0, a & 31).wrapping_shl(b)),
            VPermB32 => self.three(permute_bytes),

            VAddF32 => self.two(|a: f32, b| a + b),
            VSubF32 => self.two(|a: f32, b| a - b),
            VSubrevF32 => self.two(|a: f32, b| b - a),
            VMulF32 => self.two(|a: f32, b| a * b),
            VFmaF32 | VFmacF32 | VFmaakF32 | VFmamkF32 => self.three(f32::mul_add),
            // Zero times anything is zero here, even times infinity or NaN.
            VMulDx9ZeroF32 => self.two(|a: f32, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
            VFmaDx9ZeroF32 => self.three(|a: f32, b, c| {
                if a == 0.0 || b == 0.0 {
                    c
                } else {
                    a.mul_add(b, c)
                }
            }),
            VMinF32 => self.two(min),
            VMaxF32 => self.two(max),
            VMin3F32 => self.three(|a, b, c| min(min(a, b), c)),
            VMax3F32 => self.three(|a, b, c| max(max(a, b), c)),
            VMed3F32 => self.three(median),
            VMinmaxF32 => self.three(|a, b, c| max(min(a, b), c)),
            VMaxminF32 => self.three(|a, b, c| min(max(a, b), c)),
            VTruncF32 => self.one(f32::trunc),
            VCeilF32 => self.one(f32::ceil),
            VFloorF32 => self.one(f32::floor),
            VRndneF32 => self.one(f32::round_ties_even),
            // The difference rounds up to 1 for a tiny negative number, and the hardware's does not.
            VFractF32 => self.one(|a: f32| (a - a.floor()).clamp(0.0, 1f32.next_down())),
            VLdexpF32 => self.two(|a, b: u32| scale(f32::from_bits(a), b.cast_signed())),
            VFrexpMantF32 => self.one(|a| scale(a, -exponent(a))),
            VFrexpExpI32F32 => self.one(exponent),
            VDivFixupF32 => self
                .three(|a: f32, b, c| division::SINGLE.fix_up(a.into(), b.into(), c.into()) as f32),
            VCubeidF32 => self.three(|x, y, z| onto_cube(x, y, z)[0]),
            VCubescF32 => self.three(|x, y, z| onto_cube(x, y, z)[1]),
            VCubetcF32 => self.three(|x, y, z| onto_cube(x, y, z)[2]),
            VCubemaF32 => self.three(|x, y, z| 2.0 * onto_cube(x, y, z)[3]),

            VRcpF32 | VRcpIflagF32 => self.flushing(f32::recip),
            VSqrtF32 => self.flushing(f32::sqrt),
            VRsqF32 => self.flushing(|a| f64::from(a).sqrt().recip() as f32),
            VExpF32 => self.active(|a| flush(f64::from(a).exp2() as f32)),
            VLogF32 => self.active(|a| f64::from(flush(a)).log2() as f32),
            // These two are the transcendentals that keep denormals.
            VSinF32 => self.active(|a| (f64::from(a.fract()) * TAU).sin() as f32),
            VCosF32 => self.active(|a| (f64::from(a.fract()) * TAU).cos() as f32),

            VCvtU32F32 => self.one(|a: f32| a as u32),
            VCvtI32F32 => self.one(|a: f32| a as i32),
            VCvtFloorI32F32 => self.one(|a: f32| a.floor() as i32),
            VCvtF32U32 => self.one(|a: u32| a as f32),
            VCvtF32I32 => self.one(|a: i32| a as f32),
            VCvtF32Ubyte0 => self.one(|a: u32| f32::from(a as u8)),
            VCvtF32Ubyte1 => self.one(|a: u32| f32::from((a >> 8) as u8)),
            VCvtF32Ubyte2 => self.one(|a: u32| f32::from((a >> 16) as u8)),
            VCvtF32Ubyte3 => self.one(|a: u32| f32::from((a >> 24) as u8)),
            VCvtPkRtzF16F32 => self.packed(half_toward_zero),
            VCvtPkNormU16F32 => {
                self.packed(|a| (f64::from(saturate(a)) * 65535.0).round_ties_even() as u16)
            }
            VCvtPkNormI16F32 => self.packed(|a: f32| {
                (f64::from(a.clamp(-1.0, 1.0)) * 32767.0).round_ties_even() as i16 as u16
            }),
            VCvtPkU8F32 => self.three(|a: u32, b, c| {
                let (byte, shift) = (f32::from_bits(a).round_ties_even() as u8, 8 * (b & 3));
                c & !(0xff << shift) | u32::from(byte) << shift
            }),
            VCvtPkU16U32 => self.packed(|a: u32| a.min(0xffff) as u16),
            VCvtPkI16I32 => self.packed(|a: i32| a.clamp(-0x8000, 0x7fff) as u16),
            opcode => unreachable!("{opcode} is not lane-wise arithmetic"),
        }
    }
}

/// The face that a direction meets, its parts along that face, and its part along the major axis.
#[inline(always)]
fn onto_cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    let face = cube::face_of([x, y, z]);
    let [u, v, _] = cube::onto_face(face, [x, y, z]);
    [face as f32, u, v, [x, y, z][face as usize / 2]]
}

#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// A count of bits, or -1 if it found none.
#[inline(always)]
pub fn or_minus_one(count: u32) -> u32 {
    if count == 32 { !0 } else { count }
}

#[inline(always)]
pub fn leading_sign_bits(value: i32) -> u32 {
    or_minus_one((value ^ value >> 31).leading_zeros())
}

#[inline(always)]
pub fn bit_field(value: u32, offset: u32, width: u32) -> u32 {
    value.wrapping_shr(offset) & !u32::MAX.unbounded_shl(width)
}

#[inline(always)]
pub fn signed_bit_field(value: i32, offset: u32, width: u32) -> i32 {
    let unused = 32u32.saturating_sub(width);
    value
        .wrapping_shr(offset)
        .unbounded_shl(unused)
        .unbounded_shr(unused)
}

#[inline(always)]
fn product_u24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

#[inline(always)]
fn product_i24(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = join(low, high).to_le_bytes();
    u32::from_le_bytes(
        selectors
            .to_le_bytes()
            .map(|selector| match usize::from(selector) {
                index @ 0..8 => bytes[index],
                sign @ 8..12 => (bytes[2 * (sign - 8) + 1].cast_signed() >> 7).cast_unsigned(),
                12 => 0,
                _ => 0xff,
            }),
    )
}

#[inline(always)]
pub fn median(a: f32, b: f32, c: f32) -> f32 {
    let greatest = max(max(a, b), c);
    if a.is_nan() | b.is_nan() | c.is_nan() {
        min(min(a, b), c)
    } else if greatest == a {
        max(b, c)
    } else if greatest == b {
        max(a, c)
    } else {
        max(a, b)
    }
}

/// `value` times two to the `power`. The `f64` product is exact, so it is rounded only once.
#[inline(always)]
pub fn scale(value: f32, power: i32) -> f32 {
    let factor = f64::from_bits(((1023 + power.clamp(-400, 400)) as u64) << 52);
    (f64::from(value) * factor) as f32
}

/// The exponent that leaves a mantissa in 0.5..1; zero for zero, infinity and NaN.
#[inline(always)]
pub fn exponent(value: f32) -> i32 {
    let biased = (f64::from(value).to_bits() >> 52) as i32 & 0x7ff;
    if value.is_finite() && value != 0.0 {
        biased - 1022
    } else {
        0
    }
}
