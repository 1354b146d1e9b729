//! What a program asks a [`Driver`](super::Driver) for.

use std::num::NonZeroU32;

use hotshade::foreign::Order;
use hotshade::{Priority, Shader};

use crate::state::{Compute, Entry, Layout, Render, VertexBuffer};

/// One stage of a pipeline. A `&Shader` converts to the stage with its only entry point of that kind.
#[derive(Clone, Debug)]
#[must_use]
pub struct Stage {
    shader: Shader,
    entry: Entry,
}

impl Stage {
    /// The shader's entry point of this name.
    pub fn new(shader: &Shader, entry_point: &str) -> Self {
        let mut stage = Self::from(shader);
        stage.entry.name = Some(entry_point.to_owned());
        stage
    }

    /// Sets an `override`, by its `@id` in decimal if it has one, or else by name.
    pub fn override_value(mut self, key: &str, value: f64) -> Self {
        self.entry.overrides.insert(key.to_owned(), value);
        self
    }
}

impl From<&Shader> for Stage {
    fn from(shader: &Shader) -> Self {
        Self {
            shader: shader.clone(),
            entry: Entry::default(),
        }
    }
}

/// A compute pipeline.
#[derive(Clone, Debug)]
#[must_use]
pub struct ComputeRequest(pub(super) Order<Compute>);

/// A render pipeline.
#[derive(Clone, Debug)]
#[must_use]
pub struct RenderRequest(pub(super) Order<Render>);

/// The methods of both kinds of request.
macro_rules! common_methods {
    () => {
        /// Names it in errors and to graphics debuggers. The name is no part of its identity.
        pub fn label(mut self, label: &str) -> Self {
            self.0.name = Some(label.to_owned());
            self
        }

        /// Gives the entries of each bind group. Any `wgpu::BindGroupLayout` with the same entries
        /// fits the pipeline. Without this, wgpu derives a layout that fits this pipeline alone.
        pub fn layout(
            mut self,
            groups: &[&[wgpu::BindGroupLayoutEntry]],
            immediate_bytes: u32,
        ) -> Self {
            let mut groups = Vec::from_iter(groups.iter().map(|entries| entries.to_vec()));
            groups
                .iter_mut()
                .for_each(|entries| entries.sort_by_key(|entry| entry.binding));
            self.0.state.layout = Some(Layout {
                groups: groups.into(),
                immediate_bytes,
            });
            self
        }

        /// Sets how soon it runs. [`Handle::raise`](hotshade::Handle::raise) can make that sooner.
        pub fn priority(mut self, priority: Priority) -> Self {
            self.0.priority = priority;
            self
        }
    };
}

impl ComputeRequest {
    /// At normal priority, with a derived layout.
    pub fn new(stage: impl Into<Stage>) -> Self {
        let Stage { shader, entry } = stage.into();
        let state = Compute {
            layout: None,
            entry,
            zeroes_workgroup_memory: true,
        };
        Self(Order::new(vec![shader], state))
    }

    /// Says whether workgroup memory starts at zero, as it does by default.
    pub fn zero_workgroup_memory(mut self, enabled: bool) -> Self {
        self.0.state.zeroes_workgroup_memory = enabled;
        self
    }

    common_methods!();
}

impl RenderRequest {
    /// At normal priority, with a derived layout, wgpu's default state and no fragment stage.
    pub fn new(vertex: impl Into<Stage>) -> Self {
        let Stage { shader, entry } = vertex.into();
        let state = Render {
            vertex: entry,
            ..Render::default()
        };
        Self(Order::new(vec![shader], state))
    }

    /// Sets the fragment stage and what it draws to.
    pub fn fragment(
        mut self,
        stage: impl Into<Stage>,
        targets: &[Option<wgpu::ColorTargetState>],
    ) -> Self {
        let Stage { shader, entry } = stage.into();
        self.0.shaders.truncate(1);
        self.0.shaders.push(shader);
        (self.0.state.fragment, self.0.state.targets) = (Some(entry), targets.to_vec());
        self
    }

    /// Sets the vertex buffers, by slot.
    pub fn vertex_buffers(mut self, buffers: &[Option<wgpu::VertexBufferLayout<'_>>]) -> Self {
        let owned = |buffer: &wgpu::VertexBufferLayout<'_>| VertexBuffer {
            stride: buffer.array_stride,
            step_mode: buffer.step_mode,
            attributes: buffer.attributes.to_vec(),
        };
        self.0.state.buffers = buffers
            .iter()
            .map(|slot| slot.as_ref().map(owned))
            .collect();
        self
    }

    /// Sets the topology, culling and so on.
    pub fn primitive(mut self, primitive: wgpu::PrimitiveState) -> Self {
        self.0.state.primitive = primitive;
        self
    }

    /// Sets the depth and stencil tests.
    pub fn depth_stencil(mut self, depth_stencil: wgpu::DepthStencilState) -> Self {
        self.0.state.depth_stencil = Some(depth_stencil);
        self
    }

    /// Sets the number of samples and their coverage.
    pub fn multisample(mut self, multisample: wgpu::MultisampleState) -> Self {
        self.0.state.multisample = multisample;
        self
    }

    /// Sets the views of a multiview pass.
    pub fn multiview_mask(mut self, mask: NonZeroU32) -> Self {
        self.0.state.multiview_mask = Some(mask);
        self
    }

    common_methods!();
}
