//! Turning a survey into entities, with each household held as often as wanted.
//!
//! Whether a copy exists, its ids and so its draws follow from its own household alone.

use bevy_ecs::{bundle::NoBundleEffect, prelude::*};
use serde::{Deserialize, Serialize};

use super::{Survey, Unit};
use crate::{
    kernel::{Agent, AgentId, Simulation},
    model::Invalid,
    population::{Household, HouseholdIds, Links, Relink},
    random::Key,
};

/// About 50 GB in a small model.
const MAX_PEOPLE: f64 = 2e8;
/// Fixed, since the largest weight would make a household's ids depend on another's weight.
const MAX_COPIES_BY_WEIGHT: f64 = 1e5;

/// How many times each household is held. A fraction is the chance of one more copy, so a size
/// below 1 samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Size {
    /// This many times. With `n` that number rounded up, copy `c` of the id `i` is `i * n + c`.
    Times(f64),
    /// Its weight times this, up to 100,000. Copy `c` of the id `i` is `i * 100_000 + c`.
    ByWeight(f64),
}

impl Size {
    fn copies<H>(self, unit: &Unit<H>) -> f64 {
        match self {
            Self::Times(scale) => scale,
            Self::ByWeight(scale) => scale * unit.weight,
        }
    }

    fn ids_per_row(self) -> u64 {
        match self {
            Self::Times(scale) => scale.ceil() as u64,
            Self::ByWeight(_) => MAX_COPIES_BY_WEIGHT as u64,
        }
    }
}

impl<P, H> Survey<P, H> {
    /// Refuses a size that cannot be spawned. Call it from
    /// [`Model::prepare`](crate::model::Model::prepare), so that no run starts.
    pub fn check(&self, size: Size) -> Result<(), Invalid> {
        let refuse = |cause, remedy| Err(Invalid::new([""; 0], cause, remedy));
        let (Size::Times(scale) | Size::ByWeight(scale)) = size;
        if scale <= 0.0 || !scale.is_finite() {
            return refuse(format!("the scale is {scale}"), "give a number above 0");
        }
        let copies = |person: &super::Respondent<P>| size.copies(&self.units[person.unit]);
        let people: f64 = self.people.iter().map(copies).sum();
        if people > MAX_PEOPLE {
            let cause = format!("this makes {people:.0} people, and the limit is {MAX_PEOPLE}");
            return refuse(cause, "give a smaller scale");
        }
        let stride = size.ids_per_row();
        if let Some(unit) = self.units.iter().find(|it| size.copies(it) > stride as f64) {
            let (id, copies) = (unit.id, size.copies(unit));
            let cause = format!("household {id} has {copies:.0} copies, and the limit is {stride}");
            return refuse(cause, "give a smaller scale");
        }
        let last_ids = [
            self.people.last().map(|person| person.id),
            self.units.last().map(|unit| unit.id),
        ];
        match last_ids.into_iter().max().flatten() {
            Some(id) if (u128::from(id) + 1) * u128::from(stride) > 1 << 63 => refuse(
                format!("the id {id} is too large to number {stride} copies from"),
                "use smaller ids",
            ),
            _ => Ok(()),
        }
    }

    /// Spawns the households, then the people in id order, each with an [`Agent`], [`Links`] and
    /// what `person` makes of the agent, its row and its weight. That weight is the survey's
    /// divided by the expected number of copies, so weighted totals stay the survey's.
    ///
    /// A link to another household leads to the copy with the same number, if there is one. Spawn
    /// any other agents afterwards, so that their ids are free.
    pub fn spawn<B: Bundle<Effect: NoBundleEffect>>(
        &self,
        sim: &mut Simulation,
        size: Size,
        person: impl FnMut(&Agent, &P, f64) -> B,
    ) -> Result {
        self.spawn_with_households(sim, size, person, |_, _, _| ())
    }

    /// As [`spawn`](Self::spawn), and each household also gets what `household` makes of it.
    pub fn spawn_with_households<B, C>(
        &self,
        sim: &mut Simulation,
        size: Size,
        mut person: impl FnMut(&Agent, &P, f64) -> B,
        mut household: impl FnMut(&Household, &H, f64) -> C,
    ) -> Result
    where
        B: Bundle<Effect: NoBundleEffect>,
        C: Bundle<Effect: NoBundleEffect>,
    {
        self.check(size)?;
        sim.saving()
            .state::<Links>()
            .state::<Household>()
            .state::<HouseholdIds>();
        let (stride, sample) = (size.ids_per_row(), sim.stream("survey.sample").occasion(0));
        let copies_of = |unit: &Unit<H>| {
            let copies = size.copies(unit);
            copies as usize + usize::from(sample.draws(Key::new(unit.id)).chance(copies.fract()))
        };
        let copies: Vec<_> = self.units.iter().map(copies_of).collect();
        let id = |original: u64, copy: usize| original * stride + copy as u64;

        let mut homes = Copies::new(copies.iter().map(|&n| n * usize::from(self.has_households)));
        let bundles = homes.each().map(|(place, copy)| {
            let unit = &self.units[place];
            let home = Household::with_id(id(unit.id, copy));
            let own = household(&home, &unit.row, unit.weight / size.copies(unit));
            (home, own)
        });
        homes.entities = sim.world_mut().spawn_batch(bundles).collect();
        if let Some(last) = self.units.last() {
            let mut ids = sim.world_mut().get_resource_or_init::<HouseholdIds>();
            ids.next = ids.next.max(id(last.id + 1, 0));
        }

        let mut people = Copies::new(self.people.iter().map(|person| copies[person.unit]));
        let agent = |(place, copy): (usize, usize)| {
            (sim.sim()).agent_with_id(AgentId(id(self.people[place].id, copy)))
        };
        let agents: Vec<_> = people.each().map(agent).collect();
        let bundles = people.each().zip(agents).map(|((place, _), agent)| {
            let original = &self.people[place];
            let weight = original.weight / size.copies(&self.units[original.unit]);
            (
                agent,
                Links::default(),
                person(&agent, &original.row, weight),
            )
        });
        let world = sim.world_mut();
        people.entities = world.spawn_batch(bundles).collect();

        for ((place, copy), &entity) in people.each().zip(&people.entities) {
            let original = &self.people[place];
            world.move_to(entity, homes.get(original.unit, copy));
            let later = original.partner.filter(|&partner| partner > place);
            if let Some(partner) = later.and_then(|partner| people.get(partner, copy)) {
                world.pair(entity, partner);
            }
            if let Some(mother) = original.mother.and_then(|mother| people.get(mother, copy)) {
                world.set_mother(entity, mother);
            }
        }
        Ok(())
    }
}

/// The entities of a table's rows, with each row's copies side by side.
struct Copies {
    /// Where each row's copies start, and then their total.
    starts: Vec<usize>,
    entities: Vec<Entity>,
}

impl Copies {
    fn new(counts: impl Iterator<Item = usize>) -> Self {
        let mut starts = vec![0];
        for count in counts {
            starts.push(starts[starts.len() - 1] + count);
        }
        let entities = Vec::new();
        Self { starts, entities }
    }

    /// The place of the row and the number of the copy, for each entity. Knowing how many there
    /// are lets Bevy allocate once.
    fn each(&self) -> impl ExactSizeIterator<Item = (usize, usize)> {
        let mut place = 0;
        (0..self.starts[self.starts.len() - 1]).map(move |entity| {
            while self.starts[place + 1] <= entity {
                place += 1;
            }
            (place, entity - self.starts[place])
        })
    }

    fn get(&self, place: usize, copy: usize) -> Option<Entity> {
        let copies = &self.entities[self.starts[place]..self.starts[place + 1]];
        copies.get(copy).copied()
    }
}
