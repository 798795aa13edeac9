"""Run a proposer on four overlapping tiles as well as the whole image, to find small objects."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.features.stages import Network, Outputs, Stage

# A tile's side, as a share of the image's. With this overlap, anything under a tenth of the image's
# side lies whole in some tile.
_SIDE = 0.55
_TILES = [(x, y, x + _SIDE, y + _SIDE) for y in (0, 1 - _SIDE) for x in (0, 1 - _SIDE)]
# As shares of a tile: the largest box to take from it, and how near its edge a box counts as cut
# off.
_MAX_SIDE, _MARGIN = 0.2, 0.005
_MIN_PIXELS = 8


def make_tiled_stage(proposer: Stage) -> Stage:
    """Make a stage that gives the proposer's boxes, plus the small boxes that it finds in tiles."""
    return Stage(f"tiles 1 {proposer.key}", partial(_load_tiled, proposer))


def _load_tiled(proposer: Stage, device: str) -> Network:
    """Load the proposer, and return a function that runs it on each image and on its four tiles."""
    network = proposer.load(device)

    def run_on_image(image: Image.Image, earlier_outputs: Outputs) -> Arrays:
        if min(image.size) < _MIN_PIXELS:
            return network([image], [earlier_outputs])[0]
        corners = np.multiply(_TILES, image.size * 2).round()
        crops = [image, *(image.crop(tuple(tile)) for tile in corners)]
        whole_output, *tile_outputs = network(crops, [earlier_outputs] * len(crops))
        parts = [whole_output, *map(_take_small_boxes, tile_outputs, corners / (image.size * 2))]
        return {name: np.concatenate([part[name] for part in parts]) for name in whole_output}

    def run(images: Sequence[Image.Image], earlier_outputs: Sequence[Outputs]) -> list[Arrays]:
        return [*map(run_on_image, images, earlier_outputs)]

    return run


def _take_small_boxes(arrays: Arrays, tile: Sequence[float]) -> Arrays:
    """Keep a tile's small boxes that do not touch its edge, in the whole image's coordinates."""
    xyxy = arrays["xyxy"]
    is_cut = (np.abs(xyxy - [0, 0, 1, 1]) < _MARGIN).any(axis=1)
    is_kept = ~is_cut & (boxes.measure_sides(xyxy).max(axis=1) < _MAX_SIDE)
    in_image = boxes.clip_to_frame(boxes.to_image(xyxy, tile))
    return {name: values[is_kept] for name, values in (arrays | {"xyxy": in_image}).items()}
