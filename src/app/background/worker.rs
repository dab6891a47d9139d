//! Something that a view needs and a frame has no time for. It is worked out on another thread when the view asks,
//! once for each question, and the last result stays on show meanwhile.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use eframe::egui::{Context, Ui};

use crate::device::Device;
use crate::document::{Document, Trials};
use crate::trainers::Settings;

pub type Question = (Settings, Option<Device>);

type Job<T> = dyn Fn(Trials, &Outlet<T>) + Send + Sync;

/// Dropping it ends its work.
pub struct Worker<T> {
    job: Arc<Job<T>>,
    shared: Arc<Mutex<Shared<T>>>,
}

struct Shared<T> {
    asked: Option<Question>,
    /// What cancels the job that is running. There is never more than one, however fast a slider moves.
    running: Option<Arc<AtomicBool>>,
    value: Option<Arc<T>>,
}

/// Where a job puts its results.
pub struct Outlet<T> {
    ctx: Context,
    shared: Arc<Mutex<Shared<T>>>,
    cancelled: Arc<AtomicBool>,
}

pub struct Latest<T> {
    pub value: Option<Arc<T>>,
    /// If so, `value` is incomplete or answers an earlier question.
    pub is_working: bool,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Send + Sync + 'static> Worker<T> {
    pub fn new(job: impl Fn(Trials, &Outlet<T>) + Send + Sync + 'static) -> Self {
        Self {
            job: Arc::new(job),
            shared: Arc::new(Mutex::new(Shared {
                asked: None,
                running: None,
                value: None,
            })),
        }
    }

    /// Screen readers learn that `ui` is busy until the answer is whole.
    pub fn ask(&self, ui: &Ui, document: &Document, question: Question) -> Latest<T> {
        let mut shared = lock(&self.shared);
        match &shared.running {
            _ if shared.asked.as_ref() == Some(&question) => {}
            // Its end wakes the window, which then asks again.
            Some(running) => {
                running.store(true, Ordering::Relaxed);
                shared.asked = None;
            }
            None => {
                let outlet = Outlet {
                    ctx: ui.ctx().clone(),
                    shared: self.shared.clone(),
                    cancelled: Arc::default(),
                };
                (shared.asked, shared.running) =
                    (Some(question.clone()), Some(outlet.cancelled.clone()));
                let (job, mut document, (settings, device)) =
                    (self.job.clone(), document.clone(), question);
                document.settings = settings;
                thread::spawn(move || {
                    let trials = Trials {
                        document: &document,
                        device: device.as_ref(),
                        cancelled: &outlet.cancelled,
                    };
                    // Whatever becomes of the job, the next question must get its turn.
                    let _ = panic::catch_unwind(AssertUnwindSafe(|| job(trials, &outlet)));
                    lock(&outlet.shared).running = None;
                    outlet.ctx.request_repaint();
                });
            }
        }
        let latest = Latest {
            value: shared.value.clone(),
            is_working: shared.running.is_some(),
        };
        drop(shared);
        if latest.is_working {
            ui.ctx()
                .accesskit_node_builder(ui.unique_id(), |node| node.set_busy());
        }
        latest
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        lock(&self.shared)
            .running
            .iter()
            .for_each(|running| running.store(true, Ordering::Relaxed));
    }
}

impl<T> Outlet<T> {
    pub fn latest(&self) -> Option<Arc<T>> {
        lock(&self.shared).value.clone()
    }

    /// For what was made of trials, which is wrong if they were cancelled.
    pub fn show(&self, value: T) {
        if !self.cancelled.load(Ordering::Relaxed) {
            self.show_even_late(value);
        }
    }

    pub fn show_even_late(&self, value: T) {
        lock(&self.shared).value = Some(Arc::new(value));
        self.ctx.request_repaint();
    }
}
