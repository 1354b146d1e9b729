//! Draws with a vertex shader and a fragment shader, and their bindings.

use std::collections::BTreeMap;
use std::ops::Range;

use hotshade_isa::abi::Reflection;

use crate::dispatch::forward;
use crate::{
    Address, Bindings, Blend, Bound, Device, Error, KernelId, RenderState, Sampler, View, ViewId,
};

/// The first level of a view, as something to draw into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The view.
    pub view: ViewId,
    /// The slice, if the view is 3D.
    pub slice: u32,
}

impl From<View> for Attachment {
    fn from(view: View) -> Self {
        Self {
            view: view.id,
            slice: 0,
        }
    }
}

/// Where one of the fragment shader's colours goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColorAttachment {
    /// What is drawn into.
    pub target: Attachment,
    /// Without it, the colour replaces the stored one.
    pub blend: Option<Blend>,
    /// The channels that are written, from red in bit 0.
    pub write_mask: u8,
}

impl From<View> for ColorAttachment {
    fn from(view: View) -> Self {
        Self {
            target: view.into(),
            blend: None,
            write_mask: 0xf,
        }
    }
}

/// What [`Device::clear`] fills an attachment with.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum ClearValue {
    /// Converted to the format, which may be one of integers.
    Color([f64; 4]),
    Depth(f32),
    Stencil(u8),
}

/// The memory that attributes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct VertexBuffer {
    pub address: Address,
    pub bytes: u64,
    /// Zero gives every vertex the same attributes.
    pub stride: u32,
}

/// The size of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum IndexFormat {
    Uint16 = 2,
    Uint32 = 4,
}

/// The memory that indices come from. Those beyond its end are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct IndexBuffer {
    pub address: Address,
    pub bytes: u64,
    pub format: IndexFormat,
}

/// The vertices of one draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrawRange {
    /// The first vertex, or the first index.
    pub first: u32,
    /// How many of them.
    pub count: u32,
    /// What is added to each index. Without it, the draw has no indices.
    pub base_vertex: Option<i32>,
    /// The first instance.
    pub first_instance: u32,
    /// How many instances.
    pub instances: u32,
}

/// Which vertices a call draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vertices {
    /// These.
    Direct(DrawRange),
    /// Those that WebGPU's indirect arguments name, for several draws in a row.
    Indirect {
        /// Where the arguments of the first draw are.
        address: Address,
        /// Whether the draws have indices, and so five words of arguments, not four.
        indexed: bool,
        /// How many draws there are.
        count: u32,
        /// A `u32` that may lower that count.
        count_address: Option<Address>,
    },
}

impl Vertices {
    /// A draw without indices.
    pub fn direct(vertices: Range<u32>, instances: Range<u32>) -> Self {
        Self::new(vertices, None, instances)
    }

    /// A draw with indices.
    pub fn indexed(indices: Range<u32>, base_vertex: i32, instances: Range<u32>) -> Self {
        Self::new(indices, Some(base_vertex), instances)
    }

    fn new(range: Range<u32>, base_vertex: Option<i32>, instances: Range<u32>) -> Self {
        Self::Direct(DrawRange {
            first: range.start,
            count: range.len() as u32,
            base_vertex,
            first_instance: instances.start,
            instances: instances.len() as u32,
        })
    }

    /// Each draw, read from `device` if they are indirect.
    pub fn ranges(self, device: &mut dyn Device) -> Result<Vec<DrawRange>, Error> {
        let (address, indexed, mut count, count_address) = match self {
            Self::Direct(range) => return Ok(vec![range]),
            Self::Indirect {
                address,
                indexed,
                count,
                count_address,
            } => (address, indexed, count, count_address),
        };
        let mut read = |address: Address, len: usize| {
            let mut words = [[0; 4]; 5];
            device.read(address, words[..len].as_flattened_mut())?;
            Ok::<_, Error>(words.map(u32::from_le_bytes))
        };
        if let Some(address) = count_address {
            count = count.min(read(address, 1)?[0]);
        }
        let len = 4 + usize::from(indexed);
        let range = |draw: u64| {
            let words = read(address.offset(4 * len as u64 * draw), len)?;
            Ok(DrawRange {
                count: words[0],
                instances: words[1],
                first: words[2],
                base_vertex: indexed.then_some(words[3].cast_signed()),
                first_instance: words[len - 1],
            })
        };
        (0..count.into()).map(range).collect()
    }
}

/// The memory that the fixed-function hardware reads and writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawResources {
    /// By their numbers.
    pub vertex_buffers: BTreeMap<u32, VertexBuffer>,
    /// Draws with indices need it.
    pub index_buffer: Option<IndexBuffer>,
    /// By `@location`.
    pub colors: BTreeMap<u32, ColorAttachment>,
    /// A view with depth, stencil or both.
    pub depth_stencil: Option<Attachment>,
}

/// A loaded shader and its argument block.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
#[non_exhaustive]
pub struct StageCall<'a> {
    pub shader: KernelId,
    pub arguments: &'a [u8],
}

/// All that [`Device::draw`] needs.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
#[non_exhaustive]
pub struct DrawCall<'a> {
    pub vertex: StageCall<'a>,
    pub fragment: Option<StageCall<'a>>,
    pub state: &'a RenderState,
    pub resources: &'a DrawResources,
    pub vertices: Vertices,
}

/// The shaders, resources and state of a draw. It can be run many times.
#[derive(Clone, Debug)]
pub struct Draw<'a> {
    vertex: (KernelId, &'a Reflection),
    fragment: Option<(KernelId, &'a Reflection)>,
    /// What both stages see.
    pub bindings: Bindings,
    /// The buffers and attachments.
    pub resources: DrawResources,
    /// The fixed-function state.
    pub state: RenderState,
}

impl<'a> Draw<'a> {
    /// A draw with nothing bound. Each shader was loaded with the reflection beside it.
    pub fn new(
        vertex: (KernelId, &'a Reflection),
        fragment: Option<(KernelId, &'a Reflection)>,
    ) -> Self {
        Self {
            vertex,
            fragment,
            bindings: Bindings::default(),
            resources: DrawResources::default(),
            state: RenderState::default(),
        }
    }

    forward!();

    /// Sets a vertex buffer.
    pub fn vertex_buffer(
        &mut self,
        number: u32,
        address: Address,
        bytes: u64,
        stride: u32,
    ) -> &mut Self {
        self.resources.vertex_buffers.insert(
            number,
            VertexBuffer {
                address,
                bytes,
                stride,
            },
        );
        self
    }

    /// Sets the index buffer.
    pub fn index_buffer(&mut self, address: Address, bytes: u64, format: IndexFormat) -> &mut Self {
        self.resources.index_buffer = Some(IndexBuffer {
            address,
            bytes,
            format,
        });
        self
    }

    /// Sets the target of a colour.
    pub fn color(&mut self, location: u32, attachment: impl Into<ColorAttachment>) -> &mut Self {
        self.resources.colors.insert(location, attachment.into());
        self
    }

    /// Sets the target of depth and stencil.
    pub fn depth_stencil(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        self.resources.depth_stencil = Some(attachment.into());
        self
    }

    /// Draws, and gives the number of samples that passed every test.
    pub fn run(&self, device: &mut dyn Device, vertices: Vertices) -> Result<u64, Error> {
        if let Some((_, fragment)) = self.fragment {
            self.vertex
                .1
                .check_feeds(fragment)
                .map_err(Error::BadDraw)?;
        }
        let stages = || std::iter::once(self.vertex).chain(self.fragment);
        let needed = stages()
            .map(|(_, reflection)| reflection.layout.immediate_bytes())
            .max();
        let mut uploaded = Vec::new();
        let outcome = stages().try_for_each(|(_, reflection)| {
            // A layout that comes from one stage may have less immediate data than the other's.
            let own = reflection.layout.immediate_bytes();
            uploaded.push(match Some(own) < needed {
                true => self
                    .bindings
                    .with_immediates_cut(own)
                    .upload(device, reflection, None)?,
                false => self.bindings.upload(device, reflection, None)?,
            });
            Ok(())
        });
        let outcome = outcome.and_then(|()| {
            let stage = |index: usize, (shader, _)| StageCall {
                shader,
                arguments: &uploaded[index].block,
            };
            device.draw(&DrawCall {
                vertex: stage(0, self.vertex),
                fragment: self.fragment.map(|fragment| stage(1, fragment)),
                state: &self.state,
                resources: &self.resources,
                vertices,
            })
        });
        let freed = uploaded
            .iter()
            .try_for_each(|arguments| device.free(arguments.tables));
        outcome.and_then(|samples| freed.map(|()| samples))
    }
}
