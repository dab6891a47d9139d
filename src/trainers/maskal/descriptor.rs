//! What the rest of the program knows about MaskAL.

use crate::trainers::Trainer;

pub static MASKAL: Trainer = Trainer {
    id: "maskal",
    name: "MaskAL",
    recognise: super::recognise,
    ..Trainer::BLANK
};
