//! The binding numbers that the source leaves open. `docs/glsl.md` promises how they are chosen.

use naga::ResourceBinding;

use super::globals::Storage;
use super::*;
use crate::types::Class;

/// From the binding of a `sampler2D` to that of its sampler. Fixed, so that all stages agree.
const SAMPLER_DISTANCE: u32 = 500;

/// OpenGL numbers each of these from 0.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Uniform,
    Buffer,
    Image,
    Texture,
    Sampler,
}

impl Lowerer<'_, '_> {
    pub(super) fn assign_bindings(&mut self) {
        let kind = |global: &Global<'_>| match (
            global.storage,
            self.opaque_type(global).map(|it| it.class),
        ) {
            (Storage::Uniform, _) => Some(Kind::Uniform),
            (Storage::Buffer, _) => Some(Kind::Buffer),
            (_, Some(Class::Image)) => Some(Kind::Image),
            (_, Some(Class::Sampler)) => Some(Kind::Sampler),
            (_, class) => class.map(|_| Kind::Texture),
        };
        let resources = Vec::from_iter(
            self.globals
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, kind(it)?))),
        );
        let given =
            |global: &Global<'_>| Some((global.layout.set.unwrap_or(0), global.layout.binding?));
        let is_texture = |&&(_, kind): &&(usize, Kind)| kind == Kind::Texture;
        let textures = FxHashSet::from_iter(
            resources
                .iter()
                .filter(is_texture)
                .filter_map(|&(at, _)| given(&self.globals[at])),
        );
        // A sampler at the binding of a texture is placed as if the two were one `sampler2D`.
        let is_partner = |global: &Global<'_>, kind| {
            kind == Kind::Sampler && given(global).is_some_and(|it| textures.contains(&it))
        };

        let mut owners = FxHashMap::default();
        for &(at, kind) in &resources {
            let global = &mut self.globals[at];
            let kept = given(global).filter(|&it| {
                !is_partner(global, kind) && *owners.entry(it).or_insert(kind) == kind
            });
            global.bindings[0] = kept.map(|(group, binding)| ResourceBinding { group, binding });
        }
        // For each binding that is taken, a later one from which to go on counting by one.
        let mut taken = FxHashMap::from_iter(owners.into_keys().map(|key| (key, key.1)));
        let mut take = |group: u32, first: u32, step: u32| {
            let mut binding = taken
                .get(&(group, first))
                .filter(|_| step == 1)
                .map_or(first, |&last| last);
            while taken.contains_key(&(group, binding)) {
                binding = binding.wrapping_add(step);
            }
            taken.insert((group, binding), binding);
            taken.extend((step == 1).then_some(((group, first), binding)));
            ResourceBinding { group, binding }
        };
        // The stages of a pipeline are compiled apart, and must not choose the same numbers.
        let first = match self.source.stage {
            Stage::Vertex => 100,
            Stage::Fragment => 200,
            Stage::Compute => 0,
        };
        for &(at, kind) in &resources {
            let global = &mut self.globals[at];
            if global.bindings[0].is_none() && !is_partner(global, kind) {
                global.bindings[0] = Some(take(global.layout.set.unwrap_or(0), first, 1));
            }
        }
        let mut samplers = FxHashMap::default();
        for &(at, kind) in &resources {
            let global = &self.globals[at];
            let (which, texture) = match self.opaque_type(global) {
                _ if is_partner(global, kind) => (0, given(global)),
                Some(opaque) if opaque.class == Class::Combined && !opaque.is_multisampled => {
                    (1, global.bindings[0].map(|own| (own.group, own.binding)))
                }
                _ => continue,
            };
            self.globals[at].bindings[which] = texture.map(|key @ (group, binding)| {
                *samplers.entry(key).or_insert_with(|| {
                    take(
                        group,
                        binding.wrapping_add(SAMPLER_DISTANCE),
                        SAMPLER_DISTANCE,
                    )
                })
            });
        }
    }

    /// Notes the blocks in use that share a binding.
    pub(super) fn note_aliases(&mut self) {
        let mut users = FxHashMap::default();
        for id in self.global_ids() {
            if let Global {
                memory: Some(_),
                bindings: [Some(binding), _],
                ..
            } = self.globals[id.index()]
                && let Some(other) = users.insert(binding, id)
            {
                self.note(Fact::Aliased(id));
                self.note(Fact::Aliased(other));
            }
        }
    }
}
