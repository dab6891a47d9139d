//! What the rest of the program knows about visualDet3D.

use crate::trainers::Trainer;

pub static VISUALDET3D: Trainer = Trainer {
    id: "visualdet3d",
    name: "visualDet3D",
    recognise: super::recognise,
    ..Trainer::BLANK
};
