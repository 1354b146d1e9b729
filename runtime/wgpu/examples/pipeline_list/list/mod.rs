//! A list of pipelines for the `hotshade` command, in its short spelling, made through wgpu.

mod layout;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use cpu_time::ThreadTime;
use hotshade_wgpu::Options;
use serde_json::Value;
use wgpu::{TextureFormat, VertexFormat};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A listed pipeline whose modules and layout exist.
pub struct Prepared {
    pub listed: Value,
    layout: wgpu::PipelineLayout,
    /// The entries of each of the layout's groups, and the size of its immediate data.
    #[allow(
        dead_code,
        reason = "only the test that launches the pipelines binds anything"
    )]
    pub bindings: (Vec<Vec<wgpu::BindGroupLayoutEntry>>, u32),
    stages: Vec<(wgpu::ShaderModule, Option<String>)>,
}

#[allow(dead_code, reason = "a benchmark only keeps them, as a game would")]
pub enum Pipeline {
    Compute(wgpu::ComputePipeline),
    Render(wgpu::RenderPipeline),
}

/// A device as Bevy asks for one, wrapped if there are `options`.
pub fn open(options: Option<Options>) -> Result<(wgpu::Device, wgpu::Queue)> {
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

pub fn texture_format(name: &Value) -> Result<TextureFormat> {
    use TextureFormat::*;
    #[rustfmt::skip]
    let known = [
        R8Unorm, R8Uint, Rg8Unorm, Rgba8Unorm, Rgba8UnormSrgb, Rg16Float, Rgba16Float, Rgba32Uint,
        R16Float, R32Float, R32Uint, Rg32Uint, Rgba32Float, Rgb10a2Unorm, Rg11b10Ufloat,
 Depth16Unorm, Depth32Float, Stencil8,
    ];
    named(name, &known)
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// Makes the modules and layouts of the pipelines called `name`, or of all. Also gives the CPU time in
/// `create_shader_module`.
pub fn prepare(
    device: &wgpu::Device,
    path: &Path,
    name: Option<&str>,
) -> Result<(Vec<Prepared>, Duration)> {
    let mut list: Vec<Value> = serde_json::from_str(&fs::read_to_string(path)?)?;
    list.retain(|it| name.is_none_or(|name| it["name"] == name));
    let (mut modules, mut all, mut time) = (HashMap::new(), Vec::new(), Duration::ZERO);
    for listed in &list {
        let stages = [listed, &listed["vertex"], &listed["fragment"]].into_iter();
        let stages = Vec::from_iter(
            stages.filter_map(|it| Some((it["file"].as_str()?, it["entry"].as_str()))),
        );
        for &(file, _) in &stages {
            if modules.contains_key(file) {
                continue;
            }
            let text = fs::read_to_string(path.with_file_name(file))?;
            let parsed = wgpu::naga::front::wgsl::parse_str(&text)?;
            let descriptor = wgpu::ShaderModuleDescriptor {
                label: Some(file),
                source: wgpu::ShaderSource::Wgsl(text.into()),
            };
            let began = ThreadTime::now();
            // SAFETY: it is never run. Bevy turns the checks off too.
            let module = unsafe {
                device.create_shader_module_trusted(
                    descriptor,
                    wgpu::ShaderRuntimeChecks::unchecked(),
                )
            };
            time += began.elapsed();
            modules.insert(file, (module, parsed));
        }
        let bindings = layout::derive(
            stages
                .iter()
                .map(|(file, entry)| (&modules[file].1, *entry)),
        )?;
        all.push(Prepared {
            listed: listed.clone(),
            layout: layout::create(device, &bindings.0, bindings.1),
            bindings,
            stages: Vec::from_iter(
                stages
                    .iter()
                    .map(|(file, entry)| (modules[file].0.clone(), entry.map(str::to_owned))),
            ),
        });
    }
    if all.is_empty() {
        return Err("the list has no such pipeline".into());
    }
    Ok((all, time))
}

impl Prepared {
    pub fn create(&self, device: &wgpu::Device) -> Result<Pipeline> {
        if !self.listed["vertex"].is_null() {
            return render(device, self).map(Pipeline::Render);
        }
        Ok(Pipeline::Compute(device.create_compute_pipeline(
            &wgpu::ComputePipelineDescriptor {
                label: self.listed["name"].as_str(),
                layout: Some(&self.layout),
                module: &self.stages[0].0,
                entry_point: self.stages[0].1.as_deref(),
                compilation_options: Default::default(),
                cache: None,
            },
        )))
    }
}

fn render(device: &wgpu::Device, prepared: &Prepared) -> Result<wgpu::RenderPipeline> {
    use VertexFormat::*;
    let Prepared {
        listed,
        layout,
        stages,
        ..
    } = prepared;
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
            module: &stages[0].0,
            entry_point: stages[0].1.as_deref(),
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        fragment: stages
            .get(1)
            .map(|(module, entry_point)| wgpu::FragmentState {
                module,
                entry_point: entry_point.as_deref(),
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
    Ok(device.create_render_pipeline(&descriptor))
}
