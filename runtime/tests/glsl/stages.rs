//! The inputs and outputs of vertex and fragment shaders.

use hotshade::abi::{ColorTarget, TextureFormat, ViewDimension};
use hotshade_device::{Draw, TextureDescription, TextureDimension, Vertices};

use crate::*;

/// A triangle that covers the target, and whose index must be signed to do so.
const COVER: &str =
    "gl_Position = vec4(gl_VertexID - 1 < 0 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);";

/// Draws to two pixels side by side. Each vertex has the floats from 1 to 8.
fn draw(vertex: &str, fragment: &str) -> Vec<f32> {
    let shaders = [
        (Language::GlslVertex, vertex),
        (Language::GlslFragment, fragment),
    ];
    let [vertex, fragment] = shaders.map(|(language, text)| Shader::new(language, text));
    let [alone, linked] = [false, true].map(|links| try_draw(&vertex, &fragment, links).unwrap());
    assert_eq!(alone, linked);
    linked
}

fn try_draw(vertex: &Shader, fragment: &Shader, links: bool) -> Result<Vec<f32>, String> {
    let format = TextureFormat::Rgba32Float;
    let fragment = Request::new(fragment, TARGET).color_targets([Some(ColorTarget::new(format))]);
    let fragment = direct::compile(&fragment).unwrap();
    let mut vertex = Request::new(vertex, TARGET);
    if links {
        vertex = vertex.linked_to(Some(&fragment));
    }
    let vertex = direct::compile(&vertex).map_err(|error| error.to_string())?;
    let mut device = Emulator::new(TARGET);
    let [vertex, fragment] = [&vertex, &fragment].map(|stage| {
        (
            device
                .load(stage.code_object(), stage.reflection())
                .unwrap(),
            stage.reflection(),
        )
    });
    let description = TextureDescription::new(TextureDimension::D2, format, [2, 1, 1]);
    let texture = device.create_texture(&description).unwrap();
    let view = device
        .create_view(texture, &description.view(ViewDimension::D2))
        .unwrap();
    let mut pixels = vec![0; 32];
    device
        .write_texture(texture, &description.region(0), &pixels)
        .unwrap();
    let attributes = Vec::from_iter((0..24).map(|at| (at as f32 % 8.0 + 1.0).to_bits() as i32));
    let mut draw = Draw::new(vertex, Some(fragment));
    draw.color(0, view)
        .vertex_buffer(0, device.upload(&bytes(&attributes)).unwrap(), 96, 32);
    draw.run(&mut device, Vertices::direct(0..3, 0..1))
        .map_err(|error| error.to_string())?;
    device
        .read_texture(texture, &description.region(0), &mut pixels)
        .unwrap();
    Ok(words(&pixels)
        .into_iter()
        .map(|bits| f32::from_bits(bits as u32).round())
        .collect())
}

#[test]
fn varyings_of_every_shape_get_their_own_locations() {
    let varyings = |direction: &str| {
        format!(
            "{direction} float first; layout(location = 1) {direction} mat2 turn;
            {direction} Block {{ vec2 list[2]; flat float index; }} block; {direction} Bare {{ flat int bare; }};"
        )
    };
    let vertex = format!(
        "#version 330 core\n in vec2 a; in mat2 m; in float b; {}
        out gl_PerVertex {{ vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[]; }};
        void main() {{ {COVER} first = a.y; turn = m; block.list[1] = vec2(b); block.index = gl_VertexID + 20; bare = 9; }}",
        varyings("out")
    );
    let fragment = format!(
        "{} out vec4 color; void main() {{ color = vec4(first, turn[1].x, block.list[1].y, block.index + bare); }}",
        varyings("in")
    );
    assert_eq!(draw(&vertex, &fragment), [2., 5., 7., 29.].repeat(2));
}

#[test]
fn old_shaders_and_clip_distances() {
    let vertex = format!(
        "#version 120\n attribute vec3 a; varying vec3 v;
        void main() {{ {COVER} v = a; gl_ClipDistance[0] = 1; gl_ClipDistance[1] = gl_Position.x; }}"
    );
    let fragment = "varying vec3 v; void main() { gl_FragColor = vec4(v, 4); }";
    assert_eq!(draw(&vertex, fragment), [0., 0., 0., 0., 1., 2., 3., 4.]);
}

#[test]
fn the_sample_mask_is_read_and_written() {
    let fragment = "void main() { gl_FragData[0] = vec4(gl_SampleMaskIn[0] + 4); gl_SampleMask[0] = int(gl_FragCoord.x); }";
    let vertex = format!("void main() {{ {COVER} }}");
    assert_eq!(draw(&vertex, fragment), [0., 0., 0., 0., 5., 5., 5., 5.]);
}

#[test]
fn varyings_are_matched_by_name() {
    let vertex = format!(
        "out float extra; out vec2 tint; out Block {{ float a[2]; }} mine; out float glow;
        void main() {{ {COVER} extra = 9; tint = vec2(1, 2); mine.a[1] = 3; glow = 4; }}"
    );
    let fragment = "in float glow; in vec3 unused; in Block { float a[2]; } theirs; in vec2 tint; out vec4 color;
        void main() { color = vec4(tint, theirs.a[1], glow); }";
    assert_eq!(draw(&vertex, fragment), [1., 2., 3., 4.].repeat(2));
}

#[test]
fn a_pair_that_does_not_fit_names_the_varying() {
    let vertex = Shader::new(
        Language::GlslVertex,
        &format!("out vec3 uv; void main() {{ {COVER} uv = vec3(1); }}"),
    );
    for (input, wanted) in [
        (
            "in vec2 uv;",
            "`uv` is `vec2` in the fragment shader, but `vec3` in the vertex shader",
        ),
        (
            "\n#define uv st\nin vec3 st;",
            "reads `st`, which the vertex shader does not write",
        ),
    ] {
        let fragment = Shader::new(
            Language::GlslFragment,
            &format!("{input} void main() {{ gl_FragColor = uv.xxxx; }}"),
        );
        for links in [false, true] {
            let error = try_draw(&vertex, &fragment, links).unwrap_err();
            assert!(error.contains(wanted), "{error}");
        }
    }
}

#[test]
fn varyings_at_one_location_need_types_that_fit() {
    let vertex =
        format!("layout(location = 0) out vec3 uv; void main() {{ {COVER} uv = vec3(1); }}");
    for (ty, fits) in [
        ("float", true),
        ("vec3", true),
        ("vec4", false),
        ("ivec3", false),
    ] {
        let fragment = format!(
            "layout(location = 0) flat in {ty} st; void main() {{ gl_FragColor = vec4(st.x); }}"
        );
        let named = format!("reads `{ty} st` where the vertex shader writes `vec3 uv`");
        let unnamed = "at location 0, where the vertex shader writes 3 floats";
        for (links, refusal) in [(true, &*named), (false, unnamed)] {
            let drawn = try_draw(
                &Shader::new(Language::GlslVertex, &vertex),
                &Shader::new(Language::GlslFragment, &fragment),
                links,
            );
            assert!(
                drawn.map_or_else(|error| !fits && error.contains(refusal), |_| fits),
                "{ty}"
            );
        }
    }
}

#[test]
fn stages_of_which_one_has_locations_must_be_linked() {
    let glsl_vertex = |outputs: &str| {
        Shader::new(
            Language::GlslVertex,
            &format!("{outputs} void main() {{ {COVER} a = 1; b = 2; }}"),
        )
    };
    let glsl_fragment = |input: &str| {
        Shader::new(
            Language::GlslFragment,
            &format!("{input} void main() {{ gl_FragColor = vec4(b); }}"),
        )
    };
    let wgsl_vertex = Shader::wgsl(
        "struct Out { @builtin(position) p: vec4f, @location(0) a: f32, @location(1) b: f32 }
        @vertex fn main(@builtin(vertex_index) i: u32) -> Out {
            return Out(vec4(select(-1., 3., i == 0), select(-1., 3., i == 2), 0, 1), 1, 2); }",
    );
    let wgsl_fragment = Shader::wgsl(
        "@fragment fn main(@location(1) b: f32) -> @location(0) vec4f { return vec4(b); }",
    );
    for (vertex, fragment) in [
        (
            glsl_vertex("out float a, b;"),
            glsl_fragment("layout(location = 0) in float b;"),
        ),
        (
            glsl_vertex("layout(location = 0) out float a; layout(location = 5) out float b;"),
            glsl_fragment("in float b;"),
        ),
        (glsl_vertex("out float a, b;"), wgsl_fragment),
        (wgsl_vertex, glsl_fragment("in float a, b;")),
    ] {
        assert_eq!(try_draw(&vertex, &fragment, true).unwrap(), [2.; 8]);
        let error = try_draw(&vertex, &fragment, false).unwrap_err();
        assert!(error.contains("`b`") && error.contains("link"), "{error}");
    }
}

#[test]
fn components_share_a_location() {
    let varyings = |direction: &str| {
        format!(
            "layout(location = 2, component = 3) {direction} float w; layout(location = 2) {direction} vec2 xy;"
        )
    };
    let vertex = format!(
        "{} void main() {{ {COVER} xy = vec2(1, 2); w = 4; }}",
        varyings("out")
    );
    let fragment = format!(
        "{} layout(pixel_center_integer) in vec4 gl_FragCoord; void main() {{ gl_FragColor = vec4(xy, 2 * gl_FragCoord.x, w); }}",
        varyings("in")
    );
    assert_eq!(draw(&vertex, &fragment), [1., 2., 0., 4., 1., 2., 2., 4.]);
}
