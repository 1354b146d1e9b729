//! The start and the end of a vertex shader.
//!
//! RDNA runs it as an NGG *primitive shader* in passthrough mode: each lane may have a vertex to
//! shade, and also a primitive, which it passes on unchanged.

use hotshade_isa::abi::{Varying, VertexSettings};
use hotshade_isa::rdna::{ExportTarget, Features};

use super::RdnaAbi;
use crate::abi::VertexStage;
use crate::builder::Builder;
use crate::ir::{Op, SUBGROUP_LANES, SystemValue, Value};

/// The unit of a group's offset in the attribute ring is two to this power, in bytes.
const RING_OFFSET_SHIFT: u32 = 9;

fn field(b: &mut Builder, value: SystemValue, offset: u32, width: u32) -> Value {
    let word = b.system_value(value);
    b.bits_at(word, offset, width, false)
}

/// Opens an `if` for the lanes that have a primitive, or else for those that have a vertex.
fn open_lanes(b: &mut Builder, of_primitives: bool) {
    let lane = b.lane_id();
    let count = field(b, SystemValue::WaveInfo, 8 * u32::from(of_primitives), 8);
    let is_busy = b.binary(Op::ULt, lane, count);
    b.open_if(is_busy);
}

fn up_to_four(words: &[Value]) -> [Option<Value>; 4] {
    [0, 1, 2, 3].map(|index| words.get(index).copied())
}

impl VertexStage for RdnaAbi<'_> {
    /// From RDNA3 on, parameters are stored to the *attribute ring* in memory. Before, they are exports.
    fn writes_parameters_first(&self) -> bool {
        self.generation.has(Features::ATTRIBUTE_RING)
    }

    /// Passes the wave's primitives on, and opens an `if` for the lanes that have a vertex.
    fn begin_vertex(&self, b: &mut Builder, settings: &VertexSettings) {
        open_lanes(b, true);
        let pass_index = |b: &mut Builder| {
            if let [earlier @ .., Varying::PrimitiveIndex] = &settings.parameters[..] {
                let index = b.system_value(SystemValue::PrimitiveIndex);
                let slot = settings.first_slot(self.generation) + earlier.len();
                self.write_parameter(b, slot, &[index]);
            }
        };
        if self.writes_parameters_first() {
            pass_index(b);
        }
        let primitive = b.system_value(SystemValue::Primitive);
        self.export(
            b,
            ExportTarget::Primitive,
            up_to_four(&[primitive]),
            true,
            false,
        );
        if !self.writes_parameters_first() {
            pass_index(b);
        }
        b.close();
        open_lanes(b, false);
    }

    fn write_parameter(&self, b: &mut Builder, slot: usize, words: &[Value]) {
        if !self.writes_parameters_first() {
            let target = ExportTarget::Parameter(slot as u8);
            return self.export(b, target, up_to_four(words), false, false);
        }
        let wave = field(b, SystemValue::WaveInfo, 24, 4);
        let (first, lane) = (b.binary_with(Op::IMul, wave, SUBGROUP_LANES), b.lane_id());
        let mut operands = [Value::ZERO; 6];
        operands[0] = b.binary(Op::Or, first, lane);
        let group = field(b, SystemValue::RingOffset, 0, 15);
        operands[1] = b.binary_with(Op::Shl, group, RING_OFFSET_SHIFT);
        operands[2..][..words.len()].copy_from_slice(words);
        let operands = b.tuple(&operands[..2 + words.len()]);
        b.effect(Op::StoreParameter, slot as u16, operands, 0);
    }

    fn write_position(&self, b: &mut Builder, rows: &[&[Value]]) {
        for (index, row) in rows.iter().enumerate() {
            let target = ExportTarget::Position(index as u8);
            self.export(b, target, up_to_four(row), index + 1 == rows.len(), false);
        }
    }
}
