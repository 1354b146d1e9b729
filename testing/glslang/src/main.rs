//! `random-glsl FIRST COUNT` compares the programs with those seeds, and `random-glsl SEED` prints one.

use anyhow::{Result, bail, ensure};
use hotshade_glslang::{Witness, generate};

/// So many go to one run of glslc, which is slow to start.
const BATCH: u64 = 250;

fn main() -> Result<()> {
    let numbers = std::env::args().skip(1).map(|argument| argument.parse());
    let (first, count) = match numbers.collect::<Result<Vec<u64>, _>>().as_deref() {
        Ok(&[seed]) => {
            print!("{}", generate(seed));
            return Ok(());
        }
        Ok(&[first, count]) => (first, count),
        _ => bail!("usage: random-glsl FIRST COUNT, or random-glsl SEED"),
    };
    let (witness, end, mut failed) = (Witness::open()?, first.saturating_add(count), 0);
    for start in (first..end).step_by(BATCH as usize) {
        let seeds = start..end.min(start + BATCH);
        let outcomes = witness.compare(&Vec::from_iter(seeds.clone().map(generate)))?;
        for (seed, error) in seeds
            .clone()
            .zip(outcomes)
            .filter_map(|(seed, outcome)| Some((seed, outcome.err()?)))
        {
            println!("seed {seed}: {error:#}");
            failed += 1;
        }
        eprintln!("{} programs, of which {failed} failed", seeds.end - first);
    }
    ensure!(failed == 0, "{failed} programs failed");
    Ok(())
}
