//! The largest runs that are promised: `many_agents` and `many_events`. Each notes its peak memory
//! as it goes, on Linux.

use evenfall::prelude::*;

use crate::{hold, time};

fn note_memory(after: std::fmt::Arguments) -> Result {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    eprintln!("{} after {after}", peak.ok_or("no peak is given")?.trim());
    Ok(())
}

/// A hundred million agents age for five years, in each of which one in a hundred is replaced by a
/// child. Per agent-year.
pub fn many_agents() -> Result<f64> {
    const AGENTS: u64 = 100_000_000;
    const YEARS: u8 = 5;
    #[derive(Component)]
    struct Age(u8);

    let mut sim = Simulation::new(Seed::new(1));
    let spawning = time(|| Ok((0..AGENTS).map(|_| sim.spawn(Age(0))).count() as u64))?;
    note_memory(format_args!("spawning, at {spawning:.0} ns an agent"))?;
    let fate = sim.stream("fate");
    let year = move |mut sweep: Sweep, mut people: Query<(Entity, &Agent, &mut Age)>| {
        let fate = fate.occasion(sweep.now());
        people.iter_mut().for_each(|(entity, agent, mut age)| {
            age.0 += 1;
            if fate.draws(agent).chance(0.01) {
                sweep.spawn_child(agent, Age(0));
                sweep.despawn(agent, entity);
            }
        });
    };
    sim.schedule_group(When::at(1).every(1), Group::new("year").then(year));
    let ns = time(|| {
        Ok(sim
            .run_until(f64::from(YEARS))
            .map(|_| AGENTS * u64::from(YEARS))?)
    })?;
    note_memory(format_args!("{YEARS} years"))?;

    let mut ages = sim.world_mut().query::<&Age>();
    let founders = ages.iter(sim.world()).filter(|it| it.0 == YEARS);
    let share = founders.count() as f64 / AGENTS as f64;
    assert!((share - 0.99f64.powi(YEARS.into())).abs() < 1e-4, "{share}");
    assert_eq!(ages.iter(sim.world()).len() as u64, AGENTS);
    Ok(ns)
}

/// Five billion events among a thousand entities, which is past any 32-bit count. Per event.
pub fn many_events() -> Result<f64> {
    let mut sim = hold::recurring(1000, hold::exponential);
    let ns = time(|| {
        for billions in 1..=5 {
            hold::fire(&mut sim, 1_000_000_000)?;
            note_memory(format_args!("{billions} billion events"))?;
        }
        Ok(sim.events().fired)
    })?;
    hold::check_counts(&mut sim);
    Ok(ns)
}
