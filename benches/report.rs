//! How long the report takes to build from a results folder, at the sizes that could strain it.

use criterion::{Criterion, criterion_group, criterion_main};
use evenfall::{
    experiment::{Experiment, Options},
    model::scenario::Document,
    models::Bundled,
    report::write_html,
};

/// A results folder of stations in line, each of which has two series.
fn results(settings: &str, stations: usize) -> tempfile::TempDir {
    let mut text = format!("({settings}, model: Network(snapshots: 1, stations: {{");
    for at in (0..stations).rev() {
        let to = (at.checked_sub(1)).map_or("Leave".into(), |next| format!("Station(\"{next}\")"));
        text += &format!("\"{at}\": (service: Exponential(mean: 0.8), to: {to}),");
    }
    let door = format!(
        "(interarrival: Exponential(mean: 1), to: Station(\"{}\"))",
        stations - 1
    );
    text += &format!("}}, sources: {{\"door\": {door}}}))");
    let folder = tempfile::tempdir().unwrap();
    let options = Options {
        out: Some(folder.path().to_owned()),
        ..Options::default()
    };
    let experiment = Experiment::<Bundled>::new(Document::parse("line.ron", &text).unwrap());
    experiment.unwrap().run(&options).unwrap();
    folder
}

fn report(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("report");
    group.sample_size(10);
    for (name, settings, stations) in [
        ("tiny", "replications: 5, until: 50", 1),
        ("a million points", "until: 500000", 1),
        ("1,000 stations", "replications: 2, until: 100", 1000),
        ("100,000 replications", "replications: 100000, until: 4", 1),
    ] {
        let mut folder = None;
        group.bench_function(name, |bencher| {
            let folder = folder.get_or_insert_with(|| results(settings, stations));
            bencher.iter(|| write_html(folder.path()).unwrap());
        });
    }
    group.finish();
}

criterion_group!(benches, report);
criterion_main!(benches);
