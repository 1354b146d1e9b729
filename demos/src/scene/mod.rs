//! A lit, textured and shadowed scene with physically based materials, under an egui panel.

mod mesh;
mod objects;
mod passes;
mod pipelines;
mod textures;

use anyhow::Result;
use egui::{Color32, Slider};
use glam::{Vec3, vec3};

use crate::overlay::Overlay;
use crate::{Canvas, Demo, Gpu, Live};
use passes::Passes;

/// What the panel sets.
pub struct Controls {
    /// In degrees.
    sun_height: f32,
    roughness: f32,
    metalness: f32,
    exposure: f32,
    has_shadows: bool,
}

pub struct Scene {
    passes: Passes,
    overlay: Overlay,
    controls: Controls,
}

impl Controls {
    /// The direction towards it.
    fn sun(&self) -> Vec3 {
        let (sine, cosine) = self.sun_height.to_radians().sin_cos();
        vec3(0.96 * cosine, sine, 0.28 * cosine)
    }

    fn panel(&mut self, ui: &mut egui::Ui) {
        let frame = egui::Frame::new()
            .fill(Color32::from_rgba_unmultiplied(16, 18, 30, 215))
            .corner_radius(6)
            .inner_margin(8)
            .outer_margin(8);
        frame.show(ui, |ui| {
            ui.spacing_mut().slider_width = 56.0;
            ui.spacing_mut().item_spacing = egui::vec2(6.0, 1.0);
            ui.visuals_mut().slider_trailing_fill = true;
            ui.heading("Hotshade");
            let sliders = [
                ("Sun", &mut self.sun_height, 8.0..=70.0),
                ("Roughness", &mut self.roughness, 0.05..=1.0),
                ("Metal", &mut self.metalness, 0.0..=1.0),
                ("Exposure", &mut self.exposure, 0.2..=2.0),
            ];
            for (name, value, range) in sliders {
                ui.add(Slider::new(value, range).show_value(false).text(name));
            }
            ui.checkbox(&mut self.has_shadows, "Shadows");
        });
    }
}

impl Scene {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let controls = Controls {
            sun_height: 24.0,
            roughness: 0.26,
            metalness: 1.0,
            exposure: 0.8,
            has_shadows: true,
        };
        Ok(Self {
            passes: Passes::new(gpu, &controls)?,
            overlay: Overlay::new(gpu),
            controls,
        })
    }
}

impl Demo for Scene {
    fn draw(&mut self, gpu: &Gpu, canvas: &Canvas, live: Option<&Live>) -> Result<()> {
        self.passes.draw(
            gpu,
            canvas,
            &self.controls,
            live.map_or(0.0, |live| live.seconds),
        );
        self.overlay
            .draw(gpu, canvas, live, |ui| self.controls.panel(ui))
    }
}
