"""What it costs to decide the object from a sample, beside holding all images in memory.

A collection is every VOC photo of the data that shows a class. Each draw is another sample.
"""

from statistics import mean
from unittest.mock import patch

from cliquekit.vision.datasets.scoring.metrics import compute_corloc
from cliquekit.vision.discovery.params import DiscoveryParams, SampleParams
from cliquekit.vision.discovery.passes import ImagePasses
from cliquekit.vision.discovery.recipes import build_default_recipe

import photo_collections
from common import print_header, print_row, timed
from photo_collections import annotated, judge, voc_classes

CLASSES = ("person", "chair", "car", "sofa")  # those with 80 photos or more
N_DRAWS = 5


def photos_showing(name):
    collections = photo_collections.load("whole")
    every = (photo for each in voc_classes(collections) for photo in collections[each])
    return [annotated(path, name) for path in sorted({p.path for p in every if name in p.classes})]


def sampled_corloc(photos, draw):
    params = DiscoveryParams(sample=SampleParams(seed=draw))
    return compute_corloc(judge(photos, recipe=build_default_recipe(params=params)))


def whole_corloc(photos):
    params = DiscoveryParams(sample=SampleParams(size=len(photos)))
    return compute_corloc(judge(photos, recipe=build_default_recipe(params=params)))


def seconds_to_box(photos):
    """For each image of a cached run, without the search for the object, whose cost is fixed."""
    times, label = [], ImagePasses._label_entries

    def timed_label(*arguments):
        times.append(timed(label, *arguments)[1])

    with patch.object(ImagePasses, "_label_entries", timed_label):
        judge(photos)
    return sum(times) / len(photos)


if __name__ == "__main__":
    print_header("Class", "Photos", "CorLoc, from all", "From the sample", "Its worst", "Its best")
    scores = []
    for name in CLASSES:
        photos = photos_showing(name)
        draws = [sampled_corloc(photos, draw) for draw in range(N_DRAWS)]
        scores.append((whole_corloc(photos), mean(draws)))
        print_row(name, len(photos), *scores[-1], min(draws), max(draws))
    print_row("Mean", "", *map(mean, zip(*scores, strict=True)), "", "")
    print(f"\nBoxing takes {1000 * seconds_to_box(photos_showing(CLASSES[0])):.0f} ms an image.")
