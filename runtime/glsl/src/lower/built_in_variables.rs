//! The variables and constants whose names start with `gl_`.

use naga::BuiltIn as B;

use super::globals::Storage::{self, Input, Output};
use super::qualifiers::Layout;
use super::*;
use crate::syntax::InterfaceBlock;

pub struct BuiltIn {
    /// Its spellings, without `gl_`.
    names: &'static str,
    stages: &'static [Stage],
    storage: Storage,
    pub element: Type,
    /// Its greatest length if it is an array, and otherwise zero.
    length: u32,
    /// `None` for a colour, which has a location.
    pub role: Option<B>,
}

const VERTEX: &[Stage] = &[Stage::Vertex];
const FRAGMENT: &[Stage] = &[Stage::Fragment];
const COMPUTE: &[Stage] = &[Stage::Compute];
const DRAWING: &[Stage] = &[Stage::Vertex, Stage::Fragment];
const WITH_LANES: &[Stage] = &[Stage::Fragment, Stage::Compute];
const VEC4: Type = Type::vector(Scalar::F32, 4);
const VEC3: Type = Type::vector(Scalar::F32, 3);
const UVEC3: Type = Type::vector(Scalar::U32, 3);
const POSITION: B = B::Position { invariant: false };

const fn row(
    names: &'static str,
    stages: &'static [Stage],
    storage: Storage,
    element: Type,
    length: u32,
    role: Option<B>,
) -> BuiltIn {
    BuiltIn {
        names,
        stages,
        storage,
        element,
        length,
        role,
    }
}

#[rustfmt::skip]
static VARIABLES: &[BuiltIn] = &[
    row("Position", VERTEX, Output, VEC4, 0, Some(POSITION)),
    row("PointSize", VERTEX, Output, Type::FLOAT, 0, Some(B::PointSize)),
    row("ClipDistance", VERTEX, Output, Type::FLOAT, 8, Some(B::ClipDistances)),
    row("CullDistance", VERTEX, Output, Type::FLOAT, 8, Some(B::CullDistance)),
    row("VertexIndex VertexID", VERTEX, Input, Type::INT, 0, Some(B::VertexIndex)),
    row("InstanceIndex InstanceID InstanceIDARB", VERTEX, Input, Type::INT, 0, Some(B::InstanceIndex)),
    row("BaseVertex BaseVertexARB", VERTEX, Input, Type::INT, 0, Some(B::BaseVertex)),
    row("BaseInstance BaseInstanceARB", VERTEX, Input, Type::INT, 0, Some(B::BaseInstance)),
    row("DrawID DrawIDARB", VERTEX, Input, Type::INT, 0, Some(B::DrawIndex)),
    row("ViewIndex", DRAWING, Input, Type::INT, 0, Some(B::ViewIndex)),
    row("FragCoord", FRAGMENT, Input, VEC4, 0, Some(POSITION)),
    row("FrontFacing", FRAGMENT, Input, Type::BOOL, 0, Some(B::FrontFacing)),
    row("PointCoord", FRAGMENT, Input, Type::vector(Scalar::F32, 2), 0, Some(B::PointCoord)),
    row("PrimitiveID", FRAGMENT, Input, Type::INT, 0, Some(B::PrimitiveIndex)),
    row("SampleID", FRAGMENT, Input, Type::INT, 0, Some(B::SampleIndex)),
    row("SampleMaskIn", FRAGMENT, Input, Type::INT, 1, Some(B::SampleMask)),
    row("BaryCoordEXT BaryCoordNV", FRAGMENT, Input, VEC3, 0, Some(B::Barycentric { perspective: true })),
    row("BaryCoordNoPerspEXT BaryCoordNoPerspNV", FRAGMENT, Input, VEC3, 0, Some(B::Barycentric { perspective: false })),
    row("FragDepth FragDepthEXT", FRAGMENT, Output, Type::FLOAT, 0, Some(B::FragDepth)),
    row("SampleMask", FRAGMENT, Output, Type::INT, 1, Some(B::SampleMask)),
    row("FragColor", FRAGMENT, Output, VEC4, 0, None),
    row("FragData", FRAGMENT, Output, VEC4, 8, None),
    row("NumWorkGroups", COMPUTE, Input, UVEC3, 0, Some(B::NumWorkGroups)),
    row("WorkGroupID", COMPUTE, Input, UVEC3, 0, Some(B::WorkGroupId)),
    row("LocalInvocationID", COMPUTE, Input, UVEC3, 0, Some(B::LocalInvocationId)),
    row("GlobalInvocationID", COMPUTE, Input, UVEC3, 0, Some(B::GlobalInvocationId)),
    row("LocalInvocationIndex", COMPUTE, Input, Type::UINT, 0, Some(B::LocalInvocationIndex)),
    row("NumSubgroups", COMPUTE, Input, Type::UINT, 0, Some(B::NumSubgroups)),
    row("SubgroupID", COMPUTE, Input, Type::UINT, 0, Some(B::SubgroupId)),
    row("SubgroupSize", WITH_LANES, Input, Type::UINT, 0, Some(B::SubgroupSize)),
    row("SubgroupInvocationID", WITH_LANES, Input, Type::UINT, 0, Some(B::SubgroupInvocationId)),
];

/// Those that follow from others, and the constants. A limit is Hotshade's own where it has one,
/// and otherwise the least that GLSL 4.60 allows.
fn formula(name: &str) -> Option<&'static str> {
    Some(match name {
        "SubgroupLtMask" => "lanesBelow(gl_SubgroupInvocationID)",
        "SubgroupLeMask" => "lanesBelow(gl_SubgroupInvocationID + 1u)",
        "SubgroupEqMask" => "gl_SubgroupLeMask ^ gl_SubgroupLtMask",
        "SubgroupGeMask" => "lanesBelow(gl_SubgroupSize) ^ gl_SubgroupLtMask",
        "SubgroupGtMask" => "lanesBelow(gl_SubgroupSize) ^ gl_SubgroupLeMask",
        "MaxComputeWorkGroupCount" => "ivec3(65535)",
        "MaxComputeWorkGroupSize" => "ivec3(1024, 1024, 64)",
        "MinProgramTexelOffset" => "-8",
        "MaxProgramTexelOffset" => "7",
        "SemanticsRelaxed" | "StorageSemanticsNone" => "0",
        "MaxDualSourceDrawBuffersEXT" | "ScopeDevice" => "1",
        "ScopeWorkgroup" | "SemanticsAcquire" => "2",
        "ScopeSubgroup" => "3",
        "MaxSamples" | "ScopeInvocation" | "SemanticsRelease" => "4",
        "ScopeQueueFamily" => "5",
        "MaxDrawBuffers"
        | "MaxTextureCoords"
        | "MaxTextureUnits"
        | "MaxLights"
        | "MaxClipPlanes"
        | "MaxClipDistances"
        | "MaxCullDistances"
        | "MaxCombinedClipAndCullDistances"
        | "MaxImageUnits"
        | "MaxComputeImageUniforms"
        | "MaxFragmentImageUniforms"
        | "SemanticsAcquireRelease" => "8",
        "MaxVertexAttribs"
        | "MaxTextureImageUnits"
        | "MaxVertexTextureImageUnits"
        | "MaxComputeTextureImageUnits" => "16",
        "MaxVaryingVectors" | "MaxVertexOutputVectors" | "MaxFragmentInputVectors" => "32",
        "StorageSemanticsBuffer" => "0x40",
        "MaxCombinedTextureImageUnits" => "96",
        "MaxVaryingComponents"
        | "MaxVaryingFloats"
        | "MaxVertexOutputComponents"
        | "MaxFragmentInputComponents" => "128",
        "MaxVertexUniformVectors" | "MaxFragmentUniformVectors" | "StorageSemanticsShared" => "256",
        "MaxVertexUniformComponents"
        | "MaxFragmentUniformComponents"
        | "MaxComputeUniformComponents" => "1024",
        "StorageSemanticsImage" => "0x800",
        "StorageSemanticsOutput" => "0x1000",
        "SemanticsMakeAvailable" => "0x2000",
        "SemanticsMakeVisible" => "0x4000",
        "SemanticsVolatile" => "0x8000",
        _ => return None,
    })
}

/// What to write in place of one that Hotshade lacks.
fn replacement(name: &str) -> Option<&'static str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    Some(match name {
        "Layer" | "ViewportIndex" => {
            "draw to each layer or viewport by itself, or use `gl_ViewIndex`"
        }
        "HelperInvocation" => "test `gl_SampleMaskIn[0] == 0`",
        "SamplePosition" | "NumSamples" | "DepthRange" | "DeviceIndex" | "ShadingRateEXT" => {
            "pass it in a uniform"
        }
        "ClipDistance" | "CullDistance" => "pass the distance in a varying",
        "SubgroupSize" | "SubgroupInvocationID" => "only fragment and compute shaders have it here",
        "Vertex" | "Normal" | "Color" | "SecondaryColor" | "FogCoord" | "FogFragCoord"
        | "TexCoord" | "ClipVertex" => "declare an input or an output of your own",
        _ if starts(&[
            "MultiTexCoord",
            "FrontColor",
            "BackColor",
            "FrontSecondary",
            "BackSecondary",
        ]) =>
        {
            "declare an input or an output of your own"
        }
        _ if starts(&[
            "ModelView",
            "Projection",
            "Texture",
            "Normal",
            "Light",
            "FrontM",
            "BackM",
            "FrontLight",
            "BackLight",
            "Fog",
            "ClipPlane",
            "EyePlane",
            "ObjectPlane",
        ]) =>
        {
            "there is no fixed-function state, so declare a uniform of your own"
        }
        _ => return None,
    })
}

impl<'a> Lowerer<'a, '_> {
    /// The variable for a built-in of this stage. It is declared when it is first named.
    pub(super) fn built_in_global(&mut self, name: &'a str) -> Option<GlobalId> {
        let (short, stage) = (name.strip_prefix("gl_")?, self.source.stage);
        let row = VARIABLES.iter().find(|row| {
            row.stages.contains(&stage) && row.names.split(' ').any(|it| it == short)
        })?;
        let is_row = |id: &&GlobalId| {
            self.globals[id.index()]
                .built_in
                .is_some_and(|known| std::ptr::eq(known, row))
        };
        if let Some(&known) = self.interface.built_ins.iter().find(is_row) {
            return Some(known);
        }
        let ty = if row.length > 0 {
            self.types.array_of(row.element, Length::Fixed(row.length))
        } else {
            row.element
        };
        let global = Global {
            built_in: Some(row),
            awaits_size: row.length > 1,
            ..Global::new(name, ty, row.storage, self.span)
        };
        let id = self.add_global(global);
        self.interface.built_ins.push(id);
        Some(id)
    }

    pub(super) fn built_in_variable(&mut self, name: Symbol) -> Result<Operand<'a>> {
        let text = self.text(name);
        if let Some(id) = self
            .interface
            .by_name
            .get(name)
            .or_else(|| self.built_in_global(text))
        {
            self.interface.by_name.set(name, Some(id));
            return self.global_place(id);
        }
        let short = text.strip_prefix("gl_").unwrap_or("");
        if short == "WorkGroupSize" {
            self.require_stage(Stage::Compute, "`gl_WorkGroupSize`")?;
            let size = self.workgroup_size()?;
            Ok(self.folded(Numeric::vector(Scalar::U32, 3), &[], |axis| {
                size[axis].into()
            }))
        } else if let Some(formula) = formula(short) {
            self.formula(formula, Numeric::vector(Scalar::U32, 1), &[])
        } else if let Some(instead) = replacement(short) {
            self.unsupported(format_args!("`{text}`"), instead)
        } else if VARIABLES
            .iter()
            .any(|row| row.names.split(' ').any(|it| it == short))
        {
            self.invalid(format!("a shader of this stage has no `{text}`"))
        } else {
            self.invalid(format!("there is no variable `{text}`"))
        }
    }

    /// A built-in array is as long as its indices demand. `None` is an index that varies.
    pub(super) fn note_index(&mut self, id: GlobalId, index: Option<u64>) -> Result<()> {
        let global = &mut self.globals[id.index()];
        match (global.built_in, index) {
            (Some(BuiltIn { role: Some(_), .. }), None) if global.awaits_size => {
                let name = global.name;
                return self.invalid(format!(
                    "a variable index needs a declaration such as `out float {name}[2];`"
                ));
            }
            (Some(_), index) if !self.is_checking => {
                global.indices |= index.map_or(!0, |index| 1 << index)
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn redeclare_built_in(
        &mut self,
        name: Name,
        ty: Type,
        flags: Flags,
        layout: &Layout,
    ) -> Result<()> {
        let text = self.text(name.symbol);
        let Some(id) = self.built_in_global(text) else {
            // One that Hotshade lacks is reported where it is used.
            return match replacement(&text[3..]) {
                Some(_) => Ok(()),
                None => self.invalid(format!("a shader of this stage has no `{text}`")),
            };
        };
        let global = &mut self.globals[id.index()];
        (global.flags, global.layout) = (
            global.flags | (flags & (Flags::INVARIANT | Flags::PRECISE)),
            *layout,
        );
        match (self.types.array(ty), self.types.array(global.ty)) {
            (None, None) if ty == global.ty => {}
            (Some((element, Length::Open)), Some((own, _))) if element == own => {}
            (Some((element, Length::Fixed(length))), Some((own, Length::Fixed(most))))
                if element == own && length <= most =>
            {
                (global.ty, global.awaits_size) = (ty, false);
            }
            _ => {
                let own = global.ty;
                return self.invalid(format!("`{text}` is `{}`", self.show(own)));
            }
        }
        Ok(())
    }

    pub(super) fn redeclare_per_vertex(&mut self, block: &InterfaceBlock<'a>) -> Result<()> {
        self.require_stage(Stage::Vertex, "`gl_PerVertex`")?;
        for members in block.members {
            let base = self.specified_type(&members.ty)?;
            for declarator in members.declarators {
                let ty = self.variable_type(base, declarator)?;
                if !self.text(declarator.name.symbol).starts_with("gl_") {
                    return self.invalid("`gl_PerVertex` has no such member");
                }
                self.redeclare_built_in(
                    declarator.name,
                    ty,
                    members.qualifiers.flags,
                    &Layout::default(),
                )?;
            }
        }
        Ok(())
    }
}
