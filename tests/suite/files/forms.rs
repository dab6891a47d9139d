//! One small project for each format and form, and the ways in which their files get saved.

use serde_json::json;
use vramtune::document::Document;

use crate::common::{Scratch, fixture_text};

const HYP: &str = "lr0: 0.02\nanchor_t: 4.0  # ratio\nfl_gamma: 0.0\nloss_ota: 1\nmosaic: 1.0\n";
const DATA: &str = "train: images\\train\nval: images\\val\nnames: [crate, pallet]\n";
const OPT: &str = "weights: ''\ncfg: crates.yaml\nhyp:\n  lr0: 0.02\n  anchor_t: 4.0\nepochs: 30\nbatch_size: 24\n\
    imgsz: 320\noptimizer: AdamW\nnoval: false\n";
/// Flow mappings, an alias of a mapping, a merge key and a block scalar at the end.
const SHARED: &str = "_BASE_: [mask_rcnn_R_50_C4_1x.yaml]\nMODEL: {}\nINPUT:\n    CROP: &off {ENABLED: no}\nTEST:\n    \
    PRECISE_BN: {<<: *off}\nSOLVER:\n    AMP: *off\nOUTPUT_DIR: >\n    runs\n";
const MASKAL: &str = "network_config: COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x.yaml\npretrained_weights: w.pth\n\
    classes: [tea, coffee]\ntrain_batch_size: 2\nlearning_rate: 0.01\ndropout_probability: 0.25\n";
const BUILT: &str = "from detectron2.config import get_cfg\ncfg = get_cfg()\ncfg.merge_from_file('base.yaml')\n\
    cfg.SOLVER.IMS_PER_BATCH = 4\nDefaultTrainer(cfg).train()\n";
const CALLED: &str = "from ultralytics import YOLO\nmodel = YOLO('yolov8n.pt')\nmodel.train(\n    batch=8,\n    imgsz=320,\n)\n";

/// Names and texts. The first is the config.
pub struct Form(pub Vec<(&'static str, String)>);

pub fn all() -> Vec<Form> {
    let own = |name, text: &str| (name, text.to_owned());
    let copy = |name, fixture| (name, fixture_text(fixture));
    let (cfg, base) = (
        copy("net.cfg", "darknet/detector.cfg"),
        copy("base.yaml", "detectron2/pyramid.yaml"),
    );
    let (v5, v7) = (
        copy("crates.yaml", "yolov5/crates.yaml"),
        copy("small.yaml", "yolov7/small.yaml"),
    );
    let (mask, hyp, data) = (
        copy("mask.py", "mmdet/mask.py"),
        own("hyp.yaml", HYP),
        own("birds.yaml", DATA),
    );
    let cells = json!({ "cells": [{ "cell_type": "code", "source": ["n = 8\n", "!yolo train model=yolov8n.pt batch={n}"] }] });
    let forms = [
        vec![cfg.clone()],
        vec![copy("blocks.cfg", "darknet/blocks.cfg")],
        vec![
            own(
                "dark.sh",
                "./darknet detector train obj.data \\\n  net.cfg\n",
            ),
            cfg,
        ],
        vec![v7.clone(), hyp.clone(), data.clone()],
        vec![v5.clone()],
        vec![own("opt.yaml", OPT), v5.clone()],
        vec![
            own(
                "v7.bat",
                "set B=8\npython train.py --cfg small.yaml ^\n  --hyp hyp.yaml --batch %B%\n",
            ),
            v7,
            hyp,
        ],
        vec![
            own(
                "v5.ps1",
                "$b = 8\npython train.py --cfg crates.yaml `\n  --weights '' --batch-size $b\n",
            ),
            v5,
        ],
        vec![copy("args.yaml", "ultralytics/args.yaml"), data],
        vec![own("called.py", CALLED)],
        vec![own("cells.ipynb", &format!("{cells:#}\n"))],
        vec![
            own(
                "child.yaml",
                "_BASE_: base.yaml\nMODEL:\n  ROI_HEADS:\n    NUM_CLASSES: 2\n",
            ),
            base.clone(),
        ],
        vec![copy("dumped.yaml", "detectron2/dumped.yaml")],
        vec![own("shared.yaml", SHARED)],
        vec![
            own(
                "d2.sh",
                "python tools/train_net.py --config-file base.yaml \\\n  SEED 1\n",
            ),
            base.clone(),
        ],
        vec![own("built.py", BUILT), base],
        vec![own("maskAL.yaml", MASKAL)],
        vec![copy("dump.py", "mmdet/dump.py")],
        vec![copy("cascade.py", "mmdet/cascade.py"), mask.clone()],
        vec![
            own(
                "mm.sh",
                "python tools/train.py mask.py \\\n  --work-dir work_dirs/first-try\n",
            ),
            mask,
        ],
        vec![copy("mono.py", "visualdet3d/mono.py")],
        vec![copy("stereo.py", "visualdet3d/stereo.py")],
    ];
    forms.map(Form).into()
}

pub fn named(config: &str) -> Form {
    all()
        .into_iter()
        .find(|form| form.config() == config)
        .unwrap()
}

impl Form {
    pub fn config(&self) -> &'static str {
        self.0[0].0
    }

    pub fn write(&self, oddity: Oddity) -> Scratch {
        let scratch = Scratch::new();
        self.0
            .iter()
            .for_each(|(name, text)| drop(scratch.write(name, oddity.of(name, text))));
        scratch
    }

    pub fn open(&self, scratch: &Scratch) -> Document {
        // Only a model file does not name its companions.
        let given = if self.config() == "small.yaml" {
            self.0.len()
        } else {
            1
        };
        let paths: Vec<_> = self.0[..given]
            .iter()
            .map(|(name, _)| scratch.path(name))
            .collect();
        Document::open(&paths).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Darknet cannot read carriage returns alone.
    pub fn takes(&self, oddity: Oddity) -> bool {
        oddity != Oddity::Cr || self.0.iter().all(|(name, _)| !name.ends_with(".cfg"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oddity {
    Clean,
    Mark,
    Crlf,
    Cr,
    /// As Windows PowerShell's `>` writes.
    Utf16,
    Legacy,
    TrailingBlanks,
}

pub const ODDITIES: [Oddity; 6] = [
    Oddity::Mark,
    Oddity::Crlf,
    Oddity::Cr,
    Oddity::Utf16,
    Oddity::Legacy,
    Oddity::TrailingBlanks,
];

impl Oddity {
    pub fn of(self, name: &str, text: &str) -> Vec<u8> {
        match self {
            Self::Clean => text.into(),
            Self::Mark => format!("\u{feff}{text}").into(),
            Self::Crlf => text.replace('\n', "\r\n").into(),
            Self::Cr => text.replace('\n', "\r").into(),
            Self::Utf16 => format!("\u{feff}{}", text.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            Self::Legacy if name.ends_with(".ipynb") => text.into(),
            Self::Legacy => {
                let mark: &[u8] = if name.ends_with(".bat") { b"rem" } else { b"#" };
                [mark, b" gr\xf6\xdfer \xc5\xfa\xb4\xce\n", text.as_bytes()].concat()
            }
            Self::TrailingBlanks => {
                let blanks = |line: &str| {
                    if line.ends_with(['\\', '^', '`']) {
                        ""
                    } else {
                        " \t"
                    }
                };
                text.lines()
                    .flat_map(|line| [line, blanks(line), "\n"])
                    .collect::<String>()
                    .into()
            }
        }
    }
}
