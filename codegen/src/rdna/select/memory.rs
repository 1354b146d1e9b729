//! Loads, stores, atomics and barriers.

use hotshade_isa::abi::WORKGROUP_COUNTS_ARGUMENT;
use hotshade_isa::rdna::{Counter, Features, Opcode, Waitcnt};

use super::vector::Valu;
use super::{NONE, NULL, SCALAR, Selector, VECTOR, ZERO, tables};
use crate::ir::{Address, Barrier, Inst, MemoryId, Op, STORE_WORDS, Type, Value};
use crate::machine::{Operand, OperandList, Role, make_tuple, tuple};
use crate::rdna::{WAVE_LANES, modifier};

/// The largest offset, in words, of a workgroup access with two addresses.
const MAX_PAIR_OFFSET: u32 = 0xff;

/// The modifiers of an atomic access.
pub(super) fn coherence(at: Address) -> u16 {
    u16::from(at.memory.buffer().is_some()) * modifier::COHERENT
}

/// The operands of an instruction, built up in order.
struct Operands {
    list: OperandList,
    offset: u32,
}

impl Operands {
    fn new(address: &[Operand], offset: u32) -> Self {
        Self {
            list: address.iter().copied().collect(),
            offset,
        }
    }

    fn and(mut self, more: &[Operand]) -> Self {
        self.list.extend(more.iter().copied());
        self
    }
}

/// How much of a run of words one instruction takes.
struct Access {
    opcode: Opcode,
    words: u32,
    /// Whether the words are two separate operands, each with its own offset.
    is_pair: bool,
}

impl Selector<'_> {
    fn emit_access(
        &mut self,
        role: Role,
        opcode: Opcode,
        defs: &[Operand],
        operands: Operands,
        modifiers: u16,
    ) {
        let inst = self.emit(role, opcode, defs, &operands.list);
        (inst.imm, inst.modifiers) = (operands.offset as i32, modifiers);
    }

    /// The scalar offset of a buffer access that has none.
    pub(super) fn no_buffer_offset(&self) -> Operand {
        if self.has(Features::CONSTANT_BUFFER_OFFSETS) {
            ZERO
        } else {
            NULL
        }
    }

    /// The base, and an offset that the format of `opcode` has room for. A constant base that is left
    /// is a multiple of that room.
    #[inline]
    fn split_address(&mut self, at: Address, opcode: Opcode) -> (Operand, u32) {
        let max_offset = *opcode.immediate_range(self.target.generation).end() as u32;
        let base = self.operand(at.base);
        let total = at.plus(base.bits().unwrap_or(0)).offset;
        let excess = Operand::constant(total & !max_offset);
        let base = match base.file() {
            None => excess,
            Some(_) if total <= max_offset => base,
            Some(SCALAR) => self.salu(Opcode::SAddI32, base, excess),
            Some(_) => self.emit_valu(Valu::new(Opcode::VAddNcU32, &[excess, base])),
        };
        (base, total & max_offset)
    }

    /// The address operands of a vector access, up to where its data goes.
    fn address_operands(&mut self, at: Address) -> Operands {
        if at.memory == MemoryId::WORKGROUP {
            let (base, offset) = self.split_address(at, Opcode::DsLoadB32);
            return Operands::new(&[self.in_vector(base)], offset);
        }
        let (base, offset) = match at.memory {
            MemoryId::SCRATCH => self.split_address(at, Opcode::ScratchLoadB32),
            _ => self.split_address(at, Opcode::BufferLoadB32),
        };
        let vector = if base.is_in(VECTOR) { base } else { NONE };
        let scalar = Some(base)
            .filter(|base| !base.is_in(VECTOR) && !base.is(ZERO))
            .map(|base| self.in_shared_scalar(base));
        if at.memory == MemoryId::SCRATCH {
            return Operands::new(&[vector, scalar.unwrap_or(NONE), NONE], offset);
        }
        let descriptor = self.descriptor(at.memory);
        Operands::new(&[vector], offset)
            .and(&descriptor)
            .and(&[scalar.unwrap_or(self.no_buffer_offset())])
    }

    /// The widest access to at most `words` words, from opcodes for buffers, scratch and workgroups.
    fn access(
        &self,
        at: Address,
        words: u32,
        [buffer, scratch, workgroup]: [[Opcode; 4]; 3],
        pair: Opcode,
    ) -> Access {
        let whole = |opcodes: [Opcode; 4], words: u32| Access {
            opcode: opcodes[words as usize - 1],
            words,
            is_pair: false,
        };
        match at.memory {
            MemoryId::SCRATCH => whole(scratch, words),
            MemoryId::WORKGROUP => {
                let last = at.offset + self.func.bits(at.base).unwrap_or(0) + 4;
                match words.min(self.aligned_words(at)) {
                    1 if words > 1 && last / 4 <= MAX_PAIR_OFFSET => Access {
                        opcode: pair,
                        words: 2,
                        is_pair: true,
                    },
                    aligned => whole(workgroup, aligned),
                }
            }
            _ => whole(buffer, words),
        }
    }

    fn operands_for(&mut self, at: Address, access: &Access) -> Operands {
        let mut operands = self.address_operands(at);
        if access.is_pair {
            operands.offset = (operands.offset / 4) | (operands.offset / 4 + 1) << 8;
        }
        operands
    }

    pub(super) fn load(&mut self, value: Value) -> Operand {
        if !self.analysis.is_vector(value) {
            return self.load_words(value, SCALAR, Self::scalar_load);
        }
        self.load_words(value, VECTOR, |this, at, wanted, defs| {
            this.vector_load(at, &mut defs[..=(wanted & 0xf).ilog2() as usize])
        })
    }

    fn vector_load(&mut self, at: Address, defs: &mut [Operand]) -> u32 {
        let opcodes = [
            tables::BUFFER_LOADS,
            tables::SCRATCH_LOADS,
            tables::WORKGROUP_LOADS,
        ];
        let access = self.access(at, defs.len() as u32, opcodes, Opcode::DsLoad2addrB32);
        let defs = &mut defs[..access.words as usize];
        make_tuple(defs);
        let operands = self.operands_for(at, &access);
        self.emit_access(Role::Pure, access.opcode, defs, operands, 0);
        access.words
    }

    /// `wanted` has a bit for each word from `at` on.
    fn scalar_load(&mut self, at: Address, wanted: u32, defs: &mut [Operand]) -> u32 {
        if at.memory == MemoryId::WORKGROUP_COUNTS
            && let Some(user) = self.abi().radv_sgprs(self.func.stage)
        {
            let count = self.entry_sgpr(user.launch + at.offset as u8 / 4);
            self.emit(
                Role::Pure,
                Opcode::SMovB32,
                &defs[..1],
                &[count.with(Operand::SHARES)],
            );
            return 1;
        }
        let span = wanted.ilog2() + 1;
        let is_direct = at.memory.table().is_some()
            || (at.base == Value::ZERO
                && matches!(at.memory, MemoryId::IMMEDIATES | MemoryId::WORKGROUP_COUNTS));
        // A descriptor makes it safe to read too much, which pays while half of it is wanted.
        let is_worthwhile = |&words: &u32| {
            let taken = wanted & !(u32::MAX << words);
            words
                <= if is_direct {
                    span
                } else {
                    span.next_power_of_two()
                }
                && 2 * taken.count_ones() >= words
                && 2 * (taken.ilog2() + 1) > words
        };
        let words = [16, 8, 4, 2].into_iter().find(is_worthwhile).unwrap_or(1);
        let defs = &mut defs[..words as usize];
        for extra in defs.iter_mut().skip(span as usize) {
            *extra = self.program.new_temp(SCALAR);
        }
        make_tuple(defs);
        let mut has_fixed_address = false;
        let (opcodes, operands) = match at.memory {
            MemoryId::IMMEDIATES if is_direct => (
                tables::SCALAR_LOADS,
                Operands::new(
                    &self.target.entry.arguments,
                    self.immediates_offset() + at.offset,
                ),
            ),
            MemoryId::WORKGROUP_COUNTS => {
                let counts: [Operand; 2] =
                    self.load_from(self.target.entry.arguments, WORKGROUP_COUNTS_ARGUMENT);
                (tables::SCALAR_LOADS, Operands::new(&counts, at.offset))
            }
            memory => {
                let (base, offset) = self.split_address(at, Opcode::SBufferLoadB32);
                has_fixed_address = base.is(ZERO);
                let base = if has_fixed_address {
                    NULL
                } else {
                    self.in_shared_scalar(base)
                };
                match memory.table() {
                    Some(group) => (
                        tables::SCALAR_LOADS,
                        Operands::new(&self.target.entry.tables[group as usize], offset)
                            .and(&[base]),
                    ),
                    None => (
                        tables::SCALAR_BUFFER_LOADS,
                        Operands::new(&self.descriptor(memory), offset).and(&[base]),
                    ),
                }
            }
        };
        self.emit_access(
            Role::Pure,
            opcodes[words.ilog2() as usize],
            defs,
            operands,
            0,
        );
        // A texture's size is wanted before the coordinates that depend on it.
        if let Some(group) = at.memory.table()
            && has_fixed_address
        {
            self.start_early(self.target.entry.tables[group as usize]);
        }
        words
    }

    pub(super) fn data_operands(&mut self, words: &[Value]) -> [Operand; STORE_WORDS] {
        let mut data = [NONE; STORE_WORDS];
        for (place, &word) in words.iter().enumerate() {
            data[place] = self.in_vector_at(self.operand(word), place as u8);
        }
        data
    }

    pub(super) fn store(&mut self, mut at: Address, data: Value, modifiers: u16) -> Operand {
        let mut words = self.func.words(&data);
        while !words.is_empty() {
            let opcodes = [
                tables::BUFFER_STORES,
                tables::SCRATCH_STORES,
                tables::WORKGROUP_STORES,
            ];
            let access = self.access(at, words.len() as u32, opcodes, Opcode::DsStore2addrB32);
            let (now, later) = words.split_at(access.words as usize);
            let data = &mut self.data_operands(now)[..now.len()];
            if !access.is_pair {
                make_tuple(data);
            }
            let operands = self.operands_for(at, &access).and(data);
            self.emit_access(Role::Effect, access.opcode, &[], operands, modifiers);
            (at, words) = (at.plus(4 * access.words), later);
        }
        NONE
    }

    /// One instruction, even where the alignment cannot be seen.
    pub(super) fn store_long(&mut self, at: Address, data: Value) -> Operand {
        let opcodes = if at.memory == MemoryId::WORKGROUP {
            tables::WORKGROUP_STORES
        } else {
            tables::BUFFER_STORES
        };
        let [low, high, ..] = self.data_operands(self.func.words(&data));
        let operands = self.address_operands(at).and(&tuple([low, high]));
        self.emit_access(Role::Effect, opcodes[1], &[], operands, coherence(at));
        NONE
    }

    pub(super) fn store_half(&mut self, at: Address, half: Value) -> Operand {
        let (word, is_high) = self.func.half_source(half);
        let opcodes = if at.memory == MemoryId::WORKGROUP {
            tables::WORKGROUP_HALF_STORES
        } else {
            tables::BUFFER_HALF_STORES
        };
        let data = self.in_vector(self.operand(word));
        let operands = self.address_operands(at).and(&[data]);
        self.emit_access(
            Role::Effect,
            opcodes[usize::from(is_high)],
            &[],
            operands,
            0,
        );
        NONE
    }

    pub(super) fn atomic(&mut self, value: Value, inst: Inst, at: Address) -> Operand {
        let (width, data) = (1 + usize::from(inst.ty == Type::Words), inst.arg(1));
        let opcodes = if width == 1 {
            tables::atomic(inst.op)
        } else {
            tables::long_atomic(inst.op)
        };
        let words = if inst.op == Op::AtomicLoad {
            &[]
        } else {
            self.func.words(&data)
        };
        let (is_used, is_local) = (self.needs_result(value), at.memory == MemoryId::WORKGROUP);
        let operands = self.address_operands(at);
        let mut data = [NONE; STORE_WORDS];
        if is_used && !is_local {
            // The old value replaces the data, so the data is a copy.
            for (copy, &word) in data.iter_mut().zip(words) {
                *copy = self.copy(VECTOR, self.operand(word));
            }
            data[0].flags |= Operand::TIED;
        } else {
            data = self.data_operands(words);
        }
        let data = &mut data[..words.len()];
        data.chunks_mut(if is_local { width } else { STORE_WORDS })
            .for_each(make_tuple);
        let opcode = match (is_local, is_used) {
            (true, true) => opcodes.workgroup_returning,
            (true, false) => opcodes.workgroup,
            (false, _) => opcodes.buffer,
        };
        let first = self.program.new_temps(VECTOR, width);
        let results = &mut [first, first.plus(1)][..width * usize::from(is_used)];
        make_tuple(results);
        self.emit_access(
            Role::Effect,
            opcode,
            results,
            operands.and(data),
            coherence(at),
        );
        first
    }

    /// The hardware's barrier neither waits for memory nor invalidates a cache.
    pub(super) fn barrier(&mut self, orders: u16) -> Operand {
        let has = |bit: u16| orders & bit != 0;
        // One wave keeps its own accesses to workgroup memory in order.
        let has_other_waves = self.func.invocations() > WAVE_LANES;
        let mut wait = Waitcnt::NONE;
        // Atomic loads and stores may stand on both sides of a barrier that is for storage alone. They
        // are plain accesses to the hardware, so to a checker an unfinished one looks like a fault.
        let meets_in_memory = has(Barrier::EXECUTION) && self.func.workgroup_bytes != 0;
        if (has(Barrier::WORKGROUP_MEMORY) || meets_in_memory) && has_other_waves {
            wait = wait.with(Counter::Lds, 0);
        }
        if has(Barrier::STORAGE | Barrier::RELEASE) {
            wait = wait.with(Counter::Load, 0).with(Counter::Store, 0);
        }
        self.wait(wait);
        if has(Barrier::EXECUTION) && has_other_waves {
            self.meet_other_waves();
        }
        if has(Barrier::STORAGE) {
            // A fence by itself orders against the whole device.
            self.invalidate(!has(Barrier::EXECUTION));
        }
        NONE
    }

    pub(super) fn wait(&mut self, wait: Waitcnt) {
        wait.emit(self.target.generation, |opcode, imm| {
            self.emit(Role::Effect, opcode, &[], &[]).imm = imm
        });
    }

    fn meet_other_waves(&mut self) {
        const WORKGROUP_BARRIER: i32 = -1;
        if self.has_opcode(Opcode::SBarrier) {
            self.emit(Role::Effect, Opcode::SBarrier, &[], &[]);
        } else {
            let barrier = Operand::constant(WORKGROUP_BARRIER as u32);
            self.emit(Role::Effect, Opcode::SBarrierSignal, &[], &[barrier]);
            self.emit(Role::Effect, Opcode::SBarrierWait, &[], &[]).imm = WORKGROUP_BARRIER;
        }
    }

    /// Even the waves of one workgroup may be on two compute units, each with its own L0.
    fn invalidate(&mut self, for_device: bool) {
        if self.has(Features::SCOPES) {
            self.emit(Role::Effect, Opcode::GlobalInv, &[], &[])
                .modifiers = u16::from(for_device) * modifier::COHERENT;
            return;
        }
        if for_device {
            self.emit(Role::Effect, Opcode::BufferGl1Inv, &[], &[]);
        }
        self.emit(Role::Effect, Opcode::BufferGl0Inv, &[], &[]);
    }
}
