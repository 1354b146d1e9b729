//! The reasons to stop at an image instruction or a lane exchange.

use hotshade_isa::abi::{TextureFormat, ViewDimension};
use hotshade_isa::rdna::{
    DataFormat, Dim, Generation::Rdna3, ImageControl, ImageDescriptor, Inst, Opcode, Opcode::*,
    Operand,
};

use crate::program::*;

const IMAGE: Operand = s(8);
const SAMPLER: Operand = s(16);

/// Makes the buffer an image of one row of 64 words, with a sampler and coordinates in `v[4:5]`.
fn with_image(body: &[Inst]) -> Vec<Inst> {
    let descriptor = ImageDescriptor {
        swizzle_mode: 0,
        address: 0,
        format: DataFormat::of(Rdna3, TextureFormat::R32Uint.channels()).unwrap(),
        swizzle: [4, 0, 0, 1],
        dim: Dim::of(ViewDimension::D2),
        last_texel: [63, 0],
        first_layer: 0,
        last_layer: 0,
        first_level: 0,
        last_level: 0,
        max_level: 0,
    };
    let words = descriptor.pack(Rdna3).into_iter().chain([0; 4]);
    let mut all = Vec::from_iter((8..).zip(words).map(|(number, word)| set(s(number), word)));
    all.extend([
        op(SLshrB64, s(20), &[BUFFER, int(8)]),
        op(SMovB32, IMAGE, &[s(20)]),
        set(v(4), 0),
        set(v(5), 0),
    ]);
    [&all, body].concat()
}

fn image(opcode: Opcode, dim: Dim, dmask: u8) -> Inst {
    let info = opcode.info();
    let dst = if info.src[3].dwords == 0 { v(8) } else { NONE };
    let sampler = if info.has_sampler() { SAMPLER } else { NONE };
    let data = if dst == NONE { v(4) } else { NONE };
    op(opcode, dst, &[v(4), IMAGE, sampler, data]).with_imm(
        ImageControl {
            dim,
            dmask,
            unorm: sampler == NONE,
        }
        .pack(),
    )
}

#[test]
fn loads_with_and_without_a_sampler_count_in_order_but_write_out_of_order() {
    let [sample, fetch] = [ImageSampleLz, ImageLoad].map(|opcode| image(opcode, Dim::D2, 1));
    let body = with_image(&[sample, load(v(9), OWN), vmcnt(1), store(v(8))]);
    assert_eq!(needs(&body, body.len() - 2, "may still write v8")[5], 100);
    run(&with_image(&[sample, sample]));
    stops(&with_image(&[sample, fetch]), "a load may still write v8");
}

#[test]
fn an_implicit_level_needs_the_coordinates_of_the_whole_quad() {
    let body = |opcode| {
        with_image(&[
            set(Operand::EXEC_LO, 0x7777_7777),
            set(v(6), 0),
            image(opcode, Dim::D2, 1).with_addresses(&[v(4), v(6)]),
        ])
    };
    run(&body(ImageSampleLz));
    stops(
        &body(ImageSample),
        "an unwritten value reaches a derivative in lane 3",
    );
}

#[test]
fn an_image_must_suit_its_instruction() {
    let fetch = image(ImageLoad, Dim::D2, 1);
    stops(
        &with_image(&[image(ImageLoad, Dim::D1, 1)]),
        "has another dimension",
    );
    stops(
        &with_image(&[image(ImageAtomicAdd, Dim::D2, 3)]),
        "texels of another size",
    );
    stops(
        &with_image(&[set(s(11), 0), fetch]),
        "is not the descriptor of an image",
    );
    stops(
        &with_image(&[set(s(10), 1 << 20), fetch]),
        "outside every allocation",
    );
    stops(
        &with_image(&[set(SAMPLER, 3), image(ImageSample, Dim::D2, 1)]),
        "is not the descriptor of a sampler",
    );
}

#[test]
fn image_stores_cross_a_barrier_as_buffer_stores_do() {
    let body = with_image(&[
        op(VLshrrevB32, v(4), &[int(5), v(0)]),
        image(ImageStore, Dim::D2, 1),
        control(SWaitcntVscnt),
        control(SBarrier),
        control(BufferGl0Inv),
        op(VXorB32, v(4), &[int(1), v(4)]),
        image(ImageLoad, Dim::D2, 1),
    ]);
    assert_eq!(
        needs(&body, body.len() - 5, "without a wait for vscnt")[..3],
        [0, 1, 102]
    );
    needs(&body, body.len() - 3, "or a cache invalidation");
}

#[test]
fn a_permute_must_not_follow_a_compare_that_writes_exec() {
    let body = [
        op(VCmpxEqU32, NONE, &[v(0), v(0)]),
        control(VNop),
        set(v(3), 0),
        op(VPermlanex16B32, v(3), &[v(0), int(0), int(0)]),
        store(v(3)),
    ];
    assert_eq!(
        needs(&body, 2, "between v_cmpx and a permute")[15..17],
        [16, 0]
    );
}

#[test]
fn half_a_register_may_stay_unwritten() {
    let one = Operand::inline_constant(1f32.to_bits()).unwrap();
    let body = [
        op(VAddF16, v(3), &[one, one]),
        op(VPkMulF16, v(3), &[v(3), v(3)]),
        op(BufferStoreB16, NONE, &[OWN, BUFFER, NONE, v(3)]),
    ];
    assert_eq!(
        needs(&body, 0, "an unwritten value reaches a store")[0],
        0x4400
    );
}
