//! egui, drawn over a frame by egui-wgpu.

use anyhow::Result;
use egui_wgpu::{Renderer, RendererOptions, ScreenDescriptor};

use crate::{Canvas, Gpu, Live, render};

/// A canvas is this many of egui's points high, whatever its size.
const HEIGHT: f32 = 360.0;

pub fn pixels_per_point([_, height]: [u32; 2]) -> f32 {
    // egui's font atlas has a limit, and its glyphs need a pixel.
    (height as f32 / HEIGHT).clamp(0.25, 8.0)
}

pub struct Overlay {
    context: egui::Context,
    renderer: Renderer,
}

impl Overlay {
    pub fn new(gpu: &Gpu) -> Self {
        let context = egui::Context::default();
        context.set_visuals(egui::Visuals {
            override_text_color: Some(egui::Color32::from_gray(230)),
            ..egui::Visuals::dark()
        });
        let options = RendererOptions {
            msaa_samples: 1,
            ..Default::default()
        };
        let renderer = gpu.timed(|| Renderer::new(&gpu.device, Canvas::FORMAT, options));
        Self { context, renderer }
    }

    pub fn draw(
        &mut self,
        gpu: &Gpu,
        canvas: &Canvas,
        live: Option<&Live>,
        ui: impl FnMut(&mut egui::Ui),
    ) -> Result<()> {
        // egui-wgpu panics once the device is lost.
        gpu.check()?;
        let screen = ScreenDescriptor {
            size_in_pixels: canvas.size,
            pixels_per_point: pixels_per_point(canvas.size),
        };
        let points = canvas
            .size
            .map(|pixels| pixels as f32 / screen.pixels_per_point);
        let mut input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_max(egui::Pos2::ZERO, points.into())),
            time: Some(live.map_or(0.0, |live| live.seconds.into())),
            events: live.map_or(Vec::new(), |live| live.events.clone()),
            ..Default::default()
        };
        input
            .viewports
            .entry(input.viewport_id)
            .or_default()
            .native_pixels_per_point = Some(screen.pixels_per_point);
        let mut output = self.context.run_ui(input, ui);
        let meshes = self
            .context
            .tessellate(output.shapes, output.pixels_per_point);
        let (device, queue, renderer) = (&gpu.device, &gpu.queue, &mut self.renderer);
        for (id, changes) in output.textures_delta.set.drain() {
            changes
                .iter()
                .for_each(|change| renderer.update_texture(device, queue, id, change));
        }
        gpu.submit(|encoder| {
            // Only paint callbacks would give command buffers.
            renderer.update_buffers(device, queue, encoder, &meshes, &screen);
            let mut pass =
                render::pass(encoder, &canvas.view, wgpu::LoadOp::Load).forget_lifetime();
            renderer.render(&mut pass, &meshes, &screen);
        });
        output
            .textures_delta
            .free
            .drain()
            .for_each(|id| renderer.free_texture(&id));
        Ok(())
    }
}
