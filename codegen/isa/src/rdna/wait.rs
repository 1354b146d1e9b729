//! The immediates of the wait instructions.

/// The immediate of `s_waitcnt`: how many operations of each kind may still be outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    /// Vector loads, and atomics that return a value.
    pub vm: u8,
    /// Exports and parameter loads.
    pub exp: u8,
    /// Workgroup memory accesses and scalar loads.
    pub lgkm: u8,
}

impl Waitcnt {
    /// Waits for nothing: each field has its greatest value.
    pub const NONE: Self = Self {
        vm: 63,
        exp: 7,
        lgkm: 63,
    };

    /// The immediate. A count that is too large for its field waits for nothing.
    #[inline]
    pub fn pack(self) -> i32 {
        let field = |count: u8, max: u8| i32::from(count.min(max));
        let none = Self::NONE;
        field(self.vm, none.vm) << 10 | field(self.lgkm, none.lgkm) << 4 | field(self.exp, none.exp)
    }

    /// The wait for both.
    #[inline]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            vm: self.vm.min(other.vm),
            exp: self.exp.min(other.exp),
            lgkm: self.lgkm.min(other.lgkm),
        }
    }

    /// The counts in an immediate.
    #[inline]
    pub const fn unpack(imm: i32) -> Self {
        Self {
            vm: (imm >> 10) as u8 & Self::NONE.vm,
            exp: imm as u8 & Self::NONE.exp,
            lgkm: (imm >> 4) as u8 & Self::NONE.lgkm,
        }
    }
}

/// The immediate of `s_waitcnt_depctr`, as far as gfx1100 needs it in wave32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Depctr {
    /// How many vector instructions may still have to write their vector destination.
    pub va_vdst: u8,
    /// How many vector memory and LDS instructions may still have to read their sources.
    pub vm_vsrc: u8,
}

impl Depctr {
    /// Waits for every vector result, as the transcendental-use hazard requires.
    pub const VALU_RESULTS: Self = Self {
        va_vdst: 0,
        vm_vsrc: 7,
    };

    /// Waits until memory instructions have read their sources, as a parameter load may require.
    pub const MEMORY_SOURCES: Self = Self {
        va_vdst: 15,
        vm_vsrc: 0,
    };

    /// The immediate. It waits for none of the other counters.
    #[inline]
    pub fn pack(self) -> i32 {
        i32::from(self.va_vdst.min(15)) << 12 | i32::from(self.vm_vsrc.min(7)) << 2 | 0xfe3
    }

    /// The counts in an immediate.
    #[inline]
    pub const fn unpack(imm: i32) -> Self {
        Self {
            va_vdst: (imm >> 12) as u8 & 15,
            vm_vsrc: (imm >> 2) as u8 & 7,
        }
    }
}
