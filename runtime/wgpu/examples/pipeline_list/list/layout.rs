//! Derives a pipeline's layout, since a list has none and wgpu cannot derive one with binding arrays.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::naga::{self, AddressSpace, ImageClass, ImageDimension, ScalarKind, TypeInner};
use wgpu::{BindingType, TextureSampleType, TextureViewDimension};

use super::Result;

/// The length given to a binding array that declares none.
const UNSIZED_ARRAY_LENGTH: Option<NonZeroU32> = NonZeroU32::new(1024);

/// The entries of each group, and the size of the immediate data.
pub fn derive<'a>(
    stages: impl Iterator<Item = (&'a naga::Module, Option<&'a str>)>,
) -> Result<(Vec<Vec<wgpu::BindGroupLayoutEntry>>, u32)> {
    let mut groups = Vec::<BTreeMap<u32, wgpu::BindGroupLayoutEntry>>::new();
    let mut immediate_size = 0;
    for (module, name) in stages {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module)?;
        let mut entries = module.entry_points.iter().enumerate();
        let found = entries.find(|(_, entry)| name.is_none_or(|name| name == entry.name));
        let (index, entry) = found.ok_or("an entry point is missing")?;
        let uses = info.get_entry_point(index);
        let visibility = wgpu::hal::auxil::map_naga_stage(entry.stage);
        for (handle, global) in module.global_variables.iter() {
            let (inner, count) = match module.types[global.ty].inner {
                TypeInner::BindingArray { base, size } => (
                    &module.types[base].inner,
                    match size {
                        naga::ArraySize::Constant(length) => Some(length),
                        _ => UNSIZED_ARRAY_LENGTH,
                    },
                ),
                ref inner => (inner, None),
            };
            if global.space == AddressSpace::Immediate {
                immediate_size = immediate_size.max(inner.size(module.to_ctx()));
            }
            let Some(at) = global.binding.filter(|_| !uses[handle].is_empty()) else {
                continue;
            };
            groups.resize(groups.len().max(at.group as usize + 1), BTreeMap::new());
            let entry = wgpu::BindGroupLayoutEntry {
                binding: at.binding,
                visibility,
                ty: binding_type(global.space, inner)?,
                count,
            };
            groups[at.group as usize]
                .entry(at.binding)
                .or_insert(entry)
                .visibility |= visibility;
        }
    }
    let groups = groups
        .into_iter()
        .map(|entries| entries.into_values().collect());
    Ok((groups.collect(), immediate_size))
}

pub fn create(
    device: &wgpu::Device,
    groups: &[Vec<wgpu::BindGroupLayoutEntry>],
    immediate_size: u32,
) -> wgpu::PipelineLayout {
    let groups = Vec::from_iter(groups.iter().map(|entries| {
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries,
        })
    }));
    device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &Vec::from_iter(groups.iter().map(Some)),
        immediate_size,
    })
}

fn binding_type(space: AddressSpace, inner: &TypeInner) -> Result<BindingType> {
    let buffer = |ty| BindingType::Buffer {
        ty,
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    Ok(match (space, inner) {
        (AddressSpace::Uniform, _) => buffer(wgpu::BufferBindingType::Uniform),
        (AddressSpace::Storage { access }, _) => buffer(wgpu::BufferBindingType::Storage {
            read_only: !access.contains(naga::StorageAccess::STORE),
        }),
        (_, TypeInner::Sampler { comparison: true }) => {
            BindingType::Sampler(wgpu::SamplerBindingType::Comparison)
        }
        (_, TypeInner::Sampler { .. }) => {
            BindingType::Sampler(wgpu::SamplerBindingType::NonFiltering)
        }
        (
            _,
            &TypeInner::Image {
                dim,
                arrayed,
                class,
            },
        ) => image_type(dim, arrayed, class)?,
        _ => return Err(format!("this benchmark cannot bind {inner:?}").into()),
    })
}

fn image_type(dimension: ImageDimension, arrayed: bool, class: ImageClass) -> Result<BindingType> {
    let view_dimension = match (dimension, arrayed) {
        (ImageDimension::D1, _) => TextureViewDimension::D1,
        (ImageDimension::D2, false) => TextureViewDimension::D2,
        (ImageDimension::D2, true) => TextureViewDimension::D2Array,
        (ImageDimension::D3, _) => TextureViewDimension::D3,
        (ImageDimension::Cube, false) => TextureViewDimension::Cube,
        (ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
    };
    let (sample_type, multisampled) = match class {
        ImageClass::Sampled {
            kind: ScalarKind::Uint,
            multi,
        } => (TextureSampleType::Uint, multi),
        ImageClass::Sampled {
            kind: ScalarKind::Sint,
            multi,
        } => (TextureSampleType::Sint, multi),
        ImageClass::Sampled { multi, .. } => {
            (TextureSampleType::Float { filterable: false }, multi)
        }
        ImageClass::Depth { multi } => (TextureSampleType::Depth, multi),
        ImageClass::Storage { format, access } => {
            return Ok(BindingType::StorageTexture {
                access: match access {
                    naga::StorageAccess::LOAD => wgpu::StorageTextureAccess::ReadOnly,
                    naga::StorageAccess::STORE => wgpu::StorageTextureAccess::WriteOnly,
                    _ => wgpu::StorageTextureAccess::ReadWrite,
                },
                format: super::texture_format(&format!("{format:?}").into())?,
                view_dimension,
            });
        }
        ImageClass::External => return Err("this benchmark has no external textures".into()),
    };
    Ok(BindingType::Texture {
        sample_type,
        view_dimension,
        multisampled,
    })
}
