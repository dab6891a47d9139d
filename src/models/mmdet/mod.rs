//! The models of MMDetection 2.28 and 3.3, built from a config's `model`. `registry` lists them by `type`.
//!
//! A part is read once into a plain struct. Its parameters come into being when the loss first runs, on the CPU.

mod advice;
mod anchor_head;
mod anchors;
mod assigner;
mod batch;
mod bbox_head;
mod blocks;
mod conv_module;
mod csp;
mod darknet;
mod dense;
mod detr;
mod extractor;
mod fpn;
mod keys;
mod losses;
mod mask_head;
mod mobilenet;
mod objects;
mod post_process;
mod registry;
mod resnet;
mod roi_head;
mod rpn_head;
mod score_thr;
mod single_stage;
mod solo;
mod ssd_vgg;
mod stages;
mod swin;
mod two_stage;

pub use advice::{Advice, FrozenStages, Lever, Remark, Tradeoff};
pub use batch::{Batch, Masks, Release};
pub use registry::detector;

use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Scope, Tensor};

/// What every part of a model can do.
pub trait Part: Send + Sync {
    /// Adds what a user should know about it, and its keys that save memory.
    fn advise(&self, _advice: &mut Advice) {}
}

pub trait Detector: Part {
    /// The forward pass and the sum of the losses.
    fn loss(&self, m: Scope, images: &Tensor, batch: &Batch) -> Tensor;

    fn predict(&self, m: Scope, images: &Tensor, batch: &Batch);
}

trait Backbone: Part {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor>;
}

trait Neck: Part {
    /// Refuses, on the `Torch`, levels other than those that it was configured for.
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor>;
}

/// Python's `outs`: for each kind of prediction, a tensor a level.
type Outs = Vec<Vec<Tensor>>;

trait DenseHead: Part {
    /// `x` has at least one level. `Scope::is_training` tells training from evaluation.
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs;

    /// The sum of its losses. Not called if `forward` refused its input.
    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor;

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch);
}

/// The `train_cfg` and `test_cfg` that a detector hands to a head.
#[derive(Clone)]
struct Cfgs<'a> {
    train: Option<Node<'a>>,
    test: Option<Node<'a>>,
}

impl<'a> Cfgs<'a> {
    /// Those of one head of a two-stage detector.
    fn of(&self, key: &str) -> Result<Self> {
        let part = |cfg: &Option<Node<'a>>| cfg.as_ref().map_or(Ok(None), |cfg| cfg.find(key));
        Ok(Self {
            train: part(&self.train)?,
            test: part(&self.test)?,
        })
    }

    /// `train_cfg`, for a `head` that cannot train without it.
    fn training(&self, head: &Node) -> Result<&Node<'a>> {
        self.train
            .as_ref()
            .ok_or_else(|| head.error("has no `train_cfg`", "Set `model.train_cfg` in the config"))
    }
}
