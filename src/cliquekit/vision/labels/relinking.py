"""Finding the file that shows each labelled image now, after moves, renames and changes."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from cliquekit._io.tables.table import listed
from cliquekit.vision import masks
from cliquekit.vision.labels.format_1 import follow_decoder
from cliquekit.vision.labels.ownership import has_human_work, mark_checked, seal_image
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.labels.resizing import (
    INVERSE_ORIENTATION,
    SWAPS_AXES,
    fits_within,
    has_same_shape,
    move_boxes,
)
from cliquekit.vision.media import images as media
from cliquekit.vision.media.images import REVISED, ImageRef, PixelHash
from cliquekit.vision.media.photos import UnreadableError

_Files = dict[Hashable, ImageRef]
"""Whole files by their paths. An image in memory has a key of its own."""


def relink_labels(labels: Labels) -> Labels:
    """Return a copy that is up to date with the files at its own paths."""
    return replace(labels, images=[image for _, image in relink_images(labels)])


def relink_images(
    labels: Labels, given: Iterable[ImageRef] = ()
) -> list[tuple[ImageRef, LabelledImage]]:
    """Pair each image with its file, among those at the result's paths and those `given`.

    An image is known by its file's hash, or else by what it shows. If neither is found but its
    path holds another picture, a person's boxes stay and the image `needs_check`. An image whose
    file has gone keeps its path, unless another image has moved there.
    """
    refs = [locate_image(labels, image) for image in labels.images]
    files = _list_files(refs, given)
    hash_pixels = cache(media.hash_pixels)
    # The frames of a video move together.
    keys = [(ref.path or place, ref.content) for place, ref in enumerate(refs)]
    file_of = _assign_files(dict(zip(keys, labels.images, strict=True)), {**files}, hash_pixels)
    pairs, changed = [], []
    for key, ref, image in zip(keys, refs, labels.images, strict=True):
        if file := file_of.get(key):
            ref = replace(file, frame=image.frame)
            if ref.path and image.content not in ("", ref.content):
                with suppress(UnreadableError):  # decoding will report that
                    followed = _follow_pixels(image, ref, hash_pixels(ref.path))
                    changed += [] if followed else [str(ref.path)]
                    image = followed or _keep_human_work(image, ref)
                    image = replace(image, content=ref.content, pixel_hash=hash_pixels(ref.path))
                ref = replace(ref, content=image.content)
            if ref.path and labels.root and ref.path.is_relative_to(labels.root):
                image = replace(image, path=ref.path.relative_to(labels.root).as_posix())
        elif ref.path in files:
            ref, image = replace(ref, path=None), replace(image, path=None)
        pairs.append((ref, replace(image, content=ref.content)))
    if changed:
        warnings.warn(
            f"the picture has changed in {listed([*dict.fromkeys(changed)])}. A model's boxes "
            "there are dropped. A person's stay, to be checked in cliquekit review",
            stacklevel=2,
        )
    return pairs


def _list_files(refs: list[ImageRef], given: Iterable[ImageRef]) -> _Files:
    files: _Files = {ref.path or -1 - n: ref for n, ref in enumerate(given)}
    for path in dict.fromkeys(ref.path for ref in refs):
        if path and path not in files and path.is_file():
            with suppress(UnreadableError):
                files[path] = media.identify(path)
    return files


def _assign_files(
    wanted: dict[tuple[Path | int, str], LabelledImage],
    free: _Files,
    hash_pixels: Callable[[Path], PixelHash],
) -> _Files:
    """Give each file to at most one of the `wanted`, by the surest evidence first."""
    assigned: _Files = {}

    def strip_content(content: str) -> str:
        return content.removesuffix(REVISED)

    def read_picture(file: ImageRef) -> str | None:
        return _split(hash_pixels(file.path))[0] or None if file.path else None

    def take_own_paths(fits: Callable[[LabelledImage, ImageRef], bool]) -> None:
        for key, image in wanted.items():
            path = key[0]
            if key not in assigned and path in free and fits(image, free[path]):
                assigned[key] = free.pop(path)

    def take_moved(
        of_image: Callable[[LabelledImage], str], of_file: Callable[[ImageRef], str | None]
    ) -> None:
        lacking = [key for key in wanted if key not in assigned and of_image(wanted[key])]
        candidates = defaultdict(list)
        for file_key, file in free.items() if lacking else ():
            candidates[of_file(file)].append(file_key)
        # Among copies of a photo, one that has kept its name goes first, and then a person's work.
        lacking.sort(key=lambda key: not has_human_work(wanted[key]))
        for needs_same_name in (True, False):
            for key in (key for key in lacking if key not in assigned):
                for file_key in candidates[of_image(wanted[key])]:
                    names = {getattr(each, "name", None) for each in (key[0], file_key)}
                    if file_key in free and (len(names) == 1 or not needs_same_name):
                        assigned[key] = free.pop(file_key)
                        break

    take_own_paths(lambda i, file: strip_content(i.content) in ("", strip_content(file.content)))
    take_own_paths(lambda image, file: _split(image.pixel_hash)[0] == read_picture(file))
    take_moved(lambda i: strip_content(i.content), lambda file: strip_content(file.content))
    take_moved(lambda image: _split(image.pixel_hash)[0], read_picture)
    take_own_paths(lambda *_: True)
    return assigned


def _split(pixel_hash: PixelHash) -> tuple[str, int]:
    picture, _, orientation = pixel_hash.partition("-")
    return picture, int(orientation) if orientation.isdecimal() else 1


def _follow_pixels(
    image: LabelledImage, ref: ImageRef, pixel_hash: PixelHash
) -> LabelledImage | None:
    """Fit the boxes to a file that shows the same picture, or return None if it shows another."""
    assert ref.path is not None
    if ref.content == image.content + REVISED:
        return follow_decoder(image, ref.path)
    (old_picture, old_turn), (picture, turn) = _split(image.pixel_hash), _split(pixel_hash)
    if not picture or picture != old_picture:
        return None
    if turn != old_turn:  # a viewer has rotated the photo, by its tag alone
        for orientation in (INVERSE_ORIENTATION.get(old_turn, old_turn), turn):
            size = (image.height, image.width) if orientation in SWAPS_AXES else image.size
            image = seal_image(move_boxes(image, size, orientation))
    return image


def _keep_human_work(image: LabelledImage, ref: ImageRef) -> LabelledImage:
    """Keep only the checked boxes, within the size that the image has now."""
    size = media.read_size(ref)
    boxes = [box for box in mark_checked(image).boxes if box.checked]
    boxes = [box if box.mask_checked else replace(box, mask=None) for box in boxes]
    needs_check = bool(boxes) or image.done or bool(image.done_regions)
    kept = LabelledImage(image.path, image.frame, *image.size, boxes, reviewed=bool(boxes))
    if size != image.size and (has_same_shape(size, image.size) or not fits_within(kept, size)):
        kept = move_boxes(kept, size)
    kept.width, kept.height = size
    for box in kept.boxes:
        box.mask = box.mask and masks.resize_canvas(box.mask, size)
    kept.needs_check, kept.split, kept.attributes = needs_check, image.split, image.attributes
    kept.name, kept.left_out = image.name, image.left_out
    return seal_image(kept)
