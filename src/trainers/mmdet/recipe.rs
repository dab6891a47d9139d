//! All that a config says about a run's memory, read once.

use super::config::Generation;
use super::datasets;
use super::loader::Loader;
use super::pipeline::typed;
use crate::config::{Data, Node};
use crate::error::Result;
use crate::models::mmdet::{self, Advice, Batch, Detector, Release};
use crate::tensor::{Algorithm, Groups};
use crate::timeline::Stage;
use crate::trainers::project::crowding::Crowding;
use crate::trainers::{MOST_GPUS, Part, Settings, Size};
use crate::version::TorchVersion;

/// What 2.x is usually run on: the last PyTorch 1.x.
const TORCH_OF_2: TorchVersion = TorchVersion(1, 13);

pub(super) struct Recipe {
    pub generation: Generation,
    pub model: Box<dyn Detector>,
    pub classes: Option<u32>,
    pub train: Loader,
    /// `None` for a run without validation.
    pub validation: Option<Loader>,
    pub optimization: Optimization,
    pub validates_in_half: bool,
    pub ema: bool,
    pub benchmark: bool,
    pub gpus: u32,
    pub torch: TorchVersion,
    pub crowding: Crowding,
    pub part: Option<Part>,
}

#[derive(Clone, Copy)]
pub(super) struct Optimization {
    pub algorithm: Algorithm,
    pub groups: Groups,
    /// Whether Adam keeps a third value for each parameter.
    pub amsgrad: bool,
    pub amp: bool,
    /// Batches for each update.
    pub accumulation: u64,
}

impl Optimization {
    pub fn read(config: &Node, generation: Generation) -> Result<Self> {
        let optimizer = config.get(generation.pick("optimizer", "optim_wrapper.optimizer"))?;
        let algorithm = match optimizer.kind()? {
            "SGD" => Algorithm::Sgd,
            "Adam" => Algorithm::Adam,
            "AdamW" => Algorithm::AdamW,
            kind => {
                let cause = format!("is {kind}, which is not modelled, so there is no estimate");
                return Err(optimizer
                    .get("type")?
                    .error(cause, "Use one of SGD, Adam, AdamW"));
            }
        };
        let paramwise = config
            .find(generation.pick("optimizer.paramwise_cfg", "optim_wrapper.paramwise_cfg"))?;
        let groups = match paramwise.map_or(Ok(false), |cfg| cfg.as_flag())? {
            true => Groups::Each,
            false => Groups::One {
                decays: optimizer.number_or("weight_decay", 0.0)? > 0.0,
            },
        };

        let wrapper = config.find(generation.pick("optimizer_config", "optim_wrapper"))?;
        let wrapper = wrapper.filter(|wrapper| wrapper.value().at("type").is_some());
        let kind = wrapper.as_ref().map_or(Ok("OptimWrapper"), Node::kind)?;
        let amp = match (kind, wrapper) {
            ("AmpOptimWrapper", _) => !casts_to_float32(config)?,
            ("Fp16OptimizerHook" | "GradientCumulativeFp16OptimizerHook", _) => true,
            ("OptimWrapper" | "OptimizerHook" | "GradientCumulativeOptimizerHook", _)
            | (_, None) => generation == Generation::Two && config.find("fp16")?.is_some(),
            (_, Some(wrapper)) => {
                let cause = format!("is {kind}, which is not modelled, so there is no estimate");
                return Err(wrapper
                    .get("type")?
                    .error(cause, "Use the trainer's plain or mixed-precision one"));
            }
        };
        let amsgrad = optimizer.flag_or("amsgrad", false)?;
        Ok(Self {
            algorithm,
            groups,
            amsgrad,
            amp,
            accumulation: config.positive_or(accumulation_key(generation), 1)?,
        })
    }
}

pub(super) fn accumulation_key(generation: Generation) -> &'static str {
    generation.pick(
        "optimizer_config.cumulative_iters",
        "optim_wrapper.accumulative_counts",
    )
}

pub(super) fn benchmark_key(generation: Generation) -> &'static str {
    generation.pick("cudnn_benchmark", "env_cfg.cudnn_benchmark")
}

/// Every `num_classes` of the model but the RPN's, which is always 1.
pub(super) fn class_counts<'a>(config: &Node<'a>) -> Result<Vec<Node<'a>>> {
    let parts = typed(&config.get("model")?)
        .into_iter()
        .filter(|&(kind, _)| kind != "RPNHead");
    parts
        .filter_map(|(_, part)| part.find("num_classes").transpose())
        .collect()
}

impl Recipe {
    pub fn read(config: &Node, generation: Generation, settings: &Settings) -> Result<Self> {
        let model = mmdet::detector(config)?;
        for key in [
            "compile",
            "strategy",
            "activation_checkpointing",
            "efficient_conv_bn_eval",
            "model_wrapper_cfg.type",
        ] {
            let is_plain = |node: &Node| {
                node.as_flag() == Ok(false) || node.as_text() == Ok("MMDistributedDataParallel")
            };
            if let Some(node) = config
                .find(key)?
                .filter(|node| generation == Generation::Three && !is_plain(node))
            {
                return Err(node.error(
                    "changes memory in a way that is not modelled",
                    "Remove it to estimate the rest",
                ));
            }
        }
        let (train, optimization) = (
            Loader::training(config, generation, settings)?,
            Optimization::read(config, generation)?,
        );
        let validation = match settings.phase {
            Some(Part::Train) => None,
            _ => Loader::validation(config, generation, settings)?,
        };
        if settings.phase == Some(Part::Eval) && validation.is_none() {
            config.get(generation.pick("data.val.type", "val_dataloader.dataset.type"))?;
        }
        let hooks = hooks(config)?;
        let listed_gpus = config
            .value()
            .at("gpu_ids")
            .and_then(|ids| ids.items())
            .map_or(1, |ids| ids.len().clamp(1, MOST_GPUS as usize));
        let gpus = settings
            .gpus
            .unwrap_or(generation.pick(listed_gpus as u32, 1));
        let steps = typed(&config.get(train.dataset_key)?);
        let kinds: Vec<_> = steps.iter().map(|&(kind, _)| kind).collect();
        let classes = class_counts(config)?
            .first()
            .map(Node::as_whole)
            .transpose()?
            .map(|count| count as u32);
        let loading = datasets::loading(config, &steps, train.batch, gpus);
        Ok(Self {
            generation,
            model,
            classes,
            crowding: Crowding::of_dataset(settings, &kinds, classes, train.files)
                .loaded(settings, loading),
            train,
            validation,
            optimization,
            validates_in_half: generation
                .pick(Ok(optimization.amp), config.flag_or("val_cfg.fp16", false))?,
            ema: hooks
                .iter()
                .any(|hook| hook.kind().is_ok_and(|kind| kind.ends_with("EMAHook"))),
            benchmark: config.flag_or(benchmark_key(generation), false)?,
            gpus,
            torch: settings
                .torch
                .unwrap_or(generation.pick(TORCH_OF_2, TorchVersion::NEWEST)),
            part: settings.phase,
        })
    }

    /// A batch from `loader` whose largest image is `image`.
    pub fn batch(&self, loader: &Loader, image: Size, stage: Stage) -> Batch {
        let shape = |size: Size| [size.height, size.width].map(u64::from);
        let Crowding {
            usual,
            most,
            beside,
            ..
        } = self.crowding;
        Batch {
            release: self.generation.pick(Release::Two, Release::Three),
            stage,
            images: loader.batch.into(),
            usual: if stage == Stage::Crowded {
                beside
            } else {
                usual
            },
            most: if matches!(stage, Stage::Crowded | Stage::Validation) {
                most
            } else {
                usual
            },
            img_shape: shape(image),
            pad_shape: shape(loader.padded(image)),
            ori_shape: shape(loader.original),
            masks: loader.masks,
            kept: Default::default(),
        }
    }

    /// Hands `take` what the model's parts have to say.
    pub fn advice<T>(&self, take: impl FnOnce(Advice) -> T) -> T {
        let train = &self.batch(&self.train, self.train.image, Stage::Crowded);
        let validation = self
            .validation
            .as_ref()
            .map(|loader| self.batch(loader, loader.image, Stage::Validation));
        let (findings, assumptions, levers) = Default::default();
        let mut advice = Advice {
            train,
            validation: validation.as_ref(),
            findings,
            assumptions,
            levers,
            frozen: None,
        };
        self.model.advise(&mut advice);
        take(advice)
    }
}

/// The custom hooks, and those in 3.x's `default_hooks`, which takes any hook under any name.
pub(super) fn hooks<'a>(config: &Node<'a>) -> Result<Vec<Node<'a>>> {
    let mut hooks = config
        .find("custom_hooks")?
        .map_or_else(Vec::new, |hooks| hooks.one_or_many());
    for hook in &hooks {
        hook.kind()?;
    }
    let named = config
        .get("default_hooks")
        .and_then(|hooks| hooks.entries())
        .unwrap_or_default();
    hooks.extend(named.into_iter().map(|(_, hook)| hook));
    Ok(hooks)
}

/// `AmpOptimWrapper` autocasts to its `dtype`, and to float32 that saves nothing.
fn casts_to_float32(config: &Node) -> Result<bool> {
    let Some(dtype) = config.find("optim_wrapper.dtype")? else {
        return Ok(false);
    };
    let name = match &dtype.value().data {
        Data::Imported(name) => name.trim_start_matches("torch."),
        _ => dtype.as_text()?,
    };
    match name {
        "float16" | "half" | "bfloat16" => Ok(false),
        "float32" | "float" => Ok(true),
        _ => Err(dtype.error(
            format!("is {name}, which is not modelled"),
            "Use float16, bfloat16 or float32",
        )),
    }
}
