//! Instructions as text, in the syntax of `llvm-mc`, which assembles it to the same words.

use std::fmt::{self, Display, Formatter, Write};

use super::encode::has_glc;
use super::{
    Accepts, Addressing, Class, Decoded, Dpp, Export, Format, ImageControl, Inst, Opcode, Operand,
    OutputScale, ParameterLoad, Registers, Traits, Type, Waitcnt,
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
        if self.has_dpp() {
            f.write_str("_dpp")?;
        } else if has_two_forms && self.opcode != Opcode::VNop {
            f.write_str(if self.vop3 { "_e64" } else { "_e32" })?;
        } else if has_two_forms && self.vop3 {
            f.write_str("_e64")?;
        }
        let operands = match info.format {
            Format::Sopp => control_operand(self).into_iter().collect(),
            Format::Smem | Format::Mubuf | Format::Mtbuf | Format::Global | Format::Scratch => {
                memory_operands(self)
            }
            Format::Mimg => image_operands(self),
            Format::Exp => return write_export(self, f),
            Format::Ldsdir => {
                let load = ParameterLoad::unpack(self.imm);
                let channel = ["x", "y", "z", "w"][usize::from(load.channel)];
                let (attribute, wait) = (load.attribute, load.wait_vdst);
                return write!(
                    f,
                    " {}, attr{attribute}.{channel} wait_vdst:{wait}",
                    self.dst
                );
            }
            _ => alu_operands(self),
        };
        if !operands.is_empty() {
            write!(f, " {}", operands.join(", "))?;
        }
        write_offsets(self, f)?;
        write_selectors(self, f)?;
        write_modifiers(self, f)
    }
}

fn destination(inst: &Inst) -> String {
    let slot = inst.opcode.info().dst[0];
    format!(
        "{}{}",
        inst.destination(),
        half_suffix(inst, slot.ty, inst.dst, 3)
    )
}

fn half_suffix(inst: &Inst, ty: Type, operand: Operand, bit: usize) -> &'static str {
    match ty {
        _ if ty.is_half() && operand.is_vgpr() => [".l", ".h"][usize::from(inst.op_sel >> bit & 1)],
        _ => "",
    }
}

fn source(inst: &Inst, index: usize) -> String {
    let (operand, slot) = (inst.src[index], inst.opcode.info().src[index]);
    let literal = u64::from(inst.literal);
    let (ty, bits) = match slot.ty {
        Type::F64 if literal > 64 => (Type::F64, literal << 32),
        Type::Mixed => (Type::F16, literal),
        ty => (ty, literal),
    };
    let inline = Operand::inline_constant(inst.literal).or(Operand::inline_for(ty, bits));
    let has_inline_form = slot.accepts != Accepts::Literal && inline.is_some();
    let mut text = match operand {
        Operand::LITERAL if has_inline_form => format!("lit({:#x})", inst.literal),
        Operand::LITERAL => format!("{:#x}", inst.literal),
        _ => format!(
            "{}{}",
            inst.source(index),
            half_suffix(inst, slot.ty, operand, index)
        ),
    };
    // The modifiers of pairs are listed after the operands.
    let is_set = |bits: u8| bits >> index & 1 != 0 && slot.ty != Type::PairOfF16;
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
        (Format::Mubuf | Format::Mtbuf, Class::VmemLoad) => {
            vec![destination(inst), address, base, offset]
        }
        (Format::Mubuf, _) => vec![data, address, base, offset],
        (_, Class::Smem | Class::VmemLoad) => vec![destination(inst), address, base],
        _ if inst.dst == Operand::NONE => vec![address, data, base],
        _ => vec![destination(inst), address, data, base],
    }
}

fn image_operands(inst: &Inst) -> Vec<String> {
    let first = inst.dst.min(inst.src[3]);
    let data = Registers {
        first,
        count: inst.image_data_words(),
    };
    let addresses: Vec<String> = inst.addresses().map(|range| range.to_string()).collect();
    let address = match inst.scattered {
        Some(_) => format!("[{}]", addresses.join(", ")),
        None => addresses.concat(),
    };
    let mut operands = vec![data.to_string(), address, source(inst, 1)];
    operands.extend(inst.opcode.info().has_sampler().then(|| source(inst, 2)));
    operands
}

fn write_export(inst: &Inst, f: &mut Formatter<'_>) -> fmt::Result {
    let [a, b, c, d] = inst.src;
    match Export::unpack(inst.imm) {
        Some(Export { target, done }) => {
            let done = if done { " done" } else { "" };
            write!(f, " {target} {a}, {b}, {c}, {d}{done}")
        }
        None => write!(f, " invalid_target_{} {a}, {b}, {c}, {d}", inst.imm),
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
    if info.format == Format::Mtbuf {
        write!(f, " format:{}", inst.data_format.0)?;
    }
    if info.format.is_buffer() && inst.src[0] != Operand::NONE {
        f.write_str(match inst.addressing {
            Addressing::Offset => " offen",
            Addressing::Index => " idxen",
            Addressing::IndexAndOffset => " idxen offen",
        })?;
    }
    let mut field = |name: &str, value: i32| match value {
        0 => Ok(()),
        _ => write!(f, " {name}:{value}"),
    };
    match info.format {
        Format::Ds if info.has(Traits::TWO_OFFSETS) => {
            field("offset0", inst.imm & 0xff)?;
            field("offset1", inst.imm >> 8)
        }
        Format::Mimg => {
            let ImageControl { dim, dmask, unorm } = ImageControl::unpack(inst.imm);
            let unorm = if unorm { " unorm" } else { "" };
            write!(f, " dmask:{dmask:#x} dim:SQ_RSRC_IMG_{}{unorm}", dim.name())
        }
        Format::Ds | Format::Mubuf | Format::Mtbuf | Format::Global | Format::Scratch => {
            field("offset", inst.imm)
        }
        Format::Smem if inst.src[1] != Operand::NULL && inst.imm != 0 => {
            write!(f, " offset:{}", signed_hex(inst.imm))
        }
        _ => Ok(()),
    }
}

/// The modifiers that have a bit for each operand.
fn write_selectors(inst: &Inst, f: &mut Formatter<'_>) -> fmt::Result {
    let info = inst.opcode.info();
    let sources = info.src.iter().filter(|slot| slot.dwords != 0).count();
    let mut list = |name: &str, bits: u8, usual: u8, count: usize| {
        let bits_text: Vec<String> = (0..count)
            .map(|bit| (bits >> bit & 1).to_string())
            .collect();
        if bits == usual {
            Ok(())
        } else {
            write!(f, " {name}:[{}]", bits_text.join(","))
        }
    };
    if info.format == Format::Vop3p {
        let is_mixed = info.src[0].ty == Type::Mixed;
        let usual = if is_mixed { 0 } else { (1 << sources) - 1 };
        list("op_sel", inst.op_sel, 0, sources)?;
        list("op_sel_hi", inst.op_sel_hi, usual, sources)?;
        if !is_mixed {
            list("neg_lo", inst.neg, 0, sources)?;
            list("neg_hi", inst.abs, 0, sources)?;
        }
    } else if info.has(Traits::PERMUTES) {
        list("op_sel", inst.op_sel, 0, 2)?;
    } else if inst.vop3 && inst.opcode != Opcode::VCndmaskB16 {
        let high_result = inst.op_sel >> 3;
        let tied = (high_result & u8::from(info.is_tied(2))) << 2;
        let bits = inst.op_sel & 7 | tied | high_result << sources;
        list(
            "op_sel",
            bits,
            0,
            sources + usize::from(!info.has(Traits::SETS_EXEC)),
        )?;
    }
    Ok(())
}

fn write_modifiers(inst: &Inst, f: &mut Formatter<'_>) -> fmt::Result {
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
    match Dpp::unpack(inst.imm) {
        Some(dpp) if inst.has_dpp() => write!(f, " {dpp}"),
        _ if inst.format() == Format::Vinterp => write!(f, " wait_exp:{}", inst.imm),
        _ => Ok(()),
    }
}
