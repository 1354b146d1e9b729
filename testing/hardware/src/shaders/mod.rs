//! Compiled shaders that use each texture, subgroup, 16-bit, 64-bit and atomic operation, on the device
//! and in the emulator.

mod operations;
mod textures;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hotshade::{Request, Shader, direct};
use hotshade_device::{Device, Dispatch, Workgroups};
use hotshade_emulator::Emulator;
use serde::{Deserialize, Serialize};

use crate::harness::words;
use crate::stage::Case;
use textures::Scene;

const INVOCATIONS: usize = 64;

/// A shader whose invocations each give four words.
struct Probe {
    name: String,
    /// Before everything else.
    declarations: String,
    /// It has the index `i`, noise `n`, and a point `p` that is never on a texel's edge. It ends by
    /// declaring `result`.
    body: String,
    scene: Option<Scene>,
    /// For floats: the greatest difference, relative to one or to the value if that is greater.
    tolerance: Option<f32>,
}

/// What a device made of one probe.
#[derive(Serialize, Deserialize)]
struct Record {
    name: String,
    /// In base64.
    output: String,
}

fn probes() -> impl Iterator<Item = Probe> {
    textures::probes().into_iter().chain(operations::probes())
}

pub fn cases() -> Vec<Case> {
    let case = |probe: Probe| {
        Case::new(probe.name.clone(), move |device, findings| {
            if probe
                .scene
                .as_ref()
                .is_some_and(|scene| scene.dimension.is_multisampled())
                && !device.has_multisampling()
            {
                findings.is_skipped = true;
                return Ok(());
            }
            let output = probe.observe(device, |request| request)?;
            findings.record = Some(serde_json::to_string(&Record {
                name: probe.name.clone(),
                output: BASE64_STANDARD.encode(&output),
            })?);
            probe.compare(&output, &mut Emulator::new(device.target()))
        })
    };
    probes().map(case).collect()
}

pub fn replay(record: &str, emulator: &mut Emulator) -> Result<()> {
    let Record { name, output } = serde_json::from_str(record)?;
    let probe = probes().find(|probe| probe.name == name);
    probe
        .with_context(|| format!("there is no shader `{name}`"))?
        .compare(&BASE64_STANDARD.decode(output)?, emulator)
        .context(name)
}

/// Numbers that look random, and are the same on every run.
fn noise(seed: u64) -> impl Iterator<Item = u32> {
    let next = |state: &u64| Some(state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1));
    std::iter::successors(Some(!seed), next)
        .skip(2)
        .map(|state| (state >> 32) as u32)
}

impl Probe {
    fn source(&self) -> String {
        let Self {
            declarations, body, ..
        } = self;
        format!(
            "{declarations}
@group(0) @binding(0) var<storage, read_write> data: array<vec4u>;
@compute @workgroup_size({INVOCATIONS}) fn main(@builtin(local_invocation_index) i: u32) {{
    let n = data[i];
    let p = (vec4f(n % 128) * 2 - 63) / 128;
    {body}
    data[i] = bitcast<vec4u>(result);
}}"
        )
    }

    fn observe(&self, device: &mut dyn Device, options: fn(Request) -> Request) -> Result<Vec<u8>> {
        let pipeline = direct::compile(&options(Request::new(
            &Shader::wgsl(&self.source()),
            device.target(),
        )))?;
        let kernel = device.load(pipeline.code_object(), pipeline.reflection())?;
        let input = Vec::from_iter(noise(0).take(4 * INVOCATIONS).flat_map(u32::to_le_bytes));
        let (data, spare) = (device.upload(&input)?, device.upload(&input)?);
        let mut dispatch = Dispatch::new(pipeline.reflection());
        dispatch
            .bind(0, 0, data, input.len() as u64)
            .bind(0, 1, spare, input.len() as u64);
        let made = self
            .scene
            .as_ref()
            .map(|scene| scene.bind(device, &mut dispatch))
            .transpose()?;
        dispatch.launch(device, kernel, Workgroups::Direct([1; 3]))?;
        let output = device.download(data, input.len())?;
        made.map_or(Ok(()), |made| made.destroy(device))?;
        device
            .unload(kernel)
            .and(device.free(data))
            .and(device.free(spare))?;
        ensure!(
            output != input && output.iter().any(|&byte| byte != 0),
            "it gives nothing to compare"
        );
        Ok(output)
    }

    fn compare(&self, output: &[u8], reference: &mut Emulator) -> Result<()> {
        let emulated = self.observe(reference, |request| request)?;
        ensure!(
            output.len() == emulated.len(),
            "the output has another length than the emulator's"
        );
        let pairs = words(output).zip(words(&emulated));
        let is_close = |real: u32, ours: u32| {
            let (real, ours) = (f32::from_bits(real), f32::from_bits(ours));
            self.tolerance
                .is_some_and(|tolerance| (real - ours).abs() <= tolerance * ours.abs().max(1.0))
        };
        let mut differing = pairs
            .enumerate()
            .filter(|&(_, (real, ours))| real != ours && !is_close(real, ours));
        let Some((index, (real, ours))) = differing.next() else {
            return Ok(());
        };
        let (invocation, word, more) = (index / 4, index % 4, differing.count());
        bail!(
            "word {word} of invocation {invocation} is {real:#x}, but {ours:#x} in the emulator ({more} more differ)"
        )
    }
}

#[cfg(test)]
mod tests {
    use hotshade::direct::{RegisterLimit, TestSwitches};
    use hotshade::{Target, Tier};

    use super::*;

    /// gfx1100 has its hardware do what the code for NVIDIA works out, so they share little.
    #[test]
    fn both_vendors_agree() {
        [Target::Sm86, Target::Sm90]
            .into_iter()
            .for_each(agrees_with_gfx1100);
    }

    fn agrees_with_gfx1100(target: Target) {
        let [mut ours, mut theirs] = [target, Target::Gfx1100].map(Emulator::new);
        let spilled = |request: Request| {
            request
                .tier(Tier::Fast)
                .register_limit(RegisterLimit::SMALLEST)
        };
        for options in [|request| request, spilled, Request::safe_scheduling] {
            let failure = |probe: Probe| {
                let output = probe.observe(&mut ours, options);
                let outcome = output.and_then(|output| probe.compare(&output, &mut theirs));
                Some(format!("{}: {:#}", probe.name, outcome.err()?))
            };
            let failures = Vec::from_iter(probes().filter_map(failure));
            assert!(failures.is_empty(), "{failures:#?}");
        }
    }
}
