//! Loads a kernel: decodes it once, and checks all that does not depend on data.

use hotshade_device::{Address, Error};
use hotshade_isa::Target;
use hotshade_isa::abi::Reflection;
use hotshade_isa::hsa::{self, KernelDescriptor, KernelEntry};
use hotshade_isa::rdna::{
    self, Class, Decoded, Features, Format, Generation, Illegal, Inst, Opcode, Operand,
    OutputScale, Processor, Registers, Type, Waitcnt,
};

use super::counters::Queue;
use super::exchange::is_plain_swizzle;
use super::hazards::starts_hazard;
use super::scalar_float::vector_twin;
use super::scalar_reads::Watched;
use super::scratch::FLAT_SCRATCH;
use super::transfer::Transfer;
use crate::memory::Memory;

const MAX_INVOCATIONS: u64 = 1024;
const MAX_LDS_BYTES: u32 = 1 << 16;
/// A workgroup's waves are spread over this many.
const SIMDS: u64 = 4;
const MSG_DEALLOC_VGPRS: i32 = 3;
pub(super) const MSG_GS_ALLOC_REQ: i32 = 9;

/// A kernel that is ready to run.
pub struct Program {
    pub code: Code,
    pub descriptor: KernelDescriptor,
    pub(super) workgroup_size: [u32; 3],
    pub(super) has_barrier: bool,
}

/// The code of any stage, and what a wave needs to run it.
pub struct Code {
    pub generation: Generation,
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
    /// What it waits for, if it is a wait or an interpolation.
    pub wait: Option<Waitcnt>,
    pub starts_hazard: bool,
    pub watched: Option<Box<Watched>>,
    /// For scalar arithmetic on floats, the vector opcode that does the same.
    pub twin: Option<Opcode>,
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
        target: Target,
        code_object: &[u8],
        reflection: &Reflection,
        memory: &mut Memory,
    ) -> Result<Self, Error> {
        let object =
            hsa::read(code_object).map_err(|error| Error::BadCodeObject(error.to_string()))?;
        check_processor(object.processor, target)?;
        let (generation, name) = (object.processor.generation, &reflection.entry_point);
        let kernel = object.kernels.iter().find(|kernel| kernel.name == *name);
        let kernel =
            kernel.ok_or_else(|| Error::BadCodeObject(format!("it has no kernel `{name}`")))?;
        let refuse = |problem: String| Error::BadCodeObject(format!("kernel `{name}` {problem}"));
        check_descriptor(object.processor, kernel, reflection.workgroup_size)
            .map_err(|problem| refuse(problem.into()))?;
        let listing = Listing {
            generation,
            entry: kernel.entry,
            code: &kernel.code,
            vgprs: kernel.vgprs,
            sgprs: kernel.sgprs,
            flushes: kernel.descriptor.flushes_only_f32_denormals(),
        };
        let ops = listing.decode().map_err(refuse)?;
        Ok(Self {
            descriptor: kernel.descriptor,
            workgroup_size: reflection.workgroup_size,
            has_barrier: ops.iter().any(Op::is_barrier),
            code: Code {
                generation,
                base: memory.allocate_constant(&object.image)?,
                vgprs: kernel.vgprs.max(1) as usize,
                scratch_bytes: kernel.descriptor.scratch_bytes,
                ops,
            },
        })
    }
}

pub(super) fn check_processor(processor: &Processor, target: Target) -> Result<(), Error> {
    let other = || Error::BadCodeObject(format!("it is for {}, not for {target}", processor.name));
    processor.runs_on(target).then_some(()).ok_or_else(other)
}

impl Op {
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn new(decoded: Decoded, address: u64, flushes: bool) -> Self {
        let (generation, inst) = (decoded.generation, &decoded.inst);
        let info = inst.opcode.info();
        let reads: Box<[_]> = decoded
            .insts()
            .flat_map(Inst::reads)
            .flat_map(each)
            .collect();
        let writes: Box<[_]> = decoded
            .insts()
            .flat_map(Inst::writes)
            .flat_map(each)
            .collect();
        let waits = info.class == Class::Wait || info.format == Format::Vinterp;
        Self {
            decoded,
            class: info.class,
            queue: Queue::of(generation, inst),
            transfer: Transfer::of(inst.opcode),
            wait: waits.then(|| Waitcnt::of(generation, inst)),
            starts_hazard: starts_hazard(generation, inst.opcode),
            watched: Watched::new(generation, &reads, &writes).map(Box::new),
            twin: vector_twin(inst.opcode),
            address,
            target: None,
            reads,
            writes,
            #[cfg(target_arch = "x86_64")]
            plan: super::quick::plan(&decoded).filter(|_| !flushes),
        }
    }

    pub fn is_barrier(&self) -> bool {
        matches!(
            self.decoded.inst.opcode,
            Opcode::SBarrier | Opcode::SBarrierSignal | Opcode::SBarrierWait
        )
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

fn check_descriptor(
    processor: &Processor,
    kernel: &KernelEntry,
    size: [u32; 3],
) -> Result<(), &'static str> {
    let (generation, descriptor) = (processor.generation, &kernel.descriptor);
    let invocations = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    let ids = descriptor
        .workgroup_ids()
        .into_iter()
        .map(u16::from)
        .sum::<u16>();
    let waves_per_simd = invocations.div_ceil(32 * SIMDS);
    let vgprs = descriptor
        .vgprs()
        .next_multiple_of(processor.vgpr_granule());
    let sets_up_scratch = descriptor.wants_scratch_descriptor() || descriptor.wants_scratch_base();
    let requirements = [
        (!kernel.code.is_empty(), "has no code"),
        (descriptor.wave32(), "runs in wave64, which is not emulated"),
        (
            (descriptor.has_default_float_mode() || descriptor.flushes_only_f32_denormals())
                && descriptor.dx10_clamp() == generation.has(Features::NAN_MODES),
            "asks for a float mode that is not emulated",
        ),
        (
            !(descriptor.wants_other_user_sgprs()
                || (sets_up_scratch && generation.has(Features::READY_SCRATCH))),
            "asks for user SGPRs beyond the address of its arguments",
        ),
        (
            descriptor.user_sgprs() + ids >= processor.least_entry_sgprs,
            "starts with fewer than the 16 initialised SGPRs that the chip needs in wave32",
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
            descriptor.scratch_bytes <= generation.max_scratch_bytes(),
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
            waves_per_simd.saturating_mul(vgprs.into()) <= processor.vgprs_per_simd.into(),
            "asks for more VGPRs than a whole workgroup can have",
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
    pub generation: Generation,
    pub entry: u64,
    pub code: &'a [u32],
    pub vgprs: u32,
    pub sgprs: u32,
    /// Whether `f32` denormals count as zero.
    pub flushes: bool,
}

impl Listing<'_> {
    pub fn decode(&self) -> Result<Vec<Op>, String> {
        let mut ops = Vec::new();
        let mut position = 0;
        while position < self.code.len() {
            let address = self.entry + 4 * position as u64;
            let decoded = rdna::decode_leniently(self.generation, &self.code[position..]);
            let mut decoded = decoded.map_err(|error| format!("at {address:#x}: {error}"))?;
            position += decoded.words;
            narrow_literal(&mut decoded.inst);
            let refuse = |problem: String| format!("at {address:#x}, `{decoded}`: {problem}");
            validate(&decoded).map_err(|illegal| refuse(illegal.to_string()))?;
            check_supported(self.generation, self.flushes, &decoded.inst)
                .map_err(|problem| refuse(problem.into()))?;
            let op = Op::new(decoded, address, self.flushes);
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

/// The assembler's rules, but for two forms that it cannot write and that RADV runs on real chips.
fn validate(decoded: &Decoded) -> Result<(), Illegal> {
    let mut writable = *decoded;
    let inst = &mut writable.inst;
    let is_whole_float =
        |index: usize| inst.op_sel_hi >> index & 1 == 0 && inst.abs >> index & 1 == 0;
    if inst.opcode.info().src[0].ty == Type::Mixed
        && (0..3).all(|index| inst.src[index] != Operand::LITERAL || is_whole_float(index))
    {
        inst.literal &= 0xffff;
    }
    // Four registers may end with `vcc`.
    let last_four = Operand::sgpr(Operand::SGPRS - 2);
    if writable.validate()
        == Err(Illegal::Tuple {
            first: last_four,
            dwords: 4,
        })
    {
        let operands = [&mut writable.inst.dst]
            .into_iter()
            .chain(&mut writable.inst.src);
        operands
            .filter(|operand| **operand == last_four)
            .for_each(|operand| *operand = Operand::sgpr(0));
    }
    writable.validate()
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
fn check_supported(generation: Generation, flushes: bool, inst: &Inst) -> Result<(), &'static str> {
    let overwrites_factor = || {
        inst.src[..2]
            .iter()
            .any(|&src| src == inst.dst || src == inst.dst.plus(1))
    };
    let message = if generation.has(Features::ALLOCATES_EXPORTS) {
        MSG_GS_ALLOC_REQ
    } else {
        MSG_DEALLOC_VGPRS
    };
    match inst.opcode {
        _ if inst.omod != OutputScale::One
            && !(flushes && inst.opcode.info().dst[0].ty == Type::F32) =>
        {
            Err("the hardware ignores `omod` while denormals are kept")
        }
        Opcode::VMadU64U32 | Opcode::VMadI64I32
            if generation.has(Features::MAD_OVERLAP_HAZARD) && overwrites_factor() =>
        {
            Err("on RDNA3 the destination must not overlap a factor")
        }
        Opcode::DsSwizzleB32 if !is_plain_swizzle(inst.imm) => Err("this swizzle is not emulated"),
        Opcode::SSetregB32
            if generation.has(Features::READY_SCRATCH) || !FLAT_SCRATCH.contains(&inst.imm) =>
        {
            Err("this hardware register is not emulated")
        }
        Opcode::SBarrierSignal if inst.src[0].inline_integer() != Some(-1) => {
            Err("only the workgroup's barrier is emulated")
        }
        Opcode::SBarrierWait if inst.imm != -1 => Err("only the workgroup's barrier is emulated"),
        Opcode::SSendmsg if inst.imm != message => Err("this message is not emulated"),
        _ => Ok(()),
    }
}
