//! Sources: when customers come, how many, and of which class.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::{
    Customer, Engine, NEWCOMERS, QueueError, Step,
    route::{Chances, Router},
    timetable::{Cursor, Timetable},
};
use crate::{
    kernel::{Sim, When},
    random::{Delay, Dist, Key, Seed, Stream},
};

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
pub struct SourceState {
    pub name: String,
    pub timing: Timing,
    pub batch: Option<Dist>,
    /// How many more customers may come.
    pub remaining: u64,
    pub class: u16,
    pub classes: Chances<u16>,
    pub route: Router,
    pub streams: Streams,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Streams {
    times: Stream,
    batches: Stream,
    classes: Stream,
    routes: Stream,
    /// Counts up from a random start, so that customers of different sources differ.
    next_key: u64,
}

impl Streams {
    pub fn new(source: &str, stream: impl Fn(&str) -> Stream) -> Self {
        let stream = |purpose| stream(&format!("source {source}: {purpose}"));
        Self {
            times: stream("times"),
            batches: stream("batches"),
            classes: stream("classes"),
            routes: stream("routes"),
            next_key: stream("customers").next_u64(),
        }
    }
}

impl Default for Streams {
    fn default() -> Self {
        Self::new("", |name| Seed::new(0).stream(name))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Timing {
    Gaps { gap: Delay, first: Option<f64> },
    Rates { curve: Arc<Curve>, reached: f64 },
    Trace { rows: Arc<[Traced]>, next: usize },
    Population(u32),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Traced {
    pub time: f64,
    pub class: Option<u16>,
    pub service: Option<f64>,
}

/// The expected number of arrivals by each time. Inverting it gives exact arrivals with one draw
/// each, however the rate jumps.
#[derive(Debug, Serialize, Deserialize)]
pub struct Curve {
    pub rates: Timetable<f64>,
    /// The number expected before each step and, in a cycle, before its end.
    before: Vec<f64>,
}

impl Curve {
    pub fn new(rates: Timetable<f64>) -> Self {
        let mut before = vec![0.0];
        for area in rates.areas() {
            before.push(before[before.len() - 1] + area);
        }
        Self { rates, before }
    }

    fn per_lap(&self) -> f64 {
        self.before[self.before.len() - 1]
    }

    fn expected_by(&self, time: f64) -> f64 {
        let at = self.rates.at(time);
        let in_step = self.rates.value(at) * (time - self.rates.start(at));
        at.lap * self.per_lap() + self.before[at.step] + in_step
    }

    fn time_of(&self, expected: f64) -> Option<f64> {
        let (lap, rest) = match self.rates.cycle {
            Some(_) if self.per_lap() == 0.0 => return None,
            Some(_) => {
                let rest = expected % self.per_lap();
                (((expected - rest) / self.per_lap()).round(), rest)
            }
            None => (0.0, expected),
        };
        let step = self.before.partition_point(|&before| before <= rest) - 1;
        let at = Cursor { lap, step };
        let time = self.rates.start(at) + (rest - self.before[step]) / self.rates.value(at);
        time.is_finite().then_some(time)
    }
}

impl SourceState {
    /// Schedules the first arrival, and returns whether there is one.
    pub fn open(&mut self, sim: &mut Sim, entity: Entity) -> bool {
        let now = sim.now().get();
        let first = match &mut self.timing {
            Timing::Gaps { first, .. } => *first,
            Timing::Population(_) => Some(now),
            Timing::Rates { curve, reached } => {
                *reached = curve.expected_by(now);
                None
            }
            Timing::Trace { .. } => None,
        };
        match first {
            Some(time) if self.remaining > 0 => {
                sim.schedule(When::at(time).order(NEWCOMERS), entity, Step::Arrival);
                true
            }
            _ => self.schedule_next(sim, entity),
        }
    }

    #[inline(always)]
    fn schedule_next(&mut self, sim: &mut Sim, entity: Entity) -> bool {
        let now = sim.now().get();
        // An exponential time ties with nothing, so it can do without the slower ordering.
        let (time, may_tie) = match &mut self.timing {
            _ if self.remaining == 0 => return false,
            Timing::Gaps { gap, .. } => {
                let time = now + gap.sample(&mut self.streams.times);
                (time, !gap.is_exponential())
            }
            Timing::Rates { curve, reached } => {
                *reached += self.streams.times.exponential(1.0);
                match curve.time_of(*reached) {
                    Some(time) => (time.max(now), false),
                    None => return false,
                }
            }
            Timing::Trace { rows, next } if *next < rows.len() => (rows[*next].time, true),
            Timing::Trace { .. } | Timing::Population(_) => return false,
        };
        if may_tie {
            sim.schedule(When::at(time).order(NEWCOMERS), entity, Step::Arrival);
        } else {
            sim.at(time, entity, Step::Arrival);
        }
        true
    }
}

impl Engine<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn arrival(&mut self, source: &mut SourceState, entity: Entity) {
        let (mut count, mut row) = (1, None);
        match &mut source.timing {
            Timing::Population(population) => count = u64::from(*population),
            Timing::Trace { rows, next } => {
                row = Some(rows[*next]);
                *next += 1;
            }
            _ => {}
        }
        if let Some(batch) = &mut source.batch {
            count = batch.sample(&mut source.streams.batches).round() as u64;
        }
        count = count.min(source.remaining);
        source.remaining -= count;
        for _ in 0..count {
            let streams = &mut source.streams;
            streams.next_key = streams.next_key.wrapping_add(1);
            let key = Key::new(streams.next_key);
            let drawn = || (source.classes).pick(|| streams.classes.occasion(0).draws(key));
            let class = row.and_then(|row| row.class).or_else(drawn);
            let Some(id) = self.enter(Customer {
                class: class.unwrap_or(source.class),
                service: row.and_then(|row| row.service),
                ..Customer::new(key)
            }) else {
                return;
            };
            let draws = || streams.routes.occasion(0).draws(key);
            let way = source.route.choose(class.unwrap_or(source.class), draws);
            let exit = self.resolve(way, id);
            if !self.go(id, exit, None) && matches!(source.timing, Timing::Population(_)) {
                let name = source.name.clone();
                return self.floor.fail(QueueError::NoRoomAtStart { name });
            }
        }
        if !source.schedule_next(self.sim, entity) {
            self.floor.open_sources -= 1;
            self.floor.stop_if_drained(self.sim);
        }
    }
}
