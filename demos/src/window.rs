//! Shows a demo live, through a `wgpu::Surface`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use wgpu::util::TextureBlitter;
use wgpu::{CurrentSurfaceTexture, TextureUsages};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{MouseButton, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowId};

use crate::{Canvas, Demo, Gpu, Live, overlay};

/// Not every surface waits for the display.
const SHORTEST_FRAME: Duration = Duration::from_millis(8);

/// Runs until the window is closed or Escape is pressed.
pub fn show(gpu: &Gpu, demo: &mut dyn Demo, title: &str, size: [u32; 2]) -> Result<()> {
    let events = EventLoop::new().context("cannot open a window")?;
    let now = Instant::now();
    let mut show = Show {
        gpu,
        demo,
        title,
        size,
        screen: None,
        pointer: egui::Pos2::ZERO,
        events: Vec::new(),
        began: now,
        next_frame: now,
        outcome: Ok(()),
    };
    events.run_app(&mut show)?;
    show.outcome
}

struct Show<'a> {
    gpu: &'a Gpu,
    demo: &'a mut dyn Demo,
    title: &'a str,
    size: [u32; 2],
    screen: Option<Screen>,
    pointer: egui::Pos2,
    events: Vec<egui::Event>,
    began: Instant,
    next_frame: Instant,
    outcome: Result<()>,
}

struct Screen {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    /// Absent on a device that cannot draw.
    blitter: Option<TextureBlitter>,
    /// Absent until the surface is configured.
    canvas: Option<Canvas>,
}

impl Screen {
    fn new(gpu: &Gpu, window: Arc<Window>) -> Result<Self> {
        let surface = gpu.instance.create_surface(window.clone())?;
        let offered = surface.get_capabilities(&gpu.adapter);
        let unusable = || format!("{} cannot present to this window", gpu.name());
        let mut configuration = surface
            .get_default_config(&gpu.adapter, 1, 1)
            .with_context(unusable)?;
        // Only Hotshade's devices may be unable to draw, and their surfaces take copies.
        let must_copy = !gpu.can_draw();
        if must_copy {
            (configuration.format, configuration.usage) = (Canvas::FORMAT, TextureUsages::COPY_DST);
        } else {
            configuration.format = offered
                .formats
                .into_iter()
                .find(|format| !format.is_srgb())
                .with_context(unusable)?;
        }
        let blitter = (!must_copy).then(|| TextureBlitter::new(&gpu.device, configuration.format));
        Ok(Self {
            window,
            surface,
            configuration,
            blitter,
            canvas: None,
        })
    }

    fn draw(&mut self, gpu: &Gpu, demo: &mut dyn Demo, live: &Live) -> Result<()> {
        let size: [u32; 2] = self.window.inner_size().into();
        if size.contains(&0) {
            return Ok(());
        }
        self.canvas.take_if(|canvas| canvas.size != size);
        let canvas = self.canvas.get_or_insert_with(|| {
            [self.configuration.width, self.configuration.height] = size;
            self.surface.configure(&gpu.device, &self.configuration);
            Canvas::new(gpu, size)
        });
        demo.draw(gpu, canvas, Some(live))?;
        gpu.finish()?;
        let frame = match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(frame) | CurrentSurfaceTexture::Suboptimal(frame) => {
                frame
            }
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => return Ok(()),
            CurrentSurfaceTexture::Outdated => {
                self.canvas = None;
                return Ok(());
            }
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                gpu.finish()?;
                bail!("the window's surface was lost");
            }
        };
        gpu.submit(|encoder| match &self.blitter {
            Some(blitter) => blitter.copy(
                &gpu.device,
                encoder,
                &canvas.view,
                &frame.texture.create_view(&Default::default()),
            ),
            None => encoder.copy_texture_to_texture(
                canvas.texture.as_image_copy(),
                frame.texture.as_image_copy(),
                canvas.texture.size(),
            ),
        });
        gpu.queue.present(frame);
        gpu.finish()
    }
}

impl Show<'_> {
    fn open(&self, events: &ActiveEventLoop) -> Result<Screen> {
        let attributes = Window::default_attributes()
            .with_title(self.title)
            .with_inner_size(PhysicalSize::<u32>::from(self.size));
        Screen::new(self.gpu, Arc::new(events.create_window(attributes)?))
    }

    fn fail(&mut self, events: &ActiveEventLoop, error: anyhow::Error) {
        (self.outcome, self.screen) = (Err(error), None);
        events.exit();
    }
}

impl ApplicationHandler for Show<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match self.open(events) {
            Ok(screen) => self.screen = Some(screen),
            Err(error) => self.fail(events, error),
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(screen) = &mut self.screen else {
            return;
        };
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => {
                events.exit()
            }
            WindowEvent::CursorMoved { position, .. } => {
                let scale = overlay::pixels_per_point(screen.window.inner_size().into());
                self.pointer = egui::pos2(position.x as f32, position.y as f32) / scale;
                self.events.push(egui::Event::PointerMoved(self.pointer));
            }
            WindowEvent::MouseInput {
                state,
                button: MouseButton::Left,
                ..
            } => self.events.push(egui::Event::PointerButton {
                pos: self.pointer,
                button: egui::PointerButton::Primary,
                pressed: state.is_pressed(),
                modifiers: Default::default(),
            }),
            WindowEvent::RedrawRequested if !events.exiting() => {
                self.next_frame = Instant::now() + SHORTEST_FRAME;
                let live = Live {
                    seconds: self.began.elapsed().as_secs_f32(),
                    events: std::mem::take(&mut self.events),
                };
                if let Err(error) = screen.draw(self.gpu, self.demo, &live) {
                    self.fail(events, error);
                }
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        events.set_control_flow(ControlFlow::WaitUntil(self.next_frame));
        if let Some(screen) = self
            .screen
            .as_ref()
            .filter(|_| Instant::now() >= self.next_frame)
        {
            screen.window.request_redraw();
        }
    }

    /// The surface must go while the window system is still connected.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
