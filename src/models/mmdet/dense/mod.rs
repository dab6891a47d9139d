//! The heads of single-stage detectors, each in its own file, and the steps that they share.

pub mod atss;
pub mod decode;
pub mod fcos;
mod quality_focal;
pub mod retina;
pub mod rtmdet;
pub mod rtmdet_masks;
pub mod ssd;
pub mod yolo;
pub mod yolox;

use super::losses::Loss;
use super::maps::{check_channels, saturating_sum, size_of_map};
use super::{Outs, Samples, objects};
use crate::tensor::{DType, Scope, Tensor, Torch};
use crate::timeline::Phase;

/// Runs `forward_single` on each level. Maps that do not have the `in_channels` give a fault and no output.
fn multi_apply(
    x: &[Tensor],
    in_channels: &[u64],
    forward_single: impl Fn(usize, &Tensor) -> Vec<Tensor>,
) -> Outs {
    let mut outs = Outs::new();
    if !check_channels(x, "model.bbox_head.in_channels", in_channels) {
        return outs;
    }
    for (level, map) in x.iter().enumerate() {
        let results = forward_single(level, map);
        outs.resize(results.len(), Vec::new());
        for (levels, result) in outs.iter_mut().zip(results) {
            levels.push(result);
        }
    }
    outs
}

/// MMCV's learnt `Scale` of one level, followed by `.float()`.
fn scale(m: Scope, level: usize, x: Tensor) -> Tensor {
    x * m.child("scales").item(level).parameter("scale", [1])
}

/// How many priors one image has on these maps, if each prior has `columns` values.
fn count_priors(maps: &[Tensor], columns: u64) -> u64 {
    saturating_sum(
        maps.iter()
            .map(|map| map.shape().without(0).count() / columns),
    )
}

/// `map.permute(0, 2, 3, 1).reshape(images, -1, columns)`.
fn by_images(map: &Tensor, columns: u64) -> Tensor {
    let images = map.shape()[0];
    let priors = map.shape().without(0).count() / columns;
    map.clone()
        .permute(&[0, 2, 3, 1])
        .reshape([images, priors, columns])
}

/// Joins all levels into one tensor of the shape (images, priors, columns).
fn flatten_levels(maps: &[Tensor], columns: u64) -> Tensor {
    let levels: Vec<Tensor> = maps.iter().map(|map| by_images(map, columns)).collect();
    Tensor::cat(&levels, 1)
}

/// Reshapes (images, priors, columns) to (images × priors, columns).
fn as_rows(x: &Tensor) -> Tensor {
    x.clone()
        .reshape([x.shape().without(2).count(), x.shape()[2]])
}

/// A head's `get_targets`: runs `assign` with the object count of each image, and then stacks the images' targets.
/// The target of each prior takes as much memory as `floats` floats.
fn get_targets(
    torch: &Torch,
    samples: &Samples,
    priors: u64,
    floats: u64,
    assign: impl Fn(u64),
) -> Tensor {
    let _per_image = samples.each_image(|objects| {
        samples.enter_loss(
            torch,
            &format!("the assigner compares {objects} objects with {priors} priors"),
        );
        assign(objects);
        samples.enter_plain(torch, Phase::Loss);
        vec![torch.empty([priors, floats], DType::F32)]
    });
    torch.empty([samples.batch.images, priors, floats], DType::F32)
}

/// How many points of these maps lie in one of `count` objects, or within `radius` cells of its centre.
fn points_in_objects(maps: &[Tensor], count: u64, radius: f64, samples: &Samples) -> u64 {
    let on_level = |map: &Tensor| {
        let [rows, columns] = size_of_map(map).map(|side| side as f64);
        let stride = samples.batch.size[0] as f64 / rows;
        rows * columns * objects::coverage(count, samples.img_shape, 2.0 * radius * stride)
    };
    maps.iter().map(on_level).sum::<f64>() as u64
}

/// `rows[pos_inds]`.
fn positive_rows(rows: &Tensor, positives: u64) -> Tensor {
    let pos_inds = rows
        .torch()
        .empty([1, positives.min(rows.shape()[0])], DType::I64);
    rows.clone().index(&pos_inds)
}

/// A loss that takes only the positive rows.
fn loss_on_positives(loss: Loss, rows: &Tensor, positives: u64) -> Tensor {
    let picked = positive_rows(rows, positives);
    loss.forward(picked.clone(), picked.empty_as(DType::F32), None)
}

/// A new tensor with one value for each row.
fn per_row(rows: &Tensor, dtype: DType) -> Tensor {
    rows.torch().empty([rows.shape()[0]], dtype)
}
