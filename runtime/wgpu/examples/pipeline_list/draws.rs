//! What the wrapper adds to recording commands.

use std::time::{Duration, Instant};

use hotshade_wgpu::Options;

use crate::list::{Result, open};

const DRAWS: u32 = 10_000;
const ROUNDS: usize = 200;

const SHADER: &str = "@group(0) @binding(0) var<uniform> place: vec4f;
    override shade: f32;
    @vertex fn corner() -> @builtin(position) vec4f { return place; }
    @fragment fn paint() -> @location(0) vec4f { return vec4(shade); }";

pub fn compare() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let wrapped = Options::default().directory(directory.path());
    let scenes = [scene(open(None)?), scene(open(Some(wrapped))?)];
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        for (best, record) in best.iter_mut().zip(&scenes) {
            *best = record().min(*best);
        }
    }
    let ([stock, wrapped], ratio) = (best, best[1].div_duration_f64(best[0]));
    println!(
        "{DRAWS} draws, the least of {ROUNDS}: stock {stock:.2?}, wrapped {wrapped:.2?} ({ratio:.3} of stock)"
    );
    Ok(())
}

/// A function that times one pass, in which each draw has its own pipeline and bind group set.
fn scene((device, queue): (wgpu::Device, wgpu::Queue)) -> impl Fn() -> Duration {
    let format = wgpu::TextureFormat::Rgba8Unorm;
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 16,
        usage: wgpu::BufferUsages::UNIFORM,
        mapped_at_creation: false,
    });
    let materials = [0.0, 1.0].map(|shade| {
        let compilation_options = wgpu::PipelineCompilationOptions {
            constants: &[("shade", shade)],
            ..Default::default()
        };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: compilation_options.clone(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options,
                targets: &[Some(format.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: buffer.as_entire_binding(),
            }],
        });
        (pipeline, group)
    });
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d::default(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    });
    let view = target.create_view(&Default::default());
    move || {
        let (_queue, began) = (&queue, Instant::now());
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &view,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        });
        for (pipeline, group) in materials.iter().cycle().take(DRAWS as usize) {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.draw(0..3, 0..1);
        }
        drop(pass);
        let _commands = encoder.finish();
        began.elapsed()
    }
}
