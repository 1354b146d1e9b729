//! The scene's pipelines. Objects are shaded in WGSL; the sky and the last pass in GLSL.

use wgpu::naga::ShaderStage;
use wgpu::{
    CompareFunction, RenderPipeline, RenderPipelineDescriptor, TextureFormat, VertexStepMode,
};

use super::{mesh, objects};
use crate::{Canvas, Gpu, render};

pub const LIGHT_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
pub const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;
pub const SAMPLES: u32 = 4;

pub struct Pipelines {
    pub shadow: RenderPipeline,
    pub lit: RenderPipeline,
    /// The sky, for the cube that objects reflect.
    pub environment: RenderPipeline,
    /// The sky, behind the objects.
    pub sky: RenderPipeline,
    pub tone: RenderPipeline,
}

fn glsl(gpu: &Gpu, name: &str, stage: ShaderStage, text: &str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Glsl {
        shader: text.into(),
        stage,
        defines: &[],
    };
    gpu.device
        .create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(name),
            source,
        })
}

fn depth(writes: bool) -> Option<wgpu::DepthStencilState> {
    Some(wgpu::DepthStencilState {
        format: DEPTH_FORMAT,
        depth_write_enabled: Some(writes),
        depth_compare: Some(CompareFunction::LessEqual),
        stencil: Default::default(),
        bias: Default::default(),
    })
}

impl Pipelines {
    pub fn new(gpu: &Gpu) -> Self {
        let lit = gpu
            .device
            .create_shader_module(wgpu::include_wgsl!("lit.wgsl"));
        let screen = glsl(
            gpu,
            "screen.vert",
            ShaderStage::Vertex,
            include_str!("screen.vert"),
        );
        let sky = glsl(
            gpu,
            "sky.frag",
            ShaderStage::Fragment,
            include_str!("sky.frag"),
        );
        let tone = glsl(
            gpu,
            "tone.frag",
            ShaderStage::Fragment,
            include_str!("tone.frag"),
        );
        let buffers = [
            (
                size_of::<mesh::Vertex>(),
                VertexStepMode::Vertex,
                &mesh::ATTRIBUTES[..],
            ),
            (
                size_of::<objects::Instance>(),
                VertexStepMode::Instance,
                &objects::ATTRIBUTES[..],
            ),
        ];
        let buffers = buffers.map(|(stride, step_mode, attributes)| {
            Some(wgpu::VertexBufferLayout {
                array_stride: stride as u64,
                step_mode,
                attributes,
            })
        });
        let of_objects = |entry_point| {
            let mut descriptor = render::pipeline(&lit, entry_point);
            (descriptor.vertex.buffers, descriptor.depth_stencil) = (&buffers, depth(true));
            descriptor.primitive.cull_mode = Some(wgpu::Face::Back);
            descriptor
        };
        let (light, canvas) = ([Some(LIGHT_FORMAT.into())], [Some(Canvas::FORMAT.into())]);
        let of_screen = |module, targets| RenderPipelineDescriptor {
            fragment: Some(render::fragment(module, targets)),
            ..render::pipeline(&screen, "main")
        };
        let multisample = wgpu::MultisampleState {
            count: SAMPLES,
            ..Default::default()
        };
        let create = |descriptor: RenderPipelineDescriptor<'_>| {
            gpu.device.create_render_pipeline(&descriptor)
        };
        Self {
            shadow: create(of_objects("from_sun")),
            lit: create(RenderPipelineDescriptor {
                fragment: Some(render::fragment(&lit, &light)),
                multisample,
                ..of_objects("from_camera")
            }),
            environment: create(of_screen(&sky, &light)),
            sky: create(RenderPipelineDescriptor {
                depth_stencil: depth(false),
                multisample,
                ..of_screen(&sky, &light)
            }),
            tone: create(of_screen(&tone, &canvas)),
        }
    }
}
