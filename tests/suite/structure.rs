//! The sources against the rules of `docs/architecture.md`.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

#[test]
fn a_module_imports_only_those_listed_after_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(src.join("lib.rs")).unwrap();
    let order: Vec<_> = lib
        .lines()
        .filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'))
        .collect();
    let imports = Regex::new(r"(?-u)\bcrate::(\w+|\{[\w\s,:]*\})").unwrap();
    let mut checked = 0;
    for file in WalkDir::new(&src)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
    {
        let top = file
            .strip_prefix(&src)
            .unwrap()
            .iter()
            .next()
            .and_then(|top| Path::new(top).file_stem());
        let Some(place) = order.iter().position(|module| top == Some(module.as_ref())) else {
            continue;
        };
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        assert!(
            order[place] == "app" || !text.contains("egui"),
            "{} knows egui",
            file.display()
        );
        for import in imports.captures_iter(&text) {
            for module in import[1]
                .trim_matches(['{', '}'])
                .split(',')
                .filter_map(|path| path.trim().split(':').next())
            {
                assert!(
                    !order[..place].contains(&module),
                    "{} imports `{module}`, which is above it",
                    file.display()
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 1000, "only {checked} imports were found");
}
