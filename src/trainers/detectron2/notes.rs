//! What a user should know about a run, and what the estimate had to assume.

use super::defaults::defaults;
use super::input::UNRESIZED;
use super::options::{Options, USUAL_ITERATIONS, has_length};
use super::tuning::{BATCH, classes_key, trunk_shape};
use super::yacs;
use crate::config::Value;
use crate::error::Result;
use crate::trainers::{Note, Part, Settings};

impl Options {
    /// Those that hold for MaskAL too.
    pub fn notes(&self, settings: &Settings) -> Vec<Note> {
        let mut notes = if settings.input.is_none() {
            self.size_notes(settings)
        } else {
            Vec::new()
        };
        if let Some(heads) = &self.detector.roi_heads {
            let rois = heads.batch_size_per_image;
            let foreground = (rois as f64 * heads.positive_fraction) as u64;
            let text = format!(
                "Each image brings {rois} RoIs, {foreground} of them foreground. Early steps find fewer, so memory \
                 can grow as the model learns."
            );
            notes.push(Note::assumption(
                "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE",
                text,
            ));
            if heads.has_bitmasks() {
                let text = "Bitmasks put a whole image on the GPU for every sampled RoI. Polygons stay on the host.";
                notes.push(Note::finding("INPUT.MASK_FORMAT", text));
            }
            if heads.mask.is_some() && self.part != Some(Part::Train) {
                let text = "Evaluation also pastes each mask into the original image. That is not counted, because it \
                            moves to the CPU when the GPU is full.";
                notes.push(Note::assumption("TEST.DETECTIONS_PER_IMAGE", text));
            }
        }
        if self.detector.retinanet.is_some() && self.part != Some(Part::Train) {
            let text = "How many scores pass the threshold depends on the weights. Evaluation is counted as if all did.";
            notes.push(Note::assumption("MODEL.RETINANET.SCORE_THRESH_TEST", text));
        }
        if self.benchmark {
            let text = "Nearly every batch has a new shape, so cuDNN keeps searching and borrowing free memory.";
            notes.push(Note::warning("CUDNN_BENCHMARK", text));
        }
        if !has_length(&self.values) {
            let text = format!(
                "It cannot be known without running the file, so the run is taken to last {USUAL_ITERATIONS} \
                 iterations. A longer one meets slightly fuller batches."
            );
            notes.push(Note::assumption("SOLVER.MAX_ITER", text));
        }
        notes.push(self.crowding.note());
        if self.detector.rpn.is_some() && self.crowding.most > self.crowding.usual {
            let text = "The RPN matches anchors on the CPU when an image is too crowded for the GPU, so the most \
                        crowded is not counted there. It can raise max_mem by 24 bytes an object and anchor.";
            notes.push(Note::assumption("--mean-objects", text));
        }
        if settings.torch.is_none() {
            let text = format!(
                "PyTorch {}. Releases before 2.0 keep their gradients and load more kernels.",
                self.torch
            );
            notes.push(Note::assumption("--torch", text));
        }
        notes
    }

    fn size_notes(&self, settings: &Settings) -> Vec<Note> {
        let ([train, test], mut notes) = (self.resize, Vec::new());
        let [height, width] = UNRESIZED;
        let splits = settings.labels.as_ref().map_or([None; 2], |data| {
            [Some(&data.train), data.validation.as_ref()]
        });
        for (part, key, resize, split) in [
            (Part::Train, "INPUT.MIN_SIZE_TRAIN", train, splits[0]),
            (Part::Eval, "INPUT.MIN_SIZE_TEST", test, splits[1]),
        ] {
            let is_run = self.part.is_none_or(|only| only == part);
            let is_measured =
                resize.short == 0 && split.is_some_and(|split| split.all_shapes().is_some());
            if is_run && resize.least == 0 && !is_measured {
                let taken = if resize.short == 0 {
                    format!("{width} × {height}")
                } else {
                    "no larger".into()
                };
                let text = format!(
                    "With 0 in {key}, images keep their original size, whatever the MAX_SIZE. They are taken to be \
                     {taken}: larger ones need more, so give their size with --input."
                );
                notes.push(Note::unread(
                    key,
                    text,
                    self.values.at(key).and_then(|size| size.origin.place()),
                ));
            }
        }
        if train.least > 0 {
            let (short, long) = (train.short, train.long);
            let sides = if train.least == short {
                short.to_string()
            } else {
                format!("{} to {short}", train.least)
            };
            let text = format!(
                "The loader scales every image, upwards too, to a short side of {sides} and a long side of at most \
                 {long}, so shrinking the files does not help. Only INPUT.MIN_SIZE_TRAIN and MAX_SIZE_TRAIN do."
            );
            notes.push(Note::finding("INPUT.MIN_SIZE_TRAIN", text));
        }
        if train.short > train.long {
            let text = format!(
                "No side may pass {}, so a short side of {} is never reached.",
                train.long, train.short
            );
            notes.push(Note::warning("INPUT.MAX_SIZE_TRAIN", text));
        }
        if let Some(key) = self.mixes_orientations {
            let text = format!(
                "Wide and tall images can share a batch, which pads to {}.",
                self.padded(self.train_size)
            );
            notes.push(Note::finding(key, text));
        }
        notes
    }

    /// Those about the batch and the weights. `file` is the config before tuning.
    pub(super) fn recipe_notes(&self, file: &Value, settings: &Settings) -> Result<Vec<Note>> {
        let (cfg, mut notes) = (self.values.node(), Vec::new());
        let (total, reference) = (
            cfg.number(BATCH)?,
            cfg.whole("SOLVER.REFERENCE_WORLD_SIZE")?,
        );
        if reference > 0 {
            let text = format!(
                "{total} images are meant for {reference} GPUs, so each takes {} on any number.",
                self.batch
            );
            notes.push(Note::finding("SOLVER.REFERENCE_WORLD_SIZE", text));
        } else if settings.gpus.is_none() && settings.batch.is_none() && self.batch > 1 {
            let text = format!(
                "{BATCH} covers all GPUs. With one, it takes all {total} images; the zoo used eight."
            );
            notes.push(Note::assumption("--gpus", text));
        }
        let is_made_up = settings.keep_recipe || settings.set.contains_key("SOLVER.BASE_LR");
        if file.at(BATCH) != self.values.at(BATCH) && !is_made_up {
            let text = "The batch differs from the file's, and the learning rate is unchanged. Detectron2 cannot \
                        accumulate gradients, so scale the rate with the batch.";
            notes.push(Note::warning("SOLVER.BASE_LR", text));
        }
        let (key, weights) = ("MODEL.WEIGHTS", cfg.text_or("MODEL.WEIGHTS", "")?);
        if !weights.is_empty()
            && file.at(key) == self.values.at(key)
            && trunk_shape(file)? != trunk_shape(&self.values)?
        {
            let text = format!(
                "{weights} is for another backbone, and the zoo has none for this one. Give your own."
            );
            notes.push(Note::warning(key, text));
        }
        Ok(notes)
    }

    /// Keys that look as if they bore on memory, were changed where `is_own` says, and are never read.
    pub(super) fn dead_keys(&self, is_own: impl Fn(&str, &Value) -> bool) -> Result<Vec<Note>> {
        let (cfg, detector, defaults) = (self.values.node(), &self.detector, defaults()?);
        let heads = detector.roi_heads.as_ref();
        let has_masks = heads.is_some_and(|heads| heads.mask.is_some());
        let lacks = |part| format!("this model has no {part}");
        let unread = [
            ("MODEL.ROI_HEADS.", heads.is_none(), lacks("RoI heads")),
            ("MODEL.MASK_ON", heads.is_none(), lacks("RoI heads")),
            ("MODEL.RPN.", detector.rpn.is_none(), lacks("RPN")),
            (
                "MODEL.RETINANET.",
                detector.retinanet.is_none(),
                lacks("RetinaNet head"),
            ),
            (
                "MODEL.SEM_SEG_HEAD.",
                detector.sem_seg.is_none(),
                lacks("semantic head"),
            ),
            ("MODEL.FPN.", detector.backbone.fpn.is_none(), lacks("FPN")),
            (
                "MODEL.ROI_KEYPOINT_HEAD.",
                heads.is_none_or(|heads| heads.keypoint.is_none()),
                lacks("keypoint head"),
            ),
            ("INPUT.MASK_FORMAT", !has_masks, lacks("mask head")),
            (
                "INPUT.CROP.",
                !cfg.flag("INPUT.CROP.ENABLED")?,
                "INPUT.CROP.ENABLED is off".into(),
            ),
        ];
        let mut notes = Vec::new();
        for (key, value) in yacs::leaves(&self.values) {
            let Some((.., why)) = unread
                .iter()
                .find(|(start, is_unread, _)| *is_unread && key.starts_with(start))
            else {
                continue;
            };
            if is_own(&key, value)
                && defaults
                    .at(&key)
                    .is_some_and(|default| !yacs::same(default, value))
            {
                let instead = match key.ends_with("NUM_CLASSES") && self.classes.is_some() {
                    true => format!(" Its classes are {}.", classes_key(&self.values)?),
                    false => String::new(),
                };
                notes.push(Note::warning(
                    &key,
                    format!("{key} has no effect: {why}.{instead}"),
                ));
            }
        }
        Ok(notes)
    }
}
