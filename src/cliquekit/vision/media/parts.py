"""A rectangle of an image, and the size at which it is wanted."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image


class Part(NamedTuple):
    xyxy: tuple[int, int, int, int]  # in the image's pixels
    size: tuple[int, int]  # to which it is resized

    @classmethod
    def of(cls, xyxy: Sequence[float], max_side: float = float("inf")) -> "Part":
        """Make the part at its own size, or smaller if its long side is over `max_side`."""
        left, top, right, bottom = (round(each) for each in xyxy)
        zoom = min(max_side / max(right - left, bottom - top), 1)
        width, height = (max(round(side * zoom), 1) for side in (right - left, bottom - top))
        return cls((left, top, right, bottom), (width, height))

    @property
    def sides(self) -> tuple[int, int]:
        """Its width and height in the image's pixels."""
        return self.xyxy[2] - self.xyxy[0], self.xyxy[3] - self.xyxy[1]

    def cut_from(self, image: Image.Image) -> Image.Image:
        return image.resize(self.size, Image.Resampling.BICUBIC, self.xyxy)
