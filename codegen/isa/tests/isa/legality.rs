//! Instructions that have an encoding, or look as if they had, but must not run.

use hotshade_isa::rdna::{Dpp, DppLanes, Inst, Opcode::*, Operand};

use crate::tools;

/// Each instruction, and part of the reason that we give.
fn illegal() -> Vec<(Inst, &'static str)> {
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

#[test]
fn each_broken_rule_is_named() {
    for (inst, reason) in illegal() {
        let error = inst.validate().unwrap_err().to_string();
        assert!(error.contains(reason), "{inst}: {error}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_mc_refuses_them_too() {
    // The assembler cuts a buffer offset down to its field without a word.
    for (inst, _) in illegal()
        .iter()
        .filter(|(inst, _)| inst.opcode != BufferLoadB32)
    {
        let output = tools::run(tools::LLVM_MC, inst.to_string().as_bytes());
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("error:"),
            "{inst}"
        );
    }
}
