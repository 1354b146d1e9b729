//! Keeps another compiler's cache in ours, as one value.
//!
//! Drivers trust these bytes. So the value's key covers the device and the driver's version, the
//! value repeats that key, and our cache checks its checksum. With it goes the list of its
//! pipelines, which tells hits from misses, and whether there is anything to save.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use hotshade_cache::{Cache, Miss};
use parking_lot::Mutex;

use super::Compiler;
use crate::keys::{self, IDENTITY};
use crate::stored::Stored;
use crate::{Key, MissReason, Origin};

/// Each save writes the whole value again.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);

/// Drivers never evict, so one that has outgrown this starts anew.
const MAX_BYTES: usize = 256 << 20;

pub(super) struct Blob {
    device: String,
    key: Key,
    was_damaged: bool,
    /// The pipelines in the value that was loaded.
    loaded: BTreeSet<Key>,
    added: Mutex<Added>,
    /// Held during a save, so that an older export cannot replace a newer one.
    saving: Mutex<()>,
}

struct Added {
    pipelines: BTreeSet<Key>,
    unsaved: Vec<Key>,
    last_save: Option<Instant>,
}

impl Blob {
    pub fn open<C: Compiler>(compiler: &C, disk: &Cache) -> Option<Self> {
        let [device, version] = compiler.cache_owner()?;
        // Another build may hand the driver other code for the same shader.
        let key = keys::hash("blob", &(*IDENTITY, C::FORMAT, &device, version));
        let value = disk.get(&key);
        let kept = value
            .as_ref()
            .ok()
            .and_then(|value| match Stored::decode(value)? {
                (Stored::Blob { owner, pipelines }, len) if owner == key => {
                    Some((&value[..len], pipelines))
                }
                _ => None,
            });
        let was_damaged = kept.is_none() && !matches!(value, Err(Miss::Absent));
        let (bytes, pipelines) = kept.filter(|(bytes, _)| bytes.len() <= MAX_BYTES).unzip();
        compiler.open_cache(bytes);
        Some(Self {
            device,
            key,
            was_damaged,
            loaded: pipelines.map(Cow::into_owned).unwrap_or_default(),
            added: Mutex::new(Added {
                pipelines: BTreeSet::new(),
                unsaved: Vec::new(),
                last_save: None,
            }),
            saving: Mutex::default(),
        })
    }

    /// Holds the key of the value that a pipeline was last saved in, whatever the driver's version.
    fn note_key(&self, pipeline: Key) -> Key {
        keys::hash("blob note", &(&self.device, pipeline))
    }

    /// Notes that the compiler has made `pipeline`, and says whether it had that already.
    pub fn add(&self, pipeline: Key, disk: &Cache) -> Origin {
        if self.loaded.contains(&pipeline) {
            return Origin::Disk;
        }
        let mut added = self.added.lock();
        if !added.pipelines.insert(pipeline) {
            return Origin::Compiled(MissReason::Evicted);
        }
        added.unsaved.push(pipeline);
        drop(added);
        Origin::Compiled(match disk.get(&self.note_key(pipeline)) {
            Err(_) => MissReason::New,
            Ok(note) if *note != *self.key.as_bytes() => MissReason::CompilerChanged,
            Ok(_) if self.was_damaged => MissReason::Damaged,
            Ok(_) => MissReason::Evicted,
        })
    }

    pub fn is_due(&self) -> bool {
        (self.added.lock().last_save).is_none_or(|last| last.elapsed() >= SAVE_INTERVAL)
    }

    pub fn save(&self, compiler: &impl Compiler, disk: &Cache) {
        let _saving = self.saving.lock();
        let mut added = self.added.lock();
        let unsaved = std::mem::take(&mut added.unsaved);
        if unsaved.is_empty() {
            return;
        }
        let _span = tracing::info_span!("save_blob").entered();
        added.last_save = Some(Instant::now());
        // Listed before the export, so that the bytes have at least these.
        let pipelines = Cow::Owned(&self.loaded | &added.pipelines);
        drop(added);
        let Some(bytes) = compiler.export_cache() else {
            return;
        };
        let owner = self.key;
        disk.put(owner, &Stored::Blob { owner, pipelines }.encode(&bytes));
        for pipeline in unsaved {
            disk.put_note(self.note_key(pipeline), owner.as_bytes());
        }
    }
}
