//! A dispatch, from the compute registers.

use anyhow::{Context, Result};
use hotshade_emulator::Statistics;
use hotshade_emulator::bare::Dispatch;
use hotshade_isa::hsa::KernelDescriptor;

use crate::gpu::Gpu;
use crate::registers::*;
use crate::shaders::StageRegisters;

const STAGE: StageRegisters = StageRegisters {
    stage: "compute",
    program: COMPUTE_PGM_LO,
    scratch_base: COMPUTE_DISPATCH_SCRATCH_BASE_LO,
    rsrc1: COMPUTE_PGM_RSRC1,
    scratch_size: COMPUTE_TMPRING_SIZE,
};

/// Along one axis: the first workgroup, how many, and the size of each.
type Span = (u32, u32, u32);

/// `ends` are the ids beyond the last workgroup.
pub fn dispatch(gpu: &mut Gpu, registers: &Registers, ends: [u32; 3]) -> Result<()> {
    registers.check(Engine::Compute)?;
    let initiator = registers.get(COMPUTE_DISPATCH_INITIATOR);
    let entry = STAGE.entry(&gpu.chip, gpu.generation, registers)?;
    let (name, code) = gpu.shaders.find(&gpu.chip, STAGE.stage, entry)?;
    let rsrc =
        [COMPUTE_PGM_RSRC1, COMPUTE_PGM_RSRC2, COMPUTE_PGM_RSRC3].map(|it| registers.get(it).0);
    let descriptor = KernelDescriptor::from_registers(rsrc, entry.scratch_bytes, initiator.bit(15));
    let user_sgprs =
        registers.user_sgprs(COMPUTE_USER_DATA, 0, descriptor.user_sgprs().min(16) as u8);

    // Only the last workgroup along an axis may be smaller, so a dispatch is up to eight boxes.
    let spans = [0, 1, 2].map(|axis| {
        let (is_partial, starts_at_zero) = (initiator.bit(1), initiator.bit(2));
        let first = if starts_at_zero {
            0
        } else {
            registers.get(COMPUTE_START.plus(axis)).0
        };
        let count = ends[usize::from(axis)].saturating_sub(first);
        let sizes = registers.get(COMPUTE_NUM_THREAD.plus(axis));
        let smaller = u32::from(is_partial && sizes.bits(16, 16) != 0).min(count);
        let both = [
            (first, count - smaller, sizes.bits(0, 16)),
            (first + count - smaller, smaller, sizes.bits(16, 16)),
        ];
        Vec::<Span>::from_iter(both.into_iter().filter(|span| span.1 != 0))
    });
    let mut statistics = Statistics::default();
    for z in &spans[2] {
        for y in &spans[1] {
            for x in &spans[0] {
                let part = gpu.chip.dispatch(Dispatch {
                    code: code.clone(),
                    descriptor,
                    user_sgprs: &user_sgprs,
                    first: [x.0, y.0, z.0],
                    counts: [x.1, y.1, z.1],
                    size: [x.2, y.2, z.2],
                });
                statistics.add(part.context(name)?);
            }
        }
    }
    gpu.shaders.count(name, statistics);
    Ok(())
}
