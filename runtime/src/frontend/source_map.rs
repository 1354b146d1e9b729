//! Leads from naga's spans back to what the user wrote.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Failure, File, Label};
use crate::includes::Includes;

/// Some bytes of one file. File 0 is the shader's own text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Place {
    /// For what stands in no file, such as a define from the request.
    pub const NOWHERE: Self = Self {
        file: u32::MAX,
        start: 0,
        end: 0,
    };
}

#[derive(Default)]
pub(super) struct SourceMap {
    files: Vec<File>,
    /// Where each piece of the text that naga saw starts, and where it came from. Empty if that
    /// text has the offsets of file 0.
    pub pieces: Vec<(u32, Place)>,
    /// Where each run of edited WGSL starts, and the bytes of file 0 that it stands for.
    pub runs: Vec<(u32, Range<u32>)>,
}

impl SourceMap {
    pub fn new(text: &Arc<str>, includes: &Includes) -> Self {
        let included = includes.files.iter().cloned();
        let included = included.map(|(name, text)| (Some(name), text));
        Self {
            files: [(None, text.clone())].into_iter().chain(included).collect(),
            pieces: Vec::new(),
            runs: Vec::new(),
        }
    }

    fn place(&self, span: naga::Span) -> Option<Place> {
        let range = span.to_range()?;
        let (start, end) = (range.start as u32, range.end as u32);
        if self.pieces.is_empty() {
            let original = |offset: u32, inside: u32| {
                let after = self.runs.partition_point(|&(start, _)| start <= inside);
                match self.runs[..after].last() {
                    Some((start, bytes)) => bytes.end.min(bytes.start + offset - start),
                    None => offset,
                }
            };
            let (start, end) = (original(start, start), original(end, end.saturating_sub(1)));
            let (file, end) = (0, end.max(start));
            return Some(Place { file, start, end });
        }
        let piece_at = |offset: u32| {
            let after = self.pieces.partition_point(|&(start, _)| start <= offset);
            self.pieces[after.saturating_sub(1)].1
        };
        let (mut first, last) = (piece_at(start), piece_at(end.saturating_sub(1)));
        if last.file == first.file {
            first.end = first.end.max(last.end);
        }
        Some(first)
    }

    /// Points `failure` at `spans`, of which the first is the place of the error.
    pub fn locate<'a>(
        &self,
        failure: Failure,
        spans: impl IntoIterator<Item = (naga::Span, &'a str)>,
    ) -> Failure {
        let places = spans.into_iter();
        let places = places.filter_map(|(span, label)| Some((self.place(span)?, label)));
        self.point_at(failure, places)
    }

    /// Points `failure` at some bytes of the shader's own text.
    pub fn point_at_bytes(&self, failure: Failure, bytes: Range<usize>) -> Failure {
        let (file, start, end) = (0, bytes.start as u32, bytes.end as u32);
        self.point_at(failure, [(Place { file, start, end }, "")])
    }

    pub fn point_at<'a>(
        &self,
        failure: Failure,
        places: impl IntoIterator<Item = (Place, &'a str)>,
    ) -> Failure {
        let label = |(place, message): (Place, &str)| Label {
            file: place.file as usize,
            bytes: place.start as usize..place.end as usize,
            message: message.to_owned(),
        };
        let failure = failure.with_labels(&self.files, places.into_iter().map(label).collect());
        match self.pieces.is_empty() {
            true => failure,
            false => failure.reworded(super::glsl::without_prefixes),
        }
    }
}
