//! A plain station's joining and finishing, with the steps that it needs fused into one pass.
//!
//! With only servers and a first-come line there is nothing to refuse, rank, interrupt or settle.
//! The general steps work on a plain station too, and take over when a customer has an owner or is
//! blocked. A test holds the two to the same results.

use super::{
    Floor, Outcome,
    customer::{Id, State},
    station::StationState,
};
use crate::kernel::Sim;

impl StationState {
    #[inline(always)]
    pub(super) fn join_plainly(&mut self, sim: &mut Sim, floor: &mut Floor, id: Id, ticket: u64) {
        // All are served in this order, so the need can be drawn now, while nothing waits for it.
        if floor.customers[id].need.is_nan() {
            self.draw_need(floor, id);
        }
        let (now, class) = (sim.now().get(), floor.customers[id].class);
        self.present += 1;
        if self.staff.held < self.staff.open {
            self.staff.held += 1;
            self.active += 1;
            self.books.gauge(class).add(now, [0.0, 1.0, 1.0, 0.0]);
            self.begin_plainly(sim, floor, id);
        } else {
            self.waiting += 1;
            self.books.gauge(class).add(now, [1.0, 1.0, 0.0, 0.0]);
            self.line.push_last(ticket, id);
        }
    }

    #[inline(always)]
    fn begin_plainly(&mut self, sim: &mut Sim, floor: &mut Floor, id: Id) {
        let (now, need) = (sim.now().get(), floor.customers[id].need);
        self.time_service(sim, floor, id, need);
        let record = &mut floor.customers[id];
        self.count_wait(record, now);
        (record.state, record.last_started) = (State::Serving, now);
    }

    /// Ends the service and the visit of a customer without an owner, and serves the next.
    #[inline(always)]
    pub(super) fn finish_plainly(&mut self, sim: &mut Sim, floor: &mut Floor, id: Id) {
        let (now, class) = (sim.now().get(), floor.customers[id].class);
        self.present -= 1;
        if let Some(next) = self.line.pop() {
            self.waiting -= 1;
            self.begin_plainly(sim, floor, next);
            let next_class = floor.customers[next].class;
            if next_class == class {
                self.books.gauge(class).add(now, [-1.0, -1.0, 0.0, 0.0]);
            } else {
                self.books.gauge(class).add(now, [0.0, -1.0, -1.0, 0.0]);
                self.books.gauge(next_class).add(now, [-1.0, 0.0, 1.0, 0.0]);
            }
        } else {
            self.staff.held -= 1;
            self.active -= 1;
            self.books.gauge(class).add(now, [0.0, -1.0, -1.0, 0.0]);
        }
        floor.customers[id].ended = now;
        self.close_visit(floor, id, Outcome::Served, now);
    }
}
