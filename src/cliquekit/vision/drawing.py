"""An image with its present boxes, names, tracks and masks drawn in."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from PIL import Image, ImageColor, ImageDraw, ImageFont

from cliquekit.vision import masks
from cliquekit.vision.labels.records import LabelledImage

# As in the page's drawing.js.
_FIRST_HUES, _GOLDEN_ANGLE = (135, 52, 190, 315, 25, 220, 85, 0, 275), 137.5
_MASK_OPACITY = 100
_MAX_LABELS = 40
_SYSTEM_FONTS = ("Arial Unicode.ttf", "arial.ttf", "DejaVuSans.ttf")  # macOS, Windows, Linux


def drawn(
    pixels: Image.Image, image: LabelledImage, names: Sequence[str], long_side: int
) -> Image.Image:
    """A small image is enlarged to at least half that side, so that its labels can be read."""
    side = max(image.width, image.height)
    scale = min(max(side, long_side / 2), long_side) / side
    picture = pixels.resize(
        (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
    )
    unit, pen = max(round(max(picture.size) / 500), 1), ImageDraw.Draw(picture)
    font = _font(6 + 6 * unit, is_ascii="".join(names).isascii())
    present = [box for box in image.boxes if box.present]
    for box in present:
        colour = _colour_of(box.object if box.track is None else box.track - 1)
        if box.mask:
            corners = masks.find_corners(box.mask)
            opacity = masks.decode_part(box.mask, corners).astype("uint8") * _MASK_OPACITY
            x1, y1, x2, y2 = (round(value * scale) for value in corners)
            size = max(x2 - x1, 1), max(y2 - y1, 1)
            picture.paste(colour, (x1, y1), Image.fromarray(opacity).resize(size))
        left, top, right, bottom = (value * scale for value in box.xyxy)
        pen.rectangle((left, top, right, bottom), outline=colour, width=1 + unit)
        if len(present) <= _MAX_LABELS:
            note = f"{box.score:.2f}" if box.track is None else f"#{box.track}"
            text = " ".join(f"{names[box.object]} {note}".split())
            place = left, max(top - 8 - 7 * unit, 0)
            pen.text(place, text, colour, font, stroke_width=unit, stroke_fill="black")
    return picture


@cache
def _font(size: int, *, is_ascii: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own has no accents and no other alphabet."""
    for name in () if is_ascii else _SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _colour_of(number: int) -> tuple[int, ...]:
    if number in range(len(_FIRST_HUES)):
        return ImageColor.getrgb(f"hsl({_FIRST_HUES[number]}, 100%, 62%)")
    return ImageColor.getrgb(f"hsl({number * _GOLDEN_ANGLE % 360}, 100%, 78%)")
