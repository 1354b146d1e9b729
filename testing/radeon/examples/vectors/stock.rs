//! One vector as a wgpu program.

use std::borrow::Cow;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result, bail};
use hotshade::Language;
use hotshade_vectors::{Binding, GUARD_BYTES, Kind, Vector};
use parking_lot::Mutex;
use wgpu::util::DeviceExt;
use wgpu::{BufferBindingType, BufferUsages, Features};

use crate::modules::Modules;

pub struct Stock {
    modules: Modules,
    pub name: String,
    device: wgpu::Device,
    /// One dispatch runs at a time, so that its instructions can be counted.
    queue: Mutex<wgpu::Queue>,
    bounds_loops: bool,
}

/// All that the virtual Radeon has run; zero on any other device.
fn instructions() -> u64 {
    // SAFETY: the library defines the function with this type.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"hotshade_radeon_instructions".as_ptr());
        let function: Option<extern "C" fn() -> u64> = std::mem::transmute(address);
        function.map_or(0, |function| function())
    }
}

fn groups(vector: &Vector) -> impl Iterator<Item = u32> {
    0..vector
        .bindings
        .iter()
        .map(|binding| binding.group + 1)
        .max()
        .unwrap_or(0)
}

fn layout_entry(binding: &Binding) -> wgpu::BindGroupLayoutEntry {
    let ty = match binding.kind {
        Kind::Uniform => BufferBindingType::Uniform,
        kind => BufferBindingType::Storage {
            read_only: kind == Kind::StorageR,
        },
    };
    wgpu::BindGroupLayoutEntry {
        binding: binding.binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    }
}

impl Stock {
    pub fn open(bounds_loops: bool) -> Result<Self> {
        let adapter =
            pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
        // With mappable buffers nothing is copied, so the driver runs no shader of its own.
        let wanted = Features::SHADER_F16
            | Features::SHADER_I16
            | Features::SUBGROUP
            | Features::MAPPABLE_PRIMARY_BUFFERS;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: wanted,
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;
        let info = adapter.get_info();
        let name = format!("{}, {}", info.driver_info, info.name);
        Ok(Self {
            modules: Modules::new()?,
            name,
            device,
            queue: queue.into(),
            bounds_loops,
        })
    }

    fn pipeline(&self, vector: &Vector) -> Result<wgpu::ComputePipeline> {
        let (device, (language, text)) = (&self.device, vector.source()?);
        let source = match language {
            Language::Wgsl => wgpu::ShaderSource::Wgsl(text.into()),
            _ => wgpu::ShaderSource::Naga(Cow::Owned(self.modules.of(vector)?)),
        };
        let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let source = wgpu::ShaderModuleDescriptor {
            label: None,
            source,
        };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: self.bounds_loops,
            ..Default::default()
        };
        // SAFETY: the loops of a vector end.
        let module = unsafe { device.create_shader_module_trusted(source, checks) };
        let layouts = Vec::from_iter(groups(vector).map(|group| {
            let own = vector
                .bindings
                .iter()
                .filter(|binding| binding.group == group);
            let entries = &Vec::from_iter(own.map(layout_entry));
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries,
            })
        }));
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &Vec::from_iter(layouts.iter().map(Some)),
            ..Default::default()
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: Some(vector.entry_point()),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &Vec::from_iter(vector.constants()),
                ..Default::default()
            },
            cache: None,
        });
        match pollster::block_on(scope.pop()) {
            Some(error) => bail!("{error}"),
            None => Ok(pipeline),
        }
    }

    /// Checks the vector's answer, and gives the instructions that ran. Gives nothing if naga panics.
    pub fn run(&self, vector: &Vector) -> Result<Option<u64>> {
        let Ok(pipeline) = panic::catch_unwind(AssertUnwindSafe(|| self.pipeline(vector))) else {
            return Ok(None);
        };
        let (device, pipeline) = (&self.device, pipeline?);
        let usage = BufferUsages::STORAGE
            | BufferUsages::UNIFORM
            | BufferUsages::MAP_READ
            | BufferUsages::MAP_WRITE;
        let buffers = Vec::from_iter(vector.bindings.iter().map(|binding| {
            let contents = &binding.guarded();
            (
                binding,
                device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                    label: None,
                    contents,
                    usage,
                }),
            )
        }));
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for group in groups(vector) {
            let own = buffers.iter().filter(|(binding, _)| binding.group == group);
            let entries = Vec::from_iter(own.map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding: binding.binding,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer,
                    offset: GUARD_BYTES as u64,
                    size: wgpu::BufferSize::new(binding.before.len() as u64),
                }),
            }));
            let layout = &pipeline.get_bind_group_layout(group);
            let descriptor = wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            };
            pass.set_bind_group(group, &device.create_bind_group(&descriptor), &[]);
        }
        let [x, y, z] = vector.workgroups();
        pass.dispatch_workgroups(x, y, z);
        drop(pass);

        let (queue, before) = (self.queue.lock(), instructions());
        queue.submit([encoder.finish()]);
        buffers
            .iter()
            .for_each(|(_, buffer)| buffer.map_async(wgpu::MapMode::Read, .., drop));
        device.poll(wgpu::PollType::wait_indefinitely())?;
        for (binding, buffer) in &buffers {
            let bytes = buffer
                .get_mapped_range(..)
                .context("a buffer cannot be read")?;
            binding.compare_guarded(&bytes[..binding.before.len() + 2 * GUARD_BYTES])?;
        }
        Ok(Some(instructions() - before))
    }
}
