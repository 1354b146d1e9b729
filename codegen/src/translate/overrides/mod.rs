//! Gives `override` declarations their values.
//!
//! naga can do that, but it copies and validates the module, which takes longer than compiling it.
//! So plain arithmetic on 32-bit scalars is [folded](Folded) where it stands. Anything else is left to
//! naga, and so is anything that might be an error.

mod fold;
mod literals;
mod rewrite;

pub use fold::Folded;
pub use rewrite::rewrite;
