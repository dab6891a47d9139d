"""Every call to CUDA and NVML. As a program, it prints the card as JSON."""

import json
import os
from typing import Any

import pynvml
import torch


def torch_release() -> str:
    return ".".join(torch.__version__.split(".")[:2])


def describe_card() -> dict[str, Any]:
    properties = torch.cuda.get_device_properties(0)
    free, capacity = torch.cuda.mem_get_info()
    chip = {"capability": [properties.major, properties.minor], "multiprocessors": properties.multi_processor_count}
    return {"name": properties.name, "chip": chip, "capacity": capacity, "free": free, "torch": torch_release()}


def cap_allocator(cap: int) -> None:
    _, capacity = torch.cuda.mem_get_info()
    torch.cuda.set_per_process_memory_fraction(cap / capacity)


def reserved_bytes() -> int:
    return int(torch.cuda.memory_reserved())


def outside_bytes() -> int | None:
    """What this process holds beside its allocator. Windows and some containers give no figure for a process."""
    try:
        pynvml.nvmlInit()
        for index in range(pynvml.nvmlDeviceGetCount()):
            card = pynvml.nvmlDeviceGetHandleByIndex(index)
            for process in pynvml.nvmlDeviceGetComputeRunningProcesses(card):
                if process.pid == os.getpid() and process.usedGpuMemory:
                    return int(process.usedGpuMemory) - reserved_bytes()
    except pynvml.NVMLError as error:
        print(f"NVML gave no figure for this process: {error}")
    return None


def peaks() -> dict[str, int]:
    return {
        "allocated_peak_bytes": torch.cuda.max_memory_allocated(),
        "reserved_peak_bytes": torch.cuda.max_memory_reserved(),
    }


def refusals() -> int:
    """How often the allocator found no memory, and gave its cache back to try again."""
    return int(torch.cuda.memory_stats()["num_alloc_retries"])


if __name__ == "__main__":
    print(json.dumps(describe_card()))
