//! The IR as text, which [`parse`](super::parse) reads back.

use std::fmt::{self, Write};

use hotshade_isa::abi::Stage;

use super::{Form, Function, Inst, Op, SystemValue, Type, Value};
use crate::analysis::Analysis;

/// Deeper constructs are not indented further, so that the text stays linear in size.
const MAX_INDENT: usize = 32;

impl Function {
    /// Leaves out dead code, and says which values and constructs are divergent.
    pub fn text(&self, analysis: &Analysis) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self
            .write_header(&mut text)
            .and_then(|()| self.write_body(&mut text, analysis));
        text
    }

    fn write_header(&self, out: &mut String) -> fmt::Result {
        let [x, y, z] = self.workgroup_size;
        writeln!(out, "workgroup_size {x} {y} {z}")?;
        let sizes = [
            ("workgroup_bytes", self.workgroup_bytes),
            ("scratch_bytes", self.scratch_bytes),
            ("immediate_bytes", self.immediate_bytes),
        ];
        for (name, bytes) in sizes.into_iter().filter(|&(_, bytes)| bytes > 0) {
            writeln!(out, "{name} {bytes}")?;
        }
        if self.is_unchecked {
            writeln!(out, "unchecked")?;
        }
        if self.is_precise {
            writeln!(out, "precise")?;
        }
        if self.stage != Stage::Compute {
            writeln!(out, "{}", self.stage.name())?;
        }
        if self.needs_quads {
            writeln!(out, "quads")?;
        }
        for buffer in &self.buffers {
            writeln!(
                out,
                "buffer {}{}{}",
                buffer.binding,
                if buffer.writable { " writable" } else { "" },
                if buffer.coherent { " coherent" } else { "" }
            )?;
        }
        for row in self.constant_data.chunks(32) {
            out.push_str("data");
            row.as_chunks()
                .0
                .iter()
                .try_for_each(|&word| write!(out, " {:#x}", u32::from_le_bytes(word)))?;
            out.push('\n');
        }
        Ok(())
    }

    fn write_body(&self, out: &mut String, analysis: &Analysis) -> fmt::Result {
        let mut depth = 0;
        // Values are numbered as they appear, so that dead code does not disturb the text.
        let mut count = 0;
        let is_named = |index: usize, inst: &Inst| {
            analysis.is_live(Value::at(index))
                && (inst.ty != Type::Void || inst.op.opens_construct())
        };
        let numbers: Vec<u32> = self
            .insts
            .iter()
            .enumerate()
            .map(|(index, inst)| {
                count += u32::from(is_named(index, inst));
                count
            })
            .collect();
        for (index, inst) in self.insts.iter().enumerate() {
            let is_boundary = matches!(inst.op, Op::Else | Op::End);
            let owner = if is_boundary || inst.op == Op::Repeat {
                inst.construct()
            } else {
                Value::at(index)
            };
            if !analysis.is_live(owner) {
                continue;
            }
            depth -= usize::from(is_boundary);
            write!(out, "{:1$}", "", 2 * depth.min(MAX_INDENT))?;
            if is_named(index, inst) {
                write!(out, "v{} = ", numbers[index])?;
            }
            out.push_str(inst.op.name());
            self.write_operands(out, inst, &numbers)?;
            let is_divergent = is_named(index, inst) && analysis.is_divergent(owner);
            writeln!(out, "{}", if is_divergent { "  ; divergent" } else { "" })?;
            depth += usize::from(inst.op == Op::Else || inst.op.opens_construct());
        }
        Ok(())
    }

    fn write_operands(&self, out: &mut String, inst: &Inst, numbers: &[u32]) -> fmt::Result {
        let name = |value: Value| match (value, self.bits(value)) {
            (Value::TRUE, _) => "true".to_owned(),
            (Value::FALSE, _) => "false".to_owned(),
            (_, Some(bits @ ..=0xffff)) => bits.to_string(),
            (_, Some(bits)) => format!("{bits:#x}"),
            (_, None) => format!("v{}", numbers[value.index()]),
        };
        match (inst.op.form(), inst.op) {
            (Form::Read | Form::Write, _) => {
                let at = inst.address();
                if inst.op.is_atomic() && inst.ty == Type::Words {
                    out.push_str("64");
                }
                write!(out, " {} {} {}", at.memory.name(), name(at.base), at.offset)?;
                if inst.op.form() == Form::Write {
                    write!(out, " {}", name(inst.arg(1)))?;
                }
                Ok(())
            }
            (Form::Special(count), _) => {
                write!(out, " {:#x} {:#x}", inst.aux, inst.immediate())?;
                (0..count.into())
                    .try_for_each(|position| write!(out, " {}", name(inst.arg(position))))
            }
            (Form::List, _) => self
                .list(inst)
                .iter()
                .try_for_each(|&value| write!(out, " {}", name(value))),
            (_, Op::Exit) => write!(out, " {} {}", name(inst.construct()), name(inst.arg(0))),
            (_, Op::Extract) => write!(out, " {} {}", name(inst.arg(0)), inst.aux),
            (_, Op::BufferBytes) => write!(out, " {}", super::MemoryId(inst.aux).name()),
            (_, Op::WaveValue | Op::LaneValue) => {
                write!(out, " {:?}", SystemValue::ALL[usize::from(inst.aux)])
            }
            (Form::Input, _) | (_, Op::Barrier) => write!(out, " {}", inst.aux),
            _ => (0..inst.op.arity())
                .try_for_each(|position| write!(out, " {}", name(inst.arg(position)))),
        }
    }
}
