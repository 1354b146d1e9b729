//! Draws with the shaders that llc made of `stages.cl`, checked against WebGPU's definitions.

mod merging;
mod rasterising;
pub mod stages;
mod stops;

use hotshade_device::*;
use hotshade_emulator::Emulator;
use hotshade_isa::abi::*;
use hotshade_isa::rdna::{self, Generation, Operand, Processor};
use hotshade_isa::{Target, pal};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::program::{bytes, words};

pub const SIZE: u32 = 16;

/// A position in clip space, and a colour.
type Vertex = [[f32; 4]; 2];

/// A vertex at a point of the framebuffer.
fn at(x: f32, y: f32, depth: f32, color: [f32; 4]) -> Vertex {
    [
        [
            2.0 * x / SIZE as f32 - 1.0,
            1.0 - 2.0 * y / SIZE as f32,
            depth,
            1.0,
        ],
        color,
    ]
}

/// A counter-clockwise triangle that covers every pixel.
fn everywhere(depth: f32, color: [f32; 4]) -> [Vertex; 3] {
    [[0.0, 0.0], [0.0, 32.0], [32.0, 0.0]].map(|[x, y]| at(x, y, depth, color))
}

fn pixels() -> impl Iterator<Item = [u32; 2]> {
    (0..SIZE * SIZE).map(|index| [index % SIZE, index / SIZE])
}

#[track_caller]
fn assert_near(got: [f32; 4], wanted: [f32; 4], tolerance: f32) {
    assert!(
        got.iter()
            .zip(wanted)
            .all(|(got, wanted)| (got - wanted).abs() <= tolerance),
        "{got:?}, not {wanted:?}"
    );
}

fn vertex_settings(change: impl FnOnce(&mut VertexSettings)) -> StageSettings {
    let mut settings = VertexSettings::default();
    settings.attributes =
        Vec::from([0, 1].map(|location| {
            VertexAttribute::new(location, 0, 16 * location, VertexFormat::Float32x4)
        }));
    settings.parameters = vec![Varying::Location(0)];
    change(&mut settings);
    StageSettings::Vertex(settings)
}

fn fragment_settings(change: impl FnOnce(&mut FragmentSettings)) -> StageSettings {
    let mut settings = FragmentSettings::default();
    settings.inputs.insert(PixelInput::PerspectiveCenter);
    settings.parameters = vec![(Varying::Location(0), Delivery::Interpolated)];
    settings.colors[0] = ExportFormat::Rgba32;
    change(&mut settings);
    StageSettings::Fragment(settings)
}

struct Loaded(KernelId, Reflection);

#[derive(Clone, Copy)]
struct Image {
    texture: TextureId,
    description: TextureDescription,
    view: View,
}

/// An emulator, and llc's object file.
pub struct Bench {
    pub device: Emulator,
    object: Vec<u8>,
}

impl Bench {
    pub fn with_object(generation: Generation, object: Vec<u8>) -> Self {
        let device = Emulator::new(generation.representative());
        Self { device, object }
    }

    pub fn recorded(generation: Generation) -> Self {
        Self::with_object(generation, crate::witnesses::read(generation, "stages.o"))
    }

    pub fn new() -> Self {
        Self::recorded(Generation::Rdna3)
    }

    fn code(&self, name: &str) -> Vec<u32> {
        let file = object::File::parse(&*self.object).unwrap();
        let symbol = file.symbol_by_name(name).unwrap();
        let section = file
            .section_by_index(symbol.section_index().unwrap())
            .unwrap();
        words(
            section
                .data_range(symbol.address(), symbol.size())
                .unwrap()
                .unwrap(),
        )
    }

    fn load_code(&mut self, code: &[u32], settings: StageSettings) -> Result<Loaded, Error> {
        let target = self.device.target();
        let mut shader = pal::Shader::new(Processor::of(target).unwrap(), "main", code, &settings);
        (shader.vgprs, shader.sgprs, shader.scratch_bytes) = (64, Operand::SGPRS.into(), 176);
        let stage = if matches!(settings, StageSettings::Vertex(_)) {
            Stage::Vertex
        } else {
            Stage::Fragment
        };
        let reflection = Reflection::new(target, "main".into(), stage, [0; 3]);
        Ok(Loaded(
            self.device.load(&pal::write(&shader), &reflection)?,
            reflection,
        ))
    }

    fn load(&mut self, name: &str, settings: StageSettings) -> Loaded {
        self.load_code(&self.code(name), settings).unwrap()
    }

    /// The shaders that pass a colour on.
    fn plain(&mut self) -> [Loaded; 2] {
        [
            self.load("vs_color", vertex_settings(|_| {})),
            self.load("ps_color", fragment_settings(|_| {})),
        ]
    }

    fn image_like(&mut self, description: TextureDescription, dimension: ViewDimension) -> Image {
        let texture = self.device.create_texture(&description).unwrap();
        let view = self
            .device
            .create_view(texture, &description.view(dimension))
            .unwrap();
        Image {
            texture,
            description,
            view,
        }
    }

    fn image(&mut self, format: TextureFormat, samples: u32) -> Image {
        let description = TextureDescription {
            samples,
            ..TextureDescription::new(TextureDimension::D2, format, [SIZE, SIZE, 1])
        };
        self.image_like(
            description,
            if samples == 1 {
                ViewDimension::D2
            } else {
                ViewDimension::D2Multisampled
            },
        )
    }

    fn floats(&mut self, samples: u32) -> Image {
        self.image(TextureFormat::Rgba32Float, samples)
    }

    fn clear(&mut self, image: Image, value: ClearValue) {
        self.device.clear(image.view.into(), value).unwrap();
    }

    fn bytes(&mut self, image: Image, aspect: Aspect) -> Vec<u8> {
        let region = Region {
            aspect,
            ..image.description.region(0)
        };
        let mut bytes = vec![0; image.description.region_bytes(&region) as usize];
        self.device
            .read_texture(image.texture, &region, &mut bytes)
            .unwrap();
        bytes
    }

    /// Every sample of a target of floats.
    fn colors(&mut self, image: Image) -> Vec<[f32; 4]> {
        words(&self.bytes(image, Aspect::All))
            .as_chunks()
            .0
            .iter()
            .map(|texel| texel.map(f32::from_bits))
            .collect()
    }

    fn depths(&mut self, image: Image) -> Vec<f32> {
        words(&self.bytes(image, Aspect::Depth))
            .into_iter()
            .map(f32::from_bits)
            .collect()
    }

    fn set_vertices(&mut self, draw: &mut Draw<'_>, vertices: &[Vertex]) {
        let data = bytes(&Vec::from_iter(
            vertices
                .as_flattened()
                .as_flattened()
                .iter()
                .map(|part| part.to_bits()),
        ));
        draw.vertex_buffer(0, self.device.upload(&data).unwrap(), data.len() as u64, 32);
    }

    fn try_draw(&mut self, draw: &mut Draw<'_>, vertices: &[Vertex]) -> Result<u64, Error> {
        self.set_vertices(draw, vertices);
        draw.run(
            &mut self.device,
            Vertices::direct(0..vertices.len() as u32, 0..1),
        )
    }

    #[track_caller]
    fn draw(&mut self, draw: &mut Draw<'_>, vertices: &[Vertex]) -> u64 {
        self.try_draw(draw, vertices)
            .unwrap_or_else(|error| panic!("{error}"))
    }
}

fn draw_with<'a>([vertex, fragment]: &'a [Loaded; 2], target: Image) -> Draw<'a> {
    let mut draw = Draw::new((vertex.0, &vertex.1), Some((fragment.0, &fragment.1)));
    draw.color(0, target.view);
    draw
}

/// Each instruction of `code`, and its place in words.
pub fn instructions(generation: Generation, code: &[u32]) -> Vec<(usize, rdna::Decoded)> {
    let decode =
        |at: usize| (at < code.len()).then(|| (at, rdna::decode(generation, &code[at..]).unwrap()));
    std::iter::successors(decode(0), |(at, decoded)| decode(at + decoded.words)).collect()
}
