//! The wait instructions, and their immediates.

use super::{Class, Features, Format, Generation, Inst, Opcode, Operand};

/// What a wave counts while it is outstanding.
///
/// Without [`Features::SPLIT_COUNTERS`] nothing counts in `Sample`, and the hardware has one count
/// for `Lds` and `Scalar`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// Vector loads, and atomics that return a value.
    Load,
    /// Loads with a sampler.
    Sample,
    /// Vector stores, and the other atomics.
    Store,
    /// Accesses to workgroup memory.
    Lds,
    /// Scalar loads, which return in any order.
    Scalar,
    /// Exports and parameter loads.
    Export,
}

impl Counter {
    /// Every counter.
    pub const ALL: [Self; 6] = {
        use Counter::*;
        [Load, Sample, Store, Lds, Scalar, Export]
    };

    /// The one that counts `inst`, if any does.
    #[inline]
    pub fn of(generation: Generation, inst: &Inst) -> Option<Self> {
        let (info, is_split) = (inst.opcode.info(), generation.has(Features::SPLIT_COUNTERS));
        Some(match info.class {
            Class::VmemLoad if is_split && info.has_sampler() => Self::Sample,
            Class::VmemLoad | Class::VmemAtomic if inst.dst != Operand::NONE => Self::Load,
            Class::Invalidate if is_split => Self::Load,
            Class::VmemStore | Class::VmemAtomic => Self::Store,
            Class::Lds => Self::Lds,
            Class::Smem => Self::Scalar,
            Class::Parameter | Class::Export => Self::Export,
            _ => return None,
        })
    }

    /// Its greatest value, at which the wave stalls. So a wait for this many waits for nothing.
    #[inline]
    pub const fn capacity(self) -> u8 {
        if matches!(self, Self::Export) { 7 } else { 63 }
    }

    /// LLVM's name.
    pub const fn name(self, generation: Generation) -> &'static str {
        let names = match generation.has(Features::SPLIT_COUNTERS) {
            true => [
                "loadcnt",
                "samplecnt",
                "storecnt",
                "dscnt",
                "kmcnt",
                "expcnt",
            ],
            false => ["vmcnt", "vmcnt", "vscnt", "lgkmcnt", "lgkmcnt", "expcnt"],
        };
        names[self as usize]
    }
}

/// By counter, the instruction that waits for it alone where counters are split.
const SPLIT_WAITS: [Opcode; 6] = {
    use Opcode::*;
    [
        SWaitLoadcnt,
        SWaitSamplecnt,
        SWaitStorecnt,
        SWaitDscnt,
        SWaitKmcnt,
        SWaitExpcnt,
    ]
};

/// The instructions that wait for one of these in their high byte, and for LDS in their low byte.
const JOINT_WAITS: [(Counter, Opcode); 2] = [
    (Counter::Load, Opcode::SWaitLoadcntDscnt),
    (Counter::Store, Opcode::SWaitStorecntDscnt),
];

/// How many operations may still be outstanding in each counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(8))]
pub struct Waitcnt([u8; 8]);

impl Waitcnt {
    /// Waits for nothing: each counter has its [capacity](Counter::capacity).
    pub const NONE: Self = Self([63, 63, 63, 63, 63, 7, 0, 0]);

    /// The count for one counter.
    #[inline]
    pub const fn get(self, counter: Counter) -> u8 {
        (u64::from_le_bytes(self.0) >> (8 * counter as u32)) as u8
    }

    /// Changes the whole word, since reading one waits long for a change to a part.
    #[inline]
    fn set(&mut self, counter: Counter, count: u8) {
        let change = u64::from(self.get(counter) ^ count) << (8 * counter as u32);
        self.0 = (u64::from_le_bytes(self.0) ^ change).to_le_bytes();
    }

    /// The same, which also waits until `counter` is at most `count`.
    #[inline]
    #[must_use]
    pub fn with(mut self, counter: Counter, count: u8) -> Self {
        self.set(counter, count.min(self.get(counter)));
        self
    }

    /// Takes out the count for `counter`, so that the rest waits only for the others.
    #[inline]
    pub fn take(&mut self, counter: Counter) -> u8 {
        let count = self.get(counter);
        self.set(counter, counter.capacity());
        count
    }

    /// The wait for both.
    #[inline]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].min(other.0[at])))
    }

    /// What `inst` waits for before it is done.
    #[inline]
    pub fn of(generation: Generation, inst: &Inst) -> Self {
        use Counter::*;
        let (none, imm) = (Self::NONE, inst.imm);
        let count = imm.clamp(0, 63) as u8;
        match inst.opcode {
            Opcode::SWaitcnt => Self::unpack(generation, imm),
            Opcode::SWaitcntVscnt => none.with(Store, count),
            Opcode::SWaitcntExpcnt => none.with(Export, count),
            opcode if opcode.info().format == Format::Vinterp => none.with(Export, count),
            opcode => match JOINT_WAITS.iter().find(|row| row.1 == opcode) {
                Some(&(high, _)) => none
                    .with(high, (imm >> 8) as u8 & 63)
                    .with(Lds, imm as u8 & 63),
                None => (SPLIT_WAITS.iter().position(|&wait| wait == opcode))
                    .map_or(none, |index| none.with(Counter::ALL[index], count)),
            },
        }
    }

    /// What `s_waitcnt` waits for with this immediate.
    #[inline]
    pub fn unpack(generation: Generation, imm: i32) -> Self {
        let (vm, lgkm, exp) = match generation {
            Generation::Rdna2 => (imm & 15 | imm >> 14 << 4, imm >> 8, imm >> 4),
            _ => (imm >> 10, imm >> 4, imm),
        };
        let (vm, lgkm) = (vm as u8 & 63, lgkm as u8 & 63);
        Self([vm, 63, 63, lgkm, lgkm, exp as u8 & 7, 0, 0])
    }

    /// The immediate of `s_waitcnt`, which cannot wait for stores.
    #[inline]
    pub fn pack(self, generation: Generation) -> i32 {
        let [vm, _, _, lds, scalar, exp, ..] = self.0.map(i32::from);
        match generation {
            Generation::Rdna2 => vm >> 4 << 14 | lds.min(scalar) << 8 | exp << 4 | vm & 15,
            _ => vm << 10 | lds.min(scalar) << 4 | exp,
        }
    }

    /// Gives `emit` the opcode and the immediate of each instruction that this wait takes.
    #[inline]
    pub fn emit(mut self, generation: Generation, mut emit: impl FnMut(Opcode, i32)) {
        let take = |wait: &mut Self, counter: Counter| {
            let count = wait.take(counter);
            (count != counter.capacity()).then_some(i32::from(count))
        };
        if !generation.has(Features::SPLIT_COUNTERS) {
            let stores = take(&mut self, Counter::Store);
            if self != Self::NONE {
                emit(Opcode::SWaitcnt, self.pack(generation));
            }
            return stores
                .into_iter()
                .for_each(|count| emit(Opcode::SWaitcntVscnt, count));
        }
        for (counter, opcode) in JOINT_WAITS {
            if self.get(Counter::Lds) != Counter::Lds.capacity()
                && let Some(count) = take(&mut self, counter)
            {
                emit(
                    opcode,
                    count << 8 | take(&mut self, Counter::Lds).unwrap_or(0),
                );
            }
        }
        for (counter, opcode) in Counter::ALL.into_iter().zip(SPLIT_WAITS) {
            take(&mut self, counter)
                .into_iter()
                .for_each(|count| emit(opcode, count));
        }
    }
}

bitflags::bitflags! {
    /// The counters that an `s_waitcnt_depctr` waits to be zero, as the bits of their fields.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Depctr: u16 {
        /// `va_vdst`: vector instructions have written their vector registers.
        const VALU_RESULTS = 0xf000;
        /// `va_sdst`: they have written their numbered scalar registers.
        const VALU_SCALARS = 0x0e00;
        /// `vm_vsrc`: vector memory and LDS instructions have read their sources.
        const MEMORY_SOURCES = 0x001c;
        /// `va_vcc`: vector instructions have written `vcc`.
        const VALU_VCC = 0x0002;
        /// `sa_sdst`: scalar instructions have written their registers.
        const SALU_RESULTS = 0x0001;
    }
}

impl Depctr {
    /// The instruction. It waits for none of the other counters.
    #[inline]
    pub fn inst(self) -> Inst {
        Inst::control(Opcode::SWaitcntDepctr, (!self.bits()).into())
    }

    /// The counters for which an immediate has zero.
    #[inline]
    pub fn unpack(imm: i32) -> Self {
        let is_zero = |field: &Self| field.bits() & imm as u16 == 0;
        Self::all().iter().filter(is_zero).collect()
    }
}
