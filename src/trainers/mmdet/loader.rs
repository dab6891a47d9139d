//! A data loader: its batch, and the largest padded input that it can hand to the network.

use super::config::Generation;
use super::image_bounds::{Images, larger};
use super::pipeline::{Pipeline, pair, typed};
use crate::config::Node;
use crate::dataset::Split;
use crate::error::Result;
use crate::models::mmdet::Masks;
use crate::trainers::{LARGEST_BATCH, LARGEST_SIDE, Settings, Size};

pub(super) struct Loader {
    pub batch: u32,
    pub batch_key: String,
    pub dataset_key: &'static str,
    /// The size of the largest batch, before it is padded to a multiple of `divisor`.
    pub image: Size,
    /// The size of an epoch's last batch, if only that batch mixes landscape and portrait images.
    pub mixed: Option<Size>,
    /// Whether landscape and portrait images share batches, and make them larger.
    pub is_ungrouped: bool,
    /// What `--size` sets: the largest image that the pipeline makes of a landscape file.
    pub resolution: Size,
    /// The size of the largest file. Without labels it is taken to be the `resolution`.
    pub original: Size,
    /// Whether the pipeline scales files, and does not only crop them.
    pub resizes: bool,
    /// How many files are pasted into one image.
    pub files: u64,
    pub masks: Masks,
    /// The key that chooses between bitmaps and polygons, if masks are loaded.
    pub poly2mask: Option<String>,
    pub random_size: Option<RandomSize>,
    /// The size of a batch that has both landscape and portrait images.
    both_orientations: Size,
    divisor: u32,
}

/// YOLOX's `random_size_range`.
pub(super) struct RandomSize {
    pub key: String,
    /// The upper end of the range, in units.
    pub most: u64,
    /// The pixels in one unit.
    pub unit: u64,
}

/// What the training loader and the validation loader differ in.
struct Role<'a> {
    dataset_key: &'static str,
    batch_key: String,
    batch: u32,
    /// The labelled files, if they were read.
    split: Option<&'a Split>,
    /// Whether landscape and portrait images go into separate batches.
    is_grouped: bool,
}

impl Loader {
    pub fn training(config: &Node, generation: Generation, settings: &Settings) -> Result<Self> {
        let (batch_key, batch) = training_batch(config, generation)?;
        let batch_sampler = config.find("train_dataloader.batch_sampler")?;
        let role = Role {
            dataset_key: generation.training_data(),
            batch_key,
            batch,
            split: settings.labels.as_ref().map(|labels| &labels.train),
            is_grouped: generation == Generation::Two || batch_sampler.is_some(),
        };
        let mut loader = Self::read(config, generation, settings.input, role)?;
        if let Some(batch_sampler) = batch_sampler
            && generation == Generation::Three
            && loader.both_orientations != loader.image
            && mixes_leftovers(config, &batch_sampler, batch)?
        {
            loader.mixed = Some(loader.both_orientations);
        }
        if settings.input.is_none() {
            loader.apply_switched_pipelines(config, generation)?;
            loader.apply_batch_augments(config)?;
        }
        Ok(loader)
    }

    pub fn validation(
        config: &Node,
        generation: Generation,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let dataset_key = generation.validation_data();
        let Some(dataset) = config.find(dataset_key)? else {
            return Ok(None);
        };
        let batch_key = match generation {
            Generation::Two if dataset.value().at("samples_per_gpu").is_some() => {
                "data.val.samples_per_gpu"
            }
            Generation::Two => "data.val_dataloader.samples_per_gpu",
            Generation::Three => "val_dataloader.batch_size",
        };
        let batch = match config.find(batch_key)? {
            Some(batch) => as_batch(&batch)?,
            None => 1,
        };
        let role = Role {
            dataset_key,
            batch_key: batch_key.into(),
            batch,
            split: settings
                .labels
                .as_ref()
                .and_then(|labels| labels.validation.as_ref()),
            is_grouped: false,
        };
        Self::read(config, generation, settings.input, role).map(Some)
    }

    /// An `input` size from the user takes the place of the pipeline and the files.
    fn read(
        config: &Node,
        generation: Generation,
        input: Option<Size>,
        role: Role,
    ) -> Result<Self> {
        let dataset = config.get(role.dataset_key)?;
        let after_pipeline = |files: Images| match input {
            Some(size) => Ok(files.exactly(as_sides(size))),
            None => loaded(&dataset, &Pipeline { generation }, files),
        };
        let files = match input {
            Some(_) => None,
            None => role.split.and_then(Images::of_split),
        };
        let any_landscape = after_pipeline(Images::LANDSCAPE)?;
        let [landscape, portrait] = match files {
            Some([wide, tall]) => [after_pipeline(wide)?, after_pipeline(tall)?],
            None => [any_landscape, after_pipeline(Images::PORTRAIT)?],
        };
        let batched = |images: Images| {
            if role.batch == 1 {
                images.largest
            } else {
                images.bounds
            }
        };
        let one_orientation = larger(batched(landscape), batched(portrait));
        let both = batched(landscape.union(portrait));

        let size = |sides| as_size(&dataset, sides);
        let resolution = size(any_landscape.largest).or_else(|_| size(landscape.largest))?;
        let steps = typed(&dataset);
        let divisor = pad_divisor(config, &steps)?;
        let (masks, poly2mask) = mask_format(&steps)?;
        let image = size(if role.is_grouped {
            one_orientation
        } else {
            both
        })?;
        let original = match files {
            Some([wide, tall]) => size(larger(wide.largest, tall.largest))?,
            None => resolution,
        };
        Ok(Self {
            batch: role.batch,
            batch_key: role.batch_key,
            dataset_key: role.dataset_key,
            image,
            mixed: None,
            is_ungrouped: !role.is_grouped && both != one_orientation,
            resolution,
            original,
            resizes: input.is_none() && steps.iter().any(|(kind, _)| kind.contains("Resize")),
            files: landscape.files,
            masks,
            poly2mask,
            random_size: None,
            both_orientations: size(both)?,
            divisor,
        })
    }

    /// `PipelineSwitchHook` trains the last epochs on a pipeline of its own, which users forget to shrink.
    fn apply_switched_pipelines(&mut self, config: &Node, generation: Generation) -> Result<()> {
        for (_, hook) in config.find("custom_hooks")?.iter().flat_map(typed) {
            let Some(steps) = hook.find("switch_pipeline")? else {
                continue;
            };
            let pipeline = Pipeline { generation };
            let landscape = pipeline.run(&steps, Images::LANDSCAPE)?;
            let portrait = pipeline.run(&steps, Images::PORTRAIT)?;
            let switched = landscape.union(portrait).bounds;
            self.image = as_size(&steps, larger(as_sides(self.image), switched))?;
        }
        Ok(())
    }

    /// Follows the steps that resize or pad a whole batch on the GPU.
    fn apply_batch_augments(&mut self, config: &Node) -> Result<()> {
        let model = config.get("model")?;
        // In 2.x, YOLOX resizes its batches itself.
        if model.kind()? == "YOLOX" && model.find("data_preprocessor")?.is_none() {
            let most = model.positive_or("random_size_range.1", 25)?;
            let unit = model.positive_or("size_multiplier", 32)?;
            self.resize_at_random(&model, most, unit, unit)?;
        }
        let steps = model.find("data_preprocessor.batch_augments")?;
        for step in steps.iter().flat_map(Node::one_or_many) {
            match step.kind()? {
                "BatchSyncRandomResize" => {
                    let most = step.positive("random_size_range.1")?;
                    let divisor = step.positive_or("size_divisor", 32)?;
                    self.resize_at_random(&step, most, 1, divisor)?;
                }
                "BatchFixedSizePad" => {
                    let [height, width] = pair(&step.get("size")?)?;
                    let [own_width, own_height] = as_sides(self.image);
                    self.image = as_size(&step, [width.max(own_width), height.max(own_height)])?;
                }
                kind => {
                    let cause = format!(
                        "is {kind}, and the size of the batches that it makes is not known"
                    );
                    return Err(step
                        .get("type")?
                        .error(cause, "Give the largest with --input WxH"));
                }
            }
        }
        Ok(())
    }

    /// Draws heights of up to `most` units, in steps of `divisor` pixels. The first batches keep their own size.
    fn resize_at_random(&mut self, owner: &Node, most: u64, unit: u64, divisor: u64) -> Result<()> {
        let [width, height] = as_sides(self.image);
        let divisor = divisor as f64;
        let steps_high = ((most * unit) as f64 / divisor).round();
        let steps_wide = (steps_high * width / height).floor();
        let drawn = [steps_wide * divisor, steps_high * divisor];
        self.image = as_size(owner, larger([width, height], drawn))?;
        self.mixed = None;
        self.random_size = Some(RandomSize {
            key: owner.key_of("random_size_range"),
            most,
            unit,
        });
        Ok(())
    }

    pub fn padded(&self, image: Size) -> Size {
        [image.width, image.height]
            .map(|side| side.next_multiple_of(self.divisor))
            .into()
    }

    /// The size of the network's largest input.
    pub fn input(&self) -> Size {
        self.padded(self.image)
    }
}

impl Generation {
    /// Chooses between what 2.x has and what 3.x has.
    pub(super) fn pick<T>(self, two: T, three: T) -> T {
        match self {
            Self::Two => two,
            Self::Three => three,
        }
    }
}

/// Whether `AspectRatioBatchSampler` ends an epoch with a batch of the leftover landscape and portrait images.
fn mixes_leftovers(config: &Node, batch_sampler: &Node, batch: u32) -> Result<bool> {
    // `drop_last` drops the leftovers only if they fit one batch, which is certain only at a batch of 2.
    let drops_them = batch == 2 && batch_sampler.flag_or("drop_last", false)?;
    let has_epochs = match config.find("train_dataloader.sampler")? {
        Some(sampler) => sampler.kind()? != "InfiniteSampler",
        None => true,
    };
    Ok(has_epochs && !drops_them)
}

/// The sides of a batch are padded to a multiple of this.
fn pad_divisor(config: &Node, steps: &[(&str, Node)]) -> Result<u32> {
    let mut divisor = config.positive_or("model.data_preprocessor.pad_size_divisor", 1)?;
    for (kind, step) in steps {
        if *kind == "Pad" {
            divisor = divisor.max(step.positive_or("size_divisor", 1)?);
        }
    }
    Ok(divisor as u32)
}

/// How masks are kept, and the key that decides it.
fn mask_format(steps: &[(&str, Node)]) -> Result<(Masks, Option<String>)> {
    let mut masks = Masks::Bitmaps;
    let mut key = None;
    for (kind, step) in steps {
        if *kind == "LoadAnnotations" && step.flag_or("with_mask", false)? {
            masks = if step.flag_or("poly2mask", true)? {
                Masks::Bitmaps
            } else {
                Masks::Polygons
            };
            key = Some(step.key_of("poly2mask"));
        }
    }
    Ok((masks, key))
}

/// The key that sets the batch, and its value.
pub(super) fn training_batch(config: &Node, generation: Generation) -> Result<(String, u32)> {
    let usual_key = generation.pick("data.samples_per_gpu", "train_dataloader.batch_size");
    // In 2.x the newest and the oldest spelling win over the usual one.
    let stronger_keys: &[&str] = match generation {
        Generation::Two => &["data.train_dataloader.samples_per_gpu", "data.imgs_per_gpu"],
        Generation::Three => &[],
    };
    for key in stronger_keys.iter().chain([&usual_key]) {
        if let Some(batch) = config.find(key)? {
            return Ok((batch.key().into(), as_batch(&batch)?));
        }
    }
    Ok((usual_key.into(), generation.pick(2, 1)))
}

fn as_batch(node: &Node) -> Result<u32> {
    Ok(node.as_whole_in(1..=LARGEST_BATCH.into())? as u32)
}

/// The images that a dataset makes of `files`. A wrapper runs its own pipeline, if it has one, on what it wraps.
fn loaded(dataset: &Node, pipeline: &Pipeline, files: Images) -> Result<Images> {
    let of_all = |datasets: Vec<Node>| -> Result<Images> {
        let mut outcomes = Vec::new();
        for inner in &datasets {
            outcomes.push(loaded(inner, pipeline, files)?);
        }
        Ok(outcomes.into_iter().reduce(Images::union).unwrap_or(files))
    };
    if dataset.is_list() {
        return of_all(dataset.items()?);
    }
    let images = match dataset.find("datasets")?.or(dataset.find("dataset")?) {
        Some(wrapped) => of_all(wrapped.one_or_many())?,
        None => files,
    };
    match dataset.find("pipeline")? {
        Some(steps) => pipeline.run(&steps, images),
        None => Ok(images),
    }
}

/// The width and the height.
fn as_sides(size: Size) -> [f64; 2] {
    [size.width, size.height].map(f64::from)
}

/// Checks the width and the height of the images that `owner` makes.
fn as_size(owner: &Node, sides: [f64; 2]) -> Result<Size> {
    if !sides.iter().all(|side| side.is_finite()) {
        return Err(owner.error(
            "never resizes its images, so their size depends on the files",
            "Give the largest with --input WxH",
        ));
    }
    let allowed = 1.0..=f64::from(LARGEST_SIDE);
    if !sides.iter().all(|side| allowed.contains(side)) {
        let [width, height] = sides;
        return Err(owner.error(
            format!("makes images of {width} × {height}"),
            format!("Keep each side from 1 to {LARGEST_SIDE}"),
        ));
    }
    Ok(sides.map(|side| side as u32).into())
}
