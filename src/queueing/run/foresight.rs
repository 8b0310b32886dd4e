//! Stations that know a visit's whole course as it begins.
//!
//! With only servers and a first-come line, a service starts when the customer has come and the
//! earliest server is free. So a visit needs no event of its own, only one for reaching the next
//! station, and seldom even that if the customers there can come in no other order. Visits are
//! booked in blocks once the clock has passed them, and a reading adds the rest as far as they
//! have got. Tests hold the results to those of the general steps.

use std::{borrow::Cow, cmp::Reverse, collections::BinaryHeap};

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Engine, Floor, FloorEntity, Outcome, Parts, Step, Visit,
    customer::{Id, Record, Records, State},
    route::Exit,
    station::{Crowd, StationState},
    stats::{Books, Sheet, add},
};
use crate::kernel::{Due, Restored, Sim};

/// Things that are known but not yet booked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Backlog<T> {
    items: Vec<T>,
    /// More than twice what the last clearing kept, so that an item is seldom looked at again.
    full: usize,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            full: 0,
        }
    }
}

impl<T: Copy> Backlog<T> {
    const BLOCK: usize = 64;

    /// Returns whether it is time to clear.
    #[inline(always)]
    fn push(&mut self, item: T) -> bool {
        self.items.push(item);
        self.items.len() >= self.full
    }

    #[inline(always)]
    fn clear(&mut self, mut book: impl FnMut(&T) -> bool) {
        // `retain` would not inline `book`.
        let (items, mut kept) = (&mut self.items[..], 0);
        for place in 0..items.len() {
            let item = items[place];
            if !book(&item) {
                items[kept] = item;
                kept += 1;
            }
        }
        self.items.truncate(kept);
        self.full = 2 * kept + Self::BLOCK;
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }
}

/// The course of a visit. As an event, it says that the visit ends and is to be recorded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Course {
    customer: u64,
    arrived: f64,
    started: f64,
    ended: f64,
}

impl Course {
    /// Books the levels from `since` to `now`, and counts what happens from `from` to `now`.
    #[inline(always)]
    fn book(&self, sheet: &mut Sheet, within: f64, [since, from]: [f64; 2], now: f64) {
        let mut times = [self.arrived, self.started, self.ended];
        let mut counts = [true; 3];
        if self.arrived < from || self.ended > now {
            counts = times.map(|time| (from..=now).contains(&time));
            times = times.map(|time| time.clamp(since, now));
        }
        sheet.arrived += u64::from(counts[0]);
        if counts[1] {
            sheet.count_wait(self.started - self.arrived, within);
        }
        if counts[2] {
            sheet.count_served(self.ended - self.arrived);
        }
        let [arrived, started, ended] = times;
        let areas = [started - arrived, ended - arrived, ended - started, 0.0];
        add(&mut sheet.areas, areas);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Foresight {
    /// All its customers come from one foreseeing server, so they can be taken ahead of the clock.
    pub fed_in_order: bool,
    /// When the earliest server is free, and each other that has been needed. The bits of a time
    /// sort as the time does.
    earliest: f64,
    others: BinaryHeap<Reverse<u64>>,
    /// In the order of arriving, which is also that of starting.
    visits: Backlog<Course>,
    longest_service: f64,
}

impl Foresight {
    pub fn new(fed_in_order: bool) -> Self {
        Self {
            fed_in_order,
            ..Self::default()
        }
    }

    /// Takes the earliest server, and returns when the service starts.
    #[inline(always)]
    fn start(&mut self, servers: u32, arrived: f64, need: f64) -> f64 {
        if self.others.len() + 1 < servers as usize && self.earliest > arrived {
            let busy = std::mem::replace(&mut self.earliest, arrived);
            self.others.push(Reverse(busy.to_bits()));
        }
        let started = later(self.earliest, arrived);
        self.earliest = started + need;
        if let Some(mut next) = self.others.peek_mut()
            && f64::from_bits(next.0) < self.earliest
        {
            self.earliest = f64::from_bits(std::mem::replace(&mut next.0, self.earliest.to_bits()));
        }
        started
    }

    pub fn crowd(&self, now: f64) -> Crowd {
        let visits = &self.visits.items;
        let arrived = visits.partition_point(|visit| visit.arrived <= now);
        let started = visits.partition_point(|visit| visit.started <= now);
        let active = (visits[..started].iter().rev())
            .take_while(|visit| visit.started + self.longest_service > now)
            .filter(|visit| visit.ended > now)
            .count();
        Crowd {
            waiting: (arrived - started) as u32,
            present: (arrived - started + active) as u32,
            active: active as u32,
        }
    }
}

/// One instruction, unlike `f64::max`.
#[inline(always)]
fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl StationState {
    /// Notes a visit, and returns when it ends.
    #[inline(always)]
    fn foresee(
        &mut self,
        sim: &mut Sim,
        record: &mut Record,
        arrived: f64,
        announces: bool,
    ) -> f64 {
        record.enter_circuit(self.circuit);
        let (Some(foresight), Some(service)) = (&mut self.foresight, &mut self.terms.service)
        else {
            unreachable!("the plan gives foresight to stations with a service");
        };
        let mut need = std::mem::replace(&mut record.need, f64::NAN);
        if need.is_nan() {
            need = record.draw_service(service, &self.streams, 0);
        }
        let started = foresight.start(self.staff.on_duty, arrived, need);
        foresight.longest_service = later(foresight.longest_service, need);
        let ended = started + need;
        let is_full = foresight.visits.push(Course {
            customer: record.number,
            arrived,
            started,
            ended,
        });
        if announces {
            let last = foresight.visits.len() - 1;
            announce(sim, self.entity, &foresight.visits.items[last]);
        }
        if is_full {
            let now = sim.now().get();
            book_visits(&mut foresight.visits, &mut self.books, self.within, now);
        }
        ended
    }

    /// The books with all that has happened by `now`.
    pub fn books_at(&self, now: f64) -> Cow<'_, Books> {
        let mut books = Cow::Borrowed(&self.books);
        for visit in self.foresight.iter().flat_map(|it| &it.visits.items) {
            let (sheet, since) = books.to_mut().only();
            visit.book(sheet, self.within, since, now);
        }
        books
    }

    /// Has the visits that are yet to end recorded when they do.
    fn announce_visits(&self, sim: &mut Sim) {
        for visit in self.foresight.iter().flat_map(|it| &it.visits.items) {
            if visit.ended > sim.now().get() {
                announce(sim, self.entity, visit);
            }
        }
    }
}

#[inline(never)]
fn book_visits(visits: &mut Backlog<Course>, books: &mut Books, within: f64, now: f64) {
    let (sheet, since) = books.only();
    visits.clear(|visit| {
        let is_over = visit.ended <= now;
        if is_over {
            visit.book(sheet, within, since, now);
        }
        is_over
    });
}

/// A customer whose time of leaving the network is known.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Leaver {
    time: f64,
    id: Id,
}

impl Leaver {
    #[inline(always)]
    fn book(&self, books: &mut Books, customers: &Records) {
        let (sheet, [_, from]) = books.only();
        if self.time >= from {
            sheet.count_served(self.time - customers[self.id].entered);
        }
    }
}

impl Floor {
    /// Books the leavers who have gone, and frees their records.
    #[inline(never)]
    pub fn book_leavers(&mut self, now: f64) {
        self.leavers.clear(|leaver| {
            let is_gone = leaver.time <= now;
            if is_gone {
                leaver.book(&mut self.books, &self.customers);
                self.customers.free(leaver.id);
            }
            is_gone
        });
    }

    /// The books with all that has happened by `now`, and how many customers have a record but
    /// have left or are yet to come.
    pub fn books_at(&self, now: f64) -> (Cow<'_, Books>, u64) {
        let (mut books, mut absent) = (Cow::Borrowed(&self.books), self.entering(now.next_up()));
        if absent > 0 {
            books.to_mut().only().0.arrived -= absent;
        }
        for leaver in self.leavers.items.iter().filter(|it| it.time <= now) {
            leaver.book(books.to_mut(), &self.customers);
            absent += 1;
        }
        (books, absent)
    }

    /// How many were brought in ahead of the clock, to enter at `time` or later. The books count
    /// them as arrived.
    pub fn entering(&self, time: f64) -> u64 {
        let is_ahead = |it: &&Record| it.state == State::Foreseen && it.entered >= time;
        self.customers.present().filter(is_ahead).count() as u64
    }

    /// When the last of the leavers leaves, or `now` if all have.
    pub fn last_leaving(&self, now: f64) -> f64 {
        self.leavers.items.iter().map(|it| it.time).fold(now, later)
    }
}

impl Engine<'_, '_, '_> {
    /// Takes a customer who comes to a foreseeing station at `time` as far as its way is known.
    #[inline(always)]
    pub(super) fn foresee(&mut self, station: Entity, id: Id, mut time: f64) {
        let (floor, now) = (&mut *self.floor, self.sim.now().get());
        let mut station = self.stations.of(station);
        floor.announces_visits |= floor.sink.is_some();
        let record = &mut floor.customers[id];
        record.state = State::Foreseen;
        loop {
            time = station.foresee(self.sim, record, time, floor.announces_visits);
            let way = station.way_on(record, record.class);
            let exit = way.follow(record, &floor.legs);
            let Ok(Exit::Station(next)) = exit else {
                debug_assert_eq!(exit, Ok(Exit::Leave), "the plan allows no other");
                break;
            };
            station = self.stations.of(floor.stations[next as usize]);
            if !(station.foresight.as_ref()).is_some_and(|it| it.fed_in_order) {
                return self.sim.at(time, station.entity, Step::Reaches(id));
            }
        }
        if floor.leavers.push(Leaver { time, id }) {
            floor.book_leavers(now);
        }
        floor.stop_if_drained(self.sim);
    }
}

#[inline(never)]
fn announce(sim: &mut Sim, station: Entity, course: &Course) {
    sim.at(course.ended, station, *course);
}

/// Gives foreseen visits an event at their end, once there is a table to record them in.
pub fn announce_visits(floor: Res<FloorEntity>, mut parts: Parts) {
    let floor = &mut parts.floors[floor.0];
    // An empty network is left as it is, so that it starts alike with a table and without.
    if floor.sink.is_some() && !floor.announces_visits && floor.customers.len() > 0 {
        floor.announces_visits = true;
        for &station in &floor.stations {
            parts.stations[station].announce_visits(&mut parts.sim);
        }
    }
}

/// The run that was saved may have had no table of visits.
pub fn announce_on_restore(_: On<Restored>, floor: Res<FloorEntity>, parts: Parts) {
    announce_visits(floor, parts);
}

pub fn record_visit(due: Due<Course>, floor: Res<FloorEntity>, mut parts: Parts) -> Result {
    let (floor, course) = (&mut parts.floors[floor.0], due.event);
    let (labels, station) = (&floor.labels, parts.stations[due.target].index);
    let visit = Visit {
        customer: course.customer,
        class: labels.classes.names.first().map(String::as_str),
        station: &labels.stations.names[station as usize],
        outcome: Outcome::Served,
        arrived: course.arrived,
        started: Some(course.started),
        last_started: Some(course.started),
        ended: Some(course.ended),
        left: course.ended,
        interruptions: 0,
    };
    floor.sink.as_mut().map_or(Ok(()), |sink| sink(&visit))
}
