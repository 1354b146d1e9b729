//! Reads a list of pipelines in JSON. `docs/command.md` describes it.

use std::collections::BTreeMap;

use hotshade::Request;
use hotshade::abi::{ColorTarget, TextureFormat, VertexAttribute, VertexFormat};
use serde::Deserialize;
use serde_json::Value;

/// One stage of a listed pipeline.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a stage, with its `file`")]
pub struct Stage {
    /// Relative to the list's folder.
    #[serde(alias = "module")]
    pub file: String,
    #[serde(alias = "entryPoint")]
    pub entry: Option<String>,
    #[serde(default)]
    constants: BTreeMap<String, Constant>,
    buffers: Option<Vec<Option<Buffer>>>,
    targets: Option<Vec<Option<Target>>>,
    alpha_to_coverage: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "an override must be a number or a boolean")]
enum Constant {
    Number(f64),
    Truth(bool),
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Buffer {
    #[serde(default, alias = "stepMode")]
    step: Step,
    attributes: Vec<Attribute>,
    #[serde(rename = "stride", alias = "arrayStride")]
    _stride: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    #[default]
    Vertex,
    Instance,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Attribute {
    format: VertexFormat,
    offset: u32,
    #[serde(alias = "shaderLocation")]
    location: u32,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Target {
    format: TextureFormat,
    /// A boolean, or a blend state, of which only the presence matters.
    #[serde(default)]
    blend: Value,
    #[serde(alias = "writeMask")]
    write_mask: Option<u8>,
}

/// The keys of a pipeline besides its stages, and of the objects under them. Of all these, only
/// `alphaToCoverageEnabled` changes the code. The rest are checked so that a key which was misspelt
/// or misplaced cannot pass in silence.
const ANY_PIPELINE: &[&str] = &["name", "label", "layout"];
const RENDER_PIPELINE: &[&str] = &[
    "vertex",
    "fragment",
    "primitive",
    "depthStencil",
    "multisample",
    "topology",
    "depth_format",
    "samples",
];
const BLEND_COMPONENT: &str = "operation srcFactor dstFactor";
const STENCIL_FACE: &str = "compare failOp depthFailOp passOp";
const STATE_OBJECTS: &[(&str, &str)] = &[
    (
        "primitive",
        "topology stripIndexFormat frontFace cullMode unclippedDepth",
    ),
    ("multisample", "count mask alphaToCoverageEnabled"),
    (
        "depthStencil",
        "format depthWriteEnabled depthCompare stencilFront stencilBack stencilReadMask \
         stencilWriteMask depthBias depthBiasSlopeScale depthBiasClamp",
    ),
    ("stencilFront", STENCIL_FACE),
    ("stencilBack", STENCIL_FACE),
    ("blend", "color alpha"),
    ("color", BLEND_COMPONENT),
    ("alpha", BLEND_COMPONENT),
];

/// Checks the keys of the state that is under the key `name`, at every level.
fn check_state(name: &str, state: &Value) -> Result<(), String> {
    let known = STATE_OBJECTS.iter().find(|(object, _)| *object == name);
    match (state, known) {
        (Value::Object(fields), _) => {
            let known = Vec::from_iter(known.iter().flat_map(|(_, keys)| keys.split(' ')));
            fields.iter().try_for_each(|(key, value)| {
                check_key(key, &known).map_err(|fault| format!("in `{name}`: {fault}"))?;
                check_state(key, value)
            })
        }
        (Value::Null, _) | (_, None) => Ok(()),
        (Value::Bool(_), _) if name == "blend" => Ok(()),
        _ => Err(format!("`{name}` must be an object")),
    }
}

fn check_key(key: &str, known: &[&str]) -> Result<(), String> {
    match known {
        _ if known.contains(&key) => Ok(()),
        [] => Err(format!("unknown field `{key}`")),
        _ => Err(format!(
            "unknown field `{key}`, expected one of `{}`",
            known.join("`, `")
        )),
    }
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
        name: (listed["name"].as_str().or(listed["label"].as_str()))
            .map_or_else(|| number.to_string(), str::to_owned),
        stages: stages(listed),
    };
    Ok((1..).zip(all).map(pipeline).collect())
}

fn stages(listed: Value) -> Result<Stages, String> {
    let Value::Object(mut fields) = listed else {
        return Err("a pipeline must be an object".to_owned());
    };
    if (fields.get("layout")).is_some_and(|layout| !layout.is_null() && layout != "auto") {
        return Err("`layout` can only be \"auto\"".to_owned());
    }
    fields.retain(|key, value| {
        let is_absent_stage = value.is_null() && (key == "vertex" || key == "fragment");
        !is_absent_stage && !ANY_PIPELINE.contains(&key.as_str())
    });
    if !fields.contains_key("vertex") && !fields.contains_key("fragment") {
        let Some(compute) = fields.remove("compute") else {
            return Stage::read(&fields.into(), "compute").map(Stages::Compute);
        };
        fields.keys().try_for_each(|key| check_key(key, &[]))?;
        return Stage::read(&compute, "compute").map(Stages::Compute);
    }
    let (vertex, fragment) = (fields.remove("vertex"), fields.remove("fragment"));
    for (key, value) in &fields {
        check_key(key, RENDER_PIPELINE).and_then(|()| check_state(key, value))?;
    }
    let vertex = Stage::read(&vertex.ok_or("missing field `vertex`")?, "vertex")?;
    let fragment = fragment.map(|stage| Stage::read(&stage, "fragment"));
    let mut fragment = fragment.transpose()?;
    let covers = fields
        .get("multisample")
        .map(|state| &state["alphaToCoverageEnabled"]);
    if let (Some(covers), Some(stage)) = (covers.filter(|it| !it.is_null()), &mut fragment) {
        let covers = (covers.as_bool()).ok_or("`alphaToCoverageEnabled` must be a boolean")?;
        if stage.alpha_to_coverage.replace(covers) == Some(!covers) {
            return Err("`alphaToCoverageEnabled` contradicts `alpha_to_coverage`".to_owned());
        }
    }
    Ok(Stages::Render { vertex, fragment })
}

impl Stage {
    fn read(listed: &Value, kind: &str) -> Result<Self, String> {
        let stage = Self::deserialize(listed).map_err(|error| error.to_string())?;
        let given = [
            ("buffers", "vertex", stage.buffers.is_some()),
            ("targets", "fragment", stage.targets.is_some()),
            (
                "alpha_to_coverage",
                "fragment",
                stage.alpha_to_coverage.is_some(),
            ),
        ];
        for (key, owner, is_given) in given {
            if is_given && owner != kind {
                return Err(format!(
                    "`{key}` belongs to a {owner} stage, not a {kind} stage"
                ));
            }
        }
        for target in stage.targets.iter().flatten().flatten() {
            check_state("blend", &target.blend)?;
            if let Some(mask @ 16..) = target.write_mask {
                return Err(format!("the write mask {mask} has more than four bits"));
            }
        }
        Ok(stage)
    }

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
        request.alpha_to_coverage(self.alpha_to_coverage == Some(true))
    }
}
