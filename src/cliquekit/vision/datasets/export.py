"""Writing a result as data sets that trainers load as they are, or as counts and map layers."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets import (
    coco,
    counts,
    csv,
    cvat,
    destination,
    geojson,
    labelme,
    measuring,
    mot,
    preview,
    voc,
    yolo,
)
from cliquekit.vision.datasets.losses import warn_of_losses
from cliquekit.vision.datasets.staging import stage_images
from cliquekit.vision.labels.ownership import is_complete, mark_checked
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.labels.relinking import relink_labels

_DATA_SETS = {
    "coco": coco.write,
    "voc": voc.write,
    "yolo": yolo.write,
    "cvat": cvat.write,
    "labelme": labelme.write,
    "csv": csv.write,
}
_MEASURES = {"counts": counts.write, "geojson": geojson.write}


def check_formats(folder: Path, formats: str | Iterable[str]) -> list[str]:
    """Return the formats as a list, having made sure that none would overwrite the user's files."""
    words = formats.split(",") if isinstance(formats, str) else formats
    chosen = list(dict.fromkeys(word.strip().lower() for word in words))
    for name in chosen:
        check_choice("an export format", name, [*_DATA_SETS, "mot", "preview", *_MEASURES])
        destination.check(folder / name)
    return chosen


def export(
    labels: Labels,
    folder: Path,
    formats: str | Iterable[str],
    val: float,
    min_score: float,
    *,
    backgrounds: bool,
    pixel_size: str | None,
) -> int:
    chosen = check_formats(folder, formats)
    pixel_size = labels.settings.get("pixel_size") if pixel_size is None else pixel_size
    pixel = None if pixel_size is None else measuring.parse_pixel_size(pixel_size)
    if not 0 <= val < 1:
        raise InputError(f"val is a share of the images, from 0 to under 1, not {val!r}")
    if not 0 <= min_score <= 1:
        raise InputError(f"min_score must be from 0 to 1, not {min_score!r}")
    sources = {path.parent for image in labels.images if (path := locate_image(labels, image).path)}
    for name in chosen:
        if any(source.is_relative_to((folder / name).resolve()) for source in sources):
            raise InputError(
                f"{folder / name} holds this result's photos. Export to another folder"
            )
    labels = relink_labels(labels)
    _warn_of_gaps(labels)
    labels.images = [_drop_unsure(image, min_score) for image in labels.images]
    n_exported, content = len(labels.images), {}
    with destination.scratch_in(folder) as scratch:
        if measures := [name for name in chosen if name in _MEASURES]:
            kept = _keep_present(labels)
            georeferences, n_exported = measuring.read_georeferences(kept), len(kept.images)
            content = {name: _MEASURES[name](kept, georeferences, pixel) for name in measures}
        if data_sets := [name for name in chosen if name in _DATA_SETS]:
            images = _choose_images(labels, backgrounds=backgrounds)
            dataset = stage_images(labels, images, scratch / "images", val)
            content |= {name: _DATA_SETS[name](dataset) for name in data_sets}
            n_exported = len(dataset.images)
            for name in data_sets:
                warn_of_losses(dataset, name)
        if "mot" in chosen:
            content["mot"] = mot.write(labels)
        if "preview" in chosen:
            content["preview"] = preview.write(labels, scratch / "drawn")
        for name, files in content.items():
            destination.replace(folder / name, files, scratch)
    return n_exported


def _warn_of_gaps(labels: Labels) -> None:
    if changed := [image.path for image in labels.images if image.needs_check and not image.done]:
        warnings.warn(
            f"left out {listed(changed)}, whose pictures have changed under a person's boxes. "
            "Check them in cliquekit review, and mark them done",
            stacklevel=4,
        )
    if early := [i.path for i in labels.images if i.done and not is_complete(i, len(labels.names))]:
        warnings.warn(
            f"{listed(early)} were marked done before a class was added. Those without a box are "
            "left out. Check them for that class in cliquekit review",
            stacklevel=4,
        )


def _drop_unsure(image: LabelledImage, min_score: float) -> LabelledImage:
    """Drop the unchecked boxes that score too low, and all of an image that is left out."""
    if image.left_out or (image.needs_check and not image.done):
        return replace(image, boxes=[], left_out=True)
    boxes = mark_checked(image).boxes
    return replace(image, boxes=[box for box in boxes if box.checked or box.score >= min_score])


def _keep_present(labels: Labels) -> Labels:
    """Keep every image that is not left out, with its present boxes."""
    images = [
        replace(image, boxes=[box for box in image.boxes if box.present])
        for image in labels.images
        if not image.left_out
    ]
    return replace(labels, images=images)


def _choose_images(labels: Labels, *, backgrounds: bool) -> list[LabelledImage]:
    """Leave out images with no box, unless they are done or came with a data set."""
    chosen = [
        image
        for image in labels.images
        if any(box.present for box in image.boxes)
        or (backgrounds and not image.left_out and _is_background(image, len(labels.names)))
    ]
    if not chosen:
        raise InputError("nothing to export: every box is marked as absent, or scores too low")
    return chosen


def _is_background(image: LabelledImage, n_classes: int) -> bool:
    return image.from_dataset or is_complete(image, n_classes)
