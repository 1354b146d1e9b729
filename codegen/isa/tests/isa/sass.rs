//! Every form of every SASS opcode against `nvdisasm`, and the rules that it does not check.

use hotshade_isa::sass::Opcode::*;
use hotshade_isa::sass::Operand::{Constant, Immediate, Register, Uniform};
use hotshade_isa::sass::{
    self, Compare, Control, File, Inst, Opcode, Operand, Predicate, SM_80, SM_86, SM_90, Sm, Width,
};

use crate::tools::{data_path, expect_file};

fn forms(sm: &Sm) -> Vec<Inst> {
    sm.opcodes().flat_map(|opcode| sm.forms(opcode)).collect()
}

fn listing(code: &[u128], texts: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines = code.iter().zip(texts);
    lines
        .map(|(word, text)| format!("{word:032x} {text}\n"))
        .collect()
}

fn encoded_forms(sm: &Sm) -> Vec<u128> {
    forms(sm).iter().map(|inst| sm.encode(inst)).collect()
}

fn our_listing(sm: &Sm) -> Vec<String> {
    let forms = (0..).zip(forms(sm));
    listing(
        &encoded_forms(sm),
        forms.map(|(index, inst)| sm.text(&inst, 16 * index)),
    )
}

#[track_caller]
fn assert_same_lines(ours: &[String], theirs: &[String]) {
    let pairs = ours.iter().zip(theirs);
    let wrong: Vec<_> = pairs.filter(|(ours, theirs)| ours != theirs).collect();
    assert!(wrong.is_empty(), "ours, then nvdisasm's: {wrong:#?}");
    assert_eq!(ours.len(), theirs.len());
}

/// One chip of each generation has its answers recorded.
static RECORDED: [&Sm; 2] = [&SM_86, &SM_90];

fn record_name(sm: &Sm) -> String {
    format!("nvdisasm-{}.txt", sm.target)
}

#[test]
fn every_form_is_valid_and_decodes_to_itself() {
    for sm in Sm::ALL {
        for inst in forms(sm) {
            assert_eq!(sm.validate(&inst), Ok(()), "{inst} on {sm:?}");
            assert_eq!(sm.decode(sm.encode(&inst)), Ok(inst), "{inst} on {sm:?}");
        }
    }
}

#[test]
fn nvdisasm_read_the_operands_that_we_meant() {
    for sm in RECORDED {
        let theirs = std::fs::read_to_string(data_path(&record_name(sm))).unwrap();
        let theirs = Vec::from_iter(theirs.split_inclusive('\n').map(str::to_owned));
        assert_same_lines(&our_listing(sm), &theirs);
    }
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn nvdisasm_agrees_on_every_chip_today() {
    for sm in Sm::ALL {
        let code = encoded_forms(sm);
        let theirs = listing(
            &code,
            hotshade_witnesses::nvidia_tools::disassemble(&code, sm.number),
        );
        if RECORDED.contains(sm) {
            expect_file(&record_name(sm), theirs.concat().as_bytes());
        }
        assert_same_lines(&our_listing(sm), &theirs);
    }
}

#[test]
fn no_bit_is_ignored() {
    for sm in RECORDED {
        for opcode in sm.opcodes() {
            let plain = sm.forms(opcode)[0];
            for bit in 0..u128::BITS {
                let flipped = sm.decode(sm.encode(&plain) ^ 1 << bit);
                assert_ne!(flipped, Ok(plain), "bit {bit} of {plain}");
                // Neither may panic on what a damaged file holds.
                let _ = flipped.map(|inst| (sm.validate(&inst), sm.text(&inst, 0)));
            }
        }
    }
}

#[test]
fn a_chip_refuses_what_only_another_has() {
    let plain = |sm: &Sm, opcode| sm.forms(opcode)[0];
    let refusal = |sm: &Sm, inst| sm.validate(&inst).unwrap_err().to_string();
    assert!(refusal(&SM_80, plain(&SM_86, I2fp)).contains("lacks that opcode"));
    assert!(refusal(&SM_86, plain(&SM_90, Cgaerrbar)).contains("lacks that opcode"));
    assert!(refusal(&SM_86, plain(&SM_90, Tex)).contains("modifiers"));
    assert!(refusal(&SM_90, plain(&SM_86, Suld)).contains("the handle"));
    let mut double = plain(&SM_86, Dadd);
    double.control.write_scoreboard = Some(0);
    assert_eq!(SM_86.validate(&double), Ok(()));
    assert!(refusal(&SM_90, double).contains("fixed latency"));
}

/// Checks that a plain instruction is illegal after `change`.
#[track_caller]
fn check(opcode: Opcode, change: fn(&mut Inst), cause: &str) {
    let mut inst = SM_90.forms(opcode)[0];
    change(&mut inst);
    let error = SM_90.validate(&inst).expect_err(cause).to_string();
    assert!(error.contains(cause), "{inst}: {error}");
}

#[test]
fn illegal_operands_name_their_fault() {
    check(
        Iadd3,
        |it| it.src[0] = Immediate(1),
        "source 0 cannot be `0x1`",
    );
    check(
        Iadd3,
        |it| it.src[2] = Operand::None,
        "source 2 cannot be `none`",
    );
    check(Mov, |it| it.src[1] = Register(1), "source 1 cannot be `R1`");
    check(
        Mov,
        |it| it.dst = Uniform(1),
        "the destination cannot be `UR1`",
    );
    check(
        Mov,
        |it| it.src[0] = Constant { bank: 0, offset: 2 },
        "source 0",
    );
    check(
        Ffma,
        |it| it.src = [Register(0), Immediate(1), Uniform(2)],
        "only one source",
    );
    check(
        Fadd,
        |it| (it.src[1], it.neg) = (Immediate(1), 2),
        "a negation",
    );
    check(Iadd3, |it| it.abs = 1, "an absolute value");
    check(Iadd3, |it| it.neg = 3, "a negation");
    check(Iadd3, |it| it.saturate = true, "modifiers");
    check(
        Iadd3,
        |it| it.predicate_src[0] = Predicate::new(0),
        "predicates",
    );
    check(Isetp, |it| it.compare = Compare::Ltu, "that value");
    check(
        Ldg,
        |it| it.src[0] = Register(3),
        "2 registers cannot start at number 3",
    );
    check(
        Ldg,
        |it| (it.dst, it.width) = (Register(6), Width::B128),
        "4 registers",
    );
    check(
        Ldg,
        |it| (it.dst, it.width) = (Register(252), Width::B128),
        "4 registers",
    );
    check(Ldg, |it| it.uniform = None, "global descriptor");
    check(Ldg, |it| it.offset = 1 << 23, "offset");
    check(AtomsCas, |it| it.src[2] = Register(20), "2 registers");
    check(Bra, |it| it.offset = 8, "offset");
    check(Bsync, |it| it.src[0] = Operand::Barrier(16), "`B16`");
}

#[test]
fn illegal_control_bits_name_their_fault() {
    check(Errbar, |it| it.control.stall = 1, "a stall of zero");
    check(Mov, |it| it.control.stall = 12, "must yield");
    check(Mov, |it| it.control = Control::stall(16), "at most 15");
    check(
        Ldg,
        |it| it.control.write_scoreboard = Some(6),
        "six scoreboards",
    );
    check(
        Mov,
        |it| it.control.read_scoreboard = Some(0),
        "fixed latency",
    );
    check(
        Stg,
        |it| it.control.write_scoreboard = Some(0),
        "without a result",
    );
}

#[test]
fn accesses_have_their_widths() {
    let list = |accesses: sass::Accesses| -> Vec<_> {
        accesses
            .iter()
            .map(|it| (it.file, it.first, it.count))
            .collect()
    };
    let mut store = SM_90.forms(Stg)[0];
    (store.width, store.guard) = (Width::B128, !Predicate::new(2));
    let reads = [
        (File::Predicate, 2, 1),
        (File::Register, 12, 2),
        (File::Uniform, 4, 2),
        (File::Register, 16, 4),
    ];
    assert_eq!(list(store.reads()), reads);
    assert_eq!(list(store.writes()), []);
    let product = Inst::with(
        ImadWide,
        Register(2),
        &[Operand::RZ, Immediate(4), Register(6)],
    );
    assert_eq!(list(product.reads()), [(File::Register, 6, 2)]);
    assert_eq!(list(product.writes()), [(File::Register, 2, 2)]);
}

#[test]
fn a_scheduler_never_leaves_less_than_the_emulator_asks() {
    use sass::Dependency::*;
    for (sm, producer) in RECORDED
        .iter()
        .flat_map(|sm| sm.opcodes().map(move |it| (sm, it)))
    {
        assert!(producer.min_stall() >= sm.least_stall(producer));
        for &consumer in Opcode::ALL {
            for dependency in [Register, Uniform, Predicate, Guard, Overwrite] {
                let least = sm.least_latency(producer, consumer, dependency);
                assert!(
                    (least..=Control::MAX_STALL)
                        .contains(&sass::latency(producer, consumer, dependency))
                );
            }
        }
    }
}
