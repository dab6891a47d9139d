//! How much scratch memory cuDNN and cuBLAS take. cuDNN is closed, so this follows from how its
//! algorithms work, checked against the sizes that Darknet logs.

use crate::bytes::Bytes;
use crate::device::Chip;
use crate::timeline::{Convolution, Pass};
use crate::version::TorchVersion;

/// Winograd's F(4×4, 3×3) turns each 4×4 tile of the output, and each filter, into 6×6 values.
const WINOGRAD_TILE: u64 = 4;
const WINOGRAD_VALUES: u64 = 36;
/// Its transforms cost more than they save on narrow layers: YOLOv4's logs rule it out at 32 channels.
const WINOGRAD_LEAST_CHANNELS: u64 = 64;
/// Tensor cores read channels in runs of this many bytes (NVIDIA, "Convolutional Layers User's Guide").
const TENSOR_CORE_ALIGNMENT: u64 = 16;

/// What the algorithm that cuDNN prefers needs. Each pass also has a slower one that needs nothing.
pub fn preferred(convolution: &Convolution, chip: Chip) -> Bytes {
    let &Convolution {
        pass,
        half,
        batch,
        in_channels,
        out_channels,
        groups,
        input,
        output,
        kernel,
        stride,
        ..
    } = convolution;
    if groups > 1 && groups == in_channels {
        // Depthwise kernels work directly on the maps.
        return Bytes::ZERO;
    }
    let value = if half { 2 } else { 4 };
    let map =
        |channels: u64, [height, width]: [u64; 2]| Bytes(value) * batch * channels * height * width;
    let filters = |values: u64| Bytes(value) * out_channels * (in_channels / groups) * values;

    // Half precision has had tensor cores since Volta, and single precision, as TF32, since Ampere.
    if chip.capability >= if half { (7, 0) } else { (8, 0) } {
        // They work channels-last, so cuDNN copies each operand that is not, or whose channels it must pad.
        let copy =
            |channels: u64, size| match channels.next_multiple_of(TENSOR_CORE_ALIGNMENT / value) {
                padded if padded == channels && convolution.channels_last => Bytes::ZERO,
                padded => map(padded, size),
            };
        return copy(in_channels, input)
            + copy(out_channels, output)
            + filters(kernel[0] * kernel[1]);
    }
    if kernel == [3, 3]
        && stride == [1, 1]
        && groups == 1
        && in_channels.min(out_channels) >= WINOGRAD_LEAST_CHANNELS
    {
        // 81.03 MB for YOLOv4 at 608, as logged in AlexeyAB/darknet issue 6872.
        let tiles = output.map(|side| side.div_ceil(WINOGRAD_TILE));
        return map(in_channels + out_channels, tiles) * WINOGRAD_VALUES + filters(WINOGRAD_VALUES);
    }
    match pass {
        // A reordered copy of the larger map: within 2% of 95.22 and 104.00 MB there, and of 759.30 MB in issue 5059.
        Pass::BackwardFilter => map(in_channels, input).max(map(out_channels, output)),
        Pass::Forward | Pass::BackwardData => filters(kernel[0] * kernel[1]),
    }
}

/// For each cuBLAS handle, after `CublasHandlePool.cpp`. Before 2.0 it is outside the allocator, in the context.
pub fn cublas(version: TorchVersion, chip: Chip) -> Bytes {
    match (version.0, chip.capability.0) {
        (..2, _) => Bytes::ZERO,
        (_, 9..) => Bytes::mib(32),
        _ => Bytes::mib(8) + Bytes::kib(128),
    }
}
