//! The jobs that are queued or running: one for each key, ordered by priority and then by age.
//!
//! This is only the bookkeeping. It knows nothing of threads, or of what a task is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::{Key, Priority};

/// A queued job's place in the order.
type Place = (Reverse<Priority>, u64);

/// `Shared` is what all who asked for a job hold, and `Task` what its runner takes.
pub(crate) struct Queue<Shared, Task> {
    jobs: HashMap<Key, Entry<Shared>>,
    waiting: BTreeMap<Place, (Key, Task)>,
    next_ticket: u64,
}

struct Entry<Shared> {
    shared: Shared,
    /// `None` once it runs.
    place: Option<Place>,
    /// The requests that have not been cancelled.
    interest: usize,
}

impl<Shared, Task> Default for Queue<Shared, Task> {
    fn default() -> Self {
        Self {
            jobs: HashMap::new(),
            waiting: BTreeMap::new(),
            next_ticket: 0,
        }
    }
}

impl<Shared: Clone, Task> Queue<Shared, Task> {
    /// Adds one to the interest in the job for `key`, if there is one.
    pub fn join(&mut self, key: Key, priority: Priority) -> Option<Shared> {
        self.raise(key, priority);
        let entry = self.jobs.get_mut(&key)?;
        entry.interest += 1;
        Some(entry.shared.clone())
    }

    /// Adds a job for a key that has none.
    pub fn push(&mut self, key: Key, priority: Priority, shared: Shared, task: Task) {
        let place = self.last_place(priority);
        self.waiting.insert(place, (key, task));
        let entry = Entry {
            shared,
            place: Some(place),
            interest: 1,
        };
        self.jobs.insert(key, entry);
    }

    fn last_place(&mut self, priority: Priority) -> Place {
        self.next_ticket += 1;
        (Reverse(priority), self.next_ticket)
    }

    pub fn get(&self, key: Key) -> Option<&Shared> {
        self.jobs.get(&key).map(|entry| &entry.shared)
    }

    pub fn raise(&mut self, key: Key, priority: Priority) {
        let new = self.last_place(priority);
        if let Some(Entry {
            place: Some(place), ..
        }) = self.jobs.get_mut(&key)
            && place.0.0 < priority
            && let Some(job) = self.waiting.remove(place)
        {
            *place = new;
            self.waiting.insert(new, job);
        }
    }

    /// Takes one from the interest in a job. If none is left and it has not started, removes it.
    pub fn withdraw(&mut self, key: Key) -> Option<Task> {
        let entry = self.jobs.get_mut(&key)?;
        entry.interest -= 1;
        let place = entry.place.filter(|_| entry.interest == 0)?;
        self.jobs.remove(&key);
        self.waiting.remove(&place).map(|(_, task)| task)
    }

    /// Starts the job for `key` if it is waiting, or without a key, the first that is.
    pub fn start(&mut self, key: Option<Key>) -> Option<(Shared, Task)> {
        let key = key.or_else(|| Some(self.waiting.first_key_value()?.1.0))?;
        let entry = self.jobs.get_mut(&key)?;
        let (_, task) = self.waiting.remove(&entry.place.take()?)?;
        Some((entry.shared.clone(), task))
    }

    pub fn finish(&mut self, key: Key) {
        self.jobs.remove(&key);
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }
}
