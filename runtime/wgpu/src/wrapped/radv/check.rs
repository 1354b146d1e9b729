//! The start-up check: one small draw and dispatch with our code, compared with the driver's own.
//!
//! Each runs on a device of its own, so that what goes wrong there leaves no trace on the program's.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hotshade_radv::Refusal;
use wgpu::hal::Api;
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BindingType, BufferUsages, ShaderStages, TextureUsages};

use super::Mode;
use crate::wrapped::Options;
use crate::wrapped::validator::{self, Traits};

/// A verdict holds only for the check that gave it.
pub const SOURCE: &str = concat!(include_str!("check.rs"), include_str!("check.wgsl"));

const PATIENCE: Duration = Duration::from_secs(10);
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const SAMPLES: u32 = 4;

/// One for each sample of 8×8 pixels: its colour, and three integers.
const RESULTS: usize = 256;
type Record = [[u8; 4]; 4];

pub fn run<A: Api>(adapter: &Arc<A::Adapter>, traits: &Traits) -> Result<(), Refusal> {
    let _span = tracing::info_span!("check_radv").entered();
    let mut options = Options::default().threads(1);
    (options.directory, options.warms, options.radv.mode) = (None, false, Mode::Unchecked);
    let limits = wgpu::Limits {
        max_immediate_size: 4,
        ..Default::default()
    };
    let results = |options: Option<Options>| {
        // Only a failure of our own code is a verdict.
        let fail = if options.is_some() {
            Refusal::CheckFailed
        } else {
            Refusal::CheckNotRun
        };
        let opened = validator::open::<A>(
            adapter.clone(),
            options,
            traits,
            wgpu::Features::IMMEDIATES,
            &limits,
        );
        let (device, queue) = opened.ok_or(Refusal::CheckNotRun(
            "a device could not be opened".to_owned(),
        ))?;
        let first_error = Arc::new(OnceLock::new());
        let noted = first_error.clone();
        device.on_uncaptured_error(Arc::new(move |error| {
            let lacks_memory = matches!(error, wgpu::Error::OutOfMemory { .. });
            let _ = noted.set(if lacks_memory {
                Refusal::CheckNotRun
            } else {
                fail
            }(error.to_string()));
        }));
        // wgpu panics when a device is lost.
        let results = panic::catch_unwind(AssertUnwindSafe(|| draw_and_dispatch(&device, &queue)));
        first_error.get().cloned().map_or(Ok(()), Err)?;
        results
            .ok()
            .flatten()
            .ok_or(fail("the GPU did not finish".to_owned()))
    };
    let theirs = results(None)?;
    if theirs.iter().all(|record| record[0] == theirs[0][0]) {
        return Err(Refusal::CheckNotRun(
            "the driver's own code drew nothing".to_owned(),
        ));
    }
    // The compilers may round a colour differently.
    let differs = |(theirs, ours): &(&Record, Record)| {
        theirs[1..] != ours[1..] || (0..4).any(|it| theirs[0][it].abs_diff(ours[0][it]) > 1)
    };
    match theirs.iter().zip(results(Some(options))?).find(differs) {
        Some((theirs, ours)) => Err(Refusal::CheckFailed(format!(
            "Hotshade's code gave {ours:?}, and the driver's {theirs:?}"
        ))),
        None => Ok(()),
    }
}

fn texture(device: &wgpu::Device, sample_count: u32, usage: TextureUsages) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: 8,
            height: 8,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: usage | TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    })
}

fn group<const N: usize>(
    device: &wgpu::Device,
    visibility: ShaderStages,
    bindings: [(BindingType, BindingResource<'_>); N],
) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let (types, entries): (Vec<_>, Vec<_>) = (0..)
        .zip(bindings)
        .map(|(binding, (ty, resource))| {
            (
                wgpu::BindGroupLayoutEntry {
                    binding,
                    visibility,
                    ty,
                    count: None,
                },
                wgpu::BindGroupEntry { binding, resource },
            )
        })
        .unzip();
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &types,
    });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &entries,
    });
    (layout, group)
}

fn pipelines(
    device: &wgpu::Device,
    [first, third]: [&wgpu::BindGroupLayout; 2],
) -> (wgpu::RenderPipeline, wgpu::ComputePipeline) {
    let module = &device.create_shader_module(wgpu::include_wgsl!("check.wgsl"));
    let layout = |bind_group_layouts: &[_]| {
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts,
            immediate_size: 4,
        })
    };
    let buffer = |array_stride, step_mode, attributes| {
        Some(wgpu::VertexBufferLayout {
            array_stride,
            step_mode,
            attributes,
        })
    };
    let corner = wgpu::vertex_attr_array![0 => Uint8x2];
    let shift = wgpu::vertex_attr_array![3 => Uint16x4];
    let render = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&layout(&[Some(first)])),
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[
                buffer(4, wgpu::VertexStepMode::Vertex, &corner),
                buffer(12, wgpu::VertexStepMode::Instance, &shift),
            ],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: wgpu::MultisampleState {
            count: SAMPLES,
            ..Default::default()
        },
        multiview_mask: None,
        cache: None,
    });
    let compute = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout(&[Some(first), None, Some(third)])),
        module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    (render, compute)
}

fn draw_and_dispatch(device: &wgpu::Device, queue: &wgpu::Queue) -> Option<Vec<Record>> {
    let buffer = |contents: &[u8], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    };
    let noise =
        Vec::from_iter((0..256_u32).map(|it| ((it * it).wrapping_mul(0x9e37_79b9) >> 24) as u8));
    let mut gains = [0.0_f32; 68];
    gains[64..].copy_from_slice(&[0.75, 0.5, 0.25, 1.0]);
    let vertices = buffer(&noise, BufferUsages::VERTEX);
    let gains = buffer(bytemuck::cast_slice(&gains), BufferUsages::UNIFORM);
    let zeros = [0; RESULTS * size_of::<Record>()];
    let results = buffer(&zeros, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let read = buffer(&zeros, BufferUsages::COPY_DST | BufferUsages::MAP_READ);
    let image = texture(device, 1, TextureUsages::COPY_DST);
    let rows = wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(32),
        ..Default::default()
    };
    queue.write_texture(image.as_image_copy(), &noise, rows, image.size());
    let [image, target] = [
        image,
        texture(device, SAMPLES, TextureUsages::RENDER_ATTACHMENT),
    ]
    .map(|it| it.create_view(&Default::default()));

    let of_buffer = |ty, has_dynamic_offset| BindingType::Buffer {
        ty,
        has_dynamic_offset,
        min_binding_size: None,
    };
    let of_texture = |multisampled| BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable: false },
        view_dimension: wgpu::TextureViewDimension::D2,
        multisampled,
    };
    let gain = wgpu::BufferBinding {
        buffer: &gains,
        offset: 0,
        size: wgpu::BufferSize::new(16),
    };
    let first = group(
        device,
        ShaderStages::VERTEX_FRAGMENT | ShaderStages::COMPUTE,
        [
            (
                of_buffer(wgpu::BufferBindingType::Uniform, true),
                BindingResource::Buffer(gain),
            ),
            (of_texture(false), BindingResource::TextureView(&image)),
            (
                BindingType::Sampler(wgpu::SamplerBindingType::NonFiltering),
                BindingResource::Sampler(&device.create_sampler(&Default::default())),
            ),
        ],
    );
    let third = group(
        device,
        ShaderStages::COMPUTE,
        [
            (of_texture(true), BindingResource::TextureView(&target)),
            (
                of_buffer(wgpu::BufferBindingType::Storage { read_only: false }, false),
                results.as_entire_binding(),
            ),
        ],
    );
    let (render, compute) = pipelines(device, [&first.0, &third.0]);

    let mut encoder = device.create_command_encoder(&Default::default());
    let attachment = wgpu::RenderPassColorAttachment {
        view: &target,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    };
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    });
    pass.set_pipeline(&render);
    pass.set_bind_group(0, &first.1, &[256]);
    pass.set_immediates(0, &5_u32.to_le_bytes());
    (0..2).for_each(|slot| pass.set_vertex_buffer(slot, vertices.slice(..)));
    pass.draw(3..15, 1..3);
    drop(pass);
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&compute);
    pass.set_bind_group(0, &first.1, &[256]);
    pass.set_bind_group(2, &third.1, &[]);
    pass.set_immediates(0, &9_u32.to_le_bytes());
    pass.dispatch_workgroups(1, 2, 2);
    drop(pass);
    encoder.copy_buffer_to_buffer(&results, 0, &read, 0, None);
    queue.submit([encoder.finish()]);
    read.map_async(wgpu::MapMode::Read, .., drop);
    device
        .poll(wgpu::PollType::Wait {
            submission_index: None,
            timeout: Some(PATIENCE),
        })
        .ok()?;
    Some(bytemuck::cast_slice(&read.get_mapped_range(..).ok()?).to_vec())
}
