//! Runs one program in several ways, and compares the answers.

use std::fmt::{self, Display, Formatter};
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use fastrand::Rng;
use hotshade::direct::{RegisterLimit, TestSwitches};
use hotshade::{Request, Shader, Target, Tier, direct};
use hotshade_device::{Device, Dispatch, Workgroups};
use hotshade_emulator::Emulator;

use super::generate::RECORDS_BYTES;

/// What bindings 0 to 3 hold before a run. The last one has the answer afterwards.
pub fn buffers() -> [Vec<u8>; 4] {
    // Stored regressions depend on these numbers. They have all magnitudes.
    let words = |range: std::ops::Range<u32>| {
        let word = |n: u32| (n * n).wrapping_mul(0x9e37_79b9) >> (n % 2 * (n * 7 % 32));
        Vec::from_iter(range.flat_map(|n| word(n).to_le_bytes()))
    };
    [
        words(0..64),
        words(64..80),
        vec![0; RECORDS_BYTES],
        words(80..80 + 256 + 64 + 8),
    ]
}

/// Something that can run a program.
pub trait Runner: Display + Sync {
    /// The output buffer after one workgroup.
    fn run(&self, shader: &Shader, text: &str) -> Result<Vec<u8>>;
}

/// One way for Hotshade to compile a program. As a [`Runner`], it uses the emulator.
#[derive(Clone, Copy)]
pub struct Configuration {
    target: Target,
    tier: Tier,
    registers: Option<RegisterLimit>,
}

impl Configuration {
    /// Each kind of code in both tiers, with all registers and with the fewest.
    pub fn all() -> Vec<Self> {
        Vec::from_iter(Target::distinct().flat_map(Self::of))
    }

    /// Both tiers, with all registers and with the fewest.
    pub fn of(target: Target) -> impl Iterator<Item = Self> {
        [Tier::Optimized, Tier::Fast]
            .into_iter()
            .flat_map(move |tier| {
                [None, Some(RegisterLimit::SMALLEST)].map(|registers| Self {
                    target,
                    tier,
                    registers,
                })
            })
    }

    /// Four, with both vendors, both tiers, and two shrunken register files.
    pub fn sample(seed: u64) -> Vec<Self> {
        let mut random = Rng::with_seed(!seed);
        let mut targets = Vec::from_iter(Target::distinct());
        random.shuffle(&mut targets);
        if let Some(other) = targets
            .iter()
            .position(|t| t.vendor() != targets[0].vendor())
        {
            targets.swap(1, other);
        }
        let between = RegisterLimit::new(random.u16(10..48), random.u16(16..48));
        let mut limits = [None, None, Some(between), Some(RegisterLimit::SMALLEST)];
        let mut tiers = [
            Tier::Optimized,
            Tier::Optimized,
            Tier::Optimized,
            Tier::Fast,
        ];
        random.shuffle(&mut limits);
        random.shuffle(&mut tiers);
        let choices = targets.into_iter().cycle().zip(tiers).zip(limits);
        Vec::from_iter(choices.map(|((target, tier), registers)| Self {
            target,
            tier,
            registers,
        }))
    }
}

impl Display for Configuration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {:?}", self.target, self.tier)?;
        self.registers.map_or(Ok(()), |limit| {
            write!(
                f,
                ", {} vector and {} scalar registers",
                limit.vector, limit.scalar
            )
        })
    }
}

impl Runner for Configuration {
    fn run(&self, shader: &Shader, _: &str) -> Result<Vec<u8>> {
        self.run_on(&mut Emulator::new(self.target), shader)
    }
}

impl Configuration {
    /// The output buffer after one workgroup on `device`, which must be of this target.
    pub fn run_on(&self, device: &mut dyn Device, shader: &Shader) -> Result<Vec<u8>> {
        let request = Request::new(shader, self.target).tier(self.tier).verify();
        let request = self
            .registers
            .into_iter()
            .fold(request, Request::register_limit);
        let pipeline = direct::compile(&request)?;
        let kernel = device.load(pipeline.code_object(), pipeline.reflection())?;
        let (mut dispatch, mut bound) = (Dispatch::new(pipeline.reflection()), Vec::new());
        for (binding, bytes) in (0..).zip(buffers()) {
            let address = device.upload(&bytes)?;
            dispatch.bind(0, binding, address, bytes.len() as u64);
            bound.push((address, bytes.len()));
        }
        dispatch.launch(device, kernel, Workgroups::Direct([1; 3]))?;
        let &(address, bytes) = bound.last().expect("there are four buffers");
        let answer = device.download(address, bytes)?;
        device.unload(kernel)?;
        for (address, _) in bound {
            device.free(address)?;
        }
        Ok(answer)
    }
}

/// What went wrong with a program.
#[derive(Debug)]
pub enum Failure {
    /// The fault is the generator's.
    Invalid(String),
    /// The runner with this index gave an error.
    Stopped(usize, String),
    /// The runner with this index disagrees with the first.
    Differs(usize, String),
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Self::Invalid(text) | Self::Stopped(_, text) | Self::Differs(_, text)) = self;
        f.write_str(text)
    }
}

/// The answer that all `runners` give.
pub fn compare(text: &str, runners: &[&dyn Runner]) -> Result<Vec<u8>, Failure> {
    let shader = Shader::wgsl(text);
    let mut first: Option<Vec<u8>> = None;
    for (index, runner) in runners.iter().enumerate() {
        let answer = catch_unwind(AssertUnwindSafe(|| runner.run(&shader, text)))
            .unwrap_or_else(|_| Err(anyhow!("a panic")))
            .map_err(|error| match direct::parse(&shader) {
                Ok(_) => Failure::Stopped(index, format!("{runner}: {error:#}")),
                Err(invalid) => Failure::Invalid(invalid.report()),
            })?;
        let expected = first.get_or_insert_with(|| answer.clone());
        if let Some(byte) = answer.iter().zip(expected).position(|(a, b)| a != b) {
            let text = format!(
                "word {} differs between {} and {runner}",
                byte / 4,
                runners[0]
            );
            return Err(Failure::Differs(index, text));
        }
    }
    Ok(first.unwrap_or_default())
}
