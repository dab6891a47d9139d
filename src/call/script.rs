//! The keywords of a call in Python, and edits of a script.

use std::collections::HashMap;

use super::Arguments;
use super::flags::key_of;
use super::words::by_hand;
use crate::config::{Data, Entries, Origin, Source, Span, Splice, Value};
use crate::error::{Error, Result};
use crate::python::{self, Configured, EditSite, Given, Keywords, Step};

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
