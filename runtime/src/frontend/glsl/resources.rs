//! What `rewrite` tells `patch`, and the numbers of the bindings that the source leaves open.

use naga::{MemoryDecorations, ResourceBinding, ShaderStage, StorageAccess, StorageFormat};
use rustc_hash::{FxHashMap, FxHashSet};

use super::opaque::{Class, OpaqueType};

/// From the binding of a `sampler2D` to that of its sampler. Fixed, so that all stages agree.
const SAMPLER_DISTANCE: u32 = 500;

#[derive(Default)]
pub(super) struct Facts {
    /// In the text that naga sees, a resource's `binding` is its index here.
    pub resources: Vec<Resource>,
    /// The specialization constant that each dimension of the workgroup follows.
    pub workgroup_size_ids: [Option<u16>; 3],
}

pub(super) struct Resource {
    pub name: Option<String>,
    pub kind: Kind,
    pub group: u32,
    pub binding: Option<u32>,
    pub access: StorageAccess,
    pub decorations: MemoryDecorations,
}

pub(super) enum Kind {
    Uniform(Block),
    Storage(Block),
    PushConstant(Block),
    Opaque(OpaqueType, Option<StorageFormat>),
}

pub(super) struct Block {
    pub packing: Packing,
    /// Each member's `offset` and `align` qualifiers.
    pub placements: Vec<(Option<u32>, Option<u32>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    Std140,
    Std430,
    Scalar,
}

impl Kind {
    /// OpenGL numbers each of these kinds from 0.
    fn namespace(&self) -> u8 {
        match self {
            Self::Uniform(_) | Self::PushConstant(_) => 0,
            Self::Storage(_) => 1,
            Self::Opaque(ty, _) if ty.class == Class::Image => 2,
            Self::Opaque(..) => 3,
        }
    }

    fn has_own_sampler(&self) -> bool {
        matches!(self, Self::Opaque(ty, _) if ty.class == Class::Combined && !ty.multisampled)
    }
}

/// For each resource, its binding and that of its own sampler.
pub(super) fn assign_bindings(
    resources: &[Resource],
    stage: ShaderStage,
) -> Vec<[Option<ResourceBinding>; 2]> {
    let mut owners = FxHashMap::default();
    let mut bindings = Vec::from_iter(resources.iter().map(|resource| {
        let (group, namespace) = (resource.group, resource.kind.namespace());
        let binding = resource
            .binding
            .filter(|&binding| *owners.entry((group, binding)).or_insert(namespace) == namespace);
        [
            binding.map(|binding| ResourceBinding { group, binding }),
            None,
        ]
    }));
    let mut taken = FxHashSet::from_iter(owners.into_keys());
    let mut take = |group: u32, mut binding: u32, step: u32| {
        while !taken.insert((group, binding)) {
            binding = binding.wrapping_add(step);
        }
        ResourceBinding { group, binding }
    };
    // The stages of a pipeline are compiled apart, and must not choose the same numbers.
    let first = match stage {
        ShaderStage::Vertex => 100,
        ShaderStage::Fragment => 200,
        _ => 0,
    };
    for (resource, [own, _]) in resources.iter().zip(&mut bindings) {
        if own.is_none() && !matches!(resource.kind, Kind::PushConstant(_)) {
            *own = Some(take(resource.group, first, 1));
        }
    }
    let mut samplers = FxHashMap::default();
    for (resource, [own, sampler]) in resources.iter().zip(&mut bindings) {
        if let Some(own) = own.filter(|_| resource.kind.has_own_sampler()) {
            let wanted = own.binding.wrapping_add(SAMPLER_DISTANCE);
            let new = || take(own.group, wanted, SAMPLER_DISTANCE);
            *sampler = Some(*samplers.entry(own).or_insert_with(new));
        }
    }
    bindings
}
