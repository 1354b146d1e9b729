//! What can go wrong on a device.

use hotshade_isa::{Target, abi};

use crate::{Address, KernelId, SamplerId, TextureId, ViewId};

/// Why a [`Device`](crate::Device) or a [`Dispatch`](crate::Dispatch) refused or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// There is no driver, or no chip that Hotshade has a target for.
    #[error("{0}")]
    Unavailable(String),
    #[error("{call} failed: {cause}")]
    Driver {
        call: &'static str,
        code: u32,
        cause: String,
    },

    #[error("the device cannot allocate {0} bytes")]
    OutOfMemory(u64),
    #[error("no allocation starts at {0}")]
    NotAnAllocation(Address),
    #[error("the {bytes} bytes at {address} are not inside one allocation")]
    OutOfBounds { address: Address, bytes: u64 },

    #[error("the texture cannot be made: {0}")]
    BadTexture(String),
    #[error("the region of the texture cannot be copied: {0}")]
    BadRegion(String),
    #[error("the view cannot be made: {0}")]
    BadView(String),
    #[error("the sampler cannot be made: {0}")]
    BadSampler(String),
    #[error("texture {id} does not exist", id = .0.0)]
    UnknownTexture(TextureId),
    #[error("view {id} does not exist", id = .0.0)]
    UnknownView(ViewId),
    #[error("sampler {id} does not exist", id = .0.0)]
    UnknownSampler(SamplerId),

    #[error("the code is for {code}, but the device runs {device}")]
    WrongTarget { code: Target, device: Target },
    #[error("the code follows version {0} of the binding ABI, not version {now}", now = abi::VERSION)]
    AbiVersion(u32),
    #[error("the code object cannot be loaded: {0}")]
    BadCodeObject(String),
    #[error("kernel {id} is not loaded", id = .0.0)]
    UnknownKernel(KernelId),
    #[error("the kernel takes {needed} bytes of arguments, but the launch has {given}")]
    ShortArguments { needed: u32, given: usize },
    #[error("the launch has {counts:?} workgroups, but the chip allows at most {limits:?}")]
    TooManyWorkgroups { counts: [u32; 3], limits: [u32; 3] },

    #[error("nothing is bound to @group({group}) @binding({binding}), which `{name}` uses")]
    MissingBinding {
        group: u32,
        binding: u32,
        name: String,
    },
    #[error("@group({group}) @binding({binding}) has {bytes} bytes, but `{name}` needs {needed}")]
    BindingTooSmall {
        group: u32,
        binding: u32,
        name: String,
        bytes: u64,
        needed: u32,
    },
    #[error("@group({group}) @binding({binding}) has {bytes} bytes; a binding is below 4 GiB")]
    BindingTooLarge {
        group: u32,
        binding: u32,
        bytes: u64,
    },
    #[error(
        "@group({group}) @binding({binding}) starts at {address}, not at a multiple of {alignment}"
    )]
    MisalignedBinding {
        group: u32,
        binding: u32,
        address: Address,
        alignment: u32,
    },
    #[error("@group({group}) @binding({binding}) is a {kind:?}, but something else is bound to it")]
    WrongBindingKind {
        group: u32,
        binding: u32,
        kind: abi::BindingKind,
    },
    #[error("@group({group}) @binding({binding}) has {count} elements, so none has index {index}")]
    BeyondBindingArray {
        group: u32,
        binding: u32,
        index: u32,
        count: u32,
    },
    #[error("the layout has {needed} dynamic offsets, but the dispatch has {given}")]
    DynamicOffsetCount { needed: usize, given: usize },
    #[error("the layout has {needed} bytes of immediate data, but the dispatch has {given}")]
    ImmediateSize { needed: u32, given: usize },

    #[error("this device runs only compute shaders")]
    OnlyCompute,
    #[error("the draw cannot be made: {0}")]
    BadDraw(String),

    /// The kernel did something wrong. The cause has the device's own error type.
    #[error("the kernel stopped: {0}")]
    Fault(Box<dyn std::error::Error + Send + Sync>),
}
