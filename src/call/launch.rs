//! Finds what a command starts, behind its wrappers, its interpreter and torchrun.

use std::sync::Arc;

use super::{Call, Carrier, Started};
use crate::config::{Origin, Source};
use crate::error::{Error, Result};
use crate::paths::file_name;
use crate::shell::{Command, Home, Reading, Shell, UNKNOWN, Word};

/// Programs that run the rest of their command.
const WRAPPERS: &str = "sudo nohup time nice exec srun stdbuf timeout taskset call start conda mamba uv poetry pixi \
    pipenv xvfb-run docker singularity apptainer bash sh zsh accelerate wsl";
const CHORES: &str = "checks check version settings setting cfg login logout hub copy-cfg solutions explorer \
    streamlit-predict help h =";
const TORCHRUN: [&str; 2] = ["torch.distributed.run", "torch.distributed.launch"];

#[derive(Clone)]
pub(super) struct Launch {
    /// The text that the spans are in.
    pub code: Arc<Source>,
    pub shell: Shell,
    pub words: Vec<Word>,
    /// Which word names the script or the tool.
    pub program: usize,
    pub is_prelude: bool,
    /// Which word gives the number of processes.
    pub processes: Option<usize>,
    pub visible_devices: Option<Word>,
    pub homes: Arc<[Home]>,
}

pub(super) fn calls(
    code: &Arc<Source>,
    shell: Shell,
    Reading {
        commands, homes, ..
    }: Reading,
) -> Result<Vec<Call>> {
    let (mut calls, mut follows_call, homes) = (Vec::new(), false, Arc::<[Home]>::from(homes));
    for Command {
        words,
        folder,
        visible_devices,
    } in commands
    {
        if follows_call
            && words[0].text.starts_with("--")
            && words[0].text.ends_with(char::is_alphanumeric)
        {
            let cause = format!(
                "The command ends before `{}`, so the trainer would not get it",
                words[0].text
            );
            let next_step = "Continue the line above with `\\` (cmd: `^`, PowerShell: a backtick), or join the two";
            return Err(Error::new(cause, next_step).at(code.place(words[0].span.start)));
        }
        let (code, homes) = (code.clone(), homes.clone());
        let mut launch = Launch {
            code,
            shell,
            words,
            program: 0,
            is_prelude: false,
            processes: None,
            visible_devices,
            homes,
        };
        let started = launch
            .find_program()
            .filter(|started| !launch.is_chore(started));
        follows_call = started.is_some();
        calls.extend(started.map(|started| {
            let origin = Origin::literal(&launch.code, launch.span());
            Call {
                folder,
                ..Call::new(origin, started, Carrier::Command(launch))
            }
        }));
    }
    Ok(calls)
}

/// A program's name without its folder or `.exe`.
fn name(word: &Word) -> String {
    // With its capital, this word starts the banner in a log and no program.
    if word.text == "Ultralytics" {
        return word.text.clone();
    }
    let name = file_name(&word.text)
        .trim_start_matches('@')
        .to_ascii_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).into()
}

fn is_python(name: &str) -> bool {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    // An unknown program is taken for `$PYTHON` or `{sys.executable}` if a script follows.
    matches!(stem, "python" | "pythonw" | "py" | "ipython" | "%run") || name == UNKNOWN.to_string()
}

fn tool(name: &str) -> Option<Started> {
    match name {
        "yolo" | "ultralytics" => Some(Started::Tool("yolo".into())),
        "darknet" | "mim" => Some(Started::Tool(name.into())),
        _ => None,
    }
}

impl Launch {
    pub fn span(&self) -> crate::config::Span {
        self.words[0].span.start..self.words[self.words.len() - 1].span.end
    }

    pub fn arguments(&self) -> &[Word] {
        &self.words[self.program + 1..]
    }

    /// Its words on one line.
    pub fn filled_in(&self) -> String {
        let shown = |word: &Word| match word.text.contains(UNKNOWN) || word.text.is_empty() {
            true => self.code.text()[word.span.clone()].to_owned(),
            false => word.text.clone(),
        };
        self.words.iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    pub fn is_behind_python(&self) -> bool {
        self.words[..self.program]
            .iter()
            .any(|word| is_python(&name(word)))
    }

    /// `yolo` trains unless it is told another mode, or one of these.
    fn is_chore(&self, started: &Started) -> bool {
        let is_chore = |word: &Word| {
            CHORES
                .split_whitespace()
                .any(|chore| chore == word.text.trim_start_matches('-'))
        };
        *started == Started::Tool("yolo".into()) && self.arguments().first().is_none_or(is_chore)
    }

    fn find_program(&mut self) -> Option<Started> {
        let is_wrapped = WRAPPERS
            .split_whitespace()
            .any(|wrapper| wrapper == name(&self.words[0]));
        let mut may_start = true;
        let (mut is_in_python, mut is_in_torchrun) = (false, false);
        for (index, word) in self.words.iter().enumerate() {
            let (name, before) = (
                name(word),
                index
                    .checked_sub(1)
                    .map_or("", |before| &self.words[before].text),
            );
            self.program = index;
            match before {
                "-m" | "--module" if is_in_python && TORCHRUN.contains(&&*word.text) => {
                    is_in_torchrun = true
                }
                "-m" | "--module" if is_in_python => {
                    return tool(&name)
                        .or_else(|| Some(Started::Script(word.text.replace('.', "/") + ".py")));
                }
                "-c" if is_in_python => {
                    self.is_prelude = true;
                    let (_, script) = word.text.split_once("run_path(")?;
                    return script
                        .split(['"', '\''])
                        .nth(1)
                        .map(|script| Started::Script(script.into()));
                }
                _ if name.ends_with(".py") || name.ends_with("dist_train.sh") => {
                    return Some(Started::Script(word.text.replace('\\', "/")));
                }
                _ if is_in_torchrun => {
                    if [before, &word.text]
                        .iter()
                        .any(|text| text.starts_with("--nproc"))
                    {
                        let is_value = before.starts_with("--nproc") && !before.contains('=');
                        self.processes = self
                            .processes
                            .or((is_value || word.text.contains('=')).then_some(index));
                    }
                }
                _ if matches!(&*name, "pip" | "install" | "add") => return None,
                // An environment's name is no program.
                "-n" | "--name" | "-p" | "activate" => {}
                _ if may_start && name == "torchrun" => {
                    (is_in_python, is_in_torchrun) = (true, true)
                }
                _ if may_start && is_python(&name) => is_in_python = true,
                _ if may_start && tool(&name).is_some() => return tool(&name),
                _ if is_in_python || is_wrapped => {}
                _ => return None,
            }
            may_start = !is_in_python;
        }
        None
    }
}
