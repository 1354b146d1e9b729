//! Takes out of a pipeline layout what cannot matter to one of its stages.
//!
//! A layout is part of a request's key. But a skinned mesh only adds a binding for its vertex shader, and
//! a material only adds some for its fragment shader, so the other stage would be compiled to the same code.

use crate::abi::{BindingLayout, BindingPlace, Description, PipelineLayout};

/// Shortens each group as far as `module` allows, if that leaves all its bindings in their places.
pub fn narrow(layout: &mut PipelineLayout, module: &naga::Module, abi: &Description) {
    let globals = module.global_variables.iter();
    let mut declared = Vec::from_iter(globals.filter_map(|(_, global)| global.binding));
    declared.sort_unstable();
    let is_declared = |&BindingLayout { group, binding, .. }: &BindingLayout| {
        (declared.binary_search(&naga::ResourceBinding { group, binding })).is_ok()
    };
    let places = |layout: &PipelineLayout| {
        let mut places = Vec::<BindingPlace>::new();
        abi.lay_out(layout, &mut places);
        places.retain(|place| is_declared(&place.layout));
        places
    };
    // The last group goes first, since its dynamic offsets follow those of the others.
    let mut end = layout.bindings().len();
    while let Some(last) = layout.bindings()[..end].last() {
        let all = layout.bindings();
        let start = all.partition_point(|it| it.group < last.group);
        let kept = all[start..end].iter().rposition(is_declared);
        let kept_end = kept.map_or(start, |at| start + at + 1);
        let others = all[..kept_end].iter().chain(&all[end..]).copied();
        if kept_end < end
            && let Ok(narrower) = PipelineLayout::new(others, layout.immediate_bytes())
            && places(&narrower) == places(layout)
        {
            *layout = narrower;
        }
        end = start;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::{BindingKind, Radv};

    /// A group is a word, with a letter for each binding: a buffer, one with a dynamic offset, or a texture.
    /// The module declares those in upper case.
    fn narrowed(groups: &str, abi: Description) -> Vec<usize> {
        let (mut text, mut bindings) = (String::new(), Vec::new());
        for (group, letters) in (0..).zip(groups.split(' ')) {
            for (binding, letter) in (0..).zip(letters.chars()) {
                let buffer = BindingLayout::new(group, binding, BindingKind::UniformBuffer);
                bindings.push(match letter.to_ascii_lowercase() {
                    'b' => buffer,
                    'd' => buffer.with_dynamic_offset(),
                    _ => BindingLayout::new(group, binding, BindingKind::Texture),
                });
                if letter.is_ascii_uppercase() {
                    text += &format!(
                        "@group({group}) @binding({binding}) var<uniform> v{group}{binding}: u32;"
                    );
                }
            }
        }
        let mut layout = PipelineLayout::new(bindings, 0).unwrap();
        narrow(
            &mut layout,
            &naga::front::wgsl::parse_str(&text).unwrap(),
            &abi,
        );
        let in_group = |group| {
            layout
                .bindings()
                .iter()
                .filter(|it| it.group == group)
                .count()
        };
        (0..groups.split(' ').count() as u32)
            .map(in_group)
            .collect()
    }

    #[test]
    fn a_binding_stays_if_it_decides_the_place_of_another() {
        let mut radv = Radv::default();
        radv.texture_bytes = 64;
        for (groups, ours, under_radv) in [
            ("bBbt bt", [2, 0], [2, 0]),
            ("Bd Bd", [1, 1], [1, 1]),
            ("Bd D", [2, 1], [2, 1]),
            ("BTb T", [2, 1], [3, 1]),
            ("TBt b", [2, 0], [3, 0]),
        ] {
            assert_eq!(narrowed(groups, Description::Hotshade), ours, "{groups}");
            assert_eq!(
                narrowed(groups, Description::Radv(radv)),
                under_radv,
                "{groups}"
            );
        }
    }
}
