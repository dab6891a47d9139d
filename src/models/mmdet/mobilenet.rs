//! `MobileNetV2` (Sandler et al., 2018).

use super::conv_module::ConvModule;
use super::csp::factor;
use super::keys::only;
use super::stages::{self, Layout, Stages};
use super::{Advice, Backbone, Lever, Part};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Scope, Tensor, Window};

/// (expansion, channels, blocks, stride) of each stage between the stem and the last convolution.
const STAGES: [(u64, f64, usize, u64); 7] = [
    (1, 16., 1, 1),
    (6, 24., 2, 2),
    (6, 32., 3, 2),
    (6, 64., 4, 2),
    (6, 96., 3, 1),
    (6, 160., 3, 2),
    (6, 320., 1, 1),
];

struct MobileNet {
    stages: Stages,
    widen_factor: f64,
    with_cp: bool,
    with_cp_path: String,
}

pub(super) fn read(node: &Node) -> Result<Box<dyn Backbone>> {
    only(node, &format!("{} widen_factor with_cp", stages::KEYS))?;
    let layout = Layout {
        names: ["conv1", "layer"],
        count: STAGES.len() + 2,
        first_output: 1,
        freezing_stem: 0,
        out_indices: &[1, 2, 4, 7],
        conv: ConvModule::SILU,
        norm_eval: false,
    };
    Ok(Box::new(MobileNet {
        stages: Stages::read(node, layout)?,
        widen_factor: factor(node, "widen_factor", 1.0)?,
        with_cp: node.flag_or("with_cp", false)?,
        with_cp_path: node.key_of("with_cp"),
    }))
}

impl MobileNet {
    /// `make_divisible`: the nearest multiple of 8 that loses at most a tenth.
    fn widened(&self, channels: f64) -> u64 {
        let exact = channels * self.widen_factor;
        let nearest = ((exact + 4.0) as u64 / 8 * 8).max(8);
        if (nearest as f64) < 0.9 * exact {
            nearest + 8
        } else {
            nearest
        }
    }
}

impl Part for MobileNet {
    fn advise(&self, advice: &mut Advice) {
        advice
            .levers
            .push(Lever::with_cp(self.with_cp_path.clone(), self.with_cp));
        advice.frozen = Some(self.stages.freezing.clone());
    }
}

impl Backbone for MobileNet {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        self.stages.forward(m, images, |m, stage, conv, x| {
            if stage == 0 {
                return conv.forward(m, x, self.widened(32.0), Window::same(3, 2));
            }
            let Some(&(expansion, channels, blocks, stride)) = STAGES.get(stage - 1) else {
                return conv.pointwise(m, x, (1280.0 * self.widen_factor.max(1.0)) as u64);
            };
            (0..blocks).fold(x, |x, index| {
                let (channels, stride) =
                    (self.widened(channels), if index == 0 { stride } else { 1 });
                let block =
                    move |m: Scope, x| inverted_residual(m, x, conv, [expansion, channels, stride]);
                if self.with_cp {
                    m.item(index).checkpoint(x, block)
                } else {
                    block(m.item(index), x)
                }
            })
        })
    }
}

fn inverted_residual(
    m: Scope,
    x: Tensor,
    conv: ConvModule,
    [expansion, channels, stride]: [u64; 3],
) -> Tensor {
    let mut out = x.clone();
    if expansion > 1 {
        out = conv.pointwise(m.child("expand_conv"), out, x.shape()[1] * expansion);
    }
    out = conv.depthwise(m.child("depthwise_conv"), out, Window::same(3, stride));
    out = ConvModule {
        activation: None,
        ..conv
    }
    .pointwise(m.child("linear_conv"), out, channels);
    if stride == 1 && x.shape()[1] == channels {
        x + out
    } else {
        out
    }
}
