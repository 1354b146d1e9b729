//! Loads a kernel: decodes it once, and checks all that does not depend on data.

use hotshade_device::{Address, Error};
use hotshade_isa::abi::Reflection;
use hotshade_isa::hsa::{self, KernelDescriptor, KernelEntry};
use hotshade_isa::rdna::{self, Class, Decoded, Inst, Opcode, Operand, OutputScale, Registers};

use super::counters::Queue;
use super::exchange::is_plain_swizzle;
use super::hazards::starts_hazard;
use super::transfer::Transfer;
use crate::memory::Memory;

const MAX_INVOCATIONS: u64 = 1024;
const MAX_LDS_BYTES: u32 = 1 << 16;
/// A wave's scratch size is 15 bits, in units of 256 bytes, for its 32 lanes.
pub(super) const MAX_SCRATCH_BYTES: u32 = 0x7fff * 256 / 32;
const MSG_DEALLOC_VGPRS: i32 = 3;

/// A kernel that is ready to run.
pub struct Program {
    pub code: Code,
    pub descriptor: KernelDescriptor,
    pub(super) workgroup_size: [u32; 3],
    pub(super) has_barrier: bool,
}

/// The code of any stage, and what a wave needs to run it.
pub struct Code {
    /// Where the code object's image is in device memory.
    pub base: Address,
    pub(super) vgprs: usize,
    pub(super) scratch_bytes: u32,
    pub(super) ops: Vec<Op>,
}

/// An instruction, with what the checks need to know worked out beforehand.
pub(super) struct Op {
    pub decoded: Decoded,
    pub class: Class,
    pub queue: Option<Queue>,
    pub transfer: Transfer,
    pub starts_hazard: bool,
    /// Its address in the image.
    pub address: u64,
    /// For a relative branch, the index of the instruction that it goes to, if there is one.
    pub target: Option<usize>,
    pub reads: Box<[Operand]>,
    pub writes: Box<[Operand]>,
    #[cfg(target_arch = "x86_64")]
    pub plan: Option<super::quick::Plan>,
}

impl Program {
    pub fn load(
        code_object: &[u8],
        reflection: &Reflection,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let object =
            hsa::read(code_object).map_err(|error| Error::BadCodeObject(error.to_string()))?;
        let name = &reflection.entry_point;
        let kernel = object.kernels.iter().find(|kernel| kernel.name == *name);
        let kernel =
            kernel.ok_or_else(|| Error::BadCodeObject(format!("it has no kernel `{name}`")))?;
        let refuse = |problem: String| Error::BadCodeObject(format!("kernel `{name}` {problem}"));
        check_descriptor(kernel, reflection.workgroup_size)
            .map_err(|problem| refuse(problem.into()))?;
        let listing = Listing {
            entry: kernel.entry,
            code: &kernel.code,
            vgprs: kernel.vgprs,
            sgprs: kernel.sgprs,
        };
        let ops = listing.decode().map_err(refuse)?;
        Ok(Self {
            descriptor: kernel.descriptor,
            workgroup_size: reflection.workgroup_size,
            has_barrier: ops
                .iter()
                .any(|op| op.decoded.inst.opcode == Opcode::SBarrier),
            code: Code {
                base: memory.allocate_constant(&object.image)?,
                vgprs: kernel.vgprs.max(1) as usize,
                scratch_bytes: kernel.descriptor.scratch_bytes,
                ops,
            },
        })
    }
}

impl Code {
    /// Those of the instructions for which `has_run` is set.
    pub(super) fn mnemonics(&self, has_run: &[bool]) -> impl Iterator<Item = &'static str> {
        let ops = self
            .ops
            .iter()
            .zip(has_run)
            .filter(|(_, has_run)| **has_run);
        ops.flat_map(|(op, _)| op.decoded.insts())
            .map(|inst| inst.opcode.mnemonic())
    }
}

/// The index of the instruction at `address` in the image.
pub(super) fn index_at(ops: &[Op], address: u64) -> Option<usize> {
    ops.binary_search_by_key(&address, |op| op.address).ok()
}

fn check_descriptor(kernel: &KernelEntry, size: [u32; 3]) -> Result<(), &'static str> {
    let descriptor = &kernel.descriptor;
    let invocations = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    let ids = descriptor
        .workgroup_ids()
        .into_iter()
        .map(u16::from)
        .sum::<u16>();
    let requirements = [
        (!kernel.code.is_empty(), "has no code"),
        (descriptor.wave32(), "runs in wave64, which is not emulated"),
        (
            descriptor.has_default_float_mode() && descriptor.dx10_clamp(),
            "asks for a float mode that is not emulated",
        ),
        (
            !descriptor.wants_other_user_sgprs(),
            "asks for user SGPRs beyond the address of its arguments",
        ),
        (
            descriptor.user_sgprs() + ids >= hsa::INITIALISED_SGPRS,
            "starts with fewer than the 16 initialised SGPRs that gfx1100 needs in wave32",
        ),
        (
            descriptor.vgprs() <= Operand::VGPRS.into(),
            "asks for more than 256 VGPRs",
        ),
        (
            kernel.vgprs <= descriptor.vgprs(),
            "counts more VGPRs in its metadata than in its descriptor",
        ),
        (
            descriptor.lds_bytes <= MAX_LDS_BYTES,
            "asks for more than 64 KiB of workgroup memory",
        ),
        (
            descriptor.scratch_bytes <= MAX_SCRATCH_BYTES,
            "asks for more scratch memory than a wave can have",
        ),
        (
            descriptor.scratch_bytes == 0 || descriptor.scratch_enabled(),
            "has a scratch size but does not enable scratch memory",
        ),
        (
            (1..=MAX_INVOCATIONS).contains(&invocations),
            "must have 1 to 1024 invocations in a workgroup",
        ),
        (
            kernel
                .workgroup_size
                .is_none_or(|required| required == size),
            "requires another workgroup size than its reflection has",
        ),
    ];
    let broken = requirements.into_iter().find(|(holds, _)| !holds);
    broken.map_or(Ok(()), |(_, problem)| Err(problem))
}

/// Instructions at their address, and the registers that their container counts.
pub(super) struct Listing<'a> {
    pub entry: u64,
    pub code: &'a [u32],
    pub vgprs: u32,
    pub sgprs: u32,
}

impl Listing<'_> {
    pub fn decode(&self) -> Result<Vec<Op>, String> {
        let mut ops = Vec::new();
        let mut position = 0;
        while position < self.code.len() {
            let address = self.entry + 4 * position as u64;
            let decoded = rdna::decode(&self.code[position..]);
            let mut decoded = decoded.map_err(|error| format!("at {address:#x}: {error}"))?;
            position += decoded.words;
            narrow_literal(&mut decoded.inst);
            let refuse = |problem: String| format!("at {address:#x}, `{decoded}`: {problem}");
            decoded
                .validate()
                .map_err(|illegal| refuse(illegal.to_string()))?;
            check_supported(&decoded.inst).map_err(|problem| refuse(problem.into()))?;
            let op = Op {
                decoded,
                class: decoded.inst.opcode.info().class,
                queue: Queue::of(&decoded.inst),
                transfer: Transfer::of(decoded.inst.opcode),
                starts_hazard: starts_hazard(decoded.inst.opcode),
                address,
                target: None,
                #[cfg(target_arch = "x86_64")]
                plan: super::quick::plan(&decoded),
                reads: decoded
                    .insts()
                    .flat_map(Inst::reads)
                    .flat_map(each)
                    .collect(),
                writes: decoded
                    .insts()
                    .flat_map(Inst::writes)
                    .flat_map(each)
                    .collect(),
            };
            let is_uncounted = |register: &&Operand| match register.index() as u32 {
                index if register.is_vgpr() => index >= self.vgprs,
                index => (self.sgprs..Operand::SGPRS.into()).contains(&index),
            };
            if let Some(register) = op.reads.iter().chain(&op.writes).find(is_uncounted) {
                let (vgprs, sgprs) = (self.vgprs, self.sgprs);
                return Err(refuse(format!(
                    "{register} is beyond its {vgprs} VGPRs and {sgprs} SGPRs"
                )));
            }
            ops.push(op);
        }
        for index in 0..ops.len() {
            let op = &ops[index];
            if op.class == Class::Branch {
                let distance = 4 + 4 * i64::from(op.decoded.inst.imm);
                ops[index].target = index_at(&ops, op.address.wrapping_add_signed(distance));
            }
        }
        Ok(ops)
    }
}

/// LLVM's code generator extends the sign of a 16-bit literal, which its assembler does not.
fn narrow_literal(inst: &mut Inst) {
    let slots = inst.opcode.info().src;
    let is_narrow = |index: usize| inst.src[index] != Operand::LITERAL || slots[index].ty.is_half();
    if inst.literal >> 15 == 0x1_ffff && (0..4).all(is_narrow) {
        inst.literal &= 0xffff;
    }
}

fn each(registers: Registers) -> impl Iterator<Item = Operand> {
    (0..registers.count).map(move |index| registers.first.plus(index.into()))
}

/// Refuses legal instructions that the hardware gets wrong or that are not emulated.
fn check_supported(inst: &Inst) -> Result<(), &'static str> {
    let overwrites_factor = || {
        inst.src[..2]
            .iter()
            .any(|&src| src == inst.dst || src == inst.dst.plus(1))
    };
    match inst.opcode {
        _ if inst.omod != OutputScale::One => {
            Err("the hardware ignores `omod` while denormals are kept")
        }
        Opcode::VMadU64U32 | Opcode::VMadI64I32 if overwrites_factor() => {
            Err("on gfx11 the destination must not overlap a factor")
        }
        Opcode::DsSwizzleB32 if !is_plain_swizzle(inst.imm) => Err("this swizzle is not emulated"),
        Opcode::SSendmsg if inst.imm != MSG_DEALLOC_VGPRS => Err("this message is not emulated"),
        _ => Ok(()),
    }
}
