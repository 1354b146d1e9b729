//! What is counted in each compiler's code.

use hotshade_codegen::Compiled;
use serde::{Deserialize, Serialize};

/// Instructions that only wait, pad or give the hardware a hint, by the start of their text.
const WAITS_AND_HINTS: &[&str] = &[
    "s_clause",
    "s_code_end",
    "s_delay_alu",
    "s_nop",
    "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
    "s_set_inst_prefetch_distance",
    "s_setprio",
    "s_wait",
    "v_nop",
];

/// One compiler's result for one entry point.
#[derive(Serialize, Deserialize)]
pub struct Figures {
    /// As the compiler reports them, waits and hints included.
    pub instructions: u32,
    /// Counted in the disassembly, without waits and hints.
    pub working_instructions: u32,
    /// RADV rounds them up to what its occupancy allows.
    pub vector_registers: u32,
    pub waves_per_simd: u32,
    pub spills: u32,
}

impl Figures {
    /// Hotshade's figures.
    pub fn of(code: &Compiled, asm: &str) -> Self {
        let statistics = code.statistics;
        Self {
            instructions: statistics.instructions,
            working_instructions: working_instructions(asm),
            vector_registers: statistics.vector_registers,
            waves_per_simd: statistics.waves_per_simd,
            spills: statistics.spills,
        }
    }
}

/// Counts either compiler's disassembly by the same rule. A dual-issue pair is one instruction.
pub fn working_instructions(asm: &str) -> u32 {
    let (mut count, mut last_counted) = (0, false);
    for line in asm.lines().map(str::trim) {
        // RADV abbreviates a run of equal instructions.
        let repeats = line.strip_prefix("(then repeated ");
        if let Some(times) = repeats.and_then(|rest| rest.split(' ').next()?.parse::<u32>().ok()) {
            count += times * u32::from(last_counted);
        } else if line.starts_with(|c: char| c.is_ascii_lowercase()) && line.contains(';') {
            last_counted = !WAITS_AND_HINTS.iter().any(|start| line.starts_with(start));
            count += u32::from(last_counted);
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_hints_labels_and_comments_do_not_count() {
        let asm = "\
            ; main: 2 VGPRs
            BB0:
                s_nop 0               ; bf800000
                (then repeated 7 times)
                v_mov_b32_e32 v0, 0   ; 7e000280
                (then repeated 2 times)
            .L104:
                s_waitcnt vmcnt(0)    ; 0x104
                s_endpgm              ; 0x108";
        assert_eq!(working_instructions(asm), 4);
    }
}
