//! The back end for NVIDIA's chips.
//!
//! Each thread follows its own path, so both register files have the same control-flow graph.

mod abi;
mod assemble;
mod form;
mod lower;
mod schedule;
mod select;

use hotshade_isa::abi::Reflection;
use hotshade_isa::cubin;
use hotshade_isa::sass::{Opcode, Predicate, Sm};

pub use select::opcodes;

use self::abi::SassAbi;
use crate::error::Result;
use crate::ir::Function;
use crate::machine::Names;
use crate::options::Chip;
use crate::passes::Job;
use crate::regalloc::{FileLimits, Frame, Resources, SCALAR as PREDICATES, VECTOR as REGISTERS};
use crate::schedule::{Pressure, PressureModel};
use crate::{Compiled, Options, Statistics};

const CHIP: Chip = Chip {
    max_constant_bytes: cubin::MAX_CONSTANT_BYTES,
    checks_each_word: false,
    splits_floats: false,
    loops_for_float_atomics: false,
    reductions: select::COLLECTIVES,
    scans: select::COLLECTIVES,
    loops_for_workgroup_atomics: true,
};

/// The last predicate serves lowering as a temporary.
const ALLOCATED_PREDICATES: u8 = Predicate::COUNT - 1;

/// A scalar [limit](crate::RegisterLimit) allows one predicate for this many registers.
const SCALARS_PER_PREDICATE: u16 = 5;

// A multiprocessor has four quarters, each of which runs its own warps.
const WARP_LANES: u32 = 32;
const QUARTERS: u32 = 4;

const REGISTERS_PER_QUARTER: u32 = 512;
const REGISTER_GRANULE: u32 = 8;

/// With this many, ten warps still fit a quarter.
const REGISTER_BUDGET: usize = 48 - cubin::RESERVED_REGISTERS as usize;

const NAMES: Names = Names {
    files: &["p", "r"],
    opcode: |opcode| format!("{:?}", Opcode::ALL[usize::from(opcode)]),
    edge: |_| "branch".into(),
    special: |code| form::special_operand(code).to_string(),
};

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Backend {
    selection: select::State,
    lines: Vec<lower::Line>,
    assembler: assemble::Assembler,
}

impl Backend {
    /// The passes, in order.
    pub fn compile(&mut self, job: &mut Job<'_>) -> Result<Compiled> {
        let options = job.options;
        let sm = Sm::of(options.target).expect("only NVIDIA's chips come here");
        let abi = SassAbi { sm };

        let reflection = job.build(CHIP, &abi)?;
        job.analyse(|_, _| false);
        let resources = resources(sm, job.func(), options);
        job.schedule(&resources);
        self.selection.sm = sm;
        job.select(&mut self.selection, &NAMES);
        job.allocate(&resources, &NAMES)?;
        let usage = job.run("lower", |m| {
            lower::lower(sm, &m.program, &m.frame, &mut self.lines)
        });
        job.run("assemble", |_| {
            self.assembler
                .assemble(sm, &self.lines, usage, options.safe_scheduling)
        });
        job.verify("encoding", |_| self.assembler.check(sm))?;
        Ok(job.run("package", |m| {
            self.package(sm, &m.builder.func, &m.frame, usage, reflection)
        }))
    }

    fn package(
        &self,
        sm: &'static Sm,
        func: &Function,
        frame: &Frame,
        usage: lower::Usage,
        mut reflection: Reflection,
    ) -> Compiled {
        let mut kernel = cubin::Kernel::new(
            sm,
            &reflection.entry_point,
            &self.assembler.code,
            func.workgroup_size,
        );
        kernel.constant_data = &func.constant_data;
        kernel.registers = kernel.registers.max(usage.registers);
        (kernel.shared_bytes, kernel.local_bytes) = (func.workgroup_bytes, usage.local_bytes);
        kernel.barriers = usage.has_barrier.into();
        kernel.argument_bytes = reflection.layout.argument_bytes();
        let registers = kernel.registers + cubin::RESERVED_REGISTERS;
        let statistics = Statistics {
            instructions: kernel.code.len() as u32,
            code_bytes: size_of_val(kernel.code) as u32,
            vector_registers: registers,
            scalar_registers: frame.scalar.registers,
            waves_per_simd: warps_per_quarter(sm, registers, func),
            spills: frame.scalar.spills + frame.vector.spills,
        };
        let code_object = cubin::write(&kernel);
        reflection.scratch_bytes = usage.local_bytes;
        Compiled {
            code_object,
            reflection,
            statistics,
        }
    }
}

fn resources(sm: &Sm, func: &Function, options: &Options) -> Resources {
    let at_full_occupancy =
        REGISTERS_PER_QUARTER / sm.capacity.warps_per_quarter / REGISTER_GRANULE * REGISTER_GRANULE;
    let asked = options.registers();
    let predicates =
        usize::from((asked.scalar / SCALARS_PER_PREDICATE).min(ALLOCATED_PREDICATES.into()));
    Resources {
        scalar: FileLimits {
            file: PREDICATES,
            at_full_occupancy: predicates,
            step: 0,
            limit: predicates,
            max_alignment: 1,
            condition_register: None,
            reserved: None,
            rotates: false,
        },
        vector: FileLimits {
            file: REGISTERS,
            at_full_occupancy: (at_full_occupancy - cubin::RESERVED_REGISTERS) as usize,
            step: REGISTER_GRANULE as usize,
            // The stack pointer spoils the first four registers for tuples.
            limit: cubin::max_registers(func.invocations()).min(u32::from(asked.vector) + 4)
                as usize,
            max_alignment: 4,
            condition_register: None,
            reserved: Some(cubin::STACK_POINTER),
            rotates: false,
        },
        max_scratch_bytes: cubin::MAX_LOCAL_BYTES,
        pressure_model: PressureModel {
            has_scalar_unit: false,
            loads_attributes: false,
            register_budget: REGISTER_BUDGET,
            // Many shaders exceed so small a budget, and deferring does not save them registers.
            defers: false,
            // Bounds checks take predicates, and addresses take registers.
            overhead: Pressure {
                scalar: 2,
                vector: 12,
            },
        },
    }
}

fn warps_per_quarter(sm: &Sm, registers: u32, func: &Function) -> u32 {
    let warps = func.invocations().div_ceil(WARP_LANES);
    let by_registers = (REGISTERS_PER_QUARTER / registers.next_multiple_of(REGISTER_GRANULE))
        .min(sm.capacity.warps_per_quarter);
    let by_memory =
        sm.capacity.shared_bytes / (cubin::RESERVED_SHARED_BYTES + func.workgroup_bytes);
    let workgroups = (by_registers * QUARTERS / warps)
        .min(by_memory)
        .min(sm.capacity.workgroups);
    (workgroups * warps).div_ceil(QUARTERS)
}
