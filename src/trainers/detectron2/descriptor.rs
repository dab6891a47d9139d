//! What the rest of the program knows about Detectron2.

use crate::trainers::Trainer;

pub static DETECTRON2: Trainer = Trainer {
    id: "detectron2",
    name: "Detectron2",
    recognise: super::recognise,
    take: super::take,
};
