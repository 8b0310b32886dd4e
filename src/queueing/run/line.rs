//! Customers in order. Operations take logarithmic time on average, and first come first served
//! takes constant time.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, VecDeque},
};

use serde::{Deserialize, Serialize};

use super::customer::Id;

/// A customer's standing. The lowest is first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank {
    pub priority: i32,
    /// What the discipline goes by.
    pub order: u64,
    pub ticket: u64,
    pub id: Id,
}

impl Rank {
    /// The standing of first come, first served. Order 0 is left for the interrupted.
    #[inline(always)]
    pub fn in_turn(ticket: u64, id: Id) -> Self {
        Self {
            priority: 0,
            order: 1,
            ticket,
            id,
        }
    }

    #[inline(always)]
    pub fn is_interrupted(&self) -> bool {
        self.order == 0
    }
}

/// Finding somebody in the middle of a long line would miss the cache several times. So those who
/// leave from there are only noted, and dropped when they come first or outnumber the rest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Line {
    /// Sorted. With `out_of_turn` it holds the fresh: those whose service has yet to begin.
    in_turn: VecDeque<Rank>,
    out_of_turn: BinaryHeap<Reverse<Rank>>,
    /// Those of the fresh who have left. The first never has.
    gone: BinaryHeap<Reverse<Rank>>,
    /// They stand apart, since no batch takes them or makes them wait.
    interrupted: BTreeSet<Rank>,
}

impl Line {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.in_turn.is_empty() && self.out_of_turn.is_empty() && self.interrupted.is_empty()
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.in_turn.len() + self.out_of_turn.len() - self.gone.len() + self.interrupted.len()
    }

    #[inline]
    pub fn push(&mut self, rank: Rank) {
        if rank.is_interrupted() {
            self.interrupted.insert(rank);
        } else if self.in_turn.back().is_none_or(|last| *last < rank) {
            self.in_turn.push_back(rank);
        } else {
            self.out_of_turn.push(Reverse(rank));
        }
    }

    #[inline]
    pub fn first(&self) -> Option<Rank> {
        earlier(self.first_fresh(), self.first_interrupted())
    }

    #[inline]
    pub fn first_fresh(&self) -> Option<Rank> {
        let out_of_turn = self.out_of_turn.peek().map(|first| first.0);
        earlier(self.in_turn.front().copied(), out_of_turn)
    }

    #[inline]
    pub fn first_interrupted(&self) -> Option<Rank> {
        self.interrupted.first().copied()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Id> {
        if self.out_of_turn.is_empty() && self.gone.is_empty() && self.interrupted.is_empty() {
            return self.in_turn.pop_front().map(|first| first.id);
        }
        self.pop_slowly()
    }

    #[inline(never)]
    fn pop_slowly(&mut self) -> Option<Id> {
        let first = self.first()?;
        self.remove(first);
        Some(first.id)
    }

    /// Removes somebody who is in the line.
    pub fn remove(&mut self, rank: Rank) {
        if rank.is_interrupted() {
            self.interrupted.remove(&rank);
        } else if self.pop_if_first(rank) {
            while let Some(&Reverse(gone)) = self.gone.peek()
                && self.pop_if_first(gone)
            {
                self.gone.pop();
            }
        } else {
            self.gone.push(Reverse(rank));
            if 2 * self.gone.len() > self.in_turn.len() + self.out_of_turn.len() + 32 {
                self.drop_gone();
            }
        }
    }

    #[inline]
    fn pop_if_first(&mut self, rank: Rank) -> bool {
        let is_first = self.first_fresh() == Some(rank);
        if is_first && self.in_turn.pop_front_if(|first| *first == rank).is_none() {
            self.out_of_turn.pop();
        }
        is_first
    }

    #[cold]
    fn drop_gone(&mut self) {
        self.in_turn.extend(self.out_of_turn.drain().map(|it| it.0));
        self.in_turn.make_contiguous().sort_unstable();
        let mut gone = std::mem::take(&mut self.gone).into_vec();
        gone.sort_unstable();
        (self.in_turn).retain(|rank| gone.pop_if(|lowest| lowest.0 == *rank).is_none());
        debug_assert!(gone.is_empty(), "only those in the line can leave it");
        self.gone = gone.into();
    }
}

#[inline(always)]
fn earlier(one: Option<Rank>, other: Option<Rank>) -> Option<Rank> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.min(other)),
        _ => one.or(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Key, Seed};

    #[test]
    fn a_line_agrees_with_a_sorted_set_and_forgets_those_who_left() {
        for (priorities, orders) in [(1, 1), (3, 1), (2, 50)] {
            let mut draws = Seed::new(1)
                .stream("line")
                .occasion(0)
                .draws(Key::new(orders));
            let mut below = |count: u64| (draws.uniform() * count as f64) as u64;
            let (mut line, mut set) = (Line::default(), BTreeSet::new());
            for ticket in 0..20_000 {
                let length = set.len() as u64;
                match below(300 + length) {
                    0..300 => {
                        let rank = Rank {
                            priority: below(priorities) as i32,
                            order: u64::from(below(40) > 0) * (1 + below(orders)),
                            ticket,
                            id: ticket as Id,
                        };
                        line.push(rank);
                        set.insert(rank);
                    }
                    300..310 => assert_eq!(line.pop(), set.pop_first().map(|it| it.id)),
                    _ => {
                        let rank = *set.iter().nth(below(length) as usize).unwrap();
                        line.remove(rank);
                        set.remove(&rank);
                    }
                }
                let first = |interrupted| set.iter().find(|it| it.is_interrupted() == interrupted);
                assert_eq!(line.first_fresh().as_ref(), first(false));
                assert_eq!(line.first_interrupted().as_ref(), first(true));
                assert_eq!((line.len(), line.is_empty()), (set.len(), set.is_empty()));
                assert!(line.gone.len() < 500);
            }
        }
    }
}
