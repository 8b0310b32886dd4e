//! `ByEntity` finds and marks what a query would.

use evenfall::{kernel::Cause, prelude::*};

#[derive(Component, Debug, PartialEq)]
struct Stock(u32);

#[derive(Component)]
struct Elsewhere;

#[derive(Clone, Debug)]
enum Request {
    CopyFrom(Entity),
    Grow,
}

fn handle(due: Due<Request>, mut stocks: ByEntity<Stock>, mut commands: Commands) {
    match due.event {
        Request::CopyFrom(other) => stocks[due.target].0 = stocks[other].0 + 1,
        Request::Grow => commands.spawn_batch((0..10_000).map(Stock)),
    }
}

#[test]
fn it_reaches_every_table_as_tables_grow_and_marks_only_what_it_changes() {
    let mut sim = Simulation::new(Seed::new(1));
    sim.add_handler(handle);
    let [a, read] = [sim.spawn(Stock(1)), sim.spawn(Stock(20))];
    let b = sim.spawn((Stock(0), Elsewhere));
    let plain = sim.world_mut().spawn(Stock(0)).id();
    let changed = sim.counter("changed");
    let count = move |stocks: Query<(), Changed<Stock>>, mut sim: Sim| {
        sim.count(changed, stocks.count() as u64);
    };
    sim.schedule_group(When::at(0).every(9), count);
    sim.at(1, plain, Request::CopyFrom(read));
    sim.at(2, MODEL, Request::Grow);
    sim.at(3, plain, Request::CopyFrom(plain));
    sim.at(4, b, Request::CopyFrom(plain));
    sim.at(5, a, Request::CopyFrom(b));
    sim.run_until(9).unwrap();
    assert_eq!(sim.world().get(a), Some(&Stock(24)));
    assert_eq!(sim.measures()[changed], 4 + 10_000 + 3);
}

#[test]
fn an_entity_without_the_component_fails_the_run() {
    let mut sim = Simulation::new(Seed::new(1));
    sim.add_handler(handle);
    let (stocked, bare) = (sim.spawn(Stock(1)), sim.spawn(Elsewhere));
    sim.at(1, bare, Request::CopyFrom(stocked));
    let cause = sim.run().unwrap_err().cause;
    assert!(
        matches!(&cause, Cause::Panicked(it) if it.ends_with("Stock`")),
        "{cause:?}"
    );
}

#[test]
#[should_panic(expected = "another parameter that reaches")]
fn it_cannot_share_its_component_with_a_query() {
    let both = |_: Due<Request>, _: Query<&Stock>, _: ByEntity<Stock>| {};
    Simulation::new(Seed::new(1)).add_handler(both);
}

#[test]
fn an_exclusive_handler_sees_each_change_once_but_not_its_own() {
    let mut sim = Simulation::new(Seed::new(1));
    let (shop, seen) = (sim.spawn(Stock(0)), sim.counter("seen"));
    sim.add_handler(move |_: Due<Request>, world: &mut World| {
        let mut stock = world.get_mut::<Stock>(shop).unwrap();
        let changed = stock.is_changed();
        stock.0 += 1;
        Sim::of(world).count(seen, changed.into());
    });
    sim.schedule_group(When::at(2.5), move |mut stocks: ByEntity<Stock>| {
        stocks[shop].0 = 0
    });
    (1..=5).for_each(|time| sim.at(time, MODEL, Request::Grow));
    sim.run().unwrap();
    assert_eq!(sim.measures()[seen], 2);
}
