//! Regressions once bound to `N` regressors: plain arrays, and the arithmetic on them.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::link::Link;

/// A regressor that is 1 if the condition holds, and else 0. `f64::from` gives the same, but by a
/// branch, which costs more than the rest of a score when it is mispredicted.
#[inline]
pub fn dummy(condition: bool) -> f64 {
    // The compiler turns any form of this that it can see through back into the branch.
    f64::from(std::hint::black_box(u8::from(condition)))
}

/// A linear regression, or any score that is linear in its regressors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Linear<const N: usize>(pub(super) [f64; N]);

impl<const N: usize> Linear<N> {
    /// The sum of each regressor times its coefficient.
    #[inline]
    pub fn score(&self, regressors: &[f64; N]) -> f64 {
        self.0
            .iter()
            .zip(regressors)
            .map(|(coefficient, value)| coefficient * value)
            .sum()
    }

    /// The score plus a normal residual whose standard deviation is `rmse`.
    #[inline]
    pub fn sample(&self, regressors: &[f64; N], rmse: f64, rng: &mut (impl Rng + ?Sized)) -> f64 {
        self.score(regressors) + rmse * rng.sample::<f64, _>(StandardNormal)
    }
}

/// A logit or probit regression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Binary<const N: usize> {
    pub(super) linear: Linear<N>,
    pub(super) link: Link,
}

impl<const N: usize> Binary<N> {
    /// The linear score: for a logit, the log of the odds.
    #[inline]
    pub fn score(&self, regressors: &[f64; N]) -> f64 {
        self.linear.score(regressors)
    }

    /// The probability of "yes".
    #[inline]
    pub fn probability(&self, regressors: &[f64; N]) -> f64 {
        self.link.probability(self.score(regressors))
    }
}

/// An ordered, generalised ordered or multinomial regression over `K` classes of type `C`.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice<C, const N: usize, const K: usize> {
    pub(super) classes: [C; K],
    pub(super) form: Form<N, K>,
}

/// In the ordered forms the last class takes what is left, and its array element is unused.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form<const N: usize, const K: usize> {
    /// P(y <= k) = F(cut k - score).
    Ordered {
        link: Link,
        linear: Linear<N>,
        cuts: [f64; K],
    },
    /// P(y > k) = F(score k).
    Generalised {
        link: Link,
        above: [Linear<N>; K],
    },
    Multinomial([Linear<N>; K]),
}

impl<C: Copy, const N: usize, const K: usize> Choice<C, N, K> {
    /// The probability of each class, in the order given at load. None is negative: where the
    /// curves of a generalised ordered regression cross, the class between them gets 0.
    #[inline]
    pub fn probabilities(&self, regressors: &[f64; N]) -> [f64; K] {
        match &self.form {
            Form::Ordered { link, linear, cuts } => {
                let score = linear.score(regressors);
                differences(|class| link.probability(cuts[class] - score))
            }
            Form::Generalised { link, above } => {
                differences(|class| link.probability(-above[class].score(regressors)))
            }
            Form::Multinomial(classes) => {
                let scores = classes.each_ref().map(|class| class.score(regressors));
                // Measured from the highest, no score can overflow.
                let highest = scores.into_iter().fold(f64::NEG_INFINITY, f64::max);
                let odds = scores.map(|score| libm::exp(score - highest));
                let total: f64 = odds.iter().sum();
                odds.map(|odds| odds / total)
            }
        }
    }

    /// The class that a uniform draw from [0, 1) falls in.
    ///
    /// # Panics
    /// If the probabilities are NaN, as they are when a regressor is.
    #[inline]
    pub fn choose(&self, regressors: &[f64; N], uniform: f64) -> C {
        let (mut chosen, mut below) = (None, 0.0);
        for (class, probability) in self.classes.iter().zip(self.probabilities(regressors)) {
            if probability > 0.0 && below <= uniform {
                chosen = Some(*class);
            }
            below += probability;
        }
        chosen
            .filter(|_| !below.is_nan())
            .expect("regressors are finite and the draw is in [0, 1)")
    }
}

/// Class probabilities from P(y <= k), which is kept from falling.
#[inline]
fn differences<const K: usize>(at_most: impl Fn(usize) -> f64) -> [f64; K] {
    let mut below = 0.0;
    std::array::from_fn(|class| {
        let reached = if class + 1 < K { at_most(class) } else { 1.0 };
        // Not `max`, which would hide a NaN.
        let reached = if reached < below { below } else { reached };
        reached - std::mem::replace(&mut below, reached)
    })
}
