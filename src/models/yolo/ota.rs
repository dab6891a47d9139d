//! `ComputeLossOTA.build_targets`: for each image, the cost of every label against every candidate prediction.
//!
//! It runs with autograd on, and its Python variables outlive the loop's turn. So while one image builds its
//! labels × candidates × classes blocks, the graph of the image before still holds six of its own.

use crate::models::Batch;
use crate::tensor::{DType, Operator, Reduction, Tensor};

/// The loop's variables that are large enough to matter.
#[derive(Default)]
struct Variables {
    pair_wise_iou: Option<Tensor>,
    pair_wise_iou_loss: Option<Tensor>,
    gt_cls_per_image: Option<Tensor>,
    y: Option<Tensor>,
    pair_wise_cls_loss: Option<Tensor>,
    cost: Option<Tensor>,
    matching_matrix: Option<Tensor>,
}

/// `per_label` is the number of candidates that a label has at each level.
pub(super) fn assign(predictions: &[Tensor], per_label: &[f64], batch: Batch) {
    // Further images repeat what the second does.
    let last_two = batch.with_images(batch.images.min(2));
    let mut variables = Variables::default();
    for count in last_two.objects_by_image() {
        let candidates: Vec<u64> = per_label
            .iter()
            .map(|share| (share * count as f64).round() as u64)
            .collect();
        if candidates.iter().any(|&count| count > 0) {
            assign_image(predictions, &candidates, count, &mut variables);
        }
    }
}

fn assign_image(predictions: &[Tensor], candidates: &[u64], labels: u64, kept: &mut Variables) {
    let torch = predictions[0].torch();
    let classes = predictions[0].shape()[4] - 5;
    let pick = |(level, &count): (&Tensor, &u64)| {
        level.clone().index(&torch.empty([4, count], DType::I64))
    };
    let picked: Vec<Tensor> = predictions.iter().zip(candidates).map(pick).collect();
    let columns = |count| {
        let levels: Vec<_> = picked
            .iter()
            .map(|rows| rows.clone().narrow(1, count))
            .collect();
        Tensor::cat(&levels, 0)
    };
    let boxes = columns(4).to(DType::F32);
    let p_obj = columns(1);
    let p_cls = columns(classes);
    drop(picked);

    let iou = kept
        .pair_wise_iou
        .insert(box_iou(torch.empty([labels, 4], DType::F32), boxes))
        .clone();
    // `-torch.log(pair_wise_iou + 1e-8)`.
    let iou_loss = iou
        .map(Operator::Shift)
        .map(Operator::Log)
        .map(Operator::Scale);
    let iou_loss = kept.pair_wise_iou_loss.insert(iou_loss).clone();

    let truth = kept
        .gt_cls_per_image
        .insert(torch.empty([labels, p_cls.shape()[0], classes], DType::F32))
        .clone();
    let for_each_label = |x: Tensor| {
        x.unsqueeze(0)
            .repeat(0, labels)
            .map_in_place(Operator::Sigmoid)
    };
    let scores = for_each_label(p_cls.clone().to(DType::F32)) * for_each_label(p_obj);
    let y = kept.y.insert(scores.map_in_place(Operator::Sqrt)).clone();
    // `torch.log(y / (1 - y))`.
    let logits = (y.clone() / y.map(Operator::Scale)).map(Operator::Log);
    let class_loss = logits
        .binary_cross_entropy(truth, Reduction::None)
        .reduce(Operator::Sum, Some(2));
    let class_loss = kept.pair_wise_cls_loss.insert(class_loss).clone();

    let cost = kept.cost.insert(class_loss + iou_loss.map(Operator::Scale));
    kept.matching_matrix = Some(cost.empty_like());
}

/// `box_iou` of `utils/general.py`: every box of `first` against every box of `second`.
fn box_iou(first: Tensor, second: Tensor) -> Tensor {
    let corner = |operator| {
        first
            .clone()
            .narrow(1, 2)
            .unsqueeze(1)
            .zip(operator, second.clone().narrow(1, 2))
    };
    let inter = (corner(Operator::Minimum) - corner(Operator::Maximum))
        .map(Operator::Clamp)
        .reduce(Operator::Prod, Some(2));
    let areas = first.clone().narrow(1, 1) + second.clone().select(1);
    inter.clone() / (areas - inter)
}
