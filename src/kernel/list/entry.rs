//! A pending event in 32 bytes.

use std::cmp::Ordering;

use bevy_ecs::entity::Entity;
use serde::{Deserialize, Serialize};

use crate::kernel::{
    Order, Time,
    payload::{Kind, Parcel, Payload},
};

/// An event's number in the order of scheduling, with its kind and whether it is tracked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank(u64);

impl Rank {
    /// The rank of no event: numbering starts at 1.
    pub const NONE: Self = Self(0);
    const TRACKED: u64 = 1 << 15;

    #[inline]
    pub fn plain(number: u64, kind: Kind) -> Self {
        Self(number << 16 | u64::from(kind.0) & !Self::TRACKED)
    }

    #[inline]
    pub fn tracked(number: u64, kind: Kind) -> Self {
        Self(Self::plain(number, kind).0 | Self::TRACKED)
    }

    #[cfg(feature = "checkpoints")]
    pub fn number(self) -> u64 {
        self.0 >> 16
    }

    /// Seven well-mixed bits, and never 0.
    #[inline]
    pub fn digest(self) -> u8 {
        (self.0.rotate_right(16).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8 | 1
    }

    #[inline]
    pub fn is_plain(self, kind: Kind) -> bool {
        self.0 as u16 == kind.0
    }

    #[inline]
    pub fn kind(self) -> Kind {
        Kind((self.0 & (Self::TRACKED - 1)) as u16)
    }
}

/// A pending event. A plain one is all here. A tracked one (with a handle, an ordering or a
/// cause at the same instant) keeps the rest in a ticket.
#[derive(Clone, Copy)]
pub struct Entry {
    pub time: Time,
    pub rank: Rank,
    /// The target of a plain event; in the same bits, the ordering and ticket of a tracked one.
    link: Entity,
    pub payload: Payload,
}

/// Where an entry's target is found.
pub enum Link {
    Target(Entity),
    Ticket(u32),
}

impl Entry {
    /// Fills storage that holds no event.
    pub const VACANT: Self = Self {
        time: Time::ZERO,
        rank: Rank::NONE,
        link: Entity::PLACEHOLDER,
        payload: Payload::EMPTY,
    };

    #[inline]
    pub fn plain(time: Time, rank: Rank, target: Entity, payload: Payload) -> Self {
        Self {
            time,
            rank,
            link: target,
            payload,
        }
    }

    #[inline]
    pub fn tracked(time: Time, order: Order, rank: Rank, ticket: u32, payload: Payload) -> Self {
        Self {
            time,
            rank,
            link: Entity::from_bits((order.0 as u64) << 32 | u64::from(ticket + 1)),
            payload,
        }
    }

    #[inline]
    pub fn link(&self) -> Link {
        if self.is_tracked() {
            Link::Ticket(self.link.to_bits() as u32 - 1)
        } else {
            Link::Target(self.link)
        }
    }

    #[inline]
    pub fn parcel(&self) -> Parcel {
        let (kind, payload) = (self.rank.kind(), self.payload);
        Parcel { kind, payload }
    }

    /// The target of an entry that is known to be plain.
    #[inline]
    pub fn plain_target(&self) -> Entity {
        self.link
    }

    #[inline]
    pub fn order(&self) -> Order {
        Order(if self.is_tracked() {
            (self.link.to_bits() >> 32) as i32
        } else {
            0
        })
    }

    #[inline(always)]
    pub fn fires_before(&self, other: &Self) -> bool {
        if self.instant() == other.instant() {
            std::hint::cold_path();
            return (self.order(), self.rank) < (other.order(), other.rank);
        }
        self.instant() < other.instant()
    }

    /// Times are never negative, so their bits sort as they do.
    #[inline]
    pub fn instant(&self) -> u64 {
        self.time.get().to_bits()
    }

    #[inline]
    fn is_tracked(&self) -> bool {
        self.rank.0 & Rank::TRACKED != 0
    }
}

/// Entries sort in firing order.
impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let among_ties = |entry: &Self| (entry.order(), entry.rank);
        (self.instant().cmp(&other.instant()))
            .then_with(|| among_ties(self).cmp(&among_ties(other)))
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}
