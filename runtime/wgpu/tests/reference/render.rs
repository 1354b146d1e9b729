//! One render pass with one pipeline.

use wgpu::{BindingResource, TextureAspect, TextureFormat, TextureUsages};

use crate::gpu::{Gpu, Shape};

pub const SIZE: [u32; 2] = [12, 8];

/// Covers the target.
pub const SCREEN: &str = "
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, 0.5, 1);
    }";

#[derive(Clone)]
pub struct Render<'a> {
    /// Has `vertex`, and if there are targets, `fragment`.
    pub source: String,
    pub buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    pub resources: &'a [BindingResource<'a>],
    /// Those of `resources`, if they are binding arrays.
    pub types: &'a [wgpu::BindingType],
    pub targets: Vec<Option<wgpu::ColorTargetState>>,
    pub primitive: wgpu::PrimitiveState,
    pub depth_stencil: Option<wgpu::DepthStencilState>,
    pub multisample: wgpu::MultisampleState,
    pub multiview_mask: Option<std::num::NonZeroU32>,
}

pub fn depth_test(format: TextureFormat) -> Option<wgpu::DepthStencilState> {
    Some(wgpu::DepthStencilState {
        format,
        depth_write_enabled: Some(true),
        depth_compare: Some(wgpu::CompareFunction::Less),
        stencil: Default::default(),
        bias: Default::default(),
    })
}

fn clearing<T>(value: T) -> wgpu::Operations<T> {
    wgpu::Operations {
        load: wgpu::LoadOp::Clear(value),
        store: wgpu::StoreOp::Store,
    }
}

impl Render<'_> {
    /// Draws to four floats.
    pub fn new(source: impl ToString) -> Self {
        Self {
            source: source.to_string(),
            buffers: &[],
            resources: &[],
            types: &[],
            targets: vec![Some(TextureFormat::Rgba32Float.into())],
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
        }
    }

    pub fn pipeline(&self, gpu: &Gpu) -> wgpu::RenderPipeline {
        let module = &gpu.module(&self.source);
        let fragment = wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &self.targets,
        };
        gpu.device
            .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: gpu.layout_of_arrays(self.resources, self.types).as_ref(),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: self.buffers,
                },
                primitive: self.primitive,
                depth_stencil: self.depth_stencil.clone(),
                multisample: self.multisample,
                fragment: self.source.contains("@fragment").then_some(fragment),
                multiview_mask: self.multiview_mask,
                cache: None,
            })
    }

    /// Draws this many vertices.
    pub fn vertices(&self, gpu: &Gpu, count: u32) -> Vec<f32> {
        self.run(gpu, |pass| pass.draw(0..count, 0..1))
    }

    /// Gives all that is then in the attachments, and in what they resolve to.
    pub fn run(&self, gpu: &Gpu, draw: impl FnOnce(&mut wgpu::RenderPass<'_>)) -> Vec<f32> {
        let mut results = Vec::new();
        let mut attach = |format: TextureFormat, samples: u32| {
            let shape = Shape {
                samples,
                ..Shape::flat(format, SIZE[0], SIZE[1])
            };
            let texture = gpu
                .device
                .create_texture(&shape.descriptor(TextureUsages::RENDER_ATTACHMENT));
            for aspect in [TextureAspect::DepthOnly, TextureAspect::StencilOnly]
                .into_iter()
                .filter(|_| format.is_combined_depth_stencil_format())
            {
                let format = if aspect == TextureAspect::DepthOnly {
                    TextureFormat::Depth32Float
                } else {
                    TextureFormat::Stencil8
                };
                results.push((
                    Shape { format, ..shape },
                    texture.create_view(&wgpu::TextureViewDescriptor {
                        aspect,
                        ..Default::default()
                    }),
                ));
            }
            results.extend(
                (!format.is_combined_depth_stencil_format()).then(|| (shape, shape.view(&texture))),
            );
            shape.view(&texture)
        };
        let samples = self.multisample.count;
        let colors = Vec::from_iter(self.targets.iter().map(|target| {
            let format = target.as_ref()?.format;
            Some((
                attach(format, samples),
                (samples > 1).then(|| attach(format, 1)),
            ))
        }));
        let depth = self
            .depth_stencil
            .as_ref()
            .map(|state| (attach(state.format, samples), state.format));
        let color_attachments = Vec::from_iter(colors.iter().map(|color| {
            let (view, resolved) = color.as_ref()?;
            let ops = clearing(wgpu::Color {
                r: 0.25,
                g: 1.0,
                b: 0.0,
                a: 1.0,
            });
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: resolved.as_ref(),
                ops,
            })
        }));
        let pipeline = self.pipeline(gpu);
        gpu.submit(|encoder| {
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &color_attachments,
                depth_stencil_attachment: depth.as_ref().map(|(view, format)| {
                    wgpu::RenderPassDepthStencilAttachment {
                        view,
                        depth_ops: Some(clearing(0.875)),
                        stencil_ops: format.has_stencil_aspect().then(|| clearing(3)),
                    }
                }),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            if !self.resources.is_empty() {
                pass.set_bind_group(
                    0,
                    &gpu.group(&pipeline.get_bind_group_layout(0), self.resources),
                    &[],
                );
            }
            if !self.types.is_empty() {
                let unused = gpu.buffer(&[0; 4], wgpu::BufferUsages::STORAGE);
                pass.set_bind_group(
                    1,
                    &gpu.group(
                        &pipeline.get_bind_group_layout(1),
                        &[unused.as_entire_binding()],
                    ),
                    &[],
                );
            }
            draw(&mut pass);
        });
        results
            .iter()
            .flat_map(|(shape, view)| gpu.dump(*shape, view))
            .collect()
    }
}
