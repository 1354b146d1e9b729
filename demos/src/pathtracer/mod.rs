//! A path tracer in one compute shader, which holds the scene too.

use anyhow::Result;
use wgpu::{BindingResource, BufferUsages};

use crate::{Canvas, Demo, Gpu, Live, render};

const WORKGROUP_SIZE: [u32; 2] = [8, 4];

/// Paths for each pixel in one dispatch. A driver ends a dispatch that takes too long.
const BATCH: u32 = 16;

pub struct Pathtracer {
    pipeline: wgpu::ComputePipeline,
    samples: u32,
    sums: Option<Sums>,
}

/// The light that has been gathered for each pixel.
struct Sums {
    buffer: wgpu::Buffer,
    size: [u32; 2],
    samples: u32,
}

impl Pathtracer {
    pub fn new(gpu: &Gpu, samples: u32) -> Self {
        let pipeline = gpu.timed(|| {
            gpu.device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some("path tracer"),
                    layout: None,
                    module: &gpu
                        .device
                        .create_shader_module(wgpu::include_wgsl!("pathtracer.wgsl")),
                    entry_point: None,
                    compilation_options: Default::default(),
                    cache: None,
                })
        });
        Self {
            pipeline,
            samples,
            sums: None,
        }
    }
}

impl Demo for Pathtracer {
    /// In a window, each frame adds one path to each pixel.
    fn draw(&mut self, gpu: &Gpu, canvas: &Canvas, live: Option<&Live>) -> Result<()> {
        let [width, height] = canvas.size;
        self.sums
            .take_if(|sums| live.is_none() || sums.size != canvas.size);
        let sums = self.sums.get_or_insert_with(|| Sums {
            buffer: render::empty_buffer(
                gpu,
                16 * u64::from(width * height),
                BufferUsages::STORAGE,
            ),
            size: canvas.size,
            samples: 0,
        });
        let end = live.map_or(self.samples, |_| sums.samples + 1);
        for first in (sums.samples..end).step_by(BATCH as usize) {
            let frame = [
                width,
                height,
                self.samples.next_power_of_two(),
                first,
                end.min(first + BATCH),
            ];
            let frame = render::uniforms(gpu, &frame);
            let resources = [
                frame.as_entire_binding(),
                sums.buffer.as_entire_binding(),
                BindingResource::TextureView(&canvas.view),
            ];
            let group =
                render::bind_group(gpu, &self.pipeline.get_bind_group_layout(0), &resources);
            gpu.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(&self.pipeline);
                pass.set_bind_group(0, &group, &[]);
                pass.dispatch_workgroups(
                    width.div_ceil(WORKGROUP_SIZE[0]),
                    height.div_ceil(WORKGROUP_SIZE[1]),
                    1,
                );
            });
        }
        sums.samples = end;
        Ok(())
    }
}
