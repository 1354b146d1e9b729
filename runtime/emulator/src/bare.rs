//! A Radeon without Hotshade's ABI, for a real driver to run on.
//!
//! The driver chooses the addresses, code is whatever lies at one, and a wave starts with what the
//! registers say. The waves, the texture unit, the rasteriser and all checks are those of the
//! [`Emulator`](crate::Emulator).

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hotshade_device::{Address, Error, Rectangle};
use hotshade_isa::hsa::KernelDescriptor;
use hotshade_isa::rdna::{Class, FloatMode, Opcode, Operand, Processor};

pub use crate::graphics::{
    Attachments, Bound, ColorLayers, Drawing, Layers, ParameterSource, sample_positions,
};
use crate::launch::Launch;
use crate::memory::Memory;
pub use crate::rdna::{Code, Shader};
use crate::rdna::{Listing, Program, Waves, check_descriptor, decode};
use crate::{Emulator, Settings, Statistics, graphics};

/// The chip and its memory.
pub struct Chip {
    processor: &'static Processor,
    memory: Memory,
    settings: Settings,
}

/// What the registers say that decoding depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// That of the first instruction.
    pub address: u64,
    /// How many vector registers a wave has.
    pub vgprs: u32,
    /// How it treats floats.
    pub float_mode: FloatMode,
    /// Scratch memory for each invocation.
    pub scratch_bytes: u32,
    /// Scratch memory for all waves.
    pub scratch_ring: u64,
}

/// A box of workgroups of one size.
pub struct Dispatch<'a> {
    /// The kernel.
    pub code: Arc<Code>,
    /// Its registers.
    pub descriptor: KernelDescriptor,
    /// The scalar registers that its driver fills, by their numbers.
    pub user_sgprs: &'a [(u8, u32)],
    /// The invocations in a workgroup.
    pub size: [u32; 3],
    /// The id of the first workgroup.
    pub first: [u32; 3],
    /// How many there are.
    pub counts: [u32; 3],
}

impl Chip {
    /// A chip with nothing mapped. If it `is_timed`, its statistics have cycles.
    pub fn new(processor: &'static Processor, is_timed: bool) -> Self {
        let step_budget = Emulator::DEFAULT_STEP_BUDGET;
        Self {
            processor,
            memory: Memory::for_mapping(),
            settings: Settings {
                step_budget,
                is_timed,
                forgives: false,
            },
        }
    }

    /// Makes `words` appear at `address`.
    pub fn map(&mut self, address: u64, words: &'static [AtomicU32], is_writable: bool) {
        self.memory.map(address, words, !is_writable);
    }

    /// Removes the mappings that start within these `bytes`.
    pub fn unmap(&mut self, address: u64, bytes: u64) {
        self.memory.unmap(address, bytes);
    }

    /// The words from `address` to the end of its mapping.
    pub fn words_from(&self, address: u64) -> Result<&[AtomicU32], Error> {
        let (address, bytes) = (Address(address), 4);
        self.memory
            .words_from(address.0)
            .map_err(|_| Error::OutOfBounds { address, bytes })
    }

    /// Reads bytes of one mapping.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        self.memory.read(Address(address), bytes)
    }

    /// Writes bytes of one mapping.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        self.memory.write(Address(address), bytes)
    }

    /// The words of the shader at `address`. Nothing records its length, so it ends where no branch
    /// leads further, or else at the padding behind it.
    pub fn code_words(&self, address: u64) -> Result<Vec<u32>, Error> {
        let all = self.words_from(address)?;
        let (mut end, mut furthest) = (0, 0);
        while end < all.len() {
            let window = Vec::from_iter(all[end..].iter().take(8).map(|word| word.load(Relaxed)));
            // Decoding will come to the same word, and say what is wrong with it.
            let Ok((decoded, _)) = decode(self.processor.generation, &window) else {
                end += window.len();
                break;
            };
            let inst = decoded.inst;
            end += decoded.words;
            match inst.opcode {
                Opcode::SCodeEnd => break,
                Opcode::SSetpcB64 => furthest = usize::MAX,
                opcode if opcode.info().class == Class::Branch => {
                    furthest = furthest.max(end.saturating_add_signed(inst.imm as isize));
                }
                _ => {}
            }
            if matches!(inst.opcode, Opcode::SEndpgm | Opcode::SBranch) && furthest < end {
                break;
            }
        }
        Ok(all[..end].iter().map(|word| word.load(Relaxed)).collect())
    }

    /// Decodes and checks the [words](Self::code_words) of a shader.
    pub fn decode(&self, entry: Entry, words: &[u32]) -> Result<Code, Error> {
        let listing = Listing {
            generation: self.processor.generation,
            entry: 0,
            code: words,
            vgprs: entry.vgprs,
            sgprs: Operand::SGPRS.into(),
            float_mode: entry.float_mode,
            scratch_bytes: entry.scratch_bytes,
            scratch_ring: Some(entry.scratch_ring),
        };
        let mut code = listing.decode().map_err(Error::BadCodeObject)?;
        code.base = Address(entry.address);
        Ok(code)
    }

    /// Runs workgroups.
    pub fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<Statistics, Error> {
        check_descriptor(self.processor, &dispatch.descriptor, dispatch.size)
            .map_err(|problem| Error::BadCodeObject(format!("the kernel {problem}")))?;
        let program = Program::new(dispatch.code, dispatch.descriptor, dispatch.size);
        let mut launch = Launch::new(&program, &self.memory, dispatch.counts, self.settings);
        launch.first = dispatch.first;
        let mut statistics = Statistics::default();
        let outcome = launch.run(
            |launch| Waves::new(launch, dispatch.user_sgprs),
            &mut statistics,
        );
        self.memory.forget_writers();
        outcome?;
        Ok(statistics)
    }

    /// Draws. Gives the number of samples that passed every test, and what each stage ran.
    pub fn draw(&mut self, drawing: &Drawing<'_>) -> Result<(u64, [Statistics; 2]), Error> {
        let mut statistics = Default::default();
        let samples = drawing.run(&self.memory, self.settings, &mut statistics);
        self.memory.forget_writers();
        Ok((samples?, statistics))
    }

    /// Writes the mean of the samples of each pixel in `area`.
    pub fn resolve(&self, source: &Layers, target: &Layers, area: Rectangle) -> Result<(), Error> {
        graphics::resolve_layers(&self.memory, source, target, Some(area))
    }
}
