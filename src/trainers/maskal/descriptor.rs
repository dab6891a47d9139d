//! What the rest of the program knows about MaskAL.

use crate::trainers::Trainer;
use crate::trainers::detectron2::descriptor::DETECTRON2;

pub static MASKAL: Trainer = Trainer {
    id: "maskal",
    name: "MaskAL",
    built_on: Some(&DETECTRON2),
    recognise: super::recognise,
    packages: DETECTRON2.packages,
    margin: DETECTRON2.margin,
    ..Trainer::BLANK
};
