//! Darknet, as AlexeyAB/darknet at 59596d7 trains on a GPU with cuDNN.
//!
//! It has no autograd and no caching allocator: each layer allocates its buffers when the file is loaded, and
//! keeps them. So a run is a ledger of those allocations.

pub mod backup;
mod buffers;
mod command;
mod config;
pub(super) mod descriptor;
mod knobs;
mod layer;
mod ledger;
mod lint;
mod network;
mod notes;
mod random;
mod rewrite;
mod schedule;
mod shape;
mod sources;
mod tuning;

use std::path::Path;
use std::sync::Arc;

pub use self::command::take;
use self::config::{Options, name};
use self::network::Network;
use super::{Given, Knob, Loader, Note, Project, Rewrite, Run, Setting, Settings, Trainer};
use crate::config::Source;
use crate::config::cfg::{Cfg, MOST_LINES, Section};
use crate::dataset::{Rows, Rules};
use crate::device::Chip;
use crate::error::{Error, Place, Result};

/// Over ten times the layers of the deepest network that Darknet ships.
const MOST_LAYERS: usize = 10_000;

struct Darknet {
    source: Arc<Source>,
    /// `[net]`, then at least one layer.
    sections: Vec<Section>,
    notes: Vec<Note>,
    /// Whether a command trains with this very file. By itself, it may be the user's copy for testing.
    is_called: bool,
}

pub fn recognise(
    source: &Arc<Source>,
    _companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    Darknet::read(source).map(|read| Ok(Box::new(read?) as _))
}

/// Refuses what no setting can mend. Everything else waits for a run, whose settings may replace the bad value.
fn check_outline(source: &Source, cfg: &Cfg) -> Result<()> {
    let first = &cfg.sections[0];
    let (offset, cause, next_step) = if source.line_end() == "\r" {
        (
            0,
            "Its lines end in carriage returns alone, so Darknet reads them as one",
            "Save it with LF or CRLF line ends",
        )
    } else if let Some(offset) = cfg.stray {
        (
            offset,
            "This line comes before the first section, which crashes Darknet",
            "Put [net] above it, or # in front",
        )
    } else if name(first) != "net" {
        (
            first.offset,
            "The first section is not [net]",
            "Start with a line that holds only [net], in lower case",
        )
    } else if cfg.sections.len() == 1 && cfg.unread.is_none() {
        (
            first.offset,
            "No layer follows [net]",
            "Give the whole file",
        )
    } else if let Some(section) = cfg.sections.get(MOST_LAYERS + 1) {
        let cause = format!("The network has over {MOST_LAYERS} layers");
        return Err(Error::new(cause, "Check that the file holds one network")
            .at(source.place(section.offset)));
    } else if let Some(offset) = cfg.unread {
        let cause = format!("It has over {MOST_LINES} lines");
        return Err(
            Error::new(cause, "Check that the file holds one network").at(source.place(offset))
        );
    } else {
        return Ok(());
    };
    Err(Error::new(cause, next_step).at(source.place(offset)))
}

impl Darknet {
    /// `None` if the file is not a Darknet cfg.
    fn read(source: &Arc<Source>) -> Option<Result<Self>> {
        let cfg = Cfg::parse(source);
        let is_darknets = |section: &Section| {
            let header = section.header.to_ascii_lowercase();
            ["[net]", "[network]", "[convolutional]"]
                .iter()
                .any(|known| header.starts_with(known))
        };
        cfg.sections.iter().any(is_darknets).then(|| {
            check_outline(source, &cfg)?;
            let notes = lint::warnings(source, &cfg);
            Ok(Self {
                source: source.clone(),
                sections: cfg.sections,
                notes,
                is_called: false,
            })
        })
    }

    fn with_network<T>(
        &self,
        settings: &Settings,
        work: impl FnOnce(&Network) -> Result<T>,
    ) -> Result<T> {
        let options = |section| Options {
            source: &self.source,
            section,
            edits: Vec::new(),
        };
        let mut sections: Vec<_> = self.sections.iter().map(options).collect();
        let result = tuning::apply(&mut sections, settings)
            .and_then(|()| work(&Network::read(&sections[0], &sections[1..])?));
        result.map_err(|error| error.in_file(self.source.path()))
    }
}

impl Project for Darknet {
    fn trainer(&self) -> &'static Trainer {
        &descriptor::DARKNET
    }

    fn files(&self) -> Vec<Arc<Source>> {
        vec![self.source.clone()]
    }

    fn loader(&self, _: &Source) -> Loader {
        Loader::BYTES
    }

    fn label_rules(&self, _: &Settings) -> Rules {
        Rules {
            rows: Rows::Darknet,
            ..Rules::default()
        }
    }

    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        let unmoved = Settings {
            set: settings.set.clone(),
            ..Settings::default()
        };
        self.with_network(settings, |network| {
            // A file that loads only with a slider's value has no other base.
            let from_file =
                self.with_network(&unmoved, |base| knobs::list(base, network, settings));
            from_file.or_else(|_| knobs::list(network, network, settings))
        })
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        let (net, last_head) = (
            &self.sections[0],
            self.sections
                .iter()
                .rfind(|it| it.find("classes").is_some()),
        );
        let (section, key) = match (&knob.choices[knob.current].setting, knob.key) {
            (Setting::Batch(_), _) => (
                net,
                if net.find("subdivisions").is_some() {
                    "subdivisions"
                } else {
                    "batch"
                },
            ),
            (Setting::Size(_), _) => (net, "width"),
            (_, key @ ("random" | "classes")) => (last_head.unwrap_or(net), key),
            _ => return Some(Given::Default),
        };
        Some(section.find(key).map_or(Given::Default, |entry| {
            Given::File(self.source.place(entry.offset))
        }))
    }

    /// Layers are named by their number and their type, as in `12 convolutional`.
    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        let number: usize = layer.split(' ').next()?.parse().ok()?;
        Some(self.source.place(self.sections[1..].get(number)?.offset))
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        let mut run = self.with_network(settings, |network| {
            if self.is_called && network.is_only_for_testing() {
                let cause = "has batch=1 and subdivisions=1, with which Darknet refuses to train a detector";
                return Err(network.net.error("batch", cause, "Set batch=64 and subdivisions=16, or give --batch"));
            }
            schedule::run(network, settings, chip)
        })?;
        run.notes.extend_from_slice(&self.notes);
        Ok(run)
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        self.with_network(settings, |network| {
            // Never write a file that Darknet cannot load.
            schedule::run(network, settings, Chip::ASSUMED)?;
            rewrite::rewrite(&self.source, network, settings, output)
        })
    }
}
