//! What goes into each cache key.
//!
//! A *source key* is known without naga. A *module key* needs the parsed module, and stays the same
//! when an edit leaves alone what the entry point can reach. Both cover the options and the
//! compiler's identity, so another build's binaries are misses.

use std::sync::LazyLock;

use hotshade_codegen::Options;
use serde::Serialize;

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
    Key::of(&serialize(&(purpose, value)))
}

pub(crate) fn serialize(value: &impl Serialize) -> Vec<u8> {
    let mut encoder = Encoder::new(Vec::with_capacity(256));
    encoder.put(value);
    encoder.finish()
}

/// Writes values one after another in postcard's encoding.
pub(crate) struct Encoder(postcard::Serializer<Appended>);

impl Encoder {
    pub fn new(bytes: Vec<u8>) -> Self {
        let output = Appended(bytes);
        Self(postcard::Serializer { output })
    }

    pub fn put(&mut self, value: &impl Serialize) {
        (value.serialize(&mut self.0)).expect("derived types serialise");
    }

    /// What has been written, for a caller who adds bytes of its own.
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.0.output.0
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.output.0
    }
}

/// postcard's own way to add to a vector copies a slice byte by byte.
struct Appended(Vec<u8>);

impl postcard::ser_flavors::Flavor for Appended {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most numbers take a byte or two, which are not worth a call to `memcpy`.
        match *bytes {
            [] => {}
            [byte] => self.0.push(byte),
            [low, high] => self.0.extend_from_slice(&[low, high]),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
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
