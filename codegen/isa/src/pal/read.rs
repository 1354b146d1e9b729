//! Reads a graphics stage, as a driver would.

use object::elf;
use rmpv::Value;

use super::{OSABI_AMDGPU_PAL, ReadError, Register, RegisterValues};
use crate::abi::{MAX_PARAMETERS, StageSettings, Varying, VertexAttribute, VertexFormat};
use crate::hsa::read::{Linked, number};
use crate::rdna::{Generation, Processor};

/// A vertex or fragment shader as it lies in a device's memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShaderObject {
    /// What it is built for.
    pub processor: &'static Processor,
    /// The entry point's name.
    pub name: String,
    /// The loadable segments, each at its address.
    pub image: Vec<u8>,
    /// Where its first instruction is in the image.
    pub entry: u64,
    /// Its instructions, without padding.
    pub code: Vec<u32>,
    /// How many scalar registers the metadata counts.
    pub sgprs: u32,
    /// How many vector registers the metadata counts.
    pub vgprs: u32,
    /// Scratch memory for each invocation.
    pub scratch_bytes: u32,
    /// The values for the hardware's registers.
    pub registers: RegisterValues,
    /// What those registers and the rest of the note say.
    pub settings: StageSettings,
}

/// Whether `bytes` claim to be a graphics stage's code object.
pub fn is_shader(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG) && bytes.get(7) == Some(&OSABI_AMDGPU_PAL)
}

/// Parses a graphics stage.
pub fn read(bytes: &[u8]) -> Result<ShaderObject, ReadError> {
    let file = Linked::parse(bytes, OSABI_AMDGPU_PAL, ReadError::NotShader)?;
    let (processor, metadata) = (file.processor, &file.metadata);
    let pipeline = &metadata["amdpal.pipelines"][0];
    let stages = &pipeline[".hardware_stages"];
    let is_vertex = stages[".gs"].is_map();
    let stage = &stages[if is_vertex { ".gs" } else { ".ps" }];
    let text = |value: &Value, key: &'static str| {
        value[key]
            .as_str()
            .map(str::to_owned)
            .ok_or(ReadError::Metadata(key))
    };
    let count = |key: &'static str| number(&stage[key]).ok_or(ReadError::Metadata(key));
    let name = text(pipeline, ".name")?;
    let symbol = text(stage, ".entry_point_symbol")?;
    let broken = |problem| ReadError::Kernel {
        name: name.clone(),
        problem,
    };
    let entry = file.address_of(&symbol);
    let entry = entry.ok_or_else(|| broken("has no symbol"))?;
    let code = file.code_at(entry).map_err(broken)?;

    let registers = register_values(processor.generation, &pipeline[".registers"])
        .ok_or(ReadError::Metadata(".registers"))?;
    let varyings = list(metadata, "hotshade.parameters", varying)?;
    if varyings.len() > MAX_PARAMETERS {
        return Err(broken("has more than 32 parameters"));
    }
    let settings = if is_vertex {
        let mut settings = registers.vertex_settings();
        settings.attributes = list(metadata, "hotshade.attributes", attribute)?;
        settings.parameters = varyings;
        StageSettings::Vertex(settings)
    } else {
        let mut settings = registers
            .fragment_settings(&varyings)
            .ok_or_else(|| broken("has an unknown export format"))?;
        settings.dual_source = metadata["hotshade.dual_source"].as_bool() == Some(true);
        StageSettings::Fragment(settings)
    };
    Ok(ShaderObject {
        processor,
        sgprs: count(".sgpr_count")?,
        vgprs: count(".vgpr_count")?,
        scratch_bytes: count(".scratch_memory_size")?,
        name,
        image: file.image,
        entry,
        code,
        registers,
        settings,
    })
}

fn list<T>(
    metadata: &Value,
    key: &'static str,
    item: fn(&Value) -> Option<T>,
) -> Result<Vec<T>, ReadError> {
    let items = metadata[key]
        .as_array()
        .and_then(|items| items.iter().map(item).collect());
    items.ok_or(ReadError::Metadata(key))
}

fn register_values(generation: Generation, map: &Value) -> Option<RegisterValues> {
    let mut values = RegisterValues::empty(generation);
    for (register, value) in map.as_map()? {
        let register = Register(number(register)?.try_into().ok()?);
        values.values.try_push((register, number(value)?)).ok()?;
    }
    Some(values)
}

fn varying(value: &Value) -> Option<Varying> {
    match value[0].as_str()? {
        "location" => number(&value[1]).map(Varying::Location),
        "rest" => number(&value[1]).map(Varying::LocationRest),
        "name" => u64::from_str_radix(value[1].as_str()?, 16)
            .ok()
            .map(Varying::Named),
        "primitive" => Some(Varying::PrimitiveIndex),
        "point" => Some(Varying::PointCoordinate),
        _ => None,
    }
}

fn attribute(value: &Value) -> Option<VertexAttribute> {
    Some(VertexAttribute {
        location: number(&value[0])?,
        buffer: number(&value[1])?,
        offset: number(&value[2])?,
        format: VertexFormat::from_name(value[3].as_str()?)?,
        per_instance: value[4].as_bool()?,
    })
}
