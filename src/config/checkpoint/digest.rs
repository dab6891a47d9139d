//! The digest of a checkpoint: the few entries that describe its training, as a `Value`.
//!
//! A preset stores a digest as YAML text, so the keys here are part of the preset format.

use std::fmt::Write;
use std::sync::Arc;

use super::pickle::{Id, Object, Pickle};
use crate::config::{Data, Entries, Key, Origin, Shape, Value, yaml};

/// The first key. It holds the dotted name of the network's class.
pub const CLASS: &str = "vramtune_checkpoint";
/// The release of the trainer.
pub const VERSION: &str = "version";
/// The network's own description.
pub const MODEL: &str = "model";
pub const ARGUMENTS: &str = "arguments";
pub const HYPERPARAMETERS: &str = "hyp";
/// Present only if the checkpoint has an epoch and the optimizer's state.
pub const RESUMABLE: &str = "resumable";

/// In bytes of text. A pickle may hold one list many times over, or inside itself.
pub(super) const LONGEST: usize = 4 << 20;
/// What each value counts towards `LONGEST`, besides any text in it.
const BYTES_OF_A_VALUE: usize = 8;
const DEEPEST: usize = 16;

/// `None` if the checkpoint does not describe its network, or the description is past the limits.
pub(super) fn of(pickle: &Pickle, origin: Origin) -> Option<Value> {
    let top = |key| pickle.get(pickle.root, key);
    let network = top("ema").or(top("model"))?;
    let parts = [
        (VERSION, top("version")),
        (MODEL, Some(pickle.get(network, "yaml")?)),
        (ARGUMENTS, top("train_args").or(top("opt"))),
        (HYPERPARAMETERS, pickle.get(network, "hyp")),
    ];

    let mut converter = Converter {
        pickle,
        origin,
        bytes_left: LONGEST,
    };
    let mut entries = Entries::new();
    let class = converter.text(pickle.class(network)?)?;
    entries.insert(CLASS.into(), converter.placed(class));
    for (key, id) in parts {
        if let Some(id) = id {
            entries.insert(key.into(), converter.value(id, 0)?);
        }
    }
    let epoch = top("epoch").map(|id| &pickle.objects[id]);
    if matches!(epoch, Some(Object::Int(0..))) && top("optimizer").is_some() {
        entries.insert(RESUMABLE.into(), converter.placed(Data::Bool(true)));
    }
    Some(Value::dict(entries, converter.origin))
}

struct Converter<'a> {
    pickle: &'a Pickle,
    origin: Origin,
    bytes_left: usize,
}

impl Converter<'_> {
    /// An object that is not plain data, such as a tensor, becomes Python's `None`.
    fn value(&mut self, id: Id, depth: usize) -> Option<Value> {
        if depth > DEEPEST {
            return None;
        }
        self.spend(BYTES_OF_A_VALUE)?;
        let pickle = self.pickle;
        if let Some(pairs) = pickle.entries(id) {
            return self.dict(pairs, depth);
        }
        let is_path = pickle
            .class(id)
            .is_some_and(|class| class.starts_with("pathlib."));
        let data = match &pickle.objects[id] {
            &Object::Bool(flag) => Data::Bool(flag),
            &Object::Int(number) => Data::Int(number),
            &Object::Float(number) if number.is_finite() => Data::Float(number),
            Object::Text(text) => self.text(text)?,
            Object::List(items) => {
                let items = items.iter().map(|&item| self.value(item, depth + 1));
                Data::Sequence(Shape::List, items.collect::<Option<_>>()?)
            }
            &Object::Instance { arguments, .. } if is_path => self.path(arguments)?,
            _ => Data::None,
        };
        Some(self.placed(data))
    }

    fn dict(&mut self, pairs: &[[Id; 2]], depth: usize) -> Option<Value> {
        let mut entries = Entries::new();
        for &[key, value] in pairs {
            let key = self.value(key, depth + 1)?;
            let key = match key.data {
                Data::Text(name) => Key::Text(name),
                Data::Int(number) => Key::Int(number),
                _ => Key::Text(yaml::spell(&key).into()),
            };
            entries.insert(key, self.value(value, depth + 1)?);
        }
        Some(self.placed(Data::Dict(Arc::new(entries))))
    }

    /// `pathlib` pickles a path as a call with its parts.
    fn path(&mut self, arguments: Id) -> Option<Data> {
        let pickle = self.pickle;
        let Object::List(ids) = &pickle.objects[arguments] else {
            return None;
        };
        let mut parts = Vec::new();
        for &id in ids {
            let part = pickle.text(id)?;
            self.spend(part.len() + 1)?;
            parts.push(part);
        }
        // The first part of an absolute path is `/` itself.
        Some(Data::Text(parts.join("/").replacen("//", "/", 1).into()))
    }

    fn text(&mut self, text: &str) -> Option<Data> {
        self.spend(text.len())?;
        Some(Data::Text(text.into()))
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes)?;
        Some(())
    }

    fn placed(&self, data: Data) -> Value {
        let origin = self.origin.clone();
        Value { data, origin }
    }
}

/// The digest as YAML, with one line for each of its keys.
pub(in crate::config) fn to_text(digest: &Value) -> String {
    let mut text = String::new();
    for (key, value) in digest.entries().into_iter().flatten() {
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{key}: {}", flow_style(&value.data));
    }
    text
}

fn flow_style(data: &Data) -> String {
    match data {
        Data::Bool(flag) => flag.to_string(),
        Data::Int(number) => number.to_string(),
        // YAML 1.1 has no float without a dot. `Display` never writes an exponent.
        Data::Float(number) if number.fract() == 0.0 => format!("{number:.1}"),
        Data::Float(number) => number.to_string(),
        Data::Text(text) => serde_json::Value::from(&**text).to_string(),
        Data::Sequence(_, items) => {
            let item = |item: &Value| flow_style(&item.data) + ", ";
            format!("[{}]", items.iter().map(item).collect::<String>())
        }
        Data::Dict(entries) => {
            let entry = |(key, value): (&Key, &Value)| {
                format!("{}: {}, ", flow_style(&key.data()), flow_style(&value.data))
            };
            format!("{{{}}}", entries.iter().map(entry).collect::<String>())
        }
        _ => "null".into(),
    }
}
