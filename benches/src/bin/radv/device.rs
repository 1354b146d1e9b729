//! Opens RADV, set up so that its work can be compared with another compiler's.

use std::env;
use std::ffi::CStr;

use anyhow::{Result, bail};
use ash::{ext, khr, vk};

pub const WAVE_SIZE: u32 = 32;

/// Each is enabled if offered. With its LLVM back end, RADV withholds several.
const EXTENSIONS: &[&CStr] = &[
    khr::pipeline_executable_properties::NAME,
    khr::pipeline_library::NAME,
    ext::graphics_pipeline_library::NAME,
    ext::robustness2::NAME,
    // What WGSL's optional features need.
    ext::shader_atomic_float::NAME,
    ext::shader_image_atomic_int64::NAME,
    khr::acceleration_structure::NAME,
    khr::deferred_host_operations::NAME,
    khr::ray_query::NAME,
];

/// Asks for wave32, and for neither a cache nor the triangle culling that no source asks for. Keeps the options already in the environment.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn configure_radv() {
    for (name, options) in [
        ("RADV_PERFTEST", "cswave32,pswave32,gewave32"),
        ("RADV_DEBUG", "nocache,nonggc"),
    ] {
        let earlier = env::var(name).unwrap_or_default();
        // SAFETY: the caller's promise.
        unsafe { env::set_var(name, format!("{options},{earlier}")) };
    }
}

/// A Vulkan device. Neither it nor the objects made with it are ever destroyed: it serves one
/// entry point, in a process that then ends.
pub struct Device {
    pub raw: ash::Device,
    pub executables: khr::pipeline_executable_properties::Device,
    pub driver: String,
    pub name: String,
    pub limits: vk::PhysicalDeviceLimits,
    /// The stages that may ask for a wave size.
    pub sized_stages: vk::ShaderStageFlags,
    _loader: ash::Entry,
}

impl Device {
    /// Accesses outside buffers and images are defined, as wgpu has them.
    pub fn open() -> Result<Self> {
        // SAFETY: the system's Vulkan loader is trusted to be one.
        let loader = unsafe { ash::Entry::load() }?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` is valid.
        let instance = unsafe { loader.create_instance(&info, None) }?;

        // SAFETY: the instance is alive.
        for gpu in unsafe { instance.enumerate_physical_devices() }.unwrap_or_default() {
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Properties::default();
            let mut query = vk::PhysicalDeviceProperties2::default()
                .push_next(&mut driver)
                .push_next(&mut v13);
            // SAFETY: `gpu` belongs to the instance.
            unsafe { instance.get_physical_device_properties2(gpu, &mut query) };
            let properties = query.properties;
            if driver.driver_id != vk::DriverId::MESA_RADV {
                continue;
            }
            let extensions = offered_extensions(&instance, gpu)?;
            let raw = create_device(&instance, gpu, &extensions)?;
            return Ok(Self {
                executables: khr::pipeline_executable_properties::Device::new(&instance, &raw),
                raw,
                driver: driver.driver_info_as_c_str()?.to_str()?.to_owned(),
                name: properties.device_name_as_c_str()?.to_str()?.to_owned(),
                limits: properties.limits,
                sized_stages: v13.required_subgroup_size_stages,
                _loader: loader,
            });
        }
        bail!("found no RADV device")
    }
}

fn offered_extensions(
    instance: &ash::Instance,
    gpu: vk::PhysicalDevice,
) -> Result<Vec<&'static CStr>> {
    // SAFETY: `gpu` belongs to the instance.
    let offered = unsafe { instance.enumerate_device_extension_properties(gpu) }?;
    let is_offered = |name: &&CStr| {
        offered
            .iter()
            .any(|e| e.extension_name_as_c_str() == Ok(name))
    };
    Ok(EXTENSIONS.iter().copied().filter(is_offered).collect())
}

/// Enables all that the GPU offers of Vulkan 1.3 and `extensions`, robust access included.
fn create_device(
    instance: &ash::Instance,
    gpu: vk::PhysicalDevice,
    extensions: &[&CStr],
) -> Result<ash::Device> {
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
    let mut executables = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
    let mut libraries = vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default();
    let mut float_atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
    let mut image_atomics = vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT::default();
    let mut structures = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default();
    let mut ray_queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default();

    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut v13)
        .push_next(&mut executables)
        .push_next(&mut libraries)
        .push_next(&mut float_atomics)
        .push_next(&mut image_atomics)
        .push_next(&mut structures)
        .push_next(&mut ray_queries);
    // SAFETY: `gpu` belongs to the instance.
    unsafe { instance.get_physical_device_features2(gpu, &mut features) };
    let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default()
        .robust_buffer_access2(true)
        .robust_image_access2(true);

    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut features)
        .push_next(&mut robustness);
    // SAFETY: `info` is valid; whatever in it the GPU lacks comes back as an error.
    Ok(unsafe { instance.create_device(gpu, &info, None) }?)
}
