"""How well `learn` and `detect` do, and how long they take. Each section resumes.

With RELEASE set to the src folder of an earlier release, some sections measure that beside it.
"""

import json
import os
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from learner import learn_and_detect

from cliquekit import vision
from cliquekit.vision.datasets.scoring.evaluation import score_result, summarise_scores
from cliquekit.vision.datasets.scoring.metrics import compute_ap50

import photo_collections
from common import data_folder, print_header, print_row
from labelled_collections import Labelled, remembered, run_sections

SOURCES = {"now": None} | ({"release": os.environ["RELEASE"]} if "RELEASE" in os.environ else {})
N_SPLITS = 3


def accuracy(collection, found):
    return {"f1": collection.figures(found)["f1"], "best_f1": collection.best_f1(found)}


def measure_split(name, code, n_images, split=0, *, is_timed=False):
    """Label some images of the pool, give the others unlabelled, and score the test split.

    If it is timed, it starts with an empty cache, learns again, and then with one more image.
    """

    def measure():
        collection, start = Labelled(name), split * n_images
        with tempfile.TemporaryDirectory() as folder:
            steps = []
            for count in (n_images, n_images, n_images + 1) if is_timed else (n_images,):
                coco = collection.as_coco(collection.pool[start : start + count])
                (labels := Path(folder, f"{count}.json")).write_text(json.dumps(coco))
                steps.append([labels, collection.paths(collection.pool)])
            photos, out = collection.paths(collection.test), Path(folder, "out")
            cache = Path(folder, "cache") if is_timed else None
            seconds = learn_and_detect(SOURCES[code], steps, photos, out, cache)
            return collection.figures(vision.load(out)) | {"seconds": seconds}

    return remembered(f"{name} {code} {n_images} {split}" + " timed" * is_timed, measure)


def untimed(name, title, choose):
    """`choose` takes the collection, and gives the images to learn from."""

    def measure(collection):
        detector = collection.learn(choose(collection))
        return accuracy(collection, detector.detect(collection.paths(collection.test)))

    return remembered(f"{name} {title}", partial(measure, Labelled(name)))


def print_table(titles, names, row_of):
    print_header("Collection", *titles)
    rows = []
    for name in names:
        rows.append([*map(float, row_of(name))])
        print_row(name, *rows[-1])
    print_row("Mean", *np.mean(rows, axis=0))
    print_row("Median", *np.median(rows, axis=0))


def five(names):
    """The mean over three splits, which label different images."""

    def row_of(name):
        for key in ("f1", "ap50_95"):
            for code in SOURCES:
                runs = [measure_split(name, code, 5, n) for n in range(N_SPLITS)]
                yield np.mean([run[key] for run in runs])

    print_table([f"{key}, {code}" for key in ("F1", "AP50:95") for code in SOURCES], names, row_of)


def twenty(names):
    def row_of(name):
        return [measure_split(name, c, 20)[key] for key in ("f1", "ap50_95") for c in SOURCES]

    print_table([f"{key}, {code}" for key in ("F1", "AP50:95") for code in SOURCES], names, row_of)


def measure_full_set(name, code, split):
    """Learn from all training labels of a data set, and score `split`."""

    def measure():
        data = vision.load(data_folder("images/full") / name / "data.yaml")
        train, scored = (
            replace(data, images=[image for image in data.images if image.split == each])
            for each in ("train", split)
        )
        with tempfile.TemporaryDirectory() as folder:
            # Version 0.2 cannot open these layouts, so both get the labels as one COCO file.
            train.images = [replace(image, split=None) for image in train.images]
            train.export(Path(folder, "data"), "coco")
            steps = [[next(Path(folder, "data").rglob("annotations.json"))]]
            photos, out = [data.root / image.path for image in scored.images], Path(folder, "out")
            seconds = learn_and_detect(SOURCES[code], steps, photos, out, Path(folder, "cache"))
            figures = summarise_scores(score_result(vision.load(out), scored, None))
        return [figures["ap50"], figures["ap50_95"], *seconds]

    return remembered(f"{name} {code} full", measure)


def full(_):
    """All the training labels of two data sets."""
    print_header("Data set", "Code", "AP50", "AP50:95", "Seconds to learn", "To detect in an image")
    for name, split in (("aquarium", "test"), ("pcb-defects", "val")):
        for code in SOURCES:
            print_row(name, code, *measure_full_set(name, code, split))


def tuning(names):
    """Within the 20 images that are never scored. Compare designs here, and only here."""

    def row_of(name):
        collection = Labelled(name)
        pool = collection.pool
        detector = collection.learn(pool[5:10], unlabelled=pool[:5])
        found = detector.detect(collection.paths(pool[10:]))
        return accuracy(collection, found).values()

    print_table(("F1", "At the best cut"), names, row_of)


def suggested(names):
    """Five images, and then the first five that their detector suggests of the other fifteen."""

    def choose(collection):
        first, rest = collection.pool[:5], collection.pool[5:]
        places = collection.learn(first).detect(collection.paths(rest)).suggested[:5]
        return first + [rest[place] for place in places]

    def row_of(name):
        at_random = untimed(name, "10", lambda collection: collection.pool[:10])
        return untimed(name, "suggested", choose)["f1"], at_random["f1"]

    print_table(("F1, suggested", "At random"), names, row_of)


def distilled(_):
    """No labels: discover on one half of a kind, learn from that, and detect on the other."""
    seen, unseen = map(photo_collections.load, ("tuning", "held-out"))

    def measure(name):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            detector = vision.learn(vision.discover([photo.path for photo in seen[name]]))
        found = detector.detect([photo.path for photo in unseen[name]])
        pairs = zip(found.images, unseen[name], strict=True)
        return [compute_ap50([(image.boxes, photo.truth) for image, photo in pairs])]

    names = photo_collections.UNLIKE_COCO + photo_collections.NEAR_COCO
    print_table(("AP50",), names, lambda n: remembered(f"{n} distilled", partial(measure, n)))


def cost(names):
    """The times of the first split of `five`, from an empty cache. Run nothing beside it."""
    runs = [{c: measure_split(name, c, 5, is_timed=True) for c in SOURCES} for name in names]
    print_header("Seconds", *(f"{kind}, {c}" for kind in ("Median", "Slowest") for c in SOURCES))
    for n, step in enumerate(("learn", "again", "with one more image", "detect, an image")):
        times = [[run[code]["seconds"][n] for run in runs] for code in SOURCES]
        print_row(step, *map(median, times), *map(max, times))


if __name__ == "__main__":
    run_sections(__doc__, cost, five, twenty, full, suggested, distilled, tuning)
