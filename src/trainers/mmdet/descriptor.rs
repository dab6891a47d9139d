//! What the rest of the program knows about MMDetection.

use crate::trainers::Trainer;

pub static MMDETECTION: Trainer = Trainer {
    id: "mmdet",
    name: "MMDetection",
    recognise: super::recognise,
    take: super::take,
};
