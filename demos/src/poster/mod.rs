//! A poster that Vello draws, with curves, strokes, gradients, clips, images and text.

mod balloon;
mod images;
mod landscape;

use anyhow::{Context, Result, anyhow};
use skrifa::MetadataProvider;
use skrifa::instance::{LocationRef, Size};
use vello::kurbo::{Affine, Join, Shape, Stroke};
use vello::peniko::{Blob, BrushRef, Color, Fill, FontData, Gradient, ImageBrush, Style};
use vello::{AaConfig, AaSupport, Glyph, RenderParams, Renderer, RendererOptions, Scene};

use crate::{Canvas, Demo, Gpu, Live};

/// The poster's own units.
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 360.0;

pub struct Poster {
    renderer: Renderer,
    font: FontData,
    moon: ImageBrush,
    quilt: ImageBrush,
}

/// From `0xRRGGBB`.
const fn rgb(hex: u32) -> Color {
    let [_, red, green, blue] = hex.to_be_bytes();
    Color::from_rgb8(red, green, blue)
}

fn fill<'a>(scene: &mut Scene, place: Affine, brush: impl Into<BrushRef<'a>>, shape: &impl Shape) {
    scene.fill(Fill::NonZero, place, brush, None, shape);
}

/// Even steps, from `top` to `bottom`.
fn downwards<const N: usize>(top: f64, bottom: f64, colors: [Color; N]) -> Gradient {
    Gradient::new_linear((0.0, top), (0.0, bottom)).with_stops(colors)
}

impl Poster {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let options = RendererOptions {
            antialiasing_support: AaSupport::area_only(),
            ..Default::default()
        };
        let renderer = gpu
            .timed(|| Renderer::new(&gpu.device, options))
            .map_err(|error| anyhow!("Vello could not start: {error}"))?;
        let fonts = egui::FontDefinitions::default();
        let name = fonts.families[&egui::FontFamily::Proportional]
            .first()
            .context("egui has no font")?;
        let font = FontData::new(Blob::new(fonts.font_data[name].font.clone()), 0);
        Ok(Self {
            renderer,
            font,
            moon: images::moon(),
            quilt: images::quilt(),
        })
    }

    /// One line of text, from the origin of `place` along its x axis.
    fn write<'a>(
        &self,
        scene: &'a mut Scene,
        place: Affine,
        size: f32,
        brush: impl Into<BrushRef<'a>>,
        weight: f64,
        text: &str,
    ) -> Result<()> {
        let font = skrifa::FontRef::new(self.font.data.data())?;
        let characters = font.charmap();
        let metrics = font.glyph_metrics(Size::new(size), LocationRef::default());
        let glyphs = text
            .chars()
            .filter_map(|character| characters.map(character))
            .scan(0.0, |pen, id| {
                let glyph = Glyph {
                    id: id.to_u32(),
                    x: *pen,
                    y: 0.0,
                };
                *pen += metrics.advance_width(id)? + weight as f32;
                Some(glyph)
            });
        let (glyphs, brush) = (Vec::from_iter(glyphs), brush.into());
        // The font is light, so a stroke around each glyph gives it weight.
        for style in [
            Style::Fill(Fill::NonZero),
            Style::Stroke(Stroke::new(weight).with_join(Join::Round)),
        ] {
            let run = scene
                .draw_glyphs(&self.font)
                .transform(place)
                .font_size(size);
            run.brush(brush).draw(&style, glyphs.iter().copied());
        }
        Ok(())
    }

    fn compose(&self, seconds: f64) -> Result<Scene> {
        let mut scene = Scene::new();
        landscape::draw(&mut scene, &self.moon, seconds);
        balloon::draw_all(&mut scene, &self.quilt, seconds);
        let title = downwards(-36.0, 2.0, [rgb(0xfffbe8), rgb(0xffd27a), rgb(0xff8f6b)]);
        self.write(
            &mut scene,
            Affine::translate((26.0, 62.0)),
            46.0,
            &title,
            2.2,
            "Hotshade",
        )?;
        let line = "Vello's compute shaders, as machine code";
        self.write(
            &mut scene,
            Affine::translate((29.0, 82.0)),
            11.5,
            rgb(0xf6dcf0),
            0.25,
            line,
        )?;
        Ok(scene)
    }
}

impl Demo for Poster {
    fn draw(&mut self, gpu: &Gpu, canvas: &Canvas, live: Option<&Live>) -> Result<()> {
        let [width, height] = canvas.size;
        let scale = f64::min(f64::from(width) / WIDTH, f64::from(height) / HEIGHT);
        let fitted = Affine::translate((-WIDTH / 2.0, -HEIGHT / 2.0))
            .then_scale(scale)
            .then_translate((f64::from(width) / 2.0, f64::from(height) / 2.0).into());
        let mut scene = Scene::new();
        scene.push_clip_layer(
            Fill::NonZero,
            fitted,
            &vello::kurbo::Rect::new(0.0, 0.0, WIDTH, HEIGHT),
        );
        scene.append(
            &self.compose(live.map_or(0.0, |live| live.seconds.into()))?,
            Some(fitted),
        );
        scene.pop_layer();
        let parameters = RenderParams {
            base_color: Color::BLACK,
            width,
            height,
            antialiasing_method: AaConfig::Area,
        };
        let drawn = self.renderer.render_to_texture(
            &gpu.device,
            &gpu.queue,
            &scene,
            &canvas.view,
            &parameters,
        );
        drawn.map_err(|error| anyhow!("Vello could not draw: {error}"))
    }
}
