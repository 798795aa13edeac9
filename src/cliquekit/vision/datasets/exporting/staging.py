"""Prepare an export's photos: upright and without metadata, each with its name and split."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_values
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets.exporting.splits import choose_validation, extend_splits
from cliquekit.vision.datasets.formats.writing import locate_staged_photo, strip_suffix
from cliquekit.vision.datasets.naming import make_image_stems, make_safe_name
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.labels.sequences import make_time_order_key
from cliquekit.vision.labels.shapes import fit_shape_to_box
from cliquekit.vision.media import photos
from cliquekit.vision.media.images import REVISED, ImageRef, decode_all, shrink_large
from cliquekit.vision.media.metadata import copy_without_metadata, strip_jpeg
from cliquekit.vision.media.near_duplicates import make_sketch


def stage_images(
    labels: Labels, chosen_images: list[LabelledImage], folder: Path, val: float
) -> Labels:
    """Write the chosen images to `folder`, and return them as a data set of their present boxes.

    Each gets a `name` that is unique in its split. Of those that have no split yet, about the share
    `val` go to val, and the others to train.
    """
    stems = dict(zip(map(id, labels.images), make_image_stems(labels.images), strict=True))
    folder.mkdir()
    staged_images, rows, all_have_splits = [], [], all(image.split for image in chosen_images)
    for index, (image, ref, pixels) in enumerate(decode_images(labels, chosen_images)):
        name, content = _encode_photo(image, ref, pixels, stems[id(image)])
        (folder / f".{index}").write_bytes(content)
        boxes = [
            replace(box, shape=fit_shape_to_box(box.shape, box.xyxy)) if box.shape else box
            for box in image.boxes
            if box.present
        ]
        split = image.split and make_safe_name(image.split)
        staged_images.append(replace(image, name=name, boxes=boxes, split=split))
        if not all_have_splits:
            source = (
                content if ref.frame is None else ref.content.removesuffix(REVISED) or image.path
            )
            rows.append(
                (
                    make_time_order_key(image),
                    staged_images[-1],
                    hash_values(source),
                    make_sketch(pixels),
                )
            )
    if rows:
        _, images, hashes, sketches = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
        if any(splits := [image.split for image in images]):
            new_splits = extend_splits(splits, hashes, sketches, val)
        else:
            new_splits = ["val" if v else "train" for v in choose_validation(hashes, sketches, val)]
        for image, split in zip(images, new_splits, strict=True):
            image.split = split
    if val and len(staged_images) == 1 and not all_have_splits:
        warnings.warn("there is only one image, so none is set aside for val", stacklevel=2)
    _rename_clashing_images(staged_images)
    dataset = replace(labels, root=folder, images=staged_images)
    for index, image in enumerate(staged_images):
        (file := locate_staged_photo(dataset, image)).parent.mkdir(parents=True, exist_ok=True)
        (folder / f".{index}").rename(file)
    return dataset


def _encode_photo(
    image: LabelledImage, ref: ImageRef, pixels: Image.Image, stem: str
) -> tuple[str, bytes]:
    """Return the file name and bytes of an exported photo, without its metadata.

    A photo from a data set keeps its name and format. Any other becomes a JPEG named `stem`.
    """
    if image.name and ref.path:
        name = "/".join(part for part in re.split(r"[/\\]", image.name) if part.strip("."))
        return name.replace(":", "_") or ref.path.name, copy_without_metadata(ref.path, pixels)
    # Any JPEG but a plain one is compressed anew, so that every trainer decodes the same pixels.
    if ref.path and ref.frame is None and photos.is_plain_jpeg(ref.path):
        return f"{stem}.jpg", strip_jpeg(ref.path.read_bytes())
    return f"{stem}.jpg", photos.encode_jpeg(pixels, quality=95)


def _rename_clashing_images(images: list[LabelledImage]) -> None:
    """Rename, in place, images that would share a label file, such as a.jpg and a.png."""
    used_stems, old_names = set(), []
    for image in images:
        name = str(image.name)
        if (image.split, (stem := strip_suffix(name)).casefold()) in used_stems:
            image.name = f"{stem}_{hash_values(image.path)[:8]}{name.removeprefix(stem)}"
            old_names.append(name)
        used_stems.add((image.split, stem.casefold()))
    if old_names:
        warnings.warn(
            f"renamed {join_quoted_names(old_names)}, since others have their stems", stacklevel=2
        )


def decode_images(
    labels: Labels, images: Sequence[LabelledImage], overview_side: int | None = None
) -> Iterator[tuple[LabelledImage, ImageRef, Image.Image]]:
    """Yield each image with its reference and its decoded pixels.

    An image that is unreadable or has changed size is left out with a warning; if all are, raise
    InputError. With `overview_side`, a TIFF that is read by window is shrunk to that long side.
    """
    refs, faults = [locate_image(labels, image) for image in images], []
    refs = [shrink_large(ref, overview_side) for ref in refs] if overview_side else refs
    for image, ref, pixels in zip(images, refs, decode_all(refs), strict=True):
        if not isinstance(pixels, Image.Image):
            faults.append(f"{ref}: {pixels}")
        elif (size := ref.part.sides if ref.part else pixels.size) != image.size:
            faults.append(
                f"{ref}: it was labelled at {image.width} x {image.height}, but is "
                f"{size[0]} x {size[1]}. Label it again"
            )
        else:
            yield image, ref, pixels
    if faults and len(faults) == len(images):
        raise InputError(
            f"cannot export {faults[0]}. If the photos have moved, correct 'root' in the result"
        )
    for fault in faults:
        warnings.warn(f"left out {fault}", stacklevel=2)
