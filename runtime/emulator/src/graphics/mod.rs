//! The fixed-function hardware around RDNA's vertex and fragment waves.
//!
//! A draw runs in batches. `assembly` cuts its primitives into groups, `vertex` shades the groups on
//! all cores, and `clip` and `triangle` set up what they export. Then each core takes tiles of the
//! screen, where `fragment` rasterises and shades in primitive order, and `depth` and `color` merge the
//! results into the `targets`.

mod assembly;
mod clip;
mod color;
mod depth;
mod exports;
mod fragment;
mod targets;
mod triangle;
mod vertex;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use hotshade_device::{Address, DrawCall, DrawRange, Error, RenderState};
use hotshade_isa::abi::StageSettings;
use hotshade_isa::rdna::Generation;
use rayon::prelude::*;

use self::assembly::Assembly;
use self::clip::Screen;
use self::fragment::{FragmentStage, TileWorker};
use self::targets::Targets;
pub use self::targets::{clear, resolve};
use self::triangle::Triangle;
use self::vertex::{ShadedGroup, VertexStage};
use crate::memory::Memory;
use crate::rdna::{Shader, StageWave};
use crate::texture::Textures;
use crate::{Fault, Settings, Statistics};

/// How many groups are shaded before their primitives are drawn, which bounds the memory in use.
const BATCH: usize = 128;

/// The width and height of the pieces of the screen that a core takes.
const TILE: i32 = 64;

fn refuse<T>(problem: impl Into<String>) -> Result<T, Error> {
    Err(Error::BadDraw(problem.into()))
}

/// What both stages of a draw share.
struct Context<'a> {
    generation: Generation,
    memory: &'a Memory,
    state: &'a RenderState,
    settings: Settings,
    /// How many waves have started. The checks of caches treat each as a workgroup.
    waves: AtomicU64,
}

impl Context<'_> {
    fn next_wave(&self) -> u64 {
        self.waves.fetch_add(1, Relaxed)
    }
}

/// One call to draw, with its shaders found and its indirect arguments read.
pub struct Drawing<'a> {
    pub call: &'a DrawCall<'a>,
    pub ranges: &'a [DrawRange],
    pub vertex: &'a Shader,
    pub fragment: Option<&'a Shader>,
    pub textures: &'a Textures,
    pub settings: Settings,
}

impl Drawing<'_> {
    /// Draws, and gives the number of samples that passed every test.
    pub fn run(&self, memory: &mut Memory, statistics: &mut Statistics) -> Result<u64, Error> {
        let mut allocations = Vec::new();
        let outcome = self.run_allocating(memory, statistics, &mut allocations);
        memory.forget_writers();
        allocations
            .into_iter()
            .try_for_each(|address| memory.free(address))?;
        outcome
    }

    fn run_allocating(
        &self,
        memory: &mut Memory,
        statistics: &mut Statistics,
        allocations: &mut Vec<Address>,
    ) -> Result<u64, Error> {
        let call = self.call;
        let StageSettings::Vertex(vertex_settings) = &self.vertex.settings else {
            return refuse("its vertex shader is for another stage");
        };
        let mut upload = |bytes: &[u8], needed: u32| {
            if bytes.len() < needed as usize {
                return Err(Error::ShortArguments {
                    needed,
                    given: bytes.len(),
                });
            }
            let address = memory.allocate_arguments(bytes)?;
            allocations.push(address);
            Ok(address)
        };
        let arguments = upload(call.vertex.arguments, self.vertex.argument_bytes)?;
        let generation = self.vertex.code.generation;
        let table = upload(
            &vertex::table(
                generation,
                vertex_settings,
                &self.vertex.registers,
                call.resources,
            )?,
            0,
        )?;
        let fragment = self.fragment.zip(call.fragment);
        let fragment = fragment.map(|(shader, stage)| {
            Ok::<_, Error>((shader, upload(stage.arguments, shader.argument_bytes)?))
        });
        let fragment = fragment.transpose()?;

        let context = &Context {
            generation,
            memory,
            state: call.state,
            settings: self.settings,
            waves: AtomicU64::new(0),
        };
        let targets = &Targets::new(memory, self.textures, call.resources, call.state)?;
        let screen = &Screen::new(call.state, targets)?;
        let vertex = VertexStage {
            context,
            screen,
            shader: self.vertex,
            settings: vertex_settings,
            arguments,
            table,
        };
        let fragment = FragmentStage::new(context, screen, targets, fragment, vertex_settings)?;
        let mut samples = 0;
        for (index, range) in (0..).zip(self.ranges) {
            let mut assembly = Assembly::new(
                memory,
                call.state.topology,
                range,
                call.resources.index_buffer,
            )?;
            loop {
                let groups = Vec::from_iter(assembly.by_ref().take(BATCH));
                if groups.is_empty() {
                    break;
                }
                let shade = |wave: &mut StageWave<'_>, group: usize| {
                    vertex.shade(wave, &groups[group], range, index)
                };
                let (waves, shaded) = in_parallel(groups.len(), || vertex.wave(), shade);
                waves.iter().for_each(|wave| wave.add_to(statistics));
                samples += rasterise(&fragment, screen, &shaded?, statistics)?;
            }
        }
        Ok(samples)
    }
}

/// Draws the triangles of `groups`, and counts the samples that pass.
fn rasterise(
    stage: &FragmentStage<'_>,
    screen: &Screen,
    groups: &[ShadedGroup],
    statistics: &mut Statistics,
) -> Result<u64, Error> {
    let [columns, rows] = screen.bounds[1].map(|end| (end.max(0) / TILE + 1) as usize);
    let mut bins: Vec<Vec<(&ShadedGroup, &Triangle)>> = vec![Vec::new(); columns * rows];
    for group in groups {
        for triangle in &group.triangles {
            let [[left, top], [right, bottom]] = triangle.bounds;
            for row in top / TILE..=(bottom - 1) / TILE {
                for column in left / TILE..=(right - 1) / TILE {
                    bins[row as usize * columns + column as usize].push((group, triangle));
                }
            }
        }
    }
    let tiles = Vec::from_iter((0..bins.len()).filter(|&tile| !bins[tile].is_empty()));
    let (workers, samples) = in_parallel(
        tiles.len(),
        || TileWorker::new(stage),
        |worker, index| {
            let tile = tiles[index];
            let corner = [tile % columns, tile / columns].map(|place| place as i32 * TILE);
            worker.draw(&bins[tile], [corner, corner.map(|start| start + TILE)])
        },
    );
    workers.iter().for_each(|worker| worker.add_to(statistics));
    Ok(samples?.into_iter().sum())
}

/// Does `count` pieces of work with a state for each core. Gives the states, and either the results in
/// order or the first fault.
fn in_parallel<S: Send, T: Send>(
    count: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize) -> Result<T, Fault> + Sync,
) -> (Vec<S>, Result<Vec<T>, Error>) {
    let next = AtomicUsize::new(0);
    let worker = |_| {
        let (mut state, mut outcomes) = (state(), Vec::new());
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= count {
                return (state, outcomes);
            }
            let outcome = work(&mut state, index);
            if outcome.is_err() {
                next.fetch_max(count, Relaxed);
            }
            outcomes.push((index, outcome));
        }
    };
    let workers = count.min(rayon::current_num_threads());
    let (states, outcomes): (Vec<S>, Vec<_>) = (0..workers).into_par_iter().map(worker).unzip();
    let mut outcomes = Vec::from_iter(outcomes.into_iter().flatten());
    outcomes.sort_unstable_by_key(|outcome| outcome.0);
    let results: Result<_, Fault> = outcomes.into_iter().map(|outcome| outcome.1).collect();
    (
        states,
        results.map_err(|fault| Error::Fault(Box::new(fault))),
    )
}

fn address_words(address: Address) -> [u32; 2] {
    [address.0 as u32, (address.0 >> 32) as u32]
}
