//! Launches of the kernels in `kernels/`, and the results that Rust computes
//! for them. The emulator's tests and the hardware check both run them.

mod arithmetic;
mod nvidia;
pub mod nvidia_tools;
mod programs;
mod recorded;
mod textures;
mod widths;

use hotshade_device::{Device, Error, Workgroups};
use hotshade_isa::abi::{Reflection, Stage};

pub use recorded::code_objects;

/// One launch of a kernel that takes `in` and `out`, the latter zeroed.
pub struct Witness {
    /// The kernel's name.
    pub name: &'static str,
    workgroups: [u32; 3],
    input: Vec<u32>,
    expected: Vec<u32>,
    /// For floats, by how many units in the last place a result may be off.
    tolerance: Option<u32>,
    /// Whether its input starts with the handles of textures.
    has_scene: bool,
}

impl Witness {
    fn new(
        name: &'static str,
        workgroups: u32,
        input: &[u32],
        expected: impl IntoIterator<Item = u32>,
    ) -> Self {
        Self {
            name,
            workgroups: [workgroups, 1, 1],
            input: input.to_vec(),
            expected: expected.into_iter().collect(),
            tolerance: None,
            has_scene: false,
        }
    }

    /// Those of both vendors.
    pub fn all() -> Vec<Self> {
        [
            arithmetic::all(),
            programs::all(),
            nvidia::all(),
            textures::all(),
            widths::all(),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Runs it from `code_object`, in workgroups of this size, and returns its output.
    pub fn run(
        &self,
        device: &mut dyn Device,
        code_object: &[u8],
        size: [u32; 3],
    ) -> Result<Vec<u32>, Error> {
        let reflection = Reflection::new(device.target(), self.name.into(), Stage::Compute, size);
        let kernel = device.load(code_object, &reflection)?;
        let input = device.upload(&Vec::from_iter(
            self.input.iter().flat_map(|word| word.to_le_bytes()),
        ))?;
        let scene = self
            .has_scene
            .then(|| textures::Scene::new(device))
            .transpose()?
            .unwrap_or_default();
        device.write(
            input,
            &Vec::from_iter(scene.handles.iter().flat_map(|word| word.to_le_bytes())),
        )?;
        let output = device.allocate(4 * self.expected.len() as u64)?;
        let arguments = [input.0, output.0].map(u64::to_le_bytes);
        device.launch(
            kernel,
            arguments.as_flattened(),
            Workgroups::Direct(self.workgroups),
        )?;
        let bytes = device.download(output, 4 * self.expected.len())?;
        device
            .unload(kernel)
            .and(device.free(input))
            .and(device.free(output))?;
        scene.destroy(device)?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u32::from_le_bytes)
            .collect())
    }

    /// Says which word of `output` is the first that is wrong.
    pub fn check(&self, output: &[u32]) -> Result<(), String> {
        for (index, (&ours, &expected)) in output.iter().zip(&self.expected).enumerate() {
            let close = |ulps| {
                let (x, y) = (f32::from_bits(ours), f32::from_bits(expected));
                ours.abs_diff(expected) <= ulps || (x.is_nan() && y.is_nan())
            };
            if ours != expected && !self.tolerance.is_some_and(close) {
                return Err(format!("word {index} is {ours:#x}, not {expected:#x}"));
            }
        }
        Ok(())
    }
}

/// Numbers that look random, and are the same on every run.
fn noise(len: usize) -> Vec<u32> {
    let next = |state: &u64| {
        Some(
            state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407),
        )
    };
    let states = std::iter::successors(Some(u64::MAX / 3), next);
    states.map(|state| (state >> 32) as u32).take(len).collect()
}
