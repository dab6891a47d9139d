//! The shares of a card that a run cannot count on, where they cannot be measured.

use super::Chip;
use crate::bytes::Bytes;

/// Xorg and GNOME Shell, without any program: the median of eight published nvidia-smi listings, 140 to 850 MiB.
pub(super) const LINUX_DESKTOP: Bytes = Bytes::mib(420);

/// What Windows leaves out of a program's budget, with or without a screen on the card. It is the card's size less
/// CUDA's free figure and less the context: 1053 to 1069 MiB on three cards of 12 and 16 GB (ollama/ollama issue 11292,
/// ggml-org/llama.cpp pull request 14363, antirez/llama.cpp-deepseek-v4-flash issue 11).
const OUTSIDE_BUDGET: Bytes = Bytes::mib(1050);
/// Small cards lose less: Ollama's logs show 3.2 of 4.0 GiB free on three such cards.
const MOST_OUTSIDE_BUDGET: f64 = 0.2;

/// What the Linux driver keeps for itself. From Turing on, it also runs firmware out of the card's memory.
///
/// It is fitted to these sizes and shares, in MiB. From CUDA's capacity: GTX 1060 6144 and 81, GTX 1080 8192 and 82,
/// GTX 1080 Ti 11264 and 87, P100 16384 and 108. From NVML: RTX 2080 SUPER 8192 and 408, RTX 4080 SUPER 16376 and 434,
/// A10G 23028 and 435, L40S 46068 and 609, H100 81559 and 479, H200 143771 and 614. Older drivers keep about 200 MiB
/// less on Turing and Ampere.
pub(super) fn driver(size: Bytes, chip: Chip) -> Bytes {
    let fixed = if chip.has_firmware() {
        Bytes::mib(384)
    } else {
        Bytes::mib(64)
    };
    Bytes::mib(size.0 / Bytes::mib(256).0) + fixed
}

/// What Windows lets one program have of a card of this size, its context included.
pub(super) fn windows_budget(size: Bytes) -> Bytes {
    size - OUTSIDE_BUDGET.min(size.scaled(MOST_OUTSIDE_BUDGET))
}
