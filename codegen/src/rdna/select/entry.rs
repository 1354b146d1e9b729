//! The state that a wave starts with: ids, kernel arguments, and the descriptors behind them.

use arrayvec::ArrayVec;
use hotshade_isa::abi::{
    BUFFER_LENGTH_WORD, BindingPlace, IMMEDIATES_ARGUMENT, MAX_BIND_GROUPS, Stage,
    group_table_argument,
};
use hotshade_isa::hsa;
use hotshade_isa::rdna::{self, BufferDescriptor, Class, Features, Opcode};

use super::vector::Valu;
use super::{NONE, NULL, SCALAR, Selector, VECTOR, ZERO, tables};
use crate::ir::{Address, Function, Inst, LOAD_WORDS, MemoryId, Op, Value};
use crate::machine::{File, Operand, OperandList, Role, make_tuple, tuple};
use crate::rdna::{ALLOCATED_SGPRS, opcode_of};
use crate::select::Recent;

/// At most this many descriptors are loaded at the start. The rest are loaded where they are used.
const EAGER_DESCRIPTORS: usize = 12;

/// The scalar registers set aside for the addresses of tables, saved masks, and the descriptors of
/// images.
const WORKING_SCALARS: i32 = 32;

/// The descriptors of images and vertex buffers that are kept for the next access.
const RECENT_DESCRIPTORS: usize = 5;

/// How far ahead of its use such a descriptor is loaded, in instructions.
const DESCRIPTOR_LEAD: usize = 32;

/// The scalar registers that hold no value of the IR.
pub fn scalar_overhead(func: &Function) -> i32 {
    WORKING_SCALARS + 4 * func.buffers.len().min(EAGER_DESCRIPTORS) as i32
}

/// Where `v0` has all local ids, each has this many bits.
const LOCAL_ID_BITS: u32 = 10;

/// What the kernel descriptor must ask for.
#[derive(Clone, Copy, Default)]
pub struct Inputs {
    pub workgroup_ids: [bool; 3],
    pub invocation_id_dimensions: u32,
}

#[derive(Clone, Copy)]
struct Descriptor {
    words: [Operand; 4],
    /// The region in which the words are valid; `None` for all.
    region: Option<u32>,
}

impl Descriptor {
    const NOT_LOADED: Self = Self {
        words: [NONE; 4],
        region: Some(u32::MAX),
    };
}

#[derive(Default)]
pub struct EntryState {
    pub inputs: Inputs,
    /// What `s0` holds at the start, if all inputs are named. The next temps are the next registers.
    first_scalar: Operand,
    /// The address of the argument block, or of RADV's push constants.
    pub arguments: [Operand; 2],
    workgroup_ids: [Operand; 3],
    /// `v0`. The next temps are the next registers.
    local_ids: Operand,
    pub tables: [[Operand; 2]; MAX_BIND_GROUPS as usize],
    /// Where RADV has the descriptors of buffers with dynamic offsets.
    dynamic_buffers: Option<[Operand; 2]>,
    /// By memory.
    descriptors: Vec<Descriptor>,
    order: Vec<usize>,
    eager_descriptors: usize,
    recent: Recent<RECENT_DESCRIPTORS>,
    recent_region: u32,
}

impl EntryState {
    pub fn expect_scalars(&mut self, peak: Option<i32>) {
        let spare = i32::from(ALLOCATED_SGPRS) - WORKING_SCALARS - peak.unwrap_or(0);
        self.eager_descriptors = (spare / 4).clamp(0, EAGER_DESCRIPTORS as i32) as usize;
    }
}

/// The group whose table has a buffer's descriptor, and the offset there. Buffers with dynamic offsets
/// may have a table of their own.
fn entry_of(place: BindingPlace, has_own_table: bool) -> (Option<u32>, u32) {
    match place.dynamic_offset_argument.filter(|_| has_own_table) {
        Some(offset) => (None, offset),
        None => (Some(place.layout.group), place.table_offset),
    }
}

impl Selector<'_> {
    /// Emits the first instruction, which defines what is in registers at the start.
    pub(super) fn receive_inputs(&mut self) {
        let last_axis = self.func.workgroup_size.iter().rposition(|&side| side > 1);
        let dimensions = last_axis.map_or(1, |axis| axis as u8 + 1);
        let vectors = if self.has(Features::PACKED_INVOCATION_IDS) {
            1
        } else {
            dimensions
        };
        self.target.entry.inputs = Inputs {
            workgroup_ids: [true, false, false],
            invocation_id_dimensions: dimensions.into(),
        };
        if let Some(user) = self.abi().radv_sgprs(Stage::Compute) {
            self.name_entry_sgprs();
            self.target.entry.local_ids = self.name_registers(VECTOR, vectors);
            self.target.entry.workgroup_ids = [0, 1, 2].map(|it| self.entry_sgpr(user.end + it));
            return;
        }
        let [x, y, z, low, high] = std::array::from_fn(|_| self.program.new_temp(SCALAR));
        let local_ids = self.program.new_temps(VECTOR, vectors.into());
        let scalars = [(x, 0), (y, 0), (z, 0), (low, 0), (high, 1)].into_iter();
        let defs: OperandList = scalars
            .chain((0..vectors).map(|axis| (local_ids.plus(axis.into()), axis)))
            .map(|(def, register)| def.fixed_in(register))
            .collect();
        self.emit(Role::Effect, Opcode::SNop, &defs, &[]);
        let entry = &mut self.target.entry;
        (entry.arguments, entry.workgroup_ids, entry.local_ids) =
            (tuple([low, high]), [x, y, z], local_ids);
    }

    pub(super) fn name_entry_sgprs(&mut self) {
        let count = self.abi().entry_sgprs(self.func.stage);
        self.target.entry.first_scalar = self.name_registers(SCALAR, count);
    }

    /// Gives the first of the temps that stand for the first `count` registers of `file`.
    pub(super) fn name_registers(&mut self, file: File, count: u8) -> Operand {
        let first = self.program.new_temps(file, count.into());
        let defs: ArrayVec<Operand, 40> = (0..count)
            .map(|register| first.plus(register.into()).fixed_in(register))
            .collect();
        self.emit(Role::Effect, Opcode::SNop, &defs, &[]);
        first
    }

    pub(super) fn entry_sgpr(&self, register: u8) -> Operand {
        self.target.entry.first_scalar.plus(register.into())
    }

    /// The address that arrives in `register` and the next.
    pub(super) fn entry_pair(&self, register: u8) -> [Operand; 2] {
        tuple([register, register + 1].map(|it| self.entry_sgpr(it)))
    }

    /// The address whose low half RADV puts in `register`.
    pub(super) fn radv_pointer(&mut self, register: u8) -> [Operand; 2] {
        let high = self.abi().radv().map_or(0, |radv| radv.address_high);
        let low = self.copy(SCALAR, self.entry_sgpr(register));
        tuple([low, self.in_scalar(Operand::constant(high))])
    }

    /// Where the immediate data is, from [`EntryState::arguments`].
    pub(super) fn immediates_offset(&self) -> u32 {
        self.abi().radv().map_or(IMMEDIATES_ARGUMENT, |_| 0)
    }

    /// Where the workgroup ids arrive depends on which of them turned out to be used.
    pub(super) fn finalize_inputs(&mut self) {
        if self.abi().radv().is_some() {
            return;
        }
        let processor = self.target.processor.expect("selection was started");
        let registers = hsa::workgroup_id_sgprs(processor, self.target.entry.inputs.workgroup_ids);
        for (def, register) in self.program.operands.iter_mut().zip(registers) {
            *def = register.map_or(NONE, |register| def.fixed_in(register));
        }
    }

    pub(super) fn input(&mut self, inst: Inst) -> Operand {
        match inst.op {
            Op::WorkgroupId => {
                self.target.entry.inputs.workgroup_ids[usize::from(inst.aux)] = true;
                match self.has(Features::IDS_IN_TRAP_REGISTERS) {
                    true => self.workgroup_id_in_trap_register(inst.aux),
                    false => self.target.entry.workgroup_ids[usize::from(inst.aux)],
                }
            }
            Op::LaneId => self.emit_valu(Valu::new(
                Opcode::VMbcntLoU32B32,
                &[Operand::constant(u32::MAX), ZERO],
            )),
            Op::LocalId if !self.has(Features::PACKED_INVOCATION_IDS) => {
                self.target.entry.local_ids.plus(inst.aux.into())
            }
            Op::LocalId if self.target.entry.inputs.invocation_id_dimensions == 1 => {
                self.target.entry.local_ids
            }
            Op::LocalId => {
                let [offset, width] =
                    [LOCAL_ID_BITS * u32::from(inst.aux), LOCAL_ID_BITS].map(Operand::constant);
                self.emit_valu(Valu::new(
                    Opcode::VBfeU32,
                    &[self.target.entry.local_ids, offset, width],
                ))
            }
            _ => self.descriptor(MemoryId(inst.aux))[BUFFER_LENGTH_WORD as usize].alone(),
        }
    }

    fn workgroup_id_in_trap_register(&mut self, axis: u16) -> Operand {
        let [x, y_and_z] = [9, 7]
            .map(|number| Operand::special(rdna::Operand::trap_register(number).code().into()));
        match axis {
            0 => self.copy(SCALAR, x),
            1 => self.salu(Opcode::SAndB32, y_and_z, Operand::constant(0xffff)),
            _ => self.salu(Opcode::SLshrB32, y_and_z, Operand::constant(16)),
        }
    }

    /// Loads `N` words, a power of two, from an address.
    pub(super) fn load_from<const N: usize>(
        &mut self,
        pointer: [Operand; 2],
        offset: u32,
    ) -> [Operand; N] {
        let words = tuple(std::array::from_fn(|_| self.program.new_temp(SCALAR)));
        self.emit(
            Role::Pure,
            tables::SCALAR_LOADS[N.ilog2() as usize],
            &words,
            &pointer,
        )
        .imm = offset as i32;
        words
    }

    /// The `N` words at `pointer + offset + more`. A descriptor is loaded where it is used.
    pub(super) fn descriptor_at<const N: usize>(
        &mut self,
        pointer: [Operand; 2],
        offset: u32,
        more: Operand,
    ) -> [Operand; N] {
        let (offset, more) = more
            .bits()
            .map_or((offset, more), |bits| (offset + bits, ZERO));
        let purpose = u64::from(pointer[0].payload) << 40 | u64::from(offset) << 8 | N as u64;
        let entry = &mut self.target.entry;
        if std::mem::replace(&mut entry.recent_region, self.region) != self.region {
            entry.recent.clear();
        }
        let first = entry.recent.get(more, purpose).unwrap_or_else(|| {
            let (near, offset) = self.within_reach(pointer, offset);
            let first = self.program.new_temps(SCALAR, N);
            let words: [Operand; N] = tuple(std::array::from_fn(|word| first.plus(word as u32)));
            let uses = [near[0], near[1], if more.is(ZERO) { NULL } else { more }];
            self.emit(
                Role::Pure,
                tables::SCALAR_LOADS[N.ilog2() as usize],
                &words,
                &uses,
            )
            .imm = offset as i32;
            if more.is(ZERO) && near == pointer {
                self.start_early(pointer);
            }
            self.target.entry.recent.insert(more, purpose, first);
            first
        });
        tuple(std::array::from_fn(|word| first.plus(word as u32)))
    }

    /// A descriptor with one word combined with a constant. The others are copied, since the original
    /// may be used again.
    pub(super) fn edited<const N: usize>(
        &mut self,
        descriptor: [Operand; N],
        word: usize,
        opcode: Opcode,
        bits: u32,
    ) -> [Operand; N] {
        tuple(std::array::from_fn(|index| {
            let old = descriptor[index].alone().with(Operand::SHARES);
            match index == word {
                true => self.salu(opcode, old, Operand::constant(bits)),
                false => self.copy(SCALAR, old),
            }
        }))
    }

    /// Moves the scalar load that was just emitted up, past at most one vector access. Scalar loads
    /// are all waited for at once, so each one that it joins saves a wait.
    pub(super) fn start_early(&mut self, [low, high]: [Operand; 2]) {
        if !self.budget.schedules {
            return;
        }
        let (program, mut accesses) = (&*self.program, 0);
        let last = program.insts.len() - 1;
        let earlier = program.insts[..last].iter().rev();
        let passed = earlier.take(DESCRIPTOR_LEAD).take_while(|inst| {
            matches!(inst.role, Role::Pure | Role::Prefix)
                && match opcode_of(inst).info().class {
                    Class::Salu | Class::Smem => {
                        let mut defs = program.operands[inst.defs()].iter();
                        !defs.any(|def| def.is(low) || def.is(high))
                    }
                    Class::VmemLoad => {
                        accesses += 1;
                        accesses == 1
                    }
                    _ => true,
                }
        });
        let mut first = last - passed.count();
        // Nothing may come between an instruction that sets SCC and the one that reads it.
        first += usize::from(program.insts[first - 1].role == Role::Prefix);
        self.program.insts[first..].rotate_right(1);
    }

    pub(super) fn table_entry<const N: usize>(
        &mut self,
        group: u32,
        offset: u32,
        more: Value,
    ) -> [Operand; N] {
        self.descriptor_at(
            self.target.entry.tables[group as usize],
            offset,
            self.operand(more),
        )
    }

    /// Makes the element of a buffer array that `at` names the one that its memory stands for.
    #[inline]
    pub(super) fn choose_element(&mut self, at: Address) -> Address {
        let (at, element) = self.func.split_element(at);
        if let Some((element, index)) = element.zip(at.memory.buffer()) {
            let buffer = self.tables.place(self.func.buffers[index]);
            let words = self.table_entry(buffer.layout.group, buffer.table_offset, element);
            self.target.entry.descriptors[usize::from(at.memory.0)] = Descriptor {
                words,
                region: None,
            };
        }
        at
    }

    /// The same address, with an offset that a scalar load has room for.
    fn within_reach(&mut self, pointer: [Operand; 2], offset: u32) -> ([Operand; 2], u32) {
        if offset as i32
            <= *Opcode::SLoadB128
                .immediate_range(self.target.generation)
                .end()
        {
            return (pointer, offset);
        }
        (self.add_to_address(pointer, Operand::constant(offset)), 0)
    }

    /// Loads the addresses of the tables, and the first buffers' descriptors. These instructions
    /// are pure, so liveness deletes those that stay unused.
    pub(super) fn load_descriptors(&mut self) {
        let buffers = &self.func.buffers;
        self.target.entry.recent.clear();
        self.target.entry.descriptors.clear();
        self.target.entry.descriptors.resize(
            usize::from(MemoryId::of_buffer(buffers.len()).0),
            Descriptor::NOT_LOADED,
        );
        let radv = self.abi().radv_sgprs(self.func.stage);
        if let Some(user) = radv {
            self.target.entry.arguments = self.radv_pointer(user.push_constants);
        }
        for group in (0..MAX_BIND_GROUPS).filter(|group| self.func.unused_groups >> group & 1 == 0)
        {
            self.target.entry.tables[group as usize] = match radv {
                Some(user) => self.radv_pointer(user.sets + group as u8),
                None => self.load_from(self.target.entry.arguments, group_table_argument(group)),
            };
        }
        self.target.entry.dynamic_buffers = radv.map(|user| match user.dynamic_buffers {
            Some(register) => self.radv_pointer(register),
            None => self.target.entry.arguments,
        });
        let mut order = std::mem::take(&mut self.target.entry.order);
        order.clear();
        order.extend(0..buffers.len().min(self.target.entry.eager_descriptors));
        // A layout's bindings are in the order of their entries.
        order.sort_unstable_by_key(|&index| buffers[index].binding);
        let (tables, has_own_table) = (self.tables, radv.is_some());
        for mut run in order.chunk_by(|&a, &b| {
            let [a, b] = [a, b].map(|index| entry_of(tables.place(buffers[index]), has_own_table));
            a.0 == b.0 && a.1 + 16 == b.1
        }) {
            while !run.is_empty() {
                let (together, rest) =
                    run.split_at(1 << run.len().min(LOAD_WORDS as usize / 4).ilog2());
                self.load_buffer_descriptors(together, None);
                run = rest;
            }
        }
        self.target.entry.order = order;
        self.describe_immediates();
        self.describe_constants();
    }

    /// `indices` names 1, 2 or 4 buffers that are neighbours in one table.
    fn load_buffer_descriptors(&mut self, indices: &[usize], region: Option<u32>) {
        let first = self.tables.place(self.func.buffers[indices[0]]);
        let (tables, dynamic_buffers) =
            (self.target.entry.tables, self.target.entry.dynamic_buffers);
        let (group, offset) = entry_of(first, dynamic_buffers.is_some());
        let table = group
            .map(|group| tables[group as usize])
            .or(dynamic_buffers);
        let (table, offset) = self.within_reach(table.expect("it is in one of them"), offset);
        let mut words = [NONE; LOAD_WORDS as usize];
        let words = &mut words[..4 * indices.len()];
        words.fill_with(|| self.program.new_temp(SCALAR));
        make_tuple(words);
        self.emit(
            Role::Pure,
            tables::SCALAR_LOADS[words.len().ilog2() as usize],
            words,
            &table,
        )
        .imm = offset as i32;
        for (&index, words) in indices.iter().zip(words.chunks(4)) {
            let mut address = [words[0], words[1]];
            if let Some(argument) = self
                .tables
                .place(self.func.buffers[index])
                .dynamic_offset_argument
                .filter(|_| dynamic_buffers.is_none())
            {
                let [dynamic] = self.load_from(self.target.entry.arguments, argument);
                address = self.add_to_address(address, dynamic);
            }
            let words = tuple([address[0], address[1], words[2], words[3]]);
            self.target.entry.descriptors[usize::from(MemoryId::of_buffer(index).0)] =
                Descriptor { words, region };
        }
    }

    fn add_to_address(&mut self, address: [Operand; 2], bytes: Operand) -> [Operand; 2] {
        let [low, high] = address.map(|half| half.alone().with(Operand::SHARES));
        let sum = self.program.new_temp(SCALAR);
        self.emit(Role::Prefix, Opcode::SAddU32, &[sum], &[low, bytes]);
        tuple([
            sum,
            self.compute(SCALAR, Opcode::SAddcU32, &[high, Operand::constant(0)]),
        ])
    }

    fn describe_immediates(&mut self) {
        if self.func.immediate_bytes > 0 {
            let offset = Operand::constant(self.immediates_offset());
            let address = self.add_to_address(self.target.entry.arguments, offset);
            self.describe(MemoryId::IMMEDIATES, address, self.func.immediate_bytes);
        }
    }

    fn describe_constants(&mut self) {
        if !self.func.constant_data.is_empty() {
            // The assembler, which knows where this ends up, adds the distance to the data.
            let address = tuple([(); 2].map(|()| self.program.new_temp(SCALAR)));
            self.emit(Role::Pure, Opcode::SGetpcB64, &address, &[]);
            self.describe(
                MemoryId::CONSTANTS,
                address,
                self.func.constant_data.len() as u32,
            );
        }
    }

    fn describe(&mut self, memory: MemoryId, [low, high]: [Operand; 2], bytes: u32) {
        // Above the 48 bits of the address is the stride, which must be zero.
        let high = self.salu(
            Opcode::SAndB32,
            high.alone().with(Operand::SHARES),
            Operand::constant(0xffff),
        );
        let [length, flags] =
            [bytes, BufferDescriptor::raw_flags(self.target.generation)].map(Operand::constant);
        let words = tuple([low, high, self.in_scalar(length), self.in_scalar(flags)]);
        self.target.entry.descriptors[usize::from(memory.0)] = Descriptor {
            words,
            region: None,
        };
    }

    pub(super) fn descriptor(&mut self, memory: MemoryId) -> [Operand; 4] {
        let region = self.target.entry.descriptors[usize::from(memory.0)].region;
        if let Some(index) = memory
            .buffer()
            .filter(|_| region.is_some_and(|region| region != self.region))
        {
            self.load_buffer_descriptors(&[index], Some(self.region));
        }
        self.target.entry.descriptors[usize::from(memory.0)].words
    }
}
