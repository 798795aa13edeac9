"""Define `Part`, a rectangle of an image together with the size to read it at."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image


class Part(NamedTuple):
    """A rectangle of an image, and the size to which its pixels are resized."""

    xyxy: tuple[int, int, int, int]  # in the image's pixels
    size: tuple[int, int]  # width and height after resizing

    @classmethod
    def from_corners(cls, xyxy: Sequence[float], max_side: float = float("inf")) -> "Part":
        """Make a part from its corners: at full size, or shrunk if it is longer than `max_side`."""
        left, top, right, bottom = (round(corner) for corner in xyxy)
        zoom = min(max_side / max(right - left, bottom - top), 1)
        width, height = (max(round(side * zoom), 1) for side in (right - left, bottom - top))
        return cls((left, top, right, bottom), (width, height))

    @property
    def sides(self) -> tuple[int, int]:
        """Its width and height in the image's pixels."""
        return self.xyxy[2] - self.xyxy[0], self.xyxy[3] - self.xyxy[1]

    def cut_from(self, image: Image.Image) -> Image.Image:
        """Crop this rectangle from the whole image, and resize it to `size`."""
        return image.resize(self.size, Image.Resampling.BICUBIC, self.xyxy)
