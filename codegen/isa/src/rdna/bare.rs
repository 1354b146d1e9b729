//! Code without a container, as a driver copies it to the GPU.

/// An instruction that no wave may reach.
pub(crate) const S_CODE_END: u32 = 0xbf9f_0000;

const CACHE_LINE: usize = 128;

/// The size of this many words of instructions with their padding. The prefetcher reads up to three
/// cache lines past the last one that runs.
pub const fn padded_bytes(code_words: usize) -> usize {
    (4 * code_words).next_multiple_of(CACHE_LINE) + 3 * CACHE_LINE
}

/// The instructions, their padding, and the constant data.
pub fn bare_code(code: &[u32], constant_data: &[u8]) -> Vec<u8> {
    let padded = padded_bytes(code.len());
    let mut bytes = Vec::with_capacity(padded + constant_data.len());
    bytes.extend(code.iter().flat_map(|word| word.to_le_bytes()));
    let padding = std::iter::repeat_n(S_CODE_END, padded / 4 - code.len());
    bytes.extend(padding.flat_map(u32::to_le_bytes));
    bytes.extend_from_slice(constant_data);
    bytes
}
