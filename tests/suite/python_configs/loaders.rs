//! Comparisons with Python itself, which `$VRAMTUNE_PYTHON` names.

use vramtune::config::Value;

use crate::python_configs::changes;
use crate::python_configs::reading::PROGRAMS;
use crate::python_configs::zoo::{WRITES, Zoo, assert_same_run, changed};

/// Each line that the script prints, as a value.
fn python(script: &str, arguments: impl IntoIterator<Item = String>) -> Vec<Value> {
    let output = crate::common::python()
        .args(["-c", script])
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| Value::parse(line).unwrap())
        .collect()
}

#[test]
#[ignore = "needs Python"]
fn python_gives_what_the_programs_expect() {
    let script = "import sys\nfor text in sys.argv[1:]:\n    names = {}\n    exec(text, names)\n    print(ascii(names['x']))";
    let expected: Vec<_> = PROGRAMS
        .iter()
        .map(|(_, value)| Value::parse(value).unwrap())
        .collect();
    assert_eq!(
        python(
            script,
            PROGRAMS.iter().map(|(program, _)| program.to_string())
        ),
        expected
    );
}

#[test]
#[ignore = "needs Python with mmengine"]
fn mmengine_loads_written_files_as_intended() {
    let (zoo, mut files, mut wanted) = (Zoo::new(), Vec::new(), Vec::new());
    for (index, (start, before, settings, _)) in WRITES.iter().enumerate() {
        let config = zoo.load(&[*start, before].concat()).unwrap();
        let name = format!("far/away/{index}.py");
        let written = zoo.add(
            &name,
            config
                .write(&changes(settings), &zoo.path(&name))
                .unwrap()
                .text(),
        );
        files.push(written.path().display().to_string());
        wanted.push(changed(&config, settings));
    }
    let script = "import sys\nfrom mmengine import Config\nfor file in sys.argv[1:]:\n    \
        print(ascii(Config.fromfile(file).to_dict()))";
    let loaded = python(script, files);
    assert_eq!(loaded.len(), wanted.len());
    for (loaded, wanted) in loaded.iter().zip(&wanted) {
        assert_same_run(loaded, wanted);
    }
}
