//! The one handler of a network, and the moves that reach from one station to another.

use bevy_ecs::{prelude::*, system::SystemParam};
use serde::{Deserialize, Serialize};

use super::{
    Customer, Floor, Left, Outcome, QueueError,
    arrivals::SourceState,
    customer::{Id, Record, State},
    deadlock::Node,
    line::Rank,
    pool::PoolState,
    route::{Exit, Way},
    station::StationState,
};
use crate::{
    kernel::{ByEntity, Due, Sim},
    queueing::Interrupt,
};

/// An event of a source, a station or, for a new period, the model.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Step {
    Arrival,
    Finish(Id),
    ShareEnds,
    GiveUp(Id),
    Escalate(Id),
    ShiftChanges,
    Fails(u32),
    Repaired(u32),
    NewPeriod,
}

#[derive(SystemParam)]
pub struct Parts<'w, 's> {
    pub sim: Sim<'w, 's>,
    pub floor: ResMut<'w, Floor>,
    pub stations: ByEntity<'w, 's, StationState>,
    pub pools: ByEntity<'w, 's, PoolState>,
}

impl<'w, 's> Parts<'w, 's> {
    #[inline(always)]
    pub fn engine(&mut self) -> Engine<'_, 'w, 's> {
        Engine {
            sim: &mut self.sim,
            floor: &mut self.floor,
            stations: Stations(&mut self.stations),
            pools: Pools(&mut self.pools),
        }
    }
}

pub struct Engine<'a, 'w, 's> {
    pub(super) sim: &'a mut Sim<'w, 's>,
    pub(super) floor: &'a mut Floor,
    pub(super) stations: Stations<'a, 'w, 's>,
    pub(super) pools: Pools<'a, 'w, 's>,
}

pub struct Stations<'a, 'w, 's>(&'a mut ByEntity<'w, 's, StationState>);

impl Stations<'_, '_, '_> {
    #[inline(always)]
    pub fn of(&mut self, entity: Entity) -> &mut StationState {
        &mut self.0[entity]
    }

    #[inline(always)]
    pub fn at(&mut self, floor: &Floor, index: u32) -> &mut StationState {
        self.of(floor.stations[index as usize])
    }
}

pub struct Pools<'a, 'w, 's>(&'a mut ByEntity<'w, 's, PoolState>);

impl Pools<'_, '_, '_> {
    pub fn at(&mut self, floor: &Floor, index: u32) -> &mut PoolState {
        &mut self.0[floor.pools[index as usize]]
    }
}

/// Small enough to be inlined, so that its parameters are never copied.
#[inline(always)]
pub fn handle(due: Due<Step>, mut parts: Parts, mut sources: ByEntity<SourceState>) -> Result {
    let mut engine = parts.engine();
    match due.event {
        Step::Arrival => engine.arrival(&mut sources[due.target], due.target),
        Step::Finish(id) => engine.finish(due.target, id),
        step => engine.rarer(due.target, step),
    }
    engine.conclude()
}

impl Engine<'_, '_, '_> {
    #[inline(never)]
    fn rarer(&mut self, target: Entity, step: Step) {
        if let Step::NewPeriod = step {
            return self.begin_period();
        }
        let station = self.stations.of(target);
        let index = station.index;
        match step {
            Step::ShareEnds => {
                let sharing = station.sharing.as_mut().expect("it is shared");
                let id = sharing.next_to_end(self.sim.now().get());
                self.finish(target, id);
            }
            Step::GiveUp(id) => self.give_up(index, id),
            Step::Escalate(id) => station.escalate(self.sim, self.floor, id),
            Step::ShiftChanges => self.change_shift(index),
            Step::Fails(server) | Step::Repaired(server) => self.change_server(index, server),
            Step::Arrival | Step::Finish(_) | Step::NewPeriod => unreachable!("handled before"),
        }
    }

    /// Makes a record for a newcomer, unless there are too many.
    #[inline(always)]
    pub(super) fn enter(&mut self, customer: Customer) -> Option<Id> {
        let floor = &mut *self.floor;
        let Some(id) = floor.customers.take(floor.max_customers) else {
            floor.chores().crowded = true;
            return None;
        };
        floor.numbers += u64::from(customer.number.is_none());
        floor.books.current(customer.class).arrived += 1;
        let record = &mut floor.customers[id];
        record.number = customer.number.unwrap_or(floor.numbers);
        (record.key, record.owner) = (customer.key, customer.owner);
        (record.class, record.entry_class) = (customer.class, customer.class);
        (record.entered, record.entry_page) = (self.sim.now().get(), floor.books.page());
        record.need = customer.service.unwrap_or(f64::NAN);
        (record.services, record.attempts, record.leg) = (0, 0, None);
        Some(id)
    }

    /// Takes a customer who holds no server to `exit`, and returns whether it was let in. `after`
    /// is how its last visit ended, if it has made one.
    #[inline(always)]
    pub(super) fn go(&mut self, id: Id, exit: Exit, after: Option<Outcome>) -> bool {
        let (outcome, handler) = match exit {
            Exit::Station(index) | Exit::Gated(index) => {
                let expected = matches!((exit, after), (Exit::Gated(_), Some(Outcome::Served)));
                let station = self.stations.at(self.floor, index);
                match station.join(self.sim, self.floor, id, expected) {
                    Ok(()) => return true,
                    Err(outcome) => (outcome, None),
                }
            }
            Exit::Leave => (after.unwrap_or(Outcome::Served), None),
            Exit::Handler(handler) => (after.unwrap_or(Outcome::Served), Some(handler)),
        };
        self.leave(id, outcome, handler);
        outcome == Outcome::Served
    }

    /// The one way out of the network.
    #[inline(always)]
    pub(super) fn leave(&mut self, id: Id, outcome: Outcome, handler: Option<u32>) {
        let (floor, now) = (&mut *self.floor, self.sim.now().get());
        let record = &floor.customers[id];
        let stay = now - record.entered;
        (floor.books).count_end(record.entry_page, record.entry_class, outcome, stay);
        if handler.is_some() || record.owner.is_some() || !record.kept.is_empty() {
            self.part_with(id, outcome, handler);
        }
        self.floor.customers.free(id);
        self.floor.stop_if_drained(self.sim);
    }

    #[inline(never)]
    fn part_with(&mut self, id: Id, outcome: Outcome, handler: Option<u32>) {
        self.give_back(id, |_| true);
        let record = &self.floor.customers[id];
        if let Some(ties) = (record.owner).and_then(|owner| self.floor.ties.get_mut(&owner)) {
            ties.customers.remove(&id);
        }
        let handler = handler.map(|handler| self.floor.handlers[handler as usize]);
        let owner = record.owner.filter(|_| outcome != Outcome::Withdrawn);
        let Some(target) = handler.or(owner) else {
            return;
        };
        let left = Left {
            customer: Customer {
                number: Some(record.number),
                class: record.class,
                owner: record.owner,
                ..Customer::new(record.key.child(0.0, 0))
            },
            outcome,
            time_in_system: self.sim.now().get() - record.entered,
        };
        self.sim.after(0.0, target, left);
    }

    #[inline(never)]
    fn finish(&mut self, entity: Entity, id: Id) {
        let (station, floor) = (self.stations.of(entity), &mut *self.floor);
        let record = &mut floor.customers[id];
        if !station.plain || station.may_be_blocked || record.owner.is_some() {
            return self.finish_with_features(entity, id);
        }
        let way = station.way_on(record, record.class);
        station.finish_plainly(self.sim, floor, id);
        let exit = self.resolve(way, id);
        self.go(id, exit, Some(Outcome::Served));
    }

    #[inline(never)]
    fn finish_with_features(&mut self, entity: Entity, id: Id) {
        let (station, now) = (self.stations.of(entity), self.sim.now().get());
        station.stop(self.sim, &self.floor.customers[id]);
        (self.floor.customers).each_member(id, |member| member.ended = now);
        let way = station.choose_way(self.floor, id);
        if !station.needs.is_empty() {
            self.release_needs(id, true);
        }
        self.unload(id, way);
    }

    /// Moves on a served customer and then the rest of its batch, until one is blocked.
    fn unload(&mut self, id: Id, way: Way) {
        let mut next = Some((id, way));
        while let Some((id, way)) = next {
            let exit = self.resolve(way, id);
            if let Exit::Gated(index) = exit {
                let ahead = self.stations.at(self.floor, index);
                if ahead.is_full() || !ahead.entrants.is_empty() {
                    return self.block(id, exit, index);
                }
            }
            next = self.move_on(id, exit);
        }
    }

    /// Returns the next of the batch, if any, who now holds the server.
    pub(super) fn move_on(&mut self, id: Id, exit: Exit) -> Option<(Id, Way)> {
        let station = (self.stations).at(self.floor, self.floor.customers[id].station);
        let (outcome, follower) = station.depart(self.sim, self.floor, id);
        let next = follower.map(|next| (next, station.choose_way(self.floor, next)));
        if !station.releases.is_empty() && !self.floor.customers[id].kept.is_empty() {
            let releases = station.releases.clone();
            self.give_back(id, |pool| releases.contains(&pool));
        }
        self.go(id, exit, Some(outcome));
        next
    }

    fn block(&mut self, id: Id, exit: Exit, ahead: u32) {
        let rank = Rank {
            ticket: self.floor.ticket(),
            id,
            ..Rank::default()
        };
        self.stations.at(self.floor, ahead).entrants.push(rank);
        let station = (self.stations).at(self.floor, self.floor.customers[id].station);
        let record = &mut self.floor.customers[id];
        (record.state, record.rank) = (State::Blocked(exit), rank);
        station.blocked.insert(rank);
        station.books.sheet(record.page, record.class).blocked += 1;
        (station.books.gauge(record.class)).add(self.sim.now().get(), [0.0, 0.0, 0.0, 1.0]);
        station.unsettle(self.floor);
    }

    /// Lets a blocked customer go to `exit`. It has been taken from among the entrants.
    pub(super) fn unblock(&mut self, id: Id, exit: Exit) {
        let record = &self.floor.customers[id];
        let station = self.stations.at(self.floor, record.station);
        station.blocked.remove(&record.rank);
        (station.books.gauge(record.class)).add(self.sim.now().get(), [0.0, 0.0, 0.0, -1.0]);
        if let Some((next, way)) = self.move_on(id, exit) {
            self.unload(next, way);
        }
    }

    fn give_up(&mut self, index: u32, id: Id) {
        let station = self.stations.at(self.floor, index);
        station.abandon(self.sim, self.floor, id, Outcome::Reneged);
        let record = &mut self.floor.customers[id];
        let draws = (station.streams.reneging.occasion(record.attempt())).draws(record.key);
        let way = station.reneged_to.choose(record.class, || draws);
        record.attempts = record.attempts.wrapping_add(1);
        if !matches!(way, Way::To(exit) if exit.station() == Some(index)) {
            record.leg = None;
        }
        let exit = self.resolve(way, id);
        self.go(id, exit, Some(Outcome::Reneged));
    }

    /// Ends a spell of service early, and frees its server and units.
    pub(super) fn interrupt(&mut self, id: Id, how: Interrupt) {
        self.release_needs(id, false);
        let station = (self.stations).at(self.floor, self.floor.customers[id].station);
        station.pause(self.sim, self.floor, id, how);
    }

    /// Does all that the event has left to do.
    #[inline(always)]
    pub fn conclude(&mut self) -> Result {
        match self.floor.chores.any {
            true => self.do_chores(),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn do_chores(&mut self) -> Result {
        loop {
            while let Some(index) = self.floor.chores.unsettled.pop_front() {
                self.settle(index);
            }
            // Units go to the best claim only once every station has made its own.
            if !self.grant_next() {
                break;
            }
        }
        while let Some(suspect) = self.floor.chores.suspects.pop() {
            if let Some(cycle) = self.deadlock_at(suspect) {
                self.floor.chores.suspects.clear();
                self.floor.fail(QueueError::Deadlock { cycle });
            }
        }
        if std::mem::take(&mut self.floor.chores.crowded) {
            self.report_crowd();
        }
        self.floor.chores.any = false;
        self.floor.chores.failure.take().map_or(Ok(()), Err)
    }

    #[cold]
    fn report_crowd(&mut self) {
        let (present, index) = (0..self.floor.stations.len() as u32)
            .map(|index| (self.stations.at(self.floor, index).present, index))
            .max()
            .expect("the customers are somewhere");
        self.floor.fail(QueueError::TooManyCustomers {
            limit: self.floor.max_customers,
            station: self.floor.station_name(index),
            present,
        });
    }

    /// Serves all who can be served, and lets in the blocked for whom there is room.
    fn settle(&mut self, index: u32) {
        let now = self.sim.now().get();
        let mut station = self.stations.at(self.floor, index);
        let claimant = loop {
            let mut claimant = None;
            while let Some(first) = station.next_in_line() {
                if station.staff.held >= station.staff.open {
                    let Some((victim, how)) = station.victim_of(first, self.floor, now) else {
                        break;
                    };
                    self.interrupt(victim, how);
                    station = self.stations.at(self.floor, index);
                } else if station.needs.is_empty() {
                    station.serve(self.sim, self.floor, first);
                } else {
                    claimant = Some(first);
                    break;
                }
            }
            let entrant = (!station.entrants.is_empty() && !station.is_full())
                .then(|| station.entrants.pop());
            let Some(Some(entrant)) = entrant else {
                break claimant;
            };
            self.unblock(entrant, Exit::Gated(index));
            station = self.stations.at(self.floor, index);
        };
        station.unsettled = false;
        if station.sharing.is_some() {
            station.reshare(self.sim);
        }
        if station.may_deadlock && (claimant.is_some() || !station.blocked.is_empty()) {
            self.floor.chores.suspects.push(Node::Station(index));
        }
        if !station.needs.is_empty() {
            self.claim_for(index, claimant);
        }
    }
}

impl StationState {
    /// The service that `first` may take over. One in overtime has no server to hand on.
    fn victim_of(&self, first: Rank, floor: &Floor, now: f64) -> Option<(Id, Interrupt)> {
        let (how, victim) = (self.preempt?, self.serving.last()?);
        (self.staff.held == self.staff.open
            && first.priority < victim.priority
            && !self.ends_now(&floor.customers[victim.id], now))
        .then_some((victim.id, how))
    }

    /// Draws the class and the route that follow a service.
    fn choose_way(&mut self, floor: &mut Floor, id: Id) -> Way {
        let record = &mut floor.customers[id];
        let draws = || (self.streams.classes.occasion(record.services)).draws(record.key);
        record.next_class = (self.term(record.class, |terms| &terms.becomes))
            .and_then(|becomes| becomes.pick(draws))
            .unwrap_or(record.class);
        match record.withdrawn {
            true => Way::To(Exit::Leave),
            false => self.way_on(record, record.next_class),
        }
    }

    /// Draws the route that follows a service, and so moves the customer on to its next draws.
    #[inline(always)]
    fn way_on(&mut self, record: &mut Record, class: u16) -> Way {
        let (service, key) = (record.services, record.key);
        (record.services, record.attempts) = (service.wrapping_add(1), 0);
        match record.leg {
            Some(leg) => Way::Leg(leg),
            None => (self.route).choose(class, || self.streams.routes.occasion(service).draws(key)),
        }
    }

    /// Ends the visit of a customer who holds a server. The server passes to the next of its
    /// batch, who is returned, or else takes the next in line.
    fn depart(&mut self, sim: &mut Sim, floor: &mut Floor, id: Id) -> (Outcome, Option<Id>) {
        let (now, record) = (sim.now().get(), &mut floor.customers[id]);
        let outcome = match std::mem::take(&mut record.withdrawn) {
            true => Outcome::Withdrawn,
            false => Outcome::Served,
        };
        self.present -= 1;
        (self.books.gauge(record.class)).add(now, [0.0, -1.0, 0.0, 0.0]);
        self.close_visit(floor, id, outcome, now);
        let record = &mut floor.customers[id];
        if outcome == Outcome::Served {
            record.class = record.next_class;
        }
        let follower = record.follower.take();
        if let Some(next) = follower {
            floor.customers[next].crew = floor.customers[id].crew;
        } else {
            self.vacate(record, now);
            if self.prompt
                && self.staff.held < self.staff.open
                && let Some(next) = self.line.pop()
            {
                self.begin(sim, floor, next);
            }
        }
        self.unsettle(floor);
        (outcome, follower)
    }
}
