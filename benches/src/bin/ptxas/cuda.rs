//! Mends Slang's CUDA C++, so that it compiles and tells ptxas what Hotshade knows.

use anyhow::{Result, ensure};

const PRELUDE: &str = include_str!("prelude.cuh");
const KERNEL: &str = "extern \"C\" __global__ void ";

/// Slang's buffers forget that an access is aligned, and `memcpy` then moves a byte at a time.
const ALIGNED_ACCESSES: [(&str, &str); 3] = [
    (
        "memcpy(&data, ((const char*)this->data) + index, sizeof(T));",
        "data = *(const T*)((const char*)this->data + index);",
    ),
    (
        "memcpy((char*)data + index, &value, sizeof(T));",
        "*(T*)((char*)data + index) = value;",
    ),
    (
        "data[index >> 2] = v;",
        "*(uint32_t*)((char*)data + index) = v;",
    ),
];

pub fn mend(mut cuda: String, [x, y, z]: [u32; 3]) -> Result<String> {
    let bounded = format!("{KERNEL}__launch_bounds__({}) ", x * y * z);
    for (old, new) in ALIGNED_ACCESSES.into_iter().chain([(KERNEL, &*bounded)]) {
        ensure!(cuda.contains(old), "Slang's output lacks `{old}`");
        cuda = cuda.replace(old, new);
    }
    let cuda = widen_offsets(&widen_offsets(&cuda, ".Load<"), ".Store(");
    Ok(format!(
        "#define blockDim (uint3{{{x}, {y}, {z}}})\n{PRELUDE}{cuda}"
    ))
}

/// Adds a field's offset to an element's in 64 bits, wherever `call` does so in 32. A sum that may
/// wrap cannot go into an instruction's offset, and would cost an address for every field.
fn widen_offsets(cuda: &str, call: &str) -> String {
    let (mut mended, mut rest) = (String::new(), cuda);
    while let Some(at) = rest.find(call) {
        let open = at + 1 + rest[at + 1..].find('(').unwrap_or_default();
        let (before, arguments) = rest.split_at(open + 1);
        let (offset, after) = arguments.split_at(argument_length(arguments));
        mended += before;
        match split_constant(offset) {
            Some((element, field)) => mended += &format!("size_t(uint({element})) + {field}"),
            None => mended += offset,
        }
        rest = after;
    }
    mended + rest
}

/// The length of the argument that `text` starts with.
fn argument_length(text: &str) -> usize {
    let mut depth = 0;
    let ends = |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || (depth == 0 && c == ',')
    };
    text.find(ends).unwrap_or(text.len())
}

fn without_casts(mut text: &str) -> &str {
    while let Some(inner) = text.strip_prefix("uint(").or(text.strip_prefix("int(")) {
        match inner.split_at(argument_length(inner)) {
            (operand, ")") => text = operand,
            _ => break,
        }
    }
    text
}

/// The two terms of a sum that starts or ends with a literal.
fn split_constant(offset: &str) -> Option<(&str, u32)> {
    let sum = without_casts(offset);
    let literal = |term| without_casts(term).trim_end_matches('U').parse().ok();
    let last = sum.rsplit_once(" + ");
    let first = sum.split_once(" + ").map(|(first, rest)| (rest, first));
    let mut splits = last.into_iter().chain(first);
    splits.find_map(|(rest, term)| Some((rest, literal(term)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_term_of_the_whole_offset_is_widened() {
        let load = |offset| widen_offsets(&format!("(b).Load<uint >({offset});"), ".Load<");
        assert_eq!(
            load("uint(int(i + 4U))"),
            "(b).Load<uint >(size_t(uint(i)) + 4);"
        );
        assert_eq!(
            load("uint(int(8) + i)"),
            "(b).Load<uint >(size_t(uint(i)) + 8);"
        );
        assert_eq!(load("(i + 1U) * 4U"), "(b).Load<uint >((i + 1U) * 4U);");
        assert_eq!(
            widen_offsets("b.Store(16U + f(i, j),v + 1U);", ".Store("),
            "b.Store(size_t(uint(f(i, j))) + 16,v + 1U);"
        );
    }
}
