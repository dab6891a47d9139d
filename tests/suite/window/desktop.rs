//! A private X server for the real program. The tests and the start-up benchmark share it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::Duration;

/// An X server and its clients, which all end with the test.
pub struct Desktop {
    display: String,
    children: Vec<Child>,
}

impl Desktop {
    pub fn new() -> Self {
        let arguments = [
            "-displayfd",
            "1",
            "-screen",
            "0",
            "1400x900x24",
            "-nolisten",
            "tcp",
            "-noreset",
        ];
        let mut server = Command::new("Xvfb")
            .args(arguments)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let number = BufReader::new(server.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let mut desktop = Self {
            display: format!(":{number}"),
            children: vec![server],
        };
        desktop.start(&mut Command::new("openbox"));
        until("the window manager runs", || {
            desktop.xdotool("get_num_desktops")
        });
        desktop
    }

    /// Returns its process id.
    pub fn start(&mut self, command: &mut Command) -> u32 {
        let child = command
            .env("DISPLAY", &self.display)
            .env("GDK_BACKEND", "x11")
            .spawn()
            .unwrap();
        self.children.push_mut(child).id()
    }

    /// Waits for the last program that was started to end by itself.
    pub fn ended(&mut self) -> ExitStatus {
        until("the program ends", || {
            self.children.last_mut().unwrap().try_wait().unwrap()
        })
    }

    pub fn xdotool(&self, words: &str) -> Option<String> {
        let mut command = Command::new("xdotool");
        let output = command
            .args(shell_words::split(words).unwrap())
            .env("DISPLAY", &self.display)
            .output()
            .unwrap();
        output
            .status
            .success()
            .then(|| String::from_utf8(output.stdout).unwrap().trim().into())
    }

    /// Does each step at a person's pace.
    pub fn act(&self, steps: &[&str]) {
        for step in steps {
            self.xdotool(step).unwrap();
            sleep(Duration::from_millis(400));
        }
    }

    pub fn window(&self, title: &str) -> String {
        until(title, || {
            self.xdotool(&format!("search --onlyvisible --name '{title}'"))
        })
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        for child in self.children.iter_mut().rev() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}

pub fn until<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let attempt = |_| {
        sleep(Duration::from_millis(200));
        check()
    };
    (0..150)
        .find_map(attempt)
        .unwrap_or_else(|| panic!("gave up waiting: {what}"))
}

/// How long one thread has run, and how often.
pub fn usage(thread: &Path) -> (Duration, u64) {
    let text = fs::read_to_string(thread.join("schedstat")).unwrap_or_default();
    let field = |at| {
        text.split_whitespace()
            .nth(at)
            .map_or(0, |number: &str| number.parse().unwrap())
    };
    (Duration::from_nanos(field(0)), field(2))
}

/// That of the process's present threads.
pub fn cpu_time(process: u32) -> Duration {
    fs::read_dir(format!("/proc/{process}/task"))
        .unwrap()
        .flatten()
        .map(|thread| usage(&thread.path()).0)
        .sum()
}

/// Waits until the program has nothing left to do.
pub fn rest(process: u32) {
    until("the program rests", || {
        let before = cpu_time(process);
        sleep(Duration::from_millis(500));
        (cpu_time(process).abs_diff(before) < Duration::from_millis(2)).then_some(())
    });
}
