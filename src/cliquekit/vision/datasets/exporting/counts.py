"""Write tables of how many objects each image has, and of how large each object is."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cliquekit._io.formulas import escape_formula
from cliquekit.vision.datasets.exporting import measuring
from cliquekit.vision.datasets.exporting.measuring import Measures, PixelSize
from cliquekit.vision.datasets.formats.writing import Files
from cliquekit.vision.labels.ownership import list_done_classes
from cliquekit.vision.labels.records import LabelledImage, Labels
from cliquekit.vision.labels.sequences import group_sequences
from cliquekit.vision.media.georeference import Georeference

_KEY_COLUMNS = ("path", "frame", "sequence")
_BOX_COLUMNS = ("path", "frame", "class", "score", "track", "xmin", "ymin", "xmax", "ymax")


def write(
    labels: Labels, georeferences: Sequence[Georeference | None], pixel_size: PixelSize | None
) -> Files:
    """Return counts.csv, objects.csv and, if any box has a track, instances.csv.

    `labels` must hold only the images and the boxes to count.
    """
    columns = [
        escape_formula(f"{name} (class)" if name in _KEY_COLUMNS else name) for name in labels.names
    ]
    pairs = zip(labels.images, georeferences, strict=True)
    objects = (row for pair in pairs for row in _list_objects(labels, *pair, pixel_size))
    files: Files = {
        "counts.csv": _format_table(["path", "frame", *columns], _list_counts(labels)),
        "objects.csv": _format_table(
            [*_BOX_COLUMNS, *Measures._fields, "longitude", "latitude"], objects
        ),
    }
    if any(box.track is not None for image in labels.images for box in image.boxes):
        files["instances.csv"] = _format_table(["sequence", *columns], _list_instances(labels))
    return files


def _list_counts(labels: Labels) -> Iterator[list[object]]:
    """Yield a table row for each image and skipped file, with its number of boxes of each class.

    A cell is empty where nobody has looked for that class, since 0 would be false.
    """
    numbers = range(len(labels.names))
    for image in labels.images:
        counts = Counter(box.object for box in image.boxes)
        counted_classes = {
            *counts,
            *image.searched_for,
            *(list_done_classes(image, len(numbers)) or ()),
        }
        # Only the editor lists photos that nobody has looked at. In a result from another program,
        # an image without marks counts as searched for every class.
        if not (image.searched_for or image.done or labels.editor.listing):
            counted_classes = {*numbers}
        yield [
            escape_formula(image.path or ""),
            image.frame,
            *(counts[n] if n in counted_classes else "" for n in numbers),
        ]
    image_paths = {image.path for image in labels.images}
    for path in dict.fromkeys(
        entry.path for entry in labels.skipped if entry.path not in image_paths
    ):
        yield [escape_formula(path or ""), "", *[""] * len(numbers)]


def _list_objects(
    labels: Labels,
    image: LabelledImage,
    georeference: Georeference | None,
    pixel_size: PixelSize | None,
) -> Iterator[list[object]]:
    """Yield a table row for each box of an image, with its size and any longitude and latitude."""
    positions = [["", ""]] * len(image.boxes)
    if georeference and image.boxes:
        positions = georeference.locate_points(measuring.list_centres(image.boxes)).tolist()
    measures = measuring.measure_objects(image, georeference, pixel_size)
    for box, box_measures, position in zip(image.boxes, measures, positions, strict=True):
        source = (
            escape_formula(image.path or ""),
            image.frame,
            escape_formula(labels.names[box.object]),
        )
        yield [*source, box.score, box.track, *box.xyxy, *box_measures, *position]


def _list_instances(labels: Labels) -> Iterator[list[object]]:
    """Yield a table row for each video or folder, with its number of instances of each class.

    A track counts once, and so does each box without a track.
    """
    for name, sequence in group_sequences(labels).items():
        instances = defaultdict(set)
        for index, box in enumerate(box for _, image in sequence for box in image.boxes):
            instances[box.object].add((index, None) if box.track is None else (None, box.track))
        yield [
            escape_formula(name),
            *(len(instances[number]) for number in range(len(labels.names))),
        ]


def _format_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a header and rows as CSV text."""
    csv.writer(text := io.StringIO()).writerows([columns, *rows])
    return text.getvalue()
