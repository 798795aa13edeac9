"""Export a result as data sets that trainers load as they are, or as counts and map layers."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cliquekit._io import defaults
from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets.exporting import (
    counts,
    destination,
    geojson,
    measuring,
    mot,
    preview,
)
from cliquekit.vision.datasets.exporting.losses import warn_of_losses
from cliquekit.vision.datasets.exporting.staging import stage_images
from cliquekit.vision.datasets.formats import coco, csv, cvat, labelme, voc, yolo
from cliquekit.vision.labels.ownership import is_complete, mark_checked
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.labels.relinking import relink_labels

_DATASET_WRITERS = {
    "coco": coco.write,
    "voc": voc.write,
    "yolo": yolo.write,
    "cvat": cvat.write,
    "labelme": labelme.write,
    "csv": csv.write,
}
_MEASUREMENT_WRITERS = {"counts": counts.write, "geojson": geojson.write}


def check_formats(folder: Path, formats: str | Iterable[str]) -> list[str]:
    """Validate export formats, given as a list or with commas, and return them as a list.

    Raise InputError if one is unknown, or if its folder in `folder` holds the user's own files.
    """
    words = formats.split(",") if isinstance(formats, str) else formats
    format_names = list(dict.fromkeys(word.strip().lower() for word in words))
    for name in format_names:
        check_choice("an export format", name, defaults.EXPORT_FORMATS)
        destination.check_replaceable(folder / name)
    return format_names


def export_labels(
    labels: Labels,
    folder: Path,
    formats: str | Iterable[str],
    val: float,
    min_score: float,
    *,
    backgrounds: bool,
    pixel_size: str | None,
) -> int:
    """Write the labels to a subfolder of `folder` for each format, and count the images.

    `Discovery.export` describes the options. An earlier export is replaced, but never a folder that
    holds the labels' own files or photos.
    """
    format_names = check_formats(folder, formats)
    pixel_size = labels.settings.get("pixel_size") if pixel_size is None else pixel_size
    parsed_pixel_size = None if pixel_size is None else measuring.parse_pixel_size(pixel_size)
    if not 0 <= val < 1:
        raise InputError(f"val is a share of the images, from 0 to under 1, not {val!r}")
    if not 0 <= min_score <= 1:
        raise InputError(f"min_score must be from 0 to 1, not {min_score!r}")
    _check_sources_survive(labels, [folder / name for name in format_names])
    labels = relink_labels(labels)
    _warn_of_images_to_check(labels)
    labels.images = [_drop_low_scores(image, min_score) for image in labels.images]
    n_exported, files_by_format = len(labels.images), {}
    with destination.lock_and_make_scratch(folder) as scratch:
        if measurement_formats := [name for name in format_names if name in _MEASUREMENT_WRITERS]:
            present_labels = _keep_present(labels)
            georeferences, n_exported = (
                measuring.read_georeferences(present_labels),
                len(present_labels.images),
            )
            files_by_format = {
                name: _MEASUREMENT_WRITERS[name](present_labels, georeferences, parsed_pixel_size)
                for name in measurement_formats
            }
        if dataset_formats := [name for name in format_names if name in _DATASET_WRITERS]:
            images = _choose_images(labels, backgrounds=backgrounds)
            dataset = stage_images(labels, images, scratch / "images", val)
            files_by_format |= {name: _DATASET_WRITERS[name](dataset) for name in dataset_formats}
            n_exported = len(dataset.images)
            for name in dataset_formats:
                warn_of_losses(dataset, name)
        if "mot" in format_names:
            files_by_format["mot"] = mot.write(labels)
        if "preview" in format_names:
            files_by_format["preview"] = preview.write(labels, scratch / "drawn")
        for name, files in files_by_format.items():
            destination.replace_export(folder / name, files, scratch)
    return n_exported


def _check_sources_survive(labels: Labels, destinations: list[Path]) -> None:
    """Raise InputError if a folder that is to be replaced holds the labels' photos or files."""
    photos = (locate_image(labels, image).path for image in labels.images)
    folders_by_content = {
        "this result's photos": {photo.parent for photo in photos if photo},
        "the data set itself": labels.source_folders,
    }
    for content, folders in folders_by_content.items():
        real_folders = [folder.resolve() for folder in folders]
        for folder in destinations:
            real_destination = folder.resolve()
            if any(source.is_relative_to(real_destination) for source in real_folders):
                raise InputError(f"{folder} holds {content}. Export to another folder")


def _warn_of_images_to_check(labels: Labels) -> None:
    """Warn of images whose picture has changed, or that were done before a class was added."""
    if changed_paths := [
        image.path for image in labels.images if image.needs_check and not image.done
    ]:
        warnings.warn(
            f"left out {join_quoted_names(changed_paths)}, whose pictures have changed under a "
            "person's boxes. Check them in cliquekit review, and mark them done",
            stacklevel=4,
        )
    if incomplete_paths := [
        image.path
        for image in labels.images
        if image.done and not is_complete(image, len(labels.names))
    ]:
        warnings.warn(
            f"{join_quoted_names(incomplete_paths)} were marked done before a class was added. "
            "Those without a box are left out. Check them for that class in cliquekit review",
            stacklevel=4,
        )


def _drop_low_scores(image: LabelledImage, min_score: float) -> LabelledImage:
    """Return the image without its unchecked boxes that score under `min_score`.

    An image that is left out, or still needs a check, loses all boxes and is marked `left_out`.
    """
    if image.left_out or (image.needs_check and not image.done):
        return replace(image, boxes=[], left_out=True)
    boxes = mark_checked(image).boxes
    return replace(image, boxes=[box for box in boxes if box.checked or box.score >= min_score])


def _keep_present(labels: Labels) -> Labels:
    """Return a copy with only the images that are not left out, and only their present boxes."""
    images = [
        replace(image, boxes=[box for box in image.boxes if box.present])
        for image in labels.images
        if not image.left_out
    ]
    return replace(labels, images=images)


def _choose_images(labels: Labels, *, backgrounds: bool) -> list[LabelledImage]:
    """List the images to export: those with a present box and, if asked, the backgrounds."""
    images = [
        image
        for image in labels.images
        if any(box.present for box in image.boxes)
        or (backgrounds and not image.left_out and _is_background(image, len(labels.names)))
    ]
    if not images:
        raise InputError("nothing to export: every box is marked as absent, or scores too low")
    return images


def _is_background(image: LabelledImage, n_classes: int) -> bool:
    """Return whether an image without boxes is known to be empty, rather than unlabelled."""
    return image.from_dataset or is_complete(image, n_classes)
