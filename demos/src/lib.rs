//! Ordinary wgpu programs that show Hotshade at work. Only [`Gpu`] knows what runs them.

mod canvas;
mod gpu;
mod hitch;
mod overlay;
mod pathtracer;
mod picture;
mod poster;
mod random;
mod render;
mod scene;
pub mod window;

use std::fmt;

use anyhow::{Result, ensure};
use clap::ValueEnum;

pub use canvas::Canvas;
pub use gpu::{Gpu, SharedDevice};
pub use picture::Picture;

/// Which demo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Name {
    /// A path tracer in a compute shader
    Pathtracer,
    /// A poster that the Vello renderer draws
    Vello,
    /// A lit, textured and shadowed scene, under an egui panel
    Scene,
    /// How long frames wait for hundreds of new materials
    Hitch,
}

/// What can be chosen about a picture.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// In pixels. The height is 9/16 of it.
    pub width: u32,
    /// The path tracer's paths for each pixel.
    pub samples: u32,
}

/// What a frame in a window has, and a still picture lacks.
pub struct Live {
    seconds: f32,
    events: Vec<egui::Event>,
}

/// A demo whose pipelines are ready.
pub trait Demo {
    /// Submits one frame.
    fn draw(&mut self, gpu: &Gpu, canvas: &Canvas, live: Option<&Live>) -> Result<()>;

    /// Lines about what it has measured.
    fn findings(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Settings {
    /// The command's defaults.
    pub const DEFAULT: Self = Self {
        width: 640,
        samples: 32,
    };

    /// The width and the height.
    pub fn size(self) -> [u32; 2] {
        [self.width, self.width * 9 / 16]
    }
}

impl Name {
    /// Not every device runs render pipelines.
    pub fn runs_on(self, gpu: &Gpu) -> bool {
        gpu.can_draw() || matches!(self, Self::Pathtracer | Self::Vello)
    }

    /// Makes the demo's pipelines and assets.
    pub fn start(self, gpu: &Gpu, settings: Settings) -> Result<Box<dyn Demo>> {
        ensure!(
            self.runs_on(gpu),
            "`{self}` needs render pipelines, and {} runs only compute pipelines; \
             use `--device emulator --target gfx1100` or `--device driver`",
            gpu.name()
        );
        let demo: Box<dyn Demo> = match self {
            Self::Pathtracer => Box::new(pathtracer::Pathtracer::new(gpu, settings.samples)),
            Self::Vello => Box::new(poster::Poster::new(gpu)?),
            Self::Scene => Box::new(scene::Scene::new(gpu)?),
            Self::Hitch => Box::new(hitch::Hitch::new(gpu)?),
        };
        gpu.finish()?;
        Ok(demo)
    }

    /// Starts the demo, and draws its still picture.
    pub fn render(self, gpu: &Gpu, settings: Settings) -> Result<Picture> {
        self.start(gpu, settings)?.still(gpu, settings)
    }
}

impl dyn Demo {
    /// Draws the picture that is the same on every run, and reads it back.
    pub fn still(&mut self, gpu: &Gpu, settings: Settings) -> Result<Picture> {
        let canvas = Canvas::new(gpu, settings.size());
        self.draw(gpu, &canvas, None)?;
        canvas.read(gpu)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
