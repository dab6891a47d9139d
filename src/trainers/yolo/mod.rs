//! What `anchor_yolo` and `ultralytics` have in common.

pub(super) mod autobatch;
pub mod banner;
pub(super) mod checkpoint;
pub(super) mod data;
pub(super) mod knobs;
pub mod model;
pub(super) mod plots;
pub(super) mod stock_name;

use crate::bytes::Bytes;
use crate::tensor::Torch;
use crate::version::TorchVersion;

/// Where the installed PyTorch is not known. The newest release resizes in far less memory than the fifteen before
/// it, and counting on that would pass runs that die on those.
pub const ASSUMED_TORCH: TorchVersion = TorchVersion(2, 15);
/// For deterministic algorithms, the trainers set `CUBLAS_WORKSPACE_CONFIG=:4096:8`.
const DETERMINISTIC_CUBLAS: Bytes = Bytes::mib(32);

/// `init_seeds(deterministic=True)`.
pub(super) fn make_deterministic(torch: &Torch) {
    torch.use_deterministic_algorithms();
    torch.configure_cublas(DETERMINISTIC_CUBLAS);
}
