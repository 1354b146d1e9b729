//! Launches a compute kernel with its bindings.

use hotshade_isa::abi::Reflection;

use crate::{Address, Bindings, Bound, Device, Error, KernelId, Sampler, View, Workgroups};

/// The resources of a launch. It can be launched many times, on any device that holds them.
#[derive(Clone, Debug)]
pub struct Dispatch<'a> {
    reflection: &'a Reflection,
    bindings: Bindings,
}

/// Gives a builder the setters of its `bindings`.
macro_rules! forward {
    () => {
        forward! {
            bind(group: u32, binding: u32, address: Address, bytes: u64);
            bind_view(group: u32, binding: u32, view: View);
            bind_sampler(group: u32, binding: u32, sampler: Sampler);
            bind_element(group: u32, binding: u32, index: u32, bound: impl Into<Bound>);
            immediates(bytes: &[u8]);
            dynamic_offsets(offsets: &[u32]);
        }
    };
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[doc = concat!("As [`Bindings::", stringify!($name), "`].")]
        pub fn $name(&mut self, $($parameter: $type),*) -> &mut Self {
            self.bindings.$name($($parameter),*);
            self
        }
    )*};
}
pub(crate) use forward;

impl<'a> Dispatch<'a> {
    /// A dispatch of the entry point that `reflection` describes, with nothing bound.
    pub fn new(reflection: &'a Reflection) -> Self {
        Self::with_bindings(reflection, Bindings::default())
    }

    /// The same, with `bindings`.
    pub fn with_bindings(reflection: &'a Reflection, bindings: Bindings) -> Self {
        Self {
            reflection,
            bindings,
        }
    }

    forward!();

    /// Runs `kernel`, which `device` loaded with this dispatch's reflection.
    pub fn launch(
        &self,
        device: &mut dyn Device,
        kernel: KernelId,
        workgroups: Workgroups,
    ) -> Result<(), Error> {
        let arguments = self
            .bindings
            .upload(device, self.reflection, Some(workgroups))?;
        let launched = device.launch(kernel, &arguments.block, workgroups);
        launched.and(device.free(arguments.tables))
    }
}
