//! Data-parallel primitives: a VOP1 or VOP2 instruction reads its first source from another lane.

use std::fmt::{self, Display, Formatter};

/// The code that stands for source 0 when a DPP word follows.
pub(super) const DPP_SOURCE: u32 = 250;

/// The lane that each lane reads. A row is 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DppLanes {
    /// For each lane of a quad, a lane of the same quad.
    Quad([u8; 4]),
    /// The lane 1 to 15 places higher in the row.
    RowShiftLeft(u8),
    /// The lane 1 to 15 places lower in the row.
    RowShiftRight(u8),
    /// The lane 1 to 15 places lower, around the row.
    RowRotateRight(u8),
    /// The row, reversed.
    RowMirror,
    /// Each half of the row, reversed.
    RowHalfMirror,
    /// This lane of the row.
    RowShare(u8),
    /// The lane whose number differs in these four bits.
    RowXor(u8),
}

impl DppLanes {
    /// The lane that `lane` reads, unless that lies outside its row.
    #[inline]
    pub fn source(self, lane: u8) -> Option<u8> {
        let (row, place) = (lane & !15, lane & 15);
        let place = match self {
            Self::Quad(lanes) => place & !3 | lanes[usize::from(place & 3)],
            Self::RowShiftLeft(count) => place.saturating_add(count),
            Self::RowShiftRight(count) => place.checked_sub(count)?,
            Self::RowRotateRight(count) => place.wrapping_sub(count) & 15,
            Self::RowMirror => place ^ 15,
            Self::RowHalfMirror => place ^ 7,
            Self::RowShare(shared) => shared,
            Self::RowXor(bits) => place ^ bits,
        };
        (place < 16).then_some(row | place)
    }

    const fn code(self) -> i32 {
        let (base, low) = match self {
            Self::Quad([a, b, c, d]) => {
                return (a & 3 | (b & 3) << 2 | (c & 3) << 4 | d << 6) as i32;
            }
            Self::RowShiftLeft(count) => (0x100, count),
            Self::RowShiftRight(count) => (0x110, count),
            Self::RowRotateRight(count) => (0x120, count),
            Self::RowMirror => (0x140, 0),
            Self::RowHalfMirror => (0x140, 1),
            Self::RowShare(lane) => (0x150, lane),
            Self::RowXor(bits) => (0x160, bits),
        };
        base | low as i32 & 15
    }

    #[inline]
    fn from_code(code: i32) -> Option<Self> {
        let low = code as u8 & 15;
        Some(match code {
            0..=0xff => Self::Quad([0, 2, 4, 6].map(|shift| code as u8 >> shift & 3)),
            0x101..=0x10f => Self::RowShiftLeft(low),
            0x111..=0x11f => Self::RowShiftRight(low),
            0x121..0x130 => Self::RowRotateRight(low),
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x150..0x160 => Self::RowShare(low),
            0x160..0x170 => Self::RowXor(low),
            _ => return None,
        })
    }
}

/// The immediate of a VOP1 or VOP2 instruction that has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// Where source 0 comes from.
    pub lanes: DppLanes,
    /// The rows that are written.
    pub row_mask: u8,
    /// The quads of each row that are written.
    pub bank_mask: u8,
    /// Whether a lane without a source reads zero. Otherwise it is not written.
    pub bound_ctrl: bool,
    /// Whether an inactive lane is a source like any other.
    pub fetch_inactive: bool,
}

impl Dpp {
    /// The bits of the DPP word that the immediate holds, in the same places.
    pub(super) const WORD_BITS: u32 = 0xff0d_ff00;

    /// Writes every active lane, reads inactive ones too, and reads zero outside the row.
    pub const fn new(lanes: DppLanes) -> Self {
        Self {
            lanes,
            row_mask: 15,
            bank_mask: 15,
            bound_ctrl: true,
            fetch_inactive: true,
        }
    }

    /// The immediate, which is never zero.
    pub const fn pack(self) -> i32 {
        let masks = (self.row_mask as i32 & 15) << 28 | (self.bank_mask as i32 & 15) << 24;
        let flags = (self.bound_ctrl as i32) << 19 | (self.fetch_inactive as i32) << 18;
        masks | flags | self.lanes.code() << 8 | 1
    }

    /// The controls in an instruction's DPP word, if they are valid.
    pub fn of_word(word: u32) -> Option<Self> {
        Self::unpack((word & Self::WORD_BITS | 1) as i32)
    }

    /// The controls in an immediate, if it is a valid one.
    #[inline]
    pub fn unpack(imm: i32) -> Option<Self> {
        let dpp = Self {
            lanes: DppLanes::from_code(imm >> 8 & 0x1ff)?,
            row_mask: (imm >> 28) as u8 & 15,
            bank_mask: (imm >> 24) as u8 & 15,
            bound_ctrl: imm >> 19 & 1 != 0,
            fetch_inactive: imm >> 18 & 1 != 0,
        };
        (imm as u32 & !Self::WORD_BITS == 1).then_some(dpp)
    }
}

impl Display for Dpp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.lanes {
            DppLanes::Quad([a, b, c, d]) => write!(f, "quad_perm:[{a},{b},{c},{d}]"),
            DppLanes::RowShiftLeft(count) => write!(f, "row_shl:{count}"),
            DppLanes::RowShiftRight(count) => write!(f, "row_shr:{count}"),
            DppLanes::RowRotateRight(count) => write!(f, "row_ror:{count}"),
            DppLanes::RowMirror => f.write_str("row_mirror"),
            DppLanes::RowHalfMirror => f.write_str("row_half_mirror"),
            DppLanes::RowShare(lane) => write!(f, "row_share:{lane}"),
            DppLanes::RowXor(bits) => write!(f, "row_xmask:{bits}"),
        }?;
        write!(
            f,
            " row_mask:{:#x} bank_mask:{:#x}",
            self.row_mask, self.bank_mask
        )?;
        f.write_str(if self.bound_ctrl { " bound_ctrl:1" } else { "" })?;
        f.write_str(if self.fetch_inactive { " fi:1" } else { "" })
    }
}
