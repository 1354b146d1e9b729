//! The emulator as its own driver: it turns a [`DrawCall`] into what the hardware sees, by Hotshade's ABI.

use hotshade_device::{
    Address, Attachment, ClearValue, DrawCall, DrawRange, DrawResources, Error, Topology,
};
use hotshade_isa::abi::{
    MAX_COLOR_TARGETS, MAX_VERTEX_BUFFERS, Numeric, Packing, StageSettings, VertexSettings,
    fragment_entry, vertex_entry as entry,
};
use hotshade_isa::pal::RegisterValues;
use hotshade_isa::rdna::{BufferDescriptor, Features, Generation, RangeCheck};

use super::targets::{Surface, resolve_layers};
use super::vertex::ring_descriptor;
use super::{
    Attachments, Bound, ColorLayers, Drawing, GROUP_SIZE, Layers, ParameterSource, refuse,
};
use crate::memory::Memory;
use crate::rdna::{SCRATCH_BASE, Shader};
use crate::texture::{self, At, Textures};
use crate::{Settings, Statistics};

/// The ring is no allocation.
const RING_ADDRESS: u64 = 1 << 30;

/// One call to draw, with its shaders found and its indirect arguments read.
pub struct DeviceDraw<'a> {
    pub call: &'a DrawCall<'a>,
    pub ranges: &'a [DrawRange],
    pub vertex: &'a Shader,
    pub fragment: Option<&'a Shader>,
    pub textures: &'a Textures,
    pub settings: Settings,
}

impl DeviceDraw<'_> {
    /// Draws, and gives the number of samples that passed every test.
    pub fn run(&self, memory: &mut Memory, statistics: &mut Statistics) -> Result<u64, Error> {
        let (mut allocations, mut by_stage) = (Vec::new(), Default::default());
        let outcome = self.run_allocating(memory, &mut by_stage, &mut allocations);
        by_stage.into_iter().for_each(|stage| statistics.add(stage));
        allocations
            .into_iter()
            .try_for_each(|address| memory.free(address))?;
        outcome
    }

    fn run_allocating(
        &self,
        memory: &mut Memory,
        statistics: &mut [Statistics; 2],
        allocations: &mut Vec<Address>,
    ) -> Result<u64, Error> {
        let (call, generation) = (self.call, self.vertex.code.generation);
        let StageSettings::Vertex(settings) = &self.vertex.settings else {
            return refuse("its vertex shader is for another stage");
        };
        let mut upload = |bytes: &[u8], needed: u32| {
            let given = bytes.len();
            if given < needed as usize {
                return Err(Error::ShortArguments { needed, given });
            }
            let address = memory.allocate_arguments(bytes)?;
            allocations.push(address);
            Ok([address.0 as u32, (address.0 >> 32) as u32])
        };
        let arguments = upload(call.vertex.arguments, self.vertex.argument_bytes)?;
        let table = vertex_table(generation, settings, &self.vertex.registers, call.resources)?;
        let vertex_sgprs = [
            (entry::ARGUMENTS_SGPR, &arguments[..]),
            (entry::TABLE_SGPR, &upload(&table, 0)?),
            (entry::VIEW_INDEX_SGPR, &[call.state.view_index]),
        ];
        let vertex = bind(self.vertex, &vertex_sgprs, entry::SCRATCH_SGPRS.base);
        let fragment = self.fragment.zip(call.fragment).map(|(shader, stage)| {
            let sgprs = [
                (
                    fragment_entry::ARGUMENTS_SGPR,
                    &upload(stage.arguments, shader.argument_bytes)?[..],
                ),
                (fragment_entry::VIEW_INDEX_SGPR, &[call.state.view_index]),
            ];
            Ok::<_, Error>(bind(shader, &sgprs, fragment_entry::SCRATCH_SGPRS.base))
        });
        let mut drawing = self.drawing(vertex, fragment.transpose()?, settings)?;
        let (fixed, mut samples) = (drawing.vertex.sgprs.len(), 0);
        for (number, &range) in (0..).zip(self.ranges) {
            drawing.range = range;
            drawing.vertex.sgprs.truncate(fixed);
            drawing.vertex.sgprs.extend([
                (
                    entry::BASE_VERTEX_SGPR,
                    range.base_vertex.map_or(range.first, i32::cast_unsigned),
                ),
                (entry::FIRST_INSTANCE_SGPR, range.first_instance),
                (entry::DRAW_INDEX_SGPR, number),
            ]);
            let outcome = drawing.run(memory, self.settings, statistics);
            memory.forget_writers();
            samples += outcome?;
        }
        Ok(samples)
    }

    /// All but the range of vertices.
    fn drawing<'a>(
        &self,
        vertex: Bound<'a>,
        fragment: Option<Bound<'a>>,
        settings: &VertexSettings,
    ) -> Result<Drawing<'a>, Error> {
        let (state, resources) = (*self.call.state, self.call.resources);
        if state
            .viewport
            .is_some_and(|viewport| viewport.size.iter().any(|&size| size < 0.0))
        {
            return refuse("its viewport must not have a negative size");
        }
        let first_slot = settings.first_slot(vertex.shader.code.generation);
        let source = |varying| match settings.parameters.iter().position(|&own| own == varying) {
            Some(index) => ParameterSource::Slot(first_slot + index),
            None => ParameterSource::Constant([0.0; 4]),
        };
        let sources = match self.fragment.map(|shader| &shader.settings) {
            Some(StageSettings::Fragment(reader)) => reader
                .parameters
                .iter()
                .map(|entry| source(entry.0))
                .collect(),
            _ => Vec::new(),
        };
        let is_strip = matches!(
            state.topology,
            Topology::LineStrip | Topology::TriangleStrip
        );
        let indices = resources.index_buffer.filter(|_| is_strip);
        Ok(Drawing {
            state,
            depth_clamp: None,
            draws_rectangles: false,
            range: DrawRange::default(),
            index_buffer: resources.index_buffer,
            restart: indices.map(|buffer| u32::MAX >> (32 - 8 * buffer.format as u32)),
            group_size: [GROUP_SIZE; 2],
            ring: RING_ADDRESS,
            vertex,
            fragment,
            sources,
            attachments: attachments(self.textures, resources, state.view_index)?,
        })
    }
}

/// Each of `runs` fills registers from its first on. Where scratch memory needs it, its address follows.
fn bind<'a>(shader: &'a Shader, runs: &[(u8, &[u32])], scratch_sgpr: u8) -> Bound<'a> {
    let sets_up_scratch = shader.sets_up_scratch();
    let scratch = sets_up_scratch.then_some((scratch_sgpr, &SCRATCH_BASE[..]));
    let runs = runs.iter().copied().chain(scratch);
    let sgprs = runs.flat_map(|(first, values)| (first..).zip(values.iter().copied()));
    Bound {
        shader,
        sgprs: sgprs.collect(),
    }
}

/// The vertex table: the ring's descriptor, and those of the buffers that the shader reads.
fn vertex_table(
    generation: Generation,
    settings: &VertexSettings,
    registers: &RegisterValues,
    resources: &DrawResources,
) -> Result<Vec<u8>, Error> {
    let mut table = vec![[0; 4]; 1 + MAX_VERTEX_BUFFERS as usize];
    if generation.has(Features::ATTRIBUTE_RING) {
        table[entry::RING_DESCRIPTOR as usize / 16] =
            ring_descriptor(RING_ADDRESS, registers).pack(generation);
    }
    for number in settings.attributes.iter().map(|attribute| attribute.buffer) {
        let buffer = resources
            .vertex_buffers
            .get(&number)
            .filter(|_| number < MAX_VERTEX_BUFFERS);
        let Some(buffer) = buffer else {
            return refuse(format!("vertex buffer {number} is not set"));
        };
        if buffer.stride > BufferDescriptor::MAX_STRIDE {
            return refuse(format!(
                "the stride of vertex buffer {number} is above {}",
                BufferDescriptor::MAX_STRIDE
            ));
        }
        let own = settings
            .attributes
            .iter()
            .filter(|attribute| attribute.buffer == number);
        let end = own.map(|attribute| {
            u64::from(attribute.offset) + u64::from(attribute.format.channels().bytes())
        });
        // A last vertex counts if it has its attributes, even without the rest of its stride.
        let (records, check) = match (
            buffer.stride,
            buffer.bytes.checked_sub(end.max().unwrap_or(0)),
        ) {
            (0, _) => (buffer.bytes, RangeCheck::Raw),
            (stride, spare) => (
                spare.map_or(0, |spare| spare / u64::from(stride) + 1),
                RangeCheck::Index,
            ),
        };
        let descriptor = BufferDescriptor {
            address: buffer.address.0,
            stride: buffer.stride,
            records: records.try_into().unwrap_or(u32::MAX),
            check,
            swizzled: false,
        };
        table[entry::buffer_descriptor(number) as usize / 16] = descriptor.pack(generation);
    }
    Ok(table
        .as_flattened()
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect())
}

/// The colour, depth and stencil that an attachment has.
fn aspects(textures: &Textures, attachment: Attachment) -> Result<[Option<Layers>; 3], Error> {
    let view = textures.view(attachment.view)?;
    let (color, depth) = match view.image.plane.format.channels().packing {
        Packing::Depth => (None, Some(view.image)),
        Packing::Stencil => (None, None),
        _ => (Some(view.image), None),
    };
    let first_slice = attachment.slice;
    Ok([color, depth, view.stencil].map(|image| {
        Some(Layers {
            image: image?,
            first_slice,
            slices: 1,
        })
    }))
}

fn attachments(
    textures: &Textures,
    resources: &DrawResources,
    view_index: u32,
) -> Result<Attachments, Error> {
    let mut colors = Vec::new();
    for (&location, attachment) in &resources.colors {
        match aspects(textures, attachment.target)? {
            _ if location as usize >= MAX_COLOR_TARGETS => {
                return refuse(format!("there is no colour target {location}"));
            }
            [Some(layers), ..] => colors.push(ColorLayers {
                location: location as usize,
                layers,
                blend: attachment.blend,
                write_mask: attachment.write_mask,
            }),
            _ => return refuse(format!("colour attachment {location} has no colour")),
        }
    }
    let both = resources
        .depth_stencil
        .map(|attachment| aspects(textures, attachment));
    let [None, depth, stencil] = both.transpose()?.unwrap_or_default() else {
        return refuse("its depth and stencil attachment has neither");
    };
    let all = Vec::from_iter(
        colors
            .iter()
            .map(|color| color.layers)
            .chain(depth)
            .chain(stencil),
    );
    let shape = |Layers { image, .. }: &Layers| {
        let size = [0, 1].map(|axis| (image.plane.size[axis] >> image.first_level).max(1));
        (size, image.plane.samples)
    };
    if all.iter().any(|layers| shape(layers) != shape(&all[0])) {
        return refuse("its attachments differ in size or in samples");
    }
    if let Some(short) = all
        .iter()
        .find(|it| (2..=view_index).contains(&it.image.layers))
    {
        let slice = short.first_slice;
        return refuse(format!(
            "an attachment has no slice {slice} in layer {view_index}"
        ));
    }
    let samples = all.first().map_or(1, |layers| layers.image.plane.samples);
    Ok(Attachments {
        colors,
        depth,
        stencil,
        samples,
    })
}

/// Fills one aspect of every layer of `attachment`.
pub fn clear(
    memory: &Memory,
    textures: &Textures,
    attachment: Attachment,
    value: ClearValue,
) -> Result<(), Error> {
    let (layers, channels) = match (aspects(textures, attachment)?, value) {
        ([Some(color), ..], ClearValue::Color(channels)) => (color, channels),
        ([_, Some(depth), _], ClearValue::Depth(value)) => (depth, [value.into(); 4]),
        ([.., Some(stencil)], ClearValue::Stencil(value)) => (stencil, [value.into(); 4]),
        _ => return refuse(format!("the attachment has nothing to clear to {value:?}")),
    };
    let surface = Surface::new(memory, &layers)?;
    let texel = channels.map(|channel| match surface.format.channels().numeric {
        Numeric::Uint => channel as u32,
        Numeric::Sint => (channel as i32).cast_unsigned(),
        _ => (channel as f32).to_bits(),
    });
    let bits = texture::encode(surface.format, texel);
    surface.pixels().for_each(|at| {
        (0..surface.samples).for_each(|sample| surface.texels.store_bits(At { sample, ..at }, bits))
    });
    Ok(())
}

pub fn resolve(
    memory: &Memory,
    textures: &Textures,
    source: Attachment,
    target: Attachment,
) -> Result<(), Error> {
    match (aspects(textures, source)?, aspects(textures, target)?) {
        ([Some(source), ..], [Some(target), ..]) => resolve_layers(memory, &source, &target, None),
        _ => refuse("only colours can be resolved"),
    }
}
