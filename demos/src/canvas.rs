//! The texture that a frame is drawn to.

use std::sync::mpsc;

use anyhow::Result;
use wgpu::{BufferUsages, TextureUsages};

use crate::{Gpu, Picture, render};

/// It holds sRGB values in a format that does not convert them, as Vello and egui both want.
pub struct Canvas {
    pub(crate) texture: wgpu::Texture,
    pub(crate) view: wgpu::TextureView,
    pub(crate) size: [u32; 2],
}

impl Canvas {
    pub(crate) const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

    /// One of this width and height.
    pub fn new(gpu: &Gpu, size: [u32; 2]) -> Self {
        let mut usage = TextureUsages::STORAGE_BINDING
            | TextureUsages::TEXTURE_BINDING
            | TextureUsages::COPY_SRC;
        usage.set(TextureUsages::RENDER_ATTACHMENT, gpu.can_draw());
        let texture = gpu
            .device
            .create_texture(&render::flat_texture(size, Self::FORMAT, usage));
        Self {
            view: texture.create_view(&Default::default()),
            texture,
            size,
        }
    }

    /// Waits for the frame, and copies it to the host.
    pub fn read(&self, gpu: &Gpu) -> Result<Picture> {
        let [width, height] = self.size;
        let pitch = (4 * width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = render::empty_buffer(
            gpu,
            u64::from(pitch) * u64::from(height),
            BufferUsages::COPY_DST | BufferUsages::MAP_READ,
        );
        let rows = wgpu::TexelCopyBufferInfo {
            buffer: &buffer,
            layout: wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(pitch),
                ..Default::default()
            },
        };
        gpu.submit(|encoder| {
            encoder.copy_texture_to_buffer(self.texture.as_image_copy(), rows, self.texture.size())
        });
        let (sender, mapped) = mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |outcome| {
            _ = sender.send(outcome)
        });
        gpu.finish()?;
        mapped.recv()??;
        let bytes = buffer.get_mapped_range(..)?;
        let rows = bytes
            .chunks(pitch as usize)
            .map(|row| &row[..4 * width as usize]);
        let rgb = rows
            .flat_map(|row| row.chunks(4))
            .flat_map(|pixel| &pixel[..3]);
        Ok(Picture {
            size: self.size,
            rgb: rgb.copied().collect(),
        })
    }
}
