//! The packets that draw.

use anyhow::{Result, bail};
use hotshade_device::{Address, DrawRange, IndexBuffer, IndexFormat};

use super::{CommandProcessor, SHADER_REGISTERS, join};
use crate::registers::{
    SPI_SHADER_PGM_LO_ES, SPI_SHADER_PGM_LO_PS, VGT_DRAW_INITIATOR, VGT_INDEX_TYPE,
    VGT_NUM_INSTANCES,
};

/// In the initiator: the vertices are counted, and have no indices.
const COUNTED: u32 = 2;

const WRITES_DRAW_INDEX: u32 = 1 << 31;
const READS_COUNT: u32 = 1 << 30;

impl CommandProcessor<'_> {
    /// Draws `count` vertices from index `first` on. `indices` are an address and a number.
    pub(super) fn draw(
        &mut self,
        initiator: u32,
        indices: (u64, u32),
        first: u32,
        count: u32,
    ) -> Result<()> {
        self.registers.set(VGT_DRAW_INITIATOR, initiator)?;
        if let Some(file) = &mut self.gpu.record {
            let programs = [SPI_SHADER_PGM_LO_ES, SPI_SHADER_PGM_LO_PS];
            return crate::record::launch(file, &self.gpu.chip, &self.registers, count, &programs);
        }
        let format = match (
            initiator & COUNTED,
            self.registers.get(VGT_INDEX_TYPE).bits(0, 2),
        ) {
            (COUNTED, _) => None,
            (_, 0) => Some(IndexFormat::Uint16),
            (_, 1) => Some(IndexFormat::Uint32),
            (_, other) => bail!("VGT_INDEX_TYPE {other} is not modelled"),
        };
        let buffer = format.map(|format| IndexBuffer {
            address: Address(indices.0),
            bytes: u64::from(indices.1) * format as u64,
            format,
        });
        let range = DrawRange {
            first,
            count,
            base_vertex: buffer.map(|_| 0),
            first_instance: 0,
            instances: self.registers.get(VGT_NUM_INSTANCES).0,
        };
        crate::graphics::draw(self.gpu, &self.registers, range, buffer)
    }

    /// The base vertex and the first instance go to the shader `registers` that the packet names.
    pub(super) fn draw_indirect(
        &mut self,
        offset: u32,
        registers: [u32; 2],
        initiator: u32,
    ) -> Result<()> {
        let has_indices = initiator & COUNTED == 0;
        let words = self.read(
            self.indirect_base + u64::from(offset),
            4 + u32::from(has_indices),
        )?;
        for (register, value) in registers.into_iter().zip(&words[words.len() - 2..]) {
            if register != 0 {
                self.set(SHADER_REGISTERS, register, &[*value])?;
            }
        }
        self.registers.set(VGT_NUM_INSTANCES, words[1])?;
        self.draw(
            initiator,
            self.indices,
            if has_indices { words[2] } else { 0 },
            words[0],
        )
    }

    pub(super) fn draw_many(&mut self, body: [u32; 9]) -> Result<()> {
        let [
            offset,
            vertex,
            instance,
            control,
            mut count,
            low,
            high,
            stride,
            initiator,
        ] = body;
        if control & READS_COUNT != 0 {
            count = count.min(self.read(join(low, high), 1)?[0]);
        }
        for number in 0..count {
            if control & WRITES_DRAW_INDEX != 0 {
                self.set(SHADER_REGISTERS, control & 0xffff, &[number])?;
            }
            self.draw_indirect(offset + number * stride, [vertex, instance], initiator)?;
        }
        Ok(())
    }
}
