//! A frame of the scene: the sky's cube, the shadow map, the objects and the sky, and tone mapping.

use std::ops::Range;

use anyhow::Result;
use glam::camera::rh::{proj::directx as projection, view::look_at_mat4};
use glam::{Mat4, Vec3, vec3};
use wgpu::BindingResource::{Sampler, TextureView};
use wgpu::{BufferUsages, CommandEncoder, FilterMode, RenderPass, RenderPipeline, TextureUsages};

use super::mesh::Mesh;
use super::pipelines::{DEPTH_FORMAT, LIGHT_FORMAT, Pipelines, SAMPLES};
use super::{Controls, objects, textures};
use crate::{Canvas, Gpu, render};

const SHADOW_SIZE: u32 = 1024;
const CUBE_SIZE: u32 = 64;
/// Each is blurrier than the last. `lit.wgsl` knows this number too.
const CUBE_LEVELS: u32 = 5;

/// The directions of the right, the top and the centre of each face of a cube.
const CUBE_FACES: [[Vec3; 3]; 6] = [
    [Vec3::NEG_Z, Vec3::Y, Vec3::X],
    [Vec3::Z, Vec3::Y, Vec3::NEG_X],
    [Vec3::X, Vec3::NEG_Z, Vec3::Y],
    [Vec3::X, Vec3::Z, Vec3::NEG_Y],
    [Vec3::X, Vec3::Y, Vec3::Z],
    [Vec3::NEG_X, Vec3::Y, Vec3::NEG_Z],
];

pub struct Passes {
    pipelines: Pipelines,
    vertices: wgpu::Buffer,
    indices: wgpu::Buffer,
    /// The indices and the instances of each shape.
    draws: Vec<(Range<u32>, Range<u32>)>,
    materials: wgpu::BindGroup,
    shadow_map: wgpu::TextureView,
    cube: wgpu::Texture,
    /// The sun that the cube shows.
    cube_sun: Option<Vec3>,
    targets: Option<Targets>,
}

/// What has the size of the canvas.
struct Targets {
    size: [u32; 2],
    samples: wgpu::TextureView,
    depth: wgpu::TextureView,
    resolved: wgpu::TextureView,
}

fn target(
    gpu: &Gpu,
    size: [u32; 2],
    format: wgpu::TextureFormat,
    sample_count: u32,
) -> wgpu::TextureView {
    let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
    let descriptor = wgpu::TextureDescriptor {
        sample_count,
        ..render::flat_texture(size, format, usage)
    };
    gpu.device
        .create_texture(&descriptor)
        .create_view(&Default::default())
}

fn cleared_depth(view: &wgpu::TextureView) -> Option<wgpu::RenderPassDepthStencilAttachment<'_>> {
    let depth_ops = Some(wgpu::Operations {
        load: wgpu::LoadOp::Clear(1.0),
        store: wgpu::StoreOp::Store,
    });
    Some(wgpu::RenderPassDepthStencilAttachment {
        view,
        depth_ops,
        stencil_ops: None,
    })
}

fn bind(
    gpu: &Gpu,
    pass: &mut RenderPass<'_>,
    pipeline: &RenderPipeline,
    resources: &[wgpu::BindingResource<'_>],
) {
    pass.set_pipeline(pipeline);
    pass.set_bind_group(
        0,
        &render::bind_group(gpu, &pipeline.get_bind_group_layout(0), resources),
        &[],
    );
}

/// `axes` are the directions of the target's right, top and centre.
fn draw_sky(
    gpu: &Gpu,
    pass: &mut RenderPass<'_>,
    pipeline: &RenderPipeline,
    axes: [Vec3; 3],
    sun: Vec3,
    blur: f32,
) {
    let [right, up, forwards] = axes.map(|axis| axis.extend(0.0).to_array());
    let uniforms = render::uniforms(gpu, &[right, up, forwards, sun.extend(blur).to_array()]);
    bind(gpu, pass, pipeline, &[uniforms.as_entire_binding()]);
    pass.draw(0..3, 0..1);
}

fn material_group(
    gpu: &Gpu,
    lit: &RenderPipeline,
    shadow_map: &wgpu::TextureView,
    cube: &wgpu::Texture,
) -> wgpu::BindGroup {
    let linear = wgpu::SamplerDescriptor {
        mag_filter: FilterMode::Linear,
        min_filter: FilterMode::Linear,
        ..Default::default()
    };
    let comparing = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        compare: Some(wgpu::CompareFunction::LessEqual),
        ..linear.clone()
    });
    let repeating = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        address_mode_v: wgpu::AddressMode::Repeat,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..linear
    });
    let cube = cube.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::Cube),
        ..Default::default()
    });
    let [colors, details] = textures::create(gpu);
    let resources = [
        TextureView(&colors),
        TextureView(&details),
        TextureView(&cube),
        Sampler(&repeating),
        TextureView(shadow_map),
        Sampler(&comparing),
    ];
    render::bind_group(gpu, &lit.get_bind_group_layout(1), &resources)
}

impl Passes {
    pub fn new(gpu: &Gpu, controls: &Controls) -> Result<Self> {
        let pipelines = gpu.timed(|| Pipelines::new(gpu));
        gpu.finish()?;
        let (mut mesh, mut end) = (Mesh::default(), 0);
        let draws = Vec::from_iter(
            objects::all(controls, 0.0)
                .chunk_by(|a, b| a.shape == b.shape)
                .map(|alike| {
                    let first = end;
                    end += alike.len() as u32;
                    (mesh.add(alike[0].shape), first..end)
                }),
        );
        let mut cube = render::flat_texture(
            [CUBE_SIZE; 2],
            LIGHT_FORMAT,
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
        );
        (cube.size.depth_or_array_layers, cube.mip_level_count) = (6, CUBE_LEVELS);
        let cube = gpu.device.create_texture(&cube);
        let shadow_map = target(gpu, [SHADOW_SIZE; 2], DEPTH_FORMAT, 1);
        Ok(Self {
            vertices: render::buffer(gpu, &mesh.vertices, BufferUsages::VERTEX),
            indices: render::buffer(gpu, &mesh.indices, BufferUsages::INDEX),
            draws,
            materials: material_group(gpu, &pipelines.lit, &shadow_map, &cube),
            pipelines,
            shadow_map,
            cube,
            cube_sun: None,
            targets: None,
        })
    }

    pub fn draw(&mut self, gpu: &Gpu, canvas: &Canvas, controls: &Controls, seconds: f32) {
        let size = canvas.size;
        let targets = self
            .targets
            .take()
            .filter(|targets| targets.size == size)
            .unwrap_or_else(|| Targets {
                size,
                samples: target(gpu, size, LIGHT_FORMAT, SAMPLES),
                depth: target(gpu, size, DEPTH_FORMAT, SAMPLES),
                resolved: target(gpu, size, LIGHT_FORMAT, 1),
            });
        let sun_has_moved = self.cube_sun.replace(controls.sun()) != Some(controls.sun());
        gpu.submit(|encoder| {
            if sun_has_moved {
                self.draw_cube(gpu, encoder, controls.sun());
            }
            self.draw_light(gpu, encoder, &targets, controls, seconds);
            let mut pass = render::pass(encoder, &canvas.view, render::CLEAR);
            let exposure = render::uniforms(gpu, &[controls.exposure; 4]);
            let nearest = gpu.device.create_sampler(&Default::default());
            bind(
                gpu,
                &mut pass,
                &self.pipelines.tone,
                &[
                    exposure.as_entire_binding(),
                    TextureView(&targets.resolved),
                    Sampler(&nearest),
                ],
            );
            pass.draw(0..3, 0..1);
        });
        self.targets = Some(targets);
    }

    fn draw_cube(&self, gpu: &Gpu, encoder: &mut CommandEncoder, sun: Vec3) {
        for (face, axes) in (0..).zip(CUBE_FACES) {
            for level in 0..CUBE_LEVELS {
                let view = self.cube.create_view(&wgpu::TextureViewDescriptor {
                    dimension: Some(wgpu::TextureViewDimension::D2),
                    base_mip_level: level,
                    mip_level_count: Some(1),
                    base_array_layer: face,
                    array_layer_count: Some(1),
                    ..Default::default()
                });
                let blur = (level + 1) as f32 / CUBE_LEVELS as f32;
                draw_sky(
                    gpu,
                    &mut render::pass(encoder, &view, render::CLEAR),
                    &self.pipelines.environment,
                    axes,
                    sun,
                    blur * blur,
                );
            }
        }
    }

    fn draw_light(
        &self,
        gpu: &Gpu,
        encoder: &mut CommandEncoder,
        targets: &Targets,
        controls: &Controls,
        seconds: f32,
    ) {
        const FIELD_OF_VIEW: f32 = 0.66;
        let sun = controls.sun();
        let aspect = targets.size[0] as f32 / targets.size[1] as f32;
        let focus = vec3(-0.15, 1.05, 0.0);
        let eye = focus
            + Mat4::from_rotation_y(0.1 + 0.4 * (0.15 * seconds).sin())
                .transform_vector3(vec3(0.0, 1.15, 7.0));
        let view = look_at_mat4(eye, focus, Vec3::Y);
        let camera = projection::perspective(FIELD_OF_VIEW, aspect, 0.5, 120.0) * view;
        let middle = vec3(0.0, 1.0, -1.4);
        let from_sun = projection::orthographic(-6.5, 6.5, -6.5, 6.5, 0.0, 40.0)
            * look_at_mat4(middle + 12.0 * sun, middle, Vec3::Y);
        let mut frame = [camera.to_cols_array_2d(), from_sun.to_cols_array_2d()].concat();
        frame.extend([
            eye.extend(0.0).to_array(),
            sun.extend(f32::from(controls.has_shadows)).to_array(),
        ]);
        frame.extend(objects::occluders());
        let frame = render::uniforms(gpu, &frame);
        let instances = Vec::from_iter(
            objects::all(controls, seconds)
                .iter()
                .map(|object| object.instance),
        );
        let instances = render::buffer(gpu, &instances, BufferUsages::VERTEX);
        let draw_objects =
            |pass: &mut RenderPass<'_>, pipeline, draws: &[(Range<u32>, Range<u32>)]| {
                bind(gpu, pass, pipeline, &[frame.as_entire_binding()]);
                pass.set_vertex_buffer(0, self.vertices.slice(..));
                pass.set_vertex_buffer(1, instances.slice(..));
                pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
                for (indices, instances) in draws.iter().cloned() {
                    pass.draw_indexed(indices, 0, instances);
                }
            };

        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: cleared_depth(&self.shadow_map),
            ..Default::default()
        });
        let all_but_the_floor = &self.draws[..self.draws.len() - 1];
        draw_objects(&mut pass, &self.pipelines.shadow, all_but_the_floor);
        drop(pass);

        let color = wgpu::RenderPassColorAttachment {
            resolve_target: Some(&targets.resolved),
            ..render::attachment(&targets.samples, render::CLEAR)
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            depth_stencil_attachment: cleared_depth(&targets.depth),
            ..Default::default()
        });
        pass.set_bind_group(1, &self.materials, &[]);
        draw_objects(&mut pass, &self.pipelines.lit, &self.draws);
        let reach = (FIELD_OF_VIEW / 2.0).tan();
        let axes = [Vec3::X * reach * aspect, Vec3::Y * reach, Vec3::NEG_Z]
            .map(|axis| view.inverse().transform_vector3(axis));
        draw_sky(gpu, &mut pass, &self.pipelines.sky, axes, sun, 0.0);
    }
}
