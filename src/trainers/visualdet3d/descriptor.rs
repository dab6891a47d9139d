//! What the rest of the program knows about visualDet3D.

use crate::trainers::{Language, Trainer};

pub static VISUALDET3D: Trainer = Trainer {
    id: "visualdet3d",
    name: "visualDet3D",
    config_language: Language::Python,
    config_extensions: &["py"],
    recognise: super::recognise,
    ..Trainer::BLANK
};
