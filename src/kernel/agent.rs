//! Identities that are the same in every run, whatever Bevy does with entities and storage.

use std::{collections::BTreeMap, fmt};

use bevy_ecs::component::Component;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::random::Key;

/// An agent's number: the order of ties and of output. It is never reused within a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AgentId(pub u64);

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An entity's stable identity: an id to order by and a key to draw by. Agents sort by id, so
/// `query.iter().sort::<&Agent>()` visits them in the same order in every run.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable)]
pub struct Agent {
    id: AgentId,
    key: Key,
}

impl Agent {
    /// For an id from data, which the [`Registry`] must also hear of.
    #[inline]
    pub(crate) fn with_id(id: AgentId) -> Self {
        let key = Key::new(id.0);
        Self { id, key }
    }

    /// The agent's number.
    #[inline]
    pub fn id(&self) -> AgentId {
        self.id
    }

    /// What the agent's draws are keyed by.
    #[inline]
    pub fn key(&self) -> Key {
        self.key
    }
}

impl From<&Agent> for Key {
    #[inline]
    fn from(agent: &Agent) -> Self {
        agent.key
    }
}

impl Ord for Agent {
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.id.cmp(&other.id)
    }
}

impl PartialOrd for Agent {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// Hands out identities.
#[derive(Default, Serialize, Deserialize)]
pub struct Registry {
    next_id: u64,
    /// Counted apart from ids, so that an extra birth does not change an immigrant's draws.
    next_founder: u64,
    /// The parents who have had a child at `moment`, to tell twins apart.
    parents: Parents,
    moment: Time,
}

/// How many children each parent has had. A sweep brings them in id order, which needs no hashing.
#[derive(Default, Serialize, Deserialize)]
struct Parents {
    rising: Vec<(AgentId, u32)>,
    others: BTreeMap<AgentId, u32>,
}

impl Parents {
    #[inline]
    fn children_of(&mut self, parent: AgentId) -> &mut u32 {
        if self.rising.last().is_none_or(|&(last, _)| last < parent) {
            return &mut self.rising.push_mut((parent, 0)).1;
        }
        match self.rising.binary_search_by_key(&parent, |&(id, _)| id) {
            Ok(place) => &mut self.rising[place].1,
            Err(_) => self.others.entry(parent).or_default(),
        }
    }
}

impl Registry {
    #[inline]
    pub fn founder(&mut self) -> Agent {
        self.next_founder += 1;
        self.with_key(Key::new(self.next_founder - 1))
    }

    #[inline]
    pub fn with_id(&mut self, id: AgentId) -> Agent {
        let following = id.0.checked_add(1).expect("an agent id below u64::MAX");
        self.next_id = self.next_id.max(following);
        self.next_founder = self.next_founder.max(following);
        Agent::with_id(id)
    }

    #[inline]
    pub fn child(&mut self, parent: &Agent, now: Time) -> Agent {
        if now != self.moment {
            self.moment = now;
            self.parents.rising.clear();
            self.parents.others.clear();
        }
        let elder_siblings = self.parents.children_of(parent.id);
        let key = parent.key.child(now.get(), *elder_siblings);
        *elder_siblings += 1;
        self.with_key(key)
    }

    #[inline]
    fn with_key(&mut self, key: Key) -> Agent {
        let id = AgentId(self.next_id);
        self.next_id += 1;
        Agent { id, key }
    }
}
