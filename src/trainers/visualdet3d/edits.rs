//! Settings as changes to `cfg`, each with the keys that must change along with it.

use super::network::{self, DEPTH};
use super::pipeline::{self, Resizer};
use super::{VisualDet3d, recipe};
use crate::config::{Data, Origin, Shape, Value};
use crate::error::Result;
use crate::models::visualdet3d::Kind;
use crate::trainers::{LARGEST_SIDE, Settings, Size};

pub(super) const BATCH: &str = "data.batch_size";
pub(super) const CHECKPOINT: &str = "path.pretrained_checkpoint";
/// The trainer reads neither. Configs build their `Resize` steps from them.
pub(super) const SIZE_COPIES: [&str; 2] = ["data.rgb_shape", "data.augmentation.cropSize"];
/// Configs put each of these dicts in two places, and the trainer reads the second.
pub(super) const TWINS: [[&str; 2]; 2] = [
    ["detector.anchors", "detector.head.anchors_cfg"],
    ["detector.loss", "detector.head.loss_cfg"],
];

pub(super) struct Edit {
    /// Below `cfg`.
    pub key: String,
    pub reason: String,
}

pub(super) struct Edits<'a> {
    /// `cfg` as the file has it.
    pub before: &'a Value,
    pub after: Value,
    pub list: Vec<Edit>,
    origin: Origin,
}

impl<'a> Edits<'a> {
    pub fn new(project: &'a VisualDet3d, settings: &Settings) -> Result<Self> {
        let before = project.names.node().get("cfg")?.value();
        let origin = Origin::file(&project.source);
        let mut edits = Self {
            before,
            after: before.clone(),
            list: Vec::new(),
            origin,
        };
        for (key, text) in &settings.set {
            let (key, value) = (key.strip_prefix("cfg.").unwrap_or(key), Value::parse(text)?);
            edits.set(key, value.data, "as requested")?;
        }
        network::kind(&edits.after.node())?;
        if let Some(batch) = settings.batch {
            edits.set(BATCH, Data::Int(batch.into()), "images per GPU")?;
        }
        let copy = SIZE_COPIES.into_iter().find(|key| edits.has_changed(key));
        if let Some(size) = settings
            .size
            .or(copy.map(|key| size_at(&edits.after, key)).transpose()?)
        {
            edits.resize(size)?;
        }
        edits.follow_classes()?;
        edits.follow_backbone()?;
        edits.follow_checkpoint()?;
        if settings.keep_recipe {
            recipe::keep(&mut edits)?;
        }
        Ok(edits)
    }

    pub fn has_changed(&self, key: &str) -> bool {
        self.before.at(key) != self.after.at(key)
    }

    /// Sets a key that depends on another, unless the user has set it too.
    pub fn follow(&mut self, key: &str, data: Data, reason: &str) -> Result<()> {
        if self.list.iter().any(|edit| is_within(key, &edit.key)) {
            Ok(())
        } else {
            self.set(key, data, reason)
        }
    }

    fn value(&self, data: Data) -> Value {
        Value {
            data,
            origin: self.origin.clone(),
        }
    }

    fn set(&mut self, key: &str, data: Data, reason: &str) -> Result<()> {
        let mut keys = vec![(key.to_owned(), reason.to_owned())];
        for [one, other] in TWINS
            .into_iter()
            .flat_map(|[one, other]| [[one, other], [other, one]])
        {
            if is_within(key, one) && self.before.at(one) == self.before.at(other) {
                keys.push((
                    key.replacen(one, other, 1),
                    format!("the same dict as {one}"),
                ));
            }
        }
        for (key, reason) in keys {
            self.after = self.after.with(&key, self.value(data.clone()))?;
            self.list.retain(|edit| edit.key != key);
            self.list.push(Edit { key, reason });
        }
        Ok(())
    }

    fn resize(&mut self, size: Size) -> Result<()> {
        let sides = [size.height, size.width].map(|side| Data::Int(side.into()));
        for key in SIZE_COPIES {
            self.set_sides(key, &sides, "a copy of the input size")?;
        }
        if pipeline::read(&self.after.node(), pipeline::TRAIN)?.size == size {
            return Ok(());
        }
        let reasons = [
            "the size of training images",
            "validation and the anchors' priors use the same size",
        ];
        for (key, reason) in [pipeline::TRAIN, pipeline::TEST].into_iter().zip(reasons) {
            match pipeline::read(&self.after.node(), key)?.resizer {
                Some(Resizer::Resize(keywords)) => {
                    self.set_sides(&format!("{keywords}.size"), &sides, reason)?
                }
                Some(Resizer::WarpAffine(keywords)) => {
                    self.set(&format!("{keywords}.output_h"), sides[0].clone(), reason)?;
                    self.set(&format!("{keywords}.output_w"), sides[1].clone(), reason)?;
                }
                None => {
                    let next_step =
                        "Add a Resize step with a height and a width, or ask what if with --input";
                    return Err(self
                        .after
                        .node()
                        .get(key)?
                        .error("has no step that sets the size", next_step));
                }
            }
        }
        Ok(())
    }

    /// Replaces the first two items of a list, if the config has it.
    fn set_sides(&mut self, key: &str, sides: &[Data; 2], reason: &str) -> Result<()> {
        let Some(Value {
            data: Data::Sequence(shape, items),
            ..
        }) = self.after.at(key)
        else {
            return Ok(());
        };
        let items = sides
            .iter()
            .map(|side| self.value(side.clone()))
            .chain(items.iter().skip(2).cloned());
        self.set(key, Data::Sequence(*shape, items.collect()), reason)
    }

    fn follow_classes(&mut self) -> Result<()> {
        if !self.has_changed("obj_types") {
            return Ok(());
        }
        let node = self.after.node().get("obj_types")?;
        let (names, count, reason) = (
            node.value().data.clone(),
            node.items()?.len(),
            "follows obj_types",
        );
        self.follow("detector.obj_types", names.clone(), reason)?;
        self.follow("detector.head.anchors_cfg.obj_types", names, reason)?;
        self.follow("detector.head.num_classes", Data::Int(count as i64), reason)?;
        self.follow(
            "detector.head.layer_cfg.num_cls_output",
            Data::Int(count as i64 + 1),
            reason,
        )?;
        // One weight serves any number of classes.
        let key = "detector.head.loss_cfg.balance_weight";
        if let Some(weights @ [_, .., last]) = self.after.at(key).and_then(Value::items) {
            let weights = weights
                .iter()
                .chain(std::iter::repeat(last))
                .take(count)
                .cloned()
                .collect();
            self.follow(
                key,
                Data::Sequence(Shape::List, weights),
                "one weight for each of obj_types",
            )?;
        }
        Ok(())
    }

    fn follow_backbone(&mut self) -> Result<()> {
        if ![DEPTH, "detector.backbone.out_indices", "detector.name"]
            .iter()
            .any(|key| self.has_changed(key))
        {
            return Ok(());
        }
        let cfg = self.after.node();
        let kind = network::kind(&cfg)?;
        let channels = Data::Int(network::head_channels(kind, &network::backbone(&cfg)?) as i64);
        let (input, hidden) = (
            "detector.head.layer_cfg.num_features_in",
            "detector.head.layer_cfg.reg_feature_size",
        );
        self.follow(
            input,
            channels.clone(),
            "the channels that the backbone gives the head",
        )?;
        if kind == Kind::GroundAwareYolo3D {
            self.follow(
                hidden,
                channels,
                "LookGround needs it equal to num_features_in",
            )?;
        } else if self.before.at(hidden) == self.before.at(input) {
            self.follow(hidden, channels, "stays equal to num_features_in")?;
        }
        Ok(())
    }

    /// The trainer loads it strictly, so any other shape stops it.
    fn follow_checkpoint(&mut self) -> Result<()> {
        let reshapes = [DEPTH, "detector.name", "detector.head.layer_cfg"]
            .iter()
            .any(|key| self.has_changed(key));
        if reshapes && self.after.at(CHECKPOINT).is_some() {
            self.follow(
                CHECKPOINT,
                Data::None,
                "the checkpoint is of another network, and would not load",
            )?;
        }
        Ok(())
    }
}

/// The size in a list that starts with a height and a width.
pub(super) fn size_at(cfg: &Value, key: &str) -> Result<Size> {
    let side = |index| {
        cfg.node()
            .get(&format!("{key}.{index}"))?
            .as_whole_in(1..=LARGEST_SIDE.into())
    };
    Ok(Size {
        height: side(0)? as u32,
        width: side(1)? as u32,
    })
}

fn is_within(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
