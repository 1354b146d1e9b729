//! Cubins: the ELF files that the CUDA driver loads, and what it promises a kernel.

mod attribute;
mod info;
mod read;
mod write;

pub use read::{KernelEntry, ReadError, read};
pub use write::write;

use crate::sass::Sm;

/// The constant bank that the driver fills for each launch. Some of its offsets depend on the
/// [generation](crate::sass::Generation).
pub const LAUNCH_BANK: u8 = 0;
/// Where that bank holds the workgroup's size, as three `u32`s.
pub const WORKGROUP_SIZE_OFFSET: u16 = 0;
/// Where it holds the workgroup counts, as three `u32`s.
pub const WORKGROUP_COUNTS_OFFSET: u16 = 0xc;
/// Where it holds the top of the stack. A thread's local memory is the bytes just below.
pub const STACK_POINTER_OFFSET: u16 = 0x28;
/// The register that holds the stack pointer, in every kernel.
pub const STACK_POINTER: u8 = 1;
/// The most bytes that a kernel's arguments may have.
pub const MAX_ARGUMENT_BYTES: u32 = 4096;

/// The constant bank whose offset zero is the start of [`Kernel::constant_data`].
pub const DATA_BANK: u8 = 3;
/// The size of a constant bank.
pub const MAX_CONSTANT_BYTES: u32 = 1 << 16;

/// The shared memory that the driver takes for each workgroup.
pub const RESERVED_SHARED_BYTES: u32 = 0x400;
/// The most shared memory that a kernel may declare.
pub const MAX_SHARED_BYTES: u32 = 48 << 10;
/// The most local memory that a thread may have.
pub const MAX_LOCAL_BYTES: u32 = 512 << 10;

/// The most invocations in a workgroup.
pub const MAX_INVOCATIONS: u32 = 1024;
/// The largest workgroup size in each dimension.
pub const MAX_WORKGROUP_SIZE: [u32; 3] = [1024, 1024, 64];
/// The most workgroups of a launch in each dimension.
pub const MAX_WORKGROUP_COUNTS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// The hardware takes this many of each thread's registers, beyond those that the code names.
pub const RESERVED_REGISTERS: u32 = 2;

/// How many registers, from `R0` on, the code of a workgroup of this size may name.
pub const fn max_registers(invocations: u32) -> u32 {
    // Each quarter of a multiprocessor has 512 registers a lane, and gives them out in eights.
    let warps_per_quarter = invocations.div_ceil(4 * 32);
    let fitting = if warps_per_quarter <= 2 {
        255
    } else {
        512 / warps_per_quarter / 8 * 8
    };
    fitting.saturating_sub(RESERVED_REGISTERS)
}

/// The kernel's name in a cubin, whose string tables cannot hold a NUL.
pub fn symbol_name(entry_point: &str) -> String {
    entry_point.replace('\0', "_")
}

/// Whether `bytes` start as an ELF file for any NVIDIA chip.
pub fn is_cubin(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::elf::ELFMAG) && bytes.get(18..20) == Some(&EM_CUDA.to_le_bytes())
}

const EM_CUDA: u16 = 190;
const ABI_VERSION: u8 = 8;
/// CUDA 13.0.
const TOOLKIT_VERSION: u32 = 130;
/// In a symbol's `st_other`, marks a kernel.
const STO_ENTRY: u8 = 0x10;

/// Which sections, symbols, segments and attributes ptxas writes, and in what order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Ampere,
    Hopper,
}

/// A compute kernel, as [`write()`] takes it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// The chip.
    pub sm: &'static Sm,
    /// The entry point's name.
    pub name: &'a str,
    /// The instructions, without padding.
    pub code: &'a [u128],
    /// What [`DATA_BANK`] holds.
    pub constant_data: &'a [u8],
    /// One more than the highest register that the code names, `RZ` aside.
    pub registers: u32,
    /// Shared memory for each workgroup, from its [base](crate::sass::Generation::shared_base) on.
    pub shared_bytes: u32,
    /// Local memory for each invocation: a multiple of 16, if the code aligns its frame.
    pub local_bytes: u32,
    /// One if the code has a `BAR`, else zero.
    pub barriers: u8,
    /// The size of the argument block, the kernel's only parameter.
    pub argument_bytes: u32,
    /// Invocations in a workgroup.
    pub workgroup_size: [u32; 3],
}

impl<'a> Kernel<'a> {
    /// A kernel that names two registers and no memory; set the other fields as needed.
    pub fn new(sm: &'static Sm, name: &'a str, code: &'a [u128], workgroup_size: [u32; 3]) -> Self {
        Self {
            sm,
            name,
            code,
            constant_data: &[],
            registers: 2,
            shared_bytes: 0,
            local_bytes: 0,
            barriers: 0,
            argument_bytes: 0,
            workgroup_size,
        }
    }
}
