//! The probes of textures: every format, and every built-in on every dimension.

use hotshade_device::{
    AddressMode, Aspect, BorderColor, Comparison, Device, Dispatch, Error, Filter, Region,
    SamplerDescription, SamplerId, TextureDescription, TextureDimension, TextureId,
    ViewDescription, ViewId,
};
use hotshade_isa::abi::ViewDimension::{self, *};
use hotshade_isa::abi::{Numeric, Packing, TextureFormat};

use super::{Probe, noise};

/// A GPU keeps eight bits of each weight, and has its own rounding between a compressed block's colours.
const FILTERING: f32 = 1.0 / 128.0;
const COMPRESSION: f32 = 1.0 / 24.0;

/// A level of detail that is never halfway, and a direction that meets its face where `p` says.
const PRELUDE: &str = "let lod = f32(n.w % 8) * 0.375 - 0.3125; let t = vec2f(n.xy % 64) / 32 - 0.984375;
    let side = f32(i % 2) * 2 - 1; let faces = array(vec3(side, t), vec3(t.x, side, t.y), vec3(t, side));
    let direction = 4 * faces[i / 2 % 3];";

/// A view of noise, without the texture's first level and layer, and a sampler.
#[derive(Clone, Copy)]
pub struct Scene {
    pub dimension: ViewDimension,
    format: TextureFormat,
    sampler: SamplerDescription,
    is_storage: bool,
    /// The view is then the second element, and the others are null.
    is_in_array: bool,
}

pub struct Made(TextureId, ViewId, SamplerId);

impl Made {
    pub fn destroy(self, device: &mut dyn Device) -> Result<(), Error> {
        device
            .destroy_sampler(self.2)
            .and(device.destroy_view(self.1))
            .and(device.destroy_texture(self.0))
    }
}

/// Bits that are a finite number, and not a large one where that is easy.
fn tame(format: TextureFormat, word: u32) -> u32 {
    match (format.channels().numeric, format.channels().bits[0]) {
        (Numeric::Float, 32) => ((word >> 8) as f32 / (1 << 24) as f32).to_bits(),
        (Numeric::Float, _) => word & 0x3bdb_3bbb,
        _ => word,
    }
}

impl Scene {
    fn new(dimension: ViewDimension, format: TextureFormat, sampler: SamplerDescription) -> Self {
        Self {
            dimension,
            format,
            sampler,
            is_storage: false,
            is_in_array: false,
        }
    }

    fn texture(&self) -> TextureDescription {
        let (shape, size) = match self.dimension {
            D1 => (TextureDimension::D1, [16, 1, 1]),
            D3 => (TextureDimension::D3, [16, 8, 8]),
            Cube | CubeArray => (TextureDimension::D2, [16, 16, 13]),
            _ => (TextureDimension::D2, [16, 8, 4]),
        };
        let (levels, samples) = match self.dimension {
            D1 => (1, 1),
            D2Multisampled => (1, 4),
            _ => (4, 1),
        };
        TextureDescription {
            levels,
            samples,
            ..TextureDescription::new(shape, self.format, size)
        }
    }

    pub fn bind(
        &self,
        device: &mut dyn Device,
        dispatch: &mut Dispatch<'_>,
    ) -> Result<Made, Error> {
        let description = self.texture();
        let texture = device.create_texture(&description)?;
        let aspect = if self.format.channels().packing == Packing::DepthStencil {
            Aspect::Depth
        } else {
            Aspect::All
        };
        for level in 0..description.levels {
            let region = Region {
                aspect,
                ..description.region(level)
            };
            let bytes = noise(level.into()).flat_map(|word| tame(self.format, word).to_le_bytes());
            device.write_texture(
                texture,
                &region,
                &Vec::from_iter(bytes.take(description.region_bytes(&region) as usize)),
            )?;
        }
        let whole = description.view(self.dimension);
        let first_level = u32::from(whole.levels > 1);
        let first_layer = u32::from(description.layers() > 1);
        let view = ViewDescription {
            first_level,
            levels: if self.is_storage {
                1
            } else {
                whole.levels - first_level
            },
            first_layer,
            layers: whole.layers.min(description.layers() - first_layer),
            ..whole
        };
        let view = device.create_view(texture, &view)?;
        let sampler = device.create_sampler(&self.sampler)?;
        dispatch
            .bind_element(1, 0, self.is_in_array.into(), view)
            .bind_sampler(1, 1, sampler);
        Ok(Made(texture, view.id, sampler.id))
    }

    fn scalar(&self) -> &'static str {
        match self.format.channels().numeric {
            Numeric::Uint => "u32",
            Numeric::Sint => "i32",
            _ => "f32",
        }
    }

    fn declarations(&self) -> String {
        let shape = match self.dimension {
            D1 => "1d",
            D2Array => "2d_array",
            D3 => "3d",
            Cube => "cube",
            CubeArray => "cube_array",
            D2Multisampled => "multisampled_2d",
            _ => "2d",
        };
        let format = self.format.name();
        let (ty, sampler) = match self.sampler.comparison {
            Some(_) => (format!("texture_depth_{shape}"), "sampler_comparison"),
            None if self.is_storage => (
                format!("texture_storage_{shape}<{format}, read_write>"),
                "sampler",
            ),
            None => (format!("texture_{shape}<{}>", self.scalar()), "sampler"),
        };
        let (enable, ty) = if self.is_in_array {
            (
                "enable wgpu_binding_array;",
                format!("binding_array<{ty}, 3>"),
            )
        } else {
            ("", ty)
        };
        format!(
            "{enable} @group(1) @binding(0) var image: {ty}; @group(1) @binding(1) var filters: {sampler};"
        )
    }

    fn probe(self, name: &str, body: &str) -> Probe {
        let tolerance = if self.format.channels().block_size() > 1 {
            COMPRESSION
        } else {
            FILTERING
        };
        Probe {
            name: format!("{name} of {:?} {}", self.dimension, self.format.name()),
            declarations: self.declarations(),
            body: format!("{PRELUDE} {body}"),
            scene: Some(self),
            tolerance: (self.scalar() == "f32").then_some(tolerance),
        }
    }

    fn call(self, call: &str) -> Probe {
        let SamplerDescription {
            address_modes: [mode, ..],
            mag_filter,
            ..
        } = self.sampler;
        self.probe(
            &format!("{call}, {mag_filter:?} and {mode:?},"),
            &format!("let result = vec4<{}>({call});", self.scalar()),
        )
    }
}

fn samplers() -> [SamplerDescription; 4] {
    use {AddressMode::*, Filter::*};
    let new = SamplerDescription::new;
    [
        new(Linear, Repeat),
        new(Nearest, MirrorRepeat),
        SamplerDescription {
            min_filter: Nearest,
            max_lod: 1.25,
            ..new(Linear, ClampToEdge)
        },
        SamplerDescription {
            border: BorderColor::OpaqueWhite,
            min_lod: 0.25,
            ..new(Linear, ClampToBorder)
        },
    ]
}

fn sampled(dimension: ViewDimension, sampler: SamplerDescription) -> Vec<Probe> {
    let (point, gradients, offset) = match dimension {
        D2 => ("p.xy", "p.zw / 2, p.wx / 4", ", vec2(-3, 2)"),
        D2Array => ("p.xy, i % 4", "p.zw / 2, p.wx / 4", ", vec2(7, -8)"),
        D3 => ("p.xyz", "p.zwx / 2, p.wxy / 4", ", vec3(1, -2, 3)"),
        Cube => ("direction", "p.zwx, p.wxy", ""),
        _ => ("direction, i % 5 / 2", "p.zwx, p.wxy", ""),
    };
    let colour = Scene::new(dimension, TextureFormat::Rgba32Float, sampler);
    let mut probes = vec![
        colour.call(&format!("textureSampleLevel(image, filters, {point}, 0)")),
        colour.call(&format!(
            "textureSampleLevel(image, filters, {point}, lod{offset})"
        )),
        colour.call(&format!(
            "textureSampleGrad(image, filters, {point}, {gradients})"
        )),
    ];
    if dimension != D3 {
        let comparison = Some(if sampler.mag_filter == Filter::Linear {
            Comparison::Less
        } else {
            Comparison::GreaterEqual
        });
        let depth = Scene::new(
            dimension,
            TextureFormat::Depth16Unorm,
            SamplerDescription {
                comparison,
                ..sampler
            },
        );
        probes.extend([
            colour.call(&format!(
                "textureGather(1, image, filters, {point}{offset})"
            )),
            depth.call(&format!(
                "textureSampleCompareLevel(image, filters, {point}, p.w{offset})"
            )),
            depth.call(&format!(
                "textureGatherCompare(image, filters, {point}, p.w)"
            )),
        ]);
    }
    probes
}

/// Integer coordinates inside a view, for the invocation `at`. No two invocations share a texel.
fn texel(dimension: ViewDimension, at: &str) -> String {
    match dimension {
        D1 => format!("{at} % 16"),
        D2Array => format!("vec2({at} % 8, {at} / 8 % 4), {at} / 32"),
        D3 => format!("vec3({at} % 8, {at} / 8 % 4, {at} / 32)"),
        _ => format!("vec2({at} % 8, {at} / 8 % 4)"),
    }
}

fn stored(dimension: ViewDimension, format: TextureFormat) -> Probe {
    let scene = Scene {
        is_storage: true,
        ..Scene::new(dimension, format, Default::default())
    };
    let value = match scene.scalar() {
        "f32" => "p * 1.01",
        "i32" => "vec4i(n) >> (n % 32)",
        _ => "n >> (n % 32)",
    };
    let [own, other] = ["i", "(i * 5 % 64)"].map(|at| texel(dimension, at));
    let body = format!(
        "if i < 12 {{ textureStore(image, {own}, {value}); }} textureBarrier(); let result = textureLoad(image, {other});"
    );
    scene.probe("textureStore", &body)
}

fn atomic(format: TextureFormat, name: &str) -> Probe {
    let scene = Scene {
        is_storage: true,
        ..Scene::new(D2Array, format, Default::default())
    };
    let (value, result) = match format {
        TextureFormat::R64Uint => (
            "u64(n.x) << 32 | u64(n.y)",
            "vec4(u32(texel.x), u32(texel.x >> 32), 0, 0)",
        ),
        TextureFormat::R32Sint => ("i32(n.x)", "texel"),
        _ => ("n.x", "texel"),
    };
    let [own, other] = ["(i / 2)", "i"].map(|at| texel(D2Array, at));
    let body = format!(
        "textureAtomic{name}(image, {own}, {value}); textureBarrier(); let texel = textureLoad(image, {other}); let result = {result};"
    );
    let probe = scene.probe(&format!("textureAtomic{name}"), &body);
    Probe {
        declarations: probe.declarations.replace("read_write", "atomic"),
        ..probe
    }
}

pub fn probes() -> Vec<Probe> {
    use TextureFormat::*;
    let (mut probes, linear) = (Vec::new(), samplers()[0]);
    for &format in TextureFormat::ALL
        .iter()
        .filter(|&&format| format != R64Uint)
    {
        let (scene, channels) = (Scene::new(D2, format, linear), format.channels());
        probes.push(scene.call("textureLoad(image, n.xy % 2, i % 2)"));
        probes.push(scene.call(match scene.scalar() {
            "f32" => "textureSampleLevel(image, filters, p.xy, lod)",
            _ => "textureGather(0, image, filters, p.xy)",
        }));
        if matches!(channels.packing, Packing::Plain | Packing::Reversed)
            && channels.numeric != Numeric::Srgb
        {
            probes.push(stored(D2, format));
        }
    }
    for dimension in [D2, D2Array, D3, Cube, CubeArray] {
        probes.extend(
            samplers()
                .into_iter()
                .flat_map(|sampler| sampled(dimension, sampler)),
        );
    }
    for (dimension, level) in [
        (D1, "0"),
        (D2Array, "0"),
        (D3, "0"),
        (D2Multisampled, "n.z % 4"),
    ] {
        probes.push(Scene::new(dimension, Rgba8Unorm, linear).call(&format!(
            "textureLoad(image, {}, {level})",
            texel(dimension, "i")
        )));
    }
    probes.extend([D1, D2Array, D3].map(|dimension| stored(dimension, Rgba16Float)));
    probes.extend(["Add", "And", "Or", "Xor", "Min", "Max"].map(|name| atomic(R32Uint, name)));
    probes.extend(
        [R32Sint, R64Uint]
            .into_iter()
            .flat_map(|format| ["Min", "Max"].map(|name| atomic(format, name))),
    );
    let in_array = Scene {
        is_in_array: true,
        ..Scene::new(D2, Rgba8Unorm, linear)
    };
    probes.push(in_array.call("textureSampleLevel(image[n.z % 3], filters, p.xy, lod)"));
    probes.push(in_array.call("textureLoad(image[n.z % 3], n.xy % 3, n.w % 2)"));
    probes
}
