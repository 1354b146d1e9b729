//! An open GPU of either vendor.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{CString, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use std::time::Duration;

use hotshade_isa::Target;
use hotshade_isa::abi::{Reflection, Stage};

use super::cuda::CUcontext;
use super::driver::{self, Driver, Event, Function, Module, Own, call};
use super::{Api, Gpu};
use crate::arrays::{self, ArrayId};
use crate::linear::{self, Heap};
use crate::{
    Address, Device, Error, KernelId, Region, Sampler, SamplerDescription, SamplerId,
    TextureDescription, TextureId, View, ViewDescription, ViewId, Workgroups, check_compatible,
    find_sass_kernel,
};

/// An open GPU. A launch returns once the kernel has finished.
///
/// After a kernel has faulted, CUDA fails every further call of the process, and HIP may end it.
pub struct GpuDevice {
    gpu: Gpu,
    target: Target,
    /// CUDA's primary context. HIP needs none.
    context: CUcontext,
    /// Recorded before and after each launch.
    events: [Event; 2],
    /// The size of each, by its address.
    allocations: BTreeMap<Address, u64>,
    kernels: HashMap<KernelId, Kernel>,
    /// CUDA's textures.
    on_arrays: arrays::Textures,
    /// HIP's, which the runtime knows only as memory.
    linear: linear::Textures,
    pub(super) arrays: HashSet<ArrayId>,
    loaded: u64,
    last_launch_time: Option<Duration>,
}

// SAFETY: the drivers' handles work on any thread on which their context or device is current.
unsafe impl Send for GpuDevice {}

#[derive(Clone)]
struct Kernel {
    /// The code object. HIP keeps the pointer for as long as the module is loaded.
    _image: Arc<[u64]>,
    module: Module,
    function: Function,
    workgroup_size: [u32; 3],
    argument_bytes: u32,
}

impl GpuDevice {
    pub(super) fn new(gpu: Gpu) -> Result<Self, Error> {
        let (target, mut context) = (gpu.target()?, null_mut());
        if let Own::Cuda(cuda) = &gpu.driver.own {
            // SAFETY: it writes one handle, which `drop` releases.
            unsafe {
                call!(gpu.driver, cuda => cuDevicePrimaryCtxRetain(&mut context, gpu.handle))
            }?;
        }
        let mut device = Self {
            gpu,
            target,
            context,
            events: [null_mut(); 2],
            allocations: BTreeMap::new(),
            kernels: HashMap::new(),
            on_arrays: Default::default(),
            linear: Default::default(),
            arrays: HashSet::new(),
            loaded: 0,
            last_launch_time: None,
        };
        for index in 0..device.events.len() {
            let mut event = null_mut();
            // SAFETY: it writes one handle, which `drop` destroys.
            device.in_context(|driver| unsafe { call!(driver, create_event(&mut event, 0)) })?;
            device.events[index] = event;
        }
        Ok(device)
    }

    /// Which GPU it is.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub(super) fn in_context(
        &self,
        work: impl FnOnce(&Driver) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let driver = &*self.gpu.driver;
        match &driver.own {
            // SAFETY: the context lives until `drop`.
            Own::Cuda(cuda) => unsafe { cuda.in_context(driver, self.context, || work(driver)) },
            Own::Hip(hip) => hip.on_device(driver, self.gpu.ordinal, || work(driver)),
        }
    }

    fn has_arrays(&self) -> bool {
        self.gpu.driver.api == Api::Cuda
    }

    fn with_arrays<T>(&mut self, work: impl FnOnce(&mut arrays::Textures, &mut Self) -> T) -> T {
        let mut textures = std::mem::take(&mut self.on_arrays);
        let outcome = work(&mut textures, self);
        self.on_arrays = textures;
        outcome
    }

    fn with_linear<T>(&mut self, work: impl FnOnce(&mut linear::Textures, &mut Self) -> T) -> T {
        let mut textures = std::mem::take(&mut self.linear);
        let outcome = work(&mut textures, self);
        self.linear = textures;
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

impl Heap for GpuDevice {
    fn take(&mut self, bytes: u64) -> Result<Address, Error> {
        self.allocate(bytes)
    }

    fn give_back(&mut self, address: Address) -> Result<(), Error> {
        self.free(address)
    }
}

impl Device for GpuDevice {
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
        match self.in_context(|driver| unsafe { call!(driver, allocate(&mut start, len)) }) {
            Err(Error::Driver {
                code: driver::OUT_OF_MEMORY,
                ..
            }) => return Err(Error::OutOfMemory(bytes)),
            outcome => outcome?,
        }
        self.allocations.insert(Address(start), bytes);
        // SAFETY: the range was just allocated.
        self.in_context(|driver| unsafe { call!(driver, fill(start, 0, len)) })?;
        Ok(Address(start))
    }

    fn free(&mut self, address: Address) -> Result<(), Error> {
        self.allocations
            .remove(&address)
            .ok_or(Error::NotAnAllocation(address))?;
        // SAFETY: it is ours, and no kernel is running.
        self.in_context(|driver| unsafe { call!(driver, free(address.0)) })
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), Error> {
        self.check_range(address, bytes.len())?;
        // SAFETY: both ranges have this length, and the call is done with `bytes` when it returns.
        self.in_context(|driver| unsafe {
            call!(driver, write(address.0, bytes.as_ptr().cast(), bytes.len()))
        })
    }

    fn read(&mut self, address: Address, bytes: &mut [u8]) -> Result<(), Error> {
        self.check_range(address, bytes.len())?;
        // SAFETY: both ranges have this length, and the copy is complete when the call returns.
        self.in_context(|driver| unsafe {
            call!(
                driver,
                read(bytes.as_mut_ptr().cast(), address.0, bytes.len())
            )
        })
    }

    fn has_multisampling(&self) -> bool {
        self.has_arrays()
    }

    fn create_texture(&mut self, description: &TextureDescription) -> Result<TextureId, Error> {
        if self.has_arrays() {
            return self
                .with_arrays(|textures, device| textures.create_texture(device, description));
        }
        if description.samples > 1 {
            return Err(Error::BadTexture(
                "on HIP a texture is linear, so it has only one sample".into(),
            ));
        }
        self.with_linear(|textures, device| textures.create(device.target, device, description))
    }

    fn destroy_texture(&mut self, texture: TextureId) -> Result<(), Error> {
        if self.has_arrays() {
            return self.with_arrays(|textures, device| textures.destroy_texture(device, texture));
        }
        self.with_linear(|textures, device| textures.destroy(device, texture))
    }

    fn write_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &[u8],
    ) -> Result<(), Error> {
        if self.has_arrays() {
            return self.with_arrays(|textures, device| {
                textures.write_texture(device, texture, region, bytes)
            });
        }
        let mut rows = self.linear.rows(texture, region, bytes.len())?;
        rows.try_for_each(|(address, row)| self.write(address, &bytes[row]))
    }

    fn read_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        if self.has_arrays() {
            return self.with_arrays(|textures, device| {
                textures.read_texture(device, texture, region, bytes)
            });
        }
        let mut rows = self.linear.rows(texture, region, bytes.len())?;
        rows.try_for_each(|(address, row)| self.read(address, &mut bytes[row]))
    }

    fn create_view(
        &mut self,
        texture: TextureId,
        description: &ViewDescription,
    ) -> Result<View, Error> {
        if self.has_arrays() {
            return self.with_arrays(|textures, device| {
                textures.create_view(device, texture, description)
            });
        }
        self.linear.create_view(self.target, texture, description)
    }

    fn destroy_view(&mut self, view: ViewId) -> Result<(), Error> {
        if self.has_arrays() {
            return self.with_arrays(|textures, device| textures.destroy_view(device, view));
        }
        self.linear.destroy_view(view)
    }

    fn create_sampler(&mut self, description: &SamplerDescription) -> Result<Sampler, Error> {
        match self.has_arrays() {
            true => self.on_arrays.create_sampler(description),
            false => self.linear.create_sampler(self.target, description),
        }
    }

    fn destroy_sampler(&mut self, sampler: SamplerId) -> Result<(), Error> {
        match self.has_arrays() {
            true => self.on_arrays.destroy_sampler(sampler),
            false => self.linear.destroy_sampler(sampler),
        }
    }

    fn prepare_views(
        &mut self,
        views: &[ViewId],
        samplers: &[SamplerId],
        is_storage: bool,
    ) -> Result<(), Error> {
        if self.has_arrays() {
            return self.with_arrays(|textures, device| {
                textures.prepare_views(device, views, samplers, is_storage)
            });
        }
        views
            .iter()
            .try_for_each(|&view| self.linear.view(view).map(drop))
    }

    fn load(&mut self, code_object: &[u8], reflection: &Reflection) -> Result<KernelId, Error> {
        check_compatible(self, reflection)?;
        if reflection.stage != Stage::Compute {
            return Err(Error::OnlyCompute);
        }
        // The driver reads the headers in place, and a cached code object may lie anywhere.
        let mut image = vec![0u64; code_object.len().div_ceil(8)];
        let copy = &mut bytemuck::cast_slice_mut(&mut image)[..code_object.len()];
        copy.copy_from_slice(code_object);
        let (name, argument_bytes) = match self.gpu.driver.api {
            Api::Cuda => find_sass_kernel(code_object, reflection)
                .map(|kernel| (kernel.name, kernel.argument_bytes))?,
            Api::Hip => super::hip::prepare(copy, reflection, self.target)?,
        };
        let name = CString::new(name)
            .map_err(|_| Error::BadCodeObject("its kernel has a NUL in its name".into()))?;
        let (image, mut module, mut function) = (Arc::<[u64]>::from(image), null_mut(), null_mut());
        // SAFETY: the driver takes no length, but finding the kernel has shown that the file is whole.
        self.in_context(|driver| unsafe {
            call!(driver, load_module(&mut module, image.as_ptr().cast()))?;
            call!(driver, get_function(&mut function, module, name.as_ptr()))
                .inspect_err(|_| _ = call!(driver, unload_module(module)))
        })?;
        self.loaded += 1;
        let workgroup_size = reflection.launch_size();
        self.kernels.insert(
            KernelId(self.loaded),
            Kernel {
                _image: image,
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
        self.in_context(|driver| unsafe { call!(driver, unload_module(kernel.module)) })
    }

    fn launch(
        &mut self,
        kernel: KernelId,
        arguments: &[u8],
        workgroups: Workgroups,
    ) -> Result<(), Error> {
        // Neither vendor has an indirect launch, so the counts come through the host.
        let [x, y, z] = workgroups.counts(self)?;
        let kernel = self
            .kernels
            .get(&kernel)
            .cloned()
            .ok_or(Error::UnknownKernel(kernel))?;
        let (needed, given) = (kernel.argument_bytes, arguments.len());
        if given < needed as usize {
            return Err(Error::ShortArguments { needed, given });
        }
        self.last_launch_time = None;
        self.on_arrays.after_launch();
        if [x, y, z].contains(&0) {
            return Ok(());
        }
        let (mut size, mut milliseconds) = (needed as usize, 0.0);
        let [arguments_key, size_key] = driver::LAUNCH_KEYS;
        let mut extra: [*mut c_void; 5] = [
            without_provenance_mut(arguments_key),
            arguments.as_ptr().cast_mut().cast(),
            without_provenance_mut(size_key),
            (&raw mut size).cast(),
            without_provenance_mut(driver::library(self.gpu.driver.api).last_launch_key),
        ];
        let ([width, height, depth], [before, after], stream) =
            (kernel.workgroup_size, self.events, null_mut());
        // SAFETY: the handles are ours, and the driver only reads the `size` bytes of arguments.
        self.in_context(|driver| unsafe {
            call!(driver, record_event(before, stream))?;
            call!(
                driver,
                launch(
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
            let finished = call!(driver, record_event(after, stream))
                .and_then(|()| call!(driver, await_event(after)));
            finished.map_err(|error| Error::Fault(Box::new(error)))?;
            call!(driver, time_events(&mut milliseconds, before, after))
        })?;
        self.last_launch_time = Duration::try_from_secs_f32(milliseconds / 1e3).ok();
        Ok(())
    }

    fn last_launch_time(&self) -> Option<Duration> {
        self.last_launch_time
    }
}

impl Drop for GpuDevice {
    fn drop(&mut self) {
        self.with_arrays(arrays::Textures::clear);
        // SAFETY: all of these are ours, and are not used again. After a fault they fail, harmlessly.
        unsafe {
            _ = self.in_context(|driver| {
                self.allocations
                    .keys()
                    .for_each(|address| _ = call!(driver, free(address.0)));
                self.kernels
                    .values()
                    .for_each(|kernel| _ = call!(driver, unload_module(kernel.module)));
                let events = self.events.into_iter().filter(|event| !event.is_null());
                events.for_each(|event| _ = call!(driver, destroy_event(event)));
                Ok(())
            });
            if let Own::Cuda(cuda) = &self.gpu.driver.own {
                _ = call!(self.gpu.driver, cuda => cuDevicePrimaryCtxRelease_v2(self.gpu.handle));
            }
        }
    }
}
