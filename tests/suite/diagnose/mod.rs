//! `vramtune diagnose`: causes, phases, messy pastes and placing a crash on a config's timeline.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail as the test does")]

mod advice;
mod causes;
mod config;
mod pastes;
mod phases;
mod stated;

use serde_json::Value;

/// The innermost frames of a failed convolution, each as (file, function, source line).
const CONVOLUTION: &[[&str; 3]] = &[
    ["train.py", "train", "out = net(images)"],
    ["nets/trunk.py", "forward", "y = self.stem(x)"],
    [
        "torch/nn/modules/conv.py",
        "_conv_forward",
        "return F.conv2d(input, weight, bias, self.stride,",
    ],
];

const FULL: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 76.00 MiB. GPU 0 has a total \
    capacity of 7.75 GiB of which 30.50 MiB is free. Including non-PyTorch memory, this process has 7.70 GiB memory \
    in use. Of the allocated memory 7.41 GiB is allocated by PyTorch, and 93.10 MiB is reserved by PyTorch but \
    unallocated. If reserved but unallocated memory is large try setting \
    PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation.";

fn traceback(frames: &[[&str; 3]], error: &str) -> String {
    let frame = |[file, function, source]: &[&str; 3]| {
        format!("  File \"{file}\", line 41, in {function}\n    {source}\n")
    };
    format!(
        "Traceback (most recent call last):\n{}{error}\n",
        frames.iter().map(frame).collect::<String>()
    )
}

fn in_convolution(error: &str) -> String {
    traceback(CONVOLUTION, error)
}

/// The wording of PyTorch 1.4 to 2.0, with sizes in MiB.
fn refusal(requested: u64, capacity: u64, allocated: u64, free: u64, reserved: u64) -> String {
    format!(
        "RuntimeError: CUDA out of memory. Tried to allocate {requested}.00 MiB (GPU 0; {capacity}.00 MiB total \
         capacity; {allocated}.00 MiB already allocated; {free}.00 MiB free; {reserved}.00 MiB reserved in total by \
         PyTorch) If reserved memory is >> allocated memory try setting max_split_size_mb to avoid fragmentation."
    )
}

/// Some steps of a run that is going well.
fn progress() -> String {
    (1..6)
        .map(|step| {
            format!("\r  3/50  5.1G  0.04  61  640:  {step}%|█   | {step}/99 [00:0{step}<01:00]")
        })
        .collect::<String>()
        + "\n"
}

fn diagnose(log: impl AsRef<[u8]>) -> Value {
    serde_json::to_value(vramtune::diagnose::read(log.as_ref()).unwrap()).unwrap()
}

fn mib(count: u64) -> u64 {
    count << 20
}
