//! What can be typed.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{Resettable, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use crate::bytes::Bytes;
use crate::dataset::{Location, Progress};
use crate::device::{Os, Vram};
use crate::document::{Document, Input};
use crate::error::Result;
use crate::trainers::{Lock, Part, Setting, Size};
use crate::version::TorchVersion;

const EXAMPLES: &str = "\
Examples:
  vramtune estimate yolo11s.pt --batch 32 --size 960 --gpu T4
  vramtune estimate runs/detect/train --dataset data.yaml
  vramtune fit --command \"yolo train model=yolov8x.pt batch=64\" --vram 8GB
  vramtune fit yolov4-custom.cfg --lock size --output tuned.cfg
  vramtune apply faster_rcnn.yaml --batch 2 --amp --in-place
  vramtune diagnose train.log";

/// Tells whether an object detector's training run fits a GPU, and tunes its config until it does.
///
/// Without a command it opens the window. Exit status: 0 answered, 1 out of memory, 2 no answer.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub struct Arguments {
    /// A config or preset to open in the window
    pub input: Vec<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Will it fit, and where does the memory go
    Estimate {
        #[command(flatten)]
        request: Request,
        /// Print a report in Markdown, for a bug thread
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
        /// List what is alive at the peak, layer by layer
        #[arg(long, conflicts_with = "markdown")]
        layers: bool,
    },
    /// Which of the catalogue's GPUs it fits, and the largest batch on each
    Cards(Request),
    /// Write the settings into the config, or give the command that has them
    Apply {
        #[command(flatten)]
        request: Request,
        #[command(flatten)]
        destination: Destination,
    },
    /// Search the trainer's settings for plans that fit
    Fit {
        #[command(flatten)]
        request: Request,
        /// What no plan may change
        #[arg(long, value_parser = lock())]
        lock: Vec<Lock>,
        #[command(flatten)]
        destination: Destination,
    },
    /// Save the config, settings and GPU as a preset
    Preset {
        #[command(flatten)]
        request: Request,
        /// Where to write it
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Keep presets by name: list, save, rename, delete and compare them
    Presets {
        #[command(subcommand)]
        command: Option<super::presets::Command>,
    },
    /// Explain why a run died or slowed down, from its log
    #[command(mut_arg("files", |files| files.long("config").num_args(1).required_unless_present(Resettable::Reset)))]
    Diagnose {
        /// The log, or - for standard input
        log: PathBuf,
        #[command(flatten)]
        config: Option<Request>,
    },
    /// Correct the estimate of a config with the log of a run that trained
    #[command(mut_arg("files", |files| files.long("config").num_args(1)))]
    Learn {
        /// The log, with its GPU_mem, max_mem or memory figures, or - for standard input
        log: PathBuf,
        #[command(flatten)]
        config: Request,
    },
    /// Follow a running job's memory, and correct the estimate of its config
    Watch(super::learn::Watch),
    /// Measure the local GPU and its Python environment's cuDNN, and save the calibration
    #[command(mut_arg("files", |files| files.long("config").num_args(1).required_unless_present(Resettable::Reset)))]
    Probe(Request),
    /// Show what was measured and learnt
    Calibration {
        /// Only this card's
        #[arg(long, value_name = "NAME")]
        gpu: Option<String>,
        /// Remove it
        #[arg(long)]
        reset: bool,
    },
    /// List Python environments, with their PyTorch, CUDA, cuDNN and trainers
    Environments {
        /// Remember this one, by its name or its folder
        #[arg(long = "use", value_name = "ENV")]
        choice: Option<PathBuf>,
        /// Forget the remembered one
        #[arg(long, conflicts_with = "choice")]
        forget: bool,
    },
    /// List local GPUs and the catalogue
    Gpus,
    /// Print the script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = crate::device::CHILD_COMMAND, hide = true)]
    AskDriver,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Destination {
    /// Where to write the config
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Change the config itself
    #[arg(long)]
    pub in_place: bool,
}

#[derive(Args)]
pub struct Request {
    /// A config, script, notebook, run folder, log, checkpoint, stock model or preset, and any file that goes with it
    #[arg(required_unless_present_any = ["preset", "command"], value_name = "INPUT")]
    files: Vec<PathBuf>,
    /// The command that trains, in place of a config
    #[arg(long, value_name = "TEXT")]
    command: Option<String>,
    /// Which training run of a notebook, script or log, counted from 1
    #[arg(long, value_name = "N")]
    run: Option<NonZero<usize>>,

    /// Start from this preset's settings and GPU, and from its config if there is no INPUT
    #[arg(long, value_name = "NAME", help_heading = "Settings")]
    preset: Option<String>,
    /// Images per GPU in one forward pass
    #[arg(long, value_name = "N", help_heading = "Settings")]
    batch: Option<u32>,
    /// Make up for a changed batch, by accumulating gradients or by scaling the learning rate and schedule
    #[arg(long, help_heading = "Settings")]
    keep_recipe: bool,
    /// The trainer's own resolution setting; multi-scale stays as configured
    #[arg(long, value_name = "N|WxH", help_heading = "Settings")]
    size: Option<Size>,
    /// What if every input had this size: no multi-scale, no resizing
    #[arg(
        long,
        value_name = "WxH",
        conflicts_with = "size",
        help_heading = "Settings"
    )]
    input: Option<Size>,
    /// Mixed precision; for Darknet, a CUDNN_HALF build
    #[arg(long, overrides_with = "no_amp", help_heading = "Settings")]
    amp: bool,
    /// Single precision
    #[arg(long, help_heading = "Settings")]
    no_amp: bool,
    /// The class count, with everything that follows from it
    #[arg(long, value_name = "N", help_heading = "Settings")]
    classes: Option<u32>,
    /// One of the trainer's own keys, such as net.subdivisions=32 or loss_ota=0
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value, help_heading = "Settings")]
    set: Vec<Setting>,
    /// Data-parallel processes
    #[arg(long, value_name = "N", help_heading = "Settings")]
    gpus: Option<u32>,

    /// Read the labels here, not from the config's dataset: a data YAML, a folder, a list or an annotation file
    #[arg(long, value_name = "PATH", help_heading = "Assumptions")]
    dataset: Option<PathBuf>,
    /// Every image reaches the loss with this many objects
    #[arg(long, value_name = "N", help_heading = "Assumptions")]
    objects: Option<u32>,
    /// The mean of that: a log's labels over its batch size
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "objects",
        help_heading = "Assumptions"
    )]
    mean_objects: Option<f64>,
    /// The Python environment, by its name or its folder, or `none` [default: the active or nearest one]
    #[arg(long, value_name = "ENV", help_heading = "Assumptions")]
    pub env: Option<PathBuf>,
    /// The PyTorch release [default: what is installed, else the newest]
    #[arg(long, value_name = "X.Y", help_heading = "Assumptions")]
    torch: Option<TorchVersion>,
    /// The trainer's release, as its log prints it [default: what is installed, else the newest]
    #[arg(long, value_name = "V", help_heading = "Assumptions")]
    trainer_version: Option<String>,
    /// Go on without something that was not read, because you know that it does not change memory
    #[arg(
        long,
        value_name = "KEY",
        allow_hyphen_values = true,
        help_heading = "Assumptions"
    )]
    harmless: Vec<String>,
    /// Only this part of the run
    #[arg(long, value_parser = part(), help_heading = "Assumptions")]
    phase: Option<Part>,

    /// A card as nvidia-smi names it, or enough of that name [default: the local GPU]
    #[arg(long, value_name = "NAME", help_heading = "GPU")]
    pub gpu: Option<String>,
    /// The size on its box, such as 8GB, or the capacity that CUDA reports, such as 11019MiB
    #[arg(long, value_name = "SIZE", help_heading = "GPU")]
    vram: Option<Vram>,
    /// What other programs hold of it [default: what the local driver tells, else a desktop's share]
    #[arg(long, value_name = "SIZE", help_heading = "GPU")]
    used: Option<Bytes>,
    /// Where the run trains; WSL2 is windows [default: what a log or the local driver tells; else linux for a
    /// data-centre card, and this machine's for another]
    #[arg(long, value_parser = os(), help_heading = "GPU")]
    os: Option<Os>,
    /// Windows refuses what does not fit, because you have turned its fallback to system memory off
    #[arg(long, help_heading = "GPU")]
    no_sysmem_fallback: bool,
}

impl Request {
    pub fn has_input(&self) -> bool {
        !self.files.is_empty() || self.command.is_some() || self.preset.is_some()
    }

    /// Opens the input. What was typed goes over what a preset holds.
    pub fn open(self) -> Result<Document> {
        let document = match self
            .preset
            .as_deref()
            .map(super::presets::open)
            .transpose()?
        {
            Some(preset) if self.files.is_empty() && self.command.is_none() => preset,
            preset => {
                let run = self.run.map(NonZero::get);
                let input = Input {
                    command: self.command.clone(),
                    paths: self.files.clone(),
                    run,
                    ..Input::default()
                };
                let mut document = Document::open_input(&input)?;
                let skipped = preset
                    .iter()
                    .flat_map(|preset| document.take_preset(preset));
                skipped.for_each(|skipped| eprintln!("warning: {skipped}"));
                document
            }
        };
        self.onto(document)
    }

    /// Lays what was typed over an open run.
    pub fn onto(self, mut document: Document) -> Result<Document> {
        document.env = self.env;
        let Document {
            settings, target, ..
        } = &mut document;
        let typed = [
            self.batch.map(Setting::Batch),
            self.keep_recipe.then_some(Setting::KeepRecipe(true)),
            self.size.map(Setting::Size),
            (self.amp || self.no_amp).then_some(Setting::Amp(self.amp)),
            self.classes.map(Setting::Classes),
            self.objects.map(Setting::Objects),
            self.mean_objects.map(Setting::MeanObjects),
            self.gpus.map(Setting::Gpus),
            self.torch.map(Setting::Torch),
        ];
        typed
            .into_iter()
            .flatten()
            .chain(self.set)
            .for_each(|setting| settings.assign(setting));
        settings.harmless.extend(self.harmless);
        settings.input = self.input.or(settings.input);
        settings.phase = self.phase.or(settings.phase);
        settings.trainer_version = self.trainer_version.or(settings.trainer_version.take());
        if let Some(name) = &self.gpu {
            // A preset's size and load describe the preset's card.
            *target = target.with_card(name);
        }
        target.set_size(self.vram.or(target.size()));
        target.used = self.used.or(target.used);
        target.os = self.os.or(target.os);
        target.no_sysmem_fallback |= self.no_sysmem_fallback;
        if let Some(path) = self.dataset {
            // What was typed must be read, where a config's dataset need not be.
            let labels = document.read_labels(&Location::at(&path), &Progress::default())?;
            document.settings.dataset = Some(path);
            document.take_labels(Some(Ok(labels)));
        } else {
            document.follow_to_labels();
        }
        Ok(document)
    }
}

fn key_and_value(text: &str) -> Result<Setting, &'static str> {
    let (key, value) = text.split_once('=').ok_or("Write it as KEY=VALUE")?;
    Ok(Setting::Key(key.trim().into(), value.trim().into()))
}

fn part() -> impl TypedValueParser<Value = Part> {
    let names = clap::builder::PossibleValuesParser::new(["train", "eval"]);
    names.map(|name| {
        if name == "train" {
            Part::Train
        } else {
            Part::Eval
        }
    })
}

fn os() -> impl TypedValueParser<Value = Os> {
    let names = clap::builder::PossibleValuesParser::new(["linux", "windows"]);
    names.map(|name| {
        if name == "linux" {
            Os::Linux
        } else {
            Os::Windows
        }
    })
}

fn lock() -> impl TypedValueParser<Value = Lock> {
    clap::builder::PossibleValuesParser::new(["batch", "size", "model"]).map(|name| {
        match name.as_str() {
            "batch" => Lock::Batch,
            "size" => Lock::Size,
            _ => Lock::Model,
        }
    })
}
