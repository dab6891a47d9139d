//! What a checkpoint says of its training, written out as text.

use std::fmt::Write;

use crate::config::checkpoint::pickle::{Id, Object, Pickle};
use crate::config::checkpoint::{KEY, RESUMABLE};

/// A pickle may hold one list many times over, or inside itself.
const LONGEST: usize = 4 << 20;
const DEEPEST: usize = 16;

/// MMDetection keeps its whole config. The YOLO trainers keep the model's YAML and their arguments.
pub(super) fn digest(pickle: &Pickle) -> Option<String> {
    let top = |key| pickle.get(pickle.root, key);
    if let Some(config) =
        top("meta").and_then(|meta| pickle.get(meta, "cfg").or(pickle.get(meta, "config")))
    {
        return pickle
            .text(config)
            .filter(|config| config.len() <= LONGEST)
            .map(String::from);
    }
    let network = top("ema").or(top("model"))?;
    let parts = [
        ("version", top("version")),
        ("model", Some(pickle.get(network, "yaml")?)),
        ("arguments", top("train_args").or(top("opt"))),
        ("hyp", pickle.get(network, "hyp")),
    ];
    let mut text = format!("{KEY}: {}\n", quoted(pickle.class(network)?));
    for (key, id) in parts.into_iter().filter_map(|(key, id)| Some((key, id?))) {
        write!(text, "{key}: ").ok()?;
        write_value(pickle, id, 0, &mut text)?;
        text.push('\n');
    }
    let has_epoch =
        top("epoch").is_some_and(|epoch| matches!(pickle.objects[epoch], Object::Int(0..)));
    if has_epoch && top("optimizer").is_some() {
        writeln!(text, "{RESUMABLE}: true").ok()?;
    }
    Some(text)
}

fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

/// In YAML's flow style.
fn write_value(pickle: &Pickle, id: Id, depth: usize, out: &mut String) -> Option<()> {
    if depth > DEEPEST || out.len() > LONGEST {
        return None;
    }
    if let Some(entries) = pickle.entries(id) {
        out.push('{');
        for &[key, value] in entries {
            write_value(pickle, key, depth + 1, out)?;
            out.push_str(": ");
            write_value(pickle, value, depth + 1, out)?;
            out.push_str(", ");
        }
        out.push('}');
        return Some(());
    }
    match &pickle.objects[id] {
        Object::Bool(value) => write!(out, "{value}"),
        Object::Int(value) => write!(out, "{value}"),
        // YAML 1.1 needs the point, and `Display` never writes an exponent.
        Object::Float(value) if value.is_finite() && value.fract() == 0.0 => {
            write!(out, "{value:.1}")
        }
        Object::Float(value) if value.is_finite() => write!(out, "{value}"),
        Object::Text(text) => write!(out, "{}", quoted(text)),
        Object::List(items) => {
            out.push('[');
            for &item in items {
                write_value(pickle, item, depth + 1, out)?;
                out.push_str(", ");
            }
            write!(out, "]")
        }
        &Object::Instance { arguments, .. }
            if pickle
                .class(id)
                .is_some_and(|class| class.starts_with("pathlib.")) =>
        {
            let Object::List(parts) = &pickle.objects[arguments] else {
                return None;
            };
            let parts = parts
                .iter()
                .map(|&part| pickle.text(part))
                .collect::<Option<Vec<_>>>()?;
            (parts.iter().map(|part| part.len() + 1).sum::<usize>() <= LONGEST).then_some(())?;
            write!(out, "{}", quoted(&parts.join("/").replacen("//", "/", 1)))
        }
        _ => write!(out, "null"),
    }
    .ok()
}
