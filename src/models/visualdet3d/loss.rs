//! `loss` and `get_bboxes` of `networks/heads/detection_3d_head.py`, and `networks/lib/disparity_loss`.

use super::{Anchors, Predictions};
use crate::bytes::Bytes;
use crate::models::Batch;
use crate::models::vision::nms;
use crate::tensor::{DType, Operator, Shape, Tensor};

/// `SigmoidFocalLoss` saves eight tensors of its input's shape, and three masks of one byte a value.
const FOCAL_SAVED: u64 = 9;
/// `calc_iou` holds `iw`, `ih`, `ua`, `intersection` and its result.
const IOU_MATRICES: usize = 5;

/// A loop over the images. Each leaves only what its focal loss saves, so all but the last are taken as one.
pub fn detection_loss(
    Predictions { cls, reg }: &Predictions,
    anchors: &Anchors,
    batch: Batch,
) -> Tensor {
    let torch = cls.torch();
    let count = anchors.count();
    let _useful = anchors.useful_mask(batch.images);
    let scores = Shape::from([count, anchors.classes(), FOCAL_SAVED]);
    let mut losses = Vec::new();
    if batch.images > 1 {
        losses.push(
            cls.clone()
                .fused(Shape::SCALAR, scores.inserting(0, batch.images - 1).count()),
        );
        losses.push(reg.clone().fused(Shape::SCALAR, 0));
    }

    // The last image: its useful anchors and their predictions, `_assign`, and the two losses.
    let _selected = [&anchors.boxes, &anchors.mean_std].map(Tensor::empty_like);
    let [reg_pred, cls_score] = [reg, cls].map(|all| {
        let image = all.clone().select(0);
        image.empty_like().made_from(&[&image], &[], Bytes::ZERO)
    });
    let _assignment = [DType::I64, DType::F32, DType::I64].map(|dtype| torch.empty([count], dtype));
    drop([(); IOU_MATRICES].map(|()| torch.empty([count, batch.most], DType::F32)));
    let _negative_indices = torch.empty([count], DType::I64);
    let _negative_boxes = anchors.boxes.empty_like();
    losses.push(reg_pred.clone().fused(Shape::SCALAR, 0));
    losses.push(cls_score.clone().fused(Shape::SCALAR, scores.count()));
    Tensor::stack(&losses, 0).reduce(Operator::Mean, None)
}

/// `StereoFocalLoss`, against a Laplace distribution around each pixel's true disparity.
pub fn disparity_loss(cost: &Tensor) -> Tensor {
    let mask = cost.torch().empty(cost.shape().with(1, 1), DType::F32);
    let index = cost.empty_like();
    let probability = index
        .clone()
        .map(Operator::Abs)
        .map(Operator::Scale)
        .softmax();
    let truth = (probability.clone() * mask.clone()).map(Operator::Shift);
    drop((index, probability));
    let estimate = cost.clone().log_softmax();
    let weight = truth.clone().map(Operator::Scale).map(Operator::Pow);
    (truth * estimate * weight * mask)
        .reduce(Operator::Sum, Some(1))
        .reduce(Operator::Mean, None)
}

/// Decodes one image, in which `candidates` anchors score above `score_thr`.
pub fn get_bboxes(Predictions { cls, reg }: &Predictions, anchors: &Anchors, candidates: u64) {
    let _useful = anchors.useful_mask(1);
    let _scores = cls.clone().map(Operator::Sigmoid);
    let useful = [&anchors.boxes, cls, reg, &anchors.mean_std].map(Tensor::empty_like);
    let values = useful
        .iter()
        .map(|tensor| tensor.shape().count() / anchors.count())
        .sum();
    let _confident = cls.torch().empty([candidates, values], DType::F32);
    drop(useful);
    // `_decode` holds about two values for each that it reads.
    drop(cls.torch().empty([candidates, values, 2], DType::F32));
    nms(cls.torch(), candidates);
}
