//! Changes the batch, and with `keep_recipe` makes up for that.

use super::config::Generation;
use super::loader::training_batch;
use super::recipe::Optimization;
use crate::config::{Data, LARGEST_WHOLE, Node, Value};
use crate::error::Result;
use crate::tensor::Algorithm;
use crate::trainers::common::edits::Edits;
use crate::trainers::common::scaling::{Rule, SAME_IMAGES, scaled_rate, stretched};
use crate::trainers::{Note, Settings};

/// The keys of 2.x that count iterations under an `IterBasedRunner`.
const COUNTS_OF_2: [&str; 4] = [
    "runner.max_iters",
    "lr_config.step",
    "evaluation.interval",
    "checkpoint_config.interval",
];
/// The keys of a 3.x scheduler that count iterations, unless it goes `by_epoch`.
const COUNTS_OF_SCHEDULER: [&str; 5] = ["begin", "end", "milestones", "T_max", "step_size"];

/// Returns how many batches must now add up to one update.
pub(super) fn edit(
    edits: &mut Edits,
    generation: Generation,
    before: Optimization,
    settings: &Settings,
) -> Result<u64> {
    let Some(batch) = settings.batch else {
        return Ok(before.accumulation);
    };
    let tree = edits.after.clone();
    let config = tree.node();
    let (key, old) = training_batch(&config, generation)?;
    if batch == old {
        return Ok(before.accumulation);
    }
    let reason = "images per GPU in one forward pass";
    edits.set(&key, Data::Int(batch.into()), reason)?;
    if settings.keep_recipe {
        // Both runners count batches, not updates, and `auto_scale_lr` leaves the counts alone.
        let factor = f64::from(old) / f64::from(batch);
        for counts in iteration_counts(&config, generation)? {
            edits.set(counts.key(), stretched(&counts, factor)?, SAME_IMAGES)?;
        }
    }
    if config.flag_or("auto_scale_lr.enable", false)? {
        let text = "With `auto_scale_lr` on, MMDetection itself scales the learning rate to the new batch.";
        edits.notes.push(Note::finding("auto_scale_lr", text));
        return Ok(before.accumulation);
    }
    if !settings.keep_recipe {
        let text =
            format!("The batch goes from {old} to {batch}, and the learning rate is unchanged.");
        edits.notes.push(Note::finding(key, text));
        return Ok(before.accumulation);
    }

    // Accumulation keeps the effective batch as nearly as it can, and the learning rate makes up for the rest.
    let effective = (u64::from(old) * before.accumulation) as f64;
    let accumulation = ((effective / f64::from(batch)).round() as u64).clamp(1, LARGEST_WHOLE);
    let growth = (u64::from(batch) * accumulation) as f64 / effective;
    if growth != 1.0 {
        let rates = learning_rates(&config, generation)?;
        scale_rates(edits, &rates, before.algorithm, growth)?;
    }
    Ok(accumulation)
}

fn scale_rates(edits: &mut Edits, rates: &[Node], algorithm: Algorithm, growth: f64) -> Result<()> {
    let rule = if algorithm == Algorithm::Sgd {
        Rule::Linear
    } else {
        Rule::SquareRoot
    };
    for rate in rates {
        let scaled = Value {
            data: scaled_rate(rate.as_number()?, rule.factor(growth)),
            origin: rate.value().origin.clone(),
        };
        edits.set(rate.key(), scaled, rule.reason())?;
    }
    Ok(())
}

/// The optimizer's learning rate, and the floors that its schedulers fall to.
fn learning_rates<'a>(config: &Node<'a>, generation: Generation) -> Result<Vec<Node<'a>>> {
    let own = generation.pick("optimizer.lr", "optim_wrapper.optimizer.lr");
    let mut keys = vec![own.to_owned()];
    let schedulers = config.find(generation.pick("lr_config", "param_scheduler"))?;
    for scheduler in schedulers.iter().flat_map(Node::one_or_many) {
        if generation == Generation::Two || scheduler.kind()?.ends_with("LR") {
            keys.push(scheduler.key_of(generation.pick("min_lr", "eta_min")));
        }
    }
    let mut rates = find_all(config, &keys)?;
    rates.retain(|rate| rate.as_number() != Ok(0.0));
    Ok(rates)
}

/// The keys that count iterations, not epochs.
fn iteration_counts<'a>(config: &Node<'a>, generation: Generation) -> Result<Vec<Node<'a>>> {
    let keys = match generation {
        Generation::Two => iteration_keys_of_2(config)?,
        Generation::Three => iteration_keys_of_3(config)?,
    };
    find_all(config, &keys)
}

fn iteration_keys_of_2(config: &Node) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    if !config.flag_or("lr_config.warmup_by_epoch", false)? {
        keys.push("lr_config.warmup_iters".into());
    }
    if config.find("runner.max_iters")?.is_some() {
        keys.extend(COUNTS_OF_2.map(String::from));
    }
    Ok(keys)
}

fn iteration_keys_of_3(config: &Node) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    if config.find("train_cfg.max_iters")?.is_some() {
        keys.extend(["train_cfg.max_iters", "train_cfg.val_interval"].map(String::from));
    }
    if !config.flag_or("default_hooks.checkpoint.by_epoch", true)? {
        keys.push("default_hooks.checkpoint.interval".into());
    }
    let schedulers = config.find("param_scheduler")?;
    for scheduler in schedulers.iter().flat_map(Node::one_or_many) {
        if !scheduler.flag_or("by_epoch", true)? {
            keys.extend(COUNTS_OF_SCHEDULER.map(|name| scheduler.key_of(name)));
        }
    }
    Ok(keys)
}

/// Those of the keys that the config sets.
fn find_all<'a>(config: &Node<'a>, keys: &[String]) -> Result<Vec<Node<'a>>> {
    keys.iter()
        .filter_map(|key| config.find(key).transpose())
        .collect()
}
