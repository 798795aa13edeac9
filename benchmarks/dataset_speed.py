"""What `evaluate` costs beside pycocotools, and how opening a data set grows. All is synthetic."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from cliquekit import vision

from common import print_header, print_row

PEER = """
import contextlib, json, sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
with contextlib.redirect_stdout(None):
    truth = COCO(sys.argv[2])
    scores = COCOeval(truth, truth.loadRes(sys.argv[1]), "bbox")
    scores.evaluate(), scores.accumulate(), scores.summarize()
print(json.dumps({"ap50_95": 100 * scores.stats[0]}))
"""


def write_coco(folder, n_images, n_classes, n_true, n_found, side):
    """Write a truth, and predictions of which some lie near its boxes. Counts are for an image."""
    random, annotations, results = np.random.default_rng(0), [], []
    for image in range(n_images):
        true = np.hstack(
            [random.uniform(0, side - 80, (n_true, 2)), random.uniform(10, 80, (n_true, 2))]
        )
        classes, sources = (
            random.integers(n_classes, size=n_true),
            np.resize(range(n_true), n_found),
        )
        errors = random.uniform(0, 1, n_found) ** 2
        found = true[sources] + random.normal(0, 20, (n_found, 4)) * errors[:, None]
        found[:, 2:] = found[:, 2:].clip(1)
        is_misnamed = random.random(n_found) < 0.5 * (n_found > n_true)
        named = np.where(is_misnamed, random.integers(n_classes, size=n_found), classes[sources])
        scores = (1 - errors) * random.random(n_found)
        annotations += [
            {"image_id": image, "category_id": n + 1, "bbox": bbox, "area": bbox[2] * bbox[3]}
            for n, bbox in zip(classes.tolist(), true.round(2).tolist(), strict=True)
        ]
        results += [
            {"image_id": image, "category_id": n + 1, "bbox": bbox, "score": score}
            for n, bbox, score in zip(named.tolist(), found.round(2).tolist(), scores, strict=True)
        ]
    size = {"width": side, "height": side}
    truth = {
        "info": {},
        "images": [{"id": n, "file_name": f"{n}.jpg", **size} for n in range(n_images)],
        "categories": [{"id": n + 1, "name": f"class {n}"} for n in range(n_classes)],
        "annotations": [each | {"id": n, "iscrowd": 0} for n, each in enumerate(annotations, 1)],
    }
    (folder / "results.json").write_text(json.dumps(results))
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder / "results.json", folder / "truth.json"


def measure_command(*arguments):
    """Return the AP50:95 that a Python command prints, its seconds, and its peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE)
    printed, (*_, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    figures = json.loads(printed)["ap50_95"], time.perf_counter() - started, usage.ru_maxrss / 1e6
    return [f"{figure:.2f}" for figure in figures]


def evaluation(folder):
    print_header("Input", "Program", "AP50:95", "Seconds", "Peak GB")
    for title, sizes in (
        (
            "5,000 images, 80 classes, 7 true boxes and 100 predictions each",
            (5000, 80, 7, 100, 640),
        ),
        ("One image, 20,000 true boxes and 20,000 predictions", (1, 1, 20_000, 20_000, 8000)),
    ):
        results, truth = write_coco(folder, *sizes)
        command = ("-m", "cliquekit", "evaluate", results, "--truth", truth, "--json")
        print_row(title, "evaluate", *measure_command(*command))
        if sizes[0] > 1:  # pycocotools scores only 100 boxes in an image
            print_row("", "pycocotools", *measure_command("-c", PEER, results, truth))


def opening(folder):
    """Each image has 20 boxes."""
    seconds = {}
    for n_images in (2000, 20_000):
        (home := folder / f"{n_images}").mkdir()
        write_coco(home, n_images, 80, 20, 1, 160)[0].unlink()
        for n in range(n_images):
            Image.effect_noise((160, 160), 30).save(home / f"{n}.jpg")
        vision.load(home).export(home, "coco,yolo,voc", val=0)
        for kind in ("coco", "yolo", "voc"):
            command = [sys.executable, "-c", OPENING, home / kind]
            seconds.setdefault(kind, []).append(float(subprocess.check_output(command)))
    print_header("Format", "2,000 images, s", "20,000 images, s", "Ratio")
    for kind, (small, large) in seconds.items():
        print_row(kind, small, large, large / small)


OPENING = """
import sys, time
from cliquekit import vision
started = time.perf_counter()
dataset = vision.load(sys.argv[1])
print(time.perf_counter() - started)
"""

if __name__ == "__main__":
    sections = {each.__name__: each for each in (evaluation, opening)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=sections)
    for section in parser.parse_args().sections:
        with tempfile.TemporaryDirectory() as scratch:
            sections[section](Path(scratch))
        print()
