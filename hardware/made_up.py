"""Made-up datasets in YOLO's layout. They need only Python's own library."""

import random
import struct
import zlib
from pathlib import Path

KEYPOINTS = 17


def epoch_images(batch: int) -> int:
    """Four and a half batches, so that an epoch ends on a short one."""
    return batch * 9 // 2


def write_dataset(folder: Path, model: str, side: int, classes: int, counts: dict[str, list[int]]) -> Path:
    """`counts` has the objects of each image in `train` and in `val`. Returns the data YAML."""
    draw = random.Random(0)
    picture = striped_png(side)
    for split, images in counts.items():
        (folder / "images" / split).mkdir(parents=True)
        (folder / "labels" / split).mkdir(parents=True)
        for index, objects in enumerate(images):
            rows = [label(model, classes, draw) + "\n" for _ in range(objects)]
            (folder / "images" / split / f"{index}.png").write_bytes(picture)
            (folder / "labels" / split / f"{index}.txt").write_text("".join(rows))
    data = folder / "data.yaml"
    data.write_text(f"train: images/train\nval: images/val\nnc: {classes}\nkpt_shape: [{KEYPOINTS}, 3]\n")
    return data


def label(model: str, classes: int, draw: random.Random) -> str:
    """One row, whose sides are log-uniform between 2% and 40% of the image."""
    width, height = (0.02 * 20 ** draw.random() for _ in range(2))
    x, y = (draw.uniform(side / 2, 1 - side / 2) for side in (width, height))
    values = [x, y, width, height]
    if "-seg" in model or "-obb" in model:
        corners = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        values = [value for right, down in corners for value in (x + right * width / 2, y + down * height / 2)]
    elif "-pose" in model:
        values += [x, y, 2] * KEYPOINTS
    return " ".join([str(draw.randrange(classes)), *(f"{value:.5f}" for value in values)])


def striped_png(side: int) -> bytes:
    """A grey square. A blank one would give batch norm no variance."""
    shades = random.Random(0).randbytes(2 * side)
    rows = b"".join(b"\0" + shades[row : row + side] for row in range(side))
    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    chunks = [png_chunk(b"IHDR", header), png_chunk(b"IDAT", zlib.compress(rows)), png_chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
