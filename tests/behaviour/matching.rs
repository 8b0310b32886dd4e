//! Matching against JAS-mine 5.1's answers and against the methods' plain definitions.
#![cfg(feature = "tables")]

use std::cell::Cell;

use evenfall::population::matching::{Candidate, Market, MatchError, Matches, Pair};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// Its payload is its id.
type Person = Candidate<usize, usize, usize>;

fn side(size: usize, mut traits: impl FnMut(usize) -> usize) -> Vec<Person> {
    let person = |id| Candidate {
        id,
        payload: id,
        traits: traits(id),
        tie_break: 0.0,
    };
    (0..size).map(person).collect()
}

fn ids(matches: &Matches<usize>) -> Vec<(usize, usize)> {
    let pairs = matches.pairs.iter();
    pairs.map(|pair| (pair.chooser, pair.partner)).collect()
}

#[test]
fn pairs_agree_with_jas_mine() {
    #[derive(serde::Deserialize)]
    struct Case {
        score: Vec<Vec<Option<f64>>>,
        order_key: Option<Vec<f64>>,
        pairs: Vec<(usize, usize)>,
    }
    let cases: Vec<Case> = serde_json::from_str(include_str!("../cases/matching.json")).unwrap();
    assert_eq!(cases.len(), 14);
    for case in cases {
        let [rows, columns] =
            [case.score.len(), case.score[0].len()].map(|size| side(size, |id| id));
        let score = |&row: &usize, &column: &usize| case.score[row][column].map(|cost| -cost);
        let market = Market::new(&rows, &columns).unwrap();
        let matches = match &case.order_key {
            Some(keys) => market.in_order(|&row| keys[row], score),
            None => market.best_first(score),
        };
        assert_eq!(ids(&matches.unwrap()), case.pairs);
    }
}

/// Lists every allowed pair, then goes down the list once per limit. Without turns, it is by score.
fn by_definition(
    sides: &[Vec<Person>; 2],
    turns: Option<&[f64]>,
    limits: &[f64],
    scores: &[Vec<Option<f64>>],
) -> Matches<usize> {
    let [choosers, partners] = sides.clone().map(|mut side| {
        side.sort_by(|a, b| a.tie_break.total_cmp(&b.tie_break).then(a.id.cmp(&b.id)));
        side
    });
    let mut all = Vec::new();
    for (rank, a) in choosers.iter().enumerate() {
        for b in &partners {
            let Some(score) = scores[a.traits][b.traits] else {
                continue;
            };
            let turn = turns.map(|turns| (turns[a.traits], rank));
            all.push((
                (turn, -score),
                Pair {
                    chooser: a.id,
                    partner: b.id,
                    score,
                },
            ));
        }
    }
    all.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
    let mut free =
        [choosers, partners].map(|side| side.iter().map(|one| one.id).collect::<Vec<_>>());
    let mut pairs = Vec::new();
    for &limit in limits {
        for &(_, pair) in &all {
            if pair.score >= limit
                && free[0].contains(&pair.chooser)
                && free[1].contains(&pair.partner)
            {
                free[0].retain(|&id| id != pair.chooser);
                free[1].retain(|&id| id != pair.partner);
                pairs.push(pair);
            }
        }
    }
    let [unmatched_choosers, unmatched_partners] = free;
    Matches {
        pairs,
        unmatched_choosers,
        unmatched_partners,
    }
}

#[test]
fn plain_and_grouped_markets_make_the_defined_pairs_in_any_order() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    for _ in 0..400 {
        let kinds = [1, 3, 8, 70][rng.random_range(0..4)];
        let levels = [1, 3, 1000][rng.random_range(0..3)];
        let allowed = [0.1, 0.7, 1.0][rng.random_range(0..3)];
        let mut cell = |_| {
            rng.random_bool(allowed)
                .then(|| f64::from(rng.random_range(0..levels) - 1))
        };
        let scores: Vec<Vec<_>> = (0..kinds)
            .map(|_| (0..kinds).map(&mut cell).collect())
            .collect();
        let turns: Vec<f64> = (0..kinds).map(|_| rng.random_range(-1..2).into()).collect();
        let sides = [(); 2].map(|()| {
            let mut side = side(rng.random_range(0..70), |_| rng.random_range(0..kinds));
            side.iter_mut()
                .for_each(|one| one.tie_break = rng.random_range(-9..9).into());
            side.shuffle(&mut rng);
            side
        });
        let (limits, no_limit) = ([900.0, 500.0, 1.0, 0.0], [f64::NEG_INFINITY]);
        let expected = [
            by_definition(&sides, Some(&turns), &no_limit, &scores),
            by_definition(&sides, Some(&turns), &limits, &scores),
            by_definition(&sides, None, &no_limit, &scores),
        ];
        let score = |&a: &usize, &b: &usize| scores[a][b];
        let turn = |&a: &usize| turns[a];
        for open in [Market::new, Market::grouped] {
            let market = || open(&sides[0], &sides[1]).unwrap();
            let found = [
                market().in_order(turn, score),
                market().in_rounds(&limits, turn, score),
                market().best_first(score),
            ];
            assert_eq!(found.map(Result::unwrap), expected);
        }
    }
}

#[test]
fn an_empty_side_or_all_pairs_forbidden_gives_no_pairs() {
    for (choosers, partners, score) in [(0, 3, Some(1.0)), (3, 0, Some(1.0)), (3, 2, None)] {
        let [a, b] = [choosers, partners].map(|size| side(size, |_| 0));
        let market = || Market::grouped(&a, &b).unwrap();
        for matches in [
            market().in_order(|_| 0.0, |_, _| score),
            market().best_first(|_, _| score),
        ] {
            let matches = matches.unwrap();
            assert_eq!(matches.pairs, []);
            assert_eq!(matches.unmatched_choosers.len(), choosers);
            assert_eq!(matches.unmatched_partners.len(), partners);
        }
    }
}

#[test]
fn the_tie_break_decides_among_equal_scores_before_the_id() {
    let (women, mut men) = (side(1, |_| 0), side(3, |id| id));
    men[2].tie_break = -0.5;
    let market = Market::grouped(&women, &men).unwrap();
    assert_eq!(
        ids(&market.in_order(|_| 0.0, |_, _| f64::NEG_INFINITY).unwrap()),
        [(0, 2)]
    );
}

#[test]
fn scores_are_asked_for_sparingly_even_when_everyone_wants_the_same() {
    let calls = Cell::new(0);
    let score = |&a: &usize, &b: &usize| {
        calls.set(calls.get() + 1);
        (a + b) as f64
    };
    let all = side(300, |id| id);
    let matches = Market::new(&all, &all).unwrap().best_first(score).unwrap();
    assert!(
        ids(&matches)
            .into_iter()
            .eq((0..300).rev().map(|id| (id, id)))
    );
    assert!(calls.take() <= 2 * 300 * 300);

    let all = side(20_000, |id| id % 10);
    let market = || Market::grouped(&all, &all).unwrap();
    assert_eq!(
        market().in_order(|_| 0.0, score).unwrap().pairs.len(),
        20_000
    );
    assert_eq!(market().best_first(score).unwrap().pairs.len(), 20_000);
    assert!(calls.take() <= 1000);
}

#[test]
fn nan_is_an_error_that_names_who_has_it() {
    let mut all = side(3, |id| id);
    let market = || Market::new(&all, &all).unwrap();
    let score = |&a: &usize, &b: &usize| if (a, b) == (0, 2) { f64::NAN } else { 1.0 };
    let error = Err(MatchError::NanScore("0".into(), "2".into()));
    assert_eq!(market().in_order(|_| 0.0, score), error);
    assert_eq!(market().best_first(score), error);
    assert_eq!(
        market().in_order(|_| f64::NAN, score),
        Err(MatchError::NanTurn("0".into()))
    );
    assert_eq!(
        market().in_rounds(&[f64::NAN], |_| 0.0, score),
        Err(MatchError::NanLimit)
    );
    all[1].tie_break = f64::NAN;
    assert_eq!(
        Market::new(&all, &all).unwrap_err(),
        MatchError::NanTieBreak("1".into())
    );
}
