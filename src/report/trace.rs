//! A timeline of a profiled run, streamed as the Trace Event JSON that Perfetto opens.
//!
//! It is the format's array form, which is still readable if the program is killed half way.

use std::{
    io::{self, BufWriter, Write},
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use crate::{
    base::lock,
    kernel::{Part, Span},
};

/// Of one name's slices, this many are kept each time that their number doubles.
const KEPT_PER_DOUBLING: u64 = 1024;
/// The records after which only phases are written: about 50 MB with names of usual length.
const MAX_RECORDS: u64 = 500_000;
const COUNTER_INTERVAL: Duration = Duration::from_millis(1);

/// Writes a trace for Perfetto. Give it to [`RunProfile::measure`](super::RunProfile::measure).
pub struct Timeline(Arc<Mutex<Writer>>);

struct Writer {
    out: BufWriter<Box<dyn Write + Send>>,
    /// The first error ends the writing.
    outcome: io::Result<()>,
    origin: Instant,
    records_left: u64,
    /// How many slices of each name were offered.
    offered: FxHashMap<String, u64>,
    counters_due: Instant,
}

/// A complete event of the format. Its times are in microseconds.
#[derive(Serialize)]
struct Slice<'a> {
    ph: char,
    pid: u8,
    tid: u8,
    cat: Part,
    name: &'a str,
    ts: f64,
    dur: f64,
}

impl Timeline {
    /// Starts a trace whose time 0 is now.
    pub fn new(out: impl Write + Send + 'static) -> Self {
        let mut out = BufWriter::new(Box::new(out) as Box<dyn Write + Send>);
        let name = json!({"ph": "M", "pid": 1, "tid": 1, "name": "thread_name", "args": {"name": "simulation"}});
        let origin = Instant::now();
        Self(Arc::new(Mutex::new(Writer {
            outcome: write!(out, "[{name}"),
            out,
            origin,
            records_left: MAX_RECORDS,
            offered: FxHashMap::default(),
            counters_due: origin,
        })))
    }

    /// What [`Simulation::start_profile`](crate::kernel::Simulation::start_profile) takes.
    pub fn recorder(&self) -> Box<dyn FnMut(Span) + Send + Sync> {
        let timeline = Self(self.0.clone());
        Box::new(move |span| timeline.writer().offer(span))
    }

    pub(super) fn phase(&self, name: &str, began: Instant, ended: Instant) {
        self.writer().slice(Part::Setup, name, began, ended - began);
    }

    /// Ends the trace, and returns the first error in writing it.
    pub fn finish(self) -> io::Result<()> {
        let mut writer = self.writer();
        std::mem::replace(&mut writer.outcome, Err(io::ErrorKind::Other.into()))?;
        writer.out.write_all(b"]\n")?;
        writer.out.flush()
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        lock(&self.0)
    }
}

impl Writer {
    fn offer(&mut self, span: Span) {
        if self.records_left == 0 {
            return;
        }
        let offered = match self.offered.get_mut(span.name) {
            Some(offered) => offered,
            None => self.offered.entry(span.name.to_owned()).or_default(),
        };
        let earlier = std::mem::replace(offered, *offered + 1);
        if earlier % (1 << (earlier / KEPT_PER_DOUBLING).max(1).ilog2()) != 0 {
            return;
        }
        self.slice(span.part, span.name, span.began, span.took);
        let ended = span.began + span.took;
        let ts = microseconds(ended - self.origin);
        if ended >= self.counters_due {
            self.counters_due = ended + COUNTER_INTERVAL;
            let args = json!({"time": span.time, "pending events": span.pending});
            self.write(json!({"ph": "C", "pid": 1, "name": "simulation", "ts": ts, "args": args}));
        }
        if self.records_left == 0 {
            let name = "the trace is full";
            self.write(json!({"ph": "i", "pid": 1, "tid": 1, "name": name, "ts": ts}));
        }
    }

    fn slice(&mut self, part: Part, name: &str, began: Instant, took: Duration) {
        self.write(Slice {
            ph: 'X',
            pid: 1,
            tid: 1,
            cat: part,
            name,
            ts: microseconds(began - self.origin),
            dur: microseconds(took),
        });
    }

    fn write(&mut self, record: impl Serialize) {
        self.records_left = self.records_left.saturating_sub(1);
        if self.outcome.is_ok() {
            self.outcome = (self.out.write_all(b",\n"))
                .and_then(|()| Ok(serde_json::to_writer(&mut self.out, &record)?));
        }
    }
}

fn microseconds(span: Duration) -> f64 {
    span.as_nanos() as f64 / 1e3
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// The names in a trace that has room for `records` and is offered a slice of each of `names`.
    fn written(records: u64, names: impl Iterator<Item = &'static str>) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let timeline = Timeline::new(file.reopen().unwrap());
        timeline.writer().records_left = records;
        let (mut record, began) = (timeline.recorder(), Instant::now());
        for name in names {
            record(Span {
                part: Part::Step,
                name,
                began,
                took: Duration::ZERO,
                time: 0.0,
                pending: 0,
            });
        }
        timeline.finish().unwrap();
        let records: Vec<Value> = serde_json::from_reader(io::BufReader::new(file)).unwrap();
        let name = |record: &Value| record["name"].as_str().unwrap().to_owned();
        records.iter().map(name).collect()
    }

    #[test]
    fn a_frequent_name_is_thinned_and_a_rare_one_is_whole() {
        let rare = "a \"rare\"\none";
        let often = std::iter::repeat_n("often", 1 << 20);
        let names = written(MAX_RECORDS, often.chain([rare; 5]));
        let count = |name| names.iter().filter(|it| *it == name).count();
        assert_eq!((count("often"), count(rare)), (11 * 1024, 5));
    }

    #[test]
    fn a_full_trace_says_so_and_grows_no_more() {
        let names = written(10, std::iter::repeat_n("often", 1000));
        assert_eq!((names.len(), &*names[11]), (12, "the trace is full"));
    }
}
