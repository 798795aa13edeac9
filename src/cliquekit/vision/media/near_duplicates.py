"""Find near duplicates: images of one view, such as shots of a burst or neighbouring frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cliquekit.vision.arrays import Bools, Floats, Indices, normalise_rows

Sketches = Sequence[NDArray[np.uint8]]

_SKETCH_SIDE = 64
# Near duplicates correlate at least this well, at this many pixels a side.
_CORRELATION, _SIDE = 0.9, 16
_BLOCK = 250


def make_sketch(image: Image.Image) -> NDArray[np.uint8]:
    """Shrink an image to a 64 x 64 grey square, which is enough to recognise near duplicates."""
    square = image.resize((_SKETCH_SIDE, _SKETCH_SIDE), Image.Resampling.BOX)
    return np.asarray(ImageOps.grayscale(square))


def are_near_duplicates(sketches: Sketches) -> Bools:
    """Return a square matrix that says which pairs of sketches are near duplicates."""
    rows = vectorise_sketches(sketches)
    return np.asarray(rows @ rows.T > _CORRELATION)


def merge_near_duplicates(sketches: Sketches, group_of: Indices) -> Indices:
    """Merge any groups of images that a pair of near duplicates links.

    `group_of` holds each image's group number. Return the new numbers, counted from 0.
    """
    rows = vectorise_sketches(sketches)
    for start in range(0, len(rows), _BLOCK):
        block, stop = slice(start, start + _BLOCK), start + _BLOCK
        is_link = rows[block] @ rows[:stop].T > _CORRELATION
        these, those = np.nonzero(is_link & (group_of[block, None] != group_of[:stop]))
        ends = (group_of[block][these], group_of[those])
        links = sparse.coo_array((np.ones(len(these)), ends), shape=(group_of.max() + 1,) * 2)
        group_of = connected_components(links, directed=False)[1][group_of]
    return group_of


def vectorise_sketches(sketches: Sketches) -> Floats:
    """Turn each sketch into a coarse, centred unit vector.

    The dot product of two such vectors is the correlation of their sketches.
    """
    cells = (sketch.reshape(_SIDE, len(sketch) // _SIDE, _SIDE, -1) for sketch in sketches)
    coarse = np.array([grid.mean(axis=(1, 3), dtype=np.float32).ravel() for grid in cells])
    return normalise_rows(coarse - coarse.mean(axis=1, keepdims=True))
