"""Counting trees in mosaics of the tile that a detector was learnt from, and what that costs."""

import argparse
import resource
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import rasterio
from PIL import Image

from cliquekit import vision
from cliquekit.vision.learning.model import Model

from common import RESULTS, data_folder, print_header, print_row, timed
from labelled_collections import remembered

TILE_SIDE, N_TREES = 400, 61
MODEL = RESULTS / "trees.npz"


def locate_tile():
    return data_folder("images/aerial/OSBS_029.tif")


def load_detector():
    if not MODEL.exists():
        vision.learn(locate_tile().with_suffix(".xml"), locate_tile()).save(MODEL)
    return vision.load_detector(MODEL)


def write_image(folder, kind, side):
    """Write a mosaic, with a georeference or without, or the tile in more pixels."""
    with rasterio.open(locate_tile()) as file:
        tile, profile = file.read(), file.profile
    if kind == "enlarged":
        pixels = Image.fromarray(tile.transpose(1, 2, 0)).resize((side, side))
        pixels.save(path := Path(folder, "enlarged.jpg"), quality=95)
        return path
    profile |= {"width": side, "height": side, "tiled": True, "blockxsize": 400, "blockysize": 400}
    profile |= {} if kind == "georeferenced" else {"crs": None, "transform": None}
    path = Path(folder, "mosaic.tif")
    with warnings.catch_warnings(action="ignore"), rasterio.open(path, "w", **profile) as file:
        for _, window in file.block_windows(1):
            file.write(tile, window=window)
    return path


def count_trees(kind, side):
    with tempfile.TemporaryDirectory() as folder:
        path = write_image(folder, kind, side)
        result, seconds = timed(partial(load_detector().detect, path, cache_dir=folder))
    n_copies = 1 if kind == "enlarged" else (side // TILE_SIDE) ** 2
    return sum(box.present for box in result[0].boxes) / n_copies, seconds


def counts():
    print_header("Image", "Side, px", "Boxes for each copy", "Beside the tile's, %", "Seconds")
    rows = [("georeferenced", side) for side in (TILE_SIDE, 800, 2000)]
    rows += [(kind, side) for kind in ("plain", "enlarged") for side in (800, 2000, 8000)]
    figures = {row: remembered(f"trees {row}", partial(count_trees, *row)) for row in rows}
    for (kind, side), (count, seconds) in figures.items():
        print_row(kind, side, count, f"{100 * count / figures[rows[0]][0] - 100:+.1f}", seconds)


def find_anywhere(image):
    """Stand in for the network: as many boxes as the tile has trees, at random."""
    corners = np.random.default_rng(0).uniform(0, 0.92, (N_TREES, 2))
    return {
        "xyxy": np.hstack([corners, corners + 0.08]).astype(np.float32),
        "scores": np.full(N_TREES, 0.9, np.float32),
        "classes": np.zeros(N_TREES, int),
        "unsure_features": np.ones(8, np.float16),
    }


def measure_cost(path, folder):
    Model.load_network = lambda *_: SimpleNamespace(detect=find_anywhere)

    def run():
        result = load_detector().detect(path, cache_dir=folder)
        result.save(Path(folder, "out"))
        result.export(Path(folder, "out"), "counts,geojson")
        return len(result[0].boxes)

    return *timed(run), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def cost():
    """Detect with a stand-in network, save, and export, each size in a new process."""
    load_detector()
    print_header("Side, px", "Boxes", "Seconds", "For 100 million pixels", "Peak GB")
    for side in (6000, 10_000, 20_000):
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn")) as pool,
        ):
            path = write_image(folder, "georeferenced", side)
            n_boxes, seconds, peak = pool.submit(measure_cost, path, folder).result()
        print_row(side, n_boxes, seconds, seconds * 1e8 / side**2, peak)


if __name__ == "__main__":
    sections = {each.__name__: each for each in (counts, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=sections)
    for section in parser.parse_args().sections:
        sections[section]()
