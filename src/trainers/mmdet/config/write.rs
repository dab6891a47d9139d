//! Writes changes into the user's own file. What it inherits is overridden there, and no base is edited.

use std::path::{Component, Path};
use std::sync::Arc;

use super::inherit::{DELETE, Name, Reference, run};
use super::locate::{Found, split};
use super::{Config, Generation};
use crate::config::{Data, Entries, Origin, Source, Splice, Value, is_identifier};
use crate::error::{Error, Result};
use crate::paths::normal;
use crate::python;
use crate::python::{Edit, Inheritance, Language, Program};

impl Config {
    /// The config at `output`, where it loads as `tree()` with each dotted path set to its value. A literal is edited
    /// in place only if every key that is built from it is among the changes, so list every copy that should follow.
    pub fn write(&self, changes: &[(String, Value)], output: &Path) -> Result<Source> {
        let source = self.source();
        let mut inheritance = self.loaded.inheritance.clone();
        let mut splices = self.loaded.program.repairs().to_vec();
        if normal(output).parent() != normal(source.path()).parent() {
            splices.extend(self.moved_references(output, &mut inheritance)?);
        }
        let child = Child {
            generation: self.generation,
            inheritance,
        };
        let source = Arc::new(source.edited(source.path(), splices));
        python::write(&source, changes, output, &child)
    }

    /// Renames the bases, so that they are found from the folder of `output`. `inheritance` learns the new names.
    fn moved_references(
        &self,
        output: &Path,
        inheritance: &mut Inheritance,
    ) -> Result<Vec<Splice>> {
        let mut splices = Vec::new();
        for reference in &self.loaded.references {
            let span = reference.span.clone();
            let moved = moved(reference, output);
            let Some(text) = moved.map_err(|error| error.at(self.source().place(span.start)))?
            else {
                continue;
            };
            if let Some(names) = self.loaded.inheritance.modules.get(reference.name.text()) {
                let module = text.trim().into();
                inheritance.modules.insert(module, names.clone());
            }
            splices.push(Splice { span, text });
        }
        Ok(splices)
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
        let is_list = |key: &&str| wanted.at(key).is_some_and(|value| value.items().is_some());
        // Lists do not merge, so an override holds the outermost list on the path whole.
        let Some(list) = ancestors(path).find(is_list) else {
            return Ok(whole_overrides(source, &own, wanted, path));
        };
        let mut edits = Vec::new();
        if own.at(list).is_some() {
            edits = edits_in_own_list(source, &own, wanted, path)?;
        } else if self.generation == Generation::Three && current.at(list).is_some() {
            edits.extend(edit_in_inherited_list(source, wanted, path));
        }
        edits.extend(whole_overrides(source, &own, wanted, list));
        Ok(edits)
    }
}

/// The keys that `path` lies in, outermost first.
fn ancestors(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('.').map(|(dot, _)| &path[..dot])
}

/// Edits that each append one statement, which sets `path` as it is in `tree`.
fn statements(source: &Source, tree: &Value, path: &str) -> Vec<Edit> {
    let lines = python::assignments(tree, path);
    lines
        .iter()
        .map(|line| python::appended(source, line))
        .collect()
}

/// For a path into a list that the file has itself. `own` is the file's tree without its bases.
fn edits_in_own_list(
    source: &Arc<Source>,
    own: &Value,
    wanted: &Value,
    path: &str,
) -> Result<Vec<Edit>> {
    let new = wanted.at(path).unwrap_or(wanted);
    let (parent, name) = path.rsplit_once('.').unwrap_or_default();
    let mut edits = Vec::new();
    if let Some(dict) = own.at(parent) {
        edits.extend(python::inserted(source, dict, name, new));
    }
    edits.extend(statements(source, &own.with(path, new.clone())?, path));
    Ok(edits)
}

/// MMEngine lets a file change one item of an inherited list, which keeps the rest inherited.
fn edit_in_inherited_list(source: &Arc<Source>, wanted: &Value, path: &str) -> Option<Edit> {
    let entries = Entries::from([("_base_".into(), wanted.clone())]);
    let base = Value::dict(entries, Origin::file(source));
    let edits = statements(source, &base, &format!("_base_.{path}"));
    edits.into_iter().next()
}

/// Edits that give `path` its whole value in the file. The plain value comes first. A dict that must not merge, or
/// that takes the place of `None`, needs `_delete_` on it or above it, so those follow from the inside out.
fn whole_overrides(source: &Arc<Source>, own: &Value, wanted: &Value, path: &str) -> Vec<Edit> {
    let mut candidates = Vec::new();
    candidates.extend(wanted.at(path).map(|value| (path, value.clone())));
    for key in [path].into_iter().chain(ancestors(path).rev()) {
        candidates.extend(wanted.at(key).and_then(replacing).map(|dict| (key, dict)));
    }
    let mut edits = Vec::new();
    for (key, value) in candidates {
        if let Ok(overriding) = own.with(key, value) {
            edits.extend(spelled_out(source, own, &overriding, key));
            edits.extend(statements(source, &overriding, key));
        }
    }
    edits
}

/// Edits that bring `path` as `overriding` has it into the innermost dict on the path that the file has.
fn spelled_out(source: &Arc<Source>, own: &Value, overriding: &Value, path: &str) -> Vec<Edit> {
    let mut old = own;
    let mut new = overriding;
    for step in path.split('.') {
        match (old.at(step), new.at(step)) {
            (Some(inner), Some(value)) => {
                old = inner;
                new = value;
            }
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
    let mut entries = Entries::from([(DELETE.into(), Data::Bool(true).into())]);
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
        Name::Path(_) => quoted_path(&path),
        Name::Module(_) => relative_import(&path.with_extension("")),
    };
    if text.is_none() {
        let name = name.text();
        let cause = format!("From that folder the config cannot name its base {name}");
        return Err(Error::new(cause, "Save it in the folder of the original"));
    }
    Ok(text)
}

fn quoted_path(path: &Path) -> Option<String> {
    let slashed = path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    Some(Value::text(&slashed).to_string())
}

/// What follows `from` in a relative import of this path.
fn relative_import(path: &Path) -> Option<String> {
    let mut dots = String::from(".");
    let mut names = Vec::new();
    for part in path.components() {
        if part == Component::ParentDir && names.is_empty() {
            dots.push('.');
        } else {
            let name = part.as_os_str().to_str();
            names.push(name.filter(|name| is_identifier(name))?);
        }
    }
    Some(format!(" {dots}{}", names.join(".")))
}
