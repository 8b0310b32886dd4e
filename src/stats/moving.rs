//! Moving averages of a series. The window's sum is exact, so a value that has left the window
//! leaves no trace.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::Sum;

/// The mean of the latest values of a series.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MovingAverage {
    window: NonZeroUsize,
    latest: VecDeque<f64>,
    sum: Sum,
}

impl MovingAverage {
    /// An average over the latest `window` values, or over all while there are fewer.
    pub fn new(window: NonZeroUsize) -> Self {
        Self {
            window,
            latest: VecDeque::new(),
            sum: Sum::new(),
        }
    }

    /// Adds the next value of the series and returns the new mean.
    pub fn record(&mut self, value: f64) -> f64 {
        if self.is_full()
            && let Some(oldest) = self.latest.pop_front()
        {
            self.sum.remove(oldest);
        }
        self.latest.push_back(value);
        self.sum += value;
        self.sum.value() / self.latest.len() as f64
    }

    /// The mean of the values in the window.
    pub fn mean(&self) -> Option<f64> {
        (!self.latest.is_empty()).then(|| self.sum.value() / self.latest.len() as f64)
    }

    /// Whether a whole window of values has been recorded.
    pub fn is_full(&self) -> bool {
        self.latest.len() == self.window.get()
    }
}
