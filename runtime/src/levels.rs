//! The two levels of the cache: a bounded map in memory, in front of the disk.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hashlink::LruCache;
use hotshade_cache::{Bytes, Cache, Config, Miss};
use parking_lot::Mutex;
use tracing::info_span;

use crate::pipeline::Code;
use crate::stored::Stored;
use crate::{Key, Origin, Outline, Pipeline};

/// How often the disk hears of hits in memory, lest it evict what is used most.
const TOUCH_INTERVAL: Duration = Duration::from_secs(60);

/// A generous guess at an entry's reflection and bookkeeping.
const ENTRY_OVERHEAD_BYTES: usize = 1024;

/// So many entries may wait to be written, in case nobody asks for that.
const MAX_HELD: usize = 512;

/// More would need larger buffers than the allocator has at hand, whose pages cost more than a call.
const VALUES_PER_WRITE: usize = 32;

pub(crate) struct Levels {
    memory: Mutex<Memory>,
    /// What is in memory, and is yet to be written.
    held: Mutex<Vec<(Key, Arc<Code>)>>,
    writing_held: Mutex<()>,
    pub disk: Cache,
    /// There is no room in memory, no directory and no pack, so keys would find nothing.
    pub keeps_nothing: bool,
}

struct Memory {
    entries: LruCache<Key, Resident>,
    bytes: usize,
    max_bytes: usize,
}

struct Resident {
    code: Arc<Code>,
    touched: Instant,
}

impl Resident {
    fn bytes(&self) -> usize {
        self.code.object.len() + ENTRY_OVERHEAD_BYTES
    }
}

impl Levels {
    pub fn new(memory_bytes: usize, config: Config) -> Self {
        let memory = Mutex::new(Memory {
            entries: LruCache::new_unbounded(),
            bytes: 0,
            max_bytes: memory_bytes,
        });
        Self {
            memory,
            held: Mutex::default(),
            writing_held: Mutex::default(),
            keeps_nothing: memory_bytes == 0
                && config.directory.is_none()
                && config.mounts.is_empty(),
            disk: Cache::open(config),
        }
    }

    /// Never waits for the disk.
    pub fn get_from_memory(&self, key: &Key) -> Option<Pipeline> {
        let now = Instant::now();
        let mut memory = self.memory.lock();
        let resident = memory.entries.get_mut(key)?;
        if now - resident.touched > TOUCH_INTERVAL {
            resident.touched = now;
            self.disk.touch(key);
            self.disk.touch(&resident.code.home);
        }
        Some(Pipeline {
            code: resident.code.clone(),
            origin: Origin::Memory,
        })
    }

    pub fn get(&self, key: &Key) -> Result<Pipeline, Miss> {
        if let Some(pipeline) = self.get_from_memory(key) {
            return Ok(pipeline);
        }
        let _span = info_span!("read_cache").entered();
        let code = Arc::new(self.read(*key, Cache::get)?);
        self.keep(*key, &code);
        let origin = Origin::Disk;
        Ok(Pipeline { code, origin })
    }

    /// Whether the disk has the code for `key`. This changes nothing.
    pub fn is_stored(&self, key: Key) -> bool {
        self.read(key, Cache::peek).is_ok()
    }

    fn read(
        &self,
        mut home: Key,
        get: fn(&Cache, &Key) -> Result<Bytes, Miss>,
    ) -> Result<Code, Miss> {
        // An alias refers straight to the code.
        for _ in 0..2 {
            let mut object = get(&self.disk, &home)?;
            match Stored::decode(&object).ok_or(Miss::Damaged)? {
                (Stored::Alias { home: next, .. }, _) => home = next,
                (Stored::Outline(_) | Stored::Blob { .. }, _) => return Err(Miss::Damaged),
                (
                    Stored::Code {
                        reflection,
                        statistics,
                        tier,
                    },
                    len,
                ) => {
                    object.truncate(len);
                    return Ok(Code {
                        home,
                        object,
                        reflection: reflection.into_owned(),
                        statistics,
                        tier,
                    });
                }
            }
        }
        Err(Miss::Absent)
    }

    /// Stores `code` under each of `keys`.
    pub fn put(&self, keys: &[Key], code: &Arc<Code>) {
        self.write(keys.iter().map(|key| (*key, &**code)));
        keys.iter().for_each(|key| self.keep(*key, code));
    }

    /// The same, but the disk has it only after [`Self::write_held`], so that the caller need not wait.
    pub fn hold(&self, keys: &[Key], code: &Arc<Code>) {
        keys.iter().for_each(|key| self.keep(*key, code));
        let mut held = self.held.lock();
        held.extend(keys.iter().map(|key| (*key, code.clone())));
        let is_full = held.len() >= MAX_HELD;
        drop(held);
        if is_full {
            self.write_held();
        }
    }

    pub fn write_held(&self) {
        // Whoever finds nothing held must wait until it has been written.
        let _writing = self.writing_held.lock();
        let held = std::mem::take(&mut *self.held.lock());
        for some in held.chunks(VALUES_PER_WRITE) {
            self.write(some.iter().map(|(key, code)| (*key, &**code)));
        }
    }

    /// The bytes go under the key that is their home, and a reference to them under any other.
    fn write<'a>(&self, entries: impl Iterator<Item = (Key, &'a Code)>) {
        let _span = info_span!("write_cache").entered();
        let values = Vec::from_iter(entries.map(|(key, code)| {
            let (home, target) = (code.home, code.reflection.target);
            match key == home {
                true => (key, Stored::of(code).encode(&code.object)),
                false => (key, Stored::Alias { home, target }.encode(&[])),
            }
        }));
        let values = values.iter().map(|(key, value)| (*key, &value[..]));
        self.disk.put_all(&Vec::from_iter(values));
    }

    pub fn keep(&self, key: Key, code: &Arc<Code>) {
        let resident = Resident {
            code: code.clone(),
            touched: Instant::now(),
        };
        let mut memory = self.memory.lock();
        memory.bytes += resident.bytes();
        if let Some(replaced) = memory.entries.insert(key, resident) {
            memory.bytes -= replaced.bytes();
        }
        while memory.bytes > memory.max_bytes
            && let Some((_, evicted)) = memory.entries.remove_lru()
        {
            memory.bytes -= evicted.bytes();
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory.lock().bytes
    }

    pub fn get_outline(&self, key: &Key) -> Option<Outline> {
        match Stored::decode(&self.disk.get(key).ok()?)? {
            (Stored::Outline(outline), _) => Some(outline.into_owned()),
            _ => None,
        }
    }

    pub fn put_outline(&self, key: Key, outline: &Outline) {
        let value = Stored::Outline(Cow::Borrowed(outline)).encode(&[]);
        self.disk.put(key, &value);
    }
}
