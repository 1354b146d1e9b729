//! The RADV route: Hotshade compiles a device's pipelines, and the driver only imports the code.
//!
//! Whatever the route refuses, for the device or for one pipeline, the driver compiles as usual.

mod check;
mod open;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{env, fmt};

use hotshade::{Request, Runtime, Shader, Target};
use hotshade_radv::{Binaries, Refusal, Route};
use parking_lot::Mutex;
use wgpu::hal::{Api, PipelineError};
use wgpu::naga::{self, BuiltIn};

pub use self::open::radv_support;
pub(super) use self::open::{Wanted, open};
use super::resources::ShaderModule;
use crate::state::{self, Kind, Render, State};

/// Reasons may hold names without end, so any beyond this many are counted as one.
const MAX_REASONS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Mode {
    #[default]
    Off,
    /// The driver compiles what the route cannot.
    Preferred,
    /// What the route cannot compile is an error.
    Required,
    /// As required, but without a start-up check. That check's own device is opened so.
    Unchecked,
}

/// The part of the [`Options`](super::Options) that is about the route.
#[derive(Clone, Default)]
pub(super) struct Settings {
    pub mode: Mode,
    pub adjust: Option<Arc<dyn Fn(Request) -> Request + Send + Sync>>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mode.fmt(f)
    }
}

impl Settings {
    /// The player has the last word, unless the program cannot do without the route.
    fn mode(&self) -> Result<Mode, Refusal> {
        let chosen = env::var("HOTSHADE_RADV").unwrap_or_default();
        match (self.mode, &*chosen.trim().to_ascii_lowercase()) {
            (Mode::Required | Mode::Unchecked, _) => Ok(self.mode),
            (_, "required") => Ok(Mode::Required),
            (_, "on" | "1" | "true") | (Mode::Preferred, "") => Ok(Mode::Preferred),
            (_, "") => Err(Refusal::Off(
                "neither the program nor HOTSHADE_RADV asks for it",
            )),
            (_, "off" | "0" | "false") => Err(Refusal::Off("HOTSHADE_RADV says so")),
            _ => Err(Refusal::Off(
                "HOTSHADE_RADV is none of `on`, `off` and `required`",
            )),
        }
    }
}

/// What the RADV route has done on one device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RadvReport {
    /// The chip that Hotshade compiles for and Mesa's version, or why the route is not in use.
    pub status: Result<(Target, &'static str), String>,
    /// The pipelines that have Hotshade's code, those of the warm-up included.
    pub pipelines: u64,
    /// Those that the driver compiled although the route was asked for, by the reason.
    pub fallbacks: BTreeMap<String, u64>,
    /// How many times the driver has compiled stubs, which it does once for each interface.
    pub compiled_stubs: u64,
}

impl fmt::Display for RadvReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (target, release) = match &self.status {
            Ok(gpu) => gpu,
            Err(why) => return write!(f, "the RADV route is not in use: {why}"),
        };
        let (ours, theirs) = (self.pipelines, self.fallbacks.values().sum::<u64>());
        let noun = if ours == 1 { "pipeline" } else { "pipelines" };
        write!(
            f,
            "the RADV route, {target} on Mesa {release}: {ours} {noun} by Hotshade, {theirs} by the driver"
        )?;
        (self.fallbacks.iter()).try_for_each(|(why, count)| write!(f, "\n  {count}: {why}"))
    }
}

/// A route that has passed its check. hal wants a module for each stage, which the driver ignores.
struct Open<A: Api> {
    route: Route,
    /// It holds the device, and so is dropped after the route.
    placeholder: ShaderModule<A>,
}

pub(super) struct Radv<A: Api> {
    open: Result<Open<A>, Refusal>,
    settings: Settings,
    counts: Mutex<(u64, BTreeMap<String, u64>)>,
}

impl<A: Api> Radv<A> {
    pub fn report(&self) -> RadvReport {
        let (pipelines, fallbacks) = self.counts.lock().clone();
        let route = self.open.as_ref().map(|open| &open.route);
        RadvReport {
            status: route
                .map(|it| (it.gpu().target, it.gpu().release))
                .map_err(Refusal::to_string),
            pipelines,
            fallbacks,
            compiled_stubs: route.map_or(0, Route::compiled_stubs),
        }
    }

    /// Compiles the pipeline, and has `create` make it with a placeholder for each module. `None` means
    /// that the driver must compile it. The pipeline must be valid for the device.
    pub unsafe fn make<T>(
        &self,
        runtime: &Runtime,
        state: &State,
        shaders: &[Shader],
        create: impl FnOnce(&ShaderModule<A>) -> Result<T, PipelineError>,
    ) -> Result<Option<(T, hotshade::Origin)>, PipelineError> {
        let attempt = || {
            let open = self.open.as_ref().map_err(Refusal::clone)?;
            let binaries = self.compile(&open.route, runtime, state, shaders)?;
            let origin = binaries.origin;
            // SAFETY: `create` makes the pipeline that the requests describe.
            let made = unsafe { binaries.stand_in(|| create(&open.placeholder)) }?;
            Ok((
                made.map_err(|error| Refusal::Compiler(error.to_string()))?,
                origin,
            ))
        };
        match attempt() {
            Ok(made) => {
                self.counts.lock().0 += 1;
                Ok(Some(made))
            }
            Err(refusal) => self.fall_back(&refusal).map(|()| None),
        }
    }

    /// Notes that the driver compiles a pipeline, or fails if it may not.
    pub fn fall_back(&self, refusal: &Refusal) -> Result<(), PipelineError> {
        match self.settings.mode {
            Mode::Off => Ok(()),
            Mode::Preferred => {
                tracing::debug!(%refusal, "the driver compiles a pipeline");
                let (reasons, why) = (&mut self.counts.lock().1, refusal.to_string());
                let has_room = reasons.len() < MAX_REASONS || reasons.contains_key(&why);
                *reasons
                    .entry(if has_room { why } else { "others".to_owned() })
                    .or_default() += 1;
                Ok(())
            }
            Mode::Required | Mode::Unchecked => Err(PipelineError::Linkage(
                wgpu::ShaderStages::all(),
                format!("the RADV route is required, but {refusal}"),
            )),
        }
    }

    fn compile<'a>(
        &self,
        route: &'a Route,
        runtime: &Runtime,
        state: &State,
        shaders: &[Shader],
    ) -> Result<Binaries<'a>, Refusal> {
        let mut requests = state::requests(state, shaders, route.gpu().target);
        if requests.is_empty() {
            return Err(Refusal::Unsupported(
                "a kind of binding that Hotshade lacks",
            ));
        }
        if let Kind::Render(render) = &state.kind {
            self.admit(render, shaders)?;
            let blends = render.targets.iter().flatten().filter_map(|it| it.blend);
            let parts = blends.flat_map(|it| [it.color, it.alpha]);
            let mut factors = parts.flat_map(|it| [it.src_factor, it.dst_factor]);
            if let Some(fragment) = requests
                .get_mut(1)
                .filter(|_| !factors.any(|it| it.ref_second_blend_source()))
            {
                *fragment = fragment.clone().drop_second_blend_source();
            }
        }
        if let Some(adjust) = &self.settings.adjust {
            requests = requests.into_iter().map(&**adjust).collect();
        }
        route.compile(runtime, requests)
    }

    /// Refuses what our compiler takes, but RADV does not launch as that expects.
    fn admit(&self, render: &Render, shaders: &[Shader]) -> Result<(), Refusal> {
        if render.multiview_mask.is_some() {
            return Err(Refusal::Unsupported("several views"));
        }
        let entries = std::iter::once(&render.vertex).chain(&render.fragment);
        for (stage, (entry, shader)) in entries.zip(shaders).enumerate() {
            for built_in in shader
                .module()
                .into_iter()
                .flat_map(|it| built_ins(it, entry.name.as_deref()))
            {
                match built_in {
                    BuiltIn::Barycentric { .. } => {
                        return Err(Refusal::Unsupported("barycentric coordinates"));
                    }
                    // Two compilers round differently, and any later pipeline might fall back.
                    BuiltIn::Position { invariant: true }
                        if stage == 0 && self.settings.mode == Mode::Preferred =>
                    {
                        return Err(Refusal::Unsupported("an @invariant position"));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// The built-in inputs and outputs of the entry points with this name.
fn built_ins<'a>(
    module: &'a naga::Module,
    name: Option<&'a str>,
) -> impl Iterator<Item = BuiltIn> + 'a {
    let entries = module
        .entry_points
        .iter()
        .filter(move |it| name.is_none_or(|name| it.name == name));
    let variables = entries.flat_map(|entry| {
        let inputs = entry
            .function
            .arguments
            .iter()
            .map(|it| (&it.binding, it.ty));
        inputs.chain(entry.function.result.iter().map(|it| (&it.binding, it.ty)))
    });
    let bindings = variables.flat_map(|(binding, ty)| {
        let members = match &module.types[ty].inner {
            naga::TypeInner::Struct { members, .. } => &members[..],
            _ => &[],
        };
        binding
            .iter()
            .chain(members.iter().flat_map(|it| &it.binding))
    });
    bindings.filter_map(|binding| match *binding {
        naga::Binding::BuiltIn(built_in) => Some(built_in),
        naga::Binding::Location { .. } => None,
    })
}
