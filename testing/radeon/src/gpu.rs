//! The one GPU of the process, and the settings that `with-radeon` passes in the environment.

use std::env;
use std::fs::File;

use anyhow::{Context, Result};
use hotshade_emulator::bare::Chip;
use hotshade_isa::rdna::{Generation, Processor};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::registers::Register;
use crate::shaders::Shaders;

/// It is made by the first call that needs it.
pub static GPU: Mutex<Option<Gpu>> = Mutex::new(None);

/// What outlives a submission.
pub struct Gpu {
    pub chip: Chip,
    pub generation: Generation,
    pub shaders: Shaders,
    /// The render back ends that work. Each counts samples for itself.
    pub back_ends: u32,
    pub passed_samples: u64,
    /// A register, and the bits to invert in each value that the driver writes to it.
    pub flip: Option<(Register, u32)>,
    /// Where launches are written down in place of being run.
    pub record: Option<File>,
}

impl Gpu {
    pub fn lock() -> Result<MappedMutexGuard<'static, Self>> {
        let mut gpu = GPU.lock();
        if gpu.is_none() {
            *gpu = Some(Self::from_environment()?);
        }
        Ok(MutexGuard::map(gpu, |gpu| {
            gpu.as_mut().expect("it was just made")
        }))
    }

    fn from_environment() -> Result<Self> {
        let name = env::var("HOTSHADE_RADEON_GPU").context("start this through `with-radeon`")?;
        let processor = Processor::exactly(name.parse()?).context("the chip is no Radeon")?;
        let has_statistics = env::var_os("HOTSHADE_RADEON_STATISTICS").is_some();
        if has_statistics {
            // SAFETY: the library is preloaded, and so is still there at the exit.
            unsafe { libc::atexit(print_statistics) };
        }
        let flip = env::var("HOTSHADE_RADEON_FLIP").ok();
        let flip = flip.as_deref().map(parse_flip).transpose()?;
        Ok(Self {
            record: env::var_os("HOTSHADE_RADEON_RECORD")
                .map(File::create)
                .transpose()?,
            ..Self::new(processor, has_statistics, flip)
        })
    }

    pub fn new(
        processor: &'static Processor,
        is_timed: bool,
        flip: Option<(Register, u32)>,
    ) -> Self {
        Self {
            chip: Chip::new(processor, is_timed),
            generation: processor.generation,
            shaders: Shaders::default(),
            back_ends: 1,
            passed_samples: 0,
            flip,
            record: None,
        }
    }
}

fn parse_flip(text: &str) -> Result<(Register, u32)> {
    let (name, bits) = text
        .split_once("=0x")
        .context("`--flip` takes REGISTER=0xBITS")?;
    let register = Register::named(name).with_context(|| format!("there is no register {name}"))?;
    Ok((register, u32::from_str_radix(bits, 16)?))
}

extern "C" fn print_statistics() {
    if let Some(gpu) = &*GPU.lock() {
        eprint!("{}", gpu.shaders.table());
    }
}
