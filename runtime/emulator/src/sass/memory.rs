//! Loads, stores and atomics, in all four address spaces.

use std::sync::atomic::Ordering::Release;

use hotshade_isa::cubin::KernelEntry;
use hotshade_isa::sass::{Atomic, Inst, Opcode, Operand, Order, Width};

use super::float::result_bits;
use super::registers::{Banks, GLOBAL_DESCRIPTOR, RegisterFile, STACK_POINTER, require_aligned};
use crate::fault::{Cause, Checked, Space, stop};
use crate::float::flush;
use crate::lanes::{LANES, Lanes, Scalar, Vector, lanes_of};
use crate::memory::{Memory, Word, Writer, update, update_pair};

/// The frames of a warp's threads, word by word from the lowest address.
pub struct Local(Vec<[Scalar; LANES]>);

impl Local {
    pub fn new(bytes: u32) -> Self {
        Self(vec![[Scalar::UNWRITTEN; LANES]; bytes as usize / 4])
    }

    pub fn reset(&mut self) {
        self.0.fill([Scalar::UNWRITTEN; LANES]);
    }
}

/// The memories that a workgroup shares.
pub struct Memories<'a> {
    global: &'a Memory,
    shared: Vec<Scalar>,
    shared_base: u32,
    workgroup: u64,
    /// Whether the workgroup has emptied its L1 cache.
    has_invalidated: bool,
}

/// One instruction's access, with what it loads.
struct Access<'a> {
    inst: &'a Inst,
    file: &'a RegisterFile,
    exec: u32,
    words: u8,
    loaded: [Vector; 4],
}

impl<'a> Memories<'a> {
    pub fn new(global: &'a Memory, kernel: &KernelEntry) -> Self {
        Self {
            global,
            shared: vec![Scalar::UNWRITTEN; kernel.shared_bytes as usize / 4],
            shared_base: kernel.sm.generation.shared_base,
            workgroup: 0,
            has_invalidated: false,
        }
    }

    pub fn start(&mut self, workgroup: u64) {
        self.shared.fill(Scalar::UNWRITTEN);
        (self.workgroup, self.has_invalidated) = (workgroup, false);
    }

    pub fn invalidate(&mut self) {
        self.has_invalidated = true;
    }

    pub fn execute(
        &mut self,
        inst: &Inst,
        file: &mut RegisterFile,
        local: &mut Local,
        banks: &Banks<'_>,
        exec: u32,
    ) -> Checked {
        use Opcode::*;
        let words = inst.width.registers();
        let mut access = Access {
            inst,
            file,
            exec,
            words,
            loaded: [Vector::ZERO; 4],
        };
        match (inst.opcode, inst.src[0]) {
            (Ldc, Operand::Constant { bank, offset }) => access.constant(banks, bank, offset)?,
            (Ldl | Stl, _) => access.local(local)?,
            (Lds | Sts | Atoms | AtomsInc | AtomsCas, _) => {
                access.shared(self.shared_base, &mut self.shared)?
            }
            _ => access.global(self)?,
        }
        let loaded = access.loaded;
        for (word, value) in (0..words).zip(&loaded) {
            file.set(inst.dst, word, value, exec);
        }
        Ok(())
    }

    /// Stops a load that a cache could answer with an older value.
    #[inline]
    fn check_fresh(&self, word: Word<'_>, order: Order) -> Checked {
        let (Some(writer), address) = (word.writer(), word.address()) else {
            return Ok(());
        };
        let is_handed_over = writer.was_atomic() && !writer.is_workgroup(self.workgroup);
        match order {
            Order::Constant => stop(Cause::ConstantLoadOfWritten { address }),
            Order::Weak | Order::StrongSm if is_handed_over && !self.has_invalidated => {
                stop(Cause::WeakLoad { address })
            }
            _ => Ok(()),
        }
    }
}

impl<'a> Access<'a> {
    fn required(&self, source: usize, word: u8, sink: &'static str) -> Checked<&'a Lanes> {
        self.file
            .register(self.inst.src[source], word)
            .require(self.exec, sink)
    }

    fn bytes(&self) -> u32 {
        self.inst.width.bytes()
    }

    /// Checks that nothing that goes to memory is poison.
    fn require_data(&self) -> Checked {
        for word in 0..self.words {
            self.required(1, word, "a store")?;
            self.required(2, word, "a store")?;
        }
        Ok(())
    }

    fn data(&self, source: usize, word: u8, lane: usize) -> u32 {
        self.file.register(self.inst.src[source], word).lanes[lane]
    }

    /// What an atomic makes of `old`.
    fn updated(&self, old: u64, lane: usize) -> u64 {
        let data = |source| {
            (0..self.words)
                .map(|word| u64::from(self.data(source, word, lane)) << (32 * word))
                .sum()
        };
        atomic_result(self.inst, old, data(1), data(2))
    }

    fn constant(&mut self, banks: &Banks<'_>, bank: u8, offset: u16) -> Checked {
        let indices = self.required(1, 0, "an address")?;
        let is_indexed = self.inst.src[1] != Operand::RZ;
        let offset = if is_indexed {
            i32::from(offset.cast_signed())
        } else {
            i32::from(offset)
        };
        for lane in lanes_of(if is_indexed { self.exec } else { 1 }) {
            let address = indices[lane].wrapping_add_signed(offset);
            require_aligned(Space::Constant, address.into(), self.bytes())?;
            for (word, loaded) in (0..self.words).zip(&mut self.loaded) {
                let value = banks.word(bank, address + 4 * u32::from(word))?;
                let value = part_of(Scalar::known(value), address, self.inst.width).bits;
                if is_indexed {
                    loaded.lanes[lane] = value
                } else {
                    loaded.lanes.fill(value)
                }
            }
        }
        Ok(())
    }

    /// For each lane, its offset in bytes among the `len` words of a space that starts at `start`.
    fn window(&self, space: Space, start: u32, len: usize) -> Checked<Lanes> {
        let uniform = self
            .inst
            .uniform
            .map_or(Scalar::known(0), |index| self.file.uniform(index, 0));
        let offset = uniform
            .require("an address")?
            .wrapping_add_signed(self.inst.offset);
        let mut indices = *self.required(0, 0, "an address")?;
        for lane in lanes_of(self.exec) {
            let address = indices[lane].wrapping_add(offset);
            require_aligned(space, address.into(), self.bytes())?;
            indices[lane] = address.wrapping_sub(start);
            if indices[lane] as usize / 4 + usize::from(self.words) > len {
                return stop(Cause::OutsideWindow {
                    space,
                    address,
                    start,
                    bytes: 4 * len as u32,
                });
            }
        }
        Ok(indices)
    }

    /// Spills may hold poison.
    fn local(&mut self, Local(frame): &mut Local) -> Checked {
        let indices = self.window(
            Space::Scratch,
            STACK_POINTER - 4 * frame.len() as u32,
            frame.len(),
        )?;
        for word in 0..self.words {
            let data = self.file.register(self.inst.src[1], word);
            for lane in lanes_of(self.exec) {
                let (offset, width) = (indices[lane], self.inst.width);
                let cell = &mut frame[offset as usize / 4 + usize::from(word)][lane];
                match self.inst.opcode {
                    Opcode::Stl => *cell = with_part(*cell, data.lane(lane), offset, width),
                    _ => {
                        self.loaded[usize::from(word)].set_lane(lane, part_of(*cell, offset, width))
                    }
                }
            }
        }
        Ok(())
    }

    fn shared(&mut self, base: u32, cells: &mut [Scalar]) -> Checked {
        let offsets = self.window(Space::Workgroup, base, cells.len())?;
        self.require_data()?;
        let (inst, width) = (self.inst, self.inst.width);
        let replaces = inst.opcode == Opcode::Sts || inst.atomic == Atomic::Exchange;
        for lane in lanes_of(self.exec) {
            let offset = offsets[lane];
            let cells = &mut cells[offset as usize / 4..][..self.words.into()];
            for (word, cell) in (0..).zip(cells.iter_mut()) {
                self.loaded[usize::from(word)].set_lane(lane, part_of(*cell, offset, width));
                if replaces {
                    *cell = with_part(
                        *cell,
                        Scalar::known(self.data(1, word, lane)),
                        offset,
                        width,
                    );
                }
            }
            if !replaces && inst.opcode != Opcode::Lds {
                let join = |high: u64, cell: &Scalar| {
                    cell.require("an atomic")
                        .map(|low| high << 32 | u64::from(low))
                };
                let new = self.updated(cells.iter().rev().try_fold(0, join)?, lane);
                for (word, cell) in cells.iter_mut().enumerate() {
                    *cell = Scalar::known((new >> (32 * word)) as u32);
                }
            }
        }
        Ok(())
    }

    fn global(&mut self, memories: &Memories<'_>) -> Checked {
        let inst = self.inst;
        if let Some(first) = inst.uniform {
            let half = |word| {
                self.file
                    .uniform(first, word)
                    .require("a descriptor")
                    .map(u64::from)
            };
            let descriptor = half(0)? | half(1)? << 32;
            if descriptor != GLOBAL_DESCRIPTOR {
                return stop(Cause::BadGlobalDescriptor(descriptor));
            }
        }
        let low = self.required(0, 0, "an address")?;
        let high = self.required(0, 1, "an address")?;
        self.require_data()?;
        let is_coherent =
            inst.opcode != Opcode::Stg || !matches!(inst.order, Order::Weak | Order::StrongSm);
        let writer = Writer::new(memories.workgroup, is_coherent);
        let mut cursor = memories.global.cursor();
        for lane in lanes_of(self.exec) {
            let address = (u64::from(high[lane]) << 32 | u64::from(low[lane]))
                .wrapping_add_signed(inst.offset.into());
            require_aligned(Space::Global, address, self.bytes())?;
            if self.words == 2 && !matches!(inst.opcode, Opcode::Ldg | Opcode::Stg) {
                let pair = [
                    cursor.word(address)?.written_by(writer)?,
                    cursor.word(address + 4)?.written_by(writer)?,
                ];
                let old = update_pair(pair, |old| self.updated(old, lane));
                (self.loaded[0].lanes[lane], self.loaded[1].lanes[lane]) =
                    (old as u32, (old >> 32) as u32);
                continue;
            }
            for index in 0..self.words {
                let word = cursor.word((address & !3) + 4 * u64::from(index))?;
                let (data, offset) = (self.data(1, index, lane), address as u32);
                self.loaded[usize::from(index)].lanes[lane] = match inst.opcode {
                    Opcode::Ldg => {
                        memories.check_fresh(word, inst.order)?;
                        part_of(Scalar::known(word.load()), offset, inst.width).bits
                    }
                    Opcode::Stg if self.bytes() < 4 => update(word.written_by(writer)?, |old| {
                        with_part(Scalar::known(old), Scalar::known(data), offset, inst.width).bits
                    }),
                    Opcode::Stg => {
                        word.written_by(writer)?.store(data, Release);
                        continue;
                    }
                    _ => update(word.written_by(writer)?, |old| {
                        self.updated(old.into(), lane) as u32
                    }),
                };
            }
        }
        Ok(())
    }
}

/// What a load of `width` at `address` takes from the word around it.
#[inline(always)]
pub fn part_of(word: Scalar, address: u32, width: Width) -> Scalar {
    let part = |bits: u32| match (bits >> (8 * (address % 4)), width) {
        (bits, Width::U8) => bits & 0xff,
        (bits, Width::U16) => bits & 0xffff,
        (bits, Width::S8) => bits as i8 as u32,
        (bits, Width::S16) => bits as i16 as u32,
        _ => bits,
    };
    Scalar {
        bits: part(word.bits),
        poison: part(word.poison),
    }
}

/// The word around `address`, after a store of `width` there.
#[inline(always)]
fn with_part(word: Scalar, data: Scalar, address: u32, width: Width) -> Scalar {
    let shift = 8 * (address % 4);
    let mask = u32::MAX >> (32 - 8 * width.bytes().min(4));
    let merge = |old: u32, new: u32| old & !(mask << shift) | (new & mask) << shift;
    Scalar {
        bits: merge(word.bits, data.bits),
        poison: merge(word.poison, data.poison),
    }
}

/// What an atomic of either width makes of `old`. Only a compare-and-swap has `new`.
pub fn atomic_result(inst: &Inst, old: u64, data: u64, new: u64) -> u64 {
    // Flipping the sign bit turns the signed order into the unsigned one.
    let sign = u64::from(inst.signed) << (8 * inst.width.bytes() - 1);
    let float = |bits: u64| flush(f32::from_bits(bits as u32));
    match (inst.opcode, inst.atomic) {
        (Opcode::AtomgCas | Opcode::AtomsCas, _) if old == data => new,
        (Opcode::AtomgCas | Opcode::AtomsCas, _) => old,
        (Opcode::AtomsInc, _) => old + 1,
        (Opcode::AtomgF32 | Opcode::RedgF32, _) => {
            result_bits(flush(float(old) + float(data))).into()
        }
        (_, Atomic::Add) => old.wrapping_add(data),
        (_, Atomic::Min) => (old ^ sign).min(data ^ sign) ^ sign,
        (_, Atomic::Max) => (old ^ sign).max(data ^ sign) ^ sign,
        (_, Atomic::And) => old & data,
        (_, Atomic::Or) => old | data,
        (_, Atomic::Xor) => old ^ data,
        _ => data,
    }
}
