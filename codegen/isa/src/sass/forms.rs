//! An example of each form of an opcode, to check against NVIDIA's tools and against a GPU.

use super::field::{Field, Size};
use super::{Accepts, Inst, Opcode, Operand, Predicate, Shape, Sm, SpecialRegister, Swizzle};

const IMMEDIATES: [u32; 7] = [0x1f, 0, 1, 8, 0x1_0000, 0x8000_0000, 0xffff_fffb];
const FLOATS: [f32; 10] = [
    0.0,
    -0.0,
    2.5,
    -126.0,
    0.1,
    3e-5,
    1e-40,
    4_294_967_296.0,
    f32::INFINITY,
    f32::NAN,
];
const OFFSETS: [i32; 5] = [0, 0x30, -0x10, 0x7f_fff0, -0x80_0000];

impl Sm {
    /// Valid instructions with `opcode`: a plain one, and then each kind of operand and each modifier in turn.
    ///
    /// Results go to `R8` or `UR8` and to `P4` and `P5`. Source `i` is register `12 + 4 i` of either
    /// file, or bank 3 at `16 + 16 i`. Predicate source `i` is `Pi`, and the guard is `P3`.
    /// A compare-and-swap has its new value in `R17`, or `R18` if it is a pair. A uniform handle is in `UR6`.
    pub fn forms(&self, opcode: Opcode) -> Vec<Inst> {
        let info = self.row(opcode);
        let mut plain = Inst::new(opcode);
        for &field in info.fields {
            plain = variations(field, plain).first().copied().unwrap_or(plain);
        }
        let mut forms = vec![fitted(plain)];
        let mut add = |inst: Inst| {
            let inst = fitted(inst);
            if self.validate(&inst).is_ok() && !forms.contains(&inst) {
                forms.push(inst);
            }
        };
        let guard = Predicate::from_bits(3, info.has_uniform_guard());
        add(Inst {
            guard: !guard,
            ..plain
        });
        for &field in info.fields {
            variations(field, plain).into_iter().for_each(&mut add);
        }
        // A modifier may mean something else beside each value of another.
        let mut modified = vec![plain];
        for modifier in info.modifiers {
            let with_value =
                |mut inst: Inst, bits| modifier.kind.set(&mut inst, bits).map(|()| inst);
            let values = |&inst: &Inst| {
                (0..modifier.names.len() as u8).filter_map(move |bits| with_value(inst, bits))
            };
            modified = modified.iter().flat_map(values).collect();
        }
        modified.into_iter().for_each(add);
        forms
    }
}

/// `inst` with the operands that its modifiers call for.
fn fitted(mut inst: Inst) -> Inst {
    if matches!(inst.opcode, Opcode::AtomgCas | Opcode::AtomsCas) {
        inst.src[2] = Operand::Register(16 + inst.width.registers());
    } else if inst.second_dst != Operand::None {
        if Size::Parameters.registers(&inst) == 0 {
            inst.src[1] = Operand::RZ;
        }
        if Size::LastChannels.registers(&inst) == 0 {
            inst.second_dst = Operand::RZ;
        }
    }
    inst
}

/// `inst` with each of `choices` applied.
fn each<T>(
    inst: Inst,
    choices: impl IntoIterator<Item = T>,
    apply: impl Fn(&mut Inst, T),
) -> Vec<Inst> {
    let changed = |choice| {
        let mut inst = inst;
        apply(&mut inst, choice);
        inst
    };
    choices.into_iter().map(changed).collect()
}

fn pairs<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<(A, B)> {
    first
        .iter()
        .flat_map(|&a| second.iter().map(move |&b| (a, b)))
        .collect()
}

/// `inst` with each choice for `field`, the plainest first.
fn variations(field: Field, inst: Inst) -> Vec<Inst> {
    let is_uniform = inst.opcode.info().is_uniform();
    let p = |index: usize| Predicate::from_bits(index as u8, is_uniform);
    let addresses = |bases: &[Operand], uniforms: &[Option<u8>]| {
        each(
            inst,
            pairs(&pairs(bases, uniforms), &OFFSETS),
            |it, address| ((it.src[0], it.uniform), it.offset) = address,
        )
    };
    match field {
        Field::Dst(_) => each(inst, [Operand::Register(8), Operand::RZ], |it, dst| {
            it.dst = dst
        }),
        Field::UniformDst(_) => each(inst, [Operand::Uniform(8)], |it, dst| it.dst = dst),
        Field::SecondDst => each(inst, [Operand::Register(10)], |it, dst| it.second_dst = dst),
        Field::Outstanding => each(inst, [(5, 1), (0, 63)], |it, (scoreboard, count)| {
            it.src = [
                Operand::Immediate(scoreboard),
                Operand::Immediate(count),
                Operand::None,
            ]
        }),
        Field::Handle(_) => each(inst, [6], |it, first| it.uniform = Some(first)),
        Field::Shape => each(inst, pairs(Shape::ALL, &[false, true]), |it, choice| {
            (it.shape, it.has_offsets) = choice
        }),
        Field::Channels => each(inst, [0xf, 0x1, 0xa, 0xd], |it, channels| {
            it.channels = channels
        }),
        Field::BarrierDst => each(inst, [Operand::Barrier(11)], |it, dst| it.dst = dst),
        Field::PredicateDst(index) => each(inst, [p(4 + index)], |it, dst| {
            it.predicate_dst[index] = dst
        }),
        Field::OptionalPredicateDst(index) => each(inst, [0, index + 1], |it, count| {
            it.predicate_dst[..count].copy_from_slice(&[p(4), p(5)][..count]);
        }),
        Field::PredicateSrc(index, _) | Field::OptionalPredicateSrc(index, _) => {
            let sources = [p(index), !p(index), Predicate::TRUE, Predicate::FALSE];
            each(inst, sources, |it, source| it.predicate_src[index] = source)
        }
        Field::EitherPredicateSrc => each(inst, [p(2), !p(2), p(2).to_uniform()], |it, source| {
            it.predicate_src[2] = source
        }),
        Field::Lut | Field::SplitLut => {
            each(inst, [0xb4, 0x1e, 0x69, 0xca], |it, lut| it.lut = lut)
        }
        Field::Shift => each(inst, [3, 0, 31], |it, shift| it.shift = shift),
        Field::Special => each(inst, SpecialRegister::all(), |it, which| {
            it.src[0] = Operand::Special(which)
        }),
        Field::Barrier(_) => each(inst, [11, 0], |it, index| {
            it.src[0] = Operand::Barrier(index)
        }),
        Field::Half => each(inst, [false, true], |it, high| {
            (it.src[0], it.high) = (register(0), high)
        }),
        Field::ReturnAddress => each(inst, [-0x30, -0x410], |it, offset| {
            (it.src[0], it.offset) = (register(0), offset)
        }),
        Field::BranchTarget | Field::WholeTarget | Field::JoinTarget => {
            each(inst, [0x30, -0x10, 0x1_2340, -0x410], |it, offset| {
                it.offset = offset
            })
        }
        Field::IndexedConstant => {
            let places = pairs(&[register(1), Operand::RZ], &[16, 0, 0xfff0]);
            each(inst, places, |it, (index, offset)| {
                it.src = [Operand::Constant { bank: 3, offset }, index, Operand::None]
            })
        }
        Field::Register(2, ..) => each(inst, [Operand::Register(17)], |it, new| it.src[2] = new),
        Field::GlobalAddress(_) => addresses(&[register(0)], &[Some(4)]),
        Field::UniformAddress => addresses(&[register(0)], &[Some(4), Some(63)]),
        Field::PlainAddress(_) => addresses(&[register(0)], &[None]),
        Field::WindowAddress(_) => addresses(&[register(0), Operand::RZ], &[None, Some(4)]),
        _ => field
            .source()
            .map_or(Vec::new(), |(index, accepts)| sources(inst, index, accepts)),
    }
}

fn sources(inst: Inst, index: usize, accepts: Accepts) -> Vec<Inst> {
    let choices = pairs(&operands(index, accepts), &pairs(&[0, 1], &[0, 1]));
    let mut all = each(inst, choices, |it, (operand, (abs, neg))| {
        (it.src[index], it.neg, it.abs) = (operand, neg << index, abs << index)
    });
    all.extend(each(
        inst,
        pairs(Swizzle::ALL, &[0, 1]),
        |it, (swizzle, both)| {
            (it.swizzle[index], it.neg, it.abs) = (swizzle, both << index, both << index)
        },
    ));
    all
}

fn register(index: usize) -> Operand {
    Operand::Register(12 + 4 * index as u8)
}

fn operands(index: usize, accepts: Accepts) -> Vec<Operand> {
    let mut operands = Vec::new();
    if accepts.contains(Accepts::REGISTER) {
        operands.extend([register(index), Operand::RZ]);
    }
    if accepts.contains(Accepts::UNIFORM) {
        operands.push(Operand::Uniform(12 + 4 * index as u8));
    }
    if accepts.contains(Accepts::CONSTANT) {
        operands.push(Operand::Constant {
            bank: 3,
            offset: 16 + 16 * index as u16,
        });
    }
    if accepts.contains(Accepts::IMMEDIATE | Accepts::HALVES) {
        operands.extend([0x3c00_c100, 0x8000_0001, 0x7c00_7e00].map(Operand::Immediate));
    } else if accepts.contains(Accepts::IMMEDIATE | Accepts::FLOAT | Accepts::PAIR) {
        operands.extend(
            FLOATS.map(|value| Operand::Immediate((f64::from(value).to_bits() >> 32) as u32)),
        );
    } else if accepts.contains(Accepts::IMMEDIATE | Accepts::FLOAT) {
        operands.extend(FLOATS.map(f32::to_bits).map(Operand::Immediate));
    } else if accepts.contains(Accepts::IMMEDIATE) {
        operands.extend(IMMEDIATES.map(Operand::Immediate));
    }
    operands
}
