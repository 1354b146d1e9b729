//! Writes values in postcard's encoding, for keys and for the disk.
//!
//! Each thread keeps one buffer for this. A buffer that grew from nothing for each value would cost more
//! than the encoding, since naga's parser leaves the heap in fragments.

use std::cell::Cell;

use serde::Serialize;

/// A larger buffer is freed, so that one huge shader does not hold memory for ever.
const MAX_SPARE_BYTES: usize = 256 << 10;

thread_local!(static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

pub(crate) fn serialize(value: &impl Serialize) -> Vec<u8> {
    Encoder::of(value).bytes().clone()
}

/// Writes values one after another.
pub(crate) struct Encoder(postcard::Serializer<Appended>);

impl Encoder {
    pub fn new() -> Self {
        let output = Appended(SPARE.try_with(Cell::take).unwrap_or_default());
        Self(postcard::Serializer { output })
    }

    /// One that has written `value`.
    pub fn of(value: &impl Serialize) -> Self {
        let mut encoder = Self::new();
        encoder.put(value);
        encoder
    }

    pub fn put(&mut self, value: &impl Serialize) {
        (value.serialize(&mut self.0)).expect("derived types serialise");
    }

    /// What has been written. The caller may add bytes of its own.
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.0.output.0
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        let mut buffer = std::mem::take(self.bytes());
        buffer.clear();
        if buffer.capacity() <= MAX_SPARE_BYTES {
            let _ = SPARE.try_with(|spare| spare.set(buffer));
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encoders_that_follow_or_overlap_each_other_share_no_bytes() {
        let mut outer = Encoder::of(&"outer");
        assert_eq!(serialize(&300u32), [0xac, 2]);
        outer.put(&serialize(&"inner"));
        assert_eq!(outer.bytes(), b"\x05outer\x06\x05inner");
        drop(outer);
        assert_eq!(serialize(&true), [1]);
    }
}
