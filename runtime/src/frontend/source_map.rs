//! Leads from naga's spans back to what the user wrote.

use std::ops::Range;
use std::sync::Arc;

use super::tokens::tokens;
use crate::error::{Failure, File, Label};
use crate::includes::Includes;

/// A failure, and the bytes of the user's text that it is about.
pub(super) type Refusal = (Failure, Range<usize>);

/// Spans count bytes as if the files were joined, with one byte between each and the next.
#[derive(Default)]
pub(super) struct SourceMap {
    /// The first is the shader's own text.
    files: Vec<File>,
    /// Where each run of edited WGSL starts, and the bytes of the text that it stands for.
    pub runs: Vec<(u32, Range<u32>)>,
    /// For each `#line` of GLSL: a byte of its line, that line's number, and the file's new name.
    pub lines: Vec<(usize, i64, Option<Arc<str>>)>,
}

impl SourceMap {
    pub fn new(text: &Arc<str>, includes: &Includes) -> Self {
        let included = includes.files.iter().cloned();
        let included = included.map(|(name, text)| (Some(name), text));
        Self {
            files: [(None, text.clone())].into_iter().chain(included).collect(),
            ..Self::default()
        }
    }

    /// `offset` before the edits. It belongs to the run that has the byte `inside`.
    fn unedited(&self, offset: usize, inside: usize) -> usize {
        let after = self
            .runs
            .partition_point(|&(start, _)| start as usize <= inside);
        match self.runs[..after].last() {
            Some((start, bytes)) => bytes.end.min(bytes.start + offset as u32 - start) as usize,
            None => offset,
        }
    }

    /// `before` is all of its file that comes before the byte `place`.
    fn renumbered(&self, before: &[u8], place: usize) -> Option<(usize, Option<Arc<str>>)> {
        let earlier = self
            .lines
            .iter()
            .filter(|it| (place - before.len()..place).contains(&it.0));
        let (offset, line, file) = earlier.max_by_key(|it| it.0)?;
        let between = &before[before.len() - (place - offset)..];
        let count = between.iter().filter(|&&byte| byte == b'\n').count();
        Some((count.saturating_add_signed(*line as isize), file.clone()))
    }

    fn label(&self, Range { mut start, mut end }: Range<usize>, message: &str) -> Option<Label> {
        let place = start;
        for (file, (_, text)) in self.files.iter().enumerate() {
            if start <= text.len() {
                let (bytes, message) = (start..end.clamp(start, text.len()), message.to_owned());
                return Some(Label {
                    file,
                    bytes,
                    message,
                    renumbered: self.renumbered(&text.as_bytes()[..start], place),
                });
            }
            (start, end) = (start - text.len() - 1, end.saturating_sub(text.len() + 1));
        }
        None
    }

    /// Points `failure` at `spans`, of which the first is the place of the error.
    pub fn locate<'a>(
        &self,
        failure: Failure,
        spans: impl IntoIterator<Item = (naga::Span, &'a str)>,
    ) -> Failure {
        let labels = spans.into_iter().filter_map(|(span, message)| {
            let Range { start, end } = span.to_range()?;
            self.label(
                self.unedited(start, start)..self.unedited(end, end.saturating_sub(1)),
                message,
            )
        });
        failure.with_labels(&self.files, labels.collect())
    }

    /// Points `failure` at the name of a function of WGSL.
    pub fn point_at_function(&self, failure: Failure, name: &str) -> Failure {
        let text = self.files.first().map_or("", |(_, text)| text);
        let word = |token: &Range<usize>| &text[token.clone()];
        let mut pairs = tokens(text).zip(tokens(text).skip(1));
        match pairs.find(|(first, second)| (word(first), word(second)) == ("fn", name)) {
            Some((_, bytes)) => self.point_at_bytes((failure, bytes)),
            None => failure,
        }
    }

    /// Points `failure` at some bytes of the shader's own text, as the user wrote it.
    pub fn point_at_bytes(&self, (failure, bytes): Refusal) -> Failure {
        failure.with_labels(&self.files, Vec::from_iter(self.label(bytes, "")))
    }
}
