//! The back end for AMD's RDNA3, in wave32.

mod assemble;

mod hazards;
mod lower;
mod occupancy;
mod select;
mod waits;

use hotshade_isa::abi::Reflection;
use hotshade_isa::hsa;
use hotshade_isa::rdna::{Opcode, Operand};

pub use select::{needs_vector, opcodes};

use crate::backend::{Job, Shared};
use crate::error::Result;
use crate::ir::Function;
use crate::machine::{self, Names};
use crate::options::Chip;
use crate::regalloc::{FileLimits, NARROW as SCALAR, Resources, WIDE as VECTOR};
use crate::{Compiled, Options, Statistics};

pub const CHIP: Chip = Chip {
    max_workgroup_bytes: 64 << 10,
    max_constant_bytes: 16 << 20,
    checks_each_word: true,
    splits_floats: true,
};

const WAVE_LANES: u32 = 32;

/// The registers above these serve lowering as temporaries.
const ALLOCATED_SGPRS: u16 = Operand::SGPRS - 2;

/// For each invocation: what the size field of a wave's scratch memory can say.
const MAX_SCRATCH_BYTES: u32 = 0x7fff * 256 / WAVE_LANES;

/// The bits of a machine instruction's `modifiers`.
mod modifier {
    /// Like `ABS`, shifted left by the index of the source.
    pub const NEG: u16 = 1;
    pub const ABS: u16 = 1 << 3;
    pub const CLAMP: u16 = 1 << 6;
    /// A load that misses the caches of its compute unit.
    pub const COHERENT: u16 = 1 << 7;
}

/// How an edge is taken. This is its `opcode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Jump {
    Always,
    /// If SCC is set.
    IfSet,
    IfClear,
    IfNoLanes,
    /// By all active lanes, which takes no instruction.
    Logical,
    /// By the lanes in a mask, which are switched off. A result receives the old `exec`.
    LeaveIf,
    LeaveUnless,
}

impl Jump {
    const ALL: [Self; 7] = [
        Self::Always,
        Self::IfSet,
        Self::IfClear,
        Self::IfNoLanes,
        Self::Logical,
        Self::LeaveIf,
        Self::LeaveUnless,
    ];
}

fn opcode_of(inst: &machine::Inst) -> Opcode {
    Opcode::ALL[usize::from(inst.opcode)]
}

pub const NAMES: Names = Names {
    files: &["s", "v"],
    opcode: |opcode| Opcode::ALL[usize::from(opcode)].to_string(),
    edge: |jump| format!("{:?}", Jump::ALL[usize::from(jump)]),
    special: |code| format!("{:?}", Operand::from_code(code as u16)),
};

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Backend {
    selection: select::State,
    lines: Vec<lower::Line>,
    assembler: assemble::Assembler,
}

impl Backend {
    pub fn compile(
        &mut self,
        shared: &mut Shared,
        job: Job<'_>,
        mut reflection: Reflection,
    ) -> Result<Compiled> {
        let Job {
            func,
            options,
            passes,
            ..
        } = job;
        shared.select_and_allocate(job, &mut self.selection, resources(func, options))?;
        let (frame, inputs) = (&shared.frame, self.selection.inputs());
        let usage = passes.run("lower", || {
            lower::lower(&shared.program, frame, &mut self.lines)
        });
        let data_offset = hsa::constant_data_offset(func.constant_data.len());
        let instructions = passes.run("assemble", || {
            self.assembler
                .assemble(&self.lines, usage.labels, data_offset)
        });
        passes.verify("encoding", || self.assembler.check())?;

        let mut kernel = hsa::Kernel::new(
            &reflection.entry_point,
            &self.assembler.code,
            func.workgroup_size,
        );
        kernel.constant_data = &func.constant_data;
        (kernel.vgprs, kernel.sgprs) = (usage.vector_registers.max(1), usage.scalar_registers);
        if self.assembler.has_long_branch() {
            kernel.sgprs = Operand::SGPRS.into();
        }
        (kernel.vgpr_spills, kernel.sgpr_spills) = (frame.wide.spills, frame.narrow.spills);
        (kernel.lds_bytes, kernel.scratch_bytes) = (func.workgroup_bytes, frame.scratch_bytes());
        kernel.argument_bytes = reflection.layout.argument_bytes();
        kernel.workgroup_ids = inputs.workgroup_ids;
        kernel.invocation_id_dimensions = inputs.invocation_id_dimensions;
        let statistics = Statistics {
            instructions,
            code_bytes: size_of_val(kernel.code) as u32,
            vector_registers: kernel.vgprs,
            scalar_registers: kernel.sgprs,
            waves_per_simd: occupancy::waves_per_simd(
                kernel.vgprs,
                func.invocations(),
                func.workgroup_bytes,
            ),
            spills: kernel.vgpr_spills + kernel.sgpr_spills,
        };
        let code_object = passes.run("package", || hsa::write(&kernel));
        reflection.scratch_bytes = frame.scratch_bytes();
        Ok(Compiled {
            code_object,
            reflection,
            statistics,
        })
    }
}

fn resources(func: &Function, options: &Options) -> Resources {
    let asked = options.registers();
    let scalars = usize::from(asked.scalar.min(ALLOCATED_SGPRS));
    Resources {
        narrow: FileLimits {
            file: SCALAR,
            free_of_charge: scalars,
            step: 0,
            limit: scalars,
            max_alignment: 4,
            favourite: Some(Operand::VCC_LO.code() as u8),
        },
        wide: FileLimits {
            file: VECTOR,
            free_of_charge: occupancy::FREE_VGPRS as usize,
            step: occupancy::VGPR_GRANULE as usize,
            limit: occupancy::max_vgprs(func.invocations()).min(asked.vector.into()) as usize,
            max_alignment: 1,
            favourite: None,
        },
        max_scratch_bytes: MAX_SCRATCH_BYTES,
        names: &NAMES,
    }
}
