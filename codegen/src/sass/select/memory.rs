//! Loads, stores, atomics and barriers.
//!
//! The hardware checks no bounds, so each access to a buffer is guarded by a comparison with its
//! length. A guarded result starts as zero.

use hotshade_isa::abi;
use hotshade_isa::sass::{Atomic, Compare, Opcode, Order};

use super::{Purpose, REGISTERS, Selector, ZERO, negated_if};
use crate::ir::{Address, Barrier, Inst, MemoryId, Op, Type, Value};
use crate::machine::{Operand, OperandList, Role, make_tuple, tuple};
use crate::sass::form::{self, GUARDED, HALF, SIGNED, TRUE, variant};

/// This many descriptors are loaded at the start. Any others would take too many registers, and
/// are loaded where they are used.
const EAGER_DESCRIPTORS: usize = 8;

/// The largest offset of an access to memory, and of one to a constant bank.
const MAX_OFFSET: u32 = 0x7f_ffff;
const MAX_BANK_OFFSET: u32 = 0x7fff;

#[derive(Clone, Copy)]
pub struct Descriptor {
    address: [Operand; 2],
    pub length: Operand,
    /// The region in which it is valid; `None` for all.
    region: Option<u32>,
}

/// An access to memory, but for its opcode and its result.
struct Access {
    operands: OperandList,
    offset: u32,
    guard: Option<Operand>,
}

/// Picks by the kind of memory: a buffer, the workgroup's, or scratch.
fn by_memory(memory: MemoryId, [global, shared, local]: [Opcode; 3]) -> Opcode {
    match memory {
        MemoryId::WORKGROUP => shared,
        MemoryId::SCRATCH => local,
        _ => global,
    }
}

impl Selector<'_> {
    fn new_tuple<const N: usize>(&mut self) -> [Operand; N] {
        tuple(std::array::from_fn(|_| self.program.new_temp(REGISTERS)))
    }

    /// Loads the first buffers' descriptors. These instructions are pure, so liveness deletes those
    /// that stay unused.
    pub(super) fn load_descriptors(&mut self) {
        self.target.descriptors.clear();
        self.target
            .descriptors
            .resize(self.func.buffers.len(), None);
        for index in 0..self.func.buffers.len().min(EAGER_DESCRIPTORS) {
            self.load_descriptor(index, None);
        }
    }

    /// The address of a group's table, `offset` bytes on.
    fn table_address(&mut self, group: u32, offset: Operand) -> [Operand; 2] {
        let pointer = self.abi().table_address(group);
        let table = pair(self.remember(
            pointer,
            Purpose::Address(MemoryId::IMMEDIATES).into(),
            |this| {
                let table: [Operand; 2] = this.new_tuple();
                this.emit(Role::Pure, Opcode::Ldc, 0, &table, &[pointer, ZERO]);
                table[0]
            },
        ));
        if offset.is(ZERO) {
            return table;
        }
        let offset = self.in_register(offset);
        let purpose = Purpose::Address(MemoryId::of_table(group as u8));
        pair(self.remember(offset, purpose.into(), |this| {
            this.offset_address(table, offset)
        }))
    }

    /// Loads a buffer's descriptor, and returns the first of its four words. `element` is its
    /// offset in bytes within an array of buffers.
    fn load_entry(&mut self, index: usize, element: Operand) -> Operand {
        let buffer = self.tables.place(self.func.buffers[index]);
        let excess = buffer.table_offset & !MAX_OFFSET;
        let offset = buffer.table_offset & MAX_OFFSET;
        let start = if excess == 0 {
            element
        } else {
            self.add(element, Operand::constant(excess))
        };
        let table = self.table_address(buffer.layout.group, start);
        let words = self.new_tuple::<4>();
        self.emit(
            Role::Pure,
            Opcode::Ldg,
            variant(Order::Constant as u8),
            &words,
            &table,
        )
        .imm = offset as i32;
        words[0].alone()
    }

    fn load_descriptor(&mut self, index: usize, region: Option<u32>) -> Descriptor {
        let entry = self.load_entry(index, ZERO);
        let mut address = pair(entry);
        if let Some(offset) = self
            .tables
            .place(self.func.buffers[index])
            .dynamic_offset_argument
        {
            let bytes = self.compute(Opcode::Ldc, 0, &[self.abi().argument(offset), ZERO]);
            address = pair(self.offset_address(address, bytes));
        }
        *self.target.descriptors[index].insert(Descriptor {
            address,
            length: entry.plus(abi::BUFFER_LENGTH_WORD),
            region,
        })
    }

    pub(super) fn descriptor(&mut self, memory: MemoryId, element: Option<Value>) -> Descriptor {
        let index = memory.buffer().expect("only a buffer has a descriptor");
        if let Some(element) = element.map(|element| self.operand(element)) {
            let entry = self.remember(element, Purpose::Element(memory).into(), |this| {
                this.load_entry(index, element)
            });
            return Descriptor {
                address: pair(entry),
                length: entry.plus(abi::BUFFER_LENGTH_WORD),
                region: None,
            };
        }
        let valid = self.target.descriptors[index]
            .filter(|known| known.region.is_none_or(|region| region == self.region));
        valid.unwrap_or_else(|| self.load_descriptor(index, Some(self.region)))
    }

    /// Adds `bytes` to a 64-bit address. Returns the low word of the sum, which is a [`pair`].
    pub(super) fn offset_address(&mut self, [low, high]: [Operand; 2], bytes: Operand) -> Operand {
        let sum: [Operand; 2] = self.new_tuple();
        self.emit(
            Role::Pure,
            Opcode::ImadWide,
            0,
            &sum,
            &[bytes, Operand::constant(1), low, high],
        );
        sum[0]
    }

    /// A register or zero, and an offset of at most `max_offset`, which is all ones.
    fn split_address(&mut self, at: Address, max_offset: u32) -> (Operand, u32) {
        let base = self.operand(at.base);
        let total = at.offset.saturating_add(base.bits().unwrap_or(0));
        // What saturates is beyond every buffer, and must stay aligned.
        let total = total.min(!3);
        let excess = Operand::constant(total & !max_offset);
        let base = match base.bits() {
            Some(_) => excess,
            None if total > max_offset => self.add(base, excess),
            None => base,
        };
        (self.in_register(base), total & max_offset)
    }

    /// Whether the byte at `base + offset` is below `length`. `base` is at most `largest`.
    fn in_bounds(&mut self, length: Operand, base: Operand, largest: u32, offset: u32) -> Operand {
        self.remember(
            base,
            Purpose::InBounds(length.temp(), offset).into(),
            |this| {
                let mut word = base;
                if base.is(ZERO) {
                    word = Operand::constant(offset);
                } else if offset > 0 {
                    word = this.add(base, Operand::constant(offset));
                    if largest.checked_add(offset).is_none() {
                        // If the sum wrapped, the base is the larger, and beyond every buffer.
                        word =
                            this.compute(Opcode::Vimnmx, 0, &[word, base, negated_if(TRUE, true)]);
                    }
                }
                this.compute(
                    Opcode::Isetp,
                    variant(Compare::Gt as u8),
                    &[length, word, TRUE],
                )
            },
        )
    }

    fn access(&mut self, at: Address, element: Option<Value>, words: u32) -> Access {
        if let Some(group) = at.memory.table() {
            let (base, offset) = self.split_address(at, MAX_OFFSET);
            return Access {
                operands: OperandList::from_iter(self.table_address(group, base)),
                offset,
                guard: None,
            };
        }
        if at.memory.buffer().is_none() {
            let start = if at.memory == MemoryId::WORKGROUP {
                self.target.sm.generation.shared_base
            } else {
                0
            };
            let (base, offset) = self.split_address(at.plus(start), MAX_OFFSET);
            return Access {
                operands: OperandList::from_iter([base]),
                offset,
                guard: None,
            };
        }
        let (base, offset) = self.split_address(at, MAX_OFFSET);
        let largest = if base.is(self.operand(at.base)) {
            self.func.known(at.base).max
        } else {
            u32::MAX
        };
        let Descriptor {
            mut address,
            length,
            ..
        } = self.descriptor(at.memory, element);
        // An element that is not bound has no length, and no address either.
        let guard = (!self.func.is_unchecked || element.is_some())
            .then(|| self.in_bounds(length, base, largest, offset + 4 * (words - 1)));
        if !base.is(ZERO) {
            address = pair(self.remember(
                base,
                Purpose::Offset(address[0].temp()).into(),
                |this| this.offset_address(address, base),
            ));
        }
        Access {
            operands: OperandList::from_iter(address),
            offset,
            guard,
        }
    }

    fn emit_access(
        &mut self,
        role: Role,
        opcode: Opcode,
        modifiers: u16,
        defs: &mut [Operand],
        access: Access,
    ) {
        let Access {
            mut operands,
            offset,
            guard,
        } = access;
        make_tuple(defs);
        if let Some(guard) = guard {
            for (place, def) in defs.iter().enumerate() {
                let mut zero = self
                    .copy(ZERO)
                    .with(if place == 0 { Operand::TIED } else { 0 });
                zero.width = def.width;
                operands.push(zero);
            }
            operands.push(guard);
        }
        let modifiers = modifiers | if guard.is_some() { GUARDED } else { 0 };
        self.emit(role, opcode, modifiers, defs, &operands).imm = offset as i32;
    }

    /// The most of `available` words from `at` on that one access can take.
    fn access_words(&self, at: Address, available: u32) -> u32 {
        self.aligned_words(at).min(1 << available.ilog2())
    }

    pub(super) fn load(&mut self, value: Value, at: Address) -> Operand {
        let Some((bank, start)) = self.abi().bank(at.memory) else {
            let (_, element) = self.func.split_element(at);
            return self.load_words(value, REGISTERS, |this, at, wanted, defs| {
                this.load_memory(at, element, wanted, defs)
            });
        };
        let is_operand = self.target.sm.generation.has_bank_operands && at.base == Value::ZERO;
        if is_operand && start + at.offset < MAX_BANK_OFFSET / 2 {
            return form::bank_word(bank, start + at.offset);
        }
        self.load_words(value, REGISTERS, |this, at, wanted, defs| {
            let words = this.access_words(at.plus(start), 1 + (wanted >> 1 & 1));
            let defs = &mut defs[..words as usize];
            make_tuple(defs);
            let (base, offset) = this.split_address(at.plus(start), MAX_BANK_OFFSET);
            this.emit(
                Role::Pure,
                Opcode::Ldc,
                0,
                defs,
                &[form::bank_word(bank, offset), base],
            );
            words
        })
    }

    fn load_memory(
        &mut self,
        at: Address,
        element: Option<Value>,
        wanted: u32,
        defs: &mut [Operand],
    ) -> u32 {
        let words = self.access_words(at, (wanted & 0xf).ilog2() + 1);
        let order = if self.func.is_writable(at.memory) {
            Order::Weak
        } else {
            Order::Constant
        };
        let opcode = by_memory(at.memory, [Opcode::Ldg, Opcode::Lds, Opcode::Ldl]);
        let access = self.access(at, element, words);
        self.emit_access(
            Role::Pure,
            opcode,
            variant(order as u8),
            &mut defs[..words as usize],
            access,
        );
        words
    }

    /// Stores `data` in a word of the thread's own memory, if `guard` holds.
    pub(super) fn store_local(&mut self, offset: u32, data: Operand, guard: Option<Operand>) {
        let access = Access {
            operands: OperandList::from_iter([ZERO, self.in_register(data)]),
            offset,
            guard,
        };
        self.emit_access(Role::Effect, Opcode::Stl, 0, &mut [], access);
    }

    /// Loads such a word if `guard` holds, and otherwise gives zero.
    pub(super) fn load_local(&mut self, offset: u32, guard: Option<Operand>) -> Operand {
        let access = Access {
            operands: OperandList::from_iter([ZERO]),
            offset,
            guard,
        };
        let word = self.program.new_temp(REGISTERS);
        self.emit_access(Role::Pure, Opcode::Ldl, 0, &mut [word], access);
        word
    }

    fn order(&self, inst: Inst) -> u16 {
        let is_shared_with_device = !matches!(inst.op, Op::Store | Op::StoreHalf)
            && inst.address().memory.buffer().is_some();
        variant(if is_shared_with_device {
            Order::StrongGpu
        } else {
            Order::Weak
        } as u8)
    }

    pub(super) fn store(&mut self, inst: Inst) -> Operand {
        let ((mut at, element), data) = (self.func.split_element(inst.address()), inst.arg(1));
        let modifiers = self.order(inst) | if inst.op == Op::StoreHalf { HALF } else { 0 };
        let mut words = self.func.words(&data);
        while !words.is_empty() {
            let count = match inst.op {
                Op::Store => self.access_words(at, words.len() as u32),
                _ => words.len() as u32,
            };
            let (now, later) = words.split_at(count as usize);
            let mut access = self.access(at, element, count);
            let first = access.operands.len();
            // `RZ` is zero at any width.
            let is_zero = now.iter().all(|&word| word == Value::ZERO);
            for (place, &word) in (0..).zip(now) {
                access.operands.push(if is_zero {
                    ZERO
                } else {
                    self.in_temp(self.operand(word), place)
                });
            }
            make_tuple(&mut access.operands[first..]);
            let opcode = by_memory(at.memory, [Opcode::Stg, Opcode::Sts, Opcode::Stl]);
            self.emit_access(Role::Effect, opcode, modifiers, &mut [], access);
            (at, words) = (at.plus(4 * count), later);
        }
        ZERO
    }

    pub(super) fn atomic(&mut self, value: Value, inst: Inst) -> Operand {
        let (at, element) = self.func.split_element(inst.address());
        let is_used = self.needs_result(value);
        let words = 1 + u32::from(inst.ty == Type::Words);
        let mut access = self.access(at, element, words);
        let operation = |atomic: Atomic| variant(atomic as u8);
        let general = if is_used {
            [Opcode::Atomg, Opcode::Atoms]
        } else {
            [Opcode::Redg, Opcode::Atoms]
        };
        let ([global, shared], modifiers) = match inst.op {
            Op::AtomicLoad => ([Opcode::Ldg, Opcode::Lds], self.order(inst)),
            Op::AtomicCompareSwap => ([Opcode::AtomgCas, Opcode::AtomsCas], 0),
            Op::AtomicSwap => ([Opcode::Atomg, Opcode::Atoms], operation(Atomic::Exchange)),
            Op::AtomicFAdd if is_used => ([Opcode::AtomgF32; 2], 0),
            Op::AtomicFAdd => ([Opcode::RedgF32; 2], 0),
            Op::AtomicAnd => (general, operation(Atomic::And)),
            Op::AtomicOr => (general, operation(Atomic::Or)),
            Op::AtomicXor => (general, operation(Atomic::Xor)),
            Op::AtomicUMin => (general, operation(Atomic::Min)),
            Op::AtomicUMax => (general, operation(Atomic::Max)),
            Op::AtomicIMin => (general, operation(Atomic::Min) | SIGNED),
            Op::AtomicIMax => (general, operation(Atomic::Max) | SIGNED),
            _ => (general, operation(Atomic::Add)),
        };
        if inst.op != Op::AtomicLoad {
            self.push_atomic_data(&mut access.operands, inst);
        }
        self.program.need_registers(2 + 5 * words as usize);
        let first = self.program.new_temps(REGISTERS, words as usize);
        let results = &mut [first, first.plus(1)][..if is_used { words as usize } else { 0 }];
        self.emit_access(
            Role::Effect,
            by_memory(at.memory, [global, shared, shared]),
            modifiers,
            results,
            access,
        );
        first
    }

    fn push_atomic_data(&mut self, operands: &mut OperandList, inst: Inst) {
        let data = inst.arg(1);
        match (inst.op, self.func.words(&data)) {
            // As ptxas does, in one tuple.
            (Op::AtomicCompareSwap, &[new, expected]) => {
                self.push_tuple(operands, &[expected, new])
            }
            (Op::AtomicCompareSwap, &[a, b, c, d]) => self.push_tuple(operands, &[c, d, a, b]),
            (op, &[word]) => {
                let word = self.in_register(self.operand(word));
                operands.push(if op == Op::AtomicSub {
                    self.add(negated_if(word, true), ZERO)
                } else {
                    word
                });
            }
            (_, words) => self.push_tuple(operands, words),
        }
    }

    /// `BAR` orders buffers and shared memory for its workgroup, which runs on one multiprocessor.
    /// Nothing promises that for surfaces, so they get a fence as well, as in Mesa's NAK. The fences
    /// are the `.SC` ones, since the others do not wait for earlier loads.
    pub(super) fn barrier(&mut self, orders: u16) -> Operand {
        if orders & Barrier::SUBGROUP != 0 {
            // That also orders memory for those lanes.
            self.wait_for_lanes();
            return ZERO;
        }
        if orders & Barrier::EXECUTION != 0 && orders & Barrier::TEXTURES != 0 {
            self.emit(Role::Effect, Opcode::MembarScCta, 0, &[], &[]);
        }
        let may_be_apart = self.is_in_divergent_construct();
        let opcodes: &[Opcode] = match orders {
            _ if orders & Barrier::EXECUTION != 0 && may_be_apart => {
                &[Opcode::Warpsync, Opcode::Bar]
            }
            _ if orders & Barrier::EXECUTION != 0 => &[Opcode::Bar],
            _ if orders & Barrier::STORAGE != 0 => &[
                Opcode::MembarScGpu,
                Opcode::Errbar,
                Opcode::Cgaerrbar,
                Opcode::CctlIvall,
            ],
            _ => &[Opcode::MembarScCta],
        };
        let sm = self.target.sm;
        for &opcode in opcodes.iter().filter(|&&opcode| sm.has(opcode)) {
            self.emit(Role::Effect, opcode, 0, &[], &[]);
        }
        ZERO
    }
}

/// `low` and the temp after it.
pub fn pair(low: Operand) -> [Operand; 2] {
    tuple([low, low.plus(1)])
}
