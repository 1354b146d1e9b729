//! The modules that another compiler is given. It matches varyings by location and sets overrides
//! late, so GLSL is linked and specialized first.

use std::sync::Arc;

use super::{Compiler, Order};
use crate::error::Failure;
use crate::frontend::{Module, Specialization, Validated, relocated};
use crate::resolve::Resolver;

/// The valid module of each of the order's shaders.
pub(super) fn prepare<C: Compiler>(
    resolver: &Resolver,
    order: &Order<C::State>,
) -> Result<Vec<Arc<Module>>, Failure> {
    let (mut all, mut previous) = (Vec::new(), None::<Arc<Validated>>);
    for (index, shader) in order.shaders.iter().enumerate() {
        let in_shader = |failure: Failure| failure.in_shader(shader);
        if shader.content.source.glsl().is_none() {
            let module = resolver.valid_module(&shader.content).map_err(in_shader)?;
            all.push(module.clone());
            previous = None;
            continue;
        }
        let overrides = C::overrides(&order.state, index);
        let specialization = Specialization {
            constants: overrides.unwrap_or(Specialization::NONE.constants),
            is_portable: true,
        };
        let parsed = resolver.validated(&shader.content, specialization);
        let parsed = parsed.map_err(in_shader)?;
        let linked = previous.map(|previous| relocated(&previous, &parsed));
        let mut changed = linked.transpose()?.flatten();
        // Setting one now would change nothing, so it must be an error.
        if overrides.is_none() && !parsed.module().overrides.is_empty() {
            let module = changed.get_or_insert_with(|| naga::Module::clone(parsed.module()));
            module.overrides.clear();
        }
        all.push(match changed {
            Some(module) => Module::new(module, true).into(),
            None => parsed.module().clone(),
        });
        previous = Some(parsed);
    }
    Ok(all)
}
