//! Instructions as `nvdisasm` prints them, but for its `.reuse` marks.

use std::fmt;

use super::field::{Field, Size};
use super::operand::Hex;
use super::{Accepts, Inst, Opcode, Operand, Predicate, SM_90, Sm, Swizzle};

/// As on the newest chip, and as if it were at address zero.
impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&SM_90.text(self, 0))
    }
}

impl Sm {
    /// The text of `inst` if it lies at `address`, which matters for branches.
    pub fn text(&self, inst: &Inst, address: u64) -> String {
        let info = self.row(inst.opcode);
        let mut text = String::new();
        if inst.guard != Predicate::TRUE {
            text = format!("@{} ", inst.guard.text(info.has_uniform_guard()));
        }
        text += info.stem;
        text += inst.alias();
        let suffixes = info.modifiers.iter().map(|modifier| modifier.name(inst));
        text.extend(suffixes.map(|name| name.unwrap_or(".?")));
        let fields = info.fields.iter();
        let operands = fields.filter_map(|&field| inst.field_text(self, field, address));
        for (index, operand) in operands.enumerate() {
            text += if index == 0 { " " } else { ", " };
            text += &operand;
        }
        text
    }
}

impl Inst {
    /// The name for an `IMAD` that does no real multiplication.
    fn alias(&self) -> &'static str {
        use Operand::{Immediate, Register};
        match (self.opcode, self.src) {
            (Opcode::Imad, [_, Operand::Uniform(_), _] | [_, _, Operand::Uniform(_)]) => "",
            (
                Opcode::Imad,
                [Operand::RZ, ..]
                | [_, Operand::RZ | Immediate(0), _]
                | [_, Immediate(1), Operand::RZ],
            ) => ".MOV",
            (Opcode::Imad, [_, Immediate(1), Register(_)]) => ".IADD",
            (Opcode::Imad, [_, Immediate(factor), Operand::RZ])
                if factor.is_power_of_two() && factor != 1 << 16 && factor != 1 << 31 =>
            {
                ".SHL"
            }
            _ => "",
        }
    }

    fn field_text(&self, sm: &Sm, field: Field, address: u64) -> Option<String> {
        let is_uniform = self.opcode.info().is_uniform();
        let is_vote = matches!(self.opcode, Opcode::VoteAll | Opcode::VoteAny);
        Some(match field {
            Field::Dst(_) if is_vote && self.dst == Operand::RZ => return None,
            Field::Dst(_) | Field::UniformDst(_) | Field::BarrierDst => self.dst.to_string(),
            Field::OptionalPredicateDst(index) if self.predicate_dst[index] == Predicate::TRUE => {
                return None;
            }
            Field::PredicateDst(index) | Field::OptionalPredicateDst(index) => {
                self.predicate_dst[index].text(is_uniform)
            }
            Field::OptionalPredicateSrc(index, _)
                if self.predicate_src[index] == Predicate::TRUE =>
            {
                return None;
            }
            Field::PredicateSrc(index, _) | Field::OptionalPredicateSrc(index, _) => {
                self.predicate_src[index].text(is_uniform)
            }
            Field::EitherPredicateSrc => self.predicate_src[2].to_string(),
            Field::Half => format!(
                "{}.H{half}_H{half}",
                self.src[0],
                half = u8::from(self.high)
            ),
            Field::HalfPair => halves_text(self.src[0]),
            Field::Lut | Field::SplitLut => format!("{:#x}", self.lut),
            Field::Shift => format!("{:#x}", self.shift),
            Field::Special | Field::Barrier(_) => self.src[0].to_string(),
            Field::Constant | Field::IndexedConstant => self.constant_text(),
            Field::GlobalAddress(_) => {
                let place = sum([Some(format!("{}.64", self.src[0]))], self.offset);
                match self.uniform.filter(|_| sm.generation.prints_descriptor) {
                    Some(first) => format!("desc[{}][{place}]", Operand::Uniform(first)),
                    None => format!("[{place}]"),
                }
            }
            Field::WindowAddress(_) | Field::UniformAddress | Field::PlainAddress(_) => {
                self.address_text()
            }
            Field::ReturnAddress => format!("{} {}", self.src[0], Hex(self.target(address)?)),
            Field::BranchTarget | Field::WholeTarget | Field::JoinTarget => {
                Hex(self.target(address)?).to_string()
            }
            Field::SecondDst => self.second_dst.to_string(),
            Field::Register(_, _, size @ Size::Parameters) if size.registers(self) == 0 => {
                return None;
            }
            Field::Outstanding => {
                format!("{}, {}", self.src[0], self.src[1]).replacen("0x", "SB", 1)
            }
            Field::SurfacePoint => format!("[{}]", self.src[0]),
            Field::Handle(_) => self
                .uniform
                .map_or(Operand::None, Operand::Uniform)
                .to_string(),
            Field::Shape => self.shape.name().to_owned(),
            Field::Channels if self.channels == 0xf => return None,
            Field::Channels => format!("{:#x}", self.channels),
            Field::Text(text) => text.to_owned(),
            _ => {
                let (index, accepts) = field.source()?;
                self.source_text(index, accepts)
            }
        })
    }

    fn constant_text(&self) -> String {
        let Operand::Constant { bank, offset } = self.src[0] else {
            return self.src[0].to_string();
        };
        let index = match self.src[1] {
            Operand::None => None,
            Operand::RZ if offset != 0 => None,
            index => Some(index.to_string()),
        };
        format!(
            "c[{bank:#x}][{}]",
            sum([index], offset.cast_signed().into())
        )
    }

    fn address_text(&self) -> String {
        let uniform = self
            .uniform
            .map(|index| Operand::Uniform(index).to_string());
        let shows_base = self.src[0] != Operand::RZ || uniform.is_none() && self.offset == 0;
        let base = shows_base.then(|| self.src[0].to_string());
        let is_absolute = base.is_none() && uniform.is_none();
        let offset = if is_absolute {
            self.offset & 0xff_ffff
        } else {
            self.offset
        };
        format!("[{}]", sum([base, uniform], offset))
    }

    fn source_text(&self, index: usize, accepts: Accepts) -> String {
        let has_sign =
            accepts.contains(Accepts::SIGNED) && (self.signed || self.opcode != Opcode::I2f);
        let mut text = match self.src[index] {
            operand if accepts.contains(Accepts::HALVES) => halves_text(operand),
            Operand::Immediate(bits) if accepts.contains(Accepts::FLOAT | Accepts::PAIR) => {
                float_text(f64::from_bits(u64::from(bits) << 32), bits >> 19)
            }
            Operand::Immediate(bits) if accepts.contains(Accepts::FLOAT) => {
                single_text(f32::from_bits(bits))
            }
            Operand::Immediate(bits) if has_sign => Hex(bits.cast_signed().into()).to_string(),
            operand => operand.to_string(),
        };
        if self.abs >> index & 1 != 0 {
            text = format!("|{text}|");
        }
        if self.neg >> index & 1 != 0 {
            text.insert(
                0,
                if accepts.contains(Accepts::NOT) {
                    '~'
                } else {
                    '-'
                },
            );
        }
        text + match self.swizzle[index] {
            Swizzle::Both => "",
            Swizzle::Low => ".H0_H0",
            Swizzle::High => ".H1_H1",
        }
    }
}

/// The terms that are there, and the offset unless it is a needless zero.
fn sum<const N: usize>(terms: [Option<String>; N], offset: i32) -> String {
    let mut terms: Vec<String> = terms.into_iter().flatten().collect();
    if offset != 0 || terms.is_empty() {
        terms.push(Hex(offset.into()).to_string());
    }
    terms.join("+")
}

fn halves_text(operand: Operand) -> String {
    let Operand::Immediate(bits) = operand else {
        return operand.to_string();
    };
    [bits >> 16, bits]
        .map(|half| single_text(half::f16::from_bits(half as u16).to_f32()))
        .join(", ")
}

fn single_text(value: f32) -> String {
    float_text(
        f64::from(value).copysign(if value.is_sign_negative() { -1.0 } else { 1.0 }),
        value.to_bits() >> 22,
    )
}

/// As C's `%.20g`, or from a billion on its `%.20e`. The lowest bit of `quiet` tells the NaNs apart.
fn float_text(value: f64, quiet: u32) -> String {
    let sign = if value.is_sign_negative() { '-' } else { '+' };
    if value.is_nan() {
        let is_quiet = quiet & 1 != 0;
        return format!("{sign}{}NAN", if is_quiet { 'Q' } else { 'S' });
    } else if value.is_infinite() {
        return format!("{sign}INF");
    } else if value == 0.0 {
        return if sign == '-' { "-0.0" } else { "0" }.to_owned();
    }
    let is_large = value.abs() >= 1e9;
    let scientific = format!("{value:.digits$e}", digits = 19 + usize::from(is_large));
    let (digits, exponent) = scientific
        .split_once('e')
        .expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("an exponent is a number");
    let trimmed = |digits: &str| {
        digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
    };
    match exponent {
        _ if is_large => format!("{digits}e{exponent:+03}"),
        ..-4 => format!("{}e{exponent:+03}", trimmed(digits)),
        _ => trimmed(&format!(
            "{value:.decimals$}",
            decimals = (19 - exponent) as usize
        )),
    }
}
