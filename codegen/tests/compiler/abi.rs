//! The code follows the description of the ABI in the options, and the IR does not depend on it.
//!
//! The virtual Radeon runs RADV's ABI. These tests pin what it cannot show, since it has no compression.

use hotshade_codegen::{Compiler, ErrorKind, Listing, Options, Shader};
use hotshade_isa::Target;
use hotshade_isa::abi::{
    BindingKind, BindingLayout, ColorTarget, Description, Numeric, PipelineLayout, Radv,
    TextureFormat,
};
use hotshade_isa::rdna::{self, Processor};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::harness::{compile, parse};

const VERTEX: &str = "@group(1) @binding(0) var<uniform> scale: vec4f;
    @vertex fn v(@builtin(instance_index) i: u32, @location(0) at: vec4f) -> @builtin(position) vec4f {
        return at * scale * f32(i);
    }";

/// Mesa 25.0's, on a Steam Deck.
fn radv() -> Radv {
    let mut radv = Radv::default();
    (
        radv.address_high,
        radv.texture_bytes,
        radv.allocates_exports,
    ) = (0xffff_8000, 64, true);
    for (sgprs, (sets, launch, end)) in
        radv.sgprs
            .iter_mut()
            .zip([(2, 11, 14), (12, 9, 21), (2, 0, 11)])
    {
        (sgprs.sets, sgprs.push_constants, sgprs.launch, sgprs.end) = (sets, sets + 8, launch, end);
        sgprs.vertex_buffers = 8;
    }
    radv
}

fn options(target: Target, radv: Radv) -> Options {
    let mut options = Options::new(target);
    options.abi = Description::Radv(radv);
    options
}

fn assembly(source: &str, target: Target, radv: Radv) -> String {
    let compiled = compile(source, &options(target, radv)).unwrap();
    let (words, _) = compiled.code_object[..compiled.statistics.code_bytes as usize].as_chunks();
    let words = Vec::from_iter(words.iter().copied().map(u32::from_le_bytes));
    let (mut rest, mut text) = (&words[..], String::new());
    while !rest.is_empty() {
        let decoded = rdna::decode(Processor::of(target).unwrap().generation, rest).unwrap();
        text += &format!("{decoded}\n");
        rest = &rest[decoded.words..];
    }
    text
}

fn compute(declarations: &str, value: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> o: vec4f; @group(1) @binding(0) {declarations}
        @compute @workgroup_size(1) fn main() {{ o = {value}; }}"
    )
}

#[test]
fn registers_come_from_the_description() {
    let text = assembly(VERTEX, Target::Gfx1033, radv());
    assert!(
        text.contains("s11, v8") && text.contains(", s13\n") && text.contains("s_sendmsg"),
        "{text}"
    );
    let mut other = radv();
    (
        other.sgprs[1].launch,
        other.sgprs[1].sets,
        other.allocates_exports,
    ) = (18, 9, false);
    let text = assembly(VERTEX, Target::Gfx1033, other);
    assert!(
        text.contains("s20, v8") && !text.contains("s13") && !text.contains("s_sendmsg"),
        "{text}"
    );
}

#[test]
fn a_multisampled_load_goes_through_the_fmask_where_there_is_one() {
    let source = compute(
        "var t: texture_multisampled_2d<f32>;",
        "textureLoad(t, vec2(1), 2)",
    );
    let mut without = radv();
    without.texture_bytes = 32;
    let loads = |target, radv| {
        assembly(&source, target, radv)
            .matches("image_load")
            .count()
    };
    assert_eq!(
        [
            loads(Target::Gfx1033, radv()),
            loads(Target::Gfx1033, without),
            loads(Target::Gfx1100, radv())
        ],
        [2, 1, 1]
    );
}

#[test]
fn loads_from_storage_textures_do_not_ask_for_compression_on_rdna2() {
    let source = compute(
        "var t: texture_storage_2d<r32float, read>;",
        "textureLoad(t, vec2(1))",
    );
    let clears = |target| assembly(&source, target, radv()).contains("0xffefffff");
    assert_eq!(
        [clears(Target::Gfx1033), clears(Target::Gfx1100)],
        [true, false]
    );
}

#[test]
fn a_gather_does_not_truncate_its_coordinates() {
    let declarations = "var t: texture_2d<f32>; @group(1) @binding(1) var s: sampler;";
    let clears = |value| {
        assembly(&compute(declarations, value), Target::Gfx1033, radv()).contains("0xf7ffffff")
    };
    assert!(clears("textureGather(0, t, s, o.xy)") && !clears("textureSampleLevel(t, s, o.xy, 0)"));
}

#[test]
fn a_set_has_its_images_apart_and_its_dynamic_buffers_elsewhere() {
    use BindingKind::*;
    let kinds = [
        Sampler,
        Texture,
        UniformBuffer,
        StorageBuffer,
        StorageTexture,
    ];
    let places = |kinds: &[BindingKind]| {
        let bindings =
            (0..).zip(kinds).map(
                |(number, &kind)| match BindingLayout::new(0, number, kind) {
                    binding if kind == StorageBuffer => binding.with_dynamic_offset(),
                    binding => binding,
                },
            );
        let mut places = Vec::new();
        Description::Radv(radv()).lay_out(&PipelineLayout::new(bindings, 20).unwrap(), &mut places);
        Vec::from_iter(
            places
                .iter()
                .map(|it| it.dynamic_offset_argument.map_or(Ok(it.table_offset), Err)),
        )
    };
    assert_eq!(places(&kinds), [Ok(0), Ok(32), Ok(16), Err(32), Ok(96)]);
    assert_eq!(places(&kinds[..3]), [Ok(64), Ok(0), Ok(80)]);
}

#[test]
fn other_chips_lack_radvs_abi() {
    for target in [Target::Gfx1201, Target::Sm90] {
        let error = compile(
            &compute("var<uniform> u: vec4f;", "u"),
            &options(target, radv()),
        )
        .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    }
}

#[test]
fn the_ir_names_buffers_and_system_values_by_what_they_are() {
    let module = parse(VERTEX);
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).unwrap();
    let [own, other] = [
        Options::new(Target::Gfx1100),
        options(Target::Gfx1100, radv()),
    ]
    .map(|options| {
        let shader = Shader::new(&module, &info, 0);
        Compiler::default()
            .listing(shader, &options, Listing::Ir)
            .unwrap()
    });
    assert_eq!(own, other);
    assert!(own.contains("wave_value FirstInstance"), "{own}");
}

/// The runtime shares code between the two, wherever a target says that it may.
#[test]
fn blending_changes_the_code_only_where_the_target_says_so() {
    let mut shared = 0;
    for (&format, write_mask) in
        (TextureFormat::ALL.iter()).flat_map(|it| (0..16).map(move |mask| (it, mask)))
    {
        let mut target = ColorTarget::new(format);
        target.write_mask = write_mask;
        let scalar = match format.channels().numeric {
            Numeric::Uint => "u32",
            Numeric::Sint => "i32",
            _ => "f32",
        };
        let source = format!(
            "@fragment fn f(@builtin(position) at: vec4f) -> @location(0) vec4<{scalar}> {{
                return vec4<{scalar}>(at);
            }}"
        );
        if !target.depends_on_blending() {
            let [opaque, blended] = [false, true].map(|blends| {
                let mut options = Options::new(Target::Gfx1030);
                target.blends = blends;
                options.fragment.targets = Some(vec![Some(target)]);
                compile(&source, &options).unwrap()
            });
            assert_eq!(opaque.code_object, blended.code_object, "{target:?}");
            assert_eq!(opaque.reflection, blended.reflection, "{target:?}");
            shared += 1;
        }
    }
    assert_ne!(shared, 0);
}
