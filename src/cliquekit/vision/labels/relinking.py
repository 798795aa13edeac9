"""Find the file that shows each labelled image now, after moves, renames and changes."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision import masks
from cliquekit.vision.labels.format_1 import adapt_to_current_decoder
from cliquekit.vision.labels.ownership import has_human_work, mark_checked, stamp_checksum
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.labels.resizing import (
    INVERSE_ORIENTATION,
    SWAPS_AXES,
    fits_within,
    has_same_aspect_ratio,
    transform_boxes,
)
from cliquekit.vision.media import images as media
from cliquekit.vision.media.images import REVISED, ImageRef, PixelHash
from cliquekit.vision.media.photos import UnreadableError

_Files = dict[Hashable, ImageRef]
"""Whole files, not frames, keyed by path. An image in memory gets an integer as its key."""


def relink_labels(labels: Labels) -> Labels:
    """Return a copy whose images are updated for files that were changed or swapped in place."""
    return replace(labels, images=[image for _, image in relink_images(labels)])


def relink_images(
    labels: Labels, candidates: Iterable[ImageRef] = ()
) -> list[tuple[ImageRef, LabelledImage]]:
    """Find each image's current file, among the result's own paths and the `candidates`.

    Return each image, updated, with its reference. An image is identified by its file's hash, or
    else by the hash of its pixels. If neither is found but its path holds another picture, only a
    person's boxes stay, and the image `needs_check`. An image whose file has gone keeps its path,
    unless another image has moved there.
    """
    refs = [locate_image(labels, image) for image in labels.images]
    files = _list_files(refs, candidates)
    hash_pixels = cache(media.hash_pixels)
    # All frames of a video get the same key, so that they are assigned one file.
    keys = [(ref.path or index, ref.content) for index, ref in enumerate(refs)]
    file_of = _assign_files(dict(zip(keys, labels.images, strict=True)), {**files}, hash_pixels)
    pairs, changed_paths = [], []
    for key, ref, image in zip(keys, refs, labels.images, strict=True):
        if file := file_of.get(key):
            ref = replace(file, frame=image.frame)
            if ref.path and image.content not in ("", ref.content):
                with suppress(UnreadableError):  # decoding the image later reports this
                    fitted_image = _fit_to_same_picture(image, ref, hash_pixels(ref.path))
                    changed_paths += [] if fitted_image else [str(ref.path)]
                    image = fitted_image or _keep_human_work(image, ref)
                    image = replace(image, content=ref.content, pixel_hash=hash_pixels(ref.path))
                ref = replace(ref, content=image.content)
            if ref.path and labels.root and ref.path.is_relative_to(labels.root):
                image = replace(image, path=ref.path.relative_to(labels.root).as_posix())
        elif ref.path in files:
            ref, image = replace(ref, path=None), replace(image, path=None)
        pairs.append((ref, replace(image, content=ref.content)))
    if changed_paths:
        warnings.warn(
            f"the picture has changed in {join_quoted_names([*dict.fromkeys(changed_paths)])}. "
            "A model's boxes there are dropped. A person's stay, to be checked in cliquekit review",
            stacklevel=2,
        )
    return pairs


def _list_files(refs: list[ImageRef], candidates: Iterable[ImageRef]) -> _Files:
    """Return the `candidates` and the readable files at the paths of `refs`, with their hashes."""
    files: _Files = {ref.path or -1 - n: ref for n, ref in enumerate(candidates)}
    for path in dict.fromkeys(ref.path for ref in refs):
        if path and path not in files and path.is_file():
            with suppress(UnreadableError):
                files[path] = media.make_image_ref(path)
    return files


def _assign_files(
    images: dict[tuple[Path | int, str], LabelledImage],
    free_files: _Files,
    hash_pixels: Callable[[Path], PixelHash],
) -> _Files:
    """Match images with files one to one, and return the file for each image's key.

    The strongest evidence goes first: the same path with the same file hash, or with the same
    pixels; the same file hash, or the same pixels, at another path; and last the path alone.
    Matched files are removed from `free_files`.
    """
    file_of: _Files = {}

    def strip_revision(content: str) -> str:
        """Return a file's hash without the suffix that marks a revised decoder."""
        return content.removesuffix(REVISED)

    def hash_picture(file: ImageRef) -> str | None:
        """Return the hash of a file's pixels without its orientation, or None if it has none."""
        return _split_pixel_hash(hash_pixels(file.path))[0] or None if file.path else None

    def assign_same_path(is_match: Callable[[LabelledImage, ImageRef], bool]) -> None:
        """Give each unassigned image the file at its own path, if that is free and matches."""
        for key, image in images.items():
            path = key[0]
            if key not in file_of and path in free_files and is_match(image, free_files[path]):
                file_of[key] = free_files.pop(path)

    def assign_by_hash(
        get_image_hash: Callable[[LabelledImage], str],
        get_file_hash: Callable[[ImageRef], str | None],
    ) -> None:
        """Give each unassigned image a free file with the same hash, wherever that lies."""
        unassigned_keys = [
            key for key in images if key not in file_of and get_image_hash(images[key])
        ]
        candidates = defaultdict(list)
        for file_key, file in free_files.items() if unassigned_keys else ():
            candidates[get_file_hash(file)].append(file_key)
        # Among copies of a photo, an image whose file has kept its name is served first, and
        # then an image with a person's work.
        unassigned_keys.sort(key=lambda key: not has_human_work(images[key]))
        for needs_same_name in (True, False):
            for key in (key for key in unassigned_keys if key not in file_of):
                for file_key in candidates[get_image_hash(images[key])]:
                    names = {getattr(path, "name", None) for path in (key[0], file_key)}
                    if file_key in free_files and (len(names) == 1 or not needs_same_name):
                        file_of[key] = free_files.pop(file_key)
                        break

    assign_same_path(
        lambda image, file: strip_revision(image.content) in ("", strip_revision(file.content))
    )
    assign_same_path(
        lambda image, file: _split_pixel_hash(image.pixel_hash)[0] == hash_picture(file)
    )
    assign_by_hash(
        lambda image: strip_revision(image.content), lambda file: strip_revision(file.content)
    )
    assign_by_hash(lambda image: _split_pixel_hash(image.pixel_hash)[0], hash_picture)
    assign_same_path(lambda *_: True)
    return file_of


def _split_pixel_hash(pixel_hash: PixelHash) -> tuple[str, int]:
    """Split a pixel hash into the hash of the picture and its EXIF orientation."""
    picture, _, orientation = pixel_hash.partition("-")
    return picture, int(orientation) if orientation.isdecimal() else 1


def _fit_to_same_picture(
    image: LabelledImage, ref: ImageRef, pixel_hash: PixelHash
) -> LabelledImage | None:
    """Adapt an image's boxes to a changed file that still shows the same picture.

    The boxes are rotated if the EXIF orientation has changed. Return None for another picture.
    """
    assert ref.path is not None
    if ref.content == image.content + REVISED:
        return adapt_to_current_decoder(image, ref.path)
    (old_picture, old_orientation), (picture, new_orientation) = (
        _split_pixel_hash(image.pixel_hash),
        _split_pixel_hash(pixel_hash),
    )
    if not picture or picture != old_picture:
        return None
    if new_orientation != old_orientation:  # a viewer has rotated the photo by its EXIF tag
        for orientation in (
            INVERSE_ORIENTATION.get(old_orientation, old_orientation),
            new_orientation,
        ):
            size = (image.height, image.width) if orientation in SWAPS_AXES else image.size
            image = stamp_checksum(transform_boxes(image, size, orientation))
    return image


def _keep_human_work(image: LabelledImage, ref: ImageRef) -> LabelledImage:
    """Return the image with only a person's boxes, after its file has got another picture.

    The boxes are fitted to the new size. If there was any such work, the image `needs_check`.
    """
    size = media.read_size(ref)
    boxes = [box for box in mark_checked(image).boxes if box.checked]
    boxes = [box if box.mask_checked else replace(box, mask=None) for box in boxes]
    needs_check = bool(boxes) or image.done or bool(image.done_regions)
    new_image = LabelledImage(image.path, image.frame, *image.size, boxes, reviewed=bool(boxes))
    if size != image.size and (
        has_same_aspect_ratio(size, image.size) or not fits_within(new_image, size)
    ):
        new_image = transform_boxes(new_image, size)
    new_image.width, new_image.height = size
    for box in new_image.boxes:
        box.mask = box.mask and masks.resize_canvas(box.mask, size)
    new_image.needs_check, new_image.split, new_image.attributes = (
        needs_check,
        image.split,
        image.attributes,
    )
    new_image.name, new_image.left_out = image.name, image.left_out
    return stamp_checksum(new_image)
