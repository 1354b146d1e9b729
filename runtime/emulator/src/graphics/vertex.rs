//! The vertex stage: a primitive shader in passthrough mode, which writes its parameters to a ring or
//! exports them. Both end up in the same layout here.

use hotshade_device::Error;
use hotshade_isa::abi::{Varying, VertexSettings, vertex_entry as entry};
use hotshade_isa::pal::RegisterValues;
use hotshade_isa::rdna::{
    BufferDescriptor, Export, ExportTarget, Features, Generation, RangeCheck,
};

use super::assembly::{GROUP_SIZE, Group, corners};
use super::clip::{Corner, Screen};
use super::triangle::{Source, Triangle};
use super::{Bound, Context, Drawing, refuse};
use crate::Fault;
use crate::fault::{Cause, Checked, stop};
use crate::lanes::{LANES, Scalar, Vector, lanes_of};
use crate::rdna::{Ports, Progress, Queue, StageWave, Ticket};

const RING_OFFSET_UNIT: u32 = 512;
/// Groups take turns at this many places in the ring, none of which is its start.
const RING_PLACES: u32 = 7;

/// Set in the fields of the entry registers that are not the shader's to read.
const OTHER_WAVE_INFO: u32 = 0x00a5_0000;
const OTHER_RING_BITS: u32 = 0x5a00_8000;

const OTHER_GROUP_INFO: u32 = 0x8020_0a5a;

/// By generation: a primitive's bits for each vertex, of which the top one is an edge flag.
const VERTEX_BITS: [u32; 3] = [10, 10, 9];
const NULL_PRIMITIVE: u32 = 1 << 31;

/// The hardware lays the ring out by the shader's registers, whatever its parameters are.
pub fn ring_descriptor(address: u64, registers: &RegisterValues) -> BufferDescriptor {
    BufferDescriptor {
        address,
        stride: 16 * registers.ring_slots().iter().sum::<u32>(),
        records: GROUP_SIZE as u32,
        check: RangeCheck::IndexAndOffset,
        swizzled: true,
    }
}

/// What a group's waves made.
pub struct ShadedGroup {
    pub triangles: Vec<Triangle>,
    layout: BufferDescriptor,
    /// The group's part of the ring.
    ring: Vec<Scalar>,
}

impl ShadedGroup {
    /// A word of a parameter that the group's `thread`th lane stored.
    #[inline]
    pub fn parameter(&self, thread: u8, parameter: usize, channel: u8) -> Scalar {
        let offset = 16 * parameter as u64 + 4 * u64::from(channel);
        self.ring[self.layout.place(thread.into(), offset) as usize / 4]
    }
}

pub struct VertexStage<'a> {
    context: &'a Context<'a>,
    screen: &'a Screen,
    bound: &'a Bound<'a>,
    settings: &'a VertexSettings,
    ring: BufferDescriptor,
}

impl<'a> VertexStage<'a> {
    pub fn new(
        context: &'a Context<'a>,
        screen: &'a Screen,
        drawing: &'a Drawing<'a>,
        settings: &'a VertexSettings,
    ) -> Result<Self, Error> {
        let registers = &drawing.vertex.shader.registers;
        let (exports, has_misc) = registers.position_exports();
        let ([clip, cull], vectors) = (registers.distances(), registers.distance_vectors());
        let is_exported = |distance: usize| vectors >> (distance / 4) & 1 != 0;
        if exports != 1 + usize::from(has_misc) + vectors.count_ones() as usize
            || !lanes_of((clip | cull).into()).all(is_exported)
        {
            return refuse(
                "SPI_SHADER_POS_FORMAT and PA_CL_VS_OUT_CNTL count different position exports",
            );
        }
        Ok(Self {
            context,
            screen,
            bound: &drawing.vertex,
            settings,
            ring: ring_descriptor(drawing.ring, registers),
        })
    }

    pub fn wave(&self) -> StageWave<'a> {
        StageWave::new(
            self.bound.shader,
            self.context.memory,
            self.context.settings,
        )
    }

    /// Runs the waves of a group, and sets up its primitives.
    pub fn shade(&self, wave: &mut StageWave<'_>, group: &Group) -> Result<ShadedGroup, Fault> {
        let waves = group
            .vertices
            .len()
            .max(group.primitives.len())
            .div_ceil(LANES);
        let (layout, registers) = (self.ring, &self.bound.shader.registers);
        let ring_offset = (1 + group.number % RING_PLACES) * layout.stride * GROUP_SIZE as u32;
        let generation = self.context.generation;
        let mut outputs = Outputs {
            generation,
            has_space: !registers.needs_allocation_message(),
            registers,
            settings: self.settings,
            group,
            corners: corners(self.context.state.topology),
            ring_start: layout.address + u64::from(ring_offset),
            shaded: ShadedGroup {
                triangles: Vec::new(),
                layout,
                ring: vec![Scalar::UNWRITTEN; waves * LANES * layout.stride as usize / 4],
            },
            vertices: vec![Corner::default(); group.vertices.len()],
            primitives: vec![None; group.primitives.len()],
            wave: WaveProgress::default(),
        };
        for index in 0..waves {
            wave.start(self.context.next_wave(), None, &self.bound.sgprs);
            outputs.start(wave, index, waves);
            if generation.has(Features::ATTRIBUTE_RING) {
                let place = OTHER_RING_BITS | (ring_offset / RING_OFFSET_UNIT);
                wave.set_sgpr(entry::RING_OFFSET_SGPR, place);
            }
            wave.run(&mut outputs)
                .map_err(|cause| wave.fault([group.number, 0, 0], index as u32, *cause))?;
        }
        for (primitive, vertices) in (0..).zip(&outputs.primitives) {
            if let Some(vertices) = *vertices {
                let corners = vertices.map(|vertex| outputs.vertices[usize::from(vertex)]);
                self.screen.set_up(
                    &corners[..outputs.corners],
                    Source {
                        vertices,
                        primitive,
                        layer: corners[0].layer.unwrap_or(self.context.state.view_index),
                    },
                    &mut outputs.shaded.triangles,
                );
            }
        }
        Ok(outputs.shaded)
    }
}

/// What the running wave has still to do.
#[derive(Default)]
struct WaveProgress {
    /// The thread of its first lane.
    first: usize,
    /// The lanes that have a vertex and have not exported each position vector.
    positions: [u32; 4],
    /// The lanes that have a primitive and have not exported it.
    primitives: u32,
    /// The lanes that have a vertex, and those that have a primitive.
    lanes: (u32, u32),
    is_done: bool,
    last_store: Ticket,
    /// Its last store or atomic without a result, and its last atomic with one.
    last_writes: [Ticket; 2],
    /// The lanes that have stored their primitive's index, and the last such store.
    indices: (u32, Ticket),
}

/// What the waves of a group write.
struct Outputs<'a> {
    generation: Generation,
    /// Whether the group may export.
    has_space: bool,
    registers: &'a RegisterValues,
    settings: &'a VertexSettings,
    group: &'a Group,
    corners: usize,
    ring_start: u64,
    shaded: ShadedGroup,
    vertices: Vec<Corner>,
    /// None for a null primitive.
    primitives: Vec<Option<[u8; 3]>>,
    wave: WaveProgress,
}

impl Outputs<'_> {
    fn has_primitive_index(&self) -> bool {
        self.settings.parameters.last() == Some(&Varying::PrimitiveIndex)
    }

    /// The counts of the group's vertices and primitives, from these bits on.
    fn sizes(&self, vertices: u32, primitives: u32) -> u32 {
        (self.group.vertices.len() as u32) << vertices
            | (self.group.primitives.len() as u32) << primitives
    }

    /// Gives the `index`th of `waves` waves its vertices and primitives.
    fn start(&mut self, wave: &mut StageWave<'_>, index: usize, waves: usize) {
        let first = index * LANES;
        let loads_instance = self.registers.loads_instance();
        let loads_index = self.registers.loads_primitive_index();
        let (mut vertices, mut primitives) = (0u32, 0u32);
        for (lane, id) in (0..LANES).zip(self.group.vertices.iter().skip(first)) {
            wave.vgpr_mut(entry::vertex_vgpr(self.generation))
                .set_lane(lane, Scalar::known(id.vertex));
            if loads_instance {
                wave.vgpr_mut(entry::instance_vgpr(self.generation))
                    .set_lane(lane, Scalar::known(id.instance));
            }
            vertices |= 1 << lane;
        }
        for (lane, primitive) in (0..LANES).zip(self.group.primitives.iter().skip(first)) {
            let packed = primitive.vertices[..self.corners]
                .iter()
                .rfold(0, |packed, &vertex| {
                    packed << self.generation.pick(VERTEX_BITS) | u32::from(vertex)
                });
            wave.vgpr_mut(entry::PRIMITIVE_VGPR)
                .set_lane(lane, Scalar::known(packed));
            if loads_index {
                wave.vgpr_mut(entry::primitive_index_vgpr(self.generation))
                    .set_lane(lane, Scalar::known(primitive.index));
            }
            primitives |= 1 << lane;
        }
        let counts = vertices.count_ones() | primitives.count_ones() << 8;
        wave.set_sgpr(
            entry::WAVE_INFO_SGPR,
            counts | OTHER_WAVE_INFO | (index as u32) << 24 | (waves as u32) << 28,
        );
        let group = OTHER_GROUP_INFO | self.sizes(12, 22);
        wave.set_sgpr(entry::GROUP_INFO_SGPR, group);
        let positions = [0, 1, 2, 3].map(|vector| {
            if vector < self.registers.position_exports().0 {
                vertices
            } else {
                0
            }
        });
        self.wave = WaveProgress {
            first,
            positions,
            lanes: (vertices, primitives),
            primitives,
            ..WaveProgress::default()
        };
    }

    fn export_primitives(
        &mut self,
        done: bool,
        packed: Option<&Vector>,
        exec: u32,
        finished: &Progress,
    ) -> Checked {
        let ((stored, store), bits) = (self.wave.indices, self.generation.pick(VERTEX_BITS));
        let is_ordered = self.generation.has(Features::RING_HAZARD);
        let problem = match packed {
            _ if exec != self.wave.primitives => {
                "exactly the lanes that have a primitive must export it, once"
            }
            _ if is_ordered
                && self.has_primitive_index()
                && (exec & !stored != 0 || !finished.covers(store)) =>
            {
                "a primitive's index must be stored, and waited for with vscnt, before its export"
            }
            Some(packed) if done => {
                let packed = packed.require(exec, "an export")?;
                for lane in lanes_of(exec).filter(|&lane| packed[lane] & NULL_PRIMITIVE == 0) {
                    let vertex = |corner: usize| {
                        packed[lane] >> (bits * corner as u32) & ((1 << (bits - 1)) - 1)
                    };
                    let vertices = [0, 1, 2]
                        .map(|corner| vertex(if corner < self.corners { corner } else { 0 }));
                    if vertices
                        .iter()
                        .any(|&vertex| vertex as usize >= self.vertices.len())
                    {
                        return stop(Cause::Protocol(
                            "the primitive names a vertex that its group lacks",
                        ));
                    }
                    self.primitives[self.wave.first + lane] =
                        Some(vertices.map(|vertex| vertex as u8));
                }
                self.wave.primitives = 0;
                return Ok(());
            }
            _ => "a primitive export needs its first channel, and `done`",
        };
        stop(Cause::Protocol(problem))
    }

    /// A parameter may have channels that nothing reads, so poison passes through.
    fn export_parameter(
        &mut self,
        parameter: usize,
        channels: [Option<&Vector>; 4],
        exec: u32,
    ) -> Checked {
        let lanes = match self.settings.parameters.get(parameter) {
            Some(Varying::PrimitiveIndex) => self.wave.lanes.1,
            Some(_) => self.wave.lanes.0,
            None => {
                return stop(Cause::Protocol(
                    "the shader's registers do not declare this parameter",
                ));
            }
        };
        if exec != lanes {
            return stop(Cause::Protocol(
                "exactly the lanes that have a vertex, or a primitive for its index, must export a parameter",
            ));
        }
        for (offset, value) in (16 * parameter as u64..).step_by(4).zip(channels) {
            for lane in lanes_of(exec) {
                let place = self
                    .shaded
                    .layout
                    .place((self.wave.first + lane) as u32, offset);
                self.shaded.ring[place as usize / 4] =
                    value.unwrap_or(&Vector::UNWRITTEN).lane(lane);
            }
        }
        Ok(())
    }

    fn export_position(
        &mut self,
        vector: usize,
        channels: [Option<&Vector>; 4],
        exec: u32,
    ) -> Checked {
        if self.wave.is_done || exec != self.wave.positions[vector] {
            return stop(Cause::Protocol(
                "exactly the lanes that have a vertex must export each declared position, once",
            ));
        }
        self.wave.positions[vector] = 0;
        let first_distance = vector
            .checked_sub(1 + usize::from(self.registers.position_exports().1))
            .and_then(|index| lanes_of(self.registers.distance_vectors()).nth(index))
            .map(|vector| 4 * vector);
        let [clip, cull] = self.registers.distances();
        let needed: u32 = match (vector, first_distance) {
            (0, _) => 0xf,
            (_, None) => {
                u32::from(self.settings.writes_point_size)
                    | u32::from(self.registers.writes_layer()) << 2
            }
            (_, Some(first)) => u32::from(clip | cull) >> first & 0xf,
        };
        for channel in lanes_of(needed) {
            let lanes = channels[channel]
                .unwrap_or(&Vector::UNWRITTEN)
                .require(exec, "an export")?;
            for lane in lanes_of(exec) {
                let corner = &mut self.vertices[self.wave.first + lane];
                let value = f32::from_bits(lanes[lane]);
                match (vector, first_distance) {
                    (0, _) => corner.position[channel] = value,
                    (_, None) if channel == 0 => corner.size = value,
                    (_, None) => corner.layer = Some(lanes[lane] & 0x1fff),
                    (_, Some(first)) => corner.distances[first + channel] = value,
                }
            }
        }
        Ok(())
    }
}

impl Ports for Outputs<'_> {
    fn export(
        &mut self,
        export: Export,
        channels: [Option<&Vector>; 4],
        exec: u32,
        finished: &Progress,
    ) -> Checked {
        match export.target {
            ExportTarget::Primitive | ExportTarget::Position(_) | ExportTarget::Parameter(_)
                if exec == 0 =>
            {
                Ok(())
            }
            _ if !self.has_space => stop(Cause::Protocol(
                "the group exports before its first wave has asked for space",
            )),
            ExportTarget::Parameter(parameter) => {
                self.export_parameter(parameter.into(), channels, exec)
            }
            ExportTarget::Primitive => {
                self.export_primitives(export.done, channels[0], exec, finished)
            }
            ExportTarget::Position(vector) => {
                self.export_position(vector.into(), channels, exec)?;
                self.wave.is_done = export.done;
                if export.done != (self.wave.positions == [0; 4]) {
                    stop(Cause::Protocol(
                        "the last position export, and only that, must have `done`",
                    ))
                } else if export.done
                    && self.generation.has(Features::RING_HAZARD)
                    && !finished.covers(self.wave.last_store)
                {
                    stop(Cause::Protocol(
                        "fragment waves may start before the parameters arrive; a wait for vscnt is missing",
                    ))
                } else if export.done
                    && self.settings.parameters.is_empty()
                    && !self
                        .wave
                        .last_writes
                        .iter()
                        .all(|&write| finished.covers(write))
                {
                    stop(Cause::Protocol(
                        "without parameters, fragment waves may start before the stores arrive; a wait is missing",
                    ))
                } else {
                    Ok(())
                }
            }
            _ => stop(Cause::Protocol(
                "a vertex shader exports only primitives, positions and parameters",
            )),
        }
    }

    fn allocate_exports(&mut self, m0: u32) -> Checked {
        if std::mem::replace(&mut self.has_space, true) || m0 != self.sizes(0, 12) {
            return stop(Cause::Protocol(
                "a group must ask for space once if its registers say so, for exactly its vertices and primitives",
            ));
        }
        Ok(())
    }

    fn note_write(&mut self, ticket: Ticket) {
        self.wave.last_writes[usize::from(ticket.queue != Queue::VectorStores)] = ticket;
    }

    fn store_to_ring(&mut self, address: u64, value: Scalar, ticket: Ticket) -> Checked {
        let stride = u64::from(self.shaded.layout.stride);
        let offset = address.wrapping_sub(self.ring_start);
        let own_start = self.wave.first as u64 * stride;
        let in_wave = offset.wrapping_sub(own_start);
        if in_wave >= LANES as u64 * stride || !address.is_multiple_of(4) {
            return stop(Cause::Protocol(
                "the store misses the words of this wave in the attribute ring",
            ));
        }
        if self.wave.is_done && self.generation.has(Features::RING_HAZARD) {
            return stop(Cause::Protocol(
                "a parameter is stored after the position export with `done`",
            ));
        }
        self.shaded.ring[offset as usize / 4] = value;
        self.wave.last_store = ticket;
        // The wave's lanes follow each other, 16 bytes each, for one parameter after another.
        let is_last_parameter = in_wave / (16 * LANES as u64) + 1 == stride / 16;
        if is_last_parameter && self.has_primitive_index() {
            self.wave.indices = (
                self.wave.indices.0 | 1 << (in_wave / 16 % LANES as u64),
                ticket,
            );
        }
        Ok(())
    }

    fn end(&mut self) -> Checked {
        match (self.wave.primitives, self.wave.positions) {
            (0, [0, 0, 0, 0]) => Ok(()),
            (0, _) => stop(Cause::Protocol(
                "the wave ends without exporting its positions, which hangs the hardware",
            )),
            _ => stop(Cause::Protocol(
                "the wave ends without exporting its primitives, which hangs the hardware",
            )),
        }
    }
}
