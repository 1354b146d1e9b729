//! Workgroup memory and the DS instructions.

use hotshade_isa::rdna::{Inst, Opcode, Operand, Traits};

use super::atomic;
use super::coherence::{Access, Coherence, Write};
use super::registers::RegisterFile;
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{GARBAGE, Lanes, Scalar, Vector, lanes_of};

#[derive(Clone, Copy, Default)]
struct Cell {
    value: Option<u32>,
    write: Write,
    last_read: Access,
}

pub struct Lds {
    cells: Vec<Cell>,
}

/// Consecutive dwords at one offset from each lane's address.
#[derive(Clone, Copy)]
struct Part {
    offset: u32,
    dwords: u16,
}

impl Lds {
    pub fn new(bytes: u32) -> Self {
        Self {
            cells: vec![Cell::default(); bytes as usize / 4],
        }
    }

    pub fn reset(&mut self) {
        self.cells.fill(Cell::default());
    }

    pub fn execute(
        &mut self,
        inst: &Inst,
        file: &mut RegisterFile,
        coherence: &Coherence,
        access: Access,
    ) -> Checked {
        use Opcode::*;
        let exec = file.exec();
        let addresses = *file.vgpr(inst.src[0]).require(exec, "an address")?;
        let mut lanes = Accessor {
            cells: &mut self.cells,
            coherence,
            access,
            addresses,
            exec,
        };
        match inst.opcode {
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
            DsStoreB32
            | DsStoreB64
            | DsStoreB96
            | DsStoreB128
            | DsStore2addrB32
            | DsStore2addrB64
            | DsStore2addrStride64B32
            | DsStore2addrStride64B64 => {
                for (index, part) in parts(inst, inst.source(1).count + inst.source(2).count) {
                    for dword in 0..part.dwords {
                        let data = file.vgpr(inst.src[1 + usize::from(index)].plus(dword));
                        lanes.store(part, dword, data.require(exec, "a store")?)?;
                    }
                }
            }
            _ => lanes.update(inst, file)?,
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
    coherence: &'a Coherence,
    access: Access,
    addresses: Lanes,
    exec: u32,
}

impl Accessor<'_> {
    /// The index of the cell for one dword of one lane.
    #[inline]
    fn locate(&self, lane: usize, part: Part, dword: u16) -> Checked<usize> {
        let space = Space::Workgroup;
        let address = u64::from(self.addresses[lane].wrapping_add(part.offset));
        let alignment = 4 * u32::from(part.dwords).next_power_of_two();
        if address & u64::from(alignment - 1) != 0 {
            return stop(Cause::Misaligned {
                space,
                address,
                alignment,
            });
        }
        let index = address as usize / 4 + usize::from(dword);
        if index >= self.cells.len() {
            let (address, bytes) = (4 * index as u64, 4 * self.cells.len() as u32);
            return stop(Cause::BeyondSize {
                space,
                address,
                bytes,
            });
        }
        Ok(index)
    }

    #[inline]
    fn follows(&self, earlier: Access, index: usize) -> Checked {
        self.coherence
            .check_order(earlier, self.access, Space::Workgroup, 4 * index as u64)
    }

    #[inline]
    fn read(&self, index: usize) -> Checked<Scalar> {
        let cell = &self.cells[index];
        if let Some(write) = cell.write.foreign_to(self.access.wave()) {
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
        let cell = &mut self.cells[index];
        cell.value = Some(value);
        cell.write.update(self.access, changed);
        Ok(())
    }

    fn load(&mut self, part: Part, dword: u16, result: &mut Vector) -> Checked {
        for lane in lanes_of(self.exec) {
            let index = self.locate(lane, part, dword)?;
            result.set_lane(lane, self.read(index)?);
            self.cells[index].last_read = self.access;
        }
        Ok(())
    }

    fn store(&mut self, part: Part, dword: u16, data: &Lanes) -> Checked {
        lanes_of(self.exec)
            .try_for_each(|lane| self.write(self.locate(lane, part, dword)?, data[lane]))
    }

    fn update(&mut self, inst: &Inst, file: &mut RegisterFile) -> Checked {
        let operand = |source: Operand| match source {
            Operand::NONE => Ok(Vector::ZERO.lanes),
            _ => file.vgpr(source).require(self.exec, "an atomic").copied(),
        };
        let (data, expected) = (operand(inst.src[1])?, operand(inst.src[2])?);
        let part = Part {
            offset: inst.imm as u32,
            dwords: 1,
        };
        for lane in lanes_of(self.exec) {
            let index = self.locate(lane, part, 0)?;
            let old = self.read(index)?;
            if inst.opcode != Opcode::DsStorexchgRtnB32 {
                old.require("an atomic")?;
            }
            self.write(
                index,
                atomic::apply(inst.opcode, old.bits, data[lane], expected[lane]),
            )?;
            if inst.dst != Operand::NONE {
                file.vgpr_mut(inst.dst).set_lane(lane, old);
            }
        }
        Ok(())
    }
}
