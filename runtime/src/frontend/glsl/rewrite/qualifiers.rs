//! Reads the qualifiers of a declaration.

use naga::{MemoryDecorations, StorageAccess, StorageFormat};

use super::super::opaque::image_format;
use super::super::resources::Packing;
use super::{Result, Rewriter, ShaderStage};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Storage {
    #[default]
    Plain,
    In,
    Out,
    InOut,
    Uniform,
    Buffer,
    Shared,
}

#[derive(Clone, Default)]
pub(super) struct Qualifiers<'a> {
    pub storage: Storage,
    pub is_const: bool,
    pub is_invariant: bool,
    pub interpolation: Option<&'a str>,
    pub sampling: Option<&'a str>,
    /// What `readonly` and `writeonly` rule out.
    pub forbidden: StorageAccess,
    pub decorations: MemoryDecorations,
    pub packing: Option<Packing>,
    pub format: Option<StorageFormat>,
    pub row_major: Option<bool>,
    pub is_push_constant: bool,
    pub early_fragment_tests: bool,
    /// The layout qualifiers that have values.
    numbers: Vec<(&'a str, u32)>,
}

impl Qualifiers<'_> {
    pub fn number(&self, name: &str) -> Option<u32> {
        let found = self.numbers.iter().rfind(|(known, _)| *known == name);
        found.map(|&(_, value)| value)
    }
}

const NUMBERED: [&str; 14] = [
    "location",
    "binding",
    "set",
    "offset",
    "align",
    "index",
    "constant_id",
    "input_attachment_index",
    "local_size_x",
    "local_size_y",
    "local_size_z",
    "local_size_x_id",
    "local_size_y_id",
    "local_size_z_id",
];

impl<'a> Rewriter<'a> {
    pub(super) fn qualifiers(&mut self) -> Result<Qualifiers<'a>> {
        let mut found = Qualifiers::default();
        loop {
            let (token, next) = (self.peek(), self.token(self.at + 1));
            if token.text == "layout" && next.text == "(" {
                self.layout(&mut found)?;
                continue;
            }
            // Several of these words are ordinary names in older versions.
            let is_qualifier = next.is_word() || matches!(token.text, "in" | "uniform" | "buffer");
            if !is_qualifier || (token.text == "buffer" && !next.is_word() && self.depth > 0) {
                return Ok(found);
            }
            match token.text {
                "const" => found.is_const = true,
                "in" | "attribute" => found.storage = Storage::In,
                "varying" if self.stage == ShaderStage::Fragment => found.storage = Storage::In,
                "out" | "varying" => found.storage = Storage::Out,
                "inout" => found.storage = Storage::InOut,
                "uniform" => found.storage = Storage::Uniform,
                "buffer" => found.storage = Storage::Buffer,
                "shared" => found.storage = Storage::Shared,
                "flat" | "smooth" | "noperspective" => found.interpolation = Some(token.text),
                "centroid" | "sample" => found.sampling = Some(token.text),
                "invariant" => found.is_invariant = true,
                "readonly" => found.forbidden |= StorageAccess::STORE,
                "writeonly" => found.forbidden |= StorageAccess::LOAD,
                "coherent" | "devicecoherent" | "queuefamilycoherent" | "workgroupcoherent" => {
                    found.decorations |= MemoryDecorations::COHERENT;
                }
                "volatile" => found.decorations |= MemoryDecorations::all(),
                "restrict" | "precise" | "nonuniformEXT" | "nonprivate" => {}
                _ => return Ok(found),
            }
            self.at += 1;
        }
    }

    fn layout(&mut self, found: &mut Qualifiers<'a>) -> Result<()> {
        self.at += 2;
        loop {
            let name = self.word("a layout qualifier")?;
            match name.text {
                "std140" | "shared" | "packed" => found.packing = Some(Packing::Std140),
                "std430" => found.packing = Some(Packing::Std430),
                "scalar" => found.packing = Some(Packing::Scalar),
                "row_major" | "column_major" => found.row_major = Some(name.text == "row_major"),
                "push_constant" => found.is_push_constant = true,
                "early_fragment_tests" => found.early_fragment_tests = true,
                // Promises, and what holds anyway.
                "depth_any" | "depth_greater" | "depth_less" | "depth_unchanged"
                | "origin_upper_left" => {}
                text if NUMBERED.contains(&text) => {
                    self.expect("=")?;
                    let (first, value) = self.constant()?;
                    let Some(Ok(value)) = value.map(u32::try_from) else {
                        return first.error(format!("`{text}` must be an integer from 0 up"));
                    };
                    found.numbers.push((text, value));
                }
                text if image_format(text).is_some() => found.format = image_format(text),
                text => {
                    let message = format!("the layout qualifier `{text}` is not supported");
                    return name.unsupported(message);
                }
            }
            if !self.skip(",") {
                return self.expect(")").map(drop);
            }
        }
    }
}
