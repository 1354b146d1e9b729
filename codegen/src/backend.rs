//! The passes from IR to allocated machine IR, which every target runs alike.

use crate::Options;
use crate::analysis::Analysis;
use crate::error::Result;
use crate::ir::Function;
use crate::machine::Program;
use crate::pipeline::Passes;
use crate::regalloc::{Frame, Resources};
use crate::schedule::Schedule;
use crate::select::{self, Select, Selector};

/// What a back end is given.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub func: &'a Function,
    pub analysis: &'a Analysis,
    pub options: &'a Options,
    pub passes: Passes,
}

/// Working memory that outlives a compile.
#[derive(Default)]
pub struct Shared {
    pub program: Program,
    pub frame: Frame,
    pub schedule: Schedule,
    selection: select::Buffers,
}

impl Shared {
    /// Must come before selection.
    pub fn schedule(&mut self, job: Job<'_>, resources: &Resources) {
        if job.options.tier.budget().schedules {
            job.passes.run("schedule", || {
                self.schedule.run(job.func, job.analysis, resources)
            });
        }
    }

    pub fn select_and_allocate<T>(
        &mut self,
        job: Job<'_>,
        target: &mut T,
        resources: Resources,
    ) -> Result<()>
    where
        for<'a> Selector<'a, T>: Select,
    {
        let Job {
            func,
            analysis,
            options,
            passes,
        } = job;
        let budget = options.tier.budget();
        let order = if budget.schedules {
            &self.schedule.order
        } else {
            &analysis.live
        };
        passes.run("select", || {
            select::select(
                func,
                analysis,
                order,
                budget,
                &mut self.program,
                target,
                &mut self.selection,
            )
        });
        passes.run("allocate", || {
            self.frame
                .allocate(&mut self.program, resources, func.scratch_bytes, passes)
        })
    }
}
