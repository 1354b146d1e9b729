//! Cuts a draw into groups of primitives, each with the vertices that it uses.

use hotshade_device::{DrawRange, Error, Topology};
use rustc_hash::FxHashMap;

use super::{Drawing, refuse};
use crate::memory::Memory;

/// The most vertices, and the most primitives, in a group: four waves of them.
pub const GROUP_SIZE: usize = 128;

/// A vertex, without the draw's base vertex and first instance.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VertexId {
    pub vertex: u32,
    pub instance: u32,
}

/// A primitive. The first vertex is the provoking one, and stands in for any that it lacks.
#[derive(Clone, Copy)]
pub struct Primitive {
    /// Places in the group.
    pub vertices: [u8; 3],
    /// Its number in its instance.
    pub index: u32,
}

/// What the waves of one primitive shader group work on. It may span instances.
#[derive(Default)]
pub struct Group {
    /// Its place in the draw.
    pub number: u32,
    pub vertices: Vec<VertexId>,
    pub primitives: Vec<Primitive>,
}

/// How many vertices a primitive has.
pub fn corners(topology: Topology) -> usize {
    match topology {
        Topology::PointList => 1,
        Topology::LineList | Topology::LineStrip => 2,
        Topology::TriangleList | Topology::TriangleStrip => 3,
    }
}

/// The groups of one draw.
pub struct Assembly {
    topology: Topology,
    range: DrawRange,
    /// Those that are inside the buffer.
    indices: Option<Vec<u32>>,
    restart: Option<u32>,
    group_size: [usize; 2],
    groups: u32,
    instance: u32,
    /// How many vertices and primitives of the instance have been taken.
    taken: u32,
    primitives: u32,
    /// The last three vertices, and how many the strip or the list has had.
    window: [u32; 3],
    run: u64,
}

impl Assembly {
    pub fn new(memory: &Memory, drawing: &Drawing<'_>) -> Result<Self, Error> {
        let (range, mut indices) = (&drawing.range, None);
        if range.base_vertex.is_some() {
            let Some(buffer) = drawing.index_buffer else {
                return refuse("it has indices, but no index buffer");
            };
            let size = buffer.format as u64;
            let count = (buffer.bytes / size)
                .saturating_sub(range.first.into())
                .min(range.count.into());
            let mut bytes = Vec::new();
            if count != 0 {
                let start = buffer.address.offset(size * u64::from(range.first));
                memory.check_range(start, size * count)?;
                bytes.resize((size * count) as usize, 0);
                memory.read(start, &mut bytes)?;
            }
            let index = |bytes: &[u8]| {
                bytes
                    .iter()
                    .rfold(0, |index, &byte| index << 8 | u32::from(byte))
            };
            indices = Some(bytes.chunks(size as usize).map(index).collect());
        }
        Ok(Self {
            topology: drawing.state.topology,
            range: *range,
            restart: drawing.restart.filter(|_| indices.is_some()),
            indices,
            group_size: drawing.group_size.map(|size| size.min(GROUP_SIZE)),
            groups: 0,
            instance: 0,
            taken: 0,
            primitives: 0,
            window: [0; 3],
            run: 0,
        })
    }

    /// The vertices of the next primitive, which belongs to `self.instance`.
    fn next_primitive(&mut self) -> Option<[u32; 3]> {
        let corners = corners(self.topology) as u64;
        while self.instance < self.range.instances && u64::from(self.range.count) >= corners {
            if self.taken == self.range.count {
                (self.taken, self.primitives, self.run) = (0, 0, 0);
                self.instance += 1;
                continue;
            }
            let vertex = match &self.indices {
                Some(indices) => indices.get(self.taken as usize).copied().unwrap_or(0),
                None => self.taken,
            };
            self.taken += 1;
            self.run = if Some(vertex) == self.restart {
                0
            } else {
                self.run + 1
            };
            self.window = [self.window[1], self.window[2], vertex];
            let [a, b, c] = self.window;
            return Some(match self.topology {
                _ if self.run < corners => continue,
                Topology::LineList | Topology::TriangleList
                    if !self.run.is_multiple_of(corners) =>
                {
                    continue;
                }
                Topology::PointList => [c; 3],
                Topology::LineList | Topology::LineStrip => [b, c, b],
                // Every other triangle of a strip turns the other way.
                Topology::TriangleStrip if self.run.is_multiple_of(2) => [a, c, b],
                Topology::TriangleList | Topology::TriangleStrip => [a, b, c],
            });
        }
        None
    }
}

impl Iterator for Assembly {
    type Item = Group;

    fn next(&mut self) -> Option<Group> {
        let mut group = Group {
            number: self.groups,
            ..Group::default()
        };
        let mut places = FxHashMap::default();
        let [vertices, primitives] = self.group_size;
        while group.primitives.len() < primitives && group.vertices.len() + 3 <= vertices {
            let Some(vertices) = self.next_primitive() else {
                break;
            };
            let vertices = vertices.map(|vertex| {
                let id = VertexId {
                    vertex,
                    instance: self.instance,
                };
                *places.entry(id).or_insert_with(|| {
                    group.vertices.push(id);
                    (group.vertices.len() - 1) as u8
                })
            });
            group.primitives.push(Primitive {
                vertices,
                index: self.primitives,
            });
            self.primitives += 1;
        }
        self.groups = self.groups.wrapping_add(1);
        (!group.primitives.is_empty()).then_some(group)
    }
}
