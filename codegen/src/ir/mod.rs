//! The IR: one entry point, everything inlined, as scalar SSA in a flat array.
//!
//! Control flow is structured. `Block`, `Loop` and `If` open a *construct*, `End` closes it, and
//! `Exit` jumps to the end of any construct around it. A value is visible from its definition to the
//! end of its construct (or arm); it gets further only through a `Phi`. So dominance is nesting,
//! and every value that leaves a loop passes a place where it can be copied lane by lane.

/// Defines an enum that an instruction holds as a number, and the list of its values.
macro_rules! field {
    ($(#[$doc:meta])* $type:ident { $($(#[$about:meta])* $name:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type { $($(#[$about])* $name,)* }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

mod image;
mod op;
#[cfg(any(test, feature = "fuzzing"))]
mod parse;
mod print;
mod verify;

use hotshade_isa::abi::{MAX_BIND_GROUPS, Stage};
use rustc_hash::FxHashMap;

pub use image::{ImageAccess, ImageAction, Level};
pub(crate) use op::op_set;
pub use op::{Form, Op, OpSet};
#[cfg(any(test, feature = "fuzzing"))]
pub use parse::parse;
pub use verify::verify;

/// Every target runs this many invocations together.
pub const SUBGROUP_LANES: u32 = 32;

/// The most words that one `Load` covers.
pub const LOAD_WORDS: u32 = 16;

/// The most words that one `Store` writes.
pub const STORE_WORDS: usize = 4;

/// A constant, or the result of the instruction with this index. A construct goes by the value of
/// the instruction that opens it.
///
/// Constants have no place in the instruction array, so they are visible everywhere. They sort
/// after all instructions, and equal constants are equal `Value`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    const SMALL: u32 = 0x8000_0000;
    const POOLED: u32 = 0xc000_0000;

    pub const ZERO: Self = Self::small(0);
    pub const ONE: Self = Self::small(1);
    pub const FALSE: Self = Self(u32::MAX - 1);
    pub const TRUE: Self = Self(u32::MAX);

    /// A constant below 2³⁰.
    pub const fn small(bits: u32) -> Self {
        debug_assert!(bits < Self::POOLED - Self::SMALL);
        Self(Self::SMALL + bits)
    }

    pub const fn boolean(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    pub const fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn is_constant(self) -> bool {
        self.0 >= Self::SMALL
    }

    /// Whether it is the result of `first` or of a later instruction.
    pub fn is_from(self, first: Self) -> bool {
        self >= first && !self.is_constant()
    }

    /// Its index if it has one, and otherwise a number beyond every array of instructions.
    #[inline]
    pub fn slot(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn index(self) -> usize {
        debug_assert!(!self.is_constant());
        self.0 as usize
    }
}

/// Signedness, and whether a word is a float, belong to the operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Type {
    Void,
    Bool,
    Word,
    Words,
}

/// What a barrier orders, as bits.
pub struct Barrier;

impl Barrier {
    /// Waits for the rest of the workgroup.
    pub const EXECUTION: u16 = 1;
    pub const WORKGROUP_MEMORY: u16 = 2;
    pub const STORAGE: u16 = 4;
    /// Waits for the rest of the subgroup.
    pub const SUBGROUP: u16 = 8;
    /// Comes with [`Self::STORAGE`] where the barrier is for textures.
    pub const TEXTURES: u16 = 16;
    /// Waits until the invocation's own writes to buffers and textures have arrived, and no more.
    pub const RELEASE: u16 = 32;
}

field! {
    /// What the hardware or the driver tells a vertex or a fragment shader about its work.
    SystemValue {
        /// The draw's base vertex, or its first vertex if it has no indices.
        BaseVertex,
        FirstInstance,
        DrawIndex,
        ViewIndex,
        /// How many vertices and primitives the wave has, in the hardware's own form.
        WaveInfo,
        /// Where the wave's parameters go, in the hardware's own form.
        RingOffset,
        /// Where a fragment wave's primitives are, in the hardware's own form.
        PrimitiveMask,
        /// The lane's vertex, without the base vertex. From here on, each lane has its own value.
        Vertex,
        /// That vertex's instance, without the first instance.
        Instance,
        /// The lane's primitive, in the hardware's own form.
        Primitive,
        PrimitiveIndex,
    }
}

impl SystemValue {
    /// The operation that reads it.
    pub fn op(self) -> Op {
        match (self as u8) < Self::Vertex as u8 {
            true => Op::WaveValue,
            false => Op::LaneValue,
        }
    }
}

/// One instruction. [`Op::form`] says which fields it uses.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub aux: u16,
    /// The first [`Op::arity`] are values. The accessors below name the others.
    args: [Value; 3],
}

const _: () = assert!(size_of::<Inst>() == 16);

impl Inst {
    pub const NOP: Self = Self::marker(Op::Nop, 0);

    const fn new(op: Op, ty: Type, aux: u16, [a, b, c]: [u32; 3]) -> Self {
        let args = [Value(a), Value(b), Value(c)];
        Self { op, ty, aux, args }
    }

    /// Operands beyond the operation's arity are [`Value::ZERO`].
    pub fn pure(op: Op, ty: Type, [a, b, c]: [Value; 3]) -> Self {
        Self::new(op, ty, 0, [a.0, b.0, c.0])
    }

    /// Operands beyond the operation's arity only tell it from others that look the same.
    pub fn special(op: Op, ty: Type, aux: u16, [a, b]: [Value; 2], immediate: u32) -> Self {
        Self::new(op, ty, aux, [a.0, b.0, immediate])
    }

    pub fn input(op: Op, aux: u16) -> Self {
        Self::new(op, Type::Word, aux, [0; 3])
    }

    pub fn extract(load: Value, word: u16) -> Self {
        Self::new(Op::Extract, Type::Word, word, [load.0, 0, 0])
    }

    /// `version` tells apart loads that may see different contents.
    pub fn read(op: Op, at: Address, version: Value) -> Self {
        let ty = if op == Op::Load {
            Type::Words
        } else {
            Type::Word
        };
        Self::new(op, ty, at.memory.0, [at.base.0, version.0, at.offset])
    }

    pub fn write(op: Op, at: Address, data: Value) -> Self {
        let ty = if matches!(op, Op::Store | Op::StoreHalf | Op::AtomicStore) {
            Type::Void
        } else {
            Type::Word
        };
        Self::new(op, ty, at.memory.0, [at.base.0, data.0, at.offset])
    }

    pub const fn marker(op: Op, aux: u16) -> Self {
        Self::new(op, Type::Void, aux, [0; 3])
    }

    /// An `If`, or else a marker or `Exit` that belongs to `construct`.
    pub fn control(op: Op, condition: Value, construct: Value) -> Self {
        Self::new(op, Type::Void, 0, [condition.0, construct.0, 0])
    }

    #[inline]
    pub fn arg(&self, index: usize) -> Value {
        self.args[index]
    }

    /// Only for arithmetic are they all values.
    #[inline]
    pub fn args(&self) -> &[Value; 3] {
        &self.args
    }

    pub fn set_arg(&mut self, index: usize, value: Value) {
        self.args[index] = value;
    }

    pub fn immediate(&self) -> u32 {
        self.args[2].0
    }

    /// Where a memory operation goes.
    pub fn address(&self) -> Address {
        Address {
            memory: MemoryId(self.aux),
            base: self.arg(0),
            offset: self.args[2].0,
        }
    }

    /// The construct of an `Else`, `End`, `Exit` or `Repeat`.
    pub fn construct(&self) -> Value {
        self.arg(1)
    }

    /// The index of the `Else` of an `If`.
    pub fn else_index(&self) -> usize {
        self.args[1].0 as usize
    }

    /// The index of the `End` of the construct that this opens.
    pub fn end_index(&self) -> usize {
        self.args[2].0 as usize
    }

    fn list_range(&self) -> std::ops::Range<usize> {
        self.args[0].0 as usize..self.args[1].0 as usize
    }

    /// A hash for value numbering. The high bits are the good ones.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let [low, high] = self.words();
        (low.wrapping_mul(ODD).rotate_left(29) ^ high).wrapping_mul(ODD)
    }

    /// Its bits, as they lie in memory.
    #[inline]
    fn words(&self) -> [u64; 2] {
        let head = self.op as u32 | (self.ty as u32) << 8 | u32::from(self.aux) << 16;
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        [
            pair(head, self.args[0].0),
            pair(self.args[1].0, self.args[2].0),
        ]
    }
}

impl PartialEq for Inst {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let ([a, b], [c, d]) = (self.words(), other.words());
        (a ^ c) | (b ^ d) == 0
    }
}

/// An address space, or one buffer binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryId(pub u16);

impl MemoryId {
    pub const WORKGROUP: Self = Self(0);
    /// Private to each invocation.
    pub const SCRATCH: Self = Self(1);
    pub const IMMEDIATES: Self = Self(2);
    pub const WORKGROUP_COUNTS: Self = Self(3);
    /// [`Function::constant_data`].
    pub const CONSTANTS: Self = Self(4);
    const FIRST_TABLE: u16 = 5;
    const FIRST_BUFFER: u16 = Self::FIRST_TABLE + MAX_BIND_GROUPS as u16;
    pub const MAX_BUFFERS: usize = (u16::MAX - Self::FIRST_BUFFER) as usize;

    pub fn of_buffer(index: usize) -> Self {
        Self(Self::FIRST_BUFFER + index as u16)
    }

    /// A bind group's descriptors, which only [the ABI](crate::abi) reads. All active lanes must
    /// agree on an address among them.
    pub fn of_table(group: u8) -> Self {
        Self(Self::FIRST_TABLE + u16::from(group))
    }

    /// The group whose table it is.
    pub fn table(self) -> Option<u32> {
        self.0
            .checked_sub(Self::FIRST_TABLE)
            .map(u32::from)
            .filter(|&group| group < MAX_BIND_GROUPS)
    }

    pub fn name(self) -> String {
        let fixed = [
            "workgroup",
            "scratch",
            "immediates",
            "workgroup_counts",
            "constants",
        ];
        match (self.buffer(), self.table()) {
            (Some(index), _) => format!("buffer{index}"),
            (_, Some(group)) => format!("table{group}"),
            _ => fixed[usize::from(self.0)].to_owned(),
        }
    }

    /// Its index in [`Function::buffers`].
    pub fn buffer(self) -> Option<usize> {
        self.0.checked_sub(Self::FIRST_BUFFER).map(usize::from)
    }
}

/// The byte `base + offset` of a memory. The sum does not wrap, and is a multiple of four.
///
/// In a buffer, words beyond the end read as zero and are not written. Elsewhere the address must
/// be in range. In an array of buffers, `base` may [name an element](Function::split_element) too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub memory: MemoryId,
    pub base: Value,
    pub offset: u32,
}

impl Address {
    pub fn plus(mut self, bytes: u32) -> Self {
        // What saturates is beyond every buffer, and stays so.
        self.offset = self.offset.checked_add(bytes).unwrap_or(!3);
        self
    }
}

/// A buffer that the shader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Its number among all the bindings of the pipeline layout.
    pub binding: u32,
    /// Whether its bytes may change during the dispatch.
    pub writable: bool,
    /// Whether every load must see other workgroups' stores.
    pub coherent: bool,
}

/// What is known about a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// The bits that may be set.
    pub ones: u32,
    /// The largest value, as an unsigned number.
    pub max: u32,
}

impl Known {
    pub const NOTHING: Self = Self::exactly(u32::MAX);

    pub const fn exactly(bits: u32) -> Self {
        Self {
            ones: bits,
            max: bits,
        }
    }

    /// Each of the two bounds tightens the other.
    pub fn new(ones: u32, max: u32) -> Self {
        let ones = ones & u32::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
        Self {
            ones,
            max: max.min(ones),
        }
    }

    pub fn at_most(max: u32) -> Self {
        Self::new(u32::MAX, max)
    }
}

/// An entry point.
#[derive(Default)]
pub struct Function {
    pub insts: Vec<Inst>,
    known: Vec<Known>,
    lists: Vec<Value>,
    pool: Vec<u32>,
    pool_index: FxHashMap<u32, Value>,
    pub buffers: Vec<Buffer>,
    pub constant_data: Vec<u8>,
    /// As it is launched.
    pub workgroup_size: [u32; 3],
    pub workgroup_bytes: u32,
    pub scratch_bytes: u32,
    pub immediate_bytes: u32,
    /// Whether every index may be assumed to be in range, in buffers too.
    pub is_unchecked: bool,
    /// Whether products and sums must stay apart where they have not been fused already.
    pub is_precise: bool,
    pub stage: Stage,
    /// Whether helper lanes must run to the end, for derivatives.
    pub needs_quads: bool,
    /// A bit for each bind group that it is known not to use.
    pub unused_groups: u32,
}

impl Function {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.insts.clear();
        self.known.clear();
        self.lists.clear();
        self.pool.clear();
        self.pool_index.clear();
        self.buffers.clear();
        self.constant_data.clear();
        (self.workgroup_size, self.unused_groups) = ([1; 3], 0);
        self.is_precise = false;
        (self.is_unchecked, self.stage, self.needs_quads) = (false, Stage::Compute, false);
        self.workgroup_bytes = 0;
        self.scratch_bytes = 0;
        self.immediate_bytes = 0;
    }

    /// The value that the next instruction will have.
    pub fn next_value(&self) -> Value {
        Value::at(self.insts.len())
    }

    #[inline]
    pub fn push(&mut self, inst: Inst, known: Known) -> Value {
        let value = self.next_value();
        self.insts.push(inst);
        self.known.push(known);
        value
    }

    /// Appends a `Tuple` or a `Phi`.
    pub fn push_list(&mut self, op: Op, ty: Type, values: &[Value], known: Known) -> Value {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(values);
        let args = [start, self.lists.len() as u32, 0];
        self.push(Inst::new(op, ty, 0, args), known)
    }

    /// Appends the `Else` or the `End` of `construct`.
    pub fn push_boundary(&mut self, op: Op, construct: Value) {
        let boundary = self.push(Inst::control(op, Value::TRUE, construct), Known::NOTHING);
        self.insts[construct.index()].args[if op == Op::Else { 1 } else { 2 }] = boundary;
    }

    #[inline]
    pub fn constant(&mut self, bits: u32) -> Value {
        if bits < Value::POOLED - Value::SMALL {
            return Value::small(bits);
        }
        self.pooled(bits)
    }

    fn pooled(&mut self, bits: u32) -> Value {
        *self.pool_index.entry(bits).or_insert_with(|| {
            self.pool.push(bits);
            Value(Value::POOLED + self.pool.len() as u32 - 1)
        })
    }

    /// The bits of a constant. `true` is all ones.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u32> {
        Some(match value {
            Value(..Value::SMALL) => return None,
            Value(raw @ ..Value::POOLED) => raw - Value::SMALL,
            Value::FALSE => 0,
            Value::TRUE => u32::MAX,
            Value(raw) => self.pool[(raw - Value::POOLED) as usize],
        })
    }

    /// The instruction that defines `value`; for a constant, a `Nop`.
    #[inline]
    pub fn def(&self, value: Value) -> Inst {
        self.insts
            .get(value.0 as usize)
            .copied()
            .unwrap_or(Inst::NOP)
    }

    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.insts.get(value.slot()).unwrap_or(&Inst::NOP).op
    }

    /// All the values that `inst` reads.
    #[inline]
    pub fn operands<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        match inst.op {
            Op::Tuple | Op::Phi => self.list(inst),
            op => &inst.args[..op.arity().min(3)],
        }
    }

    /// `x` and `c`, if `value` is `op x, c` with a constant `c`.
    #[inline]
    pub fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let def = self
            .insts
            .get(value.0 as usize)
            .filter(|def| def.op == op)?;
        Some((def.arg(0), self.bits(def.arg(1))?))
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        match self.insts.get(value.0 as usize) {
            Some(inst) => inst.ty,
            None if value >= Value::FALSE => Type::Bool,
            None => Type::Word,
        }
    }

    #[inline]
    pub fn known(&self, value: Value) -> Known {
        match self.bits(value) {
            Some(bits) => Known::exactly(bits),
            None => self.known[value.index()],
        }
    }

    /// Records that `value` is never above `max`.
    pub fn narrow(&mut self, value: Value, max: u32) {
        if let Some(known) = self.known.get_mut(value.0 as usize) {
            *known = Known::new(known.ones, known.max.min(max));
        }
    }

    pub fn set_known(&mut self, value: Value, known: Known) {
        self.known[value.index()] = known;
    }

    /// The values of a `Tuple` or a `Phi`.
    pub fn list(&self, inst: &Inst) -> &[Value] {
        &self.lists[inst.list_range()]
    }

    pub fn list_mut(&mut self, inst: &Inst) -> &mut [Value] {
        &mut self.lists[inst.list_range()]
    }

    /// The words of a memory operation's data.
    pub fn words<'a>(&'a self, data: &'a Value) -> &'a [Value] {
        match self.def(*data) {
            tuple if tuple.op == Op::Tuple => self.list(&tuple),
            _ => std::slice::from_ref(data),
        }
    }

    /// The address within its buffer and, if the base is a `Tuple`, its second word, which
    /// [names the element](crate::abi::Tables::element). All active lanes agree on that.
    #[inline]
    pub fn split_element(&self, at: Address) -> (Address, Option<Value>) {
        match *self.words(&at.base) {
            [base, element] => (Address { base, ..at }, Some(element)),
            _ => (at, None),
        }
    }

    /// The word that the low half of `value` comes from, and whether it is the high half there.
    pub fn half_source(&self, value: Value) -> (Value, bool) {
        match self.with_constant(value, Op::UShr) {
            Some((word, 16)) => (word, true),
            _ => (value, false),
        }
    }

    /// Looks through aliases.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Inst {
            op: Op::Alias,
            args,
            ..
        } = self.def(value)
        {
            value = args[0];
        }
        value
    }

    /// The indices of the `Phi`s after an `End`, or of the `Parameter`s and aliases after a `Loop`.
    pub fn merges_after(&self, index: usize) -> std::ops::Range<usize> {
        let is_merge = |inst: &&Inst| matches!(inst.op, Op::Phi | Op::Parameter | Op::Alias);
        let count = self.insts[index + 1..].iter().take_while(is_merge).count();
        index + 1..index + 1 + count
    }

    /// Whether the bytes of `memory` may change during the dispatch.
    pub fn is_writable(&self, memory: MemoryId) -> bool {
        match memory.buffer() {
            Some(index) => self.buffers[index].writable,
            None => matches!(memory, MemoryId::WORKGROUP | MemoryId::SCRATCH),
        }
    }

    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }
}
