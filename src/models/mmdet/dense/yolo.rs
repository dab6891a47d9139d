//! `YOLOV3Head` with `GridAssigner` (Redmon and Farhadi, 2018).

use super::decode::Decoder;
use super::{by_images, count_priors, flatten_levels, get_targets, multi_apply};
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::predictor;
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::post_process::batched_nms;
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::tensor::{Operator, Scope, Tensor, Window};

pub struct YoloHead {
    pub classes: u64,
    pub anchors_per_cell: u64,
    pub in_channels: Vec<u64>,
    pub out_channels: Vec<u64>,
    pub conv: ConvModule,
    pub loss_cls: Loss,
    pub loss_conf: Loss,
    pub loss_xy: Loss,
    pub loss_wh: Loss,
    pub decoder: Decoder,
}

impl YoloHead {
    /// `num_attrib`: each anchor predicts a box, a confidence and the class scores.
    fn attributes(&self) -> u64 {
        5 + self.classes
    }

    /// The four losses of one level. Each takes its own columns of the predictions.
    fn loss_by_feat_single(&self, map: &Tensor, targets: &Tensor) -> [Tensor; 4] {
        let pred = by_images(map, self.attributes());
        let target = targets.clone().narrow(1, pred.shape()[1]);
        let of_columns = |loss: Loss, columns: u64| {
            let pos_mask = target.clone().narrow(2, 1);
            loss.forward(
                pred.clone().narrow(2, columns),
                target.clone().narrow(2, columns),
                Some(pos_mask),
            )
        };
        [
            of_columns(self.loss_cls, self.classes),
            of_columns(self.loss_conf, 1),
            of_columns(self.loss_xy, 2),
            of_columns(self.loss_wh, 2),
        ]
    }
}

impl DenseHead for YoloHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let values = self.anchors_per_cell * self.attributes();
        multi_apply(x, &self.in_channels, |level, x| {
            let bridge = m.child("convs_bridge").item(level);
            let feat = self.conv.forward(
                bridge,
                x.clone(),
                self.out_channels[level],
                Window::same(3, 1),
            );
            vec![predictor(
                m.child("convs_pred").item(level),
                &feat,
                values,
                1,
            )]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let torch = outs[0][0].torch();
        let anchors = count_priors(&outs[0], self.attributes());
        // `GridAssigner.assign` has its peak in `bbox_overlaps`.
        let assign = |objects| drop(bbox_overlaps(torch, objects, anchors));
        let targets = get_targets(torch, samples, anchors, self.attributes(), assign);
        let mut losses = Vec::new();
        for map in &outs[0] {
            losses.extend(self.loss_by_feat_single(map, &targets));
        }
        total(&losses)
    }

    /// `YOLOV3Head.predict_by_feat` flattens the whole batch, and then takes one image at a time.
    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        let preds = flatten_levels(&outs[0], self.attributes());
        let scores = preds.clone().narrow(2, self.classes).map(Operator::Sigmoid);
        let boxes = self
            .decoder
            .filter_scores_and_topk(&scores.clone().select(0).empty_like(), samples);
        batched_nms(preds.torch(), boxes, boxes / self.classes);
    }
}
