//! A window to present to. Each frame is read back from the device and handed to the window system.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use hotshade::abi::Packing;
use hotshade_device::{TextureDescription, TextureDimension};
use parking_lot::Mutex;
use wgpu::hal::{self, SurfaceError};
use wgpu::rwh::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, RawDisplayHandle,
    RawWindowHandle, WindowHandle,
};
use wgpu::wgt::{self, TextureUses};

use super::resources::{Fence, Texture};
use super::{Api, Context, Native, convert};

#[derive(Clone, Copy)]
struct Window(RawDisplayHandle, RawWindowHandle);

// SAFETY: these are only names. wgpu's surfaces may be used from any thread, and so the handles that
// they are made from must allow that.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}

impl HasDisplayHandle for Window {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        // SAFETY: `Surface::new` requires that the handle outlives the surface, which owns this.
        Ok(unsafe { DisplayHandle::borrow_raw(self.0) })
    }
}

impl HasWindowHandle for Window {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        // SAFETY: as for the display.
        Ok(unsafe { WindowHandle::borrow_raw(self.1) })
    }
}

struct Configured {
    screen: softbuffer::Surface<Window, Window>,
    texture: Texture,
}

pub struct Surface {
    window: Window,
    configured: Mutex<Option<Configured>>,
}

impl fmt::Debug for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Surface").field(&self.window.1).finish()
    }
}

pub fn capabilities(can_draw: bool) -> hal::SurfaceCapabilities {
    use wgpu::TextureFormat::{Bgra8Unorm, Bgra8UnormSrgb, Rgba8Unorm, Rgba8UnormSrgb};
    let formats = [Bgra8UnormSrgb, Bgra8Unorm, Rgba8UnormSrgb, Rgba8Unorm];
    let drawing = if can_draw {
        TextureUses::COLOR_TARGET
    } else {
        TextureUses::empty()
    };
    hal::SurfaceCapabilities {
        formats: formats
            .map(|format| wgt::SurfaceFormatCapabilities {
                format,
                color_spaces: wgt::SurfaceColorSpaces::SRGB,
            })
            .into(),
        maximum_frame_latency: 1..=1,
        current_extent: None,
        usage: drawing
            | TextureUses::COPY_SRC
            | TextureUses::COPY_DST
            | TextureUses::STORAGE_WRITE_ONLY,
        present_modes: vec![wgpu::PresentMode::Fifo, wgpu::PresentMode::Immediate],
        composite_alpha_modes: vec![wgpu::CompositeAlphaMode::Opaque],
    }
}

fn window_error(error: softbuffer::SoftBufferError) -> SurfaceError {
    tracing::error!(%error, "the window system refused");
    SurfaceError::Lost
}

impl Surface {
    /// # Safety
    ///
    /// Both handles must stay valid for as long as the surface lives.
    pub unsafe fn new(display: RawDisplayHandle, window: RawWindowHandle) -> Self {
        Self {
            window: Window(display, window),
            configured: Mutex::new(None),
        }
    }

    pub fn present(&self, native: &Native, texture: Texture) -> Result<(), SurfaceError> {
        let texels =
            native.with_device(|device| texture.read(device, &texture.description.region(0)))?;
        let is_reversed = texture.description.format.channels().packing == Packing::Reversed;
        let mut configured = self.configured.lock();
        let mut pixels = configured
            .as_mut()
            .ok_or(SurfaceError::Outdated)?
            .screen
            .buffer_mut()
            .map_err(window_error)?;
        for (pixel, &[first, green, third, _]) in pixels.iter_mut().zip(texels.as_chunks().0) {
            *pixel = u32::from_le_bytes(if is_reversed {
                [first, green, third, 0]
            } else {
                [third, green, first, 0]
            });
        }
        pixels.present().map_err(window_error)
    }

    fn forget_configuration(&self, native: &Native) {
        if let Some(old) = self.configured.lock().take() {
            native.release(|device| device.destroy_texture(old.texture.id));
        }
    }
}

impl hal::Surface for Surface {
    type A = Api;

    unsafe fn configure(
        &self,
        context: &Context,
        wanted: &hal::SurfaceConfiguration,
    ) -> Result<(), SurfaceError> {
        self.forget_configuration(&context.0);
        let wgpu::Extent3d { width, height, .. } = wanted.extent;
        let (Some(format), Some(columns), Some(rows)) = (
            convert::texture_format(wanted.format),
            NonZeroU32::new(width),
            NonZeroU32::new(height),
        ) else {
            return Err(SurfaceError::Other(
                "a surface cannot have this format or size",
            ));
        };
        let display = softbuffer::Context::new(self.window).map_err(window_error)?;
        let mut screen = softbuffer::Surface::new(&display, self.window).map_err(window_error)?;
        screen.resize(columns, rows).map_err(window_error)?;
        let description = TextureDescription::new(TextureDimension::D2, format, [width, height, 1]);
        let id = context
            .0
            .with_device(|device| device.create_texture(&description))?;
        *self.configured.lock() = Some(Configured {
            screen,
            texture: Texture { id, description },
        });
        Ok(())
    }

    unsafe fn unconfigure(&self, context: &Context) {
        self.forget_configuration(&context.0);
    }

    unsafe fn acquire_texture(
        &self,
        _: Option<Duration>,
        _: &Fence,
    ) -> Result<hal::AcquiredSurfaceTexture<Api>, SurfaceError> {
        let texture = self
            .configured
            .lock()
            .as_ref()
            .ok_or(SurfaceError::Outdated)?
            .texture;
        Ok(hal::AcquiredSurfaceTexture {
            texture,
            suboptimal: false,
        })
    }

    unsafe fn discard_texture(&self, _: Texture) {}
}
