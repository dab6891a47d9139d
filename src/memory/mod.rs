//! From a timeline and a device to an estimate: allocator, workspaces, overhead and verdict.

mod allocator;
mod correction;
mod estimate;
mod holders;
mod margin;
mod overhead;
mod pool;
mod profile;
mod readings;
mod replay;
mod tensors;
pub mod workspace;

pub use allocator::CachingAllocator;
pub use estimate::{Estimate, Outcome, estimate, screen};
pub use holders::{Holder, Order};
pub use margin::{Margin, UpperMargin, Verdict};
pub use profile::{Block, Moment, Profile};
pub use readings::Readings;

use crate::bytes::Bytes;
use crate::device::{Device, Libraries};
use crate::version::TorchVersion;

/// What stands between a trainer and the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// Every allocation is a `cudaMalloc`. The timeline holds the workspace as an allocation of its own.
    Darknet,
    PyTorch {
        version: TorchVersion,
        /// `torch.backends.cudnn.benchmark`.
        benchmark: bool,
        /// Data-parallel processes, one a GPU.
        processes: u32,
        upper_margin: UpperMargin,
    },
}

impl Runtime {
    pub fn processes(self) -> u32 {
        if let Self::PyTorch { processes, .. } = self {
            processes
        } else {
            1
        }
    }

    /// What was measured of this release's libraries on the device.
    pub fn libraries(self, device: Option<&Device>) -> Option<&Libraries> {
        let torch = if let Self::PyTorch { version, .. } = self {
            Some((version.0, version.1))
        } else {
            None
        };
        device?
            .libraries
            .as_deref()
            .filter(|libraries| libraries.torch == torch)
    }

    /// What a request counts as among the live tensors.
    fn counted(self, bytes: Bytes) -> Bytes {
        if self == Self::Darknet {
            bytes
        } else {
            bytes.round_up(allocator::MIN_BLOCK)
        }
    }

    /// A search borrows up to all free memory. `Conv_v7.cpp`, the default before 2.0, dies if that is refused.
    pub fn search_can_fail(self) -> bool {
        matches!(self, Self::PyTorch { version, benchmark: true, .. } if version < TorchVersion(2, 0))
    }
}
