//! The start and the end of a vertex shader, which runs as a primitive shader in passthrough mode.

use hotshade_isa::abi::vertex_entry as entry;
use hotshade_isa::abi::{Packing, VertexAttribute};
use hotshade_isa::rdna::{Features, Generation};

use super::Builder;
use crate::ir::{Export, Inst, Known, Op, SUBGROUP_LANES, Type, Value};

/// The unit of a group's offset in the attribute ring is two to this power, in bytes.
const RING_OFFSET_SHIFT: u32 = 9;

impl Builder {
    pub fn generation(&self) -> Generation {
        self.chip.graphics.expect("the chip has graphics stages")
    }

    /// Whether parameters go to a ring, before the position. Otherwise they are exports, after it.
    pub fn has_attribute_ring(&self) -> bool {
        self.generation().has(Features::ATTRIBUTE_RING)
    }

    pub fn entry_scalar(&mut self, register: u8) -> Value {
        self.input(Op::EntryScalar, register.into(), Known::NOTHING)
    }

    fn entry_vector(&mut self, register: u8) -> Value {
        self.input(Op::EntryVector, register.into(), Known::NOTHING)
    }

    fn entry_field(&mut self, register: u8, offset: u32, width: u32) -> Value {
        let word = self.entry_scalar(register);
        self.bits_at(word, offset, width, false)
    }

    /// Opens an `if` for as many lanes as a byte of the wave's description says.
    fn open_lanes(&mut self, byte: u32) {
        let (lane, count) = (
            self.lane_id(),
            self.entry_field(entry::WAVE_INFO_SGPR, 8 * byte, 8),
        );
        let is_busy = self.binary(Op::ULt, lane, count);
        self.open_if(is_busy);
    }

    /// Passes the wave's primitives on, and opens an `if` for the lanes that have a vertex.
    pub fn begin_vertices(&mut self, primitive_index_parameter: Option<usize>) {
        self.open_lanes(1);
        let pass_index = |this: &mut Self| {
            if let Some(parameter) = primitive_index_parameter {
                let index = this.entry_vector(entry::primitive_index_vgpr(this.generation()));
                this.pass_parameter(parameter, &[index]);
            }
        };
        if self.has_attribute_ring() {
            pass_index(self);
        }
        let primitive = self.entry_vector(entry::PRIMITIVE_VGPR);
        self.export(Export::PRIMITIVE, [Some(primitive), None, None, None], true);
        if !self.has_attribute_ring() {
            pass_index(self);
        }
        self.close();
        self.open_lanes(0);
    }

    pub fn vertex_index(&mut self, of_instance: bool) -> Value {
        let (own, first) = if of_instance {
            (
                entry::instance_vgpr(self.generation()),
                entry::FIRST_INSTANCE_SGPR,
            )
        } else {
            (
                entry::vertex_vgpr(self.generation()),
                entry::BASE_VERTEX_SGPR,
            )
        };
        let (own, first) = (self.entry_vector(own), self.entry_scalar(first));
        self.binary(Op::IAdd, own, first)
    }

    /// A channel that the attribute has: a word, or a pair if it has 64 bits.
    pub fn fetch(&mut self, attribute: VertexAttribute, channel: usize) -> Value {
        let channels = attribute.format.channels();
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

    /// Passes up to four words of this lane to the fragment stage.
    pub fn pass_parameter(&mut self, parameter: usize, words: &[Value]) {
        if !self.has_attribute_ring() {
            let words = [0, 1, 2, 3].map(|index| words.get(index).copied());
            return self.export(Export::PARAMETER + parameter as u8, words, false);
        }
        let wave = self.entry_field(entry::WAVE_INFO_SGPR, 24, 4);
        let (first, lane) = (
            self.binary_with(Op::IMul, wave, SUBGROUP_LANES),
            self.lane_id(),
        );
        let index = self.binary(Op::Or, first, lane);
        let group = self.entry_field(entry::RING_OFFSET_SGPR, 0, 15);
        let offset = self.binary_with(Op::Shl, group, RING_OFFSET_SHIFT);
        let mut operands = [
            index,
            offset,
            Value::ZERO,
            Value::ZERO,
            Value::ZERO,
            Value::ZERO,
        ];
        operands[2..][..words.len()].copy_from_slice(words);
        let operands = self.tuple(&operands[..2 + words.len()]);
        self.effect(Op::StoreParameter, parameter as u16, operands, 0);
    }

    /// `distances` has the clip distances, then the cull distances.
    pub fn export_position(
        &mut self,
        position: [Value; 4],
        point_size: Option<Value>,
        distances: &[Value],
    ) {
        let size = point_size.as_slice().chunks(1);
        let mut rows = [&position[..]]
            .into_iter()
            .chain(size)
            .chain(distances.chunks(4))
            .peekable();
        for target in Export::POSITION.. {
            let Some(row) = rows.next() else { return };
            let words = [0, 1, 2, 3].map(|index| row.get(index).copied());
            self.export(target, words, rows.peek().is_none());
        }
    }

    /// `is_last` marks the last export of its kind.
    pub(super) fn export(&mut self, target: u8, words: [Option<Value>; 4], is_last: bool) {
        self.export_as(target, words, is_last, false);
    }

    pub(super) fn export_as(
        &mut self,
        target: u8,
        words: [Option<Value>; 4],
        is_last: bool,
        is_compressed: bool,
    ) {
        let enabled = (0..4)
            .map(|index| u8::from(words[index].is_some()) << index)
            .sum();
        let words = self.tuple(&words.map(|word| word.unwrap_or(Value::ZERO)));
        self.effect(
            Op::Export,
            Export {
                target,
                enabled,
                is_last,
                is_compressed,
            }
            .pack(),
            words,
            0,
        );
    }
}
