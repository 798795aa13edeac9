"""How well the default recipe boxes the common object: alone, guided, and among strangers."""

from statistics import mean

import numpy as np

from cliquekit.vision import Example
from cliquekit.vision.evaluation import ap50, corloc

import photo_collections
from common import print_header, print_row
from photo_collections import NEAR_COCO, NOVEL, UNLIKE_COCO, VIDEOS, judge, voc_classes

N_EXAMPLE_CHOICES = 5


def unguided(collections):
    print_header("Collection", "Default", "Detector-free", "With a hint")
    scores = {
        name: [
            corloc(judge(photos)),
            corloc(judge(photos, recipe="detector-free")),
            corloc(judge(photos, hint=photo_collections.phrase_for(name))),
        ]
        for name, photos in collections.items()
    }
    photo_collections.print_scores(scores)
    print("VOC classes:", ", ".join(f"{n} {scores[n][0]:.0f}" for n in voc_classes(collections)))


def with_example(collections):
    """The example's own image is not scored."""
    print_header("Collection", "CorLoc with one example")
    scores = {}
    for name in NOVEL:
        photos, runs = collections[name], []
        usable = [place for place, photo in enumerate(photos) if photo.truth]
        for place in np.random.default_rng(0).choice(usable, N_EXAMPLE_CHOICES, replace=False):
            example = Example(photos[place].path, photos[place].truth[0].xyxy)
            runs.append(corloc(judge(photos[:place] + photos[place + 1 :], examples=[example])))
        print_row(name, scores.setdefault(name, mean(runs)))
    print_row("Unlike COCO, mean", mean(scores[name] for name in UNLIKE_COCO))


def all_instances(collections):
    print_header("Collection", "AP50", "AP50 of the boxes marked present")
    scores = {}
    for name in NOVEL:
        judged = judge(collections[name], all_instances=True)
        exported = [([box for box in found if box.present], truth) for found, truth in judged]
        scores[name] = ap50(judged), ap50(exported)
        print_row(name, *scores[name])
    print_row("Near COCO, mean", *np.mean([scores[name] for name in NEAR_COCO], axis=0))


def with_strangers(collections):
    """One image in five is a VOC photo in which the collection's class is not labelled."""
    print_header("Collections", "True images kept", "Strangers marked absent")
    everyday = {p.path: p for name in voc_classes(collections) for p in collections[name]}
    random = np.random.default_rng(0)
    for title, names in (("Novel, video", NOVEL + VIDEOS), ("VOC", voc_classes(collections))):
        kept, rejected = [], []
        for name in names:
            photos = collections[name]
            others = [photo for photo in everyday.values() if name not in photo.classes]
            strangers = [
                others[i] for i in random.choice(len(others), round(len(photos) / 4), False)
            ]
            is_present = [found[0].present for found, _ in judge(photos + strangers)]
            kept += is_present[: len(photos)]
            rejected += [not each for each in is_present[len(photos) :]]
        print_row(title, 100.0 * mean(kept), 100.0 * mean(rejected))


def few_images(collections):
    print_header("Images", "CorLoc, novel objects", "CorLoc, VOC")
    for size in (2, 3, 5, 10):
        scores = {name: corloc(judge(photos[:size])) for name, photos in collections.items()}
        print_row(
            size, *(mean(map(scores.get, names)) for names in (NOVEL, voc_classes(collections)))
        )


def voc_only(collections):
    print_header("Collections", "CorLoc")
    print_row(
        "VOC, 20 classes", mean(corloc(judge(collections[n])) for n in voc_classes(collections))
    )


if __name__ == "__main__":
    all_sections = [unguided, with_example, all_instances, with_strangers, few_images, voc_only]
    sections, collections = photo_collections.parse_options(__doc__, all_sections)
    for section in sections:
        section(collections)
        print()
