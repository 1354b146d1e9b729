//! All that decides a pipeline besides its shaders: wgpu's descriptors, as values that can be kept,
//! compared and logged. [`Driver`](crate::Driver) and the wrapped instance share them, and so their logs.

mod requests;
mod stored;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use wgpu::hal;

pub(crate) use self::requests::requests;
pub(crate) use self::stored::{FORMAT, OLDER_FORMATS, decode, encode};

/// The part of a `hotshade::foreign::Compiler` that says how its [`State`] is logged.
macro_rules! shared_format {
    () => {
        const FORMAT: &'static str = $crate::state::FORMAT;
        const OLDER_FORMATS: &'static [&'static str] = $crate::state::OLDER_FORMATS;

        fn encode(state: &State) -> Vec<u8> {
            $crate::state::encode(state)
        }

        fn decode(format: &str, bytes: &[u8]) -> Result<State, String> {
            $crate::state::decode(format, bytes)
        }

        fn requests(order: &Order<State>) -> Vec<hotshade::Request> {
            // A log keeps no target.
            $crate::state::requests(&order.state, &order.shaders, hotshade::Target::Gfx1100)
        }

        fn overrides(state: &State, at: usize) -> Option<&std::collections::BTreeMap<String, f64>> {
            Some(&state.kind.entries().nth(at)?.overrides)
        }
    };
}

pub(crate) use shared_format;

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub kind: Kind,
    /// For each shader, in the order of the stages.
    pub checks: Vec<wgpu::ShaderRuntimeChecks>,
}

#[derive(Clone, Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "most pipelines are the larger kind"
)]
pub(crate) enum Kind {
    Compute(Compute),
    Render(Render),
}

impl Kind {
    /// With all of wgpu's checks on.
    pub fn checked(self) -> State {
        let stages = self.entries().count();
        State {
            kind: self,
            checks: vec![wgpu::ShaderRuntimeChecks::checked(); stages],
        }
    }

    pub fn layout(&self) -> Option<&Layout> {
        match self {
            Self::Compute(compute) => compute.layout.as_ref(),
            Self::Render(render) => render.layout.as_ref(),
        }
    }

    /// In the order of the stages.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let (first, second) = match self {
            Self::Compute(compute) => (&compute.entry, None),
            Self::Render(render) => (&render.vertex, render.fragment.as_ref()),
        };
        std::iter::once(first).chain(second)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub name: Option<String>,
    pub overrides: BTreeMap<String, f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// A group that is left out has no entries. They are shared by all pipelines with this layout.
    pub groups: Arc<[Vec<wgpu::BindGroupLayoutEntry>]>,
    pub immediate_bytes: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct VertexBuffer {
    pub stride: u64,
    pub step_mode: wgpu::VertexStepMode,
    pub attributes: Vec<wgpu::VertexAttribute>,
}

#[derive(Clone, Debug)]
pub(crate) struct Compute {
    pub layout: Option<Layout>,
    pub entry: Entry,
    pub zeroes_workgroup_memory: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Render {
    pub layout: Option<Layout>,
    pub vertex: Entry,
    pub buffers: Vec<Option<VertexBuffer>>,
    pub fragment: Option<Entry>,
    pub targets: Vec<Option<wgpu::ColorTargetState>>,
    pub primitive: wgpu::PrimitiveState,
    pub depth_stencil: Option<wgpu::DepthStencilState>,
    pub multisample: wgpu::MultisampleState,
    pub multiview_mask: Option<NonZeroU32>,
}

impl Render {
    pub fn hal_buffers(&self) -> Vec<Option<hal::VertexBufferLayout<'_>>> {
        Vec::from_iter(self.buffers.iter().map(|slot| {
            let buffer = slot.as_ref().filter(|it| !it.attributes.is_empty())?;
            Some(hal::VertexBufferLayout {
                array_stride: buffer.stride,
                step_mode: buffer.step_mode,
                attributes: &buffer.attributes,
            })
        }))
    }
}

/// A pipeline of either kind, in whatever form its maker has them.
#[derive(Clone)]
pub(crate) enum Pipeline<Compute, Render> {
    Compute(Compute),
    Render(Render),
}

impl<Compute, Render> Pipeline<Compute, Render> {
    pub fn into_compute(self) -> Compute {
        match self {
            Self::Compute(pipeline) => pipeline,
            Self::Render(_) => unreachable!("the kind is part of the key"),
        }
    }

    pub fn into_render(self) -> Render {
        match self {
            Self::Render(pipeline) => pipeline,
            Self::Compute(_) => unreachable!("the kind is part of the key"),
        }
    }
}
