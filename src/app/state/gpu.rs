//! Choosing the GPU, and asking its driver.

use super::State;
use crate::app::command::{Command, Survey};
use crate::device::{LocalCard, Machine, Target};
use crate::error::Result;

impl State {
    /// Takes the user's own choice. Unlike a preset's or a log's, it is remembered.
    pub(super) fn choose_gpu(&mut self, target: Target) {
        let chosen = target.clone();
        self.home
            .preferences
            .edit(move |preferences| preferences.gpu = chosen.clone());
        self.set_target(target);
    }

    pub(super) fn set_target(&mut self, target: Target) {
        if target.gpu != self.gpu.target.gpu {
            self.calibration.job = None;
        }
        self.gpu.target = target;
        self.update_device();
        let card = self.gpu.machine.local(&self.gpu.target);
        if card.is_some_and(LocalCard::awaits_probe) {
            self.survey();
        }
    }

    /// Works out again what the target means, and the project's answers on it.
    pub(super) fn update_device(&mut self) {
        self.gpu.device = match &mut self.project {
            Some(project) => {
                project.document.target = self.gpu.target.clone();
                project.document.env = self.calibration.env.clone();
                project.calibrate(&self.gpu.machine)
            }
            None => self.gpu.machine.device(&self.gpu.target),
        };
        self.list_calibration();
    }

    /// Lists the local cards, and probes the chosen one if it never was probed.
    pub(super) fn survey(&mut self) {
        self.ask_driver(|machine, target| {
            machine.probe_first_use(target);
            Ok(())
        });
    }

    /// Lists the local cards, and probes the chosen one again.
    pub(super) fn probe(&mut self) {
        let document = self.document().cloned();
        self.ask_driver(|machine, target| match document {
            Some(document) => document.probe(machine),
            None => machine.probe(target, None),
        });
    }

    fn ask_driver(
        &mut self,
        probe: impl FnOnce(&mut Machine, &Target) -> Result<()> + Send + 'static,
    ) {
        if self.gpu.is_asking_driver {
            return;
        }
        self.gpu.is_asking_driver = true;
        let survey = self.gpu.survey;
        let target = self.gpu.target.clone();
        self.background.start(move || {
            let mut machine = survey();
            let probe = probe(&mut machine, &target);
            Command::Surveyed(Box::new(Survey {
                machine,
                target,
                probe,
            }))
        });
    }

    pub(super) fn take_survey(&mut self, survey: Survey) -> Result<()> {
        self.gpu.machine = survey.machine;
        self.gpu.is_asking_driver = false;
        if survey.target == self.gpu.target {
            self.update_device();
        } else {
            // The user has moved on to another card meanwhile, which may need a probe too.
            self.set_target(self.gpu.target.clone());
        }
        survey.probe?;
        self.learn(None)
    }
}
