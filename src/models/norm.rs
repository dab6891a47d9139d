//! The normalisation layers that configs choose between.

use crate::tensor::{DType, Operator, Scope, Tensor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    /// Also `SyncBatchNorm`, which keeps the same tensors.
    Batch {
        /// Whether its scale and shift are trained.
        trained: bool,
        /// Whether it stays in `eval()` mode while the model trains.
        eval: bool,
    },
    /// Detectron2's `FrozenBatchNorm2d`, which has buffers for parameters.
    Frozen,
    Group {
        groups: u64,
        trained: bool,
    },
}

impl Norm {
    pub const BATCH: Self = Self::Batch {
        trained: true,
        eval: false,
    };

    pub fn forward(self, m: Scope, x: Tensor) -> Tensor {
        match self {
            Self::Batch { trained, eval } => {
                x.batch_norm(m.frozen_if(!trained), m.is_training() && !eval)
            }
            Self::Group { groups, trained } => x.group_norm(m.frozen_if(!trained), groups),
            Self::Frozen => {
                for name in ["weight", "bias", "running_mean", "running_var"] {
                    m.buffer(name, [x.shape()[1]], DType::F32);
                }
                // Where a gradient is needed it multiplies and adds, which saves nothing.
                if x.requires_grad() {
                    x.clone().map(Operator::Scale).map(Operator::Shift)
                } else {
                    x.empty_like()
                }
            }
        }
    }
}
