//! One vector as a wgpu program.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hotshade::{Language, Request, Target};
use hotshade_wgpu::{Options, Pipelines};
use wgpu::util::DeviceExt;
use wgpu::{BufferBindingType, BufferUsages, Features};

use crate::modules::Modules;
use crate::{Binding, GUARD_BYTES, Kind, Vector};

/// A `wgpu::Device` that runs vectors.
pub struct OnWgpu {
    modules: Modules,
    /// The driver and the GPU.
    pub name: String,
    /// What Hotshade compiles for, on the RADV route.
    pub target: Option<Target>,
    /// Whether wgpu makes each loop count its rounds, as it does by default.
    pub bounds_loops: bool,
    device: wgpu::Device,
    queue: wgpu::Queue,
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

impl OnWgpu {
    /// Stock wgpu, with the driver's own compiler.
    pub fn stock() -> Result<Self> {
        Self::open(&wgpu::Instance::default())
    }

    /// The RADV route, with no falling back. Each request passes through `adjust`.
    ///
    /// # Safety
    ///
    /// As for [`Options::radv`].
    pub unsafe fn radv(
        options: Options,
        adjust: impl Fn(Request) -> Request + Send + Sync + 'static,
    ) -> Result<Self> {
        // SAFETY: the caller accepts the route's risks.
        let options = unsafe { options.no_warm_up().adjust_requests(adjust).require_radv() };
        let mut this =
            Self::open(&options.instance(wgpu::InstanceDescriptor::new_without_display_handle()))?;
        this.target = Some(Pipelines::require_radv(&this.device).map_err(|why| anyhow!(why))?);
        Ok(this)
    }

    fn open(instance: &wgpu::Instance) -> Result<Self> {
        let fastest = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&fastest))
            .context("there is no Vulkan driver")?;
        // With mappable buffers nothing is copied, so the driver runs no shader of its own.
        let required_features = adapter.features() - Features::all_experimental_mask();
        ensure!(
            required_features.contains(Features::MAPPABLE_PRIMARY_BUFFERS),
            "the GPU's buffers cannot be mapped"
        );
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features,
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;
        // Each step has an error scope. This takes what comes after a step that has failed.
        device.on_uncaptured_error(Arc::new(drop));
        let info = adapter.get_info();
        Ok(Self {
            modules: Modules::new()?,
            name: format!("{}, {}", info.driver_info, info.name),
            target: None,
            bounds_loops: true,
            device,
            queue,
        })
    }

    /// Runs `step`, and reports the first thing that wgpu refused in it.
    fn scoped<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation]
            .map(|it| self.device.push_error_scope(it));
        let done = step();
        let errors = scopes
            .into_iter()
            .rev()
            .map(|scope| pollster::block_on(scope.pop()));
        match Vec::from_iter(errors.flatten()).last() {
            Some(error) => bail!("{error}"),
            None => done,
        }
    }

    /// Checks the vector's answer. naga's SPIR-V writer panics on a few.
    pub fn run(&self, vector: &Vector) -> Result<()> {
        let pipeline = self.scoped(|| self.pipeline(vector))?;
        self.scoped(|| self.dispatch(vector, &pipeline))
    }

    fn pipeline(&self, vector: &Vector) -> Result<wgpu::ComputePipeline> {
        let (device, (language, text)) = (&self.device, vector.source()?);
        let source = match language {
            Language::Wgsl if self.target.is_none() => wgpu::ShaderSource::Wgsl(text.into()),
            _ => wgpu::ShaderSource::Naga(Cow::Owned(self.modules.of(vector)?)),
        };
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
        Ok(
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&layout),
                module: &module,
                entry_point: Some(vector.entry_point()),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &Vec::from_iter(vector.constants()),
                    ..Default::default()
                },
                cache: None,
            }),
        )
    }

    fn dispatch(&self, vector: &Vector, pipeline: &wgpu::ComputePipeline) -> Result<()> {
        let device = &self.device;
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
        pass.set_pipeline(pipeline);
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

        self.queue.submit([encoder.finish()]);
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
        Ok(())
    }
}
