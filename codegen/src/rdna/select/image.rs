//! Image instructions. The builder has already put their address words in order.

use arrayvec::ArrayVec;
use hotshade_isa::rdna::{
    Dim, Generation, ImageControl, ImageDescriptor, Opcode, SamplerDescriptor, Traits,
};

use super::{NONE, Selector, VECTOR};
use crate::ir::{ImageAccess, ImageAction, Inst, Level, Value};
use crate::machine::{Operand, Role, make_tuple};
use crate::rdna::abi::data_words;
use crate::rdna::modifier;

/// `None` for a combination that the builder never asks for.
pub fn image_opcode(access: ImageAccess) -> Option<Opcode> {
    Some(match access.action {
        ImageAction::Sample | ImageAction::Gather => {
            let mut traits = match access.level {
                Level::Zero => Traits::LEVEL_ZERO,
                _ if access.action == ImageAction::Gather => return None,
                Level::Exact => Traits::LEVEL,
                Level::Implicit => Traits::empty(),
                Level::Biased => Traits::BIAS,
                Level::Gradients => Traits::GRADIENTS,
            };
            traits.set(Traits::GATHERS, access.action == ImageAction::Gather);
            traits.set(Traits::COMPARES, access.compares);
            traits.set(Traits::TEXEL_OFFSET, access.has_offset);
            return Opcode::sampling(traits);
        }
        ImageAction::Load if access.level == Level::Exact => Opcode::ImageLoadMip,
        ImageAction::Load => Opcode::ImageLoad,
        ImageAction::Store => Opcode::ImageStore,
        ImageAction::Add => Opcode::ImageAtomicAdd,
        ImageAction::And => Opcode::ImageAtomicAnd,
        ImageAction::Or => Opcode::ImageAtomicOr,
        ImageAction::Xor => Opcode::ImageAtomicXor,
        ImageAction::UMin => Opcode::ImageAtomicUmin,
        ImageAction::UMax => Opcode::ImageAtomicUmax,
        ImageAction::IMin => Opcode::ImageAtomicSmin,
        ImageAction::IMax => Opcode::ImageAtomicSmax,
        ImageAction::Swap => Opcode::ImageAtomicSwap,
    })
}

impl Selector<'_> {
    fn image_descriptor(&mut self, access: ImageAccess, entry: Value) -> [Operand; 8] {
        let words = self.table_entry(access.texture_group.into(), 0, entry);
        // RADV compresses stores to storage textures. Several RDNA2 chips, the Steam Deck's among them,
        // have a fault in loads with that bit set.
        let is_at_risk = self.target.generation == Generation::Rdna2
            && self.abi().radv().is_some()
            && access.format.is_some()
            && !access.writes();
        let (word, bit) = ImageDescriptor::COMPRESSES_STORES;
        match is_at_risk {
            true => self.edited(words, word, Opcode::SAndB32, !bit),
            false => words,
        }
    }

    fn sampler_descriptor(&mut self, access: ImageAccess, entry: Value) -> [Operand; 4] {
        let words = self.table_entry(access.sampler_group.into(), 0, entry);
        // A gather must round as a linear filter does, but RADV's nearest samplers truncate.
        let (word, bit) = SamplerDescriptor::TRUNCATES;
        match access.action == ImageAction::Gather && self.abi().radv().is_some() {
            true => self.edited(words, word, Opcode::SAndB32, !bit),
            false => words,
        }
    }

    /// Its uses are the descriptor, the sampler or none, the data or none, and the addresses.
    pub(super) fn image(&mut self, value: Value, inst: Inst) -> Operand {
        let (access, operands) = (ImageAccess::unpack(inst.immediate()), inst.arg(0));
        let (entries, words) = self.func.words(&operands).split_at(2);
        let (data, addresses) = words.split_at(data_words(access));
        let mut uses: ArrayVec<Operand, 32> = ArrayVec::new();
        uses.extend(self.image_descriptor(access, entries[0]));
        if access.has_sampler() {
            uses.extend(self.sampler_descriptor(access, entries[1]));
        } else {
            uses.push(NONE);
        }
        let generation = self.target.generation;
        let (scattered, together) =
            addresses.split_at(Opcode::free_addresses(generation, addresses.len()) - 1);
        if data.is_empty() {
            uses.push(NONE);
        }
        for group in [data]
            .into_iter()
            .chain(scattered.chunks(1))
            .chain([together])
        {
            let first = uses.len();
            uses.extend(
                (0..)
                    .zip(group)
                    .map(|(place, &word)| self.in_vector_at(self.operand(word), place)),
            );
            make_tuple(&mut uses[first..]);
        }
        self.program.need_registers(2 * words.len());

        let origin = self.program.new_temps(VECTOR, 4);
        let mut defs = ArrayVec::<Operand, 4>::new();
        let (role, dmask, returned) = match access.action {
            _ if access.writes() => (Role::Effect, (1 << data.len()) - 1, 0),
            ImageAction::Gather => (Role::Pure, 1 << access.component, 0xf),
            _ => (
                Role::Pure,
                self.analysis.uses(value) as u8,
                self.analysis.uses(value),
            ),
        };
        defs.extend(
            (0..4)
                .filter(|word| returned >> word & 1 == 1)
                .map(|word| origin.plus(word)),
        );
        make_tuple(&mut defs);
        let opcode = image_opcode(access).expect("the builder asks only for what the hardware has");
        let control = ImageControl {
            dim: Dim::of(access.dimension),
            dmask,
            unorm: !access.has_sampler() && opcode.has_unorm(generation),
        };
        let is_atomic = access.writes() && access.action != ImageAction::Store;
        let inst = self.emit(role, opcode, &defs, &uses);
        (inst.imm, inst.modifiers) = (control.pack(), u16::from(is_atomic) * modifier::COHERENT);
        origin
    }
}
