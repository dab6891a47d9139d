//! Sizes, checks and reshapes of feature maps, which have the shape (images, channels, height, width).

use crate::tensor::{Operator, Tensor};

/// The height and the width.
pub fn size_of_map(map: &Tensor) -> [u64; 2] {
    [map.shape()[2], map.shape()[3]]
}

/// Whether `maps` have the `expected` channels. If not, PyTorch would stop, so this records a fault that names `key`.
pub fn check_channels(maps: &[Tensor], key: &str, expected: &[u64]) -> bool {
    let found: Vec<u64> = maps.iter().map(|map| map.shape()[1]).collect();
    if found == expected {
        return true;
    }
    if let Some(map) = maps.first() {
        map.torch().refuse(format!(
            "`{key}` expects {expected:?} channels, but gets {found:?}"
        ));
    }
    false
}

/// `F.interpolate` with `scale_factor=2`.
pub fn doubled(map: Tensor, mode: Operator) -> Tensor {
    let size = size_of_map(&map).map(|side| side.saturating_mul(2));
    map.interpolate(mode, size)
}

/// `map.permute(0, 2, 3, 1).reshape(-1, columns)`.
pub fn by_rows(map: &Tensor, columns: u64) -> Tensor {
    let rows = map.shape().count() / columns;
    map.clone().permute(&[0, 2, 3, 1]).reshape([rows, columns])
}

/// `torch.cat` of `by_rows` of every level, with a column for each channel.
pub fn all_rows(maps: &[Tensor]) -> Tensor {
    let levels: Vec<Tensor> = maps
        .iter()
        .map(|map| by_rows(map, map.shape()[1]))
        .collect();
    Tensor::cat(&levels, 0)
}

/// A sum that cannot overflow, since a config can ask for absurd sizes.
pub fn saturating_sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}
