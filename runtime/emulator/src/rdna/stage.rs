//! Vertex and fragment shaders: loading one, and running its waves one after another.

use hotshade_device::Error;
use hotshade_isa::Target;
use hotshade_isa::abi::{
    ExportFormat, FragmentSettings, PixelInput, Reflection, Stage, StageSettings, Varying,
    fragment_entry, vertex_entry,
};
use hotshade_isa::pal::{self, RegisterValues, ShaderObject};
use hotshade_isa::rdna::{Class, Features, Opcode, Operand, Traits};

use super::coherence::Coherence;
use super::lds::Lds;
use super::ports::Ports;
use super::program::{Code, Listing, Op, check_processor};
use super::scratch;
use super::wave::{Shared, Wave};
use crate::fault::{Cause, Checked, Fault, stop};
use crate::lanes::{Scalar, Vector};
use crate::memory::Memory;
use crate::workgroup::State;
use crate::{Settings, Statistics};

/// The bits of `SPI_PS_INPUT_ENA` for barycentric pairs, and those that are not emulated.
const BARYCENTRIC_INPUTS: u16 = 0x77;
const PERSPECTIVE_INPUTS: u16 = 0x7;
const OTHER_INPUTS: u16 = 0x8088;

/// A graphics stage that is ready to run.
pub struct Shader {
    pub code: Code,
    pub settings: StageSettings,
    pub registers: RegisterValues,
    pub argument_bytes: u32,
}

impl Shader {
    pub fn load(
        target: Target,
        code_object: &[u8],
        reflection: &Reflection,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let object =
            pal::read(code_object).map_err(|error| Error::BadCodeObject(error.to_string()))?;
        check_processor(object.processor, target)?;
        let generation = object.processor.generation;
        let refuse =
            |problem: &str| Error::BadCodeObject(format!("shader `{}` {problem}", object.name));
        check_registers(&object, reflection.stage).map_err(refuse)?;
        let listing = Listing {
            generation,
            flushes: false,
            entry: object.entry,
            code: &object.code,
            vgprs: object.vgprs,
            sgprs: object.sgprs,
        };
        let ops = listing.decode().map_err(|problem| refuse(&problem))?;
        if ops.iter().any(Op::is_barrier) {
            return Err(refuse("has a barrier, which is not emulated in this stage"));
        }
        Ok(Self {
            code: Code {
                generation,
                base: memory.allocate_constant(&object.image)?,
                vgprs: object.vgprs as usize,
                scratch_bytes: object.scratch_bytes,
                ops,
            },
            settings: object.settings,
            registers: object.registers,
            argument_bytes: reflection.layout.argument_bytes(),
        })
    }
}

fn check_registers(object: &ShaderObject, stage: Stage) -> Result<(), &'static str> {
    let (generation, registers) = (object.processor.generation, &object.registers);
    let mut requirements = vec![
        (!object.code.is_empty(), "has no code"),
        (registers.wave32(), "runs in wave64, which is not emulated"),
        (
            registers.has_default_float_mode(),
            "asks for a float mode that is not emulated",
        ),
        (
            object.vgprs <= registers.vgprs().min(Operand::VGPRS.into()),
            "counts more VGPRs than its registers ask for, or than 256",
        ),
        (
            object.scratch_bytes <= generation.max_scratch_bytes(),
            "asks for more scratch memory than a wave can have",
        ),
        (
            object.scratch_bytes == 0 || registers.scratch_enabled(),
            "has a scratch size but does not enable scratch memory",
        ),
    ];
    let (own_stage, user_sgprs, vgprs, varyings) = match &object.settings {
        StageSettings::Vertex(settings) => (
            Stage::Vertex,
            vertex_entry::user_sgprs(generation),
            vertex_entry::instance_vgpr(generation) + 1,
            settings.parameters.clone(),
        ),
        StageSettings::Fragment(settings) => {
            requirements.extend(fragment_requirements(settings));
            requirements.push((
                registers.fragment_inputs() as usize == settings.parameters.len(),
                "reads another number of parameters than its registers count",
            ));
            let varyings = settings.parameters.iter().map(|entry| entry.0).collect();
            (
                Stage::Fragment,
                fragment_entry::user_sgprs(generation),
                settings.inputs.registers(),
                varyings,
            )
        }
        _ => return Err("is for a stage that is not emulated"),
    };
    requirements.extend([
        (
            own_stage == stage,
            "is for another stage than its reflection",
        ),
        (
            registers.user_sgprs() == user_sgprs,
            "asks for other user SGPRs than the ABI has",
        ),
        (
            object.vgprs >= vgprs.into(),
            "counts fewer VGPRs than it starts with",
        ),
        (
            !varyings
                .iter()
                .rev()
                .skip(1)
                .any(|&varying| varying == Varying::PrimitiveIndex),
            "has a parameter after the primitive index",
        ),
    ]);
    let broken = requirements.into_iter().find(|(holds, _)| !holds);
    broken.map_or(Ok(()), |(_, problem)| Err(problem))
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
    has_run: Vec<bool>,
    steps: u64,
    step_budget: u64,
}

impl<'a> StageWave<'a> {
    pub fn new(shader: &'a Shader, memory: &'a Memory, settings: Settings) -> Self {
        let code = &shader.code;
        Self {
            wave: Wave::new(0, code, settings.is_timed),
            shared: Shared {
                code,
                memory,
                lds: Lds::new(0, None),
                coherence: Coherence::new(code.generation, 1, false, false),
            },
            stage: match shader.settings {
                StageSettings::Vertex(_) => Stage::Vertex,
                _ => Stage::Fragment,
            },
            has_run: vec![false; code.ops.len()],
            steps: 0,
            step_budget: settings.step_budget,
        }
    }

    /// Starts the draw's `serial`th wave, with no register written but those for scratch memory, and
    /// `exec` if that is given.
    pub fn start(&mut self, serial: u64, exec: Option<u32>) {
        self.shared.coherence.start(serial);
        self.wave
            .start(exec.map_or(Scalar::UNWRITTEN, Scalar::known));
        let code = self.shared.code;
        if code.scratch_bytes != 0 && !code.generation.has(Features::READY_SCRATCH) {
            let registers = match self.stage {
                Stage::Vertex => vertex_entry::SCRATCH_SGPRS,
                _ => fragment_entry::SCRATCH_SGPRS,
            };
            self.set_sgprs(registers.base, &scratch::BASE);
            self.set_sgprs(registers.offset, &[self.wave.scratch.offset]);
        }
    }

    /// Gives consecutive scalar registers their entry values.
    pub fn set_sgprs(&mut self, first: u8, values: &[u32]) {
        for (number, &value) in (first.into()..).zip(values) {
            self.wave.set_entry_sgpr(Operand::sgpr(number), value);
        }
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
