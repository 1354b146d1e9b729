//! The stages, each of which trusts one thing more than the last, and their cases.

use std::path::Path;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use hotshade::direct::{RegisterLimit, TestSwitches};
use hotshade::{ErrorKind, Request, Target, Tier, Vendor, direct};
use hotshade_demos::SharedDevice;
use hotshade_device::Device;
use hotshade_isa::{cubin, hsa};
use hotshade_vectors::{Vector, run_and_compare};
use hotshade_witnesses::{Witness, code_objects};
use serde::{Deserialize, Serialize};

use crate::{Setup, bundle, demos, folding, forms, programs, shaders};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stage {
    Route,
    Vendor,
    Container,
    Safe,
    Scheduled,
    Spilled,
    Forms,
    Folding,
    Shaders,
    Programs,
    Demos,
    Vulkan,
}

impl Stage {
    pub fn title(self) -> &'static str {
        match self {
            Self::Route => "the RADV route's probes and start-up check",
            Self::Vendor => "the vendor compiler's kernels",
            Self::Container => "ptxas's code in our container",
            Self::Safe => "the vectors with safe scheduling",
            Self::Scheduled => "the vectors",
            Self::Spilled => "the vectors in the fast tier with the fewest registers",
            Self::Forms => "each instruction form against the emulator",
            Self::Folding => "each operator against the constant folder",
            Self::Shaders => "textures, subgroups, 16 and 64 bits against the emulator",
            Self::Programs => "random programs against the emulator",
            Self::Demos => "the demos against the emulator",
            Self::Vulkan => "the demos against the Vulkan driver",
        }
    }

    /// Whether it has anything to say about this vendor's chips.
    pub fn suits(self, vendor: Vendor) -> bool {
        vendor == Vendor::Nvidia || !matches!(self, Self::Container | Self::Safe | Self::Forms)
    }

    /// Together they are about six minutes.
    pub fn time_limit(self) -> Duration {
        Duration::from_secs(match self {
            // The first start of a driver can be slow.
            Self::Route | Self::Vendor | Self::Forms | Self::Shaders | Self::Programs => 30,
            Self::Container | Self::Folding => 15,
            Self::Safe | Self::Scheduled | Self::Spilled => 50,
            Self::Demos | Self::Vulkan => 40,
        })
    }

    /// A case that takes longer has hung.
    pub fn case_time_limit(self) -> Duration {
        Duration::from_secs(match self {
            // A driver may take seconds to compile Vello.
            Self::Route | Self::Demos | Self::Vulkan => 30,
            _ => 8,
        })
    }

    pub fn cases(self, setup: &Setup, target: Target) -> Result<Vec<Case>> {
        let vectors = &setup.vectors()?;
        match self {
            Self::Route => Ok(Vec::new()),
            Self::Vendor => witness_cases(target, false),
            Self::Container => witness_cases(target, true),
            Self::Safe => vector_cases(vectors, Request::safe_scheduling),
            Self::Scheduled => vector_cases(vectors, |request| request),
            Self::Spilled => vector_cases(vectors, spilled),
            Self::Forms => forms::cases(target),
            Self::Folding => Ok(folding::cases()),
            Self::Shaders => Ok(shaders::cases()),
            Self::Programs => Ok(programs::cases(target, setup.programs)),
            Self::Demos => Ok(demos::against_the_emulator(target)),
            Self::Vulkan => Ok(demos::against_vulkan(setup.width, setup.out.clone())),
        }
    }
}

pub fn spilled(request: Request) -> Request {
    request
        .tier(Tier::Fast)
        .register_limit(RegisterLimit::SMALLEST)
}

/// The RADV route has no device of Hotshade's.
type Check = dyn FnOnce(Option<&SharedDevice>, &mut Findings) -> Result<()>;

/// One thing to try on the device.
pub struct Case {
    pub name: String,
    pub check: Box<Check>,
}

impl Case {
    pub fn new(
        name: String,
        check: impl FnOnce(&mut dyn Device, &mut Findings) -> Result<()> + 'static,
    ) -> Self {
        Self::sharing(name, |device, findings| {
            check(
                &mut *device.lock().unwrap_or_else(PoisonError::into_inner),
                findings,
            )
        })
    }

    /// One that hands the device on to wgpu.
    pub fn sharing(
        name: String,
        check: impl FnOnce(&SharedDevice, &mut Findings) -> Result<()> + 'static,
    ) -> Self {
        Self {
            name,
            check: Box::new(|device, findings| {
                check(device.context("there is no device")?, findings)
            }),
        }
    }

    /// One that opens what it needs.
    pub fn alone(name: String, check: impl FnOnce(&mut Findings) -> Result<()> + 'static) -> Self {
        let check: Box<Check> = Box::new(|_, findings| check(findings));
        Self { name, check }
    }
}

/// What a case has to say, whether it passes or not.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The shader uses what Hotshade or the device does not support.
    pub is_skipped: bool,
    /// For the report.
    pub note: Option<String>,
    /// A line of test data.
    pub record: Option<String>,
}

/// A kernel's name, its workgroup size, and a code object that holds it.
type Kernel = (String, Option<[u32; 3]>, Vec<u8>);

fn kernels(theirs: &[u8], in_our_container: bool) -> Result<Vec<Kernel>> {
    if !cubin::is_cubin(theirs) {
        let kernels = hsa::read(theirs)?.kernels.into_iter();
        return Ok(kernels
            .map(|kernel| (kernel.name, kernel.workgroup_size, theirs.to_vec()))
            .collect());
    }
    let describe = |kernel: cubin::KernelEntry| {
        let size = kernel.workgroup_size.filter(|_| in_our_container);
        let cubin = size.map_or(theirs.to_vec(), |size| {
            cubin::write(&kernel.to_kernel(size))
        });
        (kernel.name, kernel.workgroup_size, cubin)
    };
    Ok(cubin::read(theirs)?.into_iter().map(describe).collect())
}

fn witness_cases(target: Target, in_our_container: bool) -> Result<Vec<Case>> {
    let (mut witnesses, mut cases) = (Witness::all(), Vec::new());
    for &(_, theirs) in code_objects(target) {
        for (name, size, code_object) in kernels(theirs, in_our_container)? {
            let index = witnesses.iter().position(|witness| witness.name == name);
            let witness = witnesses.swap_remove(index.context("a kernel has no known result")?);
            let size = size.context("a kernel has no workgroup size")?;
            cases.push(Case::new(name, move |device, _| {
                witness
                    .check(&witness.run(device, &code_object, size)?)
                    .map_err(|why| anyhow!(why))
            }));
        }
    }
    Ok(cases)
}

/// Each vector, with its place and its name.
pub fn read_vectors(folder: &Path) -> Result<Vec<(String, Vector)>> {
    let mut vectors = Vec::new();
    for file in bundle::vector_files(folder)? {
        let text = std::fs::read_to_string(folder.join(&file))
            .with_context(|| format!("cannot read {}", file.display()))?;
        for (line, json) in (1..)
            .zip(text.lines())
            .filter(|(_, json)| !json.trim().is_empty())
        {
            let place = format!("{}:{line}", file.display());
            let vector: Vector =
                serde_json::from_str(json).with_context(|| format!("{place} is not a vector"))?;
            vectors.push((format!("{place}: {}", vector.test), vector));
        }
    }
    Ok(vectors)
}

fn vector_cases(folder: &Path, options: fn(Request) -> Request) -> Result<Vec<Case>> {
    let case = |(name, vector): (String, Vector)| {
        Case::new(name, move |device, findings| {
            let request =
                vector.request(|shader| options(Request::new(shader, device.target())))?;
            let compiled = direct::compile(&request);
            findings.is_skipped = compiled
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::Unsupported);
            if findings.is_skipped {
                Ok(())
            } else {
                run_and_compare(device, &compiled?, &vector)
            }
        })
    };
    Ok(read_vectors(folder)?.into_iter().map(case).collect())
}
