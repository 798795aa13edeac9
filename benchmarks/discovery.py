"""How well the default recipe boxes the common object: alone, guided, and among strangers."""

from statistics import mean

import numpy as np

from cliquekit.vision.datasets.scoring.metrics import compute_corloc, score_object
from cliquekit.vision.labels.records import Box

import photo_collections
from common import print_header, print_row
from labelled_collections import Labelled, collection_names
from photo_collections import (
    NOVEL,
    UNLIKE_COCO,
    VIDEOS,
    Photo,
    corloc_with_example,
    judge,
    presence_among_strangers,
    voc_classes,
)


def unguided(collections):
    print_header("Collection", "Default", "Detector-free", "With a hint")
    scores = {
        name: [
            compute_corloc(judge(photos)),
            compute_corloc(judge(photos, recipe="detector-free")),
            compute_corloc(judge(photos, hint=photo_collections.phrase_for(name))),
        ]
        for name, photos in collections.items()
    }
    photo_collections.print_scores(scores)
    print("VOC classes:", ", ".join(f"{n} {scores[n][0]:.0f}" for n in voc_classes(collections)))


def labelled(_):
    """The first box may match any true box. The constants were chosen on the other 20 images."""
    print_header("Collection", "CorLoc", "With the best runner-up")
    rows = []
    for name in collection_names():
        collection = Labelled(name)
        truths = ([Box(0, tuple(r[:4])) for r in collection.truth[f]] for f in collection.test)
        photos = [*map(Photo, collection.paths(collection.test), truths)]
        rows.append(photo_collections.corloc_with_runners_up(photos))
        print_row(name, *rows[-1])
    print_row("Mean", *np.mean(rows, axis=0))


def with_example(collections):
    print_header("Collection", "CorLoc with one example")
    scores = {}
    for name in NOVEL:
        print_row(name, scores.setdefault(name, corloc_with_example(collections[name])))
    print_row("Unlike COCO, mean", mean(scores[name] for name in UNLIKE_COCO))


def all_instances(collections):
    """F1 counts the boxes that an export would hold."""
    print_header("F1", "Default", "With --no-all-instances")
    scores = {
        name: [score_object(judge(photos, all_instances=a)).counts.f1 for a in (True, False)]
        for name, photos in collections.items()
        if name not in VIDEOS
    }
    groups = {"Novel": NOVEL, "Unlike COCO": UNLIKE_COCO, "VOC": voc_classes(collections)}
    for title, names in groups.items():
        print_row(title, *np.mean([scores[name] for name in names], axis=0))


def with_strangers(collections):
    print_header("Collections", "True images kept", "Strangers marked absent")
    random = np.random.default_rng(0)
    for title, names in (("Novel, video", NOVEL + VIDEOS), ("VOC", voc_classes(collections))):
        kept, rejected = [], []
        for name in names:
            own, strangers = presence_among_strangers(name, collections, random)
            kept, rejected = kept + own, rejected + strangers
        print_row(title, 100.0 * mean(kept), 100.0 * mean(rejected))


def few_images(collections):
    print_header("Images", "CorLoc, novel objects", "CorLoc, VOC")
    for size in (2, 3, 5, 10):
        scores = {
            name: compute_corloc(judge(photos[:size])) for name, photos in collections.items()
        }
        print_row(
            size, *(mean(map(scores.get, names)) for names in (NOVEL, voc_classes(collections)))
        )


def voc_only(collections):
    print_header("Collections", "CorLoc")
    print_row(
        "VOC, 20 classes",
        mean(compute_corloc(judge(collections[n])) for n in voc_classes(collections)),
    )


if __name__ == "__main__":
    all_sections = [
        unguided,
        labelled,
        with_example,
        all_instances,
        with_strangers,
        few_images,
        voc_only,
    ]
    sections, collections = photo_collections.parse_options(__doc__, all_sections)
    for section in sections:
        section(collections)
        print()
