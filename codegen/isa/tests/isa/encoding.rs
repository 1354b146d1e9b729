//! Encoding, decoding and printing.

use std::collections::HashMap;

use hotshade_isa::rdna::Generation::{self, *};
use hotshade_isa::rdna::{
    self, Counter, DecodeError, Depctr, Features, Inst, Opcode, Operand, Waitcnt,
};

use crate::{samples, tools};

/// For RDNA3. The other generations meet llvm-mc only in the test of neighbours.
const ANSWERS: &str = "llvm-mc.txt";

const fn v(number: u16) -> Operand {
    Operand::vgpr(number)
}

const fn s(number: u16) -> Operand {
    Operand::sgpr(number)
}

fn encoded(generation: Generation, inst: &Inst) -> Vec<u32> {
    let mut words = Vec::new();
    rdna::encode(generation, inst, &mut words);
    words
}

fn hex(words: &[u32]) -> String {
    let words: Vec<String> = words.iter().map(|word| format!("{word:08x}")).collect();
    words.join(" ")
}

/// Each sample's text and words, as we make them.
fn ours(generation: Generation) -> Vec<(String, Vec<u32>)> {
    let short = |opcode, dst, sources: &[Operand]| {
        let mut inst = Inst::new(opcode, dst, sources).with_literal(0x1234);
        inst.shorten(generation);
        inst
    };
    let pairs = [
        [
            short(Opcode::VMovB32, v(0), &[s(3)]),
            short(Opcode::VFmacF32, v(3), &[v(4), v(5)]),
        ],
        [
            short(Opcode::VFmamkF32, v(7), &[v(1), Operand::LITERAL, v(2)]),
            short(Opcode::VCndmaskB32, v(2), &[v(4), v(5), Operand::VCC_LO]),
        ],
    ];
    let duals = pairs
        .iter()
        .filter(|_| generation.has(Features::PAIRS))
        .map(|[x, y]| {
            let mut words = Vec::new();
            rdna::encode_dual(generation, x, y, &mut words).unwrap();
            (rdna::decode(generation, &words).unwrap().to_string(), words)
        });
    let singles = samples::all(generation).into_iter().map(|inst| {
        (
            inst.text(generation).to_string(),
            encoded(generation, &inst),
        )
    });
    singles.chain(duals).collect()
}

#[test]
fn text_and_words_agree_with_llvm_mc() {
    let answers = std::fs::read_to_string(tools::data_path(ANSWERS)).unwrap();
    let answers: HashMap<&str, &str> = answers
        .lines()
        .filter_map(|line| line.split_once(" ; "))
        .collect();
    for (text, words) in ours(Rdna3) {
        assert_eq!(answers.get(&*text).copied(), Some(&*hex(&words)), "{text}");
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn the_recorded_answers_are_llvm_mcs() {
    let texts: Vec<String> = ours(Rdna3).into_iter().map(|(text, _)| text).collect();
    let answers = texts.iter().zip(tools::assemble(Rdna3, &texts));
    let lines: Vec<String> = answers
        .map(|(text, words)| format!("{text} ; {}\n", hex(&words)))
        .collect();
    tools::expect_file(ANSWERS, lines.concat().as_bytes());
}

#[test]
fn decoding_undoes_encoding() {
    let samples = |generation| {
        samples::all(generation)
            .into_iter()
            .map(move |inst| (generation, inst))
    };
    for (generation, inst) in Generation::ALL.into_iter().flat_map(samples) {
        let words = encoded(generation, &inst);
        let decoded = rdna::decode(generation, &words).unwrap();
        assert_eq!(
            (decoded.inst, decoded.words, inst.words(generation)),
            (inst, words.len(), words.len())
        );
        assert_eq!(
            rdna::decode(generation, &words[..words.len() - 1]),
            Err(DecodeError::Truncated)
        );
    }
}

/// Flipping each bit of each sample reaches the edges of every field and every rule.
#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_mc_accepts_every_neighbour_that_we_call_legal() {
    let different = Vec::from_iter(Generation::ALL.into_iter().flat_map(neighbours_that_differ));
    assert!(different.is_empty(), "{:.6000}", different.join("\n"));
}

fn neighbours_that_differ(generation: Generation) -> Vec<String> {
    let (mut texts, mut expected): (Vec<_>, Vec<_>) = ours(generation).into_iter().unzip();
    for mut words in expected.clone() {
        let bits = 32 * words.len().min(generation.pick([2, 2, 3]));
        words.extend([0x2345, 0x2345]);
        for bit in 0..bits {
            let mut flipped = words.clone();
            flipped[bit / 32] ^= 1 << (bit % 32);
            let Ok(decoded) = rdna::decode(generation, &flipped) else {
                continue;
            };
            flipped.truncate(decoded.words);
            if let Some(second) = &decoded.dual {
                // The pair's decoder ignores the second source of a move.
                flipped.clear();
                rdna::encode_dual(generation, &decoded.inst, second, &mut flipped).ok();
            }
            if decoded.validate().is_ok() {
                texts.push(decoded.to_string());
                expected.push(flipped);
            }
        }
    }
    assert!(texts.len() > 20_000);
    let answers = texts
        .iter()
        .zip(expected)
        .zip(tools::assemble(generation, &texts));
    let mut different = Vec::from_iter(answers.filter(|((_, ours), theirs)| ours != theirs));
    different.dedup_by_key(|((text, _), _)| text.split(' ').next());
    different
        .into_iter()
        .map(|((text, ours), theirs)| {
            format!("{generation} {text}: {}, not {}", hex(&ours), hex(&theirs))
        })
        .collect()
}

#[test]
fn shortening_swaps_sources_and_picks_fma_forms() {
    use Opcode::*;
    let check = |opcode, dst, sources: &[Operand], expected: &str| {
        let mut inst = Inst::new(opcode, dst, sources).with_literal(0x77);
        inst.shorten(Rdna3);
        assert_eq!(
            (&*inst.text(Rdna3).to_string(), inst.validate(Rdna3)),
            (expected, Ok(()))
        );
    };
    let (k, vcc) = (Operand::LITERAL, Operand::VCC_LO);
    check(VSubF32, v(0), &[v(1), s(2)], "v_subrev_f32_e32 v0, s2, v1");
    check(
        VCmpLtU32,
        vcc,
        &[v(1), k],
        "v_cmp_gt_u32_e32 vcc_lo, 0x77, v1",
    );
    check(VCmpLtU32, s(4), &[v(1), k], "v_cmp_lt_u32_e64 s4, v1, 0x77");
    check(
        VLshlrevB32,
        v(0),
        &[v(1), s(2)],
        "v_lshlrev_b32_e64 v0, v1, s2",
    );
    check(
        VCndmaskB32,
        v(0),
        &[v(1), v(2), s(3)],
        "v_cndmask_b32_e64 v0, v1, v2, s3",
    );
    check(
        VFmaF32,
        v(0),
        &[v(1), s(2), v(0)],
        "v_fmac_f32_e32 v0, s2, v1",
    );
    check(
        VFmaF32,
        v(0),
        &[v(1), s(2), k],
        "v_fmaak_f32 v0, s2, v1, 0x77",
    );
    check(
        VFmaF32,
        v(0),
        &[k, s(2), v(3)],
        "v_fmamk_f32 v0, s2, 0x77, v3",
    );
    check(
        VFmaF32,
        v(0),
        &[v(1), v(2), v(3)],
        "v_fma_f32 v0, v1, v2, v3",
    );
    check(VCvtF16F32, v(128), &[v(1)], "v_cvt_f16_f32_e64 v128.l, v1");
    check(
        VAddF16,
        v(0),
        &[v(1), v(127)],
        "v_add_f16_e32 v0.l, v1.l, v127.l",
    );
    check(
        VAddF16,
        v(0),
        &[v(1), v(128)],
        "v_add_f16_e64 v0.l, v1.l, v128.l",
    );
    check(
        VCmpLtF16,
        vcc,
        &[v(128), v(1)],
        "v_cmp_lt_f16_e64 vcc_lo, v128.l, v1.l",
    );
    check(
        VFmaF16,
        v(0),
        &[v(1), v(2), v(0)],
        "v_fmac_f16_e32 v0.l, v1.l, v2.l",
    );
    check(
        VFmaF16,
        v(0),
        &[v(129), v(2), v(0)],
        "v_fma_f16 v0.l, v129.l, v2.l, v0.l",
    );
}

#[test]
fn reads_and_writes_cover_tuples_and_implied_registers() {
    use Opcode::*;
    let check = |inst: Inst, expected: &str| {
        let reads: Vec<String> = inst.reads().map(|range| range.to_string()).collect();
        let writes: Vec<String> = inst.writes().map(|range| range.to_string()).collect();
        assert_eq!(
            format!("{} <- {}", writes.join(" "), reads.join(" ")),
            expected
        );
    };
    check(
        Inst::new(BufferLoadB96, v(4), &[v(1), s(8)]),
        "v[4:6] <- v1 s[8:11]",
    );
    check(Inst::new(GlobalLoadB32, v(4), &[v(1)]), "v4 <- v[1:2]");
    check(
        Inst::new(VFmacF32, v(4), &[Operand::ZERO, v(1)]),
        "v4 <- v1 v4",
    );
    check(Inst::new(VSwapB32, v(4), &[v(1)]), "v4 v1 <- v1 v4");
    check(
        Inst::new(SAndSaveexecB32, s(4), &[s(1)]),
        "s4 exec_lo <- s1",
    );
    check(Inst::control(SCbranchVccz, 1), " <- vcc_lo");
    check(Inst::new(LdsParamLoad, v(4), &[]), "v4 <- m0");
    let control = rdna::ImageControl {
        dim: rdna::Dim::Cube,
        dmask: 0b1101,
        unorm: false,
    };
    let sample = Inst::new(ImageSampleD, v(4), &[v(10), s(8), s(16)]).with_imm(control.pack());
    check(
        sample.with_addresses(&[v(10), v(11)]),
        "v[4:6] <- v[10:16] s[8:15] s[16:19]",
    );
    check(
        sample.with_addresses(&[v(10), v(1), v(20)]),
        "v[4:6] <- v10 s[8:15] s[16:19] v1 v20 v21 v[22:24]",
    );
}

#[test]
fn inline_constants_round_trip() {
    let inline: Vec<Operand> = (0..512)
        .map(Operand::from_code)
        .filter(|o| o.is_inline())
        .collect();
    assert_eq!(inline.len(), 81 + 9);
    for operand in inline {
        assert_eq!(
            Operand::inline_constant(operand.inline_bits().unwrap()),
            Some(operand)
        );
    }
    for bits in [65, -17i32 as u32, (-0f32).to_bits(), 0xbe22_f983] {
        assert_eq!(Operand::inline_constant(bits), None);
    }
    for bits in
        (0..1024u32).flat_map(|top| (-70..70).map(move |low| (top << 22).wrapping_add_signed(low)))
    {
        let inline = Operand::inline_constant(bits);
        assert!(inline.is_none_or(|inline| inline.inline_bits() == Some(bits)));
    }
}

#[test]
fn waits_take_each_generations_instructions() {
    use Opcode::*;
    let wait = Waitcnt::NONE
        .with(Counter::Load, 17)
        .with(Counter::Lds, 2)
        .with(Counter::Store, 0);
    for (generation, expected) in [
        (Rdna2, [(SWaitcnt, 0x4271), (SWaitcntVscnt, 0)]),
        (Rdna3, [(SWaitcnt, 0x4427), (SWaitcntVscnt, 0)]),
        (Rdna4, [(SWaitLoadcntDscnt, 0x1102), (SWaitStorecnt, 0)]),
    ] {
        let mut emitted = Vec::new();
        wait.emit(generation, |opcode, imm| emitted.push((opcode, imm)));
        assert_eq!(emitted, expected);
        let [first, second] =
            expected.map(|(opcode, imm)| Waitcnt::of(generation, &Inst::control(opcode, imm)));
        assert_eq!(first.and(second).and(wait), first.and(second));
    }
    assert_eq!(Depctr::VALU_RESULTS.inst().imm, 0x0fff);
}

#[test]
fn opcodes_are_found_by_index_and_mnemonic() {
    for &opcode in Opcode::ALL {
        assert_eq!(Opcode::ALL[opcode as usize], opcode);
        assert_eq!(Opcode::from_mnemonic(opcode.mnemonic()), Some(opcode));
        let name = format!("{opcode:?}").to_lowercase();
        assert_eq!(name, opcode.mnemonic().replace('_', ""));
        if let Some(swapped) = opcode.info().swapped {
            assert_eq!(swapped.info().swapped, Some(opcode));
        }
    }
}
