//! Each parser that Hotshade has, as a function of any bytes. An error is a pass; a panic is not.

use std::fs;
use std::path::Path;

use hotshade::direct::TestSwitches;
use hotshade::{ErrorKind, Key, Language, Log, Request, Shader, Target, direct};
use hotshade_cache::{Cache, Config, Directory, Format, Journal};
use hotshade_device::Device;
use hotshade_emulator::Emulator;
use hotshade_isa::{rdna, sass};
use hotshade_vectors::Vector;

// The command has no library, so its parser is compiled here a second time.
#[path = "../../../runtime/cli/src/pipeline_list.rs"]
#[expect(
    dead_code,
    reason = "only the command reads the files that a list names"
)]
mod pipeline_list;

/// A parser, and how to get valid inputs for it.
pub struct Parser {
    /// What `fuzz-parser` calls it.
    pub name: &'static str,
    /// Returns whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

#[rustfmt::skip]
/// Every parser.
pub const ALL: &[Parser] = &[
    Parser { name: "pack", run: pack, seeds: || files("../../runtime/tests/formats", ".pack") },
    Parser { name: "log", run: log, seeds: log_seeds },
    Parser { name: "vector", run: vector, seeds: || files("seeds", ".jsonl") },
    Parser { name: "pipeline-list", run: pipeline_list, seeds: || files("seeds", ".json") },
    Parser { name: "ir", run: ir, seeds: ir_seeds },
    Parser { name: "code-object", run: code_object, seeds: code_object_seeds },
    Parser { name: "decoders", run: decoders, seeds: decoder_seeds },
    Parser { name: "glsl", run: glsl, seeds: glsl_seeds },
];

/// `folder` is relative to this crate.
fn files(folder: &str, ending: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut paths = Vec::from_iter(paths.filter(|path| path.to_string_lossy().ends_with(ending)));
    paths.sort();
    Vec::from_iter(paths.iter().map(|path| fs::read(path).unwrap()))
}

/// As a mounted pack, and as one in a cache directory.
fn pack(bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hotshade-0123456789abcdef.pack");
    fs::write(&path, bytes).unwrap();
    let mut keys = vec![Key::of(b"absent")];
    let report = Directory::open(folder.path())
        .and_then(|directory| directory.inspect(|key, _| keys.push(key)));
    let mut config = Config::default();
    config.mounts.push(path);
    let cache = Cache::open(config);
    let found = keys.iter().filter(|key| cache.get(key).is_ok()).count();
    report.is_ok() && found > 0
}

const LOG_FORMAT: Format = Format {
    name: "log",
    magic: *b"HSHD-LOG",
    version: 2,
};

/// Parts the records of a log that is given without checksums, which no mutation would get past.
const BETWEEN_RECORDS: &[u8] = b"<>";

fn log(bytes: &[u8]) -> bool {
    let file = tempfile::NamedTempFile::new().unwrap();
    if let Some(mut rest) = bytes.strip_prefix(BETWEEN_RECORDS) {
        let mut journal = Journal::open(file.path(), LOG_FORMAT, |_, _| ()).unwrap();
        while let Some((key, after)) = rest.split_first_chunk() {
            let length = after.windows(2).position(|pair| pair == BETWEEN_RECORDS);
            let (value, after) = after.split_at(length.unwrap_or(after.len()));
            journal.append(Key::from_bytes(*key), 0, value).unwrap();
            rest = after.get(BETWEEN_RECORDS.len()..).unwrap_or_default();
        }
    } else {
        fs::write(file.path(), bytes).unwrap();
    }
    let requests = Log::read(file.path()).map(|log| log.requests(Target::Gfx1100));
    requests.is_ok_and(|requests| requests.iter().filter(|request| compiles(request)).count() > 0)
}

fn log_seeds() -> Vec<Vec<u8>> {
    let mut seeds = files("../../runtime/tests/formats", ".log");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), &seeds[0]).unwrap();
    let mut records = Vec::new();
    let read = Journal::read(file.path(), LOG_FORMAT, |entry, value| {
        records.push([BETWEEN_RECORDS, entry.key().as_bytes(), value].concat());
    });
    read.unwrap();
    seeds.extend(
        records
            .windows(2)
            .map(<[Vec<u8>]>::concat)
            .filter(|seed| log(seed)),
    );
    seeds
}

/// naga panics on some bad text, which the runtime turns into an error. Nothing else may.
fn compiles(request: &Request) -> bool {
    let error = direct::compile(&request.clone().verify()).err();
    if let Some(error) = &error {
        let report = error.report();
        let is_nagas = crate::panics::take().is_some_and(|place| place.contains("/naga-"));
        assert!(error.kind() != ErrorKind::Internal || is_nagas, "{report}");
    }
    error.is_none()
}

fn vector(bytes: &[u8]) -> bool {
    let Ok(vector) = serde_json::from_slice::<Vector>(bytes) else {
        return false;
    };
    // An answer is checked whatever the shader did, so an empty one stands in.
    let empty = Shader::wgsl("@compute @workgroup_size(1) fn main() {}");
    let pipeline = direct::compile(&Request::new(&empty, Target::Gfx1100)).unwrap();
    let request = vector.request(|shader| Request::new(shader, Target::Gfx1100));
    let is_small = vector.workgroups().iter().all(|&count| count <= 4);
    if is_small {
        let _ = hotshade_vectors::run_and_compare(
            &mut Emulator::new(Target::Gfx1100),
            &pipeline,
            &vector,
        );
    }
    request.is_ok()
}

fn pipeline_list(bytes: &[u8]) -> bool {
    const SHADER: &str = "
        override scale = 1.0;
        @vertex fn vs(@location(0) a: vec4f, @location(1) b: vec2u) -> @builtin(position) vec4f {
            return a * scale + f32(b.y);
        }
        @fragment fn fs() -> @location(0) vec4f { return vec4(scale); }";
    let (shader, mut count) = (Shader::wgsl(SHADER), 0);
    for pipeline in pipeline_list::parse(&String::from_utf8_lossy(bytes)).unwrap_or_default() {
        let stages = match pipeline.stages {
            Ok(pipeline_list::Stages::Render { vertex, fragment }) => [Some(vertex), fragment],
            Ok(pipeline_list::Stages::Compute(stage)) => [Some(stage), None],
            Err(_) => continue,
        };
        for (stage, name) in stages.iter().flatten().zip(["vs", "fs"]) {
            let request = stage.add_state(Request::new(&shader, Target::Gfx1100).entry_point(name));
            let with_constant = |request: Request, (key, value)| request.override_value(key, value);
            count += usize::from(compiles(&stage.constants().fold(request, with_constant)));
        }
    }
    count > 0
}

fn ir(bytes: &[u8]) -> bool {
    hotshade_codegen::check_ir_text(&String::from_utf8_lossy(bytes)).is_ok()
}

fn sample_requests(target: Target) -> Vec<Request> {
    let texts = files("../../codegen/filetests", ".wgsl").into_iter();
    let shaders = texts.map(|text| Shader::wgsl(&String::from_utf8_lossy(&text)));
    let glsl = glsl_seeds().into_iter().map(|seed| glsl_shader(&seed));
    Vec::from_iter(
        shaders
            .chain(glsl)
            .map(|shader| Request::new(&shader, target)),
    )
}

fn ir_seeds() -> Vec<Vec<u8>> {
    let requests = sample_requests(Target::Gfx1100);
    let texts = requests
        .iter()
        .filter_map(|request| direct::listing(request, direct::Listing::Ir).ok());
    let mut seeds = Vec::from_iter(texts.map(String::into_bytes));
    seeds.retain(|seed| ir(seed));
    seeds
}

/// Reads it for a listing, and for loading.
fn code_object(bytes: &[u8]) -> bool {
    thread_local! {
        static LIKE: Vec<hotshade::Pipeline> = Vec::from_iter(
            Target::distinct().filter_map(|target| direct::compile(&sample_requests(target)[0]).ok()),
        );
    }
    LIKE.with(|pipelines| {
        for reflection in pipelines.iter().map(hotshade::Pipeline::reflection) {
            let _ = Emulator::new(reflection.target).load(bytes, reflection);
        }
    });
    hotshade_isa::disassemble(bytes).is_ok()
}

fn code_object_seeds() -> Vec<Vec<u8>> {
    let requests = Target::distinct().flat_map(sample_requests);
    let pipelines = requests.filter_map(|request| direct::compile(&request).ok());
    Vec::from_iter(pipelines.map(|pipeline| pipeline.code_object().to_vec()))
}

/// Decodes, prints and validates one instruction of each kind.
fn decoders(bytes: &[u8]) -> bool {
    let words = Vec::from_iter(
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word)),
    );
    let mut legal = 0;
    for decoded in rdna::Generation::ALL
        .iter()
        .flat_map(|&generation| rdna::decode(generation, &words))
    {
        legal += usize::from(!decoded.to_string().is_empty() && decoded.validate().is_ok());
    }
    for sm in [&sass::SM_86, &sass::SM_90] {
        if let Some(Ok(inst)) = bytes
            .first_chunk()
            .map(|&word| sm.decode(u128::from_le_bytes(word)))
        {
            legal += usize::from(!sm.text(&inst, 0).is_empty() && sm.validate(&inst).is_ok());
        }
    }
    legal > 0
}

fn decoder_seeds() -> Vec<Vec<u8>> {
    let objects = code_object_seeds();
    let pieces = objects.iter().flat_map(|object| object.chunks_exact(16));
    let mut seeds = Vec::from_iter(pieces.filter(|piece| decoders(piece)).map(<[u8]>::to_vec));
    seeds.sort();
    seeds.dedup_by_key(|seed| [seed[0], seed[1], seed[3]]);
    seeds
}

/// The first byte chooses the stage.
fn glsl_shader(bytes: &[u8]) -> Shader {
    let (stage, text) = bytes.split_first().unwrap_or((&0, bytes));
    let languages = [
        Language::GlslCompute,
        Language::GlslVertex,
        Language::GlslFragment,
    ];
    let shader = Shader::new(
        languages[usize::from(stage % 3)],
        &String::from_utf8_lossy(text),
    );
    shader.with_includes(|include| {
        Ok((
            include.path.to_owned(),
            "#pragma once\nconst int INCLUDED = 2;".to_owned(),
        ))
    })
}

fn glsl(bytes: &[u8]) -> bool {
    compiles(&Request::new(&glsl_shader(bytes), Target::Gfx1100))
}

fn glsl_seeds() -> Vec<Vec<u8>> {
    let stages = (0..).zip([".comp", ".vert", ".frag"]);
    let with_stage = |(stage, ending)| {
        files("seeds", ending)
            .into_iter()
            .map(move |text| [vec![stage], text].concat())
    };
    Vec::from_iter(stages.flat_map(with_stage))
}
