"""Preparing an export's images: upright and with no metadata, each with its name and split."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets.naming import make_safe, unique_stems
from cliquekit.vision.datasets.splits import choose_validation, extend_splits
from cliquekit.vision.datasets.writing import locate_file, strip_suffix
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.labels.sequences import rank_by_time
from cliquekit.vision.labels.shapes import follow_box
from cliquekit.vision.media import photos
from cliquekit.vision.media.images import REVISED, ImageRef, decode_all, shrink_large
from cliquekit.vision.media.metadata import copy_without_metadata, strip_jpeg
from cliquekit.vision.media.near_duplicates import sketch


def stage_images(labels: Labels, chosen: list[LabelledImage], folder: Path, val: float) -> Labels:
    """Write the chosen images to `folder`, and return them as a data set of their present boxes.

    Each gets its `split`, and a `name` that is unique there.
    """
    stems = dict(zip(map(id, labels.images), unique_stems(labels.images), strict=True))
    folder.mkdir()
    staged, rows, is_split = [], [], all(image.split for image in chosen)
    for place, (image, ref, pixels) in enumerate(decode_images(labels, chosen)):
        name, content = _encode_photo(image, ref, pixels, stems[id(image)])
        (folder / f".{place}").write_bytes(content)
        boxes = [
            replace(box, shape=follow_box(box.shape, box.xyxy)) if box.shape else box
            for box in image.boxes
            if box.present
        ]
        split = image.split and make_safe(image.split)
        staged.append(replace(image, name=name, boxes=boxes, split=split))
        if not is_split:
            source = (
                content if ref.frame is None else ref.content.removesuffix(REVISED) or image.path
            )
            rows.append((rank_by_time(image), staged[-1], value_hash(source), sketch(pixels)))
    if rows:
        _, images, hashes, sketches = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
        if any(splits := [image.split for image in images]):
            new_splits = extend_splits(splits, hashes, sketches, val)
        else:
            new_splits = ["val" if v else "train" for v in choose_validation(hashes, sketches, val)]
        for image, split in zip(images, new_splits, strict=True):
            image.split = split
    if val and len(staged) == 1 and not is_split:
        warnings.warn("there is only one image, so none is set aside for val", stacklevel=2)
    _rename_namesakes(staged)
    dataset = replace(labels, root=folder, images=staged)
    for place, image in enumerate(staged):
        (file := locate_file(dataset, image)).parent.mkdir(parents=True, exist_ok=True)
        (folder / f".{place}").rename(file)
    return dataset


def _encode_photo(
    image: LabelledImage, ref: ImageRef, pixels: Image.Image, stem: str
) -> tuple[str, bytes]:
    """Return the name and content of an image's file. A data set's keeps its name and format."""
    if image.name and ref.path:
        name = "/".join(part for part in re.split(r"[/\\]", image.name) if part.strip("."))
        return name.replace(":", "_") or ref.path.name, copy_without_metadata(ref.path, pixels)
    # Any JPEG but a plain one is compressed anew, so that every trainer sees what we saw.
    if ref.path and ref.frame is None and photos.is_plain_jpeg(ref.path):
        return f"{stem}.jpg", strip_jpeg(ref.path.read_bytes())
    return f"{stem}.jpg", photos.as_jpeg(pixels, quality=95)


def _rename_namesakes(images: list[LabelledImage]) -> None:
    """Rename images that would share a label file, such as a.jpg and a.png."""
    taken, renamed = set(), []
    for image in images:
        name = str(image.name)
        if (image.split, (stem := strip_suffix(name)).casefold()) in taken:
            image.name = f"{stem}_{value_hash(image.path)[:8]}{name.removeprefix(stem)}"
            renamed.append(name)
        taken.add((image.split, stem.casefold()))
    if renamed:
        warnings.warn(f"renamed {listed(renamed)}, since others have their stems", stacklevel=2)


def decode_images(
    labels: Labels, images: Sequence[LabelledImage], overview_side: int | None = None
) -> Iterator[tuple[LabelledImage, ImageRef, Image.Image]]:
    """Yield each image with its pixels. Those that cannot be had are left out, with a warning.

    With `overview_side`, a TIFF that is read by window is shrunk to that long side.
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
