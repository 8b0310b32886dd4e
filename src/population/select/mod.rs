//! Sweeps over a selection of agents, on as many threads as the current rayon pool has.
//!
//! A query's rows are cut into parts whose size does not depend on the threads. Each part gathers
//! a result of its own, and those are joined in the parts' order, so any number of threads gives
//! the same bits.

mod data;
mod gather;

use bevy_ecs::{prelude::*, query::ArchetypeFilter};

pub use data::SweepData;
pub use gather::Gather;

/// Few enough rows that a part stays in a core's own cache.
const PART_ROWS: usize = 8192;
/// Rows are filtered this many at a time before any of them is visited.
const BLOCK_ROWS: usize = 1024;
/// With fewer parts than this, waking threads costs more than it saves.
const PARTS_FOR_THREADS: usize = 8;

/// Selects agents from a query, to visit them faster than a `for` loop does.
///
/// The query may hold `Entity`, `&T` and `&mut T`. Every `&mut T` that it matches counts as
/// changed.
///
/// ```
/// use evenfall::{kernel::Changes, population::Select, prelude::*};
///
/// #[derive(Component)]
/// struct Age(u8);
///
/// fn die(mut sweep: Sweep, mut people: Query<(Entity, &Agent, &Age)>) -> Result {
///     let old = people.among(|(_, _, age)| age.0 >= 100);
///     sweep.append(old.gather(|(entity, agent, _), changes: &mut Changes| {
///         changes.despawn(agent, entity);
///         Ok(())
///     })?);
///     Ok(())
/// }
///
/// let mut sim = Simulation::new(Seed::new(1));
/// sim.spawn(Age(99));
/// sim.spawn(Age(100));
/// sim.schedule_group(When::at(0), die);
/// sim.run()?;
/// assert_eq!(sim.agents_with::<Age>().len(), 1);
/// # Ok::<(), RunError>(())
/// ```
pub trait Select<D: SweepData> {
    /// The agents that pass a test. It is applied without a branch, so a selection that the
    /// processor cannot predict costs much less here than as an `if` in the visit.
    ///
    /// # Panics
    /// If the query names a component that is stored in a sparse set.
    fn among<K: Fn(D::Row<'_>) -> bool + Sync>(&mut self, keep: K) -> Selection<'_, D, K>;

    /// All the agents that the query matches.
    fn everyone(&mut self) -> Selection<'_, D, impl Fn(D::Row<'_>) -> bool + Sync> {
        self.among(|_| true)
    }
}

impl<D: SweepData, F: ArchetypeFilter> Select<D> for Query<'_, '_, D, F> {
    fn among<K: Fn(D::Row<'_>) -> bool + Sync>(&mut self, keep: K) -> Selection<'_, D, K> {
        let tables = (self.contiguous_iter_mut())
            .expect("a selection needs components that are stored in tables, not sparse sets");
        let mut parts = Vec::new();
        for table in tables {
            let mut rest = D::slices(table);
            while D::len(&rest) > 0 {
                let rows = D::len(&rest).min(PART_ROWS);
                let part;
                (part, rest) = D::split(rest, rows);
                parts.push(part);
            }
        }
        Selection { parts, keep }
    }
}

/// Agents to visit, from [`Select`]. The order of visits is an accident of storage.
#[must_use = "a selection does nothing until it is visited"]
pub struct Selection<'q, D: SweepData, K> {
    pub(super) parts: Vec<D::Slices<'q>>,
    pub(super) keep: K,
}

impl<D: SweepData, K: Fn(D::Row<'_>) -> bool + Sync> Selection<'_, D, K> {
    /// Visits each agent, to change its own components.
    pub fn for_each(self, visit: impl Fn(D::Row<'_>) + Sync) {
        let visited = self.gather(|row, (): &mut ()| {
            visit(row);
            Ok(())
        });
        visited.expect("no visit fails");
    }

    /// Visits each agent, which may add to a result: [`Changes`](crate::kernel::Changes), a count,
    /// a list, or anything else that is [`Gather`]. An error ends the sweep.
    pub fn gather<G: Gather>(
        mut self,
        visit: impl Fn(D::Row<'_>, &mut G) -> Result + Sync,
    ) -> Result<G> {
        let threads = self.wants_threads();
        gather(self.parts.iter_mut().collect(), threads, |part| {
            let mut gathered = G::default();
            visit_part::<D>(part, &self.keep, |_, row| visit(row, &mut gathered))?;
            Ok(gathered)
        })
    }

    /// How many of the agents link to each entity, such as the children in each household. For
    /// most of a large population, this is several times quicker than asking [`Kin`](super::Kin).
    pub fn count_by(self, link: impl Fn(D::Row<'_>) -> Option<Entity> + Sync) -> Counts {
        let targets = self.gather(|row, targets: &mut Vec<u32>| {
            targets.extend(link(row).map(Entity::index_u32));
            Ok(())
        });
        let targets = targets.expect("no visit fails");
        let mut counts = vec![0; targets.iter().max().map_or(0, |&last| last as usize + 1)];
        for target in targets {
            counts[target as usize] += 1;
        }
        Counts(counts)
    }

    pub(super) fn wants_threads(&self) -> bool {
        self.parts.len() >= PARTS_FOR_THREADS
    }
}

/// A count for each entity, from [`Selection::count_by`]. It holds until entities are despawned.
#[derive(Debug)]
pub struct Counts(Vec<u32>);

impl Counts {
    /// How many linked to this entity. Nobody counts as linking to `None`.
    #[inline]
    pub fn of(&self, entity: impl Into<Option<Entity>>) -> u32 {
        let count = |entity: Entity| self.0.get(entity.index_u32() as usize).copied();
        entity.into().and_then(count).unwrap_or(0)
    }
}

/// Visits the rows of a part that are kept, each with its place in the part.
///
/// With no mispredicted test between two visits, their cache misses overlap as well.
#[inline(always)]
pub(super) fn visit_part<D: SweepData>(
    part: &mut D::Slices<'_>,
    keep: &impl Fn(D::Row<'_>) -> bool,
    mut visit: impl FnMut(u16, D::Row<'_>) -> Result,
) -> Result {
    const { assert!(PART_ROWS <= 1 << 16) };
    let rows = D::len(part);
    // A local whose slices all have one known length needs one bounds check, and no reloading.
    let (mut part, _) = D::split(D::reborrow(part), rows);
    let mut kept = [0; BLOCK_ROWS];
    for start in (0..rows).step_by(BLOCK_ROWS) {
        let mut count = 0;
        for place in start..rows.min(start + BLOCK_ROWS) {
            kept[count % BLOCK_ROWS] = place as u16;
            count += usize::from(keep(D::row(&mut part, place)));
        }
        for &place in &kept[..count] {
            visit(place, D::row(&mut part, place.into()))?;
        }
    }
    Ok(())
}

/// Does each job, on threads if wanted and available, and joins the results in the jobs' order.
pub(super) fn gather<J: Send, G: Gather>(
    jobs: Vec<J>,
    threads: bool,
    work: impl Fn(J) -> Result<G> + Sync,
) -> Result<G> {
    let join = |mut all: G, part: Result<G>| {
        all.append(part?);
        Ok(all)
    };
    // Called from two places, but the loop inside must be compiled only once to be inlined.
    let work: &(dyn Fn(J) -> Result<G> + Sync) = std::hint::black_box(&work);
    #[cfg(feature = "threads")]
    if threads && rayon::current_num_threads() > 1 {
        use rayon::prelude::*;
        let parts: Vec<_> = jobs.into_par_iter().map(work).collect();
        return parts.into_iter().try_fold(G::default(), join);
    }
    let _ = threads;
    jobs.into_iter().map(work).try_fold(G::default(), join)
}
