//! The candidates of an [`Align`](super::Align), held by part and chosen by cell.
//!
//! Each stage reads arrays of its own, since at this size time goes by the bytes moved.

use std::ops::Range;

use super::{
    AlignError, Cells, Entrant, Method, Quantity, Report, Target,
    cell::{Entry, Rows},
    record::Cutoff,
};
use crate::kernel::AgentId;

/// A candidate on its way into a [`Part`].
#[derive(Clone, Copy)]
pub(super) struct Seat {
    score: f64,
    cell: u32,
    place: Place,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// Among the part's rows.
    row: u16,
    /// Among its candidates, as they came.
    turn: u16,
}

/// The candidates from one part of a selection.
#[derive(Default)]
pub(super) struct Part {
    /// Where each cell starts in `scores` and `places`, and then where the last ends.
    starts: Vec<usize>,
    scores: Vec<f64>,
    places: Vec<Place>,
    /// By turn.
    ids: Vec<AgentId>,
    /// Probability and weight by turn, up to the last candidate that needs either.
    extras: Vec<(f64, f64)>,
}

impl Part {
    pub fn clear(&mut self) {
        self.ids.clear();
        self.extras.clear();
    }

    #[inline(always)]
    pub fn seat(&mut self, row: u16, entrant: Entrant, cells: &Cells) -> Result<Seat, AlignError> {
        let Entrant {
            id,
            cell,
            probability,
            draw,
            weight,
        } = entrant;
        let numbers = [probability, draw, weight];
        if cell >= cells.cells.len() || !Quantity::allow_candidate(numbers) {
            let owner = move || format!("agent {id} in `{}`", cells.name);
            return Err(AlignError::of_candidate(
                owner,
                numbers,
                cell,
                cells.cells.len(),
            ));
        }
        let turn = self.ids.len() as u16;
        self.ids.push(id);
        if weight != 1.0 || cells.method.scales() {
            self.extras.resize(turn.into(), (0.0, 1.0));
            self.extras.push((probability, weight));
        }
        Ok(Seat {
            score: cells.method.score(probability, draw),
            cell: cell as u32,
            place: Place { row, turn },
        })
    }

    /// Takes the seats in by a counting sort.
    pub fn sort(&mut self, seats: &[Seat], cells: usize) {
        self.starts.clear();
        self.starts.resize(cells + 2, 0);
        if self.scores.len() < seats.len() {
            // Doubling, as a `Vec` grows, would waste half of a large population's scratch.
            let room = seats.len() + seats.len() / 16;
            (self.scores, self.places) = (vec![0.0; room], vec![Place::default(); room]);
        }
        let (starts, scores, places) = (
            &mut self.starts[..],
            &mut self.scores[..],
            &mut self.places[..],
        );
        for seat in seats {
            starts[seat.cell as usize + 2] += 1;
        }
        for cell in 2..cells + 2 {
            starts[cell] += starts[cell - 1];
        }
        for seat in seats {
            let next = &mut starts[seat.cell as usize + 1];
            (scores[*next], places[*next]) = (seat.score, seat.place);
            *next += 1;
        }
    }

    /// The rows of a cell's candidates.
    pub fn rows(&self, cell: usize) -> impl Iterator<Item = usize> {
        self.places[self.span(cell)].iter().map(|it| it.row.into())
    }

    fn span(&self, cell: usize) -> Range<usize> {
        self.starts[cell]..self.starts[cell + 1]
    }
}

/// One cell's outcomes, part after part.
pub(super) struct Decided {
    pub chosen: Vec<bool>,
    /// Where each part's outcomes start.
    pub starts: Vec<usize>,
    pub report: Report,
    /// `None` if no ranking was needed.
    pub cutoff: Option<Cutoff>,
}

impl Decided {
    pub fn new(
        parts: &[Part],
        cell: usize,
        method: Method,
        target: Target,
        reused: Option<Cutoff>,
    ) -> Result<Self, AlignError> {
        let count = parts.iter().map(|part| part.span(cell).len()).sum();
        let (mut entries, mut starts) = (Vec::with_capacity(count), Vec::new());
        let (mut probabilities, mut weights) = (Vec::new(), Vec::new());
        let has_extras = parts.iter().any(|part| !part.extras.is_empty());
        for part in parts {
            starts.push(entries.len());
            let scores = part.scores[part.span(cell)]
                .iter()
                .zip(entries.len()..count);
            entries.extend(scores.map(|(&score, row)| Entry { score, row }));
            for place in part.places[part.span(cell)]
                .iter()
                .take_while(|_| has_extras)
            {
                let extras = part.extras.get(usize::from(place.turn));
                let &(probability, weight) = extras.unwrap_or(&(0.0, 1.0));
                probabilities.push(probability);
                weights.push(weight);
            }
        }
        let id = |row: usize| {
            let number = starts.partition_point(|&start| start <= row) - 1;
            let part = &parts[number];
            part.ids[usize::from(part.places[part.span(cell)][row - starts[number]].turn)]
        };
        let rows = Rows {
            ids: &id,
            probabilities: &probabilities,
            weights: &weights,
        };
        let admits =
            |it: &Entry| reused.is_some_and(|cutoff| cutoff.admits(it.score, || id(it.row)));
        let admits = reused
            .is_some()
            .then_some(&admits as &dyn Fn(&Entry) -> bool);
        let (taken, report) = rows.choose(method, target, admits, &mut entries)?;

        let mut chosen = vec![false; count];
        for entry in &entries[..taken] {
            chosen[entry.row] = true;
        }
        let rank = |a: &&Entry, b: &&Entry| rows.rank(a, b);
        let edge = match taken {
            _ if method.scales() || target.outcome_of_all().is_some() => None,
            0 => entries.iter().min_by(rank),
            _ => entries[..taken].iter().max_by(rank),
        };
        let cutoff = edge.map(|entry| Cutoff {
            score: entry.score,
            last: (taken > 0).then(|| id(entry.row)),
        });
        Ok(Self {
            chosen,
            starts,
            report,
            cutoff,
        })
    }
}
