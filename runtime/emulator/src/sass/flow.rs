//! The control-flow graph of a kernel, and what each instruction touches, for the timing checks.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use hotshade_isa::sass::{Access, Accesses, File, INSTRUCTION_BYTES, Inst, Opcode, Predicate, Sm};

/// The index of an instruction, and what is wrong with it.
pub type Problem = (usize, String);

pub fn address_of(index: usize) -> u64 {
    index as u64 * u64::from(INSTRUCTION_BYTES)
}

/// The index of the instruction that the branch or `BSSY` at `index` names, wrapped if it is negative.
#[inline]
pub fn target_of(inst: &Inst, index: usize) -> usize {
    (index + 1).wrapping_add_signed(inst.offset as isize / INSTRUCTION_BYTES as isize)
}

pub struct Flow<'a> {
    pub sm: &'a Sm,
    pub nodes: Vec<Node<'a>>,
    /// Each `RET`, with each instruction that follows a call of its function.
    returns: Vec<(usize, usize)>,
}

pub struct Node<'a> {
    pub inst: &'a Inst,
    pub accesses: Accesses,
    pub reads: Places,
    pub writes: Places,
    /// The next instruction, if it can follow, and a branch's target.
    pub successors: [Option<usize>; 2],
    pub is_target: bool,
}

impl<'a> Flow<'a> {
    pub fn new(sm: &'a Sm, insts: &'a [Inst]) -> Result<Self, Problem> {
        let mut nodes = Vec::with_capacity(insts.len());
        for (index, inst) in insts.iter().enumerate() {
            let is_certain =
                inst.guard == Predicate::TRUE && inst.predicate_src[0] == Predicate::TRUE;
            let leaves = is_certain
                && matches!(
                    inst.opcode,
                    Opcode::Bra | Opcode::Call | Opcode::Return | Opcode::Exit
                );
            let target = target_of(inst, index);
            let successors = [
                (!leaves).then_some(index + 1),
                matches!(
                    inst.opcode,
                    Opcode::Bra | Opcode::BraAny | Opcode::BraConverged | Opcode::Call
                )
                .then_some(target),
            ];
            if successors.iter().flatten().any(|&next| next >= insts.len()) {
                return Err((
                    index,
                    "the next instruction would be outside the kernel".to_owned(),
                ));
            }
            let joins = |sync: &Inst| sync.opcode == Opcode::Bsync && sync.src == inst.src;
            if inst.opcode == Opcode::Bssy && !insts.get(target.wrapping_sub(1)).is_some_and(joins)
            {
                return Err((
                    index,
                    "it does not name the instruction after a BSYNC of its barrier".to_owned(),
                ));
            }
            let accesses = inst.reads();
            let all =
                |list: &Accesses| list.iter().map(Places::of).fold(Places::NONE, BitOr::bitor);
            let (reads, writes) = (all(&accesses), all(&inst.writes()));
            nodes.push(Node {
                inst,
                accesses,
                reads,
                writes,
                successors,
                is_target: false,
            });
        }
        for index in 0..nodes.len() {
            if let Some(target) = nodes[index].successors[1] {
                nodes[target].is_target = true;
            }
        }
        let returns = returns(insts);
        for &(_, site) in &returns {
            nodes[site].is_target = true;
        }
        Ok(Self { sm, nodes, returns })
    }

    /// Where the instruction at `index` may jump to.
    pub fn targets(&self, index: usize) -> impl Iterator<Item = usize> {
        let sites = self.returns.iter().filter(move |(from, _)| *from == index);
        sites
            .map(|&(_, site)| site)
            .chain(self.nodes[index].successors[1])
    }
}

/// A function starts at the target of a call, and runs up to the next.
fn returns(insts: &[Inst]) -> Vec<(usize, usize)> {
    let with = |opcode| (0..insts.len()).filter(move |&index| insts[index].opcode == opcode);
    let callee = |call: usize| target_of(&insts[call], call);
    let mut returns = Vec::new();
    for index in with(Opcode::Return) {
        let start = with(Opcode::Call)
            .map(callee)
            .filter(|&start| start <= index)
            .max();
        let calls = with(Opcode::Call)
            .filter(|&call| Some(callee(call)) == start && call + 1 < insts.len());
        returns.extend(calls.map(|call| (index, call + 1)));
    }
    returns
}

/// A set of registers and predicates of all files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Places([u64; 6]);

/// Where each file starts among the bits, and its prefix. No tuple spans two words.
const FILES: [(File, usize, &str); 4] = [
    (File::Register, 0, "R"),
    (File::Uniform, 256, "UR"),
    (File::Predicate, 320, "P"),
    (File::UniformPredicate, 328, "UP"),
];

impl Places {
    pub const NONE: Self = Self([0; 6]);
    /// The registers of a thread.
    pub const REGISTERS: Self = Self([!0, !0, !0, !0, 0, 0]);

    pub fn of(access: &Access) -> Self {
        Self::range(access.file, access.first, access.count)
    }

    pub fn range(file: File, first: u8, count: u8) -> Self {
        let bit = FILES[file as usize].1 + usize::from(first);
        let mut places = Self::NONE;
        places.0[bit / 64] = ((1 << count) - 1) << (bit % 64);
        places
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| {
            join(self.0[word], other.0[word])
        }))
    }
}

/// Names the first of them.
impl fmt::Display for Places {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bit = (0..64 * self.0.len()).find(|bit| self.0[bit / 64] >> (bit % 64) & 1 != 0);
        let file = FILES.iter().rfind(|file| Some(file.1) <= bit);
        match bit.zip(file) {
            Some((bit, (_, start, prefix))) => write!(f, "{prefix}{}", bit - start),
            None => f.write_str("nothing"),
        }
    }
}

impl BitOr for Places {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitAnd for Places {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl Sub for Places {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}
