//! Between memory instructions and the values of their [fields](super::layout).

use super::encode::Codes;
use super::layout::{Field, Field::*, Layout, Values};
use super::{Addressing, Class, Features, Format, Generation, ImageControl, Inst, Opcode, Operand};

/// On RDNA2, the base of a scratch access that has no address in any register.
const NO_ADDRESS: u32 = 0x7f;

/// The waves for which an access is coherent, on the generations that have scopes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Scope {
    #[default]
    ComputeUnit,
    /// The least that covers a workgroup in WGP mode.
    ShaderEngine,
    Device,
    System,
}

impl Scope {
    const ALL: [Self; 4] = [
        Self::ComputeUnit,
        Self::ShaderEngine,
        Self::Device,
        Self::System,
    ];
}

impl Inst {
    /// Whether this is an atomic that gives the old value.
    #[inline]
    pub(super) fn returns(&self) -> bool {
        self.opcode.info().class == Class::VmemAtomic && self.dst != Operand::NONE
    }

    /// Sets the cache controls with which an access is coherent for the whole device.
    #[inline]
    pub fn make_coherent(&mut self, generation: Generation) {
        if generation.has(Features::SCOPES) {
            self.scope = Scope::Device;
        } else if self.opcode.info().class == Class::VmemLoad {
            // Everything else goes to L2 anyway.
            (self.glc, self.dlc) = (true, generation.has(Features::DLC_MISSES_L1));
        }
    }

    /// The waves whose writes a load sees without an invalidation.
    #[inline]
    pub fn coherence(&self, generation: Generation) -> Scope {
        match self.glc {
            true if generation.has(Features::DLC_MISSES_L1) && !self.dlc => Scope::ShaderEngine,
            true => Scope::Device,
            false => self.scope,
        }
    }

    /// RDNA4's `th`. `slc` stands for its hint that the data will not be used again.
    #[inline]
    pub(super) fn hint(&self) -> u32 {
        let is_atomic = self.opcode.info().class == Class::VmemAtomic;
        u32::from(self.slc) << u32::from(is_atomic) | u32::from(self.returns())
    }
}

/// For a layout of this `format` and number of `words`. `has_flag` says that it has [`HasOffset`].
#[inline(always)]
pub fn values(
    generation: Generation,
    (format, words, has_flag): (Format, usize, bool),
    inst: &Inst,
) -> Values {
    let (info, codes) = (inst.opcode.info(), Codes::of(generation));
    let byte = |index: usize| codes.byte(inst.src[index]);
    let [a, b, c, data] = [byte(0), byte(1), byte(2), byte(3)];
    let mut values = Values::default();
    (values[Op], values[Offset]) = (info.raw_number(generation).into(), inst.imm as u32);
    (values[Loaded], values[Stored]) = (codes.byte(inst.dst), data);
    (values[Address], values[Base], values[Data]) = (a, b, values[Loaded] | data);
    (values[Glc], values[Slc]) = ((inst.glc || inst.returns()).into(), inst.slc.into());
    (values[Dlc], values[Field::Scope], values[Hint]) =
        (inst.dlc.into(), inst.scope as u32, inst.hint());
    let has_address = inst.src[0] != Operand::NONE;
    match format {
        Format::Smem => (values[Base], values[ScalarOffset]) = (a, b),
        Format::Mubuf | Format::Mtbuf => {
            values[HasOffset] = (has_address && inst.addressing != Addressing::Index).into();
            values[HasIndex] = (inst.addressing != Addressing::Offset).into();
            // Where untyped accesses have the field, it must name some format.
            (values[ScalarOffset], values[DataFormat]) = (c, inst.data_format.0.max(1).into());
        }
        Format::Mimg => {
            let ImageControl { dim, dmask, unorm } = ImageControl::unpack(inst.imm);
            (values[Dim], values[Dmask], values[Unorm]) = (dim as u32, dmask.into(), unorm.into());
            (values[Sampler], values[IsScattered]) = (c, inst.scattered.is_some().into());
            if inst.scattered.is_some() || words == 3 {
                values[MoreAddresses] = u32::from_le_bytes(inst.later_addresses());
            }
        }
        _ => {
            values[HasOffset] = has_address.into();
            if inst.src[1] == Operand::NONE {
                values[Base] = match has_address || has_flag || format == Format::Global {
                    true => codes.byte(Operand::NULL),
                    false => NO_ADDRESS,
                };
            }
        }
    }
    values
}

/// The instruction with these fields. It still has the operands that its opcode lacks.
pub fn instruction(
    generation: Generation,
    layout: &Layout,
    opcode: Opcode,
    values: &Values,
) -> Inst {
    let (info, codes) = (opcode.info(), Codes::of(generation));
    let is_set = |field| values[field] != 0;
    let scalar = |field| codes.operand(values[field]);
    let vector = |field| Operand::vgpr(values[field] as u16);
    let optional = |present: bool, operand| if present { operand } else { Operand::NONE };
    let unused = 32 - layout.bits(Offset).max(1);
    let mut inst = Inst::bare(opcode);
    inst.imm = (values[Offset] << unused).cast_signed() >> unused;
    match info.format {
        Format::Smem => {
            inst.dst = scalar(Loaded);
            inst.src[..2].copy_from_slice(&[scalar(Base), scalar(ScalarOffset)]);
        }
        Format::Mubuf | Format::Mtbuf => {
            inst.addressing = match (is_set(HasIndex), is_set(HasOffset)) {
                (false, _) => Addressing::Offset,
                (true, false) => Addressing::Index,
                (true, true) => Addressing::IndexAndOffset,
            };
            if info.format == Format::Mtbuf {
                inst.data_format = super::DataFormat(values[DataFormat] as u8);
            }
            (inst.dst, inst.imm) = (vector(Data), values[Offset] as i32);
            let address = optional(is_set(HasIndex) || is_set(HasOffset), vector(Address));
            inst.src = [address, scalar(Base), scalar(ScalarOffset), inst.dst];
        }
        Format::Mimg => {
            let control = ImageControl {
                dim: super::Dim::ALL[values[Dim] as usize],
                dmask: values[Dmask] as u8,
                unorm: is_set(Unorm),
            };
            (inst.dst, inst.imm) = (vector(Data), control.pack());
            inst.src = [vector(Address), scalar(Base), scalar(Sampler), inst.dst];
            let later = values[MoreAddresses].to_le_bytes();
            if layout.words == 3 {
                let [b, c, d, _] = later.map(|number| Operand::vgpr(number.into()));
                inst = inst.with_addresses(&[inst.src[0], b, c, d]);
            } else {
                inst.scattered = is_set(IsScattered).then_some(later);
            }
        }
        _ => {
            let is_bare = info.format == Format::Scratch && layout.bits(HasOffset) == 0;
            let has_base =
                scalar(Base) != Operand::NULL && !(is_bare && values[Base] == NO_ADDRESS);
            let has_address = info.format == Format::Global
                || is_set(HasOffset)
                || (is_bare && scalar(Base) == Operand::NULL);
            inst.dst = vector(Loaded);
            inst.src[0] = optional(has_address, vector(Address));
            (inst.src[1], inst.src[3]) = (optional(has_base, scalar(Base)), vector(Stored));
        }
    }
    let is_atomic = info.class == Class::VmemAtomic;
    inst.slc = is_set(Slc) || values[Hint] >> u32::from(is_atomic) != 0;
    (inst.dlc, inst.scope) = (
        is_set(Dlc),
        super::Scope::ALL[values[Field::Scope] as usize],
    );
    if is_atomic {
        inst.dst = optional(is_set(Glc) || values[Hint] & 1 != 0, inst.dst);
    } else {
        inst.glc = is_set(Glc);
    }
    inst
}
