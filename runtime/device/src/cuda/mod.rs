//! An NVIDIA GPU, through the CUDA driver. `docs/nvidia.md` describes it.

mod arrays;
mod driver;
#[doc(hidden)]
pub mod structures;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{CStr, CString, c_void};
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use std::time::Duration;

use hotshade_isa::Target;
use hotshade_isa::abi::Reflection;

use crate::arrays::{ArrayId, Textures};
use crate::{
    Address, Device, Error, KernelId, Region, Sampler, SamplerDescription, SamplerId,
    TextureDescription, TextureId, View, ViewDescription, ViewId, Workgroups, check_compatible,
    find_sass_kernel,
};
use driver::{CUcontext, CUdevice, CUevent, CUfunction, CUmodule, Driver, call};

/// A GPU that the driver knows.
#[derive(Clone)]
pub struct Gpu {
    driver: Arc<Driver>,
    handle: CUdevice,
    name: String,
    /// As in `sm_90`.
    chip: String,
}

impl Gpu {
    /// Those of the system's driver, or of the library that `HOTSHADE_CUDA_DRIVER` names.
    pub fn all() -> Result<Vec<Self>, Error> {
        let system = if cfg!(windows) {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        };
        let path = std::env::var_os("HOTSHADE_CUDA_DRIVER");
        Self::all_of(&path.map_or(system.into(), PathBuf::from))
    }

    /// Those of the driver in the library at `path`.
    pub fn all_of(path: &Path) -> Result<Vec<Self>, Error> {
        let driver = Arc::new(Driver::load(path)?);
        let mut count = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
        (0..count)
            .map(|ordinal| Self::new(driver.clone(), ordinal))
            .collect()
    }

    fn new(driver: Arc<Driver>, ordinal: i32) -> Result<Self, Error> {
        use driver::{
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
        };
        let (mut handle, mut major, mut minor, mut name) = (0, 0, 0, [0u8; 256]);
        // SAFETY: each writes one integer, or a string of less than the length given.
        unsafe {
            call!(driver, cuDeviceGet(&mut handle, ordinal))?;
            call!(
                driver,
                cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, handle)
            )?;
            call!(driver, cuDeviceGetAttribute(&mut major, MAJOR, handle))?;
            call!(driver, cuDeviceGetAttribute(&mut minor, MINOR, handle))?;
        }
        let name = CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(Self {
            driver,
            handle,
            name,
            chip: format!("sm_{major}{minor}"),
        })
    }

    /// The target that it runs, if Hotshade has one for its chip.
    pub fn target(&self) -> Option<Target> {
        self.chip.parse().ok()
    }

    /// The newest CUDA that its driver supports, as in 13020 for 13.2.
    pub fn driver_version(&self) -> Result<i32, Error> {
        let mut version = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(self.driver, cuDriverGetVersion(&mut version)) }.map(|()| version)
    }

    /// Opens it as a device, in its primary context.
    pub fn open(&self) -> Result<Cuda, Error> {
        let target = self.target().ok_or_else(|| no_target(self))?;
        let mut context = null_mut();
        // SAFETY: it writes one handle, which `Cuda` releases.
        unsafe {
            call!(
                self.driver,
                cuDevicePrimaryCtxRetain(&mut context, self.handle)
            )
        }?;
        let mut device = Cuda {
            gpu: self.clone(),
            target,
            context,
            events: [null_mut(); 2],
            allocations: BTreeMap::new(),
            kernels: HashMap::new(),
            textures: Textures::default(),
            arrays: HashSet::new(),
            loaded: 0,
            last_launch_time: None,
        };
        for index in 0..device.events.len() {
            let mut event = null_mut();
            // SAFETY: it writes one handle, which `Cuda` destroys.
            device.in_context(|driver| unsafe { call!(driver, cuEventCreate(&mut event, 0)) })?;
            device.events[index] = event;
        }
        Ok(device)
    }
}

/// As in `NVIDIA H100 (sm_90)`.
impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.chip)
    }
}

fn no_target(gpu: &Gpu) -> Error {
    Error::Unavailable(format!(
        "Hotshade compiles for {}, and not for the {gpu}",
        Target::Sm90
    ))
}

/// An open GPU. A launch returns once the kernel has finished.
///
/// After a kernel has faulted, the driver fails every further call of the process.
pub struct Cuda {
    gpu: Gpu,
    target: Target,
    context: CUcontext,
    /// Recorded before and after each launch.
    events: [CUevent; 2],
    /// The size of each, by its address.
    allocations: BTreeMap<Address, u64>,
    kernels: HashMap<KernelId, Kernel>,
    textures: Textures,
    arrays: HashSet<ArrayId>,
    loaded: u64,
    last_launch_time: Option<Duration>,
}

// SAFETY: the driver's handles work on any thread on which their context is current.
unsafe impl Send for Cuda {}

#[derive(Clone, Copy)]
struct Kernel {
    module: CUmodule,
    function: CUfunction,
    workgroup_size: [u32; 3],
    argument_bytes: u32,
}

impl Cuda {
    /// Opens the first of [`Gpu::all`] that Hotshade has a target for.
    pub fn open() -> Result<Self, Error> {
        let gpus = Gpu::all()?;
        let usable = gpus
            .iter()
            .find(|gpu| gpu.target().is_some())
            .or(gpus.first());
        usable
            .ok_or_else(|| Error::Unavailable("NVIDIA's driver has found no GPU".to_owned()))?
            .open()
    }

    /// Which GPU it is.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Leaves the thread's own context as it was, since the program may use CUDA itself.
    fn in_context(&self, work: impl FnOnce(&Driver) -> Result<(), Error>) -> Result<(), Error> {
        let driver = &*self.gpu.driver;
        // SAFETY: the context lives until `drop`.
        unsafe { call!(driver, cuCtxPushCurrent_v2(self.context)) }?;
        let outcome = work(driver);
        // SAFETY: it writes one handle.
        outcome.and(unsafe { call!(driver, cuCtxPopCurrent_v2(&mut null_mut())) })
    }

    fn with_textures<T>(&mut self, work: impl FnOnce(&mut Textures, &mut Self) -> T) -> T {
        let mut textures = std::mem::take(&mut self.textures);
        let outcome = work(&mut textures, self);
        self.textures = textures;
        outcome
    }

    fn check_range(&self, address: Address, len: usize) -> Result<(), Error> {
        let bytes = len as u64;
        match self.allocations.range(..=address).next_back() {
            Some((start, &size)) if (address.0 - start.0).saturating_add(bytes) <= size => Ok(()),
            _ => Err(Error::OutOfBounds { address, bytes }),
        }
    }
}

impl Device for Cuda {
    fn name(&self) -> String {
        self.gpu().to_string()
    }

    fn target(&self) -> Target {
        self.target
    }

    fn allocate(&mut self, bytes: u64) -> Result<Address, Error> {
        // The driver refuses an empty allocation, and kernels read whole words.
        let padded = bytes
            .max(1)
            .checked_next_multiple_of(4)
            .and_then(|len| usize::try_from(len).ok());
        let (len, mut start) = (padded.ok_or(Error::OutOfMemory(bytes))?, 0);
        // SAFETY: it writes one address.
        match self.in_context(|driver| unsafe { call!(driver, cuMemAlloc_v2(&mut start, len)) }) {
            Err(Error::Driver {
                code: driver::CUDA_ERROR_OUT_OF_MEMORY,
                ..
            }) => return Err(Error::OutOfMemory(bytes)),
            outcome => outcome?,
        }
        self.allocations.insert(Address(start), bytes);
        // SAFETY: the range was just allocated.
        self.in_context(|driver| unsafe { call!(driver, cuMemsetD8_v2(start, 0, len)) })?;
        Ok(Address(start))
    }

    fn free(&mut self, address: Address) -> Result<(), Error> {
        self.allocations
            .remove(&address)
            .ok_or(Error::NotAnAllocation(address))?;
        // SAFETY: it is ours, and no kernel is running.
        self.in_context(|driver| unsafe { call!(driver, cuMemFree_v2(address.0)) })
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), Error> {
        self.check_range(address, bytes.len())?;
        // SAFETY: both ranges have this length, and the call is done with `bytes` when it returns.
        self.in_context(|driver| unsafe {
            call!(
                driver,
                cuMemcpyHtoD_v2(address.0, bytes.as_ptr().cast(), bytes.len())
            )
        })
    }

    fn read(&mut self, address: Address, bytes: &mut [u8]) -> Result<(), Error> {
        self.check_range(address, bytes.len())?;
        // SAFETY: both ranges have this length, and the copy is complete when the call returns.
        self.in_context(|driver| unsafe {
            call!(
                driver,
                cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address.0, bytes.len())
            )
        })
    }

    fn create_texture(&mut self, description: &TextureDescription) -> Result<TextureId, Error> {
        self.with_textures(|textures, device| textures.create_texture(device, description))
    }

    fn destroy_texture(&mut self, texture: TextureId) -> Result<(), Error> {
        self.with_textures(|textures, device| textures.destroy_texture(device, texture))
    }

    fn write_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &[u8],
    ) -> Result<(), Error> {
        self.with_textures(|textures, device| {
            textures.write_texture(device, texture, region, bytes)
        })
    }

    fn read_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        self.with_textures(|textures, device| textures.read_texture(device, texture, region, bytes))
    }

    fn create_view(
        &mut self,
        texture: TextureId,
        description: &ViewDescription,
    ) -> Result<View, Error> {
        self.with_textures(|textures, device| textures.create_view(device, texture, description))
    }

    fn destroy_view(&mut self, view: ViewId) -> Result<(), Error> {
        self.with_textures(|textures, device| textures.destroy_view(device, view))
    }

    fn create_sampler(&mut self, description: &SamplerDescription) -> Result<Sampler, Error> {
        self.textures.create_sampler(description)
    }

    fn destroy_sampler(&mut self, sampler: SamplerId) -> Result<(), Error> {
        self.textures.destroy_sampler(sampler)
    }

    fn prepare_views(
        &mut self,
        views: &[ViewId],
        samplers: &[SamplerId],
        is_storage: bool,
    ) -> Result<(), Error> {
        self.with_textures(|textures, device| {
            textures.prepare_views(device, views, samplers, is_storage)
        })
    }

    fn load(&mut self, code_object: &[u8], reflection: &Reflection) -> Result<KernelId, Error> {
        check_compatible(self, reflection)?;
        let entry = find_sass_kernel(code_object, reflection)?;
        let name = CString::new(entry.name).expect("a symbol has no NUL");
        // The driver reads the headers in place, and a cached code object may lie anywhere.
        let mut image = vec![0u64; code_object.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut image)[..code_object.len()].copy_from_slice(code_object);
        let (mut module, mut function) = (null_mut(), null_mut());
        // SAFETY: the driver takes no length, but `find_sass_kernel` has seen that the file is whole.
        self.in_context(|driver| unsafe {
            call!(driver, cuModuleLoadData(&mut module, image.as_ptr().cast()))?;
            call!(
                driver,
                cuModuleGetFunction(&mut function, module, name.as_ptr())
            )
            .inspect_err(|_| _ = (driver.cuModuleUnload)(module))
        })?;
        self.loaded += 1;
        let (workgroup_size, argument_bytes) = (reflection.launch_size(), entry.argument_bytes);
        self.kernels.insert(
            KernelId(self.loaded),
            Kernel {
                module,
                function,
                workgroup_size,
                argument_bytes,
            },
        );
        Ok(KernelId(self.loaded))
    }

    fn unload(&mut self, kernel: KernelId) -> Result<(), Error> {
        let kernel = self
            .kernels
            .remove(&kernel)
            .ok_or(Error::UnknownKernel(kernel))?;
        // SAFETY: the module is ours, and no kernel is running.
        self.in_context(|driver| unsafe { call!(driver, cuModuleUnload(kernel.module)) })
    }

    fn launch(
        &mut self,
        kernel: KernelId,
        arguments: &[u8],
        workgroups: Workgroups,
    ) -> Result<(), Error> {
        // CUDA has no indirect launch, so the counts come through the host.
        let [x, y, z] = workgroups.counts(self)?;
        let kernel = *self
            .kernels
            .get(&kernel)
            .ok_or(Error::UnknownKernel(kernel))?;
        let (needed, given) = (kernel.argument_bytes, arguments.len());
        if given < needed as usize {
            return Err(Error::ShortArguments { needed, given });
        }
        self.last_launch_time = None;
        self.textures.after_launch();
        if [x, y, z].contains(&0) {
            return Ok(());
        }
        let (mut size, mut milliseconds) = (needed as usize, 0.0);
        let mut extra: [*mut c_void; 5] = [
            without_provenance_mut(driver::CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT),
            arguments.as_ptr().cast_mut().cast(),
            without_provenance_mut(driver::CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT),
            (&raw mut size).cast(),
            without_provenance_mut(driver::CU_LAUNCH_PARAM_END_AS_INT),
        ];
        let ([width, height, depth], [before, after], stream) =
            (kernel.workgroup_size, self.events, null_mut());
        // SAFETY: the handles are ours, and the driver only reads the `size` bytes of arguments.
        self.in_context(|driver| unsafe {
            call!(driver, cuEventRecord(before, stream))?;
            call!(
                driver,
                cuLaunchKernel(
                    kernel.function,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    0,
                    stream,
                    null_mut(),
                    extra.as_mut_ptr()
                )
            )?;
            let finished = call!(driver, cuEventRecord(after, stream))
                .and_then(|()| call!(driver, cuEventSynchronize(after)));
            finished.map_err(|error| Error::Fault(Box::new(error)))?;
            call!(
                driver,
                cuEventElapsedTime_v2(&mut milliseconds, before, after)
            )
        })?;
        self.last_launch_time = Duration::try_from_secs_f32(milliseconds / 1e3).ok();
        Ok(())
    }

    fn last_launch_time(&self) -> Option<Duration> {
        self.last_launch_time
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        self.with_textures(Textures::clear);
        // SAFETY: all of these are ours, and are not used again. After a fault they fail, harmlessly.
        unsafe {
            _ = self.in_context(|driver| {
                self.allocations
                    .keys()
                    .for_each(|address| _ = (driver.cuMemFree_v2)(address.0));
                self.kernels
                    .values()
                    .for_each(|kernel| _ = (driver.cuModuleUnload)(kernel.module));
                let events = self.events.into_iter().filter(|event| !event.is_null());
                events.for_each(|event| _ = (driver.cuEventDestroy_v2)(event));
                Ok(())
            });
            (self.gpu.driver.cuDevicePrimaryCtxRelease_v2)(self.gpu.handle);
        }
    }
}
