//! AMD's RDNA instruction set in wave32: opcodes, encoding, decoding, printing and legality.

mod data_format;
mod decode;
mod descriptor;
mod dpp;
mod dual;
mod encode;
mod image;
mod inst;
mod interface;
mod opcode;
mod operand;
mod print;
mod shorten;
mod table;
mod validate;
mod wait;

pub use data_format::DataFormat;
pub use decode::{DecodeError, Decoded, decode};
pub use descriptor::{BufferDescriptor, ImageDescriptor, RangeCheck, SamplerDescriptor};
pub use dpp::{Dpp, DppLanes};
pub use dual::{arrange_pair, encode_dual, encode_pair};
pub use encode::encode;
pub use image::{Dim, ImageControl, NAMED_ADDRESSES};
pub use inst::{Addressing, Inst, OutputScale, Registers};
pub use interface::{Export, ExportTarget, ParameterLoad};
pub use opcode::{Accepts, Class, Format, Generation, Info, Slot, Traits, Type};
pub use operand::Operand;
pub use table::Opcode;
pub use validate::Illegal;
pub use wait::{Depctr, Waitcnt};
