//! A pipeline's state as bytes, for its key and for the log.
//!
//! The lists here are the format, which `docs/internals/formats.md` describes: wgpu's own serialised forms
//! change with its versions. A change here needs a new [`FORMAT`].

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;

use wgpu::{BindingType, BufferBindingType, TextureSampleType};

use super::{Compute, Entry, Kind, Layout, Render, State, VertexBuffer};

pub(crate) const FORMAT: &str = "WebGPU pipeline 2";

/// It lacks the runtime checks at the end, which were always on.
pub(crate) const OLDER_FORMATS: &[&str] = &["WebGPU pipeline 1"];

pub(crate) fn encode(state: &State) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1024);
    state.write(&mut bytes);
    bytes
}

pub(crate) fn decode(format: &str, mut bytes: &[u8]) -> Result<State, String> {
    match format {
        FORMAT => State::read(&mut bytes),
        _ => Kind::read(&mut bytes).map(Kind::checked),
    }
}

trait Stored: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(input: &mut &[u8]) -> Result<Self, String>;
}

/// It is read back as a `String`.
fn write_name(name: &str, out: &mut Vec<u8>) {
    *out = postcard::to_extend(name, std::mem::take(out)).expect("it serialises");
}

macro_rules! primitives {
    ($($ty:ty)*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                *out = postcard::to_extend(self, std::mem::take(out)).expect("it serialises");
            }

            fn read(input: &mut &[u8]) -> Result<Self, String> {
                let (value, rest) = postcard::take_from_bytes(input)
                    .map_err(|error| format!("the logged pipeline cannot be read: {error}"))?;
                *input = rest;
                Ok(value)
            }
        }
    )*};
}

primitives!(bool u32 i32 u64 f32 String NonZeroU32 NonZeroU64 BTreeMap<String, f64>);

/// A struct is its fields in this order.
macro_rules! structs {
    ($($ty:ty { $($field:ident)* })*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)*
            }

            fn read(input: &mut &[u8]) -> Result<Self, String> {
                Ok(Self { $($field: Stored::read(input)?),* })
            }
        }
    )*};
}

structs! {
    State { kind checks }
    wgpu::ShaderRuntimeChecks {
        bounds_checks force_loop_bounding ray_query_initialization_tracking
        task_shader_dispatch_tracking mesh_shader_primitive_indices_clamp int_div_checks
    }
    Compute { layout entry zeroes_workgroup_memory }
    Render { layout vertex buffers fragment targets primitive depth_stencil multisample multiview_mask }
    Entry { name overrides }
    Layout { groups immediate_bytes }
    VertexBuffer { stride step_mode attributes }
    wgpu::BindGroupLayoutEntry { binding visibility ty count }
    wgpu::VertexAttribute { format offset shader_location }
    wgpu::ColorTargetState { format blend write_mask }
    wgpu::BlendState { color alpha }
    wgpu::BlendComponent { src_factor dst_factor operation }
    wgpu::PrimitiveState {
        topology strip_index_format front_face cull_mode unclipped_depth polygon_mode conservative
    }
    wgpu::DepthStencilState { format depth_write_enabled depth_compare stencil bias }
    wgpu::StencilState { front back read_mask write_mask }
    wgpu::StencilFaceState { compare fail_op depth_fail_op pass_op }
    wgpu::DepthBiasState { constant slope_scale clamp }
    wgpu::MultisampleState { count mask alpha_to_coverage_enabled }
}

/// An enumeration is one of these names. Any other value fails when it is read back.
macro_rules! names {
    ($($ty:ident { $($name:ident)* })*) => {$(
        impl Stored for wgpu::$ty {
            fn write(&self, out: &mut Vec<u8>) {
                #[allow(unreachable_patterns)]
                match self {
                    $(Self::$name => write_name(stringify!($name), out),)*
                    other => format!("{other:?}").write(out),
                }
            }

            fn read(input: &mut &[u8]) -> Result<Self, String> {
                match &*String::read(input)? {
                    $(stringify!($name) => Ok(Self::$name),)*
                    other => Err(format!("a pipeline cannot have the {} {other}", stringify!($ty))),
                }
            }
        }
    )*};
}

names! {
    BlendFactor {
        Zero One Src OneMinusSrc SrcAlpha OneMinusSrcAlpha Dst OneMinusDst DstAlpha OneMinusDstAlpha
        SrcAlphaSaturated Constant OneMinusConstant Src1 OneMinusSrc1 Src1Alpha OneMinusSrc1Alpha
    }
    BlendOperation { Add Subtract ReverseSubtract Min Max }
    CompareFunction { Never Less Equal LessEqual Greater NotEqual GreaterEqual Always }
    Face { Front Back }
    FrontFace { Ccw Cw }
    IndexFormat { Uint16 Uint32 }
    PolygonMode { Fill Line Point }
    PrimitiveTopology { PointList LineList LineStrip TriangleList TriangleStrip }
    SamplerBindingType { Filtering NonFiltering Comparison }
    StencilOperation { Keep Zero Replace Invert IncrementClamp DecrementClamp IncrementWrap DecrementWrap }
    StorageTextureAccess { WriteOnly ReadOnly ReadWrite Atomic }
    TextureViewDimension { D1 D2 D2Array Cube CubeArray D3 }
    VertexStepMode { Vertex Instance }
    // No pipeline names a compressed or a planar format.
    TextureFormat {
        R8Unorm R8Snorm R8Uint R8Sint R16Uint R16Sint R16Unorm R16Snorm R16Float Rg8Unorm Rg8Snorm
        Rg8Uint Rg8Sint R32Uint R32Sint R32Float Rg16Uint Rg16Sint Rg16Unorm Rg16Snorm Rg16Float
        Rgba8Unorm Rgba8UnormSrgb Rgba8Snorm Rgba8Uint Rgba8Sint Bgra8Unorm Bgra8UnormSrgb
        Rgb9e5Ufloat Rgb10a2Uint Rgb10a2Unorm Rg11b10Ufloat R64Uint Rg32Uint Rg32Sint Rg32Float
        Rgba16Uint Rgba16Sint Rgba16Unorm Rgba16Snorm Rgba16Float Rgba32Uint Rgba32Sint Rgba32Float
        Stencil8 Depth16Unorm Depth24Plus Depth24PlusStencil8 Depth32Float Depth32FloatStencil8
    }
    VertexFormat {
        Uint8 Uint8x2 Uint8x4 Sint8 Sint8x2 Sint8x4 Unorm8 Unorm8x2 Unorm8x4 Snorm8 Snorm8x2 Snorm8x4
        Uint16 Uint16x2 Uint16x4 Sint16 Sint16x2 Sint16x4 Unorm16 Unorm16x2 Unorm16x4 Snorm16
        Snorm16x2 Snorm16x4 Float16 Float16x2 Float16x4 Float32 Float32x2 Float32x3 Float32x4 Uint32
        Uint32x2 Uint32x3 Uint32x4 Sint32 Sint32x2 Sint32x3 Sint32x4 Float64 Float64x2 Float64x3
        Float64x4 Unorm10_10_10_2 Unorm8x4Bgra
    }
}

/// WebGPU fixes these bits.
macro_rules! flags {
    ($($ty:ident)*) => {$(
        impl Stored for wgpu::$ty {
            fn write(&self, out: &mut Vec<u8>) {
                self.bits().write(out);
            }

            fn read(input: &mut &[u8]) -> Result<Self, String> {
                u32::read(input).map(Self::from_bits_retain)
            }
        }
    )*};
}

flags!(ColorWrites ShaderStages);

impl Stored for Kind {
    fn write(&self, out: &mut Vec<u8>) {
        matches!(self, Self::Render(_)).write(out);
        match self {
            Self::Compute(state) => state.write(out),
            Self::Render(state) => state.write(out),
        }
    }

    fn read(input: &mut &[u8]) -> Result<Self, String> {
        match bool::read(input)? {
            false => Compute::read(input).map(Self::Compute),
            true => Render::read(input).map(Self::Render),
        }
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.iter().for_each(|value| value.write(out));
    }

    fn read(input: &mut &[u8]) -> Result<Self, String> {
        bool::read(input)?.then(|| T::read(input)).transpose()
    }
}

/// A list is its length and its items.
macro_rules! lists {
    ($($ty:ty),*) => {$(
        impl<T: Stored> Stored for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                (self.len() as u64).write(out);
                self.iter().for_each(|value| value.write(out));
            }

            fn read(input: &mut &[u8]) -> Result<Self, String> {
                (0..u64::read(input)?).map(|_| T::read(input)).collect()
            }
        }
    )*};
}

lists!(Vec<T>, Arc<[T]>);

const BUFFERS: [(&str, BufferBindingType); 3] = [
    ("Uniform", BufferBindingType::Uniform),
    ("Storage", BufferBindingType::Storage { read_only: false }),
    (
        "ReadOnlyStorage",
        BufferBindingType::Storage { read_only: true },
    ),
];

const TEXTURES: [(&str, TextureSampleType); 5] = [
    ("Float", TextureSampleType::Float { filterable: true }),
    (
        "UnfilterableFloat",
        TextureSampleType::Float { filterable: false },
    ),
    ("Depth", TextureSampleType::Depth),
    ("Sint", TextureSampleType::Sint),
    ("Uint", TextureSampleType::Uint),
];

fn name_of<T: PartialEq>(table: &[(&'static str, T)], value: &T) -> &'static str {
    let found = table.iter().find(|(_, known)| known == value);
    found.expect("the table has every value").0
}

fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table
        .iter()
        .find(|(known, _)| *known == name)
        .map(|&(_, value)| value)
}

/// The name of its kind, and then its fields.
impl Stored for BindingType {
    fn write(&self, out: &mut Vec<u8>) {
        macro_rules! write {
            ($name:expr $(, $field:ident)*) => {{
                write_name($name, out);
                $($field.write(out);)*
            }};
        }
        match self {
            Self::Buffer {
                ty,
                has_dynamic_offset,
                min_binding_size,
            } => {
                write!(name_of(&BUFFERS, ty), has_dynamic_offset, min_binding_size);
            }
            Self::Texture {
                sample_type,
                view_dimension,
                multisampled,
            } => {
                write!(
                    name_of(&TEXTURES, sample_type),
                    view_dimension,
                    multisampled
                );
            }
            Self::Sampler(kind) => write!("Sampler", kind),
            Self::StorageTexture {
                access,
                format,
                view_dimension,
            } => {
                write!("StorageTexture", access, format, view_dimension);
            }
            Self::AccelerationStructure { vertex_return } => {
                write!("AccelerationStructure", vertex_return)
            }
            Self::ExternalTexture => write!("ExternalTexture"),
        }
    }

    fn read(input: &mut &[u8]) -> Result<Self, String> {
        let name = String::read(input)?;
        Ok(
            match (&*name, named(&BUFFERS, &name), named(&TEXTURES, &name)) {
                (_, Some(ty), _) => Self::Buffer {
                    ty,
                    has_dynamic_offset: Stored::read(input)?,
                    min_binding_size: Stored::read(input)?,
                },
                (_, _, Some(sample_type)) => Self::Texture {
                    sample_type,
                    view_dimension: Stored::read(input)?,
                    multisampled: Stored::read(input)?,
                },
                ("Sampler", ..) => Self::Sampler(Stored::read(input)?),
                ("StorageTexture", ..) => Self::StorageTexture {
                    access: Stored::read(input)?,
                    format: Stored::read(input)?,
                    view_dimension: Stored::read(input)?,
                },
                ("AccelerationStructure", ..) => Self::AccelerationStructure {
                    vertex_return: Stored::read(input)?,
                },
                ("ExternalTexture", ..) => Self::ExternalTexture,
                _ => return Err(format!("a pipeline cannot have the binding {name}")),
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Logs hold these bytes.
    #[test]
    fn the_format_is_fixed_and_reads_back() {
        let ty = BindingType::StorageTexture {
            access: wgpu::StorageTextureAccess::ReadOnly,
            format: wgpu::TextureFormat::R8Uint,
            view_dimension: wgpu::TextureViewDimension::D3,
        };
        let binding = wgpu::BindGroupLayoutEntry {
            binding: 7,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: NonZeroU32::new(3),
        };
        let state = Compute {
            layout: Some(Layout {
                groups: [vec![binding]].into(),
                immediate_bytes: 8,
            }),
            entry: Entry {
                name: Some("go".into()),
                overrides: [("k".into(), 2.0)].into(),
            },
            zeroes_workgroup_memory: true,
        };
        let mut bytes = Vec::new();
        state.write(&mut bytes);
        let expected =
            b"\x01\x01\x01\x07\x04\x0eStorageTexture\x08ReadOnly\x06R8Uint\x02D3\x01\x03\x08\
            \x01\x02go\x01\x01k\0\0\0\0\0\0\0\x40\x01";
        assert_eq!(bytes, expected);
        assert_eq!(
            format!("{:?}", Compute::read(&mut &*bytes).unwrap()),
            format!("{state:?}")
        );
        assert!((0..bytes.len()).all(|len| Compute::read(&mut &bytes[..len]).is_err()));

        let first_version = [&[0], &bytes[..]].concat();
        let read = decode(OLDER_FORMATS[0], &first_version).unwrap();
        assert_eq!(encode(&read), [&first_version[..], &[1; 7]].concat());
    }

    #[test]
    fn every_kind_of_binding_reads_back() {
        let buffers = BUFFERS.map(|(_, ty)| BindingType::Buffer {
            ty,
            has_dynamic_offset: true,
            min_binding_size: NonZeroU64::new(16),
        });
        let textures = TEXTURES.map(|(_, sample_type)| BindingType::Texture {
            sample_type,
            view_dimension: wgpu::TextureViewDimension::Cube,
            multisampled: false,
        });
        let others = [
            BindingType::Sampler(wgpu::SamplerBindingType::Comparison),
            BindingType::AccelerationStructure {
                vertex_return: true,
            },
            BindingType::ExternalTexture,
        ];
        let (all, mut bytes) = ([&buffers[..], &textures, &others].concat(), Vec::new());
        all.write(&mut bytes);
        assert_eq!(Vec::read(&mut &*bytes), Ok(all));
    }
}
