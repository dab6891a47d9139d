//! What the rest of the program knows about YOLOv5 and YOLOv7.

use crate::trainers::Trainer;

pub static YOLOV5: Trainer = Trainer {
    id: "yolov5",
    name: "YOLOv5",
    recognise: super::recognise,
    take: super::take,
};

/// `YOLOV5` opens its files too, since only their content tells the two apart.
pub static YOLOV7: Trainer = Trainer {
    id: "yolov7",
    name: "YOLOv7",
    ..Trainer::BLANK
};
