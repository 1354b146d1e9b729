//! wgpu programs whose results must be lavapipe's.
//!
//! Its answers are in `tests/data`. The ignored tests ask lavapipe again, and with `UPDATE_EXPECT=1`
//! rewrite them: `env $(testing/install/lavapipe) cargo test -p hotshade-wgpu -- --ignored`.

mod commands;
mod fragments;
mod gpu;
mod interfaces;
mod native;
mod radeon;
mod render;
mod textures;
mod vertices;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use base64::prelude::*;

use crate::gpu::Gpu;

type Program = dyn Fn(&Gpu) -> Vec<f32>;

/// A program, and how far each of its results may be from lavapipe's.
struct Case {
    name: String,
    tolerance: f32,
    draws: bool,
    run: Box<Program>,
}

impl Case {
    pub fn compute(
        name: impl ToString,
        tolerance: f32,
        run: impl Fn(&Gpu) -> Vec<f32> + 'static,
    ) -> Self {
        Self {
            name: name.to_string(),
            tolerance,
            draws: false,
            run: Box::new(run),
        }
    }

    pub fn render(
        name: impl ToString,
        tolerance: f32,
        run: impl Fn(&Gpu) -> Vec<f32> + 'static,
    ) -> Self {
        Self {
            draws: true,
            ..Self::compute(name, tolerance, run)
        }
    }

    fn fault(&self, found: &[f32], expected: &[f32]) -> Option<String> {
        let agree = |found: f32, expected: f32| {
            found == expected
                || (found - expected).abs() <= self.tolerance * expected.abs().max(1.0)
        };
        if found.len() != expected.len() {
            return Some(format!(
                "{}: {} results, not {}",
                self.name,
                found.len(),
                expected.len()
            ));
        }
        let wrong =
            Vec::from_iter((0..found.len()).filter(|&index| !agree(found[index], expected[index])));
        let first = *wrong.first()?;
        Some(format!(
            "{}: {} of {} differ; number {first} is {}, not {}",
            self.name,
            wrong.len(),
            found.len(),
            found[first],
            expected[first]
        ))
    }
}

fn path(group: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/data/{group}.txt"))
}

/// A line for each case: its name, a tab, and its results as compressed `f32`s in base64.
fn answers(group: &str) -> BTreeMap<String, Vec<f32>> {
    let answer = |line: &str| {
        let (name, text) = line.split_once('\t').unwrap();
        let bytes = miniz_oxide::inflate::decompress_to_vec(&BASE64_STANDARD.decode(text).unwrap())
            .unwrap();
        (name.to_owned(), bytemuck::pod_collect_to_vec(&bytes))
    };
    fs::read_to_string(path(group))
        .unwrap()
        .lines()
        .map(answer)
        .collect()
}

fn compare(group: &str, cases: &[Case], gpus: impl IntoIterator<Item = Gpu>) {
    assert_eq!(
        answers(group).len(),
        cases.len(),
        "each case has a name of its own, and an answer"
    );
    compare_some(group, cases, gpus);
}

fn compare_some(group: &str, cases: &[Case], gpus: impl IntoIterator<Item = Gpu>) {
    let answers = answers(group);
    let mut faults = Vec::new();
    for gpu in gpus {
        for case in cases.iter().filter(|case| gpu.can_draw() || !case.draws) {
            println!("{}: {}", gpu.name, case.name);
            let expected = &answers[&case.name];
            assert!(
                expected.iter().any(|&result| result != expected[0]),
                "`{}` shows nothing",
                case.name
            );
            faults.extend(
                case.fault(&(case.run)(&gpu), expected)
                    .map(|fault| format!("{}: {fault}", gpu.name)),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn ask_lavapipe(group: &str, cases: &[Case]) {
    let gpu = Gpu::stock("llvmpipe");
    if std::env::var_os("UPDATE_EXPECT").is_none() {
        // The second wrapped device runs only pipelines that were made from the first one's log.
        let directory = tempfile::tempdir().unwrap();
        let wrapped = (0..2).map(|_| Gpu::wrapped(directory.path()));
        return compare(group, cases, std::iter::once(gpu).chain(wrapped));
    }
    let line = |case: &Case| {
        println!("{}", case.name);
        let packed =
            miniz_oxide::deflate::compress_to_vec(bytemuck::cast_slice(&(case.run)(&gpu)), 9);
        format!("{}\t{}\n", case.name, BASE64_STANDARD.encode(packed))
    };
    fs::write(path(group), String::from_iter(cases.iter().map(line))).unwrap();
}

macro_rules! groups {
    ($($group:ident)*) => {
        mod emulator {$(
            #[test]
            fn $group() {
                crate::compare(stringify!($group), &crate::$group::cases(), crate::Gpu::emulated());
            }
        )*}

        mod lavapipe {$(
            #[test]
            #[ignore = "needs lavapipe"]
            fn $group() {
                crate::ask_lavapipe(stringify!($group), &crate::$group::cases());
            }
        )*}

        mod on_radeon {$(
            #[test]
            #[ignore = "needs Debian's Mesa"]
            fn $group() {
                crate::radeon::compare(stringify!($group), crate::$group::cases());
            }
        )*}
    };
}

groups!(commands fragments interfaces textures vertices);
