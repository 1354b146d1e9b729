//! VOPD: two short vector instructions that issue together.

use super::decode::{bits, drop_absent_operands, set_short_operands, vgpr};
use super::encode::{self, Codes};
use super::validate::scalar_values;
use super::{DecodeError, Decoded, Features, Generation, Illegal, Inst, Opcode, Operand};

/// The top six bits of the first word.
pub(super) const PREFIX: u32 = 0b11_0010;

/// The opcodes that may be paired, and their numbers. Only the second half has those above 15.
const OPCODES: [(Opcode, u16); 15] = [
    (Opcode::VFmacF32, 0),
    (Opcode::VFmaakF32, 1),
    (Opcode::VFmamkF32, 2),
    (Opcode::VMulF32, 3),
    (Opcode::VAddF32, 4),
    (Opcode::VSubF32, 5),
    (Opcode::VSubrevF32, 6),
    (Opcode::VMulDx9ZeroF32, 7),
    (Opcode::VMovB32, 8),
    (Opcode::VCndmaskB32, 9),
    (Opcode::VMaxF32, 10),
    (Opcode::VMinF32, 11),
    (Opcode::VAddNcU32, 16),
    (Opcode::VLshlrevB32, 17),
    (Opcode::VAndB32, 18),
];

/// By opcode: its number in a pair, or all ones.
static NUMBERS: [u8; Opcode::ALL.len()] = {
    let (mut numbers, mut row) = ([u8::MAX; Opcode::ALL.len()], 0);
    while row < OPCODES.len() {
        numbers[OPCODES[row].0 as usize] = OPCODES[row].1 as u8;
        row += 1;
    }
    numbers
};

/// The numbers above this are only for the second half.
const LAST_OF_FIRST_HALF: u32 = 15;

#[inline]
fn number(inst: &Inst) -> Option<u32> {
    let number = NUMBERS[inst.opcode as usize];
    ((number != u8::MAX) & !inst.vop3 & (inst.imm == 0)).then_some(number.into())
}

#[inline]
fn is_scalar(source: Operand) -> bool {
    (source.code() < 128) | (source == Operand::LITERAL)
}

impl Inst {
    /// Whether it can be one half of a pair. A half has at most one scalar source, and the `vcc` of a
    /// select or the constant of a `v_fmaak_f32` is that one (RDNA3 manual 7.6, RDNA4 7.8).
    #[inline]
    pub fn can_pair(&self) -> bool {
        let [a, b, c, _] = self.src;
        number(self).is_some() && !(is_scalar(a) & (is_scalar(b) | is_scalar(c)))
    }

    /// The same with its first two sources exchanged, if that is still short.
    #[inline]
    fn commuted(&self) -> Option<Self> {
        let (opcode, [a, b, c, d]) = (self.opcode.info().swapped?, self.src);
        a.is_vgpr().then_some(Self {
            opcode,
            src: [b, a, c, d],
            ..*self
        })
    }
}

#[inline]
fn same_bank(a: Operand, b: Operand, banks: u16) -> bool {
    a.is_vgpr() & b.is_vgpr() & (a.code() ^ b.code()).is_multiple_of(banks)
}

/// Makes two instructions that [can pair](Inst::can_pair) fit together, by exchanging the sources of
/// one. `later` must not read the result of `earlier`. Says whether `later` is the first half.
#[inline]
pub fn arrange_pair(earlier: &mut Inst, later: &mut Inst) -> Option<bool> {
    let later_is_first = number(earlier)? > LAST_OF_FIRST_HALF;
    // The first half never overwrites what the second reads.
    if same_bank(earlier.dst, later.dst, 2)
        || same_bank(earlier.src[2], later.src[2], 2)
        || (later_is_first
            && (number(later)? > LAST_OF_FIRST_HALF || earlier.src.contains(&later.dst)))
        || literals_differ(earlier, later)
    {
        return None;
    }
    let fit =
        |x: &Inst, y: &Inst| !same_bank(x.src[0], y.src[0], 4) & !same_bank(x.src[1], y.src[1], 4);
    if !fit(earlier, later) {
        match later.commuted().filter(|commuted| fit(earlier, commuted)) {
            Some(commuted) => *later = commuted,
            None => *earlier = earlier.commuted().filter(|commuted| fit(commuted, later))?,
        }
    }
    Some(later_is_first)
}

#[inline]
fn literals_differ(x: &Inst, y: &Inst) -> bool {
    x.literal != y.literal && x.has_literal() && y.has_literal()
}

/// Appends `x` and `y` as one VOPD instruction, or says why they cannot be paired.
pub fn encode_dual(
    generation: Generation,
    x: &Inst,
    y: &Inst,
    code: &mut Vec<u32>,
) -> Result<(), Illegal> {
    validate(generation, x, y)?;
    encode_pair(x, y, code);
    Ok(())
}

/// The same for a pair that is known to be legal. Every generation with pairs encodes them alike.
#[inline]
pub fn encode_pair(x: &Inst, y: &Inst, code: &mut Vec<u32>) {
    let op = |inst: &Inst| u32::from(NUMBERS[inst.opcode as usize]);
    let sources = |inst: &Inst| encode::number(inst.second()) << 9 | u32::from(inst.src[0].code());
    let words = [
        PREFIX << 26 | op(x) << 22 | op(y) << 17 | sources(x),
        encode::number(x.dst) << 24 | encode::number(y.dst) >> 1 << 17 | sources(y),
        if x.has_literal() {
            x.literal
        } else {
            y.literal
        },
    ];
    encode::append_some(
        code,
        words,
        2 + usize::from(x.has_literal() | y.has_literal()),
    );
}

pub(super) fn decode(generation: Generation, code: &[u32]) -> Result<Decoded, DecodeError> {
    let &[first, second, ..] = code else {
        return Err(DecodeError::Truncated);
    };
    let half = |number: u16, dst: Operand, sources: u32| {
        let row = OPCODES.iter().find(|row| row.1 == number);
        let mut inst = Inst::bare(row.ok_or(DecodeError::Unknown(first))?.0);
        set_short_operands(Codes::of(generation), &mut inst, dst, sources);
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
        generation,
        inst: x,
        dual: Some(y),
        words: 2 + usize::from(x.has_literal() || y.has_literal()),
    })
}

pub(super) fn validate(generation: Generation, x: &Inst, y: &Inst) -> Result<(), Illegal> {
    x.validate(generation)?;
    y.validate(generation)?;
    let shares_banks = generation.has(Features::PAIRED_MOVES_SHARE_BANKS)
        && [x.opcode, y.opcode] == [Opcode::VMovB32; 2];
    // Each select reads `vcc` by itself, which `llvm-mc` overlooks. LLVM's compiler does let one half
    // have both scalar sources, so that passes here, though `can_pair` keeps to the manual.
    let are_selects = [x.opcode, y.opcode] == [Opcode::VCndmaskB32; 2];
    if !generation.has(Features::PAIRS) {
        Err(Illegal::Pair("the generation has no pairs"))
    } else if number(x).is_none_or(|number| number > LAST_OF_FIRST_HALF) || number(y).is_none() {
        Err(Illegal::Pair("an opcode has no dual form"))
    } else if literals_differ(x, y) {
        Err(Illegal::Pair("the halves have different literals"))
    } else if same_bank(x.dst, y.dst, 2) {
        Err(Illegal::Pair(
            "one destination must be even and the other odd",
        ))
    } else if !shares_banks && (0..3).any(|i| same_bank(x.src[i], y.src[i], [4, 4, 2][i])) {
        Err(Illegal::Pair("two sources share a register bank"))
    } else if scalar_values(&[x.src, y.src].concat()) + usize::from(are_selects) > 2 {
        Err(Illegal::ConstantBus(2))
    } else {
        Ok(())
    }
}
