//! What can be typed.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, Resettable, TypedValueParser};
use clap::{Arg, Args, Parser, Subcommand};

use crate::bytes::Bytes;
use crate::dataset::{Location, Progress};
use crate::device::{Os, Target, Vram};
use crate::document::{Document, Input};
use crate::error::Result;
use crate::trainers::{Lock, SettingFlags};

const EXAMPLES: &str = include_str!("../../assets/help-examples.txt").trim_ascii_end();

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
        #[arg(long)]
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
    #[command(mut_arg("files", optional_config_flag))]
    Diagnose {
        /// The log, or - for standard input
        log: PathBuf,
        #[command(flatten)]
        config: Request,
    },
    /// Correct the estimate of a config with the log of a run that trained
    #[command(mut_arg("files", config_flag))]
    Learn {
        /// The log, with its GPU_mem, max_mem or memory figures, or - for standard input
        log: PathBuf,
        #[command(flatten)]
        config: Request,
    },
    /// Follow a running job's memory, and correct the estimate of its config
    Watch(super::learn::Watch),
    /// Measure the local GPU and its Python environment's cuDNN, and save the calibration
    #[command(mut_arg("files", optional_config_flag))]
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

/// For a command whose main input is not the config: the files follow `--config`.
fn config_flag(files: Arg) -> Arg {
    files.long("config").num_args(1)
}

fn optional_config_flag(files: Arg) -> Arg {
    config_flag(files).required_unless_present(Resettable::Reset)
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

#[derive(Default, PartialEq, Args)]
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
    #[command(flatten)]
    settings: SettingFlags,
    /// The Python environment, by its name or its folder, or `none` [default: the active or nearest one]
    #[arg(long, value_name = "ENV", help_heading = "Assumptions")]
    pub env: Option<PathBuf>,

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

    /// `None` if nothing was typed.
    pub fn unless_empty(self) -> Option<Self> {
        if self == Self::default() {
            None
        } else {
            Some(self)
        }
    }

    /// Opens the input. What was typed goes over what a preset holds.
    pub fn open(self) -> Result<Document> {
        let Some(name) = &self.preset else {
            let document = self.open_files()?;
            return self.onto(document);
        };
        let preset = super::presets::open(name)?;
        if self.files.is_empty() && self.command.is_none() {
            return self.onto(preset);
        }
        let mut document = self.open_files()?;
        for skipped in document.take_preset(&preset) {
            eprintln!("warning: {skipped}");
        }
        self.onto(document)
    }

    fn open_files(&self) -> Result<Document> {
        Document::open_input(&Input {
            command: self.command.clone(),
            paths: self.files.clone(),
            run: self.run.map(NonZero::get),
            ..Input::default()
        })
    }

    /// Lays what was typed over an open run.
    pub fn onto(self, mut document: Document) -> Result<Document> {
        for setting in self.settings.list() {
            document.settings.assign(setting);
        }
        self.describe_gpu(&mut document.target);
        document.env = self.env;
        if let Some(path) = self.settings.plain.dataset {
            // A dataset that was typed must be readable, whereas the config's own may be on another machine.
            let labels = document.read_labels(&Location::at(&path), &Progress::default())?;
            document.settings.dataset = Some(path);
            document.take_labels(Some(Ok(labels)));
        } else {
            document.follow_to_labels();
        }
        Ok(document)
    }

    fn describe_gpu(&self, target: &mut Target) {
        if let Some(name) = &self.gpu {
            // A preset's size and load describe the preset's card, so they go with it.
            *target = target.with_card(name);
        }
        target.set_size(self.vram.or(target.size()));
        target.used = self.used.or(target.used);
        target.os = self.os.or(target.os);
        target.no_sysmem_fallback |= self.no_sysmem_fallback;
    }
}

fn os() -> impl TypedValueParser<Value = Os> {
    PossibleValuesParser::new(["linux", "windows"]).map(|name| match name.as_str() {
        "linux" => Os::Linux,
        _ => Os::Windows,
    })
}
