//! The image instructions, on top of the texture unit.

use hotshade_device::SamplerDescription;
use hotshade_isa::abi::Numeric;
use hotshade_isa::rdna::{Class, Dim, ImageControl, Inst, Opcode, Operand, Traits};

use super::atomic::Atomic;
use super::program::Op;
use super::registers::RegisterFile;
use super::transfer::{Transfer, tuple_operands};
use super::typed;
use super::variants::{ImageVariant, Variant};
use super::vmem::{ADDRESS, Global};
use crate::fault::{Cause, Checked, stop};
use crate::lanes::{LANES, Lanes, Scalar, lanes_of, whole_quads};
use crate::texture::{self, At, Image, Lookup, Texel, Texels, cube, descriptors};

const MAX_ADDRESS_WORDS: usize = 12;

/// Runs an image instruction that has an active lane.
pub fn execute(op: &Op, file: &mut RegisterFile, global: &mut Global<'_>) -> Checked {
    let (inst, transfer) = (&op.decoded.inst, op.transfer);
    let variant = match op.variant.as_deref() {
        Some(Variant::Image(variant)) => Some(variant),
        _ => None,
    };
    let (info, mut numeric) = (inst.opcode.info(), Numeric::Uint);
    let words: [u32; 8] = file.tuple(inst.source(1))?;
    let mut results = [[0; 4]; LANES];
    // A null descriptor gives zeros and ignores writes.
    if words != [0; 8] {
        let bad = || Cause::bad_resource(&words, "an image");
        let image = descriptors::image_from_words(global.generation, words).ok_or_else(bad)?;
        numeric = image.plane.format.channels().numeric;
        let operation = Operation::new(inst, variant, &image, file, global)?;
        match (transfer, info.class) {
            (Transfer::Atomic(atomic), _) => {
                operation.update(atomic, file, global, &mut results)?
            }
            (_, Class::VmemStore) => operation.store(file, global)?,
            _ if info.has_sampler() => operation.sample(file, global, &mut results)?,
            _ => operation.load(global, &mut results)?,
        }
        let gives_texels = info.class == Class::VmemLoad
            && !info.has(Traits::GATHERS)
            && !matches!(inst.opcode, Opcode::ImageGetResinfo | Opcode::ImageGetLod);
        if let Some(swizzle) = image.swizzle.filter(|_| gives_texels) {
            results = results.map(|texel| texture::swizzled(texel, swizzle, numeric));
        }
    }
    let is_whole = info.has(Traits::GATHERS) || info.class == Class::VmemAtomic;
    let channels = if is_whole {
        15
    } else {
        ImageControl::unpack(inst.imm).dmask
    };
    let exec = file.exec();
    if variant.is_some_and(|it| it.has_short_data) && inst.dst != Operand::NONE {
        for lane in lanes_of(exec) {
            let chosen =
                Vec::from_iter(lanes_of(channels.into()).map(|channel| results[lane][channel]));
            typed::write_short(file, inst.dst, lane, &chosen, numeric);
        }
        return Ok(());
    }
    for (&register, channel) in op.writes.iter().zip(lanes_of(channels.into())) {
        let register = file.vgpr_mut(register);
        for lane in lanes_of(exec) {
            register.set_lane(lane, Scalar::known(results[lane][channel]));
        }
    }
    Ok(())
}

/// One instruction with its image and its addresses.
struct Operation<'a> {
    inst: &'a Inst,
    has_short_data: bool,
    control: ImageControl,
    exec: u32,
    image: &'a Image,
    texels: Texels<'a>,
    addresses: [Lanes; MAX_ADDRESS_WORDS],
    /// Where the coordinates start among the addresses.
    coordinates: usize,
}

impl<'a> Operation<'a> {
    fn new<'m: 'a>(
        inst: &'a Inst,
        variant: Option<&ImageVariant>,
        image: &'a Image,
        file: &RegisterFile,
        global: &Global<'m>,
    ) -> Checked<Self> {
        let (info, control) = (inst.opcode.info(), ImageControl::unpack(inst.imm));
        let shape = |dim: Dim| {
            (
                dim.axes(),
                dim.is_multisampled(),
                info.has_sampler() && dim == Dim::Cube,
            )
        };
        if shape(control.dim) != shape(Dim::of(image.dimension)) {
            return stop(Cause::WrongImage(
                "has another dimension than the instruction",
            ));
        }
        let words = usize::from(inst.opcode.address_words(control.dim));
        let trailing = u8::from(info.traits.intersects(Traits::LEVEL | Traits::MIN_LEVEL));
        let coordinates = words.saturating_sub((control.dim.coordinates() + trailing).into());
        let filtered = coordinates
            ..coordinates + usize::from(control.dim.axes() + u8::from(control.dim == Dim::Cube));
        let mut addresses = [[0; LANES]; MAX_ADDRESS_WORDS];
        let mut plain = inst.addresses().flat_map(|range| range.codes());
        let whole = variant.map_or(words, |variant| variant.address_words(inst).0);
        let bias = info
            .has(Traits::BIAS)
            .then_some(usize::from(info.has(Traits::TEXEL_OFFSET)));
        let numeric = if info.has_sampler() {
            Numeric::Float
        } else {
            Numeric::Uint
        };
        for (index, address) in addresses[..words].iter_mut().enumerate() {
            let half = index.saturating_sub(whole);
            let register = file.vgpr(match variant {
                Some(variant) => variant.addresses[index.min(whole) + half / 2],
                None => Operand::from_code(plain.next().expect("it names each address") as u16),
            });
            *address = *register.require(file.exec(), ADDRESS)?;
            if index >= whole || (whole < words && bias == Some(index)) {
                *address =
                    address.map(|word| texture::lengthened(word >> (16 * (half % 2)), numeric));
            }
            if has_implicit_level(inst) && filtered.contains(&index) {
                register.require(whole_quads(file.exec()), "a derivative")?;
            }
        }
        let texels = Texels::new(global.memory, image)?;
        Ok(Self {
            inst,
            has_short_data: variant.is_some_and(|it| it.has_short_data),
            control,
            exec: file.exec(),
            image,
            texels,
            addresses,
            coordinates,
        })
    }

    fn has(&self, traits: Traits) -> bool {
        self.inst.opcode.info().has(traits)
    }

    /// The texel that a lane of an instruction without a sampler names.
    fn at(&self, lane: usize) -> At {
        let mut next = self.coordinates;
        let mut take = |is_present: bool| {
            next += usize::from(is_present);
            if is_present {
                self.addresses[next - 1][lane]
            } else {
                0
            }
        };
        let dim = self.control.dim;
        At {
            position: [0, 1, 2].map(|axis| take(axis < dim.axes())),
            layer: take(dim.has_layer()),
            sample: take(dim.is_multisampled()),
            level: take(self.has(Traits::LEVEL)),
        }
    }

    fn load(&self, global: &mut Global<'_>, results: &mut [Texel; LANES]) -> Checked {
        for lane in lanes_of(self.exec) {
            if self.inst.opcode == Opcode::ImageGetResinfo {
                results[lane] = self.size(self.addresses[0][lane]);
            } else if let Some(address) = self.texels.address(self.at(lane)) {
                global.read(address, 1, self.inst.coherence(global.generation))?;
                results[lane] = self.texels.load(self.at(lane)).unwrap_or_default();
            }
        }
        Ok(())
    }

    /// The size of a level, with the layers or faces after it, and then the number of levels.
    fn size(&self, level: u32) -> Texel {
        let [width, height, depth] = self.texels.level_size(level);
        let mut size = [width, height, depth, self.image.levels];
        if self.control.dim.has_layer() && width != 0 {
            size[usize::from(self.control.dim.axes())] = self.image.layers;
        }
        size
    }

    fn store(&self, file: &RegisterFile, global: &mut Global<'_>) -> Checked {
        let format = self.image.plane.format;
        if format.channels().block_size() > 1 {
            return stop(Cause::WrongImage("is compressed, and cannot be written"));
        }
        let mut data = [[0; LANES]; 4];
        let channels = lanes_of(self.control.dmask.into());
        let swizzle = self.image.swizzle.unwrap_or([4, 5, 6, 7]);
        for (index, own) in (0..).zip(channels) {
            // A stored channel takes the first of the shader's that would read it.
            let is_first = !swizzle[..own].contains(&swizzle[own]);
            let Some(channel) = usize::from(swizzle[own])
                .checked_sub(4)
                .filter(|_| is_first)
            else {
                continue;
            };
            let matters = if channel < format.channels().count() {
                self.exec
            } else {
                0
            };
            let register = self.inst.src[3].plus(index >> u8::from(self.has_short_data));
            data[channel] = *file.vgpr(register).require(matters, "a store")?;
            if self.has_short_data {
                let lengthen = |word: u32| {
                    texture::lengthened(word >> (16 * (index % 2)), format.channels().numeric)
                };
                data[channel] = data[channel].map(lengthen);
            }
        }
        let bytes = self.texels.texel_bytes();
        for lane in lanes_of(self.exec) {
            if let Some(address) = self.texels.address(self.at(lane)) {
                let texel = data.each_ref().map(|lanes| lanes[lane]);
                global.write_texel(address, bytes, texture::encode(format, texel))?;
            }
        }
        Ok(())
    }

    fn update(
        &self,
        atomic: Atomic,
        file: &RegisterFile,
        global: &mut Global<'_>,
        results: &mut [Texel; LANES],
    ) -> Checked {
        let (dwords, operands) =
            tuple_operands(file, atomic, self.inst.src[3], self.inst.source(3).count)?;
        if self.texels.texel_bytes() != 4 * u32::from(dwords) {
            return stop(Cause::WrongImage(
                "has texels of another size than the atomic",
            ));
        }
        for lane in lanes_of(self.exec) {
            if let Some(address) = self.texels.address(self.at(lane)) {
                let old = global.update(address, atomic, dwords, operands[lane])?;
                results[lane] = [old as u32, (old >> 32) as u32, 0, 0];
            }
        }
        Ok(())
    }

    fn sample(
        &self,
        file: &RegisterFile,
        global: &Global<'_>,
        results: &mut [Texel; LANES],
    ) -> Checked {
        let words: [u32; 4] = file.tuple(self.inst.source(2))?;
        let bad = || Cause::bad_resource(&words, "a sampler");
        let sampler = descriptors::sampler_from_words(global.generation, words).ok_or_else(bad)?;
        let mut quad_levels = [0.0; LANES / 4];
        if has_implicit_level(self.inst) {
            for lane in lanes_of(whole_quads(self.exec) & 0x1111_1111) {
                quad_levels[lane / 4] = self.quad_level(lane);
            }
        }
        for lane in lanes_of(self.exec) {
            let lookup = self.lookup(lane, quad_levels[lane / 4]);
            results[lane] = if self.inst.opcode == Opcode::ImageGetLod {
                [
                    self.clamped(&sampler, lookup.lod).to_bits(),
                    lookup.lod.to_bits(),
                    0,
                    0,
                ]
            } else if self.has(Traits::GATHERS) {
                self.gather(&sampler, &lookup, global)?
            } else {
                self.texels.sample(&sampler, &lookup)
            };
        }
        Ok(())
    }

    fn clamped(&self, sampler: &SamplerDescription, level: f32) -> f32 {
        level
            .max(sampler.min_lod)
            .min(sampler.max_lod)
            .min((self.image.levels - 1) as f32)
    }

    fn gather(
        &self,
        sampler: &SamplerDescription,
        lookup: &Lookup,
        global: &Global<'_>,
    ) -> Checked<Texel> {
        let channel = match lookup.reference {
            Some(_) => 0,
            None => self.control.dmask.trailing_zeros() as usize,
        };
        let channel = match self.image.swizzle.map(|swizzle| swizzle[channel]) {
            Some(constant @ ..4) => {
                let numeric = self.image.plane.format.channels().numeric;
                return Ok(texture::swizzled([0; 4], [constant; 4], numeric));
            }
            Some(selector) => usize::from(selector - 4),
            None => channel,
        };
        let level = (self.clamped(sampler, lookup.lod) - 0.5).ceil() as u32;
        if level == 0 {
            return Ok(self.texels.gather(sampler, lookup, channel));
        }
        let first_level = self.image.first_level + level;
        let image = Image {
            first_level,
            levels: 1,
            ..*self.image
        };
        Ok(Texels::new(global.memory, &image)?.gather(sampler, lookup, channel))
    }

    fn float(&self, index: usize, lane: usize) -> f32 {
        f32::from_bits(self.addresses[index][lane])
    }

    /// A value for each filtered axis, from the address at `first`.
    fn vector(&self, first: usize, lane: usize) -> [f32; 3] {
        let axes = usize::from(self.control.dim.axes());
        [0, 1, 2].map(|axis| {
            if axis < axes {
                self.float(first + axis, lane)
            } else {
                0.0
            }
        })
    }

    /// A lane's coordinates and layer, as the texture unit counts them.
    #[inline]
    fn point(&self, lane: usize) -> ([f32; 3], u32) {
        let dim = self.control.dim;
        let mut point = self.vector(self.coordinates, lane);
        if self.control.unorm {
            let size = self.texels.level_size(0);
            point = [0, 1, 2].map(|axis| point[axis] / size[axis] as f32);
        }
        let layer = match dim.has_layer() {
            true => self
                .float(self.coordinates + usize::from(dim.axes()), lane)
                .round_ties_even() as i32,
            false => 0,
        };
        match dim {
            // A face spans 1 to 2, and a cube takes eight layers. Clamping the cube keeps the face.
            Dim::Cube => (
                [point[0] - 1.0, point[1] - 1.0, 0.0],
                (layer.max(0) / 8 * 6 + (layer & 7).min(5)) as u32,
            ),
            _ => (point, layer.max(0) as u32),
        }
    }

    /// The level of detail of the quad that starts at lane `first`.
    fn quad_level(&self, first: usize) -> f32 {
        let (origin, layer) = self.point(first);
        let [along_x, along_y] = [1, 2].map(|step| {
            let (point, other_layer) = self.point(first + step);
            if self.control.dim == Dim::Cube && other_layer % 6 != layer % 6 {
                let from = cube::direction(layer % 6, origin);
                let to = cube::direction(other_layer % 6, point);
                return cube::project_gradient(from, [0, 1, 2].map(|axis| to[axis] - from[axis]));
            }
            [0, 1, 2].map(|axis| point[axis] - origin[axis])
        });
        self.texels.lod(along_x, along_y)
    }

    #[inline]
    fn lookup(&self, lane: usize, quad_level: f32) -> Lookup {
        let (coordinates, layer) = self.point(lane);
        let mut lookup = Lookup {
            coordinates,
            layer,
            lod: quad_level,
            ..Lookup::default()
        };
        let mut next = 0;
        let mut take = |traits| {
            next += usize::from(self.has(traits));
            self.has(traits).then(|| self.addresses[next - 1][lane])
        };
        if let Some(packed) = take(Traits::TEXEL_OFFSET) {
            let axes = self.control.dim.axes().into();
            lookup.offset = [0, 1, 2].map(|axis: u32| {
                if axis < axes {
                    (packed << (26 - 8 * axis)).cast_signed() >> 26
                } else {
                    0
                }
            });
        }
        lookup.lod += take(Traits::BIAS).map_or(0.0, f32::from_bits);
        lookup.reference = take(Traits::COMPARES).map(f32::from_bits);
        let last = || {
            self.float(
                self.coordinates + usize::from(self.control.dim.coordinates()),
                lane,
            )
        };
        if self.has(Traits::GRADIENTS) {
            let along_y = next + usize::from(self.control.dim.axes());
            lookup.lod = self
                .texels
                .lod(self.vector(next, lane), self.vector(along_y, lane));
        }
        if self.has(Traits::LEVEL) {
            lookup.lod = last();
        } else if self.has(Traits::MIN_LEVEL) {
            lookup.lod = lookup.lod.max(last());
        }
        lookup
    }
}

/// Whether the level comes from the differences between the lanes of a quad.
pub fn has_implicit_level(inst: &Inst) -> bool {
    let info = inst.opcode.info();
    info.has_sampler()
        && !info
            .traits
            .intersects(Traits::LEVEL | Traits::LEVEL_ZERO | Traits::GRADIENTS)
}
