//! What goes into each cache key.
//!
//! A *source key* is known without naga. A *module key* needs the parsed module, and stays the same
//! when an edit leaves alone what the entry point can reach. Both cover the options and the
//! compiler's identity, so another build's binaries are misses.

use std::sync::LazyLock;

use hotshade_codegen::Options;
use serde::Serialize;

use crate::encoder::Encoder;
use crate::{Key, Request, Shader};

/// naga exports no version, so our manifest requires exactly this one.
const NAGA_VERSION: &str = "30.0.2";

/// Names the compiler: naga's version, and the sources of each of our crates that decides the code.
pub(crate) type Identity = [u8; 16];

pub(crate) static IDENTITY: LazyLock<Identity> = LazyLock::new(|| {
    let parts = [
        env!("SOURCE_HASH"),
        NAGA_VERSION,
        crate::frontend::GLSL_SOURCE_HASH,
        hotshade_codegen::SOURCE_HASH,
        hotshade_isa::SOURCE_HASH,
    ];
    let key = hash("identity", &parts);
    std::array::from_fn(|at| key.as_bytes()[at])
});

/// The serialised form has every length in it, so different values never give the same bytes.
pub(crate) fn hash(purpose: &str, value: &impl Serialize) -> Key {
    Key::of(Encoder::of(&(purpose, value)).bytes())
}

/// The same for every compiler, since logs and the history of misses use it.
pub(crate) fn text_digest(text: &str) -> Key {
    hash("text", &Key::of(text.as_bytes()))
}

pub(crate) fn source_key(request: &Request) -> Key {
    let digest = request.shader.content.digest;
    let link = request.link.as_deref().map(source_key);
    let inputs = (
        *IDENTITY,
        digest,
        &request.entry_point,
        &request.options,
        link,
    );
    hash("source key", &inputs)
}

pub(crate) fn module_key(entry_digest: Key, options: &Options) -> Key {
    hash("module key", &(*IDENTITY, entry_digest, options))
}

pub(crate) fn outline_key(shader: &Shader) -> Key {
    hash("outline", &(*IDENTITY, shader.content.digest))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manifest_requires_the_naga_that_keys_name() {
        let requirement = format!("naga = {{ version = \"={}\"", super::NAGA_VERSION);
        assert!(include_str!("../../Cargo.toml").contains(&requirement));
    }
}
