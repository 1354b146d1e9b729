//! Expressions on 16-bit and 64-bit values: clang's code for AMD's chips against its code for the host.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use half::f16;
use hotshade_device::{Device, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::hsa;
use hotshade_isa::rdna::{Features, Generation};

use super::{ALONE, WHOLE_REGISTERS, build, expect_text, path, read};
use crate::program::reflection;

const ITEMS: usize = 128;

/// Each object's name and flags. The first writes whole registers, as Hotshade does.
fn objects(generation: Generation) -> &'static [(&'static str, &'static str)] {
    let all = &[
        ("widths-whole.hsaco", WHOLE_REGISTERS),
        ("widths.hsaco", "-DTRUE16"),
    ];
    &all[..=usize::from(generation.has(Features::HALF_REGISTERS))]
}

/// For each item, three integers, three doubles, three floats and three pairs of halves.
fn inputs() -> Vec<u8> {
    const EDGES: [f64; 12] = [
        0.0,
        1.0,
        -1.0,
        0.5,
        2.5,
        -3.5,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
        6e-8,
        65504.0,
        1e-40,
    ];
    let mut state = 1u64;
    let mut noise = move || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        state ^ state >> 29
    };
    // An edge case, a small number, or any at all.
    let pick = |bits: u64, any: f64| match bits >> 20 & 3 {
        0 => EDGES[(bits >> 24) as usize % EDGES.len()],
        1 | 2 => f64::from((bits >> 32) as i32) / 5e8,
        _ if any.is_nan() => f64::NAN,
        _ => any,
    };
    let double = |bits| pick(bits, f64::from_bits(bits)).to_bits();
    let single =
        |bits| u64::from((pick(bits, f32::from_bits(bits as u32).into()) as f32).to_bits());
    let half = |bits| {
        u64::from(f16::from_f32(pick(bits, f16::from_bits(bits as u16).into()) as f32).to_bits())
    };
    let mut words = Vec::new();
    for item in 0..ITEMS {
        for kind in 0..4 {
            let mut three = [0; 3].map(|_| match kind {
                0 => (noise().cast_signed() >> (noise() % 4 * 17)).cast_unsigned(),
                1 => double(noise()),
                2 => single(noise()),
                _ => half(noise()) | half(noise()) << 16,
            });
            if item % 16 == 0 {
                three[1] = three[0];
            }
            words.extend(three);
        }
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A hash of each row of results.
fn digest(output: &[u8]) -> String {
    let hash = |row: &[u8]| {
        row.iter().fold(0x811c_9dc5u32, |hash, &byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        })
    };
    output
        .chunks(8 * ITEMS)
        .map(|row| format!("{:08x}\n", hash(row)))
        .collect()
}

/// The name and the results of each kernel of `object`, which has this many rows.
fn run(device: &mut Emulator, object: &[u8], rows: usize) -> Vec<(String, Vec<u8>)> {
    let input = device.upload(&inputs()).unwrap();
    let kernels = hsa::read(object).unwrap().kernels;
    let run_one = |entry: hsa::KernelEntry| {
        let size = entry.workgroup_size.unwrap();
        let target = device.target();
        let kernel = device
            .load(object, &reflection(target, &entry.name, size))
            .unwrap();
        let output = device.allocate((8 * ITEMS * rows) as u64).unwrap();
        let arguments = [input.0, output.0].map(u64::to_le_bytes);
        let launched = device.launch(
            kernel,
            arguments.as_flattened(),
            Workgroups::Direct([ITEMS as u32 / size[0], 1, 1]),
        );
        launched.unwrap_or_else(|error| panic!("{target} {}: {error}", entry.name));
        (
            entry.name,
            device.download(output, 8 * ITEMS * rows).unwrap(),
        )
    };
    kernels.into_iter().map(run_one).collect()
}

/// Checks the recorded kernels against the host's recorded results, and gives the mnemonics that ran.
pub fn check_recorded(generation: Generation) -> BTreeSet<&'static str> {
    let known = std::fs::read_to_string(path("widths.txt")).unwrap();
    let mut device = Emulator::new(generation.representative());
    for (file, _) in objects(generation) {
        for (name, output) in run(&mut device, &read(generation, file), known.lines().count()) {
            let wrong = digest(&output)
                .lines()
                .zip(known.lines())
                .position(|(ours, known)| ours != known);
            assert_eq!(wrong, None, "a row of `{name}` in {generation}'s {file}");
        }
    }
    device.statistics().mnemonics.clone()
}

fn host_results() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (program, input) = (folder.path().join("host"), folder.path().join("input"));
    let flags = "-O1 -w -ffp-contract=off -Xclang -ffloat16-excess-precision=none -lm -o";
    let built = Command::new("clang-22")
        .arg(path("width_host.c"))
        .args(flags.split(' '))
        .arg(&program)
        .status();
    assert!(built.expect("cannot run clang-22").success());
    std::fs::write(&input, inputs()).unwrap();
    let output = Command::new(program)
        .stdin(Stdio::from(std::fs::File::open(input).unwrap()))
        .output()
        .unwrap();
    assert!(output.status.success());
    output.stdout
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn clang_builds_rows_that_agree_with_the_host_today() {
    let known = host_results();
    expect_text("widths.txt", &digest(&known));
    let mut wrong = Vec::new();
    let each = |generation| std::iter::repeat(generation).zip(objects(generation));
    for (generation, (file, flags)) in Generation::ALL.into_iter().flat_map(each) {
        let flags = format!("{ALONE} -cl-fp32-correctly-rounded-divide-sqrt {flags}");
        let object = build(generation, "width_kernels", &flags, file);
        for (name, output) in run(
            &mut Emulator::new(generation.representative()),
            &object,
            known.len() / 8 / ITEMS,
        ) {
            let [ours, known] = [&output, &known].map(|bytes| {
                Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes))
            });
            for (row, (ours, known)) in ours.chunks(ITEMS).zip(known.chunks(ITEMS)).enumerate() {
                let item = (0..ITEMS).find(|&item| ours[item] != known[item]);
                wrong.extend(item.map(|item| {
                    format!(
                        "{generation} {file} {name}, row {row}, item {item}: {:#x}, not {:#x}",
                        ours[item], known[item]
                    )
                }));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
