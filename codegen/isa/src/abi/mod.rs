//! The binding ABI: how a launch tells a kernel where its resources are. `docs/abi.md` describes it.

mod description;
mod format;
mod graphics;
mod texture;
mod varyings;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::rdna::{BufferDescriptor, Processor};
use crate::{Target, Vendor};

pub use description::*;
pub use format::*;
pub use graphics::*;
pub use texture::*;
pub use varyings::*;

/// Changes whenever code compiled before could not be launched in the new way.
pub const VERSION: u32 = 1;

/// The argument block has a table pointer for each of this many bind groups.
pub const MAX_BIND_GROUPS: u32 = 8;

/// The most invocations in a workgroup.
pub const MAX_INVOCATIONS: u32 = 1024;

/// The most workgroup memory that a shader may have.
pub const fn max_workgroup_bytes(target: Target) -> u32 {
    match target.vendor() {
        Vendor::Amd => 64 << 10,
        Vendor::Nvidia => crate::cubin::MAX_SHARED_BYTES,
    }
}

/// The most immediate data that a pipeline may have.
pub const MAX_IMMEDIATE_BYTES: u32 = 2048;

/// The length of a binding array that neither the shader nor a layout gives a length.
pub const DEFAULT_ARRAY_LENGTH: u32 = 1024;

/// The most elements that the bindings of one group may have in all.
pub const MAX_GROUP_ELEMENTS: u32 = 1 << 24;

/// Where the argument block holds the address of the three `u32` workgroup counts.
pub const WORKGROUP_COUNTS_ARGUMENT: u32 = 8 * MAX_BIND_GROUPS;

/// Where the immediate data starts in the argument block.
pub const IMMEDIATES_ARGUMENT: u32 = 80;

/// Where the argument block holds the address of `group`'s descriptor table.
pub const fn group_table_argument(group: u32) -> u32 {
    8 * group
}

/// The index of the descriptor word that holds a buffer's length in bytes.
pub const BUFFER_LENGTH_WORD: u32 = 2;

/// A bound range and its dynamic offset are multiples of this.
pub const fn buffer_alignment(target: Target) -> u32 {
    match target.vendor() {
        Vendor::Amd => 4,
        // Its wide accesses must be aligned to their size.
        Vendor::Nvidia => 16,
    }
}

/// The table entry for `bytes` of buffer at `address`.
pub const fn buffer_descriptor(target: Target, address: u64, bytes: u32) -> [u32; 4] {
    let flags = match Processor::of(target) {
        Some(processor) => BufferDescriptor::raw_flags(processor.generation),
        None => 0,
    };
    [address as u32, (address >> 32) as u32, bytes, flags]
}

/// The part of a pipeline that an entry point is written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Stage {
    #[default]
    Compute,
    Vertex,
    Fragment,
    Task,
    Mesh,
    RayTracing,
}

impl Stage {
    /// The stage's name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
            Self::Task => "task",
            Self::Mesh => "mesh",
            Self::RayTracing => "ray tracing",
        }
    }
}

/// What a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum BindingKind {
    /// A `var<uniform>`.
    UniformBuffer,
    /// A `var<storage, read>`. Nothing may write its bytes during the dispatch.
    ReadOnlyStorageBuffer,
    /// A `var<storage, read_write>`.
    StorageBuffer,
    /// A sampled, depth or multisampled texture. Nothing may write it during the dispatch.
    Texture,
    /// A storage texture, with any access.
    StorageTexture,
    /// A sampler, with or without a comparison.
    Sampler,
}

impl BindingKind {
    /// The size of its entry in a descriptor table.
    pub const fn descriptor_bytes(self) -> u32 {
        match self {
            Self::UniformBuffer | Self::ReadOnlyStorageBuffer | Self::StorageBuffer => 16,
            Self::Texture | Self::StorageTexture => 4 * TEXTURE_WORDS as u32,
            Self::Sampler => 4 * SAMPLER_WORDS as u32,
        }
    }

    /// Whether it is one of the buffers.
    pub fn is_buffer(self) -> bool {
        matches!(
            self,
            Self::UniformBuffer | Self::ReadOnlyStorageBuffer | Self::StorageBuffer
        )
    }
}

/// One binding of a pipeline layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BindingLayout {
    /// The `@group` number.
    pub group: u32,
    /// The `@binding` number.
    pub binding: u32,
    /// What it holds.
    pub kind: BindingKind,
    /// Whether each launch adds an offset to the buffer's address.
    pub dynamic_offset: bool,
    /// The length of a binding array, whose entries follow each other; otherwise one.
    pub count: u32,
}

impl BindingLayout {
    /// A binding without a dynamic offset.
    pub fn new(group: u32, binding: u32, kind: BindingKind) -> Self {
        Self {
            group,
            binding,
            kind,
            dynamic_offset: false,
            count: 1,
        }
    }

    /// The same binding, as an array of `count` elements.
    pub fn with_count(mut self, count: u32) -> Self {
        self.count = count;
        self
    }

    /// The same binding, with a dynamic offset.
    pub fn with_dynamic_offset(mut self) -> Self {
        self.dynamic_offset = true;
        self
    }
}

/// Where a launch puts one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BindingPlace {
    /// The binding.
    pub layout: BindingLayout,
    /// Where its descriptor is in its group's table.
    pub table_offset: u32,
    /// Where its `u32` dynamic offset is in the argument block, if it has one.
    pub dynamic_offset_argument: Option<u32>,
}

/// All the bindings of a pipeline, which may be more than one shader uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PipelineLayout {
    /// Shared, since each request and each reflection has a copy.
    bindings: Arc<[BindingLayout]>,
    immediate_bytes: u32,
}

/// Why [`PipelineLayout::new`] refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum LayoutError {
    #[error("@group({group}) @binding({binding}) is declared twice")]
    Duplicate { group: u32, binding: u32 },
    #[error("@group({0}) is beyond the limit of {MAX_BIND_GROUPS} bind groups")]
    TooManyGroups(u32),
    #[error("{0} bytes of immediate data are beyond the limit of {MAX_IMMEDIATE_BYTES}")]
    TooManyImmediates(u32),
    #[error("@group({group}) @binding({binding}) is an array of no elements")]
    EmptyArray { group: u32, binding: u32 },
    #[error("the bindings of @group({0}) have more than {MAX_GROUP_ELEMENTS} elements")]
    TooManyElements(u32),
    #[error("@group({group}) @binding({binding}) has a dynamic offset, but is not a single buffer")]
    DynamicOffset { group: u32, binding: u32 },
}

impl PipelineLayout {
    /// A layout with these bindings, in any order, and this much immediate data.
    pub fn new(
        bindings: impl IntoIterator<Item = BindingLayout>,
        immediate_bytes: u32,
    ) -> Result<Self, LayoutError> {
        let mut bindings: Vec<BindingLayout> = bindings.into_iter().collect();
        let number = |entry: &BindingLayout| (entry.group, entry.binding);
        bindings.sort_unstable_by_key(number);
        if let Some(pair) = bindings.windows(2).find(|p| number(&p[0]) == number(&p[1])) {
            let (group, binding) = number(&pair[0]);
            return Err(LayoutError::Duplicate { group, binding });
        }
        if let Some(last) = bindings.last().filter(|last| last.group >= MAX_BIND_GROUPS) {
            return Err(LayoutError::TooManyGroups(last.group));
        }
        let mut elements = [0_u32; MAX_BIND_GROUPS as usize];
        for entry in &bindings {
            let (group, binding) = number(entry);
            let total = &mut elements[group as usize];
            *total = total.saturating_add(entry.count);
            if entry.count == 0 {
                return Err(LayoutError::EmptyArray { group, binding });
            }
            if *total > MAX_GROUP_ELEMENTS {
                return Err(LayoutError::TooManyElements(group));
            }
            if entry.dynamic_offset && !(entry.kind.is_buffer() && entry.count == 1) {
                return Err(LayoutError::DynamicOffset { group, binding });
            }
        }
        if immediate_bytes > MAX_IMMEDIATE_BYTES {
            return Err(LayoutError::TooManyImmediates(immediate_bytes));
        }
        Ok(Self {
            bindings: bindings.into(),
            immediate_bytes: immediate_bytes.next_multiple_of(4),
        })
    }

    /// The bindings, ordered by group and then by number.
    pub fn bindings(&self) -> &[BindingLayout] {
        &self.bindings
    }

    /// The size of the immediate data.
    pub fn immediate_bytes(&self) -> u32 {
        self.immediate_bytes
    }

    /// Where each binding goes, in the order of [`Self::bindings`].
    pub fn places(&self) -> impl Iterator<Item = BindingPlace> {
        let mut group = 0;
        let mut table_end = 0;
        let mut arguments_end = IMMEDIATES_ARGUMENT + self.immediate_bytes;
        self.bindings.iter().map(move |&layout| {
            if layout.group != group {
                (group, table_end) = (layout.group, 0);
            }
            let place = BindingPlace {
                layout,
                table_offset: table_end,
                dynamic_offset_argument: layout.dynamic_offset.then_some(arguments_end),
            };
            table_end += layout.count * layout.kind.descriptor_bytes();
            arguments_end += 4 * u32::from(layout.dynamic_offset);
            place
        })
    }

    /// The size of the argument block.
    pub fn argument_bytes(&self) -> u32 {
        let dynamic = self.bindings.iter().filter(|entry| entry.dynamic_offset);
        IMMEDIATES_ARGUMENT + self.immediate_bytes + 4 * dynamic.count() as u32
    }
}

/// A binding that the shader uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resource {
    /// The variable's name; empty if it has none.
    pub name: String,
    /// The `@group` number.
    pub group: u32,
    /// The `@binding` number.
    pub binding: u32,
    /// The size of a buffer, a runtime-sized array counting as one element; zero for the rest.
    pub min_bytes: u32,
    /// For GLSL uniforms that have initial values, what the buffer should hold until the program
    /// sets them. Otherwise it is empty.
    #[serde(default)]
    pub initial_bytes: Vec<u8>,
}

impl Resource {
    /// Describes a binding.
    pub fn new(name: String, group: u32, binding: u32, min_bytes: u32) -> Self {
        Self {
            name,
            group,
            binding,
            min_bytes,
            initial_bytes: Vec::new(),
        }
    }
}

/// All that is needed to bind and launch a compiled entry point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// The [`VERSION`] that the code follows.
    pub abi_version: u32,
    /// The chip that the code is for.
    pub target: Target,
    /// The entry point's name, which is also its symbol in the code object.
    pub entry_point: String,
    /// The entry point's stage.
    pub stage: Stage,
    /// Invocations in a workgroup, overrides applied.
    pub workgroup_size: [u32; 3],
    /// Workgroup memory for each workgroup.
    pub workgroup_bytes: u32,
    /// Scratch memory for each invocation.
    pub scratch_bytes: u32,
    /// The layout that was asked for, or else the one that the shader implies.
    pub layout: PipelineLayout,
    /// The bindings of the layout that the shader uses.
    pub resources: Vec<Resource>,
    /// The textures and samplers that the shader uses together.
    pub samplings: Vec<Sampling>,
    /// What a vertex or fragment shader needs of the hardware around it.
    pub settings: Option<StageSettings>,
    /// The names of a GLSL shader's varyings.
    #[serde(default)]
    pub varyings: Vec<DeclaredVarying>,
    /// The types of its varyings in any language, by what its parameters call them.
    #[serde(default)]
    pub varying_types: Vec<(Varying, VaryingType)>,
}

impl Reflection {
    /// Describes an entry point that uses no memory; set the other fields as needed.
    pub fn new(
        target: Target,
        entry_point: String,
        stage: Stage,
        workgroup_size: [u32; 3],
    ) -> Self {
        Self {
            abi_version: VERSION,
            target,
            entry_point,
            stage,
            workgroup_size,
            workgroup_bytes: 0,
            scratch_bytes: 0,
            layout: PipelineLayout::default(),
            resources: Vec::new(),
            samplings: Vec::new(),
            settings: None,
            varyings: Vec::new(),
            varying_types: Vec::new(),
        }
    }

    /// The size of a workgroup as the hardware is given it. A shape that the chip lacks is launched
    /// as one row, from which the code works out the ids.
    pub fn launch_size(&self) -> [u32; 3] {
        let [x, y, z] = self.workgroup_size;
        match self.target.vendor() {
            Vendor::Nvidia if z > crate::cubin::MAX_WORKGROUP_SIZE[2] => {
                [x.saturating_mul(y).saturating_mul(z), 1, 1]
            }
            _ => self.workgroup_size,
        }
    }
}
