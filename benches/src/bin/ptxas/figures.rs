//! What is counted in each compiler's cubin, by one rule.

use anyhow::{Context, Result, bail};
use hotshade_isa::cubin::{self, KernelEntry};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Figures {
    /// Without the padding after the last one, and with the subroutines that the kernel calls.
    pub instructions: u32,
    /// For each thread, with those that the hardware reserves.
    pub registers: u32,
    /// Hotshade counts values, predicates among them; ptxas counts words stored.
    pub spills: u32,
    /// Each thread's memory for spills and indexed variables.
    pub local_bytes: u32,
}

impl Figures {
    pub fn new(kernel: &KernelEntry, spills: u32) -> Self {
        Self {
            instructions: kernel.code.len() as u32,
            registers: kernel.registers + cubin::RESERVED_REGISTERS,
            spills,
            local_bytes: kernel.local_bytes,
        }
    }
}

pub fn only_kernel(cubin: &[u8]) -> Result<KernelEntry> {
    match <[_; 1]>::try_from(cubin::read(cubin).context("cannot read the cubin")?) {
        Ok([kernel]) => Ok(kernel),
        Err(kernels) => bail!("the cubin has {} kernels, not one", kernels.len()),
    }
}

/// The words that ptxas stores to spill, from its verbose log, which has a line for each function.
pub fn spills(log: &str) -> Result<u32> {
    let parts = log.split([',', '\n']);
    let counts = parts.filter_map(|part| part.trim().strip_suffix(" bytes spill stores"));
    let bytes = counts.map(str::parse).collect::<Result<Vec<u32>, _>>()?;
    if bytes.is_empty() {
        bail!("ptxas did not report its spills");
    }
    Ok(bytes.iter().sum::<u32>() / 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spills_are_summed_over_functions_and_never_assumed() {
        let log = "\
            ptxas         .     32 bytes stack frame, 24 bytes spill stores, 40 bytes spill loads
            ptxas info    : Used 64 registers, used 1 barriers
            ptxas         .     0 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads";
        assert_eq!(spills(log).unwrap(), 8);
        assert!(spills("ptxas info    : Used 64 registers").is_err());
    }
}
