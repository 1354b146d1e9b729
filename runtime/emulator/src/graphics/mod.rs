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
mod device;
mod exports;
mod fragment;
mod targets;
mod triangle;
mod vertex;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use hotshade_device::{Blend, DrawRange, Error, IndexBuffer, RenderState};
use hotshade_isa::abi::StageSettings;
use hotshade_isa::rdna::Generation;
use rayon::prelude::*;

use self::assembly::Assembly;
pub use self::assembly::GROUP_SIZE;
use self::clip::Screen;
pub use self::device::{DeviceDraw, clear, resolve};
use self::fragment::{FragmentStage, TileWorker};
use self::targets::Targets;
pub use self::targets::resolve_layers;
use self::triangle::Triangle;
pub use self::triangle::sample_positions;
use self::vertex::{ShadedGroup, VertexStage};
use crate::memory::Memory;
use crate::rdna::{Shader, StageWave};
use crate::texture::Image;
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

/// One draw, as the hardware sees it.
pub struct Drawing<'a> {
    /// The fixed-function state. A viewport may have a negative size, which mirrors it.
    pub state: RenderState,
    /// The range that depths are clamped to, unless it is the viewport's.
    pub depth_clamp: Option<[f32; 2]>,
    /// Whether each triangle stands for the rectangle with those three corners.
    pub draws_rectangles: bool,
    /// The vertices. Only the shader adds the first instance, and the base or first vertex.
    pub range: DrawRange,
    /// Where their indices are.
    pub index_buffer: Option<IndexBuffer>,
    /// The index that starts a new strip.
    pub restart: Option<u32>,
    /// The most vertices, and the most primitives, in a group of waves.
    pub group_size: [usize; 2],
    /// The address of the attribute ring, which only the stores through its descriptor reach.
    pub ring: u64,
    /// The vertex shader.
    pub vertex: Bound<'a>,
    /// The fragment shader.
    pub fragment: Option<Bound<'a>>,
    /// Where each of its parameters comes from.
    pub sources: Vec<ParameterSource>,
    /// What is drawn into.
    pub attachments: Attachments,
}

/// A shader, and the scalar registers that its driver fills, by their numbers.
#[allow(missing_docs)]
pub struct Bound<'a> {
    pub shader: &'a Shader,
    pub sgprs: Vec<(u8, u32)>,
}

/// Where a fragment shader's parameter comes from.
#[derive(Clone, Copy, Debug)]
pub enum ParameterSource {
    /// This slot of the vertex shader's.
    Slot(usize),
    /// Nowhere: it has this value at every vertex.
    Constant([f32; 4]),
}

/// The first level of an image, with all its layers, or with some slices if it is a volume.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Layers {
    pub image: Image,
    pub first_slice: u32,
    pub slices: u32,
}

/// Where one of a fragment shader's colours goes.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct ColorLayers {
    pub location: usize,
    pub layers: Layers,
    pub blend: Option<Blend>,
    pub write_mask: u8,
}

/// The images of a draw. All have as many samples as the rasteriser.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Attachments {
    pub colors: Vec<ColorLayers>,
    pub depth: Option<Layers>,
    pub stencil: Option<Layers>,
    pub samples: u32,
}

impl Drawing<'_> {
    /// Draws, and gives the number of samples that passed every test. Each stage has its own statistics.
    pub(crate) fn run(
        &self,
        memory: &Memory,
        settings: Settings,
        statistics: &mut [Statistics; 2],
    ) -> Result<u64, Error> {
        let StageSettings::Vertex(vertex_settings) = &self.vertex.shader.settings else {
            return refuse("its vertex shader is for another stage");
        };
        let context = &Context {
            generation: self.vertex.shader.code.generation,
            memory,
            state: &self.state,
            settings,
            waves: AtomicU64::new(0),
        };
        let targets = &Targets::new(memory, &self.attachments, &self.state)?;
        let screen = &Screen::new(self, targets)?;
        let vertex = VertexStage::new(context, screen, self, vertex_settings)?;
        let fragment = FragmentStage::new(context, screen, targets, self)?;
        let (mut assembly, mut samples) = (Assembly::new(memory, self)?, 0);
        loop {
            let groups = Vec::from_iter(assembly.by_ref().take(BATCH));
            if groups.is_empty() {
                return Ok(samples);
            }
            let shade = |wave: &mut StageWave<'_>, group: usize| vertex.shade(wave, &groups[group]);
            let (waves, shaded) = in_parallel(groups.len(), || vertex.wave(), shade);
            waves
                .iter()
                .for_each(|wave| wave.add_to(&mut statistics[0]));
            samples += rasterise(&fragment, screen, &shaded?, &mut statistics[1])?;
        }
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
) -> (Vec<S>, Result<Vec<T>, Fault>) {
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
    let results = outcomes.into_iter().map(|outcome| outcome.1);
    (states, results.collect())
}
