//! `FCNMaskHead` (He et al., 2017), with its targets and the pasting of its masks.

use super::blocks::predictor;
use super::conv_module::ConvModule;
use super::maps::size_of_map;
use super::{Masks, Samples};
use crate::bytes::Bytes;
use crate::tensor::{DType, Operator, Reduction, Scope, Tensor, Torch, Window};
use crate::timeline::{Category, Phase};

/// Masks are pasted in chunks whose floats take up to this much.
const GPU_MEM_LIMIT: Bytes = Bytes::gib(1);

#[derive(Clone, Copy)]
pub enum Upsample {
    /// A transposed convolution.
    Deconv,
    Interpolate(Operator),
}

pub struct MaskHead {
    pub num_convs: usize,
    pub conv_kernel_size: u64,
    pub conv: ConvModule,
    pub conv_out_channels: u64,
    pub upsample: Upsample,
    pub scale_factor: u64,
    /// How many masks it predicts for each RoI.
    pub masks: u64,
}

impl MaskHead {
    pub(super) fn forward(&self, m: Scope, feats: Tensor) -> Tensor {
        let channels = self.conv_out_channels;
        let window = Window::same(self.conv_kernel_size, 1);
        let mut x = feats.clone();
        for index in 0..self.num_convs {
            x = self
                .conv
                .forward(m.child("convs").item(index), x, channels, window);
        }
        x = match self.upsample {
            Upsample::Interpolate(mode) => {
                let size = size_of_map(&x).map(|side| side.saturating_mul(self.scale_factor));
                x.interpolate(mode, size)
            }
            Upsample::Deconv => x
                .conv_transpose2d(m.child("upsample"), channels, self.scale_factor)
                .map_in_place(Operator::Relu),
        };
        predictor(m.child("conv_logits"), &x, self.masks, 1)
    }
}

/// `FCNMaskHead.loss_and_target`. Each image has `positives` foreground RoIs.
pub(super) fn mask_loss(preds: &Tensor, positives: u64, samples: &Samples) -> Tensor {
    let torch = preds.torch();
    let rois = preds.shape()[0];
    if samples.masks == Masks::Bitmaps && positives > 0 {
        samples.enter_loss(
            torch,
            &format!("mask targets take a whole bitmap for each of {positives} RoIs"),
        );
        torch.counting_as(Category::Loss, || {
            crop_and_resize(torch, positives, samples)
        });
        samples.enter_plain(torch, Phase::Loss);
    }
    // `mask_cross_entropy` takes each RoI's mask of its own class.
    samples.force_fp32(&[vec![preds.clone()]], |preds| {
        let pred_slice = preds[0][0]
            .clone()
            .index(&torch.empty([2, rois], DType::I64));
        let target = pred_slice.empty_as(DType::F32);
        pred_slice.binary_cross_entropy(target, Reduction::Mean)
    })
}

/// `BitmapMasks.crop_and_resize` moves an image's masks to the GPU, copies one for each RoI, and makes floats of them.
fn crop_and_resize(torch: &Torch, rois: u64, samples: &Samples) {
    let [height, width] = samples.batch.size;
    let all = torch.empty([samples.batch.most, height, width], DType::U8);
    let selected = torch.empty([rois, height, width], DType::U8);
    drop(all);
    drop(selected.to(DType::F32));
}

/// `FCNMaskHead._predict_by_feat_single` on the last image, while the masks of the other images are kept.
pub(super) fn paste_masks(preds: &Tensor, detections: u64, samples: &Samples) {
    let torch = preds.torch();
    let [height, width] = samples.ori_shape;
    let reason = format!("validation pastes {detections} masks at {width} × {height}");
    samples.enter(torch, Phase::Eval, reason);
    let _probabilities = preds.empty_like();
    let _im_masks = torch.empty(
        [samples.batch.images, detections, height, width],
        DType::Bool,
    );

    let as_floats = DType::F32.size() * detections * height * width;
    let chunks = as_floats.0.div_ceil(GPU_MEM_LIMIT.0).max(1);
    let chunk = detections.div_ceil(chunks);
    let _previous_chunk;
    if chunks > 1 {
        _previous_chunk = torch.empty([chunk, height, width], DType::Bool);
    }
    // `_do_paste_mask` samples the masks at a grid of coordinates.
    let _grid = torch.empty([chunk, height, width, 2], DType::F32);
    let _img_masks = torch.empty([chunk, height, width], DType::F32);
}
