//! `bbox_overlaps`, `MaxIoUAssigner` and the samplers.

use super::keys::{by_type, only};
use super::{Batch, Lever, Tradeoff};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Operator, Tensor, Torch};
use crate::timeline::Phase;

/// The IoU of every pair of `rows` and `columns` boxes, without a gradient. Nine floats a pair are alive at its peak.
pub(super) fn bbox_overlaps(torch: &Torch, rows: u64, columns: u64) -> Tensor {
    let _areas = torch.empty([rows.saturating_add(columns)], DType::F32);
    let (lt, rb) = (
        torch.empty([rows, columns, 2], DType::F32),
        torch.empty([rows, columns, 2], DType::F32),
    );
    let wh = (rb.clone() - lt.clone()).map(Operator::Clamp);
    let overlap = wh.clone().select(2).map(Operator::Scale);
    let union = (overlap.empty_like() - overlap.clone()).map(Operator::Clamp);
    overlap / union
}

#[derive(Clone, Debug)]
pub(super) struct MaxIouAssigner {
    /// Images with more objects are assigned on the CPU.
    gpu_assign_thr: Option<u64>,
    path: String,
}

impl MaxIouAssigner {
    pub fn read(node: &Node) -> Result<Self> {
        by_type(node, &[("MaxIoUAssigner", ())])?;
        let keys = "pos_iou_thr neg_iou_thr min_pos_iou gt_max_assign_all ignore_iof_thr ignore_wrt_candidates \
                    match_low_quality gpu_assign_thr iou_calculator perm_repeat_gt_cfg";
        only(node, keys)?;
        let gpu_assign_thr = u64::try_from(node.integer_or("gpu_assign_thr", -1)?)
            .ok()
            .filter(|&most| most > 0);
        Ok(Self {
            gpu_assign_thr,
            path: node.key_of("gpu_assign_thr"),
        })
    }

    /// An `AssignResult`: for each prior its object, overlap and label.
    pub fn assign(&self, torch: &Torch, objects: u64, priors: u64) -> [Tensor; 3] {
        let _overlaps = bbox_overlaps(
            torch,
            if self.is_on_gpu(objects) { objects } else { 0 },
            priors,
        );
        [DType::I64, DType::F32, DType::I64].map(|dtype| torch.empty([priors], dtype))
    }

    /// The same for an image's anchors, of which there are enough to set the peak.
    pub fn assign_anchors(
        &self,
        torch: &Torch,
        objects: u64,
        anchors: u64,
        batch: &Batch,
    ) -> [Tensor; 3] {
        // Of the images that stay on the GPU, the worst has just as many objects as the threshold.
        let objects = self
            .gpu_assign_thr
            .map_or(objects, |most| objects.min(most));
        batch.enter(
            torch,
            Phase::Loss,
            format!("the assigner compares {objects} objects with {anchors} anchors"),
        );
        let result = self.assign(torch, objects, anchors);
        batch.enter_plain(torch, Phase::Loss);
        result
    }

    fn is_on_gpu(&self, objects: u64) -> bool {
        self.gpu_assign_thr.is_none_or(|most| objects <= most)
    }

    pub fn lever(&self) -> Lever {
        Lever {
            label: "Most objects assigned on the GPU",
            key: "gpu_assign_thr",
            path: self.path.clone(),
            values: &[10., 25., 50., 100., 200., 500., f64::INFINITY],
            current: self
                .gpu_assign_thr
                .map_or(f64::INFINITY, |most| most as f64),
            tradeoff: Tradeoff::Time,
            rising: false,
            helps: "Images with more objects are matched to anchors on the CPU, with the same result.",
            costs: "Steps that meet such an image are much slower.",
        }
    }
}

/// `RandomSampler`, taken to reach its caps, as it does once the proposals are good.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sampler {
    pub num: u64,
    pub positives: u64,
    /// `OHEMSampler`, which first runs the head on every candidate.
    pub mines: bool,
}

impl Sampler {
    /// Reads the `sampler` of a `train_cfg`. `None` is `PseudoSampler`, which takes everything.
    pub fn read(train_cfg: &Node) -> Result<Option<Self>> {
        let Some(node) = train_cfg.find("sampler")? else {
            return Ok(None);
        };
        let table = [
            ("RandomSampler", Some(false)),
            ("OHEMSampler", Some(true)),
            ("PseudoSampler", None),
        ];
        let Some(mines) = by_type(&node, &table)? else {
            return Ok(None);
        };
        let num = node.positive("num")?;
        Ok(Some(Self {
            num,
            positives: (num as f64 * node.number("pos_fraction")?.clamp(0.0, 1.0)) as u64,
            mines,
        }))
    }
}
