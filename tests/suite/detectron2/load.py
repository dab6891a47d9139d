"""Prints a config as JSON, as Detectron2 loads it, or else fvcore and yacs, which it uses for that."""

import importlib
import importlib.util
import json
import sys
from typing import Any

# Without Detectron2's defaults, yacs still checks the types of the keys that vramtune writes.
DEFAULTS = {
    "OUTPUT_DIR": "",
    "INPUT": {"MIN_SIZE_TRAIN": (800,), "MAX_SIZE_TRAIN": 1333, "MIN_SIZE_TEST": 800, "MAX_SIZE_TEST": 1333},
    "SOLVER": {
        "AMP": {"ENABLED": False},
        "BASE_LR": 0.001,
        "GAMMA": 0.1,
        "IMS_PER_BATCH": 16,
        "MAX_ITER": 40000,
        "STEPS": (30000,),
        "WARMUP_ITERS": 1000,
    },
}


def defaults() -> Any:
    if importlib.util.find_spec("detectron2"):
        return importlib.import_module("detectron2.config").get_cfg()
    cfg = importlib.import_module("fvcore.common.config").CfgNode(DEFAULTS)
    cfg.set_new_allowed(True)
    return cfg


if __name__ == "__main__":
    config = defaults()
    config.merge_from_file(sys.argv[1], allow_unsafe=True)
    print(json.dumps(config))
