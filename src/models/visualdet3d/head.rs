//! The heads of `networks/heads/detection_3d_head.py`, and `networks/lib/look_ground.py`.

use super::{Kind, basic_block, conv, conv_bn_relu, norm};
use crate::bytes::Bytes;
use crate::models::deformable::Deformable;
use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor, Window};

/// `layer_cfg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub num_anchors: u64,
    pub num_cls_output: u64,
    pub num_reg_output: u64,
    pub cls_feature_size: u64,
    pub reg_feature_size: u64,
}

/// Both are (batch, anchors, outputs).
pub struct Predictions {
    pub cls: Tensor,
    pub reg: Tensor,
}

impl Head {
    pub(super) fn forward(self, m: Scope, kind: Kind, features: &Tensor) -> Predictions {
        Predictions {
            cls: self.classify(m.child("cls_feature_extraction"), features),
            reg: self.regress(m.child("reg_feature_extraction"), kind, features),
        }
    }

    fn classify(self, m: Scope, features: &Tensor) -> Tensor {
        let mut x = features.clone();
        for index in 0..2 {
            x = conv(m.item(index), x, self.cls_feature_size, 3);
            x = dropout2d(m, x).map_in_place(Operator::Relu);
        }
        self.predict(m.item(2), x, self.num_cls_output)
    }

    fn regress(self, m: Scope, kind: Kind, features: &Tensor) -> Tensor {
        let first = m.item(0);
        let second = m.item(1);
        let width = self.reg_feature_size;
        let norm_relu = |m, x| norm(m, x).map_in_place(Operator::Relu);
        let hidden = match kind {
            Kind::Yolo3D => {
                let deformable = Deformable {
                    modulated: true,
                    groups: 1,
                };
                let options = ConvOptions::biased(Window::same(3, 1));
                let x = norm_relu(
                    first,
                    deformable.conv2d(first, features.clone(), width, options),
                );
                norm_relu(second, conv(second, x, width, 3))
            }
            Kind::GroundAwareYolo3D => {
                let sampled = look_ground(m.child("look_ground"), features);
                let x = conv_bn_relu(first, sampled, width, 3);
                norm_relu(second, conv(second, x, width, 3))
            }
            Kind::Stereo3D => {
                let x = conv_bn_relu(first, features.clone(), width, 3);
                basic_block(second, x).map(Operator::Relu)
            }
        };
        self.predict(m.item(2), hidden, self.num_reg_output)
    }

    /// The last convolution, and `AnchorFlatten`.
    fn predict(self, m: Scope, x: Tensor, outputs: u64) -> Tensor {
        let map = conv(m, x, self.num_anchors * outputs, 3);
        let batch = map.shape()[0];
        let anchors = map.shape().without(0).count() / outputs;
        map.permute(&[0, 2, 3, 1])
            .contiguous()
            .reshape([batch, anchors, outputs])
    }
}

/// `nn.Dropout2d` multiplies by one value a channel.
fn dropout2d(m: Scope, x: Tensor) -> Tensor {
    if !m.is_training() {
        return x;
    }
    let noise = x.torch().empty(x.shape().with(2, 1).with(3, 1), DType::F32);
    x * noise
}

/// Samples the features, with a channel of prior disparity, below each cell.
fn look_ground(m: Scope, x: &Tensor) -> Tensor {
    let torch = x.torch();
    let shape = x.shape();
    let disp = conv(m.child("disp_create"), x.clone(), 1, 3).map(Operator::Tanh);
    let flow_field = disp.fused([shape[0], shape[2], shape[3], 2], 0);
    let features = Tensor::cat(&[torch.empty(shape.with(1, 1), DType::F32), x.clone()], 1);
    // `grid_sample`.
    let operands = [&features, &flow_field];
    let output = features
        .empty_like()
        .made_from(&operands, &operands, Bytes::ZERO);
    let extracted = conv(m.child("extract"), output.clone(), shape[1], 1);
    (x.clone() + extracted * m.parameter("alpha", [1])).map(Operator::Relu)
}
