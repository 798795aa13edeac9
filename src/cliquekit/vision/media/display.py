"""Stretch, mirror and rotate a video's stored frame, as a player does."""

import struct
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av
from av.sidedata.sidedata import SideDataContainer
from PIL import Image, ImageOps


class Display(NamedTuple):
    """The steps that turn a stored frame into what a player shows, in their order."""

    stretch: Fraction  # of the width, for pixels that are not square
    is_mirrored: bool  # top to bottom
    degrees: int  # anticlockwise

    def stretch_width(self, stored_width: int) -> int:
        """Return a frame's width after stretching, and before any rotation."""
        return max(round(stored_width * self.stretch), 1)

    def render(self, frame: av.VideoFrame) -> Image.Image:
        """Return the frame as an RGB image, stretched, mirrored and rotated."""
        image = Image.fromarray(frame.to_ndarray(format="rgb24"))
        image = image.resize((self.stretch_width(image.width), image.height))
        if self.is_mirrored:
            image = ImageOps.flip(image)
        return image.rotate(self.degrees, expand=True)


def read_display(frame: av.VideoFrame, stretch: Fraction) -> Display:
    """Read from a frame's metadata how it is to be mirrored and rotated, and add `stretch`."""
    return Display(stretch, _is_mirrored(frame), frame.rotation)


def _is_mirrored(frame: av.VideoFrame) -> bool:
    """Return whether the frame's display matrix mirrors it."""
    with suppress(ValueError):  # older PyAV fails on kinds of side data that it does not know
        # Avoid frame.side_data, whose reference cycle would hold on to the frame's memory.
        if matrix := SideDataContainer(frame).get("DISPLAYMATRIX"):  # type: ignore[call-arg]
            a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
            return bool(a * d < b * c)
    return False
