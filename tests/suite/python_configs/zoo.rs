//! A small tree of MMDetection configs in a scratch folder, and changes to write into them.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use vramtune::config::{Source, Value};
use vramtune::error::Result;
use vramtune::trainers::mmdet::config::Config;

use crate::python_configs::changes;

pub const NET: &str = "model = dict(
    type='Toy',
    backbone=dict(type='ResNet', depth=50),
    neck=None,
    heads=[dict(num_classes=80), dict(num_classes=80)])
";
const DATA_3: &str = "root = 'data/'
train_pipeline = [dict(type='Load'), dict(type='Resize', scale=(1333, 800))]
train_dataloader = dict(batch_size=2, dataset=dict(type='Crates', pipeline=train_pipeline))
";
const DATA_2: &str =
    "train_pipeline = [dict(type='Load'), dict(type='Resize', img_scale=(1333, 800))]
data = dict(samples_per_gpu=2, train=dict(type='Crates', pipeline=train_pipeline))
";
const THREE: &str = "_base_ = ['../bases/net.py', '../bases/data3.py']\n";
const TWO: &str = "_base_ = ['../bases/net.py', '../bases/data2.py']\n";
const LAZY: &str = "from mmengine.config import read_base
with read_base():
    from ..bases.net import *
    from ..bases.data3 import *
";

/// A child's first lines, its other lines, the changes, and what those other lines become.
pub const WRITES: &[(&str, &str, &[&str], &str)] = &[
    (
        THREE,
        "",
        &["train_dataloader.batch_size=4"],
        "train_dataloader = dict(batch_size=4)\n",
    ),
    (
        THREE,
        "size = 8\ntrain_dataloader = dict(batch_size=size)\n",
        &["train_dataloader.batch_size=4"],
        "size = 4\ntrain_dataloader = dict(batch_size=size)\n",
    ),
    (
        THREE,
        "model = dict(\n    type='Toy',\n    backbone=dict(depth=101))  # deeper\n",
        &[
            "model.backbone.with_cp=True",
            "model.test_cfg.score_thr=0.05",
        ],
        "model = dict(\n    type='Toy',\n    test_cfg=dict(score_thr=0.05),\n    \
         backbone=dict(depth=101, with_cp=True))  # deeper\n",
    ),
    (
        THREE,
        "",
        &["train_dataloader.dataset.pipeline.1.scale=(640, 384)"],
        "_base_.train_dataloader.dataset.pipeline[1].scale = (640, 384)\n",
    ),
    (
        THREE,
        "train_dataloader = dict(dataset=dict(pipeline={{_base_.train_pipeline}}))\n",
        &["train_dataloader.dataset.pipeline.1.scale=(640, 384)"],
        "train_dataloader = dict(dataset=dict(pipeline={{_base_.train_pipeline}}))\n\
         train_dataloader['dataset']['pipeline'] = [dict(type='Load'), dict(type='Resize', scale=(640, 384))]\n",
    ),
    (
        THREE,
        "",
        &["model.backbone=dict(type='VGG')"],
        "model = dict(backbone=dict(_delete_=True, type='VGG'))\n",
    ),
    (
        THREE,
        "n = 5\nmodel = dict(heads=[dict(num_classes=n), {'num_classes': n}], m=n)\n",
        &["model.heads.0.num_classes=3", "model.heads.1.num_classes=4"],
        "n = 5\nmodel = dict(heads=[dict(num_classes=3), {'num_classes': 4}], m=n)\n",
    ),
    (
        THREE,
        "",
        &["model.neck.type=FPN"],
        "model = dict(neck=dict(_delete_=True, type='FPN'))\n",
    ),
    (
        TWO,
        "",
        &[
            "model.heads.0.num_classes=3",
            "model.heads.1.num_classes=3",
            "fp16.loss_scale=512.0",
        ],
        "model = dict(heads=[dict(num_classes=3), dict(num_classes=3)])\nfp16 = dict(loss_scale=512.0)\n",
    ),
    (
        TWO,
        "data = {'samples_per_gpu': 4}\n",
        &["data.train.pipeline.1.img_scale=(640, 384)"],
        "data = {'samples_per_gpu': 4,\n    \
         'train': dict(pipeline=[dict(type='Load'), dict(type='Resize', img_scale=(640, 384))])}\n",
    ),
    (
        LAZY,
        "model.update(backbone=dict(depth=101))\n",
        &[
            "model.backbone.depth=18",
            "train_dataloader.dataset.pipeline.1.scale=(640, 384)",
        ],
        "model.update(backbone=dict(depth=18))\ntrain_dataloader.dataset.pipeline[1].scale = (640, 384)\n",
    ),
];

pub fn changed(config: &Config, settings: &[&str]) -> Value {
    changes(settings)
        .into_iter()
        .fold(config.tree().clone(), |tree, (path, new)| {
            tree.with(&path, new).unwrap()
        })
}

pub fn assert_same_run(tree: &Value, wanted: &Value) {
    for name in ["model", "train_dataloader", "data", "fp16"] {
        assert!(tree.at(name) == wanted.at(name), "{tree}\nis not\n{wanted}");
    }
}

pub struct Zoo(tempfile::TempDir);

impl Zoo {
    pub fn new() -> Self {
        let zoo = Self(tempfile::tempdir().unwrap());
        for (name, text) in [
            ("bases/net.py", NET),
            ("bases/data3.py", DATA_3),
            ("bases/data2.py", DATA_2),
        ] {
            zoo.add(name, text);
        }
        zoo
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn add(&self, name: &str, text: &str) -> Arc<Source> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        Arc::new(Source::new(path, text))
    }

    pub fn load(&self, text: &str) -> Result<Config> {
        Config::load(&self.add("mine/child.py", text), &[])
    }

    pub fn load_3(&self, text: &str) -> Result<Config> {
        self.load(&[THREE, text].concat())
    }
}
