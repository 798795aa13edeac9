"""The actions that labelling takes in the editor, beside drawing every box. Each section resumes.

The scripted user calls what the editor's server calls, with no browser.
"""

import tempfile
import time
import warnings
from functools import cache, partial
from itertools import pairwise

import numpy as np
from PIL import Image
from scripted_user import correct_image, count_drawing_actions

from cliquekit import vision
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box, LabelledImage, to_detections
from cliquekit.vision.learning.stages import load_similar_finder

from common import print_header, print_row
from labelled_collections import Labelled, remembered, run_sections

ROUNDS = (0, 5, 10, 20, 40)  # Learn is pressed when so many images are done
load_finder = cache(partial(load_similar_finder, "auto"))


class Sitting:
    """One collection, labelled in the order of its test split and then of the rest."""

    def __init__(self, name):
        self.collection = Labelled(name)
        self.files = self.collection.test + self.collection.pool
        self.names = sorted({str(r[4]) for rows in self.collection.truth.values() for r in rows})
        self.done, self.seconds = [], {"features": [], "search": []}

    def label(self, file, detected, cuts):
        """Correct one image. Return the actions that it took, and those of drawing it."""
        pixels = Image.open(self.collection.paths([file])[0]).convert("RGB")
        rows, size = self.collection.truth[file], pixels.size * 2
        xyxy = (np.reshape([row[:4] for row in rows], (-1, 4)) / size).clip(0, 1)
        truth = Detections(xyxy, classes=[self.names.index(str(row[4])) for row in rows])
        extract = cache(lambda: self.timed("features", load_finder().extract_features, pixels))

        def find_similar(*examples):
            return self.timed("search", load_finder().find, extract(), examples)

        n_actions, labels = correct_image(truth, detected, cuts, len(self.names), find_similar)
        pairs = zip(labels.classes.tolist(), (labels.xyxy * size).tolist(), strict=True)
        boxes = [Box(number, tuple(corners), checked=True) for number, corners in pairs]
        self.done.append(LabelledImage(file, None, *pixels.size, boxes, done=True))
        return n_actions, count_drawing_actions(truth, len(self.names))

    def timed(self, step, function, *arguments):
        start, result = time.perf_counter(), function(*arguments)
        self.seconds[step].append(time.perf_counter() - start)
        return result

    def detect(self, files, cache_dir):
        """Learn from what the user has left, and return its boxes in these files and its cuts."""
        labels = vision.Discovery(self.collection.folder / "images", self.names, {}, self.done)
        with warnings.catch_warnings(action="ignore"):
            detector = vision.learn(labels, cache_dir=cache_dir)
            found = detector.detect(self.collection.paths(files), cache_dir=cache_dir)
        by_file = {image.path: to_detections(image.boxes, image) for image in found.images}
        cuts = {n: cut for n, cut in enumerate(found.settings["cuts"]) if cut is not None}
        return [by_file[file][by_file[file].argsort()] for file in files], cuts


def measure_first_image(name):
    sitting = Sitting(name)
    load_finder()
    actions = sitting.label(sitting.files[0], Detections([]), {})
    return {"actions": [actions], **sitting.seconds}


def measure_loop(name):
    sitting, actions = Sitting(name), []
    with tempfile.TemporaryDirectory() as cache_dir:
        for start, end in pairwise(ROUNDS):
            files = sitting.files[start:end]
            found, cuts = (
                sitting.detect(files, cache_dir) if start else ([Detections([])] * end, {})
            )
            actions += [sitting.label(*pair, cuts) for pair in zip(files, found, strict=True)]
    return {"actions": [*actions, (len(ROUNDS) - 2, 0)]}  # the presses of Learn


def print_actions(title, names, measure):
    print_header("Collection", "Actions", "Drawing every box", "Ratio")
    results = [remembered(f"{name} {title}", partial(measure, name)) for name in names]
    totals = np.array([np.sum(result["actions"], axis=0) for result in results])
    for name, (own, drawing) in zip([*names, "All"], [*totals, totals.sum(axis=0)], strict=True):
        print_row(name, f"{own:,}", f"{drawing:,}", f"{own / drawing:.2f}")
    print_row("Mean of the ratios", "", "", f"{np.mean(totals[:, 0] / totals[:, 1]):.2f}")
    return results


def first(names):
    results = print_actions("first image", names, measure_first_image)
    for step in ("features", "search"):
        seconds = [each for result in results for each in result[step]]
        print(f"Seconds for {step}: median {np.median(seconds):.2f}, most {max(seconds):.2f}")


def loop(names):
    print_actions("loop", names, measure_loop)


if __name__ == "__main__":
    run_sections(__doc__, first, loop)
