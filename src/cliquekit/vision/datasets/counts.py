"""Tables of how many objects each image has, and of how large each one is."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cliquekit._io.formulas import inert
from cliquekit.vision.datasets import measuring
from cliquekit.vision.datasets.measuring import Measures, PixelSize
from cliquekit.vision.datasets.writing import Files
from cliquekit.vision.labels.ownership import list_done_classes
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.labels.sequences import group_sequences
from cliquekit.vision.media.georeference import Georeference

_KEYS = ("path", "frame", "sequence")
_OF_BOX = ("path", "frame", "class", "score", "track", "xmin", "ymin", "xmax", "ymax")


def write(
    labels: Labels, georeferences: Sequence[Georeference | None], pixel_size: PixelSize | None
) -> Files:
    """`labels` has only the images and the boxes to count."""
    columns = [inert(f"{name} (class)" if name in _KEYS else name) for name in labels.names]
    pairs = zip(labels.images, georeferences, strict=True)
    objects = (row for pair in pairs for row in _list_objects(labels, *pair, pixel_size))
    content: Files = {
        "counts.csv": _format_table(["path", "frame", *columns], _list_counts(labels)),
        "objects.csv": _format_table(
            [*_OF_BOX, *Measures._fields, "longitude", "latitude"], objects
        ),
    }
    if any(box.track is not None for image in labels.images for box in image.boxes):
        content["instances.csv"] = _format_table(["sequence", *columns], _list_instances(labels))
    return content


def _list_counts(labels: Labels) -> Iterator[list[object]]:
    """Yield a row for each image. Where nobody has looked, 0 would be false: a cell is empty."""
    numbers = range(len(labels.names))
    for image in labels.images:
        counts = Counter(box.object for box in image.boxes)
        known = {*counts, *image.searched_for, *(list_done_classes(image, len(numbers)) or ())}
        # Only the editor lists photos that no model has seen. A program may just set no marks.
        if not (image.searched_for or image.done or labels.editor.listing):
            known = {*numbers}
        yield [
            inert(image.path or ""),
            image.frame,
            *(counts[n] if n in known else "" for n in numbers),
        ]
    listed = {image.path for image in labels.images}
    for path in dict.fromkeys(each.path for each in labels.skipped if each.path not in listed):
        yield [inert(path or ""), "", *[""] * len(numbers)]


def _list_objects(
    labels: Labels,
    image: LabelledImage,
    georeference: Georeference | None,
    pixel_size: PixelSize | None,
) -> Iterator[list[object]]:
    places = [["", ""]] * len(image.boxes)
    if georeference and image.boxes:
        places = georeference.locate_points(measuring.list_centres(image.boxes)).tolist()
    measures = measuring.measure_objects(image, georeference, pixel_size)
    for box, own, place in zip(image.boxes, measures, places, strict=True):
        source = inert(image.path or ""), image.frame, inert(labels.names[box.object])
        yield [*source, box.score, box.track, *box.xyxy, *own, *place]


def _list_instances(labels: Labels) -> Iterator[list[object]]:
    """Count each track once in its video or folder. A box without a track is an instance too."""
    for name, sequence in group_sequences(labels).items():
        instances = defaultdict(set)
        for place, box in enumerate(box for _, image in sequence for box in image.boxes):
            instances[box.object].add((place, None) if box.track is None else (None, box.track))
        yield [inert(name), *(len(instances[number]) for number in range(len(labels.names)))]


def _format_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    csv.writer(text := io.StringIO()).writerows([columns, *rows])
    return text.getvalue()
