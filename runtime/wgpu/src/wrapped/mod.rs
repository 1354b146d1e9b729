//! A wgpu back end around another, which passes on everything but the making of pipelines.
//!
//! wgpu-core has validated all that arrives here. Buffers, textures and most other resources are the
//! inner back end's own types. Shader modules, layouts and pipelines are ours, since they are shared
//! and described. The instance, device, encoder and so on are ours only because hal's traits tie them
//! to one [`hal::Api`].
//!
//! Each `unsafe fn` here has the contract of hal's method of that name, and keeps the inner back end's
//! by passing on the same arguments.

/// Implements methods by calling those of `self.raw`.
macro_rules! forward {
    (&self: $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        unsafe fn $name(&self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller keeps the same contract.
            unsafe { self.raw.$name($($argument),*) }
        }
    )*};
    (&mut self: $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        unsafe fn $name(&mut self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller keeps the same contract.
            unsafe { self.raw.$name($($argument),*) }
        }
    )*};
}

mod adapter;
mod compiler;
mod device;
mod encoder;
mod exit;
mod manager;
mod options;
mod pipelines;
mod radv;
mod resources;
mod validator;

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use wgpu::hal::{self, Api};

pub use self::options::{Options, instance};
pub use self::pipelines::{Calls, Pipelines};
pub use self::radv::{RadvReport, radv_support};

/// The back end of a wrapped instance, around `A`.
///
/// Name it in `as_hal` for an adapter, a device, a queue or a surface, as in
/// `device.as_hal::<Wrapped<Vulkan>>()`. The result dereferences to `A`'s own.
#[derive(Clone, Debug)]
pub struct Wrapped<A>(PhantomData<A>);

impl<A: Api> Api for Wrapped<A> {
    const VARIANT: wgpu::Backend = A::VARIANT;

    type Instance = adapter::Instance<A>;
    type Surface = adapter::Surface<A>;
    type Adapter = adapter::Adapter<A>;
    type Device = device::Device<A>;
    type Queue = adapter::Queue<A>;
    type CommandEncoder = encoder::Encoder<A>;
    type BindGroupLayout = resources::GroupLayout<A>;
    type PipelineLayout = resources::PipelineLayout<A>;
    type ShaderModule = resources::ShaderModule<A>;
    type RenderPipeline = resources::RenderPipeline<A>;
    type ComputePipeline = resources::ComputePipeline<A>;

    type CommandBuffer = A::CommandBuffer;
    type Buffer = A::Buffer;
    type Texture = A::Texture;
    type SurfaceTexture = A::SurfaceTexture;
    type TextureView = A::TextureView;
    type Sampler = A::Sampler;
    type QuerySet = A::QuerySet;
    type Fence = A::Fence;
    type BindGroup = A::BindGroup;
    type AccelerationStructure = A::AccelerationStructure;
    type PipelineCache = A::PipelineCache;
    type RayTracingPipeline = A::RayTracingPipeline;
}

/// hal's own macro for this is private. A type that names its `raw` field is downcast to the inner
/// back end's, so `as_hal` finds it as usual. That is possible where hal itself never downcasts it.
macro_rules! dynamic {
    ($($module:ident::$type:ident $(.$raw:ident)? $(: $marker:ident)?;)*) => {$(
        impl<A: Api> hal::DynResource for $module::$type<A> {
            fn as_any(&self) -> &dyn Any {
                &(*self)$(.$raw)?
            }

            fn as_any_mut(&mut self) -> &mut dyn Any {
                &mut (*self)$(.$raw)?
            }
        }

        impl<A: Api> fmt::Debug for $module::$type<A> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "wrapped {} {}", A::VARIANT, stringify!($type))
            }
        }

        $(impl<A: Api> hal::$marker for $module::$type<A> {})?
    )*};
}

dynamic! {
    adapter::Instance.raw;
    encoder::Encoder.raw;
    adapter::Surface;
    adapter::Adapter;
    adapter::Queue;
    device::Device;
    resources::GroupLayout: DynBindGroupLayout;
    resources::PipelineLayout: DynPipelineLayout;
    resources::ShaderModule: DynShaderModule;
    resources::RenderPipeline: DynRenderPipeline;
    resources::ComputePipeline: DynComputePipeline;
}

macro_rules! dereferences {
    ($($module:ident::$type:ident)*) => {$(
        impl<A: Api> Deref for $module::$type<A> {
            type Target = A::$type;

            fn deref(&self) -> &A::$type {
                &self.raw
            }
        }
    )*};
}

dereferences!(adapter::Adapter adapter::Queue adapter::Surface device::Device);
