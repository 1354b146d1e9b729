//! Vertex and fragment shaders: loading one, and running its waves one after another.

use std::sync::Arc;

use hotshade_device::Error;
use hotshade_isa::Target;
use hotshade_isa::abi::{
    ExportFormat, FragmentSettings, PixelInput, Reflection, Stage, StageSettings, Varying,
    fragment_entry, vertex_entry,
};
use hotshade_isa::pal::{self, RegisterValues, ShaderObject};
use hotshade_isa::rdna::{Class, Features, FloatMode, Opcode, Operand, Traits};

use super::coherence::Coherence;
use super::lds::Lds;
use super::ports::Ports;
use super::program::{Code, Listing, Op, check_processor, first_broken};
use super::wave::{Shared, Wave};
use crate::fault::{Cause, Checked, Fault, stop};
use crate::lanes::{Scalar, Vector};
use crate::memory::Memory;
use crate::workgroup::State;
use crate::{Settings, Statistics};

/// The bits of `SPI_PS_INPUT_ENA` for barycentric pairs, and those that are not emulated. The line
/// stipple's bit serves as one of the first, though its register stays unwritten here.
const BARYCENTRIC_INPUTS: u16 = 0xf7;
const PERSPECTIVE_INPUTS: u16 = 0x7;
const OTHER_INPUTS: u16 = 0x8;

/// A vertex or fragment shader that is ready to run.
pub struct Shader {
    pub(crate) code: Arc<Code>,
    pub(crate) settings: StageSettings,
    pub(crate) registers: RegisterValues,
    pub(crate) argument_bytes: u32,
}

impl Shader {
    /// Checks that the hardware could run `code` with these registers, from which `settings` come.
    pub fn new(
        code: Arc<Code>,
        registers: RegisterValues,
        settings: StageSettings,
    ) -> Result<Self, &'static str> {
        check_registers(&code, &registers, &settings)?;
        Ok(Self {
            code,
            settings,
            registers,
            argument_bytes: 0,
        })
    }

    /// Whether its waves must point at their own scratch memory.
    pub(crate) fn sets_up_scratch(&self) -> bool {
        self.registers.scratch_enabled() && !self.code.generation.has(Features::READY_SCRATCH)
    }

    pub(crate) fn load(
        target: Target,
        code_object: &[u8],
        reflection: &Reflection,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let object =
            pal::read(code_object).map_err(|error| Error::BadCodeObject(error.to_string()))?;
        check_processor(object.processor, target)?;
        let refuse =
            |problem: &str| Error::BadCodeObject(format!("shader `{}` {problem}", object.name));
        check_container(&object, reflection.stage).map_err(refuse)?;
        let listing = Listing {
            generation: object.processor.generation,
            entry: object.entry,
            code: &object.code,
            vgprs: object.vgprs,
            sgprs: object.sgprs,
            float_mode: FloatMode::default(),
            scratch_bytes: object.scratch_bytes,
            scratch_ring: None,
        };
        let mut code = listing.decode().map_err(|problem| refuse(&problem))?;
        check_registers(&code, &object.registers, &object.settings).map_err(refuse)?;
        code.base = memory.allocate_constant(&object.image)?;
        Ok(Self {
            code: code.into(),
            settings: object.settings,
            registers: object.registers,
            argument_bytes: reflection.layout.argument_bytes(),
        })
    }
}

/// What Hotshade's ABI asks of a code object.
fn check_container(object: &ShaderObject, stage: Stage) -> Result<(), &'static str> {
    let (generation, registers) = (object.processor.generation, &object.registers);
    let (own_stage, user_sgprs, varyings) = match &object.settings {
        StageSettings::Vertex(settings) => (
            Stage::Vertex,
            vertex_entry::user_sgprs(generation),
            settings.parameters.clone(),
        ),
        StageSettings::Fragment(settings) => (
            Stage::Fragment,
            fragment_entry::user_sgprs(generation),
            settings.parameters.iter().map(|entry| entry.0).collect(),
        ),
        _ => return Err("is for a stage that is not emulated"),
    };
    let mut before_last = varyings.iter().rev().skip(1);
    first_broken([
        (!object.code.is_empty(), "has no code"),
        (
            own_stage == stage,
            "is for another stage than its reflection",
        ),
        (
            registers.user_sgprs() == user_sgprs,
            "asks for other user SGPRs than the ABI has",
        ),
        (
            !before_last.any(|&varying| varying == Varying::PrimitiveIndex),
            "has a parameter after the primitive index",
        ),
    ])
}

fn check_registers(
    code: &Code,
    registers: &RegisterValues,
    settings: &StageSettings,
) -> Result<(), &'static str> {
    let generation = code.generation;
    let mut requirements = vec![
        (registers.wave32(), "runs in wave64, which is not emulated"),
        (
            registers.float_mode() == Some(code.float_mode),
            "asks for a float mode that is not emulated",
        ),
        (
            code.vgprs as u32 <= registers.vgprs().min(Operand::VGPRS.into()),
            "counts more VGPRs than its registers ask for, or than 256",
        ),
        (
            code.scratch_bytes <= generation.max_scratch_bytes(),
            "asks for more scratch memory than a wave can have",
        ),
        (
            code.scratch_bytes == 0 || registers.scratch_enabled(),
            "has a scratch size but does not enable scratch memory",
        ),
    ];
    let entry_vgprs = match settings {
        StageSettings::Fragment(settings) => {
            requirements.extend(fragment_requirements(settings));
            requirements.push((
                registers.fragment_inputs() as usize == settings.parameters.len(),
                "reads another number of parameters than its registers count",
            ));
            requirements.push((
                settings.inputs.0 & !registers.input_layout().0 == 0,
                "enables an input that has no register",
            ));
            registers.input_layout().registers()
        }
        _ if registers.loads_instance() => vertex_entry::instance_vgpr(generation) + 1,
        _ => vertex_entry::vertex_vgpr(generation) + 1,
    };
    requirements.extend([
        (
            code.vgprs >= entry_vgprs.into(),
            "counts fewer VGPRs than it starts with",
        ),
        (
            !code.has_barrier(),
            "has a barrier, which is not emulated in this stage",
        ),
    ]);
    first_broken(requirements)
}

fn fragment_requirements(settings: &FragmentSettings) -> [(bool, &'static str); 4] {
    let (inputs, [first, second, rest @ ..]) = (settings.inputs, settings.colors);
    let has_two_sources =
        first == second && first != ExportFormat::Nothing && rest == [ExportFormat::Nothing; 6];
    [
        (
            inputs.0 & BARYCENTRIC_INPUTS != 0,
            "enables no barycentric input, which hangs the hardware",
        ),
        (
            !inputs.has(PixelInput::W) || inputs.0 & PERSPECTIVE_INPUTS != 0,
            "enables w without a perspective input, which hangs the hardware",
        ),
        (
            inputs.0 & OTHER_INPUTS == 0,
            "enables an input that is not emulated",
        ),
        (
            !settings.dual_source || has_two_sources,
            "blends two sources, but does not export just two colours in one format",
        ),
    ]
}

/// The state for running one wave of a stage after another, on one thread.
pub struct StageWave<'a> {
    wave: Wave<'a>,
    shared: Shared<'a>,
    stage: Stage,
    /// Where it is told its place in scratch memory, if it must set that up.
    scratch_offset_sgpr: Option<u8>,
    has_run: Vec<bool>,
    steps: u64,
    step_budget: u64,
}

impl<'a> StageWave<'a> {
    pub fn new(shader: &'a Shader, memory: &'a Memory, settings: Settings) -> Self {
        let code = &*shader.code;
        let (stage, scratch_offset_sgpr) = match shader.settings {
            StageSettings::Vertex(_) => (Stage::Vertex, vertex_entry::SCRATCH_SGPRS.offset),
            // The primitive mask lies between.
            _ => (Stage::Fragment, shader.registers.user_sgprs() + 1),
        };
        Self {
            wave: Wave::new(0, code, settings.is_timed),
            shared: Shared {
                code,
                memory,
                lds: Lds::new(0, None),
                coherence: Coherence::new(code, 1, false, false),
            },
            stage,
            scratch_offset_sgpr: shader.sets_up_scratch().then_some(scratch_offset_sgpr),
            has_run: vec![false; code.ops.len()],
            steps: 0,
            step_budget: settings.step_budget,
        }
    }

    /// Starts the draw's `serial`th wave with the driver's `sgprs`, and with `exec` if that is given.
    pub fn start(&mut self, serial: u64, exec: Option<u32>, sgprs: &[(u8, u32)]) {
        self.shared.coherence.start(serial);
        self.wave
            .start(exec.map_or(Scalar::UNWRITTEN, Scalar::known));
        let scratch = self.scratch_offset_sgpr.zip(Some(self.wave.scratch.offset));
        for &(number, value) in sgprs.iter().chain(&scratch) {
            self.set_sgpr(number, value);
        }
    }

    pub fn set_sgpr(&mut self, number: u8, value: u32) {
        self.wave
            .set_entry_sgpr(Operand::sgpr(number.into()), value);
    }

    pub fn vgpr_mut(&mut self, number: u8) -> &mut Vector {
        self.wave.file.vgpr_mut(Operand::vgpr(number.into()))
    }

    /// Runs the wave to its end.
    pub fn run(&mut self, ports: &mut dyn Ports) -> Checked {
        let (wave, ops) = (&mut self.wave, &self.shared.code.ops);
        let last_step = self.steps.saturating_add(self.step_budget);
        while wave.state == State::Running {
            if self.steps == last_step {
                return stop(Cause::StepBudget(self.step_budget));
            }
            self.steps += 1;
            let (op, exec) = (&ops[wave.next], wave.file.sgpr(Operand::EXEC_LO));
            if exec.poison != 0 && depends_on_exec(op) {
                return stop(Cause::Protocol(
                    "a vertex wave must set `exec` before it uses it",
                ));
            }
            self.has_run[wave.next] |= exec.bits != 0;
            wave.step(op, &mut self.shared, ports)?;
            #[cfg(target_arch = "x86_64")]
            wave.run_quickly(ops, &mut self.has_run, &mut self.steps, last_step)?;
        }
        Ok(())
    }

    /// The fault for `cause` at the wave's last instruction.
    pub fn fault(&self, place: [u32; 3], wave: u32, cause: Cause) -> Fault {
        let last = self.wave.next - usize::from(self.wave.state == State::Ended);
        let op = &self.shared.code.ops[last];
        Fault {
            address: op.address,
            instruction: op.decoded.to_string(),
            stage: self.stage,
            workgroup: place,
            wave,
            cause,
        }
    }

    /// Adds all that this has run to `statistics`.
    pub fn add_to(&self, statistics: &mut Statistics) {
        statistics.instructions += self.steps;
        statistics.cycles += self.wave.cycles();
        statistics
            .mnemonics
            .extend(self.shared.code.mnemonics(&self.has_run));
    }
}

fn depends_on_exec(op: &Op) -> bool {
    use Opcode::*;
    let opcode = op.decoded.inst.opcode;
    match op.class {
        Class::Salu => opcode.info().has(Traits::SETS_EXEC),
        Class::Branch => matches!(opcode, SCbranchExecz | SCbranchExecnz),
        Class::Smem | Class::Wait | Class::Control => false,
        _ => !matches!(opcode, VReadlaneB32 | VWritelaneB32),
    }
}
