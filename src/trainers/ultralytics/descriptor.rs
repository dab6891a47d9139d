//! What the rest of the program knows about Ultralytics.

use crate::trainers::Trainer;

pub static ULTRALYTICS: Trainer = Trainer {
    id: "ultralytics",
    name: "Ultralytics",
    recognise: super::recognise,
    take: super::take,
};
