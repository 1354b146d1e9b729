//! The back end for AMD's RDNA2 to RDNA4, in wave32.

mod abi;
mod assemble;
mod by_register;
mod exec;
mod hazards;
mod hints;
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
use hotshade_isa::rdna::{ExportTarget, Features, Generation, Opcode, Operand, Processor};
use hotshade_isa::{hsa, pal};

pub use select::opcodes;

use self::abi::RdnaAbi;
use self::prologue::ScratchBase;
use crate::error::{Error, Result};
use crate::ir::{Function, Op};
use crate::machine::{self, Names};
use crate::options::Chip;
use crate::passes::Job;
use crate::regalloc::{FileLimits, Frame, Resources, SCALAR, VECTOR};
use crate::schedule::{Pressure, PressureModel};
use crate::{Compiled, Options, Statistics};

fn chip(generation: Generation) -> Chip {
    Chip {
        max_constant_bytes: 16 << 20,
        checks_each_word: true,
        splits_floats: true,
        loops_for_float_atomics: !Opcode::BufferAtomicAddF32.exists_on(generation),
        loops_for_workgroup_atomics: false,
        reductions: SCANS,
        scans: SCANS,
    }
}

/// The first two passes of [`Backend::compile`], which decide the parameters that are read.
pub fn interface(job: &mut Job<'_>) -> Result<Reflection> {
    let processor = Processor::of(job.options.target);
    let generation = processor
        .ok_or(Error::unsupported("drawing on this chip"))?
        .generation;
    let description = &job.options.abi;
    let abi = RdnaAbi {
        generation,
        description,
    };
    let mut reflection = job.build(chip(generation), &abi)?;
    job.analyse(select::needs_vector);
    if let Some(StageSettings::Fragment(settings)) = &mut reflection.settings {
        select::keep_live_parameters(job.func(), &job.memory.analysis, settings);
    }
    Ok(reflection)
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

const NAMES: Names = Names {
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
    /// The passes, in order.
    pub fn compile(&mut self, job: &mut Job<'_>) -> Result<Compiled> {
        let options = job.options;
        let processor = Processor::of(options.target).expect("only AMD's chips come here");
        let (generation, schedules) = (processor.generation, options.tier.budget().schedules);
        let abi = RdnaAbi {
            generation,
            description: &options.abi,
        };

        let mut reflection = job.build(chip(generation), &abi)?;
        job.analyse(select::needs_vector);
        let resources = resources(processor, abi, job.func(), options);
        job.schedule(&resources);
        let scalars = schedules.then_some(job.memory.schedule.peak.scalar);
        self.selection.start(processor, scalars);
        job.select(&mut self.selection, &NAMES);
        job.allocate(&resources, &NAMES)?;
        reflection.scratch_bytes = job.memory.frame.scratch_bytes();
        if let Some(StageSettings::Fragment(settings)) = &mut reflection.settings {
            self.selection.finalize_fragment_inputs(settings);
        }
        let entry = self.entry(processor, abi, &reflection);
        let usage = job.run("lower", |m| {
            lower::lower(entry, &m.program, &m.frame, &mut self.lines)
        });
        let partners = match schedules && generation.has(Features::PAIRS) {
            true => job.run("pair", |_| self.pairing.run(&mut self.lines)),
            false => &[],
        };
        let instructions = job.run("assemble", |m| {
            self.assembler.assemble(assemble::Source {
                lines: &self.lines,
                generation,
                partners,
                has_hints: schedules,
                labels: usage.labels,
                data_offset: abi
                    .radv()
                    .is_none()
                    .then(|| hsa::constant_data_offset(m.builder.func.constant_data.len())),
            })
        });
        job.verify("encoding", |_| self.assembler.check())?;
        let statistics = self.statistics(processor, job, usage, instructions);
        let code_object = job.run("package", |m| {
            self.package(
                processor,
                abi,
                &m.builder.func,
                &m.frame,
                &reflection,
                statistics,
            )
        });
        Ok(Compiled {
            code_object,
            reflection,
            statistics,
        })
    }

    fn entry(
        &self,
        processor: &Processor,
        abi: RdnaAbi<'_>,
        reflection: &Reflection,
    ) -> prologue::Entry {
        let (generation, stage) = (abi.generation, reflection.stage);
        let sets_up_scratch =
            reflection.scratch_bytes != 0 && !generation.has(Features::READY_SCRATCH);
        let own = |sgprs| (sgprs, ScratchBase::Address);
        let radv = |offset, held| (ScratchSgprs { base: 0, offset }, held);
        let scratch = || match (stage, abi.radv().is_some()) {
            (Stage::Vertex, false) => own(vertex_entry::SCRATCH_SGPRS),
            (Stage::Fragment, false) => own(fragment_entry::SCRATCH_SGPRS),
            (_, false) => own(hsa::scratch_sgprs(
                processor,
                self.selection.inputs().workgroup_ids,
            )),
            (Stage::Vertex, true) => radv(vertex_entry::SCRATCH_SGPRS.offset, ScratchBase::Pointer),
            (Stage::Fragment, true) => radv(abi.entry_sgprs(stage), ScratchBase::Pointer),
            (_, true) => radv(abi.entry_sgprs(stage), ScratchBase::Descriptor),
        };
        prologue::Entry {
            generation,
            stage,
            scratch: sets_up_scratch.then(scratch),
            allocates_exports: stage == Stage::Vertex && abi.allocates_exports(),
            empty_export: match &reflection.settings {
                Some(StageSettings::Fragment(settings)) => settings.empty_export(generation),
                _ => ExportTarget::Null,
            },
        }
    }

    fn statistics(
        &self,
        processor: &Processor,
        job: &Job<'_>,
        usage: lower::Usage,
        instructions: u32,
    ) -> Statistics {
        let (func, frame, vgprs) = (job.func(), &job.memory.frame, usage.vector_registers.max(1));
        Statistics {
            instructions,
            code_bytes: size_of_val(&self.assembler.code[..]) as u32,
            vector_registers: vgprs,
            scalar_registers: match self.assembler.has_long_branch() {
                true => Operand::SGPRS.into(),
                false => usage.scalar_registers,
            },
            waves_per_simd: occupancy::waves_per_simd(
                processor,
                vgprs,
                func.invocations(),
                func.workgroup_bytes,
            ),
            spills: frame.vector.spills + frame.scalar.spills,
        }
    }

    fn package(
        &self,
        processor: &Processor,
        abi: RdnaAbi<'_>,
        func: &Function,
        frame: &Frame,
        reflection: &Reflection,
        statistics: Statistics,
    ) -> Vec<u8> {
        let (name, code) = (&reflection.entry_point, &self.assembler.code);
        if abi.radv().is_some() {
            return hotshade_isa::rdna::bare_code(code, &func.constant_data);
        }
        let registers = (statistics.vector_registers, statistics.scalar_registers);
        if let Some(settings) = &reflection.settings {
            let mut shader = pal::Shader::new(processor, name, code, settings);
            (shader.vgprs, shader.sgprs) = registers;
            (shader.constant_data, shader.scratch_bytes) =
                (&func.constant_data, reflection.scratch_bytes);
            return pal::write(&shader);
        }
        let mut kernel = hsa::Kernel::new(processor, name, code, func.workgroup_size);
        let inputs = self.selection.inputs();
        kernel.constant_data = &func.constant_data;
        (kernel.vgprs, kernel.sgprs) = registers;
        (kernel.vgpr_spills, kernel.sgpr_spills) = (frame.vector.spills, frame.scalar.spills);
        (kernel.lds_bytes, kernel.scratch_bytes) = (func.workgroup_bytes, reflection.scratch_bytes);
        kernel.argument_bytes = reflection.layout.argument_bytes();
        kernel.workgroup_ids = inputs.workgroup_ids;
        kernel.invocation_id_dimensions = inputs.invocation_id_dimensions;
        hsa::write(&kernel)
    }
}

fn resources(
    processor: &Processor,
    abi: RdnaAbi<'_>,
    func: &Function,
    options: &Options,
) -> Resources {
    let generation = processor.generation;
    let vgprs_at_full_occupancy = occupancy::vgprs_at_full_occupancy(processor) as usize;
    let asked = options.registers();
    let scalars = usize::from(
        asked
            .scalar
            .clamp(abi.entry_sgprs(func.stage).into(), ALLOCATED_SGPRS),
    );
    Resources {
        scalar: FileLimits {
            file: SCALAR,
            at_full_occupancy: scalars,
            step: 0,
            limit: scalars,
            max_alignment: 4,
            condition_register: Some(Operand::VCC_LO.code() as u8),
            reserved: None,
            rotates: false,
        },
        vector: FileLimits {
            file: VECTOR,
            at_full_occupancy: vgprs_at_full_occupancy,
            step: processor.vgpr_granule() as usize,
            limit: occupancy::max_vgprs(processor, func.invocations()).min(asked.vector.into())
                as usize,
            max_alignment: 1,
            condition_register: None,
            reserved: None,
            rotates: options.tier.budget().schedules && generation.has(Features::PAIRS),
        },
        max_scratch_bytes: generation.max_scratch_bytes(),
        pressure_model: PressureModel {
            has_scalar_unit: true,
            loads_attributes: Opcode::LdsParamLoad.exists_on(generation),
            register_budget: vgprs_at_full_occupancy,
            defers: true,
            overhead: Pressure {
                scalar: select::scalar_overhead(func),
                vector: 8,
            },
        },
    }
}
