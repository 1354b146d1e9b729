//! How long results take. The hardware has no interlocks: code that waits too little reads garbage.
//!
//! Each distance comes as two figures. The least is the shortest that ptxas was seen to leave, and
//! the emulator enforces it. The other is for a scheduler, and adds a margin where few pairs were
//! seen. A distance is the sum of the stalls from the producer up to, but without, the consumer.

use super::{File, Opcode, Sm};

/// The part of the chip that runs an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Integers, logic, comparisons and selects.
    Alu,
    /// Float arithmetic and `IMAD`.
    Fma,
    /// The same unit, in two passes for a 64-bit product.
    Wide,
    /// Arithmetic on `f16`.
    Half,
    /// Arithmetic on `f64`, and `HFMA2.MMA`.
    Double,
    /// `R2UR`.
    ToUniform,
    /// Arithmetic on uniform registers.
    Uniform,
    /// `UMOV` and `ULDC`.
    UniformMove,
    /// `MUFU`, most conversions and the bit counts.
    Transcendental,
    /// Special registers.
    Special,
    /// `LDC`.
    Constant,
    /// Global and local memory.
    Global,
    /// Shared memory and shuffles.
    Shared,
    /// `REDUX`.
    Reduction,
    /// Textures and surfaces.
    Texture,
    /// `BAR`, fences and cache control.
    Fence,
    /// Branches and convergence barriers.
    Branch,
}

impl Unit {
    /// Whether it takes as long as it takes on every chip, so that only scoreboards can track it.
    pub const fn is_variable(self) -> bool {
        !matches!(
            self,
            Self::Alu
                | Self::Fma
                | Self::Wide
                | Self::Half
                | Self::Double
                | Self::ToUniform
                | Self::Uniform
                | Self::UniformMove
        )
    }
}

/// What an instruction does with the result of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dependency {
    /// Reads it from a register.
    Register,
    /// Reads it from a uniform register.
    Uniform,
    /// Reads it as a predicate source.
    Predicate,
    /// Is guarded by it.
    Guard,
    /// Writes the same register or predicate.
    Overwrite,
}

/// [`Unit::Wide`] writes the low word of a pair, and reads the high word of its addend, this many
/// cycles to the code's advantage. ptxas uses that; [`latency`] does not.
pub const WIDE_LEAD: u8 = 2;

impl Opcode {
    /// Where it runs.
    pub const fn unit(self) -> Unit {
        self.info().unit
    }

    /// The shortest stall that a scheduler should give it.
    pub const fn min_stall(self) -> u8 {
        match self {
            // ptxas follows `BAR` with arithmetic sooner, but with no access to memory.
            Self::Bar => 6,
            Self::CctlIvall => 5,
            _ => self.least_stall(),
        }
    }

    const fn least_stall(self) -> u8 {
        match (self, self.unit()) {
            (Self::Errbar, _) => 0,
            (Self::Bssy | Self::Yield | Self::Bar | Self::CctlIvall, _) => 1,
            (_, Unit::Branch) => 5,
            (_, Unit::Fence) => 6,
            _ => 1,
        }
    }
}

impl Sm {
    /// Whether the results of `opcode`, if it has any, need a write scoreboard.
    #[inline]
    pub fn writes_late(&self, opcode: Opcode) -> bool {
        self.row(opcode).is_late
    }

    /// Whether the registers that it reads need a scoreboard before they are overwritten. Its write
    /// scoreboard serves too. Predicates and uniform registers are always read at once.
    #[inline]
    pub fn reads_late(&self, opcode: Opcode) -> bool {
        use Opcode::{Return, WarpsyncAlone, WarpsyncMask};
        self.writes_late(opcode) && !matches!(opcode, WarpsyncMask | WarpsyncAlone | Return)
    }

    /// The shortest stall that ptxas was seen to give it.
    pub fn least_stall(&self, opcode: Opcode) -> u8 {
        match self.generation.brief_branches.contains(&opcode) {
            true => 1,
            false => opcode.least_stall(),
        }
    }

    /// The shortest distance that ptxas leaves from a write to `file` to a `BSYNC`. The lanes that
    /// continue there need not be those that wrote, so on Hopper results must be ready by then.
    pub fn join_distance(&self, producer: Opcode, file: File) -> u8 {
        match (file, producer.unit()) {
            _ if self.generation.waits_during_join => 0,
            (File::Predicate, _) => 13,
            (File::Register, Unit::Double) => 11,
            (File::Register, _) => 7,
            (File::Uniform | File::UniformPredicate, _) => 0,
        }
    }

    /// The shortest distance that is known to work, [`WIDE_LEAD`] aside.
    pub fn least_latency(&self, producer: Opcode, consumer: Opcode, dependency: Dependency) -> u8 {
        let (least, _) = distances(producer, consumer, dependency);
        match (producer.unit(), dependency) {
            _ if !self.writes_late(producer) => least,
            (Unit::Double, Dependency::Register) => least.min(6),
            (Unit::Double, _) => least,
            _ => 0,
        }
    }
}

/// The distance that a scheduler should leave on any chip. It is zero if the producer's unit
/// [is variable](Unit::is_variable). Where `f64` arithmetic [writes late](Sm::writes_late), it needs
/// both this and a scoreboard: one for the chips with a fast unit, and one for those without.
#[inline]
pub fn latency(producer: Opcode, consumer: Opcode, dependency: Dependency) -> u8 {
    distances(producer, consumer, dependency).1
}

#[inline]
fn distances(producer: Opcode, consumer: Opcode, dependency: Dependency) -> (u8, u8) {
    use Unit::{Alu, Double, Fma, Half, Reduction, ToUniform, Uniform, UniformMove, Wide};
    let (from, to) = (producer.unit(), consumer.unit());
    let is_vote = matches!(consumer, Opcode::VoteAll | Opcode::VoteAny);
    let reads_like_a_guard = to.is_variable() || matches!(to, Half | Double) || is_vote;
    match (dependency, from, to) {
        _ if from.is_variable() => (0, 0),
        (Dependency::Overwrite, Uniform, _) => (1, 7),
        (Dependency::Overwrite, ToUniform, _) => (1, 10),
        (Dependency::Overwrite, UniformMove | Wide | Double, _) => (1, 4),
        (Dependency::Overwrite, ..) => (1, 1 + u8::from(from != to)),

        (Dependency::Guard, Uniform, _) => (9, 11),
        (Dependency::Guard, Double, _) => (14, 14),
        (Dependency::Guard, ..) => (13, 13),
        (_, Uniform, Uniform) => (4, 4),
        (_, Uniform, _) if to.is_variable() => (9, 12),
        (_, Uniform, _) => (6, 12),
        (_, UniformMove, _) => (2, 5),

        (Dependency::Uniform, ToUniform, _) => (13, 15),

        (Dependency::Predicate, Double, Alu | Fma | Double)
            if consumer != Opcode::P2r && !is_vote =>
        {
            (6, 6)
        }
        (Dependency::Predicate, Double, _) => (14, 14),
        (Dependency::Predicate, ToUniform, _) if !reads_like_a_guard => (8, 13),
        (Dependency::Predicate, ..) if reads_like_a_guard => (13, 13),
        (Dependency::Predicate, ..) if consumer == Opcode::P2r => (4, 13),
        (Dependency::Predicate, Wide, _) => (4, 9),
        (Dependency::Predicate, Alu, Alu) => (4, 5),
        (Dependency::Predicate, ..) => (5, 5),

        (_, Double, Unit::Branch) => (6, 10),
        (_, Double, _) if to.is_variable() => (7, 10),
        (_, Double, Double) => (8, 8),
        (_, Double, _) => (8, 10),
        _ if producer == Opcode::Cs2r => (4, 14),
        (_, Alu, Alu) | (_, Fma, Fma) => (4, 4),
        (_, Alu, Fma) | (_, Fma, Alu) => (5, 5),
        (_, Fma | Wide, Fma | Wide) | (_, Half, Half) => (4, 6),
        (_, _, ToUniform | Reduction) => (4, 8),
        (_, Wide, _) if to.is_variable() => (4, 8),
        _ if to.is_variable() => (4, 6),
        _ => (5, 6),
    }
}
