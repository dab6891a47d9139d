//! A detector's `extract_feat`: its backbone, then its necks.

use super::{Advice, Backbone, DenseHead, Neck, Outs, registry};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Scope, Tensor};

pub(super) struct Extractor {
    backbone: Box<dyn Backbone>,
    necks: Vec<Box<dyn Neck>>,
}

impl Extractor {
    pub fn read(model: &Node) -> Result<Self> {
        let backbone = registry::backbone(&model.get("backbone")?)?;
        let necks = model
            .find("neck")?
            .map_or_else(Vec::new, |necks| necks.one_or_many());
        Ok(Self {
            backbone,
            necks: necks.iter().map(registry::neck).collect::<Result<_>>()?,
        })
    }

    pub fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        let maps = self.backbone.forward(m.child("backbone"), images);
        self.necks
            .iter()
            .enumerate()
            .fold(maps, |maps, (index, neck)| {
                neck.forward(m.child("neck").among(index, self.necks.len()), &maps)
            })
    }

    /// The features, which live until the head is done, and its output. `None` after a refusal.
    pub fn with_head(
        &self,
        m: Scope,
        images: &Tensor,
        (name, head): (&'static str, &dyn DenseHead),
    ) -> Option<(Vec<Tensor>, Outs)> {
        let is_sound = || !images.torch().has_fault();
        let x = Some(self.forward(m, images)).filter(|_| is_sound())?;
        let outs = head.forward(m.child(name), &x);
        is_sound().then_some((x, outs))
    }

    pub fn advise(&self, advice: &mut Advice) {
        self.backbone.advise(advice);
        self.necks.iter().for_each(|neck| neck.advise(advice));
    }
}
