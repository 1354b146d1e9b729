//! Versions, profiles and extensions.
//!
//! What a later version or an extension adds is there for every shader. Only the rules that change
//! what a shader means, or that a portable shader must keep, depend on the dialect.

const DESKTOP_VERSIONS: [u32; 13] = [
    110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460,
];
const ES_VERSIONS: [u32; 4] = [100, 300, 310, 320];

/// Those whose macros are defined, without `GL_`. `docs/glsl.md` names the parts that are missing.
const EXTENSIONS: &str = "\
    AMD_gpu_shader_half_float AMD_gpu_shader_int16 ARB_arrays_of_arrays ARB_compute_shader \
    ARB_conservative_depth ARB_derivative_control ARB_draw_buffers ARB_draw_instanced \
    ARB_enhanced_layouts ARB_explicit_attrib_location ARB_explicit_uniform_location \
    ARB_fragment_coord_conventions ARB_gpu_shader5 ARB_gpu_shader_fp64 ARB_gpu_shader_int64 \
    ARB_separate_shader_objects ARB_shader_bit_encoding ARB_shader_draw_parameters \
    ARB_shader_group_vote ARB_shader_image_load_store ARB_shader_image_size \
    ARB_shader_storage_buffer_object ARB_shader_texture_image_samples ARB_shader_texture_lod \
    ARB_shading_language_420pack ARB_shading_language_include ARB_shading_language_packing \
    ARB_texture_cube_map_array ARB_texture_gather ARB_texture_multisample ARB_texture_query_levels \
    ARB_texture_rectangle ARB_uniform_buffer_object EXT_blend_func_extended \
    EXT_control_flow_attributes EXT_debug_printf EXT_draw_buffers EXT_frag_depth \
    EXT_fragment_shader_barycentric EXT_gpu_shader5 EXT_integer_dot_product EXT_multiview \
    EXT_nonuniform_qualifier EXT_null_initializer EXT_samplerless_texture_functions \
    EXT_scalar_block_layout EXT_shader_16bit_storage EXT_shader_8bit_storage \
    EXT_shader_atomic_float EXT_shader_atomic_int64 EXT_shader_explicit_arithmetic_types \
    EXT_shader_explicit_arithmetic_types_float16 EXT_shader_explicit_arithmetic_types_float32 \
    EXT_shader_explicit_arithmetic_types_float64 EXT_shader_explicit_arithmetic_types_int16 \
    EXT_shader_explicit_arithmetic_types_int32 EXT_shader_explicit_arithmetic_types_int64 \
    EXT_shader_explicit_arithmetic_types_int8 EXT_shader_implicit_conversions EXT_shader_integer_mix \
    EXT_shader_io_blocks EXT_shader_subgroup_extended_types_float16 \
    EXT_shader_subgroup_extended_types_int16 EXT_shader_subgroup_extended_types_int64 \
    EXT_shader_subgroup_extended_types_int8 EXT_shader_texture_lod EXT_shadow_samplers \
    EXT_terminate_invocation EXT_texture_array EXT_texture_cube_map_array \
    GOOGLE_cpp_style_line_directive GOOGLE_include_directive KHR_memory_scope_semantics \
    KHR_shader_subgroup_arithmetic KHR_shader_subgroup_ballot KHR_shader_subgroup_basic \
    KHR_shader_subgroup_clustered KHR_shader_subgroup_quad KHR_shader_subgroup_shuffle \
    KHR_shader_subgroup_shuffle_relative KHR_shader_subgroup_vote OES_shader_io_blocks \
    OES_standard_derivatives OES_texture_3D OES_texture_cube_map_array";

#[derive(Clone, Copy)]
pub struct Dialect {
    pub version: u32,
    pub profile: Profile,
    /// Whether an extension that brings implicit conversions was named.
    enables_conversions: bool,
    enables_continuations: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Core,
    Compatibility,
    Es,
    /// There was no `#version`, or it is from before there were profiles.
    None,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            version: 450,
            profile: Profile::None,
            enables_conversions: false,
            enables_continuations: false,
        }
    }
}

impl Dialect {
    pub fn is_version(number: u32) -> bool {
        DESKTOP_VERSIONS.contains(&number) || ES_VERSIONS.contains(&number)
    }

    /// `None` if that version has no such profile.
    pub fn new(version: u32, profile: Option<&str>) -> Option<Self> {
        let profile = match (profile, ES_VERSIONS.contains(&version)) {
            (Some("es"), true) => Profile::Es,
            (None, true) if version == 100 => Profile::Es,
            (None, false) if version < 150 => Profile::None,
            (None | Some("core"), false) => Profile::Core,
            (Some("compatibility"), false) => Profile::Compatibility,
            _ => return None,
        };
        Some(Self {
            version,
            profile,
            ..Self::default()
        })
    }

    pub fn enable(&mut self, extension: &str) {
        self.enables_continuations |= extension == "GL_ARB_shading_language_420pack";
        self.enables_conversions |= extension == "GL_EXT_shader_implicit_conversions"
            || extension.starts_with("GL_EXT_shader_explicit_arithmetic_types");
    }

    pub fn has_implicit_conversions(self) -> bool {
        self.enables_conversions || (self.profile != Profile::Es && self.version > 110)
    }

    pub fn has_continuations(self) -> bool {
        self.enables_continuations
            || self.version
                >= if self.profile == Profile::Es {
                    300
                } else {
                    420
                }
    }

    /// What `#line n` adds to `n` for the next line.
    pub fn line_bias(self) -> i64 {
        (self.profile != Profile::Es && self.version < 330).into()
    }

    /// Whether `name` is a macro that is predefined as 1.
    pub fn defines(self, name: &str) -> bool {
        match name.strip_prefix("GL_") {
            None => false,
            Some("ES" | "es_profile") => self.profile == Profile::Es,
            Some("FRAGMENT_PRECISION_HIGH") => self.profile == Profile::Es || self.version >= 130,
            Some("core_profile") => matches!(self.profile, Profile::Core | Profile::Compatibility),
            Some("compatibility_profile") => self.profile == Profile::Compatibility,
            Some(extension) => EXTENSIONS.split(' ').any(|known| known == extension),
        }
    }
}
