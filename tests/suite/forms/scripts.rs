//! Scripts and notebooks that build a `cfg`.

use serde_json::json;

use crate::common::{Scratch, assert_contains, fixture_text};
use crate::forms::{notebook, run_of};

const DETECTRON2: &str = "\
import os
from detectron2 import model_zoo
from detectron2.config import get_cfg
name, step = 'COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml', 0
IMAGES = 6
def build():
    c = get_cfg()
    c.INPUT.MAX_SIZE_TRAIN = 900
    c.SOLVER.IMS_PER_BATCH = 1
    c.merge_from_file(model_zoo.get_config_file(name))
    c.MODEL.WEIGHTS = model_zoo.get_checkpoint_url(name)
    c.SOLVER.IMS_PER_BATCH = IMAGES  # per step
    c.SOLVER.MAX_ITER = count_images() // c.SOLVER.IMS_PER_BATCH
    c.merge_from_list(['MODEL.ROI_HEADS.NUM_CLASSES', '4'])
    return c
cfg = build()
os.makedirs(cfg.OUTPUT_DIR, exist_ok=True)
trainer = DefaultTrainer(cfg)
cfg.SOLVER.IMS_PER_BATCH = 1
trainer.train()
";

#[test]
fn detectron2_assignments_count_in_their_order() {
    let scratch = Scratch::with("go.py", DETECTRON2);
    let answer = scratch.json("estimate go.py");
    assert_eq!(
        (
            &answer["batch"],
            &answer["classes"],
            &answer["input_size"][0]
        ),
        (&json!(6), &json!(4), &json!(928))
    );
    scratch.json("apply go.py --batch 2 --amp --output new.py");
    let wanted = DETECTRON2
        .replace("IMAGES = 6", "IMAGES = 2")
        .replace("os.make", "cfg.SOLVER.AMP.ENABLED = True\nos.make");
    assert_eq!(scratch.read("new.py"), wanted);
    let fit = scratch.json("fit go.py --vram 3GB --in-place");
    assert_eq!(
        run_of(&scratch.json("estimate go.py --vram 3GB")),
        run_of(&fit["plans"][0])
    );
}

#[test]
fn a_value_that_cannot_be_known_is_asked_for() {
    for unknown in ["IMAGES = int(input())", "IMAGES = 2 if has_gpu() else 1"] {
        let scratch = Scratch::with("go.py", DETECTRON2.replace("IMAGES = 6", unknown));
        assert_contains(
            &scratch.refusal("estimate go.py"),
            &["go.py:5", "--set SOLVER.IMS_PER_BATCH="],
        );
        assert_eq!(
            scratch.json("estimate go.py --set SOLVER.IMS_PER_BATCH=3")["batch"],
            3
        );
        assert_eq!(
            scratch.json("fit go.py --batch 8 --vram 4GB")["plans"][0]["verdict"],
            "fits"
        );
    }
    let doubtful = DETECTRON2.replace(
        "trainer =",
        "if small():\n    cfg.MODEL.RESNETS.DEPTH = 101\ntrainer =",
    );
    assert_contains(
        &Scratch::with("go.py", doubtful).refusal("estimate go.py"),
        &["go.py:18", "MODEL.RESNETS.DEPTH"],
    );
}

#[test]
fn an_earlier_run_keeps_its_values() {
    let cells = [
        DETECTRON2,
        "cfg.SOLVER.BASE_LR = 0.001\nDefaultTrainer(cfg).train()",
    ];
    let scratch = Scratch::with("two.ipynb", notebook(&cells));
    scratch.json("apply two.ipynb --run 2 --classes 9 --in-place");
    let added = cells[1].replace("Default", "cfg.MODEL.ROI_HEADS.NUM_CLASSES = 9\nDefault");
    assert_eq!(scratch.read("two.ipynb"), notebook(&[DETECTRON2, &added]));
}

#[test]
fn mmdetection_assignments_equal_the_same_settings() {
    let cells = [
        "from mmengine import Config\ncfg = Config.fromfile('/content/cascade.py')",
        "for head in cfg.model.roi_head.bbox_head:\n    head.num_classes = 3\ncfg.model.backbone.update(dict(with_cp=True))\n\
         cfg.model['backbone']['frozen_stages'] = 4\ncfg.model.rpn_head.in_channels = cfg.model.neck.out_channels\n\
         cfg.work_dir = input()",
        "print(cfg.pretty_text)\nrunner = Runner.from_cfg(cfg)",
        "runner.train()",
    ];
    let scratch = Scratch::with("go.ipynb", notebook(&cells));
    assert_contains(
        &scratch.refusal("estimate go.ipynb"),
        &["cascade.py was not found"],
    );
    scratch.write("mask.py", fixture_text("mmdet/mask.py"));
    scratch.write("cascade.py", fixture_text("mmdet/cascade.py"));
    let settings =
        "--classes 3 --set model.backbone.with_cp=True --set model.backbone.frozen_stages=4";
    assert_eq!(
        run_of(&scratch.json("estimate go.ipynb")),
        run_of(&scratch.json(&format!("estimate cascade.py {settings}")))
    );

    let wanted = scratch.json("estimate go.ipynb --batch 1 --size 512x320 --amp");
    scratch.json("apply go.ipynb --batch 1 --size 512x320 --amp --in-place");
    assert_eq!(run_of(&scratch.json("estimate go.ipynb")), run_of(&wanted));
    assert_eq!(scratch.read("cascade.py"), fixture_text("mmdet/cascade.py"));
}
