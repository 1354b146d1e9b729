//! What a fragment wave exports, and how its registers hold colours.

use half::f16;
use hotshade_isa::abi::{ExportFormat, FragmentSettings, MAX_COLOR_TARGETS};
use hotshade_isa::pal::RegisterValues;
use hotshade_isa::rdna::{Export, ExportTarget, Features, Generation};

use crate::fault::{Cause, Checked, stop};
use crate::lanes::{LANES, Vector, require_lanes};
use crate::texture::Texel;

/// The slot of the depth export follows those of the colours.
pub const DEPTH: usize = MAX_COLOR_TARGETS;

/// The exports of one wave.
pub struct Exports<'a> {
    has_flags: bool,
    /// Whether there are two blend sources, interleaved between lanes.
    is_interleaved: bool,
    settings: &'a FragmentSettings,
    depth_format: ExportFormat,
    has_memory: bool,
    /// The location of each colour export, in the order of their numbers.
    locations: Vec<usize>,
    /// By location. A register that was left out counts as unwritten.
    registers: [[Vector; 4]; DEPTH + 1],
    /// A bit for each slot that is declared, and for each that has been exported.
    declared: u16,
    exported: u16,
    /// The `exec` of the export with `done`.
    survivors: Option<u32>,
}

impl<'a> Exports<'a> {
    pub fn new(
        generation: Generation,
        settings: &'a FragmentSettings,
        registers: &RegisterValues,
    ) -> Self {
        let locations = Vec::from_iter(
            (0..MAX_COLOR_TARGETS)
                .filter(|&location| settings.colors[location] != ExportFormat::Nothing),
        );
        let depth_format = registers.depth_format().unwrap_or_default();
        let has_depth = depth_format != ExportFormat::Nothing;
        Self {
            has_flags: generation.has(Features::EXPORT_FLAGS),
            is_interleaved: settings.dual_source
                && generation.has(Features::INTERLEAVED_BLEND_SOURCES),
            settings,
            depth_format,
            has_memory: registers.has_export_memory(),
            declared: locations.iter().map(|location| 1 << location).sum::<u16>()
                | u16::from(has_depth) << DEPTH,
            locations,
            registers: [[Vector::UNWRITTEN; 4]; DEPTH + 1],
            exported: 0,
            survivors: None,
        }
    }

    pub fn reset(&mut self) {
        (self.exported, self.survivors) = (0, None);
    }

    pub fn take(&mut self, export: Export, channels: [Option<&Vector>; 4], exec: u32) -> Checked {
        if self.survivors.is_some() {
            return stop(Cause::Protocol("an export follows the one with `done`"));
        }
        if self.has_flags && export.done && !export.has_valid_mask {
            return stop(Cause::Protocol("the export with `done` must have `vm` too"));
        }
        self.survivors = export.done.then_some(exec);
        let slot = match (export.target, self.is_interleaved) {
            (ExportTarget::Color(0) | ExportTarget::Depth | ExportTarget::Null, _)
                if channels.iter().all(Option::is_none) && (exec == 0 || self.declared == 0) =>
            {
                return self.check_empty(export.target);
            }
            (ExportTarget::Depth, _) => Some(DEPTH),
            (ExportTarget::Color(number), false) | (ExportTarget::DualSource(number), true) => {
                self.locations.get(usize::from(number)).copied()
            }
            _ => None,
        };
        let Some(slot) = slot.filter(|slot| (self.declared & !self.exported) >> slot & 1 != 0)
        else {
            return stop(Cause::Protocol(
                "the shader's registers do not declare this export, or it is made twice",
            ));
        };
        if self.has_flags && export.is_compressed != self.format(slot).is_packed() {
            return stop(Cause::Protocol(
                "an export has `compr` exactly if its format has 16-bit channels",
            ));
        }
        self.exported |= 1 << slot;
        // With two sources, a pixel has half of its data in its neighbour's lane.
        let paired = exec | (exec & 0x5555_5555) << 1 | (exec >> 1) & 0x5555_5555;
        let sent = if matches!(export.target, ExportTarget::DualSource(_)) {
            paired
        } else {
            exec
        };
        for (register, channel) in self.registers[slot].iter_mut().zip(channels) {
            *register = *channel.unwrap_or(&Vector::UNWRITTEN);
            register.poison |= !sent;
        }
        Ok(())
    }

    /// Without a null target, even an empty export needs export memory. A shader that declares no
    /// export at all gets that of a colour.
    fn check_empty(&self, target: ExportTarget) -> Checked {
        let has_memory = match target {
            ExportTarget::Depth => self.declared >> DEPTH != 0,
            _ => self.declared != 1 << DEPTH,
        };
        if self.has_flags || has_memory {
            return Ok(());
        }
        stop(Cause::Protocol(
            "an empty export goes to a target that has no export memory",
        ))
    }

    /// Checks the exports of a wave that ends, and gives those of the `covered` lanes that survive.
    pub fn finish(&mut self, covered: u32) -> Checked<u32> {
        let survivors = self.survivors.or((!self.has_memory).then_some(covered));
        let Some(survivors) = survivors.map(|exec| exec & covered) else {
            return stop(Cause::Protocol(
                "the wave ends without an export with `done`, which hangs the hardware",
            ));
        };
        if survivors != covered && !self.settings.discards {
            return stop(Cause::Protocol(
                "the last export leaves out a pixel, but the shader's registers do not say that it discards",
            ));
        }
        if survivors != 0 && self.exported != self.declared {
            return stop(Cause::Protocol(
                "the wave ends without an export that its registers declare",
            ));
        }
        if self.is_interleaved {
            self.separate_sources();
        }
        Ok(survivors)
    }

    /// The first export has both sources of each even lane, and the second those of each odd one.
    fn separate_sources(&mut self) {
        let [first, second, ..] = &mut self.registers;
        for (first, second) in first.iter_mut().zip(second) {
            for even in (0..LANES).step_by(2) {
                let (second_of_even, first_of_odd) = (first.lane(even + 1), second.lane(even));
                first.set_lane(even + 1, first_of_odd);
                second.set_lane(even, second_of_even);
            }
        }
    }

    fn format(&self, slot: usize) -> ExportFormat {
        self.settings
            .colors
            .get(slot)
            .copied()
            .unwrap_or(self.depth_format)
    }

    /// Checks that `lanes` have exported these channels of a slot.
    pub fn require(&self, slot: usize, channels: u8, lanes: u32) -> Checked {
        let format = self.format(slot);
        let wanted = (0..4).filter(|channel| (channels & format.channels()) >> channel & 1 != 0);
        let poison = wanted.fold(0, |poison, channel| {
            poison | self.registers[slot][register_of(format, channel)].poison
        });
        require_lanes(poison & lanes, "an export")
    }

    /// A lane's channels, as floats or integers. An alpha that the format lacks is one.
    #[inline]
    pub fn channels(&self, slot: usize, lane: usize) -> Texel {
        let format = self.format(slot);
        [0, 1, 2, 3].map(|channel| {
            let word = self.registers[slot][register_of(format, channel)].lanes[lane];
            let half = (word >> (16 * (channel % 2))) as u16;
            match format {
                _ if format.channels() >> channel & 1 == 0 => f32::from(channel == 3).to_bits(),
                ExportFormat::Float16 => f16::from_bits(half).to_f32().to_bits(),
                ExportFormat::Unorm16 => (f32::from(half) / 65535.0).to_bits(),
                ExportFormat::Snorm16 => (f32::from(half.cast_signed()) / 32767.0)
                    .max(-1.0)
                    .to_bits(),
                ExportFormat::Uint16 => half.into(),
                ExportFormat::Sint16 => i32::from(half.cast_signed()).cast_unsigned(),
                _ => word,
            }
        })
    }
}

#[inline]
fn register_of(format: ExportFormat, channel: usize) -> usize {
    match format {
        ExportFormat::R32 | ExportFormat::Rg32 | ExportFormat::Rgba32 => channel,
        _ => channel / 2,
    }
}
