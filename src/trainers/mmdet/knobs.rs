//! What can be tuned.

use super::config::{Config, Generation};
use super::loader::{Loader, training_batch};
use super::pipeline::{SCALES, typed};
use super::recipe::{Recipe, accumulation_key, benchmark_key, class_counts};
use super::weights;
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::{FrozenStages, Lever, Masks, Tradeoff};
use crate::trainers::common::usual_knobs::{self, Freezing, SMALLER_BATCH, key_slider, key_switch};
use crate::trainers::project::knob::{self, Knob};
use crate::trainers::{Cost, Group, Lock, Remedy, Setting, Settings, Size};

const BATCHES: [u32; 20] = [
    1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32, 40, 48, 64, 96, 128,
];
/// The stride of the coarsest map that necks join.
const STRIDE: u32 = 32;

const fn remedy(cost: Cost, rising: bool, helps: &'static str, costs: &'static str) -> Remedy {
    Remedy {
        cost,
        lock: None,
        rising,
        helps,
        costs,
    }
}

const VALIDATION_BATCH: Remedy = remedy(
    Cost::Time,
    false,
    "Fewer images are validated at once.",
    "Validation is slower.",
);
const DROP_LAST: Remedy = remedy(
    Cost::Time,
    true,
    "At a batch of 2, landscape and portrait images never share a batch.",
    "Up to two images, different ones each epoch, are left out.",
);
const POLYGONS: Remedy = remedy(
    Cost::Loss,
    false,
    "Polygons are cropped on the CPU, where bitmaps take a whole image on the GPU for each foreground RoI.",
    "Every mask must be annotated as a polygon, not as RLE.",
);

pub(super) fn list(
    config: &Config,
    tree: &Node,
    recipe: &Recipe,
    settings: &Settings,
) -> Result<Vec<Knob>> {
    let (generation, train, in_file) = (recipe.generation, &recipe.train, config.tree().node());
    let batch_key = generation.pick("samples_per_gpu", "batch_size");
    let mut knobs = vec![
        batch(batch_key, &in_file, tree, recipe)?,
        resolution(
            Loader::training(&in_file, generation, &Settings::default())
                .map_or(train.resolution, |own| own.resolution),
            recipe,
        ),
        usual_knobs::keep_recipe(
            "Makes up for another batch by accumulating gradients.",
            settings,
        ),
        usual_knobs::mixed_precision(
            generation.pick("fp16", "optim_wrapper.type"),
            recipe.optimization.amp,
        ),
    ];
    let (levers, frozen) = recipe.advice(|advice| (advice.levers, advice.frozen));
    knobs.extend(frozen.map(
        |FrozenStages {
             path,
             stem,
             stages,
             current,
         }| {
            let freezing = Freezing {
                stem,
                stages,
                is_pretrained: weights::is_pretrained(tree),
            };
            usual_knobs::frozen_stages("frozen_stages", &path, freezing, current)
        },
    ));
    knobs.extend(levers.into_iter().map(|each| lever(each, tree)));

    if let Some((path, most, unit)) = &train.random_size {
        let (least, step) = (
            tree.whole_or(&format!("{path}.0"), 15)?,
            (u64::from(STRIDE) / unit).max(1),
        );
        let wording = (
            Group::Training,
            "Largest random size",
            "random_size_range",
            Remedy::MULTI_SCALE.helps,
        );
        let heights =
            (least..=u64::from(train.resolution.height) * 3 / 2 / unit).step_by(step as usize);
        let choice = |most: u64| {
            (
                (most * unit).to_string(),
                Setting::key(path, format!("({least}, {most})")),
            )
        };
        knobs.push(Knob::slider(wording, heights, *most, choice).with_remedy(Remedy::MULTI_SCALE));
    }
    if let (Some(path), Some(_)) = (&train.poly2mask, tree.find("model.roi_head.mask_head")?) {
        let wording = (
            Group::Training,
            "Masks as bitmaps",
            "poly2mask",
            POLYGONS.helps,
        );
        knobs.push(key_switch(wording, path, train.masks == Masks::Bitmaps).with_remedy(POLYGONS));
    }
    if let (Some(sampler), Generation::Three) =
        (tree.find("train_dataloader.batch_sampler")?, generation)
    {
        let (wording, path) = (
            (
                Group::Training,
                "Drop the last batch",
                "drop_last",
                DROP_LAST.helps,
            ),
            sampler.key_of("drop_last"),
        );
        knobs.push(
            key_switch(wording, &path, sampler.flag_or("drop_last", false)?).with_remedy(DROP_LAST),
        );
    }
    if let Some(loader) = &recipe.validation {
        let wording = (
            Group::Training,
            "Validation batch",
            batch_key,
            "Images validated at once, beside the training state.",
        );
        knobs.push(
            key_slider(wording, &loader.batch_key, BATCHES, loader.batch)
                .with_remedy(VALIDATION_BATCH),
        );
    }
    knobs.push(usual_knobs::benchmark(
        benchmark_key(generation),
        recipe.benchmark,
    ));
    if let Some(classes) = recipe.classes {
        let own = class_counts(&in_file)
            .ok()
            .and_then(|counts| counts.first()?.as_whole().ok());
        let wording = (
            Group::Training,
            "Classes",
            "num_classes",
            "It must agree with the dataset's classes.",
        );
        knobs.push(knob::classes(
            wording,
            own.map_or(classes, |own| own as u32),
            classes,
        ));
    }
    knobs.extend(recipe.crowding.knob());
    knobs.extend([knob::gpus(recipe.gpus, None), knob::torch(recipe.torch)]);
    Ok(knobs)
}

/// The dotted key that holds the knob's value, whether or not it is set.
pub(super) fn key_in_file(config: &Config, knob: &Knob) -> Option<String> {
    let (root, generation) = (config.tree().node(), config.generation());
    match &knob.choices[knob.current].setting {
        Setting::Key(path, _) => Some(path.clone()),
        Setting::Amp(_) => Some(knob.key.into()),
        Setting::Batch(_) => Some(training_batch(&root, generation).ok()?.0),
        Setting::Classes(_) => Some(class_counts(&root).ok()?.first()?.key().into()),
        Setting::Size(_) => {
            let steps = typed(
                &root
                    .get(
                        Loader::training(&root, generation, &Settings::default())
                            .ok()?
                            .dataset_key,
                    )
                    .ok()?,
            );
            let scale = |step: &Node| {
                SCALES
                    .iter()
                    .find_map(|key| Some(step.find(key).ok()??.key().to_owned()))
            };
            steps.iter().find_map(|(_, step)| scale(step))
        }
        _ => None,
    }
}

/// Plans take a smaller batch only where it adds up to exactly the file's effective batch.
fn batch(key: &'static str, in_file: &Node, tree: &Node, recipe: &Recipe) -> Result<Knob> {
    let current = recipe.train.batch;
    if tree.flag_or("auto_scale_lr.enable", false)? {
        let costs = "MMDetection scales the learning rate to match, which is close to the recipe but not the same. \
                     Any batch norm that trains sees fewer images.";
        return Ok(
            usual_knobs::batch(key, "Images per GPU.", BATCHES, current).with_remedy(Remedy {
                costs,
                ..SMALLER_BATCH
            }),
        );
    }
    let own = training_batch(in_file, recipe.generation).map_or(current, |(_, batch)| batch);
    let effective = u64::from(own)
        * in_file
            .positive_or(accumulation_key(recipe.generation), 1)
            .unwrap_or(1);
    let divides = |batch: u32| effective.is_multiple_of(batch.into());
    let legal = (1..=BATCHES[BATCHES.len() - 1])
        .filter(|&batch| BATCHES.contains(&batch) || divides(batch));
    let suits = |batch: u32| divides(batch) || u64::from(batch) > effective;
    Ok(usual_knobs::batch(key, "Images per GPU.", legal, current)
        .with_remedy(Remedy::ACCUMULATION)
        .planning(|setting| matches!(*setting, Setting::Batch(batch) if suits(batch))))
}

/// Sizes in the shape of the file's own, with the height in whole strides.
fn resolution(own: Size, recipe: &Recipe) -> Knob {
    let width = |height: u32| {
        (f64::from(height) * f64::from(own.width) / f64::from(own.height))
            .round()
            .max(1.0) as u32
    };
    let mut sizes: Vec<_> = (4..=64)
        .map(|strides| strides * STRIDE)
        .map(|height| (height, width(height)))
        .collect();
    sizes.push((own.height, own.width));
    sizes.sort_unstable();
    sizes.dedup();
    let (key, current) = (
        recipe.generation.pick("img_scale", "scale"),
        recipe.train.resolution,
    );
    let wording = (
        Group::Main,
        "Resolution",
        key,
        "The largest image. Every size in the pipelines follows it.",
    );
    let choice = |(height, width)| {
        (
            Size { width, height }.to_string(),
            Setting::Size(Size { width, height }),
        )
    };
    Knob::slider(wording, sizes, (current.height, current.width), choice)
        .with_remedy(Remedy::RESOLUTION)
}

fn lever(
    Lever {
        label,
        key,
        path,
        values,
        current,
        tradeoff,
        rising,
        helps,
        costs,
    }: Lever,
    tree: &Node,
) -> Knob {
    let (cost, lock) = match tradeoff {
        Tradeoff::Time => (Cost::Time, None),
        Tradeoff::Loss => (Cost::Loss, None),
        Tradeoff::Model => (Cost::Model, Some(Lock::Model)),
    };
    let (wording, remedy) = (
        (Group::Training, label, key, helps),
        Remedy {
            cost,
            lock,
            rising,
            helps,
            costs,
        },
    );
    if values.is_empty() {
        return key_switch(wording, &path, current != 0.0).with_remedy(remedy);
    }
    // The keys that can be unlimited all take -1 for that.
    let choice = |value: f64| match value.is_finite() {
        true => (value.to_string(), Setting::key(&path, value)),
        false => ("no limit".into(), Setting::Key(path.clone(), "-1".into())),
    };
    let knob = Knob::slider(wording, values.iter().copied(), current, choice).with_remedy(remedy);
    match key {
        "sampler.num" => {
            usual_knobs::planning_counts(knob, |count| count >= usual_knobs::FEWEST_ROIS)
        }
        "depth" => {
            // A `shared_head` is a stage of bottleneck blocks, which takes no narrower backbone.
            let least = if tree.value().at("model.roi_head.shared_head.type").is_some() {
                50
            } else {
                0
            };
            usual_knobs::planning_counts(knob, |depth| {
                depth >= least && weights::exist_at(tree, current as u64, depth)
            })
        }
        _ => knob,
    }
}
