//! What Hotshade's own compiler would be asked for a pipeline, on the RADV route or from a log.

use hotshade::abi::PipelineLayout;
use hotshade::{Request, Shader, Target};

use super::{Kind, Layout, State};
use crate::native::convert;

/// One for each stage, or none if Hotshade lacks one of the layout's kinds of binding.
pub(crate) fn requests(state: &State, shaders: &[Shader], target: Target) -> Vec<Request> {
    let State { kind, checks } = state;
    let layout = kind.layout().map(pipeline_layout);
    if let Some(None) = layout {
        return Vec::new();
    }
    let stages = kind.entries().zip(shaders).zip(checks).enumerate();
    Vec::from_iter(stages.map(|(at, ((entry, shader), checks))| {
        let mut request = Request::new(shader, target).bounds_checks(checks.bounds_checks);
        if let Some(name) = &entry.name {
            request = request.entry_point(name);
        }
        if let Some(Some(layout)) = &layout {
            request = request.layout(layout.clone());
        }
        for (key, &value) in &entry.overrides {
            request = request.override_value(key, value);
        }
        match kind {
            Kind::Compute(it) => request.zero_workgroup_memory(it.zeroes_workgroup_memory),
            Kind::Render(it) if at == 0 => {
                request.vertex_attributes(convert::attributes(&it.hal_buffers()))
            }
            Kind::Render(it) => request
                .color_targets(it.targets.iter().map(convert::color_target))
                .alpha_to_coverage(it.multisample.alpha_to_coverage_enabled),
        }
    }))
}

fn pipeline_layout(layout: &Layout) -> Option<PipelineLayout> {
    let mut bindings = Vec::with_capacity(layout.groups.iter().map(Vec::len).sum());
    for (group, entries) in (0..).zip(&*layout.groups) {
        for entry in entries {
            bindings.push(convert::binding(group, entry)?);
        }
    }
    PipelineLayout::new(bindings, layout.immediate_bytes).ok()
}
