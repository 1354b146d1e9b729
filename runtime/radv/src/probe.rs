//! Asks the driver where its binaries have each field, and what its ABI is.
//!
//! No offset is written down here. Each is found from stubs that differ in one known way, and is taken
//! only if exactly one place fits.

use std::ops::Range;

use ash::vk::DescriptorType as Type;
use hotshade::Target;
use hotshade::abi::{
    BindingKind, BindingLayout, Description, MAX_BIND_GROUPS, PipelineLayout, Radv, RadvSgprs,
    Stage, vertex_entry,
};
use hotshade_isa::rdna::{
    self, Export, ExportTarget, Features, Generation, Inst, Opcode, Processor,
};
use serde::{Deserialize, Serialize};

use crate::binary::{
    FLOAT_MODE, Fields, LDS_BLOCK, LDS_BLOCKS, LDS_SHIFT, SIZE_WORDS, VGPR_BLOCKS,
};
use crate::stub::{Fragment, StubCompiler, Vertex};
use crate::vulkan::Driver;
use crate::{Refusal, Result};

/// The workgroup memory of two probes.
const LDS_BYTES: [u32; 2] = [4096, 12288];

/// The header starts with a few plain words, which hold the registers of the hardware among others.
const CONFIG_WORDS: usize = 20;

/// The sets that the table of user registers has room for.
const MAX_SETS: usize = 32;

const MSG_GS_ALLOC_REQ: i32 = 9;

/// What probing has found out about one build of the driver, on one chip.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub fields: Fields,
    pub abi: Radv,
    /// Where a header has its table of user registers, in bytes, and what each stage's must hold.
    table: Range<usize>,
    tables: [Vec<u8>; 3],
}

/// The one candidate, if there is no other.
fn only<T>(mut candidates: impl Iterator<Item = T>, otherwise: &'static str) -> Result<T> {
    let found = candidates.next().filter(|_| candidates.next().is_none());
    found.ok_or(Refusal::Probe(otherwise))
}

fn ensure(holds: bool, otherwise: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(Refusal::Probe(otherwise))
}

impl Facts {
    pub fn probe(driver: &Driver, stubs: &StubCompiler, target: Target) -> Result<Self> {
        let _span = tracing::info_span!("probe_radv").entered();
        let generation = Processor::of(target)
            .expect("all checked chips are AMD's")
            .generation;
        let [compute, larger] = LDS_BYTES.map(|bytes| stubs.compute([64, 1, 1], bytes));
        let (compute, larger) = (compute?, larger?);
        let [vertex, fragment] = stubs.graphics(&Vertex::default(), &Fragment::plain())?;
        let fields = find_fields(stubs, [&compute, &larger, &fragment])?;
        let table = find_table(&compute)?;
        let tables = [&compute, &vertex, &fragment]
            .map(|it| it.get(table.clone()).unwrap_or_default().to_vec());

        let mut abi = Radv::default();
        for (stage, binary) in [
            (Stage::Compute, &compute),
            (Stage::Vertex, &vertex),
            (Stage::Fragment, &fragment),
        ] {
            let rsrc2 = fields.split(binary)?.0[fields.rsrc1 + 1];
            abi.sgprs[stage as usize] = read_sgprs(
                &tables[stage as usize],
                stage,
                rsrc2,
                generation,
                abi.sgprs[0],
            )?;
        }
        read_vertex_code(&fields.split(&vertex)?.1, generation, &mut abi)?;
        abi.texture_bytes = texture_bytes(driver)?;
        check_set_layouts(driver, abi)?;
        Ok(Self {
            fields,
            abi,
            table,
            tables,
        })
    }

    /// Checks that a new stub gets the same registers as the probes did.
    pub fn check_stub(&self, stage: Stage, binary: &[u8], needs_scratch: bool) -> Result<()> {
        let (header, _) = self.fields.split(binary)?;
        ensure(
            binary.get(self.table.clone()) == Some(&self.tables[stage as usize]),
            "a stub has other registers than the probes",
        )?;
        ensure(
            !needs_scratch || header[self.fields.scratch_bytes] != 0,
            "a stub lacks its scratch memory",
        )
    }
}

fn find_fields(stubs: &StubCompiler, [compute, larger, fragment]: [&[u8]; 3]) -> Result<Fields> {
    let mut fields = Fields::default();
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(compute);
    // The header holds the size of the whole, and the sizes of the parts soon after.
    let totals = (CONFIG_WORDS..words.len()).filter(|&at| words[at] as usize == compute.len());
    let pairs = totals.flat_map(|total_size| {
        [1, 2].map(|gap| Fields {
            total_size,
            sizes: total_size + gap,
            ..fields
        })
    });
    fields = only(
        pairs.filter(|it| it.split(compute).is_ok() && it.split(larger).is_ok()),
        "its sizes were not found",
    )?;
    let [small, large, fragment] = [
        fields.split(compute)?.0,
        fields.split(larger)?.0,
        fields.split(fragment)?.0,
    ];

    let lds = |rsrc2: u32| ((rsrc2 & LDS_BLOCKS) >> LDS_SHIFT) * LDS_BLOCK;
    let rsrc2 = (2..CONFIG_WORDS).filter(|&at| [small[at], large[at]].map(lds) == LDS_BYTES);
    fields.rsrc1 = only(rsrc2, "PGM_RSRC2 was not found")? - 1;
    let config = || 1..fields.rsrc1;
    let is_lds = |&at: &usize| small[at] != 0 && u64::from(large[at]) == 3 * u64::from(small[at]);
    fields.lds_size = only(
        config().filter(is_lds),
        "the size of workgroup memory was not found",
    )?;
    fields.lds_unit = LDS_BYTES[0] / small[fields.lds_size];
    // The stub reads the z and the w of its position.
    let is_inputs =
        |&at: &usize| fragment[at] == fragment[at + 1] && fragment[at] & 0xffff_0c00 == 0xc00;
    fields.pixel_inputs = only(config().filter(is_inputs), "SPI_PS_INPUT_ENA was not found")?;

    // The driver reports two more as statistics. Each word is marked with its own place.
    const MARK: u32 = 1024;
    let mut marked = small.clone();
    config().for_each(|at| marked[at] = MARK * at as u32);
    let marked = fields.join(marked, &[0; 4 * SIZE_WORDS], 4);
    let [vgprs, scratch] = stubs.statistics(marked, [c"VGPRs", c"Scratch size"])?;
    let place = |figure| config().filter(move |&at| figure == Some(u64::from(MARK) * at as u64));
    (fields.vgprs, fields.scratch_bytes) = (
        only(place(vgprs), "the number of VGPRs was not found")?,
        only(place(scratch), "the size of scratch memory was not found")?,
    );
    let rsrc1 = small[fields.rsrc1];
    let agrees = (rsrc1 & VGPR_BLOCKS) + 1 == small[fields.vgprs].div_ceil(8)
        && rsrc1 & FLOAT_MODE == 0xc0 << 12;
    ensure(agrees && fields.lds_unit != 0, "PGM_RSRC1 was not found")?;
    Ok(fields)
}

/// The table has a first register and a count for each set, and then for each other thing that a wave may be
/// given. What it is not given has register -1. A mask of the sets in use follows.
fn find_table(binary: &[u8]) -> Result<Range<usize>> {
    let is_start = |&at: &usize| {
        let mut entries = (0..).zip(binary[at..][..2 * MAX_SETS].chunks(2));
        entries.all(|(set, entry)| match u32::from(set) < MAX_BIND_GROUPS {
            true => entry == [binary[at].wrapping_add(set), 1],
            false => entry == [u8::MAX, 0],
        })
    };
    let lost = "the table of user registers was not found";
    let start = only(
        (0..binary.len().saturating_sub(2 * MAX_SETS)).filter(is_start),
        lost,
    )?;
    let mask = (1_u32 << MAX_BIND_GROUPS) - 1;
    let end = (start.next_multiple_of(4)..binary.len())
        .step_by(4)
        .find(|&at| at > start + 2 * MAX_SETS && binary[at..].starts_with(&mask.to_le_bytes()));
    Ok(start..end.ok_or(Refusal::Probe(lost))?)
}

/// The entries after the sets' move between releases, so they are told apart by their sizes and by the
/// order of their registers. Only the compute stage can show whether dynamic buffers have a pointer.
fn read_sgprs(
    table: &[u8],
    stage: Stage,
    rsrc2: u32,
    generation: Generation,
    compute: RadvSgprs,
) -> Result<RadvSgprs> {
    let unknown = || Refusal::Probe("a wave gets registers that are unknown");
    let (entries, _) = table.as_chunks::<2>();
    let (sets, others) = entries.split_at_checked(MAX_SETS).ok_or_else(unknown)?;
    let is_rings = |entry: &&[u8; 2]| **entry == [0, 2];
    let needs_rings = stage == Stage::Vertex || !generation.has(Features::READY_SCRATCH);
    ensure(
        others.iter().any(|it| is_rings(&it)) || !needs_rings,
        "a wave has no pointer to its rings",
    )?;
    let mut others = Vec::from_iter(others.iter().filter(|it| it[1] != 0 && !is_rings(it)));
    others.sort_unstable_by(|a, b| b.cmp(a));
    // The hardware fills a vertex wave's first registers itself.
    let first = if stage == Stage::Vertex {
        vertex_entry::ARGUMENTS_SGPR
    } else {
        0
    };
    let mut take = |count| {
        others
            .pop_if(|entry| entry[1] == count)
            .map(|entry| first + entry[0])
            .ok_or_else(unknown)
    };
    let mut sgprs = RadvSgprs::default();
    if stage == Stage::Vertex {
        (sgprs.vertex_buffers, sgprs.launch) = (take(1)?, take(3)?);
    }
    (sgprs.sets, sgprs.push_constants) = (first.wrapping_add(sets[0][0]), take(1)?);
    if stage == Stage::Compute {
        (sgprs.dynamic_buffers, sgprs.launch) = (take(1).ok(), take(3)?);
    } else if compute.dynamic_buffers.is_some() {
        sgprs.dynamic_buffers = Some(take(1)?);
    }
    sgprs.end = first + (rsrc2 >> 1 & 0x1f) as u8;
    let has_all_sets = (0..MAX_BIND_GROUPS as u8)
        .all(|set| sets[usize::from(set)] == [sets[0][0].wrapping_add(set), 1]);
    // A vertex wave may also be told the layout of its group's workgroup memory, which it does not use.
    let is_known = has_all_sets && others.len() <= usize::from(stage == Stage::Vertex);
    is_known.then_some(sgprs).ok_or_else(unknown)
}

/// The vertex stub's own code shows the high half of pointers, and whether it asks for export space.
fn read_vertex_code(mut code: &[u32], generation: Generation, abi: &mut Radv) -> Result<()> {
    let mut all = Vec::<Inst>::new();
    while !code.is_empty() {
        let decoded = rdna::decode_leniently(generation, code);
        let decoded = decoded.map_err(|_| Refusal::Probe("a stub has an unknown instruction"))?;
        all.push(decoded.inst);
        code = &code[decoded.words..];
    }
    let of = |opcode| {
        all.iter()
            .filter(move |inst| inst.opcode == opcode)
            .map(|inst| inst.imm)
    };
    let exports = Vec::from_iter(
        of(Opcode::Exp)
            .filter_map(Export::unpack)
            .map(|it| it.target),
    );
    let ours = [ExportTarget::Primitive, ExportTarget::Position(0)];
    let is_same =
        exports.iter().all(|it| ours.contains(it)) && ours.iter().all(|it| exports.contains(it));
    ensure(is_same, "vertex shaders have other exports than ours")?;
    abi.allocates_exports = of(Opcode::SSendmsg).any(|message| message == MSG_GS_ALLOC_REQ);
    let may_allocate = generation.has(Features::ALLOCATES_EXPORTS);
    ensure(
        may_allocate || !abi.allocates_exports,
        "vertex shaders do not pass their primitives through",
    )?;
    let mut constants = Vec::from_iter(of(Opcode::SMovkI32).map(|bits| i32::from(bits as i16)));
    // The kernel driver gives out the upper half of the address space, and all else is a small offset.
    constants.retain(|&it| it < 0);
    constants.dedup();
    abi.address_high = only(
        constants.into_iter(),
        "the high half of pointers was not found",
    )? as u32;
    Ok(())
}

/// The size of a sampled texture's entry, which a program's own settings for the driver can change.
pub fn texture_bytes(driver: &Driver) -> Result<u32> {
    Ok(driver.offsets(&[Type::SAMPLED_IMAGE; 2])?[1])
}

/// Compares the compiler's idea of a set with the driver's, with each kind of binding as the last.
fn check_set_layouts(driver: &Driver, abi: Radv) -> Result<()> {
    let mut kinds = [
        (Type::UNIFORM_BUFFER, BindingKind::UniformBuffer),
        (Type::SAMPLED_IMAGE, BindingKind::Texture),
        (Type::STORAGE_BUFFER_DYNAMIC, BindingKind::StorageBuffer),
        (Type::SAMPLER, BindingKind::Sampler),
        (Type::STORAGE_IMAGE, BindingKind::StorageTexture),
        (Type::STORAGE_BUFFER, BindingKind::StorageBuffer),
    ];
    for _ in 0..kinds.len() {
        kinds.rotate_left(1);
        let bindings = (0..).zip(kinds).map(|(number, (ty, kind))| {
            let mut binding = BindingLayout::new(0, number, kind);
            binding.dynamic_offset = ty == Type::STORAGE_BUFFER_DYNAMIC;
            binding
        });
        let mut places = Vec::new();
        Description::Radv(abi).lay_out(
            &PipelineLayout::new(bindings, 0).expect("it is valid"),
            &mut places,
        );
        let mut both = places.iter().zip(driver.offsets(&kinds.map(|it| it.0))?);
        let agrees =
            both.all(|(ours, theirs)| ours.layout.dynamic_offset || ours.table_offset == theirs);
        ensure(agrees, "descriptor sets are laid out in another way")?;
    }
    Ok(())
}
