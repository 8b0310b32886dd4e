//! Any number of points in bounded memory, without losing their extremes.

use indexmap::IndexMap;

use super::{Point, is_drawn};
use crate::stats::Interval;

/// About one for each pixel of a chart's width.
const MOST_BINS: usize = 400;

/// The points at one `x`, or once there are too many, in one span of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Bin {
    key: f64,
    count: u64,
    sums: (f64, f64),
    pub low: f64,
    pub high: f64,
    /// Of use only while the bin is at one `x`.
    pub interval: Interval,
}

impl Bin {
    pub fn x(&self) -> f64 {
        self.sums.0 / self.count as f64
    }

    pub fn mean(&self) -> f64 {
        (self.sums.1 / self.count as f64).clamp(self.low, self.high)
    }

    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.sums = (self.sums.0 + other.sums.0, self.sums.1 + other.sums.1);
        (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
    }
}

/// Points by rising `x`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub bins: Vec<Bin>,
    /// The span of a bin: a power of two, so that bins nest when it grows.
    pub width: Option<f64>,
    /// How many points were not finite, or too large to draw.
    pub left_out: u64,
}

impl Trace {
    pub fn add(&mut self, x: f64, y: f64) {
        if !is_drawn(x) || !is_drawn(y) {
            self.left_out += 1;
            return;
        }
        let key = self.key(x);
        let mut new = Bin {
            key,
            count: 1,
            sums: (x, y),
            low: y,
            high: y,
            interval: Interval::new(),
        };
        let place = self.bins.partition_point(|bin| bin.key < key);
        match self.bins.get_mut(place).filter(|bin| bin.key == key) {
            Some(bin) => {
                bin.absorb(&new);
                bin.interval.record(y);
            }
            None => {
                new.interval.record(y);
                self.bins.insert(place, new);
                while self.bins.len() > MOST_BINS {
                    self.widen();
                }
            }
        }
    }

    pub fn points(&self) -> u64 {
        self.bins.iter().map(|bin| bin.count).sum()
    }

    pub fn means(&self) -> Vec<Point> {
        self.bins.iter().map(|bin| (bin.x(), bin.mean())).collect()
    }

    /// The outline between the lower and the upper edges of the bins.
    pub fn band(&self, mut edges: impl FnMut(&Bin) -> (f64, f64)) -> Vec<Point> {
        let edges = self.bins.iter().map(|bin| (bin.x(), edges(bin)));
        let (lower, upper): (Vec<_>, Vec<_>) =
            edges.map(|(x, (low, high))| ((x, low), (x, high))).unzip();
        lower.into_iter().chain(upper.into_iter().rev()).collect()
    }

    fn key(&self, x: f64) -> f64 {
        self.width.map_or(x, |width| (x / width).floor() * width)
    }

    fn widen(&mut self) {
        let span = self.bins[self.bins.len() - 1].key - self.bins[0].key;
        let least = libm::exp2(libm::log2(span / MOST_BINS as f64).ceil());
        self.width = Some(self.width.map_or(least, |width| 2.0 * width));
        let mut bins = std::mem::take(&mut self.bins);
        bins.iter_mut().for_each(|bin| bin.key = self.key(bin.key));
        bins.dedup_by(|later, earlier| {
            let is_same = later.key == earlier.key;
            if is_same {
                earlier.absorb(later);
            }
            is_same
        });
        self.bins = bins;
    }
}

/// The first so many series, by name.
#[derive(Debug, Default)]
pub struct Traces {
    pub by_name: IndexMap<String, Trace, rustc_hash::FxBuildHasher>,
    most: usize,
    /// Whether there were more.
    pub is_cut: bool,
}

impl Traces {
    pub fn new(most: usize) -> Self {
        Self {
            by_name: IndexMap::default(),
            most,
            is_cut: false,
        }
    }

    pub fn add(&mut self, time: f64, name: &str, value: f64) {
        if let Some(trace) = self.by_name.get_mut(name) {
            trace.add(time, value);
        } else if self.by_name.len() < self.most {
            (self.by_name.entry(name.to_owned()).or_default()).add(time, value);
        } else {
            self.is_cut = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_extremes_where_they_were() {
        let mut trace = Trace::default();
        for x in (0..100_000).map(f64::from) {
            trace.add(
                x,
                if x == 31_337.0 {
                    9.0
                } else if x == 7.0 {
                    -4.0
                } else {
                    1.0
                },
            );
        }
        assert!((MOST_BINS / 2..=MOST_BINS).contains(&trace.bins.len()));
        assert_eq!(
            (trace.points(), trace.width, trace.bins[0].low),
            (100_000, Some(256.0), -4.0)
        );
        let peaks: Vec<_> = trace.bins.iter().filter(|bin| bin.high == 9.0).collect();
        assert!(peaks.len() == 1 && (peaks[0].x() - 31_337.0).abs() < 128.0);
    }

    #[test]
    fn replications_meet_at_their_times() {
        let mut trace = Trace::default();
        for (x, y) in [(0.1, 1.0), (0.2, 5.0), (0.1, 3.0), (0.2, f64::NAN)] {
            trace.add(x, y);
        }
        let means: Vec<_> = trace.bins.iter().map(Bin::mean).collect();
        assert_eq!(
            (means, trace.width, trace.left_out),
            (vec![2.0, 5.0], None, 1)
        );
        assert_eq!(trace.bins[0].interval, [1.0, 3.0].into_iter().collect());
    }
}
