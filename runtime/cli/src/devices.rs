//! `hotshade devices` and `hotshade targets`.

use hotshade::{Target, Vendor};
use hotshade_device::gpu::{Api, Gpu};

use crate::console::Console;
use crate::table;

/// A machine without a GPU is no failure.
pub fn list_devices(console: &Console) {
    let targets = Vec::from_iter(Target::ALL.iter().map(|target| target.name()));
    console.print(format_args!("emulator  {}", targets.join(", ")));
    let describe = |gpu: Gpu| match gpu.open() {
        Ok(_) => gpu.to_string(),
        Err(error) => format!("not usable: {error}"),
    };
    for api in Api::ALL {
        let lines = match api.gpus() {
            Ok(gpus) if gpus.is_empty() => vec!["not usable: it has found no GPU".to_owned()],
            Ok(gpus) => gpus.into_iter().map(describe).collect(),
            Err(error) => vec![format!("not usable: {error}")],
        };
        for line in lines {
            console.print(format_args!("{:<9} {line}", api.to_string().to_lowercase()));
        }
    }
    for line in radv_lines() {
        console.print(format_args!("radv      {line}"));
    }
}

/// For each of Vulkan's GPUs, whether the RADV route would be used there.
fn radv_lines() -> Vec<String> {
    let adapters = wgpu::Instance::enabled_backend_features()
        .contains(wgpu::Backends::VULKAN)
        .then(|| {
            pollster::block_on(wgpu::Instance::default().enumerate_adapters(wgpu::Backends::VULKAN))
        });
    let describe = |adapter: &wgpu::Adapter| match (
        adapter.get_info().name,
        hotshade_wgpu::radv_support(adapter),
    ) {
        (name, Ok((target, release))) => {
            format!(
                "{name}, {target}, Mesa {release}: used if asked for, once its start-up check has passed"
            )
        }
        (name, Err(why)) => format!("not usable: on {name}, {why}"),
    };
    match adapters.filter(|it| !it.is_empty()) {
        Some(adapters) => adapters.iter().map(describe).collect(),
        None => vec!["not usable: Vulkan has found no GPU".to_owned()],
    }
}

pub fn list_targets(console: &Console) {
    let line = |&target: &Target| {
        let (stages, disassembler) = match target.vendor() {
            Vendor::Amd => ("compute, vertex, fragment", "llvm-mc"),
            _ => ("compute", "nvdisasm"),
        };
        let cells = [
            ("target", target.name()),
            ("code of", target.code_target().name()),
            ("stages", stages),
            ("disassembler", disassembler),
            ("emulator", "runs"),
            ("real GPU", "not run"),
            ("chips", target.products()),
        ];
        Vec::from(cells.map(|(heading, cell)| (heading, cell.to_owned())))
    };
    for text in table::of_words(&Vec::from_iter(Target::ALL.iter().map(line))) {
        console.print(format_args!("{text}"));
    }
}
