//! Pipelines, which come from the runtime and its cache.

use std::sync::Arc;

use hotshade::abi::{PipelineLayout, Reflection};
use hotshade::{ErrorKind, Handle, Pipeline, Priority, Request, Shader};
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
    /// Its pipeline, shader and entry point, in words.
    pub name: Arc<str>,
    /// The program has turned bounds checks off.
    pub is_unchecked: bool,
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

fn wait(handle: &Handle, which: ShaderStages) -> Result<Pipeline, PipelineError> {
    handle.wait().map_err(|error| match error.kind() {
        ErrorKind::Override => PipelineError::PipelineConstants(which, error.to_string()),
        _ => PipelineError::Linkage(which, error.to_string()),
    })
}

impl Native {
    fn request(
        &self,
        stage: &Programmable<'_>,
        which: ShaderStages,
        layout: &Layout,
    ) -> Result<Request, PipelineError> {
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
        let set =
            |request: Request, (key, &value): (&String, _)| request.override_value(key, value);
        Ok(stage.constants.iter().fold(request, set))
    }

    fn load(
        &self,
        code: Pipeline,
        label: hal::Label<'_>,
        stage: &Programmable<'_>,
    ) -> Result<Stage, PipelineError> {
        let kernel =
            self.with_device(|device| device.load(code.code_object(), code.reflection()))?;
        let labelled = |kind: &str, label: hal::Label<'_>| match label.filter(|it| !it.is_empty()) {
            Some(label) => format!("{kind} `{label}`"),
            None => format!("an unlabelled {kind}"),
        };
        let shader = labelled("shader", stage.module.shader.name());
        let pipeline = labelled("pipeline", label);
        Ok(Stage {
            kernel,
            code,
            name: format!(
                "entry point `{}` of {shader}, in {pipeline}",
                stage.entry_point
            )
            .into(),
            is_unchecked: !stage.module.bounds_checks,
        })
    }

    pub(super) fn unload(&self, stage: &Stage) {
        self.release(|device| device.unload(stage.kernel));
    }

    pub(super) fn compute_pipeline(
        &self,
        descriptor: &hal::ComputePipelineDescriptor<'_, Layout, ShaderModule, Absent>,
    ) -> Result<Stage, PipelineError> {
        let which = ShaderStages::COMPUTE;
        let request = (self.adjust)(self.request(&descriptor.stage, which, descriptor.layout)?);
        let code = wait(&self.shared.runtime.request(&request), which)?;
        self.load(code, descriptor.label, &descriptor.stage)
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
        let (layout, runtime) = (descriptor.layout, &self.shared.runtime);
        let vertex = self.request(vertex_stage, ShaderStages::VERTEX, layout)?;
        let mut vertex = vertex
            .vertex_attributes(convert::attributes(vertex_buffers))
            .linked_to(None);
        let mut fragment = None;
        if let Some(stage) = &descriptor.fragment_stage {
            let request = self.request(stage, ShaderStages::FRAGMENT, layout)?;
            let request = request.color_targets(targets.iter().map(convert::color_target));
            let request = (self.adjust)(
                request.alpha_to_coverage(descriptor.multisample.alpha_to_coverage_enabled),
            );
            (vertex, fragment) = (
                vertex.linked_to_request(&request),
                Some(runtime.request(&request)),
            );
        }
        let vertex = runtime.request(&(self.adjust)(vertex));
        let fragment = fragment
            .map(|it| wait(&it, ShaderStages::FRAGMENT))
            .transpose()?;
        let vertex = wait(&vertex, ShaderStages::VERTEX)?;
        let vertex = self.load(vertex, descriptor.label, vertex_stage)?;
        let fragment = (fragment.zip(descriptor.fragment_stage.as_ref()))
            .map(|(code, stage)| self.load(code, descriptor.label, stage))
            .transpose()
            .inspect_err(|_| self.unload(&vertex))?;
        let output = |target: &wgpu::ColorTargetState| {
            (
                target.blend.map(convert::blend),
                target.write_mask.bits() as u8,
            )
        };
        Ok(RenderPipeline(Arc::new(Render {
            vertex,
            fragment,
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
