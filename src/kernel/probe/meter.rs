//! What is gathered for one line of a profile.
//!
//! A line's first calls are timed by the clock, and so are all others for as long as they are slow
//! enough not to be distorted by it. From then on the line is sampled.

use indexmap::IndexMap;

use super::{Line, Part, Variant};

const CALLS_ALWAYS_TIMED: u64 = 1000;
/// The mean seconds of a call from which timing it, and counting its agents, costs under 2%.
const SLOW: f64 = 20e-6;
/// A hand-written `Debug` can give any number of names.
const MAX_VARIANTS: usize = 64;

#[derive(Default)]
pub struct Meter {
    pub part: Part,
    pub name: String,
    pub calls: u64,
    pub agents: u64,
    pub is_sampled: bool,
    /// The calls that the clock measured, and their seconds.
    timed_calls: u64,
    pub timed: f64,
    variants: IndexMap<String, Inspected>,
}

/// The events of one variant that were timed singly. Each weighs as many as it stands for.
#[derive(Default)]
struct Inspected {
    count: u64,
    weight: f64,
    weighted_seconds: f64,
    /// The seconds and the weight of the slowest.
    slowest: (f64, f64),
}

impl Inspected {
    /// Leaves out the slowest of many, during which the thread may not have been running.
    fn mean_seconds(&self) -> f64 {
        let (seconds, weight) = if self.count > 8 {
            self.slowest
        } else {
            (0.0, 0.0)
        };
        (self.weighted_seconds - seconds * weight) / (self.weight - weight)
    }
}

impl Meter {
    pub fn new(part: Part, name: String) -> Self {
        Self {
            part,
            name,
            ..Self::default()
        }
    }

    pub fn add_timed(&mut self, calls: u64, seconds: f64) {
        self.calls += calls;
        self.timed_calls += calls;
        self.timed += seconds;
        self.is_sampled |=
            self.timed_calls >= CALLS_ALWAYS_TIMED && self.timed < SLOW * self.timed_calls as f64;
    }

    pub fn add_variant(&mut self, name: &str, weight: f64, seconds: f64) {
        if self.variants.len() < MAX_VARIANTS && !self.variants.contains_key(name) {
            self.variants.insert(name.to_owned(), Inspected::default());
        }
        if let Some(variant) = self.variants.get_mut(name) {
            variant.count += 1;
            variant.weight += weight;
            variant.weighted_seconds += weight * seconds;
            if seconds > variant.slowest.0 {
                variant.slowest = (seconds, weight);
            }
        }
    }

    /// The line, given its samples and the seconds that each stands for.
    pub fn line(self, samples: u64, per_sample: f64) -> Line {
        let seconds = self.timed + samples as f64 * per_sample;
        // Single events run slower than they do in a row, so their times only share out the total.
        let cost = |it: &Inspected| it.weight * it.mean_seconds();
        let all_cost: f64 = self.variants.values().map(cost).sum();
        let all_weight: f64 = self.variants.values().map(|it| it.weight).sum();
        let variants = self.variants.iter().map(|(name, it)| Variant {
            name: name.clone(),
            calls: self.calls as f64 * it.weight / all_weight,
            seconds: seconds * cost(it) / all_cost,
        });
        Line {
            part: self.part,
            calls: (self.calls > 0).then_some(self.calls),
            agents: (self.agents > 0).then_some(self.agents),
            seconds,
            margin: match self.calls > self.timed_calls || self.calls == 0 {
                true => 2.0 * (samples as f64 + 1.0).sqrt() * per_sample,
                false => 0.0,
            },
            variants: variants.collect(),
            name: self.name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_cheap_calls_are_left_to_sampling() {
        for (calls, each, is_sampled) in
            [(999, 2e-8, false), (1000, 2e-8, true), (9999, 1e-4, false)]
        {
            let mut meter = Meter::default();
            (0..calls).for_each(|_| meter.add_timed(1, each));
            assert_eq!(meter.is_sampled, is_sampled, "{calls} of {each} s");
        }
    }

    #[test]
    fn variants_share_out_the_total_despite_one_interrupted_event() {
        let mut meter = Meter::new(Part::Event, "Customer".into());
        meter.calls = 4000;
        (0..29).for_each(|_| meter.add_variant("Arrives", 100.0, 1e-8));
        meter.add_variant("Arrives", 100.0, 4e-3);
        (0..10).for_each(|_| meter.add_variant("Leaves", 100.0, 9e-8));
        let line = meter.line(99, 8.0 / 99.0);
        for (variant, (calls, seconds)) in line.variants.iter().zip([(3e3, 2.0), (1e3, 6.0)]) {
            assert!(variant.calls == calls && (variant.seconds - seconds).abs() < 1e-6);
        }
        assert_eq!((line.variants.len(), line.margin), (2, 20.0 * (8.0 / 99.0)));
    }
}
