//! Sets mixed precision and gradient accumulation. 3.x keeps both in `optim_wrapper`, and 2.x in `fp16` and
//! `optimizer_config`.

use super::config::Generation;
use super::recipe::{Optimization, accumulation_key};
use crate::config::{Data, Entries, Value};
use crate::error::Result;
use crate::trainers::common::edits::Edits;

const DYNAMIC: &str = "dynamic";

pub(super) fn edit(
    edits: &mut Edits,
    generation: Generation,
    before: Optimization,
    wanted: Optimization,
) -> Result<()> {
    let changes_amp = wanted.amp != before.amp;
    let changes_accumulation = wanted.accumulation != before.accumulation;
    if changes_accumulation {
        let count = Data::Int(wanted.accumulation as i64);
        let reason = "gradients add up to the same effective batch";
        edits.set(accumulation_key(generation), count, reason)?;
    }
    match generation {
        Generation::Three if changes_amp => choose_wrapper(edits, wanted),
        Generation::Two if changes_amp || changes_accumulation => choose_hook(edits, wanted),
        _ => Ok(()),
    }
}

fn precision_reason(wanted: Optimization) -> &'static str {
    if wanted.amp {
        "trains in mixed precision"
    } else {
        "trains in single precision"
    }
}

fn choose_wrapper(edits: &mut Edits, wanted: Optimization) -> Result<()> {
    let reason = precision_reason(wanted);
    let wrapper = if wanted.amp {
        // A `dtype` of float32 would keep the run in single precision.
        remove(edits, "optim_wrapper", &["dtype"], reason)?;
        "AmpOptimWrapper"
    } else {
        // The plain wrapper takes none of these arguments.
        let arguments = ["loss_scale", "dtype", "use_fsdp"];
        remove(edits, "optim_wrapper", &arguments, reason)?;
        "OptimWrapper"
    };
    edits.set("optim_wrapper.type", Value::text(wrapper), reason)
}

/// `fp16` makes 2.x build a hook of its own, which cannot accumulate and takes no `type`. So a config that needs
/// either names its hook in `optimizer_config` instead.
fn choose_hook(edits: &mut Edits, wanted: Optimization) -> Result<()> {
    let accumulates = has(&edits.after, "optimizer_config.cumulative_iters");
    if !accumulates && !has(&edits.after, "optimizer_config.type") {
        return edits.set("fp16", fp16(wanted), precision_reason(wanted));
    }
    let loss_scale = loss_scale(&edits.after);
    let reason = "the optimizer's hook sets the precision instead";
    edits.set("fp16", Data::None, reason)?;

    let reason = "this hook has the precision and the accumulation that are asked for";
    if !wanted.amp {
        let arguments = ["loss_scale", "distributed"];
        remove(edits, "optimizer_config", &arguments, reason)?;
    }
    let cumulative = if accumulates {
        "GradientCumulative"
    } else {
        ""
    };
    let half = if wanted.amp { "Fp16" } else { "" };
    let hook = Value::text(&format!("{cumulative}{half}OptimizerHook"));
    edits.set("optimizer_config.type", hook, reason)?;
    if wanted.amp {
        let reason = precision_reason(wanted);
        edits.set("optimizer_config.loss_scale", loss_scale, reason)?;
    }
    Ok(())
}

fn fp16(wanted: Optimization) -> Data {
    if !wanted.amp {
        return Data::None;
    }
    Data::Dict(Entries::from([("loss_scale".into(), Value::text(DYNAMIC))]).into())
}

fn loss_scale(tree: &Value) -> Value {
    let own = tree
        .at("fp16.loss_scale")
        .or(tree.at("optimizer_config.loss_scale"));
    own.cloned().unwrap_or_else(|| Value::text(DYNAMIC))
}

fn has(tree: &Value, key: &str) -> bool {
    tree.at(key).is_some_and(|value| !value.node().is_none())
}

/// Takes these names out of the dict at `key`.
fn remove(edits: &mut Edits, key: &str, names: &[&str], reason: &'static str) -> Result<()> {
    let Some(dict) = edits.after.at(key) else {
        return Ok(());
    };
    let mut entries = dict.entries().cloned().unwrap_or_default();
    let count = entries.len();
    entries.retain(|name, _| !name.name().is_some_and(|name| names.contains(&name)));
    if entries.len() == count {
        return Ok(());
    }
    edits.set(key, Value::dict(entries, dict.origin.clone()), reason)
}
