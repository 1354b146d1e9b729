//! Which registers and predicates an instruction reads and writes.

use arrayvec::ArrayVec;

use super::field::Field;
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
            if let (
                Field::GlobalAddress(_) | Field::WindowAddress(_) | Field::UniformAddress,
                Some(index),
            ) = (field, self.uniform)
            {
                let count = 1 + u8::from(matches!(field, Field::GlobalAddress(_)));
                push(&mut list, Operand::Uniform(index), count, None);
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
            if let Field::Dst(size) | Field::UniformDst(size) = field {
                push(
                    &mut list,
                    self.dst,
                    size.registers(self),
                    Some(Dependency::Overwrite),
                );
            }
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
