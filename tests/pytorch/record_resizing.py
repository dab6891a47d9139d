"""Print what a deterministic bilinear resize holds, as the fixture of `tests/replay/resizing.rs`.

    python tests/pytorch/record_resizing.py > tests/fixtures/resizing.jsonl

PyTorch decomposes the resize on every device but the CPU, so `meta` tensors take the path that CUDA's take.
"""

from __future__ import annotations

import json

import torch
import torch.nn.functional as F

from record import Counter

SHAPE = (4, 32, 48, 64)
SIZES = [(96, 128), (48, 64), (24, 40)]


def record(size: tuple[int, int], half: bool) -> dict[str, object]:
    with Counter() as counter:
        x = torch.ones(SHAPE, device="meta", dtype=torch.float16 if half else torch.float32, requires_grad=True)
        y = F.interpolate(x, size, mode="bilinear")
        kept = counter.live()
        forward_peak = counter.peak
        counter.peak = 0
        y.mean().backward()
    return {"size": size, "half": half, "kept": kept, "forward_peak": forward_peak, "backward_peak": counter.peak}


def main() -> None:
    torch.use_deterministic_algorithms(True)
    for size in SIZES:
        for half in (False, True):
            print(json.dumps(record(size, half)))


if __name__ == "__main__":
    main()
