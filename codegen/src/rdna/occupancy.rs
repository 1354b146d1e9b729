//! How many waves fit on a SIMD of gfx1100. The figures are those of AMD's RDNA3 manual.

use hotshade_isa::rdna::Operand;

use super::WAVE_LANES;

const MAX_WAVES_PER_SIMD: u32 = 16;
const VGPRS_PER_SIMD: u32 = 1536;

/// A wave's registers are a multiple of this.
pub const VGPR_GRANULE: u32 = 24;

/// This many registers still let every wave fit.
pub const FREE_VGPRS: u32 = VGPRS_PER_SIMD / MAX_WAVES_PER_SIMD;

// A workgroup runs on one workgroup processor.
const SIMDS_PER_PROCESSOR: u32 = 4;
const LDS_BYTES_PER_PROCESSOR: u32 = 128 * 1024;
const LDS_GRANULE: u32 = 1024;

/// The most registers with which a whole workgroup still fits.
pub fn max_vgprs(invocations: u32) -> u32 {
    let waves = invocations.div_ceil(WAVE_LANES * SIMDS_PER_PROCESSOR);
    (VGPRS_PER_SIMD / waves / VGPR_GRANULE * VGPR_GRANULE).min(Operand::VGPRS.into())
}

pub fn waves_per_simd(vgprs: u32, invocations: u32, lds_bytes: u32) -> u32 {
    let waves_per_workgroup = invocations.div_ceil(WAVE_LANES);
    let by_registers =
        (VGPRS_PER_SIMD / vgprs.next_multiple_of(VGPR_GRANULE)).min(MAX_WAVES_PER_SIMD);
    let by_lds = LDS_BYTES_PER_PROCESSOR.checked_div(lds_bytes.next_multiple_of(LDS_GRANULE));
    let workgroups =
        (by_registers * SIMDS_PER_PROCESSOR / waves_per_workgroup).min(by_lds.unwrap_or(u32::MAX));
    (workgroups * waves_per_workgroup).div_ceil(SIMDS_PER_PROCESSOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_and_workgroup_memory_limit_the_waves() {
        assert_eq!(waves_per_simd(96, 64, 0), 16);
        assert_eq!(waves_per_simd(97, 64, 0), 12);
        assert_eq!(waves_per_simd(256, 32, 0), 5);
        assert_eq!(waves_per_simd(24, 256, 65536), 4);
        assert_eq!(max_vgprs(1024), 192);
        assert_eq!(max_vgprs(256), 256);
    }
}
