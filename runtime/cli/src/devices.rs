//! `hotshade devices`.

use hotshade::Target;
use hotshade_device::cuda::Gpu;

use crate::console::Console;

/// A machine without a GPU is no failure.
pub fn run(console: &Console) {
    let targets = Vec::from_iter(Target::ALL.iter().map(|target| target.name()));
    console.print(format_args!("emulator  {}", targets.join(", ")));
    let describe = |gpu: Gpu| match gpu.open() {
        Ok(_) => gpu.to_string(),
        Err(error) => format!("not usable: {error}"),
    };
    let lines = match Gpu::all() {
        Ok(gpus) => gpus.into_iter().map(describe).collect(),
        Err(error) => vec![format!("not usable: {error}")],
    };
    for line in lines {
        console.print(format_args!("cuda      {line}"));
    }
}
