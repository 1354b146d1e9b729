//! Derives a pipeline layout from the resources that an entry point uses.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use ash::vk;
use naga::back::spv;
use naga::{AddressSpace, ArraySize, GlobalVariable, ImageClass, Module, TypeInner};

use crate::device::Device;
use hotshade_benches::Entry;

/// The length given to a binding array that declares none.
const UNSIZED_ARRAY_LENGTH: u32 = 1024;

pub struct Layout {
    resources: BTreeMap<naga::ResourceBinding, Resource>,
    immediate_bytes: u32,
}

struct Resource {
    kind: vk::DescriptorType,
    array_length: Option<u32>,
}

impl Layout {
    pub fn reflect(entry: &Entry) -> Result<Self> {
        let module = &entry.module;
        let mut resources = BTreeMap::new();
        let mut immediate_bytes = 0;
        for global in entry.used_globals() {
            if let Some(binding) = global.binding {
                resources.insert(binding, Resource::of(global, module)?);
            } else if global.space == AddressSpace::Immediate {
                let size = module.types[global.ty].inner.size(module.to_ctx());
                immediate_bytes = size.next_multiple_of(4);
            }
        }
        Ok(Self {
            resources,
            immediate_bytes,
        })
    }

    /// Numbers the bindings of each group from zero without gaps, as wgpu does.
    pub fn binding_map(&self) -> spv::BindingMap {
        let mut map = spv::BindingMap::new();
        for (binding, resource) in &self.resources {
            let earlier = map.keys().filter(|other| other.group == binding.group);
            let target = spv::BindingInfo {
                descriptor_set: binding.group,
                binding: earlier.count() as u32,
                binding_array_size: resource.array_length,
            };
            map.insert(*binding, target);
        }
        map
    }

    pub fn create(
        &self,
        device: &Device,
        stage: vk::ShaderStageFlags,
    ) -> Result<vk::PipelineLayout> {
        let last_group = self.resources.keys().map(|binding| binding.group).max();
        if last_group >= Some(device.limits.max_bound_descriptor_sets) {
            bail!("a bind group's index is beyond the device's limit");
        }
        if self.immediate_bytes > device.limits.max_push_constants_size {
            bail!("the immediates are larger than the device's limit");
        }

        let sets = (0..last_group.map_or(0, |group| group + 1))
            .map(|group| self.create_set(device, group, stage))
            .collect::<Result<Vec<_>>>()?;
        let immediates = vk::PushConstantRange::default()
            .stage_flags(stage)
            .size(self.immediate_bytes);
        let immediates = (immediates.size > 0).then_some(immediates);
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(immediates.as_slice());
        // SAFETY: the sets belong to this device, and the limits were checked above.
        Ok(unsafe { device.raw.create_pipeline_layout(&info, None) }?)
    }

    fn create_set(
        &self,
        device: &Device,
        group: u32,
        stage: vk::ShaderStageFlags,
    ) -> Result<vk::DescriptorSetLayout> {
        let bindings: Vec<_> = self
            .resources
            .iter()
            .filter(|(binding, _)| binding.group == group)
            .zip(0..)
            .map(|((_, resource), number)| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(number)
                    .descriptor_type(resource.kind)
                    .descriptor_count(resource.array_length.unwrap_or(1))
                    .stage_flags(stage)
            })
            .collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the binding numbers are distinct.
        Ok(unsafe { device.raw.create_descriptor_set_layout(&info, None) }?)
    }
}

impl Resource {
    fn of(global: &GlobalVariable, module: &Module) -> Result<Self> {
        use vk::DescriptorType as Kind;

        let (element, array_length) = match module.types[global.ty].inner {
            TypeInner::BindingArray { base, size } => match size {
                ArraySize::Constant(length) => (base, Some(length.get())),
                _ => (base, Some(UNSIZED_ARRAY_LENGTH)),
            },
            _ => (global.ty, None),
        };
        let kind = match (global.space, &module.types[element].inner) {
            (AddressSpace::Uniform, _) => Kind::UNIFORM_BUFFER,
            (AddressSpace::Storage { .. }, _) => Kind::STORAGE_BUFFER,
            (_, TypeInner::Sampler { .. }) => Kind::SAMPLER,
            (_, TypeInner::Image { class, .. }) => match class {
                ImageClass::Sampled { .. } | ImageClass::Depth { .. } => Kind::SAMPLED_IMAGE,
                ImageClass::Storage { .. } => Kind::STORAGE_IMAGE,
                ImageClass::External => bail!("external textures are not supported"),
            },
            (_, TypeInner::AccelerationStructure { .. }) => Kind::ACCELERATION_STRUCTURE_KHR,
            (_, other) => bail!("no descriptor can hold {other:?}"),
        };
        Ok(Self { kind, array_length })
    }
}
