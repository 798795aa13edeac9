"""Running a proposer on four tiles too, where small things are larger."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.features.stages import Network, Outputs, Stage

_SIDE = 0.55  # of the image's, so that a thing under a tenth of that lies whole in some tile
_TILES = [(x, y, x + _SIDE, y + _SIDE) for y in (0, 1 - _SIDE) for x in (0, 1 - _SIDE)]
_MAX_SIDE, _MARGIN = 0.2, 0.005  # of a tile
_MIN_PIXELS = 8


def tiled(proposer: Stage) -> Stage:
    """It gives the proposer's arrays, with further rows for the small boxes of the tiles."""
    return Stage(f"tiles 1 {proposer.key}", partial(_load, proposer))


def _load(proposer: Stage, device: str) -> Network:
    network = proposer.load(device)

    def run_on(image: Image.Image, earlier: Outputs) -> Arrays:
        if min(image.size) < _MIN_PIXELS:
            return network([image], [earlier])[0]
        corners = np.multiply(_TILES, image.size * 2).round()
        crops = [image, *(image.crop(tuple(each)) for each in corners)]
        whole, *found = network(crops, [earlier] * len(crops))
        parts = [whole, *map(_in_image, found, corners / (image.size * 2))]
        return {name: np.concatenate([part[name] for part in parts]) for name in whole}

    def run(images: Sequence[Image.Image], earlier: Sequence[Outputs]) -> list[Arrays]:
        return [*map(run_on, images, earlier)]

    return run


def _in_image(found: Arrays, tile: Sequence[float]) -> Arrays:
    xyxy, (left, top, right, bottom) = found["xyxy"], tile
    is_cut = (np.abs(xyxy - [0, 0, 1, 1]) < _MARGIN).any(axis=1)
    is_kept = ~is_cut & (boxes.sides(xyxy).max(axis=1) < _MAX_SIDE)
    moved = boxes.within_frame(xyxy * ([right - left, bottom - top] * 2) + [left, top] * 2)
    return {name: values[is_kept] for name, values in (found | {"xyxy": moved}).items()}
