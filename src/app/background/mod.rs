//! Work that must not hold up a frame. Every thread of the window starts here.
//!
//! What changes the state, such as reading files or asking the driver, runs on `Background` and ends in a `Command`.
//! What only follows from the settings, such as a view or the plans, is asked of a `Worker`.

mod watch;
mod worker;

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use eframe::egui::Context;

pub use self::watch::Watch;
pub use self::worker::{Outlet, Question, Worker};
use super::command::Command;

#[derive(Clone)]
pub struct Background {
    ctx: Context,
    sender: Sender<Command>,
}

impl Background {
    /// With the commands of its jobs.
    pub fn new(ctx: &Context) -> (Self, Receiver<Command>) {
        let (sender, receiver) = mpsc::channel();
        (
            Self {
                ctx: ctx.clone(),
                sender,
            },
            receiver,
        )
    }

    /// The job's command wakes the window, so nothing polls.
    pub fn start(&self, job: impl FnOnce() -> Command + Send + 'static) {
        self.stream(|tell| tell(job()));
    }

    /// For a job that has any number of things to tell.
    pub fn stream(&self, job: impl FnOnce(&dyn Fn(Command)) + Send + 'static) -> JoinHandle<()> {
        let Self { ctx, sender } = self.clone();
        let tell = move |command| {
            if sender.send(command).is_ok() {
                ctx.request_repaint();
            }
        };
        thread::spawn(move || job(&tell))
    }
}
