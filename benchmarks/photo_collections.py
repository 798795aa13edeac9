"""The labelled collections, split into a half to tune on and a half to report."""

import argparse
import csv
import warnings
from statistics import mean
from typing import NamedTuple

import numpy as np

from cliquekit import vision
from cliquekit.vision.datasets.documents import load_xml
from cliquekit.vision.datasets.formats import voc
from cliquekit.vision.datasets.scoring.metrics import compute_corloc
from cliquekit.vision.labels.records import Box

from common import data_folder, print_row

UNLIKE_COCO = ["circuit_board", "sugar_beet", "doraemon"]
NEAR_COCO = ["raccoon", "kangaroo", "playingcard"]
NOVEL = [*UNLIKE_COCO, *NEAR_COCO, "bloodcell"]
VIDEOS = ["camel", "goat", "bmx-trees"]
N_EXAMPLE_CHOICES = 5
HALVES = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "whole": slice(None)}
SPELLED_OUT = {
    "circuit_board": "circuit board",
    "sugar_beet": "sugar beet plant",
    "playingcard": "playing card",
    "bloodcell": "white blood cell",
    "bmx-trees": "person riding a bicycle",
    "diningtable": "dining table",
    "pottedplant": "potted plant",
    "tvmonitor": "tv monitor",
}


class Photo(NamedTuple):
    path: object
    truth: list  # the labels of the collection's object
    classes: frozenset = frozenset()  # of everything that is labelled in the photo


def parse_options(description, functions):
    sections = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; all by default")
    parser.add_argument("--half", choices=HALVES, default="held-out")
    options = parser.parse_args()
    return [sections[name] for name in options.sections or sections], load(options.half)


def load(half):
    images = data_folder("images")
    collections = {}
    for name in NOVEL:
        wanted = "WBC" if name == "bloodcell" else None
        paths = sorted((images / "novel" / name / "JPEGImages").iterdir())
        collections[name] = [annotated(path, wanted) for path in paths]
    for name in VIDEOS:
        _, *rows = csv.reader((images / "video" / name / "boxes.csv").read_text().splitlines())
        collections[name] = [
            Photo(images / "video" / name / "frames" / file, [Box(0, tuple(map(float, box)))])
            for file, *box in rows
        ]
    for listing in sorted((images / "voc07/ImageSets/Collections").glob("*.txt")):
        paths = [
            images / f"voc07/JPEGImages/{each}.jpg" for each in sorted(listing.read_text().split())
        ]
        collections[listing.stem] = [annotated(path, listing.stem) for path in paths]
    return {name: photos[HALVES[half]] for name, photos in collections.items()}


def voc_classes(collections):
    return [name for name in collections if name not in NOVEL + VIDEOS]


def judge(photos, **options):
    """Run `discover`, and pair each photo's boxes with its truth. The feature cache resumes it."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found = vision.discover([photo.path for photo in photos], **options)
    return [(image.boxes, photo.truth) for image, photo in zip(found.images, photos, strict=True)]


def only_present(judged):
    return [([box for box in found if box.present], truth) for found, truth in judged]


def corloc_with_runners_up(photos):
    """That of the object, and the best of it and its runners-up."""
    with warnings.catch_warnings(action="ignore"):
        n_others = len(vision.discover([photo.path for photo in photos]).runners_up)
    scores = [compute_corloc(judge(photos, runner_up=number)) for number in range(1 + n_others)]
    return scores[0], max(scores)


def corloc_with_example(photos, **options):
    """The mean over random example boxes, whose own images are not scored."""
    usable, runs = [place for place, photo in enumerate(photos) if photo.truth], []
    for place in np.random.default_rng(0).choice(usable, N_EXAMPLE_CHOICES, replace=False):
        example = vision.Example(photos[place].path, photos[place].truth[0].xyxy)
        others = photos[:place] + photos[place + 1 :]
        runs.append(compute_corloc(judge(others, examples=[example], **options)))
    return mean(runs)


def presence_among_strangers(name, collections, random, **options):
    """Make one image in five a VOC photo in which the collection's class is not labelled.

    Return whether each true image is kept, and whether each stranger is marked absent.
    """
    photos = collections[name]
    everyday = {p.path: p for each in voc_classes(collections) for p in collections[each]}
    others = [photo for photo in everyday.values() if name not in photo.classes]
    strangers = [others[i] for i in random.choice(len(others), round(len(photos) / 4), False)]
    is_present = [found[0].present for found, _ in judge(photos + strangers, **options)]
    return is_present[: len(photos)], [not each for each in is_present[len(photos) :]]


def phrase_for(name):
    words = SPELLED_OUT.get(name, name)
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def print_scores(scores):
    """Print a row of scores for each novel object and video, and the means of the groups."""
    groups = {name: [name] for name in NOVEL + VIDEOS}
    groups |= {"Unlike COCO, mean": UNLIKE_COCO, "Near COCO, mean": NEAR_COCO}
    for title, names in (groups | {"VOC, 20 classes": voc_classes(scores)}).items():
        print_row(title, *np.mean([scores[name] for name in names], axis=0))


def annotated(path, wanted):
    file = path.parents[1] / "Annotations" / f"{path.stem}.xml"
    dataset = voc.read([(file, None, load_xml(file))], [])
    truth = [box for box in dataset.images[0].boxes if wanted in (None, dataset.names[box.object])]
    return Photo(path, truth, frozenset(dataset.names))
