//! RetinaNet's head and focal loss (Lin et al., 2017), after `meta_arch/retinanet.py` and fvcore.

use super::layers::conv;
use super::{Pass, Work, anchors};
use crate::bytes::Bytes;
use crate::models::norm::Norm;
use crate::tensor::{DType, Operator, Reduction, Scope, Tensor};
use crate::timeline::Category;

#[derive(Clone, Debug, PartialEq)]
pub struct RetinaNet {
    /// Indexes the backbone's outputs. Not empty.
    pub in_features: Vec<usize>,
    pub convs: usize,
    pub norm: Option<Norm>,
    /// The number of anchors at each cell.
    pub anchors: u64,
    pub classes: u64,
    /// Whether the focal loss has an alpha.
    pub balanced: bool,
    pub iou_loss: bool,
    /// For each level.
    pub topk_candidates: u64,
}

impl RetinaNet {
    /// The few anchors that matching ignores are counted with the rest.
    pub(super) fn loss(&self, m: Scope, features: &[Tensor], pass: &Pass) -> Tensor {
        let torch = features[0].torch();
        let maps = self.head(m, features);
        let (logits, deltas) = self.per_anchor(&maps);
        let count = anchors::count(&logits);
        torch.counting_as(Category::Loss, || {
            let _anchors = torch.empty([count, 4], DType::F32);
            let [labels, _boxes] = anchors::label(torch, pass.batch.most, count, DType::I64, pass);
            (pass.enter)(Work::DenseLoss);
            let _stacked_labels = labels.empty_like();
            let rows = labels.shape().count();
            let _one_hot = torch.empty([rows, self.classes + 1], DType::I64);
            let valid = Tensor::cat(&logits, 1).copy_as([rows, self.classes]);
            let classification = self.focal_loss(valid.empty_like(), valid);
            classification + anchors::box_loss(&deltas, self.iou_loss)
        })
    }

    /// How many scores pass the threshold depends on the weights, so a level's worst case is taken: all of them.
    pub(super) fn infer(&self, m: Scope, features: &[Tensor]) {
        let torch = features[0].torch();
        let maps = self.head(m, features);
        let (logits, _deltas) = self.per_anchor(&maps);
        torch.counting_as(Category::Loss, || {
            let scores = logits[0].clone().select(0);
            let _passed_scores = scores.empty_like();
            let _passed_indices = torch.empty([scores.shape().count(), 2], DType::I64);
            let candidates = self.topk_candidates * logits.len() as u64;
            anchors::batched_nms(torch, candidates, self.classes);
        });
    }

    /// For each level, the class scores and the box deltas.
    fn head(&self, m: Scope, features: &[Tensor]) -> Vec<[Tensor; 2]> {
        let level = |&index: &usize| {
            let scores = self.subnet(m.child("cls_subnet"), &features[index], self.classes);
            let deltas = self.subnet(m.child("bbox_subnet"), &features[index], 4);
            [scores, deltas]
        };
        self.in_features.iter().map(level).collect()
    }

    /// It predicts so many `values` for each anchor.
    fn subnet(&self, m: Scope, features: &Tensor, values: u64) -> Tensor {
        let mut x = features.clone();
        for index in 0..self.convs {
            let m = m.item(index);
            // These convolutions keep their bias beside a norm.
            x = conv(m, x, features.shape()[1], 3, None);
            if let Some(norm) = self.norm {
                x = norm.forward(m.child("norm"), x);
            }
            // Each level has its own batch statistics. The shared scale comes after them and saves its operand.
            if self.norm == Some(Norm::BATCH) {
                x = x.empty_like().made_from(&[&x], &[&x], Bytes::ZERO);
            }
            x = x.map(Operator::Relu);
        }
        conv(m.child("predictor"), x, self.anchors * values, 3, None)
    }

    fn per_anchor(&self, maps: &[[Tensor; 2]]) -> (Vec<Tensor>, Vec<Tensor>) {
        let each = |part: usize, values| {
            maps.iter()
                .map(|level| anchors::per_anchor(&level[part], values))
                .collect()
        };
        (each(0, self.classes), each(1, 4))
    }

    /// `sigmoid_focal_loss_jit`. It is TorchScript, which frees a value after its last use.
    fn focal_loss(&self, targets: Tensor, inputs: Tensor) -> Tensor {
        let inputs = inputs.to(DType::F32);
        let targets = targets.to(DType::F32);
        let scaled = |x: &Tensor| x.clone().map(Operator::Scale);
        let p = inputs.clone().map(Operator::Sigmoid);
        let entropy = inputs
            .clone()
            .binary_cross_entropy(targets.clone(), Reduction::None);
        let p_t = p.clone() * targets.clone() + scaled(&p) * scaled(&targets);
        let mut loss = entropy * p_t.map(Operator::Scale).map(Operator::Pow);
        if self.balanced {
            loss = (scaled(&targets) + scaled(&targets).map(Operator::Scale)) * loss;
        }
        loss.reduce(Operator::Sum, None)
    }
}
