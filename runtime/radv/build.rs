//! Hashes the sources, for cache keys.

fn main() -> std::io::Result<()> {
    hotshade_identity::emit_source_hash()
}
