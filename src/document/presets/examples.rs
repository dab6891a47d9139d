//! The presets that ship inside the program. This table and the files in `presets/` are data.

use super::open;
use crate::config::Source;
use crate::document::Document;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    pub title: &'static str,
    pub description: &'static str,
    text: &'static str,
}

pub const EXAMPLES: &[Example] = &[
    Example {
        title: "Darknet with random=1",
        description: "A 608 × 608 detector that trains at far more than 608, on an RTX 2080 Ti",
        text: include_str!("../../../presets/darknet-random.yaml"),
    },
    Example {
        title: "YOLOv7 on crowded images",
        description: "Packed shop shelves make the OTA loss outgrow a Tesla T4",
        text: include_str!("../../../presets/yolov7-crowded.yaml"),
    },
    Example {
        title: "MaskAL at batch 1",
        description: "The batch cannot go lower, and smaller files are scaled back up, on a 6 GB laptop",
        text: include_str!("../../../presets/maskal-laptop.yaml"),
    },
    Example {
        title: "visualDet3D on a laptop",
        description: "A ResNet-101 monocular 3D detector at batch 8, on a 4 GB card",
        text: include_str!("../../../presets/visualdet3d-laptop.yaml"),
    },
    Example {
        title: "SOLO with 1,230 classes",
        description: "Training fits, and then evaluation asks for hundreds of GiB",
        text: include_str!("../../../presets/solo-lvis.yaml"),
    },
];

impl Example {
    pub fn open(&self) -> Result<Document> {
        open(&Source::new("example.yaml", self.text))
    }
}
