//! Global and buffer memory: the vector accesses and the scalar loads.

use std::sync::atomic::Ordering::Release;

use hotshade_isa::rdna::{
    Addressing, BufferDescriptor, Class, Generation, Inst, Operand, RangeCheck, Scope,
};

use super::arithmetic::join;
use super::atomic::Atomic;
use super::coherence::{Access, Coherence};
use super::registers::RegisterFile;
use super::transfer::{Transfer, tuple_operands};
use super::typed;
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{LANES, Lanes, Scalar, lanes_of};
use crate::memory::{self, Cursor, Memory, Word};

pub const ADDRESS: &str = "an address";

/// The memory that an instruction can reach: a buffer, or everything above a base.
#[derive(Clone, Copy)]
enum Window {
    Above(u64),
    Buffer(BufferDescriptor),
}

impl Window {
    /// The window that source `index` describes: a buffer descriptor, an address, or nothing.
    fn new(
        generation: Generation,
        inst: &Inst,
        index: usize,
        file: &RegisterFile,
    ) -> Checked<Self> {
        let registers = inst.source(index);
        let words: [u32; 4] = file.tuple(registers)?;
        if registers.count < 4 {
            return Ok(Self::Above(join(words[0], words[1])));
        }
        let descriptor = BufferDescriptor::unpack(generation, words);
        let is_raw = |found: &BufferDescriptor| {
            found.check == RangeCheck::Raw && found.stride == 0 && !found.swizzled
        };
        // A raw check would not stop an index that is out of range.
        let is_structured = |found: &BufferDescriptor| {
            matches!(found.check, RangeCheck::Index | RangeCheck::IndexAndOffset)
        };
        match (descriptor, inst.addressing) {
            (Some(found), _) if is_raw(&found) => Ok(Self::Buffer(found)),
            (_, Addressing::Offset) => stop(Cause::BadDescriptor(words)),
            (Some(found), _) if is_structured(&found) => Ok(Self::Buffer(found)),
            _ => stop(Cause::bad_resource(&words, "a buffer of records")),
        }
    }

    /// The address of `bytes` at `offset` in record `index`, unless they are out of range.
    #[inline]
    fn address(self, index: u32, offset: u64, bytes: u32) -> Option<u64> {
        match self {
            Self::Above(base) => Some(base.wrapping_add(offset)),
            Self::Buffer(buffer) => buffer
                .holds(index, offset, bytes)
                .then(|| buffer.address.wrapping_add(buffer.place(index, offset))),
        }
    }
}

pub fn load_scalar(
    generation: Generation,
    inst: &Inst,
    transfer: Transfer,
    file: &mut RegisterFile,
    memory: &Memory,
) -> Checked {
    let window = Window::new(generation, inst, 0, file)?;
    let mut offset =
        u64::from(file.scalar(inst, 1).require(ADDRESS)?).wrapping_add_signed(inst.imm.into());
    // A load of words from a buffer ignores the low two bits, which RADV counts on.
    if transfer.bytes() == 4 && matches!(window, Window::Buffer(_)) {
        offset &= !3;
    }
    let mut cursor = memory.cursor();
    let mut values = [Scalar::known(0); 16];
    let values = &mut values[..inst.opcode.info().dst[0].dwords.into()];
    for (dword, value) in (0..).zip(values.iter_mut()) {
        if let Some(address) = window.address(0, offset.wrapping_add(4 * dword), 4) {
            check_alignment(Space::Global, address, transfer.bytes())?;
            let word = cursor.word(address & !3)?;
            if word.writer().is_some() {
                return stop(Cause::ScalarLoadOfWritten { address });
            }
            value.bits = transfer.loaded(0, word.load(), address);
        }
    }
    file.set_sgprs(inst.dst, values)
}

/// The sum of each lane's vector offset, the immediate and `scalar`. It does not wrap at 32 bits.
pub fn offsets(inst: &Inst, file: &RegisterFile, scalar: u32) -> Checked<[u64; LANES]> {
    let mut offsets = [u64::from(scalar).wrapping_add_signed(inst.imm.into()); LANES];
    let vector = inst.source(0);
    let first = u8::from(inst.addressing != Addressing::Offset);
    for dword in (first..vector.count).filter(|_| vector.first != Operand::NONE) {
        let lanes = file
            .vgpr(vector.first.plus(dword.into()))
            .require(file.exec(), ADDRESS)?;
        for (offset, &part) in offsets.iter_mut().zip(lanes) {
            *offset = offset.wrapping_add(u64::from(part) << (32 * (dword - first)));
        }
    }
    Ok(offsets)
}

/// Where each lane of a buffer or global instruction points.
pub struct Places {
    window: Window,
    indices: Lanes,
    offsets: [u64; LANES],
}

impl Places {
    pub fn new(generation: Generation, inst: &Inst, file: &RegisterFile) -> Checked<Self> {
        let mut window = Window::new(generation, inst, 1, file)?;
        let mut scalar = file.scalar(inst, 2).require(ADDRESS)?;
        // Only the raw range check counts the scalar offset, and the swizzle never does.
        if let Window::Buffer(buffer) = &mut window
            && buffer.check != RangeCheck::Raw
        {
            buffer.address += u64::from(std::mem::take(&mut scalar));
        }
        let indices = match inst.addressing {
            Addressing::Offset => [0; LANES],
            _ => *file.vgpr(inst.src[0]).require(file.exec(), ADDRESS)?,
        };
        // A buffer's vector offset and immediate wrap at 32 bits, which Mesa 26 counts on. For RDNA4,
        // nothing shows that.
        let wraps = matches!(window, Window::Buffer(_)) && generation != Generation::Rdna4;
        let own = |sum: u64| if wraps { sum & 0xffff_ffff } else { sum };
        Ok(Self {
            window,
            indices,
            offsets: offsets(inst, file, 0)?.map(|sum| own(sum).wrapping_add(scalar.into())),
        })
    }

    /// Whether the descriptor is swizzled, as only that of the attribute ring is.
    pub fn is_swizzled(&self) -> bool {
        matches!(self.window, Window::Buffer(buffer) if buffer.swizzled)
    }

    /// The address of `bytes` that lie `extra` beyond a lane's offset, unless they are out of range.
    #[inline]
    pub fn address(&self, lane: usize, extra: u64, bytes: u32) -> Option<u64> {
        self.window.address(
            self.indices[lane],
            self.offsets[lane].wrapping_add(extra),
            bytes,
        )
    }
}

/// The registers that a load or a store moves, each with its offset.
pub fn data_registers(inst: &Inst) -> impl Iterator<Item = (u64, Operand)> + use<> {
    let registers = match inst.opcode.info().class {
        Class::VmemLoad => inst.destination(),
        _ => inst.source(3),
    };
    (0..).step_by(4).zip(registers.each())
}

#[inline]
pub fn check_alignment(space: Space, address: u64, alignment: u32) -> Checked {
    if address & u64::from(alignment - 1) != 0 {
        return stop(Cause::Misaligned {
            space,
            address,
            alignment,
        });
    }
    Ok(())
}

/// One instruction's view of global memory.
pub struct Global<'a> {
    pub generation: Generation,
    pub memory: &'a Memory,
    cursor: Cursor<'a>,
    coherence: &'a mut Coherence,
    access: Access,
}

impl<'a> Global<'a> {
    pub fn new(memory: &'a Memory, coherence: &'a mut Coherence, access: Access) -> Self {
        Self {
            generation: coherence.generation,
            memory,
            cursor: memory.cursor(),
            coherence,
            access,
        }
    }

    /// The word that holds `address`, which must be a multiple of `alignment`.
    #[inline]
    fn word(&mut self, address: u64, alignment: u32) -> Checked<Word<'a>> {
        check_alignment(Space::Global, address, alignment)?;
        self.cursor.word(address & !3)
    }

    /// Loads that word. It sees the writes of the waves in `scope`.
    #[inline]
    pub fn read(&mut self, address: u64, alignment: u32, scope: Scope) -> Checked<u32> {
        let word = self.word(address, alignment)?;
        self.coherence.check_read(word, self.access, scope)?;
        Ok(word.load())
    }

    /// Stores `data` as `transfer` says.
    #[inline]
    pub fn write(&mut self, address: u64, transfer: Transfer, data: u32) -> Checked {
        let word = self.word(address, transfer.bytes())?;
        let (old, cell) = (word.load(), word.written_by(self.coherence.writer(false))?);
        let change = |old| transfer.stored(data, old, address);
        match transfer {
            Transfer::Words => cell.store(data, Release),
            _ => _ = memory::update(cell, change),
        }
        self.coherence
            .note_write(word.address(), self.access, false, change(old) != old);
        Ok(())
    }

    /// Applies an atomic to `dwords` words, and gives their old value.
    pub fn update(
        &mut self,
        address: u64,
        atomic: Atomic,
        dwords: u8,
        operands: [u64; 2],
    ) -> Checked<u64> {
        let change = |old| atomic.apply(dwords, old, operands);
        let low = self.word(address, 4 * u32::from(dwords))?;
        let high = self.word(address + 4 * u64::from(dwords - 1), 4)?;
        let mut cells = [low, high].into_iter().map(|word| {
            self.coherence
                .check_read(word, self.access, Scope::Device)?;
            word.written_by(self.coherence.writer(true))
        });
        let mut cell = || cells.next().expect("there are two");
        let old = match dwords {
            1 => memory::update(cell()?, |old| change(old.into()) as u32).into(),
            _ => memory::update_pair([cell()?, cell()?], change),
        };
        for word in &[low, high][..dwords.into()] {
            self.coherence
                .note_write(word.address(), self.access, true, change(old) != old);
        }
        Ok(old)
    }

    /// Runs a buffer or global instruction that has an active lane.
    pub fn execute(
        &mut self,
        inst: &Inst,
        transfer: Transfer,
        places: &Places,
        file: &mut RegisterFile,
    ) -> Checked {
        let (exec, bytes) = (file.exec(), transfer.bytes());
        if let Transfer::Atomic(atomic) = transfer {
            let (dwords, operands) =
                tuple_operands(file, atomic, inst.src[3], inst.source(3).count)?;
            for lane in lanes_of(exec) {
                let address = places.address(lane, 0, 4 * u32::from(dwords));
                let old = address.map_or(Ok(0), |address| {
                    self.update(address, atomic, dwords, operands[lane])
                })?;
                file.set_wide_lane(inst.destination(), lane, old);
            }
        } else if matches!(transfer, Transfer::Typed) {
            typed::execute(inst, places, file, self)?;
        } else if inst.dst != Operand::NONE {
            for (extra, register) in data_registers(inst) {
                let result = file.vgpr_mut(register);
                result.poison &= !exec;
                for lane in lanes_of(exec) {
                    let address = places.address(lane, extra, bytes);
                    let word = address.map_or(Ok(0), |address| {
                        self.read(address, bytes, inst.coherence(self.generation))
                    })?;
                    result.lanes[lane] =
                        transfer.loaded(result.lanes[lane], word, address.unwrap_or(0));
                }
            }
        } else {
            for (extra, register) in data_registers(inst) {
                let data = file.vgpr(register).require(exec, "a store")?;
                for lane in lanes_of(exec) {
                    if let Some(address) = places.address(lane, extra, bytes) {
                        self.write(address, transfer, data[lane])?;
                    }
                }
            }
        }
        Ok(())
    }
}
