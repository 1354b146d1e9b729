//! Legal instructions that cover every opcode, and every field of every format.

use std::collections::BTreeMap;

use hotshade_isa::rdna::{
    Accepts, Addressing, Class, DataFormat, Dim, Dpp, DppLanes, Export, ExportTarget, Format,
    Generation, ImageControl, Inst, Opcode, Operand, OutputScale, Part, Scope, Sdwa, Slot, Traits,
    Unused,
};

/// A legal VOP3 or only form of `opcode`, with a different register in each slot.
fn plain(generation: Generation, opcode: Opcode) -> Inst {
    let info = opcode.info();
    let operand = |slot: Slot, position: u16| match slot.accepts {
        Accepts::Nothing => Operand::NONE,
        Accepts::Literal => Operand::LITERAL,
        _ if info.class == Class::Wait => Operand::NULL,
        Accepts::Vgpr | Accepts::Any => Operand::vgpr(1 + 21 * position),
        _ => Operand::sgpr(4 + 16 * position),
    };
    let source = |i: usize| operand(info.src[i], i as u16 + 2);
    let mut inst = Inst::new(opcode, operand(info.dst[0], 0), &[0, 1, 2, 3].map(source));
    inst.carry = operand(info.dst[1], 1);
    if info.class == Class::VmemAtomic && info.format != Format::Global {
        inst.dst = inst.src[3];
    }
    match info.format {
        Format::Scratch if generation == Generation::Rdna2 => inst.src[1] = Operand::NONE,
        _ if matches!(opcode, Opcode::VInterpAttrMovF32 | Opcode::SBarrierSignal) => {
            inst.src[0] = Operand::ZERO
        }
        Format::Mtbuf => inst.data_format = DataFormat(57),
        Format::Mimg if opcode == Opcode::ImageAtomicCmpswap => image(&mut inst, Dim::D2, 3),
        Format::Mimg => image(&mut inst, Dim::D2, 1),
        _ => {}
    }
    inst.imm = inst.imm.max(*opcode.immediate_range(generation).start());
    inst.with_literal(if inst.has_literal() { 0x1234 } else { 0 })
}

fn image(inst: &mut Inst, dim: Dim, dmask: u8) {
    if inst.format() == Format::Mimg {
        let unorm = dim == Dim::D3;
        inst.imm = ImageControl { dim, dmask, unorm }.pack();
    }
}

fn scatter(inst: &mut Inst, dim: Dim) {
    if inst.format() == Format::Mimg {
        image(inst, dim, ImageControl::unpack(inst.imm).dmask);
        *inst = inst.with_addresses(&[9, 200, 7, 31, 150].map(Operand::vgpr));
    }
}

/// Gives a short vector instruction a DPP or SDWA word.
fn extend(inst: &mut Inst, imm: i32) {
    if inst.opcode.info().format.is_short_valu() {
        *inst = short(Generation::Rdna2, *inst).with_imm(imm);
    }
}

fn dpp(inst: &mut Inst, dpp: Dpp) {
    extend(inst, dpp.pack());
}

fn sdwa(inst: &mut Inst, result: (Part, Unused), sources: [(Part, bool); 2]) {
    extend(inst, Sdwa { result, sources }.pack());
}

const WHOLE: (Part, bool) = (Part::WHOLE, false);

fn export(inst: &mut Inst, target: ExportTarget, done: bool) {
    if inst.opcode == Opcode::Exp {
        inst.imm = Export::new(target, done).pack();
    }
}

fn flag_export(inst: &mut Inst, is_compressed: bool) {
    if inst.opcode == Opcode::Exp {
        let plain = Export::new(ExportTarget::Color(1), true);
        inst.imm = Export {
            is_compressed,
            has_valid_mask: true,
            ..plain
        }
        .pack();
        if is_compressed {
            inst.src[2..].fill(Operand::NONE);
        }
    }
}

/// Ways to vary an instruction. Those that give an illegal one are dropped.
const VARIATIONS: &[fn(&mut Inst)] = &[
    |inst| inst.imm = 0x123,
    |inst| (inst.src[0], inst.literal) = (Operand::LITERAL, 0x4321),
    |inst| (inst.src[1], inst.literal, inst.neg) = (Operand::LITERAL, 0x4321, 2),
    |inst| inst.src[0] = Operand::inline_constant(-16i32 as u32).unwrap(),
    |inst| inst.src[0] = Operand::inline_constant((-4f32).to_bits()).unwrap(),
    |inst| inst.src[0] = Operand::EXEC_LO,
    |inst| inst.src[0] = Operand::vgpr(200),
    |inst| inst.src[1] = Operand::M0,
    |inst| inst.src[2] = Operand::ZERO,
    |inst| (inst.src[1], inst.imm) = (Operand::NULL, 8),
    |inst| inst.src[0] = Operand::NONE,
    |inst| (inst.src[0], inst.src[1]) = (Operand::NONE, Operand::sgpr(8)),
    |inst| inst.src[1] = Operand::NONE,
    |inst| inst.src[..2].fill(Operand::NONE),
    |inst| inst.dst = Operand::NONE,
    |inst| inst.dst = Operand::vgpr(255),
    |inst| inst.carry = Operand::NULL,
    |inst| (inst.neg, inst.abs) = (1, 1),
    |inst| (inst.neg, inst.abs) = (2, 4),
    |inst| inst.op_sel = 1,
    |inst| inst.op_sel = 2,
    |inst| inst.op_sel = 8,
    |inst| inst.clamp = true,
    |inst| inst.omod = OutputScale::Half,
    |inst| inst.glc = inst.opcode.info().class != Class::VmemAtomic,
    |inst| inst.slc = true,
    |inst| inst.dlc = true,
    |inst| inst.scope = Scope::ShaderEngine,
    |inst| (inst.scope, inst.slc) = (Scope::System, true),
    |inst| {
        sdwa(
            inst,
            (Part::half(1), Unused::Kept),
            [(Part::byte(2), false), WHOLE],
        )
    },
    |inst| {
        sdwa(
            inst,
            (Part::WHOLE, Unused::Zero),
            [WHOLE, (Part::half(0), true)],
        )
    },
    |inst| {
        sdwa(
            inst,
            (Part::WHOLE, Unused::Zero),
            [(Part::half(1), false), WHOLE],
        );
        (inst.src[0], inst.neg) = (Operand::sgpr(7), 1);
    },
    |inst| export(inst, ExportTarget::Parameter(31), false),
    |inst| export(inst, ExportTarget::Null, true),
    |inst| flag_export(inst, false),
    |inst| flag_export(inst, true),
    |inst| inst.op_sel = 4,
    |inst| inst.op_sel_hi = 2,
    |inst| inst.op_sel_hi = 5,
    |inst| (inst.src[0], inst.literal) = (Operand::LITERAL, 0x3c00),
    |inst| (inst.src[0], inst.literal) = (Operand::LITERAL, 0x3ff0_0000),
    |inst| inst.addressing = Addressing::Index,
    |inst| inst.addressing = Addressing::IndexAndOffset,
    |inst| image(inst, Dim::D3, 15),
    |inst| image(inst, Dim::D1Array, 3),
    |inst| image(inst, Dim::D2MsaaArray, 13),
    |inst| image(inst, Dim::D1, 8),
    |inst| scatter(inst, Dim::Cube),
    |inst| scatter(inst, Dim::D2Array),
    |inst| export(inst, ExportTarget::Color(7), true),
    |inst| export(inst, ExportTarget::Depth, false),
    |inst| export(inst, ExportTarget::Position(3), true),
    |inst| export(inst, ExportTarget::Primitive, true),
    |inst| export(inst, ExportTarget::DualSource(1), false),
    |inst| dpp(inst, Dpp::new(DppLanes::Quad([1, 0, 3, 2]))),
    |inst| {
        dpp(
            inst,
            Dpp {
                row_mask: 2,
                bound_ctrl: false,
                ..Dpp::new(DppLanes::RowShiftRight(3))
            },
        );
        (inst.neg, inst.abs) = (1, 2);
    },
    |inst| {
        dpp(
            inst,
            Dpp {
                bank_mask: 5,
                fetch_inactive: false,
                ..Dpp::new(DppLanes::RowMirror)
            },
        )
    },
];

/// `inst` with its masks in `vcc_lo`, and shortened.
fn short(generation: Generation, mut inst: Inst) -> Inst {
    let info = inst.opcode.info();
    if info.format == Format::Vopc && !info.has(Traits::SETS_EXEC) {
        inst.dst = Operand::VCC_LO;
    }
    if info.format == Format::Vop2 && info.src[2].accepts == Accepts::Sgpr {
        inst.src[2] = Operand::VCC_LO;
        inst.carry = if inst.carry.is_sgpr() {
            Operand::VCC_LO
        } else {
            inst.carry
        };
    }
    inst.shorten(generation);
    inst
}

/// Every opcode in each of its forms, and the variations of one opcode of each shape.
pub fn all(generation: Generation) -> Vec<Inst> {
    let mut shapes = Vec::new();
    let mut samples = BTreeMap::new();
    for &opcode in Opcode::ALL
        .iter()
        .filter(|opcode| opcode.exists_on(generation))
    {
        let info = opcode.info();
        let mut insts = vec![plain(generation, opcode)];
        assert_eq!(
            insts[0].validate(generation),
            Ok(()),
            "{generation} {opcode}"
        );
        let shape = (info.format, info.class, info.dst, info.src, info.traits);
        if !shapes.contains(&shape) {
            shapes.push(shape);
            let (least, most) = opcode.immediate_range(generation).into_inner();
            insts.extend([least, most].map(|imm| insts[0].with_imm(imm)));
            insts.extend(VARIATIONS.iter().map(|vary| {
                let mut inst = plain(generation, opcode);
                vary(&mut inst);
                inst
            }));
        }
        insts.retain(|inst| inst.validate(generation).is_ok());
        let forms = insts
            .iter()
            .flat_map(|&inst| [inst, short(generation, inst)]);
        samples.extend(forms.map(|inst| (inst.text(generation).to_string(), inst)));
    }
    samples.into_values().collect()
}
