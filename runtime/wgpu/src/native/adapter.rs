//! What a device offers: its features, limits and formats.

use hotshade::Target;
use hotshade::abi::{self, Numeric, Packing};
use hotshade_device::{MAX_TEXTURE_DEPTH, MAX_TEXTURE_SIZE};
use wgpu::hal::{self, DeviceError, TextureFormatCapabilities as Can};
use wgpu::rwh::{RawDisplayHandle, RawWindowHandle};
use wgpu::{DownlevelFlags, Features, wgt};

use super::surface::Surface;
use super::{Api, Context, Native, convert};

const SUBGROUP_SIZE: u32 = 32;

/// Tables are in memory, so nothing bounds these but the size of a table.
const MAX_BINDINGS: u32 = 1 << 20;

const COMPUTE_FEATURES: &[Features] = &[
    Features::ADDRESS_MODE_CLAMP_TO_BORDER,
    Features::ADDRESS_MODE_CLAMP_TO_ZERO,
    Features::BGRA8UNORM_STORAGE,
    Features::BUFFER_BINDING_ARRAY,
    Features::CLEAR_TEXTURE,
    Features::FLOAT32_FILTERABLE,
    Features::IMMEDIATES,
    Features::MAPPABLE_PRIMARY_BUFFERS,
    Features::MEMORY_DECORATION_COHERENT,
    Features::MEMORY_DECORATION_VOLATILE,
    Features::PARTIALLY_BOUND_BINDING_ARRAY,
    Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
    Features::SHADER_F16,
    Features::SHADER_F64,
    Features::SHADER_FLOAT32_ATOMIC,
    Features::SHADER_I16,
    Features::SHADER_INT64,
    Features::SHADER_INT64_ATOMIC_ALL_OPS,
    Features::SHADER_INT64_ATOMIC_MIN_MAX,
    Features::STORAGE_RESOURCE_BINDING_ARRAY,
    Features::STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING,
    Features::SUBGROUP,
    Features::SUBGROUP_BARRIER,
    Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES,
    Features::TEXTURE_ATOMIC,
    Features::TEXTURE_BINDING_ARRAY,
    Features::TEXTURE_COMPRESSION_BC,
    Features::TEXTURE_FORMAT_16BIT_NORM,
    Features::TEXTURE_INT64_ATOMIC,
    Features::TIMESTAMP_QUERY,
    Features::TIMESTAMP_QUERY_INSIDE_ENCODERS,
    Features::TIMESTAMP_QUERY_INSIDE_PASSES,
    Features::UNIFORM_BUFFER_BINDING_ARRAYS,
];

const DRAWING_FEATURES: &[Features] = &[
    Features::CLIP_DISTANCES,
    Features::DEPTH32FLOAT_STENCIL8,
    Features::DEPTH_CLIP_CONTROL,
    Features::DUAL_SOURCE_BLENDING,
    Features::FLOAT32_BLENDABLE,
    Features::INDIRECT_FIRST_INSTANCE,
    Features::MULTIVIEW,
    Features::MULTI_DRAW_INDIRECT_COUNT,
    Features::POLYGON_MODE_LINE,
    Features::PRIMITIVE_INDEX,
    Features::RG11B10UFLOAT_RENDERABLE,
    Features::SHADER_BARYCENTRICS,
    Features::SHADER_DRAW_INDEX,
    Features::SHADER_EARLY_DEPTH_TEST,
    Features::SHADER_PER_VERTEX,
    Features::SUBGROUP_VERTEX,
    Features::VERTEX_ATTRIBUTE_64BIT,
    Features::VERTEX_WRITABLE_STORAGE,
];

/// Only one that [`Native::instance`] made has an adapter.
#[derive(Debug)]
pub struct Instance(pub Option<Native>);

impl hal::Instance for Instance {
    type A = Api;

    unsafe fn init(_: &hal::InstanceDescriptor<'_>) -> Result<Self, hal::InstanceError> {
        Ok(Self(None))
    }

    unsafe fn create_surface(
        &self,
        display: RawDisplayHandle,
        window: RawWindowHandle,
    ) -> Result<Surface, hal::InstanceError> {
        // SAFETY: the caller keeps both handles valid for as long as the surface lives.
        Ok(unsafe { Surface::new(display, window) })
    }

    unsafe fn enumerate_adapters(&self, _: Option<&Surface>) -> Vec<hal::ExposedAdapter<Api>> {
        Vec::from_iter(self.0.iter().map(expose))
    }
}

fn expose(native: &Native) -> hal::ExposedAdapter<Api> {
    let shared = &*native.shared;
    let drawing = if shared.can_draw {
        DRAWING_FEATURES
    } else {
        &[]
    };
    // With the first, wgpu lets a render pipeline get as far as our error, which says why it fails.
    let compute_flags = DownlevelFlags::WEBGPU_TEXTURE_FORMAT_SUPPORT
        | DownlevelFlags::COMPUTE_SHADERS
        | DownlevelFlags::INDIRECT_EXECUTION
        | DownlevelFlags::NON_POWER_OF_TWO_MIPMAPPED_TEXTURES
        | DownlevelFlags::CUBE_ARRAY_TEXTURES
        | DownlevelFlags::COMPARISON_SAMPLERS
        | DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES
        | DownlevelFlags::BUFFER_BINDINGS_NOT_16_BYTE_ALIGNED
        | DownlevelFlags::VIEW_FORMATS
        | DownlevelFlags::SHADER_F16_IN_F32;
    let one = wgpu::BufferSize::MIN;
    hal::ExposedAdapter {
        adapter: Context(native.clone()),
        info: wgpu::AdapterInfo {
            name: shared.name.clone(),
            driver: "Hotshade".to_owned(),
            driver_info: format!("{} for {}", env!("CARGO_PKG_VERSION"), shared.target),
            subgroup_min_size: SUBGROUP_SIZE,
            subgroup_max_size: SUBGROUP_SIZE,
            ..wgpu::AdapterInfo::new(wgpu::DeviceType::Other, <Api as hal::Api>::VARIANT)
        },
        features: COMPUTE_FEATURES
            .iter()
            .chain(drawing)
            .fold(Features::empty(), |all, &one| all | one),
        capabilities: hal::Capabilities {
            limits: limits(shared.target),
            alignments: hal::Alignments {
                buffer_copy_offset: one,
                buffer_copy_pitch: one,
                uniform_bounds_check_alignment: one,
                raw_tlas_instance_size: 0,
                ray_tracing_scratch_buffer_alignment: 0,
                ray_tracing_pipeline_group_data_size: 0,
                ray_tracing_pipeline_group_data_alignment: 0,
                ray_tracing_pipeline_data_offset_alignment: 0,
            },
            downlevel: wgpu::DownlevelCapabilities {
                flags: if shared.can_draw {
                    DownlevelFlags::all() - DownlevelFlags::ANISOTROPIC_FILTERING
                } else {
                    compute_flags
                },
                ..Default::default()
            },
            cooperative_matrix_properties: Vec::new(),
        },
    }
}

fn limits(target: Target) -> wgpu::Limits {
    let max_binding_bytes = 1 << 31;
    wgpu::Limits {
        max_texture_dimension_1d: MAX_TEXTURE_SIZE,
        max_texture_dimension_2d: MAX_TEXTURE_SIZE,
        max_texture_dimension_3d: MAX_TEXTURE_DEPTH,
        max_texture_array_layers: MAX_TEXTURE_DEPTH,
        max_bind_groups: abi::MAX_BIND_GROUPS,
        max_bindings_per_bind_group: MAX_BINDINGS,
        max_dynamic_uniform_buffers_per_pipeline_layout: 64,
        max_dynamic_storage_buffers_per_pipeline_layout: 64,
        max_sampled_textures_per_shader_stage: MAX_BINDINGS,
        max_samplers_per_shader_stage: MAX_BINDINGS,
        max_storage_buffers_per_shader_stage: 1 << 14,
        max_storage_textures_per_shader_stage: MAX_BINDINGS,
        max_uniform_buffers_per_shader_stage: 1 << 14,
        max_buffers_and_acceleration_structures_per_shader_stage: 1 << 15,
        max_binding_array_elements_per_shader_stage: MAX_BINDINGS,
        max_binding_array_sampler_elements_per_shader_stage: MAX_BINDINGS,
        max_uniform_buffer_binding_size: max_binding_bytes,
        max_storage_buffer_binding_size: max_binding_bytes,
        max_buffer_size: 2 * max_binding_bytes - 4,
        max_vertex_buffers: hal::MAX_VERTEX_BUFFERS as u32,
        max_vertex_attributes: 32,
        max_inter_stage_shader_variables: abi::MAX_PARAMETERS as u32 - 1,
        // The least that wgpu allows.
        min_uniform_buffer_offset_alignment: 32,
        min_storage_buffer_offset_alignment: 32,
        max_color_attachment_bytes_per_sample: 16 * abi::MAX_COLOR_TARGETS as u32,
        max_compute_workgroup_storage_size: abi::max_workgroup_bytes(target),
        max_compute_invocations_per_workgroup: abi::MAX_INVOCATIONS,
        max_compute_workgroup_size_x: abi::MAX_INVOCATIONS,
        max_compute_workgroup_size_y: abi::MAX_INVOCATIONS,
        max_compute_workgroup_size_z: abi::MAX_INVOCATIONS,
        max_immediate_size: 256,
        max_multiview_view_count: 8,
        ..Default::default()
    }
}

fn capabilities(format: abi::TextureFormat, can_draw: bool) -> Can {
    let channels = format.channels();
    let is_integer = channels.numeric.is_integer();
    let is_color = matches!(channels.packing, Packing::Plain | Packing::Reversed);
    let is_depth = matches!(
        channels.packing,
        Packing::Depth | Packing::Stencil | Packing::DepthStencil
    );
    let is_drawn = can_draw && is_color && channels.bits[0] <= 32;
    let samples = Can::MULTISAMPLE_X2 | Can::MULTISAMPLE_X4 | Can::MULTISAMPLE_X8;
    let rules = [
        (true, Can::SAMPLED | Can::COPY_SRC | Can::COPY_DST),
        (!is_integer, Can::SAMPLED_LINEAR),
        (
            is_color && channels.numeric != Numeric::Srgb,
            Can::STORAGE_READ_ONLY | Can::STORAGE_WRITE_ONLY | Can::STORAGE_READ_WRITE,
        ),
        (
            is_integer && matches!(channels.bits, [32 | 64, 0, ..]),
            Can::STORAGE_ATOMIC,
        ),
        (is_drawn, Can::COLOR_ATTACHMENT | samples),
        (
            is_drawn && !is_integer,
            Can::COLOR_ATTACHMENT_BLEND | Can::MULTISAMPLE_RESOLVE,
        ),
        (
            is_depth && can_draw,
            Can::DEPTH_STENCIL_ATTACHMENT | samples,
        ),
    ];
    rules
        .into_iter()
        .filter_map(|(holds, can)| holds.then_some(can))
        .collect()
}

impl hal::Adapter for Context {
    type A = Api;

    unsafe fn open(
        &self,
        _: Features,
        _: &wgpu::Limits,
        _: &wgpu::MemoryHints,
    ) -> Result<hal::OpenDevice<Api>, DeviceError> {
        Ok(hal::OpenDevice {
            device: Self(self.0.clone()),
            queue: Self(self.0.clone()),
        })
    }

    unsafe fn texture_format_capabilities(&self, format: wgpu::TextureFormat) -> Can {
        convert::texture_format(format).map_or(Can::empty(), |format| {
            capabilities(format, self.0.shared.can_draw)
        })
    }

    unsafe fn surface_capabilities(&self, _: &Surface) -> Option<hal::SurfaceCapabilities> {
        Some(super::surface::capabilities(self.0.shared.can_draw))
    }

    unsafe fn get_presentation_timestamp(&self) -> wgpu::PresentationTimestamp {
        wgpu::PresentationTimestamp::INVALID_TIMESTAMP
    }

    fn get_ordered_buffer_usages(&self) -> wgt::BufferUses {
        wgt::BufferUses::all()
    }

    fn get_ordered_texture_usages(&self) -> wgt::TextureUses {
        wgt::TextureUses::INCLUSIVE
            | wgt::TextureUses::COLOR_TARGET
            | wgt::TextureUses::DEPTH_STENCIL_WRITE
    }
}
