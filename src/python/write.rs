//! Edits a Python config so that it gives other values.
//!
//! Each change tries its edits from the smallest up, and takes the first that reads back right. So a literal that
//! other keys share is left alone, and the change becomes an assignment at the end of the file.

use std::path::Path;
use std::sync::Arc;

use ruff_python_ast::Expr;
use ruff_python_parser::parse_parenthesized_expression_range;
use ruff_text_size::Ranged;

use super::Program;
use crate::config::render::{is_identifier, quoted};
use crate::config::{Data, Source, Span, Splice, Value};
use crate::error::{Error, Result};

/// Splices that are made together.
pub type Edit = Vec<Splice>;

/// How a trainer turns a file into values.
pub trait Language {
    fn read(&self, source: &Arc<Source>) -> Result<Value>;

    /// Whether the trainer reads a top-level name. The others may change along with a key that is built from them.
    fn reads(&self, name: &str) -> bool;

    /// Edits, best first, that may give `path` the value that it has in the tree `wanted`. `current` is the tree now.
    fn overrides(
        &self,
        source: &Arc<Source>,
        current: &Value,
        wanted: &Value,
        path: &str,
    ) -> Result<Vec<Edit>>;
}

/// A file that is run as it is, after which the trainer takes these top-level names from it.
pub struct Plain<'a>(pub &'a [&'a str]);

impl Language for Plain<'_> {
    fn read(&self, source: &Arc<Source>) -> Result<Value> {
        Program::parse(source)?.run()
    }

    fn reads(&self, name: &str) -> bool {
        self.0.contains(&name)
    }

    fn overrides(
        &self,
        source: &Arc<Source>,
        _: &Value,
        wanted: &Value,
        path: &str,
    ) -> Result<Vec<Edit>> {
        Ok(assignments(wanted, path)
            .iter()
            .map(|line| appended(source, line))
            .collect())
    }
}

/// `source` at `output`, with each dotted path set to its value and everything else that the trainer reads unchanged.
pub fn write(
    source: &Arc<Source>,
    changes: &[(String, Value)],
    output: &Path,
    language: &impl Language,
) -> Result<Source> {
    let changed = |tree: &Value| {
        changes.iter().try_fold(tree.clone(), |tree, (path, new)| {
            tree.with(path, new.clone())
        })
    };
    let mut source =
        Arc::new(source.edited(source.path(), Program::parse(source)?.repairs().to_vec()));
    let mut current = language.read(&source)?;
    let wanted = changed(&current)?;
    let agrees = |tree: &Value| {
        let names = [tree, &wanted]
            .into_iter()
            .flat_map(|tree| tree.entries().into_iter().flatten());
        let mut names = names
            .filter_map(|(key, _)| key.name())
            .filter(|name| language.reads(name));
        names.all(|name| tree.at(name) == wanted.at(name))
    };
    for (index, (path, _)) in changes.iter().enumerate() {
        let Some(new) = wanted.at(path).filter(|&new| current.at(path) != Some(new)) else {
            continue;
        };
        let is_right = |tree: &Value| {
            changes[..=index]
                .iter()
                .all(|(path, _)| tree.at(path) == wanted.at(path))
                && changed(tree).is_ok_and(|tree| agrees(&tree))
        };
        let mut edits = current
            .at(path)
            .map_or_else(Vec::new, |old| replacements(&source, old, new));
        edits.extend(language.overrides(&source, &current, &wanted, path)?);
        let mut attempts = edits.into_iter().filter_map(|edit| {
            let edited = Arc::new(source.edited(source.path(), edit));
            Some((
                edited.clone(),
                language.read(&edited).ok().filter(is_right)?,
            ))
        });
        (source, current) = attempts.next().ok_or_else(|| {
            let cause = format!("No edit of this file sets `{path}` and nothing else");
            Error::new(cause, format!("Set it to {} by hand", new.summary())).in_file(source.path())
        })?;
    }
    Ok(source.edited(output, Vec::new()))
}

/// Edits where the old value stands: of only the parts that differ, then of the whole.
pub fn replacements(source: &Arc<Source>, old: &Value, new: &Value) -> Vec<Edit> {
    let mut parts = Vec::new();
    differences(old, new, &mut parts);
    parts.sort_by_key(|(old, _)| old.origin.range.start());
    parts.dedup_by_key(|(old, _)| old.origin.range);
    let is_possible = |parts: &Vec<(&Value, &Value)>| {
        parts
            .iter()
            .all(|(old, _)| old.origin.is_in(source) && !old.origin.range.is_empty())
            && parts.is_sorted_by(|(left, _), (right, _)| {
                left.origin.range.end() <= right.origin.range.start()
            })
    };
    let splice = |(old, new): (&Value, &Value)| spliced(source, old.origin.span(), new);
    let choices = [parts, vec![(old, new)]].into_iter().filter(is_possible);
    choices
        .map(|parts| parts.into_iter().map(splice).collect())
        .collect()
}

fn spliced(source: &Source, span: Span, value: &Value) -> Splice {
    Splice {
        text: value
            .pretty(margin(source, span.start))
            .replace('\n', source.line_end()),
        span,
    }
}

fn differences<'a>(old: &'a Value, new: &'a Value, found: &mut Vec<(&'a Value, &'a Value)>) {
    match (&old.data, &new.data) {
        _ if old == new => {}
        (Data::Sequence(shape, olds), Data::Sequence(other, news))
            if shape == other && olds.len() == news.len() =>
        {
            olds.iter()
                .zip(&**news)
                .for_each(|(old, new)| differences(old, new, found));
        }
        (Data::Dict(olds), Data::Dict(news))
            if olds.len() == news.len() && news.keys().all(|key| olds.contains_key(key)) =>
        {
            olds.iter()
                .for_each(|(key, old)| differences(old, &news[key], found));
        }
        _ => found.push((old, new)),
    }
}

/// The indentation of the line that holds `offset`.
fn margin(source: &Source, offset: usize) -> &str {
    let line = source.text()[..offset]
        .rsplit('\n')
        .next()
        .unwrap_or_default();
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Statements that set `path` as it is in `wanted`: the key itself, then each container around it as a whole, which
/// parts it from its aliases. Each comes with attributes, and with the square brackets that a plain dict needs.
pub fn assignments(wanted: &Value, path: &str) -> Vec<String> {
    let (mut owner, mut targets, mut lines) = (wanted, [String::new(), String::new()], Vec::new());
    for step in path.split('.') {
        let Some(value) = owner.at(step) else { break };
        let [dotted, bracketed] = targets;
        targets = match owner.data {
            _ if dotted.is_empty() && is_identifier(step) => [step.into(), step.into()],
            Data::Sequence(..) => [dotted, bracketed].map(|target| format!("{target}[{step}]")),
            _ if is_identifier(step) => [
                format!("{dotted}.{step}"),
                format!("{bracketed}[{}]", quoted(step)),
            ],
            _ => [dotted, bracketed].map(|target| format!("{target}[{}]", quoted(step))),
        };
        let text = value.pretty("");
        lines.extend(
            targets
                .iter()
                .rev()
                .map(|target| format!("{target} = {text}")),
        );
        owner = value;
    }
    lines.reverse();
    lines.dedup();
    lines
}

/// Adds a statement at the end of the file.
pub fn appended(source: &Source, statement: &str) -> Edit {
    let text = source.text();
    let start = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    vec![Splice {
        span: text.len()..text.len(),
        text: format!("{start}{statement}\n").replace('\n', source.line_end()),
    }]
}

/// Sets an entry of a dict that `source` spells out, in place of whatever expression it has there.
pub fn inserted(source: &Arc<Source>, dict: &Value, name: &str, value: &Value) -> Option<Edit> {
    let range = dict.origin.is_in(source).then_some(dict.origin.range)?;
    let parsed = parse_parenthesized_expression_range(source.text(), range).ok()?;
    let (label, old, last) = match parsed.expr() {
        Expr::Call(call) if is_identifier(name) => {
            let old = call
                .arguments
                .find_keyword(name)
                .map(|keyword| &keyword.value);
            (
                format!("{name}="),
                old,
                call.arguments.keywords.last().map(Ranged::range),
            )
        }
        Expr::Dict(dict) => {
            let is_name = |key: &Expr| {
                key.as_string_literal_expr()
                    .is_some_and(|key| key.value.to_str() == name)
            };
            let old = dict
                .items
                .iter()
                .rfind(|item| item.key.as_ref().is_some_and(is_name))
                .map(|item| &item.value);
            (
                format!("{}: ", quoted(name)),
                old,
                dict.items.last().map(Ranged::range),
            )
        }
        _ => return None,
    };
    if let Some(old) = old {
        return Some(vec![spliced(source, old.range().into(), value)]);
    }
    let closing = usize::from(range.end()) - 1;
    let (start, end) = last.map_or((closing, closing), |last| {
        (last.start().into(), last.end().into())
    });
    let mut margin = margin(source, start).to_owned();
    let is_first_line = source.line(start) == source.line(range.start().into());
    if is_first_line {
        margin.push_str("    ");
    }
    let entry = format!("{label}{}", value.pretty(&margin));
    let has_comment = source.text()[end..]
        .lines()
        .next()
        .is_some_and(|rest| rest.contains('#'));
    let (at, text) = match last {
        None => (closing, entry),
        Some(_) if is_first_line && entry.len() < 40 => (end, format!(", {entry}")),
        // The comment stays beside the entry that it is about.
        Some(_) if has_comment && !is_first_line => (start, format!("{entry},\n{margin}")),
        Some(_) => (end, format!(",\n{margin}{entry}")),
    };
    Some(vec![Splice {
        span: at..at,
        text: text.replace('\n', source.line_end()),
    }])
}
