//! The arguments at which the trainer stops before it trains: `entrypoint`, `check_dict_alignment` and `check_cfg`.

use super::arguments::{self, AMP_CHECK};
use super::descriptor::{MODES, TASKS};
use super::keys::{self, CHECKS_TYPES, Expected};
use super::options::Options;
use super::{Ultralytics, releases, unread};
use crate::call::{PROCESSES, Started, VISIBLE_DEVICES};
use crate::config::{Data, Entries, Value};
use crate::error::Result;
use crate::paths::is_yaml;
use crate::trainers::{Note, Settings};
use crate::version::Version;

/// Decides for one run which mistakes end it.
pub(super) struct Check<'a> {
    pub project: &'a Ultralytics,
    pub settings: &'a Settings,
    /// The release that is named or installed.
    pub release: Option<Version>,
    /// The file that `cfg` names.
    pub cfg: Option<&'a Value>,
}

impl Check<'_> {
    /// Gives a note on each unknown key that need not be a mistake.
    pub fn arguments(&self, entries: &Entries) -> Result<Vec<Note>> {
        self.loose_words()?;
        self.task_and_mode(entries)?;
        let mut notes = Vec::new();
        for (key, value) in entries {
            let key = key.to_string();
            if keys::is_known(&key) {
                self.value(&key, value)?;
            } else if !self.is_about_the_launch(&key) {
                notes.extend(self.unknown_key(&key, value)?);
            }
        }
        Ok(notes)
    }

    /// Whether `key` never reaches the trainer's arguments.
    fn is_about_the_launch(&self, key: &str) -> bool {
        let is_parameter = key == "trainer" && self.is_python();
        is_parameter || [AMP_CHECK, PROCESSES, VISIBLE_DEVICES].contains(&key)
    }

    fn is_python(&self) -> bool {
        matches!(self.project.call.started(), Started::Model(_))
    }

    /// Whether the code that runs may have keys and rules that no known release has.
    fn may_know_more(&self) -> bool {
        let is_newer = self
            .release
            .is_some_and(|release| release > releases::NEWEST);
        let is_fork =
            matches!(self.project.call.started(), Started::Model(class) if class == "YOLOv10");
        let trainer = self.project.values.at("trainer");
        let has_own_trainer = self.is_python() && trainer.is_some_and(unread::is_own_trainer);
        is_newer || is_fork || has_own_trainer
    }

    fn is_saved(&self) -> bool {
        *self.project.call.started() == Started::Saved
    }

    /// The YAML file that holds `value`, unless it comes from a command or from code.
    fn file_of(&self, value: &Value) -> Option<&Value> {
        let holds_value = |file: &Value| value.origin.is_in(&file.origin.source);
        if self.is_saved() && holds_value(&self.project.values) {
            return Some(&self.project.values);
        }
        self.cfg.filter(|cfg| holds_value(cfg))
    }

    /// A command may give a switch by its name alone. Any other word without a value ends it.
    fn loose_words(&self) -> Result<()> {
        for word in &self.project.loose_words {
            let written = word.node().as_text()?;
            let is_new_switch = self.may_know_more() || self.settings.harmless.contains(written);
            let is_accepted = if keys::is_known(written) {
                keys::is_switch(written)
            } else {
                is_new_switch && self.project.values.at(written).is_some()
            };
            if !is_accepted {
                let (problem, next_step) = fault_of_word(written);
                let cause = format!("Ultralytics stops at `{written}`, {problem}");
                return Err(word.origin.error(cause, next_step));
            }
        }
        Ok(())
    }

    /// Only the command checks these. `Model.train` sets them itself.
    fn task_and_mode(&self, entries: &Entries) -> Result<()> {
        if !self.project.call.is_command() || self.may_know_more() {
            return Ok(());
        }
        for (key, names) in [("task", &TASKS[..]), ("mode", &MODES[..])] {
            let Some(value) = arguments::entry(entries, key) else {
                continue;
            };
            if let Data::Text(name) = &value.data
                && !names.contains(&&**name)
            {
                let cause = format!("Ultralytics has no {key} `{name}`, and stops");
                let next_step = format!("Give one of {}", names.join(", "));
                return Err(value.origin.error(cause, next_step));
            }
        }
        Ok(())
    }

    fn unknown_key(&self, key: &str, value: &Value) -> Result<Option<Note>> {
        // A file that a trainer saved shows that some trainer knows the key.
        if let Some(file) = self.file_of(value)
            && (self.is_saved() || lists_every_key(file))
        {
            return Ok(unread::saved_key(key, value));
        }
        if self.may_know_more() || self.settings.harmless.contains(key) {
            return Ok(Some(unread::unknown_key(key, value)));
        }
        let cure = match keys::nearest_key(key) {
            Some(near) => format!("Write `{near}` instead"),
            None => "Remove it".into(),
        };
        let next_step =
            format!("{cure}. If you train with a fork that has this key, add --harmless {key}");
        let cause = format!("Ultralytics has no key `{key}`, and stops at it");
        Err(value.origin.error(cause, next_step))
    }

    fn value(&self, key: &str, value: &Value) -> Result<()> {
        let Some(Expected { what, since }) = keys::expected_instead(key, value) else {
            return Ok(());
        };
        if self.release.is_some_and(|release| release < since) || self.is_excused(key, value) {
            return Ok(());
        }
        let cause = format!(
            "`{key}` is {}, not {what}, so Ultralytics stops",
            value.summary()
        );
        let mut next_step = String::from("Correct the value");
        if matches!(&value.data, Data::Text(text) if text.parse::<f64>().is_ok()) {
            next_step +=
                ". This one is text: write it without quotes, and in YAML write 0.001 for 1e-3";
        }
        if self.release.is_none() && since > CHECKS_TYPES {
            next_step += ". Older releases accept it, so name yours with --trainer-version if it is one of them";
        }
        Err(value.origin.error(cause, next_step))
    }

    /// Whether the run may start although `value` breaks its rule.
    fn is_excused(&self, key: &str, value: &Value) -> bool {
        let is_replaced = match key {
            "batch" => self.settings.batch.is_some(),
            "imgsz" => self.settings.size.is_some(),
            "amp" => self.settings.amp.is_some(),
            _ => false,
        };
        is_replaced || self.passes_checks(key, value) || self.may_know_more()
    }

    /// Whether the place where `value` is written shows that the trainer would accept it.
    fn passes_checks(&self, key: &str, value: &Value) -> bool {
        if let Some(file) = self.file_of(value) {
            // The trainer adds `save_dir`, and writes its log, only after its checks have passed.
            let is_log = !is_yaml(file.origin.source.path());
            return file.at("save_dir").is_some() || is_log;
        }
        let Data::Text(text) = &value.data else {
            return false;
        };
        if !self.project.call.is_command() {
            return false;
        }
        // A script's `$1` is empty only because the script is read without its arguments.
        if text.is_empty() {
            return true;
        }
        // The command reads a value as Python, so `1_000` is a number.
        keys::expected_instead(key, &arguments::parse(text)).is_none()
    }
}

/// Whether `file` is a run's args.yaml or a copy of default.yaml, rather than a few keys that a user wrote.
pub(super) fn lists_every_key(file: &Value) -> bool {
    file.at("nbs").is_some() || file.at("save_dir").is_some()
}

/// What is wrong with a word of a command that is no `key=value`, and what to do about it.
fn fault_of_word(word: &str) -> (&'static str, String) {
    let key = word.split('=').next().unwrap_or(word);
    if word.matches('[').count() != word.matches(']').count() {
        let next_step = "Close the list".into();
        return ("whose square brackets do not match", next_step);
    }
    if keys::is_known(key) {
        let next_step = format!("Write {key}=VALUE, without dashes or a space");
        return ("a key without its value", next_step);
    }
    let next_step = if let Some(name) = keys::nearest(key, TASKS.into_iter().chain(MODES)) {
        format!("Write `{name}` instead")
    } else if let Some(near) = keys::nearest_key(key) {
        format!("Write {near}=VALUE instead")
    } else {
        "Write each argument as key=value, with quotes around a value that has spaces".into()
    };
    ("which is none of its arguments", next_step)
}

/// `BaseTrainer.train` refuses AutoBatch on several GPUs.
pub(super) fn auto_batch(project: &Ultralytics, options: &Options) -> Result<()> {
    // A saved run that names no release may come from one that accepted it.
    let has_run = project.values.at("save_dir").is_some();
    let is_shared = options.share.is_some() && options.gpus > 1;
    if !is_shared || options.release < releases::REFUSES_SHARED_AUTO_BATCH || has_run {
        return Ok(());
    }
    let problem = format!(
        "asks for AutoBatch on {} GPUs, so Ultralytics {} stops",
        options.gpus, options.release
    );
    let batch = options.arguments.node().get("batch")?;
    Err(batch.error(problem, "Give a batch that is a multiple of the GPU count"))
}
