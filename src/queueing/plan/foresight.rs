//! Finds the stations that can [foresee](crate::queueing::run::foresight) their visits.

use super::{Place, Plan};
use crate::queueing::run::{
    foresight::Foresight,
    route::{Exit, Router},
};

/// The most visits that are foreseen for one customer at a time, since each takes memory.
const MAX_AHEAD: usize = 8;

/// Where a station's customers come from.
#[derive(Clone, Copy, PartialEq)]
enum Feed {
    None,
    Station(usize),
    Source,
    Several,
}

impl Plan {
    /// Call it only on a network that stands alone.
    pub(super) fn grant_foresight(&mut self) {
        if !self.books.is_single() || !self.handlers.is_empty() {
            return;
        }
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
        let mut feeds = vec![Feed::None; self.stations.len()];
        for link in &self.links {
            if let Some(to) = self.station_at(&link.to) {
                let feed = (self.station_at(&link.from)).map_or(Feed::Source, Feed::Station);
                let is_only = [Feed::None, feed].contains(&feeds[to]);
                feeds[to] = if is_only { feed } else { Feed::Several };
            }
        }
        // Each foreseeing station either begins a line, or follows the single server that feeds it.
        let (mut lines, mut followers) = (Vec::new(), vec![Vec::new(); feeds.len()]);
        for index in (0..feeds.len()).filter(|&index| foresees[index]) {
            match feeds[index] {
                Feed::Station(from) if foresees[from] && self.stations[from].staff.on_duty == 1 => {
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
            && feeds[first as usize] == Feed::Source
        {
            source.leads_to = Some(first);
        }
    }

    pub(super) fn station_at(&self, place: &Place) -> Option<usize> {
        match place {
            Place::Station(name) => self.labels.stations.find(name).map(|it| it as usize),
            _ => None,
        }
    }
}
