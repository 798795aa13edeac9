"""Preparing an export's images: upright JPEGs with no metadata, each with its split."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit.vision.datasets.naming import make_safe, unique_stems
from cliquekit.vision.datasets.splits import choose_validation
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.labels.sequences import rank_by_time
from cliquekit.vision.media import photos
from cliquekit.vision.media.images import REVISED, ImageRef, decode_all
from cliquekit.vision.media.jpeg import strip_metadata
from cliquekit.vision.media.near_duplicates import sketch


def stage_images(labels: Labels, chosen: list[LabelledImage], folder: Path, val: float) -> Labels:
    """Write the chosen images to `folder`, and return them as a data set of their present boxes."""
    stems = dict(zip(map(id, labels.images), unique_stems(labels.images), strict=True))
    folder.mkdir()
    staged, unsplit = [], []
    for image, ref, pixels in decode_images(labels, chosen):
        # Any JPEG but a plain one is compressed anew, so that every trainer sees what we saw.
        if ref.path and ref.frame is None and photos.is_plain_jpeg(ref.path):
            jpeg = strip_metadata(ref.path.read_bytes())
        else:
            jpeg = photos.as_jpeg(pixels, quality=95)
        (file := folder / f"{stems[id(image)]}.jpg").write_bytes(jpeg)
        boxes = [box for box in image.boxes if box.present]
        attributes = image.attributes | {"source": image.path or ""}
        staged.append(replace(image, path=file.name, boxes=boxes, attributes=attributes))
        staged[-1].split = make_safe(image.split or "train")
        if not image.split:
            source = jpeg if ref.frame is None else ref.content.removesuffix(REVISED) or image.path
            unsplit.append((rank_by_time(image), staged[-1], value_hash(source), sketch(pixels)))
    if unsplit:
        _, images, hashes, sketches = zip(*sorted(unsplit, key=lambda row: row[0]), strict=True)
        for image, is_val in zip(images, choose_validation(hashes, sketches, val), strict=True):
            image.split = "val" if is_val else "train"
    if val and len(staged) == 1:
        warnings.warn("there is only one image, so none is set aside for val", stacklevel=2)
    return replace(labels, root=folder, images=staged)


def decode_images(
    labels: Labels, images: Sequence[LabelledImage]
) -> Iterator[tuple[LabelledImage, ImageRef, Image.Image]]:
    """Yield each image with its pixels. Those that cannot be had are left out, with a warning."""
    refs, faults = [locate_image(labels, image) for image in images], []
    for image, ref, pixels in zip(images, refs, decode_all(refs), strict=True):
        if not isinstance(pixels, Image.Image):
            faults.append(f"{ref}: {pixels}")
        elif pixels.size != image.size:
            faults.append(
                f"{ref}: it was labelled at {image.width} x {image.height}, but is "
                f"{pixels.width} x {pixels.height}. Label it again"
            )
        else:
            yield image, ref, pixels
    if faults and len(faults) == len(images):
        raise InputError(
            f"cannot export {faults[0]}. If the photos have moved, correct 'root' in the result"
        )
    for fault in faults:
        warnings.warn(f"left out {fault}", stacklevel=2)
