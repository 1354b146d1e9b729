//! AMD's RDNA instruction set in wave32: opcodes, encoding, decoding, printing and legality.

mod bare;
mod data_format;
mod decode;
mod descriptor;
mod dpp;
mod dual;
mod encode;
mod float_mode;
mod generation;
mod image;
mod inst;
mod interface;
mod layout;
mod memory;
mod opcode;
mod operand;
mod print;
mod processor;
mod sdwa;
mod shorten;
mod spelling;
mod table;
mod validate;
mod wait;

pub(crate) use bare::S_CODE_END;
pub use bare::{bare_code, padded_bytes};
pub use data_format::DataFormat;
pub use decode::{DecodeError, Decoded, decode, decode_leniently};
pub use descriptor::{
    BufferDescriptor, ImageDescriptor, ImageFields, RangeCheck, SamplerDescriptor,
};
pub use dpp::{Dpp, DppLanes};
pub use dual::{arrange_pair, encode_dual, encode_pair};
pub use encode::{encode, encode_control};
pub use float_mode::FloatMode;
pub use generation::{Features, Generation};
pub use image::{Dim, ImageControl, NAMED_ADDRESSES};
pub use inst::{Addressing, Inst, OutputScale, Registers};
pub use interface::{Export, ExportTarget, ParameterLoad};
pub use memory::Scope;
pub use opcode::{Accepts, Class, Format, Info, Slot, Traits, Type};
pub use operand::Operand;
pub use processor::Processor;
pub use sdwa::{Part, Sdwa, Unused};
pub use table::Opcode;
pub use validate::Illegal;
pub use wait::{Counter, Depctr, Waitcnt};
