//! What a crash log adds to an open config: the GPU and the releases that it ran with.

mod placement;

pub use self::placement::{PlacedRequest, Placement};
use super::Document;
use crate::bytes::Bytes;
use crate::device::{Device, Machine, Target};
use crate::diagnose::{Diagnosis, Figures, Setup};
use crate::timeline::Category;
use crate::trainers::Size;

/// A log's capacity is taken for a card's when it is this near. Drivers keep back different shares.
pub(super) const SAME_CARD: f64 = 0.05;

impl Document {
    /// Takes the log's releases, system and GPU, each unless the user has chosen one.
    pub fn take_crash(&mut self, diagnosis: &Diagnosis) {
        let setup = &diagnosis.setup;
        self.settings.torch = self.settings.torch.or(setup.torch).or(setup.torch_at_most);
        if self.settings.trainer_version.is_none() {
            self.settings.trainer_version = self.release_in(setup);
        }
        self.target.os = self.target.os.or(setup.os);
        if self.is_model_name && self.other_trainer(setup).is_none() {
            self.take_run(setup);
        }
        if !self.has_chosen_card() {
            self.take_card(setup, &diagnosis.figures);
        }
    }

    fn take_card(&mut self, setup: &Setup, figures: &Figures) {
        let target = Target {
            gpu: setup.gpu.clone(),
            vram: figures.capacity.or(self.target.vram),
            ..self.target.clone()
        };
        if !target.describes_card() {
            return;
        }
        let Ok(Some(device)) = Machine::default().device(&target) else {
            return;
        };
        let used = self
            .target
            .used
            .or_else(|| self.out_of_reach(figures, &device));
        self.target = Target { used, ..target };
    }

    /// How much of the card the log shows that the run could not use. The estimate has a context of its own, so that
    /// is left out.
    fn out_of_reach(&self, figures: &Figures, device: &Device) -> Option<Bytes> {
        let beyond_context = figures.outside().and_then(|outside| {
            let answer = self.answer(Some(device)).ok()?;
            Some(outside - *answer.estimate.breakdown.get(&Category::Context)?)
        });
        let beyond_cap = figures
            .allowed
            .zip(figures.overhead)
            .map(|(cap, overhead)| device.capacity - cap - overhead);
        let most = figures.used.max(beyond_context).max(beyond_cap)?;
        Some(most.min(device.capacity))
    }

    /// A card that came with the log from which the run was opened does not count as chosen.
    fn has_chosen_card(&self) -> bool {
        let is_same =
            |logged: &Target| logged.gpu == self.target.gpu && logged.size() == self.target.size();
        let is_logged = self.log.as_ref().is_some_and(|log| is_same(&log.target));
        !is_logged && self.target.describes_card()
    }

    /// The release in the banner, if it is this trainer's and tells its age.
    fn release_in(&self, setup: &Setup) -> Option<String> {
        if setup.trainer != Some(self.trainer()) {
            return None;
        }
        setup.dated_release()
    }

    /// The batch, size, classes and GPU count, each unless the user has given it.
    fn take_run(&mut self, setup: &Setup) {
        let settings = &mut self.settings;
        settings.batch = settings.batch.or(setup.batch_per_gpu);
        settings.classes = settings.classes.or(setup.classes);
        settings.gpus = settings.gpus.or(setup.gpus.filter(|&count| count > 1));
        if settings.input.is_none() {
            settings.size = settings
                .size
                .or(setup.side.map(Size::square).or(setup.input_size));
        }
    }

    /// As `take_crash`, but the log overrides what was chosen before it, wherever it tells. `chosen` is the present
    /// target's device.
    pub fn switch_to_crash(&mut self, diagnosis: &Diagnosis, chosen: Option<&Device>) {
        let before = std::mem::take(&mut self.target);
        let mut diagnosis = diagnosis.clone();
        let Diagnosis { figures, setup, .. } = &mut diagnosis;
        // Most errors give the card's size and not its name.
        if let (None, Some(capacity), Some(device)) = (&setup.gpu, figures.capacity, chosen)
            && before.needs_machine()
            && device.capacity.0.abs_diff(capacity.0) <= capacity.scaled(SAME_CARD).0
        {
            setup.gpu = Some(device.name.clone());
        }
        // The wording of an error gives only the newest release that it can be from.
        let is_possible = |torch: &_| setup.torch_at_most.is_none_or(|newest| *torch <= newest);
        self.settings.torch = setup.torch.or(self.settings.torch.filter(is_possible));
        self.settings.trainer_version = self
            .release_in(setup)
            .or(self.settings.trainer_version.take());
        self.target.os = setup.os.or(before.os);
        self.target.no_sysmem_fallback = before.no_sysmem_fallback;
        self.take_crash(&diagnosis);
        if !self.target.describes_card() {
            self.target = Target {
                os: self.target.os,
                ..before
            };
        }
    }

    /// Says so, if the log is another trainer's.
    pub(super) fn other_trainer(&self, log: &Setup) -> Option<String> {
        let own = self.trainer();
        let logged = log.trainer?;
        if logged.trains_like(own) {
            return None;
        }
        Some(format!(
            "The log seems to be from {}, but the config is for {}",
            logged.id, own.name
        ))
    }
}
