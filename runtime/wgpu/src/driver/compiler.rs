//! The calls to wgpu, which run on the runtime's threads.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::OnceLock;
use std::task::{Context, Poll, Waker};

use hotshade::foreign::{self, Order};
use wgpu::naga::Module;

use super::request::{Compute, Entry, Layout, Render, State};
use super::stored::{FORMAT, Stored};

#[derive(Clone)]
pub(super) enum Pipeline {
    Compute(wgpu::ComputePipeline),
    Render(wgpu::RenderPipeline),
}

pub(super) struct Compiler {
    device: wgpu::Device,
    /// With the length of an empty cache's bytes, which are only headers.
    cache: OnceLock<(wgpu::PipelineCache, usize)>,
}

impl foreign::Compiler for Compiler {
    type State = State;
    type Pipeline = Pipeline;

    const FORMAT: &'static str = FORMAT;

    fn encode(state: &State) -> Vec<u8> {
        let mut bytes = Vec::new();
        state.write(&mut bytes);
        bytes
    }

    fn decode(mut bytes: &[u8]) -> Result<State, String> {
        State::read(&mut bytes)
    }

    fn overrides(state: &State, shader: usize) -> Option<&BTreeMap<String, f64>> {
        let entry = match state {
            State::Compute(state) => &state.entry,
            State::Render(state) if shader == 0 => &state.vertex,
            State::Render(state) => state.fragment.as_ref()?,
        };
        Some(&entry.overrides)
    }

    fn cache_owner(&self) -> Option<[String; 2]> {
        let has_cache = self
            .device
            .features()
            .contains(wgpu::Features::PIPELINE_CACHE);
        let info = has_cache.then(|| self.device.adapter_info())?;
        let (backend, bits) = (info.backend.to_str(), usize::BITS);
        Some([
            format!(
                "{backend} {bits} {:x} {:x} {}",
                info.vendor, info.device, info.name
            ),
            format!("{} {}", info.driver, info.driver_info),
        ])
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
        let first = modules.first().ok_or("the pipeline has no shader")?;
        match &order.state {
            State::Compute(state) => self.compute(label, state, first).map(Pipeline::Compute),
            State::Render(state) => {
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
        let errors = [inner, middle, outer].map(|scope| {
            // Outside a browser, it is ready at once.
            match pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(error) => error,
                Poll::Pending => None,
            }
        });
        match errors.into_iter().flatten().next() {
            Some(error) => Err(error.to_string().trim_end().to_owned()),
            None => Ok(created),
        }
    }

    fn module(&self, label: Option<&str>, module: &Module) -> Result<wgpu::ShaderModule, String> {
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module.clone()));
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
        let (module, layout) = (
            self.module(label, module)?,
            self.layout(label, &state.layout)?,
        );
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
        let (fragment_module, layout) = (
            fragment_module.transpose()?,
            self.layout(label, &state.layout)?,
        );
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
