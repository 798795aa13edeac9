"""How well `learn --compact` does, how fast its model runs, and how much memory training takes.

Each section resumes. Training stops by the clock, so run nothing beside it.
"""

import json
import logging
import os
import resource
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
from PIL import Image

from cliquekit import vision
from cliquekit.vision.datasets.scoring.evaluation import score_result, summarise_scores

from common import RESULTS, data_folder, print_header, print_row, timed
from labelled_collections import Labelled, remembered, run_sections
from learning import print_table

SCORED_SPLITS = {"pcb-defects": "val", "blood-cells": "test", "aquarium": "test"}
FRAME_SIDE = 448


def locate_model(name, time_limit=None):
    return RESULTS / "compact" / f"{name}-{time_limit or 'default'}.npz"


def split_data_set(name):
    """Return the images that `learn` is given, and those that are scored, which it never sees."""
    with warnings.catch_warnings(action="ignore"):
        data = vision.load(data_folder("images/full") / name)
    given = [image for image in data.images if image.split not in (SCORED_SPLITS[name], "test")]
    scored = [image for image in data.images if image.split == SCORED_SPLITS[name]]
    return replace(data, images=given), replace(data, images=scored)


def train(labels, images, time_limit, model):
    """Learn from an empty cache. Return the seconds, and this process's peak memory in GB."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("cliquekit").setLevel(logging.INFO)
    with tempfile.TemporaryDirectory() as cache, warnings.catch_warnings(action="ignore"):
        options = {"compact": True, "time_limit": time_limit, "cache_dir": cache}
        detector, seconds = timed(partial(vision.learn, labels, images, **options))
    detector.save(model)
    return [seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]


def train_apart(labels, images, time_limit, model):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(train, labels, images, time_limit, model).result()


def measure_full_set(name, time_limit):
    given, scored = split_data_set(name)
    cost = train_apart(given, None, time_limit, model := locate_model(name, time_limit))
    found = vision.load_detector(model).detect([scored.root / i.path for i in scored.images])
    figures = summarise_scores(score_result(found, scored, None))
    return [figures["ap50"], figures["ap50_95"], figures["f1"], *cost]


def print_full_sets(time_limit):
    print_header("Data set", "AP50", "AP50:95", "F1", "Seconds", "Peak GB")
    for name in SCORED_SPLITS:
        measure = partial(measure_full_set, name, time_limit)
        print_row(name, *remembered(f"{name} compact {time_limit}", measure))


def full(_):
    """All the training labels of three data sets, with default settings."""
    print_full_sets(None)


def hour(_):
    print_full_sets(3600)


def taught(names):
    """Five labelled images, and 15 unlabelled ones, beside the frozen detector from the same."""

    def measure(collection):
        labelled, photos = collection.pool[:5], collection.paths(collection.test)
        model = locate_model(f"{collection.name}-taught")
        with tempfile.TemporaryDirectory() as folder:
            labels = Path(folder, "labels.json")
            labels.write_text(json.dumps(collection.as_coco(labelled)))
            train_apart(labels, collection.paths(collection.pool), None, model)
        detectors = vision.load_detector(model), collection.learn(labelled, collection.pool[5:])
        return [collection.figures(each.detect(photos))["ap50"] for each in detectors]

    def row_of(name):
        return remembered(f"{name} compact taught", partial(measure, Labelled(name)))

    print_table(("AP50, compact", "Its teacher"), names, row_of)


def memory(_):
    """Ten copies of each image of the largest set, made distinct by a byte at the file's end."""

    def measure():
        given, images = split_data_set("aquarium")[0], []
        with tempfile.TemporaryDirectory() as folder:
            for number, image in enumerate(given.images * 10):
                content = (given.root / image.path).read_bytes() + str(number).encode()
                Path(folder, f"{number}.jpg").write_bytes(content)
                images.append(replace(image, path=f"{number}.jpg", content="", pixel_hash=""))
            labels = replace(given, root=Path(folder), images=images)
            return [len(images), *train_apart(labels, None, None, Path(folder, "model.npz"))]

    print_header("Images", "Seconds", "Peak GB")
    print_row(*remembered("compact memory", measure))


def open_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def speed(_):
    """One frame in ONNX Runtime, on one thread. It needs the models of `full`.

    Set YOLO_ONNX to Ultralytics's export of YOLOv8n for that size, to time its layers in turn.
    """
    print_header("Model", "MB", "Seconds to export", "Milliseconds", "YOLOv8n's layers", "Ratio")
    peer = open_session(os.environ["YOLO_ONNX"])
    for name in SCORED_SPLITS:
        scored, path = split_data_set(name)[1], locate_model(name).with_suffix(".onnx")
        _, export_seconds = timed(vision.load_detector(locate_model(name)).save, path)
        session, pairs = open_session(path), []
        for image in scored.images:
            photo = Image.open(scored.root / image.path).convert("RGB")
            frame = np.asarray(photo.resize((FRAME_SIDE, FRAME_SIDE)))
            planes = np.ascontiguousarray(frame.transpose(2, 0, 1)[None] / np.float32(255))
            runs = (session, {"image": frame}), (peer, {peer.get_inputs()[0].name: planes})
            pairs.append([1000 * timed(each.run, None, inputs)[1] for each, inputs in runs])
        own, other = map(median, zip(*pairs, strict=True))
        size = path.stat().st_size / 1e6
        print_row(name, size, export_seconds, own, other, f"{own / other:.2f}")


if __name__ == "__main__":
    run_sections(__doc__, full, hour, taught, memory, speed)
