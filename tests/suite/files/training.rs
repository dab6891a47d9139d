//! The real Ultralytics trains with what was saved.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::common::{Scratch, python};

const DRAW: &str = "from PIL import Image; import sys; [Image.new('RGB', (32, 32), 'red').save(it) for it in sys.argv[1:]]";
const YOLO: &str = "from ultralytics.cfg import entrypoint; entrypoint()";

fn run_python(scratch: &Scratch, code: &str, words: &str) {
    let mut command = python();
    command
        .args(["-c", code])
        .args(words.split(' '))
        .current_dir(scratch.path(""));
    command
        .env("YOLO_CONFIG_DIR", scratch.path("settings"))
        .env("YOLO_OFFLINE", "true");
    command
        .env("YOLO_AUTOINSTALL", "false")
        .env("OMP_NUM_THREADS", "1");
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn files_in(folder: PathBuf) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    files
        .filter(|path| path.is_file())
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

#[test]
#[ignore = "needs Python with Ultralytics"]
fn training_with_a_runs_tuned_arguments_leaves_that_run_whole() {
    let scratch = Scratch::with(
        "set/data.yaml",
        "train: images\nval: images\nnames: [box]\n",
    );
    fs::create_dir(scratch.path("set/images")).unwrap();
    // With a font in its place, the trainer does not try to download one.
    scratch.write("settings/Ultralytics/Arial.ttf", "");
    for number in 0..4 {
        scratch.write(&format!("set/labels/{number}.txt"), "0 0.5 0.5 0.6 0.6\n");
    }
    run_python(
        &scratch,
        DRAW,
        "set/images/0.png set/images/1.png set/images/2.png set/images/3.png",
    );
    // An Ultralytics that is installed inside a git checkout would put its runs at the checkout's root.
    run_python(&scratch, YOLO, "settings runs_dir=runs");
    let arguments = "model=yolov8n.yaml data=set/data.yaml imgsz=32 epochs=1 batch=4 device=cpu workers=0 plots=False";
    run_python(&scratch, YOLO, &format!("train {arguments} exist_ok=True"));
    let first = files_in(scratch.path("runs/detect/train"));
    assert!(first.contains_key(&scratch.path("runs/detect/train/weights/best.pt")));

    scratch.json("apply runs/detect/train --batch 2 --output tuned.yaml");
    run_python(&scratch, YOLO, "cfg=tuned.yaml");

    assert!(files_in(scratch.path("runs/detect/train")) == first);
    assert!(
        scratch
            .path("runs/detect/train-2/weights/best.pt")
            .is_file()
    );
    assert!(
        scratch
            .read("runs/detect/train-2/args.yaml")
            .contains("\nbatch: 2\n")
    );
}
