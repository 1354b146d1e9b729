//! A disk cache from blake3 keys to bytes. It knows neither shaders nor instruction sets.
//!
//! The packs are the truth: append-only files of checksummed records, each written by one process
//! at a time. A sled index only saves scanning them, and is discarded at the first doubt. Every
//! read copies the value and then checks its key and checksum, so a wrong index or a damaged file
//! costs a miss, and a value never changes once it has been checked.
//! `docs/internals/formats.md` describes the files.

mod bytes;
mod cache;
mod clock;
mod compact;
mod directory;
mod draft;
mod error;
mod format;
mod index;
mod journal;
mod key;
mod lock;
mod mount;
mod pack;
mod reader;
mod sealed;
mod snapshot;
mod store;
mod view;
mod writer;

pub use bytes::Bytes;
pub use cache::{Cache, Config, Miss};
pub use directory::{Directory, Report};
pub use error::Error;
pub use format::Format;
pub use journal::{Journal, JournalEntry};
pub use key::Key;
