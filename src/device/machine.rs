//! The local cards, and which device a target means.

use std::env;
use std::path::PathBuf;

use super::catalogue::{self, key};
use super::child::{Child, Question};
use super::{Card, Device, Evidence, Inquiry, LocalCard, Record, Shelf, Target, calibration, nvml, order};
use crate::bytes::Bytes;
use crate::environment::{Environment, Pythons};
use crate::error::{Error, Result};

const NAME_A_CARD: &str = "Check the driver with nvidia-smi, or describe the card with --gpu or --vram";

/// The default has no GPU, no Python and nothing saved.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub cards: Vec<LocalCard>,
    /// Why a card is missing or has no calibration. None of these stops an estimate.
    pub problems: Vec<Error>,
    pub pythons: Pythons,
    /// Where calibration is saved.
    pub folder: Option<PathBuf>,
    /// The positions in `cards` of CUDA's devices.
    visible: Vec<usize>,
}

impl Machine {
    /// This machine, without a look at its cards.
    pub fn without_driver() -> Self {
        let pythons = Pythons::here();
        let problems = pythons.remembered.iter().filter_map(|choice| choice.clone().err()).collect();
        Self { pythons, problems, folder: calibration::folder().ok(), ..Self::default() }
    }

    /// Reads NVML and the saved calibrations. A driver that hangs makes this take nearly 3 s.
    pub fn survey() -> Self {
        let mut machine = Self::without_driver();
        if nvml::library().is_none() {
            return machine;
        }
        match Child::ask(&Question::Survey, |_| {}).and_then(|mut child| child.answer("the driver")) {
            Ok(survey) => machine.add(survey),
            Err(reason) => machine.problems.push(Error::new(format!("Cannot list local GPUs: {reason}"), NAME_A_CARD)),
        }
        machine
    }

    fn add(&mut self, survey: nvml::Survey) {
        let count = survey.cards.len();
        for (index, reading) in survey.cards.into_iter().enumerate() {
            match reading {
                Ok(reading) => self.cards.push(LocalCard::new(index, &survey.driver, reading)),
                Err(reason) => {
                    self.problems.push(Error::new(format!("Cannot read GPU {index}: {reason}"), NAME_A_CARD))
                }
            }
        }
        self.problems.extend(self.cards.iter().filter_map(|card| card.problem.clone()));

        let visible = env::var("CUDA_VISIBLE_DEVICES").ok();
        let numbered = self.numbered(count, &survey.driver);
        let entry = |entry: &str| match entry.trim().parse::<usize>() {
            Ok(index) => *numbered.get(index)?,
            Err(_) => self.with_uuid(entry.trim()),
        };
        // CUDA stops at the first entry that names no card.
        self.visible = match &visible {
            Some(entries) => entries.split(',').map_while(entry).collect(),
            None => numbered.iter().map_while(|&position| position).collect(),
        };
        if let Some(visible) = visible.filter(|_| self.visible.is_empty() && !self.cards.is_empty()) {
            let cause = format!("CUDA_VISIBLE_DEVICES is `{visible}`, which selects none of the local GPUs");
            self.problems.push(Error::new(cause, "Change it, or describe the card with --gpu or --vram"));
        }
    }

    /// The position in `cards` of each of CUDA's indices. A card that cannot be read keeps its number.
    fn numbered(&mut self, count: usize, driver: &str) -> Vec<Option<usize>> {
        let are_unlike = self.cards.windows(2).any(|pair| pair[0].device.name != pair[1].device.name);
        if are_unlike && order::is_fastest_first() {
            let uuids = self.cards.iter().map(|card| card.uuid.clone()).collect();
            match order::fastest_first(uuids, driver, self.folder.as_deref()) {
                Ok(order) => return order.iter().map(|uuid| self.with_uuid(uuid)).collect(),
                Err(problem) => self.problems.push(problem),
            }
        }
        (0..count).map(|index| self.cards.iter().position(|card| card.index == index)).collect()
    }

    /// `None` means that no GPU is known.
    pub fn device(&self, target: &Target) -> Result<Option<Device>> {
        let name = target.gpu.as_deref();
        let mut device = if let Some(card) = self.local(target) {
            // A card that was named stands for all of a run's cards.
            let peers = self
                .taken(target)
                .into_iter()
                .skip(1)
                .filter(|_| name.is_none())
                .map(|at| self.cards[at].device.clone());
            Device { peers: peers.collect(), ..card.device.clone() }
        } else if let Some(card) = name.and_then(catalogue::find) {
            card.into()
        } else if let Some(size) = target.vram {
            let name = name.map_or_else(|| format!("{size} GPU"), String::from);
            Device::from(&Card { name, chip: catalogue::typical_chip(size), capacity: size })
        } else {
            return name.map_or(Ok(None), |name| Err(catalogue::unknown(name)));
        };
        if let Some(size) = target.vram {
            if size == Bytes::ZERO {
                return Err(Error::new("--vram is zero", "Give the card's capacity, such as 8GB"));
            }
            (device.capacity, device.evidence) = (size, Evidence::Typed);
        }
        if let Some(os) = target.os {
            device.os = os;
            device.spills = os == super::Os::Windows;
        }
        device.spills &= !target.no_sysmem_fallback;
        if let Some(used) = target.used {
            if used > device.capacity {
                let cause = format!("--used is {used}, more than the {} of the {}", device.capacity, device.name);
                return Err(Error::new(cause, "Give only what other programs hold on that card"));
            }
            (device.used, device.processes) = (used, Vec::new());
            for peer in &mut device.peers {
                (peer.used, peer.processes) = (used, Vec::new());
            }
        }
        Ok(Some(device))
    }

    /// The local card that the target means, if it means one.
    pub fn local(&self, target: &Target) -> Option<&LocalCard> {
        self.cards.get(self.position(target)?)
    }

    /// Probes the target's card if it is local and never was probed. A failure joins `problems`.
    pub fn probe_first_use(&mut self, target: &Target) {
        self.update(target, LocalCard::probe_first_use);
    }

    /// Probes the target's card and saves its calibration. After a failure, an earlier calibration still holds.
    /// A failure of cuDNN alone joins `problems`.
    pub fn probe(&mut self, target: &Target, cudnn: Option<(&Inquiry, &Environment)>) -> Result<()> {
        self.require_local(target, "probe")?;
        let shelf = self.shelf(target, cudnn.map(|(_, environment)| environment))?;
        let cudnn = cudnn.map(|(inquiry, _)| inquiry).zip(shelf.as_ref());
        let problem = self.update(target, |card| card.probe(cudnn)).transpose()?.flatten();
        self.problems.extend(problem);
        Ok(())
    }

    /// `purpose` is a verb.
    pub fn require_local(&self, target: &Target, purpose: &str) -> Result<&LocalCard> {
        self.local(target).ok_or_else(|| match (&target.gpu, self.problems.last()) {
            (Some(name), _) if !self.cards.is_empty() => {
                Error::new(format!("No local GPU is known as `{name}`"), "Use a name or UUID from `vramtune gpus`")
            }
            (_, Some(problem)) => problem.clone(),
            _ => Error::new(
                format!("There is no local NVIDIA GPU to {purpose}"),
                "Install the NVIDIA driver, or estimate for another card by giving --gpu or --vram",
            ),
        })
    }

    /// Where measurements on the target's card are kept. The environment counts only for a local card.
    pub fn shelf(&self, target: &Target, environment: Option<&Environment>) -> Result<Option<Shelf>> {
        let (Some(folder), Some(device)) = (&self.folder, self.device(target)?) else { return Ok(None) };
        let local = self.local(target);
        let stem = local.map_or_else(|| key(&device.name), |card| calibration::stem(&card.uuid, &card.driver));
        let environment = local.and(environment).map(Environment::identity);
        // FNV-1a, which unlike the standard hasher is the same in every release.
        let hash = |text: &String| {
            text.bytes().fold(0x811c_9dc5, |it: u32, byte| (it ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        };
        let suffix = environment.as_ref().map_or("runs".into(), |identity| format!("{:08x}", hash(identity)));
        let blank = Record {
            card: device.name,
            driver: local.map(|card| card.driver.clone()),
            environment,
            ..Record::default()
        };
        Ok(Some(Shelf { path: folder.join(format!("{stem}_{suffix}.yaml")), blank }))
    }

    /// What the names of the target's files start with.
    pub(super) fn card_key(&self, target: &Target) -> Result<Option<String>> {
        let local = self.local(target).map(|card| card.uuid.clone());
        Ok(local.or(self.device(target)?.map(|device| key(&device.name))))
    }

    /// Takes each card's calibration from its file again.
    pub(super) fn reread_calibration(&mut self) {
        for card in &mut self.cards {
            self.problems.retain(|problem| Some(problem) != card.problem.as_ref());
            *card = LocalCard::new(card.index, &card.driver, card.reading.clone());
            self.problems.extend(card.problem.clone());
        }
    }

    /// Keeps `problems` in step with a change to the target's card.
    fn update<T>(&mut self, target: &Target, change: impl FnOnce(&mut LocalCard) -> T) -> Option<T> {
        let position = self.position(target)?;
        let card = &mut self.cards[position];
        self.problems.retain(|problem| Some(problem) != card.problem.as_ref());
        let outcome = change(card);
        self.problems.extend(card.problem.clone());
        Some(outcome)
    }

    /// The positions in `cards` of the devices that a run takes, in its order. Numbers that CUDA does not have here were
    /// meant for another machine.
    fn taken(&self, target: &Target) -> Vec<usize> {
        let asked = target.devices.iter().map(|&number| self.visible.get(number).copied());
        let asked: Vec<_> = asked.collect::<Option<_>>().unwrap_or_default();
        asked.iter().chain(self.visible.iter().filter(|at| !asked.contains(at))).copied().collect()
    }

    fn position(&self, target: &Target) -> Option<usize> {
        let Some(name) = &target.gpu else {
            return self.taken(target).first().copied().filter(|_| target.needs_machine());
        };
        // Among cards of one name, CUDA's first device is the likely one.
        let mut positions = self.visible.iter().copied().chain(0..self.cards.len());
        let named = |&at: &usize| self.cards.get(at).is_some_and(|card| key(&card.device.name) == key(name));
        self.with_uuid(name).or_else(|| positions.find(named))
    }

    /// Like CUDA, this takes any prefix that only one card has.
    fn with_uuid(&self, prefix: &str) -> Option<usize> {
        let prefix = prefix.to_lowercase();
        let mut found = (0..self.cards.len()).filter(|&at| self.cards[at].uuid.to_lowercase().starts_with(&prefix));
        found.next().filter(|_| prefix.starts_with("gpu-") && found.next().is_none())
    }
}
