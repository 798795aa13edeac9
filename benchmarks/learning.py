"""How well `learn` and `detect` do, and how long they take. Each section resumes."""

import tempfile
import warnings
from functools import partial
from statistics import median

import numpy as np

from cliquekit import vision
from cliquekit.vision.datasets.metrics import ap50

import photo_collections
from common import print_header, print_row, timed
from labelled_collections import Labelled, collection_names, remembered, run_sections


def accuracy(collection, found):
    return {"f1": collection.figures(found)["f1"], "best_f1": collection.best_f1(found)}


def from_five(name):
    """With an empty cache, so that the times are a first run's."""

    def measure(collection):
        with tempfile.TemporaryDirectory() as cache:
            learn = partial(collection.learn, collection.pool[:5], cache_dir=cache)
            (detector, first), (_, again) = timed(learn), timed(learn)
            photos = collection.paths(collection.test)
            found, seconds = timed(partial(detector.detect, photos, cache_dir=cache))
        times = {"learn": first, "cached": again, "detect": seconds / len(photos)}
        return accuracy(collection, found) | times

    return remembered(f"{name} 5", partial(measure, Labelled(name)))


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
    titles = ("F1", "At the best cut", "Seconds to learn", "Cached", "To detect in an image")
    print_table(titles, names, lambda name: from_five(name).values())


def twenty(names):
    def row_of(name):
        return untimed(name, "20", lambda collection: collection.pool[:20]).values()

    print_table(("F1", "At the best cut"), names, row_of)


def tuning(names):
    """Within the 20 images that are never scored. Compare designs here, and only here."""

    def row_of(name):
        collection = Labelled(name)
        pool = collection.pool
        found = collection.learn(pool[5:10]).detect(collection.paths(pool[:5] + pool[10:]))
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
        return [ap50([(image.boxes, photo.truth) for image, photo in pairs])]

    names = photo_collections.UNLIKE_COCO + photo_collections.NEAR_COCO
    print_table(("AP50",), names, lambda n: remembered(f"{n} distilled", partial(measure, n)))


def cost(names):
    """The times of `five`, in units of what `discover` takes for a photo. Run the two together."""

    def measure():
        collections = map(Labelled, collection_names())
        photos = [path for each in collections for path in each.paths(each.pool[:3])][:30]
        with tempfile.TemporaryDirectory() as cache, warnings.catch_warnings(action="ignore"):
            return timed(partial(vision.discover, photos, cache_dir=cache))[1] / 30

    unit = remembered("discover", measure)
    print_header("Step", "Median seconds", "Slowest", "Median, in photos", "Slowest")
    print_row("discover, a photo", f"{unit:.2f}", "", "", "")
    for key in ("learn", "cached", "detect"):
        times = [from_five(name)[key] for name in names]
        figures = (median(times), max(times), median(times) / unit, max(times) / unit)
        print_row(key, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    run_sections(__doc__, five, cost, twenty, suggested, distilled, tuning)
