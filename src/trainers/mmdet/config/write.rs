//! Writes changes into the user's own file. What it inherits is overridden there, and no base is edited.

use std::path::{Component, Path};
use std::sync::Arc;

use super::inherit::{DELETE, Name, Reference, run};
use super::locate::{Found, split};
use super::{Config, Generation};
use crate::config::{Data, Entries, Origin, Source, Splice, Value};
use crate::error::{Error, Result};
use crate::paths::normal;
use crate::python;
use crate::python::{Edit, Inheritance, Language, Program};

impl Config {
    /// The config at `output`, where it loads as `tree()` with each dotted path set to its value. A literal is edited
    /// in place only if every key that is built from it is among the changes, so list every copy that should follow.
    pub fn write(&self, changes: &[(String, Value)], output: &Path) -> Result<Source> {
        if self.files[1..]
            .iter()
            .any(|base| normal(base.path()) == normal(output))
        {
            let cause = "This file is a base of the config, and other configs may share it";
            return Err(Error::new(cause, "Save under another name").in_file(output));
        }
        let (source, mut inheritance) = (self.source(), self.loaded.inheritance.clone());
        let mut splices = self.loaded.program.repairs().to_vec();
        let is_moving = normal(output).parent() != normal(source.path()).parent();
        for reference in self.loaded.references.iter().filter(|_| is_moving) {
            let span = reference.span.clone();
            let Some(text) =
                moved(reference, output).map_err(|error| error.at(source.place(span.start)))?
            else {
                continue;
            };
            if let Some(names) = self.loaded.inheritance.modules.get(reference.name.text()) {
                inheritance
                    .modules
                    .insert(text.trim().into(), names.clone());
            }
            splices.push(Splice { span, text });
        }
        let child = Child {
            generation: self.generation,
            inheritance,
        };
        python::write(
            &Arc::new(source.edited(source.path(), splices)),
            changes,
            output,
            &child,
        )
    }
}

/// The user's file on top of bases that have been loaded already.
struct Child {
    generation: Generation,
    inheritance: Inheritance,
}

impl Language for Child {
    fn read(&self, source: &Arc<Source>) -> Result<Value> {
        Ok(run(&Program::parse(source)?, &self.inheritance)?.1)
    }

    fn reads(&self, name: &str) -> bool {
        self.generation.reads(name)
    }

    fn overrides(
        &self,
        source: &Arc<Source>,
        current: &Value,
        wanted: &Value,
        path: &str,
    ) -> Result<Vec<Edit>> {
        let (own, _) = run(&Program::parse(source)?, &self.inheritance)?;
        let statements = |tree: &Value, path: &str| -> Vec<_> {
            python::assignments(tree, path)
                .iter()
                .map(|line| python::appended(source, line))
                .collect()
        };
        let prefixes = || path.match_indices('.').map(|(dot, _)| &path[..dot]);
        // Lists do not merge, so an override holds the outermost list on the path whole.
        let list = prefixes().find(|prefix| {
            wanted
                .at(prefix)
                .is_some_and(|value| value.items().is_some())
        });
        let whole = list.unwrap_or(path);
        let (mut edits, new) = (
            Vec::new(),
            wanted.at(path).cloned().unwrap_or_else(|| wanted.clone()),
        );
        if own.at(whole).is_some() && list.is_some() {
            let (parent, name) = path.rsplit_once('.').unwrap_or_default();
            edits.extend(
                own.at(parent)
                    .and_then(|dict| python::inserted(source, dict, name, &new)),
            );
            edits.extend(statements(&own.with(path, new)?, path));
        } else if list.is_some()
            && self.generation == Generation::Three
            && current.at(whole).is_some()
        {
            // MMEngine lets a file change one item of an inherited list, which keeps the rest inherited.
            let base = Value::dict(
                Entries::from([("_base_".into(), wanted.clone())]),
                Origin::file(source),
            );
            edits.extend(
                statements(&base, &format!("_base_.{path}"))
                    .into_iter()
                    .take(1),
            );
        }
        // A dict that must not merge, or that takes the place of `None`, needs `_delete_` on it or above it.
        let deleting = prefixes()
            .take_while(|prefix| prefix.len() < whole.len())
            .chain([whole])
            .collect::<Vec<_>>();
        let deleting = deleting
            .into_iter()
            .rev()
            .filter_map(|path| Some((path, replacing(wanted.at(path)?)?)));
        for (path, value) in wanted
            .at(whole)
            .map(|value| (whole, value.clone()))
            .into_iter()
            .chain(deleting)
        {
            let Ok(overriding) = own.with(path, value) else {
                continue;
            };
            edits.extend(spelled_out(source, &own, &overriding, path));
            edits.extend(statements(&overriding, path));
        }
        Ok(edits)
    }
}

/// Edits that bring `path` as `overriding` has it into the innermost dict on the path that the file has.
fn spelled_out(source: &Arc<Source>, own: &Value, overriding: &Value, path: &str) -> Vec<Edit> {
    let (mut old, mut new) = (own, overriding);
    for step in path.split('.') {
        match (old.at(step), new.at(step)) {
            (Some(inner), Some(value)) => (old, new) = (inner, value),
            (None, Some(value)) if old.entries().is_some() => {
                return python::inserted(source, old, step, value)
                    .into_iter()
                    .collect();
            }
            _ => break,
        }
    }
    python::replacements(source, old, new)
}

/// A dict with `_delete_=True` as its first entry.
fn replacing(dict: &Value) -> Option<Value> {
    let mut entries = Entries::from([(
        DELETE.into(),
        Value {
            data: Data::Bool(true),
            origin: dict.origin.clone(),
        },
    )]);
    entries.extend(dict.entries()?.clone());
    Some(Value::dict(entries, dict.origin.clone()))
}

/// What a relative name becomes, so that it leads to its base from the folder of `output`.
fn moved(Reference { name, found, .. }: &Reference, output: &Path) -> Result<Option<String>> {
    let (package, path) = split(name);
    if package.is_some() || path.is_absolute() || matches!(found, Found::Described(_)) {
        return Ok(None);
    }
    let base = normal(found.source().path());
    let path = pathdiff::diff_paths(&base, normal(output).with_file_name("")).unwrap_or(base);
    let text = match name {
        Name::Path(old) => path.to_str().map(|path| {
            let data = Data::Text(path.replace(std::path::MAIN_SEPARATOR, "/").into());
            Value {
                data,
                origin: old.origin.clone(),
            }
            .to_string()
        }),
        Name::Module(_) => module(&path.with_extension("")),
    };
    let stuck = || {
        let cause = format!(
            "From that folder the config cannot name its base {}",
            name.text()
        );
        Error::new(cause, "Save it in the folder of the original")
    };
    text.map(Some).ok_or_else(stuck)
}

/// What follows `from` in a relative import of this path.
fn module(path: &Path) -> Option<String> {
    let names = path
        .components()
        .skip_while(|part| *part == Component::ParentDir);
    let names = names.map(|part| {
        part.as_os_str()
            .to_str()
            .filter(|name| crate::config::is_identifier(name))
    });
    let names = names.collect::<Option<Vec<_>>>()?;
    Some(format!(
        " {}{}",
        ".".repeat(1 + path.components().count() - names.len()),
        names.join(".")
    ))
}
