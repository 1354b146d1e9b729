//! HSA code objects: the ELF files that AMD's compute runtimes load. They have version 5, or 6 if
//! they are for a generic processor.

mod descriptor;
pub(crate) mod metadata;
pub(crate) mod read;
pub(crate) mod write;

pub use descriptor::KernelDescriptor;
pub use read::{CodeObject, KernelEntry, ReadError, read};
pub use write::{constant_data_offset, specialise, write};

use crate::abi::ScratchSgprs;
use crate::rdna::{Features, Processor};

const OSABI_AMDGPU_HSA: u8 = 64;

/// The owner and the type of the note that holds the metadata.
const NOTE_OWNER: &[u8] = b"AMDGPU";
const NT_AMDGPU_METADATA: u32 = 32;

/// A kernel's first instruction is at a multiple of this.
const ENTRY_ALIGNMENT: usize = 256;

/// A compute kernel, as [`write()`] takes it.
///
/// It runs in wave32 and WGP mode, with denormals kept, DX10 clamping on and IEEE mode off. The
/// address of its arguments is in `s[0:1]`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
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
    /// How many of the invocation ids arrive, from 1 to 3.
    pub invocation_id_dimensions: u32,
}

impl<'a> Kernel<'a> {
    /// A kernel that uses one vector register and no memory; set the other fields as needed.
    pub fn new(
        processor: &'a Processor,
        name: &'a str,
        code: &'a [u32],
        workgroup_size: [u32; 3],
    ) -> Self {
        Self {
            processor,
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

/// How many scalar registers come before the ids. They are padded if the chip needs more in all.
fn user_sgprs(processor: &Processor, [_, y, z]: [bool; 3]) -> u8 {
    // The base of scratch memory has its place even if there is none, so that the ids stay in theirs.
    let own = if processor.generation.has(Features::READY_SCRATCH) {
        2
    } else {
        4
    };
    own.max((processor.least_entry_sgprs as u8).saturating_sub(1 + u8::from(y) + u8::from(z)))
}

/// The scalar register that each workgroup id arrives in, given [`Kernel::workgroup_ids`]. There are
/// none with [`Features::IDS_IN_TRAP_REGISTERS`].
pub fn workgroup_id_sgprs(processor: &Processor, enabled: [bool; 3]) -> [Option<u8>; 3] {
    let ([_, y, z], x) = (enabled, user_sgprs(processor, enabled));
    match processor.generation.has(Features::IDS_IN_TRAP_REGISTERS) {
        true => [None; 3],
        false => [
            Some(x),
            y.then_some(x + 1),
            z.then_some(x + 1 + u8::from(y)),
        ],
    }
}

/// Where a kernel with scratch memory finds it, without [`Features::READY_SCRATCH`].
pub fn scratch_sgprs(processor: &Processor, workgroup_ids: [bool; 3]) -> ScratchSgprs {
    let offset = entry_sgprs(processor, workgroup_ids);
    ScratchSgprs { base: 2, offset }
}

/// How many user registers and workgroup ids there are.
fn entry_sgprs(processor: &Processor, workgroup_ids: [bool; 3]) -> u8 {
    let ids = workgroup_id_sgprs(processor, workgroup_ids);
    user_sgprs(processor, workgroup_ids) + ids.iter().flatten().count() as u8
}
