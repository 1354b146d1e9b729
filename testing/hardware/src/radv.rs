//! The stages for the RADV route, which needs only Mesa's Vulkan driver.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use hotshade::Request;
use hotshade_demos::{Gpu, Name, Settings};
use hotshade_vectors::OnWgpu;
use hotshade_wgpu::Options;

use crate::stage::{self, Case, Stage};
use crate::{Setup, demos};

pub const STAGES: [Stage; 4] = [
    Stage::Route,
    Stage::Scheduled,
    Stage::Spilled,
    Stage::Vulkan,
];

/// Each demo, and the least PSNR.
const DEMOS: [(Name, f64); 3] = [
    (Name::Scene, 40.0),
    (Name::Vello, 40.0),
    (Name::Pathtracer, 35.0),
];

/// The driver and the GPU, and the stage's cases. Their caches go into `folder`.
pub fn cases(stage: Stage, setup: &Setup, folder: &Path) -> Result<(String, Vec<Case>)> {
    let options = Options::default().directory(folder).no_warm_up();
    // SAFETY: the user has asked for the route.
    let open = |options, adjust: fn(Request) -> Request| unsafe { OnWgpu::radv(options, adjust) };
    let cases = match stage {
        Stage::Route => vec![Case::alone("start-up".to_owned(), move |_| {
            open(options, |it| it).map(drop)
        })],
        Stage::Vulkan => Vec::from(
            DEMOS.map(|(demo, least)| against_the_driver(demo, least, options.clone(), setup)),
        ),
        _ => {
            let gpu = Rc::new(open(
                options,
                if stage == Stage::Spilled {
                    stage::spilled
                } else {
                    |it| it
                },
            )?);
            Vec::from_iter(stage::read_vectors(&setup.vectors()?)?.into_iter().map(
                |(name, vector)| {
                    let gpu = gpu.clone();
                    Case::alone(name, move |_| gpu.run(&vector))
                },
            ))
        }
    };
    Ok((OnWgpu::stock()?.name, cases))
}

/// Notes both compilers' frame times, which only a real GPU can tell.
fn against_the_driver(demo: Name, least: f64, options: Options, setup: &Setup) -> Case {
    let (width, folder) = (setup.width, setup.out.clone());
    let settings = Settings {
        width,
        samples: demos::SAMPLES,
    };
    Case::alone(demo.to_string(), move |findings| {
        let note = findings
            .note
            .insert(format!("{width}×{} pixels", settings.size()[1]));
        let file = |side| folder.join(format!("{demo}-{side}.png"));
        // SAFETY: the user has asked for the route.
        let ours = demos::measure(
            demo,
            &unsafe { Gpu::radv(options, None) }?,
            settings,
            &file("hotshade"),
            note,
        )?;
        *note += ", with Hotshade's code";
        let psnr = ours.psnr(&demos::measure(
            demo,
            &Gpu::driver()?,
            settings,
            &file("vulkan"),
            note,
        )?);
        *note += &format!(", with the driver's\n  the pictures agree to {psnr:.1} dB");
        demos::require(psnr, least)
    })
}
