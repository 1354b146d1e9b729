//! Layouts, modules and pipelines. A pipeline may outlive the program's own handles to its layouts,
//! so each is destroyed when its last user lets go, and not when wgpu-core says.

use std::borrow::Cow;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use hotshade::Shader;
use wgpu::hal::{self, Api, Device as _, DeviceError, PipelineError, ShaderError};
use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::state;

/// A resource of the inner back end that destroys itself.
pub struct Owned<A: Api, T> {
    raw: ManuallyDrop<T>,
    device: Arc<A::Device>,
    destroy: unsafe fn(&A::Device, T),
}

impl<A: Api, T> Owned<A, T> {
    pub(super) fn new(device: &Arc<A::Device>, raw: T, destroy: unsafe fn(&A::Device, T)) -> Self {
        Self {
            raw: ManuallyDrop::new(raw),
            device: device.clone(),
            destroy,
        }
    }
}

impl<A: Api, T> Deref for Owned<A, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.raw
    }
}

impl<A: Api, T> Drop for Owned<A, T> {
    fn drop(&mut self) {
        // SAFETY: `raw` is not used again. wgpu-core holds its share of a resource for as long as
        // the GPU may use it, and this was the last share.
        unsafe { (self.destroy)(&self.device, ManuallyDrop::take(&mut self.raw)) }
    }
}

pub struct GroupLayout<A: Api> {
    pub(super) raw: Arc<Owned<A, A::BindGroupLayout>>,
    entries: Vec<wgpu::BindGroupLayoutEntry>,
    flags: hal::BindGroupLayoutFlags,
}

impl<A: Api> GroupLayout<A> {
    pub(super) unsafe fn new(
        device: &Arc<A::Device>,
        descriptor: &hal::BindGroupLayoutDescriptor<'_>,
    ) -> Result<Self, DeviceError> {
        // SAFETY: the caller keeps hal's contract.
        let raw = unsafe { device.create_bind_group_layout(descriptor) }?;
        Ok(Self {
            raw: Owned::new(device, raw, A::Device::destroy_bind_group_layout).into(),
            entries: descriptor.entries.to_vec(),
            flags: descriptor.flags,
        })
    }
}

/// The flags that wgpu-core gives to every layout of the program's on one device.
#[derive(Clone, Copy)]
pub(super) struct LayoutFlags {
    pub group: hal::BindGroupLayoutFlags,
    pub pipeline: hal::PipelineLayoutFlags,
}

pub struct PipelineLayout<A: Api> {
    raw: Arc<RawLayout<A>>,
    /// `None` if it has other flags than a log's replay would give it, as wgpu-core's own layouts do.
    pub(super) description: Option<state::Layout>,
}

struct RawLayout<A: Api> {
    raw: Owned<A, A::PipelineLayout>,
    _groups: Vec<Arc<Owned<A, A::BindGroupLayout>>>,
}

impl<A: Api> PipelineLayout<A> {
    pub(super) unsafe fn new(
        device: &Arc<A::Device>,
        descriptor: &hal::PipelineLayoutDescriptor<'_, GroupLayout<A>>,
        usual: Option<LayoutFlags>,
    ) -> Result<Self, DeviceError> {
        let groups = || descriptor.bind_group_layouts.iter().copied();
        let inner = hal::PipelineLayoutDescriptor {
            label: descriptor.label,
            flags: descriptor.flags,
            bind_group_layouts: &Vec::from_iter(groups().map(|group| Some(&**group?.raw))),
            immediate_size: descriptor.immediate_size,
        };
        // SAFETY: the caller keeps hal's contract.
        let raw = unsafe { device.create_pipeline_layout(&inner) }?;
        let is_usual = usual.is_some_and(|usual| {
            let is_usual = |it: &GroupLayout<A>| it.flags == usual.group || it.entries.is_empty();
            descriptor.flags == usual.pipeline && groups().flatten().all(is_usual)
        });
        let entries = groups().map(|group| group.map_or(Vec::new(), |it| it.entries.clone()));
        Ok(Self {
            raw: Arc::new(RawLayout {
                raw: Owned::new(device, raw, A::Device::destroy_pipeline_layout),
                _groups: groups().flatten().map(|it| it.raw.clone()).collect(),
            }),
            description: is_usual.then(|| state::Layout {
                groups: entries.collect(),
                immediate_bytes: descriptor.immediate_size,
            }),
        })
    }

    pub(super) fn raw(&self) -> &A::PipelineLayout {
        &self.raw.raw
    }
}

pub enum ShaderModule<A: Api> {
    /// One that we only pass on.
    Raw(Owned<A, A::ShaderModule>),
    /// The inner back end sees it only if a pipeline has to be made. None of them does any work on a
    /// naga module before that.
    Naga(NagaModule),
}

pub struct NagaModule {
    /// Made from a module.
    pub(super) shader: Shader,
    pub(super) checks: wgpu::ShaderRuntimeChecks,
    pub(super) debug_source: Option<hal::DebugSource>,
}

impl<A: Api> ShaderModule<A> {
    pub(super) unsafe fn raw(
        device: &Arc<A::Device>,
        descriptor: &hal::ShaderModuleDescriptor<'_>,
        input: hal::ShaderInput<'_>,
    ) -> Result<Owned<A, A::ShaderModule>, ShaderError> {
        // SAFETY: the caller keeps hal's contract.
        let raw = unsafe { device.create_shader_module(descriptor, input) }?;
        Ok(Owned::new(device, raw, A::Device::destroy_shader_module))
    }
}

/// The inner back end's modules for one pipeline. They are destroyed once that has been made.
pub(super) struct RawModules<'a, A: Api> {
    made: Vec<(&'a NagaModule, Owned<A, A::ShaderModule>)>,
}

impl<'a, A: Api> RawModules<'a, A> {
    pub fn new(
        device: &Arc<A::Device>,
        modules: impl IntoIterator<Item = &'a ShaderModule<A>>,
    ) -> Result<Self, PipelineError> {
        let mut this = Self { made: Vec::new() };
        for module in modules {
            if let ShaderModule::Naga(module) = module
                && this.find(module).is_none()
            {
                this.made.push((module, module.to_raw(device)?));
            }
        }
        Ok(this)
    }

    fn find(&self, wanted: &NagaModule) -> Option<&A::ShaderModule> {
        let found = self.made.iter().find(|(it, _)| std::ptr::eq(*it, wanted));
        found.map(|(_, raw)| &**raw)
    }

    pub fn stage<'s>(
        &'s self,
        stage: &hal::ProgrammableStage<'s, ShaderModule<A>>,
    ) -> hal::ProgrammableStage<'s, A::ShaderModule> {
        hal::ProgrammableStage {
            module: match stage.module {
                ShaderModule::Raw(raw) => raw,
                ShaderModule::Naga(module) => self.find(module).expect("it was among `modules`"),
            },
            entry_point: stage.entry_point,
            constants: stage.constants,
            zero_initialize_workgroup_memory: stage.zero_initialize_workgroup_memory,
        }
    }
}

impl NagaModule {
    fn to_raw<A: Api>(
        &self,
        device: &Arc<A::Device>,
    ) -> Result<Owned<A, A::ShaderModule>, PipelineError> {
        let refuse = |message| PipelineError::Linkage(wgpu::ShaderStages::all(), message);
        let module =
            hotshade::foreign::canonical(self.shader.module().expect("it was made from one"));
        // wgpu-core has checked it. This only analyses it again, since its declarations have moved.
        let mut analyser = Validator::new(ValidationFlags::empty(), Capabilities::all());
        let info = analyser.validate(&module);
        let input = hal::ShaderInput::Naga(hal::NagaShader {
            info: info.map_err(|error| refuse(error.to_string()))?,
            module: Cow::Owned(module),
            debug_source: self.debug_source.clone(),
        });
        let descriptor = hal::ShaderModuleDescriptor {
            label: self.shader.name(),
            runtime_checks: self.checks,
        };
        // SAFETY: the module is valid for this device, and its checks are the program's choice.
        unsafe { ShaderModule::<A>::raw(device, &descriptor, input) }.map_err(|error| match error {
            ShaderError::Device(error) => error.into(),
            ShaderError::Compilation(message) => refuse(message),
        })
    }
}

/// A pipeline of either kind, which the program and the runtime share.
pub(super) type SharedPipeline<A> = state::Pipeline<
    Arc<Pipeline<A, <A as Api>::ComputePipeline>>,
    Arc<Pipeline<A, <A as Api>::RenderPipeline>>,
>;

pub(super) struct Pipeline<A: Api, T> {
    pub raw: Owned<A, T>,
    /// Vulkan may need it for as long as the pipeline is used.
    _layout: Arc<RawLayout<A>>,
}

pub struct ComputePipeline<A: Api>(pub(super) Arc<Pipeline<A, A::ComputePipeline>>);
pub struct RenderPipeline<A: Api>(pub(super) Arc<Pipeline<A, A::RenderPipeline>>);

pub(super) type ComputeDescriptor<'a, A> = hal::ComputePipelineDescriptor<
    'a,
    PipelineLayout<A>,
    ShaderModule<A>,
    <A as Api>::PipelineCache,
>;
pub(super) type RenderDescriptor<'a, A> = hal::RenderPipelineDescriptor<
    'a,
    PipelineLayout<A>,
    ShaderModule<A>,
    <A as Api>::PipelineCache,
>;

/// Has the inner back end make a compute pipeline, with `cache` unless the descriptor has one.
pub(super) unsafe fn make_compute<A: Api>(
    device: &Arc<A::Device>,
    descriptor: &ComputeDescriptor<'_, A>,
    cache: Option<&A::PipelineCache>,
) -> Result<SharedPipeline<A>, PipelineError> {
    let modules = RawModules::new(device, [descriptor.stage.module])?;
    let inner = hal::ComputePipelineDescriptor {
        label: descriptor.label,
        layout: descriptor.layout.raw(),
        stage: modules.stage(&descriptor.stage),
        cache: descriptor.cache.or(cache),
    };
    // SAFETY: the caller keeps hal's contract.
    let raw = unsafe { device.create_compute_pipeline(&inner) }?;
    Ok(state::Pipeline::Compute(Arc::new(Pipeline {
        raw: Owned::new(device, raw, A::Device::destroy_compute_pipeline),
        _layout: descriptor.layout.raw.clone(),
    })))
}

/// Has the inner back end make a render pipeline, with `cache` unless the descriptor has one.
pub(super) unsafe fn make_render<A: Api>(
    device: &Arc<A::Device>,
    descriptor: &RenderDescriptor<'_, A>,
    cache: Option<&A::PipelineCache>,
) -> Result<SharedPipeline<A>, PipelineError> {
    use hal::VertexProcessor::{Mesh, Standard};
    let (first, task) = match &descriptor.vertex_processor {
        Standard { vertex_stage, .. } => (vertex_stage, None),
        Mesh {
            task_stage,
            mesh_stage,
        } => (mesh_stage, task_stage.as_ref()),
    };
    let stages = [Some(first), task, descriptor.fragment_stage.as_ref()];
    let modules = RawModules::new(device, stages.iter().flatten().map(|it| it.module))?;
    let inner = hal::RenderPipelineDescriptor {
        label: descriptor.label,
        layout: descriptor.layout.raw(),
        vertex_processor: match descriptor.vertex_processor {
            Standard { vertex_buffers, .. } => Standard {
                vertex_buffers,
                vertex_stage: modules.stage(first),
            },
            Mesh { .. } => Mesh {
                task_stage: task.map(|stage| modules.stage(stage)),
                mesh_stage: modules.stage(first),
            },
        },
        primitive: descriptor.primitive,
        depth_stencil: descriptor.depth_stencil.clone(),
        multisample: descriptor.multisample,
        fragment_stage: (descriptor.fragment_stage.as_ref()).map(|stage| modules.stage(stage)),
        color_targets: descriptor.color_targets,
        multiview_mask: descriptor.multiview_mask,
        cache: descriptor.cache.or(cache),
    };
    // SAFETY: the caller keeps hal's contract.
    let raw = unsafe { device.create_render_pipeline(&inner) }?;
    Ok(state::Pipeline::Render(Arc::new(Pipeline {
        raw: Owned::new(device, raw, A::Device::destroy_render_pipeline),
        _layout: descriptor.layout.raw.clone(),
    })))
}
