//! Joining and finishing at a plain station with one set of statistics, each fused into one pass.
//!
//! With only servers and a first-come line there is nothing to refuse, rank, interrupt or settle.
//! Each function finds all that it will change before it changes anything, so that no look-up has
//! to be repeated. The general steps work on such a station too, and take over when a customer has
//! an owner or can be blocked. A test holds the two to the same results.

use bevy_ecs::entity::Entity;

use super::{
    Floor, Outcome, Step,
    customer::{Id, Record, State},
    line::Rank,
    station::StationState,
};
use crate::kernel::{Sim, When};

impl StationState {
    #[inline(always)]
    pub(super) fn join_fused(&mut self, sim: &mut Sim, record: &mut Record, id: Id, ticket: u64) {
        let (now, entity) = (sim.now().get(), self.entity);
        let is_free = self.staff.held < self.staff.open;
        record.arrive(self.index, self.circuit, 0, now);
        record.rank = Rank::in_turn(ticket, id);
        // All are served in this order, so the need can be drawn now, while nothing waits for it.
        if let Some(service) = &mut self.terms.service
            && record.need.is_nan()
        {
            record.draw_need(service, &self.streams.services);
        }
        let (sheet, gauge) = self.books.only();
        sheet.arrived += 1;
        self.present += 1;
        if is_free {
            self.staff.held += 1;
            self.active += 1;
            gauge.add(now, [0.0, 1.0, 1.0, 0.0]);
            sheet.count_wait(0.0, self.within);
            record.begin_fused(sim, entity, id);
        } else {
            self.waiting += 1;
            gauge.add(now, [1.0, 1.0, 0.0, 0.0]);
            self.line.push_last(ticket, id);
        }
    }

    /// Ends the service and the visit of a customer without an owner, and serves the next.
    #[inline(always)]
    pub(super) fn finish_fused(&mut self, sim: &mut Sim, floor: &mut Floor, id: Id) {
        let (now, is_recorded) = (sim.now().get(), floor.sink.is_some());
        let (sheet, gauge) = self.books.only();
        let records = floor.customers.all();
        let record = &mut records[id as usize];
        (record.ended, record.need) = (now, f64::NAN);
        sheet.completed += 1;
        sheet.stay.record(now - record.arrived);
        self.present -= 1;
        if let Some(next) = self.line.pop() {
            let record = &mut records[next as usize];
            self.waiting -= 1;
            gauge.add(now, [-1.0, -1.0, 0.0, 0.0]);
            sheet.count_wait(now - record.arrived, self.within);
            record.begin_fused(sim, self.entity, next);
        } else {
            self.staff.held -= 1;
            self.active -= 1;
            gauge.add(now, [0.0, -1.0, -1.0, 0.0]);
        }
        if is_recorded {
            floor.write_visit(id, Outcome::Served, now);
        }
    }
}

impl Record {
    #[inline(always)]
    fn begin_fused(&mut self, sim: &mut Sim, station: Entity, id: Id) {
        let now = sim.now().get();
        (self.state, self.started, self.last_started) = (State::Serving, now, now);
        match self.owner {
            None => sim.after(self.need, station, Step::Finish(id)),
            Some(_) => self.timer = sim.schedule(When::after(self.need), station, Step::Finish(id)),
        }
    }
}
