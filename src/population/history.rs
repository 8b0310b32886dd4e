//! Fields that remember their past. Both go by the clock, so no step has to keep them up to date.

use serde::{Deserialize, Serialize};

use crate::kernel::Time;

/// A value together with what it was at the end of each of the last `N` years.
///
/// ```
/// use evenfall::population::Lagged;
///
/// let mut income = Lagged::<u32, 2>::new(100, 2002);
/// income.set(120, 2004);
/// let lags = [0, 1, 2].map(|years| income.lag(years, 2004).copied());
/// assert_eq!(lags, [Some(120), Some(100), Some(100)]);
/// assert_eq!(income.lag(2, 2006), Some(&120));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound(
    serialize = "T: Serialize, [Option<T>; N]: Serialize",
    deserialize = "T: Deserialize<'de>, [Option<T>; N]: Deserialize<'de>"
))]
pub struct Lagged<T, const N: usize = 1> {
    value: T,
    /// When `value` was set.
    year: i32,
    /// The years before that one, the latest first.
    earlier: [Option<T>; N],
}

impl<T: Clone, const N: usize> Lagged<T, N> {
    /// A value without a past.
    pub fn new(value: T, now: impl Into<Time>) -> Self {
        Self {
            value,
            year: now.into().year(),
            earlier: std::array::from_fn(|_| None),
        }
    }

    /// The present value.
    #[inline]
    pub fn get(&self) -> &T {
        &self.value
    }

    /// Changes the present value. Earlier years keep theirs.
    #[inline]
    pub fn set(&mut self, value: T, now: impl Into<Time>) {
        let year = now.into().year().max(self.year);
        let passed = (year.abs_diff(self.year) as usize).min(N);
        self.earlier.rotate_right(passed);
        self.earlier[..passed].fill(Some(self.value.clone()));
        (self.value, self.year) = (value, year);
    }

    /// The value at the end of the year that lies `years` before this one, if there was one then.
    ///
    /// # Panics
    /// If `years` is above `N`.
    #[inline]
    pub fn lag(&self, years: usize, now: impl Into<Time>) -> Option<&T> {
        assert!(years <= N, "a lag of {years} needs `Lagged<_, {years}>`");
        let unchanged_for = (now.into().year() - self.year).max(0) as usize;
        match years.checked_sub(unchanged_for + 1) {
            Some(place) => self.earlier[place].as_ref(),
            None => Some(&self.value),
        }
    }
}

/// A state together with when it was entered.
///
/// ```
/// use evenfall::population::Spell;
///
/// let mut work = Spell::new("employed", 2002);
/// work.set("unemployed", 2005);
/// work.set("unemployed", 2006);
/// assert_eq!(work.duration(2008), 3.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spell<T> {
    state: T,
    since: Time,
}

impl<T: PartialEq> Spell<T> {
    /// A state that was entered at `since`, which may lie before the run.
    pub fn new(state: T, since: impl Into<Time>) -> Self {
        let since = since.into();
        Self { state, since }
    }

    /// The present state.
    #[inline]
    pub fn get(&self) -> &T {
        &self.state
    }

    /// Enters a state. If it is the present one, the spell goes on.
    #[inline]
    pub fn set(&mut self, state: T, now: impl Into<Time>) {
        if state != self.state {
            *self = Self::new(state, now);
        }
    }

    /// When the present state was entered.
    #[inline]
    pub fn since(&self) -> Time {
        self.since
    }

    /// The time spent in the present state.
    #[inline]
    pub fn duration(&self, now: impl Into<Time>) -> f64 {
        now.into() - self.since
    }
}
