//! A [`Device`] that runs machine code on the CPU, and stops at anything that a GPU might not
//! survive. `docs/internals/emulator.md` lists the checks.
//!
//! This crate sees only the bytes of a code object. It knows neither the compiler nor its IR.

pub mod bare;
mod fault;
mod float;
mod graphics;
mod lanes;
mod launch;
mod memory;
#[cfg(target_arch = "x86_64")]
mod quick;
mod rdna;
mod sass;
mod texture;
mod workgroup;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hotshade_device::{
    Address, Attachment, ClearValue, Device, DrawCall, Error, KernelId, Region, Sampler,
    SamplerDescription, SamplerId, TextureDescription, TextureId, View, ViewDescription, ViewId,
    Workgroups, arrays,
};
use hotshade_isa::abi::{Reflection, Stage};
use hotshade_isa::{Target, Vendor};

pub use fault::{Cause, Fault, Space};
use launch::Launch;
use memory::Memory;

/// An emulated GPU. A kernel that it stops gives [`Error::Fault`] with a [`Fault`] inside.
pub struct Emulator {
    target: Target,
    settings: Settings,
    strays: Arc<AtomicU64>,
    memory: Memory,
    textures: texture::Textures,
    /// On NVIDIA, `textures` holds only arrays. These are the textures made of them, and their handles.
    on_arrays: arrays::Textures,
    objects: sass::Objects,
    kernels: HashMap<KernelId, Program>,
    shaders: HashMap<KernelId, rdna::Shader>,
    loaded: u64,
    statistics: Statistics,
}

/// What applies to every wave.
#[derive(Clone, Copy)]
struct Settings {
    step_budget: u64,
    is_timed: bool,
    /// Whether stray accesses to workgroup memory are counted, and are no faults.
    forgives: bool,
}

/// A loaded kernel.
enum Program {
    Rdna(rdna::Program),
    Sass(sass::Program),
}

/// What an [`Emulator`] has run so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// Instructions, counted once for each wave.
    pub instructions: u64,
    /// The sum of the cycles that each wave would take alone, if [`Emulator::estimate_cycles`] is on.
    pub cycles: u64,
    /// On a [`bare::Chip`]: loads that may find a stale cache line, after another wave's store and a
    /// barrier. Vulkan allows that unless the buffer is declared coherent, which the chip cannot know.
    /// An [`Emulator`] stops there, since WebGPU allows it nowhere.
    pub racy_loads: u64,
    /// The mnemonics of the instructions that ran with an active lane.
    pub mnemonics: BTreeSet<&'static str>,
}

impl Statistics {
    /// Counts `other` too.
    pub fn add(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.cycles += other.cycles;
        self.racy_loads += other.racy_loads;
        self.mnemonics.extend(other.mnemonics);
    }
}

impl Emulator {
    /// The step budget of a new emulator, which takes some seconds to spend.
    pub const DEFAULT_STEP_BUDGET: u64 = 1 << 28;

    /// An emulator of `target`, with nothing allocated.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            settings: Settings {
                step_budget: Self::DEFAULT_STEP_BUDGET,
                is_timed: false,
                forgives: false,
            },
            strays: Arc::default(),
            memory: Memory::default(),
            textures: Default::default(),
            on_arrays: Default::default(),
            objects: Default::default(),
            kernels: HashMap::new(),
            shaders: HashMap::new(),
            loaded: 0,
            statistics: Statistics::default(),
        }
    }

    /// Sets how many instructions the waves of one workgroup may run between them.
    pub fn set_step_budget(&mut self, steps: u64) {
        self.settings.step_budget = steps;
    }

    /// Turns [`Statistics::cycles`] on, which slows the emulator down, or off, as it is by default.
    pub fn estimate_cycles(&mut self, enabled: bool) {
        self.settings.is_timed = enabled;
    }

    fn with_arrays<T>(&mut self, work: impl FnOnce(&mut arrays::Textures, &mut Self) -> T) -> T {
        let mut textures = std::mem::take(&mut self.on_arrays);
        let outcome = work(&mut textures, self);
        self.on_arrays = textures;
        outcome
    }

    /// What it has run so far.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// How much of its memory is in use, which shows a program's leaks.
    pub fn allocated_bytes(&self) -> u64 {
        self.memory.allocated_bytes()
    }

    fn check_draws(&self) -> Result<(), Error> {
        self.can_draw().then_some(()).ok_or(Error::OnlyCompute)
    }
}

impl Device for Emulator {
    fn name(&self) -> String {
        format!("Hotshade's emulator of {}", self.target)
    }

    fn can_draw(&self) -> bool {
        self.target.vendor() == Vendor::Amd
    }

    fn target(&self) -> Target {
        self.target
    }

    fn forgive_stray_accesses(&mut self, forgives: bool) {
        self.settings.forgives = forgives;
    }

    fn stray_accesses(&self) -> u64 {
        self.strays.load(Ordering::Relaxed)
    }

    fn allocate(&mut self, bytes: u64) -> Result<Address, Error> {
        self.memory.allocate(bytes)
    }

    fn free(&mut self, address: Address) -> Result<(), Error> {
        self.memory.free(address)
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), Error> {
        self.memory.write(address, bytes)
    }

    fn read(&mut self, address: Address, bytes: &mut [u8]) -> Result<(), Error> {
        self.memory.read(address, bytes)
    }

    fn create_texture(&mut self, description: &TextureDescription) -> Result<TextureId, Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self
                .with_arrays(|textures, device| textures.create_texture(device, description));
        }
        self.textures
            .create(self.target, &mut self.memory, description)
    }

    fn destroy_texture(&mut self, texture: TextureId) -> Result<(), Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.with_arrays(|textures, device| textures.destroy_texture(device, texture));
        }
        self.textures.destroy(&mut self.memory, texture)
    }

    fn write_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &[u8],
    ) -> Result<(), Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.with_arrays(|textures, device| {
                textures.write_texture(device, texture, region, bytes)
            });
        }
        let mut rows = self.textures.rows(texture, region, bytes.len())?;
        rows.try_for_each(|(address, row)| self.memory.write(address, &bytes[row]))
    }

    fn read_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.with_arrays(|textures, device| {
                textures.read_texture(device, texture, region, bytes)
            });
        }
        let mut rows = self.textures.rows(texture, region, bytes.len())?;
        rows.try_for_each(|(address, row)| self.memory.read(address, &mut bytes[row]))
    }

    fn create_view(
        &mut self,
        texture: TextureId,
        description: &ViewDescription,
    ) -> Result<View, Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.with_arrays(|textures, device| {
                textures.create_view(device, texture, description)
            });
        }
        self.textures.create_view(self.target, texture, description)
    }

    fn destroy_view(&mut self, view: ViewId) -> Result<(), Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.with_arrays(|textures, device| textures.destroy_view(device, view));
        }
        self.textures.destroy_view(view)
    }

    fn create_sampler(&mut self, description: &SamplerDescription) -> Result<Sampler, Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.on_arrays.create_sampler(description);
        }
        self.textures.create_sampler(self.target, description)
    }

    fn destroy_sampler(&mut self, sampler: SamplerId) -> Result<(), Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.on_arrays.destroy_sampler(sampler);
        }
        self.textures.destroy_sampler(sampler)
    }

    fn prepare_views(
        &mut self,
        views: &[ViewId],
        samplers: &[SamplerId],
        is_storage: bool,
    ) -> Result<(), Error> {
        if self.target.vendor() == Vendor::Nvidia {
            return self.with_arrays(|textures, device| {
                textures.prepare_views(device, views, samplers, is_storage)
            });
        }
        views
            .iter()
            .try_for_each(|&view| self.textures.view(view).map(drop))
    }

    fn load(&mut self, code_object: &[u8], reflection: &Reflection) -> Result<KernelId, Error> {
        hotshade_device::check_compatible(self, reflection)?;
        self.loaded += 1;
        let kernel = KernelId(self.loaded);
        if reflection.stage != Stage::Compute {
            self.check_draws()?;
            let shader =
                rdna::Shader::load(self.target, code_object, reflection, &mut self.memory)?;
            self.shaders.insert(kernel, shader);
            return Ok(kernel);
        }
        let program = match self.target.vendor() {
            Vendor::Nvidia => Program::Sass(sass::Program::load(code_object, reflection)?),
            _ => Program::Rdna(rdna::Program::load(
                self.target,
                code_object,
                reflection,
                &mut self.memory,
            )?),
        };
        self.kernels.insert(kernel, program);
        Ok(kernel)
    }

    fn unload(&mut self, kernel: KernelId) -> Result<(), Error> {
        if let Some(shader) = self.shaders.remove(&kernel) {
            return self.memory.free(shader.code.base);
        }
        match self
            .kernels
            .remove(&kernel)
            .ok_or(Error::UnknownKernel(kernel))?
        {
            Program::Rdna(program) => self.memory.free(program.code.base),
            Program::Sass(_) => Ok(()),
        }
    }

    fn draw(&mut self, call: &DrawCall<'_>) -> Result<u64, Error> {
        self.check_draws()?;
        let ranges = call.vertices.ranges(self)?;
        let shader = |id| self.shaders.get(&id).ok_or(Error::UnknownKernel(id));
        let drawing = graphics::DeviceDraw {
            call,
            ranges: &ranges,
            vertex: shader(call.vertex.shader)?,
            fragment: call
                .fragment
                .map(|stage| shader(stage.shader))
                .transpose()?,
            textures: &self.textures,
            settings: self.settings,
        };
        drawing.run(&mut self.memory, &mut self.statistics)
    }

    fn clear(&mut self, attachment: Attachment, value: ClearValue) -> Result<(), Error> {
        self.check_draws()?;
        graphics::clear(&self.memory, &self.textures, attachment, value)
    }

    fn resolve(&mut self, source: Attachment, target: Attachment) -> Result<(), Error> {
        self.check_draws()?;
        graphics::resolve(&self.memory, &self.textures, source, target)
    }

    fn launch(
        &mut self,
        kernel: KernelId,
        arguments: &[u8],
        workgroups: Workgroups,
    ) -> Result<(), Error> {
        let counts = workgroups.counts(self)?;
        let program = self
            .kernels
            .get(&kernel)
            .ok_or(Error::UnknownKernel(kernel))?;
        let needed = match program {
            Program::Rdna(program) => program.descriptor.argument_bytes,
            Program::Sass(program) => program.argument_bytes,
        };
        let given = arguments.len();
        if given < needed as usize {
            return Err(Error::ShortArguments { needed, given });
        }
        let arguments = self.memory.allocate_arguments(arguments)?;
        let (memory, settings, statistics) = (&self.memory, self.settings, &mut self.statistics);
        let outcome = match program {
            Program::Rdna(program) => {
                let user_sgprs = program.user_sgprs(arguments);
                let mut launch = Launch::new(program, memory, counts, settings);
                launch.strays = settings.forgives.then_some(&self.strays);
                launch.run(|launch| rdna::Waves::new(launch, &user_sgprs), statistics)
            }
            Program::Sass(program) => Launch::new(program, memory, counts, settings).run(
                |launch| sass::Warps::new(launch, arguments, &self.objects),
                statistics,
            ),
        };
        self.on_arrays.after_launch();
        self.memory.forget_writers();
        self.memory.free(arguments)?;
        Ok(outcome?)
    }
}
