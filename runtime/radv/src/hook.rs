//! Slips binaries into a graphics layer's own call to create a pipeline.
//!
//! wgpu has no way to wrap a Vulkan pipeline that it did not make. So it gets a device whose two
//! functions for creating pipelines are ours. They add the binaries that this thread has set aside, if
//! any, and call the driver's.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};

use ash::prelude::VkResult;
use ash::vk::{self, Handle as _};
use hotshade::Origin;
use hotshade::abi::VertexAttribute;
use parking_lot::RwLock;

use crate::vulkan::{self, Driver, EXTENSIONS, Handle};

type Functions = (
    vk::PFN_vkCreateComputePipelines,
    vk::PFN_vkCreateGraphicsPipelines,
);

/// The driver's functions, by device. A new device with an old one's handle replaces its entry.
static ORIGINALS: RwLock<BTreeMap<u64, Functions>> = RwLock::new(BTreeMap::new());

thread_local! {
    static PENDING: Cell<Option<Pending>> = const { Cell::new(None) };
}

struct Pending {
    handles: Vec<Handle>,
    attributes: Vec<vk::VertexInputAttributeDescription>,
}

/// Takes the place of `vkCreateDevice`, for a [`Gpu`](crate::Gpu) that has been identified.
///
/// # Safety
///
/// As for `ash::Instance::create_device`. `extensions` replaces those of `info`.
pub unsafe fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    info: vk::DeviceCreateInfo<'_>,
    extensions: &[&CStr],
) -> VkResult<ash::Device> {
    let more = EXTENSIONS.iter().filter(|it| !extensions.contains(it));
    let names = Vec::from_iter(extensions.iter().chain(more).map(|it| it.as_ptr()));
    let feature = vulkan::feature(info.p_next);
    let mut info = info.enabled_extension_names(&names);
    info.p_next = feature.as_next();
    // SAFETY: the caller vouches for the rest, and every checked release has these extensions.
    unsafe {
        let plain = instance.create_device(physical, &info, None)?;
        let (handle, all) = (plain.handle(), plain.fp_v1_0());
        let originals = (all.create_compute_pipelines, all.create_graphics_pipelines);
        ORIGINALS.write().insert(handle.as_raw(), originals);
        let find = |name: &CStr| match name.to_bytes() {
            b"vkCreateComputePipelines" => create_compute as *const c_void,
            b"vkCreateGraphicsPipelines" => create_graphics as *const c_void,
            _ => (instance.get_device_proc_addr(handle, name.as_ptr()))
                .map_or(std::ptr::null(), |it| it as *const c_void),
        };
        Ok(ash::Device::load_with(find, handle))
    }
}

fn originals(device: vk::Device) -> Functions {
    ORIGINALS.read()[&device.as_raw()]
}

unsafe extern "system" fn create_compute(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    made: *mut vk::Pipeline,
) -> vk::Result {
    let (original, _) = originals(device);
    // SAFETY: the arguments are the caller's, and what is added outlives the call.
    unsafe {
        let Some(pending) = PENDING.take() else {
            return original(device, cache, count, infos, allocator, made);
        };
        let mut info = *infos;
        let binaries = vulkan::binary_info(info.p_next, &pending.handles);
        info.p_next = binaries.as_next();
        original(device, vk::PipelineCache::null(), 1, &info, allocator, made)
    }
}

unsafe extern "system" fn create_graphics(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    made: *mut vk::Pipeline,
) -> vk::Result {
    let (_, original) = originals(device);
    // SAFETY: as above. A pipeline with a vertex shader has a vertex input state.
    unsafe {
        let Some(pending) = PENDING.take() else {
            return original(device, cache, count, infos, allocator, made);
        };
        let input =
            (*(*infos).p_vertex_input_state).vertex_attribute_descriptions(&pending.attributes);
        let mut info = (*infos).vertex_input_state(&input);
        // A fragment shader without any effect has no binary.
        info.stage_count = pending.handles.len() as u32;
        let binaries = vulkan::binary_info(info.p_next, &pending.handles);
        info.p_next = binaries.as_next();
        original(device, vk::PipelineCache::null(), 1, &info, allocator, made)
    }
}

/// The stages of one pipeline, in the form that the driver imports.
pub struct Binaries<'a> {
    pub(crate) driver: &'a Driver,
    pub(crate) stages: Vec<Vec<u8>>,
    pub(crate) attributes: Vec<VertexAttribute>,
    /// Whether Hotshade's code was found or compiled: the worst case among the stages.
    pub origin: Origin,
}

impl Binaries<'_> {
    /// Calls `create`, whose pipeline is made from these binaries. Its shaders are ignored.
    ///
    /// # Safety
    ///
    /// `create` must create one pipeline, on this thread and on the route's device. Its layout and its
    /// state must be those of the requests that the binaries were compiled from, and a vertex stage
    /// must come first.
    pub unsafe fn stand_in<T>(self, create: impl FnOnce() -> T) -> VkResult<T> {
        /// Whatever `create` does, no later pipeline of this thread's may get the binaries.
        struct Imported<'a>(&'a Driver, Vec<Handle>);

        impl Drop for Imported<'_> {
            fn drop(&mut self) {
                PENDING.set(None);
                self.0.release(&self.1);
            }
        }

        let imported = Imported(self.driver, self.driver.import(&self.stages)?);
        PENDING.set(Some(Pending {
            handles: imported.1.clone(),
            attributes: one_for_each_buffer(&self.attributes),
        }));
        Ok(create())
    }
}

/// RADV writes a descriptor for each attribute, and our code wants one for each buffer. So RADV is told
/// of one attribute at the buffer's own number: the last byte that is read. That bounds all the others.
fn one_for_each_buffer(attributes: &[VertexAttribute]) -> Vec<vk::VertexInputAttributeDescription> {
    let mut ends = BTreeMap::new();
    for attribute in attributes {
        let end = ends.entry(attribute.buffer).or_insert(0);
        *end = (attribute.offset + attribute.format.channels().bytes()).max(*end);
    }
    Vec::from_iter(
        ends.into_iter()
            .map(|(buffer, end)| vk::VertexInputAttributeDescription {
                location: buffer,
                binding: buffer,
                format: vk::Format::R8_UINT,
                offset: end - 1,
            }),
    )
}
