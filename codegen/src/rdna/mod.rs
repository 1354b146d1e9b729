//! The back end for AMD's RDNA3, in wave32.

mod assemble;
mod branches;
mod hazards;
mod lower;
mod occupancy;
mod select;
mod waits;

use hotshade_isa::abi::Reflection;
use hotshade_isa::hsa;
use hotshade_isa::rdna::{Opcode, Operand};

pub use select::{needs_vector, opcodes};

use crate::analysis::Analysis;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Function;
use crate::machine::{self, File, Names, Program};
use crate::pipeline::Passes;
use crate::regalloc::{self, Allocation, Allocator, FileLimits};
use crate::{Compiled, Options, RegisterLimit, Statistics};

const SCALAR: File = File(0);
const VECTOR: File = File(1);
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
    special: |code| format!("{:?}", Operand::from_code(code)),
};

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Backend {
    pub program: Program,
    selection: select::Buffers,
    needed: Vec<bool>,
    allocator: Allocator,
    scalars: Allocation,
    vectors: Allocation,
    lines: Vec<lower::Line>,
    assembler: assemble::Assembler,
}

impl Backend {
    pub fn compile(
        &mut self,
        func: &Function,
        analysis: &Analysis,
        mut reflection: Reflection,
        options: &Options,
        passes: Passes,
    ) -> Result<Compiled> {
        let inputs = passes.run("select", || {
            let inputs = select::select(
                func,
                analysis,
                options.tier.budget(),
                &mut self.program,
                &mut self.selection,
            );
            machine::sweep(&mut self.program, &mut self.needed);
            inputs
        });
        let frame = passes.run("allocate", || self.allocate(func, options, passes))?;
        let usage = passes.run("lower", || {
            let usage = lower::lower(
                &self.program,
                [&self.scalars, &self.vectors],
                frame,
                &mut self.lines,
            );
            branches::tidy(&mut self.lines);
            usage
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
        (kernel.vgpr_spills, kernel.sgpr_spills) = (self.vectors.spills, self.scalars.spills);
        (kernel.lds_bytes, kernel.scratch_bytes) = (func.workgroup_bytes, frame.scratch_bytes);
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
        reflection.scratch_bytes = frame.scratch_bytes;
        Ok(Compiled {
            code_object,
            reflection,
            statistics,
        })
    }

    /// Scalar registers go first, since they spill into vector registers.
    fn allocate(
        &mut self,
        func: &Function,
        options: &Options,
        passes: Passes,
    ) -> Result<lower::Frame> {
        let asked = options.register_limit.unwrap_or(RegisterLimit {
            vector: u16::MAX,
            scalar: u16::MAX,
        });
        let scalar_limit = usize::from(
            asked
                .scalar
                .clamp(RegisterLimit::SMALLEST.scalar, ALLOCATED_SGPRS),
        );
        let vector_limit = occupancy::max_vgprs(func.invocations())
            .min(asked.vector.max(RegisterLimit::SMALLEST.vector).into());

        self.allocator.prepare(&self.program);
        let scalar = FileLimits {
            file: SCALAR,
            free_of_charge: scalar_limit,
            step: 0,
            limit: scalar_limit,
            max_alignment: 4,
            favourite: Some(Operand::VCC_LO.code() as u8),
        };
        self.allocator
            .allocate(&mut self.program, scalar, &mut self.scalars);
        passes.verify("allocation", || {
            regalloc::check(&self.program, scalar, &self.scalars, &NAMES)
        })?;

        let lane_registers = self
            .scalars
            .slots
            .div_ceil(WAVE_LANES)
            .min(vector_limit / 8);
        let vector = FileLimits {
            file: VECTOR,
            free_of_charge: (occupancy::FREE_VGPRS - lane_registers) as usize,
            step: occupancy::VGPR_GRANULE as usize,
            // One more is kept for copies between slots.
            limit: (vector_limit - lane_registers - 1) as usize,
            max_alignment: 1,
            favourite: None,
        };
        self.allocator
            .allocate(&mut self.program, vector, &mut self.vectors);
        passes.verify("allocation", || {
            regalloc::check(&self.program, vector, &self.vectors, &NAMES)
        })?;

        let frame = lower::Frame::new(
            func.scratch_bytes,
            &self.scalars,
            &self.vectors,
            lane_registers,
        );
        if frame.scratch_bytes > MAX_SCRATCH_BYTES {
            let message = format!(
                "with its spills, an invocation needs {} bytes of scratch memory, beyond the limit of {MAX_SCRATCH_BYTES}",
                frame.scratch_bytes
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(frame)
    }
}
