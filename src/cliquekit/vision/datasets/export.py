"""Writing a result as data sets that trainers load as they are."""

import functools
import re
import shutil
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from pathlib import Path, PurePosixPath

from PIL import Image

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import file_hash, value_hash
from cliquekit.vision.datasets import coco, csv, destination, splits, voc, yolo
from cliquekit.vision.datasets.records import ExportImage
from cliquekit.vision.labels import LabelledCollection, LabelledImage, ref_of
from cliquekit.vision.media import finding, photos
from cliquekit.vision.media.images import REVISED, ImageRef, content_of, decode_all
from cliquekit.vision.media.near_duplicates import sketch
from cliquekit.vision.media.photos import UnreadableError

_WRITERS = {"coco": coco.files, "voc": voc.files, "yolo": yolo.files, "csv": csv.files}


def check_formats(folder: Path, formats: str | Iterable[str]) -> list[str]:
    """Return the formats as a list, having made sure that none would overwrite the user's files."""
    words = formats.split(",") if isinstance(formats, str) else formats
    chosen = list(dict.fromkeys(word.strip().lower() for word in words))
    for name in chosen:
        check_choice("an export format", name, _WRITERS)
        destination.check(folder / name)
    return chosen


def export(
    found: LabelledCollection, folder: Path, formats: str | Iterable[str], val: float
) -> int:
    chosen = check_formats(folder, formats)
    if not 0 <= val < 1:
        raise InputError(f"val is a share of the images, from 0 to under 1, not {val!r}")
    sources = {path.parent for image in found.images if (path := ref_of(found, image).path)}
    for name in chosen:
        if any(source.is_relative_to((folder / name).resolve()) for source in sources):
            raise InputError(
                f"{folder / name} holds this result's photos. Export to another folder"
            )
    with destination.scratch_in(folder) as scratch:
        exported = _stage_images(found, scratch / "images", val)
        for name in chosen:
            destination.replace(folder / name, _WRITERS[name](exported, found.names), scratch)
    return len(exported)


def unique_stems(images: Sequence[LabelledImage]) -> list[str]:
    """Name each image by its own stem, made safe for a path, and unique even ignoring case."""
    stems = []
    for number, image in enumerate(images, start=1):
        stem = PurePosixPath(image.path).stem if image.path else f"image_{number}"
        stem = re.sub(r"^\.|[^\w.-]", "_", stem)[:60]
        stems.append(stem if image.frame is None else f"{stem}_{image.frame:06d}")
    counts = Counter(stem.casefold() for stem in stems)
    return [
        stem if counts[stem.casefold()] == 1 else f"{stem}_{value_hash(image.path or number)[:8]}"
        for number, (stem, image) in enumerate(zip(stems, images, strict=True))
    ]


def _stage_images(found: LabelledCollection, folder: Path, val: float) -> list[ExportImage]:
    named = zip(found.images, unique_stems(found.images), strict=True)
    # An image with no box would teach a trainer that it shows background only.
    boxed = [(image, stem) for image, stem in named if any(box.present for box in image.boxes)]
    if not boxed:
        raise InputError("nothing to export: every box is marked as absent")
    folder.mkdir()
    refs = [ref_of(found, image) for image, _ in boxed]
    exported, hashes, sketches, faults = [], [], [], []
    hash_of = functools.cache(content_of)  # a video is hashed once
    for (image, stem), ref, pixels in zip(boxed, refs, decode_all(refs), strict=True):
        if isinstance(pixels, UnreadableError):
            faults.append(f"{ref}: {pixels}")
            continue
        if change := _change_in(image, ref, pixels, hash_of):
            faults.append(f"{ref}: {change}")
            continue
        file = _write_image(ref, pixels, folder / stem)
        present = [box for box in image.boxes if box.present]
        exported.append(ExportImage(file, *pixels.size, present, image.path or "", image.frame))
        is_frame = image.frame is not None
        source = image.content.removesuffix(REVISED) or image.path
        hashes.append(value_hash(source) if is_frame else file_hash(file))
        sketches.append(sketch(pixels))
    if not exported:
        raise InputError(
            f"cannot export {faults[0]}. If the photos have moved, correct 'root' in the result"
        )
    for fault in faults:
        warnings.warn(f"left out {fault}", stacklevel=2)
    is_val = splits.validation_mask(hashes, sketches, val)
    if val and not is_val.any():
        warnings.warn(
            "all images are from one video, stack or burst, so none is set aside for val",
            stacklevel=2,
        )
    for each in compress(exported, is_val):
        each.split = "val"
    return exported


def _change_in(
    image: LabelledImage, ref: ImageRef, pixels: Image.Image, hash_of: Callable[[Path], str]
) -> str | None:
    """Why the boxes would not fit these pixels."""
    if ref.path and image.content and (content := hash_of(ref.path)) != image.content:
        if content != image.content + REVISED:
            return "it has changed since it was labelled"
        if finding.is_video(ref.path):
            return "it was labelled in another orientation than a player shows. Label it again"
    if pixels.size != (image.width, image.height):
        return (
            f"it was labelled at {image.width} x {image.height}, but is {pixels.width} x "
            f"{pixels.height}. Label it again"
        )
    return None


def _write_image(ref: ImageRef, upright: Image.Image, stem: Path) -> Path:
    """Copy a plain JPEG, and write anything else as one, so every trainer sees what we saw."""
    target = stem.with_name(f"{stem.name}.jpg")
    if ref.path and ref.frame is None and photos.is_plain_jpeg(ref.path):
        return Path(shutil.copyfile(ref.path, target))
    target.write_bytes(photos.as_jpeg(upright, quality=95))
    return target
