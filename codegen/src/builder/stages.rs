//! The operations of vertex and fragment shaders: system values, vertex fetch, inputs and `discard`.

use hotshade_isa::abi::{Packing, VertexAttribute, VertexFormat};

use super::subgroup::quad_pattern;
use super::{Builder, UNSPECULATABLE};
use crate::ir::{Inst, Known, Op, SystemValue, Type, Value};

impl Builder {
    pub fn system_value(&mut self, value: SystemValue) -> Value {
        self.input(value.op(), value as u16, Known::NOTHING)
    }

    /// The number of the lane's vertex, or else of its instance, with the draw's first one added.
    pub fn vertex_index(&mut self, of_instance: bool) -> Value {
        let parts = match of_instance {
            true => [SystemValue::Instance, SystemValue::FirstInstance],
            false => [SystemValue::Vertex, SystemValue::BaseVertex],
        };
        let [own, first] = parts.map(|part| self.system_value(part));
        self.binary(Op::IAdd, own, first)
    }

    /// A channel that the attribute has: a word, or a pair if it has 64 bits.
    pub fn fetch(&mut self, attribute: VertexAttribute, channel: usize) -> Value {
        let channels = attribute.format.channels();
        // A typed load that is not aligned to its whole size can hang the chip, and WebGPU aligns
        // attributes to four bytes. So four 16-bit channels are fetched as two pairs.
        if channels.bits == [16; 4] {
            let is_pair = |it: &&VertexFormat| {
                (it.channels().numeric, it.channels().bits) == (channels.numeric, [16, 16, 0, 0])
            };
            let mut pair = attribute;
            pair.format = *VertexFormat::ALL
                .iter()
                .find(is_pair)
                .expect("each has one");
            pair.offset += 4 * (channel as u32 / 2);
            return self.fetch(pair, channel % 2);
        }
        let index = self.vertex_index(attribute.per_instance);
        let is_raw = channels.bits[0] >= 32;
        let format = if is_raw {
            u8::MAX
        } else {
            attribute.format as u8
        };
        let word = |this: &mut Self, word: usize| {
            let aux = u16::from_le_bytes([attribute.buffer as u8, format]);
            let offset = attribute.offset + 16 * (word as u32 / 4);
            let inst = Inst::special(Op::Fetch, Type::Words, aux, [index, Value::ZERO], offset);
            let fetched = this.intern(inst, Known::NOTHING);
            this.extract_words::<4>(fetched)[word % 4]
        };
        match channels.packing {
            _ if channels.bits[0] == 64 => {
                let words = [0, 1].map(|half| word(self, 2 * channel + half));
                self.pair(words)
            }
            Packing::Reversed if channel < 3 => word(self, 2 - channel),
            _ => word(self, channel),
        }
    }

    /// One word of a parameter, with the three vertices' values spread over the quad.
    pub fn attribute(&mut self, parameter: usize, word: u32) -> Value {
        self.input(
            Op::Attribute,
            4 * parameter as u16 + word as u16,
            Known::NOTHING,
        )
    }

    pub fn of_vertex(&mut self, attribute: Value, vertex: u16) -> Value {
        self.read_across(
            Op::QuadShuffle,
            quad_pattern(|_| vertex),
            attribute,
            Value::ZERO,
        )
    }

    /// Makes helpers of the lanes where `condition` holds.
    pub fn discard_if(&mut self, condition: Value) {
        self.effect(Op::Discard, 0, condition, 0);
    }

    /// Whether this lane is not a helper, as of now.
    pub fn is_live(&mut self) -> Value {
        self.cost += UNSPECULATABLE;
        self.func.push(
            Inst::special(Op::IsLive, Type::Bool, 0, [Value::ZERO; 2], 0),
            Known::NOTHING,
        )
    }
}
