//! Results that the parts of a sweep build separately.

use crate::{kernel::Changes, stats::Sum};

/// A result of [`Selection::gather`](super::Selection::gather).
///
/// Counts, [`Sum`]s and [`Changes`] do not depend on storage order. A `Vec` comes in storage order:
/// sort it by id, unless it goes to a market or a cross-section, which take any order. `f64` is
/// left out because its sums depend on the order of their terms.
pub trait Gather: Default + Send {
    /// Takes over the result of the next part.
    fn append(&mut self, part: Self);
}

impl Gather for () {
    fn append(&mut self, (): Self) {}
}

impl Gather for u64 {
    fn append(&mut self, part: Self) {
        *self += part;
    }
}

impl Gather for Sum {
    fn append(&mut self, part: Self) {
        self.merge(&part);
    }
}

impl Gather for Changes {
    fn append(&mut self, part: Self) {
        Self::append(self, part);
    }
}

impl<T: Send> Gather for Vec<T> {
    fn append(&mut self, part: Self) {
        self.extend(part);
    }
}

impl<A: Gather, B: Gather> Gather for (A, B) {
    fn append(&mut self, part: Self) {
        self.0.append(part.0);
        self.1.append(part.1);
    }
}

impl<G: Gather, const N: usize> Gather for [G; N]
where
    Self: Default,
{
    fn append(&mut self, part: Self) {
        (self.iter_mut().zip(part)).for_each(|(all, part)| all.append(part));
    }
}
