//! The encoder, decoder, printer and container against LLVM's tools.
//!
//! LLVM's answers are in `tests/data`. The ignored tests ask the tools again, and
//! `UPDATE_EXPECT=1 cargo test -p hotshade-isa -- --ignored` rewrites the files.

mod container;
mod encoding;
mod legality;
mod samples;
mod tools;
