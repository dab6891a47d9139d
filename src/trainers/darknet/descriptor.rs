//! What the rest of the program knows about Darknet.

use crate::bytes::Bytes;
use crate::call::{Launchers, Tool};
use crate::memory::Runtime;
use crate::trainers::Trainer;

pub static DARKNET: Trainer = Trainer {
    id: "darknet",
    name: "Darknet",
    recognise: super::recognise,
    take: super::take,
    launchers: Launchers {
        tools: &[Tool::with_flags("darknet")],
        ..Launchers::NONE
    },
    uses_python: false,
    path_lists: &[".data"],
    logs: super::logs::LOGS,
    advice: super::logs::ADVICE,
    ..Trainer::BLANK
};

/// Its own allocations are known exactly, so the spread of its libraries is its whole margin.
pub const RUNTIME: Runtime = Runtime::CudaMalloc {
    // cuDNN, cuBLAS and cuRAND on CUDA 11.1: what AlexeyAB/darknet issue 6872 leaves unexplained.
    libraries: Bytes::mib(700),
    // The same report leaves this much less if its build had CUDNN_HALF, which it does not say.
    spread: Bytes::mib(380),
};
