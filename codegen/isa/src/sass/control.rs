//! The bits with which each instruction schedules the next.

use std::fmt;

/// An instruction's stall count and scoreboards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Control {
    /// Cycles until the warp's next instruction may issue. Zero waits for the pipelines to drain.
    pub stall: u8,
    /// Whether another warp should issue next. A stall outside 1 to 11 must yield.
    pub yields: bool,
    /// The scoreboard that counts this instruction until it has written its results.
    pub write_scoreboard: Option<u8>,
    /// The scoreboard that counts it until it has read its sources.
    pub read_scoreboard: Option<u8>,
    /// Bit `i` holds it back until scoreboard `i` is zero.
    pub wait: u8,
    /// Which sources stay in the operand cache. Only ptxas's code sets these.
    pub reuse: u8,
}

impl Control {
    /// How many scoreboards a warp has.
    pub const SCOREBOARDS: u8 = 6;
    /// The longest stall.
    pub const MAX_STALL: u8 = 15;
    /// A wait sees an instruction on its scoreboard only from this many cycles after its issue.
    pub const SCOREBOARD_DELAY: u8 = 2;

    /// Where the control bits start in an instruction.
    pub(super) const BIT: u32 = 105;
    const NO_SCOREBOARD: u8 = 7;

    /// A stall of this many cycles, and no scoreboards.
    pub const fn stall(cycles: u8) -> Self {
        Self {
            stall: cycles,
            yields: Self::must_yield(cycles),
            write_scoreboard: None,
            read_scoreboard: None,
            wait: 0,
            reuse: 0,
        }
    }

    /// Sets the stall, and yields if it must.
    pub const fn set_stall(&mut self, cycles: u8) {
        self.stall = cycles;
        self.yields = Self::must_yield(cycles);
    }

    pub(super) const fn must_yield(stall: u8) -> bool {
        !matches!(stall, 1..=11)
    }

    pub(super) fn bits(self) -> u32 {
        let scoreboard = |number: Option<u8>| u32::from(number.unwrap_or(Self::NO_SCOREBOARD));
        u32::from(self.stall)
            | u32::from(!self.yields) << 4
            | scoreboard(self.write_scoreboard) << 5
            | scoreboard(self.read_scoreboard) << 8
            | u32::from(self.wait) << 11
            | u32::from(self.reuse) << 17
    }

    pub(super) fn from_bits(bits: u32) -> Self {
        let scoreboard =
            |at: u32| Some((bits >> at & 7) as u8).filter(|&n| n != Self::NO_SCOREBOARD);
        Self {
            stall: (bits & 15) as u8,
            yields: bits & 16 == 0,
            write_scoreboard: scoreboard(5),
            read_scoreboard: scoreboard(8),
            wait: (bits >> 11 & 63) as u8,
            reuse: (bits >> 17 & 7) as u8,
        }
    }
}

/// As in `wait 0,2 write 1 stall 4`.
impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.wait != 0 {
            let waited = (0..Self::SCOREBOARDS).filter(|index| self.wait >> index & 1 != 0);
            let waited: Vec<String> = waited.map(|index| index.to_string()).collect();
            write!(f, "wait {} ", waited.join(","))?;
        }
        for (name, scoreboard) in [
            ("read", self.read_scoreboard),
            ("write", self.write_scoreboard),
        ] {
            if let Some(index) = scoreboard {
                write!(f, "{name} {index} ")?;
            }
        }
        write!(f, "stall {}", self.stall)
    }
}
