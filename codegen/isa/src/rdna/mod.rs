//! AMD's RDNA instruction set in wave32: opcodes, encoding, decoding, printing and legality.

mod decode;
mod dual;
mod encode;
mod inst;
mod opcode;
mod operand;
mod print;
mod shorten;
mod table;
mod validate;
mod wait;

pub use decode::{DecodeError, Decoded, decode};
pub use dual::encode_dual;
pub use encode::encode;
pub use inst::{Inst, OutputScale, Registers};
pub use opcode::{Accepts, Class, Format, Generation, Info, Slot, Traits, Type};
pub use operand::Operand;
pub use table::Opcode;
pub use validate::Illegal;
pub use wait::{Depctr, Waitcnt};
