//! The encoder, decoder, printer and containers against LLVM's and NVIDIA's tools.
//!
//! Their answers are in `tests/data`. The ignored tests ask the tools again, and
//! `UPDATE_EXPECT=1 cargo test -p hotshade-isa -- --ignored` rewrites the files.

mod container;
mod cubin;
mod descriptors;
mod encoding;
mod legality;
mod pal;
mod samples;
mod sass;
mod tools;
