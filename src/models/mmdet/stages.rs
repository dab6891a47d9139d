//! What Darknet, the CSP backbones and MobileNetV2 share: a row of stages, frozen from the front.

use super::FrozenStages;
use super::conv_module::ConvModule;
use crate::config::Node;
use crate::error::Result;
use crate::models::norm::Norm;
use crate::tensor::{Scope, Tensor};

pub(super) const KEYS: &str = "out_indices frozen_stages conv_cfg norm_cfg act_cfg norm_eval";
/// MobileNetV2 cannot freeze its last convolution.
const MOST_FROZEN: i64 = 7;

/// How one backbone counts its stages, and its defaults.
pub(super) struct Layout {
    /// With the stem.
    pub count: usize,
    /// The stem's, and the one that the other stages have before their numbers.
    pub names: [&'static str; 2],
    /// The stage that `out_indices` calls 0.
    pub first_output: u64,
    /// The value of `frozen_stages` that freezes the stem alone.
    pub freezing_stem: i64,
    pub out_indices: &'static [u64],
    pub conv: ConvModule,
    pub norm_eval: bool,
}

pub(super) struct Stages {
    layout: Layout,
    outputs: Vec<u64>,
    frozen: i64,
    pub freezing: FrozenStages,
}

impl Stages {
    pub fn read(node: &Node, defaults: Layout) -> Result<Self> {
        let outputs = node.wholes_or("out_indices", defaults.out_indices)?;
        let last = defaults.count as u64 - 1 - defaults.first_output;
        if outputs.is_empty() || outputs.iter().any(|&index| index > last) {
            return Err(node.error(
                "has no such `out_indices`",
                format!("List stages from 0 to {last}"),
            ));
        }
        let frozen_stages = node.integer_or("frozen_stages", -1)?;
        Ok(Self {
            outputs: outputs
                .iter()
                .map(|index| index + defaults.first_output)
                .collect(),
            frozen: frozen_stages + 1 - defaults.freezing_stem,
            freezing: FrozenStages {
                path: node.key_of("frozen_stages"),
                stem: defaults.freezing_stem,
                stages: (defaults.count as i64 - 1).min(MOST_FROZEN),
                current: frozen_stages,
            },
            layout: Layout {
                conv: defaults.conv.configured(node)?,
                norm_eval: node.flag_or("norm_eval", defaults.norm_eval)?,
                ..defaults
            },
        })
    }

    /// `stage` takes its number, which is 0 for the stem, and the module that it is built from.
    pub fn forward(
        &self,
        m: Scope,
        images: &Tensor,
        stage: impl Fn(Scope, usize, ConvModule, Tensor) -> Tensor,
    ) -> Vec<Tensor> {
        let (mut x, mut outs) = (images.clone(), Vec::new());
        for index in 0..self.layout.count {
            let (is_frozen, mut conv) = ((index as i64) < self.frozen, self.layout.conv);
            if let Some(Norm::Batch { eval, .. }) = &mut conv.norm {
                *eval = is_frozen || self.layout.norm_eval;
            }
            let [stem, later] = self.layout.names;
            let m = if index == 0 {
                m.child(stem)
            } else {
                m.numbered(later, index)
            };
            x = stage(m.frozen_if(is_frozen), index, conv, x.clone());
            if self.outputs.contains(&(index as u64)) {
                outs.push(x.clone());
            }
        }
        outs
    }
}
