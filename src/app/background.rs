//! Work that changes the state and takes too long for a frame, such as reading files or asking the
//! driver. Each job runs on a thread of its own, and reports back with commands.
//!
//! What only follows from the settings, such as a view or the plans, is asked of a `Worker`.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use eframe::egui::Context;

use super::command::Command;

#[derive(Clone)]
pub struct Background {
    ctx: Context,
    sender: Sender<Command>,
}

impl Background {
    /// The receiver gets the commands that jobs send.
    pub fn new(ctx: &Context) -> (Self, Receiver<Command>) {
        let (sender, receiver) = mpsc::channel();
        let ctx = ctx.clone();
        (Self { ctx, sender }, receiver)
    }

    /// The job's command wakes the window, so nothing polls.
    pub fn start(&self, job: impl FnOnce() -> Command + Send + 'static) {
        self.stream(|send| send(job()));
    }

    /// Starts a job that sends any number of commands.
    pub fn stream(&self, job: impl FnOnce(&dyn Fn(Command)) + Send + 'static) -> JoinHandle<()> {
        let Self { ctx, sender } = self.clone();
        let send = move |command| {
            if sender.send(command).is_ok() {
                ctx.request_repaint();
            }
        };
        thread::spawn(move || job(&send))
    }
}
