"""Compose a small demo collection: one cup of coffee, among other things, in eight scenes.

The photographs ship with scikit-image, and are in the public domain or under CC0.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from skimage import data

Box = tuple[int, int, int, int]

SCENE_SIZE = (640, 480)

# Photograph, and the box around the oval to cut from it.
CUTOUTS = {
    "cup": (data.coffee, (72, 12, 484, 392)),
    "cat": (data.chelsea, (70, 0, 400, 300)),
    "astronaut": (data.astronaut, (120, 10, 340, 270)),
    "photographer": (data.camera, (120, 50, 350, 280)),
}

# Background, then (cutout, left, top, width, degrees) for each thing on it. The cup comes last.
SCENES = [
    (data.grass, ("cat", 30, 40, 260, 0), ("cup", 370, 230, 220, 0)),
    (data.brick, ("astronaut", 390, 60, 210, 0), ("cup", 50, 190, 260, 12)),
    (data.rocket, ("cup", 400, 270, 180, -10)),
    (data.gravel, ("photographer", 360, 210, 240, 0), ("cup", 60, 40, 200, -20)),
    (data.hubble_deep_field, ("cat", 370, 250, 230, 10), ("cup", 110, 60, 240, 25)),
    (data.astronaut, ("cup", 420, 290, 180, 5)),
    (data.coins, ("cup", 190, 110, 280, -8)),
    (data.camera, ("cup", 440, 30, 160, 15)),
]
# Further scenes, on which to try a detector that has learnt from the first eight.
NEW_SCENES = [
    (data.brick, ("cat", 40, 250, 240, -10), ("cup", 360, 50, 230, -15)),
    (data.grass, ("photographer", 50, 60, 220, 0), ("cup", 330, 260, 190, 20)),
    (data.chelsea, ("cup", 30, 260, 210, 0)),
    (data.gravel, ("astronaut", 380, 40, 200, 8), ("cup", 90, 200, 250, 6)),
]


def compose_scenes(folder: Path, scenes: Sequence[tuple[Any, ...]] = SCENES) -> dict[str, Box]:
    """Write a JPEG of each scene to `folder`, and return the cup's box by file name."""
    folder.mkdir(parents=True, exist_ok=True)
    cup_boxes = {}
    for number, (background, *things) in enumerate(scenes, start=1):
        scene = ImageOps.fit(Image.fromarray(background()).convert("RGB"), SCENE_SIZE)
        boxes = [paste_cutout(scene, *thing) for thing in things]
        name = f"scene-{number}.jpg"
        scene.save(folder / name, quality=92)
        cup_boxes[name] = boxes[-1]
    return cup_boxes


def paste_cutout(
    scene: Image.Image, cutout: str, left: int, top: int, width: int, degrees: float
) -> Box:
    """Paste an oval cutout onto `scene`, rotated and scaled to `width`, and return its box."""
    photograph, box = CUTOUTS[cutout]
    piece = Image.fromarray(photograph()).convert("RGB").crop(box)
    oval = Image.new("L", piece.size)
    ImageDraw.Draw(oval).ellipse((4, 4, piece.width - 4, piece.height - 4), fill=255)
    piece.putalpha(oval.filter(ImageFilter.GaussianBlur(2)))
    piece = piece.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    piece = piece.crop(piece.getbbox())
    piece = piece.resize((width, round(width * piece.height / piece.width)))
    scene.paste(piece, (left, top), piece)
    return left, top, left + piece.width, top + piece.height


def write_truth(cup_boxes: dict[str, Box], path: Path) -> None:
    """Write the cup's boxes, given by file name, to `path` as COCO."""
    truth = {
        "categories": [{"id": 1, "name": "cup"}],
        "images": [{"id": n, "file_name": name} for n, name in enumerate(cup_boxes)],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for n, (x1, y1, x2, y2) in enumerate(cup_boxes.values())
        ],
    }
    path.write_text(json.dumps(truth))


def write_clip(photo: Path, path: Path) -> None:
    """Write a video to `path` that pans slowly across `photo`."""
    with Image.open(photo) as scene, av.open(path, "w") as video:
        width, height = (side // 2 * 2 - 20 for side in scene.size)
        stream = video.add_stream("mpeg4", rate=10, width=width, height=height, bit_rate=4_000_000)
        for step in range(20):
            frame = scene.crop((step, step, step + width, step + height))
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
        video.mux(stream.encode())
