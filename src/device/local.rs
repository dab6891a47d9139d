//! One card in this machine: what NVML read just now, refined by its calibration.

use serde::Serialize;

use super::calibration::{Calibration, File};
use super::child::{Child, Question};
use super::cudnn::{self, Inquiry, Signpost};
use super::nvml::Reading;
use super::probe::Measurement;
use super::{Card, Chip, Device, Evidence, Libraries, Shelf, catalogue};
use crate::bytes::Bytes;
use crate::error::{Error, Result};
use crate::storage;

/// With less than this free, the probe's context could be what ends another program's run.
const ROOM_TO_PROBE: Bytes = Bytes::gib(1);

#[derive(Clone, Debug, Serialize)]
pub struct LocalCard {
    /// As nvidia-smi numbers it.
    pub index: usize,
    pub uuid: String,
    pub driver: String,
    #[serde(flatten)]
    pub device: Device,
    #[serde(skip)]
    pub(super) reading: Reading,
    /// Why it has no calibration, unless it was never probed.
    #[serde(skip)]
    pub(super) problem: Option<Error>,
}

impl LocalCard {
    pub(super) fn new(index: usize, driver: &str, reading: Reading) -> Self {
        let Reading { uuid, name, capability, memory, spills, processes } = reading.clone();
        let capacity = memory.capacity;
        // NVML does not count multiprocessors, so until a probe does, the catalogue stands in.
        let listed = catalogue::find(&format!("{name} {}GB", capacity.in_gib().ceil())).or(catalogue::find(&name));
        let like = listed.map_or_else(|| catalogue::typical_chip(capacity), |card| card.chip);
        let chip = Chip { capability: capability.unwrap_or(like.capability), ..like };
        let used = capacity - memory.free;
        let os = if spills || cfg!(windows) { super::Os::Windows } else { super::Os::Linux };
        let device =
            Device { used, evidence: Evidence::Nvml, os, spills, processes, ..(&Card { name, chip, capacity }).into() };
        let mut card = Self { index, uuid, driver: driver.into(), device, reading, problem: None };
        match card.file().and_then(|file| file.read()) {
            Ok(Some(Calibration::Measured(measurement))) => card.adopt(measurement),
            Ok(Some(Calibration::Failed { reason })) => card.problem = Some(card.failure(&reason)),
            Ok(None) => {}
            Err(error) => card.problem = Some(error),
        }
        card
    }

    /// Whether a probe is due. On a card that is busy or full it waits for a later use.
    pub fn awaits_probe(&self) -> bool {
        let is_idle = self.reading.memory.free >= ROOM_TO_PROBE && self.device.occupant().is_none();
        self.device.context.is_none() && self.problem.is_none() && is_idle
    }

    pub(super) fn probe_first_use(&mut self) {
        if self.awaits_probe() {
            // If the outcome could not be saved, every run would be a first use and wait for it. So try that first.
            let started = Calibration::Failed { reason: "it has not finished".into() };
            self.problem = self.file().and_then(|file| file.write(&started)).and_then(|()| self.probe(None)).err();
        }
    }

    /// Gives cuDNN's failure, which leaves the driver's measurement standing.
    pub(super) fn probe(&mut self, cudnn: Option<(&Inquiry, &Shelf)>) -> Result<Option<Error>> {
        if self.reading.memory.free < ROOM_TO_PROBE {
            return Err(
                self.failure(&format!("only {} is free, and a run on it might need that", self.reading.memory.free))
            );
        }
        let file = self.file()?;
        // A file that cannot be read must not be replaced either.
        let earlier = file.read()?;
        let inquiry = cudnn.map(|(inquiry, _)| inquiry);
        let home = storage::required_home()?;
        let signpost = inquiry.map(|inquiry| Signpost::to(&inquiry.library, &home)).transpose().map_err(|error| {
            Error::new(format!("Cannot write to it: {error}"), "Set VRAMTUNE_HOME to another folder").in_file(&home)
        })?;
        let convolutions = inquiry.map(|inquiry| inquiry.convolutions.iter().map(Into::into).collect());
        let child = Child::ask(&Question::Probe { uuid: self.uuid.clone(), convolutions }, |child| {
            // The user's own setting may hide this card, and CUDA starts sooner with one.
            child.env("CUDA_VISIBLE_DEVICES", &self.uuid);
            signpost.iter().zip(inquiry).for_each(|(signpost, inquiry)| signpost.prepare(child, inquiry));
        });
        match child.and_then(|mut child| Ok((child.answer("the driver")?, child))) {
            Ok((measurement, mut child)) => {
                self.adopt(measurement);
                file.write(&Calibration::Measured(measurement))?;
                Ok(cudnn.and_then(|(inquiry, shelf)| hear_cudnn(&mut child, inquiry, shelf).err()))
            }
            Err(reason) => {
                let failure = self.failure(&reason);
                if !matches!(earlier, Some(Calibration::Measured(_))) {
                    self.problem = Some(failure.clone());
                    // The probe's failure is the one to report. First use finds an unwritable folder by itself.
                    file.write(&Calibration::Failed { reason }).ok();
                }
                Err(failure)
            }
        }
    }

    fn adopt(&mut self, measurement: Measurement) {
        self.device.chip = measurement.chip;
        self.device.capacity = measurement.capacity_bytes;
        self.device.used = measurement.capacity_bytes - self.reading.memory.free;
        self.device.context = Some(measurement.context_bytes);
        self.device.evidence = Evidence::Probed;
        self.problem = None;
    }

    fn file(&self) -> Result<File> {
        File::of(&self.uuid, &self.driver)
    }

    fn failure(&self, reason: &str) -> Error {
        Error::new(
            format!("The probe of GPU {} ({}) failed: {reason}", self.index, self.device.name),
            format!("See that nvidia-smi shows it idle, then run `vramtune probe --gpu {}`", self.uuid),
        )
    }
}

fn hear_cudnn(child: &mut Child, inquiry: &Inquiry, shelf: &Shelf) -> Result<()> {
    let mut found = Libraries { torch: Some(inquiry.torch), ..Libraries::default() };
    let outcome = cudnn::listen(child, &mut found);
    if found.handle.is_some() {
        shelf.update(|record| record.add(found))?;
    }
    outcome.map_err(|reason| {
        let next_step = "What was measured before that is kept. Probe again, or choose another environment";
        Error::new(format!("The probe of cuDNN failed: {reason}"), next_step).in_file(&inquiry.library)
    })
}
