//! What qualifiers say, and where each may stand.

use naga::StorageFormat;

use super::layout::Packing;
use super::*;
use crate::syntax::Qualifiers;
use crate::types::{Placement, image_format};

/// All that a declaration's `layout(...)` says.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub set: Option<u32>,
    pub binding: Option<u32>,
    /// Which input to dual-source blending an output is.
    pub index: Option<u32>,
    pub constant_id: Option<u32>,
    pub placement: Placement,
    pub packing: Option<Packing>,
    pub format: Option<StorageFormat>,
    pub local_size: [Option<u32>; 3],
    pub local_size_id: [Option<u32>; 3],
    pub is_push_constant: bool,
    pub has_early_fragment_tests: bool,
    pub has_integer_pixel_centers: bool,
}

impl Layout {
    /// Where the value goes, for a qualifier that has one.
    fn number(&mut self, name: &str) -> Option<&mut Option<u32>> {
        Some(match name {
            "set" => &mut self.set,
            "binding" => &mut self.binding,
            "index" => &mut self.index,
            "constant_id" => &mut self.constant_id,
            "location" => &mut self.placement.location,
            "component" => &mut self.placement.component,
            "offset" => &mut self.placement.offset,
            "align" => &mut self.placement.align,
            _ => match name.strip_prefix("local_size_")?.as_bytes() {
                [axis @ b'x'..=b'z'] => &mut self.local_size[usize::from(axis - b'x')],
                [axis @ b'x'..=b'z', b'_', b'i', b'd'] => {
                    &mut self.local_size_id[usize::from(axis - b'x')]
                }
                _ => return None,
            },
        })
    }

    /// Returns whether `name` is a qualifier without a value.
    fn flag(&mut self, name: &str) -> bool {
        match name {
            // These two leave the layout to the implementation.
            "std140" | "shared" | "packed" => self.packing = Some(Packing::Std140),
            "std430" => self.packing = Some(Packing::Std430),
            "scalar" => self.packing = Some(Packing::Scalar),
            "row_major" | "column_major" => self.placement.is_row_major = Some(name == "row_major"),
            "push_constant" => self.is_push_constant = true,
            "early_fragment_tests" => self.has_early_fragment_tests = true,
            "pixel_center_integer" => self.has_integer_pixel_centers = true,
            "origin_upper_left" | "depth_any" | "depth_greater" | "depth_less"
            | "depth_unchanged" => {}
            _ => {
                let format = image_format(name);
                self.format = format.or(self.format);
                return format.is_some();
            }
        }
        true
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn layout(&mut self, qualifiers: &Qualifiers<'a>) -> Result<Layout> {
        let mut layout = Layout::default();
        for (name, value) in qualifiers.layout {
            let value = value
                .as_ref()
                .map(|value| self.constant_integer(value, "the value of a layout qualifier"))
                .transpose()?;
            self.at(name.span);
            // Desktop GLSL ignores their case.
            let word = &self.text(name.symbol).to_ascii_lowercase();
            if value.is_none() && layout.flag(word) {
                continue;
            }
            match (layout.number(word), value) {
                (Some(_), None) => return self.invalid(format!("`{word}` needs a value")),
                (Some(_), Some(value)) if word == "align" && !(value as u32).is_power_of_two() => {
                    return self.invalid("`align` must be a power of two");
                }
                (Some(number), Some(value @ 0..=0x7fff_ffff)) => *number = Some(value as u32),
                (Some(_), Some(value)) => {
                    return self.invalid(format!("`{word}` cannot be {value}"));
                }
                // The binding says which texture it is, and the pipeline how many views there are.
                (None, Some(_)) if matches!(&**word, "input_attachment_index" | "num_views") => {}
                _ if word.starts_with("xfb_") => {
                    return self.unsupported("transform feedback", "write to a `buffer`");
                }
                _ => {
                    return self.invalid(format!(
                        "Hotshade knows no layout qualifier `{}`",
                        self.text(name.symbol)
                    ));
                }
            }
        }
        Ok(layout)
    }

    /// `what` has no layout, and only these flags or a precision.
    pub(super) fn allow_only(
        &mut self,
        qualifiers: &Qualifiers<'a>,
        allowed: Flags,
        what: &str,
    ) -> Result<()> {
        if qualifiers.layout.is_empty() {
            return self.allow_flags(qualifiers, allowed, what);
        }
        error::invalid(qualifiers.span, format!("{what} cannot have a `layout`"))
    }

    pub(super) fn allow_flags(
        &mut self,
        qualifiers: &Qualifiers<'a>,
        allowed: Flags,
        what: &str,
    ) -> Result<()> {
        match (qualifiers.flags - allowed - Flags::HINT)
            .iter_names()
            .next()
        {
            Some((name, _)) => error::invalid(
                qualifiers.span,
                format!("{what} cannot be `{}`", name.to_lowercase()),
            ),
            None => Ok(()),
        }
    }
}
