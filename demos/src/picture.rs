//! A frame on the host.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// An opaque sRGB picture.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    /// The width and the height.
    pub size: [u32; 2],
    /// Three bytes a pixel, in rows from the top.
    pub rgb: Vec<u8>,
}

impl Picture {
    /// The peak signal-to-noise ratio in decibels: infinite for equal pictures, and zero if their
    /// sizes differ.
    pub fn psnr(&self, other: &Self) -> f64 {
        if self.size != other.size {
            return 0.0;
        }
        let errors = self
            .rgb
            .iter()
            .zip(&other.rgb)
            .map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2));
        10.0 * (255.0 * 255.0 * self.rgb.len() as f64 / errors.sum::<f64>()).log10()
    }

    /// Writes it as a PNG file.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgb);

        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.rgb)?;
        writer.finish()?;
        fs::write(path, file).with_context(|| format!("cannot write {}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn psnr_follows_its_definition() {
        let grey = |width, level| Picture {
            size: [width, 1],
            rgb: vec![level; 3 * width as usize],
        };
        assert!((grey(2, 7).psnr(&grey(2, 8)) - 48.13).abs() < 0.01);
        assert_eq!(grey(2, 7).psnr(&grey(2, 7)), f64::INFINITY);
        assert_eq!(grey(2, 7).psnr(&grey(3, 7)), 0.0);
    }
}
