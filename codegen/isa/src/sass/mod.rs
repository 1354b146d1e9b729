//! NVIDIA's instruction set: opcodes, encoding, decoding, printing, legality and timing.
//!
//! NVIDIA does not document it. Every field here is checked against `nvdisasm` and `ptxas`.

mod access;
mod control;
mod conventions;
mod decode;
mod encode;
mod field;
mod forms;
mod inst;
mod modifier;
mod operand;
mod print;
mod sm;
mod table;
mod timing;
mod validate;

pub use access::{Access, Accesses, File};
pub use control::Control;
pub use decode::DecodeError;
pub use field::Accepts;
pub use inst::Inst;
pub use modifier::{Atomic, Combine, Compare, Order, Rounding, Shape, Swizzle, Width};
pub use operand::{Operand, Predicate, SpecialRegister};
pub use sm::{Capacity, Generation, SM_80, SM_86, SM_89, SM_90, Sm};
pub use table::Opcode;
pub use timing::{Dependency, Unit, WIDE_LEAD, latency};
pub use validate::Illegal;

/// The size of every instruction.
pub const INSTRUCTION_BYTES: u32 = 16;
