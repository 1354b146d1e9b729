//! Lifts a compute shader, and the registers that launch it, out of the data of a pipeline cache.
//!
//! The layout is private to Mesa and is that of 25.0, so each figure is checked against the others.

use anyhow::{Context, Result, ensure};

/// Vulkan's header, and the number of objects.
const HEADER_WORDS: usize = 9;

/// Where the shader's configuration has these, in words from the start of its object.
const VGPRS: usize = 2;
const SCRATCH_BYTES_PER_WAVE: usize = 10;
const RSRC1: usize = 11;
const RSRC2: usize = 12;

const LDS_GRANULE: u32 = 512;

pub struct Binary {
    pub code: Vec<u32>,
    /// It follows the code.
    pub constant_data: Vec<u8>,
    pub vgprs: u32,
    pub scratch_bytes: u32,
    /// `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2`.
    registers: [u32; 2],
}

impl Binary {
    pub fn read(cache: &[u8]) -> Result<Self> {
        let words = Vec::from_iter(
            cache
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word)),
        );
        let mut at = HEADER_WORDS;
        while let Some(&[_, key_bytes, bytes]) = words.get(at..at + 3) {
            let start = (at + 3 + (key_bytes as usize).div_ceil(4)).next_multiple_of(2);
            at = start + (bytes as usize).div_ceil(4);
            if let Some(binary) = words.get(start..at).and_then(Self::of_object) {
                ensure!(
                    binary.user_sgprs() >= 2 && binary.vgprs <= 256,
                    "this Mesa has another layout"
                );
                return Ok(binary);
            }
        }
        None.context("found no shader in the pipeline cache; only Mesa 25.0's layout is known")
    }

    /// The code comes last, after the sizes of the whole, of the code with its data, and of the code.
    fn of_object(object: &[u32]) -> Option<Self> {
        let (start, code_words) = object.windows(6).enumerate().find_map(|(at, sizes)| {
            let &[whole, _, all, executable, 0, 0] = sizes else {
                return None;
            };
            let start = object.len().checked_sub(all as usize / 4)?;
            let adds_up = whole as usize == 4 * object.len() && (at + 6..at + 10).contains(&start);
            (adds_up && executable <= all && at > RSRC2).then_some((start, executable as usize / 4))
        })?;
        let (code, data) = object[start..].split_at(code_words);
        Some(Self {
            code: code.to_vec(),
            constant_data: Vec::from_iter(data.iter().flat_map(|word| word.to_le_bytes())),
            vgprs: object[VGPRS],
            scratch_bytes: object[SCRATCH_BYTES_PER_WAVE] / 32,
            registers: [object[RSRC1], object[RSRC2]],
        })
    }

    fn field(&self, register: usize, first: u32, bits: u32) -> u32 {
        self.registers[register] >> first & ((1 << bits) - 1)
    }

    pub fn flushes_f32_denormals(&self) -> bool {
        self.field(0, 16, 2) == 0
    }

    pub fn user_sgprs(&self) -> u16 {
        self.field(1, 1, 5) as u16
    }

    pub fn workgroup_ids(&self) -> [bool; 3] {
        [7, 8, 9].map(|bit| self.field(1, bit, 1) == 1)
    }

    /// Whether a register after the ids counts and numbers the workgroup's waves.
    pub fn wants_wave_id(&self) -> bool {
        self.field(1, 10, 1) == 1
    }

    pub fn invocation_id_dimensions(&self) -> u32 {
        self.field(1, 11, 2) + 1
    }

    pub fn lds_bytes(&self) -> u32 {
        self.field(1, 15, 9) * LDS_GRANULE
    }
}
