//! The calls of `VK_KHR_pipeline_binary`, which ash lacks, and of two extensions that probing uses.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use ash::prelude::VkResult;
use ash::vk;

/// What the device needs beyond the program's own extensions.
pub const EXTENSIONS: [&CStr; 4] = [
    c"VK_KHR_pipeline_binary",
    ash::khr::maintenance5::NAME,
    ash::khr::pipeline_executable_properties::NAME,
    ash::ext::descriptor_buffer::NAME,
];

/// `VK_PIPELINE_CREATE_2_CAPTURE_DATA_BIT_KHR`.
pub const CAPTURE_DATA: vk::PipelineCreateFlags2KHR =
    vk::PipelineCreateFlags2KHR::from_raw(1 << 31);

/// The extension's structure types are numbered from here.
const FIRST_TYPE: i32 = 1_000_483_000;

/// One of the extension's structures, by the offset of its type.
#[repr(C)]
pub struct Chained<T>(i32, *const c_void, T);

impl<T> Chained<T> {
    fn new(offset: i32, next: *const c_void, fields: T) -> Self {
        Self(FIRST_TYPE + offset, next, fields)
    }

    pub fn as_next(&self) -> *const c_void {
        std::ptr::from_ref(self).cast()
    }
}

/// `VkPhysicalDevicePipelineBinaryFeaturesKHR`, enabled.
pub fn feature(next: *const c_void) -> Chained<vk::Bool32> {
    Chained::new(0, next, vk::TRUE)
}

/// `VkPipelineBinaryInfoKHR`, which has a pipeline made from `binaries`.
pub fn binary_info(next: *const c_void, binaries: &[Handle]) -> Chained<Handles> {
    Chained::new(
        2,
        next,
        Handles(binaries.len() as u32, binaries.as_ptr().cast_mut()),
    )
}

/// A `VkPipelineBinaryKHR`.
pub type Handle = u64;

#[repr(C)]
pub struct Handles(u32, *mut Handle);

#[repr(C)]
struct Key(u32, [u8; 32]);

#[repr(C)]
struct Data(usize, *const u8);

#[repr(C)]
struct KeysAndData(u32, *const Chained<Key>, *const Data);

/// Binaries come from data or from a pipeline. The third way is not used.
#[repr(C)]
struct Source(*const KeysAndData, vk::Pipeline, *const c_void);

type Create = unsafe extern "system" fn(
    vk::Device,
    &Chained<Source>,
    *const c_void,
    &mut Chained<Handles>,
) -> vk::Result;
type Destroy = unsafe extern "system" fn(vk::Device, Handle, *const c_void);
type GetKey = unsafe extern "system" fn(vk::Device, *const c_void, &mut Chained<Key>) -> vk::Result;
type GetData = unsafe extern "system" fn(
    vk::Device,
    &Chained<Handle>,
    &mut Chained<Key>,
    &mut usize,
    *mut u8,
) -> vk::Result;

/// A device that has [`EXTENSIONS`].
pub struct Driver {
    pub device: ash::Device,
    executables: ash::khr::pipeline_executable_properties::Device,
    descriptors: ash::ext::descriptor_buffer::Device,
    create: Create,
    destroy: Destroy,
    get_key: GetKey,
    get_data: GetData,
}

fn key(bytes: [u8; 32]) -> Chained<Key> {
    Chained::new(3, null(), Key(32, bytes))
}

impl Driver {
    /// The device must come from [`crate::create_device`], and outlive this.
    pub unsafe fn new(instance: &ash::Instance, device: &ash::Device) -> VkResult<Self> {
        use std::mem::transmute;
        type Function = unsafe extern "system" fn();
        // SAFETY: the caller vouches for the device, and these are the signatures of the specification.
        unsafe {
            let find = |name: &CStr| {
                let found = instance.get_device_proc_addr(device.handle(), name.as_ptr());
                found.ok_or(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
            };
            Ok(Self {
                device: device.clone(),
                executables: ash::khr::pipeline_executable_properties::Device::new(
                    instance, device,
                ),
                descriptors: ash::ext::descriptor_buffer::Device::new(instance, device),
                create: transmute::<Function, Create>(find(c"vkCreatePipelineBinariesKHR")?),
                destroy: transmute::<Function, Destroy>(find(c"vkDestroyPipelineBinaryKHR")?),
                get_key: transmute::<Function, GetKey>(find(c"vkGetPipelineKeyKHR")?),
                get_data: transmute::<Function, GetData>(find(c"vkGetPipelineBinaryDataKHR")?),
            })
        }
    }

    /// It changes with the driver's build, the chip, and the settings that binaries depend on.
    pub fn global_key(&self) -> VkResult<[u8; 32]> {
        let mut key = key([0; 32]);
        // SAFETY: without a description of a pipeline, this gives the global key.
        unsafe { (self.get_key)(self.device.handle(), null(), &mut key) }.result()?;
        Ok(key.2.1)
    }

    /// One binary for each of at most two stages.
    fn binaries(&self, source: Source) -> VkResult<Vec<Handle>> {
        let mut handles = vec![0; 2];
        let mut out = Chained::new(9, null(), Handles(2, handles.as_mut_ptr()));
        let info = Chained::new(1, null(), source);
        // SAFETY: what `source` points at is alive, and `out` has the room that it claims.
        let result = unsafe { (self.create)(self.device.handle(), &info, null(), &mut out) };
        handles.truncate(out.2.0 as usize);
        result.result().inspect_err(|_| self.release(&handles))?;
        Ok(handles)
    }

    /// The binary of each stage of `pipeline`, which must be this device's.
    pub unsafe fn export(&self, pipeline: vk::Pipeline) -> VkResult<Vec<Vec<u8>>> {
        let handles = self.binaries(Source(null(), pipeline, null()))?;
        let read = |&handle: &Handle| {
            let (info, mut key, mut size) = (Chained::new(6, null(), handle), key([0; 32]), 0);
            let device = self.device.handle();
            // SAFETY: the first call gives the size, and the second gets that much room.
            unsafe {
                (self.get_data)(device, &info, &mut key, &mut size, std::ptr::null_mut())
                    .result()?;
                let mut bytes = vec![0; size];
                let result =
                    (self.get_data)(device, &info, &mut key, &mut size, bytes.as_mut_ptr());
                result.result_with_success(bytes)
            }
        };
        let all = handles.iter().map(read).collect();
        self.release(&handles);
        all
    }

    /// The driver only copies the bytes here. It reads them when a pipeline is made.
    pub fn import(&self, stages: &[Vec<u8>]) -> VkResult<Vec<Handle>> {
        let keys = Vec::from_iter(stages.iter().map(|it| key(blake3::hash(it).into())));
        let data = Vec::from_iter(stages.iter().map(|it| Data(it.len(), it.as_ptr())));
        let both = KeysAndData(stages.len() as u32, keys.as_ptr(), data.as_ptr());
        self.binaries(Source(&raw const both, vk::Pipeline::null(), null()))
    }

    pub fn release(&self, handles: &[Handle]) {
        for &handle in handles {
            // SAFETY: each is null or from `binaries`, and pipelines keep copies of their own.
            unsafe { (self.destroy)(self.device.handle(), handle, null()) };
        }
    }

    /// The figure of this name that the driver reports for the first stage of its own `pipeline`.
    pub unsafe fn statistic(&self, pipeline: vk::Pipeline, name: &CStr) -> VkResult<Option<u64>> {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        // SAFETY: the caller vouches for the pipeline, and RADV's figures are all `u64`.
        unsafe {
            let all = self.executables.get_pipeline_executable_statistics(&info)?;
            let found = all.iter().find(|it| it.name_as_c_str() == Ok(name));
            Ok(found.map(|it| it.value.u64))
        }
    }

    /// A layout of one descriptor for each of `types`, numbered from zero. The caller destroys it.
    pub fn set_layout(&self, types: &[vk::DescriptorType]) -> VkResult<vk::DescriptorSetLayout> {
        let bindings = Vec::from_iter((0..).zip(types).map(|(number, &ty)| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number);
            (binding.descriptor_type(ty).descriptor_count(1)).stage_flags(vk::ShaderStageFlags::ALL)
        }));
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the description is valid.
        unsafe { self.device.create_descriptor_set_layout(&info, None) }
    }

    /// Where each descriptor of such a layout is in its set.
    pub fn offsets(&self, types: &[vk::DescriptorType]) -> VkResult<Vec<u32>> {
        let layout = self.set_layout(types)?;
        // SAFETY: RADV answers for any layout, and this one is not used again.
        unsafe {
            let offset = |at| {
                self.descriptors
                    .get_descriptor_set_layout_binding_offset(layout, at)
            };
            let offsets = Vec::from_iter((0..types.len() as u32).map(|at| offset(at) as u32));
            self.device.destroy_descriptor_set_layout(layout, None);
            Ok(offsets)
        }
    }
}
