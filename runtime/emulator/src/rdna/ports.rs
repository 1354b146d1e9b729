//! How a wave meets the fixed-function hardware around its stage.

use hotshade_isa::rdna::{Export, ParameterLoad};

use super::counters::{Progress, Ticket};
use crate::fault::{Cause, Checked, stop};
use crate::lanes::{Scalar, Vector};

/// The defaults refuse, as a compute kernel's surroundings do.
pub trait Ports {
    /// The lanes that may write memory.
    fn real_lanes(&self) -> u32 {
        !0
    }

    /// One word of a parameter, with its three values in the first lanes of each quad.
    fn parameter(&self, _m0: u32, _load: ParameterLoad) -> Checked<Vector> {
        stop(Cause::Protocol(
            "only a fragment shader has parameters to load",
        ))
    }

    /// Takes an export from the lanes in `exec`, when the wave's stores have `finished` so much.
    fn export(
        &mut self,
        _export: Export,
        _channels: [Option<&Vector>; 4],
        _exec: u32,
        _finished: &Progress,
    ) -> Checked {
        stop(Cause::Protocol("a compute kernel cannot export"))
    }

    /// Takes the message that asks for export space.
    fn allocate_exports(&mut self, _m0: u32) -> Checked {
        stop(Cause::Protocol(
            "only a vertex shader asks for export space",
        ))
    }

    /// Learns of a store or an atomic on a buffer or an image.
    fn note_write(&mut self, _ticket: Ticket) {}

    /// Takes one word of a store through a swizzled descriptor.
    fn store_to_ring(&mut self, _address: u64, _value: Scalar, _ticket: Ticket) -> Checked {
        stop(Cause::Protocol(
            "only a vertex shader has an attribute ring",
        ))
    }

    /// Checks that the wave may end.
    fn end(&mut self) -> Checked {
        Ok(())
    }
}

/// The surroundings of a compute kernel.
pub struct NoPorts;

impl Ports for NoPorts {}
