//! One side of a market: its candidates in rank order, in groups of equal traits.
//!
//! Members of a group are alike to the score, so they are always taken in rank order. A group is
//! open while it can still be matched. Groups close and never reopen, so a group's favourites on
//! the other side stay its favourites until they have all closed.

use std::fmt::Debug;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Candidate, MatchError};

/// A group remembers no more favourites than this, which keeps memory linear.
const MAX_FAVOURITES: usize = 32;
/// Past every rank and place.
const NONE: usize = usize::MAX;

/// The group whose first free member is the best choice.
#[derive(Clone, Copy)]
pub(super) struct Best {
    pub group: usize,
    pub score: f64,
}

#[derive(Debug)]
struct Member<'a, Id, Payload, Traits> {
    candidate: &'a Candidate<Id, Payload, Traits>,
    group: usize,
    /// The rank of the group's next member.
    next: usize,
}

#[derive(Debug)]
struct Group {
    /// The rank of its first free member.
    head: usize,
    /// Where it is among the open groups.
    place: usize,
    /// The groups of the other side that tied for `best_score` when last searched.
    favourites: Vec<usize>,
    best_score: f64,
}

#[derive(Debug)]
pub(super) struct Side<'a, Id, Payload, Traits> {
    /// By rank.
    members: Vec<Member<'a, Id, Payload, Traits>>,
    groups: Vec<Group>,
    // The open groups, packed for searching.
    open_heads: Vec<usize>,
    open_traits: Vec<Traits>,
    tied: Vec<usize>,
}

impl<'a, Id: Ord + Copy + Debug, Payload: Copy, Traits: Clone> Side<'a, Id, Payload, Traits> {
    pub fn of_individuals(
        candidates: &'a [Candidate<Id, Payload, Traits>],
    ) -> Result<Self, MatchError> {
        Self::new(candidates, |_, unused| unused)
    }

    pub fn of_groups(candidates: &'a [Candidate<Id, Payload, Traits>]) -> Result<Self, MatchError>
    where
        Traits: Hash + Eq,
    {
        let mut groups = FxHashMap::default();
        Self::new(candidates, |traits, unused| {
            *groups.entry(traits).or_insert(unused)
        })
    }

    /// `group_of` is given the lowest unused group number.
    fn new(
        candidates: &'a [Candidate<Id, Payload, Traits>],
        mut group_of: impl FnMut(&'a Traits, usize) -> usize,
    ) -> Result<Self, MatchError> {
        let bad = candidates.iter().filter(|one| one.tie_break.is_nan());
        if let Some(id) = bad.map(|one| one.id).min() {
            return Err(MatchError::NanTieBreak(format!("{id:?}")));
        }
        let mut ranked: Vec<_> = candidates
            .iter()
            .map(|one| (sort_key(one.tie_break), one))
            .collect();
        ranked.sort_unstable_by_key(|entry| entry.0);
        for equals in ranked.chunk_by_mut(|a, b| a.0 == b.0) {
            equals.sort_unstable_by_key(|entry| entry.1.id);
        }
        let mut side = Self {
            members: Vec::with_capacity(ranked.len()),
            groups: Vec::new(),
            open_heads: Vec::new(),
            open_traits: Vec::new(),
            tied: Vec::new(),
        };
        for (_, candidate) in ranked {
            let group = group_of(&candidate.traits, side.groups.len());
            if group == side.groups.len() {
                side.groups.push(Group {
                    head: NONE,
                    place: NONE,
                    favourites: Vec::new(),
                    best_score: 0.0,
                });
            }
            side.members.push(Member {
                candidate,
                group,
                next: NONE,
            });
        }
        for (rank, member) in side.members.iter_mut().enumerate().rev() {
            member.next = std::mem::replace(&mut side.groups[member.group].head, rank);
        }
        // Scrambled, so that a search seldom meets a long run of ever better choices.
        let mut order: Vec<_> = (0..side.groups.len()).collect();
        order.sort_unstable_by_key(|&group| (group as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        for (place, group) in order.into_iter().enumerate() {
            let group = &mut side.groups[group];
            group.place = place;
            side.open_heads.push(group.head);
            side.open_traits
                .push(side.members[group.head].candidate.traits.clone());
        }
        Ok(side)
    }

    /// Every member's group, by turn and then rank.
    pub fn queue(&self, turn: impl Fn(&Traits) -> f64) -> Result<Vec<usize>, MatchError> {
        let turn = |group: &Group| turn(&self.open_traits[group.place]);
        let turns: Vec<_> = self.groups.iter().map(turn).collect();
        if let Some(group) = turns.iter().position(|turn| turn.is_nan()) {
            return Err(MatchError::NanTurn(self.name(group)));
        }
        let mut queue: Vec<_> = self.members.iter().map(|member| member.group).collect();
        queue.sort_by_key(|&group| sort_key(turns[group]));
        Ok(queue)
    }

    /// The best choice on the `other` side for the members of an open group, if any is allowed.
    /// The error is a group with which the score is NaN.
    pub fn best<Others>(
        &mut self,
        group: usize,
        other: &Side<Id, Payload, Others>,
        score: impl Fn(&Traits, &Others) -> Option<f64>,
    ) -> Result<Option<Best>, usize> {
        let Group {
            place,
            favourites,
            best_score,
            ..
        } = &mut self.groups[group];
        favourites.retain(|&favourite| other.groups[favourite].place != NONE);
        let mut tied = &*favourites;
        if tied.is_empty() {
            let traits = self.open_traits[*place].clone();
            *best_score = other.search(&mut self.tied, |others| score(&traits, others))?;
            if self.tied.len() <= MAX_FAVOURITES {
                favourites.extend(&self.tied);
            }
            tied = &self.tied;
        }
        let first = tied.iter().min_by_key(|&&group| other.groups[group].head);
        Ok(first.map(|&group| Best {
            group,
            score: *best_score,
        }))
    }

    /// Takes a group's first free member, and returns its rank.
    pub fn take(&mut self, group: usize) -> usize {
        let rank = self.groups[group].head;
        let next = self.members[rank].next;
        self.groups[group].head = next;
        self.open_heads[self.groups[group].place] = next;
        if next == NONE {
            self.close(group);
        }
        rank
    }

    pub fn close(&mut self, group: usize) {
        let place = std::mem::replace(&mut self.groups[group].place, NONE);
        self.open_heads.swap_remove(place);
        self.open_traits.swap_remove(place);
        if let Some(&moved) = self.open_heads.get(place) {
            self.groups[self.members[moved].group].place = place;
        }
    }

    pub fn any_open(&self) -> Option<usize> {
        self.open_heads
            .first()
            .map(|&head| self.members[head].group)
    }

    /// The id of a group's first free member.
    pub fn name(&self, group: usize) -> String {
        format!("{:?}", self.members[self.groups[group].head].candidate.id)
    }

    pub fn payload(&self, rank: usize) -> Payload {
        self.members[rank].candidate.payload
    }

    pub fn unmatched(&self) -> Vec<Payload> {
        let is_free = |&rank: &usize| rank >= self.groups[self.members[rank].group].head;
        let free = (0..self.members.len()).filter(is_free);
        free.map(|rank| self.payload(rank)).collect()
    }
}

impl<Id, Payload, Traits> Side<'_, Id, Payload, Traits> {
    /// Returns the highest score of any open group, and puts the groups that have it in `tied`.
    /// Past [`MAX_FAVOURITES`] of them, it adds only those that rank before all the others.
    fn search(
        &self,
        tied: &mut Vec<usize>,
        score: impl Fn(&Traits) -> Option<f64>,
    ) -> Result<f64, usize> {
        tied.clear();
        let (mut best, mut first, mut cutoff) = (f64::NEG_INFINITY, NONE, NONE);
        for (traits, &head) in self.open_traits.iter().zip(&self.open_heads) {
            let Some(score) = score(traits) else { continue };
            // One branch, which is rarely passed however common ties are.
            if (score < best) | ((score == best) & (head > cutoff)) {
                continue;
            }
            std::hint::cold_path();
            let group = self.members[head].group;
            if score.is_nan() {
                return Err(group);
            } else if score > best {
                (best, first) = (score, NONE);
                tied.clear();
            }
            tied.push(group);
            first = first.min(head);
            cutoff = if tied.len() > MAX_FAVOURITES {
                first
            } else {
                NONE
            };
        }
        Ok(best)
    }
}

/// An integer that sorts as the float does, with -0 equal to 0.
fn sort_key(value: f64) -> i64 {
    let bits = (value + 0.0).to_bits().cast_signed();
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
