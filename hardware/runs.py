"""The training runs that are measured."""

from dataclasses import dataclass, field, replace
from typing import Literal

Arguments = dict[str, str | int | float | bool]

EPOCHS = 2
# The trainer's default `nbs`: a smaller batch accumulates gradients up to this many images.
NOMINAL_BATCH = 64


@dataclass(frozen=True)
class Run:
    model: str
    batch: int = 16
    imgsz: int = 640
    precision: Literal["amp", "bf16", "fp32"] = "amp"
    objects: int = 7
    """In every image file."""
    classes: int = 80
    mosaic: bool = False
    optimizer: str = "SGD"
    extra: Arguments = field(default_factory=dict)
    edge: bool = False
    """Whether to look for the least memory that it survives on."""

    @property
    def name(self) -> str:
        parts = [self.model, f"b{self.batch}", str(self.imgsz), self.precision, f"o{self.objects}", f"c{self.classes}"]
        parts.append(self.optimizer)
        if self.mosaic:
            parts.append("mosaic")
        parts += [f"{key}={value}" for key, value in self.extra.items()]
        return "-".join(parts).lower()

    @property
    def amp(self) -> bool:
        return self.precision != "fp32"

    def arguments(self) -> Arguments:
        """The trainer and the estimate both get these, so that they describe the same run."""
        arguments: Arguments = {
            "model": f"{self.model}.yaml",
            "imgsz": self.imgsz,
            "amp": "bf16" if self.precision == "bf16" else self.amp,
            "optimizer": self.optimizer,
            "epochs": EPOCHS,
            # Accumulating two batches takes the memory of accumulating many, and gives five updates in ten batches.
            "nbs": 2 * self.batch if self.batch < NOMINAL_BATCH else NOMINAL_BATCH,
            # During the warm-up the trainer accumulates less than it does later.
            "warmup_epochs": 0,
            # Without a warm-up, the default rate can make fresh weights diverge.
            "lr0": 0.0001,
            "close_mosaic": 0,
            "workers": 0,
            "plots": False,
        }
        if not self.mosaic:
            # Every image then reaches the loss with all of its objects.
            arguments |= {"mosaic": 0.0, "scale": 0.0, "translate": 0.0}
        return arguments | self.extra

    def shrunk(self) -> "Run":
        """Small enough for a CPU."""
        return replace(self, batch=2, imgsz=128, objects=min(self.objects, 10), classes=min(self.classes, 3))


# Those with an edge come first, because their searches take longest. Next come those that check one mechanism each.
RUNS = [
    Run("yolov8n", edge=True),
    Run("yolo11s", mosaic=True, optimizer="AdamW", edge=True),
    Run("yolov8n", objects=300, edge=True),
    Run("yolov8m", batch=8, precision="fp32", edge=True),
    Run("yolo26n", batch=32, mosaic=True, edge=True),
    Run("yolov8n-seg", objects=20, classes=3, edge=True),
    Run("yolo11n-seg", batch=4, extra={"save_json": True}),
    Run("yolo11n-seg", batch=4, precision="fp32", objects=2, extra={"mask_ratio": 1}),
    Run("yolo11n-seg", batch=4, precision="fp32", objects=2, extra={"mask_ratio": 1, "deterministic": False}),
    Run("yolov8n", extra={"multi_scale": 0.5}),
    Run("yolov8n", precision="bf16"),
    Run("yolo11s-seg", batch=8, precision="bf16", optimizer="AdamW"),
    Run("yolo26s", optimizer="MuSGD"),
    Run("yolov8n", batch=2),
    Run("yolov8n", batch=64),
    Run("yolov8n", imgsz=320),
    Run("yolov8n", batch=8, imgsz=1280),
    Run("yolov8n", precision="fp32"),
    Run("yolov8n", mosaic=True),
    Run("yolov8n", objects=100, classes=1, mosaic=True),
    Run("yolov8n", classes=1203),
    Run("yolov8s", batch=32, imgsz=416, classes=3, optimizer="AdamW"),
    Run("yolov8l", batch=8),
    Run("yolov8x", batch=4, imgsz=1024),
    Run("yolov8n-p2", batch=8),
    Run("yolov5s", mosaic=True),
    Run("yolov9c", batch=8),
    Run("yolov10s"),
    Run("yolo11n", classes=1),
    Run("yolo11m", optimizer="AdamW"),
    Run("yolo11x", batch=4, precision="fp32"),
    Run("yolo12n"),
    Run("yolo12s", batch=8, imgsz=960),
    Run("yolo26m", batch=8, objects=50),
    Run("yolo11s-seg", batch=8, mosaic=True),
    Run("yolov8n-pose", classes=1),
    Run("yolo11n-obb", batch=8, imgsz=1024, objects=60, classes=15),
    Run("rtdetr-l", batch=4, optimizer="AdamW"),
    Run("rtdetr-l", batch=8, objects=60, optimizer="AdamW"),
]
