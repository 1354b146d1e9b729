//! Looks after one device's pipelines: finds or makes them for the program, and warms them up.

use std::sync::{Arc, Weak};
use std::time::Instant;

use hotshade::foreign::{Foreign, Order};
use hotshade::{Origin, Runtime, Shader, Warmup};
use hotshade_radv::Refusal;
use wgpu::hal::{self, Api, PipelineError};

use super::compiler::Compiler;
use super::pipelines::{CallsByLabel, Managed};
use super::resources::{
    ComputeDescriptor, LayoutFlags, PipelineLayout, RenderDescriptor, ShaderModule, SharedPipeline,
};
use super::{Options, RadvReport, exit};
use crate::state::{Compute, Entry, Kind, Render, State, VertexBuffer};

pub(super) struct Manager<A: Api> {
    /// It has the only handle to its runtime. So dropping it waits for every job, and nothing of the
    /// device outlives that.
    foreign: Foreign<Compiler<A>>,
    warmup: Warmup,
    calls: CallsByLabel,
}

type Stage<'a, A> = hal::ProgrammableStage<'a, ShaderModule<A>>;

impl<A: Api> Manager<A> {
    /// `None` if the system refuses to start threads.
    pub fn start(
        options: &Options,
        compiler: impl FnOnce(Weak<Runtime>) -> Compiler<A>,
    ) -> Option<Arc<Self>> {
        let runtime = options.runtime();
        let runtime = runtime.inspect_err(|error| tracing::warn!(%error, "Hotshade is off"));
        let runtime = Arc::new(runtime.ok()?);
        let compiler = compiler(Arc::downgrade(&runtime));
        let foreign = Foreign::new(runtime, compiler);
        let manager = Arc::new(Self {
            warmup: options.resume(&foreign),
            foreign,
            calls: CallsByLabel::default(),
        });
        exit::close_at_exit(Arc::downgrade(&manager) as _);
        Some(manager)
    }

    pub fn layout_flags(&self) -> LayoutFlags {
        self.foreign.compiler().layout_flags
    }

    /// Notes a pipeline that cannot be described, unless it is one of wgpu-core's own.
    fn pass_on(&self, layout: &PipelineLayout<A>) -> Result<(), PipelineError> {
        let refusal = Refusal::Unsupported("a passthrough, mesh or ray-tracing shader");
        match layout.description {
            Some(_) => self.foreign.compiler().radv.fall_back(&refusal),
            None => Ok(()),
        }
    }

    /// Finds or makes the pipeline of an order. Without one, `create` is only passed on.
    pub fn make(
        &self,
        order: Option<Order<State>>,
        layout: &PipelineLayout<A>,
        create: impl FnOnce(Option<&A::PipelineCache>) -> Result<SharedPipeline<A>, PipelineError>,
    ) -> Result<SharedPipeline<A>, PipelineError> {
        let Some(order) = order else {
            self.pass_on(layout)?;
            return create(None);
        };
        let (label, started) = (order.name.clone(), Instant::now());
        let _span = tracing::info_span!("create_pipeline", label).entered();
        let (compiler, mut routed) = (self.foreign.compiler(), None);
        let create = |order: &Order<State>| {
            // SAFETY: wgpu-core has validated it.
            let made = unsafe {
                compiler.make_on_route(label.as_deref(), &order.state, &order.shaders, layout)
            }?;
            let Some((pipeline, origin)) = made else {
                return create(compiler.cache());
            };
            routed = Some(origin);
            Ok(pipeline)
        };
        let bad_shader = |error: hotshade::Error| {
            PipelineError::Linkage(wgpu::ShaderStages::all(), error.to_string())
        };
        let (pipeline, origin) = self.foreign.make(order, create, bad_shader)?;
        // Code that was in memory was made for another pipeline of this run, and this one is still new.
        let origin = routed.filter(|&it| it != Origin::Memory).unwrap_or(origin);
        tracing::debug!(label, ?origin, "pipeline");
        self.calls.count(label, origin, started.elapsed());
        Ok(pipeline)
    }
}

/// `None` if it cannot be described.
pub(super) fn compute_order<A: Api>(descriptor: &ComputeDescriptor<'_, A>) -> Option<Order<State>> {
    let stage = &descriptor.stage;
    let kind = Kind::Compute(Compute {
        layout: descriptor.layout.description.clone(),
        entry: entry(stage),
        zeroes_workgroup_memory: stage.zero_initialize_workgroup_memory,
    });
    order(descriptor.label, kind, [stage])
}

/// `None` if it cannot be described, as one with a mesh shader cannot.
pub(super) fn render_order<A: Api>(descriptor: &RenderDescriptor<'_, A>) -> Option<Order<State>> {
    let hal::VertexProcessor::Standard {
        vertex_buffers,
        vertex_stage,
    } = &descriptor.vertex_processor
    else {
        return None;
    };
    let buffer = |given: &hal::VertexBufferLayout<'_>| VertexBuffer {
        stride: given.array_stride,
        step_mode: given.step_mode,
        attributes: given.attributes.to_vec(),
    };
    let kind = Kind::Render(Render {
        layout: descriptor.layout.description.clone(),
        vertex: entry(vertex_stage),
        buffers: Vec::from_iter(vertex_buffers.iter().map(|it| it.as_ref().map(buffer))),
        fragment: descriptor.fragment_stage.as_ref().map(entry),
        targets: descriptor.color_targets.to_vec(),
        primitive: descriptor.primitive,
        depth_stencil: descriptor.depth_stencil.clone(),
        multisample: descriptor.multisample,
        multiview_mask: descriptor.multiview_mask,
    });
    let stages = std::iter::once(vertex_stage).chain(&descriptor.fragment_stage);
    order(descriptor.label, kind, stages)
}

fn entry<A: Api>(stage: &Stage<'_, A>) -> Entry {
    Entry {
        name: Some(stage.entry_point.to_owned()),
        overrides: stage.constants.clone().into_iter().collect(),
    }
}

/// `None` if it has a module or a layout that cannot be described.
fn order<'a, A: Api>(
    label: Option<&str>,
    kind: Kind,
    stages: impl IntoIterator<Item = &'a Stage<'a, A>>,
) -> Option<Order<State>> {
    kind.layout()?;
    let described = stages.into_iter().map(|stage| match stage.module {
        ShaderModule::Naga(module) => Some((module.shader.clone(), module.checks)),
        ShaderModule::Raw(_) => None,
    });
    let (shaders, checks): (Vec<Shader>, _) = described.collect::<Option<_>>()?;
    let mut order = Order::new(shaders, State { kind, checks });
    order.name = label.filter(|label| !label.is_empty()).map(str::to_owned);
    Some(order)
}

impl<A: Api> Managed for Manager<A> {
    fn runtime(&self) -> &Runtime {
        self.foreign.runtime()
    }

    fn warmup(&self) -> &Warmup {
        &self.warmup
    }

    fn calls(&self) -> &CallsByLabel {
        &self.calls
    }

    fn radv(&self) -> RadvReport {
        self.foreign.compiler().radv.report()
    }

    fn save(&self) {
        self.foreign.save();
    }

    fn close(&self) {
        self.warmup.cancel();
        self.foreign.close();
        self.warmup.wait();
    }
}

impl<A: Api> Drop for Manager<A> {
    fn drop(&mut self) {
        self.close();
    }
}
