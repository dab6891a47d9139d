//! What Darknet, the CSP backbones and MobileNetV2 share: a row of stages, of which the first ones may be frozen.

use super::conv_module::ConvModule;
use crate::models::norm::Norm;
use crate::tensor::{Scope, Tensor};

/// The stem is stage 0.
pub struct Stages {
    pub count: usize,
    pub stem_name: &'static str,
    /// The modules of the other stages have this name, followed by their number.
    pub stage_name: &'static str,
    /// The stages whose outputs the backbone returns.
    pub outputs: Vec<u64>,
    /// How many stages are frozen.
    pub frozen: usize,
    pub conv: ConvModule,
    pub norm_eval: bool,
}

impl Stages {
    /// `stage` runs one stage. It gets the stage's number, and the module that the stage is built from.
    pub(super) fn forward(
        &self,
        m: Scope,
        images: &Tensor,
        stage: impl Fn(Scope, usize, ConvModule, Tensor) -> Tensor,
    ) -> Vec<Tensor> {
        let mut x = images.clone();
        let mut outs = Vec::new();
        for index in 0..self.count {
            let is_frozen = index < self.frozen;
            let mut conv = self.conv;
            if let Some(Norm::Batch { eval, .. }) = &mut conv.norm {
                *eval = is_frozen || self.norm_eval;
            }
            let scope = if index == 0 {
                m.child(self.stem_name)
            } else {
                m.numbered(self.stage_name, index)
            };
            x = stage(scope.frozen_if(is_frozen), index, conv, x.clone());
            if self.outputs.contains(&(index as u64)) {
                outs.push(x.clone());
            }
        }
        outs
    }
}
