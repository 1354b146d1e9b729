//! Hundreds of materials appear during play, over a plot of how long each frame waited for them.

mod materials;
mod plays;
mod plot;

use anyhow::Result;

use crate::overlay::Overlay;
use crate::{Canvas, Demo, Gpu, Live};
use materials::{FRAMES, Materials};
use plays::{Play, milliseconds};

/// A window replays the measured frames this slowly, and rests before it starts again.
const REPLAYED_PER_SECOND: f32 = 12.0;
const REST: usize = 36;

pub struct Hitch {
    plays: [Play; 3],
    pipelines: Vec<wgpu::RenderPipeline>,
    overlay: Overlay,
}

impl Hitch {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let plays = plays::measure(gpu)?;
        let pipelines = gpu.timed(|| {
            let materials = Materials::new(gpu);
            (0..materials::COUNT)
                .map(|material| materials.pipeline(material))
                .collect()
        });
        Ok(Self {
            plays,
            pipelines,
            overlay: Overlay::new(gpu),
        })
    }
}

impl Demo for Hitch {
    fn draw(&mut self, gpu: &Gpu, canvas: &Canvas, live: Option<&Live>) -> Result<()> {
        let frames = live.map_or(FRAMES, |live| {
            (live.seconds * REPLAYED_PER_SECOND) as usize % (FRAMES + REST)
        });
        materials::draw(
            gpu,
            canvas,
            materials::BACKGROUND,
            (0..materials::before(frames)).zip(&self.pipelines),
        );
        self.overlay
            .draw(gpu, canvas, live, |ui| plot::draw(ui, &self.plays, frames))
    }

    fn findings(&self) -> Vec<String> {
        let heading = format!(
            "{} materials appear in {FRAMES} frames, each time from an empty cache:",
            materials::COUNT
        );
        let lines = self.plays.iter().map(|play| {
            let worst = milliseconds(play.worst());
            let total = milliseconds(play.waits.iter().sum());
            format!(
                "  {}: the longest wait is {worst:.2} ms, of {total:.1} ms in all; {}",
                play.title, play.remark
            )
        });
        std::iter::once(heading).chain(lines).collect()
    }
}
