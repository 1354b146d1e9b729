//! The code objects of graphics stages.

use hotshade_isa::abi::*;
use hotshade_isa::rdna::{self, DataFormat, Generation, Inst, Opcode, Operand, Processor};
use hotshade_isa::{disassemble, hsa, pal};

use crate::tools;

/// `exp mrt0 off, off, off, off done` and `s_endpgm`.
fn code(generation: Generation) -> Vec<u32> {
    let done = rdna::Export::new(rdna::ExportTarget::Color(0), true);
    let mut code = Vec::new();
    for inst in [
        Inst::new(Opcode::Exp, Operand::NONE, &[]).with_imm(done.pack()),
        Inst::control(Opcode::SEndpgm, 0),
    ] {
        rdna::encode(generation, &inst, &mut code);
    }
    code
}

fn each_with<T>(
    items: impl IntoIterator<Item = T> + Clone,
) -> impl Iterator<Item = (Generation, T)> {
    Generation::ALL
        .into_iter()
        .flat_map(move |generation| std::iter::repeat(generation).zip(items.clone()))
}

fn stages() -> [StageSettings; 2] {
    let mut vertex = VertexSettings::default();
    vertex.attributes = vec![VertexAttribute::new(3, 1, 12, VertexFormat::Snorm16x2)];
    vertex.attributes[0].per_instance = true;
    vertex.parameters = vec![
        Varying::Location(4),
        Varying::LocationRest(4),
        Varying::PrimitiveIndex,
    ];
    (
        vertex.writes_point_size,
        vertex.clip_distances,
        vertex.cull_distances,
    ) = (true, 3, 2);

    let mut fragment = FragmentSettings::default();
    fragment.inputs.insert(PixelInput::PerspectiveCenter);
    fragment.inputs.insert(PixelInput::Z);
    fragment.parameters = vec![
        (Varying::Location(1), Delivery::PerVertex),
        (Varying::Location(0), Delivery::Interpolated),
        (Varying::Location(7), Delivery::Flat),
        (Varying::PrimitiveIndex, Delivery::Flat),
    ];
    fragment.colors[1] = ExportFormat::Ra32;
    fragment.colors[7] = ExportFormat::Float16;
    (
        fragment.writes_sample_mask,
        fragment.discards,
        fragment.per_sample,
    ) = (true, true, true);
    (fragment.writes_memory, fragment.depth_order) = (true, DepthOrder::Early);
    [
        StageSettings::Vertex(vertex),
        StageSettings::Fragment(fragment),
    ]
}

fn object(generation: Generation, settings: &StageSettings) -> Vec<u8> {
    let processor = Processor::of(generation.representative()).unwrap();
    let code = code(generation);
    let mut shader = pal::Shader::new(processor, "main", &code, settings);
    (shader.constant_data, shader.scratch_bytes, shader.sgprs) = (b"constant", 48, 20);
    pal::write(&shader)
}

#[test]
fn reading_undoes_writing() {
    for (generation, settings) in each_with(stages()) {
        let vgprs = match settings {
            StageSettings::Vertex(_) => generation.pick([9, 9, 5]),
            _ => 3,
        };
        let bytes = object(generation, &settings);
        let shader = pal::read(&bytes).unwrap();
        assert_eq!(
            (&shader.settings, &shader.code),
            (&settings, &code(generation))
        );
        assert_eq!(
            (shader.vgprs, shader.sgprs, shader.scratch_bytes),
            (vgprs, 20, 48)
        );
        let data = shader.entry as i32 + pal::constant_data_offset(8);
        assert!(shader.image[data as usize..].starts_with(b"constant"));
        assert!(
            disassemble(&bytes)
                .unwrap()
                .contains(" mrt0 off, off, off, off done")
        );
        assert_eq!(hsa::read(&bytes).unwrap_err(), hsa::ReadError::NotHsa);
    }
}

#[test]
fn a_damaged_file_never_panics() {
    for (generation, settings) in each_with(stages()) {
        let bytes = object(generation, &settings);
        let is_refused = |&index: &usize| {
            let mut damaged = bytes.clone();
            damaged[index] ^= 0x85;
            pal::read(&damaged).is_err()
        };
        assert!((0..bytes.len()).filter(is_refused).count() > 200);
    }
}

#[test]
fn every_format_but_the_64_bit_ones_has_a_number() {
    let vertex = VertexFormat::ALL.iter().map(|format| format.channels());
    for (generation, channels) in
        each_with(vertex.chain(TextureFormat::ALL.iter().map(|format| format.channels())))
    {
        let decoded =
            DataFormat::of(generation, channels).and_then(|format| format.channels(generation));
        let expected = (channels.bits[0] != 64).then_some((channels.bits, channels.numeric));
        assert_eq!(decoded.map(|found| (found.bits, found.numeric)), expected);
    }
}

/// LLVM prints a format's name, which lists its widths from the highest bits down.
#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_mc_gives_vertex_formats_the_same_numbers() {
    for generation in Generation::ALL {
        let spellings = |&format: &VertexFormat| {
            let DataFormat(number) = DataFormat::of_vertex(generation, format)?;
            let channels = format.channels();
            let widths = channels.bits[..channels.count()].iter().rev();
            let widths: String = widths.map(|bits| format!("{bits}_")).collect();
            let name = format!("[BUF_FMT_{widths}{:?}]", channels.numeric).to_uppercase();
            let line =
                |format| format!("tbuffer_load_format_x v0, off, s[0:3], s4 format:{format}");
            Some([name, number.to_string()].map(line))
        };
        let lines = Vec::from_iter(VertexFormat::ALL.iter().filter_map(spellings).flatten());
        for (words, lines) in tools::assemble(generation, &lines)
            .chunks(2)
            .zip(lines.chunks(2))
        {
            assert_eq!(words[0], words[1], "{generation}: {}", lines[0]);
        }
    }
}

#[test]
#[ignore = "needs llvm-readobj-22 and llvm-objdump-22"]
fn llvm_reads_the_note_and_the_code() {
    let notes = each_with(stages()).map(|(generation, settings)| {
        let text = |command| {
            String::from_utf8(tools::stdout(command, &object(generation, &settings))).unwrap()
        };
        assert!(text("llvm-objdump-22 -d").contains(" mrt0 off, off, off, off done"));
        let all = text("llvm-readobj-22 --all");
        let start = all.find("amdpal.pipelines").unwrap();
        all[start..][..all[start..].find("...").unwrap()].to_owned()
    });
    tools::expect_file("pal-notes.txt", notes.collect::<String>().as_bytes());
}
