//! Which registers and predicates an instruction reads and writes.

use arrayvec::ArrayVec;

use super::field::{Field, Size};
use super::{Dependency, Inst, Opcode, Operand, Predicate};

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum File {
    Register,
    Uniform,
    Predicate,
    UniformPredicate,
}

/// Consecutive registers of one file. `RZ`, `URZ` and `PT` are never listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The file.
    pub file: File,
    /// The first register.
    pub first: u8,
    /// How many.
    pub count: u8,
    /// How the instruction depends on the one that last wrote them.
    pub dependency: Dependency,
}

/// A list without an allocation. The longest is that of a guarded `P2R`.
pub type Accesses = ArrayVec<Access, 9>;

impl Inst {
    /// What it reads, the guard included.
    pub fn reads(&self) -> Accesses {
        let mut list = Accesses::new();
        push_predicate(&mut list, self.guard, Dependency::Guard);
        for &field in self.opcode.info().fields {
            if let Some((index, accepts)) = field.source() {
                push(
                    &mut list,
                    self.src[index],
                    field.source_registers(accepts, self),
                    None,
                );
            }
            let count = match field {
                Field::GlobalAddress(_) => 2,
                Field::WindowAddress(_) | Field::UniformAddress => 1,
                Field::Handle(count) => count,
                _ => continue,
            };
            if let Some(index) = self.uniform {
                push(&mut list, Operand::Uniform(index), count, None);
            } else if field == Field::Handle(1) {
                push(&mut list, self.src[2], 1, None);
            }
        }
        for predicate in self.predicate_src {
            push_predicate(&mut list, predicate, Dependency::Predicate);
        }
        if self.opcode == Opcode::P2r {
            self.push_masked_predicates(&mut list, Dependency::Predicate);
        }
        list
    }

    /// What it writes, in the threads where its guard is true.
    pub fn writes(&self) -> Accesses {
        let mut list = Accesses::new();
        for &field in self.opcode.info().fields {
            let (dst, size) = match field {
                Field::Dst(size) | Field::UniformDst(size) => (self.dst, size),
                Field::SecondDst => (self.second_dst, Size::LastChannels),
                _ => continue,
            };
            push(
                &mut list,
                dst,
                size.registers(self),
                Some(Dependency::Overwrite),
            );
        }
        for predicate in self.predicate_dst {
            push_predicate(&mut list, predicate, Dependency::Overwrite);
        }
        if self.opcode == Opcode::R2p {
            self.push_masked_predicates(&mut list, Dependency::Overwrite);
        }
        list
    }

    fn push_masked_predicates(&self, list: &mut Accesses, dependency: Dependency) {
        if let Operand::Immediate(mask) = self.src[1] {
            for index in (0..Predicate::COUNT).filter(|index| mask >> index & 1 != 0) {
                push_predicate(list, Predicate::new(index), dependency);
            }
        }
    }
}

/// Without a `dependency`, it is a read of the operand's file.
fn push(list: &mut Accesses, operand: Operand, count: u8, dependency: Option<Dependency>) {
    let (file, first, read) = match operand {
        _ if count == 0 => return,
        Operand::RZ | Operand::URZ => return,
        Operand::Register(first) => (File::Register, first, Dependency::Register),
        Operand::Uniform(first) => (File::Uniform, first, Dependency::Uniform),
        _ => return,
    };
    list.push(Access {
        file,
        first,
        count,
        dependency: dependency.unwrap_or(read),
    });
}

fn push_predicate(list: &mut Accesses, predicate: Predicate, dependency: Dependency) {
    if !predicate.is_constant() {
        let file = if predicate.is_uniform() {
            File::UniformPredicate
        } else {
            File::Predicate
        };
        list.push(Access {
            file,
            first: predicate.index(),
            count: 1,
            dependency,
        });
    }
}
