//! The imports inside `src/app` point one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// A module's path below `app`, such as `["panels", "gpu"]`. `app` itself is empty.
type Module = Vec<String>;

/// The text of each file, without tests and without `pub(super)`, which imports nothing.
fn sources() -> BTreeMap<Module, String> {
    let app = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/app");
    let mut sources = BTreeMap::new();
    for entry in WalkDir::new(&app) {
        let file = entry.unwrap().into_path();
        if file.extension().is_none_or(|extension| extension != "rs") || file.ends_with("tests.rs")
        {
            continue;
        }
        let path = file.strip_prefix(&app).unwrap().with_extension("");
        let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
        let text = fs::read_to_string(&file).unwrap();
        let code = text
            .split("#[cfg(test)]")
            .next()
            .unwrap()
            .replace("pub(super)", "");
        sources.insert(parts.filter(|part| part != "mod").collect(), code);
    }
    sources
}

/// For each file, the other files of `app` that it names.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let paths =
        Regex::new(r"(?-u)\b(crate::app|super|self)((?:::\w+)*)(?:::\{([\w\s,:]*)\})?").unwrap();
    let mut imports = BTreeMap::new();
    for (module, code) in &sources {
        let mut named = BTreeSet::new();
        for found in paths.captures_iter(code) {
            let items = found.get(3).map_or("", |items| items.as_str());
            for item in items.trim().trim_end_matches(',').split(',') {
                let mut target = absolute(
                    module,
                    &format!("{}{}::{}", &found[1], &found[2], item.trim()),
                );
                // What follows the file's name is an item in it.
                while !sources.contains_key(&target) {
                    target.pop();
                }
                named.insert(target);
            }
        }
        named.remove(module);
        imports.insert(module.clone(), named);
    }
    imports
}

fn absolute(from: &Module, path: &str) -> Module {
    let (mut target, rest) = match path.strip_prefix("crate::app") {
        Some(rest) => (Vec::new(), rest),
        None => (from.clone(), path),
    };
    for part in rest.split("::") {
        match part {
            "" | "self" => {}
            "super" => target.truncate(target.len().saturating_sub(1)),
            name => target.push(name.into()),
        }
    }
    target
}

#[test]
fn a_module_imports_only_those_listed_after_it() {
    let root = sources().remove(&Module::new()).unwrap();
    let order: Vec<_> = root
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    // `None` is `app` itself, which sorts before all the others.
    let rank = |module: &Module| {
        order
            .iter()
            .position(|name| module.first().is_some_and(|top| top == name))
    };
    let mut checked = 0;
    for (module, named) in imports() {
        for target in named {
            assert!(
                rank(&module) <= rank(&target),
                "{module:?} imports {target:?}, which is above it"
            );
            checked += 1;
        }
    }
    assert!(checked > 200, "only {checked} imports were found");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
    // Take away each file whose imports are all gone. A circle never goes.
    while let Some(leaf) = left
        .keys()
        .find(|&module| left[module].iter().all(|target| !left.contains_key(target)))
        .cloned()
    {
        left.remove(&leaf);
    }
    assert!(
        left.is_empty(),
        "these are in a circle or lead to one: {:?}",
        left.keys()
    );
}

#[test]
fn only_workers_can_be_changed_without_a_command() {
    for (module, code) in sources() {
        let has_cell = code.contains("cell::") || code.contains("Mutex");
        assert!(
            !has_cell || module == ["worker"],
            "{module:?} has a cell or a mutex"
        );
    }
}
