//! Streams and distributions: exact values, independence, moments and refusals.

use std::collections::HashSet;

use evenfall::random::{Delay, Dist, Key, Law, Seed, Stream};
use evenfall::stats::CrossSection;
use rand::rngs::Xoshiro128PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use ron::extensions::Extensions;
use serde::de::DeserializeOwned;

fn stream() -> Stream {
    Seed::new(42).replication(7).stream("arrivals")
}

fn read<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
    options.from_str(text).map_err(|error| error.to_string())
}

#[test]
fn streams_and_keyed_draws_are_pinned() {
    let mut stream = stream();
    let (year, key) = (stream.occasion(2002), Key::new(5));
    let (mut draws, mut child) = (year.draws(key), year.draws(key.child(2002.0, 1)));
    assert_eq!(
        [
            stream.next_u64(),
            stream.next_u64(),
            draws.next_u64(),
            draws.next_u64(),
            child.next_u64()
        ],
        [
            0x19f983a7525b149f,
            0x68917ad5d583bccc,
            0xe7ca3bd75248eb2d,
            0x6fe5e38f8ed37838,
            0xb818e1fd03630902
        ]
    );
}

#[test]
fn an_occasion_depends_on_its_number_alone() {
    let mut stream = stream();
    let year = stream.occasion(2002);
    stream.random_range(0..10);
    assert_eq!(
        [stream.occasion(2002.0), stream.occasion(2002u64)],
        [year; 2]
    );
    assert_eq!(stream.occasion(-0.0), stream.occasion(0));
    assert_eq!(stream.occasion(-3.0), stream.occasion(-3));
    assert_ne!(stream.occasion(2002f64.next_up()), year);
    assert_ne!(stream.occasion(u64::MAX), stream.occasion(u64::MAX - 1));
}

#[test]
fn no_two_coordinates_share_a_draw() {
    let mut seen = HashSet::new();
    for (seed, number) in (0..1000).flat_map(|number| [(42, number), (43, number)]) {
        assert!(seen.insert(Seed::new(seed).replication(number).stream("a").next_u64()));
    }
    for name in ["", "\0", "a", "a\0", "b", "ab", "ba"] {
        let mut stream = Seed::new(0).stream(name);
        for (id, year) in (0..60).flat_map(|id| (0..60).map(move |year| (id, year))) {
            let key = Key::new(id);
            let (first, twin) = (key.child(0.0, 0), key.child(0.0, 1));
            for key in [key, first, twin, key.child(1.0, 0), first.child(0.0, 0)] {
                let mut draws = stream.occasion(year).draws(key);
                assert!(seen.insert(draws.next_u64()) && seen.insert(draws.next_u64()));
            }
            assert!(seen.insert(stream.next_u64()));
        }
    }
}

/// Requires disjoint pairs to fill a 16 by 16 grid evenly, and to have no linear correlation.
fn assert_independent(what: &str, mut pair: impl FnMut(u64) -> [f64; 2]) {
    const PAIRS: u64 = 256 * 200;
    let (mut cells, mut products) = ([0.0; 256], 0.0);
    for [a, b] in (0..PAIRS).map(&mut pair) {
        cells[(a * 16.0) as usize * 16 + (b * 16.0) as usize] += 1.0;
        products += 12.0 * (a - 0.5) * (b - 0.5);
    }
    let chi_square: f64 = cells
        .iter()
        .map(|count| (count - 200.0) * (count - 200.0) / 200.0)
        .sum();
    let scores = [
        (chi_square - 255.0) / 510f64.sqrt(),
        products / (PAIRS as f64).sqrt(),
    ];
    assert!(
        scores.iter().all(|score| score.abs() < 4.0),
        "{what}: {scores:?}"
    );
}

#[test]
fn neighbours_are_independent() {
    let (seed, mut stream) = (Seed::new(1), stream());
    assert_independent("in turn", |_| [stream.uniform(), stream.uniform()]);
    let draw = |time: f64, key| stream.occasion(time).draws(key).uniform();
    let keyed = |seed: Seed, name: &str| seed.stream(name).occasion(0).draws(Key::new(0)).uniform();
    let axes: [(&str, &dyn Fn(u64) -> f64); 12] = [
        ("ids", &|n| draw(2002.0, Key::new(n))),
        ("ids in the high bits", &|n| draw(2002.0, Key::new(n << 40))),
        ("years", &|n| draw(n as f64, Key::new(0))),
        ("months", &|n| draw(n as f64 / 12.0, Key::new(0))),
        ("diagonals", &|n| draw(1e6 - n as f64, Key::new(n))),
        ("siblings", &|n| draw(1.0, Key::new(0).child(0.0, n as u32))),
        ("seeds", &|n| Seed::new(n).stream("a").uniform()),
        ("replications", &|n| {
            seed.replication(n).stream("a").uniform()
        }),
        ("names", &|n| seed.stream(&format!("station {n}")).uniform()),
        ("keyed seeds", &|n| keyed(Seed::new(n), "a")),
        ("keyed replications", &|n| keyed(seed.replication(n), "a")),
        ("keyed names", &|n| keyed(seed, &format!("station {n}"))),
    ];
    for (what, value) in axes {
        assert_independent(what, |n| [value(2 * n), value(2 * n + 1)]);
    }
    assert_independent("two years", |n| {
        [2002.0, 2003.0].map(|year| draw(year, Key::new(n)))
    });
    assert_independent("parent and child", |n| {
        [Key::new(n), Key::new(n).child(1.0, 0)].map(|key| draw(1.0, key))
    });
    assert_independent("one agent's draws", |n| {
        let mut draws = stream.occasion(0).draws(Key::new(n));
        [draws.uniform(), draws.uniform()]
    });
}

#[test]
fn chances_and_exponentials_have_their_means() {
    let mut stream = stream();
    let mut draws = stream.occasion(0).draws(Key::new(0));
    let mut totals = [0.0; 4];
    for _ in 0..100_000 {
        assert!(
            stream.chance(1.0) && !stream.chance(0.0) && draws.chance(1.0) && !draws.chance(0.0)
        );
        totals[0] += f64::from(stream.chance(0.4)) / 0.4;
        totals[1] += f64::from(draws.chance(0.4)) / 0.4;
        totals[2] += stream.exponential(3.0) / 3.0;
        totals[3] += draws.exponential(3.0) / 3.0;
    }
    assert!(
        totals.iter().all(|total| (total - 1e5).abs() < 1500.0),
        "{totals:?}"
    );
}

/// A distribution, its mean and variance from theory, and a hash of the bits of its first 20 values.
#[rustfmt::skip]
const CASES: [(&str, f64, f64, u64); 26] = [
    ("Constant(2.5)", 2.5, 0.0, 0xf3e7c78f1e3c78f9),
    ("Uniform(min: -1, max: 5)", 2.0, 3.0, 0x5ccc14127645023b),
    ("Triangular(min: 1, mode: 2, max: 6)", 3.0, 7.0 / 6.0, 0x3b5622e9652604dd),
    ("Triangular(min: 0, mode: 3, max: 3)", 2.0, 0.5, 0xaa14320b8bc59446),
    ("Exponential(mean: 1.25)", 1.25, 1.5625, 0x3c2d7364a80c402e),
    ("Erlang(phases: 3, mean: 6)", 6.0, 12.0, 0x38129c683f939dd6),
    ("Gamma(mean: 4, sd: 2)", 4.0, 4.0, 0x3c2a9b33e20ff46f),
    ("Gamma(mean: 1, sd: 2)", 1.0, 4.0, 0x08a16aea1d29cafa),
    ("Normal(mean: -3, sd: 2)", -3.0, 4.0, 0xd58d0a2636b354de),
    ("Normal(mean: 0, sd: 1, min: 0)", 0.797_884_560_8, 0.363_380_227_6, 0xcf7d450ae0c300c2),
    ("Normal(mean: 0, sd: 1, max: 1)", -0.287_599_970_9, 0.629_686_285_8, 0xa66ec6c6612e43c4),
    ("Normal(mean: 0, sd: 1, min: -0.5, max: 1)", 0.206_631_218_1, 0.172_773_259_1, 0x957547c21c20cfd0),
    ("Normal(mean: 0, sd: 1, min: 1, max: 3)", 1.510_049_513_2, 0.173_452_904_9, 0xe936ca251f3e02de),
    ("Normal(mean: 0, sd: 1, min: 100)", 100.009_998_001, 9.994_005e-5, 0x83a1b09da99b0df8),
    ("Normal(mean: 0, sd: 2, max: -200)", -200.019_996_002, 3.997_602e-4, 0x71441bcb04c1b882),
    ("LogNormal(mean: 4, sd: 2)", 4.0, 4.0, 0xed10e27b376f612b),
    ("Weibull(shape: 2, scale: 2)", 1.772_453_850_9, 0.858_407_346_4, 0x475497d6367bd35a),
    ("Beta(alpha: 2, beta: 3)", 0.4, 0.04, 0xc7f2e553ff45e9c8),
    ("Beta(alpha: 0.5, beta: 0.5, min: 2, max: 6)", 4.0, 2.0, 0xd2e12dd4ee073a4c),
    ("Pareto(shape: 10, scale: 9)", 10.0, 1.25, 0x5f757ad840fe9ab0),
    ("Poisson(mean: 3)", 3.0, 3.0, 0x9b98d59b3e2d58b4),
    ("Poisson(mean: 300)", 300.0, 300.0, 0xa1f60a2c312aaec4),
    ("Discrete(values: [-9, 1, 2, 3], probabilities: [0, 0.1, 0.1, 0.8])", 2.7, 0.41, 0x76114a63366cd9bb),
    ("Empirical([1, 1, 4])", 2.0, 2.0, 0xd5d4b752daba96ed),
    ("Sequence([1, 2, 3, 6])", 3.0, 3.5, 0x8a7c2284e6422849),
    ("Gamma(mean: 4, sd: 0)", 4.0, 0.0, 0x7e7cd9b366cd9b3e),
];

#[test]
fn every_distribution_is_pinned() {
    let hashes = CASES.map(|(text, ..)| {
        let (mut dist, mut stream) = (read::<Dist>(text).unwrap(), stream());
        (0..20).fold(0u64, |hash, _| {
            hash.rotate_left(7) ^ dist.sample(&mut stream).to_bits()
        })
    });
    assert_eq!(hashes, CASES.map(|(.., hash)| hash));
}

#[test]
fn every_distribution_has_its_moments_with_a_users_generator() {
    const DRAWS: usize = 100_000;
    let mut generator = Xoshiro128PlusPlus::seed_from_u64(1);
    for (text, mean, variance, _) in CASES {
        let mut dist = read::<Dist>(text).unwrap();
        assert!((dist.mean() - mean).abs() < 1e-8, "{text}: {}", dist.mean());
        assert!(
            (dist.variance() - variance).abs() <= 1e-7 * variance,
            "{text}: {}",
            dist.variance()
        );
        let values: Vec<f64> = (0..DRAWS).map(|_| dist.sample(&mut generator)).collect();
        assert!(
            values
                .iter()
                .all(|value| (dist.min()..=dist.max()).contains(value)),
            "{text}"
        );
        for (power, expected) in [(1, 0.0), (2, variance)] {
            let terms = CrossSection::new(values.iter().map(|value| (value - mean).powi(power)));
            let error = terms.sd().unwrap() / (DRAWS as f64).sqrt();
            assert!(
                (terms.mean().unwrap() - expected).abs() <= 4.0 * error,
                "{text}, moment {power}"
            );
        }
    }
}

#[test]
fn ranges_and_heavy_tails_are_reported() {
    let facts = |text| {
        read::<Dist>(text)
            .map(|d| [d.min(), d.max(), d.mean(), d.variance()])
            .unwrap()
    };
    let infinity = f64::INFINITY;
    assert_eq!(
        facts("Pareto(shape: 1, scale: 2)"),
        [2.0, infinity, infinity, infinity]
    );
    assert_eq!(
        facts("Pareto(shape: 2, scale: 2)"),
        [2.0, infinity, 4.0, infinity]
    );
    assert_eq!(
        facts("Discrete(values: [-1, 2], probabilities: [0, 1])"),
        [2.0, 2.0, 2.0, 0.0]
    );
    assert_eq!(
        facts("Triangular(min: 1, mode: 1, max: 1)"),
        [1.0, 1.0, 1.0, 0.0]
    );
    assert_eq!(
        facts("Normal(mean: 0, sd: 1)"),
        [-infinity, infinity, 0.0, 1.0]
    );
}

#[test]
fn saved_sequences_and_streams_carry_on() {
    let mut stream = stream();
    let mut delay = Delay::new(Law::Sequence(vec![1.0, 2.0, 3.0])).unwrap();
    assert!(delay.is_sequence() && !delay.is_exponential());
    assert_eq!(
        [(); 4].map(|()| delay.sample(&mut stream)),
        [1.0, 2.0, 3.0, 1.0]
    );
    assert_eq!(stream, self::stream());
    stream.uniform();
    let saved = ron::to_string(&(delay, &stream)).unwrap();
    let (mut delay, mut restored): (Delay, Stream) = read(&saved).unwrap();
    assert_eq!(
        [(); 3].map(|()| delay.sample(&mut restored)),
        [2.0, 3.0, 1.0]
    );
    assert_eq!(restored, stream);
}

#[test]
#[rustfmt::skip]
fn faults_name_the_field_the_value_and_the_remedy() {
    for (text, expected) in [
        ("Exponential(mean: -1)", "Exponential: `mean` is -1.0; give a number above 0"),
        ("Exponential(mean: NaN)", "`mean` is NaN; give a finite number"),
        ("Exponential(rate: 1)", "`rate`"),
        ("Constant(inf)", "`value` is inf; give a finite number"),
        ("Uniform(min: 3, max: 1)", "`min` is 3.0, above `max`, which is 1.0; swap them"),
        ("Uniform(min: -1e308, max: 1e308)", "`max` is 1e308; give a number nearer to `min`"),
        ("Triangular(min: 0, mode: 5, max: 1)", "`mode` is 5.0; give a number from `min` (0.0) to `max` (1.0)"),
        ("Erlang(phases: 0, mean: 1)", "`phases` is 0.0; give a number above 0"),
        ("Gamma(mean: 1, sd: -2)", "`sd` is -2.0; give 0 or more"),
        ("LogNormal(mean: 1, sd: 1e200)", "`sd` is 1e200; give a number nearer in size to `mean`"),
        ("Normal(mean: 0, sd: 1, min: 2, max: 1)", "swap them"),
        ("Normal(mean: 0, sd: 1e-300, min: 1)", "`sd` is 1e-300, out of all scale"),
        ("Weibull(shape: 0, scale: 1)", "`shape` is 0.0"),
        ("Beta(alpha: 1, beta: -1)", "`beta` is -1.0"),
        ("Pareto(shape: 1, scale: 0)", "`scale` is 0.0"),
        ("Poisson(mean: 1e30)", "give a number below 1e19"),
        ("Discrete(values: [1, 2], probabilities: [0.7, 0.2])", "sum to 0.9; make them sum to 1"),
        ("Discrete(values: [1, 2], probabilities: [1.5, -0.5])", "entry 1 of `probabilities` is 1.5"),
        ("Discrete(values: [1, 2], probabilities: [1])", "give one probability for each value"),
        ("Empirical([])", "empty; give at least one"),
        ("Sequence([1, NaN])", "value 2 is NaN"),
        ("Normal(mean: 50, sd: 1)", "cannot be negative; add `min: 0`"),
        ("Uniform(min: -1, max: 1)", "`min` is -1.0, but a length of time cannot be negative"),
        ("Sequence([1, -2])", "one of the values is -2.0"),
    ] {
        let message = read::<Delay>(text).unwrap_err();
        assert!(message.contains(expected), "{text}: {message}");
    }
    assert!(read::<Delay>("Normal(mean: 50, sd: 1, min: 0)").is_ok());
}
