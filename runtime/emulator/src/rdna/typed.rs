//! Buffer accesses that convert an element's channels. The format is the instruction's, or else the
//! descriptor's.

use hotshade_isa::abi::{Channels, Numeric};
use hotshade_isa::rdna::{BufferDescriptor, Class, Format, Inst, Opcode, Operand};

use super::registers::RegisterFile;
use super::transfer::Transfer;
use super::vmem::{Global, Places, data_registers};
use crate::fault::{Cause, Checked};
use crate::lanes::{Scalar, lanes_of};
use crate::texture::{self, Texel};

pub fn execute(
    inst: &Inst,
    places: &Places,
    file: &mut RegisterFile,
    global: &mut Global<'_>,
) -> Checked {
    let words: [u32; 4] = file.tuple(inst.source(1))?;
    let (format, swizzle) = match inst.format() {
        Format::Mtbuf => (inst.data_format, None),
        _ => {
            let (format, swizzle) = BufferDescriptor::format_in(words);
            (format, Some(swizzle))
        }
    };
    let bad = || Cause::bad_resource(&words, "a buffer with a format");
    let channels = format.channels(global.generation).ok_or_else(bad)?;
    if inst.opcode.info().class == Class::VmemStore {
        return store(
            inst,
            channels,
            swizzle.ok_or_else(bad)?,
            places,
            file,
            global,
        );
    }
    for lane in lanes_of(file.exec()) {
        let address = places.address(lane, 0, channels.bytes());
        let mut texel =
            address.map_or(Ok([0; 4]), |address| load(inst, channels, address, global))?;
        texel = swizzle.map_or(texel, |swizzle| {
            texture::swizzled(texel, swizzle, channels.numeric)
        });
        if let Some(count) = short_channels(inst.opcode) {
            write_short(file, inst.dst, lane, &texel[..count], channels.numeric);
            continue;
        }
        for (index, (_, register)) in data_registers(inst).enumerate() {
            // Without a swizzle, a channel that the format lacks counts as unwritten.
            let is_absent = swizzle.is_none() && index >= channels.count();
            file.vgpr_mut(register)
                .set_lane(lane, Scalar::tainted(texel[index], is_absent.into()));
        }
    }
    Ok(())
}

fn short_channels(opcode: Opcode) -> Option<usize> {
    use Opcode::*;
    let all = [
        BufferLoadD16FormatX,
        BufferLoadD16FormatXy,
        BufferLoadD16FormatXyz,
        BufferLoadD16FormatXyzw,
    ];
    Some(1 + all.iter().position(|&other| other == opcode)?)
}

/// Writes a lane's `channels` in 16 bits each, two to a register. A half that is left over stays as it is.
pub fn write_short(
    file: &mut RegisterFile,
    first: Operand,
    lane: usize,
    channels: &[u32],
    numeric: Numeric,
) {
    for (index, &channel) in (0..).zip(channels) {
        let (register, shift) = (file.vgpr_mut(first.plus(index / 2)), 16 * (index % 2));
        let bits = register.lanes[lane] & !(0xffff << shift)
            | texture::shortened(channel, numeric) << shift;
        register.set_lane(lane, Scalar::known(bits));
    }
}

fn load(inst: &Inst, channels: Channels, address: u64, global: &mut Global<'_>) -> Checked<Texel> {
    let (bytes, scope, mut bits) = (channels.bytes(), inst.coherence(global.generation), 0);
    for dword in 0..bytes.div_ceil(4) {
        let word = global.read(address + 4 * u64::from(dword), bytes.min(4), scope)?;
        bits |= u128::from(word >> (8 * (address % 4))) << (32 * dword);
    }
    Ok(texture::decode_channels(channels, bits))
}

fn store(
    inst: &Inst,
    channels: Channels,
    swizzle: [u8; 4],
    places: &Places,
    file: &RegisterFile,
    global: &mut Global<'_>,
) -> Checked {
    let (bytes, registers) = (channels.bytes(), Vec::from_iter(data_registers(inst)));
    for lane in lanes_of(file.exec()) {
        let Some(address) = places.address(lane, 0, bytes) else {
            continue;
        };
        let mut texel = [0; 4];
        for (stored, value) in (4..).zip(&mut texel).take(channels.count()) {
            let own = swizzle.iter().position(|&selector| selector == stored);
            if let Some(&(_, register)) = own.and_then(|own| registers.get(own)) {
                *value = file.vgpr(register).require(1 << lane, "a store")?[lane];
            }
        }
        global.write_texel(address, bytes, texture::encode_channels(channels, texel))?;
    }
    Ok(())
}

impl Global<'_> {
    /// Stores the low `bytes` of `bits`.
    pub fn write_texel(&mut self, address: u64, bytes: u32, bits: u128) -> Checked {
        (0..bytes.div_ceil(4)).try_for_each(|dword| {
            let word = (bits >> (32 * dword)) as u32;
            self.write(
                address + 4 * u64::from(dword),
                Transfer::of_bytes(bytes),
                word,
            )
        })
    }
}
