//! Following a running job's memory through NVML.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::child::{Child, Question};
use super::{LocalCard, Process};
use crate::bytes::Bytes;
use crate::error::{Error, Result};

pub(super) const INTERVAL: Duration = Duration::from_millis(250);
/// A figure counts once it has held for this many samples. `cudnn.benchmark` borrows memory for less than that.
const HELD_FOR: usize = 8;
/// Less than this is taken for a desktop's program, or for a trainer that has only made its context.
const LEAST_JOB: Bytes = Bytes::mib(512);
/// Past this many points, pairs of them are merged.
const MOST_POINTS: usize = 2048;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// By all programs.
    pub(super) used: Bytes,
    pub(super) processes: Vec<Process>,
}

/// Reads one card until it is dropped.
pub struct Watcher(Child);

impl Watcher {
    pub fn start(card: &LocalCard) -> Result<Self> {
        Child::ask(
            &Question::Watch {
                uuid: card.uuid.clone(),
            },
            |_| {},
        )
        .map(Self)
        .map_err(unreadable)
    }

    /// Waits for the next one.
    pub fn sample(&mut self) -> Result<Sample> {
        self.0.answer("the driver").map_err(unreadable)
    }
}

fn unreadable(reason: String) -> Error {
    Error::new(
        format!("Cannot watch the GPU: {reason}"),
        "Check the driver with nvidia-smi",
    )
}

/// One job's memory over time.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// `None` where the driver gives no figures for processes. The job is then the card's growth.
    pub process: Option<Process>,
    /// Seconds since the job was first seen, and the most that it held since the point before.
    pub points: Vec<(f64, Bytes)>,
    /// The most that it held for two seconds on end.
    pub sustained: Option<Bytes>,
    /// What other programs hold.
    pub others: Option<Bytes>,
    pub has_ended: bool,
    pid: Option<u32>,
    /// The processes of the first sample.
    earlier: Option<Vec<u32>>,
    samples: u32,
    latest: VecDeque<Bytes>,
}

impl Trace {
    /// Without a `pid`, the job is the first large process to start, and until then the largest that runs.
    /// `others` replaces what the card holds at first, for a job that runs already and has no figure of its own.
    pub fn of(pid: Option<u32>, others: Option<Bytes>) -> Self {
        Self {
            pid,
            others,
            ..Self::default()
        }
    }

    pub fn push(&mut self, sample: &Sample) {
        let likely_pid = self.likely_job(&sample.processes);
        let held = match self.pid.or(likely_pid) {
            Some(pid) => self.follow_process(pid, sample),
            None => self.growth(sample),
        };
        match held {
            Some(held) => self.record(held),
            None => self.has_ended = !self.points.is_empty(),
        }
    }

    /// A large process that has started since the first sample is preferred to one that has not.
    fn likely_job(&mut self, processes: &[Process]) -> Option<u32> {
        let earlier = self
            .earlier
            .get_or_insert_with(|| processes.iter().map(|process| process.pid).collect());
        let is_new = |process: &Process| !earlier.contains(&process.pid);
        let largest = processes
            .iter()
            .filter(|process| process.used >= LEAST_JOB)
            .max_by_key(|process| (is_new(process), process.used));
        match (&self.process, largest) {
            (Some(followed), Some(new)) if is_new(new) && !is_new(followed) => Some(new.pid),
            (followed, largest) => followed.as_ref().or(largest).map(|process| process.pid),
        }
    }

    /// What that process holds. The trace starts afresh if it has been following another.
    fn follow_process(&mut self, pid: u32, sample: &Sample) -> Option<Bytes> {
        let process = sample.processes.iter().find(|process| process.pid == pid)?;
        if self
            .process
            .as_ref()
            .is_none_or(|followed| followed.pid != pid)
        {
            *self = Self {
                pid: self.pid,
                earlier: self.earlier.take(),
                ..Self::default()
            };
        }
        self.process = Some(process.clone());
        self.others = Some(sample.used - process.used);
        Some(process.used)
    }

    /// How much more the card holds than at first, if that is enough for a job.
    fn growth(&mut self, sample: &Sample) -> Option<Bytes> {
        let growth = sample.used - *self.others.get_or_insert(sample.used);
        (growth >= LEAST_JOB).then_some(growth)
    }

    fn record(&mut self, held: Bytes) {
        self.points.push((self.seconds(), held));
        if self.points.len() > MOST_POINTS {
            let merged = |pair: &[(f64, Bytes)]| {
                (
                    pair[pair.len() - 1].0,
                    pair[0].1.max(pair[pair.len() - 1].1),
                )
            };
            self.points = self.points.chunks(2).map(merged).collect();
        }
        self.samples = self.samples.saturating_add(1);
        self.latest.push_front(held);
        self.latest.truncate(HELD_FOR);
        if self.latest.len() == HELD_FOR {
            self.sustained = self.sustained.max(self.latest.iter().copied().min());
        }
    }

    /// For how long the job has been seen.
    pub fn seconds(&self) -> f64 {
        INTERVAL.as_secs_f64() * f64::from(self.samples)
    }

    pub fn name(&self) -> String {
        self.process
            .as_ref()
            .map_or("The card's growth".into(), Process::to_string)
    }

    pub fn now(&self) -> Option<Bytes> {
        self.latest.front().copied()
    }

    /// What the process itself holds now, if that has not moved for two seconds.
    pub fn settled(&self) -> Option<Bytes> {
        let is_settled =
            |now: &Bytes| self.latest.iter().filter(|&held| held == now).count() == HELD_FOR;
        self.now()
            .filter(|now| self.process.is_some() && !self.has_ended && is_settled(now))
    }
}
