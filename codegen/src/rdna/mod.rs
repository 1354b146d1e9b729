//! The back end for AMD's RDNA2 to RDNA4, in wave32.

mod assemble;
mod by_register;
mod hazards;
mod hints;
mod image;
mod lower;
mod occupancy;
mod pair;
mod prologue;
mod scalar_reads;
mod select;
mod waits;

use hotshade_isa::abi::{
    Reflection, ScratchSgprs, Stage, StageSettings, fragment_entry, vertex_entry,
};
use hotshade_isa::rdna::{ExportTarget, Features, Opcode, Operand, Processor};
use hotshade_isa::{Target, hsa, pal};

pub use image::lower_image;
pub use select::{needs_vector, opcodes};

use crate::backend::{Job, Shared};
use crate::error::Result;
use crate::ir::{Function, Op};
use crate::machine::{self, Names};
use crate::options::Chip;
use crate::regalloc::{FileLimits, Frame, NARROW as SCALAR, Resources, WIDE as VECTOR};
use crate::schedule::{Leeway, Pressure};
use crate::{Compiled, Options, Statistics};

fn processor(target: Target) -> &'static Processor {
    Processor::of(target).expect("only AMD's chips get to this back end")
}

pub fn chip(target: Target) -> Chip {
    let generation = processor(target).generation;
    Chip {
        max_constant_bytes: 16 << 20,
        checks_each_word: true,
        splits_floats: true,
        graphics: Some(generation),
        loops_for_float_atomics: !Opcode::BufferAtomicAddF32.exists_on(generation),
        loops_for_workgroup_atomics: false,
        reductions: SCANS,
        scans: SCANS,
    }
}

/// The operations with a short encoding, which can read another lane.
#[rustfmt::skip]
const SCANS: &[Op] = &[
    Op::IAdd, Op::UMin, Op::UMax, Op::IMin, Op::IMax, Op::And, Op::Or, Op::Xor,
    Op::FAdd, Op::FMul, Op::FMin, Op::FMax,
];

/// Where the immediate of a typed load has its format.
const FORMAT_SHIFT: u32 = 16;

const WAVE_LANES: u32 = 32;

/// The registers above these serve lowering as temporaries.
const ALLOCATED_SGPRS: u16 = Operand::SGPRS - 2;

/// The bits of a machine instruction's `modifiers`.
mod modifier {
    /// Like `ABS`, shifted left by the index of the source.
    pub const NEG: u16 = 1;
    pub const ABS: u16 = 1 << 3;
    pub const CLAMP: u16 = 1 << 6;
    /// All of the above.
    pub const OF_FLOATS: u16 = 2 * CLAMP - 1;
    /// An access or an invalidation that is coherent for the whole device.
    pub const COHERENT: u16 = 1 << 7;
    /// The vector address of a buffer access is the number of a record.
    pub const INDEXED: u16 = 1 << 8;
    /// Like the next one, shifted left by the index of the source: the low result takes its high half.
    pub const FROM_HIGH: u16 = 1 << 9;
    pub const HIGH_FROM_LOW: u16 = 1 << 12;
    /// The operation combines the lanes of its one source. The immediate is its identity.
    pub const SCANS: u16 = 1 << 15;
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
    pairing: pair::Pairing,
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
        let (processor, schedules) = (processor(options.target), options.tier.budget().schedules);
        let (generation, resources) = (processor.generation, resources(processor, func, options));
        shared.schedule(job, &resources);
        self.selection
            .start(processor, schedules.then_some(shared.schedule.peak.narrow));
        shared.select_and_allocate(job, &mut self.selection, resources)?;
        let frame = &shared.frame;
        let entry = prologue::Entry {
            generation,
            stage: func.stage,
            scratch: (frame.scratch_bytes() != 0 && !generation.has(Features::READY_SCRATCH))
                .then(|| self.scratch_sgprs(processor, func.stage)),
            empty_export: match &reflection.settings {
                Some(StageSettings::Fragment(settings)) => settings.empty_export(generation),
                _ => ExportTarget::Null,
            },
        };
        let usage = passes.run("lower", || {
            lower::lower(entry, &shared.program, frame, &mut self.lines)
        });
        let partners = match schedules && generation.has(Features::PAIRS) {
            true => passes.run("pair", || self.pairing.run(&mut self.lines)),
            false => &[],
        };
        let data_offset = hsa::constant_data_offset(func.constant_data.len());
        let instructions = passes.run("assemble", || {
            self.assembler.assemble(assemble::Source {
                lines: &self.lines,
                generation,
                partners,
                has_hints: schedules,
                labels: usage.labels,
                data_offset,
            })
        });
        passes.verify("encoding", || self.assembler.check())?;

        let vector_registers = usage.vector_registers.max(1);
        let statistics = Statistics {
            instructions,
            code_bytes: size_of_val(&self.assembler.code[..]) as u32,
            vector_registers,
            scalar_registers: if self.assembler.has_long_branch() {
                Operand::SGPRS.into()
            } else {
                usage.scalar_registers
            },
            waves_per_simd: occupancy::waves_per_simd(
                processor,
                vector_registers,
                func.invocations(),
                func.workgroup_bytes,
            ),
            spills: frame.wide.spills + frame.narrow.spills,
        };
        reflection.scratch_bytes = frame.scratch_bytes();
        if let Some(StageSettings::Fragment(settings)) = &mut reflection.settings {
            self.selection.settle_fragment_inputs(settings);
        }
        let code_object = passes.run("package", || {
            self.package(processor, func, frame, &reflection, statistics)
        });
        Ok(Compiled {
            code_object,
            reflection,
            statistics,
        })
    }

    fn scratch_sgprs(&self, processor: &Processor, stage: Stage) -> ScratchSgprs {
        match stage {
            Stage::Vertex => vertex_entry::SCRATCH_SGPRS,
            Stage::Fragment => fragment_entry::SCRATCH_SGPRS,
            _ => hsa::scratch_sgprs(processor, self.selection.inputs().workgroup_ids),
        }
    }

    fn package(
        &self,
        processor: &Processor,
        func: &Function,
        frame: &Frame,
        reflection: &Reflection,
        statistics: Statistics,
    ) -> Vec<u8> {
        let (name, code) = (&reflection.entry_point, &self.assembler.code);
        let registers = (statistics.vector_registers, statistics.scalar_registers);
        if let Some(settings) = &reflection.settings {
            let mut shader = pal::Shader::new(processor, name, code, settings);
            (shader.vgprs, shader.sgprs) = registers;
            (shader.constant_data, shader.scratch_bytes) =
                (&func.constant_data, reflection.scratch_bytes);
            return pal::write(&shader);
        }
        let (mut kernel, inputs) = (
            hsa::Kernel::new(processor, name, code, func.workgroup_size),
            self.selection.inputs(),
        );
        kernel.constant_data = &func.constant_data;
        (kernel.vgprs, kernel.sgprs) = registers;
        (kernel.vgpr_spills, kernel.sgpr_spills) = (frame.wide.spills, frame.narrow.spills);
        (kernel.lds_bytes, kernel.scratch_bytes) = (func.workgroup_bytes, reflection.scratch_bytes);
        kernel.argument_bytes = reflection.layout.argument_bytes();
        kernel.workgroup_ids = inputs.workgroup_ids;
        kernel.invocation_id_dimensions = inputs.invocation_id_dimensions;
        hsa::write(&kernel)
    }
}

fn resources(processor: &Processor, func: &Function, options: &Options) -> Resources {
    let (generation, free_vgprs) = (
        processor.generation,
        occupancy::free_vgprs(processor) as usize,
    );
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
            reserved: None,
            rotates: false,
        },
        wide: FileLimits {
            file: VECTOR,
            free_of_charge: free_vgprs,
            step: processor.vgpr_granule() as usize,
            limit: occupancy::max_vgprs(processor, func.invocations()).min(asked.vector.into())
                as usize,
            max_alignment: 1,
            favourite: None,
            reserved: None,
            rotates: options.tier.budget().schedules && generation.has(Features::PAIRS),
        },
        max_scratch_bytes: generation.max_scratch_bytes(),
        leeway: Leeway {
            has_scalar_unit: true,
            affordable: free_vgprs,
            overhead: Pressure {
                narrow: select::scalar_overhead(func),
                wide: 8,
            },
        },
        names: &NAMES,
    }
}
