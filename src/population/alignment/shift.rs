//! The search for the shift at which a total meets its target.

use roots::{Convergency, find_root_brent};

use super::{AlignError, Quantity, Report};

/// What [`find_shift`] found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    /// The amount to add to the intercept.
    pub shift: f64,
    /// The total at that shift, against the target.
    pub report: Report,
}

/// Finds the shift, within `-limit..=limit`, at which `total_at(shift)` comes nearest to `target`.
///
/// The total may be smooth, as an expected count is, or move in steps, as a count simulated with
/// fixed draws does. It must only rise or only fall, and give the same value for the same shift:
/// add floats with [`Sum`](crate::stats::Sum). A target out of reach shows as a shortfall.
///
/// ```
/// use evenfall::population::alignment::find_shift;
///
/// let scores = [-2.5, -1.5, -0.5, 0.5];
/// let count = |shift| scores.iter().filter(|&score| score + shift > 0.0).count() as f64;
/// let found = find_shift(3.0, 10.0, count)?;
/// assert_eq!((count(found.shift), found.report.shortfall), (3.0, 0.0));
/// # Ok::<(), evenfall::population::alignment::AlignError>(())
/// ```
pub fn find_shift(
    target: f64,
    limit: f64,
    mut total_at: impl FnMut(f64) -> f64,
) -> Result<Shift, AlignError> {
    Quantity::Total.check(target, || "the search's target".to_owned())?;
    Quantity::Limit.check(limit, || "the search".to_owned())?;
    // Each total is a pass over a population, and the solver asks for some twice.
    let mut tried: Vec<(f64, f64)> = Vec::new();
    let mut excess = |shift: f64| {
        let known = tried.iter().find(|point| point.0 == shift).copied();
        let (_, total) = known.unwrap_or_else(|| *tried.push_mut((shift, total_at(shift))));
        // Passing for a root ends the search; the error is raised below.
        if total.is_finite() {
            total - target
        } else {
            0.0
        }
    };
    if let Some((near, far)) = bracket(limit, &mut excess) {
        // Only the points tried matter: on a step, the solver's last need not be the best.
        let _ = find_root_brent(near, far, excess, &mut Precision(target.abs() * 1e-14));
    }
    for &(shift, total) in &tried {
        Quantity::Total.check(total, || format!("the shift {shift}"))?;
    }
    let distance = |point: &(f64, f64)| (point.1 - target).abs();
    let nearest = tried
        .into_iter()
        .min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let (shift, total) = nearest.expect("a shift of 0 is always tried");
    Ok(Shift {
        shift,
        report: Report::new(target, total),
    })
}

/// Doubles the shift until the excess changes sign, first in the direction that suits a rising
/// total.
fn bracket(limit: f64, excess: &mut impl FnMut(f64) -> f64) -> Option<(f64, f64)> {
    let at_zero = excess(0.0);
    if at_zero == 0.0 {
        return None;
    }
    let sign = at_zero.signum();
    for direction in [-sign, sign] {
        let mut near = 0.0;
        while near < limit {
            let far = (2.0 * near).max(1.0).min(limit);
            if excess(direction * far) * sign <= 0.0 {
                return Some((direction * near, direction * far));
            }
            near = far;
        }
    }
    None
}

/// The largest excess that counts as none.
struct Precision(f64);

impl Convergency<f64> for Precision {
    fn is_root_found(&mut self, excess: f64) -> bool {
        excess.abs() <= self.0
    }

    fn is_converged(&mut self, a: f64, b: f64) -> bool {
        (a - b).abs() <= 1e-14 * a.abs().max(1.0)
    }

    fn is_iteration_limit_reached(&mut self, iterations: usize) -> bool {
        iterations >= 200
    }
}
