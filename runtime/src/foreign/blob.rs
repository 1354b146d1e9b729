//! Keeps another compiler's cache in ours, as one value.
//!
//! Drivers trust these bytes. So the value's key covers the device and the driver's version, the
//! value repeats that key, and our cache checks its checksum. With it goes the list of its
//! pipelines, which tells hits from misses, and whether there is anything to save.

use std::borrow::Cow;
use std::collections::BTreeSet;

use hotshade_cache::{Cache, Miss};
use parking_lot::Mutex;

use super::Compiler;
use crate::keys::{self, IDENTITY};
use crate::stored::Stored;
use crate::{Key, MissReason, Origin};

/// Drivers never evict, so one that has outgrown this starts anew.
const MAX_BYTES: usize = 256 << 20;

pub(super) struct Blob {
    device: String,
    key: Key,
    was_damaged: bool,
    /// The pipelines in the value that was loaded.
    loaded: BTreeSet<Key>,
    added: Mutex<Added>,
}

struct Added {
    pipelines: BTreeSet<Key>,
    unsaved: Vec<Key>,
    /// Whether the compiler has been at work since the last save, and the size of that.
    has_run: bool,
    saved_bytes: usize,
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
                has_run: false,
                saved_bytes: bytes.map_or(0, <[u8]>::len),
            }),
        })
    }

    /// Holds the key of the value that a pipeline was last saved in, whatever the driver's version.
    fn note_key(&self, pipeline: Key) -> Key {
        keys::hash("blob note", &(&self.device, pipeline))
    }

    /// Notes that the compiler has made `pipeline`, and says whether it had that already.
    pub fn add(&self, pipeline: Key, disk: &Cache) -> Origin {
        let mut added = self.added.lock();
        added.has_run = true;
        if self.loaded.contains(&pipeline) {
            return Origin::Disk;
        }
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

    pub fn save(&self, compiler: &impl Compiler, disk: &Cache) {
        let mut added = self.added.lock();
        if !std::mem::take(&mut added.has_run) {
            return;
        }
        let (unsaved, saved_bytes) = (std::mem::take(&mut added.unsaved), added.saved_bytes);
        let _span = tracing::info_span!("save_blob").entered();
        // Listed before the export, so that the bytes have at least these.
        let pipelines = Cow::Owned(&self.loaded | &added.pipelines);
        drop(added);
        // The compiler may have missed where we counted a hit, and its cache has then grown.
        let is_news = |bytes: &Vec<u8>| !unsaved.is_empty() || bytes.len() > saved_bytes;
        let Some(bytes) = compiler.export_cache().filter(is_news) else {
            return;
        };
        self.added.lock().saved_bytes = bytes.len();
        let owner = self.key;
        disk.put(owner, &Stored::Blob { owner, pipelines }.encode(&bytes));
        let note = |&pipeline: &Key| (self.note_key(pipeline), &owner.as_bytes()[..]);
        disk.put_notes(&Vec::from_iter(unsaved.iter().map(note)));
    }
}
