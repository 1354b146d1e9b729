//! Texture and surface instructions.
//!
//! CUDA does not say what a load outside a texture gives, or an absent alpha. Here they are poison and zero.

use hotshade_device::SamplerDescription;
use hotshade_isa::abi::ViewDimension;
use hotshade_isa::sass::{File, Inst, Opcode, Shape};

use super::Objects;
use super::arithmetic::mask_of;
use super::memory::{atomic_result, part_of};
use super::registers::{RegisterFile, require_aligned};
use crate::fault::{Cause, Checked, Space, stop};
use crate::lanes::{Scalar, Vector, lanes_of};
use crate::memory::Memory;
use crate::texture::{At, Image, Lookup, Texel, Texels, cube};

/// Runs it once for each handle that the lanes have.
pub fn execute(
    inst: &Inst,
    file: &mut RegisterFile,
    memory: &Memory,
    objects: &Objects,
    mut exec: u32,
) -> Checked {
    if let Some(first) = inst.uniform {
        let word = |index| {
            file.uniform(first, index)
                .require("a handle")
                .map(u64::from)
        };
        let handle = word(0)? | if is_surface(inst) { 0 } else { word(1)? << 32 };
        return with_handle(inst, file, memory, objects, handle, exec);
    }
    let (source, word) = match inst.opcode {
        _ if is_surface(inst) => (2, 0),
        Opcode::Txd => (0, 0),
        _ if inst.is_paired => in_pairs(point_words(inst)),
        _ => (1, 0),
    };
    let handles = *file
        .register(inst.src[source], word)
        .require(exec, "a handle")?;
    while exec != 0 {
        let handle = handles[exec.trailing_zeros() as usize];
        let lanes = mask_of(|lane| handles[lane] == handle) & exec;
        with_handle(inst, file, memory, objects, handle.into(), lanes)?;
        exec &= !lanes;
    }
    Ok(())
}

fn is_surface(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Suld | Opcode::Sust | Opcode::Sured)
}

fn point_words(inst: &Inst) -> u8 {
    inst.shape.coordinates() + u8::from(inst.shape.is_array())
}

/// The source and the word of it that hold word `index` of two pairs.
fn in_pairs(index: u8) -> (usize, u8) {
    (usize::from(index / 2).min(1), index % 2)
}

/// A lane's point and its other parameters, without any handle.
fn operands(file: &RegisterFile, inst: &Inst, lane: usize) -> [[u32; 4]; 2] {
    let word = |(source, word): (usize, u8)| file.register(inst.src[source], word).lanes[lane];
    let from = |source, first: u8| [0, 1, 2, 3].map(|index| word((source, first + index)));
    let paired = |first: u8| [0, 1, 2, 3].map(|index| word(in_pairs(first + index)));
    match inst.opcode {
        _ if inst.uniform.is_some() => [from(0, 0), from(1, 0)],
        Opcode::Txd => [from(0, 1), from(1, 0)],
        _ if inst.is_paired => [paired(0), paired(point_words(inst) + 1)],
        _ => [from(0, 0), from(1, 1)],
    }
}

fn with_handle(
    inst: &Inst,
    file: &mut RegisterFile,
    memory: &Memory,
    objects: &Objects,
    handle: u64,
    exec: u32,
) -> Checked {
    let unknown = |kind| Box::new(Cause::BadHandle { handle, kind });
    let short = u32::try_from(handle).unwrap_or(0);
    if is_surface(inst) {
        let image = objects
            .surfaces
            .get(&short)
            .ok_or_else(|| unknown("surface"))?;
        return surface(inst, file, &open(inst, memory, image)?, exec);
    }
    let (image, sampler) = objects
        .textures
        .get(&short)
        .ok_or_else(|| unknown("texture"))?;
    let texels = open(inst, memory, image)?;
    let has_alpha = image.plane.format.channels().bits[3] != 0;
    let mut results = [Vector::ZERO; 4];
    let reads = inst.reads();
    let sources = reads.iter().filter(|access| access.file == File::Register);
    // A coordinate is no address, so poison passes through.
    let poison = sources
        .zip(inst.src)
        .flat_map(|(access, first)| (0..access.count).map(move |word| (first, word)));
    let poison = poison.fold(0, |poison, (first, word)| {
        poison | file.register(first, word).poison
    });
    results.iter_mut().for_each(|result| result.poison = poison);
    for lane in lanes_of(exec) {
        let [point, rest] = operands(file, inst, lane);
        let texel = match inst.opcode {
            Opcode::Tld | Opcode::TldLz => load(inst, &texels, point, rest),
            _ => Some(sample(inst, &texels, sampler, point, rest)),
        };
        for (channel, result) in results.iter_mut().enumerate() {
            let source = if inst.opcode == Opcode::Tld4 {
                inst.gathered.into()
            } else {
                channel
            };
            match texel {
                Some(texel) if source < 3 || has_alpha => result.lanes[lane] = texel[channel],
                Some(_) => {}
                None => result.set_lane(lane, Scalar::UNWRITTEN),
            }
        }
    }
    for (place, channel) in (0..).zip(lanes_of(inst.channels.into())) {
        file.set(
            if place < 2 { inst.dst } else { inst.second_dst },
            place % 2,
            &results[channel],
            exec,
        );
    }
    Ok(())
}

fn open<'a>(inst: &Inst, memory: &'a Memory, image: &Image) -> Checked<Texels<'a>> {
    match (inst.shape, image.dimension) {
        (Shape::D2Array, ViewDimension::D2Array)
        | (Shape::D3, ViewDimension::D3)
        | (Shape::CubeArray, ViewDimension::CubeArray) => Texels::new(memory, image),
        _ => stop(Cause::WrongObject("the array has another shape")),
    }
}

/// Four registers from a source on. Those beyond what the instruction reads mean nothing.
fn words(file: &RegisterFile, inst: &Inst, source: usize, lane: usize) -> [u32; 4] {
    [0, 1, 2, 3].map(|word| file.register(inst.src[source], word).lanes[lane])
}

/// Three signed fields of `bits` bits, `stride` apart.
fn offsets(inst: &Inst, word: u32, bits: u32, stride: u32) -> [i32; 3] {
    let field = |axis: u32| ((word >> (axis * stride) << (32 - bits)) as i32) >> (32 - bits);
    [0, 1, 2].map(|axis| {
        if inst.has_offsets && axis < inst.shape.coordinates().into() {
            field(axis)
        } else {
            0
        }
    })
}

/// The layer and the coordinates, of a point that has the layer first.
fn split(shape: Shape, [a, b, c, d]: [u32; 4]) -> (u32, [u32; 3]) {
    match shape {
        Shape::D3 => (0, [a, b, c]),
        Shape::CubeArray => (a & 0xffff, [b, c, d]),
        _ => (a & 0xffff, [b, c, 0]),
    }
}

fn load(inst: &Inst, texels: &Texels<'_>, point: [u32; 4], rest: [u32; 4]) -> Option<Texel> {
    let (level, packed) = if inst.opcode == Opcode::Tld {
        (rest[0], rest[1])
    } else {
        (0, rest[0])
    };
    let ((layer, position), offset) = (split(inst.shape, point), offsets(inst, packed, 4, 4));
    let position = [0, 1, 2].map(|axis| position[axis].wrapping_add_signed(offset[axis]));
    texels.load(At {
        position,
        layer,
        level,
        sample: 0,
    })
}

fn sample(
    inst: &Inst,
    texels: &Texels<'_>,
    sampler: &SamplerDescription,
    point: [u32; 4],
    rest: [u32; 4],
) -> Texel {
    let [u, v, last, _] = point;
    let (layer, coordinates) = split(
        inst.shape,
        if inst.opcode == Opcode::Txd {
            [last, u, v, 0]
        } else {
            point
        },
    );
    let mut lookup = Lookup {
        coordinates: coordinates.map(f32::from_bits),
        layer,
        ..Lookup::default()
    };
    if inst.shape == Shape::CubeArray {
        let (face, on_face) = cube::project(lookup.coordinates);
        (lookup.layer, lookup.coordinates) = (6 * layer + face, on_face);
    }
    let [lod, du_dy, dv_dx, dv_dy] = rest.map(f32::from_bits);
    (lookup.lod, lookup.offset) = match inst.opcode {
        Opcode::Tld4 => {
            lookup.offset = offsets(inst, rest[0], 6, 8);
            return texels.gather(sampler, &lookup, inst.gathered.into());
        }
        Opcode::Txd => (
            texels.lod([f32::from_bits(rest[0]), dv_dx, 0.0], [du_dy, dv_dy, 0.0]),
            offsets(inst, last >> 16, 4, 4),
        ),
        Opcode::TexLz => (0.0, offsets(inst, rest[0], 4, 4)),
        _ => (lod, offsets(inst, rest[1], 4, 4)),
    };
    texels.sample(sampler, &lookup)
}

fn surface(inst: &Inst, file: &mut RegisterFile, texels: &Texels<'_>, exec: u32) -> Checked {
    let (bytes, count) = (inst.width.bytes(), inst.width.registers());
    if bytes != texels.texel_bytes() {
        return stop(Cause::WrongObject("its texels have another size"));
    }
    for word in 0..3 {
        file.register(inst.src[0], word)
            .require(exec, "an address")?;
    }
    for word in 0..count {
        file.register(inst.src[1], word).require(exec, "a store")?;
    }
    let mut results = [Vector::ZERO; 4];
    for lane in lanes_of(exec) {
        let ([x, y, z, _], data) = (words(file, inst, 0, lane), words(file, inst, 1, lane));
        require_aligned(Space::Global, x.into(), bytes)?;
        let (z, layer) = if inst.shape == Shape::D3 {
            (z, 0)
        } else {
            (0, z)
        };
        let at = At {
            position: [x / bytes, y, z],
            layer,
            ..At::default()
        };
        let data = data[..count.into()]
            .iter()
            .rfold(0, |high, &low| high << 32 | u128::from(low));
        match inst.opcode {
            Opcode::Sust => texels.store_bits(at, data),
            Opcode::Sured => _ = texels.atomic(at, |old| atomic_result(inst, old, data as u64, 0)),
            _ => {
                let bits = texels.load_bits(at).unwrap_or(0);
                for (word, result) in results.iter_mut().enumerate() {
                    result.lanes[lane] =
                        part_of(Scalar::known((bits >> (32 * word)) as u32), 0, inst.width).bits;
                }
            }
        }
    }
    for (word, result) in (0..count).zip(&results) {
        file.set(inst.dst, word, result, exec);
    }
    Ok(())
}
