//! Code objects for vertex and fragment shaders: linked ELF files whose note has the stage's register
//! settings, under the keys that AMD's PAL uses.

mod metadata;
mod read;
mod registers;

pub use read::{ShaderObject, is_shader, read};
pub use registers::{Register, RegisterValues};

use crate::abi::{StageSettings, fragment_entry, vertex_entry};
use crate::hsa::write::{Contents, link, symbol};
pub use crate::hsa::{ReadError, constant_data_offset};
use crate::rdna::Processor;

const OSABI_AMDGPU_PAL: u8 = 65;

/// A vertex or fragment shader, as [`write()`] takes it.
///
/// It runs in wave32, with denormals kept, DX10 clamping on and IEEE mode off.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shader<'a> {
    /// What it is built for.
    pub processor: &'a Processor,
    /// The entry point's name.
    pub name: &'a str,
    /// The instructions, without padding.
    pub code: &'a [u32],
    /// Read-only data, which the code finds at [`constant_data_offset`].
    pub constant_data: &'a [u8],
    /// One more than the highest vector register that the code names.
    pub vgprs: u32,
    /// One more than the highest numbered scalar register that the code names.
    pub sgprs: u32,
    /// Scratch memory for each invocation.
    pub scratch_bytes: u32,
    /// What it needs of the hardware around it.
    pub settings: &'a StageSettings,
}

impl<'a> Shader<'a> {
    /// A shader that uses only the registers that it starts with; set the other fields as needed.
    pub fn new(
        processor: &'a Processor,
        name: &'a str,
        code: &'a [u32],
        settings: &'a StageSettings,
    ) -> Self {
        Self {
            processor,
            name,
            code,
            constant_data: &[],
            vgprs: 0,
            sgprs: 0,
            scratch_bytes: 0,
            settings,
        }
    }
}

/// The code object for `shader`. The same shader always gives the same bytes.
pub fn write(shader: &Shader<'_>) -> Vec<u8> {
    // The hardware fills the entry registers whether or not the code names them.
    let generation = shader.processor.generation;
    let (vgprs, sgprs) = match shader.settings {
        StageSettings::Vertex(_) => (
            vertex_entry::instance_vgpr(generation) + 1,
            vertex_entry::ARGUMENTS_SGPR + vertex_entry::user_sgprs(generation),
        ),
        StageSettings::Fragment(settings) => (
            settings.inputs.registers(),
            fragment_entry::primitive_mask_sgpr(generation) + 1,
        ),
    };
    let shader = Shader {
        vgprs: shader.vgprs.max(vgprs.into()),
        sgprs: shader.sgprs.max(sgprs.into()),
        ..*shader
    };
    let symbol = symbol(shader.name);
    link(&Contents {
        os_abi: OSABI_AMDGPU_PAL,
        abi_version: 0,
        flags: shader.processor.elf_flags,
        symbol: &symbol,
        data_suffix: ".data",
        note: &metadata::encode(&shader, &symbol),
        code: shader.code,
        constant_data: shader.constant_data,
        kernel: None,
    })
}
