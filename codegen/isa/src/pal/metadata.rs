//! The MessagePack note of a graphics stage. What no register holds is under `hotshade` keys.

use super::{RegisterValues, Shader};
use crate::abi::{StageSettings, Varying};
use crate::hsa::metadata::Encoder;

/// The note for `shader`, whose code has the symbol `symbol`.
pub(super) fn encode(shader: &Shader<'_>, symbol: &str) -> Vec<u8> {
    let mut out = Encoder::with_capacity(768 + 2 * symbol.len());
    let is_vertex = matches!(shader.settings, StageSettings::Vertex(_));
    out.map(5).string("amdpal.pipelines").array(1).map(3);
    out.string(".hardware_stages").map(1);
    out.string(if is_vertex { ".gs" } else { ".ps" }).map(5);
    out.string(".entry_point_symbol").string(symbol);
    out.field(".scratch_memory_size", shader.scratch_bytes);
    out.field(".sgpr_count", shader.sgprs);
    out.field(".vgpr_count", shader.vgprs);
    out.field(".wavefront_size", 32);
    out.string(".name").string(shader.name);
    let registers = RegisterValues::new(shader);
    out.string(".registers").map(registers.iter().len() as u32);
    for (register, value) in registers.iter() {
        out.number(register.0.into()).number(value);
    }
    out.string("amdpal.version").array(2).number(2).number(6);

    out.string("hotshade.attributes");
    match shader.settings {
        StageSettings::Vertex(settings) => {
            out.array(settings.attributes.len() as u32);
            for attribute in &settings.attributes {
                out.array(5)
                    .number(attribute.location)
                    .number(attribute.buffer)
                    .number(attribute.offset);
                out.string(attribute.format.name())
                    .boolean(attribute.per_instance);
            }
            finish(out, false, settings.parameters.iter().copied())
        }
        StageSettings::Fragment(settings) => {
            out.array(0);
            finish(
                out,
                settings.dual_source,
                settings.parameters.iter().map(|entry| entry.0),
            )
        }
    }
}

fn finish(
    mut out: Encoder,
    dual_source: bool,
    varyings: impl ExactSizeIterator<Item = Varying>,
) -> Vec<u8> {
    out.string("hotshade.dual_source").boolean(dual_source);
    out.string("hotshade.parameters")
        .array(varyings.len() as u32);
    for varying in varyings {
        match varying {
            Varying::Location(location) | Varying::WantedType(location, _) => {
                out.array(2).field("location", location)
            }
            Varying::LocationRest(location) => out.array(2).field("rest", location),
            Varying::Named(name) | Varying::Wanted { name, .. } => {
                out.array(2).string("name").string(&format!("{name:x}"))
            }
            Varying::PrimitiveIndex => out.array(1).string("primitive"),
            Varying::PointCoordinate => out.array(1).string("point"),
        };
    }
    out.into_bytes()
}
