//! Texture and surface instructions. The builder has already put their operands in order.
//!
//! Their sources are the point, the rest or zero, and the handle, which lowering may move to a uniform
//! register. On a chip without those, the handle of a texture leads the rest instead.

use arrayvec::ArrayVec;
use hotshade_isa::abi::ViewDimension;
use hotshade_isa::sass::{Atomic, Compare, Opcode, Order, Shape, Width};

use super::memory::pair;
use super::{REGISTERS, Selector, ZERO};
use crate::ir::{ImageAccess, ImageAction, Inst, Op, Value};
use crate::machine::{Operand, OperandList, Role, make_tuple, tuple};
use crate::sass::form::{GUARDED, ImageForm, SIGNED, TRUE, variant};

/// The point and the rest may each take four registers of their own, and the handle one.
const MOST_REGISTERS: usize = 12;

#[rustfmt::skip]
fn reduction(action: ImageAction) -> u16 {
    let (atomic, signed) = match action {
        ImageAction::And  => (Atomic::And, 0),
        ImageAction::Or   => (Atomic::Or, 0),
        ImageAction::Xor  => (Atomic::Xor, 0),
        ImageAction::UMin => (Atomic::Min, 0),
        ImageAction::UMax => (Atomic::Max, 0),
        ImageAction::IMin => (Atomic::Min, SIGNED),
        ImageAction::IMax => (Atomic::Max, SIGNED),
        _                 => (Atomic::Add, 0),
    };
    variant(atomic as u8) | signed
}

impl Selector<'_> {
    /// Adds whether `guard` is not zero to `uses` unless that always holds, and gives the modifier that says so.
    fn push_guard(&mut self, uses: &mut OperandList, guard: Value) -> u16 {
        let def = self.func.def(guard);
        uses.push(match (def.op, def.arg(1), def.arg(2)) {
            _ if guard == Value::ONE => return 0,
            (Op::Select, Value::ONE, Value::ZERO) => self.predicate(def.arg(0), true),
            (Op::Select, Value::ZERO, Value::ONE) => self.predicate(def.arg(0), false),
            _ => {
                let word = self.in_register(self.operand(guard));
                self.compute(
                    Opcode::Isetp,
                    variant(Compare::Ne as u8),
                    &[word, ZERO, TRUE],
                )
            }
        });
        GUARDED
    }

    pub(super) fn load_through(&mut self, inst: Inst) -> Operand {
        let operands = inst.arg(0);
        let &[low, high, offset, guard] = self.func.words(&operands) else {
            unreachable!("the builder gives four operands");
        };
        let base = tuple([
            self.in_temp(self.operand(low), 0),
            self.in_temp(self.operand(high), 1),
        ]);
        let offset = self.in_register(self.operand(offset));
        let mut uses = OperandList::from_iter(pair(self.offset_address(base, offset)));
        let modifiers = self.push_guard(&mut uses, guard) | variant(Order::Constant as u8);
        self.compute(Opcode::Ldg, modifiers, &uses)
    }

    pub(super) fn image(&mut self, value: Value, inst: Inst) -> Operand {
        let (access, operands) = (ImageAccess::unpack(inst.immediate()), inst.arg(0));
        let (&[handle, guard], words) = self
            .func
            .words(&operands)
            .split_first_chunk()
            .expect("the builder gives both");
        let shape = match access.dimension {
            ViewDimension::D3 => Shape::D3,
            ViewDimension::CubeArray => Shape::CubeArray,
            _ => Shape::D2Array,
        };
        let (point, rest) = words.split_at(3 + usize::from(shape == Shape::CubeArray));
        let mut uses = OperandList::new();
        self.push_tuple(&mut uses, point);
        if access.format.is_none() && !self.target.sm.generation.has_uniform_handles {
            let rest: ArrayVec<Value, 4> = [handle].iter().chain(rest).copied().collect();
            self.push_tuple(&mut uses, &rest);
        } else {
            self.push_tuple(&mut uses, rest);
            uses.extend(rest.is_empty().then_some(ZERO));
            uses.push(self.in_register(self.operand(handle)));
        }
        let modifiers = self.push_guard(&mut uses, guard);
        self.program.need_registers(MOST_REGISTERS);

        let bytes = access.format.map_or(4, |format| format.channels().bytes());
        let width = Width::ALL
            .iter()
            .copied()
            .find(|width| width.bytes() == bytes)
            .unwrap_or(Width::B32);
        let mut form = ImageForm {
            shape,
            width,
            channels: 0,
            has_offsets: access.has_offset,
        };
        let origin = self.program.new_temps(REGISTERS, 4);
        let mut defs = ArrayVec::<Operand, 4>::new();
        let (role, opcode, own_modifiers) = match (access.action, access.format) {
            (ImageAction::Sample, _) => (Role::Pure, Opcode::Tex, 0),
            (ImageAction::Load, None) => (Role::Pure, Opcode::Tld, 0),
            (ImageAction::Load, _) => (Role::Pure, Opcode::Suld, 0),
            (ImageAction::Store, _) => (Role::Effect, Opcode::Sust, 0),
            (action, _) => (Role::Effect, Opcode::Sured, reduction(action)),
        };
        if opcode == Opcode::Suld {
            defs.extend((0..width.registers()).map(|word| origin.plus(word.into())));
        } else if role == Role::Pure {
            form.channels = self.analysis.uses(value) as u8;
            defs.extend(
                (0..4)
                    .filter(|word| form.channels >> word & 1 == 1)
                    .map(|word| origin.plus(word)),
            );
        }
        // A texture could fill two separate pairs, but an instruction has one tuple of results here.
        make_tuple(&mut defs);
        self.emit(role, opcode, modifiers | own_modifiers, &defs, &uses)
            .imm = form.pack();
        origin
    }
}
