//! The heads of single-stage detectors, one a file, and the steps that they share.

pub mod atss;
mod decode;
pub mod fcos;
mod quality_focal;
pub mod retina;
pub mod rtmdet;
mod rtmdet_masks;
pub mod ssd;
pub mod yolo;
pub mod yolox;

use super::keys::{has_channels, levels};
use super::losses::Loss;
use super::{Batch, Outs, objects};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Scope, Tensor, Torch};
use crate::timeline::Phase;

/// Runs `forward_single` on each level, unless the maps are not those that `in_channels` describes.
fn multi_apply(
    x: &[Tensor],
    in_channels: &[u64],
    forward_single: impl Fn(usize, &Tensor) -> Vec<Tensor>,
) -> Outs {
    let mut outs = Outs::new();
    if has_channels(x, "model.bbox_head.in_channels", in_channels) {
        for (level, x) in x.iter().enumerate() {
            let results = forward_single(level, x);
            outs.resize(results.len(), Vec::new());
            outs.iter_mut()
                .zip(results)
                .for_each(|(kind, result)| kind.push(result));
        }
    }
    outs
}

/// The `strides` of a head or its generator.
fn strides(node: &Node, default: &[u64]) -> Result<Vec<u64>> {
    node.find("strides")?.map_or(Ok(default.into()), |strides| {
        levels(&strides, |stride| stride.as_positive())
    })
}

/// One `in_channels` for all levels.
fn on_each_level(head: &Node, levels: usize) -> Result<Vec<u64>> {
    Ok(vec![head.positive("in_channels")?; levels])
}

/// MMCV's learnt `Scale` of one level, then `.float()`.
fn scale(m: Scope, level: usize, x: Tensor) -> Tensor {
    x * m.child("scales").item(level).parameter("scale", [1])
}

/// How many rows of `columns` values one image has on these maps.
fn priors(maps: &[Tensor], columns: u64) -> u64 {
    maps.iter()
        .map(|map| map.shape().without(0).count() / columns)
        .fold(0, u64::saturating_add)
}

/// Each level as (images, priors, columns).
fn by_images(maps: &[Tensor], columns: u64) -> Vec<Tensor> {
    let level = |map: &Tensor| {
        let rows = priors(std::slice::from_ref(map), columns);
        map.clone()
            .permute(&[0, 2, 3, 1])
            .reshape([map.shape()[0], rows, columns])
    };
    maps.iter().map(level).collect()
}

/// (images, priors, columns) as (rows, columns).
fn as_rows(x: &Tensor) -> Tensor {
    x.clone()
        .reshape([x.shape().without(2).count(), x.shape()[2]])
}

/// Assigns each image's objects, and stacks the targets, which take as much as `floats` a prior.
fn get_targets(
    torch: &Torch,
    batch: &Batch,
    [priors, floats]: [u64; 2],
    assign: impl Fn(u64),
) -> Tensor {
    let _per_image = batch.each_image(|objects| {
        batch.enter_loss(
            torch,
            &format!("the assigner compares {objects} objects with {priors} priors"),
        );
        assign(objects);
        batch.enter_plain(torch, Phase::Loss);
        vec![torch.empty([priors, floats], DType::F32)]
    });
    torch.empty([batch.images, priors, floats], DType::F32)
}

/// The points of these maps that lie in one of `count` objects, or within `radius` cells of its centre.
fn points_in_objects(maps: &[Tensor], count: u64, radius: f64, batch: &Batch) -> u64 {
    let level = |map: &Tensor| {
        let (rows, columns) = (map.shape()[2] as f64, map.shape()[3] as f64);
        let stride = batch.pad_shape[0] as f64 / rows;
        rows * columns * objects::coverage(count, batch.img_shape, 2.0 * radius * stride)
    };
    maps.iter().map(level).sum::<f64>() as u64
}

/// `rows[pos_inds]`.
fn pick(rows: &Tensor, positives: u64) -> Tensor {
    rows.clone().index(
        &rows
            .torch()
            .empty([1, positives.min(rows.shape()[0])], DType::I64),
    )
}

/// A loss of the positive rows alone.
fn on_positives(loss: Loss, rows: &Tensor, positives: u64) -> Tensor {
    let picked = pick(rows, positives);
    loss.forward(picked.clone(), picked.empty_as(DType::F32), None)
}

/// One value for each row.
fn per_row(rows: &Tensor, dtype: DType) -> Tensor {
    rows.torch().empty([rows.shape()[0]], dtype)
}
