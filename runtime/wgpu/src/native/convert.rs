//! From wgpu's descriptions to the device's.

use hotshade::abi::{
    BindingKind, BindingLayout, ColorTarget, PipelineLayout, TextureFormat, VertexAttribute,
    VertexFormat, ViewDimension,
};
use hotshade_device::{
    AddressMode, Aspect, Blend, BlendEquation, BlendFactor, BlendOperation, BorderColor,
    Comparison, DepthBias, Face, Filter, RenderState, SamplerDescription, StencilFace,
    StencilOperation, TextureDescription, TextureDimension, Topology, ViewDescription, Winding,
};
use wgpu::hal;

/// Matches variants to those of another type, which have the same name unless one is given.
macro_rules! variants {
    ($value:expr, $from:ident => $to:ident: $($name:ident $(= $other:ident)?)* $(, else $rest:expr)?) => {
        match $value {
            $(wgpu::$from::$name => variants!(@ $to $name $($other)?),)*
            $(_ => $rest,)?
        }
    };
    (@ $to:ident $name:ident) => { $to::$name };
    (@ $to:ident $name:ident $other:ident) => { $to::$other };
}

pub fn texture_format(format: wgpu::TextureFormat) -> Option<TextureFormat> {
    Some(variants!(format, TextureFormat => TextureFormat:
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint Rgba8Unorm Rgba8Snorm
        Rgba8Uint Rgba8Sint R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint
        Rg16Sint Rg16Float Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float R32Uint R32Sint
        R32Float Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float Rgba8UnormSrgb
        Bgra8Unorm Bgra8UnormSrgb Rgb10a2Uint Rgb10a2Unorm Rg11b10Ufloat Rgb9e5Ufloat R64Uint
        Stencil8 Depth16Unorm Depth24Plus Depth24PlusStencil8 Depth32Float Depth32FloatStencil8
        Bc1RgbaUnorm Bc1RgbaUnormSrgb Bc2RgbaUnorm Bc2RgbaUnormSrgb Bc3RgbaUnorm Bc3RgbaUnormSrgb
        Bc7RgbaUnorm Bc7RgbaUnormSrgb Bc4RUnorm Bc5RgUnorm Bc4RSnorm Bc5RgSnorm Bc6hRgbUfloat
        Bc6hRgbFloat,
        else return None
    ))
}

pub fn vertex_format(format: wgpu::VertexFormat) -> VertexFormat {
    variants!(format, VertexFormat => VertexFormat:
        Uint8 Uint8x2 Uint8x4 Sint8 Sint8x2 Sint8x4 Unorm8 Unorm8x2 Unorm8x4 Snorm8 Snorm8x2
        Snorm8x4 Uint16 Uint16x2 Uint16x4 Sint16 Sint16x2 Sint16x4 Unorm16 Unorm16x2 Unorm16x4
        Snorm16 Snorm16x2 Snorm16x4 Float16 Float16x2 Float16x4 Float32 Float32x2 Float32x3
        Float32x4 Uint32 Uint32x2 Uint32x3 Uint32x4 Sint32 Sint32x2 Sint32x3 Sint32x4 Float64
        Float64x2 Float64x3 Float64x4 Unorm10_10_10_2 Unorm8x4Bgra
    )
}

pub fn texture(descriptor: &hal::TextureDescriptor<'_>) -> Option<TextureDescription> {
    let dimension = variants!(descriptor.dimension, TextureDimension => TextureDimension: D1 D2 D3);
    let size = [
        descriptor.size.width,
        descriptor.size.height,
        descriptor.size.depth_or_array_layers,
    ];
    let mut texture = TextureDescription::new(dimension, texture_format(descriptor.format)?, size);
    (texture.levels, texture.samples) = (descriptor.mip_level_count, descriptor.sample_count);
    Some(texture)
}

pub fn view(
    texture: &TextureDescription,
    descriptor: &hal::TextureViewDescriptor<'_>,
) -> Option<ViewDescription> {
    let dimension = variants!(descriptor.dimension, TextureViewDimension => ViewDimension: D1 D2 D2Array D3 Cube CubeArray);
    let mut view = texture.view(match dimension {
        ViewDimension::D2 if texture.samples > 1 => ViewDimension::D2Multisampled,
        ViewDimension::D2Array if texture.samples > 1 => ViewDimension::D2MultisampledArray,
        other => other,
    });
    let range = descriptor.range;
    let levels = range.mip_range(texture.levels);
    let layers = range.layer_range(texture.layers());
    view.format = texture_format(descriptor.format)?;
    view.aspect = variants!(range.aspect, TextureAspect => Aspect: All DepthOnly = Depth StencilOnly = Stencil, else return None);
    (view.first_level, view.levels) = (levels.start, levels.len() as u32);
    (view.first_layer, view.layers) = (layers.start, layers.len() as u32);
    Some(view)
}

fn comparison(function: wgpu::CompareFunction) -> Comparison {
    variants!(function, CompareFunction => Comparison: Never Less Equal LessEqual Greater NotEqual GreaterEqual Always)
}

pub fn sampler(descriptor: &hal::SamplerDescriptor<'_>) -> SamplerDescription {
    let filter = |mode: wgpu::FilterMode| variants!(mode, FilterMode => Filter: Nearest Linear);
    let address = |mode: wgpu::AddressMode| variants!(mode, AddressMode => AddressMode: ClampToEdge Repeat MirrorRepeat ClampToBorder);
    let border = |color: wgpu::SamplerBorderColor| {
        variants!(color, SamplerBorderColor => BorderColor:
            TransparentBlack OpaqueBlack OpaqueWhite Zero = TransparentBlack)
    };
    SamplerDescription {
        address_modes: descriptor.address_modes.map(address),
        border: descriptor
            .border_color
            .map_or(SamplerDescription::default().border, border),
        mag_filter: filter(descriptor.mag_filter),
        min_filter: filter(descriptor.min_filter),
        mip_filter: variants!(descriptor.mipmap_filter, MipmapFilterMode => Filter: Nearest Linear),
        min_lod: descriptor.lod_clamp.start,
        max_lod: descriptor.lod_clamp.end,
        comparison: descriptor.compare.map(comparison),
        max_anisotropy: descriptor.anisotropy_clamp,
    }
}

pub fn blend(state: wgpu::BlendState) -> Blend {
    let factor = |factor: wgpu::BlendFactor| {
        variants!(factor, BlendFactor => BlendFactor:
            Zero One Constant OneMinusConstant SrcAlphaSaturated = SourceAlphaSaturated
            Src = Source OneMinusSrc = OneMinusSource
            SrcAlpha = SourceAlpha OneMinusSrcAlpha = OneMinusSourceAlpha
            Dst = Destination OneMinusDst = OneMinusDestination
            DstAlpha = DestinationAlpha OneMinusDstAlpha = OneMinusDestinationAlpha
            Src1 = Second OneMinusSrc1 = OneMinusSecond
            Src1Alpha = SecondAlpha OneMinusSrc1Alpha = OneMinusSecondAlpha
        )
    };
    let [color, alpha] = [state.color, state.alpha].map(|part| BlendEquation {
        source: factor(part.src_factor),
        destination: factor(part.dst_factor),
        operation: variants!(part.operation, BlendOperation => BlendOperation: Add Subtract ReverseSubtract Min Max),
    });
    Blend { color, alpha }
}

fn stencil_face(face: wgpu::StencilFaceState) -> StencilFace {
    let [fail, depth_fail, pass] =
        [face.fail_op, face.depth_fail_op, face.pass_op].map(|operation| {
            variants!(operation, StencilOperation => StencilOperation:
                Keep Zero Replace Invert IncrementClamp DecrementClamp IncrementWrap DecrementWrap
            )
        });
    StencilFace {
        comparison: comparison(face.compare),
        fail,
        depth_fail,
        pass,
    }
}

/// What a pipeline fixes. A pass sets the rest.
pub fn render_state(
    primitive: wgpu::PrimitiveState,
    depth_stencil: Option<&wgpu::DepthStencilState>,
    multisample: wgpu::MultisampleState,
) -> RenderState {
    let mut state = RenderState::default();
    state.topology = variants!(primitive.topology, PrimitiveTopology => Topology: PointList LineList LineStrip TriangleList TriangleStrip);
    state.front_face = variants!(primitive.front_face, FrontFace => Winding: Ccw = CounterClockwise Cw = Clockwise);
    state.cull = primitive
        .cull_mode
        .map(|face| variants!(face, Face => Face: Front Back));
    state.outlines = primitive.polygon_mode == wgpu::PolygonMode::Line;
    state.unclipped_depth = primitive.unclipped_depth;
    state.sample_mask = multisample.mask as u32;
    state.alpha_to_coverage = multisample.alpha_to_coverage_enabled;
    if let Some(wgpu::DepthStencilState {
        depth_write_enabled,
        depth_compare,
        stencil,
        bias,
        ..
    }) = depth_stencil
    {
        state.depth_test = depth_compare.map_or(Comparison::Always, comparison);
        state.depth_write = depth_write_enabled.unwrap_or(false);
        state.depth_bias = DepthBias {
            constant: bias.constant,
            slope: bias.slope_scale,
            clamp: bias.clamp,
        };
        state.stencil = [stencil.front, stencil.back].map(stencil_face);
        (state.stencil_read_mask, state.stencil_write_mask) =
            (stencil.read_mask as u8, stencil.write_mask as u8);
    }
    state
}

pub fn attributes(buffers: &[Option<hal::VertexBufferLayout<'_>>]) -> Vec<VertexAttribute> {
    let numbered = (0..)
        .zip(buffers)
        .filter_map(|(number, buffer)| Some((number, buffer.as_ref()?)));
    Vec::from_iter(numbered.flat_map(|(number, buffer)| {
        buffer.attributes.iter().map(move |given| {
            let format = vertex_format(given.format);
            let mut attribute =
                VertexAttribute::new(given.shader_location, number, given.offset as u32, format);
            attribute.per_instance = buffer.step_mode == wgpu::VertexStepMode::Instance;
            attribute
        })
    }))
}

pub fn color_target(given: &Option<wgpu::ColorTargetState>) -> Option<ColorTarget> {
    let given = given.as_ref()?;
    let mut target = ColorTarget::new(texture_format(given.format)?);
    (target.write_mask, target.blends) = (given.write_mask.bits() as u8, given.blend.is_some());
    Some(target)
}

/// `None` for a kind of binding that Hotshade lacks.
pub fn binding(group: u32, entry: &wgpu::BindGroupLayoutEntry) -> Option<BindingLayout> {
    use wgpu::{BindingType, BufferBindingType};
    let kind = match entry.ty {
        BindingType::Buffer { ty, .. } => match ty {
            BufferBindingType::Uniform => BindingKind::UniformBuffer,
            BufferBindingType::Storage { read_only: true } => BindingKind::ReadOnlyStorageBuffer,
            BufferBindingType::Storage { read_only: false } => BindingKind::StorageBuffer,
        },
        BindingType::Sampler(_) => BindingKind::Sampler,
        BindingType::Texture { .. } => BindingKind::Texture,
        BindingType::StorageTexture { .. } => BindingKind::StorageTexture,
        _ => return None,
    };
    let count = entry.count.map_or(1, u32::from);
    let mut layout = BindingLayout::new(group, entry.binding, kind).with_count(count);
    layout.dynamic_offset = entry.ty.has_dynamic_offset();
    Some(layout)
}

pub fn layout<'a>(
    groups: impl Iterator<Item = &'a [BindingLayout]>,
    immediate_bytes: u32,
) -> Result<PipelineLayout, String> {
    let bindings = (0..).zip(groups).flat_map(|(group, bindings)| {
        bindings.iter().copied().map(move |mut binding| {
            binding.group = group;
            binding
        })
    });
    PipelineLayout::new(bindings, immediate_bytes).map_err(|error| error.to_string())
}
