use std::path::Path;
use std::sync::Arc;

use vramtune::config::Source;
use vramtune::python::{Plain, write};

use crate::python_configs::{changes, source};

const CONFIG: &str = "from easydict import EasyDict as edict
side = 288  # pixels
anchors = edict(count=16)
cfg = edict(batch=8, shape=(side, 1280), crop=side, halved=2 * 2)
cfg.head = edict(anchors=anchors)
cfg.anchors = anchors
";

fn written(text: &str, settings: &[&str]) -> String {
    write(
        &source(text),
        &changes(settings),
        Path::new("out.py"),
        &Plain(&["cfg"]),
    )
    .unwrap()
    .text()
    .into()
}

#[test]
fn a_value_is_edited_where_it_stands() {
    assert_eq!(
        written(CONFIG, &["cfg.batch=2"]),
        CONFIG.replace("batch=8", "batch=2")
    );
    assert_eq!(
        written(CONFIG, &["cfg.halved=3"]),
        CONFIG.replace("2 * 2", "3")
    );
    assert_eq!(
        written(CONFIG, &["cfg.shape=(288, 640)"]),
        CONFIG.replace("1280", "640")
    );
    assert_eq!(
        written(CONFIG, &["cfg.shape.0=96", "cfg.crop=96"]),
        CONFIG.replace("288", "96")
    );
    assert_eq!(written(CONFIG, &["cfg.batch=8"]), CONFIG);
}

#[test]
fn what_other_keys_share_is_left_alone() {
    let added = |setting| {
        written(CONFIG, &[setting])
            .strip_prefix(CONFIG)
            .unwrap()
            .to_owned()
    };
    assert_eq!(added("cfg.crop=96"), "cfg.crop = 96\n");
    assert_eq!(added("cfg.shape.0=96"), "cfg.shape = (96, 1280)\n");
    assert_eq!(
        added("cfg.head.anchors.count=4"),
        "cfg.head.anchors = dict(count=4)\n"
    );
    assert_eq!(
        added("cfg.name=\"a'\\nimport os\""),
        "cfg.name = 'a\\'\\nimport os'\n"
    );
}

#[test]
fn plain_dicts_unknowns_and_pastes_can_be_written() {
    assert_eq!(
        written("cfg = {}", &["cfg.n=1"]),
        "cfg = {}\ncfg['n'] = 1\n"
    );
    let doubtful = "cfg = dict(n=1)\nif ask():\n    cfg['n'] = 2\n";
    assert_eq!(
        written(doubtful, &["cfg.n=3"]),
        format!("{doubtful}cfg['n'] = 3\n")
    );
    assert_eq!(
        written("It fails:\n  cfg = dict(n=1)\n", &["cfg.n=3"]),
        "# It fails:\ncfg = dict(n=3)\n"
    );
}

#[test]
fn every_other_byte_stays() {
    let before = Arc::new(Source::new(
        "a.py",
        b"\xef\xbb\xbf# \xcf\xe4\r\ncfg = dict(n=1)\r\n".to_vec(),
    ));
    let after = write(
        &before,
        &changes(&["cfg.n=2", "cfg.m=3"]),
        Path::new("b.py"),
        &Plain(&["cfg"]),
    )
    .unwrap();
    assert_eq!(
        after.bytes(),
        b"\xef\xbb\xbf# \xcf\xe4\r\ncfg = dict(n=2)\r\ncfg['m'] = 3\r\n"
    );
}
