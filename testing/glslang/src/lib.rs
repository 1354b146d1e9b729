//! The outside witness for the GLSL front end: glslang's SPIR-V, run on a Vulkan device. naga takes
//! no part on that side.

mod blocks;
mod expressions;
mod program;
mod types;
mod vulkan;

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail};
use hotshade::direct::{self, TestSwitches};
use hotshade::{Language, Request, Shader, Target, Tier};
use hotshade_device::{Device, Dispatch, Workgroups};
use hotshade_emulator::Emulator;

pub use self::program::generate;
use self::vulkan::Vulkan;

/// Binding 0 is a uniform buffer, and the others are storage buffers.
const BINDINGS: usize = 4;
const BUFFER_BYTES: usize = 16 << 10;

/// The bytes of all the buffers, one after the other, before a run. No float in them is a NaN,
/// whose bits a load need not keep.
fn contents() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    Vec::from_iter((0..BINDINGS * BUFFER_BYTES).map(|_| random.u8(..) & 0xbf))
}

/// The buffers after one invocation of Hotshade's code, in the emulator.
pub fn run(shader: &Shader, target: Target, tier: Tier, before: &[u8]) -> Result<Vec<u8>> {
    let pipeline = direct::compile(&Request::new(shader, target).tier(tier).verify())?;
    let mut device = Emulator::new(target);
    let kernel = device.load(pipeline.code_object(), pipeline.reflection())?;
    let (address, mut dispatch) = (device.upload(before)?, Dispatch::new(pipeline.reflection()));
    for binding in pipeline
        .reflection()
        .layout
        .bindings()
        .iter()
        .map(|it| it.binding)
    {
        dispatch.bind(
            0,
            binding,
            address.offset(u64::from(binding) * BUFFER_BYTES as u64),
            BUFFER_BYTES as u64,
        );
    }
    dispatch.launch(&mut device, kernel, Workgroups::Direct([1; 3]))?;
    Ok(device.download(address, before.len())?)
}

/// glslang and a Vulkan device.
pub struct Witness {
    vulkan: Vulkan,
    before: Vec<u8>,
}

impl Witness {
    /// Takes the first Vulkan device, which is lavapipe under `testing/install/lavapipe`'s settings.
    pub fn open() -> Result<Self> {
        Ok(Self {
            vulkan: Vulkan::open()?,
            before: contents(),
        })
    }

    /// The buffers after each compute shader, or why glslang or the device refused it.
    pub fn answers(&self, programs: &[String]) -> Result<impl Iterator<Item = Result<Vec<u8>>>> {
        let folder = tempfile::tempdir()?;
        let mut glslc = Command::new(std::env::var_os("GLSLC").unwrap_or("glslc".into()));
        glslc
            .current_dir(&folder)
            .args(["-c", "--target-env=vulkan1.2"]);
        for (index, text) in programs.iter().enumerate() {
            fs::write(folder.path().join(format!("{index}.comp")), text)?;
            glslc.arg(format!("{index}.comp"));
        }
        let output = glslc
            .output()
            .context("glslc did not start: see testing/install/glslang")?;
        Ok((0..programs.len()).map(move |index| {
            let Ok(mut file) = fs::File::open(folder.path().join(format!("{index}.comp.spv")))
            else {
                let log = String::from_utf8_lossy(&output.stderr);
                let name = format!("{index}.comp:");
                bail!(
                    "glslang refuses it: {}",
                    log.lines()
                        .find(|line| line.starts_with(&name))
                        .unwrap_or(&log)
                );
            };
            self.vulkan
                .run(&ash::util::read_spv(&mut file)?, &self.before)
        }))
    }

    /// For each program, whether Hotshade agrees: for AMD in one tier, and for NVIDIA in the other.
    pub fn compare(&self, programs: &[String]) -> Result<Vec<Result<()>>> {
        let compare = |(text, answer): (&String, Result<Vec<u8>>)| {
            let (shader, answer) = (Shader::new(Language::GlslCompute, text), answer?);
            let mut tiers = [Tier::Optimized, Tier::Fast];
            tiers.rotate_left(text.len() % 2);
            for (target, tier) in [Target::Gfx1100, Target::Sm86].into_iter().zip(tiers) {
                check(&answer, &run(&shader, target, tier, &self.before)?)
                    .with_context(|| format!("{target}, {tier:?}"))?;
            }
            Ok(())
        };
        Ok(Vec::from_iter(
            programs.iter().zip(self.answers(programs)?).map(compare),
        ))
    }
}

/// Names the first word in which two runs differ.
pub fn check(right: &[u8], ours: &[u8]) -> Result<()> {
    let words = |bytes: &[u8]| {
        Vec::from_iter(
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word)),
        )
    };
    match words(right)
        .into_iter()
        .zip(words(ours))
        .enumerate()
        .find(|(_, (right, ours))| right != ours)
    {
        Some((at, (right, ours))) => {
            let (binding, word) = (4 * at / BUFFER_BYTES, at % (BUFFER_BYTES / 4));
            bail!("word {word} of binding {binding} is {ours:#x}, and should be {right:#x}")
        }
        None => Ok(()),
    }
}
