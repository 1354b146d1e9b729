//! The machine IR as text.

use super::{Inst, Operand, Program, Role};

/// What a target calls things.
pub struct Names {
    pub files: &'static [&'static str],
    pub opcode: fn(u16) -> String,
    pub edge: fn(u16) -> String,
    pub special: fn(u32) -> String,
}

impl Program {
    /// The program before register allocation.
    pub fn text(&self, names: &Names) -> String {
        let lines = self.insts.iter();
        lines
            .map(|inst| self.inst_text(inst, names, false))
            .collect()
    }

    /// One line. Each temp shows its file and, once it `is_allocated`, its register, as in `%7:v2`.
    pub fn inst_text(&self, inst: &Inst, names: &Names, is_allocated: bool) -> String {
        let list = |range: std::ops::Range<usize>| {
            operands_text(&self.operands[range], names, is_allocated)
        };
        let files = |set: u8| {
            names
                .files
                .iter()
                .enumerate()
                .filter(|(bit, _)| set >> bit & 1 == 1)
                .map(|(_, name)| *name)
                .collect::<String>()
        };
        let results = if inst.defs().is_empty() {
            String::new()
        } else {
            format!("{} = ", list(inst.defs()))
        };
        let line = match inst.role {
            Role::Deleted => return String::new(),
            Role::LoopEnd => format!("end of loop L{}", inst.imm),
            Role::Label => format!(
                "L{}.{}({}):",
                inst.imm,
                files(inst.files),
                list(self.labels[inst.imm as usize].parameters.clone())
            ),
            Role::Edge => {
                let edge = &self.edges[inst.imm as usize];
                format!(
                    "  {results}{} L{}({}) {}",
                    (names.edge)(inst.opcode),
                    edge.target.0,
                    list(edge.arguments.clone()),
                    list(inst.uses())
                )
            }
            _ => {
                let extras = [("imm", inst.imm), ("modifiers", inst.modifiers.into())]
                    .into_iter()
                    .filter(|&(_, bits)| bits != 0);
                let extras: String = extras
                    .map(|(name, bits)| format!(" {name}:{bits}"))
                    .collect();
                format!(
                    "  {results}{} {}{extras}",
                    (names.opcode)(inst.opcode),
                    list(inst.uses())
                )
            }
        };
        line.trim_end().to_owned() + "\n"
    }
}

/// The parts of a tuple are joined by `+`.
fn operands_text(operands: &[Operand], names: &Names, is_allocated: bool) -> String {
    let mut text = String::new();
    for operand in operands {
        if !text.is_empty() {
            text.push_str(if operand.width == 0 { "+" } else { ", " });
        }
        text.push_str(&match (operand.file(), operand.bits()) {
            (Some(file), _) => format!("%{}:{}", operand.payload, names.files[usize::from(file.0)]),
            (_, Some(bits)) => format!("{bits:#x}"),
            _ => (names.special)(operand.payload),
        });
        if is_allocated && operand.is_temp() {
            text.push_str(&operand.register.to_string());
        }
    }
    text
}
