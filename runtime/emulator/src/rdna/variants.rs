//! Encodings that other compilers use, and that an [`Inst`] has no room for.
//!
//! Each is a plain instruction with something added. Decoding takes that off the words, so that the
//! rest is checked like any other instruction, and keeps it as a [`Variant`].

use hotshade_isa::rdna::{
    self, Class, DecodeError, Decoded, Dpp, Generation, ImageControl, Inst, Opcode, Operand, Traits,
};

use super::registers::RegisterFile;
use super::{exchange, vector};
use crate::fault::Checked;
use crate::lanes::{Scalar, Vector};

/// The code of source 0 that says that a DPP word follows.
const DPP_SOURCE: u32 = 0xfa;

pub enum Variant {
    /// VOP3 or VOP3P whose source 0 comes from other lanes, from RDNA3 on.
    Dpp(Dpp),
    Image(ImageVariant),
    /// `ds_load_addtid_b32` or its store, whose address is `m0` plus a word for each lane before.
    LaneAddress,
    /// `v_dot4` of bytes, on a `v_add3_u32`. The flags say which of the two sources are signed.
    Dot([bool; 2]),
}

pub struct ImageVariant {
    /// Each of its address registers. RDNA2 can scatter up to 13.
    pub addresses: Vec<Operand>,
    /// `a16`: the bias has 16 bits, and so have the coordinates and the level, two to a register.
    pub has_short_addresses: bool,
    /// `d16`: so have the channels.
    pub has_short_data: bool,
}

/// The instruction at the start of `code`. Its size counts all its words.
pub fn decode(
    generation: Generation,
    code: &[u32],
) -> Result<(Decoded, Option<Variant>), DecodeError> {
    let error = match rdna::decode_leniently(generation, code) {
        Ok(decoded) if decoded.inst.src[0].code() != DPP_SOURCE as u16 => {
            return Ok((decoded, None));
        }
        Ok(decoded) => DecodeError::UnknownField(decoded.inst.opcode),
        Err(error) => error,
    };
    let found = match (generation, code.first().map(|word| word >> 26)) {
        (Generation::Rdna4, _) => None,
        (_, Some(0x3c)) => image(generation, code),
        (_, Some(0x36)) => lane_address(generation, code),
        (_, Some(0x33)) if matches!(code[0] >> 16 & 0x7f, 22 | 23) => dot(generation, code),
        (Generation::Rdna2, _) => None,
        (_, Some(0x33 | 0x35)) => long_with_dpp(generation, code),
        _ => None,
    };
    found
        .map(|(decoded, variant)| (decoded, Some(variant)))
        .ok_or(error)
}

fn long_with_dpp(generation: Generation, code: &[u32]) -> Option<(Decoded, Variant)> {
    let &[first, second, control] = code
        .first_chunk()
        .filter(|words| words[1] & 0x1ff == DPP_SOURCE)?;
    let plain = [first, second & !0x1ff | 0x100 | control & 0xff];
    let mut decoded = rdna::decode_leniently(generation, &plain).ok()?;
    decoded.words += 1;
    Some((decoded, Variant::Dpp(Dpp::of_word(control)?)))
}

fn lane_address(generation: Generation, code: &[u32]) -> Option<(Decoded, Variant)> {
    let &[first, second] = code.first_chunk()?;
    let opcode = [Opcode::DsStoreB32, Opcode::DsLoadB32]
        .get((first >> 18 & 0xff).checked_sub(176)? as usize)?;
    let plain = [
        first & !(0xff << 18) | u32::from(opcode.info().number(generation)?) << 18,
        second & !0xff,
    ];
    Some((
        rdna::decode_leniently(generation, &plain).ok()?,
        Variant::LaneAddress,
    ))
}

/// On RDNA3 a source is signed if it has the bit that would negate it.
fn dot(generation: Generation, code: &[u32]) -> Option<(Decoded, Variant)> {
    let &[first, second] = code.first_chunk().filter(|words| words[0] & 0xbf00 == 0)?;
    let may_be_signed = first >> 16 & 1 == 0;
    let signed = [29, 30]
        .map(|bit| may_be_signed && (generation == Generation::Rdna2 || second >> bit & 1 != 0));
    let add3 = 0xd400_0000 | u32::from(Opcode::VAdd3U32.info().number(generation)?) << 16;
    let plain = [
        add3 | first & 0xff,
        second & 0x07ff_ffff,
        *code.get(2).unwrap_or(&0),
    ];
    Some((
        rdna::decode_leniently(generation, &plain).ok()?,
        Variant::Dot(signed),
    ))
}

fn image(generation: Generation, code: &[u32]) -> Option<(Decoded, Variant)> {
    let words = u64::from(*code.first()?) | u64::from(*code.get(1)?) << 32;
    // The number of words with more addresses, `a16` and `d16`.
    let [more, a16, d16] =
        generation.pick([[3 << 1, 1 << 62, 1 << 63], [1, 1 << 16, 1 << 17], [0; 3]]);
    let plain = words & !(more | a16 | d16);
    let mut decoded =
        rdna::decode_leniently(generation, &[plain as u32, (plain >> 32) as u32]).ok()?;
    let more = code.get(2..2 + ((words & more) >> more.trailing_zeros()) as usize)?;
    decoded.words += more.len();
    let mut variant = ImageVariant {
        addresses: vec![decoded.inst.src[0]],
        has_short_addresses: words & a16 != 0,
        has_short_data: words & d16 != 0,
    };
    let (whole, all) = variant.address_words(&decoded.inst);
    let mut named = more.iter().flat_map(|word| word.to_le_bytes());
    for last in 0..whole + (all - whole).div_ceil(2) - 1 {
        let next = variant.addresses[last].index() as u8;
        let number = named.next().or(next.checked_add(1))?;
        variant.addresses.push(Operand::vgpr(number.into()));
    }
    let is_atomic = decoded.inst.opcode.info().class == Class::VmemAtomic;
    (!(is_atomic && variant.has_short_data)).then_some((decoded, Variant::Image(variant)))
}

impl Variant {
    /// The registers that it reads, and those that it writes, unless they are the plain instruction's.
    pub fn registers(&self, inst: &Inst) -> Option<[Box<[Operand]>; 2]> {
        let present = |all: &[Operand]| all.iter().copied().filter(|it| it.is_register()).collect();
        match self {
            Self::Image(image) => Some(image.registers(inst)),
            Self::LaneAddress => Some([present(&[Operand::M0, inst.src[1]]), present(&[inst.dst])]),
            Self::Dpp(_) | Self::Dot(_) => None,
        }
    }
}

impl ImageVariant {
    /// How many of the addresses have a register each, and how many there are.
    pub fn address_words(&self, inst: &Inst) -> (usize, usize) {
        let dim = ImageControl::unpack(inst.imm).dim;
        let all = usize::from(inst.opcode.address_words(dim));
        let has_level = inst
            .opcode
            .info()
            .traits
            .intersects(Traits::LEVEL | Traits::MIN_LEVEL);
        let short = usize::from(self.has_short_addresses)
            * usize::from(dim.coordinates() + u8::from(has_level));
        (all.saturating_sub(short), all)
    }

    fn registers(&self, inst: &Inst) -> [Box<[Operand]>; 2] {
        let each = |mut registers: rdna::Registers, is_short: bool| {
            if registers.first == Operand::NONE {
                registers.count = 0;
            } else if is_short {
                registers.count = registers.count.div_ceil(2);
            }
            registers.each()
        };
        let others =
            (1..4).flat_map(|index| each(inst.source(index), index == 3 && self.has_short_data));
        [
            self.addresses.iter().copied().chain(others).collect(),
            each(inst.destination(), self.has_short_data).collect(),
        ]
    }
}

/// Runs an instruction that has a variant, other than an image's. Source 0 is put in a borrowed
/// register, on which `run` runs the plain instruction.
#[cold]
pub fn execute(
    decoded: &Decoded,
    variant: &Variant,
    file: &mut RegisterFile,
    run: impl FnOnce(&Decoded, &mut RegisterFile) -> Checked,
) -> Checked {
    let (inst, exec) = (&decoded.inst, file.exec());
    let (value, written, mut plain) = match *variant {
        Variant::Dpp(dpp) => {
            let (value, written) = exchange::dpp_source(dpp, inst, file);
            (value, written, *decoded)
        }
        Variant::Dot(signed) => {
            let [mut a, b] = [0, 1].map(|index| *vector::source(inst, index, file, &mut None));
            let byte = |word: u32, index: usize, source: usize| match word.to_le_bytes()[index] {
                byte if signed[source] => i32::from(byte.cast_signed()),
                byte => byte.into(),
            };
            for (a, b) in a.lanes.iter_mut().zip(b.lanes) {
                *a = (0..4)
                    .map(|index| byte(*a, index, 0) * byte(b, index, 1))
                    .sum::<i32>() as u32;
            }
            a.poison |= b.poison;
            let mut sum = *decoded;
            sum.inst.src[1] = Operand::ZERO;
            (a, exec, sum)
        }
        Variant::LaneAddress => {
            let start = file.sgpr(Operand::M0).require("an address")? & 0xffff;
            let lanes = std::array::from_fn(|lane| start + 4 * lane as u32);
            (
                Vector {
                    lanes,
                    ..Vector::ZERO
                },
                exec,
                *decoded,
            )
        }
        Variant::Image(_) => unreachable!("only an image instruction has that"),
    };
    let is_unnamed = |register: &Operand| *register != inst.dst && !inst.src.contains(register);
    let borrowed = (0..5)
        .map(Operand::vgpr)
        .find(is_unnamed)
        .expect("it names at most four");
    let saved = std::mem::replace(file.vgpr_mut(borrowed), value);
    plain.inst.src[0] = borrowed;
    file.set_sgpr(Operand::EXEC_LO, Scalar::known(written))?;
    run(&plain, file)?;
    *file.vgpr_mut(borrowed) = saved;
    match inst.dst {
        Operand::EXEC_LO => Ok(()),
        _ => file.set_sgpr(Operand::EXEC_LO, Scalar::known(exec)),
    }
}
