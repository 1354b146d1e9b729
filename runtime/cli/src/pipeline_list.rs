//! Reads a list of pipelines in JSON. `docs/command.md` describes it.

use std::collections::BTreeMap;

use hotshade::Request;
use hotshade::abi::{ColorTarget, TextureFormat, VertexAttribute, VertexFormat};
use serde::Deserialize;
use serde_json::Value;

/// One stage of a listed pipeline.
#[derive(Clone, Deserialize)]
pub struct Stage {
    /// Relative to the list's folder.
    pub file: String,
    pub entry: Option<String>,
    #[serde(default)]
    constants: BTreeMap<String, Constant>,
    buffers: Option<Vec<Option<Buffer>>>,
    targets: Option<Vec<Option<Target>>>,
    #[serde(default)]
    alpha_to_coverage: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "an override must be a number or a boolean")]
enum Constant {
    Number(f64),
    Truth(bool),
}

#[derive(Clone, Deserialize)]
struct Buffer {
    #[serde(default)]
    step: Step,
    attributes: Vec<Attribute>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    #[default]
    Vertex,
    Instance,
}

#[derive(Clone, Deserialize)]
struct Attribute {
    format: VertexFormat,
    offset: u32,
    location: u32,
}

#[derive(Clone, Deserialize)]
struct Target {
    format: TextureFormat,
    /// A boolean, or a blend state, of which only the presence matters.
    #[serde(default)]
    blend: Value,
    write_mask: Option<u8>,
}

pub enum Stages {
    Compute(Stage),
    Render {
        vertex: Stage,
        fragment: Option<Stage>,
    },
}

pub struct Pipeline {
    pub name: String,
    /// A fault in one pipeline spares the others.
    pub stages: Result<Stages, String>,
}

pub fn parse(text: &str) -> Result<Vec<Pipeline>, String> {
    let all: Vec<Value> =
        serde_json::from_str(text).map_err(|error| format!("not a list of pipelines: {error}"))?;
    if all.is_empty() {
        return Err("the list has no pipelines".to_owned());
    }
    let pipeline = |(number, listed): (u32, Value)| Pipeline {
        name: listed["name"]
            .as_str()
            .map_or_else(|| number.to_string(), str::to_owned),
        stages: stages(&listed).map_err(|error| error.to_string()),
    };
    Ok((1..).zip(all).map(pipeline).collect())
}

fn stages(listed: &Value) -> serde_json::Result<Stages> {
    if listed["vertex"].is_null() && listed["fragment"].is_null() {
        return Stage::deserialize(listed).map(Stages::Compute);
    }
    if listed["vertex"].is_null() {
        return Err(serde::de::Error::missing_field("vertex"));
    }
    Ok(Stages::Render {
        vertex: Stage::deserialize(&listed["vertex"])?,
        fragment: Option::deserialize(&listed["fragment"])?,
    })
}

impl Stage {
    pub fn constants(&self) -> impl Iterator<Item = (&str, f64)> {
        self.constants
            .iter()
            .map(|(name, constant)| match *constant {
                Constant::Number(number) => (name.as_str(), number),
                Constant::Truth(truth) => (name.as_str(), truth.into()),
            })
    }

    /// Gives `request` the vertex buffers or the colour targets.
    pub fn add_state(&self, mut request: Request) -> Request {
        if let Some(buffers) = &self.buffers {
            let numbered = (0..)
                .zip(buffers)
                .filter_map(|(number, buffer)| Some((number, buffer.as_ref()?)));
            request = request.vertex_attributes(numbered.flat_map(|(number, buffer)| {
                buffer.attributes.iter().map(move |listed| {
                    let mut attribute =
                        VertexAttribute::new(listed.location, number, listed.offset, listed.format);
                    attribute.per_instance = buffer.step == Step::Instance;
                    attribute
                })
            }));
        }
        if let Some(targets) = &self.targets {
            request = request.color_targets(targets.iter().map(|listed| {
                let listed = listed.as_ref()?;
                let mut target = ColorTarget::new(listed.format);
                target.blends = !matches!(listed.blend, Value::Null | Value::Bool(false));
                target.write_mask = listed.write_mask.unwrap_or(target.write_mask);
                Some(target)
            }));
        }
        request.alpha_to_coverage(self.alpha_to_coverage)
    }
}
