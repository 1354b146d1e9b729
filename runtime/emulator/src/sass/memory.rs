//! Loads, stores and atomics, in all four address spaces.

use std::sync::atomic::Ordering::Release;

use hotshade_isa::cubin::SHARED_BASE;
use hotshade_isa::sass::{Atomic, Inst, Opcode, Operand, Order};

use super::registers::{Banks, GLOBAL_DESCRIPTOR, RegisterFile, STACK_POINTER, require_aligned};
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{Lanes, Scalar, Vector, lanes_of};
use crate::memory::{Memory, Word, Writer, update};

/// The frames of a warp's threads, word by word from the lowest address.
pub struct Local(Vec<Vector>);

impl Local {
    pub fn new(bytes: u32) -> Self {
        Self(vec![Vector::UNWRITTEN; bytes as usize / 4])
    }

    pub fn reset(&mut self) {
        self.0.fill(Vector::UNWRITTEN);
    }
}

/// The memories that a workgroup shares.
pub struct Memories<'a> {
    global: &'a Memory,
    shared: Vec<Option<u32>>,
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
    pub fn new(global: &'a Memory, shared_bytes: u32) -> Self {
        Self {
            global,
            shared: vec![None; shared_bytes as usize / 4],
            workgroup: 0,
            has_invalidated: false,
        }
    }

    pub fn start(&mut self, workgroup: u64) {
        self.shared.fill(None);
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
            (Lds | Sts | Atoms | AtomsInc | AtomsCas, _) => access.shared(&mut self.shared)?,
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
        4 * u32::from(self.words)
    }

    /// Checks that nothing that goes to memory is poison.
    fn require_data(&self) -> Checked {
        for word in 0..self.words {
            self.required(1, word, "a store")?;
        }
        self.required(2, 0, "a store").map(drop)
    }

    fn data(&self, source: usize, word: u8, lane: usize) -> u32 {
        self.file.register(self.inst.src[source], word).lanes[lane]
    }

    /// What an atomic makes of `old`.
    fn updated(&self, old: u32, lane: usize) -> u32 {
        let (inst, data) = (self.inst, self.data(1, 0, lane));
        // Flipping the sign bit turns the signed order into the unsigned one.
        let sign = u32::from(inst.signed) << 31;
        match (inst.opcode, inst.atomic) {
            (Opcode::AtomgCas | Opcode::AtomsCas, _) if old == data => self.data(2, 0, lane),
            (Opcode::AtomgCas | Opcode::AtomsCas, _) => old,
            (Opcode::AtomsInc, _) => old.wrapping_add(1),
            (_, Atomic::Add) => old.wrapping_add(data),
            (_, Atomic::Min) => (old ^ sign).min(data ^ sign) ^ sign,
            (_, Atomic::Max) => (old ^ sign).max(data ^ sign) ^ sign,
            (_, Atomic::And) => old & data,
            (_, Atomic::Or) => old | data,
            (_, Atomic::Xor) => old ^ data,
            _ => data,
        }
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
                if is_indexed {
                    loaded.lanes[lane] = value
                } else {
                    loaded.lanes.fill(value)
                }
            }
        }
        Ok(())
    }

    /// For each lane, the index of its first word among the `len` of a space that starts at `start`.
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
            indices[lane] = address.wrapping_sub(start) / 4;
            if indices[lane] as usize + usize::from(self.words) > len {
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
                let cell = &mut frame[indices[lane] as usize + usize::from(word)];
                match self.inst.opcode {
                    Opcode::Stl => cell.set_lane(lane, data.lane(lane)),
                    _ => self.loaded[usize::from(word)].set_lane(lane, cell.lane(lane)),
                }
            }
        }
        Ok(())
    }

    fn shared(&mut self, cells: &mut [Option<u32>]) -> Checked {
        let indices = self.window(Space::Workgroup, SHARED_BASE, cells.len())?;
        self.require_data()?;
        for word in 0..self.words {
            for lane in lanes_of(self.exec) {
                let cell = &mut cells[indices[lane] as usize + usize::from(word)];
                let old = cell.map_or(Scalar::UNWRITTEN, Scalar::known);
                self.loaded[usize::from(word)].set_lane(lane, old);
                match self.inst.opcode {
                    Opcode::Lds => {}
                    Opcode::Sts => *cell = Some(self.data(1, word, lane)),
                    _ if self.inst.atomic == Atomic::Exchange => {
                        *cell = Some(self.data(1, 0, lane))
                    }
                    _ => *cell = Some(self.updated(old.require("an atomic")?, lane)),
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
        let (low, high) = (
            self.required(0, 0, "an address")?,
            self.required(0, 1, "an address")?,
        );
        self.require_data()?;
        let is_coherent =
            inst.opcode != Opcode::Stg || !matches!(inst.order, Order::Weak | Order::StrongSm);
        let writer = Writer::new(memories.workgroup, is_coherent);
        let mut cursor = memories.global.cursor();
        for lane in lanes_of(self.exec) {
            let address = (u64::from(high[lane]) << 32 | u64::from(low[lane]))
                .wrapping_add_signed(inst.offset.into());
            require_aligned(Space::Global, address, self.bytes())?;
            for index in 0..self.words {
                let word = cursor.word(address + 4 * u64::from(index))?;
                self.loaded[usize::from(index)].lanes[lane] = match inst.opcode {
                    Opcode::Ldg => {
                        memories.check_fresh(word, inst.order)?;
                        word.load()
                    }
                    Opcode::Stg => {
                        word.written_by(writer)?
                            .store(self.data(1, index, lane), Release);
                        continue;
                    }
                    _ => update(word.written_by(writer)?, |old| self.updated(old, lane)),
                };
            }
        }
        Ok(())
    }
}
