//! Makes up for a changed batch. The trainer cannot accumulate gradients, so the learning rate is scaled.

use super::edits::BATCH;
use crate::error::Result;
use crate::trainers::common::edits::Edits;
use crate::trainers::common::scaling::{Rule, SAME_IMAGES, scaled_rate, stretched};

pub(super) const LEARNING_RATE: &str = "optimizer.keywords.lr";
/// Of every optimizer that the trainer builds.
const DEFAULT_LEARNING_RATE: f64 = 1e-3;
/// The schedulers' keywords that count iterations when `is_iter_based` is set, and otherwise epochs.
const DURATIONS: [&str; 5] = [
    "T_max",
    "step_size",
    "milestones",
    "n_iteration",
    "total_epoch",
];

pub(super) fn keep(edits: &mut Edits) -> Result<()> {
    if !edits.has_changed(BATCH) {
        return Ok(());
    }
    let after = edits.after.clone();
    let cfg = after.node();
    let ratio = cfg.positive(BATCH)? as f64 / edits.before.node().positive(BATCH)? as f64;
    let rule = if cfg.text("optimizer.type_name")?.eq_ignore_ascii_case("sgd") {
        Rule::Linear
    } else {
        Rule::SquareRoot
    };
    let factor = rule.factor(ratio);
    edits.follow(
        LEARNING_RATE,
        scaled_rate(cfg.number_or(LEARNING_RATE, DEFAULT_LEARNING_RATE)?, factor),
        rule.reason(),
    )?;

    let counts_iterations = cfg.flag_or("scheduler.is_iter_based", false)?;
    let mut scheduler = cfg.find("scheduler.keywords")?;
    while let Some(keywords) = scheduler {
        if let Some(floor) = keywords.find("eta_min")? {
            edits.follow(
                floor.key(),
                scaled_rate(floor.as_number()?, factor),
                "scaled with the learning rate",
            )?;
        }
        for (name, node) in keywords.entries()? {
            if counts_iterations && DURATIONS.contains(&name) {
                edits.follow(node.key(), stretched(&node, 1.0 / ratio)?.data, SAME_IMAGES)?;
            }
        }
        scheduler = keywords.find("after_scheduler_cfg.keywords")?;
    }
    Ok(())
}
