//! The open document with what is drawn from it. Nothing here is worked out again until its inputs change.

use std::borrow::Cow;
use std::sync::Arc;

use eframe::egui::{Key, Ui};

use super::background::{Question, Worker};
use super::data::Data;
use super::views::{Drag, Views};
use crate::dataset::Dataset;
use crate::device::{Device, Machine, Target};
use crate::diagnose::Diagnosis;
use crate::document::{Answer, Document, Map, Placement, Plan, Plans, Skipped};
use crate::error::Result;
use crate::memory::Verdict;
use crate::trainers::{Group, Knob, Setting, Settings, Size};

/// What changed the settings.
#[derive(PartialEq)]
enum Step {
    Turn(&'static str),
    Plan(Box<Plan>),
    /// With the GPU on the other side of the step, if the preset brought its own.
    Preset(Option<Target>),
    Reset,
}

impl Step {
    fn swap_target(&mut self, document: &mut Document) {
        if let Self::Preset(Some(target)) = self {
            std::mem::swap(target, &mut document.target);
        }
    }
}

pub struct Project {
    pub document: Document,
    /// The last ones that could be listed, so that a knob which led to an error can be turned back.
    pub knobs: Vec<Knob>,
    pub tuned: Result<Answer>,
    pub as_loaded: Result<Answer>,
    /// While plans are on show.
    pub plans: Option<Worker<Result<Plans>>>,
    /// Of the crash log's failed request.
    pub placement: Option<Placement>,
    pub views: Views,
    /// The labels of knobs.
    pub set_by_preset: Vec<&'static str>,
    pub data: Data,
    /// Each step with the settings before it.
    history: Vec<(Step, Settings)>,
    /// Each step that was undone, with the settings after it.
    future: Vec<(Step, Settings)>,
    /// Those last written to a file or a preset.
    saved: Option<Settings>,
    knobs_as_opened: Vec<Knob>,
    device: Option<Device>,
    drag: Option<Drag>,
}

impl Project {
    /// Refuses a document that gives no answer.
    pub fn new(document: Document, device: Option<Device>) -> Result<Self> {
        let (knobs, tuned) = (document.knobs()?, document.answer(device.as_ref())?);
        let mut opened = document.clone();
        opened.reset();
        let as_loaded = as_loaded(&document, device.as_ref(), &Ok(tuned.clone()));
        let (knobs_as_opened, history) = (opened.knobs()?, Vec::new());
        let set_by_preset = opened.set_by_preset();
        Ok(Self {
            document,
            knobs,
            tuned: Ok(tuned),
            as_loaded,
            plans: None,
            placement: None,
            views: Views::default(),
            set_by_preset,
            data: Data::default(),
            history,
            future: Vec::new(),
            saved: None,
            knobs_as_opened,
            device,
            drag: None,
        })
    }

    pub fn name(&self) -> Cow<'_, str> {
        if let (Some(_), Ok(answer)) = (self.document.command(), &self.as_loaded) {
            return answer.model.as_str().into();
        }
        self.document
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
    }

    /// What the knob read when the document was opened, if it reads otherwise now.
    pub fn turned_from(&self, knob: &Knob) -> Option<&str> {
        let opened = self
            .knobs_as_opened
            .iter()
            .find(|opened| opened.label == knob.label)?;
        Some(reading(opened)).filter(|&before| before != reading(knob))
    }

    pub fn question(&self) -> Question {
        (self.document.settings.clone(), self.device.clone())
    }

    /// The batch and the resolution, as opened and now.
    pub fn points(&self) -> [Option<(u32, Size)>; 2] {
        [Map::point(&self.knobs_as_opened), Map::point(&self.knobs)]
    }

    pub fn move_to(&mut self, batch: u32, size: Size) {
        let both = [Setting::Batch(batch), Setting::Size(size)];
        self.take(Step::Turn("Map"), |document| {
            both.into_iter()
                .for_each(|one| document.settings.assign(one))
        });
    }

    pub fn turn(&mut self, knob: usize, choice: usize) {
        let Some(knob) = self
            .knobs
            .get_mut(knob)
            .filter(|knob| choice < knob.choices.len())
        else {
            return;
        };
        knob.current = choice;
        let (step, setting) = (Step::Turn(knob.label), knob.choices[choice].setting.clone());
        self.take(step, |document| document.settings.assign(setting));
    }

    pub fn declare_harmless(&mut self, key: String) {
        self.take(Step::Turn("Harmless"), |document| {
            document.settings.assign(Setting::Harmless(key))
        });
    }

    pub fn reset(&mut self) {
        self.take(Step::Reset, Document::reset);
    }

    pub fn apply(&mut self, plan: Box<Plan>) {
        let settings = plan.settings.clone();
        self.take(Step::Plan(plan), |document| document.settings = settings);
        self.plans = None;
    }

    /// The plan that gave the present settings.
    pub fn applied(&self) -> Option<&Plan> {
        match self.history.last()? {
            (Step::Plan(plan), _) => Some(plan),
            _ => None,
        }
    }

    pub fn can_undo(&self) -> bool {
        !self.history.is_empty()
    }

    pub fn undo(&mut self) {
        if let Some((mut step, settings)) = self.history.pop() {
            step.swap_target(&mut self.document);
            self.future.push((step, self.document.settings.clone()));
            self.edit(|document| document.settings = settings);
        }
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty()
    }

    pub fn redo(&mut self) {
        if let Some((mut step, settings)) = self.future.pop() {
            step.swap_target(&mut self.document);
            if matches!(step, Step::Plan(_)) {
                self.plans = None;
            }
            self.history.push((step, self.document.settings.clone()));
            self.edit(|document| document.settings = settings);
        }
    }

    pub fn forget_history(&mut self) {
        self.history.clear();
        self.future.clear();
    }

    /// Whether there is tuning that neither the files nor a preset hold. Assumptions are no tuning.
    pub fn is_unsaved(&self) -> bool {
        // A control that was moved back leaves a setting that changes nothing. A preset may hold keys with no control.
        let is_turned =
            |knob: &Knob| knob.group != Group::Assumptions && self.turned_from(knob).is_some();
        (self.knobs.iter().any(is_turned)
            || self
                .history
                .iter()
                .any(|(step, _)| matches!(step, Step::Preset(_))))
            && self.document.settings != self.document.settings_as_loaded()
            && self.saved.as_ref() != Some(&self.document.settings)
    }

    pub fn mark_saved(&mut self) {
        self.saved = Some(self.document.settings.clone());
    }

    /// Returns the settings that this config cannot take.
    pub fn take_preset(&mut self, preset: &Document) -> Vec<Skipped> {
        let (mut skipped, settings, target) = (
            Vec::new(),
            self.document.settings.clone(),
            self.document.target.clone(),
        );
        self.edit(|document| skipped = document.take_preset(preset));
        let target = Some(target).filter(|target| *target != self.document.target);
        if target.is_some() || settings != self.document.settings {
            self.future.clear();
            self.history.push((Step::Preset(target), settings));
        }
        skipped
    }

    /// Takes the files of `document`, and keeps the tuning with its history. Nothing changes if they give no answer.
    pub fn reload(&mut self, document: Document) -> Result<()> {
        let mut document = self.document.on_files_of(document);
        // Tuning that the new files refuse is shown as such, and can be undone.
        document.settings = document.settings_as_loaded();
        let before = std::mem::replace(self, Self::new(document, self.device.clone())?);
        (self.history, self.future, self.saved) = (before.history, before.future, before.saved);
        self.placement = before.placement;
        self.edit(|document| document.settings = before.document.settings);
        Ok(())
    }

    /// Labels are no step: every earlier and later setting gets them too.
    pub fn take_labels(&mut self, labels: Option<Result<Arc<Dataset>>>) {
        self.data.failure = labels.clone().and_then(Result::err);
        // Its answers lack the new notes.
        self.drag = None;
        self.edit(|document| document.take_labels(labels));
        let steps = self
            .history
            .iter_mut()
            .chain(&mut self.future)
            .map(|(_, settings)| settings);
        steps
            .chain(&mut self.saved)
            .for_each(|settings| settings.share_data_of(&self.document.settings));
        self.as_loaded = as_loaded(&self.document, self.device.as_ref(), &self.tuned);
        let mut opened = self.document.clone();
        opened.reset();
        if let Ok(knobs) = opened.knobs() {
            self.knobs_as_opened = knobs;
        }
    }

    pub fn count_labels(&mut self) {
        self.take(Step::Turn("Labels"), |it| {
            (it.settings.objects, it.settings.mean_objects) = (None, None)
        });
    }

    pub fn fits(&self) -> bool {
        self.tuned
            .as_ref()
            .is_ok_and(|answer| answer.estimate.verdict == Verdict::Fits)
    }

    /// Whether a cuDNN search can end the run, even if it fits.
    pub fn is_at_risk(&self) -> bool {
        self.tuned
            .as_ref()
            .is_ok_and(|answer| answer.estimate.search_can_fail)
    }

    /// The log's GPU and PyTorch release replace the present ones, where it tells them.
    pub fn take_crash(&mut self, diagnosis: &Diagnosis) {
        let device = self.device.clone();
        self.edit(|document| document.switch_to_crash(diagnosis, device.as_ref()));
        // Undo would take the log's release away again.
        self.forget_history();
    }

    /// Tries again until the request is found. A match then stays while the run is tuned away from it.
    pub fn place(&mut self, diagnosis: &Diagnosis) {
        if self
            .placement
            .as_ref()
            .is_none_or(|placement| placement.request.is_none())
        {
            self.placement = self
                .document
                .place_crash(diagnosis, self.device.as_ref())
                .ok();
        }
    }

    /// One drag of a slider is one step.
    fn take(&mut self, step: Step, change: impl FnOnce(&mut Document)) {
        let earlier = self
            .history
            .pop_if(|(last, _)| *last == step && self.future.is_empty());
        self.future.clear();
        let before = earlier.map_or_else(|| self.document.settings.clone(), |(_, before)| before);
        self.edit(change);
        if before != self.document.settings {
            self.history.push((step, before));
        }
    }

    /// Replaying the largest models takes longer than a frame may. So while the pointer or an arrow key moves a slider,
    /// and until they have caught up with it, the answers come from workers.
    pub fn follow_drag(&mut self, ui: &Ui) {
        let arrows = [Key::ArrowLeft, Key::ArrowRight];
        let is_held = ui.ctx().dragged_id().is_some()
            || ui.input(|it| arrows.iter().any(|&key| it.key_pressed(key)));
        if is_held {
            self.drag.get_or_insert_default();
        }
        let Some(drag) = &self.drag else { return };
        let answers = [
            (&mut self.tuned, self.document.settings.clone()),
            (&mut self.as_loaded, self.document.settings_as_loaded()),
        ];
        let mut is_behind = false;
        for ((answer, settings), worker) in answers
            .into_iter()
            .zip(&drag.answers)
            .filter(|_| drag.has_moved)
        {
            let latest = worker.ask(ui, &self.document, (settings, self.device.clone()));
            is_behind |= latest.is_working;
            latest.value.inspect(|latest| answer.clone_from(latest));
        }
        if is_behind {
            ui.ctx()
                .accesskit_node_builder(ui.unique_id(), |node| node.set_label("Estimating…"));
        } else if !is_held {
            self.drag = None;
        }
    }

    fn edit(&mut self, change: impl FnOnce(&mut Document)) {
        let baseline = self.document.settings_as_loaded();
        change(&mut self.document);
        let listed = self.document.knobs().map(|knobs| self.knobs = knobs);
        if let Some(drag) = &mut self.drag {
            drag.has_moved = true;
            return;
        }
        self.tuned = listed.and_then(|()| self.document.answer(self.device.as_ref()));
        if self.document.settings_as_loaded() != baseline {
            self.as_loaded = as_loaded(&self.document, self.device.as_ref(), &self.tuned);
        }
    }

    /// Takes the target's device, and the versions that are installed.
    pub fn calibrate(&mut self, machine: &Machine) -> Result<Option<Device>> {
        let device = self.document.calibrate(machine);
        (self.device, self.drag) = (device.clone().unwrap_or_default(), None);
        self.edit(|_| {});
        self.as_loaded = as_loaded(&self.document, self.device.as_ref(), &self.tuned);
        // An installed version is no move of a knob.
        let mut opened = self.document.clone();
        opened.reset();
        self.knobs_as_opened = opened.knobs()?;
        device
    }
}

pub fn reading(knob: &Knob) -> &str {
    &knob.choices[knob.current].label
}

fn as_loaded(
    document: &Document,
    device: Option<&Device>,
    tuned: &Result<Answer>,
) -> Result<Answer> {
    let settings = document.settings_as_loaded();
    if settings == document.settings {
        tuned.clone()
    } else {
        document.answer_with(&settings, device)
    }
}
