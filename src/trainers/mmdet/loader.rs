//! A data loader: its batch, and the largest padded input that it can hand to the network.

use super::config::Generation;
use super::pipeline::{Images, Pipeline, larger, pair, typed};
use crate::config::Node;
use crate::dataset::Split;
use crate::error::Result;
use crate::models::mmdet::Masks;
use crate::trainers::{LARGEST_BATCH, LARGEST_SIDE, Settings, Size};

pub(super) struct Loader {
    pub batch: u32,
    pub batch_key: String,
    pub dataset_key: &'static str,
    /// The largest batch before it is padded to a multiple.
    pub image: Size,
    /// The same for the last batch of an epoch, where that mixes landscape and portrait images and others do not.
    pub mixed: Option<Size>,
    /// Whether landscape and portrait images share batches, at a cost.
    pub is_ungrouped: bool,
    /// What `--size` sets: the largest image that the pipeline makes of a landscape file.
    pub resolution: Size,
    /// The largest file. Without labels it is taken to have that size.
    pub original: Size,
    /// Whether the pipeline scales files, and does not only crop them.
    pub resizes: bool,
    /// How many files are pasted into one image.
    pub files: u64,
    pub masks: Masks,
    /// The key that chooses between them.
    pub poly2mask: Option<String>,
    /// The key of the upper end of YOLOX's random sizes, its value, and the pixels in one unit of that.
    pub random_size: Option<(String, u64, u64)>,
    divisor: u32,
}

impl Loader {
    pub fn training(config: &Node, generation: Generation, settings: &Settings) -> Result<Self> {
        let (input, split) = (
            settings.input,
            settings.labels.as_ref().map(|labels| &labels.train),
        );
        let (batch_key, batch) = training_batch(config, generation)?;
        let dataset_key = generation.training_data();
        let sampler = config.find("train_dataloader.batch_sampler")?;
        let is_grouped = generation == Generation::Two || sampler.is_some();
        let (mut loader, both) = Self::read(
            config,
            generation,
            (input, split),
            (batch_key, batch),
            dataset_key,
            is_grouped,
        )?;
        if let Some(sampler) =
            sampler.filter(|_| generation == Generation::Three && both != loader.image)
        {
            // `drop_last` spares only leftovers that do not overflow a batch, as those of two never do.
            let drops = batch == 2 && sampler.flag_or("drop_last", false)?;
            let order = config
                .find("train_dataloader.sampler")?
                .map(|order| order.kind())
                .transpose()?;
            loader.mixed = (!drops && order != Some("InfiniteSampler")).then_some(both);
        }
        if input.is_none() {
            loader.switch_pipelines(config, generation)?;
            loader.augment(config)?;
        }
        Ok(loader)
    }

    pub fn validation(
        config: &Node,
        generation: Generation,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let (input, split) = (
            settings.input,
            settings
                .labels
                .as_ref()
                .and_then(|labels| labels.validation.as_ref()),
        );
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
        let batch = config
            .find(batch_key)?
            .map_or(Ok(1), |batch| as_batch(&batch))?;
        Ok(Some(
            Self::read(
                config,
                generation,
                (input, split),
                (batch_key.into(), batch),
                dataset_key,
                false,
            )?
            .0,
        ))
    }

    /// Also gives the size of a batch that has images of both orientations.
    fn read(
        config: &Node,
        generation: Generation,
        (input, split): (Option<Size>, Option<&Split>),
        (batch_key, batch): (String, u32),
        dataset_key: &'static str,
        is_grouped: bool,
    ) -> Result<(Self, Size)> {
        let dataset = config.get(dataset_key)?;
        let images = |files: Images| match input {
            Some(size) => Ok(files.exactly([size.width, size.height].map(f64::from))),
            None => loaded(&dataset, &Pipeline { generation }, files),
        };
        let files = split.filter(|_| input.is_none()).and_then(Images::of_split);
        let any = images(Images::LANDSCAPE)?;
        let (landscape, portrait) = match files {
            Some([landscape, portrait]) => (images(landscape)?, images(portrait)?),
            None => (any, images(Images::PORTRAIT)?),
        };
        let padded = |images: Images| {
            if batch == 1 {
                images.largest
            } else {
                images.bounds
            }
        };
        let (grouped, both) = (
            larger(padded(landscape), padded(portrait)),
            padded(landscape.union(portrait)),
        );
        let size = |size| as_size(&dataset, size);

        let resolution = size(any.largest).or_else(|_| size(landscape.largest))?;
        let steps = typed(&dataset);
        let mut divisor = config.positive_or("model.data_preprocessor.pad_size_divisor", 1)?;
        let (mut masks, mut poly2mask) = (Masks::Bitmaps, None);
        for (kind, step) in &steps {
            if *kind == "Pad" {
                divisor = divisor.max(step.positive_or("size_divisor", 1)?);
            } else if *kind == "LoadAnnotations" && step.flag_or("with_mask", false)? {
                masks = if step.flag_or("poly2mask", true)? {
                    Masks::Bitmaps
                } else {
                    Masks::Polygons
                };
                poly2mask = Some(step.key_of("poly2mask"));
            }
        }
        let loader = Self {
            batch,
            batch_key,
            dataset_key,
            image: size(if is_grouped { grouped } else { both })?,
            mixed: None,
            is_ungrouped: !is_grouped && both != grouped,
            resolution,
            original: files.map_or(Ok(resolution), |[wide, tall]| {
                size(larger(wide.largest, tall.largest))
            })?,
            resizes: input.is_none() && steps.iter().any(|(kind, _)| kind.contains("Resize")),
            files: landscape.files,
            masks,
            poly2mask,
            random_size: None,
            divisor: divisor as u32,
        };
        Ok((loader, size(both)?))
    }

    /// `PipelineSwitchHook` trains the last epochs on a pipeline of its own, which users forget to shrink.
    fn switch_pipelines(&mut self, config: &Node, generation: Generation) -> Result<()> {
        for (_, hook) in config.find("custom_hooks")?.iter().flat_map(typed) {
            let Some(steps) = hook.find("switch_pipeline")? else {
                continue;
            };
            let images = |files| Pipeline { generation }.run(&steps, files);
            let both = images(Images::LANDSCAPE)?.union(images(Images::PORTRAIT)?);
            self.image = as_size(
                &steps,
                larger(
                    [self.image.width, self.image.height].map(f64::from),
                    both.bounds,
                ),
            )?;
        }
        Ok(())
    }

    /// What is done to a whole batch on the GPU.
    fn augment(&mut self, config: &Node) -> Result<()> {
        let model = config.get("model")?;
        if model.kind()? == "YOLOX" && model.find("data_preprocessor")?.is_none() {
            let (most, unit) = (
                model.positive_or("random_size_range.1", 25)?,
                model.positive_or("size_multiplier", 32)?,
            );
            self.resize_at_random(&model, most, unit, unit)?;
        }
        for step in model
            .find("data_preprocessor.batch_augments")?
            .map_or_else(Vec::new, |steps| steps.one_or_many())
        {
            match step.kind()? {
                "BatchSyncRandomResize" => {
                    let (most, divisor) = (
                        step.positive("random_size_range.1")?,
                        step.positive_or("size_divisor", 32)?,
                    );
                    self.resize_at_random(&step, most, 1, divisor)?;
                }
                "BatchFixedSizePad" => {
                    let ([height, width], image) = (pair(&step.get("size")?)?, self.image);
                    self.image = as_size(
                        &step,
                        [
                            width.max(image.width.into()),
                            height.max(image.height.into()),
                        ],
                    )?;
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
        let (image, divisor) = (
            [self.image.width, self.image.height].map(f64::from),
            divisor as f64,
        );
        let steps = ((most * unit) as f64 / divisor).round();
        let drawn = [(steps * image[0] / image[1]).floor(), steps].map(|steps| steps * divisor);
        (self.image, self.mixed) = (as_size(owner, larger(image, drawn))?, None);
        self.random_size = Some((owner.key_of("random_size_range"), most, unit));
        Ok(())
    }

    pub fn padded(&self, image: Size) -> Size {
        [image.width, image.height]
            .map(|side| side.next_multiple_of(self.divisor))
            .into()
    }

    pub fn input(&self) -> Size {
        self.padded(self.image)
    }
}

impl Generation {
    pub(super) fn pick<T>(self, two: T, three: T) -> T {
        if self == Self::Two { two } else { three }
    }
}

/// The key that sets the batch, and its value. In 2.x the oldest and the newest spelling win over the usual one.
pub(super) fn training_batch(config: &Node, generation: Generation) -> Result<(String, u32)> {
    let two = [
        "data.train_dataloader.samples_per_gpu",
        "data.imgs_per_gpu",
        "data.samples_per_gpu",
    ];
    let keys = generation.pick(&two[..], &["train_dataloader.batch_size"]);
    match keys
        .iter()
        .find_map(|key| config.find(key).transpose())
        .transpose()?
    {
        Some(batch) => Ok((batch.key().into(), as_batch(&batch)?)),
        None => Ok((keys[keys.len() - 1].into(), generation.pick(2, 1))),
    }
}

fn as_batch(node: &Node) -> Result<u32> {
    Ok(node.as_whole_in(1..=LARGEST_BATCH.into())? as u32)
}

/// What a dataset gives. A wrapper runs its own pipeline, if it has one, on what it wraps.
fn loaded(dataset: &Node, pipeline: &Pipeline, files: Images) -> Result<Images> {
    let wrapped = match dataset.is_list() {
        true => dataset.items()?,
        false => dataset
            .find("datasets")?
            .or(dataset.find("dataset")?)
            .map_or_else(Vec::new, |inner| inner.one_or_many()),
    };
    let inner = wrapped
        .iter()
        .map(|inner| loaded(inner, pipeline, files))
        .collect::<Result<Vec<_>>>()?;
    let images = inner.into_iter().reduce(Images::union).unwrap_or(files);
    let steps = if dataset.is_list() {
        None
    } else {
        dataset.find("pipeline")?
    };
    steps.map_or(Ok(images), |steps| pipeline.run(&steps, images))
}

fn as_size(owner: &Node, size: [f64; 2]) -> Result<Size> {
    if size
        .iter()
        .all(|side| (1.0..=LARGEST_SIDE.into()).contains(side))
    {
        return Ok(size.map(|side| side as u32).into());
    }
    Err(match size.iter().all(|side| side.is_finite()) {
        true => owner.error(
            format!("makes images of {} × {}", size[0], size[1]),
            format!("Keep each side from 1 to {LARGEST_SIDE}"),
        ),
        false => owner.error(
            "never resizes its images, so their size depends on the files",
            "Give the largest with --input WxH",
        ),
    })
}
