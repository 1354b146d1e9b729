//! Loads a kernel: decodes it once, and checks all that does not depend on data.

use hotshade_device::Error;
use hotshade_isa::abi::Reflection;
use hotshade_isa::cubin::{self, KernelEntry};
use hotshade_isa::sass::{File, Inst, Opcode};

use super::flow::{Flow, Problem, address_of};
use super::{scoreboards, stalls};

/// A kernel that is ready to run.
pub struct Program {
    pub argument_bytes: u32,
    pub(super) workgroup_size: [u32; 3],
    pub(super) kernel: KernelEntry,
    pub(super) insts: Vec<Inst>,
    #[cfg(target_arch = "x86_64")]
    pub(super) plans: Vec<Option<crate::quick::Quick>>,
}

impl Program {
    pub fn load(code_object: &[u8], reflection: &Reflection) -> Result<Self, Error> {
        let kernel = hotshade_device::find_sass_kernel(code_object, reflection)?;
        let refuse =
            |problem: &str| Error::BadCodeObject(format!("kernel `{}` {problem}", kernel.name));
        check_limits(&kernel, reflection.launch_size()).map_err(refuse)?;
        let decode = |(index, &word)| {
            kernel
                .sm
                .decode(word)
                .map_err(|error| refuse(&format!("at {:#x}: {error}", address_of(index))))
        };
        let insts = kernel
            .code
            .iter()
            .enumerate()
            .map(decode)
            .collect::<Result<Vec<_>, _>>()?;
        check_code(&insts, &kernel).map_err(|(index, problem)| {
            let address = address_of(index);
            refuse(&format!(
                "at {address:#x}, `{}`: {problem}",
                kernel.sm.text(&insts[index], address)
            ))
        })?;
        Ok(Self {
            argument_bytes: kernel.argument_bytes,
            workgroup_size: reflection.launch_size(),
            #[cfg(target_arch = "x86_64")]
            plans: insts.iter().map(super::quick::plan).collect(),
            kernel,
            insts,
        })
    }
}

fn check_limits(kernel: &KernelEntry, size: [u32; 3]) -> Result<(), &'static str> {
    let invocations = size.into_iter().fold(1, u32::saturating_mul);
    let fits = size
        .iter()
        .zip(cubin::MAX_WORKGROUP_SIZE)
        .all(|(&size, limit)| size <= limit);
    let requirements = [
        (!kernel.code.is_empty(), "has no code"),
        (
            fits && (1..=cubin::MAX_INVOCATIONS).contains(&invocations),
            "must have 1 to 1024 invocations in a workgroup, and at most 64 in z",
        ),
        (
            kernel.registers <= cubin::max_registers(invocations),
            "asks for more registers than a workgroup of its size can have",
        ),
        (
            kernel.shared_bytes <= cubin::MAX_SHARED_BYTES,
            "asks for more than 48 KiB of shared memory",
        ),
        (
            kernel.local_bytes <= cubin::MAX_LOCAL_BYTES,
            "asks for more than 512 KiB of local memory",
        ),
        (
            kernel.constant_data.len() <= cubin::MAX_CONSTANT_BYTES as usize,
            "has more than 64 KiB of constant data",
        ),
        (
            kernel.argument_bytes <= cubin::MAX_ARGUMENT_BYTES,
            "takes more than 4 KiB of arguments",
        ),
    ];
    let broken = requirements.into_iter().find(|(holds, _)| !holds);
    broken.map_or(Ok(()), |(_, problem)| Err(problem))
}

fn check_code(insts: &[Inst], kernel: &KernelEntry) -> Result<(), Problem> {
    for (index, inst) in insts.iter().enumerate() {
        check_inst(inst, kernel).map_err(|problem| (index, problem))?;
    }
    let flow = Flow::new(kernel.sm, insts)?;
    stalls::check(&flow)?;
    scoreboards::check(&flow)
}

fn check_inst(inst: &Inst, kernel: &KernelEntry) -> Result<(), String> {
    kernel
        .sm
        .validate(inst)
        .map_err(|illegal| illegal.to_string())?;
    let accesses = inst.reads().into_iter().chain(inst.writes());
    let ends = accesses
        .filter(|access| access.file == File::Register)
        .map(|access| access.first + access.count);
    if ends
        .max()
        .is_some_and(|end| u32::from(end) > kernel.registers)
    {
        let (named, reserved) = (kernel.registers, cubin::RESERVED_REGISTERS);
        return Err(format!(
            "the kernel has only {named} registers, besides the {reserved} that are reserved"
        ));
    }
    if inst.opcode == Opcode::Bar && kernel.barriers == 0 {
        return Err("the kernel asks for no barrier".to_owned());
    }
    Ok(())
}
