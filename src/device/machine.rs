//! The local cards, and which device a target means.

use std::env;
use std::path::PathBuf;

use super::child::{Child, Question};
use super::names::{self, key};
use super::{Device, Evidence, Inquiry, LocalCard, Numbering, Record, Shelf, Target, Vram};
use super::{described, nvml, order, probe_file, shares};
use crate::bytes::Bytes;
use crate::environment::{Environment, Pythons};
use crate::error::{Error, Result};

const NAME_A_CARD: &str =
    "Check the driver with nvidia-smi, or describe the card with --gpu or --vram";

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
    /// The same without `CUDA_VISIBLE_DEVICES`. A card that cannot be read keeps its number.
    numbered: Vec<Option<usize>>,
}

impl Machine {
    /// This machine, without a look at its cards.
    pub fn without_driver() -> Self {
        let pythons = Pythons::here();
        let problems = pythons
            .remembered
            .iter()
            .filter_map(|choice| choice.clone().err())
            .collect();
        Self {
            pythons,
            problems,
            folder: probe_file::folder().ok(),
            ..Self::default()
        }
    }

    /// Reads NVML and the saved calibrations. A driver that sleeps makes this take seconds.
    pub fn survey() -> Self {
        let mut machine = Self::without_driver();
        if nvml::library().is_none() {
            return machine;
        }
        match Child::ask(&Question::Survey, |_| {}).and_then(|mut child| child.answer("the driver"))
        {
            Ok(survey) => machine.add(survey),
            Err(reason) => machine.problems.push(Error::new(
                format!("Cannot list local GPUs: {reason}"),
                NAME_A_CARD,
            )),
        }
        machine
    }

    fn add(&mut self, survey: nvml::Survey) {
        let count = survey.cards.len();
        for (index, reading) in survey.cards.into_iter().enumerate() {
            match reading {
                Ok(reading) => self
                    .cards
                    .push(LocalCard::new(index, &survey.driver, reading)),
                Err(reason) => self.problems.push(Error::new(
                    format!("Cannot read GPU {index}: {reason}"),
                    NAME_A_CARD,
                )),
            }
        }
        self.problems
            .extend(self.cards.iter().filter_map(|card| card.problem.clone()));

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
        self.numbered = numbered;
        if let Some(visible) = visible
            && self.visible.is_empty()
            && !self.cards.is_empty()
        {
            let cause = format!(
                "CUDA_VISIBLE_DEVICES is `{visible}`, which selects none of the local GPUs"
            );
            self.problems.push(Error::new(
                cause,
                "Change it, or describe the card with --gpu or --vram",
            ));
        }
    }

    /// The position in `cards` of each of CUDA's indices. A card that cannot be read keeps its number.
    fn numbered(&mut self, count: usize, driver: &str) -> Vec<Option<usize>> {
        // A name may be unreadable, so the generation is compared too.
        let model = |card: &LocalCard| (card.device.name.clone(), card.reading.capability);
        let are_unlike = self
            .cards
            .windows(2)
            .any(|pair| model(&pair[0]) != model(&pair[1]));
        if are_unlike && order::is_fastest_first() {
            let uuids = self.cards.iter().map(|card| card.uuid.clone()).collect();
            match order::fastest_first(uuids, driver, self.folder.as_deref()) {
                Ok(order) => return order.iter().map(|uuid| self.with_uuid(uuid)).collect(),
                Err(problem) => self.problems.push(problem),
            }
        }
        (0..count)
            .map(|index| self.cards.iter().position(|card| card.index == index))
            .collect()
    }

    /// `None` means that no GPU is known.
    pub fn device(&self, target: &Target) -> Result<Option<Device>> {
        if target
            .size()
            .is_some_and(|size| size.bytes() == Bytes::ZERO)
        {
            return Err(Error::new(
                "--vram is zero",
                "Give the card's size, such as 8GB",
            ));
        }
        match self.local(target) {
            Some(card) => self.local_device(card, target).map(Some),
            None => described::device(target),
        }
    }

    fn local_device(&self, card: &LocalCard, target: &Target) -> Result<Device> {
        let mut device = card.on(target.platform());
        // A card that was named stands for all of a run's cards.
        if target.gpu.is_none() {
            let others = self.taken(target).into_iter().skip(1);
            device.peers = others
                .map(|at| self.cards[at].on(target.platform()))
                .collect();
        }
        if let Some(size) = target.size() {
            device.capacity = match size {
                Vram::Capacity(capacity) => capacity,
                // Under WDDM the driver's share is a part of what is used.
                Vram::OnBox(_) if card.reading.is_wddm => size.bytes(),
                Vram::OnBox(_) => size.bytes() - shares::driver(size.bytes(), device.chip),
            };
            device.evidence = Evidence::Typed;
        }
        if let Some(used) = target.used {
            device.take_used(used)?;
        }
        Ok(device)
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
    pub fn probe(
        &mut self,
        target: &Target,
        cudnn: Option<(&Inquiry, &Environment)>,
    ) -> Result<()> {
        self.require_local(target, "probe")?;
        let shelf = self.shelf(target, cudnn.map(|(_, environment)| environment))?;
        let cudnn = cudnn.map(|(inquiry, _)| inquiry).zip(shelf.as_ref());
        let problem = self
            .update(target, |card| card.probe(cudnn))
            .transpose()?
            .flatten();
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
    pub fn shelf(
        &self,
        target: &Target,
        environment: Option<&Environment>,
    ) -> Result<Option<Shelf>> {
        let (Some(folder), Some(device)) = (&self.folder, self.device(target)?) else {
            return Ok(None);
        };
        let local = self.local(target);
        let stem = local.map_or_else(
            || key(&device.name),
            |card| probe_file::stem(&card.uuid, &card.driver),
        );
        let environment = local.and(environment).map(Environment::identity);
        // FNV-1a, which unlike the standard hasher is the same in every release.
        let hash = |text: &String| {
            text.bytes().fold(0x811c_9dc5, |hash: u32, byte| {
                (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
            })
        };
        let suffix = environment
            .as_ref()
            .map_or("runs".into(), |identity| format!("{:08x}", hash(identity)));
        let blank = Record {
            card: device.name,
            driver: local.map(|card| card.driver.clone()),
            environment,
            ..Record::default()
        };
        Ok(Some(Shelf {
            path: folder.join(format!("{stem}_{suffix}.yaml")),
            blank,
        }))
    }

    /// What the names of the target's files start with.
    pub(super) fn card_key(&self, target: &Target) -> Result<Option<String>> {
        let local = self.local(target).map(|card| card.uuid.clone());
        Ok(local.or(self.device(target)?.map(|device| key(&device.name))))
    }

    /// Takes each card's calibration from its file again.
    pub(super) fn reread_calibration(&mut self) {
        for card in &mut self.cards {
            self.problems
                .retain(|problem| Some(problem) != card.problem.as_ref());
            *card = LocalCard::new(card.index, &card.driver, card.reading.clone());
            self.problems.extend(card.problem.clone());
        }
    }

    /// Keeps `problems` in step with a change to the target's card.
    fn update<T>(
        &mut self,
        target: &Target,
        change: impl FnOnce(&mut LocalCard) -> T,
    ) -> Option<T> {
        let position = self.position(target)?;
        let card = &mut self.cards[position];
        self.problems
            .retain(|problem| Some(problem) != card.problem.as_ref());
        let outcome = change(card);
        self.problems.extend(card.problem.clone());
        Some(outcome)
    }

    /// The positions in `cards` of the devices that a run takes, in its order. Numbers that CUDA does not have here were
    /// meant for another machine.
    fn taken(&self, target: &Target) -> Vec<usize> {
        let asked = target.devices.iter().map(|&number| match target.numbering {
            Numbering::All => *self.numbered.get(number)?,
            Numbering::Visible => self.visible.get(number).copied(),
        });
        let asked: Vec<_> = asked.collect::<Option<_>>().unwrap_or_default();
        asked
            .iter()
            .chain(self.visible.iter().filter(|at| !asked.contains(at)))
            .copied()
            .collect()
    }

    fn position(&self, target: &Target) -> Option<usize> {
        if !target.describes_card() {
            return self.taken(target).first().copied();
        }
        let name = target.gpu.as_deref()?;
        self.with_uuid(name)
            .or_else(|| self.with_name(name))
            .or_else(|| self.with_part_of_name(name))
    }

    /// Among cards of one name, CUDA's first device is the likely one.
    fn with_name(&self, name: &str) -> Option<usize> {
        let mut positions = self.visible.iter().copied().chain(0..self.cards.len());
        positions.find(|&at| {
            self.cards
                .get(at)
                .is_some_and(|card| key(&card.device.name) == key(name))
        })
    }

    fn with_part_of_name(&self, name: &str) -> Option<usize> {
        if self.cards.is_empty() || names::by_whole_name(name).is_some() {
            return None;
        }
        self.with_name(&names::by_part_of_name(name)?.name)
    }

    /// Like CUDA, this takes any prefix that only one card has.
    fn with_uuid(&self, prefix: &str) -> Option<usize> {
        let prefix = prefix.to_lowercase();
        if !prefix.starts_with("gpu-") && !prefix.starts_with("mig-") {
            return None;
        }
        let mut found = (0..self.cards.len())
            .filter(|&at| self.cards[at].uuid.to_lowercase().starts_with(&prefix));
        let first = found.next()?;
        found.next().is_none().then_some(first)
    }
}
