//! Workgroup memory and the DS instructions.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hotshade_isa::rdna::{Inst, Opcode, Operand, Traits};

use super::arithmetic::join;
use super::atomic::Atomic;
use super::coherence::{Access, Coherence, Write};
use super::registers::RegisterFile;
use super::transfer::{Transfer, atomic_operands};
use super::vmem::check_alignment;
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{GARBAGE, Lanes, Scalar, Vector, lanes_of};

#[derive(Clone, Copy, Default)]
struct Cell {
    value: Option<u32>,
    write: Write,
    /// Whether that write was an atomic.
    is_atomic: bool,
    last_read: Access,
}

pub struct Lds {
    /// The last is not part of it, and takes the stray accesses that are forgiven.
    cells: Vec<Cell>,
    strays: Option<Arc<AtomicU64>>,
}

/// Consecutive dwords at one offset from each lane's address.
#[derive(Clone, Copy)]
struct Part {
    offset: u32,
    dwords: u16,
}

impl Lds {
    pub fn new(bytes: u32, strays: Option<Arc<AtomicU64>>) -> Self {
        Self {
            cells: vec![Cell::default(); bytes.div_ceil(4) as usize + 1],
            strays,
        }
    }

    pub fn reset(&mut self) {
        self.cells.fill(Cell::default());
    }

    pub fn execute(
        &mut self,
        inst: &Inst,
        transfer: Transfer,
        file: &mut RegisterFile,
        coherence: &Coherence,
        access: Access,
    ) -> Checked {
        let exec = file.exec();
        let addresses = match inst.opcode {
            Opcode::DsAppend | Opcode::DsConsume => Lanes::default(),
            _ => *file.vgpr(inst.src[0]).require(exec, "an address")?,
        };
        let mut lanes = Accessor {
            cells: &mut self.cells,
            strays: self.strays.as_deref(),
            coherence,
            access,
            addresses,
            transfer,
            exec,
        };
        match transfer {
            Transfer::Atomic(atomic) if inst.src[0] == Operand::NONE => {
                lanes.count_lanes(inst, atomic, file)?
            }
            Transfer::Atomic(atomic) => lanes.update(inst, atomic, file)?,
            _ if inst.src[1] == Operand::NONE => {
                for (index, part) in parts(inst, inst.opcode.info().dst[0].dwords) {
                    for dword in 0..part.dwords {
                        lanes.load(
                            part,
                            dword,
                            file.vgpr_mut(inst.dst.plus(index * part.dwords + dword)),
                        )?;
                    }
                }
            }
            _ => {
                for (index, part) in parts(inst, inst.source(1).count + inst.source(2).count) {
                    for dword in 0..part.dwords {
                        let data = file.vgpr(inst.src[1 + usize::from(index)].plus(dword));
                        lanes.store(part, dword, data.require(exec, "a store")?)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// The one or two parts of an access to `dwords` dwords in all, each with its index.
fn parts(inst: &Inst, dwords: u8) -> impl Iterator<Item = (u16, Part)> {
    use Opcode::*;
    let (imm, dwords) = (inst.imm as u32, u16::from(dwords));
    if !inst.opcode.info().has(Traits::TWO_OFFSETS) {
        return (0..1).zip(
            [Part {
                offset: imm,
                dwords,
            }; 2],
        );
    }
    let stride = match inst.opcode {
        DsLoad2addrStride64B32
        | DsLoad2addrStride64B64
        | DsStore2addrStride64B32
        | DsStore2addrStride64B64 => 64,
        _ => 1,
    };
    let dwords = dwords / 2;
    let offsets = [imm & 0xff, imm >> 8].map(|elements| elements * stride * 4 * u32::from(dwords));
    (0..2).zip(offsets.map(|offset| Part { offset, dwords }))
}

/// One instruction's view of workgroup memory.
struct Accessor<'a> {
    cells: &'a mut [Cell],
    strays: Option<&'a AtomicU64>,
    coherence: &'a Coherence,
    access: Access,
    addresses: Lanes,
    transfer: Transfer,
    exec: u32,
}

impl Accessor<'_> {
    fn is_atomic(&self) -> bool {
        matches!(self.transfer, Transfer::Atomic(_))
    }

    #[inline]
    fn address(&self, lane: usize, part: Part) -> u64 {
        self.addresses[lane].wrapping_add(part.offset).into()
    }

    /// The index of the cell for one dword of one lane.
    #[inline]
    fn locate(&mut self, lane: usize, part: Part, dword: u16) -> Checked<usize> {
        let space = Space::Workgroup;
        let address = self.address(lane, part);
        check_alignment(
            space,
            address,
            self.transfer.bytes() * u32::from(part.dwords).next_power_of_two(),
        )?;
        let index = address as usize / 4 + usize::from(dword);
        let spare = self.cells.len() - 1;
        if index < spare {
            return Ok(index);
        }
        let Some(strays) = self.strays else {
            let (address, bytes) = (4 * index as u64, 4 * spare as u32);
            return stop(Cause::BeyondSize {
                space,
                address,
                bytes,
            });
        };
        // Out of range, the hardware reads zero and drops a write.
        strays.fetch_add(1, Ordering::Relaxed);
        self.cells[spare] = Cell {
            value: Some(0),
            ..Cell::default()
        };
        Ok(spare)
    }

    #[inline]
    fn follows(&self, earlier: Access, index: usize) -> Checked {
        self.coherence
            .check_order(earlier, self.access, Space::Workgroup, 4 * index as u64)
    }

    #[inline]
    fn read(&self, index: usize) -> Checked<Scalar> {
        let cell = &self.cells[index];
        // Atomics on one word need no order among themselves, so no barrier has to separate them.
        let is_ordered = !(cell.is_atomic && self.is_atomic());
        if is_ordered && let Some(write) = cell.write.foreign_to(self.access.wave()) {
            self.follows(write, index)?;
        }
        Ok(Scalar::tainted(
            cell.value.unwrap_or(GARBAGE),
            cell.value.is_none().into(),
        ))
    }

    #[inline]
    fn write(&mut self, index: usize, value: u32) -> Checked {
        let cell = &self.cells[index];
        let changed = cell.value != Some(value);
        if changed {
            self.follows(cell.last_read, index)?;
            self.read(index)?;
        }
        let is_atomic = self.is_atomic();
        let cell = &mut self.cells[index];
        cell.value = Some(value);
        cell.is_atomic = if changed { is_atomic } else { cell.is_atomic };
        cell.write.update(self.access, changed);
        Ok(())
    }

    fn load(&mut self, part: Part, dword: u16, result: &mut Vector) -> Checked {
        for lane in lanes_of(self.exec) {
            let index = self.locate(lane, part, dword)?;
            let word = self.read(index)?;
            let bits =
                self.transfer
                    .loaded(result.lanes[lane], word.bits, self.address(lane, part));
            result.set_lane(lane, Scalar { bits, ..word });
            self.cells[index].last_read = self.access;
        }
        Ok(())
    }

    fn store(&mut self, part: Part, dword: u16, data: &Lanes) -> Checked {
        for lane in lanes_of(self.exec) {
            let index = self.locate(lane, part, dword)?;
            let old = self.cells[index].value.unwrap_or(GARBAGE);
            self.write(
                index,
                self.transfer
                    .stored(data[lane], old, self.address(lane, part)),
            )?;
        }
        Ok(())
    }

    /// Adds or subtracts the number of active lanes, and gives each of them the old value.
    fn count_lanes(&mut self, inst: &Inst, atomic: Atomic, file: &mut RegisterFile) -> Checked {
        if self.exec == 0 {
            return Ok(());
        }
        let part = Part {
            offset: inst.imm as u32,
            dwords: 1,
        };
        let index = self.locate(0, part, 0)?;
        let old = self.read(index)?;
        let count = self.exec.count_ones();
        let step = if atomic == Atomic::Sub {
            count.wrapping_neg()
        } else {
            count
        };
        self.write(index, old.require("an atomic")?.wrapping_add(step))?;
        file.set_vgpr(inst.dst, &Vector::splat(old));
        Ok(())
    }

    fn update(&mut self, inst: &Inst, atomic: Atomic, file: &mut RegisterFile) -> Checked {
        let dwords = inst.source(1).count;
        let operands = atomic_operands(file, inst.src[1], inst.src[2], dwords)?;
        let part = Part {
            offset: inst.imm as u32,
            dwords: dwords.into(),
        };
        for lane in lanes_of(self.exec) {
            let mut old = [Scalar::known(0); 2];
            for (dword, word) in (0..part.dwords).zip(&mut old) {
                let index = self.locate(lane, part, dword)?;
                *word = self.read(index)?;
                if atomic != Atomic::Swap {
                    word.require("an atomic")?;
                }
            }
            let new = atomic.apply(dwords, join(old[0].bits, old[1].bits), operands[lane]);
            for (dword, word) in (0..part.dwords).zip(old) {
                let index = self.locate(lane, part, dword)?;
                self.write(index, (new >> (32 * dword)) as u32)?;
                if inst.dst != Operand::NONE {
                    file.vgpr_mut(inst.dst.plus(dword)).set_lane(lane, word);
                }
            }
        }
        Ok(())
    }
}
