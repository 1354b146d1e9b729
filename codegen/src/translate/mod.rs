//! Translation: from a naga module to the IR, in one walk over the entry point.
//!
//! The walk is an abstract interpreter. It inlines each call as it meets it, splits structs, arrays
//! and vectors into scalars, and keeps pointers symbolic, so that what reaches the
//! [builder](crate::builder) is only scalar arithmetic, memory accesses and structured control
//! flow. It is the only pass that knows naga's types. It names no register and no offset of the
//! ABI, but [asks the back end](crate::abi) for those.
//!
//! Statements are walked with an explicit stack of tasks, since a module may nest them more deeply
//! than the host's stack allows.

mod bindings;
mod calls;
mod compute;
mod constants;
mod conversions;
mod expressions;
mod fragment;
mod globals;
mod guards;
mod images;
mod math;
mod matrix;
mod memory;
mod operators;
mod overrides;
mod packing;
mod places;
mod prefetch;
mod scratch;
mod stages;
mod statements;
mod subgroups;
mod summary;
mod switch;
mod types;
mod unroll;
mod values;
mod variables;
mod vertex;
mod widths;

use hotshade_isa::abi::{Reflection, Stage};
use naga::valid::FunctionInfo;
use naga::{Expression, Function, Handle};
use rustc_hash::FxHashMap;

use self::bindings::Bound;
use self::places::{IndexStep, Pointee};
use self::statements::{JumpTargets, Task};
use self::summary::{FunctionSummary, Summaries};
use self::types::{Leaf, Shape, Types};
use self::values::{Evaluated, Scalars};
use crate::abi::{Abi, Tables};
use crate::builder::{Builder, Depth, Slot};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Value;
use crate::options::{Budget, Chip};
use crate::{Options, Shader, Tier};

/// The most expressions and statements that an entry point may have once its calls are inlined.
const MAX_INLINED_WEIGHT: u64 = 2_000_000;

/// The most IR instructions, or scalars of values, that translating it may make.
const MAX_SCALARS: usize = 2_000_000;

/// A variable of the shader, or a function's result, as an index into [`Buffers::places`].
type Variable = usize;

/// A function that is being inlined.
#[derive(Clone)]
struct Frame<'a> {
    function: &'a Function,
    info: &'a FunctionInfo,
    summary: FunctionSummary,
    /// Where its expressions start in [`Buffers::values`]. Its arguments come just before them.
    first_value: usize,
    first_local: usize,
    first_slot: Slot,
    /// The block that a `return` leaves. A function that only returns at its end needs none.
    body: Option<Depth>,
    /// The variable that its `return`s write, if the value cannot simply be handed over.
    result: Option<Variable>,
    /// What the latest `return` gave.
    returned: Evaluated,
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Buffers {
    types: Types,
    summaries: Summaries,
    folded: overrides::Folded,
    values: Vec<Evaluated>,
    /// The values of the module's constant expressions.
    constants: Vec<Evaluated>,
    scalars: Vec<Value>,
    places: Vec<Pointee>,
    steps: Vec<IndexStep>,
    bindings: Vec<Bound>,
    /// The words of each input of the entry point.
    received: Vec<Scalars>,
    globals: Vec<Option<Variable>>,
    locals: Vec<Variable>,
    scratch: scratch::Scratch,
    jump_targets: Vec<JumpTargets>,
    constant_offsets: FxHashMap<Vec<u8>, u32>,
    leaves: Vec<Leaf>,
    words: Vec<(u32, Value)>,
    choices: Vec<(Value, u32)>,
    /// The cases of the switches that are searched, and the labels of one case.
    cases: Vec<switch::Case>,
    labels: Vec<u32>,
}

struct Translator<'a> {
    shader: Shader<'a>,
    budget: Budget,
    b: &'a mut Builder,
    buffers: &'a mut Buffers,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    tasks: Vec<Task<'a>>,
    /// How many copies the loops that are being unrolled make of the current code.
    copies: u64,
    reflection: Reflection,
    abi: &'a dyn Abi,
    tables: &'a mut Tables,
    /// Whether lanes may run that must not write memory.
    has_helpers: bool,
    writes_memory: bool,
}

/// Leaves the entry point's IR in `builder`, and describes its interface.
pub fn translate(
    shader: Shader<'_>,
    options: &Options,
    chip: Chip,
    abi: &dyn Abi,
    tables: &mut Tables,
    builder: &mut Builder,
    buffers: &mut Buffers,
) -> Result<Reflection> {
    let Some(entry) = shader.module.entry_points.get(shader.entry_point) else {
        let number = shader.entry_point;
        return Err(invalid(format!(
            "the module has no entry point number {number}"
        )));
    };
    let stage = crate::stage(entry.stage);
    check_stage(entry, abi, options)?;
    let resolved;
    let mut shader = shader;
    buffers.reset(shader);
    if !buffers.fold_overrides(shader, options) {
        resolved = overrides::rewrite(shader, &options.overrides)?;
        shader = resolved.shader();
        buffers.reset(shader);
    }
    let weight = buffers.summaries.function(None).body.weight;
    if weight > MAX_INLINED_WEIGHT {
        return Err(too_large());
    }
    // Positions must not differ between tiers, and unrolling can change how a float is rounded.
    let budget = if stage == Stage::Vertex {
        Tier::Optimized
    } else {
        options.tier
    }
    .budget();
    builder.reset(chip, budget, weight);
    builder.func.unused_groups = u32::MAX;
    (builder.func.stage, builder.func.is_unchecked) = (stage, !options.bounds_checks);
    let frame = Frame {
        function: &shader.module.entry_points[shader.entry_point].function,
        info: shader.info.get_entry_point(shader.entry_point),
        summary: buffers.summaries.function(None).clone(),
        first_value: 0,
        first_local: 0,
        first_slot: builder.next_slot(),
        body: None,
        result: None,
        returned: Evaluated::NotYet,
    };
    let mut translator = Translator {
        shader,
        budget,

        b: builder,
        buffers,
        frame,
        callers: Vec::new(),
        tasks: Vec::with_capacity(12),
        copies: 1,
        reflection: Reflection::new(options.target, entry.name.clone(), stage, [1; 3]),
        abi,
        tables,
        has_helpers: false,
        writes_memory: false,
    };
    translator.reflection.layout = match &options.layout {
        Some(layout) => layout.clone(),
        None => translator.implied_layout()?,
    };
    translator.b.func.immediate_bytes = translator.reflection.layout.immediate_bytes();
    (translator.tables).lay_out(&options.abi, &translator.reflection.layout);
    match (stage, abi.graphics()) {
        (Stage::Vertex, Some((abi, _))) => translator.vertex_shader(abi, &options.vertex)?,
        (Stage::Fragment, Some((_, abi))) => translator.fragment_shader(abi, options)?,
        _ => translator.compute_shader(options.zeroes_workgroup_memory)?,
    }
    let mut reflection = translator.reflection;
    stages::rename_varyings(&mut reflection.settings, &options.varying_names);
    reflection
        .samplings
        .sort_unstable_by_key(|pair| (pair.texture, pair.sampler));
    reflection.samplings.dedup();
    Ok(reflection)
}

fn check_stage(entry: &naga::EntryPoint, abi: &dyn Abi, options: &Options) -> Result<()> {
    let stage = crate::stage(entry.stage);
    let place = match stage {
        Stage::Compute => return Ok(()),
        Stage::Vertex | Stage::Fragment if abi.graphics().is_some() => return Ok(()),
        Stage::Vertex | Stage::Fragment => {
            format!(" on {}, which runs only compute shaders", options.target)
        }
        _ => String::new(),
    };
    let message = format!(
        "{} shaders, such as `{}`, are not supported{place}",
        stage.name(),
        entry.name
    );
    // naga keeps no span for an entry point, so its first statement stands in.
    let span = entry
        .function
        .body
        .span_iter()
        .find_map(|(_, span)| span.to_range());
    Err(Error::new(ErrorKind::Unsupported, message).at(span))
}

#[cold]
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

#[cold]
fn layout_error(message: impl ToString) -> Error {
    Error::new(ErrorKind::Layout, message.to_string())
}

#[cold]
fn too_large() -> Error {
    let message = format!(
        "with its calls inlined, the entry point is beyond the limit of \
         {MAX_INLINED_WEIGHT} expressions or {MAX_SCALARS} scalar operations"
    );
    Error::new(ErrorKind::Limit, message)
}

impl Buffers {
    fn reset(&mut self, shader: Shader<'_>) {
        self.types.reset(shader.module);
        self.summaries.summarise(shader, &mut self.types);
        self.values.clear();
        self.constants.clear();
        self.constants
            .resize(shader.module.global_expressions.len(), Evaluated::NotYet);
        self.scalars.clear();
        self.places.clear();
        self.steps.clear();
        self.bindings.clear();
        self.globals.clear();
        self.globals
            .resize(shader.module.global_variables.len(), None);
        self.locals.clear();
        self.scratch.clear();
        self.jump_targets.clear();
        self.cases.clear();
        self.constant_offsets.clear();
        self.folded.reset(shader);
    }

    /// Folds the overrides in place. Returns `false` if some are left for naga to resolve.
    fn fold_overrides(&mut self, shader: Shader<'_>, options: &Options) -> bool {
        let functions = shader.module.functions.iter();
        let reached = functions.filter(|&(handle, _)| self.summaries.is_reached(handle));
        self.folded.fold(
            shader,
            &options.overrides,
            reached.map(|(_, function)| function),
        )
    }
}

impl Translator<'_> {
    #[inline(always)]
    fn shape_of(&mut self, expression: Handle<Expression>) -> Result<Shape> {
        let ty = &self.frame.info[expression].ty;
        self.buffers.types.resolve(self.shader.module, ty)
    }

    #[inline]
    fn shape(&mut self, ty: Handle<naga::Type>) -> Result<Shape> {
        self.buffers.types.shape(self.shader.module, ty)
    }

    #[inline]
    fn check_size(&self) -> Result<()> {
        let size = self.b.func.insts.len().max(self.buffers.scalars.len());
        if size > MAX_SCALARS {
            Err(too_large())
        } else {
            Ok(())
        }
    }
}
