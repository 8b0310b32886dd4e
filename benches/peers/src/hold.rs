//! `hold_N`, with the counters in a plain vector, which is faster than an ixa property.

use ixa::{Context, define_data_plugin};

use crate::spec::Hold;
use crate::{Generator, Timing, execute, exponential, generator};

struct State {
    generator: Generator,
    counters: Vec<u64>,
}

define_data_plugin!(
    Counters,
    State,
    State {
        generator: generator(),
        counters: Vec::new()
    }
);

fn tick(context: &mut Context, entity: usize) {
    let now = context.get_current_time();
    let state = context.get_data_mut(Counters);
    state.counters[entity] += 1;
    let time = now + exponential(&mut state.generator, 1.0);
    context.add_plan(time, move |context| tick(context, entity));
}

pub fn run(hold: &Hold) -> Timing {
    let mut context = Context::new();
    context.get_data_mut(Counters).counters = vec![0; hold.entities];
    for entity in 0..hold.entities {
        let time = exponential(&mut context.get_data_mut(Counters).generator, 1.0);
        context.add_plan(time, move |context| tick(context, entity));
    }
    let mut run_until = |time: f64| {
        context.add_plan(time, Context::abort);
        let elapsed = execute(&mut context);
        (
            elapsed,
            context.get_data(Counters).counters.iter().sum::<u64>(),
        )
    };
    let (_, warm_up_events) = run_until(hold.warm_up_time());
    let (elapsed, all_events) = run_until(hold.end_time());
    hold.check(all_events - warm_up_events);
    // Freeing ten million plans would take longer than the measurement.
    std::mem::forget(context);
    (elapsed, all_events - warm_up_events)
}
