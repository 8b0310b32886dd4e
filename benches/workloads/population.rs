//! `align`, per agent, and `match`, per pair.

use evenfall::{
    population::{
        alignment::{self, Aligner, Method, Target},
        matching::{Candidate, Market},
    },
    prelude::*,
};

pub fn align() -> Result<f64> {
    const AGENTS: u64 = 1_000_000;
    let mut stream = Seed::new(1).stream("agents");
    let agents: Vec<_> = (0..AGENTS)
        .map(|id| alignment::Candidate {
            cell: 0,
            id,
            payload: id,
            probability: stream.uniform(),
            draw: stream.uniform(),
        })
        .collect();
    let mut aligner = Aligner::default();
    crate::time(|| {
        // As in a model, the buffers serve year after year.
        for _year in 0..10 {
            let mut round = aligner.start(Method::Difference, [Target::Share(0.3)]);
            agents.iter().for_each(|&agent| round.add(agent));
            let chosen = round.finish()?.outcomes().filter(|&(_, chosen)| chosen);
            assert_eq!(chosen.count(), 300_000);
        }
        Ok(10 * AGENTS)
    })
}

pub fn matching() -> Result<f64> {
    const SIDE: u64 = 10_000;
    let mut stream = Seed::new(1).stream("people");
    let mut person = |id| Candidate {
        id,
        payload: id,
        traits: (stream.uniform(), stream.uniform()),
        tie_break: stream.uniform(),
    };
    let [women, men] = [(); 2].map(|()| (0..SIDE).map(&mut person).collect::<Vec<_>>());
    let closeness =
        |a: &(f64, f64), b: &(f64, f64)| -((a.0 - b.0).powi(2) + (a.1 - b.1).powi(2)).sqrt();
    crate::time(|| {
        let matched = Market::new(&women, &men)?.in_order(|her| her.0, closeness)?;
        assert_eq!(matched.pairs.len() as u64, SIDE);
        Ok(SIDE * SIDE)
    })
}
