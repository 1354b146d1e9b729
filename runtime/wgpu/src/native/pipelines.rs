//! Pipelines, which come from the runtime and its cache.

use std::sync::Arc;

use hotshade::abi::{PipelineLayout, Reflection};
use hotshade::{ErrorKind, Pipeline, Priority, Request, Shader};
use hotshade_device::{Blend, KernelId, RenderState};
use wgpu::ShaderStages;
use wgpu::hal::{self, PipelineError};

use super::resources::BindGroupLayout;
use super::{Absent, Native, convert};

#[derive(Debug)]
pub struct ShaderModule {
    pub shader: Shader,
    pub bounds_checks: bool,
}

/// A layout that Hotshade refuses fails each pipeline that uses it, which does not lose the device.
#[derive(Debug)]
pub struct Layout(Result<PipelineLayout, String>);

impl Layout {
    pub fn new(descriptor: &hal::PipelineLayoutDescriptor<'_, BindGroupLayout>) -> Self {
        let groups = descriptor.bind_group_layouts.iter();
        let groups = groups.map(|group| group.map_or(&[][..], |group| &group.0));
        Self(convert::layout(groups, descriptor.immediate_size))
    }
}

/// A compiled entry point that the device has loaded.
#[derive(Clone, Debug)]
pub struct Stage {
    pub kernel: KernelId,
    pub code: Pipeline,
}

impl Stage {
    pub fn loaded(&self) -> (KernelId, &Reflection) {
        (self.kernel, self.code.reflection())
    }
}

#[derive(Clone, Debug)]
pub struct RenderPipeline(pub Arc<Render>);

#[derive(Debug)]
pub struct Render {
    pub vertex: Stage,
    pub fragment: Option<Stage>,
    pub state: RenderState,
    /// By vertex buffer.
    pub strides: Vec<u32>,
    /// The blending and the write mask, by colour target.
    pub outputs: Vec<Option<(Option<Blend>, u8)>>,
}

type Programmable<'a> = hal::ProgrammableStage<'a, ShaderModule>;

impl Native {
    fn compile(
        &self,
        stage: &Programmable<'_>,
        which: ShaderStages,
        layout: &Layout,
        add_state: impl FnOnce(Request) -> Request,
    ) -> Result<Pipeline, PipelineError> {
        let layout = layout
            .0
            .clone()
            .map_err(|cause| PipelineError::Linkage(which, cause))?;
        let request = Request::new(&stage.module.shader, self.shared.target)
            .entry_point(stage.entry_point)
            .layout(layout)
            .bounds_checks(stage.module.bounds_checks)
            .zero_workgroup_memory(stage.zero_initialize_workgroup_memory)
            .priority(Priority::Urgent);
        let request = stage
            .constants
            .iter()
            .fold(request, |request, (key, &value)| {
                request.override_value(key, value)
            });
        self.shared
            .runtime
            .request(&(self.adjust)(add_state(request)))
            .wait()
            .map_err(|error| match error.kind() {
                ErrorKind::Override => PipelineError::PipelineConstants(which, error.to_string()),
                _ => PipelineError::Linkage(which, error.to_string()),
            })
    }

    fn load(&self, code: Pipeline) -> Result<Stage, PipelineError> {
        let kernel =
            self.with_device(|device| device.load(code.code_object(), code.reflection()))?;
        Ok(Stage { kernel, code })
    }

    pub(super) fn unload(&self, stage: &Stage) {
        self.release(|device| device.unload(stage.kernel));
    }

    pub(super) fn compute_pipeline(
        &self,
        descriptor: &hal::ComputePipelineDescriptor<'_, Layout, ShaderModule, Absent>,
    ) -> Result<Stage, PipelineError> {
        self.load(self.compile(
            &descriptor.stage,
            ShaderStages::COMPUTE,
            descriptor.layout,
            |request| request,
        )?)
    }

    pub(super) fn render_pipeline(
        &self,
        descriptor: &hal::RenderPipelineDescriptor<'_, Layout, ShaderModule, Absent>,
    ) -> Result<RenderPipeline, PipelineError> {
        let refuse = |cause: String| Err(PipelineError::Linkage(ShaderStages::VERTEX, cause));
        let hal::VertexProcessor::Standard {
            vertex_buffers,
            vertex_stage,
        } = &descriptor.vertex_processor
        else {
            return refuse("mesh shaders are not supported".to_owned());
        };
        if !self.shared.can_draw {
            return refuse(format!("{} runs only compute pipelines", self.shared.name));
        }
        let targets = descriptor.color_targets;
        let fragment = descriptor.fragment_stage.as_ref().map(|stage| {
            self.compile(
                stage,
                ShaderStages::FRAGMENT,
                descriptor.layout,
                |request| {
                    let covers = descriptor.multisample.alpha_to_coverage_enabled;
                    request
                        .color_targets(targets.iter().map(convert::color_target))
                        .alpha_to_coverage(covers)
                },
            )
        });
        let fragment = fragment.transpose()?;
        let vertex = self.compile(
            vertex_stage,
            ShaderStages::VERTEX,
            descriptor.layout,
            |request| {
                request
                    .vertex_attributes(convert::attributes(vertex_buffers))
                    .linked_to(fragment.as_ref())
            },
        )?;
        let output = |target: &wgpu::ColorTargetState| {
            (
                target.blend.map(convert::blend),
                target.write_mask.bits() as u8,
            )
        };
        Ok(RenderPipeline(Arc::new(Render {
            vertex: self.load(vertex)?,
            fragment: fragment.map(|code| self.load(code)).transpose()?,
            state: convert::render_state(
                descriptor.primitive,
                descriptor.depth_stencil.as_ref(),
                descriptor.multisample,
            ),
            strides: Vec::from_iter(vertex_buffers.iter().map(|buffer| {
                buffer
                    .as_ref()
                    .map_or(0, |buffer| buffer.array_stride as u32)
            })),
            outputs: Vec::from_iter(targets.iter().map(|target| target.as_ref().map(output))),
        })))
    }
}
