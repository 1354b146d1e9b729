//! What only vertex and fragment shaders have: their inputs, helper lanes and exports.
//!
//! A fragment shader that needs quads runs its helpers from start to end. A mask of the lanes that
//! are not helpers guards its stores, and decides which pixels its exports keep.

use hotshade_isa::abi::{
    PixelInput, PixelInputs, Radv, Stage, VertexFormat, fragment_entry, vertex_entry,
};
use hotshade_isa::rdna::{self, Counter, DataFormat, Features, Opcode, ParameterLoad, Waitcnt};

use super::{EXEC, NONE, SCALAR, Selector, VECTOR, ZERO, tables};
use crate::analysis::Analysis;
use crate::ir::{Function, Inst, Op, SystemValue, Value};
use crate::machine::{Operand, OperandList, Role, make_tuple, tuple};
use crate::rdna::{FORMAT_SHIFT, modifier};

const M0: Operand = Operand::special(rdna::Operand::M0.code() as u32);

/// The assembler waits for vector results by other means.
const NO_WAIT: u8 = 15;

const PERSPECTIVE_INPUTS: u16 = 0x7;
const BARYCENTRIC_INPUTS: u16 = 0x7f;

#[derive(Default)]
pub struct GraphicsState {
    pub pixel_inputs: PixelInputs,
    /// A bit for each parameter that a fragment shader reads.
    pub parameters: u32,
    /// The address of the vertex buffers' descriptors, and the offset of the first.
    vertex_table: ([Operand; 2], u32),
    /// The attribute ring's descriptor, if it had to be built.
    ring: Option<[Operand; 4]>,
    /// What `v0` holds at the start. The next temps are the next registers.
    first_vector: Operand,
    /// The lanes that are not helpers.
    live: Operand,
    is_in_quads: bool,
    /// Whether `exec` may hold lanes that were discarded.
    runs_discarded_lanes: bool,
    has_unfinished_stores: bool,
}

impl Selector<'_> {
    /// Defines what is in registers at the start, and sets `exec`.
    pub(super) fn receive_stage_inputs(&mut self) {
        self.target.graphics = GraphicsState::default();
        let (stage, abi) = (self.func.stage, self.abi());
        let is_vertex = stage == Stage::Vertex;
        let vectors = if is_vertex {
            abi.register(stage, SystemValue::Instance) + 1
        } else {
            self.find_fragment_inputs();
            self.target.graphics.pixel_inputs.registers()
        };
        self.name_entry_sgprs();
        if is_vertex {
            self.set_exec(Opcode::SMovB32, &[Operand::constant(u32::MAX)]);
        } else {
            self.start_helpers();
        }
        // Only now, or a spill of one of these would miss the lanes that were just switched on.
        self.target.graphics.first_vector = self.name_registers(VECTOR, vectors);
        self.program.need_registers(vectors.into());
        match (abi.radv_sgprs(stage), is_vertex) {
            (Some(user), true) => {
                self.target.graphics.vertex_table = (self.radv_pointer(user.vertex_buffers), 0);
                self.target.graphics.ring = self.radv_ring();
            }
            (Some(_), false) => {}
            (None, true) => {
                let table = self.entry_pair(vertex_entry::TABLE_SGPR);
                self.target.graphics.vertex_table = (table, vertex_entry::buffer_descriptor(0));
                self.target.entry.arguments = self.entry_pair(vertex_entry::ARGUMENTS_SGPR);
            }
            (None, false) => {
                self.target.entry.arguments = self.entry_pair(fragment_entry::ARGUMENTS_SGPR);
            }
        }
    }

    fn start_helpers(&mut self) {
        self.target.graphics.live = self.copy(SCALAR, EXEC);
        if self.target.graphics.parameters != 0 {
            let register = self
                .abi()
                .register(Stage::Fragment, SystemValue::PrimitiveMask);
            let primitives = self.entry_sgpr(register);
            self.emit(Role::Effect, Opcode::SMovB32, &[M0], &[primitives]);
        }
        let loads_parameters =
            self.target.graphics.parameters != 0 && self.has_opcode(Opcode::LdsParamLoad);
        if loads_parameters || self.func.needs_quads {
            self.target.graphics.is_in_quads = true;
            self.set_exec(Opcode::SWqmB32, &[EXEC]);
        }
    }

    /// Only the inputs in use take registers and parameters.
    fn find_fragment_inputs(&mut self) {
        let state = &mut self.target.graphics;
        (state.pixel_inputs, state.parameters) = live_inputs(self.func, self.analysis);
        // The hardware hangs unless a barycentric input is enabled, and w needs a perspective one.
        let needed = if state.pixel_inputs.has(PixelInput::W) {
            PERSPECTIVE_INPUTS
        } else {
            BARYCENTRIC_INPUTS
        };
        if state.pixel_inputs.0 & needed == 0 {
            state.pixel_inputs.insert(PixelInput::PerspectiveCenter);
        }
    }

    pub(super) fn stage_operation(&mut self, value: Value, inst: Inst) -> Operand {
        let state = &self.target.graphics;
        let register = || {
            self.abi()
                .register(self.func.stage, SystemValue::ALL[usize::from(inst.aux)])
        };
        match inst.op {
            // RADV's pipelines that have several views are left to the driver.
            Op::WaveValue
                if inst.aux == SystemValue::ViewIndex as u16 && self.abi().radv().is_some() =>
            {
                self.in_scalar(ZERO)
            }
            Op::WaveValue => self.entry_sgpr(register()),
            Op::LaneValue => state.first_vector.plus(register().into()),
            Op::Pixel => {
                let earlier = PixelInputs(state.pixel_inputs.0 & ((1 << (inst.aux / 2)) - 1));
                state
                    .first_vector
                    .plus(u32::from(earlier.registers()) + u32::from(inst.aux % 2))
            }
            Op::Attribute => self.attribute(inst.aux),
            Op::InterpolateI | Op::InterpolateJ => self.interpolate(inst),
            Op::IsLive => self.copy(SCALAR, state.live),
            Op::Fetch => self.fetch(value, inst),
            Op::StoreParameter => self.store_parameter(inst),
            Op::Discard => self.discard(inst.arg(0)),
            _ => self.export(inst),
        }
    }

    /// A register with the quad's parameters or, where interpolation reads them itself, the constant
    /// that names them.
    fn attribute(&mut self, word: u16) -> Operand {
        let earlier = self.target.graphics.parameters & ((1 << (word / 4)) - 1);
        let is_loaded = self.has_opcode(Opcode::LdsParamLoad);
        let load = ParameterLoad {
            attribute: earlier.count_ones() as u8,
            channel: word as u8 % 4,
            wait_vdst: if is_loaded { NO_WAIT } else { 0 },
            waits_for_memory: false,
        };
        let name = Operand::constant(load.pack() as u32);
        if is_loaded {
            self.read_parameter(Opcode::LdsParamLoad, name, &[])
        } else {
            name
        }
    }

    fn read_parameter(&mut self, opcode: Opcode, name: Operand, uses: &[Operand]) -> Operand {
        let result = self.program.new_temp(VECTOR);
        self.emit(Role::Pure, opcode, &[result], uses).imm = name.payload as i32;
        result
    }

    fn interpolate(&mut self, inst: Inst) -> Operand {
        let [attribute, weight, halfway] = inst.args().map(|value| self.operand(value));
        match (inst.op == Op::InterpolateI, attribute.is_temp()) {
            (true, true) => self.compute(
                VECTOR,
                Opcode::VInterpP10F32,
                &[attribute, weight, attribute],
            ),
            (false, true) => {
                self.compute(VECTOR, Opcode::VInterpP2F32, &[attribute, weight, halfway])
            }
            (true, false) => self.read_parameter(Opcode::VInterpAttrP1F32, attribute, &[weight]),
            (false, false) => {
                let uses = [weight, halfway.with(Operand::TIED)];
                self.read_parameter(Opcode::VInterpAttrP2F32, attribute, &uses)
            }
        }
    }

    /// What one vertex has for an attribute that is in no register. The hardware counts the first last.
    pub(super) fn parameter_of_vertex(&mut self, attribute: Operand, vertex: u32) -> Operand {
        let which = Operand::constant((vertex + 2) % 3);
        self.read_parameter(Opcode::VInterpAttrMovF32, attribute, &[which])
    }

    /// RADV leaves the stride to the shader: 16 bytes for each slot, up to the last that it writes.
    fn radv_ring(&mut self) -> Option<[Operand; 4]> {
        let stores = self
            .func
            .insts
            .iter()
            .filter(|it| it.op == Op::StoreParameter);
        let slots = stores.map(|it| u32::from(it.aux) + 1).max()?;
        let mut words: [Operand; 4] = self.load_from(self.entry_pair(0), Radv::RING_DESCRIPTOR);
        let stride = Operand::constant((16 * slots) << 16);
        words[1] = self.salu(Opcode::SOrB32, words[1].alone(), stride);
        Some(tuple(words))
    }

    fn ring_descriptor(&mut self) -> [Operand; 4] {
        let GraphicsState {
            ring,
            vertex_table: (table, _),
            ..
        } = self.target.graphics;
        ring.unwrap_or_else(|| self.descriptor_at(table, vertex_entry::RING_DESCRIPTOR, ZERO))
    }

    fn fetch(&mut self, value: Value, inst: Inst) -> Operand {
        let [buffer, format] = inst.aux.to_le_bytes();
        let format = VertexFormat::ALL
            .get(usize::from(format))
            .and_then(|&format| DataFormat::of_vertex(self.target.generation, format));
        let used = self.analysis.uses(value);
        let (opcodes, first) = match format {
            Some(_) => (tables::TYPED_LOADS, 0),
            None => (tables::BUFFER_LOADS, used.trailing_zeros()),
        };
        let mut uses: OperandList = [self.in_vector(self.operand(inst.arg(0)))]
            .into_iter()
            .collect();
        let (table, first_buffer) = self.target.graphics.vertex_table;
        uses.extend(self.descriptor_at::<4>(table, first_buffer + 16 * u32::from(buffer), ZERO));
        uses.push(self.no_buffer_offset());
        let origin = self.program.new_temps(VECTOR, 4);
        let mut defs: OperandList = (first..=used.ilog2())
            .map(|word| origin.plus(word))
            .collect();
        make_tuple(&mut defs);
        let load = self.emit(Role::Pure, opcodes[defs.len() - 1], &defs, &uses);
        load.imm = (inst.immediate() + 4 * first) as i32
            | i32::from(format.unwrap_or_default().0) << FORMAT_SHIFT;
        load.modifiers = modifier::INDEXED;
        origin
    }

    fn store_parameter(&mut self, inst: Inst) -> Operand {
        let operands = inst.arg(0);
        let (place, words) = self.func.words(&operands).split_at(2);
        let mut uses: OperandList = [self.in_vector(self.operand(place[0]))]
            .into_iter()
            .collect();
        uses.extend(self.ring_descriptor());
        uses.push(self.operand(place[1]));
        let data = &mut self.data_operands(words)[..words.len()];
        make_tuple(data);
        uses.extend(data.iter().copied());
        let store = self.emit(
            Role::Effect,
            tables::BUFFER_STORES[words.len() - 1],
            &[],
            &uses,
        );
        (store.imm, store.modifiers) = (
            16 * i32::from(inst.aux),
            modifier::INDEXED | modifier::COHERENT,
        );
        self.target.graphics.has_unfinished_stores = self.has(Features::RING_HAZARD);
        NONE
    }

    fn discard(&mut self, condition: Value) -> Operand {
        let (live, needs_quads) = (self.target.graphics.live, self.func.needs_quads);
        if condition == Value::FALSE {
            if !needs_quads && std::mem::take(&mut self.target.graphics.is_in_quads) {
                self.set_exec(Opcode::SMovB32, &[live]);
            }
            return NONE;
        }
        let lanes = (condition != Value::TRUE).then(|| self.lanes(condition, true));
        let discarded = self.active_among(lanes);
        self.emit(
            Role::Effect,
            Opcode::SAndNot1B32,
            &[live],
            &[live.with(Operand::SHARES), discarded],
        );
        // Lowering sends this to an export of nothing.
        self.emit(Role::Effect, Opcode::SCbranchScc0, &[], &[]);
        // Inside a divergent construct, a saved mask would bring the lanes back.
        let can_stop_lanes = self.lanes_are_together();
        if can_stop_lanes {
            self.set_exec(
                if needs_quads {
                    Opcode::SWqmB32
                } else {
                    Opcode::SMovB32
                },
                &[live],
            );
        }
        self.target.graphics.runs_discarded_lanes |= needs_quads || !can_stop_lanes;
        NONE
    }

    fn export(&mut self, inst: Inst) -> Operand {
        let (enabled, operands, export) = (inst.aux, inst.arg(0), inst.immediate() as i32);
        let words = self.func.words(&operands);
        let uses = [0, 1, 2, 3].map(|index| match enabled >> index & 1 {
            0 => NONE,
            _ => self.in_vector(self.operand(words[index])),
        });
        if std::mem::take(&mut self.target.graphics.runs_discarded_lanes) {
            self.set_exec(Opcode::SMovB32, &[self.target.graphics.live]);
        }
        // The export lets fragments start, which read the ring.
        let is_last = rdna::Export::unpack(export).is_some_and(|export| export.done);
        if is_last && std::mem::take(&mut self.target.graphics.has_unfinished_stores) {
            self.wait(Waitcnt::NONE.with(Counter::Store, 0));
        }
        self.emit(Role::Effect, Opcode::Exp, &[], &uses).imm = export;
        NONE
    }
}

/// The inputs that a fragment shader uses, and a bit for each such parameter. They all come before the
/// first `Discard`.
pub fn live_inputs(func: &Function, analysis: &Analysis) -> (PixelInputs, u32) {
    let (mut pixel, mut parameters) = (PixelInputs(0), 0);
    let inputs = func.insts.iter().take_while(|inst| inst.op != Op::Discard);
    for (_, inst) in (inputs.enumerate()).filter(|&(at, _)| analysis.is_live(Value::at(at))) {
        match inst.op {
            Op::Pixel => pixel.0 |= 1 << (inst.aux / 2),
            Op::Attribute => parameters |= 1 << (inst.aux / 4),
            _ => {}
        }
    }
    (pixel, parameters)
}
