//! Finds the stations that can [foresee](crate::queueing::run::foresight) their visits.

use std::collections::BTreeSet;

use super::{Place, Plan};
use crate::{
    queueing::run::{
        arrivals::Timing,
        foresight::Foresight,
        route::{Exit, Router},
        station::StationState,
    },
    random::{Dist, Law},
};

/// The most visits that are foreseen for one customer at a time, since each takes memory.
const MAX_AHEAD: usize = 8;

impl Plan {
    /// Call it only on a network that stands alone.
    pub(super) fn grant_foresight(&mut self) {
        // A run that strands a customer ends with its last event, and a foreseen leaver has none.
        let may_strand = self.stops_when_drained && self.stations.iter().any(|it| it.may_strand());
        if !self.books.is_single() || !self.handlers.is_empty() || may_strand {
            return;
        }
        let mut feeders = vec![BTreeSet::new(); self.stations.len()];
        for (from, to, _) in self.station_links() {
            feeders[to].insert(from);
        }
        let mut has_source = vec![false; feeders.len()];
        let from_sources = (self.links.iter()).filter(|it| matches!(it.from, Place::Source(_)));
        for to in from_sources.filter_map(|link| self.station_at(&link.to)) {
            has_source[to] = true;
        }
        let foresees = self.able_to_foresee(&feeders);

        // Each foreseeing station either begins a line, or follows the single server that feeds it.
        let (mut lines, mut followers) = (Vec::new(), vec![Vec::new(); feeders.len()]);
        for index in (0..feeders.len()).filter(|&index| foresees[index]) {
            let has_one_feeder = feeders[index].len() == 1 && !has_source[index];
            match feeders[index].first().filter(|_| has_one_feeder) {
                Some(&from) if foresees[from] && self.stations[from].staff.on_duty == 1 => {
                    followers[from].push(index);
                }
                _ => lines.push((index, 0)),
            }
        }
        while let Some((index, place)) = lines.pop() {
            self.stations[index].foresight = Some(Foresight::new(place % MAX_AHEAD != 0));
            lines.extend(followers[index].iter().map(|&next| (next, place + 1)));
        }
        // Customers are numbered as they enter, so a source can lead only if there is no other.
        if let [source] = &mut self.sources[..]
            && let Router::To(Exit::Station(first)) = source.route
            && source.is_simple()
            && foresees[first as usize]
            && feeders[first as usize].is_empty()
        {
            source.leads_to = Some(first);
        }
    }

    /// For each station, given the stations that feed it.
    fn able_to_foresee(&self, feeders: &[BTreeSet<usize>]) -> Vec<bool> {
        let mut foresees = Vec::from_iter(self.stations.iter().map(|station| {
            // Other routes depend on the order of leaving, or on the queues at that time.
            let is_own_choice = matches!(
                station.route,
                Router::To(_) | Router::Chance(_) | Router::Itinerary(_)
            );
            station.plain && !station.may_be_blocked && station.by_class.is_empty() && is_own_choice
        }));
        for compared in self.choices.iter().flatten().filter_map(|it| it.station()) {
            foresees[compared as usize] = false;
        }
        // A foreseen end is scheduled on arriving and not on starting, so it takes another place
        // among ties. That shows where customers merge, and at any station with events of its own.
        let is_traced = self.sources.iter().any(|source| {
            matches!(&source.timing, Timing::Trace { rows, .. }
                if rows.iter().any(|row| row.service.is_some()))
        });
        let may_tie = |station: &StationState| {
            is_traced || station.terms.service.as_deref().is_some_and(repeats_values)
        };
        let minds_ties = |&index: &usize| !foresees[index] || feeders[index].len() > 1;
        let mut minding = Vec::from_iter((0..feeders.len()).filter(minds_ties));
        while let Some(to) = minding.pop() {
            for &from in &feeders[to] {
                if may_tie(&self.stations[from]) && std::mem::take(&mut foresees[from]) {
                    minding.push(from);
                }
            }
        }
        foresees
    }
}

fn repeats_values(dist: &Dist) -> bool {
    let is_discrete = matches!(
        dist.law(),
        Law::Poisson { .. } | Law::Discrete { .. } | Law::Empirical(_) | Law::Sequence(_)
    );
    is_discrete || dist.variance() == 0.0
}
