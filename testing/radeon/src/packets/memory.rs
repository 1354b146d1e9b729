//! The packets that write, copy and poll memory: transfers, fences and queries.

use anyhow::{Result, bail, ensure};
use hotshade_device::Comparison;

use super::CommandProcessor;
use crate::registers::Value;

/// The events that have an address.
const ZPASS_DONE: u32 = 0x15;
const PIXEL_PIPE_STAT_CONTROL: u32 = 0x38;
const PIXEL_PIPE_STAT_DUMP: u32 = 0x39;

/// Says that a back end has written its count.
const VALID: u64 = 1 << 63;

/// Memory, through either of the paths that a selector can name.
fn is_memory(selector: u32) -> bool {
    matches!(selector, 1 | 2 | 5)
}

impl CommandProcessor<'_> {
    /// A timestamp. It never stands still or runs back, and grows with the work that is done.
    fn clock(&self) -> u64 {
        self.gpu.shaders.instructions() + 1
    }

    pub(super) fn write_data(&mut self, control: u32, address: u64, data: &[u32]) -> Result<()> {
        let (target, stays) = (Value(control).bits(8, 4), Value(control).bit(16));
        ensure!(
            is_memory(target) && !stays,
            "its control word {control:#x} is not modelled"
        );
        Ok(self.gpu.chip.write(address, bytemuck::cast_slice(data))?)
    }

    pub(super) fn copy_data(&mut self, control: u32, source: u64, target: u64) -> Result<()> {
        let control = Value(control);
        let mut bytes = match control.bits(0, 4) {
            _ if !is_memory(control.bits(8, 4)) => bail!("a copy to a register is not modelled"),
            1 | 2 => [0; 8],
            5 => source.to_le_bytes(),
            9 => self.clock().to_le_bytes(),
            other => bail!("a copy from source {other} is not modelled"),
        };
        let bytes = &mut bytes[..4 << u8::from(control.bit(16))];
        if matches!(control.bits(0, 4), 1 | 2) {
            self.gpu.chip.read(source, bytes)?;
        }
        Ok(self.gpu.chip.write(target, bytes)?)
    }

    pub(super) fn dma(
        &mut self,
        control: u32,
        source: u64,
        target: u64,
        command: u32,
    ) -> Result<()> {
        ensure!(
            Value(command).bits(26, 4) == 0,
            "a transfer with registers is not modelled"
        );
        let length = Value(command).bits(0, 26) as usize;
        let bytes = match (Value(control).bits(29, 2), Value(control).bits(20, 2)) {
            // One only waits for earlier transfers, and the other only fills a cache.
            _ if length == 0 => return Ok(()),
            (_, 2) => return Ok(()),
            (2, 0 | 3) => (source as u32).to_le_bytes().repeat(length / 4),
            (0 | 3, 0 | 3) => {
                let mut bytes = vec![0; length];
                self.gpu.chip.read(source, &mut bytes)?;
                bytes
            }
            _ => bail!("a transfer with the global data share is not modelled"),
        };
        Ok(self.gpu.chip.write(target, &bytes)?)
    }

    /// All earlier work has finished, so a condition that does not hold yet never will.
    pub(super) fn wait(
        &mut self,
        control: u32,
        address: u64,
        reference: u32,
        mask: u32,
    ) -> Result<()> {
        use Comparison::*;
        ensure!(
            Value(control).bits(4, 4) == 1,
            "a wait for a register is not modelled"
        );
        let all = [
            Always,
            Less,
            LessEqual,
            Equal,
            NotEqual,
            GreaterEqual,
            Greater,
            Never,
        ];
        let (comparison, found) = (all[control as usize & 7], self.read(address, 1)?[0] & mask);
        ensure!(
            comparison.holds(found, reference),
            "it waits for ever, since {found:#x} at {address:#x} is not {comparison:?} {reference:#x}"
        );
        Ok(())
    }

    pub(super) fn release(&mut self, control: u32, address: u64, data: u64) -> Result<()> {
        let (value, length) = match control >> 29 {
            0 => return Ok(()),
            1 => (data, 4),
            2 => (data, 8),
            3 => (self.clock(), 8),
            other => bail!("data of kind {other} is not modelled"),
        };
        Ok(self
            .gpu
            .chip
            .write(address, &value.to_le_bytes()[..length])?)
    }

    pub(super) fn event(&mut self, event: u32, address: u64) -> Result<()> {
        match event & 0x3f {
            ZPASS_DONE | PIXEL_PIPE_STAT_DUMP => self.write_sample_counts(address),
            // It chooses the count of passed samples, and 16 bytes for each back end.
            PIXEL_PIPE_STAT_CONTROL if address & 0x7ff == 2 << 9 => Ok(()),
            other => bail!("event {other:#x} is not modelled"),
        }
    }

    /// Here the first back end has drawn everything.
    pub(super) fn write_sample_counts(&mut self, address: u64) -> Result<()> {
        let (mut count, back_ends) = (self.gpu.passed_samples, self.gpu.back_ends);
        for back_end in (0..32).filter(|number| back_ends >> number & 1 != 0) {
            let bytes = (std::mem::take(&mut count) | VALID).to_le_bytes();
            self.gpu.chip.write(address + 16 * back_end, &bytes)?;
        }
        Ok(())
    }
}
