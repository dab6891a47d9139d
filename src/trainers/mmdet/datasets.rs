//! A config's datasets: where their labels are, which of them count, and how images are drawn and pasted together.

use std::path::Path;

use super::config::Generation;
use super::pipeline::typed;
use crate::config::Node;
use crate::dataset::{Augmentation, Location, Partner, Rules};
use crate::trainers::project::crowding::{Length, Loading};

/// A run that does not say is taken to have the usual `1x` schedule.
const EPOCHS: u64 = 12;

impl Generation {
    pub(super) fn training_data(self) -> &'static str {
        self.pick("data.train", "train_dataloader.dataset")
    }

    pub(super) fn validation_data(self) -> &'static str {
        self.pick("data.val", "val_dataloader.dataset")
    }
}

/// The datasets below `key` that have files of their own, inside any wrappers.
fn sources<'a>(config: &Node<'a>, key: &str) -> Vec<Node<'a>> {
    let parts = config
        .get(key)
        .map_or_else(|_| Vec::new(), |dataset| typed(&dataset));
    parts
        .into_iter()
        .map(|(_, part)| part)
        .filter(|part| part.value().at("ann_file").is_some())
        .collect()
}

/// Where the labels are. `path` is that of the config.
pub(super) fn location(config: &Node, generation: Generation, path: &Path) -> Option<Location> {
    let files = |key| -> Option<Vec<_>> {
        let mut files = Vec::new();
        for source in sources(config, key) {
            let root = Path::new(source.text_or("data_root", "").ok()?);
            for file in source.get("ann_file").ok()?.one_or_many() {
                files.push(root.join(file.as_text().ok()?).to_string_lossy().into());
            }
        }
        Some(files)
    };
    Location::named(
        &files(generation.training_data())?,
        &files(generation.validation_data()).unwrap_or_default(),
        path,
    )
}

/// Which of the labels the trainer uses.
pub(super) fn rules(config: &Node, generation: Generation) -> Rules {
    let Some(source) = sources(config, generation.training_data())
        .into_iter()
        .next()
    else {
        return Rules::default();
    };
    let names = source.get(generation.pick("classes", "metainfo.classes"));
    let skips_empty = source.flag_or(
        generation.pick("filter_empty_gt", "filter_cfg.filter_empty_gt"),
        generation.pick(true, false),
    );
    Rules {
        classes: names
            .and_then(|names| names.each(|name| Ok(name.as_text()?.into())))
            .unwrap_or_default(),
        skips_empty: skips_empty.unwrap_or_default(),
        skips_difficult: true,
        ..Rules::default()
    }
}

/// How the run draws its images. `steps` are the typed parts of the training set. Only an estimate from labels uses
/// this, so a value that cannot be read gets its default and is no error.
pub(super) fn loading(config: &Node, steps: &[(&str, Node)], batch: u32, gpus: u32) -> Loading {
    let whole = |keys: &[&str]| keys.iter().find_map(|key| config.whole(key).ok());
    let repeats = steps
        .iter()
        .filter(|(kind, _)| *kind == "RepeatDataset")
        .filter_map(|(_, wrapper)| wrapper.whole("times").ok());
    let length = match whole(&["train_cfg.max_iters", "runner.max_iters"]) {
        Some(iterations) => Length::Images(iterations * u64::from(batch) * u64::from(gpus)),
        None => {
            let epochs = whole(&["train_cfg.max_epochs", "runner.max_epochs", "total_epochs"])
                .unwrap_or(EPOCHS);
            Length::Epochs(repeats.fold(epochs, u64::saturating_mul))
        }
    };
    Loading {
        augmentation: augmentation(steps),
        batch,
        length,
    }
}

fn augmentation(steps: &[(&str, Node)]) -> Augmentation {
    // Until a step crops it, a mosaic is seen whole.
    let mut augmentation = Augmentation {
        partner: Partner::File,
        zoom: [0.5; 2],
        ..Augmentation::NONE
    };
    let mut ratios = [1.0; 2];
    for (kind, step) in steps {
        let share = |key, default| {
            step.number_or(key, default)
                .unwrap_or(default)
                .clamp(0.0, 1.0)
        };
        let range = |key, default: [f64; 2]| {
            step.numbers(key)
                .ok()
                .and_then(|bounds| bounds.try_into().ok())
                .unwrap_or(default)
        };
        match *kind {
            "Mosaic" | "CachedMosaic" => augmentation.mosaic = share("prob", 1.0),
            // CopyPaste brings at most all the objects of one more file.
            "MixUp" | "CachedMixUp" | "CopyPaste" => {
                augmentation.mixup = augmentation.mixup.max(share("prob", 1.0))
            }
            "RandomAffine" if step.integer("border.0").is_ok_and(|border| border < 0) => {
                augmentation.zoom = range("scaling_ratio_range", [0.5, 1.5]);
                augmentation.translate = share("max_translate_ratio", 0.1);
            }
            "RandomResize" if augmentation.mosaic > 0.0 => ratios = range("ratio_range", ratios),
            "RandomCrop" if augmentation.mosaic > 0.0 => augmentation.zoom = ratios,
            _ => {}
        }
        if *kind == "CachedMosaic" {
            augmentation.pool = step
                .whole_or("max_cached_images", 40)
                .ok()
                .map(|images| images as u32);
        }
    }
    augmentation
}
