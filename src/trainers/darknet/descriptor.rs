//! What the rest of the program knows about Darknet.

use crate::trainers::Trainer;

pub static DARKNET: Trainer = Trainer {
    id: "darknet",
    name: "Darknet",
    recognise: super::recognise,
    take: super::take,
};
