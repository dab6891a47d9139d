//! The calls in a Python script or a notebook, and edits of its Python.

use std::collections::HashMap;
use std::sync::Arc;

use super::flags::key_of;
use super::words::by_hand;
use super::{Arguments, Call, Carrier, Started, launch};
use crate::config::notebook::Notebook;
use crate::config::{Data, Entries, Origin, Source, Span, Splice, Value};
use crate::error::{Error, Result};
use crate::paths::file_name;
use crate::python::{Configured, EditSite, Event, Given, Keywords, MagicKind, Script, Step};
use crate::shell::{Expansion, Home, Shell};
use crate::{python, shell};

/// Whether the text may be Python that trains. Most files that are offered here are configs.
pub(super) fn may_train(source: &Source) -> bool {
    let text = source.text();
    [".train(", "train_detector(", "train.run("]
        .iter()
        .any(|sign| text.contains(sign))
        || text.lines().any(|line| {
            line.trim_start().starts_with('!') && (line.contains("train") || line.contains("yolo"))
        })
}

pub(super) fn calls(source: &Arc<Source>) -> Result<Vec<Call>> {
    let notebook = source
        .is_notebook()
        .then(|| Notebook::read(source).map(Arc::new))
        .transpose()?;
    let (code, whole) = (
        notebook.as_ref().map_or(source, |notebook| &notebook.code),
        0..source.text().len(),
    );
    let cells = notebook
        .as_ref()
        .map_or(std::slice::from_ref(&whole), |notebook| &notebook.cells);
    let (events, fault) = Script::parse(code, cells)?.events()?;
    let (mut calls, mut folder, mut written) =
        (Vec::new(), String::new(), Arc::<[Arc<Source>]>::default());
    for event in events {
        let python = |started, span, carrier| {
            vec![Call {
                folder: folder.clone(),
                ..Call::new(Origin::literal(code, span), started, carrier)
            }]
        };
        let found =
            match event {
                Event::Keywords(keywords) => {
                    let started = if keywords.callee.ends_with(".py") {
                        Started::Script
                    } else {
                        Started::Model
                    };
                    python(
                        started(keywords.callee.clone()),
                        keywords.call.clone(),
                        Carrier::Keywords(keywords),
                    )
                }
                Event::Configured(configured) => python(
                    Started::Tool(configured.library.into()),
                    configured.call.clone(),
                    Carrier::Configured(configured),
                ),
                Event::Magic(MagicKind::File(path), span, _) => {
                    let name = file_name(&path);
                    let file = Source::new(source.path().with_file_name(name), &code.text()[span]);
                    written = written
                        .iter()
                        .cloned()
                        .chain([Arc::new(file)])
                        .take(MOST_WRITTEN)
                        .collect();
                    continue;
                }
                Event::Magic(kind, span, fields) => {
                    let shell = if kind == MagicKind::Shell {
                        Shell::Posix
                    } else {
                        Shell::IPython
                    };
                    let expansions: Vec<_> = fields
                        .iter()
                        .map(|(span, text, _)| Expansion {
                            span: span.clone(),
                            text: text.clone(),
                        })
                        .collect();
                    let mut read = shell::read(code.text(), span, shell, &folder, &expansions);
                    if kind == MagicKind::Folder {
                        folder = read.folder.clone();
                    }
                    read.homes
                        .extend(fields.into_iter().filter_map(
                            |(usage, _, given)| match given?.spot {
                                EditSite::At(value) if !usage.contains(&value.start) => {
                                    Some(Home { usage, value })
                                }
                                _ => None,
                            },
                        ));
                    launch::calls(code, shell, read)?
                }
            };
        let carried = |call| Call {
            source: source.clone(),
            notebook: notebook.clone(),
            written: written.clone(),
            ..call
        };
        calls.extend(found.into_iter().map(carried));
    }
    let trains = |call: &Call| {
        !matches!(call.carrier, Carrier::Command(_)) || call.summary().contains("train")
    };
    let is_python = source.is_notebook() || source.is_typed() || source.extension() == "py";
    fault
        .filter(|_| is_python && !calls.iter().any(trains))
        .map_or(Ok(calls), Err)
}

/// Files that a notebook writes with `%%writefile`.
const MOST_WRITTEN: usize = 256;

pub(super) fn read(keywords: &Keywords, arguments: &mut Arguments) -> Result<()> {
    if let Some(Value {
        data: Data::Unknown(why),
        ..
    }) = &keywords.unknown
    {
        let cause =
            format!("The keywords of this call cannot be known without running the file: {why}");
        return Err(
            Error::new(cause, "Write them out, here or with --command").at(arguments.call.place())
        );
    }
    let mut entries = Entries::new();
    for (key, Given { value, .. }) in &keywords.entries {
        match arguments.flags.is_empty()
            || arguments
                .flags
                .iter()
                .any(|(names, _)| key_of(names) == *key)
        {
            true => drop(entries.insert(key.as_str().into(), value.clone())),
            false => arguments.unknown.push(key.clone()),
        }
    }
    arguments.values.data = Data::Dict(entries.into());
    Ok(())
}

/// A keyword that is taken away becomes `None`.
pub(super) fn keyword_splices(
    keywords: &Keywords,
    call: &Origin,
    changes: &[(&str, Option<&Value>)],
) -> Result<Vec<Splice>> {
    let (mut splices, mut spreads, none) = (
        Vec::new(),
        HashMap::<Span, Vec<_>>::new(),
        Value::from(Data::None),
    );
    let mut is_empty = call.source.text()[..keywords.call.end - 1]
        .trim_end()
        .ends_with('(');
    for &(key, new) in changes {
        let new = new.unwrap_or(&none);
        match keywords.entries.get(key).map(|given| &given.spot) {
            Some(EditSite::At(span)) => splices.push(Splice {
                span: span.clone(),
                text: new.to_string(),
            }),
            Some(EditSite::Spread(span)) => spreads
                .entry(span.clone())
                .or_default()
                .push(format!(", '{key}': {new}")),
            Some(EditSite::Nowhere) => return Err(by_hand(key)),
            Some(EditSite::Keyword) | None => {
                let call = Value {
                    data: Data::None,
                    origin: call.clone(),
                };
                let mut edit = python::inserted(&call.origin.source, &call, key, new)
                    .ok_or_else(|| by_hand(key))?;
                if let [Splice { span, text }] = &mut edit[..]
                    && span.start + 1 == keywords.call.end
                    && !text.starts_with(',')
                    && !std::mem::take(&mut is_empty)
                {
                    text.insert_str(0, ", ");
                }
                splices.extend(edit);
            }
        }
    }
    for (span, entries) in spreads {
        splices.push(Splice {
            text: format!(
                "{{**{}{}}}",
                &call.source.text()[span.clone()],
                entries.concat()
            ),
            span,
        });
    }
    Ok(splices)
}

/// Changes the assignment that gives a key its value, or else adds one before the config is next handed on. What an
/// earlier run was trained with stays.
pub(super) fn step_splices(
    configured: &Configured,
    code: &Source,
    changes: &[(&str, Option<&Value>)],
) -> Result<Vec<Splice>> {
    let (steps, text, none) = (&configured.steps, code.text(), Value::from(Data::None));
    let margin = |statement: usize| text[..statement].rsplit('\n').next().unwrap_or_default();
    let uses = |from: usize| {
        steps[from..].iter().filter_map(|step| match step {
            Step::Use {
                statement,
                variable,
            } if !variable.is_empty() => Some((*statement, variable)),
            _ => None,
        })
    };
    let splice = |&(key, new): &(&str, Option<&Value>)| {
        let new = new.unwrap_or(&none);
        let last = steps
            .iter()
            .rposition(|step| step.replaces(key) || matches!(step, Step::Trained));
        if let Some(Step::Set(
            own,
            Given {
                spot: EditSite::At(span),
                ..
            },
        )) = last.map(|last| &steps[last])
            && own == key
        {
            return Ok(Splice {
                span: span.clone(),
                text: new.to_string(),
            });
        }
        let deepest = uses(0)
            .next_back()
            .map_or(0, |(statement, _)| margin(statement).len());
        let is_free = |&(statement, _): &(usize, _)| {
            margin(statement).len() <= deepest && margin(statement).trim().is_empty()
        };
        let (at, variable) = uses(last.unwrap_or(0))
            .find(is_free)
            .ok_or_else(|| by_hand(key))?;
        let step = |step: &str| match step.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) if crate::config::is_identifier(step) => format!(".{step}"),
            Err(_) => format!("[{}]", Value::from(Data::Text(step.into()))),
        };
        let (target, margin) = (key.split('.').map(step).collect::<String>(), margin(at));
        let start = at - margin.len();
        Ok(Splice {
            span: start..start,
            text: format!("{margin}{variable}{target} = {new}{}", code.line_end()),
        })
    };
    changes.iter().map(splice).collect()
}
