//! What the rest of the program knows about MaskAL.

use crate::trainers::detectron2::descriptor::DETECTRON2;
use crate::trainers::{Language, Trainer};

pub static MASKAL: Trainer = Trainer {
    id: "maskal",
    name: "MaskAL",
    config_language: Language::Yaml,
    built_on: Some(&DETECTRON2),
    recognise: super::recognise,
    packages: DETECTRON2.packages,
    margin: DETECTRON2.margin,
    ..Trainer::BLANK
};
