//! Global, buffer and scratch memory: the vector accesses and the scalar loads.

use std::sync::atomic::Ordering::Release;

use hotshade_isa::rdna::{Class, Format, Inst, Operand};

use super::atomic;
use super::coherence::{Access, Coherence};
use super::registers::RegisterFile;
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{LANES, Scalar, Vector, lanes_of};
use crate::memory::{self, Cursor, Memory, Word};

const ADDRESS: &str = "an address";

/// The memory that an instruction can reach: a buffer, or everything above a base.
#[derive(Clone, Copy)]
struct Window {
    base: u64,
    bytes: Option<u32>,
}

impl Window {
    /// The window that source `index` describes: a buffer descriptor, an address, or nothing.
    fn new(inst: &Inst, index: usize, file: &RegisterFile) -> Checked<Self> {
        let registers = inst.source(index);
        let mut words = [0; 4];
        if registers.first.is_sgpr() {
            for (index, word) in (0..registers.count.into()).zip(&mut words) {
                *word = file.sgpr(registers.first.plus(index)).require(ADDRESS)?;
            }
        }
        let [low, high, bytes, flags] = words;
        let base = u64::from(high) << 32 | u64::from(low);
        if registers.count < 4 {
            return Ok(Self { base, bytes: None });
        }
        // No stride or swizzle; a buffer that is checked by byte offset; a valid format; no lane id.
        let is_raw =
            high >> 16 == 0 && flags >> 28 == 3 && flags >> 12 & 0x3f != 0 && flags >> 23 & 1 == 0;
        if !is_raw {
            return stop(Cause::BadDescriptor(words));
        }
        Ok(Self {
            base,
            bytes: Some(bytes),
        })
    }

    /// The word at `offset`, unless it is out of a buffer's range.
    #[inline]
    fn word<'a>(self, offset: u64, cursor: &mut Cursor<'a>) -> Checked<Option<Word<'a>>> {
        match self.bytes {
            Some(bytes) if offset + 4 > bytes.into() => Ok(None),
            _ => cursor.word(self.base.wrapping_add(offset)).map(Some),
        }
    }
}

pub fn load_scalar(inst: &Inst, file: &mut RegisterFile, memory: &Memory) -> Checked {
    let window = Window::new(inst, 0, file)?;
    let offset =
        u64::from(file.scalar(inst, 1).require(ADDRESS)?).wrapping_add_signed(inst.imm.into());
    let mut cursor = memory.cursor();
    let mut values = [Scalar::known(0); 16];
    let values = &mut values[..inst.opcode.info().dst[0].dwords.into()];
    for (dword, value) in (0..).zip(values.iter_mut()) {
        if let Some(word) = window.word(offset.wrapping_add(4 * dword), &mut cursor)? {
            if word.writer().is_some() {
                return stop(Cause::ScalarLoadOfWritten {
                    address: word.address(),
                });
            }
            value.bits = word.load();
        }
    }
    file.set_sgprs(inst.dst, values)
}

/// The sum of each lane's vector offset, the immediate and `scalar`. It does not wrap at 32 bits.
fn offsets(inst: &Inst, file: &RegisterFile, scalar: Scalar) -> Checked<[u64; LANES]> {
    let uniform = u64::from(scalar.require(ADDRESS)?).wrapping_add_signed(inst.imm.into());
    let mut offsets = [uniform; LANES];
    let vector = inst.source(0);
    for dword in (0..vector.count).filter(|_| vector.first != Operand::NONE) {
        let lanes = file
            .vgpr(vector.first.plus(dword.into()))
            .require(file.exec(), ADDRESS)?;
        for (offset, &part) in offsets.iter_mut().zip(lanes) {
            *offset = offset.wrapping_add(u64::from(part) << (32 * dword));
        }
    }
    Ok(offsets)
}

/// The registers that a load or a store moves.
fn data_registers(inst: &Inst) -> impl Iterator<Item = (u64, Operand)> + use<> {
    let info = inst.opcode.info();
    let (first, slot) = match info.class {
        Class::VmemLoad => (inst.dst, info.dst[0]),
        _ => (inst.src[3], info.src[3]),
    };
    (0..slot.dwords).map(move |dword| (4 * u64::from(dword), first.plus(dword.into())))
}

/// Runs a buffer or global instruction that has an active lane.
pub fn access_global(
    inst: &Inst,
    file: &mut RegisterFile,
    memory: &Memory,
    coherence: &mut Coherence,
    access: Access,
) -> Checked {
    debug_assert_ne!(inst.format(), Format::Scratch);
    let exec = file.exec();
    let window = Window::new(inst, 1, file)?;
    let offsets = offsets(inst, file, file.scalar(inst, 2))?;
    let mut cursor = memory.cursor();
    let mut word =
        |lane: usize, extra: u64| window.word(offsets[lane].wrapping_add(extra), &mut cursor);
    match inst.opcode.info().class {
        Class::VmemLoad => {
            for (extra, register) in data_registers(inst) {
                let result = file.vgpr_mut(register);
                result.poison &= !exec;
                for lane in lanes_of(exec) {
                    result.lanes[lane] = 0;
                    if let Some(word) = word(lane, extra)? {
                        coherence.check_read(word, access, inst.glc)?;
                        result.lanes[lane] = word.load();
                    }
                }
            }
        }
        Class::VmemStore => {
            for (extra, register) in data_registers(inst) {
                let data = file.vgpr(register).require(exec, "a store")?;
                for lane in lanes_of(exec) {
                    if let Some(word) = word(lane, extra)? {
                        let changed = word.load() != data[lane];
                        word.written_by(coherence.writer(false))?
                            .store(data[lane], Release);
                        coherence.note_write(word.address(), access, false, changed);
                    }
                }
            }
        }
        _ => {
            let mut operands = [Vector::ZERO.lanes; 2];
            for (operand, (_, register)) in operands.iter_mut().zip(data_registers(inst)) {
                *operand = *file.vgpr(register).require(exec, "an atomic")?;
            }
            for lane in lanes_of(exec) {
                let change =
                    |old| atomic::apply(inst.opcode, old, operands[0][lane], operands[1][lane]);
                let mut old = 0;
                if let Some(word) = word(lane, 0)? {
                    coherence.check_read(word, access, true)?;
                    old = memory::update(word.written_by(coherence.writer(true))?, change);
                    coherence.note_write(word.address(), access, true, change(old) != old);
                }
                if inst.dst != Operand::NONE {
                    file.vgpr_mut(inst.dst).set_lane(lane, Scalar::known(old));
                }
            }
        }
    }
    Ok(())
}

/// Runs a scratch instruction. A spill may hold unwritten lanes, so poison passes through memory.
pub fn access_scratch(inst: &Inst, file: &mut RegisterFile, scratch: &mut [Vector]) -> Checked {
    let offsets = offsets(inst, file, file.scalar(inst, 1))?;
    let (space, bytes) = (Space::Scratch, 4 * scratch.len() as u32);
    let exec = file.exec();
    for (extra, register) in data_registers(inst) {
        let register = file.vgpr_mut(register);
        for lane in lanes_of(exec) {
            let address = offsets[lane].saturating_add(extra);
            if address >= bytes.into() {
                return stop(Cause::BeyondSize {
                    space,
                    address,
                    bytes,
                });
            }
            if !address.is_multiple_of(4) {
                return stop(Cause::Misaligned {
                    space,
                    address,
                    alignment: 4,
                });
            }
            let slot = &mut scratch[address as usize / 4];
            match inst.dst {
                Operand::NONE => slot.set_lane(lane, register.lane(lane)),
                _ => register.set_lane(lane, slot.lane(lane)),
            }
        }
    }
    Ok(())
}
