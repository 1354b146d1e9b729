//! From a pipeline's requests to binaries that the driver imports.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use hotshade::abi::{Description, Stage, StageSettings};
use hotshade::{Origin, Pipeline, Request, Runtime, Shader};
use parking_lot::Mutex;

use crate::folder::Folder;
use crate::probe::{self, Facts};
use crate::stub::{self, Fragment, Interface, PUSH_CONSTANT_BYTES, StubCompiler, Vertex};
use crate::vulkan::Driver;
use crate::{Binaries, Gpu, Refusal, Result};

type Stub = Result<Arc<[u8]>>;

/// The route on one device.
pub struct Route {
    gpu: Gpu,
    driver: Arc<Driver>,
    compiler: StubCompiler,
    facts: Facts,
    folder: Option<Folder>,
    /// Threads make different stubs side by side, and wait for each other for the same one.
    stubs: Mutex<HashMap<blake3::Hash, Arc<OnceLock<Stub>>>>,
    compiled_stubs: AtomicU64,
}

impl Route {
    /// Probes the driver, and has `check` try the route on the GPU. Given a `directory`, that is done
    /// once for each build of the driver and of Hotshade and for each `check_source`, and stubs are kept
    /// there too.
    ///
    /// # Safety
    ///
    /// `device` must come from [`create_device`](crate::create_device) for `gpu`, and outlive this.
    pub unsafe fn open(
        instance: &ash::Instance,
        device: &ash::Device,
        gpu: Gpu,
        directory: Option<&Path>,
        check_source: &str,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the device.
        let driver = Arc::new(unsafe { Driver::new(instance, device) }?);
        let compiler = StubCompiler::new(&driver)?;
        // A request's key covers the compiler's sources and the chip.
        let ours = Request::new(&Shader::wgsl(""), gpu.target).key();
        let key = blake3::Hasher::new()
            .update(&driver.global_key()?)
            .update(&probe::texture_bytes(&driver)?.to_le_bytes())
            .update(ours.as_bytes())
            .update(check_source.as_bytes())
            .update(env!("SOURCE_HASH").as_bytes())
            .finalize();
        let folder = directory.map(|it| Folder::new(it, key.into()));
        let prove = || {
            let facts = Facts::probe(&driver, &compiler, gpu.target)?;
            check().map(|()| facts)
        };
        let facts = match &folder {
            Some(folder) => folder.verdict_or(prove)?,
            None => prove()?,
        };
        Ok(Self {
            gpu,
            driver,
            compiler,
            facts,
            folder,
            stubs: Mutex::default(),
            compiled_stubs: AtomicU64::new(0),
        })
    }

    /// The chip and the driver.
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// How many times the driver has had to compile stubs.
    pub fn compiled_stubs(&self) -> u64 {
        self.compiled_stubs.load(Relaxed)
    }

    /// A valid SPIR-V module, for a caller that must name one for each stage.
    pub fn placeholder() -> Result<Vec<u32>> {
        stub::spirv("@compute @workgroup_size(1) fn main() {}", false)
    }

    /// Compiles a compute stage, or a vertex stage and perhaps a fragment stage, on this thread. Each
    /// request must be for [`Gpu::target`], and name the pipeline's whole layout.
    /// A second blend source that the pipeline does not use must be dropped.
    pub fn compile(&self, runtime: &Runtime, mut requests: Vec<Request>) -> Result<Binaries<'_>> {
        let compile = |request: Request| {
            let request = request.abi(Description::Radv(self.facts.abi));
            let ours = runtime.compile_part(request.narrow_layout());
            let ours = ours.map_err(|error| Refusal::Compiler(error.to_string()))?;
            match ours.reflection().layout.immediate_bytes() <= PUSH_CONSTANT_BYTES {
                true => Ok(ours),
                false => Err(Refusal::Unsupported(
                    "more than 256 bytes of immediate data",
                )),
            }
        };
        let second = requests.drain(1..).next().map(compile).transpose()?;
        let first = compile(requests.remove(0).linked_to(second.as_ref()))?;
        let splice = |stub: &[u8], ours: &Pipeline| self.facts.fields.splice(stub, ours);
        let reflection = first.reflection();
        let (stages, attributes) = match &reflection.settings {
            Some(StageSettings::Vertex(settings)) => {
                let fragment = match second
                    .as_ref()
                    .and_then(|it| it.reflection().settings.as_ref())
                {
                    Some(StageSettings::Fragment(settings)) => Fragment::new(settings)?,
                    _ => None,
                };
                let stubs =
                    self.graphics_stubs(&Vertex::new(reflection, settings)?, fragment.as_ref())?;
                let stages = stubs.iter().zip([&first].into_iter().chain(&second));
                let stages = stages.map(|(stub, ours)| splice(stub, ours));
                (stages.collect::<Result<_>>()?, settings.attributes.clone())
            }
            _ => {
                let size = reflection.workgroup_size;
                let stub = self.stub(Interface::Compute(size), || {
                    self.counted(self.compiler.compute(size, 0))
                })?;
                (vec![splice(&stub, &first)?], Vec::new())
            }
        };
        let origins = second.iter().chain([&first]).map(Pipeline::origin);
        let cost = |origin: &Origin| {
            (
                matches!(origin, Origin::Compiled(_)),
                *origin == Origin::Disk,
            )
        };
        Ok(Binaries {
            driver: &self.driver,
            stages,
            attributes,
            origin: origins.max_by_key(cost).unwrap_or(Origin::Memory),
        })
    }

    /// The driver compiles stubs in pairs, but each binary depends only on its own stage's interface.
    fn graphics_stubs(
        &self,
        vertex: &Vertex,
        fragment: Option<&Fragment>,
    ) -> Result<Vec<Arc<[u8]>>> {
        // Without a fragment stub beside it, half-rate shading might change the vertex stub.
        let plain = Fragment::plain();
        let beside = fragment.unwrap_or(&plain);
        if !beside.follows(vertex) {
            return Err(Refusal::Unsupported("stages that do not fit each other"));
        }
        let mut by_product = None;
        let first = self.stub(Interface::Vertex(vertex), || {
            let [first, second] = self.counted(self.compiler.graphics(vertex, beside))?;
            by_product = Some(second);
            Ok(first)
        })?;
        let second = fragment.map(|fragment| {
            let compile = || self.counted(self.compiler.fragment(fragment));
            self.stub(Interface::Fragment(fragment), || {
                by_product.map_or_else(compile, Ok)
            })
        });
        [Ok(first)].into_iter().chain(second).collect()
    }

    fn counted<T>(&self, compiled: T) -> T {
        self.compiled_stubs.fetch_add(1, Relaxed);
        compiled
    }

    fn stub(&self, interface: Interface<'_>, compile: impl FnOnce() -> Result<Vec<u8>>) -> Stub {
        let key = blake3::hash(&postcard::to_stdvec(&interface).expect("derived types serialise"));
        let slot = self.stubs.lock().entry(key).or_default().clone();
        let make = || {
            let name = format!("{}.stub", &key.to_hex()[..32]);
            if let Some(kept) = self.folder.as_ref().and_then(|it| it.read(&name)) {
                return Ok(kept.into());
            }
            let binary = compile()?;
            let (stage, needs_scratch) = match interface {
                Interface::Compute(_) => (Stage::Compute, false),
                Interface::Vertex(vertex) => (Stage::Vertex, vertex.has_scratch),
                Interface::Fragment(_) => (Stage::Fragment, false),
            };
            self.facts.check_stub(stage, &binary, needs_scratch)?;
            self.folder.iter().for_each(|it| it.write(&name, &binary));
            Ok(binary.into())
        };
        slot.get_or_init(make).clone()
    }
}
