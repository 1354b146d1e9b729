//! The command processor, which reads a stream of PM4 packets.
//!
//! Each packet has finished before the next starts, and there are no caches. So the packets that only
//! wait or flush have nothing to do.

mod draws;
mod memory;
#[cfg(test)]
mod tests;

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail, ensure};

use crate::gpu::Gpu;
use crate::record;
use crate::registers::{self, Register, Registers};

macro_rules! opcodes {
    ($($name:ident $number:literal)*) => {
        $(const $name: u8 = $number;)*

        fn name(opcode: u8) -> String {
            match opcode {
                $($number => stringify!($name).to_owned(),)*
                _ => format!("{opcode:#04x}"),
            }
        }
    };
}

opcodes! {
    NOP 0x10
    SET_BASE 0x11
    CLEAR_STATE 0x12
    INDEX_BUFFER_SIZE 0x13
    DISPATCH_DIRECT 0x15
    DISPATCH_INDIRECT 0x16
    DRAW_INDIRECT 0x24
    DRAW_INDEX_INDIRECT 0x25
    INDEX_BASE 0x26
    DRAW_INDEX_2 0x27
    CONTEXT_CONTROL 0x28
    DRAW_INDIRECT_MULTI 0x2c
    DRAW_INDEX_AUTO 0x2d
    NUM_INSTANCES 0x2f
    WRITE_DATA 0x37
    DRAW_INDEX_INDIRECT_MULTI 0x38
    WAIT_REG_MEM 0x3c
    INDIRECT_BUFFER 0x3f
    COPY_DATA 0x40
    PFP_SYNC_ME 0x42
    EVENT_WRITE 0x46
    RELEASE_MEM 0x49
    DMA_DATA 0x50
    ACQUIRE_MEM 0x58
    LOAD_SH_REG_INDEX 0x63
    SET_CONTEXT_REG 0x69
    SET_SH_REG 0x76
    SET_UCONFIG_REG 0x79
    SET_UCONFIG_REG_INDEX 0x7a
    SET_SH_REG_INDEX 0x9b
    LOAD_CONTEXT_REG_INDEX 0x9f
    EVENT_WRITE_ZPASS 0xb1
    SET_CONTEXT_REG_PAIRS_PACKED 0xb9
    SET_SH_REG_PAIRS_PACKED 0xbb
    SET_SH_REG_PAIRS_PACKED_N 0xbd
}

/// Where the numbers in each kind of packet for registers count from.
const SHADER_REGISTERS: u16 = 0x2c00;
const CONTEXT_REGISTERS: u16 = 0xa000;
const CONFIG_REGISTERS: u16 = 0xc000;

/// A `NOP` that is only its header.
const PADDING: u32 = 0xffff_1000;
const CHAINS: u32 = 1 << 20;

/// The state of one submission. Nothing of it lasts, since another process may run in between.
pub struct CommandProcessor<'a> {
    gpu: &'a mut Gpu,
    registers: Registers,
    /// Where the offsets of indirect dispatches and draws count from.
    indirect_base: u64,
    /// The indices of indirect draws: their address, and how many there are.
    indices: (u64, u32),
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl<'a> CommandProcessor<'a> {
    pub fn new(gpu: &'a mut Gpu) -> Self {
        let mut registers = Registers::new(gpu.flip);
        registers.takes_any = gpu.record.is_some();
        Self {
            registers,
            gpu,
            indirect_base: 0,
            indices: (0, 0),
        }
    }

    /// Runs a command buffer, and those that it chains to.
    pub fn run(&mut self, address: u64, count: u32) -> Result<()> {
        let mut next = Some((address, count));
        while let Some((address, count)) = next.take() {
            let words = self.read(address, count)?;
            let mut rest = &words[..];
            while let Some(&header) = rest.split_off_first() {
                ensure!(
                    header >> 30 == 3,
                    "{header:#010x} is not the header of a packet"
                );
                let length = if header == PADDING {
                    0
                } else {
                    (header >> 16 & 0x3fff) + 1
                };
                let (opcode, body) = ((header >> 8) as u8, rest.split_off(..length as usize));
                match (
                    opcode,
                    body.context("a packet runs beyond its command buffer")?,
                ) {
                    (INDIRECT_BUFFER, &[low, high, control]) if control & CHAINS != 0 => {
                        (next, rest) = (Some((join(low, high), control & 0xf_ffff)), &[]);
                    }
                    (_, body) => self
                        .execute(opcode, body)
                        .with_context(|| format!("packet {}", name(opcode)))?,
                }
            }
        }
        Ok(())
    }

    fn read(&self, address: u64, count: u32) -> Result<Vec<u32>> {
        let words = self.gpu.chip.words_from(address)?.get(..count as usize);
        let words =
            words.with_context(|| format!("{count} words from {address:#x} leave their buffer"))?;
        Ok(words.iter().map(|word| word.load(Relaxed)).collect())
    }

    fn set(&mut self, space: u16, first: u32, values: &[u32]) -> Result<()> {
        // The high half of the number only says how the value reaches several engines.
        let mut pairs = (space + first as u16..).zip(values);
        pairs.try_for_each(|(address, &value)| self.registers.set(Register(address), value))
    }

    /// After a count come two numbers in one word and then their values, again and again.
    fn set_pairs(&mut self, space: u16, triples: &[u32]) -> Result<()> {
        triples
            .as_chunks()
            .0
            .iter()
            .try_for_each(|&[numbers, first, second]| {
                self.set(space, numbers & 0xffff, &[first])?;
                self.set(space, numbers >> 16, &[second])
            })
    }

    /// A predicated packet always runs, since the packet that would set a predicate is refused.
    fn execute(&mut self, opcode: u8, body: &[u32]) -> Result<()> {
        match (opcode, body) {
            (NOP | CONTEXT_CONTROL | PFP_SYNC_ME | ACQUIRE_MEM, _) => {}
            (CLEAR_STATE, _) => self.registers.clear_context(),
            (INDIRECT_BUFFER, &[low, high, control]) => {
                self.run(join(low, high), control & 0xf_ffff)?
            }

            (SET_CONTEXT_REG, [first, values @ ..]) => {
                self.set(CONTEXT_REGISTERS, *first, values)?
            }
            (SET_SH_REG | SET_SH_REG_INDEX, [first, values @ ..]) => {
                self.set(SHADER_REGISTERS, *first, values)?
            }
            (SET_UCONFIG_REG | SET_UCONFIG_REG_INDEX, [first, values @ ..]) => {
                self.set(CONFIG_REGISTERS, *first, values)?
            }
            (SET_CONTEXT_REG_PAIRS_PACKED, [_, triples @ ..]) => {
                self.set_pairs(CONTEXT_REGISTERS, triples)?
            }
            (SET_SH_REG_PAIRS_PACKED | SET_SH_REG_PAIRS_PACKED_N, [_, triples @ ..]) => {
                self.set_pairs(SHADER_REGISTERS, triples)?
            }
            (LOAD_SH_REG_INDEX | LOAD_CONTEXT_REG_INDEX, &[low, high, first, count])
                if low & 3 == 0 && first >> 16 == 0 =>
            {
                let space = if opcode == LOAD_SH_REG_INDEX {
                    SHADER_REGISTERS
                } else {
                    CONTEXT_REGISTERS
                };
                self.set(space, first, &self.read(join(low, high), count)?)?;
            }

            (WRITE_DATA, [control, low, high, data @ ..]) => {
                self.write_data(*control, join(*low, *high), data)?
            }
            (COPY_DATA, &[control, a, b, c, d]) => {
                self.copy_data(control, join(a, b), join(c, d))?
            }
            (DMA_DATA, &[control, a, b, c, d, command]) => {
                self.dma(control, join(a, b), join(c, d), command)?
            }
            (WAIT_REG_MEM, &[control, low, high, reference, mask, _]) => {
                self.wait(control, join(low, high), reference, mask)?
            }
            (RELEASE_MEM, &[_, control, a, b, c, d, _]) => {
                self.release(control, join(a, b), join(c, d))?
            }
            (EVENT_WRITE, &[_]) => {}
            (EVENT_WRITE, &[event, low, high]) => self.event(event, join(low, high))?,
            (EVENT_WRITE_ZPASS, &[low, high]) => self.write_sample_counts(join(low, high))?,

            (SET_BASE, &[1, low, high]) => self.indirect_base = join(low, high),
            (DISPATCH_DIRECT, &[x, y, z, initiator]) => self.dispatch([x, y, z], initiator)?,
            (DISPATCH_INDIRECT, &[offset, initiator]) => {
                let counts = self.read(self.indirect_base + u64::from(offset), 3)?;
                self.dispatch([counts[0], counts[1], counts[2]], initiator)?;
            }

            (NUM_INSTANCES, &[count]) => self.registers.set(registers::VGT_NUM_INSTANCES, count)?,
            (INDEX_BASE, &[low, high]) => self.indices.0 = join(low, high),
            (INDEX_BUFFER_SIZE, &[count]) => self.indices.1 = count,
            (DRAW_INDEX_AUTO, &[count, initiator]) => self.draw(initiator, (0, 0), 0, count)?,
            (DRAW_INDEX_2, &[size, low, high, count, initiator]) => {
                self.draw(initiator, (join(low, high), size), 0, count)?
            }
            (DRAW_INDIRECT | DRAW_INDEX_INDIRECT, &[offset, vertex, instance, initiator]) => {
                self.draw_indirect(offset, [vertex, instance], initiator)?;
            }
            (DRAW_INDIRECT_MULTI | DRAW_INDEX_INDIRECT_MULTI, _) => {
                self.draw_many(body.try_into()?)?
            }
            _ => bail!("it is not modelled, with the words {body:x?}"),
        }
        Ok(())
    }

    fn dispatch(&mut self, counts: [u32; 3], initiator: u32) -> Result<()> {
        self.registers
            .set(registers::COMPUTE_DISPATCH_INITIATOR, initiator)?;
        if let Some(file) = &mut self.gpu.record {
            return record::launch(
                file,
                &self.gpu.chip,
                &self.registers,
                counts[0],
                &[registers::COMPUTE_PGM_LO],
            );
        }
        crate::compute::dispatch(self.gpu, &self.registers, counts)
    }
}
