//! Random programs, on the device and in the emulator. They have what the vectors lack: divergent
//! control flow, crowded registers, and long runs of instructions for the scheduler to reorder.

use anyhow::bail;
use hotshade::{Shader, Target};
use hotshade_fuzz::programs::{Configuration, Runner, generate};

use crate::stage::Case;

pub fn cases(target: Target, count: u64) -> Vec<Case> {
    let case = |seed: u64| {
        Case::new(format!("seed {seed}"), move |device, _| {
            let text = generate(seed).tree.to_string();
            let shader = Shader::wgsl(&text);
            let configurations = Vec::from_iter(Configuration::of(target));
            let emulated = configurations[0].run(&shader, &text)?;
            for configuration in configurations {
                let real = configuration.run_on(device, &shader)?;
                if let Some(byte) = real.iter().zip(&emulated).position(|(a, b)| a != b) {
                    bail!("{configuration}: word {} is not the emulator's", byte / 4);
                }
            }
            Ok(())
        })
    };
    (0..count).map(case).collect()
}
