//! The `environments` and `calibration` commands.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{paint, print, warn};
use crate::device::{Machine, Saved, Target};
use crate::environment::{HERE, NO_TRAINER};
use crate::error::Result;

pub fn environments(choice: Option<PathBuf>, forget: bool, json: bool) -> Result<()> {
    let here = Path::new(HERE);
    let Machine {
        mut pythons,
        problems,
        ..
    } = Machine::without_driver();
    if forget || choice.is_some() {
        pythons.remember(
            choice
                .map(|name| pythons.named(&name, here))
                .transpose()?
                .as_ref(),
        )?;
    }
    warn(&problems);
    let (all, default) = (
        pythons.all(here),
        pythons.choose(None, here, |it| it.can_train(NO_TRAINER))?,
    );
    let remembered = pythons.remembered.and_then(Result::ok);
    let default_prefix = default
        .as_ref()
        .map(|(environment, _)| environment.prefix.to_string_lossy());
    let remembered_prefix = remembered.as_ref().map(|prefix| prefix.to_string_lossy());
    print(
        json,
        &json!({ "environments": all, "default": default_prefix, "remembered": remembered_prefix }),
        || {
            let mut text = String::from("Python environments\n");
            let (useful, bare): (Vec<_>, Vec<_>) = all
                .iter()
                .partition(|environment| environment.torch.is_some());
            for environment in useful {
                let mark = match &default {
                    Some((default, why)) if default.prefix == environment.prefix => {
                        format!(" (default: {why})")
                    }
                    _ if remembered.as_ref() == Some(&environment.prefix) => " (remembered)".into(),
                    _ => String::new(),
                };
                let python = environment
                    .python
                    .as_ref()
                    .map(|python| format!(" · Python {python}"))
                    .unwrap_or_default();
                text += &format!(
                    "  {}{mark}\n     {}\n",
                    paint::strong(&environment.name),
                    environment.contents()
                );
                text += &format!(
                    "     {}{python} · {}\n",
                    environment.kind,
                    environment.prefix.display()
                );
            }
            if !bare.is_empty() {
                text += &format!(
                    "  Without PyTorch: {}\n",
                    bare.iter()
                        .map(|it| it.name.as_str())
                        .collect::<Vec<_>>()
                        .join(", ")
                );
            }
            text + if all.is_empty() {
                "  None found. Give one's folder with --env or --use.\n"
            } else {
                ""
            }
        },
    )
}

pub fn calibration(gpu: Option<String>, reset: bool, json: bool) -> Result<()> {
    let (mut machine, only) = (
        Machine::survey(),
        gpu.map(|name| Target {
            gpu: Some(name),
            ..Target::default()
        }),
    );
    let files = if reset {
        machine.reset(only.as_ref())
    } else {
        machine.saved(only.as_ref())
    }?;
    let problems: Vec<_> = files.iter().filter_map(|file| file.clone().err()).collect();
    warn(&problems);
    let saved: Vec<_> = files.into_iter().flatten().collect();
    let (key, heading) = if reset {
        ("removed", "Removed")
    } else {
        ("saved", "Saved calibration")
    };
    let unreadable: Vec<_> = problems.iter().map(ToString::to_string).collect();
    print(
        json,
        &json!({ key: saved, "unreadable": unreadable }),
        || match saved.is_empty() {
            true => {
                "No calibration is saved. `vramtune probe`, `learn` and `watch` make it.\n".into()
            }
            false => format!(
                "{heading}\n{}",
                saved.iter().map(describe).collect::<String>()
            ),
        },
    )
}

fn describe(
    Saved {
        title, facts, file, ..
    }: &Saved,
) -> String {
    let lines: String = facts
        .iter()
        .chain([file])
        .map(|line| format!("     {line}\n"))
        .collect();
    format!("  {}\n{lines}", paint::strong(title))
}
