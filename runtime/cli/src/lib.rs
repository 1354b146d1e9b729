//! The part of the `hotshade` command that its fuzzer needs. This is no API.

#[doc(hidden)]
pub mod pipeline_list;
