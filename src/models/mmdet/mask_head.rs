//! `FCNMaskHead` (He et al., 2017), with its targets and the pasting of its masks.

use super::conv_module::ConvModule;
use super::keys::{by_type, layers, only};
use super::{Batch, Masks};
use crate::bytes::Bytes;
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Operator, Scope, Tensor, Window};
use crate::timeline::{Category, Phase};

const KEYS: &str = "num_convs roi_feat_size in_channels conv_kernel_size conv_out_channels num_classes class_agnostic \
                    upsample_cfg conv_cfg norm_cfg predictor_cfg loss_mask";
/// Masks are pasted in chunks whose floats take up to this much.
const GPU_MEM_LIMIT: Bytes = Bytes::gib(1);

pub(super) struct MaskHead {
    num_convs: usize,
    kernel: u64,
    conv: ConvModule,
    conv_out_channels: u64,
    /// `None` is a transposed convolution.
    interpolation: Option<Operator>,
    scale_factor: u64,
    masks: u64,
}

impl MaskHead {
    pub fn read(node: &Node) -> Result<Self> {
        by_type(node, &[("FCNMaskHead", ())])?;
        only(node, KEYS)?;
        node.find("predictor_cfg")?
            .map(|predictor| by_type(&predictor, &[("Conv", ()), ("Conv2d", ())]))
            .transpose()?;
        node.find("loss_mask")?
            .map(|loss| by_type(&loss, &[("CrossEntropyLoss", ())]))
            .transpose()?;
        let table = [
            ("deconv", None),
            ("nearest", Some(Operator::UpsampleNearest)),
            ("bilinear", Some(Operator::UpsampleBilinear)),
        ];
        Ok(Self {
            num_convs: layers(node, "num_convs", 4)?,
            kernel: node.positive_or("conv_kernel_size", 3)?,
            conv: ConvModule::RELU.configured(node)?,
            conv_out_channels: node.positive_or("conv_out_channels", 256)?,
            interpolation: node
                .find("upsample_cfg")?
                .map_or(Ok(None), |cfg| by_type(&cfg, &table))?,
            scale_factor: node.positive_or("upsample_cfg.scale_factor", 2)?,
            masks: if node.flag_or("class_agnostic", false)? {
                1
            } else {
                node.positive_or("num_classes", 80)?
            },
        })
    }

    pub fn forward(&self, m: Scope, feats: Tensor) -> Tensor {
        let (channels, window) = (self.conv_out_channels, Window::same(self.kernel, 1));
        let mut x = (0..self.num_convs).fold(feats.clone(), |x, index| {
            self.conv
                .forward(m.child("convs").item(index), x, channels, window)
        });
        let size = [2, 3].map(|axis| x.shape()[axis].saturating_mul(self.scale_factor));
        x = match self.interpolation {
            Some(operator) => x.interpolate(operator, size),
            None => x
                .conv_transpose2d(m.child("upsample"), channels, self.scale_factor)
                .map_in_place(Operator::Relu),
        };
        ConvModule::LINEAR.forward(m.child("conv_logits"), x, self.masks, Window::same(1, 1))
    }

    /// `positives` is for one image.
    pub fn loss(&self, preds: &Tensor, positives: u64, batch: &Batch) -> Tensor {
        let (torch, rois) = (preds.torch(), preds.shape()[0]);
        if batch.masks == Masks::Bitmaps && positives > 0 {
            let [height, width] = batch.pad_shape;
            batch.enter_loss(
                torch,
                &format!("mask targets take a whole bitmap for each of {positives} RoIs"),
            );
            torch.counting_as(Category::Loss, || {
                let all = torch.empty([batch.most, height, width], DType::U8);
                let selected = torch.empty([positives, height, width], DType::U8);
                drop(all);
                selected.to(DType::F32);
            });
            batch.enter_plain(torch, Phase::Loss);
        }
        batch.force_fp32(&[vec![preds.clone()]], |preds| {
            let own_class = preds[0][0]
                .clone()
                .index(&torch.empty([2, rois], DType::I64));
            let targets = own_class.empty_as(DType::F32);
            own_class.binary_cross_entropy(targets, true)
        })
    }

    /// `_do_paste_mask` on the last image, while the masks of the others are kept.
    pub fn paste(preds: &Tensor, detections: u64, batch: &Batch) {
        let (torch, [height, width]) = (preds.torch(), batch.ori_shape);
        batch.enter(
            torch,
            Phase::Eval,
            format!("validation pastes {detections} masks at {width} × {height}"),
        );
        let _probabilities = preds.empty_like();
        let _masks = torch.empty([batch.images, detections, height, width], DType::Bool);
        let chunks = (DType::F32.size() * detections * height * width)
            .0
            .div_ceil(GPU_MEM_LIMIT.0)
            .max(1);
        let chunk = detections.div_ceil(chunks);
        let _last_chunk = (chunks > 1).then(|| torch.empty([chunk, height, width], DType::Bool));
        let _grid = torch.empty([chunk, height, width, 2], DType::F32);
        torch.empty([chunk, height, width], DType::F32);
    }
}
