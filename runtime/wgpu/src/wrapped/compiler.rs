//! The inner back end as the runtime sees it: it has a cache, and can make a pipeline from a log.

use std::sync::{Arc, OnceLock, Weak};

use hotshade::foreign::{self, Order};
use hotshade::{Origin, Runtime, Shader};
use wgpu::hal::{self, Api, Device as _};
use wgpu::naga::{self, back::PipelineConstants};
use wgpu::{BindingType, SamplerBindingType};

use super::radv::Radv;
use super::resources::{
    GroupLayout, LayoutFlags, NagaModule, Owned, PipelineLayout, ShaderModule, SharedPipeline,
    make_compute, make_render,
};
use super::validator::{self, Traits};
use crate::driver;
use crate::state::{self, Compute, Kind, Render, State};

pub(super) struct Compiler<A: Api> {
    device: Arc<A::Device>,
    /// It outlives every call, but must end with its [`Foreign`](foreign::Foreign).
    runtime: Weak<Runtime>,
    pub radv: Radv<A>,
    traits: Traits,
    features: wgpu::Features,
    limits: wgpu::Limits,
    pub layout_flags: LayoutFlags,
    /// With the length of an empty cache's bytes, which are only a header.
    cache: OnceLock<(Owned<A, A::PipelineCache>, usize)>,
    validator: OnceLock<Option<driver::Compiler>>,
}

impl<A: Api> Compiler<A> {
    pub fn new(
        device: Arc<A::Device>,
        runtime: Weak<Runtime>,
        radv: Radv<A>,
        traits: Traits,
        features: wgpu::Features,
        limits: &wgpu::Limits,
    ) -> Self {
        // This follows wgpu-core. If that changed, pipelines would only go to the driver untouched.
        use hal::PipelineLayoutFlags as Flags;
        let needed =
            wgpu::DownlevelFlags::INDIRECT_EXECUTION | wgpu::DownlevelFlags::COMPUTE_SHADERS;
        let validates_indirect = traits
            .flags
            .contains(wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL)
            && traits.capabilities.downlevel.flags.contains(needed)
            && traits
                .capabilities
                .limits
                .max_storage_buffers_per_shader_stage
                >= 2;
        let mut flags = LayoutFlags {
            group: hal::BindGroupLayoutFlags::empty(),
            pipeline: Flags::FIRST_VERTEX_INSTANCE | Flags::NUM_WORK_GROUPS,
        };
        (flags.pipeline).set(Flags::INDIRECT_BUILTIN_UPDATE, validates_indirect);
        let is_partial = features.contains(wgpu::Features::PARTIALLY_BOUND_BINDING_ARRAY);
        (flags.group).set(hal::BindGroupLayoutFlags::PARTIALLY_BOUND, is_partial);
        Self {
            device,
            runtime,
            radv,
            traits,
            features,
            limits: limits.clone(),
            layout_flags: flags,
            cache: OnceLock::new(),
            validator: OnceLock::new(),
        }
    }

    pub fn cache(&self) -> Option<&A::PipelineCache> {
        self.cache.get().map(|(cache, _)| &**cache)
    }

    fn validate(&self, order: &Order<State>, modules: &[&naga::Module]) -> Result<(), String> {
        let validator = self.validator.get_or_init(|| {
            let device = validator::device_like(&self.traits, self.features, &self.limits);
            device.as_ref().map(driver::Compiler::new)
        });
        let validator = validator
            .as_ref()
            .ok_or("the pipeline cannot be validated")?;
        // A layout that wgpu derives has filtering samplers even for integer textures, which it refuses
        // in any other layout. To a back end, both kinds of sampler are the same.
        let mut order = order.clone();
        let (Kind::Compute(Compute { layout, .. }) | Kind::Render(Render { layout, .. })) =
            &mut order.state.kind;
        for entry in layout
            .iter_mut()
            .flat_map(|it| Arc::make_mut(&mut it.groups).iter_mut().flatten())
        {
            if let BindingType::Sampler(kind @ SamplerBindingType::Filtering) = &mut entry.ty {
                *kind = SamplerBindingType::NonFiltering;
            }
        }
        foreign::Compiler::create(validator, &order, modules).map(drop)
    }

    /// The layout must be valid for this device.
    unsafe fn layout(
        &self,
        label: Option<&str>,
        layout: &state::Layout,
    ) -> Result<PipelineLayout<A>, hal::DeviceError> {
        let flags = self.layout_flags;
        let groups = layout.groups.iter().map(|entries| {
            let flags = flags.group;
            let descriptor = hal::BindGroupLayoutDescriptor {
                label,
                flags,
                entries,
            };
            // SAFETY: the caller has validated it.
            let group = || unsafe { GroupLayout::<A>::new(&self.device, &descriptor) };
            (!entries.is_empty()).then(group).transpose()
        });
        let groups = groups.collect::<Result<Vec<_>, _>>()?;
        let descriptor = hal::PipelineLayoutDescriptor {
            label,
            flags: flags.pipeline,
            bind_group_layouts: &Vec::from_iter(groups.iter().map(Option::as_ref)),
            immediate_size: layout.immediate_bytes,
        };
        // SAFETY: the caller has validated it.
        unsafe { PipelineLayout::new(&self.device, &descriptor, None) }
    }

    /// Makes the pipeline on the RADV route, unless the driver must compile it. It must be valid for
    /// this device, and each shader must have been made from a module.
    pub unsafe fn make_on_route(
        &self,
        label: Option<&str>,
        state: &State,
        shaders: &[Shader],
        layout: &PipelineLayout<A>,
    ) -> Result<Option<(SharedPipeline<A>, Origin)>, hal::PipelineError> {
        let Some(runtime) = self.runtime.upgrade() else {
            return Ok(None);
        };
        // SAFETY: the caller has validated it.
        unsafe {
            self.radv.make(&runtime, state, shaders, |placeholder| {
                self.make(label, &state.kind, layout, [placeholder; 2])
            })
        }
    }

    /// The pipeline must be valid for this device, and name its entry points.
    unsafe fn make(
        &self,
        label: Option<&str>,
        kind: &Kind,
        layout: &PipelineLayout<A>,
        modules: [&ShaderModule<A>; 2],
    ) -> Result<SharedPipeline<A>, hal::PipelineError> {
        let stages = Vec::from_iter(kind.entries().zip(modules).map(|(entry, module)| Stage {
            module,
            entry_point: entry.name.as_deref().unwrap_or_default(),
            constants: entry.overrides.clone().into_iter().collect(),
        }));
        match kind {
            Kind::Compute(state) => {
                let descriptor = hal::ComputePipelineDescriptor {
                    label,
                    layout,
                    stage: stages[0].to_hal(state.zeroes_workgroup_memory),
                    cache: None,
                };
                // SAFETY: the caller has validated it.
                unsafe { make_compute(&self.device, &descriptor, self.cache()) }
            }
            Kind::Render(state) => {
                let descriptor = hal::RenderPipelineDescriptor {
                    label,
                    layout,
                    vertex_processor: hal::VertexProcessor::Standard {
                        vertex_buffers: &state.hal_buffers(),
                        vertex_stage: stages[0].to_hal(true),
                    },
                    primitive: state.primitive,
                    depth_stencil: state.depth_stencil.clone(),
                    multisample: state.multisample,
                    fragment_stage: stages.get(1).map(|stage| stage.to_hal(true)),
                    color_targets: &state.targets,
                    multiview_mask: state.multiview_mask,
                    cache: None,
                };
                // SAFETY: the caller has validated it.
                unsafe { make_render(&self.device, &descriptor, self.cache()) }
            }
        }
    }
}

/// One stage of a pipeline that is made from its state.
struct Stage<'a, A: Api> {
    module: &'a ShaderModule<A>,
    entry_point: &'a str,
    constants: PipelineConstants,
}

impl<A: Api> Stage<'_, A> {
    fn to_hal(&self, zeroes: bool) -> hal::ProgrammableStage<'_, ShaderModule<A>> {
        hal::ProgrammableStage {
            module: self.module,
            entry_point: self.entry_point,
            constants: &self.constants,
            zero_initialize_workgroup_memory: zeroes,
        }
    }
}

impl<A: Api> foreign::Compiler for Compiler<A> {
    type State = State;
    type Pipeline = SharedPipeline<A>;

    crate::state::shared_format!();

    fn is_in_use(pipeline: &SharedPipeline<A>) -> bool {
        match pipeline {
            state::Pipeline::Compute(pipeline) => Arc::strong_count(pipeline) > 1,
            state::Pipeline::Render(pipeline) => Arc::strong_count(pipeline) > 1,
        }
    }

    fn cache_owner(&self) -> Option<[String; 2]> {
        let validation_key = self.device.pipeline_cache_validation_key()?;
        let [device, version] = driver::cache_owner(&self.traits.info);
        Some([
            format!("hal {device}"),
            format!("{version} {validation_key:x?}"),
        ])
    }

    fn open_cache(&self, kept: Option<&[u8]>) {
        let (label, destroy) = (Some("hotshade"), A::Device::destroy_pipeline_cache);
        let open = |data| {
            let descriptor = hal::PipelineCacheDescriptor { label, data };
            // SAFETY: `data` is what this adapter and driver once gave, as the runtime has checked by
            // its key and its checksum.
            let raw = unsafe { self.device.create_pipeline_cache(&descriptor) };
            raw.map(|raw| Owned::new(&self.device, raw, destroy))
        };
        let opened = open(None).map(|empty| {
            // SAFETY: it is this device's.
            let header = unsafe { self.device.pipeline_cache_get_data(&empty) };
            let filled = kept.and_then(|kept| open(Some(kept)).ok());
            (filled.unwrap_or(empty), header.map_or(0, |it| it.len()))
        });
        match opened {
            Ok(cache) => _ = self.cache.set(cache),
            Err(error) => tracing::warn!(%error, "the driver's pipeline cache could not be opened"),
        }
    }

    fn export_cache(&self) -> Option<Vec<u8>> {
        let (cache, empty_len) = self.cache.get()?;
        // SAFETY: it is this device's.
        let bytes = unsafe { self.device.pipeline_cache_get_data(cache) };
        bytes.filter(|bytes| bytes.len() > *empty_len)
    }

    fn create(
        &self,
        order: &Order<State>,
        modules: &[&naga::Module],
    ) -> Result<SharedPipeline<A>, String> {
        let State { kind, checks } = &order.state;
        let inexact = "`Driver` recorded it without naming its layout or its entry points";
        let layout = kind.layout().ok_or(inexact)?;
        self.validate(order, modules)?;
        if kind.entries().any(|entry| entry.name.is_none()) {
            return Err(inexact.to_owned());
        }
        let shaders = order.shaders.iter().zip(modules);
        let shaders = Vec::from_iter(shaders.map(|(shader, &module)| match shader.module() {
            Some(_) => shader.clone(),
            None => Shader::from_validated(module.clone()),
        }));
        let modules = Vec::from_iter(shaders.iter().zip(checks).map(|(shader, &checks)| {
            ShaderModule::Naga(NagaModule {
                shader: shader.clone(),
                checks,
                debug_source: None,
            })
        }));
        let discards_labels = (self.traits.flags).contains(wgpu::InstanceFlags::DISCARD_HAL_LABELS);
        let label = order.name.as_deref().filter(|_| !discards_labels);
        // SAFETY: wgpu-core has accepted it, for a device with the same traits.
        let make = || unsafe {
            let layout = &self.layout(label, layout)?;
            match self.make_on_route(label, &order.state, &shaders, layout)? {
                Some((pipeline, _)) => Ok(pipeline),
                None => self.make(
                    label,
                    kind,
                    layout,
                    [&modules[0], &modules[modules.len() - 1]],
                ),
            }
        };
        make().map_err(|error| error.to_string())
    }
}
