//! Loads a kernel: decodes it once, and checks all that does not depend on data.

use std::sync::Arc;

use hotshade_device::{Address, Error};
use hotshade_isa::Target;
use hotshade_isa::abi::Reflection;
use hotshade_isa::hsa::{self, KernelDescriptor, KernelEntry};
use hotshade_isa::rdna::{
    Class, Decoded, Features, FloatMode, Format, Generation, Illegal, Inst, Opcode, Operand,
    OutputScale, Processor, Registers, Sdwa, Type, Waitcnt,
};

use super::counters::Queue;
use super::exchange::{is_plain_swizzle, reads_other_lanes};
use super::hazards::starts_hazard;
use super::scalar_float::vector_twin;
use super::scalar_reads::Watched;
use super::scratch::{self, FLAT_SCRATCH};
use super::transfer::Transfer;
use super::variants::{self, Variant};
use crate::memory::Memory;

const MAX_INVOCATIONS: u64 = 1024;
const MAX_LDS_BYTES: u32 = 1 << 16;
/// A workgroup's waves are spread over this many.
const SIMDS: u64 = 4;
const MSG_DEALLOC_VGPRS: i32 = 3;
pub(super) const MSG_GS_ALLOC_REQ: i32 = 9;

/// A kernel that is ready to run.
pub struct Program {
    pub code: Arc<Code>,
    pub descriptor: KernelDescriptor,
    pub(super) workgroup_size: [u32; 3],
    pub(super) has_barrier: bool,
}

/// The decoded instructions of any stage.
pub struct Code {
    pub(crate) generation: Generation,
    /// Where the code object's image is in device memory.
    pub(crate) base: Address,
    pub(crate) vgprs: usize,
    /// For each invocation.
    pub(super) scratch_bytes: u32,
    /// The size of the memory that a driver keeps for all waves' scratch. Without it, that memory is
    /// at [`scratch::BASE`].
    pub(super) scratch_ring: Option<u64>,
    pub(super) float_mode: FloatMode,
    pub(super) ops: Vec<Op>,
}

/// An instruction, with what the checks need to know worked out beforehand.
pub(super) struct Op {
    pub decoded: Decoded,
    pub variant: Option<Box<Variant>>,
    pub class: Class,
    pub queue: Option<Queue>,
    pub transfer: Transfer,
    /// What it waits for, if it is a wait or an interpolation.
    pub wait: Option<Waitcnt>,
    pub starts_hazard: bool,
    /// Whether it touches only the active lanes of its vector registers.
    pub stays_in_lane: bool,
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
        let (descriptor, size) = (kernel.descriptor, reflection.workgroup_size);
        check_descriptor(object.processor, &descriptor, size)
            .and_then(|()| check_container(object.processor, kernel, size))
            .map_err(|problem| refuse(problem.into()))?;
        let listing = Listing {
            generation,
            entry: kernel.entry,
            code: &kernel.code,
            vgprs: kernel.vgprs,
            sgprs: kernel.sgprs,
            float_mode: descriptor.float_mode().unwrap_or_default(),
            scratch_bytes: descriptor.scratch_bytes,
            scratch_ring: None,
        };
        let mut code = listing.decode().map_err(refuse)?;
        code.base = memory.allocate_constant(&object.image)?;
        Ok(Self::new(code.into(), descriptor, size))
    }

    pub fn new(code: Arc<Code>, descriptor: KernelDescriptor, workgroup_size: [u32; 3]) -> Self {
        Self {
            has_barrier: code.has_barrier(),
            code,
            descriptor,
            workgroup_size,
        }
    }

    /// What a compute runtime puts in the user registers.
    pub fn user_sgprs(&self, arguments: Address) -> Vec<(u8, u32)> {
        let descriptor = &self.descriptor;
        let parts = [
            (
                descriptor.wants_scratch_descriptor(),
                &scratch::DESCRIPTOR[..],
            ),
            (
                descriptor.wants_arguments(),
                &[arguments.0 as u32, (arguments.0 >> 32) as u32],
            ),
            (descriptor.wants_scratch_base(), &scratch::BASE),
        ];
        let wanted = parts.into_iter().filter(|part| part.0);
        (0..descriptor.user_sgprs() as u8)
            .zip(wanted.flat_map(|part| part.1).copied())
            .collect()
    }
}

pub(super) fn check_processor(processor: &Processor, target: Target) -> Result<(), Error> {
    let other = || Error::BadCodeObject(format!("it is for {}, not for {target}", processor.name));
    processor.runs_on(target).then_some(()).ok_or_else(other)
}

impl Op {
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn new(decoded: Decoded, variant: Option<Variant>, address: u64, flushes: bool) -> Self {
        let (generation, inst) = (decoded.generation, &decoded.inst);
        let info = inst.opcode.info();
        let [reads, writes]: [Box<[_]>; 2] =
            match variant.as_ref().and_then(|it| it.registers(inst)) {
                Some(registers) => registers,
                None => {
                    let reads = decoded
                        .insts()
                        .flat_map(Inst::reads)
                        .flat_map(Registers::each);
                    let writes = decoded
                        .insts()
                        .flat_map(Inst::writes)
                        .flat_map(Registers::each);
                    [reads.collect(), writes.collect()]
                }
            };
        let has_dpp = inst.has_dpp() || matches!(variant, Some(Variant::Dpp(_)));
        let waits = info.class == Class::Wait || info.format == Format::Vinterp;
        Self {
            decoded,
            class: info.class,
            queue: Queue::of(generation, inst),
            transfer: Transfer::of(inst.opcode),
            wait: waits.then(|| Waitcnt::of(generation, inst)),
            starts_hazard: starts_hazard(generation, inst.opcode),
            stays_in_lane: !has_dpp && !reads_other_lanes(inst),
            watched: Watched::new(generation, &reads, &writes).map(Box::new),
            twin: vector_twin(inst.opcode),
            address,
            target: None,
            reads,
            writes,
            #[cfg(target_arch = "x86_64")]
            plan: super::quick::plan(&decoded, flushes).filter(|_| variant.is_none()),
            variant: variant.map(Box::new),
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
    /// Whether a real driver has launched it, and not the emulator itself.
    pub(super) fn is_bare(&self) -> bool {
        self.scratch_ring.is_some()
    }

    pub(super) fn has_barrier(&self) -> bool {
        self.ops.iter().any(Op::is_barrier)
    }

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

/// The first of `requirements` that does not hold.
pub(super) fn first_broken(
    requirements: impl IntoIterator<Item = (bool, &'static str)>,
) -> Result<(), &'static str> {
    let broken = requirements.into_iter().find(|(holds, _)| !holds);
    broken.map_or(Ok(()), |(_, problem)| Err(problem))
}

/// What a code object says beyond the hardware's registers.
fn check_container(
    processor: &Processor,
    kernel: &KernelEntry,
    size: [u32; 3],
) -> Result<(), &'static str> {
    let descriptor = &kernel.descriptor;
    let ids = descriptor
        .workgroup_ids()
        .into_iter()
        .map(u16::from)
        .sum::<u16>();
    let sets_up_scratch = descriptor.wants_scratch_descriptor() || descriptor.wants_scratch_base();
    first_broken([
        (!kernel.code.is_empty(), "has no code"),
        (
            !(descriptor.wants_other_user_sgprs()
                || (sets_up_scratch && processor.generation.has(Features::READY_SCRATCH))),
            "asks for user SGPRs beyond the address of its arguments",
        ),
        (
            descriptor.user_sgprs() + ids >= processor.least_entry_sgprs,
            "starts with fewer than the 16 initialised SGPRs that the chip needs in wave32",
        ),
        (
            kernel.vgprs <= descriptor.vgprs(),
            "counts more VGPRs in its metadata than in its descriptor",
        ),
        (
            kernel
                .workgroup_size
                .is_none_or(|required| required == size),
            "requires another workgroup size than its reflection has",
        ),
    ])
}

pub fn check_descriptor(
    processor: &Processor,
    descriptor: &KernelDescriptor,
    size: [u32; 3],
) -> Result<(), &'static str> {
    let generation = processor.generation;
    let invocations = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    let waves_per_simd = invocations.div_ceil(32 * SIMDS);
    let vgprs = descriptor
        .vgprs()
        .next_multiple_of(processor.vgpr_granule());
    first_broken([
        (descriptor.wave32(), "runs in wave64, which is not emulated"),
        (
            descriptor.float_mode().is_some()
                && descriptor.dx10_clamp() == generation.has(Features::NAN_MODES),
            "asks for a float mode that is not emulated",
        ),
        (
            descriptor.vgprs() <= Operand::VGPRS.into(),
            "asks for more than 256 VGPRs",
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
    ])
}

/// Instructions at their address, and the registers that their container counts.
pub struct Listing<'a> {
    pub generation: Generation,
    pub entry: u64,
    pub code: &'a [u32],
    pub vgprs: u32,
    pub sgprs: u32,
    pub float_mode: FloatMode,
    /// These two are as in [`Code`].
    pub scratch_bytes: u32,
    pub scratch_ring: Option<u64>,
}

impl Listing<'_> {
    pub fn decode(&self) -> Result<Code, String> {
        let mut ops = Vec::new();
        let mut position = 0;
        while position < self.code.len() {
            let address = self.entry + 4 * position as u64;
            let decoded = variants::decode(self.generation, &self.code[position..]);
            let (mut decoded, variant) =
                decoded.map_err(|error| format!("at {address:#x}: {error}"))?;
            position += decoded.words;
            narrow_literal(&mut decoded.inst);
            let refuse = |problem: String| format!("at {address:#x}, `{decoded}`: {problem}");
            validate(&decoded).map_err(|illegal| refuse(illegal.to_string()))?;
            check_supported(self.generation, self.float_mode, &decoded.inst)
                .map_err(|problem| refuse(problem.into()))?;
            let op = Op::new(decoded, variant, address, self.float_mode.flushes);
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
        Ok(Code {
            generation: self.generation,
            base: Address(0),
            vgprs: self.vgprs.max(1) as usize,
            scratch_bytes: self.scratch_bytes,
            scratch_ring: self.scratch_ring,
            float_mode: self.float_mode,
            ops,
        })
    }
}

/// The assembler's rules, but for some forms that it cannot write and that RADV runs on real chips.
fn validate(decoded: &Decoded) -> Result<(), Illegal> {
    let mut writable = *decoded;
    let inst = &mut writable.inst;
    // The two halves of a literal may serve different sources.
    let sources = inst.opcode.info().src;
    if sources[0].ty == Type::Mixed
        || (inst.op_sel != 0 && sources.iter().any(|slot| slot.ty.is_half()))
    {
        inst.literal &= 0xffff;
    }
    // A select moves bits, so its parts may have their signs extended.
    if inst.opcode == Opcode::VCndmaskB32
        && let Some(mut sdwa) = Sdwa::unpack(inst.imm).filter(|_| inst.has_sdwa())
    {
        sdwa.sources = sdwa.sources.map(|(part, _)| (part, false));
        inst.imm = sdwa.pack();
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

/// Refuses legal instructions that the hardware gets wrong or that are not emulated.
fn check_supported(
    generation: Generation,
    mode: FloatMode,
    inst: &Inst,
) -> Result<(), &'static str> {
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
            && !(mode.flushes && inst.opcode.info().dst[0].ty == Type::F32) =>
        {
            Err("the hardware ignores `omod` while denormals are kept")
        }
        Opcode::VCvtF16F32 | Opcode::VFmaMixloF16 | Opcode::VFmaMixhiF16 => Ok(()),
        opcode
            if mode.truncates
                && matches!(
                    opcode.info().dst[0].ty,
                    Type::F16 | Type::F64 | Type::PairOfF16
                ) =>
        {
            Err("it is not emulated with rounding toward zero")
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
