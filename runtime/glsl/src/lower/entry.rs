//! The entry point. Inputs and outputs are private variables to the shader's functions, so it
//! copies its arguments to them, initialises the others, calls `main`, and returns the outputs.

use naga::{
    Binding, BuiltIn, EntryPoint, FunctionArgument, FunctionResult, ShaderStage, Statement,
    StructMember, TypeInner,
};

use super::blocks::Blocks;
use super::globals::Storage;
use super::specialization::Specialization;
use super::varyings::Slot;
use super::*;
use crate::Varying;
use crate::preprocess::BySymbol;

/// What the declarations at file scope have said about the shader as a whole.
#[derive(Default)]
pub struct Interface<'a> {
    pub blocks: Blocks<'a>,
    pub specialization: Specialization<'a>,
    pub has_early_fragment_tests: bool,
    /// The built-in variables that have been named.
    pub built_ins: Vec<GlobalId>,
    pub by_name: BySymbol<Option<GlobalId>>,
    /// The initial values that are not constant, each with the last declaration that it sees.
    pub initializers: Vec<(GlobalId, &'a Expr<'a>, usize)>,
    /// The variables whose constant initial value naga cannot hold.
    pub late_constants: Vec<GlobalId>,
}

/// The slots at one location.
fn ports(slots: &[Slot]) -> impl Iterator<Item = &[Slot]> {
    slots.chunk_by(|a, b| (a.location, a.index.unwrap_or(0)) == (b.location, b.index.unwrap_or(0)))
}

fn port_type(port: &[Slot]) -> Numeric {
    let last = &port[port.len() - 1];
    Numeric::vector(last.ty.scalar, last.component + last.ty.rows)
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn entry_point(&mut self, end: Span) -> Result<Vec<Varying>> {
        let stage = self.source.stage;
        let main = self.main_function(end)?;
        let (span, initialize) = (self.span, self.initializer_function()?);
        let size = if stage == Stage::Compute {
            self.workgroup_size()?
        } else {
            [0; 3]
        };
        self.declare_size_constants()?;
        let (mut inputs, outputs) = (self.slots(Storage::Input)?, self.slots(Storage::Output)?);
        if stage == Stage::Fragment {
            // No stage has to write an input that is never used.
            inputs.retain(|slot| self.globals[slot.global.index()].handles[0].is_some());
        }
        self.at(span);
        let mut function = self.new_function(|this| {
            for id in this.interface.late_constants.clone() {
                let (variable, value) = (this.global_place(id)?, this.globals[id.index()].initial);
                this.store(variable, value.unwrap_or(Operand::VOID))?;
            }
            this.receive_built_ins(size)?;
            ports(&inputs).try_for_each(|port| this.receive_port(port))?;
            for function in initialize.into_iter().chain([main]) {
                this.push(Statement::Call {
                    function,
                    arguments: Vec::new(),
                    result: None,
                });
            }
            this.return_outputs(&outputs)
        })?;
        function.name = Some("main".to_owned());
        self.module.entry_points.push(EntryPoint {
            name: "main".to_owned(),
            stage: [
                ShaderStage::Vertex,
                ShaderStage::Fragment,
                ShaderStage::Compute,
            ][stage as usize],
            early_depth_test: self
                .interface
                .has_early_fragment_tests
                .then_some(naga::EarlyDepthTest::Force),
            workgroup_size: size,
            workgroup_size_overrides: None,
            function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        let varying = |slot: Slot| Varying {
            name: slot.name,
            ty: slot.ty.to_string(),
            location: slot.location,
            has_location: slot.has_location,
        };
        Ok(Vec::from_iter(
            if stage == Stage::Vertex {
                outputs
            } else {
                inputs
            }
            .into_iter()
            .map(varying),
        ))
    }

    fn initializer_function(&mut self) -> Result<Option<Handle<naga::Function>>> {
        let initializers = std::mem::take(&mut self.interface.initializers);
        if initializers.is_empty() {
            return Ok(None);
        }
        let function = self.new_function(|this| {
            initializers
                .into_iter()
                .try_for_each(|(id, initializer, horizon)| {
                    let variable = this.global_place(id)?;
                    let value = this.in_scope(Some(horizon), |this| {
                        this.initializer(variable.ty, initializer)
                    })?;
                    this.store(variable, value)
                })
        })?;
        Ok(Some(self.module.functions.append(function, self.span)))
    }

    fn argument(&mut self, ty: Numeric, binding: Binding) -> Operand<'a> {
        let argument = FunctionArgument {
            name: None,
            ty: self.numeric_type(ty),
            binding: Some(binding),
        };
        let arguments = &mut self.body.function.arguments;
        // naga allows each built-in only once.
        let known = arguments
            .iter()
            .position(|other| other.binding == argument.binding);
        let index = known.unwrap_or(arguments.len()) as u32;
        arguments.extend(known.is_none().then_some(argument));
        Operand::value(ty, self.add_unemitted(Expression::FunctionArgument(index)))
    }

    /// An input, as the one place that may write to it sees it.
    fn input_place(&mut self, id: GlobalId) -> Result<Operand<'a>> {
        let input = self.global_place(id)?;
        Ok(self.with_read_only(input, None))
    }

    fn used_built_ins(&self, storage: Storage) -> Vec<(GlobalId, BuiltIn, Numeric)> {
        let used = |&id: &GlobalId| {
            let global = &self.globals[id.index()];
            let row = global
                .built_in
                .filter(|_| global.storage == storage && global.handles[0].is_some())?;
            Some((id, row.role?, row.element.numeric()?))
        };
        Vec::from_iter(self.interface.built_ins.iter().filter_map(used))
    }

    fn receive_built_ins(&mut self, [_, height, depth]: [u32; 3]) -> Result<()> {
        let mut has_barycentrics = false;
        for (id, role, ty) in self.used_built_ins(Storage::Input) {
            let unsigned = if ty.scalar == Scalar::I32 {
                ty.of(Scalar::U32)
            } else {
                ty
            };
            let mut value = match role {
                // naga has these only where the workgroup is one row.
                BuiltIn::SubgroupId | BuiltIn::SubgroupInvocationId if height > 1 || depth > 1 => {
                    let [index, lanes] = [BuiltIn::LocalInvocationIndex, BuiltIn::SubgroupSize]
                        .map(|it| self.argument(ty, Binding::BuiltIn(it)));
                    self.apply(
                        if role == BuiltIn::SubgroupId {
                            Binary::Divide
                        } else {
                            Binary::Remainder
                        },
                        index,
                        lanes,
                    )
                }
                BuiltIn::Barycentric { .. } if std::mem::replace(&mut has_barycentrics, true) => {
                    self.at(self.globals[id.index()].span);
                    return self.unsupported(
                        "using both kinds of barycentric coordinates",
                        "derive one from the other",
                    );
                }
                _ => self.argument(unsigned, Binding::BuiltIn(role)),
            };
            if self.globals[id.index()].layout.has_integer_pixel_centers {
                value = self.formula("x - vec4(0.5, 0.5, 0.0, 0.0)", ty, &[value])?;
            }
            let (mut variable, value) = (self.input_place(id)?, self.convert(value, ty.scalar));
            if let Type::Array(_) = variable.ty {
                variable = self.part(variable, 0);
            }
            self.store(variable, value)?;
        }
        Ok(())
    }

    fn slot_place(&mut self, slot: &Slot) -> Result<Operand<'a>> {
        let whole = self.input_place(slot.global)?;
        let vector = slot
            .path
            .iter()
            .fold(whole, |whole, &index| self.part(whole, index));
        self.components(vector, slot.first_component, slot.ty.rows)
    }

    fn receive_port(&mut self, port: &[Slot]) -> Result<()> {
        let whole = self.argument(
            port_type(port),
            port[0].binding(self.is_between_stages(Storage::Input), false),
        );
        for slot in port {
            if self.globals[slot.global.index()].handles[0].is_some() {
                let place = self.slot_place(slot)?;
                let value = self.components(whole, slot.component, slot.ty.rows)?;
                self.store(place, value)?;
            }
        }
        Ok(())
    }

    fn built_in_output(&mut self, id: GlobalId, role: BuiltIn) -> Result<(Binding, Operand<'a>)> {
        let (mut variable, global) = (self.global_place(id)?, self.globals[id.index()]);
        let role = match role {
            BuiltIn::Position { .. } => BuiltIn::Position {
                invariant: global.flags.contains(Flags::INVARIANT),
            },
            other => other,
        };
        if role == BuiltIn::SampleMask {
            let mask = self.part(variable, 0);
            variable = self
                .load(mask)
                .map(|mask| self.convert(mask, Scalar::U32))?;
        } else if global.awaits_size && global.indices != 0 {
            let count = global.indices.ilog2() + 1;
            let used = (0..count).map(|index| {
                let distance = self.part(variable, index);
                self.load(distance)
            });
            let used = used.collect::<Result<Vec<_>>>()?;
            let ty = self.types.array_of(Type::FLOAT, Length::Fixed(count));
            variable = self.compose(ty, &used)?;
        }
        Ok((Binding::BuiltIn(role), self.load(variable)?))
    }

    fn return_outputs(&mut self, slots: &[Slot]) -> Result<()> {
        if let Some(position) = self.built_in_global("gl_Position") {
            self.global_place(position)?;
        }
        let built_ins = self.used_built_ins(Storage::Output).into_iter();
        let mut outputs = built_ins
            .map(|(id, role, _)| self.built_in_output(id, role))
            .collect::<Result<Vec<_>>>()?;
        let blends_two = slots.iter().any(|slot| slot.index == Some(1));
        if blends_two
            && !matches!(slots, [first, second] if second.location == 0 && first.ty == second.ty)
        {
            return self.invalid("with an `index` of 1, there must be just two outputs, of one type and at location 0");
        }
        for port in ports(slots) {
            let (ty, mut parts, mut filled) = (port_type(port), Vec::new(), 0);
            for slot in port {
                parts.extend((filled..slot.component).map(|_| self.scalar(ty.scalar, 0)));
                parts.push(self.slot_place(slot).and_then(|place| self.load(place))?);
                filled = slot.component + slot.ty.rows;
            }
            outputs.push((
                port[0].binding(self.is_between_stages(Storage::Output), blends_two),
                self.compose(ty.into(), &parts)?,
            ));
        }
        let (mut members, mut components, mut span) = (Vec::new(), Vec::new(), 0);
        for (binding, value) in outputs {
            let ty = self.naga_type(value.ty)?;
            members.push(StructMember {
                name: None,
                ty,
                binding: Some(binding),
                offset: span,
            });
            components.push(self.number(value));
            // No output is larger, or needs more alignment.
            span += 32;
        }
        let value = (!members.is_empty()).then(|| {
            let ty = self.add_type(TypeInner::Struct { members, span });
            self.body.function.result = Some(FunctionResult { ty, binding: None });
            self.emit(Expression::Compose { ty, components })
        });
        self.push(Statement::Return { value });
        Ok(())
    }
}
