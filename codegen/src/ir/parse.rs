//! Reads the text that [`Function::text`] writes, so that a pass can be tested on IR alone.

use hotshade_isa::abi::Stage;
use rustc_hash::FxHashMap;

use super::{Address, Buffer, Form, Function, Inst, Known, MemoryId, Op, SystemValue, Type, Value};

struct Parser<'a> {
    func: Function,
    names: FxHashMap<&'a str, Value>,
    open: Vec<Value>,
    /// Parameters, whose second operand is defined later.
    parameters: Vec<(Value, &'a str)>,
}

fn number(word: &str) -> Result<u32, String> {
    let parsed = word
        .strip_prefix("0x")
        .map_or_else(|| word.parse(), |hex| u32::from_str_radix(hex, 16));
    parsed.map_err(|_| format!("`{word}` is not a number"))
}

/// The error names the line. The result may still fail [`verify`](super::verify).
pub fn parse(text: &str) -> Result<Function, String> {
    let mut parser = Parser {
        func: Function::default(),
        names: FxHashMap::default(),
        open: Vec::new(),
        parameters: Vec::new(),
    };
    parser.func.clear();
    for (index, line) in text.lines().enumerate() {
        let words: Vec<&str> = line
            .split(';')
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .collect();
        parser
            .line(&words)
            .map_err(|fault| format!("line {}: {fault}", index + 1))?;
    }
    for (parameter, next) in std::mem::take(&mut parser.parameters) {
        let next = parser.value(next)?;
        parser.func.insts[parameter.index()].set_arg(1, next);
    }
    Ok(parser.func)
}

impl<'a> Parser<'a> {
    fn value(&mut self, word: &str) -> Result<Value, String> {
        match word {
            "true" | "false" => Ok(Value::boolean(word == "true")),
            _ if word.starts_with('v') => self
                .names
                .get(word)
                .copied()
                .ok_or_else(|| format!("`{word}` is not defined")),
            _ => Ok(self.func.constant(number(word)?)),
        }
    }

    fn memory(&self, word: &str) -> Result<MemoryId, String> {
        let mut all = (0..MemoryId::of_buffer(self.func.buffers.len()).0).map(MemoryId);
        all.find(|memory| memory.name() == word)
            .ok_or_else(|| format!("there is no memory `{word}`"))
    }

    fn line(&mut self, words: &[&'a str]) -> Result<(), String> {
        match *words {
            [] => {}
            ["vertex"] => self.func.stage = Stage::Vertex,
            ["fragment"] => self.func.stage = Stage::Fragment,
            ["quads"] => self.func.needs_quads = true,
            ["precise"] => self.func.is_precise = true,
            ["unchecked"] => self.func.is_unchecked = true,
            ["workgroup_size", x, y, z] => {
                self.func.workgroup_size = [number(x)?, number(y)?, number(z)?]
            }
            ["workgroup_bytes", bytes] => self.func.workgroup_bytes = number(bytes)?,
            ["scratch_bytes", bytes] => self.func.scratch_bytes = number(bytes)?,
            ["immediate_bytes", bytes] => self.func.immediate_bytes = number(bytes)?,
            ["buffer", binding, ref traits @ ..] => {
                self.func.buffers.push(Buffer {
                    binding: number(binding)?,
                    writable: traits.contains(&"writable"),
                    coherent: traits.contains(&"coherent"),
                });
            }
            ["data", ref data @ ..] => {
                for word in data {
                    self.func.constant_data.extend(number(word)?.to_le_bytes());
                }
            }
            [name, "=", op, ref operands @ ..] => {
                self.names.insert(name, self.func.next_value());
                self.instruction(op, operands)?;
            }
            [op, ref operands @ ..] => self.instruction(op, operands)?,
        }
        Ok(())
    }

    fn instruction(&mut self, name: &str, operands: &[&'a str]) -> Result<(), String> {
        let (name, is_wide) = name
            .strip_suffix("64")
            .map_or((name, false), |name| (name, true));
        let op = *Op::ALL
            .iter()
            .find(|op| op.name() == name)
            .ok_or_else(|| format!("there is no operation `{name}`"))?;
        let innermost = self.open.last().copied().ok_or("no construct is open");
        let mut inst = match (op, operands) {
            (Op::Else | Op::End, []) => {
                self.func.push_boundary(op, innermost?);
                self.open
                    .truncate(self.open.len() - usize::from(op == Op::End));
                return Ok(());
            }
            (Op::Phi | Op::Tuple, [_, ..]) => {
                let values = operands
                    .iter()
                    .map(|word| self.value(word))
                    .collect::<Result<Vec<_>, _>>()?;
                let ty = if op == Op::Phi {
                    self.func.ty(values[0])
                } else {
                    Type::Words
                };
                self.func.push_list(op, ty, &values, Known::NOTHING);
                return Ok(());
            }
            (Op::Parameter, &[first, next]) => {
                self.parameters.push((self.func.next_value(), next));
                self.arithmetic(op, &[first])?
            }
            (Op::Repeat, []) => Inst::control(op, Value::TRUE, innermost?),
            (Op::Block | Op::Loop, []) => Inst::marker(op, 0),
            (Op::If, [condition]) => Inst::control(op, self.value(condition)?, Value::ZERO),
            (Op::Exit, [construct, condition]) => {
                Inst::control(op, self.value(condition)?, self.value(construct)?)
            }
            (Op::Barrier, [orders]) => Inst::marker(op, number(orders)? as u16),
            (Op::BufferBytes, [memory]) => Inst::input(op, self.memory(memory)?.0),
            (Op::WaveValue | Op::LaneValue, [name]) => {
                let value = SystemValue::ALL
                    .iter()
                    .find(|value| format!("{value:?}") == *name);
                let value = value.ok_or_else(|| format!("there is no system value `{name}`"))?;
                Inst::input(value.op(), *value as u16)
            }
            (_, [aux]) if op.form() == Form::Input => Inst::input(op, number(aux)? as u16),
            (_, [aux, immediate, values @ ..])
                if op.form() == Form::Special(values.len() as u8) =>
            {
                let [a, b, _] = self.arguments(values)?;
                let ty = match op {
                    Op::IsLive => Type::Bool,
                    Op::Fetch | Op::ImageRead => Type::Words,
                    _ if op.has_effect() => Type::Void,
                    _ => Type::Word,
                };
                Inst::special(op, ty, number(aux)? as u16, [a, b], number(immediate)?)
            }
            (Op::Extract, [load, word]) => Inst::extract(self.value(load)?, number(word)? as u16),
            (_, [memory, base, offset, data @ ..])
                if matches!(op.form(), Form::Read | Form::Write) =>
            {
                let at = Address {
                    memory: self.memory(memory)?,
                    base: self.value(base)?,
                    offset: number(offset)?,
                };
                match (op.form(), data) {
                    (Form::Read, []) => Inst::read(op, at, Value::ZERO),
                    (Form::Write, [data]) => Inst::write(op, at, self.value(data)?),
                    _ => return Err(format!("`{name}` has the wrong operands")),
                }
            }
            _ if op.form() == Form::Pure(operands.len() as u8) => self.arithmetic(op, operands)?,
            _ => return Err(format!("`{name}` has the wrong operands")),
        };
        if is_wide {
            inst.ty = Type::Words;
        }
        let value = self.func.push(inst, Known::NOTHING);
        self.open.extend(op.opens_construct().then_some(value));
        Ok(())
    }

    fn arguments(&mut self, operands: &[&str]) -> Result<[Value; 3], String> {
        let mut args = [Value::ZERO; 3];
        for (arg, word) in args.iter_mut().zip(operands) {
            *arg = self.value(word)?;
        }
        Ok(args)
    }

    fn arithmetic(&mut self, op: Op, operands: &[&str]) -> Result<Inst, String> {
        let args = self.arguments(operands)?;
        let ty = if op.is_comparison() {
            Type::Bool
        } else if op.is_double() {
            op.double_result()
        } else {
            self.func.ty(args[operands.len() - 1])
        };
        Ok(Inst::pure(op, ty, args))
    }
}
