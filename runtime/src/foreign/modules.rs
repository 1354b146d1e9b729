//! The modules that another compiler is given. It matches varyings by location and sets overrides
//! late, so GLSL is linked and specialized first.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Shader;
use crate::error::Failure;
use crate::frontend::{Specialization, Validated, relocated};
use crate::resolve::Resolver;

pub(super) struct Prepared {
    parsed: Arc<Validated>,
    changed: Option<naga::Module>,
}

impl Prepared {
    pub fn module(&self) -> &naga::Module {
        self.changed.as_ref().unwrap_or(self.parsed.module())
    }
}

pub(super) fn prepare<'a>(
    resolver: &Resolver,
    shaders: &[Shader],
    overrides: impl Fn(usize) -> Option<&'a BTreeMap<String, f64>>,
) -> Result<Vec<Prepared>, Failure> {
    let mut all = Vec::<Prepared>::new();
    for (index, shader) in shaders.iter().enumerate() {
        let constants = overrides(index).unwrap_or(Specialization::NONE.constants);
        let parsed = resolver.validated(
            &shader.content,
            Specialization {
                constants,
                is_portable: true,
            },
        );
        let parsed = parsed.map_err(|failure| failure.in_shader(shader))?;
        let mut changed = all
            .last()
            .map(|previous| relocated(&previous.parsed, &parsed))
            .transpose()?
            .flatten();
        // Setting one now would change nothing, so it must be an error.
        if overrides(index).is_none()
            && shader.content.source.glsl().is_some()
            && !parsed.module().overrides.is_empty()
        {
            changed
                .get_or_insert_with(|| parsed.module().clone())
                .overrides
                .clear();
        }
        all.push(Prepared { parsed, changed });
    }
    Ok(all)
}
