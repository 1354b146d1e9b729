//! Loads and stores, with value numbering through memory.
//!
//! Each alias class has a version, kept in a slot like any variable. A store, atomic or barrier
//! advances it, and so does a merge of different versions. Loads of one address at one version are
//! one value, and a store leaves its data in the table as that value.

use super::{Builder, Slot, UNSPECULATABLE};
use crate::ir::{
    Address, Barrier, Inst, Known, LOAD_WORDS, MemoryId, Op, STORE_WORDS, Type, Value,
};

/// Memory whose parts may overlap, named by the slot that holds its version. `None` never changes.
pub type AliasClass = Option<Slot>;

#[derive(Default)]
pub(super) struct MemoryState {
    versions_made: u32,
    /// The latest store, while it can still move down to join another.
    pub last_store: Option<Value>,
}

impl Builder {
    /// All writable buffers, since they may overlap.
    pub const STORAGE_CLASS: Slot = Slot(0);
    /// Advances at each barrier, for all workgroup variables at once.
    pub const WORKGROUP_CLASS: Slot = Slot(1);

    pub(super) fn reset_memory(&mut self) {
        self.memory = MemoryState::default();
        let classes = [self.new_alias_class(), self.new_alias_class()];
        debug_assert_eq!(classes, [Self::STORAGE_CLASS, Self::WORKGROUP_CLASS]);
    }

    pub fn new_alias_class(&mut self) -> Slot {
        let version = self.new_version();
        self.slots.push(version, true)
    }

    fn new_version(&mut self) -> Value {
        self.memory.versions_made += 1;
        Value::small(self.memory.versions_made)
    }

    pub(super) fn advance_version(&mut self, class: Slot) {
        let version = self.new_version();
        self.set(class, version);
    }

    fn version(&self, memory: MemoryId, class: AliasClass) -> Value {
        let own = class.map_or(Value::ZERO, |class| self.get(class));
        match memory {
            // Versions only grow, so the larger changes whenever either does.
            MemoryId::WORKGROUP => own.max(self.get(Self::WORKGROUP_CLASS)),
            _ => own,
        }
    }

    fn merges_accesses(&self, at: Address) -> bool {
        let is_checked_whole =
            at.memory.buffer().is_some() && !self.chip.checks_each_word && !self.func.is_unchecked;
        self.budget.merges_accesses && !is_checked_whole
    }

    /// The word at `at`, as part of an access that began at `first_offset`.
    ///
    /// Neighbouring words share a `Load`, so value numbering merges loads as a side effect.
    pub fn load(&mut self, at: Address, class: AliasClass, first_offset: u32) -> Value {
        let version = self.version(at.memory, class);
        if class.is_some()
            && let Some(stored) = self.table.get(&Inst::read(Op::Store, at, version))
        {
            return stored;
        }
        let origin = if self.merges_accesses(at) {
            0
        } else {
            first_offset & !3
        };
        let within = (at.offset - origin) % (4 * LOAD_WORDS);
        let offset = at.offset - within;
        let inst = Inst::read(Op::Load, Address { offset, ..at }, version);
        let load = self.table.get(&inst).unwrap_or_else(|| {
            let is_cheap = class.is_none() && at.base.is_constant();
            self.cost += if is_cheap { 1 } else { UNSPECULATABLE };
            if class.is_some() {
                self.memory.last_store = None;
            }
            self.append(inst, Known::NOTHING)
        });
        self.intern(Inst::extract(load, within as u16 / 4), Known::NOTHING)
    }

    /// Stores each word at its offset from `at`.
    pub fn store(&mut self, at: Address, class: Slot, words: &[(u32, Value)]) {
        let key = |offset: u32, version: Value| Inst::read(Op::Store, at.plus(offset), version);
        let before = self.version(at.memory, Some(class));
        let is_there =
            |&(offset, word): &(u32, Value)| self.table.get(&key(offset, before)) == Some(word);
        if words.iter().all(is_there) {
            return;
        }
        if !self.merges_accesses(at) {
            self.memory.last_store = None;
        }
        self.advance_version(class);
        let after = self.get(class);
        for run in words.chunk_by(|a, b| a.0 + 4 == b.0) {
            for part in run.chunks(STORE_WORDS) {
                self.store_run(at.plus(part[0].0), part);
            }
        }
        for &(offset, word) in words {
            self.table.insert(key(offset, after), word);
        }
    }

    fn store_run(&mut self, mut at: Address, run: &[(u32, Value)]) {
        let mut data = [Value::ZERO; STORE_WORDS];
        let mut count = 0;
        if let Some(last) = self.memory.last_store {
            let store = self.func.def(last);
            let stored = store.arg(1);
            let words = self.func.words(&stored);
            let adjoins = store.address().plus(4 * words.len() as u32) == at;
            if adjoins && words.len() + run.len() <= STORE_WORDS {
                (at, count) = (store.address(), words.len());
                data[..count].copy_from_slice(words);
                self.func.insts[last.index()] = Inst::NOP;
            }
        }
        for &(_, word) in run {
            data[count] = word;
            count += 1;
        }
        let data = self.tuple(&data[..count]);
        self.memory.last_store = Some(self.push_effect(Inst::write(Op::Store, at, data)));
    }

    pub fn tuple(&mut self, words: &[Value]) -> Value {
        match *words {
            [word] => word,
            _ => self
                .func
                .push_list(Op::Tuple, Type::Words, words, Known::NOTHING),
        }
    }

    pub fn has_aligned_base(&self, at: Address) -> bool {
        self.func.known(self.func.split_element(at).0.base).ones & 3 == 0
    }

    pub fn store_half(&mut self, at: Address, class: Slot, half: Value) {
        self.atomic(Op::StoreHalf, at, class, half);
    }

    /// A 64-bit atomic. `data` has two words for each number; without any, this is a load.
    pub fn long_atomic(
        &mut self,
        op: Op,
        at: Address,
        class: AliasClass,
        data: &[Value],
    ) -> [Value; 2] {
        if let (Some(class), Some(operation)) = (class, self.looped_operation(op, at)) {
            let operand = self.pair([data[0], data[1]]);
            return self.swap_until_unchanged(operation, at, class, operand);
        }
        if op == Op::AtomicSub {
            let [zero, operand] =
                [[Value::ZERO; 2], [data[0], data[1]]].map(|words| self.pair(words));
            let negated = self.binary(Op::ISub, zero, operand);
            return self.long_atomic(Op::AtomicAdd, at, class, &self.words_of(negated));
        }
        let mut inst = match class {
            Some(class) if !data.is_empty() => {
                self.advance_version(class);
                Inst::write(op, at, self.tuple(data))
            }
            _ => Inst::read(op, at, Value::ZERO),
        };
        inst.ty = Type::Words;
        let old = self.push_effect(inst);
        self.extract_words(old)
    }

    /// An effect of the `Special` form.
    pub fn effect(&mut self, op: Op, aux: u16, operand: Value, immediate: u32) {
        self.push_effect(Inst::special(
            op,
            Type::Void,
            aux,
            [operand, Value::ZERO],
            immediate,
        ));
    }

    /// A load that sees other workgroups' writes, and is never merged with another.
    pub fn atomic_load(&mut self, at: Address) -> Value {
        self.push_effect(Inst::read(Op::AtomicLoad, at, Value::ZERO))
    }

    pub fn atomic(&mut self, op: Op, at: Address, class: Slot, data: Value) -> Value {
        if op == Op::AtomicFAdd
            && at.memory != MemoryId::WORKGROUP
            && self.chip.loops_for_float_atomics
        {
            return self.add_float_by_swapping(at, class, data);
        }
        self.advance_version(class);
        self.push_effect(Inst::write(op, at, data))
    }

    fn add_float_by_swapping(&mut self, at: Address, class: Slot, addend: Value) -> Value {
        let result = self.new_slot(Value::ZERO);
        let rounds = self.open_loop();
        self.carry(class);
        let old = self.atomic_load(at);
        let sum = self.binary(Op::FAdd, old, addend);
        let data = self.tuple(&[sum, old]);
        let found = self.atomic(Op::AtomicCompareSwap, at, class, data);
        self.set(result, old);
        let is_done = self.binary(Op::IEq, old, found);
        self.exit_if(rounds, is_done);
        self.close();
        let old = self.get(result);
        self.release_slots(result);
        old
    }

    /// What a 64-bit atomic computes, if the chip lacks it at `at`.
    fn looped_operation(&self, op: Op, at: Address) -> Option<Op> {
        Some(match op {
            _ if at.memory != MemoryId::WORKGROUP || !self.chip.loops_for_workgroup_atomics => {
                return None;
            }
            Op::AtomicAdd => Op::IAdd,
            Op::AtomicSub => Op::ISub,
            Op::AtomicAnd => Op::And,
            Op::AtomicOr => Op::Or,
            Op::AtomicXor => Op::Xor,
            Op::AtomicUMin => Op::UMin,
            Op::AtomicUMax => Op::UMax,
            Op::AtomicIMin => Op::IMin,
            Op::AtomicIMax => Op::IMax,
            _ => return None,
        })
    }

    /// Applies `op` to a pair by compare-and-swap, and gives the old value.
    fn swap_until_unchanged(
        &mut self,
        op: Op,
        at: Address,
        class: Slot,
        operand: Value,
    ) -> [Value; 2] {
        let results = [(); 2].map(|()| self.new_slot(Value::ZERO));
        let rounds = self.open_loop();
        self.carry(class);
        let words = self.long_atomic(Op::AtomicLoad, at, None, &[]);
        let old = self.pair(words);
        let new = self.binary(op, old, operand);
        let data = [self.words_of(new), words];
        let found = self.long_atomic(Op::AtomicCompareSwap, at, Some(class), data.as_flattened());
        (0..2).for_each(|word| self.set(results[word], words[word]));
        let found = self.pair(found);
        let is_done = self.binary(Op::IEq, old, found);
        self.exit_if(rounds, is_done);
        self.close();
        let old = results.map(|slot| self.get(slot));
        self.release_slots(results[0]);
        old
    }

    /// `orders` holds bits of [`Barrier`].
    pub fn barrier(&mut self, orders: u16) {
        if orders & Barrier::WORKGROUP_MEMORY != 0 {
            self.advance_version(Self::WORKGROUP_CLASS);
        }
        if orders & Barrier::STORAGE != 0 {
            self.advance_version(Self::STORAGE_CLASS);
        }
        self.push_effect(Inst::marker(Op::Barrier, orders));
    }

    fn push_effect(&mut self, inst: Inst) -> Value {
        self.cost += UNSPECULATABLE;
        self.memory.last_store = None;
        self.func.push(inst, Known::NOTHING)
    }
}
