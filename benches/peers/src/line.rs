//! `mm1` and `tandem`. The single queue has handlers of its own: they capture nothing, so ixa
//! need not allocate for their plans.

use std::collections::VecDeque;

use ixa::{Context, define_data_plugin};

use crate::spec::{Line, MM1, TANDEM};
use crate::{Generator, Timing, execute, exponential, generator};

struct State {
    generator: Generator,
    /// Per station, when each customer there entered the line. The first is in service.
    queues: Vec<VecDeque<f64>>,
    arrived: u64,
    finished: u64,
    total_time: f64,
}

define_data_plugin!(
    Queues,
    State,
    State {
        generator: generator(),
        queues: Vec::new(),
        arrived: 0,
        finished: 0,
        total_time: 0.0
    }
);

/// Each method returns the delay to the event that it causes, if it causes one.
impl State {
    fn arrive(&mut self, line: Line) -> Option<f64> {
        self.arrived += 1;
        (self.arrived < line.customers)
            .then(|| exponential(&mut self.generator, 1.0 / line.arrival_rate))
    }

    fn join(&mut self, line: Line, station: usize, entered: f64) -> Option<f64> {
        let queue = &mut self.queues[station];
        queue.push_back(entered);
        (queue.len() == 1).then(|| exponential(&mut self.generator, 1.0 / line.service_rate))
    }

    /// Also returns when the customer who was served entered the line.
    fn finish(&mut self, line: Line, station: usize, now: f64) -> (f64, Option<f64>) {
        let queue = &mut self.queues[station];
        let entered = queue.pop_front().expect("someone is in service");
        if station + 1 == line.stations {
            self.finished += 1;
            self.total_time += now - entered;
        }
        let service = || exponential(&mut self.generator, 1.0 / line.service_rate);
        (entered, (!queue.is_empty()).then(service))
    }
}

fn after(context: &mut Context, delay: Option<f64>, plan: impl FnOnce(&mut Context) + 'static) {
    if let Some(delay) = delay {
        context.add_plan(context.get_current_time() + delay, plan);
    }
}

fn run(line: Line, first_arrival: fn(&mut Context)) -> Timing {
    let mut context = Context::new();
    context.get_data_mut(Queues).queues = vec![VecDeque::new(); line.stations];
    context.add_plan(0.0, first_arrival);
    let elapsed = execute(&mut context);
    let state = context.get_data(Queues);
    line.check(state.finished, state.total_time / state.finished as f64);
    (elapsed, line.visits())
}

pub fn single() -> Timing {
    fn arrive(context: &mut Context) {
        let now = context.get_current_time();
        let state = context.get_data_mut(Queues);
        let (gap, service) = (state.arrive(MM1), state.join(MM1, 0, now));
        after(context, gap, arrive);
        after(context, service, finish);
    }
    fn finish(context: &mut Context) {
        let now = context.get_current_time();
        let (_, service) = context.get_data_mut(Queues).finish(MM1, 0, now);
        after(context, service, finish);
    }
    run(MM1, arrive)
}

pub fn tandem() -> Timing {
    fn arrive(context: &mut Context) {
        let now = context.get_current_time();
        let state = context.get_data_mut(Queues);
        let (gap, service) = (state.arrive(TANDEM), state.join(TANDEM, 0, now));
        after(context, gap, arrive);
        after(context, service, |context| finish(context, 0));
    }
    fn finish(context: &mut Context, station: usize) {
        let now = context.get_current_time();
        let state = context.get_data_mut(Queues);
        let (entered, service) = state.finish(TANDEM, station, now);
        let next = station + 1;
        let onward = if next < TANDEM.stations {
            state.join(TANDEM, next, entered)
        } else {
            None
        };
        after(context, service, move |context| finish(context, station));
        after(context, onward, move |context| finish(context, next));
    }
    run(TANDEM, arrive)
}
