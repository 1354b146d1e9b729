//! The time of each pass, from the compiler's `pass` spans.

use std::fmt::Debug;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hotshade::{Error, Request, direct};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracing::Subscriber;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::cpu::microseconds;

#[derive(Clone, Serialize, Deserialize)]
pub struct Pass {
    pub name: String,
    pub us: f64,
}

/// The least time of each pass, without the passes inside it.
pub fn measure(request: &Request, runs: NonZeroU32) -> Result<Vec<Pass>, Error> {
    let timer = Timer::default();
    let _subscriber =
        tracing::subscriber::set_default(tracing_subscriber::registry().with(timer.clone()));
    let mut least = Vec::new();
    for _ in 0..runs.get() {
        direct::compile(request)?;
        let passes = sum_by_name(std::mem::take(&mut timer.0.lock().ended));
        merge(&mut least, passes, f64::min);
    }
    Ok(least)
}

/// Names keep the order in which they first come.
pub fn sum_by_name(passes: impl IntoIterator<Item = Pass>) -> Vec<Pass> {
    let mut sums = Vec::new();
    merge(&mut sums, passes, |sum, us| sum + us);
    sums
}

fn merge(all: &mut Vec<Pass>, more: impl IntoIterator<Item = Pass>, combine: fn(f64, f64) -> f64) {
    for pass in more {
        match all.iter_mut().find(|known| known.name == pass.name) {
            Some(known) => known.us = combine(known.us, pass.us),
            None => all.push(pass),
        }
    }
}

#[derive(Clone, Default)]
struct Timer(Arc<Mutex<Spans>>);

#[derive(Default)]
struct Spans {
    /// The innermost is last.
    open: Vec<Open>,
    ended: Vec<Pass>,
}

struct Open {
    id: Id,
    name: String,
    start: Instant,
    in_inner_passes: Duration,
}

/// The compiler enters a pass's span once, as soon as it has made it.
impl<S: Subscriber> Layer<S> for Timer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        if attributes.metadata().name() == "pass" {
            let mut name = Name::default();
            attributes.record(&mut name);
            self.0.lock().open.push(Open {
                id: id.clone(),
                name: name.0,
                start: Instant::now(),
                in_inner_passes: Duration::ZERO,
            });
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        let mut spans = self.0.lock();
        let Some(pass) = spans.open.pop_if(|pass| pass.id == *id) else {
            return;
        };
        let time = pass.start.elapsed();
        if let Some(outer) = spans.open.last_mut() {
            outer.in_inner_passes += time;
        }
        spans.ended.push(Pass {
            name: pass.name,
            us: microseconds(time.saturating_sub(pass.in_inner_passes)),
        });
    }
}

#[derive(Default)]
struct Name(String);

impl Visit for Name {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "name" {
            self.0 = value.to_owned();
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
