//! Short, seeded runs of both fuzzers, and what longer ones found.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use hotshade_fuzz::programs::{Runner, Trial, check_file};
use hotshade_fuzz::{panics, parsers};
use rayon::prelude::*;

fn run_programs(seeds: std::ops::Range<u64>, witness: Option<&dyn Runner>) {
    seeds.into_par_iter().for_each(|seed| {
        if let Err(failure) = Trial::new(seed, witness).run() {
            panic!("seed {seed}: {failure}");
        }
    });
}

#[test]
fn random_programs_agree() {
    run_programs(0..500, None);
}

#[cfg(feature = "vulkan")]
#[test]
#[ignore = "needs lavapipe: see testing/install/lavapipe"]
fn random_programs_agree_with_lavapipe() {
    run_programs(
        500..600,
        Some(&hotshade_fuzz::programs::Vulkan::open().unwrap()),
    );
}

/// Answers as Hotshade does, unless the program has this text.
struct Faulty(&'static str);

impl std::fmt::Display for Faulty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a faulty compiler")
    }
}

impl Runner for Faulty {
    fn run(&self, shader: &hotshade::Shader, text: &str) -> anyhow::Result<Vec<u8>> {
        let mut answer = hotshade_fuzz::programs::Configuration::all()[0].run(shader, text)?;
        answer[0] ^= u8::from(text.contains(self.0));
        Ok(answer)
    }
}

#[test]
fn a_wrong_answer_becomes_a_small_file_test_that_fails() {
    let witness = Faulty("switch");
    let trials = (0..).map(|seed| Trial::new(seed, Some(&witness)));
    let mut failures = trials.filter_map(|trial| Some((trial.run().err()?, trial)));
    let (failure, trial) = failures.next().unwrap();
    let file = trial.reduce(&failure);
    assert!(file.contains("switch") && file.len() < 1200, "{file}");
    assert!(check_file(&file).unwrap_err().contains("not the file's"));
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    Vec::from_iter(entries.map(|entry| entry.unwrap().path()))
}

#[test]
fn reduced_programs_give_their_answers() {
    for path in files_in("filetests") {
        let text = fs::read_to_string(&path).unwrap();
        check_file(&text).unwrap_or_else(|why| panic!("{}: {why}", path.display()));
    }
}

#[test]
fn inputs_that_once_panicked_are_refused() {
    for path in files_in("findings") {
        let name = path.file_name().unwrap().to_string_lossy();
        let parser = parsers::ALL
            .iter()
            .find(|parser| name.starts_with(parser.name));
        assert!(!(parser.unwrap().run)(&fs::read(&path).unwrap()), "{name}");
    }
}

fn mutate(seed: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    let [at, from] = [(); 2].map(|()| random.usize(..bytes.len()));
    match random.u8(..5) {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= 1 << random.u8(..8),
        2 => bytes[at] = [0, 0x7f, 0x80, 0xff][random.usize(..4)],
        3 => drop(bytes.drain(at..seed.len().min(at + 8))),
        _ => drop(bytes.splice(at..at, seed[from..].iter().take(12).copied())),
    }
    bytes
}

#[test]
fn parsers_accept_their_seeds_and_survive_mutations() {
    panics::watch();
    parsers::ALL.par_iter().for_each(|parser| {
        let (seeds, mut random) = ((parser.seeds)(), Rng::with_seed(0));
        let accepted = seeds.iter().filter(|seed| (parser.run)(seed)).count();
        assert!(2 * accepted >= seeds.len().max(1), "{}", parser.name);
        for seed in seeds.iter().cycle().take(400) {
            (parser.run)(&mutate(seed, &mut random));
        }
    });
}
