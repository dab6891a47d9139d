//! Networks, losses and post-processing, as plain functions on tensors. Each file names the source that it follows.

mod batch;
pub mod deformable;
pub mod detectron2;
pub mod mmdet;
pub mod norm;
pub mod resnet;
mod transformer;
pub mod vision;
pub mod visualdet3d;
pub mod yolo;

pub use batch::Batch;
