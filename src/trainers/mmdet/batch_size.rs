//! Changes the batch, and with `keep_recipe` makes up for that.

use super::config::Generation;
use super::edits::Edits;
use super::loader::training_batch;
use super::recipe::Optimization;
use crate::config::{LARGEST_WHOLE, Node, Value};
use crate::error::Result;
use crate::tensor::Algorithm;
use crate::trainers::Note;
use crate::trainers::common::scaling::{self, SAME_IMAGES, scaled_rate, stretched};

/// Gives the batches for each update from now on.
pub(super) fn edit(
    edits: &mut Edits,
    generation: Generation,
    batch: u32,
    before: Optimization,
    keep_recipe: bool,
) -> Result<u64> {
    let tree = edits.tree.clone();
    let (config, accumulation) = (tree.node(), before.accumulation);
    let (key, old) = training_batch(&config, generation)?;
    if batch == old {
        return Ok(accumulation);
    }
    edits.set(&key, batch, "images per GPU in one forward pass")?;
    if keep_recipe {
        // Both runners count batches, not updates, and `auto_scale_lr` leaves the counts alone.
        for counts in iteration_counts(&config, generation)? {
            edits.put(
                counts.key(),
                stretched(&counts, f64::from(old) / f64::from(batch))?,
                SAME_IMAGES,
            )?;
        }
    }
    if config.flag_or("auto_scale_lr.enable", false)? {
        let text = "With `auto_scale_lr` on, MMDetection itself scales the learning rate to the new batch.";
        edits.notes.push(Note::finding("auto_scale_lr", text));
        return Ok(accumulation);
    }
    if !keep_recipe {
        let text =
            format!("The batch goes from {old} to {batch}, and the learning rate is unchanged.");
        edits.notes.push(Note::finding(key, text));
        return Ok(accumulation);
    }

    let effective = (u64::from(old) * accumulation) as f64;
    let accumulation = ((effective / f64::from(batch)).round() as u64).clamp(1, LARGEST_WHOLE);
    let growth = (u64::from(batch) * accumulation) as f64 / effective;
    if growth != 1.0 {
        let (factor, rule) = scaling::learning_rate(growth, before.algorithm == Algorithm::Sgd);
        for rate in learning_rates(&config, generation)? {
            let data = scaled_rate(rate.as_number()?, factor);
            edits.put(
                rate.key(),
                Value {
                    data,
                    origin: rate.value().origin.clone(),
                },
                rule,
            )?;
        }
    }
    Ok(accumulation)
}

/// The optimizer's, and the floors that its schedulers fall to.
fn learning_rates<'a>(config: &Node<'a>, generation: Generation) -> Result<Vec<Node<'a>>> {
    let mut keys = vec![
        generation
            .pick("optimizer.lr", "optim_wrapper.optimizer.lr")
            .to_owned(),
    ];
    let schedulers = config.find(generation.pick("lr_config", "param_scheduler"))?;
    for scheduler in schedulers.iter().flat_map(Node::one_or_many) {
        if generation == Generation::Two || scheduler.kind()?.ends_with("LR") {
            keys.push(scheduler.key_of(generation.pick("min_lr", "eta_min")));
        }
    }
    let rates = keys.iter().filter_map(|key| config.find(key).transpose());
    rates
        .filter(|rate| !rate.as_ref().is_ok_and(|rate| rate.as_number() == Ok(0.0)))
        .collect()
}

/// The keys that count iterations, not epochs.
fn iteration_counts<'a>(config: &Node<'a>, generation: Generation) -> Result<Vec<Node<'a>>> {
    let mut keys = Vec::new();
    let mut add = |names: &[&str]| keys.extend(names.iter().map(|&name| name.to_owned()));
    if generation == Generation::Two {
        if !config.flag_or("lr_config.warmup_by_epoch", false)? {
            add(&["lr_config.warmup_iters"]);
        }
        if config.find("runner.max_iters")?.is_some() {
            add(&[
                "runner.max_iters",
                "lr_config.step",
                "evaluation.interval",
                "checkpoint_config.interval",
            ]);
        }
    } else {
        if config.find("train_cfg.max_iters")?.is_some() {
            add(&["train_cfg.max_iters", "train_cfg.val_interval"]);
        }
        if !config.flag_or("default_hooks.checkpoint.by_epoch", true)? {
            add(&["default_hooks.checkpoint.interval"]);
        }
        for scheduler in config
            .find("param_scheduler")?
            .map_or_else(Vec::new, |list| list.one_or_many())
        {
            if !scheduler.flag_or("by_epoch", true)? {
                keys.extend(
                    ["begin", "end", "milestones", "T_max", "step_size"]
                        .map(|name| scheduler.key_of(name)),
                );
            }
        }
    }
    keys.iter()
        .filter_map(|key| config.find(key).transpose())
        .collect()
}
