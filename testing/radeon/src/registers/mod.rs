//! The chip's registers, as a submission has set them.

mod table;

use std::fmt;

use anyhow::{Result, ensure};

pub use self::table::*;

/// A register, by its address in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u16);

/// What a register holds.
#[derive(Clone, Copy)]
pub struct Value(pub u32);

/// The part of the chip that reads a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Compute,
    Graphics,
}

pub struct Registers {
    values: Vec<Option<u32>>,
    flip: Option<(Register, u32)>,
    /// Whether registers that are not modelled may be set, since nothing will run.
    pub takes_any: bool,
}

impl Register {
    pub const fn plus(self, offset: u16) -> Self {
        Self(self.0 + offset)
    }

    /// A register of a run has its number after an underscore.
    pub fn named(name: &str) -> Option<Self> {
        let mut all = READ
            .iter()
            .flat_map(|row| (0..row.count).map(|index| row.first.plus(index)));
        all.find(|register| register.to_string() == name)
    }

    fn row(self) -> Option<&'static Row> {
        // A colour target's registers lie among the others', so the last row that has it counts.
        READ.iter()
            .rfind(|row| (row.first.0..row.first.0 + row.count).contains(&self.0))
    }

    fn is_known(self) -> bool {
        self.row().is_some() || WITHOUT_EFFECT.iter().any(|range| range.contains(&self.0))
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row() {
            Some(row) if row.count == 1 => f.write_str(row.name),
            Some(row) => write!(f, "{}_{}", row.name, self.0 - row.first.0),
            None => write!(f, "the register at {:#x}", 4 * u32::from(self.0)),
        }
    }
}

impl Value {
    pub fn bits(self, low: u32, count: u32) -> u32 {
        self.0 >> low & u32::MAX >> (32 - count)
    }

    pub fn bit(self, index: u32) -> bool {
        self.bits(index, 1) != 0
    }

    pub fn float(self) -> f32 {
        f32::from_bits(self.0)
    }
}

impl Registers {
    pub fn new(flip: Option<(Register, u32)>) -> Self {
        let mut registers = Self {
            values: vec![None; 1 << 16],
            flip,
            takes_any: false,
        };
        registers.clear_context();
        registers
    }

    /// Gives the registers of the graphics context their first values, most of which are zero.
    pub fn clear_context(&mut self) {
        self.values[0xa000..0xa400].fill(None);
        for (register, value) in CLEARED {
            self.values[usize::from(register.0)] = Some(value);
        }
    }

    pub fn set(&mut self, register: Register, value: u32) -> Result<()> {
        let slot = &mut self.values[usize::from(register.0)];
        ensure!(
            slot.is_some() || self.takes_any || register.is_known(),
            "{register} is set to {value:#x}, and is not modelled"
        );
        let flipped = self
            .flip
            .filter(|flip| flip.0 == register)
            .map_or(0, |flip| flip.1);
        *slot = Some(value ^ flipped);
        Ok(())
    }

    pub fn get(&self, register: Register) -> Value {
        Value(self.values[usize::from(register.0)].unwrap_or(0))
    }

    /// Those that have been set.
    pub fn iter(&self) -> impl Iterator<Item = (Register, u32)> {
        (0..=u16::MAX)
            .zip(&self.values)
            .filter_map(|(address, &value)| Some((Register(address), value?)))
    }

    /// An address in units of 256 bytes.
    pub fn address(&self, low: Register, high: Register) -> u64 {
        u64::from(self.get(high).bits(0, 8)) << 40 | u64::from(self.get(low).0) << 8
    }

    /// The scalar registers from `sgpr` on, filled from `first` on. What was never set stays unwritten.
    pub fn user_sgprs(&self, first: Register, sgpr: u8, count: u8) -> Vec<(u8, u32)> {
        let values = &self.values[usize::from(first.0)..][..count.min(32).into()];
        (sgpr..)
            .zip(values)
            .filter_map(|(sgpr, &value)| Some((sgpr, value?)))
            .collect()
    }

    /// Fails unless the `bits` of a register have the one value that is modelled.
    pub fn require(&self, register: Register, bits: u32, modelled: u32) -> Result<()> {
        let found = self.get(register).0;
        let wrong = (found ^ modelled) & bits;
        ensure!(
            wrong == 0,
            "{register} = {found:#x} is not modelled, for its bits {wrong:#x}"
        );
        Ok(())
    }

    /// Checks the bits for which only one value is modelled.
    pub fn check(&self, engine: Engine) -> Result<()> {
        let fixed = match engine {
            Engine::Compute => FIXED_FOR_COMPUTE,
            Engine::Graphics => FIXED_FOR_GRAPHICS,
        };
        for &(first, bits, modelled) in fixed {
            let count = first
                .row()
                .filter(|row| row.first == first)
                .map_or(1, |row| row.count);
            (0..count).try_for_each(|index| self.require(first.plus(index), bits, modelled))?;
        }
        Ok(())
    }
}
