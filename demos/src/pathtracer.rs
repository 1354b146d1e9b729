//! A path tracer, as one compute shader and the few calls that launch it.

use anyhow::Result;
use hotshade::Pipeline;
use hotshade_device::{Device, Dispatch, Workgroups};

/// The shader, which holds the scene too.
pub const SOURCE: &str = include_str!("pathtracer.wgsl");

/// What to render.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Frame {
    pub width: u32,
    pub height: u32,
    /// Paths for each pixel.
    pub samples: u32,
}

/// Runs the compiled [`SOURCE`], and returns rows of sRGB pixels with alpha, from the top.
pub fn render(device: &mut dyn Device, pipeline: &Pipeline, frame: Frame) -> Result<Vec<u8>> {
    let reflection = pipeline.reflection();
    let kernel = device.load(pipeline.code_object(), reflection)?;
    let parameters = [frame.width, frame.height, frame.samples].map(u32::to_le_bytes);
    let parameters = parameters.as_flattened();
    let picture_bytes = 4 * u64::from(frame.width) * u64::from(frame.height);
    let (uniforms, picture) = (device.upload(parameters)?, device.allocate(picture_bytes)?);

    let [x, y, _] = reflection.workgroup_size;
    let workgroups = [frame.width.div_ceil(x), frame.height.div_ceil(y), 1];
    Dispatch::new(reflection)
        .bind(0, 0, uniforms, parameters.len() as u64)
        .bind(0, 1, picture, picture_bytes)
        .launch(device, kernel, Workgroups::Direct(workgroups))?;
    Ok(device.download(picture, picture_bytes as usize)?)
}
