//! Runs one invocation of a SPIR-V compute shader.

use anyhow::{Context, Result};
use ash::vk;

use crate::{BINDINGS, BUFFER_BYTES};

/// Its objects last as long as the process.
pub struct Vulkan {
    _loader: ash::Entry,
    device: ash::Device,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    /// All the buffers, one after the other.
    mapped: *mut u8,
}

fn kind(binding: u32) -> vk::DescriptorType {
    if binding == 0 {
        vk::DescriptorType::UNIFORM_BUFFER
    } else {
        vk::DescriptorType::STORAGE_BUFFER
    }
}

impl Vulkan {
    pub fn open() -> Result<Self> {
        // SAFETY: The loader is the system's. Every handle comes from the call before it, and every
        // description outlives the call that takes it.
        unsafe {
            let loader = ash::Entry::load()
                .context("there is no Vulkan loader: see testing/install/lavapipe")?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance = loader.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let physical = *instance
                .enumerate_physical_devices()?
                .first()
                .context("there is no Vulkan device")?;
            let mut first = vk::PhysicalDeviceVulkan11Features::default();
            let mut second = vk::PhysicalDeviceVulkan12Features::default();
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut first)
                .push_next(&mut second);
            instance.get_physical_device_features2(physical, &mut features);
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let description = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .push_next(&mut features);
            let device = instance.create_device(physical, &description, None)?;

            let usage = vk::BufferUsageFlags::UNIFORM_BUFFER | vk::BufferUsageFlags::STORAGE_BUFFER;
            let buffer = device.create_buffer(
                &vk::BufferCreateInfo::default()
                    .size((BINDINGS * BUFFER_BYTES) as u64)
                    .usage(usage),
                None,
            )?;
            let needs = device.get_buffer_memory_requirements(buffer);
            let memories = instance.get_physical_device_memory_properties(physical);
            let shared =
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let suits = |&index: &u32| {
                needs.memory_type_bits >> index & 1 == 1
                    && memories.memory_types[index as usize]
                        .property_flags
                        .contains(shared)
            };
            let index = (0..memories.memory_type_count)
                .find(suits)
                .context("the device has no memory that the host sees")?;
            let memory = device.allocate_memory(
                &vk::MemoryAllocateInfo::default()
                    .allocation_size(needs.size)
                    .memory_type_index(index),
                None,
            )?;
            device.bind_buffer_memory(buffer, memory, 0)?;

            let (layout, set) = bind(&device, buffer)?;
            let pool = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let pool = vk::CommandBufferAllocateInfo::default()
                .command_pool(device.create_command_pool(&pool, None)?);
            Ok(Self {
                queue: device.get_device_queue(0, 0),
                commands: device.allocate_command_buffers(&pool.command_buffer_count(1))?[0],
                mapped: device
                    .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?
                    .cast(),
                layout,
                set,
                device,
                _loader: loader,
            })
        }
    }

    /// The buffers afterwards.
    pub fn run(&self, code: &[u32], before: &[u8]) -> Result<Vec<u8>> {
        let (device, commands, point) =
            (&self.device, self.commands, vk::PipelineBindPoint::COMPUTE);
        // SAFETY: The code is glslang's, the mapping is this long, and the device is idle whenever
        // the host touches it or destroys an object.
        unsafe {
            std::slice::from_raw_parts_mut(self.mapped, BINDINGS * BUFFER_BYTES)
                .copy_from_slice(before);
            let module = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let description = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(self.layout);
            let pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[description], None)
                .map_err(|(_, error)| error)?[0];
            device.begin_command_buffer(commands, &Default::default())?;
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &[self.set], &[]);
            device.cmd_dispatch(commands, 1, 1, 1);
            device.end_command_buffer(commands)?;
            device.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&[commands])],
                vk::Fence::null(),
            )?;
            device.queue_wait_idle(self.queue)?;
            device.destroy_pipeline(pipeline, None);
            device.destroy_shader_module(module, None);
            Ok(std::slice::from_raw_parts(self.mapped, BINDINGS * BUFFER_BYTES).to_vec())
        }
    }
}

/// Makes a descriptor set with a part of `buffer` at each binding.
fn bind(
    device: &ash::Device,
    buffer: vk::Buffer,
) -> Result<(vk::PipelineLayout, vk::DescriptorSet)> {
    let numbers = || 0..BINDINGS as u32;
    let bindings = Vec::from_iter(numbers().map(|number| {
        let binding = vk::DescriptorSetLayoutBinding::default()
            .binding(number)
            .descriptor_type(kind(number));
        binding
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    }));
    let sizes = Vec::from_iter(numbers().map(|number| {
        vk::DescriptorPoolSize::default()
            .ty(kind(number))
            .descriptor_count(1)
    }));
    // SAFETY: The buffer is the device's, and every description outlives the call that takes it.
    unsafe {
        let sets = [device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?];
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes),
            None,
        )?;
        let set = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&sets),
        )?[0];
        for number in numbers() {
            let part = [vk::DescriptorBufferInfo {
                buffer,
                offset: u64::from(number) * BUFFER_BYTES as u64,
                range: BUFFER_BYTES as u64,
            }];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(number)
                .descriptor_type(kind(number));
            device.update_descriptor_sets(&[write.buffer_info(&part)], &[]);
        }
        Ok((
            device.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&sets),
                None,
            )?,
            set,
        ))
    }
}
