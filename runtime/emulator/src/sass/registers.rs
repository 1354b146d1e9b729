//! A warp's registers and predicates, and the constant banks.

use hotshade_device::Address;
use hotshade_isa::cubin;
use hotshade_isa::sass::{Inst, Operand, Predicate};

use super::Program;
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{Scalar, Vector};
use crate::launch::Launch;

/// Near the top of a window of 24 bits, as on a GPU.
pub const STACK_POINTER: u32 = 0x00ff_fdc0;
/// Not zero, so that only the real thing matches it.
pub const GLOBAL_DESCRIPTOR: u64 = 0x0de5_c000_0000_0de5;

const UNIFORM_REGISTERS: usize = 63;
/// The predicates and `PT`, and then the same for the uniform ones.
const PREDICATES: usize = 16;

pub struct RegisterFile {
    registers: Vec<Vector>,
    uniforms: [Scalar; UNIFORM_REGISTERS],
    /// A bit for each lane.
    predicates: [Scalar; PREDICATES],
}

impl RegisterFile {
    pub fn new(registers: u32) -> Self {
        Self {
            registers: vec![Vector::UNWRITTEN; registers as usize],
            uniforms: [Scalar::UNWRITTEN; UNIFORM_REGISTERS],
            predicates: [Scalar::UNWRITTEN; PREDICATES],
        }
    }

    pub fn reset(&mut self) {
        self.registers.fill(Vector::UNWRITTEN);
        self.uniforms.fill(Scalar::UNWRITTEN);
        self.predicates.fill(Scalar::UNWRITTEN);
        self.predicates[usize::from(Predicate::COUNT)] = Scalar::known(!0);
    }

    /// Word `word` of the registers from `first` on. Loading has checked that only `RZ` is beyond
    /// the file.
    #[inline(always)]
    pub fn register(&self, first: Operand, word: u8) -> &Vector {
        match first {
            Operand::Register(first) => self.registers.get(usize::from(first) + usize::from(word)),
            _ => None,
        }
        .unwrap_or(&Vector::ZERO)
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn register_mut(&mut self, number: u8) -> &mut Vector {
        &mut self.registers[usize::from(number)]
    }

    #[inline(always)]
    pub fn uniform(&self, first: u8, word: u8) -> Scalar {
        let register = self.uniforms.get(usize::from(first + word));
        register.copied().unwrap_or(Scalar::known(0))
    }

    /// Word `word` of any source.
    #[inline(always)]
    pub fn source(&self, operand: Operand, word: u8, banks: &Banks<'_>) -> Checked<Vector> {
        Ok(self.vector(operand, word, self.scalar(operand, word, banks)?))
    }

    /// The same, given its [`Self::scalar`]. A vector inside a `Result` is slow to copy out.
    #[inline(always)]
    pub fn vector(&self, operand: Operand, word: u8, scalar: Option<Scalar>) -> Vector {
        match scalar {
            Some(scalar) => Vector::splat(scalar),
            None => *self.register(operand, word),
        }
    }

    /// The [`Self::scalar`] of each source.
    #[inline(always)]
    pub fn scalars(&self, inst: &Inst, banks: &Banks<'_>) -> Checked<[Option<Scalar>; 3]> {
        let [a, b, c] = inst.src;
        Ok([
            self.scalar(a, 0, banks)?,
            self.scalar(b, 0, banks)?,
            self.scalar(c, 0, banks)?,
        ])
    }

    /// Word `word` of a source, unless each lane has its own.
    #[inline(always)]
    pub fn scalar(&self, operand: Operand, word: u8, banks: &Banks<'_>) -> Checked<Option<Scalar>> {
        Ok(Some(match operand {
            Operand::Uniform(first) => self.uniform(first, word),
            Operand::Immediate(bits) => Scalar::known(bits),
            Operand::Constant { bank, offset } => {
                Scalar::known(banks.word(bank, u32::from(offset) + 4 * u32::from(word))?)
            }
            _ => return Ok(None),
        }))
    }

    /// Writes the lanes in `exec`. A uniform register takes the first of them.
    #[inline(always)]
    pub fn set(&mut self, first: Operand, word: u8, value: &Vector, exec: u32) {
        match first {
            Operand::RZ | Operand::URZ => {}
            Operand::Register(first) => {
                self.registers[usize::from(first + word)].merge(value, exec)
            }
            Operand::Uniform(first) => {
                self.uniforms[usize::from(first + word)] =
                    value.lane(exec.trailing_zeros() as usize)
            }
            _ => {}
        }
    }

    #[inline(always)]
    pub fn predicate(&self, predicate: Predicate) -> Scalar {
        let Scalar { bits, poison } = self.predicates[slot(predicate)];
        Scalar {
            bits: if predicate.is_negated() { !bits } else { bits },
            poison,
        }
    }

    /// Writes the lanes in `exec`. A uniform predicate comes from uniform sources, and takes all.
    #[inline(always)]
    pub fn set_predicate(&mut self, predicate: Predicate, value: Scalar, exec: u32) {
        if !predicate.is_constant() {
            let exec = if predicate.is_uniform() { !0 } else { exec };
            let old = &mut self.predicates[slot(predicate)];
            old.bits = value.bits & exec | old.bits & !exec;
            old.poison = value.poison & exec | old.poison & !exec;
        }
    }
}

#[inline(always)]
fn slot(predicate: Predicate) -> usize {
    usize::from(predicate.index()) + 8 * usize::from(predicate.is_uniform())
}

/// What the driver and the cubin put into the constant banks.
pub struct Banks<'a> {
    launch: Vec<Option<u32>>,
    data: &'a [u8],
}

impl<'a> Banks<'a> {
    pub fn new(launch: &Launch<'a, Program>, block: Address) -> Self {
        let program = launch.program;
        let mut arguments = vec![0; program.argument_bytes.next_multiple_of(4) as usize];
        launch
            .memory
            .read(block, &mut arguments)
            .expect("the launch has checked their size");
        let arguments: Vec<u32> = arguments
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect();
        let descriptor = [GLOBAL_DESCRIPTOR as u32, (GLOBAL_DESCRIPTOR >> 32) as u32];
        let (mut words, generation) = (Vec::new(), &program.kernel.sm.generation);
        for (offset, values) in [
            (cubin::WORKGROUP_SIZE_OFFSET, &program.workgroup_size[..]),
            (cubin::WORKGROUP_COUNTS_OFFSET, &launch.counts),
            (cubin::STACK_POINTER_OFFSET, &[STACK_POINTER]),
            (generation.global_descriptor_offset, &descriptor),
            (generation.arguments_offset, &arguments),
        ] {
            words.resize(usize::from(offset) / 4, None);
            words.extend(values.iter().copied().map(Some));
        }
        Self {
            launch: words,
            data: &program.kernel.constant_data,
        }
    }

    #[inline]
    pub fn word(&self, bank: u8, offset: u32) -> Checked<u32> {
        let index = offset as usize / 4;
        let word = match bank {
            cubin::LAUNCH_BANK => self.launch.get(index).copied().flatten(),
            cubin::DATA_BANK => self
                .data
                .as_chunks()
                .0
                .get(index)
                .copied()
                .map(u32::from_le_bytes),
            _ => None,
        };
        word.map_or_else(|| stop(Cause::UndefinedConstant { bank, offset }), Ok)
    }
}

#[inline]
pub fn require_aligned(space: Space, address: u64, alignment: u32) -> Checked {
    match address & u64::from(alignment - 1) {
        0 => Ok(()),
        _ => stop(Cause::Misaligned {
            space,
            address,
            alignment,
        }),
    }
}
