//! The named tallies, levels and counters of a simulation, which warm-up resets and a run reports.

use std::ops::{Index, IndexMut};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::stats::{Level, Tally};

/// Names a [`Tally`] of one simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TallyId(u32);

/// Names a [`Level`] of one simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LevelId(u32);

/// Names a counter of one simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterId(u32);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Reading {
    Mean(TallyId),
    Percentile(TallyId, f64),
    TimeAverage(LevelId),
    Count(CounterId),
}

/// A simulation's tallies, levels and counters. Index it by their ids.
#[derive(Default, Serialize, Deserialize)]
pub struct Measures {
    tallies: Vec<Tally>,
    levels: Vec<Level>,
    counters: Vec<u64>,
    readings: IndexMap<String, Reading, rustc_hash::FxBuildHasher>,
    /// For each of `readings`, the totals that resets have taken from it.
    cleared: Vec<Totals>,
}

/// A measure's sum, and what a mean divides it by: a tally's count, or the clock for a level.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    sum: f64,
    weight: f64,
}

impl Measures {
    pub(super) fn add_tally(&mut self, name: String) -> TallyId {
        let id = TallyId(append(&mut self.tallies, Tally::new()));
        self.name(name, Reading::Mean(id));
        id
    }

    pub(super) fn add_percentile(&mut self, name: String, tally: TallyId, share: f64) {
        assert!(
            (0.0..=1.0).contains(&share),
            "`{name}`: a percentile is a share from 0 to 1"
        );
        self.name(name, Reading::Percentile(tally, share));
    }

    pub(super) fn add_level(&mut self, name: String, now: Time, value: f64) -> LevelId {
        let id = LevelId(append(&mut self.levels, Level::new(now.get(), value)));
        self.name(name, Reading::TimeAverage(id));
        self.cleared[self.readings.len() - 1].weight = -now.get();
        id
    }

    pub(super) fn add_counter(&mut self, name: String) -> CounterId {
        let id = CounterId(append(&mut self.counters, 0));
        self.name(name, Reading::Count(id));
        id
    }

    pub(super) fn reset(&mut self, now: Time) {
        for index in 0..self.cleared.len() {
            let totals = self.totals(index, now);
            self.cleared[index].sum = totals.sum;
            // The clock is not reset.
            if !matches!(self.readings[index], Reading::TimeAverage(_)) {
                self.cleared[index].weight = totals.weight;
            }
        }
        self.tallies.iter_mut().for_each(Tally::reset);
        (self.levels.iter_mut()).for_each(|level| level.reset(now.get()));
        self.counters.fill(0);
    }

    /// Each tally with its name, in the order in which they were added.
    pub fn tallies(&self) -> impl Iterator<Item = (&str, &Tally)> {
        (self.readings.iter()).filter_map(|(name, &reading)| match reading {
            Reading::Mean(id) => Some((name.as_str(), &self[id])),
            _ => None,
        })
    }

    /// Each measure's name and value, in the order in which they were added.
    pub(super) fn read(&self, now: Time) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.readings.iter().map(move |(name, &reading)| {
            let value = match reading {
                Reading::Mean(id) => self[id].mean(),
                Reading::Percentile(id, share) => self[id].percentile(share),
                Reading::TimeAverage(id) => Some(self[id].mean(now.get())),
                Reading::Count(id) => Some(self[id] as f64),
            };
            (name.as_str(), value)
        })
    }

    /// A reading's totals since it was added, whatever has been reset.
    fn totals(&self, index: usize, now: Time) -> Totals {
        let (sum, weight) = match self.readings[index] {
            Reading::Mean(id) => (self[id].sum(), self[id].count() as f64),
            Reading::Percentile(..) => (0.0, 0.0),
            Reading::TimeAverage(id) => (self[id].area(now.get()), now.get()),
            Reading::Count(id) => (self[id] as f64, 0.0),
        };
        let cleared = self.cleared[index];
        Totals {
            sum: cleared.sum + sum,
            weight: cleared.weight + weight,
        }
    }

    /// Gives each count and mean over the time since `before` was filled, and fills it anew.
    pub(super) fn read_period(
        &self,
        now: Time,
        before: &mut Vec<Totals>,
        mut give: impl FnMut(&str, f64),
    ) {
        before.resize(self.readings.len(), Totals::default());
        for (index, (name, reading)) in self.readings.iter().enumerate() {
            let new = self.totals(index, now);
            let old = std::mem::replace(&mut before[index], new);
            let (sum, weight) = (new.sum - old.sum, new.weight - old.weight);
            match reading {
                Reading::Count(_) => give(name, sum),
                _ if weight > 0.0 => give(name, sum / weight),
                _ => {}
            }
        }
    }

    fn name(&mut self, name: String, reading: Reading) {
        assert!(
            !self.readings.contains_key(&name),
            "two measures are named `{name}`"
        );
        self.readings.insert(name, reading);
        self.cleared.push(Totals::default());
    }
}

fn append<T>(items: &mut Vec<T>, item: T) -> u32 {
    items.push(item);
    u32::try_from(items.len() - 1).expect("fewer than 2^32 measures")
}

macro_rules! index_by {
    ($id:ty, $field:ident, $measure:ty) => {
        impl Index<$id> for Measures {
            type Output = $measure;

            #[inline]
            fn index(&self, id: $id) -> &$measure {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Measures {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $measure {
                &mut self.$field[id.0 as usize]
            }
        }
    };
}

index_by!(TallyId, tallies, Tally);
index_by!(LevelId, levels, Level);
index_by!(CounterId, counters, u64);
