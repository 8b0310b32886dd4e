//! Scenarios, sweeps and uncertain parameters.

use evenfall::experiment::Selection;

use super::*;

const BASE: &str = "replications: 8, until: 300, model: (every: 100, offers: true)";

fn values(summary: &Summary, path: &str) -> Vec<f64> {
    summary
        .points
        .iter()
        .map(|point| point.values[path].as_f64().unwrap())
        .collect()
}

#[test]
fn differences_are_paired_on_common_random_numbers() {
    let summary = run(&format!(
        r#"{BASE}, scenarios: {{"same": (), "faster": (set: {{"model.service": 0.95}})}}"#
    ));
    for name in ["wait", "quick", "served"] {
        let same = find(&summary.differences, "same", name);
        assert_eq!((same.mean, same.half_width), (Some(0.0), Some(0.0)));
    }
    let [base, faster] = ["baseline", "faster"].map(|it| find(&summary.measures, it, "wait"));
    let gain = find(&summary.differences, "faster", "wait");
    assert!((gain.mean.unwrap() - (faster.mean.unwrap() - base.mean.unwrap())).abs() < 1e-12);
    assert!(gain.mean.unwrap() + gain.half_width.unwrap() < 0.0);
    assert!(gain.half_width.unwrap() < base.half_width.unwrap() / 3.0);
}

#[test]
fn a_follower_gets_what_its_own_baseline_left() {
    let keys = format!(
        r#"{BASE}, sweep: {{"until": [100, 200]}},
        scenarios: {{"other": (), "reform": (set: {{"model.gap": 4}}, follows_baseline: true)}}"#
    );
    let summary = run(&keys);
    for point in ["(until=100)", "(until=200)"] {
        let left = find(&summary.measures, &format!("baseline {point}"), "served");
        let handed = find(&summary.measures, &format!("reform {point}"), "handed");
        assert_eq!(
            (handed.mean, handed.half_width),
            (left.mean, left.half_width)
        );
    }
    assert_eq!(
        summary
            .measures
            .iter()
            .filter(|it| it.name == "handed")
            .count(),
        2
    );

    let name = "reform (until=200)";
    let only = Selection {
        scenario: Some(name.into()),
        replication: Some(1),
    };
    let alone = run_with(&keys, Options { only, ..threads(1) })
        .unwrap()
        .summary;
    let (_, mut built) = experiment(&keys)
        .unwrap()
        .simulation(Some(name), 1, |_| ())
        .unwrap();
    let served = run("until: 200, model: (every: 100)").measures[2].mean;
    assert_eq!(find(&alone.measures, name, "handed").mean, served);
    assert_eq!(built.results().unwrap()["handed"], served);
}

#[test]
fn a_grid_has_every_combination_and_ranges_hit_round_numbers() {
    let summary = run(r#"until: 9, model: (),
        sweep: {"model.servers": [1, 3], "model.service": Range(from: 0.1, to: 0.3, step: 0.1)}"#);
    assert_eq!(
        values(&summary, "model.servers"),
        [1.0, 1.0, 1.0, 3.0, 3.0, 3.0]
    );
    assert_eq!(
        values(&summary, "model.service"),
        [0.1, 0.2, 0.3, 0.1, 0.2, 0.3]
    );
    let point = find(
        &summary.measures,
        "baseline (model.servers=1, model.service=0.3)",
        "wait",
    );
    assert_eq!(
        point.mean,
        run("until: 9, model: (service: 0.3)").measures[0].mean
    );
    assert!(summary.differences.is_empty());
}

#[test]
fn a_list_of_points_runs_those_of_the_grid_that_it_names() {
    let keys = |sweep| format!("until: 9, model: (), sweep: {sweep}");
    let grid = run(&keys(r#"{"model.servers": [1, 3], "model.gap": [1, 2]}"#));
    let listed = run(&keys(
        r#"[{"model.servers": 1, "model.gap": 2}, {"model.gap": 1, "model.servers": 3}]"#,
    ));
    assert_eq!(values(&listed, "model.servers"), [1.0, 3.0]);
    for it in &listed.measures {
        assert_eq!(it.mean, find(&grid.measures, &it.scenario, &it.name).mean);
    }
    for (sweep, why) in [
        ("[]", "this has 0"),
        ("[1, 2]", "expected a map"),
        (
            r#"[{"model.gap": 1}, {"model.service": 1}]"#,
            "other parameters",
        ),
        (r#"[{"model.gap": 1}, {}]"#, "other parameters"),
        (r#"[{"seed": 1}]"#, "cannot differ"),
    ] {
        assert_says(refusal(&keys(sweep)), why);
    }
}

#[test]
fn a_latin_hypercube_uses_each_part_of_each_range_once() {
    let summary = run(
        r#"until: 9, model: (), sweep: LatinHypercube(points: 20, ranges: {
        "model.service": Uniform(min: 1, max: 3), "model.servers": Whole(min: 1, max: 20)})"#,
    );
    let parts = |path, min: f64, width: f64| -> Vec<_> {
        values(&summary, path)
            .iter()
            .map(|value| ((value - min) / width) as u32)
            .collect()
    };
    let (service, servers) = (
        parts("model.service", 1.0, 0.1),
        parts("model.servers", 1.0, 1.0),
    );
    assert_ne!(service, servers);
    for mut parts in [service, servers] {
        assert!(!parts.is_sorted());
        parts.sort_unstable();
        assert_eq!(parts, Vec::from_iter(0..20));
    }
}

#[test]
fn an_uncertain_parameter_is_drawn_once_per_replication_for_all_scenarios() {
    let keys = |count| {
        format!(
            r#"replications: {count}, until: 50, model: (), scenarios: {{"same": ()}},
            uncertain: {{"model.service": Uniform(min: 0.5, max: 1.5)}}"#
        )
    };
    let summary = run(&keys(200));
    let drawn = find(&summary.measures, "baseline", "model.service");
    assert!(
        (drawn.mean.unwrap() - 1.0).abs() < 0.08 && drawn.half_width > Some(0.03),
        "{drawn:?}"
    );
    assert!(summary.differences.iter().all(|it| it.mean == Some(0.0)));

    let first = run(&keys(1)).measures;
    let service = find(&first, "baseline", "model.service").mean.unwrap();
    assert_eq!(
        first[0].mean,
        run(&format!("until: 50, model: (service: {service})")).measures[0].mean
    );
}

#[test]
fn a_scenario_reads_paths_beside_the_file_and_shares_what_is_loaded() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("extra.txt"), "0.25").unwrap();
    let text = r#"(until: 9, model: (), scenarios: {
        "a": (set: {"model.extra": "extra.txt"}), "b": (set: {"model.extra": "extra.txt"})})"#;
    let document = Document::parse(folder.path().join("a.ron"), text).unwrap();
    let out = folder.path().join("out");
    let options = Options {
        out: Some(out.clone()),
        ..threads(1)
    };
    let measures = Experiment::<Desk>::new(document)
        .unwrap()
        .run(&options)
        .unwrap()
        .summary
        .measures;
    assert_eq!(
        ["a", "b"].map(|it| find(&measures, it, "loads").mean),
        [Some(1.0), Some(0.0)]
    );

    let resolved = evenfall::experiment::Stored::open(out)
        .unwrap()
        .manifest
        .scenario;
    let elsewhere = Experiment::<Desk>::new(Document::parse("elsewhere/b.ron", &resolved).unwrap());
    assert_eq!(
        elsewhere
            .unwrap()
            .run(&threads(1))
            .unwrap()
            .summary
            .measures,
        measures
    );
}

#[test]
fn a_faulty_design_is_refused_at_its_line() {
    for (keys, message) in [
        (r#"sweeps: {}"#, "did you mean `sweep`?"),
        (
            r#"scenarios: {"a": (set: {"model.severs": 2})}"#,
            "did you mean `servers`?",
        ),
        (
            r#"scenarios: {"a": (set: {"model.servers": 0})}"#,
            "note: in scenario `a`",
        ),
        (
            r#"scenarios: {"a": (set: {"seed": 2})}"#,
            "`seed` cannot differ",
        ),
        (
            r#"scenarios: {"a": (set: {"warm_up": Auto})}"#,
            "`Auto` finds one warm-up for all",
        ),
        (
            r#"sweep: {"warm_up": [1, Auto]}"#,
            "`Auto` finds one warm-up for all",
        ),
        (
            r#"scenarios: {"a": (set: {"model..gap": 2})}"#,
            "not a path",
        ),
        (r#"scenarios: {"Baseline": ()}"#, "this name is `baseline`"),
        (r#"scenarios: {"a b": (), "a/b": ()}"#, "too like another"),
        (
            r#"scenarios: {"a": (follows_baseline: true)}"#,
            "leaves nothing to follow",
        ),
        (
            r#"scenarios: {"a": (set: {"model.gap": 1})}, sweep: {"model.gap": [2]}"#,
            "no effect",
        ),
        (r#"sweep: {"model.servers": []}"#, "this has 0"),
        (r#"sweep: {"model.servers": 3}"#, "a sweep takes"),
        (
            r#"sweep: {"model.servers": Range(from: 1, to: 2, step: 0.5)}"#,
            "found `1.5`",
        ),
        (
            r#"sweep: {"model.gap": Range(from: 1, to: 1e15)}"#,
            "from 1 to 10000 points",
        ),
        (
            r#"sweep: {"model.gap": Range(from: 2, to: 1)}"#,
            "does not rise",
        ),
        (
            r#"sweep: LatinHypercube(points: 3, ranges: {"model.gap": Whole(min: 2, max: 1)})"#,
            "empty",
        ),
        (
            r#"uncertain: {"model.gap": Sequence([1, 2])}"#,
            "its first value",
        ),
        (r#"batches: 5, replications: 2"#, "one long run"),
        (
            r#"batches: 5, precision: (measures: {"wait": Absolute(1)})"#,
            "cannot be combined",
        ),
        (
            r#"precision: (measures: {"wiat": Absolute(1)})"#,
            "did you mean `wait`?",
        ),
        (r#"precision: (measures: {"wait": Relative(0)})"#, "above 0"),
        (r#"warm_up: Auto(["wiat"])"#, "did you mean `wait`?"),
        (
            r#"search: (smallest: "model.servers", from: 1, to: 3, measure: "wiat", target: AtMost(1))"#,
            "did you mean",
        ),
    ] {
        let refusal = refusal(&format!("until: 9, model: (),\n{keys}"));
        assert_says(&refusal, message);
        assert_says(&refusal, "desk.ron:2:");
    }
}

#[test]
fn an_override_can_change_the_design_but_not_a_value_that_it_varies() {
    let with = |assignment| {
        let mut document = Document::parse(
            "a.ron",
            r#"(until: 9, model: (), sweep: {"model.gap": [2, 3]})"#,
        )?;
        document.set(assignment)?;
        Ok::<_, ExperimentError>(Experiment::<Desk>::new(document)?.cases().count())
    };
    assert_eq!(with("sweep=None").unwrap(), 1);
    assert_eq!(with("sweep.model.gap=[2, 3, 4]").unwrap(), 3);
    assert_eq!(
        with(r#"sweep."model.servers"=Range(from: 1, to: 4)"#).unwrap(),
        8
    );
    assert_says(
        with("model.gap=5").unwrap_err(),
        "the experiment varies `model.gap`",
    );
}
