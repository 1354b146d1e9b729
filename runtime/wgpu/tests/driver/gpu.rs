//! A device, and the least that runs a pipeline on it.

use std::sync::Arc;

use hotshade::{Runtime, Target};
use hotshade_emulator::Emulator;
use hotshade_wgpu::{Driver, Native};
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, TextureUsages};

pub const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

pub struct Gpu {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Gpu {
    pub fn lavapipe() -> Self {
        Self::open(&wgpu::Instance::default())
    }

    pub fn emulated() -> Self {
        let runtime = Arc::new(Runtime::builder().no_cache_directory().build().unwrap());
        Self::open(&Native::new(runtime, Emulator::new(Target::Gfx1100)).instance())
    }

    fn open(instance: &wgpu::Instance) -> Self {
        Self::with(instance, wgpu::Features::PIPELINE_CACHE)
    }

    /// With those of `features` that the adapter has.
    pub fn with(instance: &wgpu::Instance, features: wgpu::Features) -> Self {
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let wanted = wgpu::DeviceDescriptor {
            required_features: (Driver::features(&adapter) | wgpu::Features::SHADER_F16) & features,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
        Self { device, queue }
    }

    fn buffer(&self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        self.device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
    }

    /// The four bytes that `record` copies to the buffer that it is given.
    fn run(&self, record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer)) -> [u8; 4] {
        let result = self.buffer(&[0; 4], BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder, &result);
        self.queue.submit([encoder.finish()]);
        result.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        result.get_mapped_range(..).unwrap()[..].try_into().unwrap()
    }

    /// Runs one workgroup on one word, through a layout of the program's own.
    pub fn dispatch(&self, pipeline: &wgpu::ComputePipeline, before: u32) -> u32 {
        let word = self.buffer(
            &before.to_le_bytes(),
            BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        );
        let layout = wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &[crate::STORAGE],
        };
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.device.create_bind_group_layout(&layout),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: word.as_entire_binding(),
            }],
        });
        u32::from_le_bytes(self.run(|encoder, result| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&word, 0, result, 0, 4);
        }))
    }

    /// Draws a triangle for each four bytes of `instances` to one pixel.
    pub fn draw(&self, pipeline: &wgpu::RenderPipeline, instances: &[u8]) -> [u8; 4] {
        let target = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d::default(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        self.run(|encoder, buffer| {
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view: &target.create_view(&Default::default()),
                    depth_slice: None,
                    resolve_target: None,
                    ops: wgpu::Operations::default(),
                })],
                ..Default::default()
            });
            pass.set_pipeline(pipeline);
            pass.set_vertex_buffer(0, self.buffer(instances, BufferUsages::VERTEX).slice(..));
            pass.draw(0..3, 0..instances.len() as u32 / 4);
            drop(pass);
            let to = wgpu::TexelCopyBufferInfo {
                buffer,
                layout: Default::default(),
            };
            encoder.copy_texture_to_buffer(target.as_image_copy(), to, target.size());
        })
    }
}
