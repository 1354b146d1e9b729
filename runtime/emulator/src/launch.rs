//! Spreads a launch's workgroups over the cores.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::memory::Memory;
use crate::workgroup::{Waves, Workgroup};
use crate::{Fault, Settings, Statistics};

/// What all the workgroups of a launch share.
pub struct Launch<'a, P> {
    pub program: &'a P,
    pub memory: &'a Memory,
    /// The id of the first workgroup.
    pub first: [u32; 3],
    pub counts: [u32; 3],
    pub settings: Settings,
    /// Counts the stray accesses to workgroup memory, if they are forgiven.
    pub strays: Option<&'a Arc<AtomicU64>>,
}

impl<'a, P: Sync> Launch<'a, P> {
    pub fn new(program: &'a P, memory: &'a Memory, counts: [u32; 3], settings: Settings) -> Self {
        Self {
            program,
            memory,
            first: [0; 3],
            counts,
            settings,
            strays: None,
        }
    }

    /// Runs every workgroup, or reports the fault of the first that has one.
    ///
    /// Workgroups start in order, as on a GPU, so one may spin until an earlier one has finished.
    pub fn run<W: Waves>(
        &'a self,
        waves: impl Fn(&'a Self) -> W + Sync,
        statistics: &mut Statistics,
    ) -> Result<(), Fault> {
        let total = self
            .counts
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul);
        // A fault lowers `end`, so that later workgroups neither start nor spin on for its result.
        let (next, end) = (AtomicU64::new(0), AtomicU64::new(total));
        let work = |_| {
            let mut workgroup = Workgroup::new(waves(self), self.settings.step_budget);
            loop {
                let index = next.fetch_add(1, Relaxed);
                let is_wanted = || index < end.load(Relaxed);
                if !is_wanted() {
                    return (workgroup, None);
                }
                if let Err(fault) = workgroup.run(index, self.workgroup_id(index), is_wanted) {
                    end.fetch_min(index, Relaxed);
                    return (workgroup, Some((index, fault)));
                }
            }
        };
        let workers = total.min(rayon::current_num_threads() as u64) as usize;
        let outcomes: Vec<_> = (0..workers).into_par_iter().map(work).collect();
        for (workgroup, _) in &outcomes {
            workgroup.add_to(statistics);
        }
        let faults = outcomes.into_iter().filter_map(|(_, fault)| fault);
        faults
            .min_by_key(|&(index, _)| index)
            .map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// The id of the workgroup that is `index`th to start.
    fn workgroup_id(&self, index: u64) -> [u32; 3] {
        let [x, y, _] = self.counts.map(u64::from);
        let id = [index % x, index / x % y, index / x / y];
        [0, 1, 2].map(|axis| self.first[axis] + id[axis] as u32)
    }
}
