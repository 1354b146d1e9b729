//! HSA code objects, version 5: the ELF files that AMD's compute runtimes load.

mod descriptor;
pub(crate) mod metadata;
pub(crate) mod read;
pub(crate) mod write;

pub use descriptor::KernelDescriptor;
pub use read::{CodeObject, KernelEntry, ReadError, read};
pub use write::{constant_data_offset, write};

const OSABI_AMDGPU_HSA: u8 = 64;

/// The `EF_AMDGPU_MACH` value of gfx1100, in the low byte of the ELF header's flags.
const MACH_GFX1100: u32 = 0x41;

/// The owner and the type of the note that holds the metadata.
const NOTE_OWNER: &[u8] = b"AMDGPU";
const NT_AMDGPU_METADATA: u32 = 32;

/// A kernel's first instruction is at a multiple of this.
const ENTRY_ALIGNMENT: usize = 256;

/// A compute kernel for gfx1100, as [`write()`] takes it.
///
/// It runs in wave32 and WGP mode, with denormals kept, DX10 clamping on and IEEE mode off. The
/// address of its arguments is in `s[0:1]`, and `v0` is `x | y << 10 | z << 20`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// The entry point's name.
    pub name: &'a str,
    /// The instructions, without padding.
    pub code: &'a [u32],
    /// Read-only data, which the code finds at [`constant_data_offset`].
    pub constant_data: &'a [u8],
    /// One more than the highest vector register that the code names.
    pub vgprs: u32,
    /// One more than the highest numbered scalar register that the code names. LLVM adds two for
    /// `vcc`; the hardware gives every wave all of them anyway.
    pub sgprs: u32,
    /// How many vector registers were spilled; only reported.
    pub vgpr_spills: u32,
    /// How many scalar registers were spilled; only reported.
    pub sgpr_spills: u32,
    /// Workgroup memory for each workgroup.
    pub lds_bytes: u32,
    /// Scratch memory for each invocation.
    pub scratch_bytes: u32,
    /// The size of the argument block.
    pub argument_bytes: u32,
    /// Invocations in a workgroup.
    pub workgroup_size: [u32; 3],
    /// Which workgroup ids arrive, in [`workgroup_id_sgprs`]. The x id always does.
    pub workgroup_ids: [bool; 3],
    /// How many of the invocation ids in `v0` are valid, from 1 to 3.
    pub invocation_id_dimensions: u32,
}

impl<'a> Kernel<'a> {
    /// A kernel that uses one vector register and no memory; set the other fields as needed.
    pub fn new(name: &'a str, code: &'a [u32], workgroup_size: [u32; 3]) -> Self {
        Self {
            name,
            code,
            constant_data: &[],
            vgprs: 1,
            sgprs: 0,
            vgpr_spills: 0,
            sgpr_spills: 0,
            lds_bytes: 0,
            scratch_bytes: 0,
            argument_bytes: 0,
            workgroup_size,
            workgroup_ids: [true, false, false],
            invocation_id_dimensions: 1,
        }
    }
}

/// In wave32, gfx1100 must be asked to initialise at least this many scalar registers.
pub const INITIALISED_SGPRS: u16 = 16;

/// The scalar register that each workgroup id arrives in, given [`Kernel::workgroup_ids`].
///
/// The user registers are padded so that the ids end at `s15`.
pub fn workgroup_id_sgprs(enabled: [bool; 3]) -> [Option<u16>; 3] {
    let [_, y, z] = enabled;
    let x = INITIALISED_SGPRS - 1 - u16::from(y) - u16::from(z);
    [
        Some(x),
        y.then_some(x + 1),
        z.then_some(INITIALISED_SGPRS - 1),
    ]
}
