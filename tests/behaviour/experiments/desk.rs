//! A small model for the tests of experiments: a first-come desk, with faults to order.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use evenfall::{
    model::{FromBaseline, Handover, Outputs},
    prelude::*,
};

#[derive(serde::Deserialize)]
#[serde(default)]
pub struct Desk {
    gap: f64,
    service: f64,
    servers: usize,
    /// Customers who wait at the start.
    backlog: u32,
    /// A file whose one number is added to every service.
    extra: Option<DataPath>,
    /// A file or folder that it does not declare.
    data: Option<DataPath>,
    /// The chance that a replication has its `fault`.
    risk: f64,
    fault: Fault,
    /// When the model stops itself.
    closes: Option<f64>,
    /// The period of the series `served`.
    every: Option<f64>,
    /// Whether it writes a table, and whether it offers its count to followers.
    table: bool,
    offers: bool,
    /// Megabytes that each run holds.
    ballast: usize,
    #[serde(skip)]
    loads: usize,
    #[serde(skip)]
    alive: Arc<AtomicUsize>,
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
enum Fault {
    Error,
    Panic,
    PanicInBuild,
}

impl Default for Desk {
    fn default() -> Self {
        Self {
            gap: 2.0,
            service: 1.0,
            servers: 1,
            backlog: 0,
            extra: None,
            data: None,
            risk: 0.0,
            fault: Fault::Error,
            closes: None,
            every: None,
            table: false,
            offers: false,
            ballast: 0,
            loads: 0,
            alive: Arc::default(),
        }
    }
}

#[derive(Resource)]
struct Served(u64);

#[derive(Resource)]
struct Ballast {
    _bytes: Vec<u8>,
    alive: Arc<AtomicUsize>,
}

impl Drop for Ballast {
    fn drop(&mut self) {
        self.alive.fetch_sub(1, SeqCst);
    }
}

#[derive(Clone, Debug)]
struct Arrives;

#[derive(Clone, Debug)]
struct Breaks;

fn read_number(path: &Path) -> Result<f64> {
    Ok(std::fs::read_to_string(path)?.trim().parse()?)
}

impl Model for Desk {
    fn prepare(&mut self, setup: &mut Setup) -> Result {
        if self.servers == 0 {
            return Err(Invalid::new(["servers"], "nobody serves", "give at least 1").into());
        }
        if let Some(path) = self.extra.clone() {
            self.service += *setup.load_once(path.display(), |setup| {
                self.loads += 1;
                setup.input(&path);
                read_number(&path)
            })?;
        }
        let load = self.service / self.gap;
        if load >= self.servers as f64 {
            setup.note("the desk is overloaded");
        } else if self.servers == 1 {
            setup.theory("wait", self.service * load / (1.0 - load));
        }
        Ok(())
    }

    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let (wait, quick) = (sim.tally("wait"), sim.tally("quick"));
        let (mut gaps, mut services) = (sim.stream("gaps"), sim.stream("services"));
        let Self {
            gap,
            service,
            fault,
            ..
        } = *self;
        let mut free = vec![sim.now() + f64::from(self.backlog) * service; self.servers];
        sim.insert_resource(Served(0));
        sim.add_handler(
            move |_: Due<Arrives>, mut sim: Sim, mut served: ResMut<Served>| {
                let first = free
                    .iter_mut()
                    .min_by(|a, b| a.get().total_cmp(&b.get()))
                    .unwrap();
                let delay = (*first - sim.now()).max(0.0);
                *first = sim.now() + delay + services.exponential(service);
                sim.record(wait, delay);
                sim.record(quick, f64::from(delay <= 20.0));
                served.0 += 1;
                sim.after(gaps.exponential(gap), MODEL, Arrives);
            },
        );
        sim.add_handler(move |_: Due<Breaks>| -> Result {
            assert!(fault != Fault::Panic, "the desk caught fire");
            Err("the desk broke".into())
        });
        if self.offers {
            Handover::offer::<Served>(sim);
        }
        if let Some(baseline) = sim.world().get_resource::<FromBaseline<Served>>() {
            let count = baseline.0 as f64;
            sim.level("handed", count);
        }
        if self.extra.is_some() {
            sim.level("loads", self.loads as f64);
        }
        if self.ballast > 0 {
            let alive = self.alive.clone();
            sim.level("beside", alive.fetch_add(1, SeqCst) as f64);
            sim.insert_resource(Ballast {
                _bytes: vec![1; self.ballast << 20],
                alive,
            });
        }
        Ok(())
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        let first = sim.stream("first").exponential(self.gap);
        sim.after(first, MODEL, Arrives);
        if sim.stream("faults").chance(self.risk) {
            assert!(self.fault != Fault::PanicInBuild, "the desk is missing");
            sim.after(1.0, MODEL, Breaks);
        }
        self.closes.map(|time| sim.stop_at(time));
        Ok(())
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        fn count(mut record: Record, served: Res<Served>) {
            record.value("served", served.0 as f64);
        }
        let Some(period) = self.every else {
            return Ok(());
        };
        let when = When::at(watch.now()).every(period);
        watch.collect(when, count).measure(count);
        if self.table
            && let Some(table) = Outputs::table(watch.world(), "log.csv", |it| {
                Ok(it.with_columns(["served"]))
            })?
        {
            watch.observe(when, move |served: Res<Served>| {
                table.write(|rows| rows.write(&served.0))
            });
        }
        Ok(())
    }
}
