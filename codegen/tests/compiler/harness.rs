use hotshade_codegen::{Compiled, Compiler, Error, Options, RegisterLimit, Shader, Tier};
use hotshade_device::{Device, Dispatch, Workgroups};
use hotshade_emulator::Emulator;
use hotshade_isa::Target;
use naga::valid::{Capabilities, ValidationFlags, Validator};

pub const TARGETS: &[Target] = Target::REPRESENTATIVES;

/// More than one wave, and the last one partly empty.
pub const INVOCATIONS: u32 = 48;

pub fn compile_module(module: &naga::Module, options: &Options) -> Result<Compiled, Error> {
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(module)
        .unwrap();
    let mut options = options.clone();
    options.verify = true;
    Compiler::default().compile(Shader::new(module, &info, 0), &options)
}

pub fn parse(source: &str) -> naga::Module {
    naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)))
}

pub fn compile(source: &str, options: &Options) -> Result<Compiled, Error> {
    compile_module(&parse(source), options)
}

/// Every target in both tiers, with all its registers and with the fewest.
pub fn configurations() -> Vec<Options> {
    let mut all = Vec::new();
    for &target in TARGETS {
        for tier in [Tier::Optimized, Tier::Fast] {
            for register_limit in [None, Some(RegisterLimit::SMALLEST)] {
                let mut options = Options::new(target);
                (options.tier, options.register_limit) = (tier, register_limit);
                all.push(options);
            }
        }
    }
    all
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Binds `buffers` in group 0 in order, launches, and returns what is then in the last one.
pub fn launch(
    compiled: &Compiled,
    buffers: &[&[u32]],
    workgroups: [u32; 3],
    prepare: impl FnOnce(&mut Dispatch<'_>),
) -> Vec<u32> {
    let mut device = Emulator::new(compiled.reflection.target);
    let kernel = device
        .load(&compiled.code_object, &compiled.reflection)
        .unwrap();
    let mut dispatch = Dispatch::new(&compiled.reflection);
    let mut last = None;
    for (binding, words) in (0..).zip(buffers) {
        let address = device.upload(&bytes(words)).unwrap();
        dispatch.bind(0, binding, address, 4 * words.len() as u64);
        last = Some((address, 4 * words.len()));
    }
    prepare(&mut dispatch);
    dispatch
        .launch(&mut device, kernel, Workgroups::Direct(workgroups))
        .unwrap_or_else(|error| panic!("{error}"));
    let (address, len) = last.unwrap();
    let result = device.download(address, len).unwrap();
    result
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

/// A shader with `input` and `output` arrays, whose `main` has the invocation's index `i`.
pub fn shader(declarations: &str, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage> input: array<u32>;
         @group(0) @binding(1) var<storage, read_write> output: array<u32>;
         {declarations}
         @compute @workgroup_size({INVOCATIONS})
         fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
    )
}

/// Runs one workgroup of a [`shader`] in every configuration.
pub fn expect_words(source: &str, input: &[u32], expected: &[u32]) {
    let module = parse(source);
    let excerpt = &source[..source.len().min(20_000)];
    for options in configurations() {
        let compiled = compile_module(&module, &options)
            .unwrap_or_else(|error| panic!("{error}\n{options:?}\n{excerpt}"));
        let output = launch(
            &compiled,
            &[input, &vec![0; expected.len()]],
            [1; 3],
            |_| {},
        );
        let wrong = output
            .iter()
            .zip(expected)
            .position(|(found, wanted)| found != wanted);
        if let Some(index) = wrong {
            panic!(
                "word {index} is {:#x}, not {:#x}\n{options:?}\n{excerpt}",
                output[index], expected[index]
            );
        }
    }
}

/// The same, for a shader that writes `output[i]`.
pub fn expect(declarations: &str, body: &str, input: &[u32], answer: impl Fn(u32) -> u32) {
    let expected: Vec<u32> = (0..INVOCATIONS).map(answer).collect();
    expect_words(&shader(declarations, body), input, &expected);
}

/// Numbers that look random and are the same on every run.
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u32 {
        self.0 = self
            .0
            .wrapping_mul(0x5851_f42d_4c95_7f2d)
            .wrapping_add(0x1405_7b7e_f767_814f);
        ((self.0 ^ self.0 >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.word() as usize % end
    }

    pub fn words(&mut self, count: usize) -> Vec<u32> {
        (0..count).map(|_| self.word()).collect()
    }
}
