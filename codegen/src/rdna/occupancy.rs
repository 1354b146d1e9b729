//! How many waves fit on a SIMD. The figures here are the same in AMD's manuals of every generation.

use hotshade_isa::rdna::{Operand, Processor};

use super::WAVE_LANES;

const MAX_WAVES_PER_SIMD: u32 = 16;

// A workgroup runs on one workgroup processor.
const SIMDS_PER_PROCESSOR: u32 = 4;
const LDS_BYTES_PER_PROCESSOR: u32 = 128 * 1024;
const LDS_GRANULE: u32 = 1024;

/// The most vector registers with which a SIMD still holds all the waves that it can.
pub fn vgprs_at_full_occupancy(processor: &Processor) -> u32 {
    processor.vgprs_per_simd / MAX_WAVES_PER_SIMD
}

/// The most registers with which a whole workgroup still fits.
pub fn max_vgprs(processor: &Processor, invocations: u32) -> u32 {
    let waves = invocations.div_ceil(WAVE_LANES * SIMDS_PER_PROCESSOR);
    (processor.vgprs_per_simd / waves / processor.vgpr_granule() * processor.vgpr_granule())
        .min(Operand::VGPRS.into())
}

pub fn waves_per_simd(processor: &Processor, vgprs: u32, invocations: u32, lds_bytes: u32) -> u32 {
    let waves_per_workgroup = invocations.div_ceil(WAVE_LANES);
    let by_registers = (processor.vgprs_per_simd
        / vgprs.next_multiple_of(processor.vgpr_granule()))
    .min(MAX_WAVES_PER_SIMD);
    let by_lds = LDS_BYTES_PER_PROCESSOR.checked_div(lds_bytes.next_multiple_of(LDS_GRANULE));
    let workgroups =
        (by_registers * SIMDS_PER_PROCESSOR / waves_per_workgroup).min(by_lds.unwrap_or(u32::MAX));
    (workgroups * waves_per_workgroup).div_ceil(SIMDS_PER_PROCESSOR)
}

#[cfg(test)]
mod tests {
    use hotshade_isa::Target;

    use super::*;

    #[test]
    fn registers_and_workgroup_memory_limit_the_waves() {
        let [large, small] =
            [Target::Gfx1100, Target::Gfx1033].map(|chip| Processor::of(chip).unwrap());
        assert_eq!(waves_per_simd(large, 96, 64, 0), 16);
        assert_eq!(waves_per_simd(large, 97, 64, 0), 12);
        assert_eq!(waves_per_simd(large, 256, 32, 0), 5);
        assert_eq!(waves_per_simd(large, 24, 256, 65536), 4);
        assert_eq!(max_vgprs(large, 1024), 192);
        assert_eq!(max_vgprs(large, 256), 256);
        assert_eq!(waves_per_simd(small, 64, 64, 0), 16);
        assert_eq!(waves_per_simd(small, 65, 64, 0), 12);
        assert_eq!(max_vgprs(small, 1024), 128);
    }
}
