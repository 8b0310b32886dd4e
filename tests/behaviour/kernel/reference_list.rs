//! The event list against a plain sorted map, under random scheduling, cancelling and ties.

use std::collections::BTreeMap;

use evenfall::{kernel::Limit, prelude::*};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;

#[derive(Clone, Debug)]
struct Numbered(u64);

/// Too large to be stored in place.
#[derive(Clone, Debug)]
struct Boxed(Box<u64>);

#[derive(Resource, Default)]
struct Fired(Vec<(f64, u64)>);

/// Time, ordering and place in the order of scheduling.
type Key = (u64, i32, u64);

#[derive(Clone, Copy)]
struct Expected {
    number: u64,
    period: Option<f64>,
}

struct Twins {
    sim: Simulation,
    reference: BTreeMap<Key, Expected>,
    /// Of every event that was given a handle, the key that it last had.
    handles: Vec<(EventHandle, u64)>,
    keys: BTreeMap<u64, Key>,
    scheduled: u64,
    random: Stream,
}

#[derive(Clone, Copy, Debug)]
struct Phase {
    shape: u8,
    schedules: usize,
    fires: u64,
    /// The share of events with a handle, and of those that are cancelled or moved.
    tracked: f64,
    rounds: usize,
}

impl Twins {
    fn new(seed: u64) -> Self {
        let mut sim = Simulation::new(Seed::new(seed));
        sim.insert_resource(Fired::default());
        sim.add_handler(
            |due: Due<Numbered>, clock: Clock, mut fired: ResMut<Fired>| {
                fired.0.push((clock.now().get(), due.event.0));
            },
        );
        sim.add_handler(|due: Due<Boxed>, clock: Clock, mut fired: ResMut<Fired>| {
            fired.0.push((clock.now().get(), *due.event.0));
        });
        Self {
            random: sim.stream("test"),
            sim,
            reference: BTreeMap::new(),
            handles: Vec::new(),
            keys: BTreeMap::new(),
            scheduled: 0,
        }
    }

    fn time(&mut self, shape: u8) -> f64 {
        let (now, u) = (self.sim.now().get(), self.random.uniform());
        match shape {
            0 => now + self.random.exponential(1.0),
            1 => now.floor() + 1.0,
            2 => now.ceil() + (u * 6.0).floor(),
            3 => now + if u < 0.5 { 1e-6 * u } else { 1e6 * u },
            4 => now + (1.0 - u).powf(-3.0),
            5 => now,
            6 => f64::from_bits(now.to_bits() + (u * 50.0) as u64),
            _ => self.time((u * 7.0) as u8),
        }
    }

    fn expect(&mut self, time: f64, order: i32, expected: Expected) {
        self.scheduled += 1;
        let key = (time.to_bits(), order, self.scheduled);
        self.reference.insert(key, expected);
        self.keys.insert(expected.number, key);
    }

    fn schedule(&mut self, phase: Phase) {
        let (time, number) = (self.time(phase.shape), self.scheduled);
        let (mut order, mut period) = (0, None);
        if self.random.chance(phase.tracked) {
            order = [0, 0, -1, 1, i32::MIN, i32::MAX][self.random.random_range(0..6)];
            // Whole times and periods add exactly, so the reference needs no cadence.
            period =
                (time.fract() == 0.0 && time < 1e15 && self.random.chance(0.02)).then_some(2.0);
            let when = When::at(time).order(order);
            let when = period.map_or(when, |period| when.every(period));
            let handle = match number % 2 {
                0 => self.sim.schedule(when, MODEL, Numbered(number)),
                _ => self.sim.schedule(when, MODEL, Boxed(number.into())),
            };
            self.handles.push((handle, number));
        } else if self.random.chance(0.8) {
            self.sim.at(time, MODEL, Numbered(number));
        } else {
            self.sim.at(time, MODEL, Boxed(number.into()));
        }
        self.expect(time, order, Expected { number, period });
    }

    fn cancel_or_move(&mut self, phase: Phase) {
        let recent = self.handles.len().saturating_sub(2 * phase.schedules);
        let (handle, number) = self.handles[self.random.random_range(recent..self.handles.len())];
        let key = self.keys[&number];
        let pending = self.reference.remove(&key);
        let time_of = self.sim.sim().time_of(handle).map(|it| it.get().to_bits());
        assert_eq!(time_of, pending.map(|_| key.0));
        if pending.is_some_and(|it| it.period.is_some()) || self.random.chance(0.6) {
            return assert_eq!(self.sim.sim().cancel(handle), pending.is_some());
        }
        let time = self.time(phase.shape);
        assert_eq!(
            self.sim.sim().reschedule(handle, When::at(time)),
            pending.is_some()
        );
        if let Some(expected) = pending {
            self.expect(time, key.1, expected);
        }
    }

    fn fire(&mut self, count: u64) {
        let mut expected = Vec::new();
        while (expected.len() as u64) < count
            && let Some((key, event)) = self.reference.pop_first()
        {
            let time = f64::from_bits(key.0);
            expected.push((time, event.number));
            if let Some(period) = event.period {
                let key = ((time + period).to_bits(), key.1, key.2);
                self.reference.insert(key, event);
                self.keys.insert(event.number, key);
            }
        }
        let events = Some(count);
        self.sim.run_to(Limit { time: None, events }).unwrap();
        let fired = std::mem::take(&mut self.sim.world_mut().resource_mut::<Fired>().0);
        assert_eq!(fired, expected);
        assert_eq!(self.sim.events().pending, self.reference.len());
    }

    fn play(&mut self, phase: Phase) {
        for _ in 0..phase.rounds {
            for _ in 0..phase.schedules {
                self.schedule(phase);
                if !self.handles.is_empty() && self.random.chance(phase.tracked) {
                    self.cancel_or_move(phase);
                }
            }
            self.fire(phase.fires);
        }
        let peeked = self.sim.peek(5).into_iter();
        let peeked: Vec<_> = peeked
            .map(|it| (it.time.get().to_bits(), it.order.0))
            .collect();
        let first: Vec<_> = self
            .reference
            .keys()
            .take(5)
            .map(|it| (it.0, it.1))
            .collect();
        assert_eq!(peeked, first);
    }
}

fn phase() -> impl Strategy<Value = Phase> {
    let pace = prop_oneof![
        (1..4usize, 0..4u64, 1..600usize),
        (0..80usize, 0..80u64, 1..40usize),
        (0..4000usize, 0..3000u64, 1..3usize),
    ];
    let tracked = prop_oneof![Just(0.0), Just(0.3), Just(1.0)];
    (0..8u8, pace, tracked).prop_map(|(shape, (schedules, fires, rounds), tracked)| Phase {
        shape,
        schedules,
        fires,
        tracked,
        rounds,
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn events_fire_as_from_a_sorted_map(seed: u64, phases in prop::collection::vec(phase(), 1..8)) {
        let mut twins = Twins::new(seed);
        phases.into_iter().for_each(|phase| twins.play(phase));
        twins.fire(twins.reference.len() as u64);
    }
}
