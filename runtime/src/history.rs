//! Explains a miss, from notes of what was compiled before.
//!
//! Each result leaves up to three notes, from the most to the least specific, and each note holds
//! the identity of the compiler that left it. Their keys do not depend on the compiler, and the
//! cache evicts them last. The most specific note that a miss finds says what has changed.

use hashlink::LruCache;
use hotshade_cache::Cache;
use parking_lot::Mutex;

use crate::keys::{self, IDENTITY};
use crate::{Key, MissReason, Request};

/// Enough to explain the misses of a runtime that has no cache directory.
const NOTES_IN_MEMORY: usize = 1 << 15;

pub(crate) struct History(Mutex<LruCache<Key, ()>>);

impl Default for History {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(NOTES_IN_MEMORY)))
    }
}

impl History {
    /// Says why `request` was not in the cache, and notes that it now is.
    ///
    /// A `stand_in` is the fast half of a tiered request. It has notes of its own, or the optimized
    /// half would always be a change of options.
    pub fn explain_and_note(&self, request: &Request, stand_in: bool, disk: &Cache) -> MissReason {
        let (shader, entry) = (&request.shader, &request.entry_point);
        let exact = (shader.content.digest, entry, &request.options);
        let same_text = (shader.content.text_digest, entry, stand_in);
        let same_name = |name| keys::hash("name note", &(name, entry, stand_in));
        let notes = [
            (Some(keys::hash("exact note", &exact)), MissReason::Evicted),
            (
                Some(keys::hash("text note", &same_text)),
                MissReason::OptionsChanged,
            ),
            (shader.name().map(same_name), MissReason::SourceChanged),
        ];
        let (mut explanation, mut missing) = (None, Vec::new());
        for (key, reason) in notes {
            let Some(key) = key else { continue };
            let in_this_run = self.0.lock().insert(key, ()).is_some();
            let is_ours = disk.get(&key).ok().map(|note| *note == *IDENTITY);
            if is_ours != Some(true) {
                missing.push((key, &IDENTITY[..]));
            }
            explanation = explanation.or(match is_ours {
                Some(false) if reason != MissReason::SourceChanged => {
                    Some(MissReason::CompilerChanged)
                }
                _ => (in_this_run || is_ours.is_some()).then_some(reason),
            });
        }
        disk.put_notes(&missing);
        explanation.unwrap_or(MissReason::New)
    }
}

#[cfg(test)]
mod tests {
    use hotshade_cache::Config;

    use super::*;
    use crate::{Shader, Target};

    #[test]
    fn a_note_from_another_compiler_explains_the_miss_once() {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config::default();
        config.directory = Some(folder.path().to_owned());
        let disk = Cache::open(config);
        let request = Request::new(&Shader::wgsl(""), Target::Gfx1100);
        let earlier = History::default();
        assert_eq!(
            earlier.explain_and_note(&request, false, &disk),
            MissReason::New
        );
        for (key, ()) in earlier.0.lock().iter() {
            disk.put_note(*key, &IDENTITY.map(|byte| !byte));
        }
        let explain = || History::default().explain_and_note(&request, false, &disk);
        assert_eq!(explain(), MissReason::CompilerChanged);
        assert_eq!(explain(), MissReason::Evicted);
    }
}
