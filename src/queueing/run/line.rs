//! Customers in order. Any operation takes logarithmic time, and first come first served takes
//! constant time.

use std::collections::{BTreeSet, VecDeque};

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
}

/// At most one of the two collections is in use: the deque, until something happens out of turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Line {
    in_turn: VecDeque<Rank>,
    sorted: BTreeSet<Rank>,
}

impl Line {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.in_turn.is_empty() && self.sorted.is_empty()
    }

    #[inline]
    pub fn push(&mut self, rank: Rank) {
        if self.sorted.is_empty() && self.in_turn.back().is_none_or(|last| *last < rank) {
            self.in_turn.push_back(rank);
        } else {
            self.sorted().insert(rank);
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Id> {
        match self.in_turn.pop_front() {
            Some(first) => Some(first.id),
            None if self.sorted.is_empty() => None,
            None => self.pop_sorted(),
        }
    }

    #[inline(never)]
    fn pop_sorted(&mut self) -> Option<Id> {
        self.sorted.pop_first().map(|first| first.id)
    }

    pub fn remove(&mut self, rank: Rank) {
        if self.in_turn.pop_front_if(|first| *first == rank).is_none() {
            self.sorted().remove(&rank);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Rank> {
        self.in_turn.iter().chain(&self.sorted).copied()
    }

    #[inline(never)]
    fn sorted(&mut self) -> &mut BTreeSet<Rank> {
        self.sorted.extend(self.in_turn.drain(..));
        &mut self.sorted
    }
}
