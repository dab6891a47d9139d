//! Settings as edits of the config's tree, each with the keys that must follow it.

use super::config::{Config, Generation};
use super::recipe::{Optimization, accumulation_key, class_counts};
use super::{batch_size, resolution, weights};
use crate::config::Value;
use crate::error::{Error, Result};
use crate::trainers::{Change, Note, Settings};

const DEPTH: &str = "model.backbone.depth";

pub(super) struct Edits {
    /// The config with every edit made.
    pub tree: Value,
    /// What the edits leave for the user to do.
    pub notes: Vec<Note>,
    /// Each edited key, with the reason.
    made: Vec<(String, String)>,
}

impl Edits {
    pub fn new(config: &Config, settings: &Settings) -> Result<Self> {
        let (mut edits, generation) = (
            Self {
                tree: config.tree().clone(),
                notes: Vec::new(),
                made: Vec::new(),
            },
            config.generation(),
        );
        for (key, value) in &settings.set {
            let name = key.split('.').next().unwrap_or(key);
            if !generation.reads(name) {
                let next_step = "Give the whole path, as in model.backbone.with_cp=True";
                return Err(Error::new(
                    format!("MMDetection never reads `{name}`, so setting it changes nothing"),
                    next_step,
                ));
            }
            edits.set(key, value, "as asked")?;
        }
        edits.follow_depth(config, settings)?;
        if let Some(size) = settings.size {
            resolution::edit(&mut edits, config, size)?;
            // A key that is given outright is meant at the new resolution.
            for (key, value) in settings
                .set
                .iter()
                .filter(|(key, _)| key.ends_with("random_size_range"))
            {
                edits.set(key, value, "as asked")?;
            }
        }
        if let Some(classes) = settings.classes {
            let tree = edits.tree.clone();
            for count in class_counts(&tree.node())? {
                edits.set(
                    count.key(),
                    classes,
                    "every head predicts this many classes",
                )?;
            }
        }
        let before = Optimization::read(&edits.tree.node(), generation)?;
        let mut accumulation = before.accumulation;
        if let Some(batch) = settings.batch {
            accumulation =
                batch_size::edit(&mut edits, generation, batch, before, settings.keep_recipe)?;
        }
        let amp = settings.amp.unwrap_or(before.amp);
        if (amp, accumulation) != (before.amp, before.accumulation) {
            edits.wrap_optimizer(generation, before, amp, accumulation)?;
        }
        Ok(edits)
    }

    /// Sets a key to a value in Python's syntax.
    pub fn set(&mut self, key: &str, value: impl ToString, reason: &str) -> Result<()> {
        self.put(key, Value::parse(&value.to_string())?, reason)
    }

    pub fn put(&mut self, key: &str, value: Value, reason: &str) -> Result<()> {
        self.tree = self.tree.with(key, value)?;
        self.made.retain(|(made, _)| made != key);
        self.made.push((key.into(), reason.into()));
        Ok(())
    }

    /// The edits that leave a key other than `original` has it: as the user is told, and as they are written.
    pub fn differences(&self, original: &Value) -> Vec<(Change, (String, Value))> {
        let difference = |(key, reason): &(String, String)| {
            let (old, new) = (original.at(key), self.tree.at(key)?);
            let change = Change {
                key: key.clone(),
                from: old.map(Value::summary),
                to: new.summary(),
                reason: reason.clone(),
            };
            (old.map_or(!new.node().is_none(), |old| old != new))
                .then(|| (change, (key.clone(), new.clone())))
        };
        self.made.iter().filter_map(difference).collect()
    }

    /// A ResNet of another depth has other pretrained weights, and below 50 a quarter of the channels.
    fn follow_depth(&mut self, config: &Config, settings: &Settings) -> Result<()> {
        let tree = self.tree.clone();
        let depth = |tree: &Value| {
            tree.at(DEPTH)
                .and_then(|depth| depth.node().as_whole().ok())
        };
        let (Some(old), Some(new)) = (depth(config.tree()), depth(&tree)) else {
            return Ok(());
        };
        if old == new
            || !tree
                .node()
                .get("model.backbone")?
                .kind()?
                .starts_with("ResNe")
        {
            return Ok(());
        }
        let is_free = |key: &&str| {
            !settings
                .set
                .keys()
                .any(|set| key.starts_with(set) || set.starts_with(key))
        };
        let found = |keys: &'static [&'static str]| {
            keys.iter()
                .copied()
                .filter(is_free)
                .filter_map(|key| Some((key, tree.at(key)?.node())))
        };

        let mut has_weights = false;
        for (key, weights) in found(&weights::OF_BACKBONE) {
            let Ok(name) = weights.as_text() else {
                continue;
            };
            if let Some(renamed) = weights::at_depth(name, old, new) {
                self.set(
                    key,
                    format!("'{renamed}'"),
                    "the pretrained weights must be of the same depth",
                )?;
                has_weights = true;
            } else {
                self.warn_of_weights(key, old, new);
            }
        }
        for (key, _) in
            found(&[weights::CHECKPOINT]).filter(|(_, checkpoint)| !checkpoint.is_none())
        {
            match has_weights {
                // It is not loaded strictly, so its first blocks would replace those of the new backbone.
                true => self.set(
                    key,
                    "None",
                    "the checkpoint is of another network; the heads start untrained",
                )?,
                false => self.warn_of_weights(key, old, new),
            }
        }
        let expansion = |depth| if depth >= 50 { 4 } else { 1 };
        let takers = found(&[
            "model.neck.in_channels",
            "model.neck.0.in_channels",
            "model.bbox_head.in_channels",
        ]);
        let taker =
            takers.filter(|(key, _)| key.contains("neck") || tree.at("model.neck").is_none());
        for (key, channels) in taker.filter(|_| expansion(old) != expansion(new)) {
            let scaled = channels
                .one_or_many()
                .into_iter()
                .map(|count| Ok(count.as_whole()? * expansion(new) / expansion(old)));
            let scaled = scaled.collect::<Result<Vec<_>>>()?;
            let text = match scaled[..] {
                [count] if !channels.is_list() => count.to_string(),
                _ => format!("{scaled:?}"),
            };
            self.set(key, text, "a backbone of this depth gives these channels")?;
        }
        Ok(())
    }

    fn warn_of_weights(&mut self, key: &str, old: u64, new: u64) {
        let text =
            format!("`{key}` holds weights for a depth of {old}. Point it to some for {new}.");
        self.notes.push(Note::warning(key, text));
    }

    fn wrap_optimizer(
        &mut self,
        generation: Generation,
        before: Optimization,
        amp: bool,
        accumulation: u64,
    ) -> Result<()> {
        let precision = if amp {
            "trains in mixed precision"
        } else {
            "trains in single precision"
        };
        if accumulation != before.accumulation {
            self.set(
                accumulation_key(generation),
                accumulation,
                "gradients add up to the same effective batch",
            )?;
        }
        let has = |key: &str| {
            self.tree
                .at(key)
                .is_some_and(|value| !value.node().is_none())
        };
        if generation == Generation::Three {
            if amp == before.amp {
                return Ok(());
            }
            // The plain wrapper takes none of the other's arguments.
            // A wrapper that casts to float32 loses that `dtype` when mixed precision is turned on.
            self.remove(
                "optim_wrapper",
                if amp {
                    &["dtype"]
                } else {
                    &["loss_scale", "dtype", "use_fsdp"]
                },
                precision,
            )?;
            return self.set(
                "optim_wrapper.type",
                if amp {
                    "AmpOptimWrapper"
                } else {
                    "OptimWrapper"
                },
                precision,
            );
        }
        // `fp16` makes 2.x build a hook of its own that cannot accumulate, and that takes no `type`.
        let accumulates = has("optimizer_config.cumulative_iters");
        if !accumulates && !has("optimizer_config.type") {
            return self.set(
                "fp16",
                if amp {
                    "dict(loss_scale='dynamic')"
                } else {
                    "None"
                },
                precision,
            );
        }
        let loss_scale = ["fp16.loss_scale", "optimizer_config.loss_scale"]
            .iter()
            .find_map(|key| self.tree.at(key));
        let loss_scale = loss_scale.map_or("'dynamic'".into(), Value::to_string);
        let reason = "this hook has the precision and the accumulation that are asked for";
        self.set(
            "fp16",
            "None",
            "the optimizer's hook sets the precision instead",
        )?;
        self.remove(
            "optimizer_config",
            if amp {
                &[]
            } else {
                &["loss_scale", "distributed"]
            },
            reason,
        )?;
        let (cumulative, half) = (
            if accumulates {
                "GradientCumulative"
            } else {
                ""
            },
            if amp { "Fp16" } else { "" },
        );
        self.set(
            "optimizer_config.type",
            format!("{cumulative}{half}OptimizerHook"),
            reason,
        )?;
        if amp {
            self.set("optimizer_config.loss_scale", loss_scale, precision)
        } else {
            Ok(())
        }
    }

    /// Takes these names out of the dict at `key`.
    fn remove(&mut self, key: &str, names: &[&str], reason: &str) -> Result<()> {
        let Some((dict, entries)) = self
            .tree
            .at(key)
            .and_then(|dict| Some((dict, dict.entries()?)))
        else {
            return Ok(());
        };
        let mut kept = entries.clone();
        kept.retain(|key, _| !key.name().is_some_and(|name| names.contains(&name)));
        if kept.len() == entries.len() {
            Ok(())
        } else {
            self.put(key, Value::dict(kept, dict.origin.clone()), reason)
        }
    }
}
