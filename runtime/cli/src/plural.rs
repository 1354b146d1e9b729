//! Words that agree with a number.

/// `1 pack` or `2 packs`. The phrases may go on with a verb, as in `pack is` and `packs are`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// `1 pipeline` or `2 pipelines`.
pub fn pipelines(count: u64) -> String {
    counted(count, "pipeline", "pipelines")
}

/// `1 pipeline is` or `2 pipelines are`.
pub fn pipelines_are(count: u64) -> String {
    counted(count, "pipeline is", "pipelines are")
}
