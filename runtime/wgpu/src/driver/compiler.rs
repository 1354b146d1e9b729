//! The calls to wgpu, which run on the runtime's threads.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::OnceLock;
use std::task::{Context, Poll, Waker};

use hotshade::foreign::{self, Order};
use parking_lot::Mutex;
use wgpu::naga::Module;

use crate::state::{self, Compute, Entry, Kind, Layout, Render, State};

type Pipeline = state::Pipeline<wgpu::ComputePipeline, wgpu::RenderPipeline>;

/// wgpu's GL back end has one lock, and a thread that waits a second for it panics. So its pipelines
/// are made one at a time.
static GL_TURN: Mutex<()> = Mutex::new(());

pub(crate) struct Compiler {
    device: wgpu::Device,
    is_gl: bool,
    /// With the length of an empty cache's bytes, which are only headers.
    cache: OnceLock<(wgpu::PipelineCache, usize)>,
}

/// The device and the version of its driver.
pub(crate) fn cache_owner(info: &wgpu::AdapterInfo) -> [String; 2] {
    let (backend, bits) = (info.backend.to_str(), usize::BITS);
    let (vendor, device, name) = (info.vendor, info.device, &info.name);
    [
        format!("{backend} {bits} {vendor:x} {device:x} {name}"),
        format!("{} {}", info.driver, info.driver_info),
    ]
}

/// The result of one of wgpu's futures, which outside a browser are ready at once.
pub(crate) fn ready<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    }
}

impl foreign::Compiler for Compiler {
    type State = State;
    type Pipeline = Pipeline;

    state::shared_format!();

    fn cache_owner(&self) -> Option<[String; 2]> {
        let has_cache = (self.device.features()).contains(wgpu::Features::PIPELINE_CACHE);
        has_cache.then(|| cache_owner(&self.device.adapter_info()))
    }

    fn open_cache(&self, kept: Option<&[u8]>) {
        let open = |data| {
            let descriptor = wgpu::PipelineCacheDescriptor {
                label: Some("hotshade"),
                data,
                fallback: true,
            };
            // SAFETY: `data` is what `get_data` returned for this adapter and driver, as the
            // runtime has checked by its key and its checksum.
            self.catching(|| unsafe { self.device.create_pipeline_cache(&descriptor) })
        };
        let opened = open(None).and_then(|empty| {
            let empty_len = empty.get_data().map_or(0, |bytes| bytes.len());
            Ok((kept.map_or(Ok(empty), |kept| open(Some(kept)))?, empty_len))
        });
        match opened {
            Ok(cache) => _ = self.cache.set(cache),
            Err(error) => tracing::warn!(error, "the driver's pipeline cache could not be opened"),
        }
    }

    fn export_cache(&self) -> Option<Vec<u8>> {
        let (cache, empty_len) = self.cache.get()?;
        cache.get_data().filter(|bytes| bytes.len() > *empty_len)
    }

    fn create(&self, order: &Order<State>, modules: &[&Module]) -> Result<Pipeline, String> {
        let label = order.name.as_deref();
        let State { kind, checks } = &order.state;
        if [modules.len(), checks.len()] != [kind.entries().count(); 2] {
            return Err("the pipeline does not have one shader for each stage".to_owned());
        }
        let (first, _turn) = (modules[0], self.is_gl.then(|| GL_TURN.lock()));
        match kind {
            Kind::Compute(state) => self.compute(label, state, first).map(Pipeline::Compute),
            Kind::Render(state) => {
                (self.render(label, state, first, modules.get(1).copied())).map(Pipeline::Render)
            }
        }
    }
}

fn constants(entry: &Entry) -> Vec<(&str, f64)> {
    (entry.overrides.iter().map(|(key, value)| (&**key, *value))).collect()
}

fn options<'a>(constants: &'a [(&'a str, f64)]) -> wgpu::PipelineCompilationOptions<'a> {
    wgpu::PipelineCompilationOptions {
        constants,
        ..Default::default()
    }
}

impl Compiler {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            device: device.clone(),
            is_gl: device.adapter_info().backend == wgpu::Backend::Gl,
            cache: OnceLock::new(),
        }
    }

    /// Keeps errors from the device's handler, which panics by default. Scopes belong to a thread,
    /// so the program's own are not disturbed.
    fn catching<T>(&self, create: impl FnOnce() -> T) -> Result<T, String> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        // Guards must be dropped in the reverse order, as variables are if `create` panics.
        let outer = self.device.push_error_scope(Internal);
        let middle = self.device.push_error_scope(OutOfMemory);
        let inner = self.device.push_error_scope(Validation);
        let created = create();
        let errors = [inner, middle, outer].map(|scope| ready(scope.pop()).flatten());
        match errors.into_iter().flatten().next() {
            Some(error) => Err(error.to_string().trim_end().to_owned()),
            None => Ok(created),
        }
    }

    fn module(&self, label: Option<&str>, module: &Module) -> Result<wgpu::ShaderModule, String> {
        let source = wgpu::ShaderSource::Naga(Cow::Owned(hotshade::foreign::canonical(module)));
        self.catching(|| {
            self.device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label, source })
        })
    }

    fn layout(
        &self,
        label: Option<&str>,
        layout: &Option<Layout>,
    ) -> Result<Option<wgpu::PipelineLayout>, String> {
        self.catching(|| {
            let Layout {
                groups,
                immediate_bytes,
            } = layout.as_ref()?;
            let groups = Vec::from_iter(groups.iter().map(|entries| {
                let descriptor = wgpu::BindGroupLayoutDescriptor { label, entries };
                (!entries.is_empty()).then(|| self.device.create_bind_group_layout(&descriptor))
            }));
            Some(
                self.device
                    .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                        label,
                        bind_group_layouts: &Vec::from_iter(groups.iter().map(Option::as_ref)),
                        immediate_size: *immediate_bytes,
                    }),
            )
        })
    }

    fn compute(
        &self,
        label: Option<&str>,
        state: &Compute,
        module: &Module,
    ) -> Result<wgpu::ComputePipeline, String> {
        let module = self.module(label, module)?;
        let layout = self.layout(label, &state.layout)?;
        let descriptor = wgpu::ComputePipelineDescriptor {
            label,
            layout: layout.as_ref(),
            module: &module,
            entry_point: state.entry.name.as_deref(),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants(&state.entry),
                zero_initialize_workgroup_memory: state.zeroes_workgroup_memory,
            },
            cache: self.cache.get().map(|(cache, _)| cache),
        };
        self.catching(|| self.device.create_compute_pipeline(&descriptor))
    }

    fn render(
        &self,
        label: Option<&str>,
        state: &Render,
        vertex: &Module,
        fragment: Option<&Module>,
    ) -> Result<wgpu::RenderPipeline, String> {
        let vertex_module = self.module(label, vertex)?;
        let fragment_module = fragment.map(|fragment| match std::ptr::eq(fragment, vertex) {
            true => Ok(vertex_module.clone()),
            false => self.module(label, fragment),
        });
        let fragment_module = fragment_module.transpose()?;
        let layout = self.layout(label, &state.layout)?;
        let buffers = Vec::from_iter(state.buffers.iter().map(|slot| {
            slot.as_ref().map(|buffer| wgpu::VertexBufferLayout {
                array_stride: buffer.stride,
                step_mode: buffer.step_mode,
                attributes: &buffer.attributes,
            })
        }));
        let vertex_constants = constants(&state.vertex);
        let fragment_constants = state.fragment.as_ref().map(constants).unwrap_or_default();
        let fragment = fragment_module.as_ref().zip(state.fragment.as_ref());
        let descriptor = wgpu::RenderPipelineDescriptor {
            label,
            layout: layout.as_ref(),
            vertex: wgpu::VertexState {
                module: &vertex_module,
                entry_point: state.vertex.name.as_deref(),
                compilation_options: options(&vertex_constants),
                buffers: &buffers,
            },
            fragment: fragment.map(|(module, entry)| wgpu::FragmentState {
                module,
                entry_point: entry.name.as_deref(),
                compilation_options: options(&fragment_constants),
                targets: &state.targets,
            }),
            primitive: state.primitive,
            depth_stencil: state.depth_stencil.clone(),
            multisample: state.multisample,
            multiview_mask: state.multiview_mask,
            cache: self.cache.get().map(|(cache, _)| cache),
        };
        self.catching(|| self.device.create_render_pipeline(&descriptor))
    }
}
