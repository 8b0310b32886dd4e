//! What a visit costs: in the shipped scenarios, and as stations, servers and queues grow.

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use evenfall::{model::scenario::Document, models::network::Network, prelude::*};

/// Times a run and the reading of its results, per visit. Building it is left out.
fn time(criterion: &mut Criterion, name: &str, document: Document) {
    let scenario = document.scenario::<Network>().unwrap();
    let (mut network, mut setup) = (scenario.model, Setup::default());
    setup.until = scenario.until.map(Time::from);
    network.prepare(&mut setup).unwrap();
    let build = || {
        let mut sim = network.simulation(Seed::new(1)).unwrap();
        setup.until.map(|time| sim.stop_at(time));
        sim
    };
    let run = |sim: &mut Simulation| {
        sim.run().unwrap();
        sim.results().unwrap()
    };
    let results = run(&mut build());
    let stations = network.plan().unwrap().stations();
    let visits: f64 = (stations.filter_map(|name| results[&format!("{name}.arrived")])).sum();
    (criterion.benchmark_group("networks"))
        .sample_size(10)
        .throughput(Throughput::Elements(visits as u64))
        .bench_function(name, |bencher| {
            bencher.iter_batched_ref(build, run, BatchSize::PerIteration)
        });
}

fn network(source: &str, stations: &str) -> Document {
    let sources = format!(r#"sources: {{"in": ({source})}}"#);
    let text = format!("(model: Network({sources}, stations: {{{stations}}}))");
    Document::parse("bench.ron", &text).unwrap()
}

fn assets(criterion: &mut Criterion) {
    for name in ["call_centre", "treatment_centre", "production_line"] {
        let path = format!("{}/assets/{name}.ron", env!("CARGO_MANIFEST_DIR"));
        time(criterion, name, Document::open(path).unwrap());
    }
}

fn growth(criterion: &mut Criterion) {
    const VISITS: u32 = 2_000_000;
    let poisson = |load: f64, to: &str| {
        format!(
            "interarrival: Exponential(mean: {}), limit: {VISITS}, to: {to}",
            1.0 / load
        )
    };
    let (first, service) = (r#"Station("0")"#, "service: Exponential(mean: 1)");
    for count in [1, 100, 10_000] {
        let load = 0.8 * f64::from(count);
        let names = Vec::from_iter((0..count).map(|it| it.to_string()));
        let stations = String::from_iter(names.iter().map(|it| format!("{it:?}: ({service}),")));
        let document = network(&poisson(load, &format!("InTurn({names:?})")), &stations);
        time(criterion, &format!("stations/{count}"), document);
        let station = format!(r#""0": (servers: {count}, {service})"#);
        time(
            criterion,
            &format!("servers/{count}"),
            network(&poisson(load, first), &station),
        );
    }
    // All come at once, and nearly all give up.
    for count in [100, 10_000, 1_000_000] {
        let source = format!(
            "interarrival: Constant(50), batch: Constant({count}), limit: 1e6, to: {first}"
        );
        let station = format!(r#""0": ({service}, patience: Exponential(mean: 1))"#);
        time(
            criterion,
            &format!("reneging/{count}"),
            network(&source, &station),
        );
    }
}

criterion_group!(benches, assets, growth);
criterion_main!(benches);
