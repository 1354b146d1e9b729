//! Times a list of pipelines through wgpu, with and without the wrapped instance: `pipeline_list LIST.json`.
//!
//! The list is one for the `hotshade` command, in its short spelling. Each start has a new instance and
//! device, and the kinds of start take turns. Turn the driver's own disk cache off, as `benches/with-radv` does.

mod draws;
mod layout;

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use cpu_time::ThreadTime;
use hotshade_wgpu::{Options, Pipelines};
use serde_json::Value;
use wgpu::{TextureFormat, VertexFormat};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 5;

/// The calling thread's CPU time is steadier on a busy machine, but leaves out any waiting.
#[derive(Clone, Copy, Default)]
struct Times {
    wall: Duration,
    cpu: Duration,
}

impl std::ops::AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        (self.wall, self.cpu) = (self.wall + other.wall, self.cpu + other.cpu);
    }
}

struct Stopwatch(Instant, ThreadTime);

impl Stopwatch {
    fn start() -> Self {
        Self(Instant::now(), ThreadTime::now())
    }

    fn elapsed(&self) -> Times {
        let (wall, cpu) = (self.0.elapsed(), self.1.elapsed());
        Times { wall, cpu }
    }
}

fn main() -> Result<()> {
    // `with-radv` sets `nocache`, which also turns off the cache that a program asks for.
    // SAFETY: there is no other thread yet.
    unsafe { env::remove_var("RADV_DEBUG") };
    let path = env::args().nth(1).ok_or("usage: pipeline_list LIST.json")?;
    let list: Vec<Value> = serde_json::from_str(&fs::read_to_string(&path)?)?;
    let folder = Path::new(&path).parent().ok_or("no folder")?;
    let names = [
        "stock wgpu",
        "from nothing",
        "after the warm-up",
        "disk cache alone",
    ];
    let mut best = [[Duration::MAX; 4]; 4];
    for _ in 0..ROUNDS {
        let directory = tempfile::tempdir()?;
        let options = || Options::default().directory(directory.path());
        let starts = [
            None,
            Some(options()),
            Some(options()),
            Some(options().no_warm_up()),
        ];
        for (start, options) in starts.into_iter().enumerate() {
            let device = open(options)?.0;
            let began = Instant::now();
            let pipelines = Pipelines::of(&device);
            pipelines.iter().for_each(|it| _ = it.warmup().wait());
            let warmup = began.elapsed();
            let [modules, creation] = create_all(&device, &list, folder)?;
            let calls = pipelines.map(|it| it.calls()).unwrap_or_default();
            let is_as_named = match start {
                0 => true,
                1 => calls.from_disk == 0 && calls.compiled > 0,
                2 => calls.found == list.len() as u64,
                _ => calls.compiled == 0 && calls.from_disk > 0,
            };
            if !is_as_named {
                return Err(format!("{}: {calls:?}", names[start]).into());
            }
            for (best, time) in
                best[start]
                    .iter_mut()
                    .zip([creation.wall, creation.cpu, modules.cpu, warmup])
            {
                *best = time.min(*best);
            }
        }
    }
    println!("{} pipelines, the least of {ROUNDS} rounds", list.len());
    let [stock_wall, stock_cpu, ..] = best[0];
    for (name, [wall, cpu, modules, warmup]) in names.iter().zip(best) {
        let (by_wall, by_cpu) = (
            wall.div_duration_f64(stock_wall),
            cpu.div_duration_f64(stock_cpu),
        );
        println!(
            "{name:>17}: pipelines {wall:.1?} ({by_wall:.4} of stock), or {cpu:.1?} of CPU ({by_cpu:.4}); \
             modules {modules:.1?} of CPU; warm-up {warmup:.1?}"
        );
    }
    draws::compare()
}

fn open(options: Option<Options>) -> Result<(wgpu::Device, wgpu::Queue)> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    let instance = match options {
        Some(options) => options.instance(descriptor),
        None => wgpu::Instance::new(descriptor),
    };
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let wanted = wgpu::DeviceDescriptor {
        required_features: adapter.features() - wgpu::Features::all_experimental_mask(),
        required_limits: adapter.limits(),
        ..Default::default()
    };
    Ok(pollster::block_on(adapter.request_device(&wanted))?)
}

/// The one of `known` that WebGPU calls `name`.
fn named<T: Copy + std::fmt::Debug>(name: &Value, known: &[T]) -> Result<T> {
    let wanted = name.as_str().unwrap_or_default().replace('-', "");
    let found = known
        .iter()
        .find(|it| format!("{it:?}").eq_ignore_ascii_case(&wanted));
    Ok(*found.ok_or_else(|| format!("this benchmark does not know the format {name}"))?)
}

fn texture_format(name: &Value) -> Result<TextureFormat> {
    use TextureFormat::*;
    #[rustfmt::skip]
    let known = [
        R8Unorm, R8Uint, Rg8Unorm, Rgba8Unorm, Rgba8UnormSrgb, Rg16Float, Rgba16Float, Rgba32Uint,
        R16Float, R32Float, R32Uint, Rg32Uint, Rgba32Float, Rgb10a2Unorm, Rg11b10Ufloat,
 Depth16Unorm, Depth32Float, Stencil8,
    ];
    named(name, &known)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// The time in `create_shader_module`, and in the calls that create pipelines.
fn create_all(device: &wgpu::Device, list: &[Value], folder: &Path) -> Result<[Times; 2]> {
    let (mut modules, mut times) = (HashMap::new(), [Times::default(); 2]);
    // A game keeps its pipelines.
    let mut kept = (Vec::new(), Vec::new());
    for listed in list {
        let mut stages = Vec::new();
        for stage in [listed, &listed["vertex"], &listed["fragment"]] {
            let Some(file) = stage["file"].as_str() else {
                continue;
            };
            if !modules.contains_key(file) {
                let text = fs::read_to_string(folder.join(file))?;
                let parsed = wgpu::naga::front::wgsl::parse_str(&text)?;
                let descriptor = wgpu::ShaderModuleDescriptor {
                    label: Some(file),
                    source: wgpu::ShaderSource::Wgsl(text.into()),
                };
                let began = Stopwatch::start();
                // SAFETY: it is never run. Bevy turns the checks off too.
                let module = unsafe {
                    device.create_shader_module_trusted(
                        descriptor,
                        wgpu::ShaderRuntimeChecks::unchecked(),
                    )
                };
                times[0] += began.elapsed();
                modules.insert(file, (module, parsed));
            }
            stages.push((file, stage["entry"].as_str()));
        }
        let parsed = stages
            .iter()
            .map(|(file, entry)| (&modules[file].1, *entry));
        let layout = layout::derive(device, parsed)?;
        let stages = Vec::from_iter(
            stages
                .iter()
                .map(|(file, entry)| (&modules[file].0, *entry)),
        );
        if listed["vertex"].is_null() {
            let began = Stopwatch::start();
            kept.0.push(
                device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: listed["name"].as_str(),
                    layout: Some(&layout),
                    module: stages[0].0,
                    entry_point: stages[0].1,
                    compilation_options: Default::default(),
                    cache: None,
                }),
            );
            times[1] += began.elapsed();
        } else {
            let (pipeline, time) = render(device, listed, &layout, &stages)?;
            kept.1.push(pipeline);
            times[1] += time;
        }
    }
    Ok(times)
}

fn render(
    device: &wgpu::Device,
    listed: &Value,
    layout: &wgpu::PipelineLayout,
    stages: &[(&wgpu::ShaderModule, Option<&str>)],
) -> Result<(wgpu::RenderPipeline, Times)> {
    use VertexFormat::*;
    let attribute = |it: &Value| {
        Ok(wgpu::VertexAttribute {
            format: named(&it["format"], &[Float32x2, Float32x3, Float32x4, Uint16x4])?,
            offset: number(&it["offset"]),
            shader_location: number(&it["location"]) as u32,
        })
    };
    let listed_buffers = || items(&listed["vertex"]["buffers"]);
    let attributes = listed_buffers().map(|it| items(&it["attributes"]).map(attribute).collect());
    let attributes = attributes.collect::<Result<Vec<Vec<_>>>>()?;
    let buffers = Vec::from_iter(listed_buffers().zip(&attributes).map(|(it, attributes)| {
        Some(wgpu::VertexBufferLayout {
            array_stride: number(&it["stride"]),
            step_mode: match it["step"] == "instance" {
                true => wgpu::VertexStepMode::Instance,
                false => wgpu::VertexStepMode::Vertex,
            },
            attributes,
        })
    }));
    let target = |it: &Value| {
        Ok(wgpu::ColorTargetState {
            format: texture_format(&it["format"])?,
            blend: (it["blend"] == true).then_some(wgpu::BlendState::ALPHA_BLENDING),
            write_mask: wgpu::ColorWrites::from_bits_truncate(number(&it["write_mask"]) as u32),
        })
    };
    let targets = items(&listed["fragment"]["targets"]);
    let targets = targets.map(|it| (!it.is_null()).then(|| target(it)).transpose());
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let depth = Some(&listed["depth_format"]).filter(|it| !it.is_null());
    let descriptor = wgpu::RenderPipelineDescriptor {
        label: listed["name"].as_str(),
        layout: Some(layout),
        vertex: wgpu::VertexState {
            module: stages[0].0,
            entry_point: stages[0].1,
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        fragment: stages
            .get(1)
            .map(|&(module, entry_point)| wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: Default::default(),
                targets: &targets,
            }),
        primitive: Default::default(),
        depth_stencil: depth.map(texture_format).transpose()?.map(|format| {
            wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(format.has_depth_aspect()),
                depth_compare: format
                    .has_depth_aspect()
                    .then_some(wgpu::CompareFunction::GreaterEqual),
                stencil: Default::default(),
                bias: Default::default(),
            }
        }),
        multisample: wgpu::MultisampleState {
            count: number(&listed["samples"]).max(1) as u32,
            ..Default::default()
        },
        multiview_mask: None,
        cache: None,
    };
    let began = Stopwatch::start();
    Ok((device.create_render_pipeline(&descriptor), began.elapsed()))
}
