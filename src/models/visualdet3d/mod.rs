//! visualDet3D's anchor-based detectors, after `networks/detectors/yolomono3d_detector.py` and
//! `yolostereo3d_detector.py` at ad229f2.

mod anchors;
mod head;
mod loss;
mod stereo;

pub use anchors::Anchors;
pub use head::{Head, Predictions};
pub use loss::{detection_loss, disparity_loss, get_bboxes};
pub use stereo::DEPTH_CHANNELS;

use super::norm::Norm;
use super::resnet::ResNet;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

/// `cfg.detector.name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Yolo3D,
    GroundAwareYolo3D,
    Stereo3D,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Detector {
    pub kind: Kind,
    /// Has an output, or three for `Stereo3D`.
    pub backbone: ResNet,
    pub head: Head,
}

pub struct Outputs {
    pub predictions: Predictions,
    /// The disparity scores that `Stereo3D` adds while training.
    pub depth_output: Option<Tensor>,
    /// A local variable until the loss has been computed.
    _features: Tensor,
}

impl Detector {
    /// `images` holds the left batch, and for `Stereo3D` the right one too.
    pub fn forward(&self, m: Scope, images: &[Tensor]) -> Outputs {
        let core = m.child("core");
        let (features, depth_output) = if self.kind == Kind::Stereo3D {
            stereo::core(core, &self.backbone, Tensor::cat(images, 1))
        } else {
            let first = self
                .backbone
                .forward(core.child("backbone"), &images[0])
                .swap_remove(0);
            (first, None)
        };
        let predictions = self
            .head
            .forward(m.child("bbox_head"), self.kind, &features);
        Outputs {
            predictions,
            depth_output,
            _features: features,
        }
    }
}

fn conv(m: Scope, x: Tensor, channels: u64, kernel: u64) -> Tensor {
    x.conv2d(m, channels, ConvOptions::biased(Window::same(kernel, 1)))
}

fn norm(m: Scope, x: Tensor) -> Tensor {
    Norm::BATCH.forward(m.child("norm"), x)
}

/// With a ReLU that is not in place.
fn conv_bn_relu(m: Scope, x: Tensor, channels: u64, kernel: u64) -> Tensor {
    norm(m, conv(m, x, channels, kernel)).map(Operator::Relu)
}

/// ResNet's basic block, with as many channels as its input.
fn basic_block(m: Scope, x: Tensor) -> Tensor {
    let plain = ConvOptions::plain(Window::same(3, 1));
    let channels = x.shape()[1];
    let layer = |m, x: Tensor| norm(m, x.conv2d(m, channels, plain));
    let mut out = layer(m.child("conv1"), x.clone()).map_in_place(Operator::Relu);
    out = layer(m.child("conv2"), out);
    out.add_in_place(x).map_in_place(Operator::Relu)
}
