//! What a process holds outside its allocator. Each figure comes from public reports of real runs.

use super::Runtime;
use crate::bytes::Bytes;
use crate::device::{Chip, Libraries};
use crate::version::TorchVersion;

/// A context sets local memory aside for every thread that the chip can hold at once. This gives the 426 MiB
/// of an RTX 6000 Ada's bare context (unslothai/unsloth-zoo pull request 1053). A Titan V's was reported as 319 MiB.
const CONTEXT_PER_THREAD: Bytes = Bytes::kib(2);
/// Library handles and the kernels in use, where CUDA loads them lazily: the mean of eight cards' reports.
/// With the context, in MiB: RTX 3050 Laptop 105, T4 135, RTX 3060 Laptop 144, A4000 210, RTX 4090 473 to 504, L40 507.
const LAZY_LIBRARIES: Bytes = Bytes::mib(60);
/// Reports from one generation of cards lie within this share of the figure used for it.
const PYTORCH_SPREAD: f64 = 0.25;

pub(super) struct Overhead {
    pub context: Bytes,
    pub nccl: Bytes,
    /// How far `context` may be off, either way.
    pub spread: Bytes,
}

/// `probed` is the cost of a bare context, where it was measured.
pub(super) fn overhead(
    runtime: Runtime,
    chip: Chip,
    probed: Option<Bytes>,
    measured: Option<&Libraries>,
) -> Overhead {
    let threads = threads_per_multiprocessor(chip) * u64::from(chip.multiprocessors);
    let bare = probed.unwrap_or(CONTEXT_PER_THREAD * threads);
    let measured_whole = measured.and_then(|libraries| libraries.overhead);
    match runtime {
        Runtime::CudaMalloc { libraries, spread } => Overhead {
            context: (bare + libraries).max(measured_whole.unwrap_or_default()),
            nccl: Bytes::ZERO,
            spread,
        },
        Runtime::PyTorch {
            version, processes, ..
        } => {
            let context = match measured_whole {
                Some(whole) => whole.max(bare),
                None => bare + pytorch_libraries(version, chip, measured),
            };
            let nccl = nccl_buffers(processes);
            Overhead {
                context,
                nccl,
                spread: (context + nccl).scaled(PYTORCH_SPREAD),
            }
        }
    }
}

fn pytorch_libraries(version: TorchVersion, chip: Chip, measured: Option<&Libraries>) -> Bytes {
    // 1.13 loads lazily only when built for CUDA 11.7, and hosted notebooks had the 11.6 build.
    let usual = if version >= TorchVersion(2, 0) {
        LAZY_LIBRARIES
    } else {
        eager_libraries(chip)
    };
    // cuDNN's handle is one of the libraries, so they take at least that much.
    let handle = measured.and_then(|libraries| libraries.handle);
    usual.max(handle.unwrap_or_default())
}

/// Measured on A100s in NVIDIA/nccl issue 964.
fn nccl_buffers(processes: u32) -> Bytes {
    match processes {
        ..=1 => Bytes::ZERO,
        2 => Bytes::mib(544),
        _ => Bytes::mib(688),
    }
}

/// From the table of compute capabilities in the CUDA programming guide.
fn threads_per_multiprocessor(chip: Chip) -> u64 {
    match chip.capability {
        (7, 5) => 1024,
        (8, 6..) | (11.., _) => 1536,
        _ => 2048,
    }
}

/// Every kernel of PyTorch, cuDNN and cuBLAS for the chip. Each generation of tensor cores added its own.
///
/// Out-of-memory reports show, with the context and in MiB: GTX 1060 888, RTX 2080 Ti 1136, T4 1331, RTX 3060 Laptop
/// 1205 to 1469, RTX 3090 1486 to 1687. Among them are pytorch/pytorch issues 28394, 49877 and 55277,
/// WongKinYiu/yolov7 issue 865 and Owen-Liuyuxuan/visualDet3D issue 85.
fn eager_libraries(chip: Chip) -> Bytes {
    match chip.capability.0 {
        ..=6 => Bytes::mib(850),
        7 => Bytes::mib(1150),
        _ => Bytes::mib(1400),
    }
}
