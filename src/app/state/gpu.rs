//! Choosing the GPU, and asking its driver.

use super::State;
use crate::app::command::Command;
use crate::device::{LocalCard, Target};

impl State {
    pub(super) fn choose(&mut self, target: Target) {
        self.calibration
            .job
            .take_if(|_| target.gpu != self.target.gpu);
        self.target = target;
        self.resolve_device();
        if self
            .machine
            .local(&self.target)
            .is_some_and(LocalCard::awaits_probe)
        {
            self.ask_driver(false);
        }
    }

    pub(super) fn resolve_device(&mut self) {
        self.device = match &mut self.project {
            Some(project) => {
                (project.document.target, project.document.env) =
                    (self.target.clone(), self.calibration.env.clone());
                project.calibrate(&self.machine)
            }
            None => self.machine.device(&self.target),
        };
        self.list_calibration();
    }

    /// Surveys the cards, and probes the chosen one on its first use or when `again` is set.
    pub(super) fn ask_driver(&mut self, again: bool) {
        if std::mem::replace(&mut self.asking_driver, true) {
            return;
        }
        let (survey, target) = (self.survey, self.target.clone());
        let document = self
            .project
            .as_ref()
            .map(|project| project.document.clone());
        self.background.start(move || {
            let (mut machine, mut probe) = (survey(), Ok(()));
            if again {
                probe = match document {
                    Some(document) => document.probe(&mut machine),
                    None => machine.probe(&target, None),
                }
            } else {
                machine.probe_first_use(&target)
            }
            Command::Surveyed {
                machine: machine.into(),
                target,
                probe,
            }
        });
    }
}
