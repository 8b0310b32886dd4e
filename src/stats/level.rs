//! The time-weighted mean of a quantity that holds its value between changes.

use serde::{Deserialize, Serialize};

/// A quantity such as a queue's length, averaged over time. Times must not go back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    value: f64,
    changed: f64,
    /// The integral of the value from `start` to `changed`.
    area: f64,
    start: f64,
    min: f64,
    max: f64,
}

impl Level {
    /// A level that starts at `time` with `value`.
    pub fn new(time: f64, value: f64) -> Self {
        Self {
            value,
            changed: time,
            area: 0.0,
            start: time,
            min: value,
            max: value,
        }
    }

    /// Takes `value` from `time` on.
    #[inline]
    pub fn set(&mut self, time: f64, value: f64) {
        self.area = self.area(time);
        self.changed = time;
        self.value = value;
        // One instruction each, unlike `f64::min` and `f64::max`.
        self.min = if self.min < value { self.min } else { value };
        self.max = if self.max > value { self.max } else { value };
    }

    /// Changes by `delta` at `time`.
    #[inline]
    pub fn add(&mut self, time: f64, delta: f64) {
        self.set(time, self.value + delta);
    }

    /// The present value.
    #[inline]
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The integral of the value from the start or last reset to `now`, such as hours worked.
    #[inline]
    pub fn area(&self, now: f64) -> f64 {
        debug_assert!(
            now >= self.changed,
            "time {now} is before the last change, {}",
            self.changed
        );
        self.area + self.value * (now - self.changed)
    }

    /// The mean from the start or last reset to `now`; the present value if no time has passed.
    pub fn mean(&self, now: f64) -> f64 {
        let area = self.area(now);
        if area.is_nan() {
            f64::NAN
        } else if now == self.start {
            self.value
        } else {
            // Rounding must not take a utilization over 1.
            (area / (now - self.start)).max(self.min).min(self.max)
        }
    }

    /// The lowest value since the start or last reset, however briefly it was held.
    pub fn min(&self) -> f64 {
        if self.area.is_nan() {
            f64::NAN
        } else {
            self.min
        }
    }

    /// The highest value since the start or last reset, however briefly it was held.
    pub fn max(&self) -> f64 {
        if self.area.is_nan() {
            f64::NAN
        } else {
            self.max
        }
    }

    /// Forgets all before `time` and keeps the present value, as at the end of a warm-up.
    pub fn reset(&mut self, time: f64) {
        *self = Self::new(time, self.value);
    }
}
