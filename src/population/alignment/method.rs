//! The ways of choosing, and the score by which each ranks a candidate.

/// How an [`Aligner`](super::Aligner) chooses within a cell.
///
/// The first four meet the target as nearly as whole candidates can; the two scalings meet it on
/// average. Only the first two choose against a probability of exactly 0 or 1, but every method
/// obeys a target of nobody or a share of 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Method {
    /// Chooses the highest values of probability minus draw.
    #[default]
    Difference,
    /// Chooses the highest values of the probability's logit minus the draw's logit.
    LogitDifference,
    /// Everyone draws an outcome; then random members of the side that is too large draw again
    /// until the target is met.
    Resampling,
    /// Scales the logits to the target, lines the candidates up at random, and chooses one each
    /// time that the running sum of probabilities has grown by 1.
    Sidewalk,
    /// Multiplies the probabilities by one factor, and chooses those whose draw is below theirs.
    MultiplicativeScaling,
    /// Adds one shift to the logits, and chooses those whose draw is below their probability.
    LogitScaling,
}

impl Method {
    /// Whether the probabilities are scaled, and so must be kept.
    #[inline]
    pub(super) fn scales(self) -> bool {
        !matches!(
            self,
            Self::Difference | Self::LogitDifference | Self::Resampling
        )
    }

    /// Higher scores are chosen first, and infinite ones cannot be overruled. The methods that
    /// scale need only the draw. Never NaN.
    #[inline]
    pub(super) fn score(self, probability: f64, draw: f64) -> f64 {
        match self {
            Self::Difference => probability - draw,
            Self::LogitDifference => logit_difference(probability, draw),
            Self::Resampling => time_to_change(probability, draw),
            Self::Sidewalk | Self::MultiplicativeScaling | Self::LogitScaling => draw,
        }
    }
}

/// The logistic of the difference of logits, which ranks alike and takes no logarithm.
#[inline]
fn logit_difference(probability: f64, draw: f64) -> f64 {
    match probability {
        // Beyond everyone else, and ranked among themselves by their draws.
        0.0 => -1.0 - draw,
        1.0 => 3.0 - draw,
        _ => {
            let odds = probability * (1.0 - draw);
            odds / (odds + (1.0 - probability) * draw)
        }
    }
}

/// Resampling without the loop. If everyone is picked to draw again at rate 1, a first outcome
/// lasts an exponential time whose rate is the chance of the other outcome, and the shortest change
/// first. Given the first outcome, the draw is still uniform over its side of the probability, so it
/// also yields that time. The score is the time for a first yes, and minus the time for a first no.
#[inline]
fn time_to_change(probability: f64, draw: f64) -> f64 {
    let time = match probability {
        0.0 => return f64::NEG_INFINITY,
        1.0 => return f64::INFINITY,
        _ if draw < probability => -libm::log(draw / probability) / (1.0 - probability),
        _ => libm::log((1.0 - draw) / (1.0 - probability)) / probability,
    };
    time.clamp(f64::MIN, f64::MAX)
}
