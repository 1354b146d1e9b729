//! The inputs and outputs of vertex and fragment shaders.

use hotshade::abi::{ColorTarget, TextureFormat, ViewDimension};
use hotshade_device::{Draw, TextureDescription, TextureDimension, Vertices};

use crate::*;

/// A triangle that covers the target, and whose index must be signed to do so.
const COVER: &str =
    "gl_Position = vec4(gl_VertexID - 1 < 0 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);";

/// Draws to two pixels side by side. Each vertex has the floats from 1 to 8.
fn draw(vertex: &str, fragment: &str) -> Vec<f32> {
    let format = TextureFormat::Rgba32Float;
    let fragment = Request::new(&Shader::new(Language::GlslFragment, fragment), TARGET);
    let fragment =
        direct::compile(&fragment.color_targets([Some(ColorTarget::new(format))])).unwrap();
    let vertex = try_compile(&Shader::new(Language::GlslVertex, vertex)).unwrap();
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
    draw.run(&mut device, Vertices::direct(0..3, 0..1)).unwrap();
    device
        .read_texture(texture, &description.region(0), &mut pixels)
        .unwrap();
    words(&pixels)
        .into_iter()
        .map(|bits| f32::from_bits(bits as u32).round())
        .collect()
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
