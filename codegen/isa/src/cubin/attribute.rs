//! The records of the `.nv.info` sections: a format, an id, and a value or a payload's length.

// `cuobjdump` shows these ids with an `EIATTR_` before them.
pub const CTAIDZ_USED: u8 = 0x04;
pub const PARAM_CBANK: u8 = 0x0a;
pub const REQNTID: u8 = 0x10;
pub const FRAME_SIZE: u8 = 0x11;
pub const MIN_STACK_SIZE: u8 = 0x12;
pub const KPARAM_INFO: u8 = 0x17;
pub const CBANK_PARAM_SIZE: u8 = 0x19;
pub const MAXREG_COUNT: u8 = 0x1b;
pub const EXIT_INSTR_OFFSETS: u8 = 0x1c;
pub const CRS_STACK_SIZE: u8 = 0x1e;
pub const COOP_GROUP_INSTR_OFFSETS: u8 = 0x28;
pub const COOP_GROUP_MASK_REGIDS: u8 = 0x29;
pub const REGCOUNT: u8 = 0x2f;
pub const SW_WAR: u8 = 0x36;
pub const CUDA_API_VERSION: u8 = 0x37;
pub const NUM_BARRIERS: u8 = 0x4c;
pub const SPARSE_MMA_MASK: u8 = 0x50;
pub const MERCURY_ISA_VERSION: u8 = 0x5f;

/// It has no name there.
pub const WORKAROUND: u8 = 0x35;

const FLAG: u8 = 1;
const BYTE: u8 = 2;
const HALF: u8 = 3;
const PAYLOAD: u8 = 4;

/// The most words that a payload's length can count.
pub const MAX_WORDS: usize = u16::MAX as usize / 4;

pub fn put_flag(out: &mut Vec<u8>, id: u8) {
    out.extend([FLAG, id, 0, 0]);
}

pub fn put_byte(out: &mut Vec<u8>, id: u8, value: u8) {
    out.extend([BYTE, id, value, 0]);
}

pub fn put_half(out: &mut Vec<u8>, id: u8, value: u16) {
    out.extend([HALF, id]);
    out.extend(value.to_le_bytes());
}

pub fn put_words(out: &mut Vec<u8>, id: u8, words: &[u32]) {
    out.extend([PAYLOAD, id]);
    out.extend((size_of_val(words) as u16).to_le_bytes());
    out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

/// Each record's id and its value or payload, or `None` if the last is cut short.
pub fn parse(mut bytes: &[u8]) -> Option<Vec<(u8, Vec<u32>)>> {
    let mut records = Vec::new();
    while !bytes.is_empty() {
        let &[format, id, low, high] = bytes.split_off(..4)? else {
            return None;
        };
        let value = u16::from_le_bytes([low, high]);
        records.push(if format == PAYLOAD {
            let words = bytes.split_off(..usize::from(value))?.as_chunks().0;
            (id, words.iter().copied().map(u32::from_le_bytes).collect())
        } else {
            (id, vec![value.into()])
        });
    }
    Some(records)
}
