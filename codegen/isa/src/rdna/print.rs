//! Instructions as text, in the syntax of `llvm-mc`, which assembles it to the same words.

use std::fmt::{self, Display, Formatter, Write};

use super::encode::has_glc;
use super::{
    Accepts, Class, Decoded, Format, Inst, Opcode, Operand, OutputScale, Registers, Traits, Type,
    Waitcnt,
};

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(value) = self.inline_integer() {
            return write!(f, "{value}");
        }
        if let Some((_, _, text)) = self.inline_float() {
            return f.write_str(text);
        }
        f.write_str(match *self {
            Self::VCC_LO => "vcc_lo",
            Self::VCC_HI => "vcc_hi",
            Self::NULL => "null",
            Self::M0 => "m0",
            Self::EXEC_LO => "exec_lo",
            Self::EXEC_HI => "exec_hi",
            Self::LITERAL => "literal",
            Self::NONE => "off",
            _ if self.is_sgpr() => return write!(f, "s{}", self.index()),
            _ if self.is_vgpr() => return write!(f, "v{}", self.index()),
            _ => return write!(f, "operand({})", self.code()),
        })
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Display for Registers {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.first, usize::from(self.count)) {
            (first, count) if count <= 1 || !first.is_register() => first.fmt(f),
            (Operand::VCC_LO, 2) => f.write_str("vcc"),
            (Operand::EXEC_LO, 2) => f.write_str("exec"),
            (first, count) => {
                let file = if first.is_vgpr() { 'v' } else { 's' };
                write!(f, "{file}[{}:{}]", first.index(), first.index() + count - 1)
            }
        }
    }
}

impl Display for Decoded {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(second) = &self.dual else {
            return self.inst.fmt(f);
        };
        for (inst, separator) in [(&self.inst, ""), (second, " :: ")] {
            let name = inst.opcode.mnemonic().trim_start_matches("v_");
            write!(f, "{separator}v_dual_{name}")?;
            let mut operands = alu_operands(inst);
            operands.truncate(if inst.opcode == Opcode::VCndmaskB32 {
                3
            } else {
                4
            });
            write!(f, " {}", operands.join(", "))?;
        }
        Ok(())
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let info = self.opcode.info();
        f.write_str(info.mnemonic)?;
        let has_two_forms = info.format.is_short_valu() && !info.has(Traits::SHORT_ONLY);
        if has_two_forms && self.opcode != Opcode::VNop {
            f.write_str(if self.vop3 { "_e64" } else { "_e32" })?;
        } else if has_two_forms && self.vop3 {
            f.write_str("_e64")?;
        }
        let operands = match info.format {
            Format::Sopp => control_operand(self).into_iter().collect(),
            Format::Smem | Format::Mubuf | Format::Global | Format::Scratch => {
                memory_operands(self)
            }
            _ => alu_operands(self),
        };
        if !operands.is_empty() {
            write!(f, " {}", operands.join(", "))?;
        }
        write_offsets(self, f)?;
        write_modifiers(self, f)
    }
}

fn destination(inst: &Inst) -> String {
    let slot = inst.opcode.info().dst[0];
    let (first, count) = (inst.dst, slot.dwords);
    format!(
        "{}{}",
        Registers { first, count },
        half_suffix(inst, slot.ty, first, 3)
    )
}

fn half_suffix(inst: &Inst, ty: Type, operand: Operand, bit: usize) -> &'static str {
    match ty {
        Type::F16 if operand.is_vgpr() => [".l", ".h"][usize::from(inst.op_sel >> bit & 1)],
        _ => "",
    }
}

fn source(inst: &Inst, index: usize) -> String {
    let (operand, slot) = (inst.src[index], inst.opcode.info().src[index]);
    let has_inline_form =
        slot.accepts != Accepts::Literal && Operand::inline_constant(inst.literal).is_some();
    let mut text = match operand {
        Operand::LITERAL if has_inline_form => format!("lit({:#x})", inst.literal),
        Operand::LITERAL => format!("{:#x}", inst.literal),
        _ => format!(
            "{}{}",
            inst.source(index),
            half_suffix(inst, slot.ty, operand, index)
        ),
    };
    let is_set = |bits: u8| bits >> index & 1 != 0;
    if is_set(inst.abs) {
        text = format!("|{text}|");
    }
    match is_set(inst.neg) {
        // A minus sign would become part of the constant.
        true if !operand.is_register() && !is_set(inst.abs) => format!("neg({text})"),
        true => format!("-{text}"),
        false => text,
    }
}

fn alu_operands(inst: &Inst) -> Vec<String> {
    let info = inst.opcode.info();
    let mut operands = Vec::new();
    let implied_exec = info.format == Format::Vopc && info.has(Traits::SETS_EXEC);
    if inst.dst != Operand::NONE && !implied_exec {
        operands.push(destination(inst));
    }
    if inst.carry != Operand::NONE {
        operands.push(inst.carry.to_string());
    }
    let printed = (0..4).filter(|&index| info.src[index].dwords != 0 && !info.is_tied(index));
    operands.extend(printed.map(|index| source(inst, index)));
    if info.format == Format::Sopk {
        operands.push(format!("{:#x}", inst.imm as u16));
    }
    operands
}

fn memory_operands(inst: &Inst) -> Vec<String> {
    let info = inst.opcode.info();
    let [address, base, offset, data] = [0, 1, 2, 3].map(|index| source(inst, index));
    match (info.format, info.class) {
        (_, Class::Invalidate) => Vec::new(),
        (Format::Smem, _) if inst.src[1] == Operand::NULL && inst.imm != 0 => {
            vec![destination(inst), address, signed_hex(inst.imm)]
        }
        (Format::Mubuf, Class::VmemLoad) => vec![destination(inst), address, base, offset],
        (Format::Mubuf, _) => vec![data, address, base, offset],
        (_, Class::Smem | Class::VmemLoad) => vec![destination(inst), address, base],
        _ if inst.dst == Operand::NONE => vec![address, data, base],
        _ => vec![destination(inst), address, data, base],
    }
}

fn signed_hex(value: i32) -> String {
    format!(
        "{}{:#x}",
        if value < 0 { "-" } else { "" },
        value.unsigned_abs()
    )
}

fn control_operand(inst: &Inst) -> Option<String> {
    let imm = inst.imm as u16;
    Some(match inst.opcode {
        Opcode::SBarrier | Opcode::SEndpgm | Opcode::SCodeEnd if imm == 0 => return None,
        Opcode::SWaitcnt if Waitcnt::unpack(inst.imm).pack() == inst.imm => {
            counters(Waitcnt::unpack(inst.imm))
        }
        Opcode::SSendmsg if imm == 3 => "sendmsg(MSG_DEALLOC_VGPRS)".to_owned(),
        Opcode::SNop => imm.to_string(),
        _ if inst.opcode.info().class == Class::Branch => imm.to_string(),
        _ => format!("{imm:#x}"),
    })
}

fn counters(wait: Waitcnt) -> String {
    let none = Waitcnt::NONE;
    let all = [
        ("vm", wait.vm, none.vm),
        ("exp", wait.exp, none.exp),
        ("lgkm", wait.lgkm, none.lgkm),
    ];
    let shown = all
        .iter()
        .filter(|(_, count, max)| count != max || wait == none);
    let shown: Vec<String> = shown
        .map(|(name, count, _)| format!("{name}cnt({count})"))
        .collect();
    shown.join(" ")
}

fn write_offsets(inst: &Inst, f: &mut Formatter<'_>) -> fmt::Result {
    let info = inst.opcode.info();
    let mut field = |name: &str, value: i32| match value {
        0 => Ok(()),
        _ => write!(f, " {name}:{value}"),
    };
    match info.format {
        Format::Ds if info.has(Traits::TWO_OFFSETS) => {
            field("offset0", inst.imm & 0xff)?;
            field("offset1", inst.imm >> 8)
        }
        Format::Mubuf if inst.src[0] != Operand::NONE => match inst.imm {
            0 => f.write_str(" offen"),
            offset => write!(f, " offen offset:{offset}"),
        },
        Format::Ds | Format::Mubuf | Format::Global | Format::Scratch => field("offset", inst.imm),
        Format::Smem if inst.src[1] != Operand::NULL && inst.imm != 0 => {
            write!(f, " offset:{}", signed_hex(inst.imm))
        }
        _ => Ok(()),
    }
}

fn write_modifiers(inst: &Inst, f: &mut Formatter<'_>) -> fmt::Result {
    if inst.vop3 && inst.op_sel != 0 {
        let sources = inst
            .opcode
            .info()
            .src
            .iter()
            .filter(|slot| slot.dwords != 0);
        f.write_str(" op_sel:[")?;
        for index in 0..sources.count() {
            write!(f, "{},", inst.op_sel >> index & 1)?;
        }
        write!(f, "{}]", inst.op_sel >> 3)?;
    }
    let flags = [
        (has_glc(inst), "glc"),
        (inst.slc, "slc"),
        (inst.dlc, "dlc"),
        (inst.clamp, "clamp"),
        (inst.omod == OutputScale::Two, "mul:2"),
        (inst.omod == OutputScale::Four, "mul:4"),
        (inst.omod == OutputScale::Half, "div:2"),
    ];
    for (_, name) in flags.iter().filter(|(set, _)| *set) {
        f.write_char(' ')?;
        f.write_str(name)?;
    }
    Ok(())
}
