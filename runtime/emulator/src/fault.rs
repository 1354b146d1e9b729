//! The reasons for which the emulator stops a kernel.

use std::fmt;

use hotshade_isa::abi::Stage;

/// Where and why a kernel stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at {address:#x}, `{instruction}`, in {}: {cause}", self.place())]
#[non_exhaustive]
pub struct Fault {
    /// The instruction's address in the code object, as a disassembly shows it.
    pub address: u64,
    /// The instruction's text.
    pub instruction: String,
    /// The stage of the code.
    pub stage: Stage,
    /// The workgroup's id. In a draw, x numbers a group of vertices, or x and y are a wave's first pixel.
    pub workgroup: [u32; 3],
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// What it did wrong.
    pub cause: Cause,
}

impl Fault {
    fn place(&self) -> String {
        let (wave, workgroup @ [x, y, _]) = (self.wave, self.workgroup);
        match self.stage {
            Stage::Vertex => format!("vertex wave {wave} of group {x}"),
            Stage::Fragment => format!("the fragment wave from pixel ({x}, {y})"),
            _ => format!("wave {wave} of workgroup {workgroup:?}"),
        }
    }
}

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Space {
    Global,
    Workgroup,
    Scratch,
    Constant,
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Workgroup => "workgroup",
            Self::Scratch => "scratch",
            Self::Constant => "constant",
        })
    }
}

/// What an instruction did wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Cause {
    #[error("a load may still write {register}; a wait for {counter} is missing")]
    MissingWait {
        register: String,
        counter: &'static str,
    },
    #[error("{register} comes from a recent transcendental; a wait for va_vdst(0) is missing")]
    TranscendentalUse { register: String },
    #[error("the vector unit has read {register} before, so its new value needs a wait for {wait}")]
    ScalarReadTooEarly {
        register: String,
        wait: &'static str,
    },
    #[error("an export may still read {register}; a wait for expcnt is missing")]
    ExportInFlight { register: String },
    #[error("an earlier instruction may still use {register}; {wait} is missing")]
    ParameterOvertakes {
        register: String,
        wait: &'static str,
    },
    #[error("a vector instruction must lie between v_cmpx and a permute")]
    PermuteAfterCompare,
    #[error("{0}")]
    Protocol(&'static str),

    #[error(
        "wave {other_wave} accessed {space} address {address:#x} and reached the barrier without a wait for {counter}"
    )]
    UnfinishedAtBarrier {
        space: Space,
        address: u64,
        other_wave: u32,
        counter: &'static str,
    },
    #[error(
        "another wave wrote {address:#x}, so the load needs glc, a wider scope, or a cache invalidation before it"
    )]
    StaleLine { address: u64 },
    #[error("this dispatch wrote {address:#x}, and scalar loads do not see vector stores")]
    ScalarLoadOfWritten { address: u64 },

    #[error("an unwritten value reaches {sink}{}", in_lane(*.lane))]
    Poison {
        sink: &'static str,
        lane: Option<u32>,
    },

    #[error("address {address:#x} is outside every allocation")]
    OutsideAllocations { address: u64 },
    #[error(
        "address {address:#x} belongs to the code object or the arguments, which are read-only"
    )]
    ReadOnly { address: u64 },
    #[error(
        "{space} address {address:#x} is beyond the {bytes} bytes that the descriptor asks for"
    )]
    BeyondSize {
        space: Space,
        address: u64,
        bytes: u32,
    },
    #[error("{space} address {address:#x} is outside the kernel's {bytes} bytes from {start:#x}")]
    OutsideWindow {
        space: Space,
        address: u32,
        start: u32,
        bytes: u32,
    },
    #[error("{space} address {address:#x} is not a multiple of {alignment}")]
    Misaligned {
        space: Space,
        address: u64,
        alignment: u32,
    },
    #[error("{0:08x?} is not the descriptor of a raw buffer")]
    BadDescriptor([u32; 4]),
    #[error("{words:08x?} is not the descriptor of {kind}")]
    BadResource { words: Vec<u32>, kind: &'static str },
    #[error("the image {0}")]
    WrongImage(&'static str),

    #[error("{0:#x} is not the global descriptor that constant bank 0 holds")]
    BadGlobalDescriptor(u64),
    #[error("c[{bank:#x}][{offset:#x}] holds nothing that the kernel may read")]
    UndefinedConstant { bank: u8, offset: u32 },
    #[error(
        "an atomic or a strong store of another workgroup wrote {address:#x}, so the load must be strong or follow CCTL.IVALL"
    )]
    WeakLoad { address: u64 },
    #[error("this dispatch wrote {address:#x}, which a constant load need not see")]
    ConstantLoadOfWritten { address: u64 },

    #[error("{handle:#x} is not the handle of a {kind} object")]
    BadHandle { handle: u64, kind: &'static str },
    #[error("the instruction does not suit its object: {0}")]
    WrongObject(&'static str),

    #[error("lanes {missing:#010x} of the warp have not reconverged with this instruction's")]
    Diverged { missing: u32 },
    #[error("no BSSY has entered lanes {lanes:#010x} in this barrier, or a BREAK has removed them")]
    NotInBarrier { lanes: u32 },
    #[error("it waits for lanes that wait elsewhere; a BREAK or a BSYNC is missing")]
    Deadlock,
    #[error("the lanes do not all return to one instruction that follows a call")]
    BadReturn,

    #[error("the next address is not that of an instruction of the kernel")]
    WildJump,
    #[error("the workgroup has spent its budget of {0} instructions")]
    StepBudget(u64),
}

impl Cause {
    #[cold]
    pub(crate) fn bad_resource(words: &[u32], kind: &'static str) -> Self {
        let words = words.to_vec();
        Self::BadResource { words, kind }
    }
}

impl From<Fault> for hotshade_device::Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

fn in_lane(lane: Option<u32>) -> String {
    lane.map_or(String::new(), |lane| format!(" in lane {lane}"))
}

/// The outcome of one instruction. The cause is boxed so that success is cheap to return.
pub(crate) type Checked<T = ()> = Result<T, Box<Cause>>;

#[cold]
pub(crate) fn stop<T>(cause: Cause) -> Checked<T> {
    Err(Box::new(cause))
}
