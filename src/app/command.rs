//! Everything that can happen to the window's state.

use std::path::PathBuf;
use std::thread::ThreadId;

use eframe::egui::ThemePreference;

use super::opening::Opened;
use super::shelf;
use crate::device::{Machine, Target};
use crate::document::{Document, Example, Input, Plan};
use crate::error::{Error, Result};
use crate::trainers::{Lock, Size};

#[derive(Clone, Copy)]
pub enum Copied {
    Command,
    Diff,
    Report,
}

pub enum Command {
    ShowOpen,
    /// Asks for files with the system's dialog.
    Browse,
    /// The system's dialog has closed. `None` is both Cancel and a desktop that has no dialog.
    Browsed(Option<Vec<PathBuf>>),
    Open(Vec<PathBuf>),
    OpenExample(&'static Example),
    OpenPreset(Box<Document>),
    ShowPaste,
    /// A path, a model's name, a command or a log, typed or pasted.
    Paste(String),
    ShowRuns,
    /// With a run chosen, or a question answered.
    OpenInput(Input),
    /// Reading has ended. `ticket` tells it from an earlier one that took longer.
    Read {
        ticket: u64,
        opened: Box<Opened>,
    },
    CloseLog,

    /// Both index the project's knobs as they are drawn.
    Turn {
        knob: usize,
        choice: usize,
    },
    /// A point of the map.
    Place {
        batch: u32,
        size: Size,
    },
    /// The key of something that was not read.
    DeclareHarmless(String),
    Reset,
    Undo,
    Redo,

    Data(super::data::Command),

    ShowPlans,
    ClosePlans,
    ToggleLock(Lock),
    ApplyPlan(Box<Plan>),

    ChooseGpu(Target),
    Calibration(super::state::calibration::Command),
    Survey,
    Probe,
    /// The driver has answered about `target`.
    Surveyed {
        machine: Box<Machine>,
        target: Target,
        probe: Result<()>,
    },

    ShowSave,
    ShowSavePreset,
    SetOutput(String),
    Save,
    /// Goes on with what would lose the unsaved changes.
    Discard,
    /// A file of the project has changed on the disk.
    Reloaded {
        watch: ThreadId,
        document: Result<Box<Document>>,
    },
    Shelf(shelf::Command),

    Copy(Copied),
    ExportChart,
    /// The chart as a PNG.
    Pictured(Vec<u8>),

    /// Gives the window a folder for saved state.
    SettleIn(PathBuf),
    SetTheme(ThemePreference),
    SetZoom(f32),
    ShowShortcuts,
    Quit,

    /// Work in the background has failed.
    Failed(Error),
    CloseDialog,
    Dismiss,
}
