//! The keys that follow a ResNet's depth: its pretrained weights, and the channels that it gives the next part.

use super::weights;
use crate::config::{Data, Shape, Value};
use crate::error::Result;
use crate::trainers::common::edits::{Edits, sequence};
use crate::trainers::{Note, Settings};

const DEPTH: &str = "model.backbone.depth";
const NECK_INPUTS: [&str; 2] = ["model.neck.in_channels", "model.neck.0.in_channels"];
const HEAD_INPUT: &str = "model.bbox_head.in_channels";

/// A change of depth in one config.
struct NewDepth<'a> {
    old: u64,
    new: u64,
    /// The config before anything has followed.
    tree: Value,
    settings: &'a Settings,
}

pub(super) fn follow(edits: &mut Edits, settings: &Settings) -> Result<()> {
    let (Some(old), Some(new)) = (depth_in(&edits.before), depth_in(&edits.after)) else {
        return Ok(());
    };
    if old == new {
        return Ok(());
    }
    let backbone = edits.after.node().get("model.backbone")?;
    if !backbone.kind()?.starts_with("ResNe") {
        return Ok(());
    }
    let depth = NewDepth {
        old,
        new,
        tree: edits.after.clone(),
        settings,
    };
    depth.follow_weights(edits)?;
    depth.follow_channels(edits)
}

fn depth_in(tree: &Value) -> Option<u64> {
    tree.at(DEPTH)?.node().as_whole().ok()
}

/// From a depth of 50, a ResNet has bottleneck blocks, which give four times the channels.
fn expansion(depth: u64) -> u64 {
    if depth >= 50 { 4 } else { 1 }
}

impl NewDepth<'_> {
    /// The value of a key that is in the config, unless the user has set it.
    fn follower(&self, key: &str) -> Option<&Value> {
        let mut set = self.settings.set.keys();
        if set.any(|set| key.starts_with(set) || set.starts_with(key)) {
            return None;
        }
        self.tree.at(key)
    }

    fn follow_weights(&self, edits: &mut Edits) -> Result<()> {
        let mut has_new_weights = false;
        for key in weights::OF_BACKBONE {
            let Some(Data::Text(name)) = self.follower(key).map(|value| &value.data) else {
                continue;
            };
            if let Some(renamed) = weights::at_depth(name, self.old, self.new) {
                let reason = "the pretrained weights must be of the same depth";
                edits.set(key, Value::text(&renamed), reason)?;
                has_new_weights = true;
            } else {
                edits.notes.push(self.warning(key));
            }
        }

        let checkpoint = self.follower(weights::CHECKPOINT);
        if checkpoint.is_none_or(|checkpoint| checkpoint.node().is_none()) {
            return Ok(());
        }
        if has_new_weights {
            // It is not loaded strictly, so its first blocks would replace those of the new backbone.
            let reason = "the checkpoint is of another network; the heads start untrained";
            edits.set(weights::CHECKPOINT, Data::None, reason)?;
        } else {
            edits.notes.push(self.warning(weights::CHECKPOINT));
        }
        Ok(())
    }

    fn warning(&self, key: &str) -> Note {
        let Self { old, new, .. } = self;
        let text =
            format!("`{key}` holds weights for a depth of {old}. Point it to some for {new}.");
        Note::warning(key, text)
    }

    fn follow_channels(&self, edits: &mut Edits) -> Result<()> {
        if expansion(self.old) == expansion(self.new) {
            return Ok(());
        }
        let has_neck = self.tree.at("model.neck").is_some();
        let keys: &[&str] = if has_neck {
            &NECK_INPUTS
        } else {
            &[HEAD_INPUT]
        };
        for key in keys {
            if let Some(channels) = self.follower(key) {
                let reason = "a backbone of this depth gives these channels";
                edits.set(key, self.scaled(channels)?, reason)?;
            }
        }
        Ok(())
    }

    /// `channels` is one count, or a list with one for each stage.
    fn scaled(&self, channels: &Value) -> Result<Data> {
        let scale = |count: u64| count * expansion(self.new) / expansion(self.old);
        let channels = channels.node();
        if !channels.is_list() {
            return Ok(Data::Int(scale(channels.as_whole()?) as i64));
        }
        let counts = channels.each(|count| Ok(Data::Int(scale(count.as_whole()?) as i64)))?;
        Ok(sequence(Shape::List, counts))
    }
}
