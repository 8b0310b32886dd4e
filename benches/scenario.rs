//! Reading scenario files, small and large, and overriding them.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use evenfall::model::scenario::Document;
use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Deserialize)]
#[expect(dead_code, reason = "only read into")]
enum Model {
    Network { stations: IndexMap<String, Station> },
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "only read into")]
struct Station {
    servers: u32,
    service: Service,
    to: Option<Route>,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "only read into")]
enum Service {
    Gamma { mean: f64, sd: f64 },
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "only read into")]
enum Route {
    Chance(IndexMap<String, f64>),
}

fn network(stations: usize) -> String {
    let station = |index: usize| {
        let (service, next) = ("Gamma(mean: 4.0, sd: 2.5)", (index + 1) % stations);
        format!(
            "\"s{index}\": (servers: 2, service: {service}, to: Chance({{\"s{next}\": 0.3}})),\n"
        )
    };
    let stations: String = (0..stations).map(station).collect();
    format!("(until: 1000, model: Network(stations: {{\n{stations}}}))")
}

fn scenarios(criterion: &mut Criterion) {
    for stations in [2, 10_000] {
        let text = network(stations);
        let parse = || Document::parse("network.ron", &text).unwrap();
        criterion.bench_function(&format!("scenario/read/{stations}"), |bencher| {
            bencher.iter(|| parse().scenario::<Model>().unwrap());
        });
        let id = BenchmarkId::new("scenario/override", stations);
        criterion.bench_with_input(id, &parse(), |bencher, document| {
            bencher.iter(|| document.clone().set("model.stations.s1.servers=3").unwrap());
        });
    }
}

criterion_group!(benches, scenarios);
criterion_main!(benches);
