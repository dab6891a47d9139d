//! Calling NVIDIA's libraries from a child process, so that a crash or a hang there costs only time.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, thread};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wait_timeout::ChildExt;

use super::figures::Shape;
use super::{nvml, probe};

/// The hidden subcommand that must lead to [`serve`].
pub const CHILD_COMMAND: &str = "ask-driver";

/// For each step. An idle card takes seconds to wake, and on Windows a virus scanner reads each library first. Ollama
/// allows as long for the same calls (`discover/runner.go`).
const TIME_LIMIT: Duration = Duration::from_secs(if cfg!(windows) { 90 } else { 30 });
/// It holds the seconds that replace that limit.
const TIME_LIMIT_VARIABLE: &str = "VRAMTUNE_DRIVER_TIMEOUT";
/// After this long, standard error is told what the wait is for.
const SILENT_WAIT: Duration = Duration::from_secs(2);
const TIME_TO_DIE: Duration = Duration::from_millis(100);

/// The error is a reason that can follow a colon.
pub(super) type Answer<T> = Result<T, String>;

#[derive(Serialize, Deserialize)]
pub(super) enum Question {
    Survey,
    /// The cards' UUIDs in CUDA's order.
    Order,
    /// The driver's measurement. Then, if there are `convolutions`, what cuDNN finds.
    Probe {
        uuid: String,
        convolutions: Option<Vec<Shape>>,
    },
    /// Samples without end.
    Watch {
        uuid: String,
    },
}

/// One line from the child.
#[derive(Serialize, Deserialize)]
enum Message<T> {
    /// It begins something that may be slow. The words follow "to".
    Step(String),
    Answer(Answer<T>),
}

/// The child's side. It reads one question, and sends each answer as soon as it has it.
pub fn serve() -> ! {
    // cudarc panics at a symbol that a library lacks.
    panic::set_hook(Box::new(|panic| {
        fail(panic.payload_as_str().unwrap_or("a panic").into())
    }));
    let outcome = match serde_json::from_reader(io::stdin()) {
        Ok(Question::Survey) => nvml::survey().map(reply),
        Ok(Question::Order) => probe::order().map(reply),
        Ok(Question::Probe { uuid, convolutions }) => probe::serve(&uuid, convolutions),
        Ok(Question::Watch { uuid }) => nvml::watch(&uuid),
        Err(error) => Err(error.to_string()),
    };
    outcome.unwrap_or_else(fail);
    process::exit(0)
}

pub(super) fn reply(value: impl Serialize) {
    send(&Message::Answer(Ok(value)));
}

/// Renews the time limit. `step` follows "waiting for the driver to".
pub(super) fn begin(step: &str) {
    send::<()>(&Message::Step(step.into()));
}

fn fail(reason: String) {
    send::<()>(&Message::Answer(Err(reason)));
    process::exit(0)
}

/// Ends the child once nobody listens.
fn send<T: Serialize>(message: &Message<T>) {
    // A line of its own, since drivers and their shims print too.
    if !serde_json::to_string(message).is_ok_and(|line| writeln!(io::stdout(), "\n{line}").is_ok())
    {
        process::exit(1)
    }
}

/// Killed when it is dropped.
pub(super) struct Child {
    process: process::Child,
    messages: Receiver<Message<Value>>,
}

impl Child {
    /// `prepare` sets its variables.
    pub fn ask(question: &Question, prepare: impl FnOnce(&mut Command)) -> Answer<Self> {
        let unable = |error: io::Error| format!("cannot run a child process ({error})");
        let mut command = Command::new(env::current_exe().map_err(unable)?);
        prepare(
            command
                .arg(CHILD_COMMAND)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null()),
        );
        let mut process = command.spawn().map_err(unable)?;
        let (sender, messages) = mpsc::channel();
        let input = process.stdin.take();
        let output = process.stdout.take();
        let question = serde_json::to_vec(question).map_err(|error| error.to_string())?;
        thread::spawn(move || {
            input?.write_all(&question).ok()?;
            let lines = BufReader::new(output?).split(b'\n').map_while(Result::ok);
            lines
                .filter_map(|line| serde_json::from_slice(&line).ok())
                .try_for_each(|message| sender.send(message).ok())
        });
        Ok(Self { process, messages })
    }

    /// The next answer of `library`. Each step on the way to it has the whole time limit.
    pub fn answer<T: DeserializeOwned>(&mut self, library: &str) -> Answer<T> {
        let limit = time_limit();
        let mut step = String::from("answer");
        loop {
            match self.next_message(limit, library, &step) {
                Ok(Message::Step(next)) => step = next,
                Ok(Message::Answer(answer)) => {
                    return serde_json::from_value(answer?).map_err(|error| error.to_string());
                }
                Err(RecvTimeoutError::Timeout) => {
                    let seconds = limit.as_secs_f64();
                    return Err(format!(
                        "{library} did not {step} within {seconds} s ({TIME_LIMIT_VARIABLE})"
                    ));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.process.wait_timeout(TIME_TO_DIE).ok().flatten();
                    let status = status
                        .map(|status| format!(" ({status})"))
                        .unwrap_or_default();
                    return Err(format!("{library} crashed{status}"));
                }
            }
        }
    }

    fn next_message(
        &self,
        limit: Duration,
        library: &str,
        step: &str,
    ) -> Result<Message<Value>, RecvTimeoutError> {
        let silent = SILENT_WAIT.min(limit / 2);
        match self.messages.recv_timeout(silent) {
            Err(RecvTimeoutError::Timeout) => {
                eprintln!(
                    "Waiting up to {} s for {library} to {step}.",
                    limit.as_secs_f64()
                );
                self.messages.recv_timeout(limit - silent)
            }
            message => message,
        }
    }
}

fn time_limit() -> Duration {
    let seconds = env::var(TIME_LIMIT_VARIABLE)
        .ok()
        .and_then(|text| text.trim().parse().ok());
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .unwrap_or(TIME_LIMIT)
}

impl Drop for Child {
    fn drop(&mut self) {
        // A process that is stuck in the kernel outlives the signal, so this wait has a limit too.
        self.process
            .kill()
            .and_then(|()| self.process.wait_timeout(TIME_TO_DIE))
            .ok();
    }
}
