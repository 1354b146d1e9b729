//! Instructions as text, in the syntax of `llvm-mc`, which assembles it to the same words.

use std::fmt::{self, Display, Formatter};

use super::{
    Accepts, Addressing, Class, Counter, Decoded, Dpp, Export, Features, Format, Generation,
    ImageControl, Inst, Opcode, Operand, OutputScale, ParameterLoad, Registers, Scope, Sdwa,
    Traits, Type, Waitcnt,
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
            Self::SCC => "src_scc",
            Self::NULL => "null",
            Self::M0 => "m0",
            Self::EXEC_LO => "exec_lo",
            Self::EXEC_HI => "exec_hi",
            Self::LITERAL => "literal",
            Self::NONE => "off",
            _ if self.is_sgpr() && *self > Self::VCC_HI => {
                return write!(f, "ttmp{}", self.index() - Self::trap_register(0).index());
            }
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
            return self.inst.text(self.generation).fmt(f);
        };
        for (inst, separator) in [(&self.inst, ""), (second, " :: ")] {
            let name = inst.opcode.mnemonic_on(self.generation);
            write!(f, "{separator}v_dual_{}", &name["v_".len()..])?;
            let mut operands = Text::new(self.generation, inst).alu_operands();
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

impl Inst {
    /// It as `llvm-mc` writes it for `generation`.
    pub fn text(&self, generation: Generation) -> impl Display + use<> {
        Text::new(generation, self)
    }
}

struct Text {
    generation: Generation,
    inst: Inst,
}

impl Display for Text {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (inst, info) = (&self.inst, self.inst.opcode.info());
        f.write_str(&inst.opcode.mnemonic_on(self.generation))?;
        let has_two_forms = info.has_short_form(self.generation) && info.has_vop3_form();
        f.write_str(match (has_two_forms, inst.vop3) {
            _ if inst.has_dpp() => "_dpp",
            _ if inst.has_sdwa() => "_sdwa",
            (true, true) => "_e64",
            (true, false) if inst.opcode != Opcode::VNop => "_e32",
            _ => "",
        })?;
        let operands = match info.format {
            Format::Sopp => self.control_operand().into_iter().collect(),
            Format::Smem | Format::Mubuf | Format::Mtbuf | Format::Global | Format::Scratch => {
                self.memory_operands()
            }
            Format::Mimg => self.image_operands(),
            Format::Exp => return write_export(inst, f),
            Format::Ldsdir | Format::Vintrp => return self.write_parameter(f),
            _ => self.alu_operands(),
        };
        if !operands.is_empty() {
            write!(f, " {}", operands.join(", "))?;
        }
        write_offsets(inst, f)?;
        write_selectors(inst, f)?;
        self.write_cache_controls(f)?;
        write_modifiers(inst, f)
    }
}

impl Text {
    fn new(generation: Generation, inst: &Inst) -> Self {
        let mut inst = *inst;
        if inst.format() == Format::Ds {
            let listed = inst.lds_operands(generation);
            inst.src[..3].copy_from_slice(&listed);
        }
        Self { generation, inst }
    }

    fn destination(&self) -> String {
        let (inst, slot) = (&self.inst, self.inst.opcode.info().dst[0]);
        format!(
            "{}{}",
            inst.destination(),
            self.half_suffix(slot.ty, inst.dst, 3)
        )
    }

    fn half_suffix(&self, ty: Type, operand: Operand, bit: usize) -> &'static str {
        match ty.is_half() && operand.is_vgpr() && self.generation.has(Features::HALF_REGISTERS) {
            true => [".l", ".h"][usize::from(self.inst.op_sel >> bit & 1)],
            false => "",
        }
    }

    fn source(&self, index: usize) -> String {
        let inst = &self.inst;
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
                self.half_suffix(slot.ty, operand, index)
            ),
        };
        if inst.has_sdwa()
            && Sdwa::unpack(inst.imm).is_some_and(|sdwa| index < 2 && sdwa.sources[index].1)
        {
            text = format!("sext({text})");
        }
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

    fn alu_operands(&self) -> Vec<String> {
        let inst = &self.inst;
        let info = inst.opcode.info();
        let mut operands = Vec::new();
        let implied_exec = info.format == Format::Vopc && info.has(Traits::SETS_EXEC);
        if inst.dst != Operand::NONE && !implied_exec {
            operands.push(self.destination());
        }
        if inst.carry != Operand::NONE {
            operands.push(inst.carry.to_string());
        }
        let printed = (0..4).filter(|&index| info.src[index].dwords != 0 && !info.is_tied(index));
        operands.extend(printed.map(|index| self.source(index)));
        if info.format == Format::Sopk {
            operands.push(format!("{:#x}", inst.imm as u16));
        }
        if inst.opcode == Opcode::SSetregB32 {
            operands.reverse();
        }
        operands
    }

    fn memory_operands(&self) -> Vec<String> {
        let inst = &self.inst;
        let info = inst.opcode.info();
        let [address, base, offset, data] = [0, 1, 2, 3].map(|index| self.source(index));
        match (info.format, info.class) {
            (_, Class::Invalidate) => Vec::new(),
            (Format::Smem, _) if inst.src[1] == Operand::NULL && inst.imm != 0 => {
                vec![self.destination(), address, signed_hex(inst.imm)]
            }
            (Format::Mubuf | Format::Mtbuf, Class::VmemLoad) => {
                vec![self.destination(), address, base, offset]
            }
            (Format::Mubuf, _) => vec![data, address, base, offset],
            (_, Class::Smem | Class::VmemLoad) => vec![self.destination(), address, base],
            _ if inst.dst == Operand::NONE => vec![address, data, base],
            _ => vec![self.destination(), address, data, base],
        }
    }

    fn image_operands(&self) -> Vec<String> {
        let inst = &self.inst;
        let first = inst.dst.min(inst.src[3]);
        let data = Registers {
            first,
            count: inst.image_data_words(),
        };
        // RDNA4 has a field for each of the first addresses, scattered or not.
        let is_listed = inst.scattered.is_some() || self.generation == Generation::Rdna4;
        let words = inst.address_words();
        let listed = match is_listed {
            true => Opcode::free_addresses(self.generation, words.into()) as u8,
            false => 1,
        };
        let later = inst
            .later_addresses()
            .map(|number| Operand::vgpr(number.into()));
        let ranges =
            (0..listed)
                .zip([inst.src[0]].into_iter().chain(later))
                .map(|(index, first)| {
                    let count = if index + 1 == listed {
                        words - index
                    } else {
                        1
                    };
                    Registers { first, count }.to_string()
                });
        let address = match Vec::from_iter(ranges).join(", ") {
            list if listed > 1 => format!("[{list}]"),
            one => one,
        };
        let mut operands = vec![data.to_string(), address, self.source(1)];
        operands.extend(inst.opcode.info().has_sampler().then(|| self.source(2)));
        operands
    }

    fn control_operand(&self) -> Option<String> {
        let inst = &self.inst;
        let (imm, wait) = (inst.imm as u16, Waitcnt::of(self.generation, inst));
        Some(match inst.opcode {
            Opcode::SBarrier | Opcode::SEndpgm | Opcode::SCodeEnd if imm == 0 => return None,
            Opcode::SWaitcnt if wait.pack(self.generation) == inst.imm => {
                counters(self.generation, wait)
            }
            Opcode::SSendmsg if imm == 9 => "sendmsg(MSG_GS_ALLOC_REQ)".to_owned(),
            Opcode::SBarrierWait => inst.imm.to_string(),
            Opcode::SSendmsg if imm == 3 && self.generation != Generation::Rdna2 => {
                "sendmsg(MSG_DEALLOC_VGPRS)".to_owned()
            }
            Opcode::SNop | Opcode::SSetprio => imm.to_string(),
            _ if inst.opcode.info().class == Class::Branch => imm.to_string(),
            _ => format!("{imm:#x}"),
        })
    }

    fn write_parameter(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (inst, load) = (&self.inst, ParameterLoad::unpack(self.inst.imm));
        write!(f, " {}, ", inst.dst)?;
        match inst.src[0].inline_integer() {
            Some(vertex @ 0..=2) => write!(f, "{}, ", ["p10", "p20", "p0"][vertex as usize])?,
            _ if inst.src[0] != Operand::NONE => write!(f, "{}, ", inst.src[0])?,
            _ => {}
        }
        let channel = ["x", "y", "z", "w"][usize::from(load.channel)];
        let wait = load.wait_vdst;
        write!(f, "attr{}.{channel}", load.attribute)?;
        match self.generation {
            _ if inst.format() == Format::Vintrp => Ok(()),
            Generation::Rdna4 => {
                let sources = u8::from(!load.waits_for_memory);
                write!(f, " wait_va_vdst:{wait} wait_vm_vsrc:{sources}")
            }
            _ => write!(f, " wait_vdst:{wait}"),
        }
    }

    fn write_cache_controls(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inst = &self.inst;
        if !self.generation.has(Features::SCOPES) {
            let bits = [
                (inst.glc || inst.returns(), "glc"),
                (inst.slc, "slc"),
                (inst.dlc, "dlc"),
            ];
            return write_flags(&bits, f);
        }
        f.write_str(match (inst.opcode.info().class, inst.hint()) {
            (_, 0) => "",
            (Class::VmemAtomic, 1) => " th:TH_ATOMIC_RETURN",
            (Class::VmemAtomic, 2) => " th:TH_ATOMIC_NT",
            (Class::VmemAtomic, _) => " th:TH_ATOMIC_NT_RETURN",
            (Class::VmemStore, _) => " th:TH_STORE_NT",
            _ => " th:TH_LOAD_NT",
        })?;
        f.write_str(match inst.scope {
            Scope::ComputeUnit => "",
            Scope::ShaderEngine => " scope:SCOPE_SE",
            Scope::Device => " scope:SCOPE_DEV",
            Scope::System => " scope:SCOPE_SYS",
        })
    }
}

fn write_export(inst: &Inst, f: &mut Formatter<'_>) -> fmt::Result {
    let [a, b, c, d] = inst.src;
    let Some(export) = Export::unpack(inst.imm) else {
        return write!(f, " invalid_target_{} {a}, {b}, {c}, {d}", inst.imm);
    };
    let [a, b, c, d] = if export.is_compressed {
        [a, a, b, b]
    } else {
        inst.src
    };
    write!(f, " {} {a}, {b}, {c}, {d}", export.target)?;
    write_flags(
        &[
            (export.done, "done"),
            (export.is_compressed, "compr"),
            (export.has_valid_mask, "vm"),
        ],
        f,
    )
}

fn write_flags(flags: &[(bool, &str)], f: &mut Formatter<'_>) -> fmt::Result {
    let mut set = flags.iter().filter(|(is_set, _)| *is_set);
    set.try_for_each(|(_, name)| write!(f, " {name}"))
}

fn signed_hex(value: i32) -> String {
    let sign = if value < 0 { "-" } else { "" };
    format!("{sign}{:#x}", value.unsigned_abs())
}

fn counters(generation: Generation, wait: Waitcnt) -> String {
    let shown = [Counter::Load, Counter::Export, Counter::Lds]
        .into_iter()
        .filter(|&counter| wait.get(counter) != counter.capacity() || wait == Waitcnt::NONE)
        .map(|counter| format!("{}({})", counter.name(generation), wait.get(counter)));
    Vec::from_iter(shown).join(" ")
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
        (inst.clamp, "clamp"),
        (inst.omod == OutputScale::Two, "mul:2"),
        (inst.omod == OutputScale::Four, "mul:4"),
        (inst.omod == OutputScale::Half, "div:2"),
    ];
    write_flags(&flags, f)?;
    if let Some(sdwa) = Sdwa::unpack(inst.imm).filter(|_| inst.has_sdwa()) {
        return sdwa.write(inst.opcode.info(), f);
    }
    match Dpp::unpack(inst.imm) {
        Some(dpp) if inst.has_dpp() => write!(f, " {dpp}"),
        _ if inst.format() == Format::Vinterp => write!(f, " wait_exp:{}", inst.imm),
        _ => Ok(()),
    }
}
