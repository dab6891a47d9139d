//! What can be tuned.

use super::options::Options;
use super::tuning::{BACKBONE, BATCH, classes_key, trunk_shape};
use super::zoo::Trunk;
use crate::config::Value;
use crate::error::Result;
use crate::models::detectron2::BoxBranch;
use crate::trainers::common::usual_knobs::{
    self, Freezing, LIGHTER_BACKBONE, SMALLER_BATCH, key_slider,
};
use crate::trainers::project::knob::{self, Knob};
use crate::trainers::{Cost, Group, Remedy, Setting, Settings, Size};

const FEWER_ROIS: Remedy = Remedy {
    cost: Cost::Loss,
    lock: None,
    rising: false,
    helps: "The box and mask heads keep activations for every sampled RoI.",
    costs: "The heads learn from fewer examples a step, which matters most on crowded images.",
};
const FEWER_PROPOSALS: Remedy = Remedy {
    helps: "Evaluation runs the box head on every proposal.",
    costs: "Recall falls on crowded images. Training is unchanged.",
    ..FEWER_ROIS
};

impl Options {
    pub fn batch_knob(&self, key: &'static str) -> Knob {
        let batches = (1..=16).chain((20..=64).step_by(4));
        usual_knobs::batch(
            key,
            "Images per GPU. Gradients are not accumulated.",
            batches,
            self.batch,
        )
        .with_remedy(SMALLER_BATCH)
    }

    pub fn resolution_knob(&self, key: &'static str, help: &'static str) -> Knob {
        let [short, long] = self.resize[0].largest();
        Knob::slider(
            (Group::Main, "Resolution", key, help),
            (256..=1344).step_by(32),
            short,
            |side| {
                let width = ((side * long + short / 2) / short) as u32;
                (
                    Size {
                        width,
                        height: side as u32,
                    }
                    .to_string(),
                    Setting::Size(Size::square(side as u32)),
                )
            },
        )
    }

    pub fn assumption_knobs(&self) -> impl Iterator<Item = Knob> {
        self.crowding
            .knob()
            .into_iter()
            .chain([knob::torch(self.torch)])
    }

    /// `file` is the config before tuning.
    pub(super) fn knobs(&self, file: &Value, settings: &Settings) -> Result<Vec<Knob>> {
        let cfg = self.values.node();
        let sizes =
            "The largest short side. The other sizes, evaluation's too, keep their proportions.";
        let (frozen, stages) = (
            "MODEL.BACKBONE.FREEZE_AT",
            self.detector.backbone.resnet.stages.len() as i64,
        );
        let freezing = Freezing {
            stem: 1,
            stages,
            is_pretrained: !cfg.text_or("MODEL.WEIGHTS", "")?.is_empty(),
        };
        let mut knobs = vec![
            self.batch_knob(BATCH),
            self.resolution_knob("INPUT.MIN_SIZE_TRAIN", sizes)
                .with_remedy(Remedy::RESOLUTION),
            recipe_knob(settings),
            usual_knobs::mixed_precision("SOLVER.AMP.ENABLED", self.amp),
            usual_knobs::frozen_stages(frozen, frozen, freezing, cfg.integer(frozen)?),
        ];

        let trunk = |shape| Trunk::ALL.into_iter().find(|trunk| trunk.shape() == shape);
        if let (Some(current), Some(_)) =
            (trunk(trunk_shape(&self.values)?), trunk(trunk_shape(file)?))
        {
            let wording = (
                Group::Training,
                "Backbone",
                "MODEL.RESNETS.DEPTH",
                "The pretrained weights change with it.",
            );
            // The zoo has no ResNeXt weights for group norm.
            let offered = if cfg.text("MODEL.RESNETS.NORM")? == "GN" {
                &Trunk::ALL[..2]
            } else {
                &Trunk::ALL
            };
            let choice = |trunk: Trunk| {
                (
                    trunk.name().into(),
                    Setting::Key(BACKBONE.into(), trunk.name().into()),
                )
            };
            knobs.push(
                Knob::slider(wording, offered.iter().copied(), current, choice)
                    .with_remedy(LIGHTER_BACKBONE),
            );
        }

        if let Some(heads) = &self.detector.roi_heads {
            let (key, help) = (
                "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE",
                "RoIs that the heads train on. Not a batch size.",
            );
            let (wording, counts) = (
                (Group::Training, "RoIs per image", key, help),
                [64, 128, 192, 256, 384, 512, 1024],
            );
            let rois = key_slider(wording, key, counts, heads.batch_size_per_image)
                .with_remedy(FEWER_ROIS);
            knobs.push(usual_knobs::planning_counts(rois, |count| {
                count >= usual_knobs::FEWEST_ROIS
            }));
            if let (BoxBranch::Res5(_), Some(rpn)) = (&heads.branch, &self.detector.rpn) {
                let (key, help) = (
                    "MODEL.RPN.POST_NMS_TOPK_TEST",
                    "Each goes through the backbone's last stage.",
                );
                let wording = (Group::Training, "Proposals in evaluation", key, help);
                knobs.push(
                    key_slider(wording, key, [300, 500, 1000, 2000], rpn.post_nms_topk.test)
                        .with_remedy(FEWER_PROPOSALS),
                );
            }
        }
        knobs.push(usual_knobs::benchmark("CUDNN_BENCHMARK", self.benchmark));
        if let Some(classes) = self.classes {
            let key = classes_key(&self.values)?;
            let wording = (
                Group::Training,
                "Classes",
                key,
                "It must agree with the dataset, without the background.",
            );
            knobs.push(knob::classes(
                wording,
                file.node()
                    .positive(key)
                    .map_or(classes, |count| count as u32),
                classes,
            ));
        }
        let is_free = settings.batch.is_some() || cfg.whole("SOLVER.REFERENCE_WORLD_SIZE")? > 0;
        knobs.push(knob::gpus(
            self.gpus,
            (!is_free).then_some(self.batch * self.gpus),
        ));
        knobs.extend(self.assumption_knobs());
        Ok(knobs)
    }
}

pub(in crate::trainers) fn recipe_knob(settings: &Settings) -> Knob {
    usual_knobs::keep_recipe(
        "Scales the learning rate, the iterations and the warm-up with the batch.",
        settings,
    )
}
