"""Writing a result as data sets that trainers load as they are."""

import shutil
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from pathlib import Path

from PIL import Image

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import file_hash, value_hash
from cliquekit.vision.datasets import coco, csv, destination, mot, preview, splits, voc, yolo
from cliquekit.vision.datasets.naming import unique_stems
from cliquekit.vision.datasets.reading import readable
from cliquekit.vision.datasets.records import ExportImage
from cliquekit.vision.labels import LabelledCollection, LabelledImage, checked_boxes, ref_of
from cliquekit.vision.media import photos
from cliquekit.vision.media.images import REVISED, ImageRef
from cliquekit.vision.media.near_duplicates import sketch

_DATA_SETS = {"coco": coco.files, "voc": voc.files, "yolo": yolo.files, "csv": csv.files}


def check_formats(folder: Path, formats: str | Iterable[str]) -> list[str]:
    """Return the formats as a list, having made sure that none would overwrite the user's files."""
    words = formats.split(",") if isinstance(formats, str) else formats
    chosen = list(dict.fromkeys(word.strip().lower() for word in words))
    for name in chosen:
        check_choice("an export format", name, [*_DATA_SETS, "mot", "preview"])
        destination.check(folder / name)
    return chosen


def export(
    found: LabelledCollection,
    folder: Path,
    formats: str | Iterable[str],
    val: float,
    min_score: float,
    *,
    backgrounds: bool,
) -> int:
    chosen = check_formats(folder, formats)
    if not 0 <= val < 1:
        raise InputError(f"val is a share of the images, from 0 to under 1, not {val!r}")
    if not 0 <= min_score <= 1:
        raise InputError(f"min_score must be from 0 to 1, not {min_score!r}")
    sources = {path.parent for image in found.images if (path := ref_of(found, image).path)}
    for name in chosen:
        if any(source.is_relative_to((folder / name).resolve()) for source in sources):
            raise InputError(
                f"{folder / name} holds this result's photos. Export to another folder"
            )
    found = _from_score(found, min_score) if min_score else found
    n_exported, content = len(found.images), {}
    with destination.scratch_in(folder) as scratch:
        if data_sets := [name for name in chosen if name in _DATA_SETS]:
            images = _chosen(found, backgrounds=backgrounds)
            exported = _stage_images(found, images, scratch / "images", val)
            content = {name: _DATA_SETS[name](exported, found.names) for name in data_sets}
            n_exported = len(exported)
        if "mot" in chosen:
            content["mot"] = mot.files(found)
        if "preview" in chosen:
            content["preview"] = preview.files(found, scratch / "drawn")
        for name, files in content.items():
            destination.replace(folder / name, files, scratch)
    return n_exported


def _from_score(found: LabelledCollection, min_score: float) -> LabelledCollection:
    """What a person has checked stays, whatever its score."""

    def cut(image: LabelledImage) -> LabelledImage:
        checked = {*map(id, checked_boxes(image))}
        return replace(
            image, boxes=[b for b in image.boxes if b.score >= min_score or id(b) in checked]
        )

    return replace(found, images=[*map(cut, found.images)])


def _chosen(found: LabelledCollection, *, backgrounds: bool) -> list[LabelledImage]:
    """An image with no box teaches a trainer that it shows background only. That must be known."""
    has_box = [any(box.present for box in image.boxes) for image in found.images]
    if not any(has_box):
        raise InputError("nothing to export: every box is marked as absent, or scores too low")
    pairs = zip(found.images, has_box, strict=True)
    chosen = [image for image, is_boxed in pairs if is_boxed or (backgrounds and image.done)]
    if backgrounds and (n_unknown := len(found.images) - len(chosen)):
        warnings.warn(
            f"{n_unknown} images without a box are left out: only one that is marked done is "
            "known to be empty. Mark them in cliquekit review",
            stacklevel=2,
        )
    return chosen


def _stage_images(
    found: LabelledCollection, images: list[LabelledImage], folder: Path, val: float
) -> list[ExportImage]:
    stems = dict(zip(map(id, found.images), unique_stems(found.images), strict=True))
    folder.mkdir()
    exported, hashes, sketches = [], [], []
    for image, ref, pixels in readable(found, images):
        file = _write_image(ref, pixels, folder / stems[id(image)])
        present = [box for box in image.boxes if box.present]
        exported.append(ExportImage(file, *pixels.size, present, image.path or "", image.frame))
        is_frame = image.frame is not None
        source = image.content.removesuffix(REVISED) or image.path
        hashes.append(value_hash(source) if is_frame else file_hash(file))
        sketches.append(sketch(pixels))
    is_val = splits.validation_mask(hashes, sketches, val)
    if val and not is_val.any():
        warnings.warn(
            "all images are from one video, stack or burst, so none is set aside for val",
            stacklevel=2,
        )
    for each in compress(exported, is_val):
        each.split = "val"
    return exported


def _write_image(ref: ImageRef, upright: Image.Image, stem: Path) -> Path:
    """Copy a plain JPEG, and write anything else as one, so every trainer sees what we saw."""
    target = stem.with_name(f"{stem.name}.jpg")
    if ref.path and ref.frame is None and photos.is_plain_jpeg(ref.path):
        return Path(shutil.copyfile(ref.path, target))
    target.write_bytes(photos.as_jpeg(upright, quality=95))
    return target
