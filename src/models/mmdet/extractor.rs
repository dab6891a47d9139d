//! A detector's `extract_feat`: its backbone, then its necks.

use super::{Backbone, DenseHead, Neck, Outs};
use crate::tensor::{Scope, Tensor};

pub struct Extractor {
    pub backbone: Box<dyn Backbone>,
    pub necks: Vec<Box<dyn Neck>>,
}

impl Extractor {
    pub(super) fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        let mut maps = self.backbone.forward(m.child("backbone"), images);
        for (index, neck) in self.necks.iter().enumerate() {
            maps = neck.forward(m.child("neck").among(index, self.necks.len()), &maps);
        }
        maps
    }

    /// Returns the features, which must live until the head is done, and the head's output. `None` follows a fault.
    pub(super) fn with_head(
        &self,
        m: Scope,
        images: &Tensor,
        head_name: &'static str,
        head: &dyn DenseHead,
    ) -> Option<(Vec<Tensor>, Outs)> {
        let x = self.forward(m, images);
        if images.torch().has_fault() {
            return None;
        }
        let outs = head.forward(m.child(head_name), &x);
        if images.torch().has_fault() {
            return None;
        }
        Some((x, outs))
    }
}
