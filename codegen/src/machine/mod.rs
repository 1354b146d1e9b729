//! The machine IR: target instructions on virtual registers, in one flat stream.
//!
//! Control flow is in the stream too, as labels and edges to them, and each belongs to some of the
//! register files. So every file has its own control-flow graph over the same instructions: where
//! both arms of a branch run under a mask, scalar registers follow the wave and vector registers
//! follow a lane. A label is entered only through edges, which carry its parameters.
//!
//! Every [`Temp`] is one register. An operand that needs several consecutive ones lists them.
//! Temps are numbered in the order of their first definitions, each of which dominates the uses.
//! Only a mask that gathers lanes is defined again.

mod lines;
mod registers;
mod text;

use std::ops::Range;

pub use lines::{Condition, Line, tidy};
pub use registers::RegisterSet;
pub use text::Names;

/// A register file. The target says what each is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct File(pub u8);

impl File {
    /// Its member of a set of files.
    pub const fn bit(self) -> u8 {
        1 << self.0
    }
}

/// A virtual register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Temp(pub u32);

impl Temp {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand {
    /// A temp, a constant's bits, or the target's code for a register that is not allocated.
    pub payload: u32,
    /// One bit: that of a register file, or one of those below. So the kinds of several operands
    /// make a set.
    kind: u8,
    pub flags: u8,
    /// How many operands from this one on form a tuple; zero for the rest of a tuple.
    pub width: u8,
    /// The register that the allocator gave it.
    pub register: u8,
}

impl Operand {
    const TEMP: u8 = File(0).bit() | File(1).bit();
    const PADDING: u8 = 4;
    const CONSTANT: u8 = 8;
    const SPECIAL: u8 = 16;

    /// Fills the places that a [regular](Inst::regular) instruction has no use for.
    pub const ABSENT: Self = Self::new(Self::PADDING, 0);

    /// The last use, or a definition with no use. Liveness sets it.
    pub const LAST: u8 = 1;
    /// The instruction is shorter if its result takes this operand's register.
    pub const SHARES: u8 = 2;
    /// The result must take this operand's register. This must be its last use.
    pub const TIED: u8 = 4;
    /// A definition whose `register` is given.
    pub const FIXED: u8 = 8;
    /// A definition that is best in the file's condition register.
    pub const CONDITION: u8 = 16;
    /// Like the next one, a modifier for a target that keeps them with their operands.
    pub const NEGATED: u8 = 32;
    pub const ABSOLUTE: u8 = 64;

    const fn new(kind: u8, payload: u32) -> Self {
        Self {
            payload,
            kind,
            flags: 0,
            width: 1,
            register: 0,
        }
    }

    pub const fn of_temp(file: File, temp: Temp) -> Self {
        Self::new(file.bit(), temp.0)
    }

    pub const fn constant(bits: u32) -> Self {
        Self::new(Self::CONSTANT, bits)
    }

    pub const fn special(code: u32) -> Self {
        Self::new(Self::SPECIAL, code)
    }

    pub fn with(mut self, flag: u8) -> Self {
        self.flags |= flag;
        self
    }

    pub fn fixed_in(self, register: u8) -> Self {
        Self {
            register,
            ..self.with(Self::FIXED)
        }
    }

    /// One part of a tuple, as an operand by itself.
    pub fn alone(self) -> Self {
        Self { width: 1, ..self }
    }

    /// The same thing without its flags.
    pub fn plain(self) -> Self {
        Self { flags: 0, ..self }
    }

    /// The temp, or the special operand, `count` after this one.
    pub fn plus(self, count: u32) -> Self {
        Self {
            payload: self.payload.wrapping_add(count),
            ..self
        }
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn is_in(self, file: File) -> bool {
        self.kind == file.bit()
    }

    pub fn is_temp(self) -> bool {
        self.kind & Self::TEMP != 0
    }

    pub fn file(self) -> Option<File> {
        self.is_temp().then_some(File(self.kind / 2))
    }

    /// For a temp, the number of its file. For anything else it is still 0 or 1, so that it can
    /// index an array without a branch.
    #[inline]
    pub fn file_index(self) -> usize {
        usize::from(self.kind / 2 % 2)
    }

    /// Its register, plus 256 for each file before its own. [`Self::ABSENT`] comes after both.
    #[inline]
    pub fn flat_register(&self) -> u16 {
        u16::from(self.kind & (File(1).bit() | Self::PADDING)) << 7 | u16::from(self.register)
    }

    /// Whether at least two of three are constants.
    #[inline]
    pub fn has_two_constants([a, b, c]: &[Self; 3]) -> bool {
        (a.kind & b.kind | (a.kind | b.kind) & c.kind) & Self::CONSTANT != 0
    }

    pub fn temp(self) -> Temp {
        debug_assert!(self.is_temp());
        Temp(self.payload)
    }

    /// Its temp if it is one, and else `otherwise`.
    #[inline]
    pub fn temp_or(self, otherwise: Temp) -> Temp {
        std::hint::select_unpredictable(self.is_temp(), Temp(self.payload), otherwise)
    }

    /// The index of its temp if that is in `file`, and else `otherwise`.
    #[inline]
    pub fn index_in(self, file: File, otherwise: usize) -> usize {
        std::hint::select_unpredictable(self.is_in(file), self.payload as usize, otherwise)
    }

    pub fn bits(self) -> Option<u32> {
        (self.kind == Self::CONSTANT).then_some(self.payload)
    }

    /// Whether both name the same thing, whatever their flags.
    pub fn is(self, other: Self) -> bool {
        (self.kind, self.payload) == (other.kind, other.payload)
    }
}

/// The uses of an instruction, while they are being put together.
pub type OperandList = arrayvec::ArrayVec<Operand, 10>;

/// What the shared passes may assume about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Does nothing but define its results.
    Pure,
    /// Also sets a flag that only the next instruction reads.
    Prefix,
    /// Changes which lanes are active.
    Mask,
    Effect,
    /// `imm` is a [`LabelId`].
    Label,
    /// `imm` indexes [`Program::edges`].
    Edge,
    /// Follows the last instruction of a loop, whose first label is `imm`.
    LoopEnd,
    Deleted,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// The target's opcode; for an edge, how the target takes it.
    pub opcode: u16,
    pub modifiers: u16,
    pub imm: i32,
    first_operand: u32,
    operand_count: u8,
    def_count: u8,
    /// The files that have something to do here, as bits.
    pub files: u8,
    pub role: Role,
}

const _: () = assert!(size_of::<Inst>() == 16 && size_of::<Operand>() == 8);

impl Inst {
    /// A bit among the files, for an instruction from [`Program::push_pure`].
    const REGULAR: u8 = 1 << 5;

    /// The operands of a *regular* instruction: one result and three uses, with no tuple. Most
    /// instructions are regular, and passes have a fast path for them.
    #[inline]
    pub fn regular<'a>(&self, operands: &'a mut [Operand]) -> Option<&'a mut [Operand; 4]> {
        if self.files & Self::REGULAR == 0 {
            return None;
        }
        operands
            .get_mut(self.first_operand as usize..)?
            .first_chunk_mut()
    }

    /// The same as [`Self::regular`], but not mutable.
    #[inline]
    pub fn regular_in<'a>(&self, operands: &'a [Operand]) -> Option<&'a [Operand; 4]> {
        if self.files & Self::REGULAR == 0 {
            return None;
        }
        operands.get(self.first_operand as usize..)?.first_chunk()
    }

    /// Whether all its operands are temps.
    #[inline]
    pub fn has_only_temps(&self) -> bool {
        self.files & (Operand::CONSTANT | Operand::SPECIAL) == 0
    }

    pub fn operands(&self) -> Range<usize> {
        let first = self.first_operand as usize;
        first..first + usize::from(self.operand_count)
    }

    pub fn defs(&self) -> Range<usize> {
        let first = self.first_operand as usize;
        first..first + usize::from(self.def_count)
    }

    pub fn uses(&self) -> Range<usize> {
        self.defs().end..self.operands().end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelId(pub u32);

impl LabelId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Default)]
pub struct Label {
    /// The files in whose graphs it is.
    pub files: u8,
    /// Indexes [`Program::operands`].
    pub parameters: Range<usize>,
    pub position: u32,
    /// The temps below this are from outside the innermost loop around the label, which for the
    /// first label of a loop is the next loop out.
    pub outer_temps: Temp,
    /// Set for the first label of a loop.
    pub heads: Option<Loop>,
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub first_temp: Temp,
    /// The position of its `LoopEnd`.
    pub end: u32,
}

#[derive(Clone)]
pub struct Edge {
    pub target: LabelId,
    /// The files in whose graphs it is.
    pub files: u8,
    /// A temp or a constant for each parameter. Indexes [`Program::operands`].
    pub arguments: Range<usize>,
    /// Whether control may also go on to the next instruction.
    pub is_conditional: bool,
}

#[derive(Default)]
pub struct Program {
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub labels: Vec<Label>,
    pub edges: Vec<Edge>,
    /// For each temp, the constant that it holds, if it can be made again from that.
    pub constants: Vec<Option<u32>>,
    /// The fewest vector registers in which every instruction can be given its operands.
    pub least_registers: usize,
    /// The scratch memory that selection needs for itself, after that of the shader's variables.
    pub scratch_bytes: u32,
    /// The first temp of each open loop.
    open_loops: Vec<Temp>,
}

const ALL_FILES: u8 = Inst::REGULAR - 1;

impl Program {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.operands.clear();
        self.labels.clear();
        self.edges.clear();
        self.constants.clear();
        self.open_loops.clear();
        (self.least_registers, self.scratch_bytes) = (0, 0);
    }

    pub fn temp_count(&self) -> usize {
        self.constants.len()
    }

    /// The temp that will be made next.
    pub fn next_temp(&self) -> Temp {
        Temp(self.temp_count() as u32)
    }

    #[inline]
    pub fn new_temp(&mut self, file: File) -> Operand {
        self.constants.push(None);
        Operand::of_temp(file, Temp(self.constants.len() as u32 - 1))
    }

    /// The first of `count` consecutive temps.
    pub fn new_temps(&mut self, file: File, count: usize) -> Operand {
        let first = self.new_temp(file);
        self.constants.extend(std::iter::repeat_n(None, count - 1));
        first
    }

    pub fn need_registers(&mut self, count: usize) {
        self.least_registers = self.least_registers.max(count);
    }

    #[inline(always)]
    pub fn push(
        &mut self,
        role: Role,
        opcode: u16,
        defs: &[Operand],
        uses: &[Operand],
    ) -> &mut Inst {
        let first_operand = self.operands.len() as u32;
        let files_of = |group: &[Operand]| group.iter().fold(0, |files, one| files | one.kind);
        let files = files_of(defs) | files_of(uses);
        self.operands.extend_from_slice(defs);
        self.operands.extend_from_slice(uses);
        let index = self.insts.len();
        self.insts.push(Inst {
            opcode,
            modifiers: 0,
            imm: 0,
            first_operand,
            operand_count: (defs.len() + uses.len()) as u8,
            def_count: defs.len() as u8,
            files,
            role,
        });
        &mut self.insts[index]
    }

    /// The common case of [`Self::push`]: one result from `count` uses. The others are
    /// [`Operand::ABSENT`].
    #[inline(always)]
    pub fn push_pure(
        &mut self,
        opcode: u16,
        modifiers: u16,
        def: Operand,
        [a, b, c]: [Operand; 3],
        count: usize,
    ) -> &mut [Operand; 4] {
        let first_operand = self.operands.len();
        self.operands.extend([def, a, b, c]);
        self.insts.push(Inst {
            opcode,
            modifiers,
            imm: 0,
            first_operand: first_operand as u32,
            operand_count: 1 + count as u8,
            def_count: 1,
            files: Inst::REGULAR | def.kind | a.kind | b.kind | c.kind,
            role: Role::Pure,
        });
        self.operands.last_chunk_mut().expect("four were added")
    }

    fn push_list(&mut self, operands: &[Operand]) -> Range<usize> {
        self.operands.extend_from_slice(operands);
        self.operands.len() - operands.len()..self.operands.len()
    }

    fn push_marker(&mut self, role: Role, files: u8, label: LabelId) {
        let marker = self.push(role, 0, &[], &[]);
        (marker.files, marker.imm) = (files, label.0 as i32);
    }

    pub fn new_label(&mut self, files: u8) -> LabelId {
        self.labels.push(Label {
            files,
            ..Label::default()
        });
        LabelId(self.labels.len() as u32 - 1)
    }

    pub fn place_label(&mut self, id: LabelId, parameters: &[Operand]) {
        let parameters = self.push_list(parameters);
        let label = &mut self.labels[id.index()];
        label.parameters = parameters;
        label.position = self.insts.len() as u32;
        label.outer_temps = self.open_loops.last().copied().unwrap_or_default();
        let files = label.files;
        self.push_marker(Role::Label, files, id);
    }

    /// Makes the label that was just placed the start of a loop. Its parameters are the newest temps.
    pub fn begin_loop(&mut self, id: LabelId) {
        let first_temp =
            Temp((self.temp_count() - self.labels[id.index()].parameters.len()) as u32);
        self.labels[id.index()].heads = Some(Loop { first_temp, end: 0 });
        self.open_loops.push(first_temp);
    }

    pub fn end_loop(&mut self, id: LabelId) {
        let first_temp = self.open_loops.pop().unwrap_or_default();
        self.labels[id.index()].heads = Some(Loop {
            first_temp,
            end: self.insts.len() as u32,
        });
        self.push_marker(Role::LoopEnd, ALL_FILES, id);
    }

    /// Turns the last instruction into an edge. Its results must not be in the label's files.
    pub fn make_edge(&mut self, target: LabelId, arguments: &[Operand], is_conditional: bool) {
        let (files, arguments) = (self.labels[target.index()].files, self.push_list(arguments));
        if let Some(inst) = self.insts.last_mut() {
            (inst.role, inst.imm) = (Role::Edge, self.edges.len() as i32);
            inst.files |= files;
        }
        self.edges.push(Edge {
            target,
            files,
            arguments,
            is_conditional,
        });
    }

    /// The edge that `inst` is in the graph of `file`.
    #[inline]
    pub fn edge(&self, inst: &Inst, file: File) -> Option<&Edge> {
        (inst.role == Role::Edge)
            .then(|| &self.edges[inst.imm as usize])
            .filter(|edge| edge.files & file.bit() != 0)
    }

    /// Each parameter in `file` of the edge's target, with its argument.
    pub fn passed(&self, edge: &Edge, file: File) -> impl Iterator<Item = (Temp, Operand)> + Clone {
        let parameters = &self.operands[self.labels[edge.target.index()].parameters.clone()];
        let pairs = parameters
            .iter()
            .zip(&self.operands[edge.arguments.clone()]);
        pairs
            .filter(move |(parameter, _)| parameter.is_in(file))
            .map(|(parameter, &argument)| (parameter.temp(), argument))
    }
}

/// Marks `operands` as needing consecutive registers.
pub fn make_tuple(operands: &mut [Operand]) {
    let mut width = operands.len() as u8;
    for operand in operands {
        operand.width = std::mem::take(&mut width);
    }
}

pub fn tuple<const N: usize>(mut operands: [Operand; N]) -> [Operand; N] {
    make_tuple(&mut operands);
    operands
}
