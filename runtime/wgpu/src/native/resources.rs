//! Buffers, textures, bind groups and the like.

use std::borrow::Borrow;
use std::cell::Cell;
use std::fmt::{self, Write};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hotshade::abi::{BindingKind, BindingLayout};
use hotshade_device::{
    self as device, Address, Bound, Device, Error, TextureDescription, TextureId, View,
    ViewDescription,
};
use parking_lot::Mutex;
use wgpu::hal;

/// Part of the device's memory.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub address: Address,
    pub bytes: u64,
}

pub struct Buffer {
    pub span: Span,
    /// The host's copy while it is mapped. The element type aligns it.
    mapped: Mutex<Vec<u128>>,
}

thread_local! {
    static LAST_FORMATTED: Cell<Option<Span>> = const { Cell::new(None) };
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        LAST_FORMATTED.set(Some(self.span));
        f.write_str("Buffer")
    }
}

/// What a binding covers. wgpu-hal 30 keeps the binding's buffer private, and its derived `Debug` is
/// the one safe way for another crate's back end to be shown that buffer.
pub fn bound_span(binding: &hal::BufferBinding<'_, Buffer>) -> Span {
    struct Nowhere;
    impl Write for Nowhere {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            Ok(())
        }
    }
    let shown = write!(Nowhere, "{binding:?}")
        .ok()
        .and(LAST_FORMATTED.take());
    let whole = shown.unwrap_or(Span {
        address: Address(0),
        bytes: 0,
    });
    Span {
        address: whole.address.offset(binding.offset),
        bytes: binding
            .size
            .map_or(whole.bytes.saturating_sub(binding.offset), u64::from),
    }
}

impl Buffer {
    pub fn new(device: &mut dyn Device, bytes: u64) -> Result<Self, Error> {
        // Shaders read whole words, even of a binding that ends in half of one.
        let address = device.allocate(bytes.max(1).next_multiple_of(4))?;
        Ok(Self {
            span: Span { address, bytes },
            mapped: Mutex::default(),
        })
    }

    pub fn at(&self, offset: u64) -> Address {
        self.span.address.offset(offset)
    }

    /// The pointer lasts until [`Self::unmap`].
    pub fn map(
        &self,
        device: &mut dyn Device,
        range: hal::MemoryRange,
    ) -> Result<NonNull<u8>, Error> {
        let mut mapped = self.mapped.lock();
        if mapped.is_empty() {
            *mapped = vec![0; self.span.bytes as usize / size_of::<u128>() + 1];
        }
        let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut mapped)
            [range.start as usize..range.end as usize];
        device.read(self.at(range.start), bytes)?;
        Ok(NonNull::from(bytes).cast())
    }

    pub fn flush(&self, device: &mut dyn Device, range: hal::MemoryRange) -> Result<(), Error> {
        let mapped = self.mapped.lock();
        let bytes =
            bytemuck::cast_slice::<_, u8>(&mapped).get(range.start as usize..range.end as usize);
        bytes.map_or(Ok(()), |bytes| device.write(self.at(range.start), bytes))
    }

    pub fn unmap(&self) {
        *self.mapped.lock() = Vec::new();
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Texture {
    pub id: TextureId,
    pub description: TextureDescription,
}

impl Borrow<dyn hal::DynTexture> for Texture {
    fn borrow(&self) -> &dyn hal::DynTexture {
        self
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TextureView {
    pub view: View,
    pub texture: Texture,
    pub description: ViewDescription,
}

#[derive(Debug)]
pub struct Sampler(pub device::Sampler);

#[derive(Clone, Debug)]
pub struct QuerySet(pub Arc<Mutex<Vec<u64>>>);

#[derive(Debug, Default)]
pub struct Fence(pub AtomicU64);

/// Its bindings, as if they were in group 0.
#[derive(Debug)]
pub struct BindGroupLayout(pub Vec<BindingLayout>);

/// Each element, with its binding and its index.
#[derive(Clone, Debug)]
pub struct BindGroup(pub Arc<[(u32, u32, Bound)]>);

pub type BindGroupDescriptor<'a> =
    hal::BindGroupDescriptor<'a, BindGroupLayout, Buffer, Sampler, TextureView, super::Absent>;

impl BindGroup {
    pub fn new(descriptor: &BindGroupDescriptor<'_>) -> Self {
        let mut elements = Vec::new();
        for entry in descriptor.entries {
            let Some(layout) = descriptor
                .layout
                .0
                .iter()
                .find(|layout| layout.binding == entry.binding)
            else {
                continue;
            };
            elements.extend((0..entry.count).map(|index| {
                let at = (entry.resource_index + index) as usize;
                let bound = match layout.kind {
                    BindingKind::Sampler => descriptor.samplers[at].0.into(),
                    BindingKind::Texture | BindingKind::StorageTexture => {
                        descriptor.textures[at].view.view.into()
                    }
                    _ => {
                        let Span { address, bytes } = bound_span(&descriptor.buffers[at]);
                        Bound::Buffer {
                            address,
                            bytes: bytes.next_multiple_of(4),
                        }
                    }
                };
                (entry.binding, index, bound)
            }));
        }
        Self(elements.into())
    }
}
