//! The open document, with all that is drawn from it. Nothing here is worked out again until its
//! inputs change.

pub mod focus;
mod history;
pub mod labels;
pub mod views;

use std::borrow::Cow;
use std::sync::Arc;

use eframe::egui::{Key, Ui};

use self::focus::Focus;
use self::history::{History, Step};
use self::labels::Labels;
use self::views::Views;
use super::command::TuneCommand;
use super::worker::{Question, Worker};
use crate::dataset::Dataset;
use crate::device::{Device, Machine};
use crate::diagnose::Diagnosis;
use crate::document::{Answer, Document, Map, Placement, Plan, Plans, Skipped};
use crate::error::Result;
use crate::memory::Verdict;
use crate::trainers::{Group, Knob, Lock, Setting, Settings, Size};

pub struct OpenProject {
    pub document: Document,
    /// The last knobs that could be listed, so that one which led to an error can be turned back.
    pub knobs: Vec<Knob>,
    pub tuned: Result<Answer>,
    pub as_loaded: Result<Answer>,
    /// It is there while plans are on show.
    pub plans: Option<Worker<Result<Plans>>>,
    /// Where in the run the crash log's failed request lies.
    pub placement: Option<Placement>,
    pub views: Views,
    pub focus: Focus,
    /// The labels of the knobs that the opened preset sets.
    pub set_by_preset: Vec<&'static str>,
    pub labels: Labels,
    history: History,
    /// The settings that were last written to a file or a preset.
    saved: Option<Settings>,
    knobs_as_opened: Vec<Knob>,
    device: Option<Device>,
    drag: Option<Drag>,
}

/// Replaying the largest models takes longer than a frame may. So while the pointer or an arrow key
/// moves a slider, and until they have caught up with it, workers give the answers.
struct Drag {
    /// Whether the settings have changed during it.
    has_moved: bool,
    tuned: Worker<Result<Answer>>,
    as_loaded: Worker<Result<Answer>>,
}

impl Default for Drag {
    fn default() -> Self {
        let worker = || {
            Worker::new(|trials, out| {
                out.show_even_if_cancelled(trials.document.answer(trials.device))
            })
        };
        Self {
            has_moved: false,
            tuned: worker(),
            as_loaded: worker(),
        }
    }
}

impl OpenProject {
    /// Refuses a document that gives no answer.
    pub fn new(document: Document, device: Option<Device>) -> Result<Self> {
        let knobs = document.knobs()?;
        let tuned = Ok(document.answer(device.as_ref())?);
        let opened = as_opened(&document);
        Ok(Self {
            as_loaded: answer_as_loaded(&document, device.as_ref(), &tuned),
            knobs_as_opened: opened.knobs()?,
            set_by_preset: opened.set_by_preset(),
            document,
            knobs,
            tuned,
            plans: None,
            placement: None,
            views: Views::default(),
            focus: Focus::default(),
            labels: Labels::default(),
            history: History::default(),
            saved: None,
            device,
            drag: None,
        })
    }

    /// The file's name, or the model's for a pasted command.
    pub fn name(&self) -> Cow<'_, str> {
        if self.document.command().is_some()
            && let Ok(answer) = &self.as_loaded
        {
            return answer.model.as_str().into();
        }
        let file = self.document.path().file_name();
        file.unwrap_or_default().to_string_lossy()
    }

    pub fn fits(&self) -> bool {
        matches!(&self.tuned, Ok(answer) if answer.estimate.verdict == Verdict::Fits)
    }

    /// Whether a cuDNN search can end the run, even if it fits.
    pub fn is_at_risk(&self) -> bool {
        matches!(&self.tuned, Ok(answer) if answer.estimate.search_can_fail)
    }

    /// Whether the last frame showed the final answers, plans and labels.
    pub fn is_idle(&self) -> bool {
        let is_dragged = self.drag.as_ref().is_some_and(|drag| {
            drag.has_moved && !(drag.tuned.was_answered() && drag.as_loaded.was_answered())
        });
        let has_plans = self.plans.as_ref().is_none_or(Worker::was_answered);
        !is_dragged && has_plans && self.labels.reading.is_none()
    }

    /// The knob's value when the document was opened, if it has another now.
    pub fn turned_from(&self, knob: &Knob) -> Option<&str> {
        let opened = self
            .knobs_as_opened
            .iter()
            .find(|opened| opened.label == knob.label)?;
        let before = value_of(opened);
        if before == value_of(knob) {
            None
        } else {
            Some(before)
        }
    }

    /// The present settings and GPU, for a worker.
    pub fn question(&self) -> Question {
        self.question_about(self.document.settings.clone())
    }

    pub fn question_about(&self, settings: Settings) -> Question {
        let device = self.device.clone();
        Question { settings, device }
    }

    /// The batch and the resolution, as opened and now.
    pub fn points(&self) -> [Option<(u32, Size)>; 2] {
        [Map::point(&self.knobs_as_opened), Map::point(&self.knobs)]
    }

    pub fn tune(&mut self, command: TuneCommand) {
        match command {
            TuneCommand::Turn { knob, choice } => self.turn(knob, choice),
            TuneCommand::MoveTo { batch, size } => self.take_step(Step::Turn("Map"), |document| {
                document.settings.assign(Setting::Batch(batch));
                document.settings.assign(Setting::Size(size));
            }),
            TuneCommand::DeclareHarmless(key) => self
                .take_step(Step::Turn("Harmless"), |document| {
                    document.settings.assign(Setting::Harmless(key))
                }),
            TuneCommand::ApplyPlan(plan) => {
                let settings = plan.settings.clone();
                self.take_step(Step::Plan(plan), |document| document.settings = settings);
                self.plans = None;
            }
            TuneCommand::Reset => self.take_step(Step::Reset, Document::reset),
        }
    }

    fn turn(&mut self, knob: usize, choice: usize) {
        if let Some(knob) = self.knobs.get_mut(knob)
            && choice < knob.choices.len()
        {
            knob.current = choice;
            let step = Step::Turn(knob.label);
            let setting = knob.choices[choice].setting.clone();
            self.take_step(step, |document| document.settings.assign(setting));
        }
    }

    /// Does nothing if plans are on show already.
    pub fn show_plans(&mut self, locks: Vec<Lock>) {
        self.plans.get_or_insert_with(|| {
            Worker::new(move |trials, out| {
                out.show(trials.document.fit(trials.device, &locks, trials.cancelled))
            })
        });
    }

    pub fn applied_plan(&self) -> Option<&Plan> {
        self.history.applied_plan()
    }

    pub fn can_undo(&self) -> bool {
        self.history.can_undo()
    }

    pub fn can_redo(&self) -> bool {
        self.history.can_redo()
    }

    pub fn undo(&mut self) {
        if let Some(settings) = self.history.undo(&mut self.document) {
            self.edit(|document| document.settings = settings);
        }
    }

    pub fn redo(&mut self) {
        if let Some(settings) = self.history.redo(&mut self.document) {
            if self.applied_plan().is_some() {
                self.plans = None;
            }
            self.edit(|document| document.settings = settings);
        }
    }

    pub fn forget_history(&mut self) {
        self.history = History::default();
    }

    /// Whether there is tuning that neither the files nor a preset hold. Assumptions do not count.
    pub fn is_unsaved(&self) -> bool {
        // The settings alone cannot tell: a control that was moved back still leaves a setting.
        let is_turned = self
            .knobs
            .iter()
            .any(|knob| knob.group != Group::Assumptions && self.turned_from(knob).is_some());
        // A preset may set keys that have no control.
        (is_turned || self.history.has_preset())
            && self.document.settings != self.document.settings_as_loaded()
            && self.saved.as_ref() != Some(&self.document.settings)
    }

    pub fn mark_saved(&mut self) {
        self.saved = Some(self.document.settings.clone());
    }

    /// Returns the settings that this config cannot take.
    pub fn take_preset(&mut self, preset: &Document) -> Vec<Skipped> {
        let settings = self.document.settings.clone();
        let target = self.document.target.clone();
        let mut skipped = Vec::new();
        self.edit(|document| skipped = document.take_preset(preset));
        if target != self.document.target {
            self.history.push(Step::Preset(Some(target)), settings);
        } else if settings != self.document.settings {
            self.history.push(Step::Preset(None), settings);
        }
        skipped
    }

    /// Takes the files of `document`, and keeps the tuning with its history. Nothing changes if
    /// those files give no answer.
    pub fn reload(&mut self, document: Document) -> Result<()> {
        let mut document = self.document.on_files_of(document);
        // The tuning is put back afterwards. If the new files refuse it, the user can undo it.
        document.settings = document.settings_as_loaded();
        let before = std::mem::replace(self, Self::new(document, self.device.clone())?);
        self.history = before.history;
        self.saved = before.saved;
        self.placement = before.placement;
        self.edit(|document| document.settings = before.document.settings);
        Ok(())
    }

    /// Labels cannot be undone, so the settings of every step get them too.
    pub fn take_labels(&mut self, labels: Option<Result<Arc<Dataset>>>) {
        self.labels.failure = labels.clone().and_then(Result::err);
        // A drag's answers would lack the new notes.
        self.drag = None;
        self.edit(|document| document.take_labels(labels));
        for settings in self.history.all_settings().chain(&mut self.saved) {
            settings.share_data_of(&self.document.settings);
        }
        self.update_as_loaded();
        if let Ok(knobs) = as_opened(&self.document).knobs() {
            self.knobs_as_opened = knobs;
        }
    }

    /// Drops the counts of objects that were given, so that the labels decide.
    pub fn count_labels(&mut self) {
        self.take_step(Step::Turn("Labels"), |document| {
            document.settings.objects = None;
            document.settings.mean_objects = None;
        });
    }

    /// The log's GPU and PyTorch release replace the present ones, where it states them.
    pub fn take_crash(&mut self, diagnosis: &Diagnosis) {
        let device = self.device.clone();
        self.edit(|document| document.switch_to_crash(diagnosis, device.as_ref()));
        // Undo would take the log's release away again.
        self.forget_history();
    }

    /// Looks for the failed request, unless it was found before. A match stays on show while the
    /// run is tuned away from it.
    pub fn place_crash(&mut self, diagnosis: &Diagnosis) {
        let is_found = matches!(&self.placement, Some(placement) if placement.request.is_some());
        if !is_found {
            self.placement = self
                .document
                .place_crash(diagnosis, self.device.as_ref())
                .ok();
        }
    }

    /// Takes the target's device, and the versions that are installed.
    pub fn calibrate(&mut self, machine: &Machine) -> Result<Option<Device>> {
        let device = self.document.calibrate(machine);
        self.device = device.clone().unwrap_or_default();
        self.drag = None;
        self.edit(|_| {});
        self.update_as_loaded();
        // An installed version must not look like a knob that the user turned.
        self.knobs_as_opened = as_opened(&self.document).knobs()?;
        device
    }

    /// Starts a drag, takes its workers' answers, or ends it. It is called before each frame.
    pub fn follow_drag(&mut self, ui: &Ui) {
        let is_held = ui.ctx().dragged_id().is_some()
            || ui.input(|input| {
                input.key_pressed(Key::ArrowLeft) || input.key_pressed(Key::ArrowRight)
            });
        if is_held {
            self.drag.get_or_insert_default();
        }
        let mut is_behind = false;
        if let Some(drag) = &self.drag
            && drag.has_moved
        {
            let as_loaded = self.question_about(self.document.settings_as_loaded());
            for (worker, question, answer) in [
                (&drag.tuned, self.question(), &mut self.tuned),
                (&drag.as_loaded, as_loaded, &mut self.as_loaded),
            ] {
                let latest = worker.ask(ui, &self.document, question);
                is_behind |= latest.is_working;
                if let Some(value) = &latest.value {
                    answer.clone_from(value);
                }
            }
        }
        if is_behind {
            ui.ctx()
                .accesskit_node_builder(ui.unique_id(), |node| node.set_label("Estimating…"));
        } else if !is_held {
            self.drag = None;
        }
    }

    fn take_step(&mut self, step: Step, change: impl FnOnce(&mut Document)) {
        let before = self.document.settings.clone();
        self.edit(change);
        self.history.record(step, before, &self.document.settings);
    }

    /// Changes the document, and works out again what depends on it.
    fn edit(&mut self, change: impl FnOnce(&mut Document)) {
        let loaded_before = self.document.settings_as_loaded();
        change(&mut self.document);
        let listed = self.document.knobs().map(|knobs| self.knobs = knobs);
        if let Some(drag) = &mut self.drag {
            drag.has_moved = true;
            return;
        }
        self.tuned = listed.and_then(|()| self.document.answer(self.device.as_ref()));
        if self.document.settings_as_loaded() != loaded_before {
            self.update_as_loaded();
        }
    }

    fn update_as_loaded(&mut self) {
        self.as_loaded = answer_as_loaded(&self.document, self.device.as_ref(), &self.tuned);
    }
}

/// The knob's present value, as it is shown.
pub fn value_of(knob: &Knob) -> &str {
    &knob.choices[knob.current].label
}

fn as_opened(document: &Document) -> Document {
    let mut opened = document.clone();
    opened.reset();
    opened
}

/// Reuses `tuned` if nothing was changed.
fn answer_as_loaded(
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
