"""Decoding a result's images for an export, and leaving out those that no longer fit it."""

import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit.vision.labels import LabelledCollection, LabelledImage, ref_of
from cliquekit.vision.media import finding
from cliquekit.vision.media.images import REVISED, ImageRef, content_of, decode_all
from cliquekit.vision.media.photos import UnreadableError


class Decoded(NamedTuple):
    image: LabelledImage
    ref: ImageRef
    pixels: Image.Image


def readable(found: LabelledCollection, images: Sequence[LabelledImage]) -> Iterator[Decoded]:
    refs, faults = [ref_of(found, image) for image in images], []
    hash_of = functools.cache(content_of)  # a video is hashed once
    for image, ref, pixels in zip(images, refs, decode_all(refs), strict=True):
        if isinstance(pixels, UnreadableError):
            faults.append(f"{ref}: {pixels}")
        elif change := _change_in(image, ref, pixels, hash_of):
            faults.append(f"{ref}: {change}")
        else:
            yield Decoded(image, ref, pixels)
    if faults and len(faults) == len(images):
        raise InputError(
            f"cannot export {faults[0]}. If the photos have moved, correct 'root' in the result"
        )
    for fault in faults:
        warnings.warn(f"left out {fault}", stacklevel=2)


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
