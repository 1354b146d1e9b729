//! Something that runs compiled kernels: its memory, loading and launching.
//!
//! A [`Device`] deals in addresses and argument blocks. [`Dispatch`] and [`Draw`] build those from bound
//! buffers, views and samplers, as `docs/abi.md` lays them out, for any device.
//!
//! The descriptions of textures, samplers and blending mirror WebGPU's, and stay as they are. What
//! is added later comes as new types, and as methods of [`Device`] that have a default.
//!
//! This crate does not know the compiler.

pub mod arrays;
mod bindings;

mod dispatch;
mod draw;
mod error;
pub mod gpu;
pub mod linear;
mod render_state;
mod sampler;
mod texture;

use std::fmt;
use std::time::Duration;

use hotshade_isa::abi::Reflection;
use hotshade_isa::rdna::Generation;
use hotshade_isa::{Target, cubin};

pub use bindings::{Arguments, Bindings, Bound};
pub use dispatch::Dispatch;
pub use draw::*;
pub use error::Error;
pub use render_state::*;
pub use sampler::*;
pub use texture::*;

/// Every allocation starts at a multiple of this.
pub const ALLOCATION_ALIGNMENT: u64 = 256;

/// A place in a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

impl Address {
    /// The address `bytes` further on.
    pub fn offset(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// A loaded kernel. It has a meaning only on the device that loaded it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelId(pub u64);

/// How many workgroups a launch runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workgroups {
    /// This many in x, y and z.
    Direct([u32; 3]),
    /// As many as three `u32`s in device memory say.
    Indirect(Address),
}

impl Workgroups {
    /// The counts, read from `device` if they are indirect, and checked against its limits.
    pub fn counts(self, device: &mut dyn Device) -> Result<[u32; 3], Error> {
        let counts = match self {
            Self::Direct(counts) => counts,
            Self::Indirect(address) => {
                let mut counts = [[0; 4]; 3];
                device.read(address, counts.as_flattened_mut())?;
                counts.map(u32::from_le_bytes)
            }
        };
        let limits = Generation::of(device.target()).map_or(
            cubin::MAX_WORKGROUP_COUNTS,
            Generation::max_workgroup_counts,
        );
        if counts
            .iter()
            .zip(limits)
            .any(|(&count, limit)| count > limit)
        {
            return Err(Error::TooManyWorkgroups { counts, limits });
        }
        Ok(counts)
    }
}

/// A GPU, or something that behaves as one. Calls take effect in the order in which they are made.
pub trait Device: Send {
    /// The chip whose code it runs.
    fn target(&self) -> Target;

    /// What to call it in front of a user.
    fn name(&self) -> String {
        self.target().to_string()
    }

    /// Whether it runs vertex and fragment shaders.
    fn can_draw(&self) -> bool {
        false
    }

    /// Whether a texture can have several samples.
    fn has_multisampling(&self) -> bool {
        true
    }

    /// Says whether later launches may go on after a stray access that a GPU would survive, such as a
    /// read past the end of workgroup memory. Only a device that checks for those needs to know.
    fn forgive_stray_accesses(&mut self, _forgives: bool) {}

    /// How many such accesses it has forgiven.
    fn stray_accesses(&self) -> u64 {
        0
    }

    /// Allocates `bytes` of zeroed memory, aligned to [`ALLOCATION_ALIGNMENT`].
    fn allocate(&mut self, bytes: u64) -> Result<Address, Error>;

    /// Frees the allocation that starts at `address`.
    fn free(&mut self, address: Address) -> Result<(), Error>;

    /// Copies `bytes` into one allocation.
    fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), Error>;

    /// Fills `bytes` from one allocation.
    fn read(&mut self, address: Address, bytes: &mut [u8]) -> Result<(), Error>;

    /// Makes a texture whose bits are all zero.
    fn create_texture(&mut self, description: &TextureDescription) -> Result<TextureId, Error>;

    /// Frees a texture. Its views must not be used again.
    fn destroy_texture(&mut self, texture: TextureId) -> Result<(), Error>;

    /// Copies `bytes` into a region of a texture.
    fn write_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &[u8],
    ) -> Result<(), Error>;

    /// Fills `bytes` from a region of a texture.
    fn read_texture(
        &mut self,
        texture: TextureId,
        region: &Region,
        bytes: &mut [u8],
    ) -> Result<(), Error>;

    /// Makes a view of a texture.
    fn create_view(
        &mut self,
        texture: TextureId,
        description: &ViewDescription,
    ) -> Result<View, Error>;

    /// Forgets a view.
    fn destroy_view(&mut self, view: ViewId) -> Result<(), Error>;

    /// Makes a sampler.
    fn create_sampler(&mut self, description: &SamplerDescription) -> Result<Sampler, Error>;

    /// Forgets a sampler.
    fn destroy_sampler(&mut self, sampler: SamplerId) -> Result<(), Error>;

    /// Readies `views` for the next launch, which may sample each with any of `samplers`, or write them if
    /// they are storage textures. [`Bindings::upload`] calls it.
    fn prepare_views(
        &mut self,
        views: &[ViewId],
        samplers: &[SamplerId],
        is_storage: bool,
    ) -> Result<(), Error>;

    /// Loads the entry point that `reflection` names from a code object.
    fn load(&mut self, code_object: &[u8], reflection: &Reflection) -> Result<KernelId, Error>;

    /// Forgets a kernel.
    fn unload(&mut self, kernel: KernelId) -> Result<(), Error>;

    /// Runs a kernel with this argument block.
    fn launch(
        &mut self,
        kernel: KernelId,
        arguments: &[u8],
        workgroups: Workgroups,
    ) -> Result<(), Error>;

    /// Draws with shaders that [`Self::load`] gave, and gives the number of samples that passed every test.
    fn draw(&mut self, _call: &DrawCall<'_>) -> Result<u64, Error> {
        Err(Error::OnlyCompute)
    }

    /// Fills one aspect of every layer of an attachment.
    fn clear(&mut self, _attachment: Attachment, _value: ClearValue) -> Result<(), Error> {
        Err(Error::OnlyCompute)
    }

    /// Writes the mean of the samples of each pixel of `source` to `target`.
    fn resolve(&mut self, _source: Attachment, _target: Attachment) -> Result<(), Error> {
        Err(Error::OnlyCompute)
    }

    /// How long the last launch took by the device's own clock, if it has one and anything ran.
    fn last_launch_time(&self) -> Option<Duration> {
        None
    }

    /// Allocates a copy of `bytes`.
    fn upload(&mut self, bytes: &[u8]) -> Result<Address, Error> {
        let address = self.allocate(bytes.len() as u64)?;
        self.write(address, bytes)?;
        Ok(address)
    }

    /// Reads `len` bytes into a new vector.
    fn download(&mut self, address: Address, len: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; len];
        self.read(address, &mut bytes)?;
        Ok(bytes)
    }
}

/// Checks that `device` can run what `reflection` describes, as each [`Device::load`] must.
pub fn check_compatible(device: &dyn Device, reflection: &Reflection) -> Result<(), Error> {
    if reflection.abi_version != hotshade_isa::abi::VERSION {
        return Err(Error::AbiVersion(reflection.abi_version));
    }
    if reflection.target.code_target() != device.target().code_target() {
        return Err(Error::WrongTarget {
            code: reflection.target,
            device: device.target(),
        });
    }
    Ok(())
}

/// The kernel of a cubin that `reflection` describes.
pub fn find_sass_kernel(
    code_object: &[u8],
    reflection: &Reflection,
) -> Result<cubin::KernelEntry, Error> {
    let kernels =
        cubin::read(code_object).map_err(|error| Error::BadCodeObject(error.to_string()))?;
    let name = cubin::symbol_name(&reflection.entry_point);
    let fits = |size| size == reflection.launch_size();
    let cause = match kernels.into_iter().find(|kernel| kernel.name == name) {
        Some(kernel) if kernel.sm.target != reflection.target => {
            format!(
                "it is for {}, not for {}",
                kernel.sm.target, reflection.target
            )
        }
        Some(kernel) if kernel.workgroup_size.is_none_or(fits) => return Ok(kernel),
        Some(_) => {
            format!("kernel `{name}` requires another workgroup size than its reflection has")
        }
        None => format!("it has no kernel `{name}`"),
    };
    Err(Error::BadCodeObject(cause))
}
