//! The shader's own functions: their overloads and bodies.
//!
//! naga cannot pass every kind of texture to a function. So a function is built once for each set
//! of textures and samplers that it is called with, and only indices into arrays of them are passed.

use naga::{AddressSpace, FunctionArgument, FunctionResult, Statement, TypeInner};

use super::resources::NodeId;
use super::*;
use crate::syntax;

/// Counts each copy of a function.
const MAX_FUNCTIONS: usize = 16_384;

#[derive(Clone, Copy, PartialEq)]
pub struct Parameter {
    pub ty: Type,
    /// Always has `IN`, `OUT` or both.
    pub flags: Flags,
}

#[derive(Clone, Copy)]
pub struct Overload<'a> {
    /// The definition, or until there is one, the prototype.
    pub syntax: &'a syntax::Function<'a>,
    pub parameters: &'a [Parameter],
    pub result: Type,
    /// The numbers of its first declaration and of its definition.
    pub declared: usize,
    defined: usize,
    is_open: bool,
    is_reached: bool,
}

/// Each texture and sampler among the arguments, and whether it has an index.
type Resources = Vec<Option<(NodeId, bool)>>;

#[derive(Default)]
pub struct Functions<'a> {
    pub overloads: Vec<Overload<'a>>,
    pub by_name: FxHashMap<Symbol, Vec<usize>>,
    built: FxHashMap<(usize, Resources), Handle<naga::Function>>,
}

/// The textures of an argument, and the sampler that a constructor gave them.
pub fn both<'a>(argument: &Operand<'a>) -> impl Iterator<Item = Option<&'a Handles<'a>>> + use<'a> {
    argument
        .handles
        .into_iter()
        .flat_map(|handles| [Some(handles), handles.sampler])
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn declare_function(&mut self, syntax: &'a syntax::Function<'a>) -> Result<()> {
        self.allow_only(
            &syntax.qualifiers,
            Flags::PRECISE | Flags::CONST,
            "a function's result",
        )?;
        let result = self.specified_type(&syntax.result)?;
        if self.types.summary(result).has_opaque || self.types.summary(result).is_unsized {
            return self.invalid(format!("a function cannot return `{}`", self.show(result)));
        }
        let parameters = syntax
            .parameters
            .iter()
            .map(|it| self.parameter(it))
            .collect::<Result<Vec<_>>>()?;
        let (name, parameters) = (syntax.name, &*self.arena.alloc_slice_copy(&parameters));
        self.at(name.span);
        match self.scope.lookup(name.symbol) {
            Some(Meaning::Functions) => self.count_declaration()?,
            Some(Meaning::Operand(_) | Meaning::Global(_)) if self.dialect.version == 110 => {
                self.count_declaration()?
            }
            _ => self.declare(name, Meaning::Functions)?,
        }
        let (text, number) = (self.text(name.symbol), self.scope.declarations);
        if text == "main" && (result != Type::Void || !parameters.is_empty()) {
            return self.invalid("`main` must be `void main()`");
        }
        let Functions {
            overloads, by_name, ..
        } = &mut self.functions;
        let namesakes = by_name.entry(name.symbol).or_default();
        self.steps += namesakes.len() / 16;
        let has_same_types = |index: &&usize| {
            overloads[**index]
                .parameters
                .iter()
                .map(|it| it.ty)
                .eq(parameters.iter().map(|it| it.ty))
        };
        let Some(&index) = namesakes.iter().find(has_same_types) else {
            namesakes.push(overloads.len());
            overloads.push(Overload {
                syntax,
                parameters,
                result,
                declared: number,
                defined: number,
                is_open: false,
                is_reached: false,
            });
            return self.step();
        };
        let earlier = &mut overloads[index];
        let direction = |parameter: &Parameter| parameter.flags & (Flags::IN | Flags::OUT);
        if earlier.result != result
            || !earlier
                .parameters
                .iter()
                .map(direction)
                .eq(parameters.iter().map(direction))
        {
            return self.invalid(format!(
                "`{text}` was declared with another result, or with other `out` parameters"
            ));
        } else if syntax.body.is_some() && earlier.syntax.body.is_some() {
            return self.invalid(format!("`{text}` is already defined for these parameters"));
        } else if syntax.body.is_some() {
            (earlier.syntax, earlier.parameters, earlier.defined) = (syntax, parameters, number);
        }
        Ok(())
    }

    fn parameter(&mut self, syntax: &syntax::Parameter<'a>) -> Result<Parameter> {
        let allowed = Flags::CONST | Flags::IN | Flags::OUT | Flags::PRECISE | Flags::MEMORY;
        // An image's format is that of the argument.
        self.allow_only(
            &syntax::Qualifiers {
                layout: &[],
                ..syntax.qualifiers
            },
            allowed,
            "a parameter",
        )?;
        let (base, mut flags) = (self.specified_type(&syntax.ty)?, syntax.qualifiers.flags);
        let ty = self.array_type(base, syntax.sizes)?;
        let summary = self.types.summary(ty);
        if ty == Type::Void || summary.is_unsized {
            return self.invalid(format!("a parameter cannot be `{}`", self.show(ty)));
        } else if !flags.contains(Flags::OUT) {
            flags |= Flags::IN;
        } else if summary.has_opaque || flags.contains(Flags::CONST) {
            return self
                .invalid("an `out` parameter can be neither `const` nor a texture or a sampler");
        }
        Ok(Parameter { ty, flags })
    }

    pub(super) fn instance(
        &mut self,
        index: usize,
        arguments: &[Operand<'a>],
    ) -> Result<Handle<naga::Function>> {
        let resources = arguments
            .iter()
            .flat_map(both)
            .map(|handles| handles.map(|it| (it.node, it.index.is_some())));
        let key = (index, Vec::from_iter(resources));
        if let Some(&built) = self.functions.built.get(&key) {
            return Ok(built);
        }
        let Overload {
            syntax, is_open, ..
        } = self.functions.overloads[index];
        let name = self.text(syntax.name.symbol);
        if is_open {
            return self.invalid(format!("`{name}` calls itself, which GLSL forbids"));
        } else if syntax.body.is_none() {
            return self.invalid(format!("`{name}` is declared, but never defined"));
        } else if self.module.functions.len() >= MAX_FUNCTIONS {
            return self.beyond_limit("the shader", format_args!("{MAX_FUNCTIONS} functions"));
        }
        self.functions.overloads[index].is_open = true;
        let mut function = self.function_body(index, &key.1)?;
        function.name = Some(name.to_owned());
        let overload = &mut self.functions.overloads[index];
        (overload.is_open, overload.is_reached) = (false, true);
        let handle = self.module.functions.append(function, syntax.name.span);
        self.functions.built.insert(key, handle);
        Ok(handle)
    }

    fn function_body(
        &mut self,
        index: usize,
        mut resources: &[Option<(NodeId, bool)>],
    ) -> Result<naga::Function> {
        let Overload {
            syntax,
            parameters,
            result,
            defined,
            ..
        } = self.functions.overloads[index];
        let build = |this: &mut Self| {
            (this.body.result, this.body.written) = (result, syntax.written);
            this.body.returns_precise = syntax.qualifiers.flags.contains(Flags::PRECISE);
            for (&parameter, syntax) in parameters.iter().zip(syntax.parameters) {
                this.receive(parameter, syntax.name, &mut resources)?;
            }
            this.statements(syntax.body.unwrap_or_default())?;
            if result != Type::Void && syntax.body.is_some() && !this.body.has_any_return {
                this.at(syntax.name.span);
                return this.invalid(format!(
                    "this function must return a value of type `{}`",
                    this.show(result)
                ));
            } else if result != Type::Void && !this.is_checking {
                this.body.function.result = Some(FunctionResult {
                    ty: this.naga_type(result)?,
                    binding: None,
                });
                if !this.body.has_returned() {
                    let zero = this.zero(result)?;
                    let value = Some(this.number(zero));
                    this.push(Statement::Return { value });
                }
            }
            Ok(())
        };
        self.new_function(|this| this.in_scope(Some(defined), build))
    }

    fn add_argument(&mut self, ty: Type, is_pointer: bool) -> Result<Value> {
        if self.is_checking {
            return Ok(self.nothing);
        }
        let base = self.naga_type(ty)?;
        let ty = if is_pointer {
            self.add_type(TypeInner::Pointer {
                base,
                space: AddressSpace::Function,
            })
        } else {
            base
        };
        let arguments = &mut self.body.function.arguments;
        arguments.push(FunctionArgument {
            name: None,
            ty,
            binding: None,
        });
        let index = arguments.len() as u32 - 1;
        Ok(self.add_unemitted(Expression::FunctionArgument(index)))
    }

    fn receive(
        &mut self,
        Parameter { ty, flags }: Parameter,
        name: Option<Name>,
        resources: &mut &[Option<(NodeId, bool)>],
    ) -> Result<()> {
        let (mut operand, summary) = (Operand::new(ty, Data::None), self.types.summary(ty));
        if summary.has_opaque {
            let mut next = |this: &mut Self| {
                // A function that is only checked has no caller.
                let Some((node, has_index)) = resources
                    .split_off_first()
                    .copied()
                    .unwrap_or(Some((NodeId::NONE, false)))
                else {
                    return Ok(None);
                };
                let index = has_index
                    .then(|| this.add_argument(Type::UINT, false))
                    .transpose()?;
                Result::Ok(Some(Handles {
                    node,
                    index: index.map(|index| Operand::value(Type::UINT, index)),
                    sampler: None,
                }))
            };
            let own = next(self)?;
            let sampler = next(self)?.map(|sampler| &*self.arena.alloc(sampler));
            operand.handles = own.map(|own| &*self.arena.alloc(Handles { sampler, ..own }));
        }
        if flags.contains(Flags::OUT) {
            let pointer = self.add_argument(ty, true)?;
            operand = self.place(ty, Place::local(pointer));
        } else if summary.scalars > 0 {
            operand.data = Data::Value(self.add_argument(ty, false)?);
            let is_written =
                name.is_some_and(|name| self.body.written.binary_search(&name.symbol).is_ok());
            if is_written && !flags.contains(Flags::CONST) {
                operand.data = self.variable_with(operand)?.data;
            }
        }
        if flags.contains(Flags::PRECISE) {
            self.make_precise(operand);
        }
        name.map_or(Ok(()), |name| self.declare(name, Meaning::Operand(operand)))
    }

    pub(super) fn main_function(&mut self, end: Span) -> Result<Handle<naga::Function>> {
        let Some(&index) = self
            .functions
            .by_name
            .get(&self.names.intern("main"))
            .and_then(|all| all.first())
        else {
            return error::invalid(end, "the shader has no `void main()`");
        };
        self.at(self.functions.overloads[index].syntax.name.span);
        self.instance(index, &[])
    }

    /// What Hotshade lacks does no harm in them.
    pub(super) fn check_unreached_functions(&mut self) -> Result<()> {
        for index in 0..self.functions.overloads.len() {
            if !self.functions.overloads[index].is_reached
                && let Err(error) = self.function_body(index, &[])
                && error.kind != ErrorKind::Unsupported
            {
                return Err(error);
            }
        }
        Ok(())
    }
}
