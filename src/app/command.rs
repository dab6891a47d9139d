//! Everything that can happen to the window's state.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::thread::ThreadId;

use eframe::egui::ThemePreference;

use super::library::{Entry, Prompt};
use super::opening::Opened;
use crate::dataset::{Dataset, Progress};
use crate::device::{Machine, Sample, Target};
use crate::document::{Document, Example, Input, Plan};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::memory::Order;
use crate::trainers::{Lock, Size};

pub enum Command {
    ShowOpen,
    /// Asks for files with the system's dialog.
    Browse,
    /// The system's dialog has closed. `None` means Cancel, or a desktop that has no such dialog.
    Browsed(Option<Vec<PathBuf>>),
    Open(Vec<PathBuf>),
    OpenExample(&'static Example),
    OpenPreset(Box<Document>),
    ShowPaste,
    /// A path, a model's name, a command or a log, typed or pasted.
    Paste(String),
    ShowRuns,
    /// Opens an input again, after the user has chosen a run or answered a question.
    OpenInput(Input),
    /// Reading has ended. `ticket` tells it from an earlier reading that took longer.
    Read {
        ticket: u64,
        opened: Box<Opened>,
    },
    CloseLog,

    Tune(TuneCommand),
    Undo,
    Redo,

    ShowTab(Tab),
    Focus(FocusCommand),
    Labels(LabelsCommand),

    ShowPlans,
    ClosePlans,
    ToggleLock(Lock),

    ChooseGpu(Target),
    Calibration(CalibrationCommand),
    Survey,
    Probe,
    Surveyed(Box<Survey>),

    ShowSave,
    ShowSavePreset,
    SetOutput(String),
    Save,
    /// Gives up the unsaved changes, and goes on with the command that was held back.
    Discard,
    /// A file of the project has changed on the disk.
    Reloaded {
        watch: ThreadId,
        document: Result<Box<Document>>,
    },
    Library(LibraryCommand),

    Copy(Copied),
    ExportChart,
    /// The chart is ready, as a PNG.
    Pictured(Vec<u8>),

    /// Gives the window a folder for saved state.
    UseHome(PathBuf),
    SetTheme(ThemePreference),
    SetZoom(f32),
    ShowShortcuts,
    Quit,

    /// Work in the background has failed.
    Failed(Error),
    CloseDialog,
    Dismiss,
}

/// A change to the open project's settings. Each can be undone.
pub enum TuneCommand {
    /// `knob` indexes the project's knobs, and `choice` that knob's choices.
    Turn {
        knob: usize,
        choice: usize,
    },
    /// Goes to a point of the map.
    MoveTo {
        batch: u32,
        size: Size,
    },
    /// Holds the key of something that was not read.
    DeclareHarmless(String),
    ApplyPlan(Box<Plan>),
    Reset,
}

/// A change to what the timeline and the list of layers show. It changes no setting.
pub enum FocusCommand {
    /// Holds a module's dotted name.
    SelectLayer(String),
    ClearLayer,
    /// The list has scrolled to the selected layer.
    ScrolledToLayer,
    /// Shows or hides the parts of the row with this name.
    ToggleRow(String),
    SortLayers(Order),
    /// `None` shows the whole run.
    ZoomTimeline(Option<Range<f64>>),
}

pub enum LabelsCommand {
    /// `None` goes back to the config's own dataset.
    Choose(Option<PathBuf>),
    /// The reading that `progress` belongs to has ended.
    Read {
        progress: Arc<Progress>,
        labels: Result<Arc<Dataset>>,
    },
    Cancel,
    /// Counts objects in the labels, in place of a count that was given.
    Count,
}

pub enum CalibrationCommand {
    /// `None` lets the program pick the likeliest.
    ChooseEnvironment(Option<PathBuf>),
    Listed(Vec<Environment>),
    Watch,
    /// The token is alive for as long as the watch that took this sample goes on.
    Sampled(Weak<()>, Result<Sample>),
    StopWatching,
    LearnFromJob,
    Reset,
}

/// Each `usize` indexes the entries of the preset library's dialog.
pub enum LibraryCommand {
    Show,
    /// `ticket` tells it from an earlier listing that took longer.
    Listed {
        ticket: u64,
        entries: Result<Vec<Entry>>,
    },
    /// Keeps the open project as a preset.
    Keep {
        name: String,
        may_replace: bool,
    },
    Prompt(Option<Prompt>),
    Rename {
        name: String,
        new_name: String,
    },
    Delete(String),
    Tick(usize),
    Apply(usize),
    Open(usize),
    Compare,
    Back,
}

/// What the driver answered.
pub struct Survey {
    pub machine: Machine,
    /// The GPU that was chosen when the driver was asked.
    pub target: Target,
    pub probe: Result<()>,
}

#[derive(Clone, Copy)]
pub enum Copied {
    Command,
    Diff,
    Report,
}

/// A view under the two bars.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Summary,
    Timeline,
    Layers,
    Map,
    Cards,
    Data,
    Machine,
}

impl From<TuneCommand> for Command {
    fn from(command: TuneCommand) -> Self {
        Self::Tune(command)
    }
}

impl From<FocusCommand> for Command {
    fn from(command: FocusCommand) -> Self {
        Self::Focus(command)
    }
}

impl From<LabelsCommand> for Command {
    fn from(command: LabelsCommand) -> Self {
        Self::Labels(command)
    }
}

impl From<CalibrationCommand> for Command {
    fn from(command: CalibrationCommand) -> Self {
        Self::Calibration(command)
    }
}

impl From<LibraryCommand> for Command {
    fn from(command: LibraryCommand) -> Self {
        Self::Library(command)
    }
}
