//! Finds the shaders that the registers point at, and counts what each one runs.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use hotshade_emulator::Statistics;
use hotshade_emulator::bare::{Chip, Code, Entry};
use hotshade_isa::rdna::{Features, FloatMode, Generation};

use crate::registers::{Register, Registers};

/// A shader's stage, and a hash of its instructions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(&'static str, u32);

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} shader {:08x}", self.0, self.1)
    }
}

#[derive(Default)]
pub struct Shaders {
    /// A driver uses an address again, so the words that were decoded are kept for comparison.
    decoded: HashMap<Entry, (Vec<u32>, Name, Arc<Code>)>,
    /// The launches of each, and what they ran.
    counts: BTreeMap<Name, (u64, Statistics)>,
}

/// The registers that say where one stage's code and scratch memory are.
pub struct StageRegisters {
    pub stage: &'static str,
    /// These two are followed by their high halves.
    pub program: Register,
    pub scratch_base: Register,
    /// It is followed by `RSRC2`.
    pub rsrc1: Register,
    pub scratch_size: Register,
}

impl StageRegisters {
    pub fn entry(
        &self,
        chip: &Chip,
        generation: Generation,
        registers: &Registers,
    ) -> Result<Entry> {
        let (rsrc1, rsrc2) = (registers.get(self.rsrc1), registers.get(self.rsrc1.plus(1)));
        let mut entry = Entry {
            address: registers.address(self.program, self.program.plus(1)),
            vgprs: 8 * (rsrc1.bits(0, 6) + 1),
            float_mode: FloatMode::of(rsrc1.0).with_context(|| {
                format!(
                    "the float mode in {} = {:#x} is not modelled",
                    self.rsrc1, rsrc1.0
                )
            })?,
            scratch_bytes: 0,
            scratch_ring: 0,
        };
        let (has_scratch, size) = (rsrc2.bit(0), registers.get(self.scratch_size));
        if has_scratch {
            let wave_bytes = size.bits(12, 15) * generation.pick([1024, 256, 256]);
            entry.scratch_bytes = wave_bytes / 32;
            entry.scratch_ring = u64::from(wave_bytes) * u64::from(size.bits(0, 12));
            ensure!(
                entry.scratch_ring != 0,
                "scratch memory is enabled, but {} gives none",
                self.scratch_size
            );
        }
        if has_scratch && generation.has(Features::READY_SCRATCH) {
            let ring =
                chip.words_from(registers.address(self.scratch_base, self.scratch_base.plus(1)));
            let fits = ring.is_ok_and(|ring| size_of_val(ring) as u64 >= entry.scratch_ring);
            ensure!(
                fits,
                "the memory at {} is less than {} says",
                self.scratch_base,
                self.scratch_size
            );
        }
        Ok(entry)
    }
}

impl Shaders {
    pub fn find(
        &mut self,
        chip: &Chip,
        stage: &'static str,
        entry: Entry,
    ) -> Result<(Name, Arc<Code>)> {
        let place = || format!("the {stage} shader at {:#x}", entry.address);
        let in_memory = chip.words_from(entry.address).with_context(place)?;
        if let Some((words, name, code)) = self.decoded.get(&entry)
            && in_memory
                .iter()
                .map(|word| word.load(Relaxed))
                .take(words.len())
                .eq(words.iter().copied())
        {
            return Ok((*name, code.clone()));
        }
        let words = chip.code_words(entry.address)?;
        let code = Arc::new(chip.decode(entry, &words).with_context(place)?);
        let hash = blake3::hash(bytemuck::cast_slice(&words));
        let name = Name(stage, u32::from_be_bytes(hash.as_bytes().as_chunks().0[0]));
        self.decoded.insert(entry, (words, name, code.clone()));
        Ok((name, code))
    }

    pub fn count(&mut self, name: Name, statistics: Statistics) {
        let (launches, sum) = self.counts.entry(name).or_default();
        *launches += 1;
        if statistics.racy_loads != 0 && sum.racy_loads == 0 {
            eprintln!(
                "virtual Radeon: warning: {name} loads what another wave stored before a barrier, without \
                 glc or an invalidation. Unless its buffer is declared coherent, a Radeon may give the old value."
            );
        }
        sum.add(statistics);
    }

    pub fn instructions(&self) -> u64 {
        self.counts.values().map(|(_, sum)| sum.instructions).sum()
    }

    /// A line for each shader, the slowest first, and one for all.
    pub fn table(&self) -> String {
        let row = |(name, (launches, sum)): (&Name, &(u64, Statistics))| {
            (name.to_string(), [*launches, sum.instructions, sum.cycles])
        };
        let mut rows = Vec::from_iter(self.counts.iter().map(row));
        rows.sort_by_key(|(_, [.., cycles])| std::cmp::Reverse(*cycles));
        let total = [0, 1, 2].map(|column| rows.iter().map(|row| row.1[column]).sum());
        let mut text = format!(
            "{:24} {:>9} {:>18} {:>17}\n",
            "", "launches", "wave instructions", "estimated cycles"
        );
        for (name, [launches, instructions, cycles]) in
            rows.into_iter().chain([("total".to_owned(), total)])
        {
            _ = writeln!(text, "{name:24} {launches:9} {instructions:18} {cycles:17}");
        }
        text
    }
}
