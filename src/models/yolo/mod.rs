//! The networks and losses of YOLOv5 at 5081342, YOLOv7 at a207844 and Ultralytics 8.4.190.

mod arguments;
mod block;
mod blocks;
mod catalogue;
mod free_head;
mod head;
mod loss;
mod mask_format;
mod mask_loss;
mod matching;
mod network;
mod nms;
mod ota;
pub mod releases;
mod rtdetr;
mod task_aligned;

pub use arguments::{Activation, Arguments, Dialect, Style};
pub use block::{Block, Parameter};
pub use free_head::{Branch, Dense, FreeHead, Output, Task, log_prob};
pub use head::{Anchors, Head, HeadKind, Masks};
pub use loss::Criterion;
pub use mask_format::MaskFormat;
pub use mask_loss::TrueMasks;
pub use matching::fitted_anchors;
pub use network::{Fault, Layer, Network, layer};
pub use nms::non_max_suppression;
pub use rtdetr::{Decoder, Queries};
pub use task_aligned::{Detections, Objective, Retry};
