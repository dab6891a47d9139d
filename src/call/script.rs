//! The keywords of a call in Python, and edits of a script.

use std::collections::HashMap;

use super::Arguments;
use super::flags::key_of;
use super::words::by_hand;
use crate::config::{Data, Entries, Origin, Source, Span, Splice, Value, is_identifier};
use crate::error::{Error, Result};
use crate::python::{self, Configured, EditSite, Given, Keywords, Step};

/// Takes the keywords of a call as its arguments.
pub(super) fn read(keywords: &Keywords, arguments: &mut Arguments) -> Result<()> {
    if let Some(unknown) = &keywords.unknown
        && let Data::Unknown(why) = &unknown.data
    {
        let cause =
            format!("The keywords of this call cannot be known without running the file: {why}");
        let error = Error::new(cause, "Write them out, here or with --command");
        return Err(error.at(arguments.call.place()));
    }
    let flags = arguments.flags;
    let mut entries = Entries::new();
    for (key, Given { value, .. }) in &keywords.entries {
        // A trainer that declares no flags takes any key.
        if flags.is_empty() || flags.iter().any(|(names, _)| key_of(names) == *key) {
            entries.insert(key.as_str().into(), value.clone());
        } else {
            arguments.unknown.push(key.clone());
        }
    }
    arguments.values.data = Data::Dict(entries.into());
    Ok(())
}

/// The edits that give each keyword its new value. A keyword that is taken away becomes `None`.
pub(super) fn keyword_splices(
    keywords: &Keywords,
    call: &Origin,
    changes: &[(&str, Option<&Value>)],
) -> Result<Vec<Splice>> {
    let code = call.source.text();
    let closing = keywords.call.end - 1;
    let none = Value::from(Data::None);
    let mut has_arguments = !code[..closing].trim_end().ends_with('(');
    let mut splices = Vec::new();
    // The entries to add to each dict after a `**`.
    let mut spreads: HashMap<Span, String> = HashMap::new();
    for &(key, new) in changes {
        let new = new.unwrap_or(&none);
        match keywords.entries.get(key).map(|given| &given.spot) {
            Some(EditSite::At(span)) => splices.push(Splice {
                span: span.clone(),
                text: new.to_string(),
            }),
            Some(EditSite::Spread(span)) => {
                *spreads.entry(span.clone()).or_default() += &format!(", '{key}': {new}");
            }
            Some(EditSite::Nowhere) => return Err(by_hand(key)),
            Some(EditSite::Keyword) | None => {
                let mut edit = new_keyword(call, key, new)?;
                // A call without keywords gets this one at its closing bracket, and without a comma.
                if let [Splice { span, text }] = &mut edit[..]
                    && span.start == closing
                    && !text.starts_with(',')
                {
                    if has_arguments {
                        text.insert_str(0, ", ");
                    }
                    has_arguments = true;
                }
                splices.extend(edit);
            }
        }
    }
    for (span, entries) in spreads {
        let text = format!("{{**{}{entries}}}", &code[span.clone()]);
        splices.push(Splice { span, text });
    }
    Ok(splices)
}

fn new_keyword(call: &Origin, key: &str, value: &Value) -> Result<Vec<Splice>> {
    let holder = Value {
        data: Data::None,
        origin: call.clone(),
    };
    python::inserted(&call.source, &holder, key, value).ok_or_else(|| by_hand(key))
}

/// The edits that give each key of a script's config its new value. A key that is taken away becomes `None`.
pub(super) fn step_splices(
    configured: &Configured,
    code: &Source,
    changes: &[(&str, Option<&Value>)],
) -> Result<Vec<Splice>> {
    let none = Value::from(Data::None);
    changes
        .iter()
        .map(|&(key, new)| step_splice(&configured.steps, code, key, new.unwrap_or(&none)))
        .collect()
}

/// Changes the assignment that gives the key its value, or else adds one before the config is next handed on. What an
/// earlier run was trained with stays.
fn step_splice(steps: &[Step], code: &Source, key: &str, new: &Value) -> Result<Splice> {
    let last = steps
        .iter()
        .rposition(|step| step.replaces(key) || matches!(step, Step::Trained));
    if let Some(last) = last
        && let Step::Set(assigned, given) = &steps[last]
        && assigned == key
        && let EditSite::At(span) = &given.spot
    {
        return Ok(Splice {
            span: span.clone(),
            text: new.to_string(),
        });
    }
    // The new line goes before a statement that starts its line, and is no deeper in blocks than the last use.
    let last_use = uses(steps).next_back();
    let deepest = last_use.map_or(0, |(statement, _)| before_in_line(code, statement).len());
    for (statement, variable) in uses(&steps[last.unwrap_or(0)..]) {
        let margin = before_in_line(code, statement);
        if margin.len() <= deepest && margin.trim().is_empty() {
            let start = statement - margin.len();
            let target: String = key.split('.').map(accessor).collect();
            return Ok(Splice {
                span: start..start,
                text: format!("{margin}{variable}{target} = {new}{}", code.line_end()),
            });
        }
    }
    Err(by_hand(key))
}

/// Where each statement starts that hands the config on, with the variable that holds the config there.
fn uses(steps: &[Step]) -> impl DoubleEndedIterator<Item = (usize, &str)> {
    steps.iter().filter_map(|step| match step {
        Step::Use {
            statement,
            variable,
        } if !variable.is_empty() => Some((*statement, variable.as_str())),
        _ => None,
    })
}

fn before_in_line(code: &Source, offset: usize) -> &str {
    code.text()[..offset]
        .rsplit('\n')
        .next()
        .unwrap_or_default()
}

/// How Python reaches one part of a dotted key.
fn accessor(part: &str) -> String {
    if let Ok(index) = part.parse::<usize>() {
        format!("[{index}]")
    } else if is_identifier(part) {
        format!(".{part}")
    } else {
        format!("[{}]", Value::text(part))
    }
}
