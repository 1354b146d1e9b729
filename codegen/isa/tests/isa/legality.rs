//! Instructions that have an encoding, or look as if they had, but must not run.

use hotshade_isa::rdna::Generation::{self, *};
use hotshade_isa::rdna::{self, Dpp, DppLanes, Illegal, Inst, Opcode::*, Operand};

use crate::tools;

/// Each instruction, and part of the reason that we give.
fn illegal_on_rdna3() -> Vec<(Inst, &'static str)> {
    let (v, s) = (Operand::vgpr, Operand::sgpr);
    let changed = |mut inst: Inst, change: fn(&mut Inst)| {
        change(&mut inst);
        inst
    };
    let add = Inst::new(VAddNcU32, v(0), &[v(1), s(2)]);
    vec![
        (
            Inst::new(VFmaF32, v(0), &[s(1), s(2), s(3)]),
            "more than 2 scalar",
        ),
        (
            Inst::new(VCndmaskB32, v(0), &[Operand::LITERAL, s(2), s(3)]).with_literal(99),
            "more than 2 scalar",
        ),
        (
            Inst::new(VLshlrevB64, v(0), &[s(1), s(2)]),
            "more than 1 scalar",
        ),
        (
            Inst::new(SLoadB128, s(2), &[s(0)]),
            "4 registers cannot start at `s2`",
        ),
        (
            Inst::new(SLoadB64, s(4), &[s(1)]),
            "2 registers cannot start at `s1`",
        ),
        (
            Inst::new(SLoadB256, s(100), &[s(0)]),
            "cannot start at `s100`",
        ),
        (
            Inst::new(DsLoadB128, v(253), &[v(0)]),
            "cannot start at `v253`",
        ),
        (
            Inst::new(SAddU32, s(0), &[v(0), s(1)]),
            "source 0 cannot be `v0`",
        ),
        (
            Inst::new(VReadlaneB32, s(0), &[v(0), v(1)]),
            "source 1 cannot be `v1`",
        ),
        (
            Inst::new(BufferLoadB32, v(0), &[v(0), s(4)]).with_imm(4096),
            "outside 0..=4095",
        ),
        (
            Inst::new(ScratchLoadB32, v(0), &[v(0)]).with_imm(4096),
            "outside -4096..=4095",
        ),
        (
            Inst::new(SBufferLoadB32, s(0), &[s(4)]).with_imm(-4),
            "outside 0..=",
        ),
        (
            changed(Inst::new(VAddF16, v(128), &[v(1), v(2)]), |inst| {
                inst.vop3 = false
            }),
            "one-word encoding",
        ),
        (
            Inst::new(ImageGather4, v(0), &[v(4), s(0), s(8)]).with_imm(0x304),
            "a field that the opcode cannot",
        ),
        (
            Inst::new(VMovB32, v(0), &[s(1)]).with_imm(Dpp::new(DppLanes::RowMirror).pack()),
            "DPP with these operands",
        ),
        (changed(add, |inst| inst.vop3 = false), "one-word encoding"),
        (
            changed(add, |inst| inst.abs = 1),
            "does not take `neg` or `abs`",
        ),
    ]
}

/// The same, with those that are legal on another generation.
fn illegal() -> Vec<(Generation, Inst, &'static str)> {
    let (v, s) = (Operand::vgpr, Operand::sgpr);
    let load = Inst::new(BufferLoadB64, v(0), &[v(0), s(4)]);
    let mut constant = load;
    constant.src[2] = Operand::ZERO;
    let mut all = vec![
        (
            Rdna3,
            Inst::new(SAddF32, s(0), &[s(1), s(2)]),
            "RDNA3 lacks the opcode",
        ),
        (Rdna4, Inst::control(SBarrier, 0), "RDNA4 lacks the opcode"),
        (
            Rdna2,
            Inst::new(ScratchLoadB32, v(0), &[v(0)]).with_imm(2048),
            "outside -2048..=2047",
        ),
        (
            Rdna2,
            Inst::new(ScratchLoadB32, v(0), &[v(0), s(0)]),
            "source 1 cannot be `s0`",
        ),
        (Rdna4, constant, "source 2 cannot be `0`"),
    ];
    all.extend(
        illegal_on_rdna3()
            .into_iter()
            .map(|(inst, reason)| (Rdna3, inst, reason)),
    );
    all
}

#[test]
fn each_broken_rule_is_named() {
    for (generation, inst, reason) in illegal() {
        let error = inst.validate(generation).unwrap_err().to_string();
        assert!(error.contains(reason), "{inst:?}: {error}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_mc_refuses_them_too() {
    // The assembler cuts a buffer offset down to its field without a word.
    for (generation, inst, _) in illegal()
        .into_iter()
        .filter(|(_, inst, _)| inst.opcode != BufferLoadB32)
    {
        let text = inst.text(generation).to_string();
        let output = tools::run(&tools::llvm_mc(generation), text.as_bytes());
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("error:"),
            "{text}"
        );
    }
}

#[test]
fn each_select_of_a_pair_reads_vcc_by_itself() {
    let select = |dst, first, second| {
        let sources = [first, Operand::vgpr(second), Operand::VCC_LO];
        let mut inst = Inst::new(VCndmaskB32, Operand::vgpr(dst), &sources);
        inst.shorten(Rdna3);
        inst
    };
    let other = select(1, Operand::vgpr(3), 5);
    let pair = |x: &Inst| rdna::encode_dual(Rdna3, x, &other, &mut Vec::new());
    assert_eq!(pair(&select(0, Operand::vgpr(2), 4)), Ok(()));
    let with_scalar = select(0, Operand::sgpr(2), 4);
    assert_eq!(pair(&with_scalar), Err(Illegal::ConstantBus(2)));
    assert!(other.can_pair() && !with_scalar.can_pair());
}
