//! Completes the entry point with the built-in variables that naga lacks, and its workgroup size.

use naga::{
    Binding, Block, BuiltIn, EntryPoint, Expression, FunctionArgument, FunctionResult, Span,
    Statement, StructMember, TypeInner,
};

use super::super::PREFIX;
use super::super::resources::Facts;
use super::builder::{Builder, Value, add_type};
use super::{Patcher, Result};

/// Whether it is an output, and which it is.
fn built_in(name: &str) -> Option<(bool, BuiltIn)> {
    Some(match name.strip_prefix(PREFIX)? {
        "gl_SubgroupSize" => (false, BuiltIn::SubgroupSize),
        "gl_SubgroupInvocationID" => (false, BuiltIn::SubgroupInvocationId),
        "gl_NumSubgroups" => (false, BuiltIn::NumSubgroups),
        "gl_SubgroupID" => (false, BuiltIn::SubgroupId),
        "gl_ViewIndex" => (false, BuiltIn::ViewIndex),
        "gl_SampleMaskIn" => (false, BuiltIn::SampleMask),
        "gl_SampleMask" => (true, BuiltIn::SampleMask),
        "gl_ClipDistance" => (true, BuiltIn::ClipDistances),
        _ => return None,
    })
}

impl<'m> Patcher<'m> {
    pub(super) fn entry_point(&mut self, old: &'m EntryPoint, facts: &Facts) -> Result<()> {
        let mut function = self.copy(&old.function, &[])?;
        let mut body = std::mem::take(&mut function.body);
        let mut b = Builder::new(function);
        let mut outputs = Vec::new();
        for (handle, global) in self.old.global_variables.iter() {
            let Some((is_output, built_in)) = global.name.as_deref().and_then(built_in) else {
                continue;
            };
            let (ty, binding) = (global.ty, Some(Binding::BuiltIn(built_in)));
            let pointer = b.add(Expression::GlobalVariable(handle));
            if is_output {
                outputs.push((
                    StructMember {
                        name: global.name.clone(),
                        ty,
                        binding,
                        offset: 0,
                    },
                    pointer,
                ));
            } else {
                let value = b.add(Expression::FunctionArgument(
                    b.function.arguments.len() as u32
                ));
                b.function.arguments.push(FunctionArgument {
                    name: None,
                    ty,
                    binding,
                });
                b.push(Statement::Store { pointer, value });
            }
        }
        let mut whole = b.swap_block(Block::new());
        let returned = match body.last() {
            Some(&Statement::Return { value }) => value,
            _ => None,
        };
        body.cull(body.len().saturating_sub(1)..);
        whole.append(&mut body);
        b.swap_block(whole);
        let value = self.extend_result(&mut b, returned, outputs);
        b.push(Statement::Return { value });
        b.function.body = b.swap_block(Block::new());

        let overrides = facts.workgroup_size_ids.map(|id| {
            let mut declared = self.new.overrides.iter();
            let (handle, _) = declared.find(|(_, declared)| id.is_some() && declared.id == id)?;
            Some(
                self.new
                    .global_expressions
                    .append(Expression::Override(handle), Span::UNDEFINED),
            )
        });
        self.new.entry_points.push(EntryPoint {
            name: old.name.clone(),
            stage: old.stage,
            early_depth_test: old.early_depth_test,
            workgroup_size: old.workgroup_size,
            workgroup_size_overrides: overrides.iter().any(Option::is_some).then_some(overrides),
            function: b.function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        Ok(())
    }

    /// The entry point's result with `more` members, each with the pointer to its value.
    fn extend_result(
        &mut self,
        b: &mut Builder,
        returned: Option<Value>,
        more: Vec<(StructMember, Value)>,
    ) -> Option<Value> {
        if more.is_empty() {
            return returned;
        }
        let (mut members, mut components) = (Vec::new(), Vec::new());
        if let (Some(returned), Some(result)) = (returned, &b.function.result)
            && let TypeInner::Struct { members: old, .. } = &self.new.types[result.ty].inner
        {
            members.clone_from(old);
            components.extend((0..old.len() as u32).map(|index| b.part(returned, index)));
        }
        for (member, pointer) in more {
            members.push(member);
            components.push(b.add(Expression::Load { pointer }));
        }
        let mut span = 0;
        for member in &mut members {
            member.offset = span;
            span += self.new.types[member.ty]
                .inner
                .size(self.new.to_ctx())
                .next_multiple_of(16);
        }
        let ty = add_type(&mut self.new, TypeInner::Struct { members, span });
        b.function.result = Some(FunctionResult { ty, binding: None });
        Some(b.add(Expression::Compose { ty, components }))
    }
}
