//! A Vulkan driver as an outside witness, through wgpu.

use std::fmt::{self, Display, Formatter};

use anyhow::{Context, Result, bail};
use hotshade::Shader;
use wgpu::util::DeviceExt;
use wgpu::{BufferBindingType, BufferUsages, Features};

use super::compare::{Runner, buffers};

/// The one before it is read-only, and those after it are written.
const UNIFORM_BINDING: usize = 1;

/// The first Vulkan device, which is lavapipe under `testing/install/lavapipe`'s settings.
pub struct Vulkan {
    name: String,
    device: wgpu::Device,
    queue: wgpu::Queue,
    group_layout: wgpu::BindGroupLayout,
}

impl Vulkan {
    /// Fails if there is no device with subgroups and all widths of numbers.
    pub fn open() -> Result<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        (descriptor.backends, descriptor.flags) =
            (wgpu::Backends::VULKAN, wgpu::InstanceFlags::empty());
        let instance = wgpu::Instance::new(descriptor);
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()));
        let adapter = adapter.context("there is no Vulkan device")?;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: Features::SUBGROUP
                    | Features::SHADER_F16
                    | Features::SHADER_F64
                    | Features::SHADER_INT64,
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;
        let entries = [0, 1, 2, 3].map(|binding| wgpu::BindGroupLayoutEntry {
            binding: binding as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match binding {
                    UNIFORM_BINDING => BufferBindingType::Uniform,
                    _ => BufferBindingType::Storage {
                        read_only: binding < UNIFORM_BINDING,
                    },
                },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let group_layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let name = format!(
            "{} {}",
            adapter.get_info().driver,
            adapter.get_info().driver_info
        );
        Ok(Self {
            name,
            device,
            queue,
            group_layout,
        })
    }

    fn pipeline(&self, text: &str) -> Result<wgpu::ComputePipeline> {
        let device = &self.device;
        let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(text.into()),
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&self.group_layout)],
            ..Default::default()
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        match pollster::block_on(scope.pop()) {
            Some(error) => bail!("{error}"),
            None => Ok(pipeline),
        }
    }
}

impl Display for Vulkan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Runner for Vulkan {
    fn run(&self, _: &Shader, text: &str) -> Result<Vec<u8>> {
        let (device, pipeline) = (&self.device, self.pipeline(text)?);
        let buffers = buffers().map(|contents| {
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents: &contents,
                usage: BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC,
            })
        });
        let entries = (0..)
            .zip(&buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.group_layout,
            entries: &Vec::from_iter(entries),
        });
        let [.., output] = &buffers;
        let readable = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: output.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(output, 0, &readable, 0, None);
        self.queue.submit([encoder.finish()]);
        let (sender, receiver) = std::sync::mpsc::channel();
        readable.map_async(wgpu::MapMode::Read, .., move |mapped| {
            drop(sender.send(mapped))
        });
        device.poll(wgpu::PollType::wait_indefinitely())?;
        receiver.recv()??;
        Ok(readable.get_mapped_range(..)?.to_vec())
    }
}
