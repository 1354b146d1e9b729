//! Puts our code into a stub's binary.
//!
//! A binary is a header, perhaps some statistics, and the code. The header is a copy of RADV's own
//! structs, so its fields move between releases. [`probe`](crate::probe) finds the few that we change.

use std::borrow::Cow;

use hotshade::Pipeline;
use hotshade::abi::StageSettings;
use serde::{Deserialize, Serialize};

use crate::{Refusal, Result};

/// After the sizes of the code and of its instructions come those of IR, disassembly, statistics and
/// debugging data. They end the header.
pub const SIZE_WORDS: usize = 6;

// Fields of `PGM_RSRC1`.
pub const VGPR_BLOCKS: u32 = 0x3f;
pub const FLOAT_MODE: u32 = 0xff << 12;
const KEEPS_DENORMALS: u32 = 0xf0 << 12;
const GRAPHICS_MEMORY_ORDERED: u32 = 1 << 25;
const WGP_MODE: u32 = 1 << 29;
const COMPUTE_MEMORY_ORDERED: u32 = 1 << 30;

// Fields of `PGM_RSRC2`.
const SCRATCH_ENABLED: u32 = 1;
const ALL_WORKGROUP_IDS: u32 = 7 << 7;
const WORKGROUP_SIZE_ENABLED: u32 = 1 << 10;
const LOCAL_ID_AXES_SHIFT: u32 = 11;
pub const LDS_SHIFT: u32 = 15;
pub const LDS_BLOCK: u32 = 512;
pub const LDS_BLOCKS: u32 = 0x1ff << LDS_SHIFT;

/// Workgroup memory and a wave's scratch memory are allocated in multiples of this.
const GRANULE: u32 = 1024;

/// A vertex wave starts with its instance in `v8`.
const VERTEX_INPUT_VGPRS: u32 = 9;

/// Where the header has each field that we change, in words.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Fields {
    pub total_size: usize,
    /// The first of [`SIZE_WORDS`].
    pub sizes: usize,
    pub vgprs: usize,
    pub scratch_bytes: usize,
    pub lds_size: usize,
    /// The unit of that, in bytes.
    pub lds_unit: u32,
    /// `SPI_PS_INPUT_ENA`, which `SPI_PS_INPUT_ADDR` follows.
    pub pixel_inputs: usize,
    /// `PGM_RSRC1`, which `PGM_RSRC2` follows.
    pub rsrc1: usize,
}

impl Fields {
    /// The header of `binary`, and its instructions.
    pub fn split(&self, binary: &[u8]) -> Result<(Vec<u32>, Vec<u32>)> {
        let mut header: Vec<u32> = bytemuck::pod_collect_to_vec(binary);
        let Some(&[code, instructions, 0, 0, statistics, 0]) =
            header.get(self.sizes..self.sizes + SIZE_WORDS)
        else {
            return Err(Refusal::Probe("a binary has parts that are unknown"));
        };
        let mut rest = header.split_off(self.sizes + SIZE_WORDS);
        let adds_up = header[self.total_size] as usize == binary.len()
            && size_of_val(&header[..]) + statistics as usize + code as usize == binary.len()
            && instructions <= code;
        if !adds_up {
            return Err(Refusal::Probe("the sizes in a binary do not add up"));
        }
        rest.drain(..statistics as usize / 4);
        rest.truncate(instructions as usize / 4);
        Ok((header, rest))
    }

    /// The binary with this header and code, of which the first `instruction_bytes` are instructions.
    pub fn join(&self, mut header: Vec<u32>, code: &[u8], instruction_bytes: u32) -> Vec<u8> {
        header[self.total_size] = (size_of_val(&header[..]) + code.len()) as u32;
        header[self.sizes..].copy_from_slice(&[code.len() as u32, instruction_bytes, 0, 0, 0, 0]);
        [bytemuck::cast_slice(&header), code].concat()
    }

    /// `stub` with the code of `ours`, and all that the code needs beyond their common interface.
    pub fn splice(&self, stub: &[u8], ours: &Pipeline) -> Result<Vec<u8>> {
        let (mut header, _) = self.split(stub)?;
        let (reflection, statistics) = (ours.reflection(), ours.statistics());
        let [mut rsrc1, mut rsrc2] = [header[self.rsrc1], header[self.rsrc1 + 1]];
        let inputs = match &reflection.settings {
            Some(StageSettings::Fragment(settings)) => {
                header[self.pixel_inputs..][..2].fill(settings.inputs.0.into());
                rsrc1 |= GRAPHICS_MEMORY_ORDERED;
                settings.inputs.registers().into()
            }
            Some(_) => {
                rsrc1 |= GRAPHICS_MEMORY_ORDERED;
                VERTEX_INPUT_VGPRS
            }
            None => {
                let lds = reflection.workgroup_bytes.next_multiple_of(GRANULE);
                let last_axis = reflection.workgroup_size.iter().rposition(|&side| side > 1);
                let last_axis = last_axis.unwrap_or(0) as u32;
                header[self.lds_size] = lds / self.lds_unit;
                rsrc1 |= WGP_MODE | COMPUTE_MEMORY_ORDERED;
                rsrc2 &= !(WORKGROUP_SIZE_ENABLED | 3 << LOCAL_ID_AXES_SHIFT | LDS_BLOCKS);
                rsrc2 |= ALL_WORKGROUP_IDS
                    | last_axis << LOCAL_ID_AXES_SHIFT
                    | (lds / LDS_BLOCK) << LDS_SHIFT;
                last_axis + 1
            }
        };
        let blocks = statistics.vector_registers.max(inputs).div_ceil(8);
        let scratch = (32 * reflection.scratch_bytes).next_multiple_of(GRANULE);
        (header[self.vgprs], header[self.scratch_bytes]) = (8 * blocks, scratch);
        header[self.rsrc1] = rsrc1 & !(VGPR_BLOCKS | FLOAT_MODE) | (blocks - 1) | KEEPS_DENORMALS;
        header[self.rsrc1 + 1] = rsrc2 & !SCRATCH_ENABLED | u32::from(scratch != 0);
        // The header may tell the hardware to prefetch as much code as the stub had.
        let mut code = Cow::from(ours.code_object());
        if code.len() < header[self.sizes] as usize {
            code.to_mut().resize(header[self.sizes] as usize, 0);
        }
        Ok(self.join(header, &code, statistics.code_bytes))
    }
}
