"""Small data sets, and results to score against them."""

import json
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from cliquekit.vision.datasets.pairing import Faults, fit_to_photo
from cliquekit.vision.datasets.reading import read_dataset
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.result import Discovery

LEFT, RIGHT, NOWHERE = (0, 0, 50, 100), (50, 0, 100, 100), (0, 0, 1, 1)
VOC_OBJECT = (
    "<object><name>{}</name><difficult>{}</difficult>"
    "<bndbox><xmin>{}</xmin><ymin>1</ymin><xmax>{}</xmax><ymax>100</ymax></bndbox></object>"
)


def box(xyxy, score=1.0, present=True):
    return Box(0, xyxy, score, present)


def result(**box_of_path):
    images = [
        LabelledImage(f"{path}.jpg", None, 100, 100, [box(b)]) for path, b in box_of_path.items()
    ]
    return Discovery(Path("/photos"), ["cat"], {}, images)


def write(folder, files, given="."):
    """Write files and read them as a data set. None stands for a photo."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            write_photo(folder / name)
        else:
            (folder / name).write_text(content, encoding="utf-8")
    return read_dataset(folder / given)


def true(xyxy, difficult=False):
    return Box(0, xyxy, attributes={"difficult": difficult})


def first_boxes(dataset):
    """Those of the first image, by name, in a photo of 100 x 100 pixels."""
    boxes = fit_to_photo(dataset.images[0], None, (100, 100), Faults()).boxes
    assert not any(box.is_ignored for box in boxes)
    return [(dataset.names[box.object], box.xyxy) for box in boxes]


def write_photo(path, size=(100, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(zlib.crc32(path.name.encode() + path.parent.name.encode()))
    Image.fromarray(pixels.integers(0, 256, (*size[::-1], 3), np.uint8)).save(path)


def as_coco(*annotations, name="a.jpg", **more):
    """One image of 100 x 100 pixels, whose annotations are of the class cat."""
    entries = [{"id": n, "image_id": 1, "category_id": 1} | e for n, e in enumerate(annotations, 1)]
    stored = {"images": [{"id": 1, "file_name": name, "width": 100, "height": 100}]}
    stored |= {"categories": [{"id": 1, "name": "cat"}], "annotations": entries}
    return json.dumps(stored | more)
