//! The permutations of `material.wgsl`, and when each first appears.

use std::ops::Range;

use crate::{Canvas, Gpu, render};

/// Each override, and how many values it takes.
const CHOICES: [(&str, u32); 4] = [("FINISH", 4), ("PATTERN", 6), ("RELIEF", 3), ("RIM", 3)];

pub const COUNT: u32 = CHOICES[0].1 * CHOICES[1].1 * CHOICES[2].1 * CHOICES[3].1;
pub const FRAMES: usize = 80;

/// As a player enters rooms: a frame, and how many materials have appeared by its end.
const ARRIVALS: [(usize, u32); 9] = [
    (3, 18),
    (10, 27),
    (16, 54),
    (24, 63),
    (30, 108),
    (41, 126),
    (47, 153),
    (55, 162),
    (62, COUNT),
];

pub const BACKGROUND: wgpu::LoadOp<wgpu::Color> = wgpu::LoadOp::Clear(wgpu::Color {
    r: 0.06,
    g: 0.065,
    b: 0.1,
    a: 1.0,
});

/// How many have appeared before this frame.
pub fn before(frame: usize) -> u32 {
    ARRIVALS
        .iter()
        .rfind(|arrival| arrival.0 < frame)
        .map_or(0, |arrival| arrival.1)
}

pub fn arriving(frame: usize) -> Range<u32> {
    before(frame)..before(frame + 1)
}

pub struct Materials {
    device: wgpu::Device,
    module: wgpu::ShaderModule,
}

impl Materials {
    pub fn new(gpu: &Gpu) -> Self {
        let module = gpu
            .device
            .create_shader_module(wgpu::include_wgsl!("material.wgsl"));
        Self {
            device: gpu.device.clone(),
            module,
        }
    }

    pub fn pipeline(&self, material: u32) -> wgpu::RenderPipeline {
        // A stride with no factor in common with the count, so that neighbours differ in every way.
        let mut rest = material * 125 % COUNT;
        self.create(&CHOICES.map(|(name, values)| {
            let value = rest % values;
            rest /= values;
            (name, value.into())
        }))
    }

    /// A grey ball, for a material that is not ready.
    pub fn placeholder(&self) -> wgpu::RenderPipeline {
        self.create(&[("IS_PLACEHOLDER", 1.0)])
    }

    fn create(&self, constants: &[(&str, f64)]) -> wgpu::RenderPipeline {
        let targets = [Some(wgpu::ColorTargetState {
            blend: Some(wgpu::BlendState::ALPHA_BLENDING),
            ..Canvas::FORMAT.into()
        })];
        let mut fragment = render::fragment(&self.module, &targets);
        fragment.compilation_options.constants = constants;
        let mut descriptor = render::pipeline(&self.module, "place");
        descriptor.primitive.topology = wgpu::PrimitiveTopology::TriangleStrip;
        descriptor.fragment = Some(fragment);
        self.device.create_render_pipeline(&descriptor)
    }
}

/// Draws each material's ball with the pipeline that comes with it.
pub fn draw<'a>(
    gpu: &Gpu,
    canvas: &Canvas,
    load: wgpu::LoadOp<wgpu::Color>,
    balls: impl Iterator<Item = (u32, &'a wgpu::RenderPipeline)>,
) {
    gpu.submit(|encoder| {
        let mut pass = render::pass(encoder, &canvas.view, load);
        for (material, pipeline) in balls {
            pass.set_pipeline(pipeline);
            pass.draw(0..4, material..material + 1);
        }
    });
}
