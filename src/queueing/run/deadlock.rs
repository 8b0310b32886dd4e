//! Finds stations and pools that can never move again.
//!
//! A station waits for those that block its customers and for a pool whose kept units it lacks. A
//! pool waits for the stations where its units are kept. Any one of them moving could free it, so
//! there is a deadlock only if nothing that can be reached this way is able to move.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Engine, customer::State, station::StationState};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Station(u32),
    Pool(u32),
}

impl StationState {
    fn is_lively(&self) -> bool {
        !self.may_deadlock || self.active > 0 || self.impatient > 0
    }
}

impl Engine<'_, '_, '_> {
    /// The names along a cycle that keeps `suspect` waiting for ever, if there is one.
    pub(super) fn deadlock_at(&mut self, suspect: Node) -> Option<Vec<String>> {
        // Each node that was reached, with the first that it waits for.
        let mut reached = IndexMap::<Node, Node, FxBuildHasher>::default();
        let mut unvisited = self.awaited_by(suspect)?;
        reached.insert(suspect, *unvisited.first()?);
        while let Some(node) = unvisited.pop() {
            if !reached.contains_key(&node) {
                let awaited = self.awaited_by(node)?;
                reached.insert(node, *awaited.first()?);
                unvisited.extend(awaited);
            }
        }
        let on_cycle = (0..reached.len()).fold(suspect, |node, _| reached[&node]);
        let following = |node: &Node| Some(reached[node]).filter(|&next| next != on_cycle);
        let labels = &self.floor.labels;
        let mut cycle: Vec<_> = std::iter::successors(Some(on_cycle), following)
            .map(|node| match node {
                Node::Station(index) => labels.stations.names[index as usize].clone(),
                Node::Pool(index) => labels.pools.names[index as usize].clone(),
            })
            .collect();
        let first = (0..cycle.len()).min_by_key(|&place| &cycle[place])?;
        cycle.rotate_left(first);
        Some(cycle)
    }

    /// What a node waits for, or `None` if it can move by itself.
    fn awaited_by(&mut self, node: Node) -> Option<Vec<Node>> {
        let customers = &self.floor.customers;
        let ahead_of = |id| match customers[id].state {
            State::Blocked(exit) => exit.station().map(Node::Station),
            _ => None,
        };
        match node {
            Node::Station(index) => {
                let station = self.stations.at(self.floor, index);
                if station.is_lively() {
                    return None;
                }
                // With all that its services use given back, the pool would still be short.
                let short = station.next_in_line().and_then(|_| {
                    station.needs.iter().find(|need| {
                        let pool = self.pools.at(self.floor, need.pool);
                        pool.units - pool.kept < need.units
                    })
                });
                let to_come = station.places_to_come();
                let lets_in = !station.entrants.is_empty() && !station.is_full_with(to_come);
                if lets_in || (to_come > 0 && short.is_none()) {
                    return None;
                }
                let pool = short.map(|need| Some(Node::Pool(need.pool)));
                (station.blocked.iter().map(|rank| ahead_of(rank.id)))
                    .chain(pool)
                    .collect()
            }
            Node::Pool(index) => {
                let pool = self.pools.at(self.floor, index);
                (pool.keepers.iter())
                    .map(|&id| {
                        let station = match customers[id].state {
                            State::Blocked(exit) => exit.station()?,
                            _ => customers[id].station,
                        };
                        // Asked at once, so that a busy pool's keepers are seldom all listed.
                        let is_lively = self.stations.at(self.floor, station).is_lively();
                        (!is_lively).then_some(Node::Station(station))
                    })
                    .collect()
            }
        }
    }
}
